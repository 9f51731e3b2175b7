//! Reductions turn labels into goals for the learner, and its scores into answers.
//!
//! Whatever follows from labels alone (class positions, the label range, the clock) is worked out
//! once, in order, by a [`Teacher`]. With its [`Lessons`], shards can learn independently.

mod binary;
mod costing;
mod course;
mod csoaa;
mod lanes;
mod ldf;
mod oaa;
mod regression;
mod wap;
mod woaa;

use serde::{Deserialize, Serialize};

pub use costing::Costing;
pub use course::{Counters, Course, Lesson, Lessons, Role, Teacher, Use};
pub use ldf::LdfMethod;
pub use oaa::{class_scores, first_highest, normalised_sigmoids};
pub use wap::pair_values;

use crate::Result;
use crate::example::{Batch, Classes};
use crate::learner::{Features, Rates, Shard};
use crate::options::Options;
use crate::simd::Level;

/// The kind of problem, and how it is reduced.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    /// One number.
    Regression,
    /// One of two classes.
    Binary,
    /// One-against-all.
    Oaa,
    /// Weighted one-against-all.
    Woaa,
    /// Cost-sensitive one-against-all.
    Csoaa,
    /// Weighted all pairs.
    Wap,
    /// A choice among candidates that have features of their own.
    Ldf(LdfMethod),
}

impl Reduction {
    /// Whether each class has a learner of its own.
    pub fn has_class_lanes(self) -> bool {
        matches!(self, Self::Oaa | Self::Woaa | Self::Csoaa | Self::Wap)
    }

    /// Whether a label is one class.
    pub fn has_one_class(self) -> bool {
        matches!(self, Self::Binary | Self::Oaa | Self::Woaa)
    }

    /// Whether an example is a group of candidates.
    pub fn has_candidates(self) -> bool {
        matches!(self, Self::Ldf(_))
    }

    /// Whether the learner's targets are the costs themselves.
    pub fn regresses_on_costs(self) -> bool {
        matches!(self, Self::Csoaa | Self::Ldf(LdfMethod::Regression))
    }
}

/// The number of learners that these options and classes call for.
pub fn lane_count(options: &Options, classes: usize) -> usize {
    options.members() * if options.reduction.has_class_lanes() { classes } else { 1 }
}

/// Neighbouring examples with all that a shard needs to learn them.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    /// The model's options.
    pub options: &'a Options,
    /// The examples.
    pub batch: &'a Batch,
    /// What to do with each.
    pub lessons: &'a Lessons,
    /// Their entries.
    pub features: Features<'a>,
    /// Where in the batch those entries start.
    pub first_entry: usize,
    /// The most entries that one example has.
    pub longest: usize,
}

impl<'a> Work<'a> {
    #[inline(always)]
    fn part(&self, entries: std::ops::Range<usize>) -> Features<'a> {
        self.features.slice(entries.start - self.first_entry..entries.end - self.first_entry)
    }

    /// The entries and base score of the `nth` example.
    #[inline(always)]
    fn example(&self, nth: usize) -> (Features<'a>, f32) {
        let example = self.lessons.first + nth;
        (
            self.part(self.batch.entries_of(example..example + 1)),
            self.batch.parsed.initials[example],
        )
    }

    /// Trains shard number `at`, and gives its scores from before each update: for lanes, bank by
    /// bank and example by example; for a single learner, one per example or candidate.
    pub fn teach(
        self,
        shard: &mut Shard,
        at: usize,
        rates: &mut Rates,
        level: Level,
    ) -> Result<Vec<f32>> {
        Ok(match (shard, self.options.reduction) {
            (Shard::Single(bank), reduction) => {
                let learner = bank.learner(&self.options.rule, rates.lend(self.longest)?);
                match reduction {
                    Reduction::Ldf(method) => ldf::teach(method, self, learner),
                    _ => regression::teach(self, learner),
                }
            }
            (Shard::Lanes(banks), Reduction::Wap) => {
                let rates = rates.lend(self.longest * banks.len())?;
                level.run(wap::AllPairs { work: self, banks, rates })
            }
            (Shard::Lanes(banks), _) => {
                let rates = rates.lend(self.longest)?;
                level.run(lanes::Independent { work: self, bank: &mut banks[0], at, rates })
            }
        })
    }
}

/// What a model made of one example.
#[derive(Clone, Copy, Debug)]
pub struct Outcome {
    /// The position of the class or candidate chosen; 0 in regression.
    pub choice: usize,
    /// The loss per unit of importance; meaningless without a label.
    pub loss: f32,
}

/// The answer that `scores` (one per class or candidate) give to the `nth` lesson, and its loss.
#[inline]
pub fn judge(
    options: &Options,
    classes: &Classes,
    lessons: &Lessons,
    nth: usize,
    scores: &[f32],
) -> Outcome {
    let lesson = &lessons.list[nth];
    let right = |choice| Outcome { choice, loss: f32::from(choice != lesson.class as usize) };
    match options.reduction {
        Reduction::Regression => regression::judge(&options.rule, lesson, scores[0]),
        Reduction::Binary => right(binary::choice(classes, scores[0])),
        Reduction::Oaa | Reduction::Woaa => right(oaa::highest(scores, classes)),
        Reduction::Csoaa => csoaa::judge(classes, lessons.listed(lesson), scores, -1.0),
        Reduction::Wap => csoaa::judge(classes, lessons.listed(lesson), scores, 1.0),
        Reduction::Ldf(_) => ldf::judge(lessons.listed(lesson), scores),
    }
}
