//! The header of format version 3. Once released, what this file reads and writes never changes.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::frozen::{Optional, Stored, enums, structs};
use super::packed::Packed;
use crate::input::table;
use crate::{example, learners, model, options, reductions};

structs! {
    Header for super::Header {
        options: Options, layout: Option<Layout>,
        labels: LabelState, statistics: Statistics,
        totals: Vec<LaneTotals>, metadata: String, increment_of: Option<Base>,
        rows: usize, numbers: usize, named: bool;
        optional dense: usize, is_compact: bool, sketches: Vec<Sketch>, slot_names: BTreeMap<u32, Vec<String>>,
    }
    Options for options::Options {
        reduction: Reduction, bits: u32, features: FeatureOptions, rule: Rule,
        costing: Option<Costing>, class_weights: Vec<ClassWeight>,
        cost_matrix: Option<Vec<Vec<f32>>>, cost_scale: Option<f32>, link: Link, seed: u64;
        optional learner: LearnerKind, keep_names: bool, cost_labels: Vec<ClassName>, network: Option<Network>,
        svm: Option<Svm>, relevance: bool,
    }
    Network for options::NetworkOptions { hidden: u32, learning_rate: f32; optional members: u32 }
    Svm for options::SvmOptions { c: f32 }
    FeatureOptions for example::FeatureOptions {
        hash_seed: u32, hash_all: bool, noconstant: bool, ignore: Vec<u8>, keep: Vec<u8>,
        ngram: Vec<GramSize>, skips: Vec<GramSize>, interactions: Interactions,
        cross_with_candidates: Vec<String>, leave_duplicate_interactions: bool,
        plain_number_bits: u32;
        optional words_only: bool, vw_hashing: bool, extensions_as_storage: bool,
        keeps_first_spelling: bool, sort_features: bool, ignore_linear: Vec<u8>, affixes: Vec<Affix>, spelling: Vec<u8>,
    }
    Affix for example::Affix { group: u8, length: u8, prefix: bool }
    Ftrl for options::Ftrl { alpha: f32, beta: f32 }
    GramSize for example::GramSize { group: Option<u8>, size: u32 }
    Rule for options::Rule {
        loss: Loss, quantile_tau: f32, learning_rate: f32, power_t: f32, initial_t: f32,
        adaptive: bool, normalized: bool, invariant: bool, l1: f32, l2: f32,
        min_prediction: Option<f32>, max_prediction: Option<f32>;
        optional average: bool, ftrl: Option<Ftrl>,
    }
    ClassWeight for options::ClassWeight { name: ClassName, weight: f32 }
    Base for learners::Base { examples: u64, fingerprint: Option<u32> }
    Costing for options::Costing { members: u32, max_weight: f32 }
    Column for table::Column {
        name: String, encoding: Option<Encoding>, kind: Option<Kind>, shared: bool;
        optional if_numbers: Option<Curve>, spelling: Spelling, keeps_widths: bool,
    }
    #[derive(Default)]
    Spelling for table::Spelling {
        has_thousands: bool;
        optional decimal: Option<Mark>, unit: Option<String>, order: Option<Order>, codes: Option<Codes>,
        offsets_to_utc: bool,
    }
    Curve for table::Curve {
        centre: f64, scale: f64, knots: Vec<f64>, marks_missing: bool;
        optional limits: Option<[f64; 2]>, codes: bool,
    }
    Sketch for model::Sketch { values: Vec<f64>, counts: Vec<u32>, repeats: u32 }
    Time for table::Time { trend: Option<Curve>, zone: Option<String> }
    Curves for table::Curves { each: Vec<Curve> }
    Text for table::Text {
        ngrams: u32, char_ngrams: Option<(u32, u32)>, lowercase: bool;
        optional idf: Option<table::Idf>, across_words: bool,
    }
    LabelState for reductions::LabelState { classes: Classes, counters: Counters }
    Counters for reductions::Counters {
        range: Bounds, examples: u64, importance: f64, cost_spread: f64, cost_size: f64,
        rate_factor: f32;
        optional weight_unit: Option<f32>, target_unit: Option<Unit>,
    }
    Unit for reductions::Unit { location: f64, scale: f32 }
    Bounds for options::Bounds { low: f32, high: f32 }
    Statistics for model::Statistics {
        loss: f64, importance: f64, examples: u64, skipped: u64, calibration: Calibration;
        optional priors: Option<Priors>, progress: Progress, marginals: Marginals,
    }
    #[derive(Default)]
    Progress for model::Progress { recent_loss: [f64; 2], log_loss: [f64; 2], recent_log_loss: [f64; 2] }
    #[derive(Default)]
    Marginals for model::Marginals { rows: u64, weight: f64, features: Packed }
    #[derive(Default)]
    Spread for model::Spread { rows: u64, predictions: [f64; 2], errors: [f64; 2], weights: Packed, total: f64, histogram: Packed }
    Priors for model::Priors { classes: Vec<[f64; 2]> }
    Calibration for model::Calibration {
        slopes: [f64; 16], weight: f64, samples: u64, histogram: Histogram;
        optional inverse_temperature: Option<f64>, spread: Spread,
    }
    Histogram for model::Histogram { nodes: Vec<[f64; 3]>, classes: Vec<f64>, weight: f64, squares: f64 }
    LaneTotals for learners::linear::LaneTotals { norm: f64, importance: f64, threshold: f64, factor: f64 }
}

enums! {
    Reduction for options::Reduction {
        Regression, Binary, Oaa, Woaa, Csoaa, Wap, LdfRegression, LdfClassifier, LdfPairs,
        MultilabelOaa,
    }
    #[derive(Default)]
    LearnerKind for options::LearnerKind { #[default] Online, LabelTree }
    Interactions for example::Interactions { Letters(terms: Vec<Vec<u8>>), Names(terms: Vec<Vec<String>>) }
    Loss for options::Loss { Squared, Logistic, Hinge, Quantile, Softmax, Poisson }
    Link for options::Link { Identity, Logistic, Glf1, Poisson }
    Layout for table::Layout { Columns(columns: Vec<Column>), Matrix(width: usize), Curves(curves: Curves) }
    Encoding for table::Encoding {
        Text(text: Text), Words, Category, Number, Vector, Curve(curve: Curve), Curves(curves: Curves),
        Time(time: Time),
    }
    Kind for table::Kind { One(scalar: Scalar), List(scalar: Scalar), Map }
    Scalar for table::Scalar { Boolean, Number, Text, Moment, Clock }
    Mark for table::Mark { Point, Comma }
    Order for table::Order { Dmy, Mdy, Ymd }
    Codes for table::Codes { Plain, Padded(digits: u32), Ragged }
    Policy for example::Policy { Open, Fixed, Named, Numbered, Signs }
    #[serde(untagged)]
    ClassName for example::ClassName { Boolean(value: bool), Integer(value: i64), Text(text: String) }
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Classes {
    policy: Policy,
    names: Vec<ClassName>,
}

impl Stored<example::Classes> for Classes {
    fn restore(self) -> example::Classes {
        example::Classes::new(self.policy.restore(), self.names.restore())
    }
    fn store(live: &example::Classes) -> Self {
        Self {
            policy: Policy::store(&live.policy()),
            names: live.names().iter().map(ClassName::store).collect(),
        }
    }
}
