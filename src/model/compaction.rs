//! Making a compact model: which weights matter, and how many fit.
//!
//! A weight's importance is what it adds to a score, times the fourth root of how often it does.
//! The least important are dropped, up to a share of the sum of squared importances.

use super::Model;
use super::compact::Compact;
use crate::Result;
use crate::error::require;
use crate::example::CONSTANT;
use crate::learner::{Rule, Slot};
use crate::memory::ensure_available;
use crate::options::Options;
use crate::pruned::{Candidates, Importances, OUTPUTS, Pruned};

/// Unless a size is given, this share is dropped, but a model is not cut below that size.
const USUAL_SHARE: f64 = 0.02;
const SMALL_ENOUGH: usize = 1 << 17;
/// Without optimiser state, nothing tells which values are large. The first rows, which are those
/// that most examples have, then go last.
const FIRST_ROWS: usize = 256;

/// The linear or tree weights, the hidden ones and the hidden layer's scales.
type Tables = [Vec<Candidates>; 3];

fn tables_for(outputs: usize, bits: u32) -> Vec<Candidates> {
    (0..outputs)
        .step_by(OUTPUTS)
        .map(|first| Candidates::new(OUTPUTS.min(outputs - first), bits))
        .collect()
}

fn push(tables: &mut [Candidates], slot: u32, priority: f32, weights: &[f32]) {
    tables
        .iter_mut()
        .zip(weights.chunks(OUTPUTS))
        .for_each(|(table, own)| table.push_all(slot, priority, own));
}

/// Of weights that are pruned already, all that tells a frequent slot is that it has many.
fn unpacked<'a>(tables: impl IntoIterator<Item = &'a Pruned>, bits: u32) -> Vec<Candidates> {
    let unpack = |table: &Pruned| {
        let mut candidates = Candidates::new(table.width(), bits);
        table.each(|slot, weights| {
            let count = weights.iter().filter(|&&weight| weight != 0.0).count();
            candidates.push_all(slot, (count as f32).sqrt(), weights);
        });
        candidates
    };
    tables.into_iter().map(unpack).collect()
}

impl Model {
    /// A model that only predicts, in a file of at most `max_bytes`.
    pub fn compacted(&self, max_bytes: Option<usize>) -> Result<Self> {
        self.require_whole()?;
        if self.is_compact() {
            let size = self.to_bytes()?.len();
            require(max_bytes.is_none_or(|most| most >= size), || {
                format!(
                    "this model is compact already, and its smallest size is {size} bytes; start from the whole model"
                )
            })?;
            return self.try_clone();
        }
        let (mut model, constant) = (
            self.without_rows(Options { keep_names: false, ..self.options.clone() })?,
            self.index.slot(CONSTANT),
        );
        model.tree.clone_from(&self.tree);
        let biases = (0..self.lanes()).map(|lane| self.weight(constant, lane)).collect();
        model.compact =
            self.tree.is_none().then(|| Compact { constant, biases, ..Compact::default() });

        let tables = self.candidates(constant)?;
        let importances = [&tables[0], &tables[1]].map(|own| Importances::of(own));
        // A row's scale has the importance of its largest hidden weight.
        let thresholds = |share| [0, 1, 1].map(|kind| importances[kind].threshold(share));
        let size = |share| -> usize {
            let sizes = tables.iter().zip(thresholds(share));
            sizes.flat_map(|(own, least)| own.iter().map(move |table| table.size(least))).sum()
        };
        model.keep(&tables, thresholds(1.0));
        let mut smallest = model.to_bytes()?.len();
        // The weights of words may take a third of the room. The rarest are the first to become one.
        for rarities in 1..=16 {
            let wanted = max_bytes.is_some_and(|most| smallest > most / 3);
            if wanted && model.layout.as_mut().is_some_and(|layout| layout.coarsen_idf(rarities)) {
                smallest = model.to_bytes()?.len();
            }
        }
        let fixed = smallest - size(1.0);
        let share = match max_bytes {
            Some(most) => {
                require(most >= smallest, || {
                    format!(
                        "this model cannot be made as small as {most} bytes; the smallest size is {smallest} bytes"
                    )
                })?;
                least_share(1.0, |share| fixed + size(share) <= most)
            }
            None if self.tree.is_some() => 0.0,
            None => least_share(USUAL_SHARE, |share| size(share) <= SMALL_ENOUGH),
        };
        model.keep(&tables, thresholds(share));
        Ok(model)
    }

