//! What a reduction hands down to a learner: for each output, a target and an importance.

use super::{Target, Targets, costing};
use crate::options::{Bounds, Options};
use crate::simd::{Real, WIDTH, Wide};

/// What one output, or a vector of outputs, is to learn from one example.
#[derive(Clone, Copy)]
pub struct Goal<V> {
    pub target: V,
    /// How much it matters; 0 means no update.
    pub importance: V,
    pub low: V,
    pub high: V,
}

impl<V: Real> Goal<V> {
    #[inline(always)]
    pub fn new(target: f32, importance: f32, Bounds { low, high }: Bounds) -> Self {
        let c = V::splat;
        Self { target: c(target), importance: c(importance), low: c(low), high: c(high) }
    }
}

impl<V: Wide> Goal<V> {
    /// The goal of one output.
    #[inline(always)]
    pub fn lane(&self, lane: usize) -> Goal<f32> {
        let [target, importance] = [self.target.store()[lane], self.importance.store()[lane]];
        Goal { target, importance, low: self.low.store()[lane], high: self.high.store()[lane] }
    }
}

/// One example, with what a reduction needs to make its goals.
#[derive(Clone, Copy)]
pub struct Example<'a> {
    pub options: &'a Options,
    pub target: &'a Target,
    /// The targets that `target` is one of. They hold its costs.
    pub targets: &'a Targets,
}

/// [`WIDTH`] neighbouring lanes, whose goals are computed together.
#[derive(Clone, Copy)]
pub struct LaneGroup<V> {
    pub(super) first: u32,
    /// The position of each lane's class.
    pub(super) classes: V,
    /// The number of each lane's Costing member.
    members: [u32; WIDTH],
}

impl<V: Wide> LaneGroup<V> {
    /// The lanes from `first` on. Member `m` of class `c` is lane `c × members + m`.
    #[inline(always)]
    pub fn new(options: &Options, first: usize) -> Self {
        let (first, members) = (first as u32, options.members() as u32);
        let lanes: [u32; WIDTH] = std::array::from_fn(|at| first + at as u32);
        let classes = V::load(&lanes.map(|lane| (lane / members) as f32));
        Self { first, classes, members: lanes.map(|lane| lane % members) }
    }
}

/// A reduction whose subproblems are independent: one per class.
pub trait Goals {
    /// The goal of some lanes. `goal` has the example's own value, importance and bounds.
    ///
    /// The default is one-against-all, with `largest_factor` on the importance of the true class.
    /// Classes that are not yet known learn nothing.
    #[inline(always)]
    fn goal<V: Wide>(&self, example: Example, lanes: &LaneGroup<V>, goal: Goal<V>) -> Goal<V> {
        let (c, target) = (V::splat, example.target);
        let positive = lanes.classes.equals(c(target.class as f32));
        let factor = V::select(positive, c(self.largest_factor(target)), c(1.0));
        let importance = (factor * goal.importance).at_most(c(f32::MAX));
        let importance = V::select(lanes.classes.less(c(target.known as f32)), importance, c(0.0));
        Goal { target: V::select(positive, c(1.0), c(-1.0)), importance, ..goal }
    }

    /// The largest factor that `goal` puts on the importance.
    #[inline(always)]
    fn largest_factor(&self, _: &Target) -> f32 {
        1.0
    }

    /// The goal of some lanes after Costing's sampling, which leaves importances of 0 and 1.
    #[inline(always)]
    fn sampled_goal<V: Wide>(&self, example: Example, lanes: &LaneGroup<V>) -> Goal<V> {
        let Example { options, target, .. } = example;
        let own = Goal::new(target.value, target.importance, options.bounds(target.range));
        let mut goal = self.goal(example, lanes, own);
        if let Some(sampling) = options.costing {
            let draws = V::load(&costing::draws(options, target, &lanes.members));
            let ceiling = V::splat(sampling.max_weight * self.largest_factor(target));
            let kept = draws.less(goal.importance / ceiling);
            goal.importance = V::select(kept, V::splat(1.0), V::splat(0.0));
        }
        goal
    }
}
