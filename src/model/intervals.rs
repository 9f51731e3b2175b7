//! A regressor's errors, and the intervals that follow from them.

use super::Model;
use super::calibration::spread::{self, Spread};
use crate::example::{Batch, LabelKind};
use crate::math::exp;
use crate::options::{Bounds, Loss, Options};
use crate::reductions::Target;
use crate::{Error, Result};

/// What a score predicts, after targets in the range `seen` whose `location` it lacks.
fn prediction(options: &Options, score: f32, (seen, location): (Bounds, f64)) -> f64 {
    match options.rule.loss {
        Loss::Poisson => exp(options.bounds(seen).clip(score)).into(),
        _ => location + f64::from(score),
    }
}

impl Spread {
    /// Takes an example of a table with its score, if its target is an amount.
    pub fn observe_example(
        &mut self,
        options: &Options,
        (batch, example, has_dense_columns): (&Batch, usize, bool),
        (target, location): (&Target, f64),
        scores: &[f32],
    ) {
        let is_amount = matches!(options.rule.loss, Loss::Squared | Loss::Quantile | Loss::Poisson);
        if is_amount && options.shape().label == LabelKind::Number {
            let both = [
                prediction(options, scores[0], (target.range, location)),
                location + f64::from(target.value),
            ];
            self.observe(
                spread::inputs(batch, example, has_dense_columns),
                both,
                target.importance,
            );
        }
    }
}

impl Model {
    /// Whether its layout has wide vectors, however it stores their weights.
    pub fn has_dense_columns(&self) -> bool {
        self.layout
            .as_ref()
            .is_some_and(|own| !own.dense_hashes(&self.options().features).0.is_empty())
    }

    /// The quantiles for [`intervals`](Self::intervals) that cover this share of the targets.
    pub fn quantiles(&self, coverage: f64) -> Result<[f64; 2]> {
        self.statistics.calibration.spread.quantiles(coverage).ok_or_else(|| {
            Error::Options(
                "the model has not measured its errors, since it learned only VW text or under 10 \
                 rows, is from an earlier release, or was made very small; train it on a table"
                    .into(),
            )
        })
    }

    /// The lower and the upper end of each example's interval.
    pub fn intervals(&self, batch: &Batch, quantiles: [f64; 2]) -> Result<Vec<f64>> {
        let (options, spread) = (self.options(), &self.statistics.calibration.spread);
        let targets = (self.counters().range, self.problem.unit().location);
        let lowest = match self.counters().target_unit {
            _ if options.rule.loss == Loss::Poisson => 0.0,
            Some(_) => self.problem.bounds().low.into(),
            None => f64::MIN,
        };
        let has_dense_columns = self.has_dense_columns();
        let interval = |(example, score)| {
            let inputs = spread::inputs(batch, example, has_dense_columns);
            let ends = spread.interval(inputs, prediction(options, score, targets), quantiles);
            ends.map(|end| end.max(lowest))
        };
        Ok(batch.examples.clone().zip(self.scores(batch)?).flat_map(interval).collect())
    }
}
