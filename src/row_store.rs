//! Encoded rows that can be read again in any order, so that nothing is tokenised or hashed twice.

use bytemuck::Pod;

use crate::Result;
use crate::memory::{Spool, Spooled};

/// Rows of items, end to end: in memory up to a budget, and beyond it in a temporary file.
pub struct RowStore<T> {
    items: Spooled<T>,
    starts: Vec<usize>,
}

pub struct RowWriter<T> {
    items: Spool<T>,
    starts: Vec<usize>,
}

impl<T: Pod> RowWriter<T> {
    /// No rows yet. Their items may take this many bytes of memory.
    pub fn new(budget: usize) -> Self {
        Self { items: Spool::new(budget), starts: vec![0] }
    }

    pub fn push(&mut self, row: &[T]) -> Result<()> {
        self.items.extend(row)?;
        self.starts.try_reserve(1)?;
        self.starts.push(self.items.count());
        Ok(())
    }

    pub fn finish(self) -> Result<RowStore<T>> {
        Ok(RowStore { items: self.items.finish()?, starts: self.starts })
    }
}

impl<T: Pod> RowStore<T> {
    #[inline(always)]
    pub fn get(&self, row: usize) -> &[T] {
        &self.items[self.starts[row]..self.starts[row + 1]]
    }
}
