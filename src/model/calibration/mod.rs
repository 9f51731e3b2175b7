//! Probabilities from scores, fitted while training.
//!
//! Progressive scores come from before each example was learned, so they need no held-out data.
//! A histogram of them gives each class its odds against the rest. There are two ways to make
//! those sum to 1, and the share of each is fitted: for a grid of shares we sum the derivative of
//! the log loss, and use the point where it crosses zero. All evidence is sums, which are small,
//! resume exactly and merge by addition.

mod histogram;
mod softmax;

pub use histogram::Histogram;

use crate::learner::{Bounds, WIDTH};
use histogram::Curve;

/// Every example is used at first, then a thinning sample of about as many per doubling. That
/// number is `scores` over the number of classes, within bounds, so that the cost stays small.
struct Sample {
    scores: usize,
    least: usize,
    most: usize,
}

/// Counting is cheap, and rare events need many examples.
const COUNTED: Sample = Sample { scores: 1 << 19, least: 512, most: 1 << 18 };
const BLENDED: Sample = Sample { scores: 1 << 14, least: 256, most: 2048 };
const SHARPENED: Sample = Sample { scores: 1 << 18, least: 512, most: 8192 };
/// The most of the blend that goes to plain odds is 1, at the last grid point.
const LAST_POINT: f64 = (WIDTH - 1) as f64;
/// How many examples the belief in no plain odds is worth.
const BLEND_PRIOR: f64 = 2.0;
/// Each at least about halves the error of the common factor on odds.
const BALANCING_STEPS: usize = 6;

impl Sample {
    /// The weight of example number `ordinal`, if it is in the sample.
    #[inline]
    fn weight(&self, ordinal: u64, importance: f32, classes: usize) -> Option<f64> {
        let size =
            (self.scores >> classes.next_power_of_two().ilog2()).clamp(self.least, self.most);
        let stride = ((ordinal >> size.ilog2()) + 1).next_power_of_two();
        // A hashed choice, so that data with a period cannot line up with the sample.
        (crate::random::mix(ordinal) & (stride - 1) == 0).then(|| {
            // Late examples speak for the model as it is now: the last fifth has half of the say.
            let recency = (ordinal + 1) as f64;
            f64::from(importance) * stride as f64 * recency * recency
        })
    }
}

/// The evidence on how scores relate to probabilities.
#[derive(Clone, Debug, PartialEq)]
pub struct Calibration {
    /// The weighted sum of derivatives, per grid point of the blend or of the softmax's sharpness.
    pub slopes: [f64; WIDTH],
    /// The sum of their weights.
    pub weight: f64,
    /// The number of examples in them.
    pub samples: u64,
    /// Models from format version 1 have none, and keep to their softmax.
    pub histogram: Option<Histogram>,
}

impl Default for Calibration {
    fn default() -> Self {
        let histogram = Some(Histogram::default());
        Self { slopes: [0.0; WIDTH], weight: 0.0, samples: 0, histogram }
    }
}

impl Calibration {
    /// Takes example number `ordinal`, with its scores and the position of its class.
    #[inline]
    pub fn observe(
        &mut self,
        ordinal: u64,
        importance: f32,
        bounds: Bounds,
        scores: &[f32],
        class: usize,
    ) {
        let weight_in = |sample: &Sample| sample.weight(ordinal, importance, scores.len());
        let sampled = match &mut self.histogram {
            None => {
                weight_in(&SHARPENED).map(|weight| (weight, softmax::slopes(bounds, scores, class)))
            }
            Some(histogram) => {
                // The other sample is a part of this one.
                let Some(weight) = weight_in(&COUNTED) else { return };
                let sampled = weight_in(&BLENDED)
                    .filter(|_| scores.len() > 2)
                    .map(|weight| (weight, blend_slopes(&histogram.curve(), scores, class)));
                histogram.add(weight, scores, class);
                sampled
            }
        };
        if let Some((weight, slopes)) = sampled {
            self.slopes.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += weight * slope);
            self.weight += weight;
            self.samples += 1;
        }
    }

    /// The place on the grid with the least log loss. `pull` is the derivative of a prior belief.
    fn best_point(&self, pull: impl Fn(f64) -> f64) -> Option<f64> {
        let slope = |point: usize| {
            self.slopes[point] / self.weight + pull(point as f64) / self.samples.max(1) as f64
        };
        (self.weight > 0.0).then(|| match (0..WIDTH).find(|&point| slope(point) >= 0.0) {
            Some(0) => 0.0,
            Some(above) => above as f64 - slope(above) / (slope(above) - slope(above - 1)),
            None => LAST_POINT,
        })
    }

    /// A function that appends the probabilities of a row of scores, which keep their order.
    pub fn fitted(&self, bounds: Bounds) -> impl Fn(&[f32], &mut Vec<f64>) {
        let curve = self.histogram.as_ref().map(Histogram::curve);
        let number = match curve {
            Some(_) => self.best_point(|_| BLEND_PRIOR).unwrap_or(0.0) / LAST_POINT,
            None => softmax::sharpness(self),
        };
        move |scores, out| {
            let Some(curve) = &curve else {
                return softmax::probabilities(number, bounds, scores, out);
            };
            let start = out.len();
            out.extend(scores.iter().map(|&score| curve.odds(score)));
            let both = normalisers(&out[start..]);
            for share in &mut out[start..] {
                let [balanced, plain] = both(*share);
                *share = (1.0 - number) * balanced + number * plain;
            }
        }
    }

    /// The evidence of `parts` together. `add` takes a number of the base and those of the parts.
    /// Where old and new methods meet, only the new one's evidence can be used.
    pub fn merged(base: &Self, parts: &[Self], add: impl Fn(f64, Vec<f64>) -> f64) -> Self {
        let counts = parts.iter().any(|part| part.histogram.is_some());
        let alike = |own: &&Self| own.histogram.is_some() == counts;
        let sum = |field: &dyn Fn(&Self) -> f64| {
            let parts = parts.iter().filter(alike).map(field).collect();
            add(Some(base).filter(alike).map_or(0.0, field), parts)
        };
        Self {
            slopes: std::array::from_fn(|point| sum(&|own| own.slopes[point])),
            weight: sum(&|own| own.weight),
            samples: sum(&|own| own.samples as f64) as u64,
            histogram: counts.then(|| {
                let all = parts.iter().flat_map(|part| &part.histogram);
                let classes = all.map(|own| own.classes.len()).max().unwrap_or(0);
                Histogram::from_sums(classes, |field| {
                    sum(&|own| own.histogram.as_ref().map_or(0.0, field))
                })
            }),
        }
    }
}

