//! Vowpal Wabbit's text format, from a file or standard input, plain or compressed.

mod cache;
mod cache_chunk;
mod cache_form;
mod chain;
mod chunks;
mod counts;
mod derived;
mod features;
mod fields;
mod labels;
mod lines;
mod number;
mod packing;
mod shuffled;
mod source;
mod words;

pub use cache::Cached;
pub use cache_chunk::{decode_chunk, encode_chunk};
pub use chain::Chain;
pub use lines::parse;
pub use shuffled::ShuffledText;
pub use source::TextSource;

use crate::example::{FeatureOptions, LabelKind};

#[derive(Clone, Debug)]
pub struct Dialect {
    pub label_kind: LabelKind,
    /// Whether classes are names rather than numbers.
    pub named_classes: bool,
    /// Whether -1 is a class; in VW it means "no label".
    pub minus_one_is_class: bool,
    /// Hashing, and the namespaces to drop.
    pub features: FeatureOptions,
    pub keep_names: bool,
    /// Whether labels are also kept as they were written.
    pub keep_labels: bool,
}
