//! The online linear learner. It knows targets and importances, but no kind of label.
//!
//! An [`Index`](super::Index) gives each slot a row on first use. A [`Bank`] holds, for every row,
//! the state of 16 lanes side by side, or of a single one. Banks share nothing, so each can be
//! trained on its own thread. [`Online`] is the whole learner, with any hidden layer beside it.

mod average;
mod bank;
mod compact;
mod features;
mod ftrl;
mod indexing;
mod merge;
mod names;
mod online;
mod places;
mod predict;
mod row;
mod score;
mod single;
mod stored;
mod sweeps;
mod training;
mod weights;

#[cfg(test)]
mod tests;

pub use average::Average;
pub use bank::{LaneTotals, Slot};
pub use indexing::Indexed;
pub use online::Online;
pub use row::MAX_WEIGHT;
pub use sweeps::Rates;
pub use training::Shard;

use self::bank::Bank;
pub(super) use self::compact::Compact;
use self::features::{Features, PREFETCH_DISTANCE, Repeats};
use self::names::Names;
use self::sweeps::{Learner, Sweep};
use self::weights::{Banks, Weights};

/// A sum of squared gradients that is set from outside the update rule stays within these bounds,
/// so that it counts as used and later gradients cannot overflow it.
pub const SUMS: (f32, f32) = (1e-27, 1e37);
