//! The answer for a row that has no known feature, such as an empty text.
//!
//! Among texts the words carry the evidence, and the constant's weights are whatever they leave.
//! So for such a row the rates of the classes are the better guide.

use super::Model;
use crate::example::{CONSTANT, LabelKind};
use crate::learner::Loss;
use crate::math::ln;

/// How often each class was learned.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Priors {
    /// By position: the importance of all its examples, and of those without a feature.
    pub classes: Vec<[f64; 2]>,
}

impl Priors {
    /// Counts an example.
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
        let rates = (0..classes).map(|class| self.classes.get(class).map_or(0.0, rate));
        rates.map(|rate| rate.clamp(1e-7, 1.0 - 1e-7)).collect()
    }
}

impl Model {
    /// Replaces the lane scores of each example to which only the constant added anything.
    pub(super) fn answer_blanks_by_priors(&self, scores: &mut [f32]) {
        let Some(priors) = &self.statistics.priors else { return };
        let constant = self.index.slot(CONSTANT);
        let is_intercept = |(lane, score): (usize, &f32)| {
            (score - self.weight(constant, lane)).abs() <= 1e-6 * score.abs()
        };
        let first = usize::from(self.options.shape().label == LabelKind::Binary);
        let mut rates = None;
        for row in scores.chunks_mut(self.lanes().max(1)) {
            if !row.iter().enumerate().all(is_intercept) {
                continue;
            }
            let rates = rates.get_or_insert_with(|| priors.rates(first + self.outputs()));
            for (members, &rate) in row.chunks_mut(self.options.members()).zip(&rates[first..]) {
                members.fill(match self.options.rule.loss {
                    Loss::Softmax => ln(rate),
                    Loss::Logistic => ln(rate / (1.0 - rate)),
                    _ => 2.0 * rate - 1.0,
                });
            }
        }
    }

    /// Makes it count its classes, and answer blank rows by those counts.
    pub fn keep_priors(&mut self) {
        self.statistics.priors.get_or_insert_default();
    }
}
