//! How far targets lie from a regressor's predictions, for its intervals.
//!
//! A small linear model of the features gives the logarithm of a row's typical error. Each error is
//! divided by that before it is learned, and counted in a histogram. An interval is the typical error
//! times two quantiles of the histogram, so it covers its share of the rows however good or bad the
//! small model is (Papadopoulos, Gammerman and Vovk, 2008).

use crate::example::Batch;
use crate::math::{exp, ln};
use crate::random::mix;

const SLOTS: usize = 2048;
/// The bins divide asinh(`FINENESS` × error / typical error) evenly, up to `REACH` on either side.
const BINS: usize = 256;
const FINENESS: f32 = 4.0;
const REACH: f32 = 7.0;
/// AdaGrad's rate and first sum, under the Laplace distribution's loss.
const RATE: f32 = 0.05;
const FIRST_SUM: f32 = 50.0;
/// Limits, so that no wild feature or error has much say.
const LARGEST_VALUE: f32 = 2.0;
const LARGEST_RATIO: f32 = 6.0;
const LARGEST_ERROR: f64 = 10.0;
const LARGEST_LOG: f32 = 4.0;
/// However long a stream is, its latest so many counted rows matter most.
const MEMORY: f64 = 10_000.0;
/// After so many rows of training, one in `STRIDE` is counted.
const ALL_COUNTED: u64 = 1 << 15;
const STRIDE: u64 = 8;
/// Fewer errors say too little.
const FEWEST_ROWS: u64 = 10;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Spread {
    pub rows: u64,
    /// Running means of the predictions, and of their distances from that.
    pub predictions: [f64; 2],
    /// Running means of the errors' sizes: as they are, and divided by the small model's factor.
    pub errors: [f64; 2],
    /// By slot: a weight, its sum of squared gradients, and the sum of its values. The last slot is
    /// for the prediction itself.
    pub weights: Vec<[f32; 3]>,
    /// The sum over all rows of their scores under the present weights. Scores are taken relative to
    /// their mean, or each step would widen or narrow all intervals at once.
    pub total: f64,
    pub histogram: Vec<f32>,
}

fn asinh(x: f32) -> f32 {
    let size = x.abs().min(1e9);
    ln(size + (size * size + 1.0).sqrt()).copysign(x)
}

/// An example's entries as the small model reads them.
pub fn inputs(
    batch: &Batch,
    example: usize,
    has_dense_columns: bool,
) -> impl Iterator<Item = (usize, f32)> {
    // Dense columns are among the entries only for some inputs, so such a model reads none at all.
    let entries = if has_dense_columns { 0..0 } else { batch.entries_of(example..example + 1) };
    let input = |(hash, value): (u32, f32)| {
        (mix(hash.into()) as usize % (SLOTS - 1), value.clamp(-LARGEST_VALUE, LARGEST_VALUE))
    };
    batch.features(entries).map(input)
}

impl Spread {
    /// Whether example number `ordinal` of training is to be observed.
    #[inline]
    pub fn counts(ordinal: u64) -> bool {
        ordinal < ALL_COUNTED || mix(ordinal).is_multiple_of(STRIDE)
    }

    /// Whether it has the tables that it looks up.
    pub fn is_whole(&self) -> bool {
        self.rows == 0 || (self.weights.len(), self.histogram.len()) == (SLOTS, BINS)
    }

    fn with_prediction(
        &self,
        inputs: impl Iterator<Item = (usize, f32)>,
        prediction: f64,
    ) -> Vec<(usize, f32)> {
        let [mean, distance] = self.predictions;
        let relative = if distance > 0.0 { (prediction - mean) / distance } else { 0.0 };
        inputs.chain([(SLOTS - 1, asinh(relative as f32))]).collect()
    }

    /// How many times as large as usual the errors of such a row are.
    fn factor(&self, inputs: &[(usize, f32)]) -> f64 {
        let score: f32 = inputs.iter().map(|&(slot, value)| self.weights[slot][0] * value).sum();
        let mean = (self.total / self.rows.max(1) as f64) as f32;
        exp((score - mean).clamp(-LARGEST_LOG, LARGEST_LOG)).into()
    }

