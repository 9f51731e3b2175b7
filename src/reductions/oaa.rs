//! One-against-all: a learner per class, with target 1 for the example's class and -1 otherwise.

use super::*;

pub struct Oaa;

impl Reduce for Oaa {}

impl Goals for Oaa {
    #[inline(always)]
    fn goal<V: Wide>(&self, example: Example, lanes: &LaneGroup<V>, goal: Goal<V>) -> Goal<V> {
        one_against_all(example.target, lanes, goal, 1.0)
    }
}

/// `factor` is on the importance of the positive. Classes not yet known learn nothing.
#[inline(always)]
pub(super) fn one_against_all<V: Wide>(
    target: &Target,
    lanes: &LaneGroup<V>,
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
