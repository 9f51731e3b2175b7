//! Made-up rows in which each column is distributed as in training, independently of the others.

use std::sync::Arc;

use super::marginals::Marginals;
use super::owners::Owners;
use crate::example::Parsed;
use crate::random::{mix, uniform};

pub const ROWS: usize = 1024;

/// The hashes and values of a row's features, each with its owner, in the order of the owners.
pub type Row = Vec<(u32, (u32, f32))>;

/// Each outcome of a cell goes to its share of the rows, which are picked at random.
pub fn rows(marginals: &Marginals, owners: &Owners) -> Vec<Row> {
    let (mut rows, mut order) = (vec![Row::new(); ROWS], Vec::from_iter(0..ROWS));
    let mut outcomes = marginals.outcomes();
    outcomes.retain(|own| (own.owner as usize) < owners.count);
    for cell in outcomes.chunk_by(|a, b| (a.owner, a.key) == (b.owner, b.key)) {
        let sequence = mix(u64::from(cell[0].owner) << 32 | u64::from(cell[0].key));
        let (mut due, mut filled) = (f64::from(uniform(sequence, 0)), 0);
        let total = cell.iter().map(|own| f64::from(own.weight)).sum::<f64>().max(marginals.weight);
        for outcome in cell {
            due += f64::from(outcome.weight) / total * ROWS as f64;
            while filled < (due as usize).min(ROWS) {
                let pick = mix(sequence.wrapping_add(1 + filled as u64)) as usize % (ROWS - filled);
                order.swap(filled, filled + pick);
                let features = outcome.features.iter().filter(|own| own.1.is_normal());
                rows[order[filled]].extend(features.map(|&own| (outcome.owner, own)));
                filled += 1;
            }
        }
    }
    rows
}

/// The rows as examples. With `has_candidates`, each is a group of one.
pub fn parsed(rows: &[Row], owners: &Owners, has_candidates: bool) -> Arc<Parsed> {
    let mut out = Parsed::new(rows.iter().map(Vec::len).sum(), false);
    out.distinct_groups = true;
    for (place, row) in (0..).zip(rows) {
        for &is_shared in &[true, false][usize::from(!has_candidates)..] {
            for run in row.chunk_by(|a, b| owners.group_of(a.0) == owners.group_of(b.0)) {
                let (group, shared) = owners.group_of(run[0].0);
                if shared == is_shared {
                    run.iter().for_each(|&(_, (hash, value))| out.push_feature(hash, value));
                    out.end_run(Some(group));
                }
            }
            out.end_line(b"");
        }
        if has_candidates {
            out.push_label(1, f32::NAN);
        }
        out.end_example(place, 1.0, 0.0);
    }
    Arc::new(out)
}
