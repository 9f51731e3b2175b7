//! The hashed form that every input takes.
//!
//! An input fills a [`Parsed`] with labels and the features as written. An [`Expander`] then adds
//! n-grams, the constant and interactions, which gives the [`Batch`] that the learner reads.

mod batch;
mod classes;
mod cross;
mod crossing;
mod dense;
mod expand;
mod hash;
mod label;
mod options;
mod parsed;
mod ragged;
mod terms;

pub use batch::Batch;
pub use classes::{ClassName, Classes, Policy};
pub use dense::{DenseColumns, DenseRow, Repeated, Split};
pub use expand::Expander;
pub use hash::{CONSTANT, Hasher, extend_ngram, murmur3, murmur3_lane, murmur3_short, trim};
pub use label::LabelKind;
pub use options::{Affix, FeatureOptions, GramSize, Interactions};
pub use parsed::{ClassKind, Fault, Parsed};
pub use ragged::{Offsets, Strings};
