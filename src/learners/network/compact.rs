//! A hidden layer whose input weights are pruned.

use std::io::{self, Write};

use arrow_buffer::Buffer;

use super::{MAX_LAYER_WEIGHT, MAX_VALUE, Network, RowState};
use crate::Result;
use crate::math::clip;
use crate::pruned::{WideCandidates, WideTable};

/// A row's scale is a little more important than its largest weight, so it is never dropped first.
const SCALE_MARGIN: f32 = 1.001;

pub struct CompactNetwork {
    /// It has no input rows.
    pub network: Network,
    /// The weights into the units, per unit of a feature's value.
    pub inputs: WideTable,
    /// Each feature's largest magnitude in training.
    pub scales: WideTable,
}

impl Network {
    /// The input weights and the scales of the rows with these slots, for pruning.
    pub fn candidates(&self, slots: &[u32], bits: u32) -> [WideCandidates; 2] {
        let [mut inputs, mut scales] =
            [self.units(), 1].map(|width| WideCandidates::new(width, bits));
        for (row, &slot) in slots.iter().enumerate().skip(1) {
            let (state, weights) = self.inputs.row(row);
            if state.inverse_scale > 0.0 {
                let (scale, frequency) = (1.0 / state.inverse_scale, state.sum.sqrt().sqrt());
                let per_unit =
                    weights.iter().map(|weight| (weight / scale).clamp(f32::MIN, f32::MAX));
                inputs.push(slot, scale * frequency, &per_unit.collect::<Vec<_>>());
                let largest = weights.iter().fold(0.0, |top, weight| weight.abs().max(top));
                scales.push(slot, SCALE_MARGIN * largest * frequency / scale, &[scale]);
            }
        }
        [inputs, scales]
    }

    pub fn without_inputs(&self, lanes: usize) -> Result<Self> {
        let mut copy = Self::new(self.units(), lanes)?;
        copy.copy_outputs(self, lanes);
        Ok(copy)
    }
}

impl CompactNetwork {
    pub fn add_scores(&self, entries: &mut [(u32, f32)], scores: &mut [f32]) {
        entries.iter_mut().for_each(|(slot, value)| *value = self.clipped(*slot, *value));
        let mut sums = vec![0.0; self.network.units()];
        self.inputs.add_scores(entries, &mut sums);
        self.network.add_outputs(&sums, scores);
    }

    /// A value within [`MAX_VALUE`] times its feature's scale.
    pub fn clipped(&self, slot: u32, value: f32) -> f32 {
        let mut scale = [0.0];
        self.scales.0[0].weights(slot, &mut scale);
        clip(value, -MAX_VALUE * scale[0], MAX_VALUE * scale[0])
    }

    /// Makes an input row of a whole network that does what this slot does here.
    pub fn unpack(&self, slot: u32, (state, weights): (&mut RowState, &mut [f32])) {
        let scale = self.scales.weights(slot, 0..1)[0];
        state.inverse_scale = if scale.is_normal() { 1.0 / scale } else { 0.0 };
        for (weight, per_unit) in
            weights.iter_mut().zip(self.inputs.weights(slot, 0..self.network.units()))
        {
            *weight = clip(per_unit * scale, -MAX_LAYER_WEIGHT, MAX_LAYER_WEIGHT);
        }
    }

    pub fn write_tables(&self, out: &mut dyn Write) -> io::Result<()> {
        self.inputs.write(out)?;
        self.scales.write(out)
    }

    pub fn read_tables(network: Network, file: &Buffer, bytes: &mut &[u8]) -> Option<Self> {
        let inputs = WideTable::read(file, bytes, network.units())?;
        Some(Self { inputs, scales: WideTable::read(file, bytes, 1)?, network })
    }
}
