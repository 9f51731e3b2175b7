//! Probabilities from clipped scores: a softmax whose sharpness is fitted while training.
//!
//! Progressive scores come from before each example was learned, so they need no held-out data.
//! For a grid of sharpnesses we sum the derivative of their log loss, and use the point where it
//! crosses zero. Sums are small, resume exactly and merge by addition.

use std::f64::consts::SQRT_2;

use crate::learner::{Bounds, WIDTH, exp};
use crate::simd::{Kernel, Lanes, Level};

/// Every example is used at first, then a thinning sample of about as many per doubling. That
/// number is this over the number of classes, within bounds, so that the cost stays small.
const SAMPLED_SCORES: usize = 1 << 18;
const SOFTEST: f64 = 0.25;
/// The sharpness before any evidence, and how many examples that belief is worth.
const PRIOR: (f64, f64) = (2.0, 0.5);

fn grid(point: f64) -> f64 {
    SOFTEST * SQRT_2.powf(point)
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
        let stride = Self::stride(ordinal, scores.len());
        // Late examples speak for the model as it is now: the last fifth has half of the say.
        let recency = (ordinal + 1) as f64;
        let weight = f64::from(importance) * stride as f64 * recency * recency;
        let expected = Level::chosen().run(ExpectedScore(scores));
        for (sum, expected) in self.slopes.iter_mut().zip(expected) {
            *sum += weight * f64::from(expected - scores[class]);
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
        match (0..WIDTH).find(|&point| slope(point) >= 0.0) {
            Some(0) => SOFTEST,
            Some(above) => grid(above as f64 - slope(above) / (slope(above) - slope(above - 1))),
            None => grid((WIDTH - 1) as f64),
        }
    }

    /// Appends the probabilities of `scores`.
    pub fn probabilities(
        sharpness: f64,
        bounds: Bounds,
        scores: impl Iterator<Item = f32>,
        out: &mut Vec<f64>,
    ) {
        let start = out.len();
        out.extend(scores.map(|score| {
            // A trace of what was clipped off keeps the order, so the likeliest class is the answer.
            let clipped = f64::from(bounds.clip(score));
            let excess = if score.is_finite() { f64::from(score) - clipped } else { 0.0 };
            sharpness * clipped + 1e-3 * excess / (1.0 + excess.abs())
        }));
        let row = &mut out[start..];
        let top = row.iter().copied().fold(f64::MIN, f64::max);
        row.iter_mut().for_each(|logit| *logit = (*logit - top).exp());
        let sum: f64 = row.iter().sum();
        row.iter_mut().for_each(|share| *share /= sum);
    }
}

/// The mean score under the softmax, with a grid point per lane.
struct ExpectedScore<'a>(&'a [f32]);

impl Kernel for ExpectedScore<'_> {
    type Output = [f32; WIDTH];

    #[inline(always)]
    fn run<V: Lanes<WIDTH>>(self) -> [f32; WIDTH] {
        let mut points = [SOFTEST as f32, (SOFTEST * SQRT_2) as f32].repeat(WIDTH / 2);
        (2..WIDTH).for_each(|point| points[point] = 2.0 * points[point - 2]);
        let sharpness = V::load(&points.as_chunks().0[0]);
        let top = self.0.iter().copied().fold(f32::MIN, f32::max);
        let (mut total, mut weighted) = (V::splat(0.0), V::splat(0.0));
        for &score in self.0 {
            // The floor keeps products clear of denormal numbers, which are slow.
            let share = exp((sharpness * V::splat(score - top)).at_least(V::splat(-40.0)));
            total = total + share;
            weighted = weighted + share * V::splat(score);
        }
        (weighted / total).store()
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
