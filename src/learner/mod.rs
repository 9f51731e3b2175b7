//! The online linear learner, and the hidden layer that may be added to it.
//! It knows targets and importances, but no kind of label.
//!
//! An [`Index`] gives each slot a row on first use. A [`Bank`] holds, for every row, the state of
//! [`WIDTH`] learners side by side, or of a single one. Banks share nothing, so each can be
//! trained on its own thread.

mod bank;
mod features;
mod ftrl;
mod index;
mod loss;
pub mod network;
mod places;
mod row;
mod rule;
mod score;
mod single;
mod sweeps;
mod weights;

#[cfg(test)]
mod tests;

pub use crate::simd::WIDTH;
pub use bank::{Bank, LaneTotals, Slot};
pub use features::{Features, PREFETCH_DISTANCE, Repeats};
pub use ftrl::Ftrl;
pub use index::Index;
pub use loss::Loss;
pub use row::MAX_WEIGHT;
pub use rule::{Bounds, Rule, Schedule};
pub use sweeps::{Goal, Learner, Rates, Sweep};
pub use weights::{Banks, Shard, Weights};
