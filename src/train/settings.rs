//! What belongs to one run rather than to the model.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde::Deserialize;

use crate::example::Parsed;
use crate::reductions::Wanted;

#[derive(Clone, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Settings {
    /// The number of threads; `None` is all cores that the process may use.
    pub threads: Option<usize>,
    pub passes: u32,
    /// The passes over the same input that earlier runs made.
    pub passes_before: u32,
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
    /// In a test, take a label that the model cannot use for a placeholder, and answer anyway.
    pub placeholders: bool,
    /// In a test, the labels to answer with, if the learner searches for them.
    pub wanted: Wanted,
    /// Whether a batch learner shuffles its rows. For an online one, that is up to the source.
    pub shuffle: bool,
    /// The bytes of memory beyond which a batch learner keeps its rows on disk.
    pub memory_budget: usize,
    pub checkpoint: Option<Checkpoint>,
}

impl Default for Settings {
    fn default() -> Self {
        Self {
            threads: None,
            passes: 1,
            passes_before: 0,
            decay: 1.0,
            holdout: None,
            early_terminate: 3,
            examples: None,
            skip_bad: false,
            placeholders: false,
            wanted: Wanted::default(),
            shuffle: true,
            memory_budget: 1 << 31,
            checkpoint: None,
        }
    }
}

/// Where the model is saved while it trains, and how often.
#[derive(Clone, Debug, Deserialize)]
pub struct Checkpoint {
    pub path: PathBuf,
    /// The number of examples learned between saves.
    pub every: u64,
}

/// The threads asked for, or else the cores that the process may use.
pub(super) fn thread_count(threads: Option<usize>) -> usize {
    // Asking reads several files, which is too slow for a call that predicts one row.
    static CORES: OnceLock<usize> = OnceLock::new();
    threads.unwrap_or_else(|| {
        *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
    })
}

/// Which examples are held out, by line number, or by block number where there are blocks.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Holdout {
    /// Every nth example.
    Period(u64),
    /// All examples after the nth.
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
