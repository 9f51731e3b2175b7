//! Stated limits. Input past one is refused before the memory for it is taken.

/// Bytes in one line of text, or in one multi-line block.
pub const EXAMPLE_BYTES: usize = 64 << 20;
/// Features in one example, after n-grams and interactions.
pub const FEATURES: usize = 1 << 24;
/// Candidates in one block or group.
pub const CANDIDATES: usize = 1 << 20;
/// Classes, times the number of Costing members.
pub const CLASSES: usize = 1 << 18;
/// Log2 of the slots per class.
pub const BITS: u32 = 32;
/// Namespaces in one interaction.
pub const TERM_LENGTH: usize = 16;
/// Interactions that the wildcards of one example stand for.
pub const TERMS: usize = 1 << 18;
/// Length of an n-gram.
pub const NGRAM: u32 = 10;
/// Skips within an n-gram.
pub const SKIPS: u32 = 8;
/// Bytes in a model file's header.
pub const HEADER_BYTES: usize = 256 << 20;
/// Worker threads.
pub const THREADS: usize = 1024;
/// Knots of one curve.
pub const KNOTS: usize = 1024;
/// Units of a hidden layer.
pub const HIDDEN: usize = 1 << 16;
/// Labels of a label tree.
pub const LABELS: usize = 1 << 23;
/// Feature names that are kept for one slot, where several collide.
pub const NAMES_PER_SLOT: usize = 8;
