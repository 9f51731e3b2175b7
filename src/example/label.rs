//! The kinds of label, each with its form in VW text.

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum LabelKind {
    /// `number [importance [initial]]`
    Number,
    /// `class [importance [initial]]`
    Binary,
    /// `class [importance]`
    Class,
    /// `class[:cost] class[:cost] ...`
    Costs,
    /// `shared`, or one `id[:cost]` per line of a block.
    Candidates,
    /// `0,3,7`: any number of classes.
    Set,
}

impl LabelKind {
    /// Whether each class has a learner of its own; otherwise there is one output.
    pub fn is_per_class(self) -> bool {
        matches!(self, Self::Class | Self::Costs | Self::Set)
    }

    pub fn is_one_class(self) -> bool {
        matches!(self, Self::Binary | Self::Class)
    }

    pub fn has_candidates(self) -> bool {
        self == Self::Candidates
    }
}
