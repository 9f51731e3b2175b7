//! Training all banks example by example, since a softmax or a hidden layer ties them together.

use super::lanes::{Goals, Lanes, sampled_goal};
use super::{Role, Work, costing};
use crate::Result;
use crate::learner::{Goal, Loss, Rates, Shard, WIDTH};
use crate::math::exp;
use crate::simd::{Kernel, Level, Wide};

/// Trains the shard, which holds all classes, and gives its scores bank by bank.
pub(super) fn learn(
    goals: &impl Goals,
    work: Work,
    shard: &mut Shard,
    rates: &mut Rates,
) -> Result<Vec<f32>> {
    Ok(Level::chosen().run(Joint { goals, work, shard, rates: rates.lend(work.longest)? }))
}

struct Joint<'a, G> {
    goals: &'a G,
    work: Work<'a>,
    shard: &'a mut Shard,
    rates: &'a mut [[f32; WIDTH]],
}

impl<G: Goals> Kernel for Joint<'_, G> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let (Self { goals, work, shard, rates }, c) = (self, V::splat);
        let (options, count) = (work.options, work.targets.list.len());
        let (rule, (banks, mut hidden)) = (&options.rule, work.open(shard));
        let banks = banks.lanes();
        let firsts = (0..banks.len()).map(|bank| (bank * WIDTH) as u32);
        let lanes: Vec<_> =
            firsts.map(|first| (first, costing::classes_and_members(options, first))).collect();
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
            for &(first, (classes, members)) in &lanes {
                let lanes = Lanes { first, classes: V::load(&classes) };
                aims.push(sampled_goal(goals, &work, target, lanes, &members));
            }
            if rule.loss == Loss::Softmax {
                softmax::<V>(&mut scores, known);
                for goal in &mut aims {
                    *goal = Goal {
                        target: goal.target.at_least(c(0.0)),
                        low: c(0.0),
                        high: c(1.0),
                        ..*goal
                    };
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
                bank.learner(rule, rates).update(
                    features,
                    score,
                    goal,
                    target.schedule,
                    &mut buffer,
                );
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
        // The floor keeps shares clear of denormal numbers, which are slow.
        let share = exp((V::load(own) - top).at_least(c(-40.0)));
        let share = V::select(within.less(c(left(at))), share, c(0.0));
        (*own, sum) = (share.store(), sum + share);
    }
    let sum = c(sum.store().into_iter().sum());
    for own in scores {
        *own = (V::load(own) / sum).store();
    }
}
