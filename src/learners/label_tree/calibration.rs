//! Turns path scores into probabilities, by a logistic regression on held-out rows.
//!
//! Its inputs are a label's margin m, the same margin less a soft maximum over the row's top
//! labels, m - ln(Σ e^(β mᵢ)) / β, and a constant.

use crate::math::{exp, ln, sigmoid};

/// The number of a row's best labels that the soft maximum and the fit use.
pub const TOP_LABELS: usize = 20;
/// β in the soft maximum.
const INVERSE_TEMPERATURE: f32 = 4.0;
/// The l2 penalty on the coefficients' distance from [`PRIOR_MEAN`].
const PRIOR_PRECISION: f64 = 0.3;

/// A path score s becomes the margin `MARGIN_SHIFT` - ∛(`ROOT_OFFSET` - s). The root undoes the
/// path score's cube, the offset keeps its slope finite, and the shift puts the top margin near 0.
const MARGIN_SHIFT: f32 = 0.3;
const ROOT_OFFSET: f32 = 0.03;
/// The coefficients without validation rows, and the mean of their prior.
const PRIOR_MEAN: [f32; 3] = [4.0, 1.0, 4.3];
const NEWTON_STEPS: usize = 25;

/// The coefficients of the regression.
#[derive(Clone, Copy)]
pub struct Calibration(pub [f32; 3]);

/// The inputs for one label of a row, and whether the row has that label.
pub type Case = ([f32; 3], bool);

impl Default for Calibration {
    fn default() -> Self {
        Self(PRIOR_MEAN)
    }
}

/// The inputs of each of a row's labels, which come best first.
pub fn inputs(paths: &[(u32, f32)]) -> Vec<[f32; 3]> {
    let margin = |path: &(u32, f32)| MARGIN_SHIFT - exp(ln(ROOT_OFFSET + (-path.1).max(0.0)) / 3.0);
    let top = paths.first().map_or(0.0, margin);
    let shares =
        paths.iter().take(TOP_LABELS).map(|path| exp(INVERSE_TEMPERATURE * (margin(path) - top)));
    let level = top + ln(shares.sum::<f32>().max(1.0)) / INVERSE_TEMPERATURE;
    paths.iter().map(|path| [margin(path), margin(path) - level, 1.0]).collect()
}

impl Calibration {
    pub fn probability(&self, inputs: &[f32; 3]) -> f32 {
        sigmoid(self.0.iter().zip(inputs).map(|(factor, input)| factor * input).sum())
    }

    /// Replaces a row's path scores, best first, with probabilities that never rise.
    pub fn apply(&self, paths: &mut [(u32, f32)]) {
        let mut before = 1.0;
        for (inputs, path) in inputs(paths).iter().zip(paths) {
            before = self.probability(inputs).min(before);
            path.1 = before;
        }
    }

    /// Newton's method, with steps of at most 1. A fit that reverses the ranking is rejected.
    pub fn fit(cases: &[Case]) -> Self {
        let mut own = Self::default();
        for _ in 0..NEWTON_STEPS {
            // The Hessian, with the gradient as a fourth column.
            let mut system = [[0.0_f64; 4]; 3];
            for (at, row) in system.iter_mut().enumerate() {
                (row[at], row[3]) =
                    (PRIOR_PRECISION, PRIOR_PRECISION * f64::from(own.0[at] - PRIOR_MEAN[at]));
            }
            for (inputs, is_label) in cases {
                let (p, x) = (f64::from(own.probability(inputs)), inputs.map(f64::from));
                for (row, along) in system.iter_mut().zip(x) {
                    (0..3).for_each(|column| row[column] += p * (1.0 - p) * along * x[column]);
                    row[3] += (p - f64::from(*is_label)) * along;
                }
            }
            // Gauss-Jordan elimination.
            for (pivot, row) in [(0, 1), (0, 2), (1, 2), (1, 0), (2, 0), (2, 1)] {
                let (factor, other) = (system[row][pivot] / system[pivot][pivot], system[pivot]);
                system[row].iter_mut().zip(other).for_each(|(cell, other)| *cell -= factor * other);
            }
            let steps = [0, 1, 2].map(|at| system[at][3] / system[at][at]);
            let longest = steps.iter().fold(1.0, |longest: f64, step| longest.max(step.abs()));
            (0..3).for_each(|at| own.0[at] -= (steps[at] / longest) as f32);
        }
        if own.0[0] + own.0[1] > 0.0 { own } else { Self::default() }
    }
}
