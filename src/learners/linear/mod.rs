//! The online linear learner. It knows targets and importances, but no kind of label.
//!
//! Its state lies in one of two ways, so that vector instructions always have work for every lane:
//!
//! - A [`Bank`] has 16 classes as lanes. An [`Index`](super::Index) gives each slot a row in all
//!   banks. That suits many classes over sparse features.
//! - A [`Single`] has the features as lanes, and finds a slot's state without an index. That suits
//!   one output, and any number of classes over dense columns.
//!
//! Neither shares anything with its neighbours, so they can be trained on separate threads.
//! [`Online`] is the whole learner, with any hidden layer beside it.

mod arranging;
mod average;
mod banks;
mod compact;
mod indexing;
mod merge;
mod names;
mod online;
mod predict;
mod scratch;
mod single;
mod slot;
mod stored;
mod totals;
mod training;
mod update;
mod weights;

#[cfg(test)]
mod tests;

pub use average::Average;
pub use indexing::Indexed;
pub use merge::Part;
pub use online::Online;
pub use scratch::Scratch;
pub use slot::{MAX_WEIGHT, SUMS, Slot};
pub use totals::LaneTotals;
pub use training::Shard;

use self::banks::{Bank, Features, PREFETCH_DISTANCE, Repeats};
pub(super) use self::compact::Compact;
use self::names::Names;
use self::single::Single;
use self::slot::Place;
use self::totals::{Sweep, Totals};
use self::weights::{Learners, Weights};
