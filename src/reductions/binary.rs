//! Two classes, one score: the class at position 0 has target -1, the other 1.

use super::lanes::{self, Goals, Lanes};
use super::{Counters, Decision, Label, Reduce, Resolved, Resolver, Shape, Target, Targets, Work};
use crate::Result;
use crate::example::{Classes, LabelKind};
use crate::learner::{Goal, Rates, Shard};
use crate::options::Options;
use crate::simd::Wide;

pub struct Binary;

impl Reduce for Binary {
    fn shape(&self) -> Shape {
        Shape::classifying(LabelKind::Binary)
    }

    fn resolve(
        &self,
        label: Label,
        resolver: &mut Resolver,
        target: &mut Target,
        out: &mut Targets,
    ) -> Result<(), String> {
        resolver.resolve_class(label, target, out)?;
        target.value = if target.class == 1 { 1.0 } else { -1.0 };
        Ok(())
    }

    fn count(&self, _: &Options, _: &mut Counters, target: &mut Target, _: &[(u32, f32)]) {
        target.range.widen(target.value);
    }

    fn learn(&self, work: Work, shard: &mut Shard, rates: &mut Rates) -> Result<Vec<f32>> {
        lanes::learn(self, work, shard, rates)
    }

    /// A score of 0 goes to the lower class.
    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        let tied = scores[0] == 0.0 || classes.len() < 2;
        Decision::of_class(
            if tied { classes.lowest() } else { usize::from(scores[0] > 0.0) },
            classes,
            label,
        )
    }
}

/// Only Costing's members are lanes.
impl Goals for Binary {
    #[inline(always)]
    fn goal<V: Wide>(&self, _: &Work, _: &Target, lanes: Lanes<V>, goal: Goal<V>) -> Goal<V> {
        let zero = V::splat(0.0);
        Goal { importance: V::select(lanes.classes.equals(zero), goal.importance, zero), ..goal }
    }
}
