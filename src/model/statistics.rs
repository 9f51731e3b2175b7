//! What training has measured.

use super::{Calibration, Marginals, Priors, Progress};
use crate::example::LabelKind;
use crate::learners::HeldOut;
use crate::options::Options;
use crate::reductions::Target;

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
    /// The importance-weighted loss on examples seen for the first time, before learning them.
    pub loss: f64,
    /// The importance of those examples.
    pub importance: f64,
    pub examples: u64,
    pub skipped: u64,
    pub calibration: Calibration,
    /// The rates of the classes, if they are to answer rows without a known feature.
    pub priors: Option<Priors>,
    pub progress: Progress,
    pub marginals: Marginals,
}

impl Calibration {
    /// Takes rows that were held out from a model of so many `examples`. They count as its latest.
    pub fn observe_held_out(&mut self, options: &Options, rows: &[HeldOut], examples: u64) {
        for HeldOut { scores, labels, weight } in rows {
            let weight = (f64::from(*weight) * (examples as f64).powi(2)).min(f32::MAX.into());
            if options.shape().label == LabelKind::Set {
                self.histogram.add(weight, scores, labels);
            } else {
                let mut target = Target::default();
                (target.class, target.importance) = (labels[0], weight as f32);
                self.observe_target(options, &target, scores);
            }
        }
    }

    /// Takes an example's scores, if its probabilities need calibrating.
    #[inline]
    pub fn observe_target(&mut self, options: &Options, target: &Target, scores: &[f32]) {
        let label = options.shape().label;
        if !label.is_one_class() || options.rule.loss.gives_probabilities() {
            return;
        }
        let both = [-scores[0], scores[0]];
        let scores = if label == LabelKind::Binary { &both } else { scores };
        self.observe(target.ordinal, target.importance, scores, target.class as usize);
    }
}
