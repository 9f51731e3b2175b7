//! The kinds of learner, and the options of a hidden layer and of an SVM.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::{Result, limits};

/// What solves the subproblems that a reduction hands down.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LearnerKind {
    /// The linear learner, with or without a hidden layer. It learns example by example.
    #[default]
    Online,
    /// A tree of linear SVMs, trained on all rows at once.
    LabelTree,
}

impl LearnerKind {
    /// Whether it computes a score for every class. If not, it searches for the likeliest few.
    pub fn scores_every_class(self) -> bool {
        self != Self::LabelTree
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NetworkOptions {
    pub hidden: u32,
    /// The base step size of both layers.
    pub learning_rate: f32,
    /// If above 0: the networks that are trained apart, and whose units together are its own.
    #[serde(default)]
    pub members: u32,
}

/// Has the online learner's first training solved as a support vector machine.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct SvmOptions {
    /// The cost of margin violations, for rows whose mean length and weight are 1.
    pub c: f32,
}

impl NetworkOptions {
    pub(super) fn validate(self) -> Result<()> {
        require((1..=limits::HIDDEN).contains(&(self.hidden as usize)), || {
            format!("a network takes from 1 to {} hidden units", limits::HIDDEN)
        })?;
        require((0.0..=f32::MAX).contains(&self.learning_rate), || {
            "a network's learning_rate must be finite, and at least 0".into()
        })
    }
}
