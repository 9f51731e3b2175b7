//! Finding the rows of the features that are about to be learned.

use std::ops::Range;

use super::{Online, PREFETCH_DISTANCE};
use crate::Result;
use crate::example::Batch;
use crate::options::Options;
use crate::reductions::{Role, Target, Targets};

/// The features of neighbouring examples, as the learner addresses them.
pub struct Indexed {
    /// Padded by [`PREFETCH_DISTANCE`].
    pub(super) rows: Vec<u32>,
    /// See [`Features`](super::Features). Empty if the learner has no use for them.
    pub(super) firsts: Vec<u32>,
    pub(super) longest: usize,
    /// The rows that these examples are the first to use.
    pub(super) fresh_rows: Range<usize>,
}

impl Online {
    /// Gives the examples to be learned their rows, and finds those of the others.
    pub fn index_features(
        &mut self,
        options: &Options,
        batch: &Batch,
        targets: &Targets,
    ) -> Result<Indexed> {
        let all = batch.entries_of(targets.examples());
        let (mut rows, mut firsts) = (Vec::new(), Vec::new());
        rows.try_reserve_exact(all.len() + PREFETCH_DISTANCE)?;
        rows.resize(all.len() + PREFETCH_DISTANCE, 0);
        let (hashes, rows_before) = (&batch.entries.hashes, self.index.rows());
        let within = |examples: Range<usize>| {
            let own = batch.entries_of(examples);
            own.start - all.start..own.end - all.start
        };
        let learned = |target: &Target| target.role == Role::Learned && target.importance > 0.0;
        let mut first = targets.first;
        for run in targets.list.chunk_by(|a, b| learned(a) == learned(b)) {
            let own = within(first..first + run.len());
            let (hashes, out) = (&hashes[all.start + own.start..], &mut rows[own]);
            if learned(&run[0]) {
                self.index.insert(hashes, out)?
            } else {
                self.index.find(hashes, out)
            }
            first += run.len();
        }
        let examples = targets.examples().map(|example| within(example..example + 1));
        if self.weights.need_repeats(&options.rule, batch.entries.all_ones) {
            self.repeats.reserve(self.index.rows())?;
            firsts.try_reserve_exact(all.len())?;
            firsts.resize(all.len(), 0);
            examples.clone().for_each(|own| {
                let (hashes, rows) =
                    (&hashes[all.start + own.start..][..own.len()], &rows[own.clone()]);
                if self.index.has_distinct_slots(hashes) {
                    firsts[own].iter_mut().zip(0..).for_each(|(first, at)| *first = at)
                } else {
                    self.repeats.find(rows, &mut firsts[own])
                }
            });
        }
        if let (true, Some(names)) = (options.keep_names, &batch.entries.names) {
            let known = all.clone().zip(&rows).filter(|(_, row)| **row > 0);
            known.for_each(|(at, &row)| self.names.add(row as usize, names.get(at)));
        }
        let longest = examples.map(|own| own.len()).max().unwrap_or(0);
        Ok(Indexed { rows, firsts, longest, fresh_rows: rows_before..self.index.rows() })
    }

    /// Forgets all but the first `rows` rows. The others must not have been learned.
    pub fn truncate(&mut self, rows: usize) {
        self.index.truncate(rows);
        self.names.truncate(rows);
    }
}
