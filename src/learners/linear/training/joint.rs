//! Training all banks example by example, since a softmax or a hidden layer ties them together.

use super::Work;
use crate::learners::linear::Bank;
use crate::learners::network::Hidden;
use crate::math::exp;
use crate::options::Loss;
use crate::reductions::{Goal, Goals, LaneGroup, Role};
use crate::simd::{Kernel, WIDTH, Wide};

/// The softmax counts a score as at most so far below the highest. Smaller shares would be
/// denormal numbers, which are slow.
const LOWEST_LOGIT: f32 = -40.0;

pub(super) struct Joint<'a, G> {
    pub goals: &'a G,
    pub work: Work<'a>,
    pub banks: &'a mut [Bank<WIDTH>],
    pub hidden: Hidden<'a>,
    pub rates: &'a mut [[f32; WIDTH]],
}

impl<G: Goals> Kernel for Joint<'_, G> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let (Self { goals, work, banks, mut hidden, rates }, c) = (self, V::splat);
        let (options, rule, count) = (work.options, &work.options.rule, work.targets.list.len());
        let mut groups = Vec::new();
        for bank in 0..banks.len() {
            groups.push(LaneGroup::<V>::new(options, bank * WIDTH));
        }
        let mut all_scores = vec![[0.0; WIDTH]; banks.len() * count];
        let (mut scores, mut aims, mut buffer) =
            (vec![[0.0; WIDTH]; banks.len()], Vec::new(), Vec::new());
        for (nth, target) in work.targets.list.iter().enumerate() {
            let ((features, initial), inputs) = (work.example(nth), work.inputs_of(nth));
            for (bank, scores) in banks.iter_mut().zip(&mut scores) {
                let learner = bank.learner(rule, rates);
                *scores =
                    learner.score::<V>(learner.locate(features, &mut buffer), initial).store();
            }
            let known = options.lanes(target.known as usize);
            hidden.add_scores(&[&inputs], &mut scores.as_flattened_mut()[..known]);
            scores.iter().enumerate().for_each(|(at, own)| all_scores[at * count + nth] = *own);
            if target.role != Role::Learned {
                continue;
            }
            aims.clear();
            for lanes in &groups {
                aims.push(goals.sampled_goal(work.labelled(target), lanes));
            }
            if rule.loss == Loss::Softmax {
                softmax::<V>(&mut scores, known);
                for goal in &mut aims {
                    let target = goal.target.at_least(c(0.0));
                    *goal = Goal { target, low: c(0.0), high: c(1.0), ..*goal };
                }
            }
            let factor = hidden.learn(
                &[&inputs],
                target.schedule,
                #[inline(always)]
                |out| {
                    for (goal, scores) in aims.iter().zip(&scores) {
                        out.extend_from_slice(&goal.gradient(rule, V::load(scores)).store());
                    }
                },
            );
            for ((bank, scores), goal) in banks.iter_mut().zip(&scores).zip(&aims) {
                let (score, goal) = (V::load(scores), goal.times(factor));
                let mut learner = bank.learner(rule, rates);
                learner.update(features, score, goal, target.schedule, &mut buffer);
            }
        }
        all_scores.into_flattened()
    }
}

/// Turns the first `known` scores into probabilities, and the others into 0.
#[inline(always)]
fn softmax<V: Wide>(scores: &mut [[f32; WIDTH]], known: usize) {
    let (c, within) = (V::splat, V::load(&std::array::from_fn(|lane| lane as f32)));
    let left = |bank: usize| known as f32 - (bank * WIDTH) as f32;
    let (mut top, mut sum) = (c(f32::MIN), c(0.0));
    for (at, own) in scores.iter().enumerate() {
        top = top.at_least(V::select(within.less(c(left(at))), V::load(own), top));
    }
    let top = c(top.highest());
    for (at, own) in scores.iter_mut().enumerate() {
        let share = exp((V::load(own) - top).at_least(c(LOWEST_LOGIT)));
        let share = V::select(within.less(c(left(at))), share, c(0.0));
        (*own, sum) = (share.store(), sum + share);
    }
    let sum = c(sum.store().into_iter().sum());
    for own in scores {
        *own = (V::load(own) / sum).store();
    }
}
