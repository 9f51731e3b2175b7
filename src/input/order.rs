//! Shuffling input that may not fit in memory, one window of rows at a time.

use std::ops::Range;

use crate::random;

/// Rows are stored and fetched in blocks of this many consecutive rows.
pub const BLOCK_ROWS: u64 = 1 << 10;
/// The blocks in a window: as many as hold `WINDOW_CELLS` cells, within this range.
const WINDOW_BLOCKS: std::ops::RangeInclusive<u64> = 64..=512;
const WINDOW_CELLS: u64 = 1 << 24;

/// The windows of one pass. Each is a list of blocks, in ascending order.
///
/// Shuffled, a window takes one block from each stretch of the input. So however the input is
/// sorted, every window is a fair sample of it.
pub struct Windows {
    rows: u64,
    count: u64,
    size: u64,
    next: u64,
    sequence: Option<u64>,
}

impl Windows {
    /// For `rows` rows of `width` cells each. Without a random `sequence` they stay in order.
    pub fn new(rows: u64, width: usize, sequence: Option<u64>) -> Self {
        let fitting = WINDOW_CELLS / BLOCK_ROWS / width.max(1) as u64;
        let size = fitting.clamp(*WINDOW_BLOCKS.start(), *WINDOW_BLOCKS.end());
        Self { rows, count: rows.div_ceil(BLOCK_ROWS * size), size, next: 0, sequence }
    }
}

impl Iterator for Windows {
    /// The rows of its blocks, and the sequence by which to shuffle them.
    type Item = (Vec<Range<u64>>, Option<u64>);

    fn next(&mut self) -> Option<Self::Item> {
        let Self { rows, count, size, next, sequence } = *self;
        if next == count {
            return None;
        }
        self.next += 1;
        let block = |nth: u64| match sequence {
            Some(sequence) => {
                nth * count + (random::sequence(sequence, nth) % count + next) % count
            }
            None => next * size + nth,
        };
        let firsts = (0..size).map(|nth| block(nth) * BLOCK_ROWS).filter(|&first| first < rows);
        let blocks = firsts.map(|first| first..rows.min(first + BLOCK_ROWS)).collect();
        Some((blocks, sequence.map(|sequence| random::sequence(!sequence, next))))
    }
}

/// The sequence of draws that shuffles one pass. The top bit keeps it apart from Costing's.
pub fn sequence_of_pass(seed: u64, pass: u32) -> u64 {
    random::sequence(seed, 1 << 63 | u64::from(pass))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn windows_cover_every_row_once_and_each_spans_the_input() {
        let windows: Vec<_> = Windows::new(3_000_001, 5, Some(7)).map(|own| own.0).collect();
        assert!(
            windows.iter().all(|own| own[0].start < 9999 && own.last().unwrap().end > 2_980_000)
        );
        let mut blocks = windows.concat();
        blocks.sort_by_key(|block| block.start);
        assert!(blocks.into_iter().flatten().eq(0..3_000_001));
    }
}
