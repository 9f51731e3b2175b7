//! Probabilities from clipped scores: a softmax whose sharpness is fitted while training.
//!
//! Progressive scores come from before each example was learned, so they need no held-out data.
//! For a grid of sharpnesses we sum the derivative of their log loss, and use the point where it
//! crosses zero. Sums are small, resume exactly and merge by addition.

use std::f64::consts::SQRT_2;

use super::rare_classes::Bend;
use crate::learner::{Bounds, WIDTH, exp, ln};
use crate::simd::{Kernel, Lanes, Level};

/// Every example is used at first, then a thinning sample of about as many per doubling. That
/// number is this over the number of classes, within bounds, so that the cost stays small.
const SAMPLED_SCORES: usize = 1 << 18;
const SOFTEST: f64 = 0.25;
/// The sharpness before any evidence, and how many examples that belief is worth.
const PRIOR: (f64, f64) = (2.0, 0.5);

pub(super) fn grid(point: f64) -> f64 {
    SOFTEST * SQRT_2.powf(point)
}

/// The point of the grid at which a rising slope crosses zero, or else the nearest end.
pub(super) fn crossing(slope: impl Fn(usize) -> f64) -> f64 {
    match (0..WIDTH).find(|&point| slope(point) >= 0.0) {
        Some(0) => 0.0,
        Some(above) => above as f64 - slope(above) / (slope(above) - slope(above - 1)),
        None => (WIDTH - 1) as f64,
    }
}

/// The log loss of an example and its derivative, for each sharpness of the grid.
pub(super) fn softmax_sums(scores: &[f32], class: usize) -> [[f32; WIDTH]; 2] {
    Level::chosen().run(Softmaxes(scores, class))
}

/// How much an example that stands for `stride` counts. Late ones speak for the model as it is
/// now: the last fifth has half of the say.
pub(super) fn say(ordinal: u64, importance: f32, stride: u64) -> f64 {
    let recency = (ordinal + 1) as f64;
    f64::from(importance) * stride as f64 * recency * recency
}

/// The evidence on how sharp the softmax should be.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration {
    /// The weighted sum of derivatives, per grid point.
    pub slopes: [f64; WIDTH],
    /// The sum of the weights.
    pub weight: f64,
    /// The number of examples used.
    pub samples: u64,
}

impl Calibration {
    /// One in how many examples is used by now.
    #[inline]
    fn stride(ordinal: u64, classes: usize) -> u64 {
        let samples = (SAMPLED_SCORES >> classes.next_power_of_two().ilog2()).clamp(512, 8192);
        ((ordinal >> samples.ilog2()) + 1).next_power_of_two()
    }

    /// Whether example number `ordinal` is in the sample.
    #[inline]
    pub fn wants(ordinal: u64, classes: usize) -> bool {
        // A hashed choice, so that data with a period cannot line up with the sample.
        crate::random::mix(ordinal) & (Self::stride(ordinal, classes) - 1) == 0
    }

    /// Adds an example with its clipped scores and the position of its class.
    pub fn observe(&mut self, ordinal: u64, importance: f32, scores: &[f32], class: usize) {
        let weight = say(ordinal, importance, Self::stride(ordinal, scores.len()));
        for (sum, slope) in self.slopes.iter_mut().zip(softmax_sums(scores, class)[1]) {
            *sum += weight * f64::from(slope);
        }
        self.weight += weight;
        self.samples += 1;
    }

    /// The factor on scores that minimises the log loss.
    pub fn sharpness(&self) -> f64 {
        if self.weight <= 0.0 {
            return PRIOR.0;
        }
        let slope = |point: usize| {
            let pull = PRIOR.1 * (grid(point as f64) / PRIOR.0).ln() / grid(point as f64);
            self.slopes[point] / self.weight + pull / self.samples.max(1) as f64
        };
        grid(crossing(slope))
    }

    /// Appends the probabilities of `scores`.
    pub fn probabilities(
        (bend, sharpness): (Option<Bend>, f64),
        bounds: Bounds,
        scores: impl Iterator<Item = f32>,
        out: &mut Vec<f64>,
    ) {
        let start = out.len();
        out.extend(scores.map(|score| {
            // A trace of what was clipped off keeps the order, so the likeliest class is the answer.
            let clipped = f64::from(bounds.clip(score));
            let excess = if score.is_finite() { f64::from(score) - clipped } else { 0.0 };
            let bent = bend.map_or(clipped, |bend| bend.apply(clipped as f32).into());
            sharpness * bent + 1e-3 * excess / (1.0 + excess.abs())
        }));
        let row = &mut out[start..];
        let top = row.iter().copied().fold(f64::MIN, f64::max);
        row.iter_mut().for_each(|logit| *logit = (*logit - top).exp());
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|share| *share /= sum);
    }
}

/// See [`softmax_sums`]: a grid point per lane.
struct Softmaxes<'a>(&'a [f32], usize);

impl Kernel for Softmaxes<'_> {
    type Output = [[f32; WIDTH]; 2];

    #[inline(always)]
    fn run<V: Lanes<WIDTH>>(self) -> Self::Output {
        let mut points = [SOFTEST as f32; WIDTH];
        points[1] = (SOFTEST * SQRT_2) as f32;
        (2..WIDTH).for_each(|point| points[point] = 2.0 * points[point - 2]);
        let sharpness = V::load(&points);
        let top = self.0.iter().copied().fold(f32::MIN, f32::max);
        let (mut total, mut weighted) = (V::splat(0.0), V::splat(0.0));
        for &score in self.0 {
            // The floor keeps products clear of denormal numbers, which are slow.
            let share = exp((sharpness * V::splat(score - top)).at_least(V::splat(-40.0)));
            total = total + share;
            weighted = weighted + share * V::splat(score);
        }
        let own = V::splat(self.0[self.1]);
        [(ln(total) + sharpness * (V::splat(top) - own)).store(), (weighted / total - own).store()]
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::uniform;

    #[test]
    fn the_sharpness_behind_simulated_labels_is_found() {
        let mut calibration = Calibration::default();
        for ordinal in (0..2_000_000).filter(|&ordinal| Calibration::wants(ordinal, 2)) {
            let score = 2.0 * uniform(1, ordinal) - 1.0;
            let first = uniform(2 << 40, ordinal) < crate::learner::sigmoid(2.0 * 3.0 * score);
            calibration.observe(ordinal, 1.0, &[score, -score], usize::from(!first));
        }
        assert!((calibration.sharpness() - 3.0).abs() < 0.3, "{}", calibration.sharpness());
    }
}
