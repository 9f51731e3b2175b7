//! Everything that defines a model before it has seen data. All of it is saved with the model.

use serde::{Deserialize, Serialize};

use crate::example::{ClassName, FeatureOptions};
use crate::learner::{Loss, Rule};
use crate::reductions::{Costing, Reduction};
use crate::{Error, Result, limits};

/// A model's options.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    /// The kind of problem.
    pub reduction: Reduction,
    /// Log2 of the slots per class.
    pub bits: u32,
    /// How names become hashes, and what is derived from them.
    pub features: FeatureOptions,
    /// The update rule.
    pub rule: Rule,
    /// Rejection sampling in place of importance weights.
    pub costing: Option<Costing>,
    /// Factors on the importance of examples, by label.
    pub class_weights: Vec<(ClassName, f32)>,
    /// The cost of each answer (columns) for each label (rows), both by class position.
    pub cost_matrix: Option<Vec<Vec<f32>>>,
    /// The unit of cost; `None` follows the data.
    pub cost_scale: Option<f32>,
    /// Transforms printed scores. It affects neither training nor decisions.
    pub link: Link,
    /// Seeds sampling and shuffling.
    pub seed: u64,
    /// Whether the model remembers the feature names behind its slots.
    pub keep_names: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            reduction: Reduction::Regression,
            bits: 22,
            features: FeatureOptions::default(),
            rule: Rule::default(),
            costing: None,
            class_weights: Vec::new(),
            cost_matrix: None,
            cost_scale: Some(1.0),
            link: Link::Identity,
            seed: 0,
            keep_names: false,
        }
    }
}

/// A function applied to scores on their way out.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Link {
    /// The score itself.
    Identity,
    /// Into (0, 1).
    Logistic,
    /// Into (-1, 1).
    Glf1,
}

impl Link {
    /// The transformed score.
    pub fn apply(self, score: f32) -> f32 {
        match self {
            Self::Identity => score,
            Self::Logistic => crate::learner::sigmoid(score),
            Self::Glf1 => 2.0 * crate::learner::sigmoid(score) - 1.0,
        }
    }
}

/// Fails with `complaint` unless the condition holds.
pub(crate) fn require(holds: bool, complaint: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Options(complaint())) }
}

impl Options {
    /// Learners per class: one, or the members of the Costing ensemble.
    pub fn members(&self) -> usize {
        self.costing.map_or(1, |costing| costing.members as usize)
    }

    /// The factor on the importance of examples of this class.
    pub fn class_weight(&self, class: &ClassName) -> f32 {
        self.class_weights
            .iter()
            .rfind(|(name, _)| name == class)
            .map_or(1.0, |(_, weight)| *weight)
    }

    /// Refuses values out of range and combinations that mean nothing.
    pub fn validate(&self) -> Result<()> {
        require(self.bits <= limits::BITS, || {
            format!("{} bits per class is over the limit of {}", self.bits, limits::BITS)
        })?;
        self.features.validate()?;
        self.rule.validate()?;
        let classifies = matches!(self.rule.loss, Loss::Logistic | Loss::Hinge);
        require(!(classifies && self.reduction.regresses_on_costs()), || {
            format!(
                "the {} loss classifies labels of -1 and 1, but this reduction regresses on \
                 costs; use the squared or quantile loss, or a reduction to classification such \
                 as weighted all pairs",
                self.rule.loss.name()
            )
        })?;
        if let Some(costing) = self.costing {
            costing.validate(self.reduction)?;
        }
        for (class, weight) in &self.class_weights {
            require(weight.is_finite() && *weight >= 0.0, || {
                format!("the weight of class {class} is {weight}; expected a finite number >= 0")
            })?;
        }
        let mut costs = self.cost_matrix.iter().flatten().flatten();
        require(costs.all(|cost| cost.is_finite()), || "cost_matrix must be finite".into())?;
        require(self.cost_scale.is_none_or(|unit| unit.is_finite() && unit > 0.0), || {
            "cost_scale must be \"auto\" or a positive number".into()
        })
    }
}
