//! How models from format version 1 calibrate: a softmax over clipped scores, whose sharpness is
//! the one fitted number.

use std::f64::consts::SQRT_2;

use super::Calibration;
use crate::learner::{Bounds, WIDTH};
use crate::math::exp;
use crate::simd::{Kernel, Lanes, Level};

const SOFTEST: f64 = 0.25;
/// The sharpness before any evidence, and how many examples that belief is worth.
const PRIOR: (f64, f64) = (2.0, 0.5);

fn grid(point: f64) -> f64 {
    SOFTEST * SQRT_2.powf(point)
}

/// The derivative of an example's log loss by the sharpness, per grid point.
pub fn slopes(bounds: Bounds, scores: &[f32], class: usize) -> [f64; WIDTH] {
    let clipped: Vec<_> = scores.iter().map(|&score| bounds.clip(score)).collect();
    Level::chosen().run(ExpectedScore(&clipped)).map(|mean| f64::from(mean - clipped[class]))
}

/// The factor on scores that minimises the log loss.
pub fn sharpness(evidence: &Calibration) -> f64 {
    let pull = |point| PRIOR.1 * (grid(point) / PRIOR.0).ln() / grid(point);
    evidence.best_point(pull).map_or(PRIOR.0, grid)
}

/// Appends the probabilities of `scores`.
pub fn probabilities(sharpness: f64, bounds: Bounds, scores: &[f32], out: &mut Vec<f64>) {
    let start = out.len();
    out.extend(scores.iter().map(|&score| {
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
