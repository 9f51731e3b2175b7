//! Reductions turn labels into targets and weights for a learner, and its scores into answers.
//!
//! Each is one file that implements [`Reduce`], and knows no learner. Whatever follows from the
//! labels alone (class positions, the range of targets, the clock) is worked out once, in order, by
//! a [`Resolver`]. With the resulting [`Targets`], classes can be learned on separate threads.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

pub mod binary;
mod costing;
mod costs;
mod csoaa;
mod goal;
mod labels;
mod ldf;
mod multilabel;
mod oaa;
mod problem;
pub mod regression;
mod scores;
#[cfg(test)]
mod tests;
mod threshold;
mod unit;
mod wap;
mod woaa;

pub use costs::pair_values;
pub use goal::{Example, Goal, Goals, LaneGroup};
pub use labels::{Counters, Label, LabelState, Purpose, Resolver, Role, Target, Targets};
pub use ldf::Ldf;
pub use problem::Problem;
pub use scores::{Ranked, Wanted, class_scores, first_highest, keep_best};
pub use threshold::best_threshold;
pub use unit::Unit;
pub use wap::each_pair;
pub use woaa::positive_weight;

use crate::example::Classes;
use crate::options::{Bounds, Options, Reduction};
use crate::simd::{WIDTH, Wide};

#[inline]
pub fn reduce(options: &Options) -> &'static dyn Reduce {
    match options.reduction {
        Reduction::Regression => &regression::Regression,
        Reduction::Binary => &binary::Binary,
        Reduction::Oaa => &oaa::Oaa,
        Reduction::Woaa => &woaa::Woaa,
        Reduction::Csoaa => &csoaa::Csoaa,
        Reduction::Wap => &wap::Wap,
        Reduction::LdfRegression => &Ldf::Regression,
        Reduction::LdfClassifier => &Ldf::Classifier,
        Reduction::LdfPairs => &Ldf::Pairs,
        Reduction::MultilabelOaa => &multilabel::Multilabel,
    }
}

/// Evaluates `$body` with `$reduce` bound to a model's reduction. An example with one output takes
/// so little time that calls through a pointer would show, so those reductions get code of their own.
macro_rules! with_reduce {
    ($options:expr, |$reduce:ident| $body:expr) => {{
        use $crate::options::Reduction;
        if $options.reduction == Reduction::Regression {
            let $reduce = &$crate::reductions::regression::Regression;
            $body
        } else if $options.reduction == Reduction::Binary {
            let $reduce = &$crate::reductions::binary::Binary;
            $body
        } else {
            let $reduce = $crate::reductions::reduce($options);
            $body
        }
    }};
}
pub(crate) use with_reduce;

/// An online learner's training loops, one for each form in which subproblems are handed down.
pub trait Trainer {
    type Output;
    /// One output, whose target is each example's own [`Target::value`].
    fn single(self) -> Self::Output;
    /// An independent subproblem for each class.
    fn per_class(self, goals: &impl Goals) -> Self::Output;
    /// A subproblem for each pair of classes, as [`each_pair`] lists them.
    fn class_pairs(self) -> Self::Output;
    /// One output that scores candidates, trained as [`Ldf::each_request`] says.
    fn candidates(self, method: Ldf) -> Self::Output;
}

/// Runs the loop that a model's reduction calls for. Each is compiled for its own reduction.
pub fn hand_down<T: Trainer>(options: &Options, trainer: T) -> T::Output {
    match options.reduction {
        Reduction::Binary if options.costing.is_some() => trainer.per_class(&binary::Binary),
        Reduction::Regression | Reduction::Binary => trainer.single(),
        Reduction::Oaa => trainer.per_class(&oaa::Oaa),
        Reduction::Woaa => trainer.per_class(&woaa::Woaa),
        Reduction::Csoaa => trainer.per_class(&csoaa::Csoaa),
        Reduction::MultilabelOaa => trainer.per_class(&multilabel::Multilabel),
        Reduction::Wap => trainer.class_pairs(),
        Reduction::LdfRegression => trainer.candidates(Ldf::Regression),
        Reduction::LdfClassifier => trainer.candidates(Ldf::Classifier),
        Reduction::LdfPairs => trainer.candidates(Ldf::Pairs),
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
        let is_wrong = choice != label.target.class as usize || classes.is_empty();
        Self { choice, loss: is_wrong.into() }
    }
}

/// Class positions and their costs. A NaN cost means that the class is allowed but has no cost.
pub type Costs<'a> = &'a [(u32, f32)];

/// A resolved label with its costs, if it has any, by position.
#[derive(Clone, Copy)]
pub struct Resolved<'a> {
    pub target: &'a Target,
    /// In the order in which they were listed.
    pub costs: Costs<'a>,
}

/// A reduction. Its methods are listed in the order in which an example meets them, and the
/// defaults suit a label of one class.
pub trait Reduce: Sync {
    /// Fills in a label's target, or says what is wrong with the label.
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        label.resolve_class()
    }

    /// Counts a target that will be learned, and gives it its range and unit.
    fn count(&self, _: &Options, _: &mut Counters, target: &mut Target, _costs: Costs) {
        target.range = Bounds::SIGNS;
    }

    /// The largest importance that it hands to a learner, before any factor of its own.
    fn largest_weight(&self, label: Resolved) -> f32 {
        label.target.importance
    }

    /// About how many vector operations an example with this many `entries` takes one bank.
    fn work(&self, _: Resolved, entries: usize) -> usize {
        entries + WIDTH
    }

    /// The answer that `scores`, one per class or candidate, give.
    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        Decision::of_class(scores::highest(scores, classes), classes, label)
    }

    /// For a score each, the loss of every target's answer, if that is quicker than one by one and
    /// there is nothing to choose.
    fn losses(&self, _: &Options, _: &[Target], _scores: &[f32]) -> Option<Vec<f32>> {
        None
    }

    /// The loss of that answer, averaged over tied choices so that input order does not matter.
    fn fair_loss(&self, decision: Decision, _label: Resolved, _scores: &[f32]) -> f32 {
        decision.loss
    }
}