    fn keep(&mut self, tables: &Tables, thresholds: [f32; 3]) {
        let [linear, hidden, scales] = [0, 1, 2]
            .map(|kind| tables[kind].iter().map(|own| own.pack(thresholds[kind])).collect());
        match (&mut self.tree, &mut self.compact) {
            (Some(tree), _) => tree.set_tables(linear),
            (_, Some(own)) => (own.linear, own.hidden, own.scales) = (linear, hidden, scales),
            (None, None) => {}
        }
    }

    fn candidates(&self, constant: u32) -> Result<Tables> {
        let (bits, lanes, rule) = (self.options.bits, self.lanes(), &self.options.rule);
        if let Some(tree) = &self.tree {
            return Ok([unpacked(tree.tables(), bits), Vec::new(), Vec::new()]);
        }
        let units = self.options.network.map_or(0, |network| network.hidden as usize);
        ensure_available(8 * self.index.rows() * (lanes.min(OUTPUTS) + units))?;
        let mut tables = [lanes, units, units.min(1)].map(|outputs| tables_for(outputs, bits));
        let totals: Vec<_> = (0..lanes).map(|lane| self.weights.totals(lane)).collect();
        let (mut slots, mut weights) = (vec![Slot::default(); lanes], Vec::new());
        for (row, &slot) in self.index.slots()?.iter().enumerate().skip(1) {
            self.weights.read_row(rule, row, &mut slots);
            weights.clear();
            weights.extend(
                slots.iter().zip(&totals).map(|(own, totals)| totals.effective(own.weight)),
            );
            if slot != constant {
                push(&mut tables[0], slot, priority(rule, &slots, row), &weights);
            }
            if let Some((state, hidden)) =
                self.hidden_row(row).filter(|own| own.0.inverse_scale > 0.0)
            {
                let (scale, often) = (1.0 / state.inverse_scale, state.sum.sqrt().sqrt());
                weights.clear();
                weights
                    .extend(hidden.iter().map(|weight| (weight / scale).clamp(f32::MIN, f32::MAX)));
                push(&mut tables[1], slot, scale * often, &weights);
                let largest = hidden.iter().fold(0.0, |top, weight| weight.abs().max(top));
                push(&mut tables[2], slot, 1.001 * largest * often / scale, &[scale]);
            }
        }
        Ok(tables)
    }
}

/// The size of a row's values, times the fourth root of its squared gradients, which grow with the
/// number of examples that have it.
fn priority(rule: &Rule, slots: &[Slot], row: usize) -> f32 {
    let sum: f32 = slots.iter().map(|slot| slot.sum).sum();
    let scales = slots
        .iter()
        .map(|slot| slot.inverse_scale)
        .filter(|&inverse| rule.has_scales() && inverse > 0.0);
    let scale = 1.0 / scales.reduce(f32::min).unwrap_or(1.0);
    match sum > 0.0 {
        true => scale * sum.sqrt().sqrt(),
        false if row <= FIRST_ROWS => f32::INFINITY,
        false => scale / (row as f32).sqrt().sqrt(),
    }
}

/// The least share that `fits`, or else `most`.
fn least_share(most: f64, fits: impl Fn(f64) -> bool) -> f64 {
    if fits(0.0) {
        return 0.0;
    }
    let (mut low, mut high) = (0.0, most);
    for _ in 0..if fits(most) { 16 } else { 0 } {
        let middle = (low + high) / 2.0;
        *(if fits(middle) { &mut high } else { &mut low }) = middle;
    }
    high
}
