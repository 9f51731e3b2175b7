//! The hidden layer over dense columns, which learns in batches.
//!
//! The rule is that of any other input, with one change: within a batch, the units' inputs come
//! from the weights as they were at its start. A batch is then two matrix products. Batches are
//! counted from the model's first example, so the cut into plans or calls does not matter.
//!
//! The columns are divided into tiles by their number alone. Tiles share nothing, and their sums
//! are added in order, so it does not matter which thread takes which.

use std::ops::Range;

use super::layer::{Layer, RowState, Units};
use super::product::{ByColumn, ByRow, add_product};
use super::training::{Descent, first_weights};
use super::{MAX_VALUE, Network};
use crate::Result;
use crate::example::{DenseRow, Split};

use crate::memory::{Pages, ensure_available};
use crate::simd::{Kernel, Level, Line, WIDTH, Wide};
use crate::workers::Crew;

/// The examples in a batch.
pub const BATCH: usize = 60;
/// A tile has at least so many vectors of columns, and there are at most `MOST_TILES`.
const TILE_VECTORS: usize = 12;
const MOST_TILES: usize = 16;
/// Dense columns are centred and clipped, so their scale is known beforehand.
const INVERSE_SCALE: f32 = 1.0 / MAX_VALUE;

/// What a hidden layer keeps for its dense columns, which are its input rows from 1 on.
pub struct DenseInputs {
    pub(super) columns: usize,
    /// If `is_midway`, their weights at the start of the batch in which training stopped.
    pub(super) earlier: Pages<Units>,
    pub(super) is_midway: bool,
    /// The examples of the batch that have yet to change the weights: their scaled columns, the
    /// gradients of the units' inputs, and the rest of their steps.
    values: Vec<Line>,
    gradients: Vec<Line>,
    descents: Vec<Descent>,
    tiles: Vec<Tile>,
}

/// Neighbouring columns, and the buffers of the thread that works on them.
#[derive(Default)]
struct Tile {
    vectors: Range<usize>,
    /// Example by example: a factor per column, and what these columns add to each unit's input.
    factors: Vec<Line>,
    sums: Vec<Line>,
}

fn tiles_of(columns: usize) -> Vec<Tile> {
    let vectors = columns.div_ceil(WIDTH);
    let count = (vectors / TILE_VECTORS).clamp(1, MOST_TILES);
    let tile = |nth| Tile {
        vectors: nth * vectors / count..(nth + 1) * vectors / count,
        ..Tile::default()
    };
    (0..count).map(tile).collect()
}

/// The threads that can share a batch over so many columns.
pub fn most_threads(columns: usize) -> usize {
    tiles_of(columns).len()
}

fn units(lines: &[Line]) -> &[Units] {
    bytemuck::cast_slice(lines)
}

fn zeroed(lines: &mut Vec<Line>, len: usize) -> &mut [Units] {
    lines.clear();
    lines.resize(len, Line::default());
    bytemuck::cast_slice_mut(lines)
}

/// A value of each row's state, as vectors.
fn gathered(states: &[RowState], field: impl Fn(&RowState) -> f32) -> Vec<Units> {
    let mut vectors = vec![[0.0; WIDTH]; states.len().div_ceil(WIDTH)];
    vectors.as_flattened_mut().iter_mut().zip(states).for_each(|(out, own)| *out = field(own));
    vectors
}

#[inline(always)]
fn scaled<V: Wide>(values: &Units, inverse_scales: &Units) -> V {
    (V::load(values) * V::load(inverse_scales))
        .at_least(V::splat(-MAX_VALUE))
        .at_most(V::splat(MAX_VALUE))
}

/// The values of a row's nth vector.
#[inline(always)]
fn vector_of<'a>(row: DenseRow<'a>, nth: usize) -> &'a Units {
    row.values.get(nth.wrapping_sub(row.first)).unwrap_or(&[0.0; WIDTH])
}

