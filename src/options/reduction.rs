//! The kinds of problem, and what each takes and gives.

use serde::{Deserialize, Serialize};

use crate::error::require;
use crate::example::LabelKind;
use crate::{Result, limits};

/// The kind of problem, and how it is reduced.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    #[default]
    Regression,
    Binary,
    /// One-against-all.
    Oaa,
    /// Weighted one-against-all.
    Woaa,
    /// Cost-sensitive one-against-all.
    Csoaa,
    /// Weighted all pairs.
    Wap,
    /// Candidates with features of their own, each regressing on its cost.
    LdfRegression,
    /// Candidates, each classified as cheapest or not, weighted by what is at stake.
    LdfClassifier,
    /// Candidates, each pair classified on the difference of its features.
    LdfPairs,
    /// Sets of labels: each label applies or not, whatever the others do.
    MultilabelOaa,
}

/// What a reduction takes and gives. Other code asks this, and never for a reduction by name.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Shape {
    pub label: LabelKind,
    /// Whether it trains on pairs of classes, so that the classes cannot go to separate threads.
    pub coupled: bool,
    /// Whether the learner's targets are the numbers or costs themselves, and not -1 and 1.
    pub regresses: bool,
    pub takes_softmax: bool,
    /// -1 if the learner's scores are like costs, so that lower is better; otherwise 1.
    pub sign: f32,
}

impl Reduction {
    #[inline]
    pub fn shape(self) -> Shape {
        let (label, sign) = match self {
            Self::Regression => (LabelKind::Number, 1.0),
            Self::Binary => (LabelKind::Binary, 1.0),
            Self::Oaa | Self::Woaa => (LabelKind::Class, 1.0),
            Self::Csoaa => (LabelKind::Costs, -1.0),
            Self::Wap => (LabelKind::Costs, 1.0),
            Self::LdfRegression | Self::LdfClassifier | Self::LdfPairs => {
                (LabelKind::Candidates, -1.0)
            }
            Self::MultilabelOaa => (LabelKind::Set, 1.0),
        };
        let regresses = matches!(self, Self::Regression | Self::Csoaa | Self::LdfRegression);
        let (coupled, takes_softmax) = (self == Self::Wap, self == Self::Oaa);
        Shape { label, sign, regresses, coupled, takes_softmax }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Costing {
    /// The size of the ensemble.
    pub members: u32,
    /// The largest weight of an example, or of a pair of classes. It is Z in the paper.
    pub max_weight: f32,
}

impl Costing {
    pub(super) fn validate(self, shape: Shape) -> Result<()> {
        require(!shape.regresses && !shape.label.has_candidates(), || {
            "Costing samples examples for binary classifiers, so it needs a binary, \
             one-against-all or all-pairs reduction"
                .into()
        })?;
        require((1..=limits::CLASSES).contains(&(self.members as usize)), || {
            format!("Costing takes from 1 to {} members", limits::CLASSES)
        })?;
        require(self.max_weight.is_finite() && self.max_weight > 0.0, || {
            "Costing's max_weight must be a positive number".into()
        })
    }
}
