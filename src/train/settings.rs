//! What belongs to one run rather than to the model.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Deserialize;

use crate::example::Parsed;

/// The settings of a run.
#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The number of threads; `None` is all cores that the process may use.
    pub threads: Option<usize>,
    /// Passes over the input.
    pub passes: u32,
    /// The factor on the learning rate after each of several passes.
    pub decay: f32,
    /// The examples kept from training.
    pub holdout: Option<Holdout>,
    /// Passes without a better holdout loss after which training stops.
    pub early_terminate: u32,
    /// The most examples to read per pass.
    pub examples: Option<u64>,
    /// Skip and count bad examples instead of stopping.
    pub skip_bad: bool,
    /// Save the model to this path after every so many examples learned.
    pub checkpoint: Option<(PathBuf, u64)>,
    /// Where answers go.
    pub predictions: Option<PathBuf>,
    /// Where raw scores go.
    pub raw_predictions: Option<PathBuf>,
    /// What an answer looks like.
    pub form: Form,
    /// When rows of the progress table are printed, if at all.
    pub progress: Option<Interval>,
    /// Print each example's features and weights.
    pub audit: bool,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: None,
            passes: 1,
            decay: 1.0,
            holdout: None,
            early_terminate: 3,
            examples: None,
            skip_bad: false,
            checkpoint: None,
            predictions: None,
            raw_predictions: None,
            form: Form::Answer,
            progress: None,
            audit: false,
        }
    }
}

/// The cores that the process may use.
pub fn default_threads() -> usize {
    // Asking reads several files, which is too slow for a call that predicts one row.
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

/// Which examples are held out, by line number, or by block number where there are blocks.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holdout {
    /// Every so many.
    Period(u64),
    /// All after so many.
    After(u64),
}

impl Holdout {
    /// `block` is the example's number in the pass, from 1, if examples are blocks.
    pub(super) fn covers(self, parsed: &Parsed, example: usize, block: Option<u64>) -> bool {
        let number = block.unwrap_or(parsed.places[example]);
        match self {
            Self::Period(period) => number.is_multiple_of(period),
            Self::After(last) => number > last,
        }
    }
}

/// What the prediction file has for an example.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// The number, class or candidate.
    Answer,
    /// Every class's score.
    Scores,
    /// Every class's or candidate's probability.
    Probabilities,
    /// The candidates from best to worst.
    Rank,
}

/// How the importance at which the next progress row is due moves on.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interval {
    /// By adding.
    Add(f64),
    /// By multiplying.
    Multiply(f64),
}