    /// Takes a row that the model had not learned when it made this prediction.
    pub fn observe(
        &mut self,
        inputs: impl Iterator<Item = (usize, f32)>,
        [prediction, target]: [f64; 2],
        importance: f32,
    ) {
        if !(importance > 0.0 && (target - prediction).is_finite()) {
            return;
        }
        self.weights.resize(SLOTS, [0.0; 3]);
        self.histogram.resize(BINS, 0.0);
        let (inputs, error) = (self.with_prediction(inputs, prediction), target - prediction);
        let factor = self.factor(&inputs);
        let typical = Some(factor * self.errors[1]).filter(|&own| own > 0.0).unwrap_or(error.abs());
        self.rows += 1;
        let ratio = if error == 0.0 { 0.0 } else { (error / typical) as f32 };

        // Early rows count for less, since both models were still poor then.
        let newness = (1.0 / self.rows as f64).max(1.0 / MEMORY);
        self.histogram.iter_mut().for_each(|own| *own = (*own * (1.0 - newness as f32)).max(1e-30));
        let bin = (asinh(FINENESS * ratio) / REACH + 1.0) * (BINS / 2) as f32;
        self.histogram[(bin as usize).min(BINS - 1)] += importance.min(1e30);
        let distance = if self.rows > 1 { (prediction - self.predictions[0]).abs() } else { 0.0 };
        // One wild error would widen the intervals of many later rows.
        let size = error.abs().min(LARGEST_ERROR * typical);
        let means = self.predictions.iter_mut().chain(&mut self.errors);
        for (mean, own) in means.zip([prediction, distance, size, size / factor]) {
            *mean += (own - *mean) * (2.0 * newness).min(1.0);
        }
        let slope = 1.0 - ratio.abs().min(LARGEST_RATIO);
        for (slot, value) in inputs {
            let ([weight, squares, values], gradient) = (&mut self.weights[slot], slope * value);
            *squares += gradient * gradient;
            let step = -RATE * gradient / (FIRST_SUM + *squares).sqrt();
            self.total += f64::from(step * *values + (*weight + step) * value);
            (*weight, *values) = (*weight + step, *values + value);
        }
    }

    /// Turns the errors of single members into those of their mean, from which they lie so far on
    /// average. The squares of the two distances add up (Krogh and Vedelsby, 1995).
    pub fn discount(&mut self, distance: f64) {
        let left = (1.0 - (distance / self.errors[0]).powi(2)).max(0.25).sqrt();
        self.errors = self.errors.map(|own| own * left);
    }

    /// The multiples of the typical error between which this share of the errors lie, with as many
    /// below as above. `None` if it has seen too few.
    pub fn quantiles(&self, coverage: f64) -> Option<[f64; 2]> {
        let rows = Some(self.rows).filter(|&rows| rows >= FEWEST_ROWS)? as f64;
        // The quantiles of a sample lie too close together, by about half a row on each side.
        let tail = (((1.0 - coverage) / 2.0 * (rows + 1.0) - 0.5) / rows).max(1e-6);
        let total: f64 = self.histogram.iter().copied().map(f64::from).sum();
        Some([tail, 1.0 - tail].map(|level| {
            let (mut rest, mut place) = (level * total, 0.0);
            for own in self.histogram.iter().copied().map(f64::from) {
                place += if rest >= own { 1.0 } else { (rest / own).max(0.0) };
                rest -= own;
            }
            let angle = (place as f32 / (BINS / 2) as f32 - 1.0) * REACH;
            f64::from((exp(angle) - exp(-angle)) / 2.0 / FINENESS)
        }))
    }

    /// The interval with these [`quantiles`](Self::quantiles) for one row.
    pub fn interval(
        &self,
        inputs: impl Iterator<Item = (usize, f32)>,
        prediction: f64,
        quantiles: [f64; 2],
    ) -> [f64; 2] {
        let typical = self.errors[1] * self.factor(&self.with_prediction(inputs, prediction));
        quantiles.map(|own| prediction + own * typical)
    }
}
