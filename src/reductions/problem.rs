//! A model's problem: its options, and what its labels have shown so far.

use super::{LabelState, Unit};
use crate::example::LabelKind;
use crate::options::{Bounds, Options};

/// All that a learner needs to know about a model, besides its own weights.
#[derive(Clone)]
pub struct Problem {
    pub options: Options,
    pub labels: LabelState,
}

impl Problem {
    /// The number of scores per example: one per output and Costing member.
    pub fn lanes(&self) -> usize {
        self.options.lanes(self.labels.classes.len())
    }

    /// The number of scores per example once Costing's members are averaged.
    pub fn outputs(&self) -> usize {
        self.lanes() / self.options.members()
    }

    /// The unit of the targets, in which the learner's scores are.
    pub fn unit(&self) -> Unit {
        self.labels.counters.unit()
    }

    pub fn bounds(&self) -> Bounds {
        let counters = &self.labels.counters;
        let plain = self.options.bounds(counters.range);
        counters.target_unit.map_or(plain, |unit| unit.bounds(counters.range))
    }

    /// The factor that makes a learner's score "higher is better", or "higher means the second
    /// class" when one score stands for two classes.
    pub fn orientation(&self) -> f32 {
        let shape = self.options.shape();
        let is_swapped = shape.label == LabelKind::Binary && self.labels.classes.lowest() == 1;
        if is_swapped { -1.0 } else { shape.sign }
    }
}
