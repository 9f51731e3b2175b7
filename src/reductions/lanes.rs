//! Training learners that do not depend on each other, a bank at a time.

use std::ops::Range;

use super::{Role, Target, Targets, costing, joint};
use crate::Result;
use crate::example::Batch;
use crate::learner::network::{Hidden, Inputs};
use crate::learner::{Banks, Features, Goal, Learner, Rates, Shard, WIDTH};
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
    /// The rows of those entries.
    pub rows: &'a [u32],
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

    /// Some entries, as a hidden layer reads them.
    #[inline(always)]
    pub(super) fn inputs(&self, entries: Range<usize>) -> Inputs<'a> {
        Inputs::new(self.batch, entries.clone(), &self.rows[entries.start - self.first_entry..])
    }

    /// Those of the `nth` example.
    #[inline(always)]
    pub(super) fn inputs_of(&self, nth: usize) -> [Inputs<'a>; 1] {
        let example = self.targets.first + nth;
        [self.inputs(self.batch.entries_of(example..example + 1))]
    }

    /// A shard's linear learners, and its hidden layer ready to learn.
    pub(super) fn open<'s>(&self, shard: &'s mut Shard) -> (&'s mut Banks, Hidden<'s>) {
        let Options { network, seed, bits, .. } = *self.options;
        (
            &mut shard.banks,
            Hidden::new(
                shard.network.as_deref_mut().zip(network),
                self.options.base_rate(),
                seed,
                bits,
            ),
        )
    }

    /// The entries and base score of the `nth` example.
    #[inline(always)]
    pub(super) fn example(&self, nth: usize) -> (Features<'a>, f32) {
        let example = self.targets.first + nth;
        (
            self.part(self.batch.entries_of(example..example + 1)),
            self.batch.parsed.initials[example] / self.targets.scale,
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
    match &mut shard.banks {
        Banks::Single(_) => learn_single(work, shard, rates),
        Banks::Lanes(_) if work.options.is_coupled() => joint::learn(goals, work, shard, rates),
        Banks::Lanes(banks) => {
            let learner = banks[0].learner(&work.options.rule, rates.lend(work.longest)?);
            Ok(Level::chosen().run(Independent { goals, work, learner }))
        }
    }
}

/// Trains the only learner of a model towards each example's value.
pub(super) fn learn_single(work: Work, shard: &mut Shard, rates: &mut Rates) -> Result<Vec<f32>> {
    let (rule, (banks, mut hidden)) = (&work.options.rule, work.open(shard));
    let mut learner = banks.single().learner(rule, rates.lend(work.longest + WIDTH)?);
    let learn = |(nth, target): (usize, &Target)| {
        let ((features, initial), inputs) = (work.example(nth), work.inputs_of(nth));
        learner.prefetch(features);
        let mut score = learner.score(features, initial);
        hidden.add_scores(&[&inputs], std::slice::from_mut(&mut score));
        if target.role == Role::Learned {
            let goal = Goal::new(target.value, target.importance, rule.bounds(target.range));
            let factor = hidden.learn(&[&inputs], target.schedule, |out| {
                out.push(goal.soft_gradient(rule, score))
            });
            learner.update(&[(features, 1.0)], score, goal.times(factor), target.schedule);
        }
        score
    };
    Ok(work.targets.list.iter().enumerate().map(learn).collect())
}

/// The goal of a bank's learners, whose Costing members are `members`.
#[inline(always)]
pub(super) fn sampled_goal<V: Wide>(
    goals: &impl Goals,
    work: &Work,
    target: &Target,
    lanes: Lanes<V>,
    members: &[u32; WIDTH],
) -> Goal<V> {
    let options = work.options;
    let own = Goal::new(target.value, target.importance, options.rule.bounds(target.range));
    let mut goal = goals.goal(work, target, lanes, own);
    if let Some(sampling) = options.costing {
        let draws = V::load(&costing::draws(options, target, members));
        let ceiling = V::splat(sampling.max_weight * goals.largest_factor(target));
        let kept = draws.less(goal.importance / ceiling);
        goal.importance = V::select(kept, V::splat(1.0), V::splat(0.0));
    }
    goal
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
            let goal = sampled_goal(goals, &work, target, lanes, &members);
            if !learner.update(features, score, goal, target.schedule, &mut spare) {
                learner.prefetch(located);
            }
        }
        scores.into_flattened()
    }
}
