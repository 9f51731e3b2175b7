//! What the merging of every learner shares.

use crate::example::{ClassName, LabelKind, Policy};
use crate::reductions::Problem;

/// How the parts that changed a weight are weighted in its merged value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum MergeWeighting {
    /// By the squared gradients that each added, which suits parts that learned different things.
    Gradients,
    /// By the importance that each learned. A part that met a rare label has larger gradients, so over
    /// many merges these would make that label seem more common than it is.
    Importance,
}

/// The model that an increment started from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Base {
    pub examples: u64,
    /// A checksum of its weights, if the increment's file has one.
    pub fingerprint: Option<u32>,
}

/// How one of the models being merged lines up with the merged one.
pub struct Alignment {
    /// The model's own lane for each merged lane.
    pub lanes: Vec<Option<usize>>,
    /// -1 if a binary model has its two classes the other way round; otherwise 1.
    pub sign: f32,
    /// The total importance of the examples that it has learned since the base.
    pub importance: f64,
}

impl Alignment {
    pub fn new(part: &Problem, base: &Problem, merged: &Problem) -> Self {
        let (classes, members) = (&part.labels.classes, merged.options.members());
        let (names, label) = (merged.labels.classes.names(), merged.options.shape().label);
        let position = |name: &ClassName| match classes.policy() {
            Policy::Numbered => classes.position(name).or(Some(classes.len() - 1)),
            _ => classes.position(name),
        };
        let lane = |lane: usize| match label.is_per_class() {
            true => position(&names[lane / members]).map(|own| own * members + lane % members),
            false => Some(lane),
        };
        let is_swapped = label == LabelKind::Binary
            && classes.names().first().is_some_and(|first| first != &names[0]);
        Self {
            lanes: (0..merged.lanes()).map(lane).collect(),
            sign: if is_swapped { -1.0 } else { 1.0 },
            importance: (part.labels.counters.importance - base.labels.counters.importance)
                .max(0.0),
        }
    }
}

/// `base` plus what each part added to it; exact for a single part.
pub fn add_increments(base: f64, parts: impl Iterator<Item = f64>) -> f64 {
    parts.fold(base, |sum, part| if sum == base { part } else { sum + (part - base) })
}
