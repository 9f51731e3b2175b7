//! The rates of the classes, which are the answer where the features say nothing.
//!
//! In a text model the intercepts only correct the words' weights, and predict badly alone. So a
//! row with no known feature, such as an empty text, is answered with the class priors.

use super::Model;
use crate::Result;
use crate::example::{CONSTANT, LabelKind};
use crate::learners::Predictor;
use crate::math::ln;
use crate::options::Loss;

/// The relative error within which a score counts as the intercept alone.
const ROUNDING: f32 = 1e-6;
/// Rates are kept this far from 0 and 1, so that their logarithms are finite.
const LEAST_RATE: f32 = 1e-7;

/// How often each class was learned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Priors {
    /// By position: the importance of all its examples, and of those without a feature.
    pub classes: Vec<[f64; 2]>,
}

impl Priors {
    #[inline]
    pub fn add(&mut self, class: usize, importance: f32, is_blank: bool) {
        self.classes.resize(self.classes.len().max(class + 1), [0.0; 2]);
        self.classes[class][0] += f64::from(importance);
        self.classes[class][1] += f64::from(if is_blank { importance } else { 0.0 });
    }

    /// The rate of each class among blank rows, which is the overall rate until there are some.
    fn rates(&self, classes: usize) -> Vec<f32> {
        let total = |column: usize| self.classes.iter().map(|own| own[column]).sum::<f64>();
        let (all, blank) = (total(0).max(f64::MIN_POSITIVE), total(1));
        let rate = |own: &[f64; 2]| ((own[1] + own[0] / all) / (blank + 1.0)) as f32;
        (0..classes).map(|class| self.classes.get(class).map_or(0.0, rate)).collect()
    }
}

impl Model {
    /// The lane scores that stand for these rates of the classes, which are by position.
    fn scores_of_rates(&self, rates: &[f32]) -> Vec<f32> {
        let first = usize::from(self.label_kind() == LabelKind::Binary);
        let score = |lane: usize| {
            let rate = rates.get(first + lane / self.options().members()).copied();
            let rate = rate.unwrap_or(0.0).clamp(LEAST_RATE, 1.0 - LEAST_RATE);
            match self.options().rule.loss {
                Loss::Softmax => ln(rate),
                Loss::Logistic => ln(rate / (1.0 - rate)),
                _ => 2.0 * rate - 1.0,
            }
        };
        (0..self.problem.lanes()).map(score).collect()
    }

    /// Replaces the lane scores of each example to which only the constant added anything.
    pub(super) fn answer_blanks_by_priors(&self, predictor: &dyn Predictor, scores: &mut [f32]) {
        let Some(priors) = &self.statistics.priors else { return };
        let (constant, lanes) = (self.options().slot(CONSTANT), self.problem.lanes());
        let intercepts = predictor.weights(&self.problem, constant, 0..lanes);
        let is_intercept =
            |(score, own): (&f32, &f32)| (score - own).abs() <= ROUNDING * score.abs();
        for row in scores.chunks_mut(lanes.max(1)) {
            if row.iter().zip(&intercepts).all(is_intercept) {
                row.copy_from_slice(&self.scores_of_rates(&priors.rates(self.classes().len())));
            }
        }
    }

    /// The oriented scores of a blank row, and its probabilities, which need no calibration.
    pub(super) fn blank_answer(&self) -> Option<(Vec<f32>, Vec<f64>)> {
        let rates = self.statistics.priors.as_ref()?.rates(self.classes().len());
        let shares = self.classes().by_name().map(|at| f64::from(rates[at].max(LEAST_RATE)));
        let total: f64 = shares.clone().sum();
        let scores = self.oriented(self.scores_of_rates(&rates), false);
        Some((scores, shares.map(|share| share / total).collect()))
    }

    /// score = prior + `factor` × (score - prior), where the prior scores come from the class
    /// `rates`, which are in the order of the classes' names. A regression's prior is its mean target.
    pub fn scale_scores(&mut self, factor: f32, rates: &[f32]) -> Result<()> {
        if self.label_kind() == LabelKind::Number {
            return self.rescale(factor, &[]);
        }
        let mut by_position = vec![0.0; self.classes().len()];
        self.classes().by_name().zip(rates).for_each(|(at, &rate)| by_position[at] = rate);
        let mut shifts = self.scores_of_rates(&by_position);
        // A softmax is the same for any offset, but votes count the scores above 0.
        let is_softmax = self.options().rule.loss == Loss::Softmax;
        let mean = if is_softmax { shifts.iter().sum::<f32>() / shifts.len() as f32 } else { 0.0 };
        shifts.iter_mut().for_each(|score| *score = (*score - mean) * (1.0 - factor));
        self.rescale(factor, &shifts)
    }
}
