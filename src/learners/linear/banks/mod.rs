//! Learners with the classes as vector lanes: the state of 16 side by side, row by row.

mod features;
mod places;
mod score;
mod sweeps;

use std::ops::Range;

pub use features::{Features, PREFETCH_DISTANCE, Repeats};
pub use sweeps::Learner;

use self::places::Places;
use super::{Slot, Totals};
use crate::Result;
use crate::memory::Pages;
use crate::options::Rule;
use crate::simd::WIDTH;

/// A row's weights, then its squared-gradient sums.
type Cell = [[f32; WIDTH]; 2];

/// [`WIDTH`] independent learners over the same rows.
pub struct Bank {
    cells: Pages<Cell>,
    /// Absent while scales are [implied](Slot::new), which saves a third of the memory.
    scales: Option<Pages<[f32; WIDTH]>>,
    pub(super) totals: Totals<WIDTH>,
    /// Set in a lazy bank. Otherwise a row's cell has the row's own number.
    places: Option<Places>,
}

fn implied_scales(rule: &Rule, sums: &[f32; WIDTH]) -> [f32; WIDTH] {
    sums.map(|sum| Slot::new(rule, 0.0, sum, None).inverse_scale)
}

impl Bank {
    /// Learners that have seen nothing. If `lazy`, a row takes memory only once it is updated.
    pub fn new(rows: usize, lazy: bool) -> Result<Self> {
        let places = lazy.then(|| Places::new(rows)).transpose()?;
        Ok(Self { cells: Pages::zeroed(rows)?, scales: None, totals: Totals::FRESH, places })
    }

    #[inline]
    fn cell_of(&self, row: usize) -> usize {
        self.places.as_ref().map_or(row, |places| places.cells[row] as usize)
    }

    /// The cells that the first `rows` rows may have.
    fn cells_in_use(&self, rows: usize) -> usize {
        self.places.as_ref().map_or(rows, |places| places.count as usize)
    }

    /// Makes room for `rows` rows, and for scales if `scaled`. Only the first `used` are in use.
    pub fn grow(&mut self, rule: &Rule, used: usize, rows: usize, scaled: bool) -> Result<()> {
        // Scales first: should the cells fail to grow, there is still a scale for each.
        self.scales.iter_mut().try_for_each(|scales| scales.grow(rows))?;
        self.cells.grow(rows)?;
        self.places.iter_mut().try_for_each(|places| places.cells.grow(rows))?;
        let used = self.cells_in_use(used);
        if self.scales.is_none() && scaled {
            let mut scales = Pages::zeroed(self.cells.len())?;
            for (scales, [_, sums]) in scales.iter_mut().zip(self.cells.iter()).take(used) {
                *scales = implied_scales(rule, sums);
            }
            self.scales = Some(scales);
        }
        Ok(())
    }

    /// Writes to the pages of rows that are still all zeros. A page that is read first has to be
    /// mapped twice, and on many kernels stops being huge.
    pub fn claim(&mut self, fresh: Range<usize>) {
        if let Some(places) = &mut self.places {
            return fresh.step_by(256).for_each(|row| places.cells[row] = 0);
        }
        for row in fresh.step_by(1024 / size_of::<Cell>()) {
            self.cells[row][0][0] = 0.0;
            self.scales.iter_mut().for_each(|scales| scales[row][0] = 0.0);
        }
    }

    /// Copies the lanes of one row from `first` on.
    #[inline]
    pub fn read_row(&self, rule: &Rule, row: usize, first: usize, out: &mut [Slot]) {
        let row = self.cell_of(row);
        let [weights, sums] = &self.cells[row];
        for ((slot, &weight), &sum) in out.iter_mut().zip(&weights[first..]).zip(&sums[first..]) {
            *slot = Slot::new(rule, weight, sum, None);
        }
        for (slot, &inverse) in
            out.iter_mut().zip(self.scales.iter().flat_map(|own| &own[row][first..]))
        {
            slot.inverse_scale = inverse;
        }
    }

    /// Overwrites the first lanes of one row. Scales are dropped if the bank stores none.
    #[inline]
    pub fn write_row(&mut self, row: usize, slots: &[Slot]) {
        let row = match &mut self.places {
            Some(places)
                if places.cells[row] == 0 && slots.iter().all(|slot| *slot == Slot::default()) =>
            {
                return;
            }
            Some(places) => places.make(row),
            None => row,
        };
        let [weights, sums] = &mut self.cells[row];
        for ((slot, weight), sum) in slots.iter().zip(weights).zip(sums) {
            (*weight, *sum) = (slot.weight, slot.sum);
        }
        if let Some(scales) = &mut self.scales {
            for (slot, inverse) in slots.iter().zip(&mut scales[row]) {
                *inverse = slot.inverse_scale;
            }
        }
    }

    /// Whether any of the first `used` rows has a scale that its sum does not imply.
    pub fn has_own_scales(&self, rule: &Rule, used: usize) -> bool {
        let rows = self.scales.iter().flat_map(|scales| scales.iter().zip(self.cells.iter()));
        rows.take(self.cells_in_use(used))
            .any(|(scales, [_, sums])| *scales != implied_scales(rule, sums))
    }
}
