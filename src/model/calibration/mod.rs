//! Probabilities from scores, fitted while training.
//!
//! Progressive scores come from before each example was learned, so they need no held-out data.
//! A histogram of them gives each class its odds against the rest. There are two ways to make
//! those sum to 1, and the share of each is fitted: for a grid of shares we sum the derivative of
//! the log loss, and use the point where it crosses zero. All evidence is sums, which are small,
//! resume exactly and merge by addition.

mod histogram;
pub(super) mod spread;

pub use histogram::Histogram;
pub use spread::Spread;

use crate::learners::add_increments;
use crate::options::Bounds;
use crate::simd::WIDTH;
use histogram::Curve;

/// A sample that thins out: all of the first n examples, then about n more each time that their
/// count doubles. n = `scores` / classes, clamped to `least..=most`, which bounds the cost.
struct Sample {
    scores: usize,
    least: usize,
    most: usize,
}

/// Counting is cheap, and rare events need many examples.
const COUNTED: Sample = Sample { scores: 1 << 19, least: 512, most: 1 << 18 };
const BLENDED: Sample = Sample { scores: 1 << 14, least: 256, most: 2048 };
/// The effective sample size at which the histogram takes over from a fixed softmax.
const ENOUGH_EXAMPLES: f64 = 1000.0;
/// Grid point i gives plain odds the share i / `LAST_POINT` of the blend.
const LAST_POINT: f64 = (WIDTH - 1) as f64;
/// The strength, in examples, of the prior that plain odds have no share.
const BLEND_PRIOR: f64 = 2.0;
/// Iterations that find the common factor on odds. Each about halves its error, or better.
const BALANCING_STEPS: usize = 6;
/// This much of a score is added where a curve is flat, so that probabilities keep its order.
const TIE_BREAK: f64 = 1e-3;

impl Sample {
    /// The weight of example number `ordinal`, if it is in the sample.
    #[inline]
    fn weight(&self, ordinal: u64, importance: f32, classes: usize) -> Option<f64> {
        let size =
            (self.scores >> classes.next_power_of_two().ilog2()).clamp(self.least, self.most);
        let stride = ((ordinal >> size.ilog2()) + 1).next_power_of_two();
        // A hashed choice, so that data with a period cannot line up with the sample.
        (crate::random::mix(ordinal) & (stride - 1) == 0).then(|| {
            // Weights grow as ordinal², since late scores are closer to the final model's. The last
            // fifth of the examples has half of the weight.
            let recency = (ordinal + 1) as f64;
            f64::from(importance) * stride as f64 * recency * recency
        })
    }
}

/// The evidence on how scores relate to probabilities.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Calibration {
    /// The weighted sum of derivatives, per grid point of the blend.
    pub slopes: [f64; WIDTH],
    pub weight: f64,
    /// The number of examples in them.
    pub samples: u64,
    pub histogram: Histogram,
    /// If set, probabilities are a softmax of the clipped scores times this, until the histogram
    /// has enough examples.
    pub inverse_temperature: Option<f64>,
    /// For a regression, in place of all that.
    pub spread: Spread,
}

impl Calibration {
    /// Takes example number `ordinal`, with its scores and the position of its class.
    #[inline]
    pub fn observe(&mut self, ordinal: u64, importance: f32, scores: &[f32], class: usize) {
        let weight_in = |sample: &Sample| sample.weight(ordinal, importance, scores.len());
        // The sample for the blend is a part of this one.
        let Some(counted) = weight_in(&COUNTED) else { return };
        if let Some(weight) = weight_in(&BLENDED).filter(|_| scores.len() > 2) {
            let slopes = blend_slopes(&self.histogram.curve(), scores, class);
            self.slopes.iter_mut().zip(slopes).for_each(|(sum, slope)| *sum += weight * slope);
            self.weight += weight;
            self.samples += 1;
        }
        self.histogram.add(counted, scores, &[class as u32]);
    }

