//! Updating a model with one output.
//!
//! Its roots and divisions have no other learners to share a vector with, so where all values are 1
//! the example's own entries are the lanes. Sums grow one by one in memory, which is right for rows
//! that occur twice, and every total is added in the order of the entries. So the bits are those of
//! the general sweeps.

use super::row::MIN_SUM;
use super::{Features, Learner, Sweep};
use crate::math::clip;
use crate::options::{Rule, Schedule, blend};
use crate::reductions::Goal;
use crate::simd::{Kernel, Level, Real, WIDTH, Wide};

/// Replaces each number, and any others in its vector, with its inverse root.
struct InverseRoots<'a>(&'a mut [f32], usize);

impl Kernel for InverseRoots<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Wide>(self) {
        for lanes in self.0.as_chunks_mut().0.iter_mut().take(self.1.div_ceil(WIDTH)) {
            *lanes = V::load(lanes).at_least(V::splat(MIN_SUM)).inverse_root().store();
        }
    }
}

impl Rule {
    fn is_soft(&self, y: f32) -> bool {
        self.loss == crate::options::Loss::Logistic && y.abs() != 1.0
    }

    /// [`slope`](Self::slope), where a logistic target may lie between -1 and 1.
    #[inline(always)]
    fn soft_slope(&self, p: f32, y: f32) -> (bool, f32) {
        if self.is_soft(y) {
            (true, blend(y, self.slope(p, 1.0).1, self.slope(p, -1.0).1))
        } else {
            self.slope(p, y)
        }
    }
}

impl Goal<f32> {
    /// [`gradient`](Self::gradient), where a logistic target may lie between -1 and 1.
    pub fn soft_gradient(self, rule: &Rule, score: f32) -> f32 {
        let (wrong, slope) = rule.soft_slope(clip(score, self.low, self.high), self.target);
        if wrong && self.importance > 0.0 { self.importance * slope } else { 0.0 }
    }
}

impl Learner<'_, 1> {
    /// One whole update from `score`, over parts that each count with a sign. A part with sign 0
    /// shapes the rates but takes no step. A logistic target may lie between -1 and 1.
    ///
    /// The learner needs room for the rates of all parts, and a vector more.
    pub fn update(
        &mut self,
        parts: &[(Features, f32)],
        score: f32,
        goal: Goal<f32>,
        schedule: Schedule,
    ) {
        let (rule, Goal { target: y, importance, .. }) = (self.rule, goal);
        let p = clip(score, goal.low, goal.high);
        let (wrong, slope) = rule.soft_slope(p, y);
        if !(wrong && importance > 0.0) {
            return;
        }
        if rule.ftrl.is_some() {
            // Parts with sign 0 come in twos, one for each side of a pair.
            let mut side = -1.0;
            for &(features, sign) in parts {
                side *= if sign == 0.0 { -1.0 } else { 1.0 };
                let sign = if sign == 0.0 { side } else { sign };
                self.ftrl_update(features, 0, sign * importance * slope, schedule.rate);
            }
            return;
        }
        let mut sweep = Sweep::new(true, importance * (slope * slope));
        let ones = parts.iter().all(|&(features, _)| self.has_only_ones(features));
        if ones {
            self.measure_entries(&mut sweep, parts);
        } else {
            parts.iter().for_each(|&(features, _)| self.measure(&mut sweep, features));
        }
        let (q, size) =
            (self.sensitivity(&mut sweep, importance), rule.step_size(schedule, importance));
        let towards = |y: f32| rule.step(p, y, rule.slope(p, y).1, size, q);
        let step = if rule.is_soft(y) {
            blend(y, towards(1.0), towards(-1.0))
        } else {
            rule.step(p, y, slope, size, q)
        };
        if !ones {
            return self.finish(&sweep, parts, step, 0.0 - step / slope);
        }
        let step = self.final_step(&sweep, step, 0.0 - step / slope);
        self.apply_entries(parts, step);
        if rule.is_penalised() {
            self.apply_large_penalties();
        }
    }

    #[inline(always)]
    fn measure_entries(&mut self, sweep: &mut Sweep<f32>, parts: &[(Features, f32)]) {
        let (start, gradient, mut count) = (self.rule.initial_t.max(MIN_SUM), sweep.gradient, 0);
        let cells = &mut *self.cells;
        for (features, _) in parts {
            for (&row, kept) in features.rows.iter().zip(&mut self.rates[count..]) {
                let [_, [sum]] = &mut cells[row as usize];
                *sum = sum.at_least(start) + gradient;
                *kept = *sum;
            }
            count += features.rows.len();
        }
        Level::chosen().run(InverseRoots(self.rates, count));
        sweep.movement = self.rates[..count].iter().fold(0.0, |sum, rate| sum + rate);
        sweep.length = count as f32;
    }

    /// The rates are worked out again, since a row that occurs twice takes its final one.
    #[inline(always)]
    fn apply_entries(&mut self, parts: &[(Features, f32)], step: f32) {
        let (moving, cells) = (|| parts.iter().filter(|(_, sign)| *sign != 0.0), &mut *self.cells);
        let mut count = 0;
        for (features, _) in moving() {
            for (&row, kept) in features.rows.iter().zip(&mut self.rates[count..]) {
                *kept = cells[row as usize][1][0];
            }
            count += features.rows.len();
        }
        Level::chosen().run(InverseRoots(self.rates, count));
        let mut rates = &self.rates[..];
        for (features, sign) in moving() {
            for (&row, rate) in features.rows.iter().zip(rates) {
                cells[row as usize][0][0] += step * sign * rate;
            }
            rates = &rates[features.rows.len()..];
        }
    }
}