impl Network {
    /// Makes its first input rows, which have these slots, dense columns with their first weights.
    pub fn add_dense_columns(&mut self, slots: &[u32], seed: u64) -> Result<()> {
        let (columns, len) = (slots.len(), slots.len() * self.inputs.stride);
        ensure_available(2 * len * size_of::<Units>())?;
        for (row, &slot) in (1..).zip(slots) {
            let (state, weights) = self.inputs.row_mut(row);
            *state = RowState { sum: f32::MIN_POSITIVE, inverse_scale: INVERSE_SCALE, signed: 0 };
            first_weights(weights, seed, slot);
        }
        let (earlier, tiles, (values, gradients, descents)) =
            (Pages::zeroed(len)?, tiles_of(columns), Default::default());
        self.dense = Some(DenseInputs {
            columns,
            earlier,
            is_midway: false,
            values,
            gradients,
            descents,
            tiles,
        });
        Ok(())
    }

    /// The examples that its batch still has room for.
    fn room_in_batch(&self) -> usize {
        BATCH - (self.totals.offered as u64 % BATCH as u64) as usize
    }

    /// Works out what the dense columns add to the units' inputs, for the first of these examples
    /// and as many others as its batch may have. Gives their number. Ends any batch that is full.
    pub(super) fn start_round(
        &mut self,
        split: &Split,
        examples: Range<usize>,
        crew: &Crew,
    ) -> usize {
        let room = self.room_in_batch();
        let rows: Vec<_> = examples.take(room).map(|example| split.row(example)).collect();
        self.round(room == BATCH, false, &rows, crew);
        rows.len()
    }

    /// Applies the examples that have yet to change the weights. It must precede any other use.
    pub fn settle(&mut self) {
        let is_full = self.room_in_batch() == BATCH;
        self.round(is_full, true, &[], &Crew::default());
    }

    fn round(&mut self, is_full: bool, settles: bool, rows: &[DenseRow], crew: &Crew) {
        let Some(dense) = &mut self.dense else { return };
        let (Layer { weights, states, stride, .. }, columns) = (&mut self.inputs, dense.columns);
        let (mut weights, mut states, stride) =
            (&mut weights[*stride..][..columns * *stride], &mut states[1..=columns], *stride);
        let descents = if is_full || settles { &dense.descents[..] } else { &[] };
        if is_full {
            dense.is_midway = false;
        } else if !descents.is_empty() && !std::mem::replace(&mut dense.is_midway, true) {
            dense.earlier.copy_from_slice(weights);
        }
        let lessons =
            Lessons { values: units(&dense.values), gradients: units(&dense.gradients), descents };
        let parts = dense.tiles.iter_mut().map(|tile| {
            let count = (WIDTH * tile.vectors.len()).min(states.len());
            let earlier = dense
                .is_midway
                .then(|| &dense.earlier[WIDTH * tile.vectors.start * stride..][..count * stride]);
            let (weights, states) =
                (weights.split_off_mut(..count * stride), states.split_off_mut(..count));
            let (weights, states) = (weights.unwrap_or_default(), states.unwrap_or_default());
            Round { tile, weights, earlier, states, lessons, rows, stride }
        });
        crew.each(parts, |part| Level::chosen().run(part));
        if is_full || settles {
            dense.values.clear();
            dense.gradients.clear();
            dense.descents.clear();
        }
    }

    /// What the dense columns add to the units' inputs, example by example.
    pub fn dense_sums(&self, split: &Split, examples: Range<usize>) -> Vec<Line> {
        let (Some(dense), mut sums) = (&self.dense, Vec::new()) else { return Vec::new() };
        let rows: Vec<_> = examples.map(|example| split.row(example)).collect();
        let (Layer { weights, states, stride, .. }, mut tiles) =
            (&self.inputs, tiles_of(dense.columns));
        for tile in &mut tiles {
            let own =
                1 + WIDTH * tile.vectors.start..1 + dense.columns.min(WIDTH * tile.vectors.end);
            let (weights, states) = (&weights[own.start * stride..own.end * stride], &states[own]);
            Level::chosen().run(Summing { tile, weights, states, rows: &rows, stride: *stride });
        }
        for (nth, out) in zeroed(&mut sums, rows.len() * stride).chunks_mut(*stride).enumerate() {
            add_tiles(&tiles, nth, out);
        }
        sums
    }
}

/// Adds each tile's sums for the nth example of the latest round.
#[inline(always)]
fn add_tiles(tiles: &[Tile], nth: usize, out: &mut [Units]) {
    for tile in tiles {
        let sums = units(&tile.sums[nth * out.len()..]).as_flattened();
        out.as_flattened_mut().iter_mut().zip(sums).for_each(|(out, sum)| *out += sum);
    }
}

