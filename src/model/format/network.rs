//! A hidden layer's part of the model file.

use std::io;

use super::rows::take;
use crate::learner::network::{MAX_LAYER_WEIGHT, RowState};
use crate::model::Model;

impl Model {
    /// Hands over the stored form of its hidden layer, if it has one, piece by piece.
    pub(super) fn write_network(
        &self,
        mut give: impl FnMut(&[u8]) -> io::Result<()>,
    ) -> io::Result<()> {
        let Some(mut totals) = self.weights.network().map(|network| network.totals) else {
            return Ok(());
        };
        let mut out: Vec<u8> =
            totals.each().into_iter().flat_map(|total| total.to_le_bytes()).collect();
        for (layer, rows) in self.layers() {
            for (state, weights) in (0..rows).map(|row| layer.row(row)) {
                out.extend(
                    [state.sum, state.inverse_scale, state.signed as f32]
                        .map(f32::to_le_bytes)
                        .as_flattened(),
                );
                if state != RowState::default() {
                    out.extend(weights.iter().flat_map(|weight| weight.to_le_bytes()));
                }
                if out.len() >= 1 << 18 {
                    give(&out)?;
                    out.clear();
                }
            }
        }
        give(&out)
    }

    /// The reverse; `None` if the bytes run out or a number is impossible.
    pub(super) fn read_network(&mut self, bytes: &mut &[u8]) -> Option<()> {
        for total in self.weights.network_mut().into_iter().flat_map(|own| own.totals.each()) {
            *total =
                take(bytes).map(f64::from_le_bytes).filter(|own| (0.0..1e300).contains(own))?;
        }
        for (layer, rows) in self.layers_mut() {
            for row in 0..rows {
                let mut number = || {
                    take(bytes).map(f32::from_le_bytes).filter(|own| (0.0..=f32::MAX).contains(own))
                };
                let (state, weights) = layer.row_mut(row);
                *state = RowState {
                    sum: number()?,
                    inverse_scale: number()?,
                    signed: u32::from(number()? > 0.0),
                };
                if *state != RowState::default() {
                    let stored = bytes.split_off(..4 * weights.len())?.as_chunks().0;
                    weights
                        .iter_mut()
                        .zip(stored)
                        .for_each(|(own, bytes)| *own = f32::from_le_bytes(*bytes));
                    weights.iter().all(|weight| weight.abs() <= MAX_LAYER_WEIGHT).then_some(())?;
                }
            }
        }
        Some(())
    }
}
