//! Two classes, one score: the class at position 0 has target -1, the other 1.

use super::*;

pub struct Binary;

impl Reduce for Binary {
    #[inline(always)]
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        label.resolve_class()?;
        label.target.value = if label.target.class == 1 { 1.0 } else { -1.0 };
        Ok(())
    }

    #[inline(always)]
    fn count(&self, _: &Options, _: &mut Counters, target: &mut Target, _: Costs) {
        target.range.widen(target.value);
    }

    /// A score of 0 goes to the lower class.
    #[inline(always)]
    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        let tied = scores[0] == 0.0 || classes.len() < 2;
        let choice = if tied { classes.lowest() } else { usize::from(scores[0] > 0.0) };
        Decision::of_class(choice, classes, label)
    }
}

/// Only Costing's members are lanes.
impl Goals for Binary {
    #[inline(always)]
    fn goal<V: Wide>(&self, _: Example, lanes: &LaneGroup<V>, goal: Goal<V>) -> Goal<V> {
        let zero = V::splat(0.0);
        Goal { importance: V::select(lanes.classes.equals(zero), goal.importance, zero), ..goal }
    }
}
