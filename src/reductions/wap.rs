//! Weighted all pairs (Beygelzimer, Dani, Hayes, Langford and Zadrozny, 2005), in score space.
//!
//! A pair's prediction is the difference of two class scores, so the pairs can be played out on
//! the K scores alone, between one first and one second sweep. That costs features × K + K²
//! rather than features × K².

use super::costs::pair_values;
use super::*;
use crate::learner::network::Hidden;
use crate::learner::{Bank, Sweep, WIDTH};
use crate::math::clip;
use crate::simd::{Kernel, Lanes, Level, Mask};

/// Pairs that matter less than this are left out.
const LEAST_WEIGHT: f32 = 1e-5;

pub struct Wap;

impl Reduce for Wap {
    fn shape(&self) -> Shape {
        Shape { coupled: true, ..Shape::classifying(LabelKind::Costs) }
    }

    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        costs::resolve(label)
    }

    fn count(
        &self,
        options: &Options,
        counters: &mut Counters,
        target: &mut Target,
        costs: &[(u32, f32)],
    ) {
        costs::set_unit(options, counters, costs, target);
        target.range = Bounds::SIGNS;
    }

    fn largest_weight(&self, label: Resolved) -> f32 {
        let mut values = Vec::new();
        pair_values(label.costs.iter().map(|&(_, cost)| cost), 1.0, &mut values);
        label.target.importance * values.into_iter().fold(0.0, f32::max)
    }

    /// The pairs are played one by one, and shared here among the banks.
    fn work(&self, label: Resolved, entries: usize) -> usize {
        entries + WIDTH + 8 * WIDTH * label.costs.len()
    }

    fn learn(&self, work: Work, shard: &mut Shard, rates: &mut Rates) -> Result<Vec<f32>> {
        let (banks, hidden) = work.open(shard);
        let banks = banks.lanes();
        let rates = rates.lend(work.longest * banks.len())?;
        Ok(Level::chosen().run(AllPairs { work, banks, hidden, rates }))
    }

    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        costs::decide(classes, label.costs, scores, self.shape().sign)
    }
}

/// The pairs of one example. Lists are by lane, except `values`, which follows the costs.
#[derive(Default)]
struct Pairs {
    values: Vec<f32>,
    scores: Vec<f32>,
    /// Importance times slope, and below times its square.
    slopes: Vec<f32>,
    gradients: Vec<f32>,
    importances: Vec<f32>,
    sensitivities: Vec<f32>,
    steps: Vec<f32>,
    efforts: Vec<f32>,
}

/// Calls `visit` with the two lanes, the target and the importance of every pair.
#[inline(always)]
fn each_pair(
    options: &Options,
    target: &Target,
    (costs, values): (&[(u32, f32)], &[f32]),
    mut visit: impl FnMut(usize, usize, f32, f32),
) {
    let members = options.members();
    for member in 0..members {
        let bar =
            options.costing.map(|c| costing::draw(options, target, member as u32) * c.max_weight);
        let lane = |position: u32| position as usize * members + member;
        for (nth, (&(first, _), &value)) in costs.iter().zip(values).enumerate() {
            for (&(second, _), &other) in costs[nth + 1..].iter().zip(&values[nth + 1..]) {
                let gap = (value - other).abs();
                let weight = (gap * target.importance).min(f32::MAX);
                if gap > LEAST_WEIGHT && bar.is_none_or(|bar| bar < weight * target.unit) {
                    let sign = if value < other { 1.0 } else { -1.0 };
                    visit(
                        lane(first),
                        lane(second),
                        sign,
                        if bar.is_some() { 1.0 } else { weight },
                    );
                }
            }
        }
    }
}

impl Pairs {
    /// Sums, per class, the squared gradients of its pairs.
    fn weigh(&mut self, options: &Options, target: &Target, costs: &[(u32, f32)]) {
        pair_values(costs.iter().map(|&(_, cost)| cost), target.unit, &mut self.values);
        let Self { values, scores, slopes, gradients, importances, sensitivities, steps, efforts } =
            self;
        for list in [&mut *slopes, gradients, importances, sensitivities, steps, efforts] {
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
    fn play(&mut self, options: &Options, target: &Target, costs: &[(u32, f32)]) {
        let Self { values, scores, sensitivities, steps, efforts, .. } = self;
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
                    [a, b].into_iter().for_each(|lane| efforts[lane] -= step / slope);
                }
            }
        });
    }
}

struct AllPairs<'a> {
    work: Work<'a>,
    banks: &'a mut [Bank<WIDTH>],
    hidden: Hidden<'a>,
    rates: &'a mut [[f32; WIDTH]],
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
        let (mut pairs, mut sweeps) = (Pairs::default(), Vec::new());
        for (nth, target) in targets.list.iter().enumerate() {
            let (features, initial) = work.example(nth);
            pairs.scores.clear();
            for learner in &learners {
                pairs.scores.extend_from_slice(&learner.score::<V>(features, initial).store());
            }
            let (inputs, known) = (work.inputs_of(nth), options.lanes(target.known as usize));
            hidden.add_scores(&[&inputs], &mut pairs.scores[..known]);
            for (at, scores) in pairs.scores.as_chunks().0.iter().enumerate() {
                all_scores[at * targets.list.len() + nth] = *scores;
            }
            if target.role != Role::Learned {
                continue;
            }
            pairs.weigh(options, target, targets.listed(target));
            hidden.learn(&[&inputs], target.schedule, |out| out.extend(&pairs.slopes));
            if options.rule.ftrl.is_some() {
                // It has no step in score space: all pairs count at the scores that they met.
                for (at, learner) in learners.iter_mut().enumerate() {
                    let slopes = clip(
                        lanes_of::<V>(&pairs.slopes, at),
                        V::splat(f32::MIN),
                        V::splat(f32::MAX),
                    );
                    learner.follow(features, 0, slopes, target.schedule.rate);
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
            pairs.play(options, target, targets.listed(target));
            for (at, sweep) in sweeps.drain(..) {
                let (step, effort) = (lanes_of(&pairs.steps, at), lanes_of(&pairs.efforts, at));
                learners[at].finish(&sweep, &[(features, 1.0)], step, effort);
            }
        }
        all_scores.into_flattened()
    }
}
