//! An example as a bank reads it.

use std::ops::Range;

use crate::{Result, limits};

/// How many entries ahead rows are requested from memory. Lists of rows are padded by as much.
pub const PREFETCH_DISTANCE: usize = 96;

/// The entries of an example: a row and a value each.
#[derive(Clone, Copy)]
pub struct Features<'a> {
    pub(super) rows: &'a [u32],
    /// For each entry, the position in its example of the first one with its row. Entries that
    /// share a row share a rate, which is kept at that position between the two sweeps.
    pub(super) firsts: &'a [u32],
    pub(super) values: &'a [f32],
    /// Rows that come later.
    pub(super) ahead: &'a [u32],
    pub all_ones: bool,
}

impl<'a> Features<'a> {
    /// Pairs `values` with `padded`, which has [`PREFETCH_DISTANCE`] more rows.
    #[inline(always)]
    pub fn new(padded: &'a [u32], values: &'a [f32]) -> Self {
        let ahead = &padded[PREFETCH_DISTANCE..][..values.len()];
        let rows = &padded[..values.len()];
        Self { rows, firsts: rows, values, ahead, all_ones: false }
    }

    /// Sets the `firsts` that [`Repeats`] found. An empty list changes nothing.
    pub fn with_firsts(self, firsts: &'a [u32]) -> Self {
        Self { firsts: firsts.get(..self.rows.len()).unwrap_or(self.firsts), ..self }
    }

    /// Replaces the rows to prefetch. An empty list changes nothing.
    pub fn with_ahead(self, ahead: &'a [u32]) -> Self {
        Self { ahead: if ahead.is_empty() { self.ahead } else { ahead }, ..self }
    }

    /// Whether these are a whole example in which no row occurs twice.
    #[inline(always)]
    pub(super) fn are_distinct(self) -> bool {
        (0..).zip(self.firsts).fold(0, |differ, (at, first)| differ | first ^ at) == 0
    }

    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        // Equal lengths let one bounds check serve all.
        let (Self { rows, firsts, values, ahead, all_ones }, len) = (self, self.rows.len());
        Self {
            rows: &rows[range.clone()],
            firsts: &firsts[..len][range.clone()],
            values: &values[..len][range.clone()],
            ahead: &ahead[..len][range],
            all_ones,
        }
    }
}

/// Finds the entries of an example that share a row.
#[derive(Default)]
pub struct Repeats {
    /// For each row, the stamp of its first entry in the latest example that had it.
    seen: Vec<u32>,
    /// The number of entries seen so far.
    stamp: u32,
}

impl Repeats {
    pub fn reserve(&mut self, rows: usize) -> Result<()> {
        self.seen.try_reserve(rows.saturating_sub(self.seen.len()))?;
        self.seen.resize(rows.max(self.seen.len()), 0);
        Ok(())
    }

    /// Fills `firsts` for the example with these rows.
    #[inline]
    pub fn find(&mut self, rows: &[u32], firsts: &mut [u32]) {
        if self.stamp > u32::MAX - 2 * limits::FEATURES as u32 {
            self.seen.fill(0);
            self.stamp = 0;
        }
        // From 1, so that a fresh row looks long unseen.
        let (seen, stamp) = (&mut self.seen[..], self.stamp + 1);
        for (at, (first, &row)) in firsts.iter_mut().zip(rows).enumerate() {
            // A stamp from before this example wraps around to a huge distance.
            *first = seen[row as usize].wrapping_sub(stamp).min(at as u32);
            seen[row as usize] = stamp + *first;
        }
        self.stamp += rows.len() as u32;
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn repeats_point_at_their_first_entry() {
        let (mut repeats, mut firsts) = (super::Repeats::default(), [0; 4]);
        repeats.reserve(4).unwrap();
        repeats.find(&[1, 2, 1, 2], &mut firsts);
        assert_eq!(firsts, [0, 1, 0, 1]);
        repeats.stamp = u32::MAX - 3;
        repeats.find(&[2, 3, 1, 3], &mut firsts);
        assert_eq!(firsts, [0, 1, 2, 1]);
    }
}
