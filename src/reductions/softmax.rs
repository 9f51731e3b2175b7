//! Training the learners of all classes together, on the log loss of their softmax.

use super::{Role, Work};
use crate::Result;
use crate::learner::{Bank, Bounds, Goal, Rates, WIDTH, exp};
use crate::simd::{Kernel, Level, Wide};

/// Trains the banks, which hold all classes, and gives their scores bank by bank.
pub(super) fn learn(work: Work, banks: &mut [Bank<WIDTH>], rates: &mut Rates) -> Result<Vec<f32>> {
    Ok(Level::chosen().run(Softmax { work, banks, rates: rates.lend(work.longest)? }))
}

struct Softmax<'a> {
    work: Work<'a>,
    banks: &'a mut [Bank<WIDTH>],
    rates: &'a mut [[f32; WIDTH]],
}

impl Kernel for Softmax<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let (Self { work, banks, rates }, c) = (self, V::splat);
        let (rule, count) = (&work.options.rule, work.targets.list.len());
        let within = V::load(&std::array::from_fn(|lane| lane as f32));
        let classes = |bank: usize| within + c((bank * WIDTH) as f32);
        let mut scores = vec![[0.0; WIDTH]; banks.len() * count];
        let (mut shares, mut buffer) = (vec![[0.0; WIDTH]; banks.len()], Vec::new());
        for (nth, target) in work.targets.list.iter().enumerate() {
            let ((features, initial), known) = (work.example(nth), c(target.known as f32));
            let mut top = c(f32::MIN);
            for (at, bank) in banks.iter_mut().enumerate() {
                let learner = bank.learner(rule, rates);
                let score: V = learner.score(learner.locate(features, &mut buffer), initial);
                scores[at * count + nth] = score.store();
                top = top.at_least(V::select(classes(at).less(known), score, top));
            }
            if target.role != Role::Learned {
                continue;
            }
            let (top, mut sum) = (top.store().into_iter().fold(f32::MIN, f32::max), c(0.0));
            for (at, shares) in shares.iter_mut().enumerate() {
                // The floor keeps shares clear of denormal numbers, which are slow.
                let share = exp((V::load(&scores[at * count + nth]) - c(top)).at_least(c(-40.0)));
                let share = V::select(classes(at).less(known), share, c(0.0));
                (*shares, sum) = (share.store(), sum + share);
            }
            let sum = c(sum.store().into_iter().sum());
            for (at, (bank, shares)) in banks.iter_mut().zip(&shares).enumerate() {
                let own = classes(at).equals(c(target.class as f32));
                let goal = Goal {
                    target: V::select(own, c(1.0), c(0.0)),
                    ..Goal::new(0.0, target.importance, Bounds { low: 0.0, high: 1.0 })
                };
                let probability = V::load(shares) / sum;
                bank.learner(rule, rates).update(
                    features,
                    probability,
                    goal,
                    target.schedule,
                    &mut buffer,
                );
            }
        }
        scores.into_flattened()
    }
}
