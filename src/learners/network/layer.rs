//! A row of weights per input or output, with one AdaGrad sum for the whole row.
//!
//! A sum per weight would double the memory, and take a root for each.

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::memory::Pages;
use crate::simd::{Lanes, WIDTH, prefetch};

/// Neighbouring hidden units.
pub type Units = [f32; WIDTH];
/// A row and a factor on it.
pub type Term = (u32, f32);

/// What a row holds besides its weights. All zeros until its first update.
#[derive(Clone, Copy, Debug, Default, PartialEq, Pod, Zeroable)]
#[repr(C)]
pub struct RowState {
    /// The sum over updates of the mean squared gradient of its weights.
    pub sum: f32,
    /// One over the feature's largest magnitude so far. Outputs have none.
    pub inverse_scale: f32,
    /// 1 once the feature has been negative.
    pub signed: u32,
}

impl RowState {
    /// A feature's value as the layer takes it.
    #[inline(always)]
    pub fn scaled(self, value: f32) -> f32 {
        (value * self.inverse_scale).clamp(-super::MAX_VALUE, super::MAX_VALUE)
    }
}

/// Rows with a weight per hidden unit.
pub struct Layer {
    pub(super) weights: Pages<Units>,
    pub(super) states: Pages<RowState>,
    /// Vectors per row. The lanes after the last unit stay 0.
    pub(super) stride: usize,
    pub(super) units: usize,
}

impl Layer {
    pub(super) fn new(units: usize) -> Result<Self> {
        let stride = units.div_ceil(WIDTH);
        Ok(Self { weights: Pages::zeroed(stride)?, states: Pages::zeroed(1)?, stride, units })
    }

    pub(super) fn grow(&mut self, rows: usize) -> Result<()> {
        self.weights.grow(rows * self.stride)?;
        self.states.grow(rows)
    }

    pub fn row(&self, row: usize) -> (RowState, &[f32]) {
        (self.states[row], &self.weights[row * self.stride..].as_flattened()[..self.units])
    }

    pub fn row_mut(&mut self, row: usize) -> (&mut RowState, &mut [f32]) {
        let weights = self.weights[row * self.stride..].as_flattened_mut();
        (&mut self.states[row], &mut weights[..self.units])
    }

    pub fn set_row(&mut self, row: usize, (state, weights): (RowState, &[f32])) {
        self.states[row] = state;
        self.row_mut(row).1.copy_from_slice(weights);
    }

    #[inline(always)]
    pub(super) fn prefetch(&self, row: u32) {
        prefetch(&self.states, row as usize);
        let weights = &self.weights[..];
        (0..self.stride).for_each(|at| prefetch(weights, row as usize * self.stride + at));
    }

    /// The sum of some rows, each times its factor.
    #[inline(always)]
    pub(super) fn combine<V: Lanes<WIDTH>>(&self, terms: &[Term], out: &mut [Units]) {
        // As many sums at once as stay in registers.
        let (blocks, rest) = out.as_chunks_mut::<8>();
        for (nth, block) in blocks.iter_mut().enumerate() {
            self.combine_block::<8, V>(terms, 8 * nth, block);
        }
        for (at, units) in (8 * blocks.len()..).zip(rest) {
            self.combine_block::<1, V>(terms, at, std::array::from_mut(units));
        }
    }

    #[inline(always)]
    fn combine_block<const N: usize, V: Lanes<WIDTH>>(
        &self,
        terms: &[Term],
        first: usize,
        out: &mut [Units; N],
    ) {
        let (weights, mut sums) = (&self.weights[first..], [V::splat(0.0); N]);
        for &(row, factor) in terms {
            let own = &weights[row as usize * self.stride..][..N];
            for at in 0..N {
                sums[at] = sums[at] + V::load(&own[at]) * V::splat(factor);
            }
        }
        for at in 0..N {
            out[at] = sums[at].store();
        }
    }

    /// Adds `direction`, times its factor, to each row.
    #[inline(always)]
    pub(super) fn add<V: Lanes<WIDTH>>(&mut self, terms: &[Term], direction: &[Units]) {
        let (blocks, rest) = direction.as_chunks::<8>();
        for (nth, block) in blocks.iter().enumerate() {
            self.add_block::<8, V>(terms, 8 * nth, block);
        }
        for (at, units) in (8 * blocks.len()..).zip(rest) {
            self.add_block::<1, V>(terms, at, std::array::from_ref(units));
        }
    }

    #[inline(always)]
    fn add_block<const N: usize, V: Lanes<WIDTH>>(
        &mut self,
        terms: &[Term],
        first: usize,
        direction: &[Units; N],
    ) {
        let (weights, stride, direction) = (&mut self.weights[first..], self.stride, *direction);
        for &(row, factor) in terms {
            let own = &mut weights[row as usize * stride..][..N];
            for at in 0..N {
                own[at] = (V::load(&own[at]) + V::load(&direction[at]) * V::splat(factor)).store();
            }
        }
    }
}

/// The dot product, added up in an order that no vector width changes.
#[inline(always)]
pub(super) fn dot<V: Lanes<WIDTH>>(a: &[Units], b: &[Units]) -> f32 {
    let mut sum = V::splat(0.0);
    for (a, b) in a.iter().zip(b) {
        sum = sum + V::load(a) * V::load(b);
    }
    sum.total()
}
