//! Probabilities from the worth of paths, by a logistic regression on held-out rows.
//!
//! It has two inputs: a path's worth as a margin, and that margin against the row's other leaders.

use crate::math::{exp, ln, sigmoid};

/// So many of a row's best labels are its leaders.
pub const CONTEXT: usize = 20;
/// The factor on margins in the softmax over the leaders.
const SHARPNESS: f32 = 4.0;
/// How strongly the fit is held to the default.
const PULL: f64 = 0.3;

/// The factors on the two inputs, and a constant.
#[derive(Clone, Copy)]
pub struct Calibration(pub [f32; 3]);

/// A leader's inputs, and whether it was a label of its row.
pub type Case = ([f32; 3], bool);

impl Default for Calibration {
    fn default() -> Self {
        Self([4.0, 1.0, 4.3])
    }
}

/// The inputs of each of a row's labels, which come best first.
pub fn inputs(paths: &[(u32, f32)]) -> Vec<[f32; 3]> {
    let margin = |path: &(u32, f32)| 0.3 - exp(ln(0.03 + (-path.1).max(0.0)) / 3.0);
    let top = paths.first().map_or(0.0, margin);
    let shares = paths.iter().take(CONTEXT).map(|path| exp(SHARPNESS * (margin(path) - top)));
    let level = top + ln(shares.sum::<f32>().max(1.0)) / SHARPNESS;
    paths.iter().map(|path| [margin(path), margin(path) - level, 1.0]).collect()
}

impl Calibration {
    pub fn probability(&self, inputs: &[f32; 3]) -> f32 {
        sigmoid(self.0.iter().zip(inputs).map(|(factor, input)| factor * input).sum())
    }

    /// Replaces the worths of a row's labels, best first, with probabilities that never rise.
    pub fn apply(&self, paths: &mut [(u32, f32)]) {
        let mut before = 1.0;
        for (inputs, path) in inputs(paths).iter().zip(paths) {
            before = self.probability(inputs).min(before);
            path.1 = before;
        }
    }

    /// By Newton's method, with short steps. A better path must stay the likelier one.
    pub fn fit(cases: &[Case]) -> Self {
        let (mut own, prior) = (Self::default(), Self::default().0);
        for _ in 0..25 {
            // The Hessian, with the gradient as a fourth column.
            let mut system: [[f64; 4]; 3] = std::array::from_fn(|row| {
                let diagonal = |column| PULL * f64::from(row == column);
                [diagonal(0), diagonal(1), diagonal(2), PULL * f64::from(own.0[row] - prior[row])]
            });
            for (inputs, is_label) in cases {
                let (p, x) = (f64::from(own.probability(inputs)), inputs.map(f64::from));
                for (row, along) in system.iter_mut().zip(x) {
                    (0..3).for_each(|column| row[column] += p * (1.0 - p) * along * x[column]);
                    row[3] += (p - f64::from(*is_label)) * along;
                }
            }
            for (pivot, row) in
                (0..3).flat_map(|pivot| [1, 2].map(|later| (pivot, (pivot + later) % 3)))
            {
                let (factor, other) = (system[row][pivot] / system[pivot][pivot], system[pivot]);
                system[row].iter_mut().zip(other).for_each(|(cell, other)| *cell -= factor * other);
            }
            let steps = [0, 1, 2].map(|at| system[at][3] / system[at][at]);
            let longest = steps.iter().fold(1.0, |longest: f64, step| longest.max(step.abs()));
            own.0
                .iter_mut()
                .zip(steps)
                .for_each(|(factor, step)| *factor -= (step / longest) as f32);
        }
        if own.0[0] + own.0[1] > 0.0 { own } else { Self::default() }
    }
}