impl DenseInputs {
    /// What the dense columns add to the units' inputs, for the nth example of the latest round.
    #[inline(always)]
    pub(super) fn sums(&self, nth: usize, out: &mut [Units]) {
        out.fill([0.0; WIDTH]);
        add_tiles(&self.tiles, nth, out);
    }

    pub(super) fn inverse_scales(&self, inputs: &Layer) -> Vec<Units> {
        gathered(&inputs.states[1..=self.columns], |state| state.inverse_scale)
    }

    /// Keeps an example's scaled columns for the end of the batch, and gives their squared length.
    /// [`add_descent`](Self::add_descent) has to follow.
    #[inline(always)]
    pub(super) fn add_values<V: Wide>(&mut self, row: DenseRow, inverse_scales: &[Units]) -> f32 {
        let mut length = V::splat(0.0);
        self.values.reserve(inverse_scales.len());
        for (nth, inverse_scales) in inverse_scales.iter().enumerate() {
            let values: V = scaled(vector_of(row, nth), inverse_scales);
            self.values.push(Line(values.store()));
            length = length + values * values;
        }
        length.total()
    }

    #[inline(always)]
    pub(super) fn add_descent(&mut self, gradient: &[Units], descent: Descent) {
        self.gradients.extend(gradient.iter().map(|&own| Line(own)));
        self.descents.push(descent);
    }
}

/// The examples whose steps are taken in a round. `values` and `gradients` may have more.
#[derive(Clone, Copy)]
struct Lessons<'a> {
    values: &'a [Units],
    gradients: &'a [Units],
    descents: &'a [Descent],
}

/// One tile's part of a round: first the steps of `lessons`, and then the sums of `rows`.
struct Round<'a> {
    tile: &'a mut Tile,
    weights: &'a mut [Units],
    earlier: Option<&'a [Units]>,
    states: &'a mut [RowState],
    lessons: Lessons<'a>,
    rows: &'a [DenseRow<'a>],
    stride: usize,
}

impl Kernel for Round<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Wide>(self) {
        let Self { tile, weights, earlier, states, lessons, rows, stride } = self;
        let (count, width) = (lessons.descents.len(), tile.vectors.len());
        if count > 0 {
            let (mut sums, steps) =
                (gathered(states, |state| state.sum), zeroed(&mut tile.factors, count * width));
            let values = lessons.values.chunks(lessons.values.len() / count);
            for ((descent, values), steps) in
                lessons.descents.iter().zip(values).zip(steps.chunks_mut(width))
            {
                for ((sums, values), steps) in
                    sums.iter_mut().zip(&values[tile.vectors.clone()]).zip(steps)
                {
                    let (values, sum) = (V::load(values), V::load(sums));
                    *sums = descent.sum(sum, values).store();
                    *steps = descent.step(V::load(sums), values).store();
                }
            }
            states.iter_mut().zip(sums.as_flattened()).for_each(|(state, &sum)| state.sum = sum);
            let steps = ByColumn(units(&tile.factors).as_flattened(), WIDTH * width);
            add_product::<V>(weights, steps, lessons.gradients, stride);
        }
        Level::chosen().run(Summing {
            tile,
            weights: earlier.unwrap_or(weights),
            states,
            rows,
            stride,
        });
    }
}

/// Fills a tile's sums for these rows.
struct Summing<'a> {
    tile: &'a mut Tile,
    weights: &'a [Units],
    states: &'a [RowState],
    rows: &'a [DenseRow<'a>],
    stride: usize,
}

impl Kernel for Summing<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Wide>(self) {
        let Self { tile: Tile { vectors, factors, sums }, weights, states, rows, stride } = self;
        let inverse_scales = gathered(states, |state| state.inverse_scale);
        factors.resize(rows.len() * vectors.len(), Line::default());
        for (&row, out) in rows.iter().zip(factors.chunks_mut(vectors.len())) {
            for ((nth, inverse_scales), out) in vectors.clone().zip(&inverse_scales).zip(out) {
                out.0 = scaled::<V>(vector_of(row, nth), inverse_scales).store();
            }
        }
        let factors = ByRow(units(factors).as_flattened(), WIDTH * vectors.len());
        add_product::<V>(zeroed(sums, rows.len() * stride), factors, weights, stride);
    }
}