    /// The point of the grid with the least log loss. `prior_slope` is the prior's derivative.
    pub(super) fn best_point(&self, prior_slope: impl Fn(f64) -> f64) -> Option<f64> {
        let slope = |point: usize| {
            self.slopes[point] / self.weight
                + prior_slope(point as f64) / self.samples.max(1) as f64
        };
        (self.weight > 0.0).then(|| match (0..WIDTH).find(|&point| slope(point) >= 0.0) {
            Some(0) => 0.0,
            Some(above) => above as f64 - slope(above) / (slope(above) - slope(above - 1)),
            None => LAST_POINT,
        })
    }

    /// A function that appends the probabilities of a row of scores, which keep their order.
    pub fn fitted(&self, bounds: Bounds) -> impl Fn(&[f32], &mut Vec<f64>) {
        let Histogram { weight, squares, .. } = self.histogram;
        let fixed =
            self.inverse_temperature.filter(|_| weight * weight <= ENOUGH_EXAMPLES * squares);
        let (curve, blend) =
            (self.histogram.curve(), self.best_point(|_| BLEND_PRIOR).unwrap_or(0.0) / LAST_POINT);
        move |scores, out| {
            if let Some(factor) = fixed {
                return softmax(scores.iter().map(|&score| tempered(factor, bounds, score)), out);
            }
            let start = out.len();
            out.extend(scores.iter().map(|&score| curve.odds(score)));
            let both = normalisers(&out[start..]);
            for share in &mut out[start..] {
                let [balanced, plain] = both(*share);
                *share = (1.0 - blend) * balanced + blend * plain;
            }
        }
    }

    /// The evidence of `parts` together, which all started as `base`.
    pub fn merged(base: &Self, parts: &[Self]) -> Self {
        let sum =
            |field: &dyn Fn(&Self) -> f64| add_increments(field(base), parts.iter().map(field));
        let classes = parts.iter().map(|own| own.histogram.classes.len()).max().unwrap_or(0);
        Self {
            slopes: std::array::from_fn(|point| sum(&|own| own.slopes[point])),
            weight: sum(&|own| own.weight),
            samples: sum(&|own| own.samples as f64) as u64,
            histogram: Histogram::from_sums(classes, |field| sum(&|own| field(&own.histogram))),
            inverse_temperature: parts.iter().find_map(|own| own.inverse_temperature),
            spread: parts
                .iter()
                .map(|own| &own.spread)
                .max_by_key(|own| own.rows)
                .cloned()
                .unwrap_or_default(),
        }
    }
}

pub(super) fn softmax(logits: impl Iterator<Item = f64> + Clone, out: &mut Vec<f64>) {
    let (top, start) = (logits.clone().fold(f64::MIN, f64::max), out.len());
    out.extend(logits.map(|logit| libm::exp(logit - top)));
    let sum: f64 = out[start..].iter().sum();
    out[start..].iter_mut().for_each(|share| *share /= sum);
}

/// A clipped score times the inverse temperature, plus a tie-break from what was clipped off.
fn tempered(factor: f64, bounds: Bounds, score: f32) -> f64 {
    let clipped = f64::from(bounds.clip(score));
    let excess = if score.is_finite() { f64::from(score) - clipped } else { 0.0 };
    factor * clipped + TIE_BREAK * excess / (1.0 + excess.abs())
}

/// Returns a function from one class's odds to its probability, normalised in two ways.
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
            // Solves 1 - p(top class) = Σ p(other classes) for the factor.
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
            calibration.observe(ordinal, 1.0, &[score, -score], class);
        }
        move |score| {
            let mut out = Vec::new();
            calibration.fitted(Bounds::SIGNS)(&[score, -score], &mut out);
            out[0] as f32
        }
    }

    #[test]
    fn a_fixed_softmax_gives_way_to_the_histogram() {
        let fixed = Calibration { inverse_temperature: Some(9.0), ..Calibration::default() };
        let mut before = Vec::new();
        fixed.fitted(Bounds::SIGNS)(&[0.5, -0.5], &mut before);
        assert!((before[0] / before[1] - libm::exp(9.0)).abs() < 1e-6);
        assert!((learned(fixed, |score| (score + 1.0) / 2.0)(0.5) - 0.75).abs() < 0.02);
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
