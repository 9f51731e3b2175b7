//! The order of a table's rows: folds, and shuffling within a window.

use std::ops::Range;

use crate::random;

/// A table of up to this many rows is shuffled as a whole, and a larger one window by window.
pub const MOST_ROWS_AT_ONCE: u64 = 1 << 18;
/// In a larger table, reading a single row would miss the cache in every column. So runs of
/// `RUN_ROWS` consecutive rows are shuffled, and then the rows within each `MIXED_RUNS` runs.
const RUN_ROWS: u64 = 32;
const MIXED_RUNS: usize = 256;

/// Ranges of rows, and a permutation of the positions of all those rows. Empty means in order.
pub type Selection = (Vec<Range<u64>>, Vec<u16>);

/// A part of a table: some rows, or all the others. A group goes with its first row.
pub struct Fold {
    /// In ascending order.
    pub rows: Vec<u64>,
    /// Whether the fold is the complement of `rows`.
    pub others: bool,
}

impl Fold {
    pub(super) fn within(&self, range: Range<u64>) -> impl Iterator<Item = u64> {
        let mut listed = &self.rows[self.rows.partition_point(|&row| row < range.start)..];
        range.filter(move |row| {
            let is_listed = listed.first() == Some(row);
            listed = &listed[usize::from(is_listed)..];
            is_listed != self.others
        })
    }
}

/// The rows of a window that are still to come.
#[derive(Default)]
pub struct Shuffled {
    /// Runs of consecutive rows, taken from the end.
    runs: Vec<Range<u64>>,
    sequence: u64,
    /// Single rows, taken from the end before any more runs.
    rows: Vec<u64>,
}

impl Shuffled {
    pub fn in_runs(blocks: &[Range<u64>], sequence: u64) -> Self {
        let runs_of = |block: &Range<u64>| {
            let (firsts, end) = (block.clone().step_by(RUN_ROWS as usize), block.end);
            firsts.map(move |first| first..end.min(first + RUN_ROWS))
        };
        let mut runs: Vec<_> = blocks.iter().flat_map(runs_of).collect();
        random::shuffle(&mut runs, sequence);
        Self { runs, sequence, rows: Vec::new() }
    }

    /// These rows one by one, in their order unless there is a `sequence`.
    pub fn of(rows: impl Iterator<Item = u64>, sequence: Option<u64>) -> Self {
        let mut rows: Vec<_> = rows.collect();
        match sequence {
            Some(sequence) => random::shuffle(&mut rows, sequence),
            None => rows.reverse(),
        }
        Self { rows, ..Self::default() }
    }

    /// About `wanted` rows, or `MIXED_RUNS` whole runs if those have at most 16 times as many.
    pub fn next(&mut self, wanted: usize) -> Selection {
        if self.rows.is_empty() {
            let runs = self.runs.split_off(self.runs.len().saturating_sub(MIXED_RUNS));
            let mut order: Vec<u16> = (0..runs.iter().cloned().flatten().count() as u16).collect();
            random::shuffle(&mut order, random::sequence(self.sequence, self.runs.len() as u64));
            if 16 * wanted >= order.len() {
                return (runs, order);
            }
            let rows: Vec<u64> = runs.into_iter().flatten().collect();
            self.rows = order.iter().rev().map(|&at| rows[usize::from(at)]).collect();
        }
        let rows = self.rows.drain(self.rows.len().saturating_sub(wanted)..).rev();
        (rows.map(|row| row..row + 1).collect(), Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_a_permutation_whatever_the_size_of_jobs() {
        let listed = |wanted: usize| {
            let (mut shuffled, mut all) =
                (Shuffled::in_runs(&[0..1024, 1024..300_001], 7), Vec::new());
            while all.len() < 300_001 {
                let (runs, order) = shuffled.next(wanted);
                let rows: Vec<u64> = runs.into_iter().flatten().collect();
                all.extend(
                    (0..rows.len()).map(|nth| rows[order.get(nth).map_or(nth, |&at| at.into())]),
                );
            }
            assert!(shuffled.next(wanted).0.is_empty());
            all
        };
        let mut rows = listed(4096);
        assert!(rows == listed(100) && !rows[..100].is_sorted());
        rows.sort_unstable();
        assert!(rows.into_iter().eq(0..300_001));
    }
}
