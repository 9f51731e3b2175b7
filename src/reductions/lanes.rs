//! Training one bank of learners that do not depend on each other.

use super::{Reduction, Role, Work, costing, csoaa, oaa, woaa};
use crate::learner::{Bank, Goal, WIDTH};
use crate::simd::{Kernel, Wide};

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
    fn run<V: Wide>(self) -> Vec<f32> {
        let Self { work, bank, at, rates } = self;
        let (options, lessons) = (work.options, work.lessons);
        let (first, per_class) = ((at * WIDTH) as u32, options.members() as u32);
        let classes =
            V::load(&std::array::from_fn(|lane| ((first + lane as u32) / per_class) as f32));
        let members = std::array::from_fn(|lane| (first + lane as u32) % per_class);
        let mut learner = bank.learner(&options.rule, rates);
        let mut scores = vec![[0.0; WIDTH]; lessons.list.len()];
        for (nth, (lesson, scores)) in lessons.list.iter().zip(&mut scores).enumerate() {
            let (features, initial) = work.example(nth);
            let score: V = learner.score(features, initial);
            *scores = score.store();
            if lesson.role != Role::Learned {
                learner.prefetch(features);
                continue;
            }
            let bounds = options.rule.bounds(lesson.range);
            let (mut low, mut high) = (V::splat(bounds.low), V::splat(bounds.high));
            let weights = woaa::weights(options.reduction, lesson.known);
            let (zero, weight) = (V::splat(0.0), V::splat(lesson.importance));
            let (target, mut importance) = match options.reduction {
                Reduction::Csoaa => {
                    if lesson.widens {
                        let [lows, highs] =
                            csoaa::stretching_bounds(&options.rule, lessons, lesson, first);
                        (low, high) = (V::load(&lows), V::load(&highs));
                    }
                    let costs = V::load(&csoaa::costs_of_bank(lessons.sorted(lesson), first));
                    (costs, V::select(costs.equals(costs), weight, zero))
                }
                Reduction::Binary => {
                    (V::splat(lesson.target), V::select(classes.equals(zero), weight, zero))
                }
                _ => oaa::goal(lesson, classes, weights),
            };
            if let Some(sampling) = options.costing {
                let draws = V::load(&costing::draws(options, lesson, &members));
                let kept = draws.less(importance / V::splat(sampling.max_weight * weights[0]));
                importance = V::select(kept, V::splat(1.0), zero);
            }
            learner.update_few(
                features,
                score,
                Goal { target, importance, low, high },
                lesson.pace,
            );
        }
        scores.into_flattened()
    }
}
