//! The state of `N` learners, row by row.

use std::ops::Range;

use super::places::Places;
use crate::Result;
use crate::memory::Pages;
use crate::options::Rule;

/// A row's weights, then its squared-gradient sums.
pub type Cell<const N: usize> = [[f32; N]; 2];

/// What one learner holds for one slot. All zeros until its first update.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Slot {
    /// The stored weight; see [`LaneTotals::effective`].
    pub weight: f32,
    /// The sum of squared gradients, in units of the scale squared. That keeps it within f32 for
    /// features of any size, and saves a division per update.
    pub sum: f32,
    /// One over the feature's largest magnitude so far. Under FTRL, z.
    pub inverse_scale: f32,
}

/// What one learner holds apart from its slots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaneTotals {
    /// The importance-weighted sum of the examples' squared normalised lengths.
    pub norm: f64,
    /// The importance of those examples.
    pub importance: f64,
    /// The l1 shrinkage that has yet to be applied to the stored weights.
    pub threshold: f64,
    /// The l2 decay that has yet to be applied to the stored weights.
    pub factor: f64,
}

impl LaneTotals {
    /// The weight after pending penalties: factor × sign(w) × max(0, |w| - threshold).
    pub fn effective(&self, stored: f32) -> f32 {
        self.factor as f32 * (stored.abs() - self.threshold as f32).max(0.0).copysign(stored)
    }
}

/// [`LaneTotals`] of `N` learners, laid out for vectors.
#[derive(Clone, Copy)]
pub(super) struct Totals<const N: usize> {
    pub norm: [f64; N],
    pub importance: [f64; N],
    pub threshold: [f64; N],
    pub factor: [f64; N],
}

/// `N` independent learners over the same rows.
pub struct Bank<const N: usize> {
    pub(super) cells: Pages<Cell<N>>,
    /// Absent while every value learned has been 1, as in most text: a scale is then 1 wherever
    /// the sum is above 0, and a third of the memory is saved.
    pub(super) scales: Option<Pages<[f32; N]>>,
    pub(super) totals: Totals<N>,
    /// Set in a lazy bank. Otherwise a row's cell has the row's own number.
    pub(super) places: Option<Places>,
}

/// The inverse scale of a slot in a bank that stores none.
fn implied_scale(rule: &Rule, sum: f32) -> f32 {
    f32::from(rule.has_scales() && sum > 0.0)
}

impl<const N: usize> Bank<N> {
    /// Learners that have seen nothing. If `lazy`, a row takes memory only once it is updated.
    pub fn new(rows: usize, lazy: bool) -> Result<Self> {
        let zeros = [0.0; N];
        let totals = Totals { norm: zeros, importance: zeros, threshold: zeros, factor: [1.0; N] };
        let places = lazy.then(|| Places::new(rows)).transpose()?;
        Ok(Self { cells: Pages::zeroed(rows)?, scales: None, totals, places })
    }

    #[inline]
    pub(super) fn cell_of(&self, row: usize) -> usize {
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
            let mut scales = Pages::<[f32; N]>::zeroed(self.cells.len())?;
            for (scales, [_, sums]) in scales.iter_mut().zip(self.cells.iter()).take(used) {
                *scales = sums.map(|sum| implied_scale(rule, sum));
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
        for row in fresh.step_by(1024 / size_of::<Cell<N>>()) {
            self.cells[row][0][0] = 0.0;
            self.scales.iter_mut().for_each(|scales| scales[row][0] = 0.0);
        }
    }

    #[inline]
    pub fn slot(&self, rule: &Rule, row: usize, lane: usize) -> Slot {
        let row = self.cell_of(row);
        let [weights, sums] = &self.cells[row];
        let stored = self.scales.as_ref().map(|scales| scales[row][lane]);
        Slot {
            weight: weights[lane],
            sum: sums[lane],
            inverse_scale: stored.unwrap_or(implied_scale(rule, sums[lane])),
        }
    }

    /// Copies the first lanes of one row.
    #[inline]
    pub fn read_row(&self, rule: &Rule, row: usize, out: &mut [Slot]) {
        let row = self.cell_of(row);
        let [weights, sums] = &self.cells[row];
        for ((slot, &weight), &sum) in out.iter_mut().zip(weights).zip(sums) {
            *slot = Slot { weight, sum, inverse_scale: implied_scale(rule, sum) };
        }
        if let Some(scales) = &self.scales {
            out.iter_mut()
                .zip(scales[row])
                .for_each(|(slot, inverse)| slot.inverse_scale = inverse);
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
            .any(|(scales, [_, sums])| *scales != sums.map(|s| implied_scale(rule, s)))
    }

    pub fn totals(&self, lane: usize) -> LaneTotals {
        let Totals { norm, importance, threshold, factor } = &self.totals;
        LaneTotals {
            norm: norm[lane],
            importance: importance[lane],
            threshold: threshold[lane],
            factor: factor[lane],
        }
    }

    pub fn set_totals(&mut self, lane: usize, totals: LaneTotals) {
        self.totals.norm[lane] = totals.norm;
        self.totals.importance[lane] = totals.importance;
        self.totals.threshold[lane] = totals.threshold;
        self.totals.factor[lane] = totals.factor;
    }
}
