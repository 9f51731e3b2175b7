//! The online learner's training loops: one for each form of subproblem that reductions hand down.

mod candidates;
mod classes;
mod one_output;
mod pairs;

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use self::candidates::Candidates;
use self::classes::{AllClasses, OneBank};
use self::one_output::OneOutput;
use self::pairs::AllPairs;
use super::single::Finder;
use super::{Features, Indexed, Learners, Scratch};
use crate::Result;
use crate::example::{Batch, DenseColumns, DenseRow, Split};
use crate::learners::network::{Hidden, Inputs, Network};
use crate::options::Options;
use crate::reductions::{Example, Goals, Ldf, Target, Targets, Trainer, hand_down};
use crate::simd::Level;
use crate::workers::Crew;

/// The part of a model that one thread trains at a time.
pub struct Shard {
    pub(super) learners: Learners,
    pub(super) first_lane: usize,
    /// See [`Online::promise_room`](super::Online::promise_room).
    pub(super) room: Arc<AtomicUsize>,
    pub(super) dense: Option<Arc<DenseColumns>>,
    /// All outputs share the hidden layer, so a model that has one has only one shard.
    pub(super) network: Option<Network>,
}

impl Shard {
    /// Learns some examples, and returns its scores from before each update. They come vector by
    /// vector of lanes and example by example or, with one output, one per example or candidate.
    pub fn learn(
        &mut self,
        options: &Options,
        (batch, targets, indexed): (&Batch, &Targets, &Indexed),
        (scratch, crew): (&mut Scratch, &Crew),
    ) -> Result<Vec<f32>> {
        let (split, room) =
            (indexed.split.as_ref().zip(self.dense.as_deref()), self.learners.room());
        let batch = split.map_or(batch, |(split, _)| &split.rest);
        let first_entry = batch.entries_of(targets.examples()).start;
        let (first_lane, longest) = (self.first_lane, batch.longest(targets.examples()));
        let work =
            Work { options, batch, targets, indexed, split, first_entry, longest, first_lane };
        match &mut self.learners {
            Learners::Banks(banks) => {
                banks.iter_mut().for_each(|own| own.claim(indexed.fresh_rows.clone()))
            }
            // In a pair of candidates, the shared features count twice.
            Learners::Singles(_) => {
                scratch.reserve(2 * longest, split.map_or(0, |own| own.1.vectors()))?
            }
        }

        let hidden = Hidden::new(
            self.network.as_mut(),
            options,
            (indexed.split.as_ref(), targets.examples()),
            crew,
        );
        let scores =
            hand_down(options, Loops { work, learners: &mut self.learners, hidden, scratch });
        self.room.fetch_add(indexed.entries - (room - self.learners.room()), Relaxed);
        scores
    }
}

/// Consecutive examples, with all that a shard needs to learn them.
#[derive(Clone, Copy)]
struct Work<'a> {
    options: &'a Options,
    batch: &'a Batch,
    targets: &'a Targets,
    indexed: &'a Indexed,
    split: Option<(&'a Split, &'a DenseColumns)>,
    /// Where in the batch their entries start.
    first_entry: usize,
    /// The most entries that one of them has.
    longest: usize,
    first_lane: usize,
}

impl<'a> Work<'a> {
    /// Where in the batch the entries of the nth example are.
    #[inline(always)]
    fn entries(&self, nth: usize) -> Range<usize> {
        let example = self.targets.first + nth;
        self.batch.entries_of(example..example + 1)
    }

    /// The base score of the nth example.
    #[inline(always)]
    fn initial(&self, nth: usize) -> f32 {
        match self.batch.parsed.initials[self.targets.first + nth] {
            // The usual case spares the division.
            0.0 => 0.0,
            initial => initial / self.targets.scale,
        }
    }

    #[inline(always)]
    fn dense_row(&self, nth: usize) -> DenseRow<'a> {
        self.split.map(|(split, _)| split.row(self.targets.first + nth)).unwrap_or_default()
    }

    /// The dense columns that the nth example has as entries, if any.
    #[inline(always)]
    fn kept_columns(&self, nth: usize) -> Option<(&'a DenseColumns, &'a [u32])> {
        let (split, dense) = self.split?;
        Some((dense, split.kept_columns(self.targets.first + nth))).filter(|own| !own.1.is_empty())
    }

    /// The features of all examples, for single learners.
    fn finder(&self) -> Result<Finder<'a>> {
        Finder::new(self.batch, self.targets.examples())
    }

    /// The features of all examples, for banks.
    fn all_features(&self) -> Features<'a> {
        let values = &self.batch.entries.values[self.first_entry..][..self.indexed.entries];
        let mut features =
            Features::new(&self.indexed.rows, values).with_firsts(&self.indexed.firsts);
        features.all_ones = self.indexed.all_ones;
        features
    }

    /// The part of [`all_features`](Self::all_features) that is the nth example's.
    #[inline(always)]
    fn features(&self, all: Features<'a>, nth: usize) -> Features<'a> {
        let entries = self.entries(nth);
        all.slice(entries.start - self.first_entry..entries.end - self.first_entry)
    }

    /// Some entries, for a hidden layer.
    #[inline(always)]
    fn inputs(&self, entries: Range<usize>) -> Inputs<'a> {
        let rows = self.indexed.rows.get(entries.start - self.first_entry..).unwrap_or_default();
        Inputs::new(self.batch, entries, rows)
    }

    #[inline(always)]
    fn labelled(&self, target: &'a Target) -> Example<'a> {
        Example { options: self.options, target, targets: self.targets }
    }
}

struct Loops<'a> {
    work: Work<'a>,
    learners: &'a mut Learners,
    hidden: Hidden<'a>,
    scratch: &'a mut Scratch,
}

impl Trainer for Loops<'_> {
    type Output = Result<Vec<f32>>;

    fn per_class(self, goals: &impl Goals) -> Self::Output {
        let Self { work, learners, hidden, scratch } = self;
        if let Learners::Banks(banks) = learners {
            let rates = scratch.vectors(work.longest)?;
            if !work.options.is_coupled() {
                let learner = banks[0].learner(&work.options.rule, rates);
                return Ok(Level::chosen().run(OneBank { goals, work, learner }));
            }
        }
        let finder = work.finder()?;
        Ok(Level::chosen().run(AllClasses { goals, work, finder, learners, hidden, scratch }))
    }

    fn class_pairs(self) -> Self::Output {
        let Self { work, learners, hidden, scratch } = self;
        let Learners::Banks(banks) = learners else { unreachable!("pairs take no dense columns") };
        let rates = scratch.vectors(work.longest * banks.len())?;
        Ok(Level::chosen().run(AllPairs { work, banks, hidden, rates }))
    }

    fn candidates(self, method: Ldf) -> Self::Output {
        let Self { work, learners, hidden, scratch } = self;
        let Learners::Singles(all) = learners else { unreachable!("one output has no bank") };
        Ok(Level::chosen().run(Candidates {
            method,
            work,
            finder: work.finder()?,
            single: &mut all[0],
            hidden,
            scratch,
        }))
    }

    fn single(self) -> Self::Output {
        let Self { work, learners, hidden, scratch } = self;
        let Learners::Singles(all) = learners else { unreachable!("one output has no bank") };
        Ok(Level::chosen().run(OneOutput {
            work,
            finder: work.finder()?,
            single: &mut all[0],
            hidden,
            scratch,
        }))
    }
}
