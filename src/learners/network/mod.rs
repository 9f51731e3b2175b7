//! A hidden layer of ReLU units. Its outputs are added to the scores of the linear learners.
//!
//! A unit's input is the sum of the features' rows, each times the feature's value over its largest
//! so far. The constant feature is the bias.

mod compact;
mod dense;
mod join;
mod layer;
mod merge;
mod product;
mod stored;
mod training;

use std::ops::Range;

pub use compact::CompactNetwork;
pub use dense::most_threads;
pub use layer::{Layer, RowState};
pub use merge::{NO_BASE, Part};
pub use training::Hidden;

use self::dense::DenseInputs;
use self::layer::{Term, Units, dot};
use crate::Result;
use crate::example::Batch;
use crate::math::clip;
use crate::simd::{Kernel, Level, WIDTH, Wide};

/// A value is clipped to this many times the feature's largest magnitude in training.
pub const MAX_VALUE: f32 = 4.0;
const MAX_ACTIVITY: f32 = 1e6;
/// The largest magnitude of a weight. With it, no sum of inputs overflows.
pub const MAX_LAYER_WEIGHT: f32 = 1e27;
/// Layers larger than this are prefetched.
const CACHED_BYTES: usize = 1 << 21;

#[derive(Clone, Copy)]
pub struct Inputs<'a> {
    /// Their rows, and any that come later.
    pub rows: &'a [u32],
    pub values: &'a [f32],
    /// Their hashes, from which new rows get their first weights.
    pub hashes: &'a [u32],
}

impl<'a> Inputs<'a> {
    /// Some entries of a batch, whose rows come first in `rows`.
    #[inline(always)]
    pub fn new(batch: &'a Batch, entries: Range<usize>, rows: &'a [u32]) -> Self {
        let (values, hashes) =
            (&batch.entries.values[entries.clone()], &batch.entries.hashes[entries]);
        Self { rows, values, hashes }
    }
}

/// Running sums that make step sizes independent of the units of features, targets and weights.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct NetworkTotals {
    /// The examples offered for learning.
    pub offered: f64,
    /// The sum of the norms of their gradients with respect to the scores.
    pub gradient_length: f64,
    pub updates: f64,
    /// The sum over updates of the squared norm of the scaled inputs.
    pub length: f64,
    /// The sum over updates of the mean squared gradient with respect to a unit's input.
    pub inner: f64,
    /// The sum over updates of the squared score gradients times the mean squared activation.
    pub outer: f64,
}

impl NetworkTotals {
    pub fn each(&mut self) -> [&mut f64; 6] {
        let Self { offered, gradient_length, updates, length, inner, outer } = self;
        [offered, gradient_length, updates, length, inner, outer]
    }
}

pub struct Network {
    /// By row of the index.
    pub inputs: Layer,
    /// By lane.
    pub outputs: Layer,
    pub totals: NetworkTotals,
    dense: Option<DenseInputs>,
}

/// The scaled inputs and activations of a forward pass, kept for the backward pass.
#[derive(Default)]
pub struct Trace {
    terms: Vec<Term>,
    activity: Vec<Units>,
    /// What dense columns add to the input of each unit, if there are any.
    pub dense: Vec<Units>,
}

impl Network {
    /// A new network, which adds nothing to any score.
    pub fn new(units: usize, lanes: usize) -> Result<Self> {
        let (inputs, outputs) = (Layer::new(units)?, Layer::new(units)?);
        let mut network = Self { inputs, outputs, totals: NetworkTotals::default(), dense: None };
        network.grow(1, lanes.next_multiple_of(WIDTH))?;
        Ok(network)
    }

    pub fn units(&self) -> usize {
        self.inputs.units
    }

    pub fn layers(&self) -> [&Layer; 2] {
        [&self.inputs, &self.outputs]
    }

    pub fn layers_mut(&mut self) -> [&mut Layer; 2] {
        self.forget_batch();
        [&mut self.inputs, &mut self.outputs]
    }

    /// Drops the earlier weights that the rest of a batch would have been scored with.
    pub fn forget_batch(&mut self) {
        self.dense.iter_mut().for_each(|dense| dense.is_midway = false);
    }

    /// Multiplies what it adds to the scores of the first `lanes` lanes.
    pub fn scale_outputs(&mut self, factor: f32, lanes: usize) {
        for lane in 0..lanes {
            for weight in self.outputs.row_mut(lane).1 {
                *weight = (*weight * factor).clamp(-MAX_LAYER_WEIGHT, MAX_LAYER_WEIGHT);
            }
        }
    }

    /// The memory of this many rows, of inputs and outputs together.
    pub fn bytes(&self, rows: usize) -> usize {
        rows * (self.inputs.stride * size_of::<Units>() + size_of::<RowState>())
    }

    pub fn grow(&mut self, rows: usize, lanes: usize) -> Result<()> {
        self.inputs.grow(rows)?;
        self.outputs.grow(lanes)
    }

    /// Adds its outputs for an example, times `sign`, to the scores of the first lanes.
    #[inline]
    pub fn add_scores(&self, parts: &[Inputs], sign: f32, trace: &mut Trace, scores: &mut [f32]) {
        Level::chosen().run(Forward { network: self, parts: Some(parts), sign, trace, scores });
    }

    /// Adds its outputs to the scores of the first lanes, given what goes into each unit.
    pub fn add_outputs(&self, sums: &[f32], scores: &mut [f32]) {
        let trace =
            &mut Trace { activity: vec![[0.0; WIDTH]; self.inputs.stride], ..Trace::default() };
        trace.activity.as_flattened_mut()[..sums.len()].copy_from_slice(sums);
        Level::chosen().run(Forward { network: self, parts: None, sign: 1.0, trace, scores });
    }
}

struct Forward<'a> {
    network: &'a Network,
    /// `None` if the trace already holds each unit's input.
    parts: Option<&'a [Inputs<'a>]>,
    sign: f32,
    trace: &'a mut Trace,
    scores: &'a mut [f32],
}

impl Kernel for Forward<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Wide>(self) {
        let Self { network: Network { inputs, outputs, .. }, parts, sign, trace, scores } = self;
        let states = &inputs.states[..];
        trace.terms.clear();
        for &Inputs { rows, values, .. } in parts.unwrap_or_default() {
            if size_of_val(&inputs.weights[..]) > CACHED_BYTES {
                let ahead = rows[values.len()..].iter().take(values.len());
                ahead.for_each(|&row| inputs.prefetch(row));
            }
            trace.terms.extend(
                rows.iter()
                    .zip(values)
                    .map(|(&row, value)| (row, states[row as usize].scaled(*value))),
            );
        }
        trace.activity.resize(inputs.stride, [0.0; WIDTH]);
        if parts.is_some() {
            inputs.combine::<V>(&trace.terms, &mut trace.activity);
        }
        for (units, more) in trace.activity.iter_mut().zip(&trace.dense) {
            *units = (V::load(units) + V::load(more)).store();
        }
        for units in &mut trace.activity {
            *units = V::load(units).at_least(V::splat(0.0)).at_most(V::splat(MAX_ACTIVITY)).store();
        }
        for (score, weights) in scores.iter_mut().zip(outputs.weights.chunks(outputs.stride)) {
            *score = clip(*score + sign * dot::<V>(weights, &trace.activity), f32::MIN, f32::MAX);
        }
    }
}
