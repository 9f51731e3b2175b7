//! Cells made on first update. With many classes, most rare features never move most banks.

use super::Features;
use crate::Result;
use crate::memory::Pages;

/// The cell of each row in one bank. Cell 0 stands for all rows without one, and stays zero.
pub struct Places {
    pub(super) cells: Pages<u32>,
    /// The cells made, counting cell 0.
    pub(super) count: u32,
}

impl Places {
    pub fn new(rows: usize) -> Result<Self> {
        Ok(Self { cells: Pages::zeroed(rows)?, count: 1 })
    }

    /// The cell of a row, made if need be.
    #[inline(always)]
    pub fn make(&mut self, row: usize) -> usize {
        let cell = &mut self.cells[row];
        let fresh = *cell == 0 && row > 0;
        *cell = std::hint::select_unpredictable(fresh, self.count, *cell);
        self.count += u32::from(fresh);
        *cell as usize
    }

    /// The cells that the features to come have by now, all at once so that their loads overlap.
    pub fn find_ahead(&self, features: Features) -> Vec<u32> {
        let cells = &self.cells[..];
        features.ahead.iter().map(|&row| cells[row as usize]).collect()
    }

    #[inline]
    pub fn find<'a>(&self, features: Features<'a>, buffer: &'a mut Vec<u32>) -> Features<'a> {
        let cells = &self.cells[..];
        buffer.clear();
        buffer.extend(features.rows.iter().map(|&row| cells[row as usize]));
        Features { rows: buffer, ..features }
    }
}
