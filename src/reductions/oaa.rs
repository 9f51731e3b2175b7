//! One-against-all: a learner per class, with target 1 for the example's class and -1 otherwise.

use super::lanes::{self, Goals, Lanes};
use super::{Decision, Label, Reduce, Resolved, Resolver, Shape, Target, Targets, Work, scores};
use crate::Result;
use crate::example::{Classes, LabelKind};
use crate::learner::{Goal, Rates, Shard};
use crate::options::Options;
use crate::simd::Wide;

pub struct Oaa;

impl Reduce for Oaa {
    fn shape(&self) -> Shape {
        Shape::classifying(LabelKind::Class)
    }

    fn resolve(
        &self,
        label: Label,
        resolver: &mut Resolver,
        target: &mut Target,
        out: &mut Targets,
    ) -> Result<(), String> {
        resolver.resolve_class(label, target, out)
    }

    fn learn(&self, work: Work, shard: &mut Shard, rates: &mut Rates) -> Result<Vec<f32>> {
        lanes::learn(self, work, shard, rates)
    }

    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        Decision::of_class(scores::highest(scores, classes), classes, label)
    }
}

impl Goals for Oaa {
    #[inline(always)]
    fn goal<V: Wide>(&self, _: &Work, target: &Target, lanes: Lanes<V>, goal: Goal<V>) -> Goal<V> {
        one_against_all(target, lanes, goal, 1.0)
    }
}

/// `factor` is on the importance of the positive. Classes not yet known learn nothing.
#[inline(always)]
pub(super) fn one_against_all<V: Wide>(
    target: &Target,
    lanes: Lanes<V>,
    goal: Goal<V>,
    factor: f32,
) -> Goal<V> {
    let c = V::splat;
    let positive = lanes.classes.equals(c(target.class as f32));
    let importance =
        (V::select(positive, c(factor), c(1.0)) * goal.importance).at_most(c(f32::MAX));
    Goal {
        target: V::select(positive, c(1.0), c(-1.0)),
        importance: V::select(lanes.classes.less(c(target.known as f32)), importance, c(0.0)),
        ..goal
    }
}
