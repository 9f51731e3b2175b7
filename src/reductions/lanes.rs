//! Training learners that do not depend on each other, a bank at a time.

use std::ops::Range;

use super::{Role, Target, Targets, costing};
use crate::Result;
use crate::example::Batch;
use crate::learner::{Features, Goal, Learner, Rates, Shard, WIDTH};
use crate::options::Options;
use crate::simd::{Kernel, Level, Wide};

/// Neighbouring examples with all that a shard needs to learn them.
#[derive(Clone, Copy)]
pub struct Work<'a> {
    /// The model's options.
    pub options: &'a Options,
    /// The examples.
    pub batch: &'a Batch,
    /// What to do with each.
    pub targets: &'a Targets,
    /// Their entries.
    pub features: Features<'a>,
    /// Where in the batch those entries start.
    pub first_entry: usize,
    /// The most entries that one example has.
    pub longest: usize,
    /// The number of the shard.
    pub shard: usize,
}

impl<'a> Work<'a> {
    #[inline(always)]
    pub(super) fn part(&self, entries: Range<usize>) -> Features<'a> {
        self.features.slice(entries.start - self.first_entry..entries.end - self.first_entry)
    }

    /// The entries and base score of the `nth` example.
    #[inline(always)]
    pub(super) fn example(&self, nth: usize) -> (Features<'a>, f32) {
        let example = self.targets.first + nth;
        (
            self.part(self.batch.entries_of(example..example + 1)),
            self.batch.parsed.initials[example],
        )
    }
}

/// The learners of one bank.
#[derive(Clone, Copy)]
pub(super) struct Lanes<V> {
    /// The number of the first.
    pub first: u32,
    /// The position of each one's class.
    pub classes: V,
}

/// A reduction that hands each learner a target and an importance.
pub(super) trait Goals {
    /// The goal of some learners. `goal` has the example's own value, importance and bounds.
    fn goal<V: Wide>(
        &self,
        work: &Work,
        target: &Target,
        lanes: Lanes<V>,
        goal: Goal<V>,
    ) -> Goal<V>;

    /// The largest factor that `goal` puts on the importance.
    #[inline(always)]
    fn largest_factor(&self, _: &Target) -> f32 {
        1.0
    }
}

/// Trains a shard towards a reduction's goals. A single learner takes each example's own.
pub(super) fn learn(
    goals: &impl Goals,
    work: Work,
    shard: &mut Shard,
    rates: &mut Rates,
) -> Result<Vec<f32>> {
    let rule = &work.options.rule;
    match shard {
        Shard::Single(_) => learn_single(work, shard, rates),
        Shard::Lanes(banks) => {
            let learner = banks[0].learner(rule, rates.lend(work.longest)?);
            Ok(Level::chosen().run(Independent { goals, work, learner }))
        }
    }
}

/// Trains the only learner of a model towards each example's value.
pub(super) fn learn_single(work: Work, shard: &mut Shard, rates: &mut Rates) -> Result<Vec<f32>> {
    let mut learner = shard.single().learner(&work.options.rule, rates.lend(work.longest + WIDTH)?);
    let learn = |(nth, target): (usize, &Target)| {
        let (features, initial) = work.example(nth);
        learner.prefetch(features);
        let score = learner.score(features, initial);
        if target.role == Role::Learned {
            let goal =
                Goal::new(target.value, target.importance, learner.rule.bounds(target.range));
            learner.update(&[(features, 1.0)], score, goal, target.schedule);
        }
        score
    };
    Ok(work.targets.list.iter().enumerate().map(learn).collect())
}

struct Independent<'a, G> {
    goals: &'a G,
    work: Work<'a>,
    learner: Learner<'a, WIDTH>,
}

impl<G: Goals> Kernel for Independent<'_, G> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let Self { goals, work, mut learner } = self;
        let ahead = learner.cells_ahead(work.features);
        let work = Work { features: work.features.with_ahead(&ahead), ..work };
        let (options, first) = (work.options, (work.shard * WIDTH) as u32);
        let (classes, members) = costing::classes_and_members(options, first);
        let lanes = Lanes { first, classes: V::load(&classes) };
        let (mut buffer, mut spare) = (Vec::new(), Vec::new());
        let mut scores = vec![[0.0; WIDTH]; work.targets.list.len()];
        for (nth, (target, scores)) in work.targets.list.iter().zip(&mut scores).enumerate() {
            let (features, initial) = work.example(nth);
            let located = learner.locate(features, &mut buffer);
            let score: V = learner.score(located, initial);
            *scores = score.store();
            if target.role != Role::Learned {
                learner.prefetch(located);
                continue;
            }
            let own = Goal::new(target.value, target.importance, options.rule.bounds(target.range));
            let mut goal = goals.goal(&work, target, lanes, own);
            if let Some(sampling) = options.costing {
                let draws = V::load(&costing::draws(options, target, &members));
                let ceiling = V::splat(sampling.max_weight * goals.largest_factor(target));
                let kept = draws.less(goal.importance / ceiling);
                goal.importance = V::select(kept, V::splat(1.0), V::splat(0.0));
            }
            if !learner.update(features, score, goal, target.schedule, &mut spare) {
                learner.prefetch(located);
            }
        }
        scores.into_flattened()
    }
}
