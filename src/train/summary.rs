//! The totals of a run.

use super::Answer;
use crate::error::DataError;
use crate::reductions::{Purpose, Role};

const ERRORS_KEPT: usize = 5;

#[derive(Clone, Copy, Debug, Default)]
pub struct Mean {
    pub sum: f64,
    pub weight: f64,
}

impl Mean {
    #[inline]
    pub fn add(&mut self, value: impl Into<f64>, weight: f32) {
        self.sum += value.into() * f64::from(weight);
        self.weight += f64::from(weight);
    }

    pub fn value(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

/// The totals of a run. Held-out examples count only where it says so.
#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub passes: u32,
    pub examples: u64,
    /// Those with a label, held-out ones included.
    pub labelled: u64,
    pub importance: f64,
    pub loss: Mean,
    /// The loss on the latest pass's held-out examples.
    pub holdout: Mean,
    /// The lowest such loss of a whole pass.
    pub holdout_loss: Option<f64>,
    /// The bad examples skipped in one pass.
    pub skipped: u64,
    /// What was wrong with the first few.
    pub errors: Vec<DataError>,
    /// The examples that were answered although their label is unusable.
    pub placeholders: u64,
    pub first_placeholder: Option<DataError>,
    /// Whether classes came in long runs, which an online learner takes badly.
    pub sorted_by_label: bool,
    /// Whether a few classes crowded out those of earlier runs, which the model then forgets.
    pub forgets_classes: bool,
    /// How many lines have no label but a tag that looks like one.
    pub label_like_tags: u64,
    pub first_label_like_tag: u64,
}

impl Summary {
    pub fn skip(&mut self, error: DataError) {
        self.skipped += 1;
        self.errors.extend((self.errors.len() < ERRORS_KEPT).then_some(error));
    }

    #[inline(always)]
    pub(super) fn add(&mut self, answer: &Answer) {
        let (target, parsed) = (answer.label.target, &answer.batch.parsed);
        let labelled = target.role != Role::Unlabelled;
        self.labelled += u64::from(labelled);
        if target.purpose == Purpose::HoldOut {
            if labelled {
                self.holdout.add(answer.decision.loss, target.importance);
            }
            return;
        }
        self.examples += 1;
        self.importance += f64::from(target.importance);
        let mut tags = parsed.lines.range(answer.example).map(|line| parsed.tags.get(line));
        if labelled {
            self.loss.add(answer.decision.loss, target.importance);
        } else if self.passes == 1 && tags.any(looks_like_label) {
            if self.label_like_tags == 0 {
                self.first_label_like_tag = parsed.places[answer.example];
            }
            self.label_like_tags += 1;
        }
    }
}

fn looks_like_label(tag: &[u8]) -> bool {
    tag.last().is_some_and(u8::is_ascii_digit)
        && tag.iter().all(|byte| b"+-.:0123456789".contains(byte))
}
