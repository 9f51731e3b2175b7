//! The part of training that goes in order, ahead of the shards: rows for features that need them,
//! and room for all.

use std::ops::Range;
use std::sync::atomic::Ordering::Relaxed;

use super::{Online, PREFETCH_DISTANCE};
use crate::Result;
use crate::example::{Batch, Repeated, Split};
use crate::learners::Predictor;
use crate::options::Options;
use crate::reductions::{Problem, Role, Target, Targets};

/// A table grows to take the entries of several plans, as if all were new, but for at most this
/// many beyond one plan's.
const PLANS_AHEAD: usize = 3;
const MOST_SLOTS_AHEAD: usize = 1 << 19;

/// The features of neighbouring examples, as the learner addresses them.
#[derive(Default)]
pub struct Indexed {
    /// Set if the model has dense columns. The other fields are then about the entries left over.
    pub(super) split: Option<Split>,
    pub(super) entries: usize,
    pub(super) all_ones: bool,
    /// Padded by [`PREFETCH_DISTANCE`]. Empty if the model has no index.
    pub(super) rows: Vec<u32>,
    /// For banks; see [`Features`](super::Features).
    pub(super) firsts: Vec<u32>,
    /// The rows that these examples are the first to use.
    pub(super) fresh_rows: Range<usize>,
}

impl Target {
    /// Whether its features may get state.
    #[inline(always)]
    pub(super) fn adds_slots(&self) -> bool {
        self.role == Role::Learned && self.importance > 0.0
    }
}

impl Online {
    /// Prepares the features of examples for the shards.
    pub fn index_features(
        &mut self,
        options: &Options,
        whole: &Batch,
        targets: &Targets,
    ) -> Result<Indexed> {
        // A hidden layer learns its dense columns later than its entries, so none may be both.
        let repeated = if options.network.is_some() { Repeated::Added } else { Repeated::Kept };
        let split = self.dense_columns().map(|own| whole.split(targets.examples(), own, repeated));
        let batch = split.as_ref().map_or(whole, |own| &own.rest);
        let (entries, all_ones) =
            (batch.entries_of(targets.examples()).len(), batch.entries.all_ones);
        let mut indexed = Indexed { entries, all_ones, ..Indexed::default() };
        // A hidden layer is with its shard, so the options have to tell.
        let is_indexed = self.weights.has_banks() || options.network.is_some();
        if is_indexed {
            self.find_rows(batch, targets, &mut indexed)?;
        }
        if let (true, Some(names)) = (options.keep_names, &whole.entries.names) {
            for at in whole.entries_of(targets.examples()) {
                let place = self.place(whole.entries.hashes[at]);
                if place.row > 0 || !is_indexed {
                    self.names.add(place.slot, names.get(at));
                }
            }
        }
        Ok(Indexed { split, ..indexed })
    }

    /// Gives the examples to be learned their rows, and finds those of the others.
    fn find_rows(&mut self, batch: &Batch, targets: &Targets, out: &mut Indexed) -> Result<()> {
        let (all, Indexed { rows, firsts, .. }) = (batch.entries_of(targets.examples()), &mut *out);
        rows.try_reserve_exact(all.len() + PREFETCH_DISTANCE)?;
        rows.resize(all.len() + PREFETCH_DISTANCE, 0);
        let (hashes, rows_before) = (&batch.entries.hashes[all.start..], self.index.rows());
        let within = |examples: Range<usize>| {
            let own = batch.entries_of(examples);
            own.start - all.start..own.end - all.start
        };
        let mut first = targets.first;
        for run in targets.list.chunk_by(|a, b| a.adds_slots() == b.adds_slots()) {
            let own = within(first..first + run.len());
            let (hashes, out) = (&hashes[own.start..], &mut rows[own]);
            if run[0].adds_slots() {
                self.index.insert(hashes, out)?
            } else {
                self.index.find(hashes, out)
            }
            first += run.len();
        }
        if self.weights.has_banks() {
            self.repeats.reserve(self.index.rows())?;
            firsts.try_reserve_exact(all.len())?;
            firsts.resize(all.len(), 0);
            for own in targets.examples().map(|example| within(example..example + 1)) {
                self.repeats.find(&rows[own.clone()], &mut firsts[own]);
            }
        }
        out.fresh_rows = rows_before..self.index.rows();
        Ok(())
    }

    /// While the shards are out: promises them room for these features, if there is enough. So a
    /// shard never has to grow, which could fail halfway through the examples.
    pub fn promise_room(&self, problem: &Problem, indexed: &Indexed) -> bool {
        let fits = self.has_room(problem, indexed.all_ones)
            && self.rooms.iter().all(|room| room.load(Relaxed) >= indexed.entries);
        if fits {
            self.rooms.iter().for_each(|room| _ = room.fetch_sub(indexed.entries, Relaxed));
        }
        fits
    }

    /// Grows until [`promise_room`](Self::promise_room) can succeed.
    pub fn make_room_for(
        &mut self,
        problem: &Problem,
        indexed: &Indexed,
        threads: usize,
    ) -> Result<()> {
        self.make_room(problem, indexed.all_ones)?;
        let ahead = (PLANS_AHEAD * indexed.entries).min(MOST_SLOTS_AHEAD);
        self.weights.reserve(&problem.options.rule, indexed.entries + ahead, threads)
    }

    /// Forgets all but the first `rows` rows. The others must not have been learned.
    pub fn truncate(&mut self, rows: usize) {
        self.index.truncate(rows);
    }
}
