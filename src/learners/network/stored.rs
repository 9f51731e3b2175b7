//! A hidden layer's part of the model file.

use std::io::{self, Write};

use super::{MAX_LAYER_WEIGHT, Network, RowState};
use crate::bytes::{take, take_floats, write_floats, write_words};

/// A stored total is below this, so that training can add to it.
const MAX_TOTAL: f64 = 1e300;

impl Network {
    /// Writes its totals, then `counts[0]` input rows and `counts[1]` output rows.
    pub fn write(&self, counts: [usize; 2], out: &mut dyn Write) -> io::Result<()> {
        let mut totals = self.totals;
        totals.each().iter().try_for_each(|total| out.write_all(&total.to_le_bytes()))?;
        for (layer, rows) in self.layers().into_iter().zip(counts) {
            for (state, weights) in (0..rows).map(|row| layer.row(row)) {
                write_floats(out, &[state.sum, state.inverse_scale, state.signed as f32])?;
                if state != RowState::default() {
                    write_floats(out, weights)?;
                }
            }
        }
        let Some(dense) = &self.dense else { return Ok(()) };
        write_words(out, [dense.is_midway.into()])?;
        let rows = dense.earlier.chunks(self.inputs.stride).take_while(|_| dense.is_midway);
        rows.into_iter().try_for_each(|row| write_floats(out, &row.as_flattened()[..self.units()]))
    }

    /// Reads what `write` wrote, into a network that has room; `None` if the bytes are invalid.
    pub fn read(&mut self, counts: [usize; 2], bytes: &mut &[u8]) -> Option<()> {
        for total in self.totals.each() {
            *total =
                take(bytes).map(f64::from_le_bytes).filter(|own| (0.0..MAX_TOTAL).contains(own))?;
        }
        for (layer, rows) in self.layers_mut().into_iter().zip(counts) {
            for row in 0..rows {
                let [sum, inverse_scale, signed] = take_floats(bytes, 3)?[..] else { return None };
                (sum.min(inverse_scale).min(signed) >= 0.0).then_some(())?;
                let (state, weights) = layer.row_mut(row);
                *state = RowState { sum, inverse_scale, signed: u32::from(signed > 0.0) };
                if *state != RowState::default() {
                    read_weights(bytes, weights)?;
                }
            }
        }
        let Some(dense) = &mut self.dense else { return Some(()) };
        dense.is_midway = take(bytes).map(u32::from_le_bytes)? > 0;
        let mut rows = dense.earlier.chunks_mut(self.inputs.stride).take_while(|_| dense.is_midway);
        rows.try_for_each(|row| {
            read_weights(bytes, &mut row.as_flattened_mut()[..self.inputs.units])
        })
    }
}

fn read_weights(bytes: &mut &[u8], weights: &mut [f32]) -> Option<()> {
    weights.copy_from_slice(&take_floats(bytes, weights.len())?);
    weights.iter().all(|weight| weight.abs() <= MAX_LAYER_WEIGHT).then_some(())
}
