//! A thread's buffers for what an update keeps between its two sweeps.

use crate::Result;
use crate::simd::{Line, WIDTH};

#[derive(Default)]
pub struct Scratch {
    /// A vector per entry of a bank, or per 16 dense columns.
    vectors: Vec<Line>,
    /// Three lists with a number per entry of a single learner.
    lists: [Vec<Line>; 3],
}

fn lengthen(lines: &mut Vec<Line>, len: usize) -> Result<()> {
    lines.try_reserve(len.saturating_sub(lines.len()))?;
    lines.resize(len.max(lines.len()), Line::default());
    Ok(())
}

impl Scratch {
    /// Room for this many vectors.
    pub(super) fn vectors(&mut self, count: usize) -> Result<&mut [[f32; WIDTH]]> {
        lengthen(&mut self.vectors, count)?;
        Ok(self.of_columns())
    }

    /// Makes room for a single learner's update of this many entries and vectors of columns.
    pub(super) fn reserve(&mut self, entries: usize, vectors: usize) -> Result<()> {
        lengthen(&mut self.vectors, vectors)?;
        // A whole vector may be read or written from the last entry on.
        self.lists.iter_mut().try_for_each(|list| lengthen(list, entries / WIDTH + 2))
    }

    #[inline(always)]
    pub(super) fn of_columns(&mut self) -> &mut [[f32; WIDTH]] {
        bytemuck::cast_slice_mut(&mut self.vectors)
    }

    #[inline(always)]
    pub(super) fn of_entries(&mut self) -> [&mut [f32]; 3] {
        let [a, b, c] = &mut self.lists;
        [bytemuck::cast_slice_mut(a), bytemuck::cast_slice_mut(b), bytemuck::cast_slice_mut(c)]
    }
}
