//! The core of leveret: reductions to one hashed, sparse, online linear learner.
//!
//! Data flows one way. [`input`] turns bytes or columns into hashed [`example`]s, a reduction in
//! [`reductions`] turns their labels into targets for the [`learner`], and [`train`] runs those
//! stages on threads over a [`model::Model`].

pub mod error;
pub mod example;
pub mod files;
pub mod input;
pub mod learner;
pub mod limits;
pub mod math;
pub mod memory;
pub mod model;
pub mod options;
pub mod pruned;
mod random;
pub mod reductions;
pub mod simd;
pub mod train;
pub mod tree;
pub mod vw;

#[cfg(feature = "python")]
mod bindings;

pub use error::{Error, Result};
