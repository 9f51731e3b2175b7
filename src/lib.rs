//! The core of leveret: reductions to hashed, sparse learners.
//!
//! Data flows one way. [`input`] turns bytes or columns into hashed [`example`]s, one of the
//! [`reductions`] turns their labels into targets for one of the [`learners`], and [`train`] runs
//! those stages on threads over a [`model::Model`].

mod bytes;
pub mod error;
pub mod example;
pub mod files;
pub mod input;
pub mod learners;
pub mod limits;
pub mod math;
pub mod memory;
pub mod model;
pub mod options;
pub mod pruned;
mod random;
pub mod reductions;
pub mod row_store;
pub mod simd;
pub mod train;
pub mod vw;
pub mod workers;

#[cfg(feature = "python")]
mod bindings;

pub use error::{Error, Result};
