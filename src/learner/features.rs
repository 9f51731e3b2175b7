//! An example as the learner reads it.

use std::ops::Range;

use super::Entry;

/// The most entries ahead that rows are requested from memory. Entry lists are padded by as much.
pub const PREFETCH_DISTANCE: usize = 320;

/// Entries and their values.
#[derive(Clone, Copy)]
pub struct Features<'a> {
    pub(super) entries: &'a [Entry],
    pub(super) values: &'a [f32],
    pub(super) ahead: &'a [Entry],
}

impl<'a> Features<'a> {
    /// Pairs `values` with `padded`, which has [`PREFETCH_DISTANCE`] more items. With
    /// `candidates`, a whole group is scored before any is learned, so rows are needed earlier.
    #[inline(always)]
    pub fn new(padded: &'a [Entry], values: &'a [f32], candidates: bool) -> Self {
        let ahead = &padded[if candidates { PREFETCH_DISTANCE } else { 96 }..][..values.len()];
        Self { entries: &padded[..values.len()], values, ahead }
    }

    /// Whether these are a whole example in which no row occurs twice.
    #[inline(always)]
    pub(super) fn are_distinct(self) -> bool {
        (0..).zip(self.entries).fold(0, |differ, (at, entry)| differ | entry.first ^ at) == 0
    }

    /// A part of the entries.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        let Self { entries, values, ahead } = self;
        Self {
            entries: &entries[range.clone()],
            values: &values[range.clone()],
            ahead: &ahead[range],
        }
    }
}
