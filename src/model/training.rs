//! The ways in which training changes a model.

use std::ops::Range;

use super::{Calibration, Model, Sortedness, Statistics};
use crate::Result;
use crate::example::{Batch, LabelKind, Policy};
use crate::input::table::Layout;
use crate::learner::{Bounds, PREFETCH_DISTANCE, Shard};
use crate::options::Options;
use crate::reductions::{Counters, LabelState, Role, Target, Targets};

/// A point before some examples were planned, to go back to if they are not learned.
#[derive(Clone, Copy)]
pub struct Mark {
    classes: (usize, Policy),
    counters: Counters,
    rows: usize,
}

/// The features of neighbouring examples, as the learner addresses them.
pub struct Indexed {
    /// Padded by [`PREFETCH_DISTANCE`].
    pub rows: Vec<u32>,
    /// See [`Features`](crate::learner::Features). Empty if the learner has no use for them.
    pub firsts: Vec<u32>,
    /// The most entries that one example has.
    pub longest: usize,
    /// The rows that these examples are the first to use.
    pub fresh_rows: Range<usize>,
}

impl Model {
    /// The state that resolving labels advances.
    pub fn labels_mut(&mut self) -> &mut LabelState {
        &mut self.labels
    }

    /// Its shards, which training borrows between pauses.
    pub fn shards_mut(&mut self) -> &mut Vec<Shard> {
        &mut self.weights.shards
    }

    /// Replaces what training has measured.
    pub fn set_statistics(&mut self, statistics: Statistics) {
        self.statistics = statistics;
    }

    /// What training has measured, to add to.
    pub fn statistics_mut(&mut self) -> &mut Statistics {
        &mut self.statistics
    }

    /// The order of the classes in earlier runs.
    pub fn sortedness_mut(&mut self) -> &mut Sortedness {
        &mut self.sortedness
    }

    /// Keeps the layout of a table that it has learned from.
    pub fn adopt_layout(&mut self, layout: &Layout) {
        self.layout = Some(layout.clone());
    }

    /// Whether the banks hold the rows and classes that it has.
    pub fn has_room(&self, all_ones: bool) -> bool {
        self.weights.capacity.holds(&self.options.rule, self.index.rows(), self.lanes(), all_ones)
    }

    /// The present point.
    pub fn mark(&self) -> Mark {
        Mark {
            classes: self.labels.classes.mark(),
            counters: self.labels.counters,
            rows: self.index.rows(),
        }
    }

    /// Undoes all resolving and indexing since the mark.
    pub fn rewind(&mut self, mark: Mark) {
        self.labels.classes.rewind(mark.classes);
        self.labels.counters = mark.counters;
        self.index.truncate(mark.rows);
        self.names.truncate(mark.rows);
    }

    /// Gives the examples to be learned their rows, and finds those of the others.
    pub fn index_features(&mut self, batch: &Batch, targets: &Targets) -> Result<Indexed> {
        let all = batch.entries_of(targets.examples());
        let (mut rows, mut firsts) = (Vec::new(), Vec::new());
        rows.try_reserve_exact(all.len() + PREFETCH_DISTANCE)?;
        rows.resize(all.len() + PREFETCH_DISTANCE, 0);
        let (hashes, rows_before) = (&batch.entries.hashes, self.index.rows());
        let within = |examples: Range<usize>| {
            let own = batch.entries_of(examples);
            own.start - all.start..own.end - all.start
        };
        let (learned, mut first) = (
            |target: &Target| target.role == Role::Learned && target.importance > 0.0,
            targets.first,
        );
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
        if self.weights.need_repeats(&self.options.rule, batch.entries.all_ones) {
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
        if let (true, Some(names)) = (self.options.keep_names, &batch.entries.names) {
            let known = all.clone().zip(&rows).filter(|(_, row)| **row > 0);
            known.for_each(|(at, &row)| self.names.add(row as usize, names.get(at)));
        }
        let longest = examples.map(|own| own.len()).max().unwrap_or(0);
        Ok(Indexed { rows, firsts, longest, fresh_rows: rows_before..self.index.rows() })
    }
}

impl Statistics {
    /// Counts an example with its scores and loss from before it was first learned.
    /// Its `entries` include the constant.
    #[inline]
    pub fn add(
        &mut self,
        options: &Options,
        label: LabelKind,
        target: &Target,
        (scores, loss): (&[f32], f32),
        entries: usize,
    ) {
        self.loss += f64::from(loss) * f64::from(target.importance);
        self.importance += f64::from(target.importance);
        self.examples += 1;
        if let Some(priors) = &mut self.priors {
            priors.add(target.class as usize, target.importance, entries <= 1);
        }
        self.calibration.observe_target(options, label, target, scores);
    }
}

impl Calibration {
    /// Takes an example's scores, if its probabilities need calibrating.
    #[inline]
    pub fn observe_target(
        &mut self,
        options: &Options,
        label: LabelKind,
        target: &Target,
        scores: &[f32],
    ) {
        if !label.is_one_class() || options.rule.loss.gives_probabilities() {
            return;
        }
        let both = [-scores[0], scores[0]];
        let scores = if label == LabelKind::Binary { &both } else { scores };
        let (bounds, class) = (options.rule.bounds(Bounds::SIGNS), target.class as usize);
        self.observe(target.ordinal, target.importance, bounds, scores, class);
    }
}