/// From one of a row's odds to its probability, in two ways.
///
/// The balanced one scales all odds alike until their probabilities sum to 1. It leaves alone a
/// row that already does, and is exact for two classes. The plain one is the share of all odds. It
/// is sharper, which suits learners that each know little of the other classes.
fn normalisers(odds: &[f64]) -> impl Fn(f64) -> [f64; 2] + use<> {
    let rate = |factor: f64, odds: f64| factor * odds / (1.0 + factor * odds);
    let total = |factor: f64| odds.iter().map(|&own| rate(factor, own)).sum::<f64>();
    let (top, mut factor) = (odds.iter().copied().fold(0.0, f64::max), 1.0);
    if let [first, second] = odds {
        factor = 1.0 / (first * second).sqrt();
    } else if odds.len() > 2 {
        for _ in 0..BALANCING_STEPS {
            // What the likeliest class leaves must be what the others have.
            let others = total(factor) - rate(factor, top);
            factor /= ((1.0 + factor * top) * others).sqrt();
        }
    }
    let (rates, all) = (1.0 / total(factor), 1.0 / odds.iter().sum::<f64>());
    move |own| [rate(factor, own) * rates, own * all]
}

/// The derivative of an example's log loss by the share of plain odds, per grid point.
fn blend_slopes(curve: &Curve, scores: &[f32], class: usize) -> [f64; WIDTH] {
    let odds: Vec<f64> = scores.iter().map(|&score| curve.odds(score)).collect();
    let [balanced, plain] = normalisers(&odds)(odds[class]);
    std::array::from_fn(|point| {
        let share = point as f64 / LAST_POINT;
        (balanced - plain) / ((1.0 - share) * balanced + share * plain)
    })
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::uniform;

    /// The probability of the first class at a score, after simulated examples.
    fn learned(mut calibration: Calibration, truth: impl Fn(f32) -> f32) -> impl Fn(f32) -> f32 {
        for ordinal in 0..1_000_000 {
            let score = 2.0 * uniform(1, ordinal) - 1.0;
            let class = usize::from(uniform(2 << 40, ordinal) >= truth(score));
            calibration.observe(ordinal, 1.0, Bounds::SIGNS, &[score, -score], class);
        }
        move |score| {
            let mut out = Vec::new();
            calibration.fitted(Bounds::SIGNS)(&[score, -score], &mut out);
            out[0] as f32
        }
    }

    #[test]
    fn the_sharpness_behind_simulated_labels_is_found() {
        let old = Calibration { histogram: None, ..Calibration::default() };
        let found = learned(old, |score| crate::math::sigmoid(2.0 * 3.0 * score))(0.5);
        assert!(((found / (1.0 - found)).ln() - 3.0).abs() < 0.3, "{found}");
    }

    #[test]
    fn small_rates_are_followed() {
        let found = learned(Calibration::default(), |score| (score + 1.0) / 2.0);
        for rate in [0.01, 0.03, 0.1, 0.5] {
            assert!((found(2.0 * rate - 1.0) / rate - 1.0).abs() < 0.2, "{rate}");
        }
    }

    #[test]
    fn any_scores_give_probabilities_in_their_order() {
        let (scores, mut out) =
            ([f32::NEG_INFINITY, -9.0, -3.0, -1.0, 0.0, 2.0, 7.0, f32::MAX], vec![]);
        Calibration::default().fitted(Bounds::SIGNS)(&scores, &mut out);
        assert!(out.is_sorted_by(|a, b| a < b) && out[0] > 0.0, "{out:?}");
        assert!((out.iter().sum::<f64>() - 1.0).abs() < 1e-12);
    }
}
