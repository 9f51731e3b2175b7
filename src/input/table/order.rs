//! Shuffling the rows of a table in memory.

use std::ops::Range;

use crate::{Result, random};

/// A row of a larger table with several columns would be a cache miss in each of them.
const MOST_ROWS_ONE_BY_ONE: u64 = 1 << 18;
const BLOCK_ROWS: u64 = 32;
const WINDOW_BLOCKS: usize = 256;

/// Some rows: runs of neighbours, and their order by position among all of them. An empty order
/// takes them as they come.
pub type Selection = (Vec<Range<u64>>, Vec<u16>);

/// A part of a table's rows, for validation: one of `count` folds, or all the others.
#[derive(Clone, Copy, serde::Deserialize)]
pub struct Fold {
    number: u64,
    count: u64,
    others: bool,
}

impl Fold {
    /// A hashed choice, so that data with a period cannot line up with it.
    pub(super) fn has(self, row: u64) -> bool {
        (random::mix(!row).checked_rem(self.count) == Some(self.number)) != self.others
    }
}

/// The rows of a pass that are still to come.
///
/// A large table is cut into blocks of neighbouring rows. The blocks are shuffled, and then the
/// rows within each window of blocks.
pub struct Shuffled {
    /// The first rows of the blocks, last first.
    blocks: Vec<u64>,
    block_rows: u64,
    rows: u64,
    sequence: u64,
    /// What is left of a window that is handed out in parts, last first.
    rest: Vec<u64>,
}

impl Shuffled {
    pub fn new(rows: u64, columns: usize, sequence: u64) -> Result<Self> {
        let block_rows = if rows > MOST_ROWS_ONE_BY_ONE && columns > 2 { BLOCK_ROWS } else { 1 };
        let mut blocks = Vec::new();
        blocks.try_reserve_exact(rows.div_ceil(block_rows) as usize)?;
        blocks.extend((0..rows).step_by(block_rows as usize));
        random::shuffle(&mut blocks, sequence);
        Ok(Self { blocks, block_rows, rows, sequence, rest: Vec::new() })
    }

    /// These rows one by one, in their order unless there is a `sequence`.
    pub fn of(rows: impl DoubleEndedIterator<Item = u64>, sequence: Option<u64>) -> Self {
        let mut blocks: Vec<_> = rows.rev().collect();
        sequence.inspect(|&sequence| random::shuffle(&mut blocks, sequence));
        Self { blocks, block_rows: 1, rows: 0, sequence: 0, rest: Vec::new() }
    }

    /// About `wanted` rows, or a whole window if that is not many times more.
    pub fn next(&mut self, wanted: usize) -> Selection {
        let last = |list: &mut Vec<u64>, count: usize| {
            list.drain(list.len().saturating_sub(count)..).rev().collect::<Vec<_>>()
        };
        if self.block_rows > 1 && self.rest.is_empty() {
            let firsts = last(&mut self.blocks, WINDOW_BLOCKS);
            let runs: Vec<_> =
                firsts.iter().map(|&first| first..self.rows.min(first + BLOCK_ROWS)).collect();
            let mut order: Vec<u16> = (0..runs.iter().cloned().flatten().count() as u16).collect();
            random::shuffle(&mut order, random::sequence(self.sequence, self.blocks.len() as u64));
            if 16 * wanted >= order.len() {
                return (runs, order);
            }
            let rows: Vec<u64> = runs.into_iter().flatten().collect();
            self.rest = order.iter().rev().map(|&at| rows[usize::from(at)]).collect();
        }
        let rows =
            last(if self.block_rows > 1 { &mut self.rest } else { &mut self.blocks }, wanted);
        (rows.into_iter().map(|row| row..row + 1).collect(), Vec::new())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_order_is_a_permutation_whatever_the_size_of_jobs() {
        let listed = |wanted: usize| {
            let (mut shuffled, mut all) = (Shuffled::new(300_001, 3, 7).unwrap(), Vec::new());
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
