//! The header of format version 1. What this file reads never changes.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use serde::Deserialize;

use super::frozen::{Restores, enums, structs};
use crate::input::table;
use crate::{example, learner, model, options, reductions};

structs! { old
    Header for super::Header {
        options: Options, layout: Option<Layout>,
        #[serde(rename = "course")] labels: LabelState,
        #[serde(rename = "record")] statistics: Statistics,
        totals: Vec<LaneTotals>, metadata: String, increment_of: Option<u64>,
        rows: usize, numbers: usize, named: bool,
    } + { has_tree: false, is_compact: false, sketches: Vec::new() }
    Options for options::Options {
        reduction: Reduction, bits: u32, features: FeatureOptions, rule: Rule,
        costing: Option<Costing>, class_weights: Vec<(ClassName, f32)>,
        cost_matrix: Option<Vec<Vec<f32>>>, cost_scale: Option<f32>, link: Link, seed: u64,
        keep_names: bool,
    } + { cost_labels: Vec::new(), network: None }
    FeatureOptions for example::FeatureOptions {
        hash_seed: u32, hash_all: bool, noconstant: bool, ignore: Vec<u8>, keep: Vec<u8>,
        ngram: Vec<GramSize>, skips: Vec<GramSize>, interactions: Interactions,
        cross_with_candidates: Vec<String>, leave_duplicate_interactions: bool,
    } + { words_only: true, vw_hashing: true, extensions_as_storage: true, plain_number_bits: 32,
        keeps_first_spelling: false, sort_features: false,
        ignore_linear: Vec::new(), affixes: Vec::new(), spelling: Vec::new() }
    GramSize for example::GramSize { group: Option<u8>, size: u32 }
    Rule for learner::Rule {
        loss: Loss, quantile_tau: f32, learning_rate: f32, power_t: f32, initial_t: f32,
        adaptive: bool, normalized: bool, invariant: bool, l1: f32, l2: f32,
        min_prediction: Option<f32>, max_prediction: Option<f32>,
    } + { average: false, ftrl: None }
    Costing for reductions::Costing { members: u32, max_weight: f32 }
    Column for table::Column {
        name: String, encoding: Option<Encoding>, kind: Option<Kind>, shared: bool,
    } + { if_numbers: None, spelling: table::Spelling::default(), keeps_widths: true }
    Text for table::Text { ngrams: u32, char_ngrams: Option<(u32, u32)>, lowercase: bool } + { idf: None }
    LabelState for reductions::LabelState { classes: Classes, counters: Counters }
    Counters for reductions::Counters {
        range: Bounds, examples: u64, importance: f64, cost_spread: f64, cost_size: f64,
        rate_factor: f32,
    } + { weight_unit: None, target_unit: None }
    Bounds for learner::Bounds { low: f32, high: f32 }
    Statistics for model::Statistics {
        loss: Option<f64>, importance: f64, examples: u64, skipped: u64, calibration: Calibration,
    } + { priors: None }
    Calibration for model::Calibration { slopes: [f64; 16], weight: f64, samples: u64 }
        + { histogram: None }
    LaneTotals for learner::LaneTotals { norm: f64, importance: f64, threshold: f64, factor: f64 }
}

enums! { old
    Interactions for example::Interactions { Letters(terms: Vec<Vec<u8>>), Names(terms: Vec<Vec<String>>) }
    Loss for learner::Loss { Squared, Logistic, Hinge, Quantile }
    Link for options::Link { Identity, Logistic, Glf1 }
    Layout for table::Layout { Columns(columns: Vec<Column>), Matrix(width: usize) }
    Encoding for table::Encoding { Text(text: Text), Words, Category, Number, Vector }
    Kind for table::Kind { One(scalar: Scalar), List(scalar: Scalar), Map }
    Scalar for table::Scalar { Boolean, Number, Text }
    Policy for example::Policy { Open, Fixed, Named, Numbered, Signs }
    #[serde(untagged)]
    ClassName for example::ClassName { Boolean(value: bool), Integer(value: i64), Text(text: String) }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Classes {
    policy: Policy,
    names: Vec<ClassName>,
}

impl Restores<example::Classes> for Classes {
    fn restore(self) -> example::Classes {
        example::Classes::new(self.policy.restore(), self.names.restore())
    }
}

impl Restores<options::ClassWeight> for (ClassName, f32) {
    fn restore(self) -> options::ClassWeight {
        options::ClassWeight { name: self.0.restore(), weight: self.1 }
    }
}

/// A sum that overflowed was written as null.
impl Restores<f64> for Option<f64> {
    fn restore(self) -> f64 {
        self.unwrap_or(f64::MAX)
    }
}

impl Restores<model::Base> for u64 {
    fn restore(self) -> model::Base {
        model::Base { examples: self, fingerprint: None }
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Reduction {
    Regression,
    Binary,
    Oaa,
    Woaa,
    Csoaa,
    Wap,
    Ldf(Ldf),
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Ldf {
    Regression,
    Classifier,
    Pairs,
}

impl Restores<reductions::Reduction> for Reduction {
    fn restore(self) -> reductions::Reduction {
        match self {
            Self::Regression => reductions::Reduction::Regression,
            Self::Binary => reductions::Reduction::Binary,
            Self::Oaa => reductions::Reduction::Oaa,
            Self::Woaa => reductions::Reduction::Woaa,
            Self::Csoaa => reductions::Reduction::Csoaa,
            Self::Wap => reductions::Reduction::Wap,
            Self::Ldf(Ldf::Regression) => reductions::Reduction::LdfRegression,
            Self::Ldf(Ldf::Classifier) => reductions::Reduction::LdfClassifier,
            Self::Ldf(Ldf::Pairs) => reductions::Reduction::LdfPairs,
        }
    }
}
