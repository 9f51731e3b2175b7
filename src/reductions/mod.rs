//! Reductions turn labels into goals for the learner, and its scores into answers.
//!
//! Each is one file that implements [`Reduce`]. Code elsewhere asks for its [`Shape`].
//!
//! Whatever follows from labels alone (class positions, the label range, the clock) is worked out
//! once, in order, by a [`Resolver`]. With its [`Targets`], shards can learn independently.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod binary;
mod costing;
mod costs;
mod csoaa;
mod joint;
mod labels;
mod lanes;
mod ldf;
mod multilabel;
mod oaa;
mod regression;
mod scores;
#[cfg(test)]
mod tests;
mod unit;
mod wap;
mod woaa;

use serde::{Deserialize, Serialize};

pub use costing::Costing;
pub use labels::{Counters, Label, LabelState, Purpose, Resolver, Role, Target, Targets};
pub use lanes::Work;
pub use scores::{class_scores, first_highest};
pub use unit::Unit;

use crate::Result;
use crate::example::{Classes, LabelKind};
use crate::learner::{Bounds, Goal, Rates, Shard};
use crate::options::Options;
use crate::simd::Wide;

/// The kind of problem, and how it is reduced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    /// One number.
    #[default]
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
    /// Candidates with features of their own, each regressing on its cost.
    LdfRegression,
    /// Candidates, each classified as cheapest or not, weighted by what is at stake.
    LdfClassifier,
    /// Candidates, each pair classified on the difference of its features.
    LdfPairs,
    /// Sets of labels, one against all.
    MultilabelOaa,
    /// One label or a set, by a label tree.
    Plt,
}

impl Reduction {
    /// Its implementation.
    #[inline]
    pub fn reduce(self) -> &'static dyn Reduce {
        match self {
            Self::Regression => &regression::Regression,
            Self::Binary => &binary::Binary,
            Self::Oaa => &oaa::Oaa,
            Self::Woaa => &woaa::Woaa,
            Self::Csoaa => &csoaa::Csoaa,
            Self::Wap => &wap::Wap,
            Self::LdfRegression => &ldf::Ldf::Regression,
            Self::LdfClassifier => &ldf::Ldf::Classifier,
            Self::LdfPairs => &ldf::Ldf::Pairs,
            Self::MultilabelOaa => &multilabel::Multilabel,
            Self::Plt => &multilabel::LabelTree,
        }
    }
}

/// What a reduction takes and gives.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    /// Its labels.
    pub label: LabelKind,
    /// Whether its learners train on pairs of classes, and so on one thread.
    pub coupled: bool,
    /// Whether its learners' targets are the numbers or costs themselves, not -1 and 1.
    pub regresses: bool,
    /// A learner's score times this is higher for better answers.
    pub sign: f32,
    /// Whether a label tree answers, in place of online learners.
    pub is_tree: bool,
}

impl Shape {
    /// Independent classifiers.
    const fn classifying(label: LabelKind) -> Self {
        Self { label, coupled: false, regresses: false, sign: 1.0, is_tree: false }
    }
}

/// What a model made of one example.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Decision {
    /// The position of the class or candidate chosen; 0 in regression.
    pub choice: usize,
    /// The loss per unit of importance; meaningless without a label.
    pub loss: f32,
}

impl Decision {
    /// A choice that is right or wrong. Without any class to choose from, it is wrong.
    fn of_class(choice: usize, classes: &Classes, label: Resolved) -> Self {
        Self {
            choice,
            loss: f32::from(choice != label.target.class as usize || classes.is_empty()),
        }
    }
}

/// A resolved label with its costs, if it has any, by position.
#[derive(Clone, Copy)]
pub struct Resolved<'a> {
    /// The label.
    pub target: &'a Target,
    /// Positions and costs as they were listed; NaN where a class is allowed but has no cost.
    pub costs: &'a [(u32, f32)],
}

/// A reduction. Its methods are listed in the order in which an example meets them, and the
/// defaults suit a label of one class.
pub trait Reduce: Sync {
    /// What it takes and gives.
    fn shape(&self) -> Shape;

    /// Whether it can train under the softmax loss.
    fn takes_softmax(&self) -> bool {
        false
    }

    /// Fills in a label's target, or says what is wrong with the label.
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        label.resolve_class()
    }

    /// Counts a target that will be learned, and gives it its range and unit.
    fn count(&self, _: &Options, _: &mut Counters, target: &mut Target, _costs: &[(u32, f32)]) {
        target.range = Bounds::SIGNS;
    }

    /// The largest importance that it hands to a learner, before any factor of its own.
    fn largest_weight(&self, label: Resolved) -> f32 {
        label.target.importance
    }

    /// About how many vector operations an example of so many `entries` takes one bank.
    fn work(&self, _: Resolved, entries: usize) -> usize {
        entries + crate::learner::WIDTH
    }

    /// Trains a shard, and gives its scores from before each update: for lanes, bank by bank and
    /// example by example; for a single learner, one per example or candidate.
    fn learn(&self, work: Work, shard: &mut Shard, rates: &mut Rates) -> Result<Vec<f32>>;

    /// The answer that `scores`, one per class or candidate, give.
    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        Decision::of_class(scores::highest(scores, classes), classes, label)
    }

    /// The loss of that answer, less any luck that the order of the input gave it in a tie.
    fn fair_loss(&self, decision: Decision, _label: Resolved, _scores: &[f32]) -> f32 {
        decision.loss
    }
}
