//! The losses on examples just before they were first learned.

use super::Calibration;
use crate::example::LabelKind;
use crate::math::{exp, ln};
use crate::options::{Bounds, Loss, Options};
use crate::random::mix;
use crate::reductions::Target;

/// In a recent loss, a row's weight falls by a factor of e over so many later ones.
const RECENT_ROWS: f64 = 1000.0;
/// Calibrated probabilities take long to work out, so after the first rows only one in `STRIDE` gets
/// them. So that the recent loss has enough of those, each ages it by only `AGEING` rows.
const ALL_CALIBRATED: u64 = 1024;
const STRIDE: u64 = 16;
const AGEING: f64 = 4.0;
/// As in `evaluate`, so that the log loss stays finite.
const LEAST_PROBABILITY: f32 = 1e-15;

/// A weighted sum of losses, and the sum of the weights.
pub type Sums = [f64; 2];

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Progress {
    /// Of the reduction's own loss.
    pub recent_loss: Sums,
    /// Of the probability of the true class, for rows of tables.
    pub log_loss: Sums,
    pub recent_log_loss: Sums,
}

#[inline]
fn add(sums: &mut Sums, kept: f64, loss: f32, weight: f64) {
    *sums = [kept * sums[0] + weight * f64::from(loss), kept * sums[1] + weight];
}

impl Progress {
    #[inline]
    pub fn add_loss(&mut self, loss: f32, importance: f32) {
        // Rows without weight would age the sums until they were too small to compute with.
        if importance > 0.0 {
            add(&mut self.recent_loss, 1.0 - 1.0 / RECENT_ROWS, loss, importance.into());
        }
    }

    /// Takes an example with one class, and its scores by position.
    #[inline]
    pub fn add_log_loss(
        &mut self,
        options: &Options,
        calibration: &Calibration,
        target: &Target,
        scores: &[f32],
    ) {
        let both = [-scores[0], scores[0]];
        let scores = if options.shape().label == LabelKind::Binary { &both } else { scores };
        let (own, mut rows) = (scores[target.class as usize], 1.0_f64);
        let sigmoid = |score: f32| 1.0 / (1.0 + exp(-score));
        let probability = match options.rule.loss {
            _ if target.importance == 0.0 => return,
            Loss::Softmax => 1.0 / scores.iter().map(|score| exp(score - own)).sum::<f32>(),
            Loss::Logistic if options.shape().label == LabelKind::Binary => sigmoid(own),
            Loss::Logistic => sigmoid(own) / scores.iter().copied().map(sigmoid).sum::<f32>(),
            _ if target.ordinal >= ALL_CALIBRATED
                && !mix(!target.ordinal).is_multiple_of(STRIDE) =>
            {
                return;
            }
            _ => {
                rows = if target.ordinal < ALL_CALIBRATED { 1.0 } else { STRIDE as f64 };
                let mut all = Vec::with_capacity(scores.len());
                calibration.fitted(options.rule.bounds(Bounds::SIGNS))(scores, &mut all);
                all[target.class as usize] as f32
            }
        };
        let (loss, weight) =
            (-ln(probability.max(LEAST_PROBABILITY)), rows * f64::from(target.importance));
        add(&mut self.log_loss, 1.0, loss, weight);
        add(&mut self.recent_log_loss, 1.0 - rows.min(AGEING) / RECENT_ROWS, loss, weight);
    }

    /// That of `parts` together, which all started as `base`.
    pub fn merged(base: &Self, parts: &[Self]) -> Self {
        let mean = |field: fn(&Self) -> Sums| {
            [0, 1]
                .map(|at| parts.iter().map(|own| field(own)[at]).sum::<f64>() / parts.len() as f64)
        };
        let sum = |at: usize| {
            crate::learners::add_increments(
                base.log_loss[at],
                parts.iter().map(|own| own.log_loss[at]),
            )
        };
        Self {
            recent_loss: mean(|own| own.recent_loss),
            log_loss: [0, 1].map(sum),
            recent_log_loss: mean(|own| own.recent_log_loss),
        }
    }
}
