//! Weighted all pairs (Beygelzimer, Dani, Hayes, Langford and Zadrozny, 2005), in score space.
//!
//! A pair's prediction is the difference of two class scores, so the pairs can be played out on
//! the K scores alone, between one first and one second sweep. That costs features × K + K²
//! rather than features × K².

use super::{Lesson, Role, Work, costing};
use crate::learner::{Bank, Sweep, WIDTH};
use crate::options::Options;
use crate::simd::{Kernel, Lanes, Mask};

/// Pairs that matter less than this are left out.
const LEAST_WEIGHT: f32 = 1e-5;

/// For each cost, the value whose differences are the weights of the pairs; NaN stays NaN.
///
/// From the cheapest up, each gap between costs is divided by the number of cheaper classes.
pub fn pair_values(costs: impl Iterator<Item = f32>, unit: f32, values: &mut Vec<f32>) {
    values.clear();
    values.extend(costs.map(|cost| (cost / unit).clamp(-1e37, 1e37)));
    let mut order: Vec<usize> = (0..values.len()).filter(|&at| !values[at].is_nan()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut value, mut previous) = (0.0, 0.0);
    for (cheaper, &at) in order.iter().enumerate() {
        if cheaper > 0 {
            value += (values[at] - previous) / cheaper as f32;
        }
        previous = std::mem::replace(&mut values[at], value);
    }
}

/// The contest of one example. Lists are by lane, except `values`, which follows the costs.
#[derive(Default)]
struct Contest {
    values: Vec<f32>,
    scores: Vec<f32>,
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
    lesson: &Lesson,
    (costs, values): (&[(u32, f32)], &[f32]),
    mut visit: impl FnMut(usize, usize, f32, f32),
) {
    let members = options.members();
    for member in 0..members {
        let bar =
            options.costing.map(|c| costing::draw(options, lesson, member as u32) * c.max_weight);
        let lane = |position: u32| position as usize * members + member;
        for (nth, (&(first, _), &value)) in costs.iter().zip(values).enumerate() {
            for (&(second, _), &other) in costs[nth + 1..].iter().zip(&values[nth + 1..]) {
                let gap = (value - other).abs();
                let weight = (gap * lesson.importance).min(f32::MAX);
                if gap > LEAST_WEIGHT && bar.is_none_or(|bar| bar < weight * lesson.unit) {
                    let target = if value < other { 1.0 } else { -1.0 };
                    visit(
                        lane(first),
                        lane(second),
                        target,
                        if bar.is_some() { 1.0 } else { weight },
                    );
                }
            }
        }
    }
}

impl Contest {
    /// Sums, per class, the squared gradients of its pairs.
    fn weigh(&mut self, options: &Options, lesson: &Lesson, costs: &[(u32, f32)]) {
        pair_values(costs.iter().map(|&(_, cost)| cost), lesson.unit, &mut self.values);
        let Self { values, scores, gradients, importances, sensitivities, steps, efforts } = self;
        for list in [&mut *gradients, importances, sensitivities, steps, efforts] {
            list.clear();
            list.resize(scores.len(), 0.0);
        }
        let (rule, bounds) = (&options.rule, options.rule.bounds(lesson.range));
        each_pair(options, lesson, (costs, values), |a, b, target, weight| {
            let (wrong, slope) = rule.slope(bounds.clip(scores[a] - scores[b]), target);
            let weight = if wrong { weight } else { 0.0 };
            for lane in [a, b] {
                gradients[lane] += weight * (slope * slope);
                importances[lane] = (importances[lane] + weight).min(f32::MAX);
            }
        });
    }

    /// Updates the scores pair by pair, and sums the steps that each class took.
    fn play(&mut self, options: &Options, lesson: &Lesson, costs: &[(u32, f32)]) {
        let Self { values, scores, sensitivities, steps, efforts, .. } = self;
        let (rule, bounds) = (&options.rule, options.rule.bounds(lesson.range));
        each_pair(options, lesson, (costs, values), |a, b, target, weight| {
            let (p, q) = (bounds.clip(scores[a] - scores[b]), sensitivities[a] + sensitivities[b]);
            let (wrong, slope) = rule.slope(p, target);
            if wrong && q > 0.0 {
                let step = rule.step(p, target, slope, rule.step_size(lesson.pace, weight), q);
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

pub(super) struct AllPairs<'a> {
    pub work: Work<'a>,
    pub banks: &'a mut [Bank<WIDTH>],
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
        let Self { work, banks, mut rates } = self;
        let (options, lessons) = (work.options, work.lessons);
        let mut all_scores = vec![[0.0; WIDTH]; banks.len() * lessons.list.len()];
        let mut learners = Vec::new();
        for bank in banks {
            let own;
            (own, rates) = rates.split_at_mut(work.longest);
            learners.push(bank.learner(&options.rule, own));
        }
        let (mut contest, mut sweeps) = (Contest::default(), Vec::new());
        for (nth, lesson) in lessons.list.iter().enumerate() {
            let (features, initial) = work.example(nth);
            contest.scores.clear();
            for (at, learner) in learners.iter().enumerate() {
                let scores = learner.score::<V>(features, initial).store();
                all_scores[at * lessons.list.len() + nth] = scores;
                contest.scores.extend_from_slice(&scores);
            }
            if lesson.role != Role::Learned {
                continue;
            }
            contest.weigh(options, lesson, lessons.listed(lesson));
            for (at, learner) in learners.iter_mut().enumerate() {
                let importance: V = lanes_of(&contest.importances, at);
                let active = V::splat(0.0).less(importance);
                if active.any() {
                    let mut sweep = Sweep::new(active, lanes_of::<V>(&contest.gradients, at));
                    learner.measure(&mut sweep, features);
                    let sensitivity = learner.sensitivity(&mut sweep, importance);
                    contest.sensitivities.as_chunks_mut().0[at] = sensitivity.store();
                    sweeps.push((at, sweep));
                }
            }
            contest.play(options, lesson, lessons.listed(lesson));
            for (at, sweep) in sweeps.drain(..) {
                let (step, effort) = (lanes_of(&contest.steps, at), lanes_of(&contest.efforts, at));
                learners[at].finish(&sweep, &[(features, 1.0)], step, effort);
            }
        }
        all_scores.into_flattened()
    }
}
