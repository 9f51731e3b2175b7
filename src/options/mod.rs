//! Everything that defines a model before it has seen data. All of it is saved with the model.

mod changes;
mod learner;
mod loss;
mod reduction;
mod rule;

use serde::{Deserialize, Serialize};

pub use changes::{Difference, as_tree, difference};
pub use learner::{LearnerKind, NetworkOptions, SvmOptions};
pub use loss::{Loss, blend};
pub use reduction::{Costing, Reduction, Shape};
pub use rule::{Bounds, Ftrl, Rule, Schedule};

use crate::error::require;
use crate::example::{ClassName, FeatureOptions, LabelKind};
use crate::{Result, limits};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    pub reduction: Reduction,
    pub learner: LearnerKind,
    /// Log2 of the slots per class.
    pub bits: u32,
    /// How names become hashes, and what is derived from them.
    pub features: FeatureOptions,
    pub rule: Rule,
    /// A hidden layer, whose outputs are added to the linear scores.
    pub network: Option<NetworkOptions>,
    pub svm: Option<SvmOptions>,
    /// Rejection sampling in place of importance weights.
    pub costing: Option<Costing>,
    /// Factors on the importance of examples, by label.
    pub class_weights: Vec<ClassWeight>,
    /// The cost of each answer (columns) for each label (rows), both by class position.
    pub cost_matrix: Option<Vec<Vec<f32>>>,
    /// The sorted labels of its rows, where they are not the same as the classes that are answers.
    pub cost_labels: Vec<ClassName>,
    /// The unit of cost; `None` follows the data.
    pub cost_scale: Option<f32>,
    /// Whether candidates' labels are grades, of which more is better, and not costs.
    pub relevance: bool,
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
            reduction: Reduction::default(),
            learner: LearnerKind::Online,
            bits: 22,
            features: FeatureOptions::default(),
            rule: Rule::default(),
            network: None,
            svm: None,
            costing: None,
            class_weights: Vec::new(),
            cost_matrix: None,
            cost_labels: Vec::new(),
            cost_scale: Some(1.0),
            relevance: false,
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
    Identity,
    /// Into (0, 1).
    Logistic,
    /// Into (-1, 1).
    Glf1,
    /// Into a rate, from its logarithm.
    Poisson,
}

impl Link {
    pub fn apply(self, score: f32) -> f32 {
        match self {
            Self::Identity => score,
            Self::Logistic => crate::math::sigmoid(score),
            Self::Poisson => crate::math::exp(score),
            Self::Glf1 => 2.0 * crate::math::sigmoid(score) - 1.0,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct ClassWeight {
    pub name: ClassName,
    pub weight: f32,
}

impl Options {
    #[inline]
    pub fn shape(&self) -> Shape {
        self.reduction.shape()
    }

    /// The kind of label in the input. A cost matrix turns a class into costs.
    pub fn written_label(&self) -> LabelKind {
        if self.cost_matrix.is_some() { LabelKind::Class } else { self.shape().label }
    }

    /// Whether its learners depend on each other, and so train on one thread.
    pub fn is_coupled(&self) -> bool {
        self.shape().coupled || self.rule.loss == Loss::Softmax || self.network.is_some()
    }

    /// The linear learners' rate before any decay. A hidden layer takes half of each step.
    pub fn base_rate(&self) -> f32 {
        self.rule.base_rate() / if self.network.is_some() { 2.0 } else { 1.0 }
    }

    /// The bounds on a single output after targets in the range `seen`.
    ///
    /// A gradient of the Poisson loss grows as e^score. One wild score would fill a hidden layer's
    /// sums of squares and stop its learning, so the rate is kept near the largest count.
    #[inline]
    pub fn bounds(&self, seen: Bounds) -> Bounds {
        const MOST_OVER_LARGEST: f32 = 2.0;
        let mut bounds = self.rule.bounds(seen);
        if self.rule.loss == Loss::Poisson && self.network.is_some() {
            let largest = seen.high.clamp(f32::MIN_POSITIVE, 1e30);
            bounds.high = bounds.clip(crate::math::ln(MOST_OVER_LARGEST * largest));
        }
        bounds
    }

    /// Whether it has one learner, whatever the classes.
    pub fn has_one_lane(&self) -> bool {
        !self.shape().label.is_per_class() && self.costing.is_none()
    }

    /// The number of lanes for this number of classes.
    pub fn lanes(&self, classes: usize) -> usize {
        let per_class = self.shape().label.is_per_class() && self.learner.scores_every_class();
        self.members() * if per_class { classes } else { 1 }
    }

    pub fn most_classes(&self) -> usize {
        match self.shape().label {
            LabelKind::Binary => 2,
            _ if self.learner.scores_every_class() => limits::CLASSES / self.members(),
            _ => limits::LABELS,
        }
    }

    #[inline]
    pub fn slot(&self, hash: u32) -> u32 {
        hash & !u32::MAX.unbounded_shl(self.bits)
    }

    /// Learners per class: one, or the members of the Costing ensemble.
    pub fn members(&self) -> usize {
        self.costing.map_or(1, |costing| costing.members as usize)
    }

    /// Refuses values out of range and combinations that mean nothing.
    pub fn validate(&self) -> Result<()> {
        require(self.bits <= limits::BITS, || {
            format!("{} bits per class is over the limit of {}", self.bits, limits::BITS)
        })?;
        self.features.validate()?;
        self.rule.validate()?;
        let classifies = matches!(self.rule.loss, Loss::Logistic | Loss::Hinge);
        let shape = self.shape();
        self.network.map_or(Ok(()), NetworkOptions::validate)?;
        let is_plain = self.network.is_none() && self.costing.is_none();
        let is_online = self.learner == LearnerKind::Online && self.svm.is_none();
        require(is_plain || is_online, || {
            "a learner that takes all rows at once has no hidden layer and no Costing".into()
        })?;
        let has_classes = shape.label.is_one_class() && self.learner.scores_every_class();
        require(is_online || has_classes || shape.label == LabelKind::Set, || {
            "SVM and label trees learn only classes or sets of labels, one against all; for \
             numbers, costs or ranking, use Linear or Network"
                .into()
        })?;
        require(self.svm.is_none_or(|own| (1e-20..=1e20).contains(&own.c)), || {
            "C must be from 1e-20 to 1e20".into()
        })?;
        require(!(classifies && shape.regresses && shape.label != LabelKind::Number), || {
            format!(
                "the {} loss classifies labels of -1 and 1, but this reduction regresses on \
                 costs; use the squared or quantile loss, or a reduction to classification such \
                 as weighted all pairs",
                self.rule.loss.name()
            )
        })?;
        require(self.rule.loss != Loss::Poisson || shape.label == LabelKind::Number, || {
            "the poisson loss is only for regression on counts".into()
        })?;
        require(!self.relevance || shape.label.has_candidates(), || {
            "only candidates have grades of relevance".into()
        })?;
        let takes_softmax = shape.takes_softmax && self.costing.is_none();
        require(takes_softmax || self.rule.loss != Loss::Softmax, || {
            "the softmax loss is only for one-against-all, without Costing; for two classes the \
             logistic loss is the same"
                .into()
        })?;
        if let Some(costing) = self.costing {
            costing.validate(shape)?;
        }
        for ClassWeight { name: class, weight } in &self.class_weights {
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
