//! Training on all pairs of classes, in score space.
//!
//! A pair's prediction is the difference of two class scores, so the pairs can be played out on
//! the K scores alone, between one first and one second sweep. That costs features × K + K²
//! rather than features × K².

use super::Work;
use crate::learners::linear::{Bank, Sweep};
use crate::learners::network::Hidden;
use crate::math::clip;
use crate::options::Options;
use crate::reductions::{Costs, Role, Target, each_pair, pair_values};
use crate::simd::{Kernel, Lanes, Mask, WIDTH};

/// The pairs of one example. Lists are by lane, except `values`, which follows the costs.
#[derive(Default)]
struct Pairs {
    values: Vec<f32>,
    scores: Vec<f32>,
    /// The sums of importance × slope, and in `gradients` of importance × slope².
    slopes: Vec<f32>,
    gradients: Vec<f32>,
    importances: Vec<f32>,
    sensitivities: Vec<f32>,
    steps: Vec<f32>,
    step_sizes: Vec<f32>,
}

impl Pairs {
    /// Sums, per class, the squared gradients of its pairs.
    fn sum_gradients(&mut self, options: &Options, target: &Target, costs: Costs) {
        pair_values(costs.iter().map(|&(_, cost)| cost), target.unit, &mut self.values);
        let Self {
            values,
            scores,
            slopes,
            gradients,
            importances,
            sensitivities,
            steps,
            step_sizes,
        } = self;
        for list in [&mut *slopes, gradients, importances, sensitivities, steps, step_sizes] {
            list.clear();
            list.resize(scores.len(), 0.0);
        }
        let (rule, bounds) = (&options.rule, options.rule.bounds(target.range));
        each_pair(options, target, (costs, values), |a, b, sign, weight| {
            let (wrong, slope) = rule.slope(bounds.clip(scores[a] - scores[b]), sign);
            let weight = if wrong { weight } else { 0.0 };
            for (lane, slope) in [(a, slope), (b, -slope)] {
                slopes[lane] += weight * slope;
                gradients[lane] += weight * (slope * slope);
                importances[lane] = (importances[lane] + weight).min(f32::MAX);
            }
        });
    }

    /// Updates the scores pair by pair, and sums the steps that each class took.
    fn step_pairs(&mut self, options: &Options, target: &Target, costs: Costs) {
        let Self { values, scores, sensitivities, steps, step_sizes, .. } = self;
        let (rule, bounds) = (&options.rule, options.rule.bounds(target.range));
        each_pair(options, target, (costs, values), |a, b, sign, weight| {
            let (p, q) = (bounds.clip(scores[a] - scores[b]), sensitivities[a] + sensitivities[b]);
            let (wrong, slope) = rule.slope(p, sign);
            if wrong && q > 0.0 {
                let step = rule.step(p, sign, slope, rule.step_size(target.schedule, weight), q);
                for (lane, step) in [(a, step), (b, -step)] {
                    scores[lane] += step * sensitivities[lane];
                    steps[lane] += step;
                }
                if rule.is_penalised() {
                    [a, b].into_iter().for_each(|lane| step_sizes[lane] -= step / slope);
                }
            }
        });
    }
}

pub(super) struct AllPairs<'a> {
    pub work: Work<'a>,
    pub banks: &'a mut [Bank],
    pub hidden: Hidden<'a>,
    pub rates: &'a mut [[f32; WIDTH]],
}

#[inline(always)]
fn lanes_of<V: Lanes<WIDTH>>(list: &[f32], bank: usize) -> V {
    V::load(&list.as_chunks().0[bank])
}

impl Kernel for AllPairs<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Lanes<WIDTH>>(self) -> Vec<f32> {
        let Self { work, banks, mut hidden, mut rates } = self;
        let (options, targets) = (work.options, work.targets);
        let mut all_scores = vec![[0.0; WIDTH]; banks.len() * targets.list.len()];
        let mut learners = Vec::new();
        for bank in banks {
            let own;
            (own, rates) = rates.split_at_mut(work.longest);
            learners.push(bank.learner(&options.rule, own));
        }
        let (mut pairs, mut sweeps, all) = (Pairs::default(), Vec::new(), work.all_features());
        for (nth, target) in targets.list.iter().enumerate() {
            let (features, initial) = (work.features(all, nth), work.initial(nth));
            pairs.scores.clear();
            for learner in &learners {
                pairs.scores.extend_from_slice(&learner.score::<V>(features, initial).store());
            }
            let (inputs, known) =
                ([work.inputs(work.entries(nth))], options.lanes(target.known as usize));
            hidden.add_scores(&[&inputs], &mut pairs.scores[..known]);
            for (at, scores) in pairs.scores.as_chunks().0.iter().enumerate() {
                all_scores[at * targets.list.len() + nth] = *scores;
            }
            if target.role != Role::Learned {
                continue;
            }
            pairs.sum_gradients(options, target, targets.listed(target));
            hidden.learn(&[&inputs], target.schedule, |out| out.extend(&pairs.slopes));
            if options.rule.ftrl.is_some() {
                // FTRL has no step in score space, so all pairs use the scores from before the
                // update.
                for (at, learner) in learners.iter_mut().enumerate() {
                    let slopes: V = lanes_of(&pairs.slopes, at);
                    let slopes = clip(slopes, V::splat(f32::MIN), V::splat(f32::MAX));
                    learner.ftrl_update(features, 0, slopes, target.schedule.rate);
                }
                continue;
            }
            for (at, learner) in learners.iter_mut().enumerate() {
                let importance: V = lanes_of(&pairs.importances, at);
                let active = V::splat(0.0).less(importance);
                if active.any() {
                    let mut sweep = Sweep::new(active, lanes_of::<V>(&pairs.gradients, at));
                    learner.measure(&mut sweep, features);
                    let sensitivity = learner.sensitivity(&mut sweep, importance);
                    pairs.sensitivities.as_chunks_mut().0[at] = sensitivity.store();
                    sweeps.push((at, sweep));
                }
            }
            pairs.step_pairs(options, target, targets.listed(target));
            for (at, sweep) in sweeps.drain(..) {
                let (step, step_size) =
                    (lanes_of(&pairs.steps, at), lanes_of(&pairs.step_sizes, at));
                learners[at].finish(&sweep, features, step, step_size);
            }
        }
        all_scores.into_flattened()
    }
}
