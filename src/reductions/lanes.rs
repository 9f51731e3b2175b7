//! Training one bank of learners that do not depend on each other.

use super::{Reduction, Role, Work, costing, csoaa, oaa, woaa};
use crate::learner::simd::{Kernel, Lanes};
use crate::learner::{Bank, Goal, WIDTH};

/// A goal per lane, in memory.
pub(super) type LaneGoals = Goal<[f32; WIDTH]>;

pub(super) struct Independent<'a> {
    pub work: Work<'a>,
    pub bank: &'a mut Bank<WIDTH>,
    /// The number of the bank.
    pub at: usize,
    pub rates: &'a mut [[f32; WIDTH]],
}

impl Kernel for Independent<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Lanes<WIDTH>>(self) -> Vec<f32> {
        let Self { work, bank, at, rates } = self;
        let (options, lessons) = (work.options, work.lessons);
        let (first, per_class) = ((at * WIDTH) as u32, options.members() as u32);
        let classes = std::array::from_fn(|lane| (first + lane as u32) / per_class);
        let members = std::array::from_fn(|lane| (first + lane as u32) % per_class);
        let mut learner = bank.learner(&options.rule, rates);
        let mut scores = Vec::with_capacity(lessons.list.len());
        for (nth, lesson) in lessons.list.iter().enumerate() {
            let (features, initial) = work.example(nth);
            let score: V = learner.score(features, initial);
            scores.push(score.store());
            if lesson.role != Role::Learned {
                learner.prefetch(features);
                continue;
            }
            let bounds = options.rule.bounds(lesson.range);
            let (low, high) = ([bounds.low; WIDTH], [bounds.high; WIDTH]);
            let mut goals = Goal { target: [0.0; WIDTH], importance: [0.0; WIDTH], low, high };
            let weights = woaa::weights(options.reduction, lesson.known);
            match options.reduction {
                Reduction::Csoaa => csoaa::fill(&options.rule, lessons, lesson, first, &mut goals),
                Reduction::Binary => {
                    goals.target = [lesson.target; WIDTH];
                    goals.importance =
                        classes.map(|class| f32::from(class == 0) * lesson.importance);
                }
                _ => oaa::fill(lesson, &classes, weights, &mut goals),
            }
            if let Some(sampling) = options.costing {
                let ceiling = sampling.max_weight * weights[0];
                costing::sample(options, lesson, &members, ceiling, &mut goals.importance);
            }
            let goal = Goal {
                target: V::load(&goals.target),
                importance: V::load(&goals.importance),
                low: V::load(&goals.low),
                high: V::load(&goals.high),
            };
            learner.update(&[(features, 1.0)], score, goal, lesson.pace);
        }
        scores.into_flattened()
    }
}
