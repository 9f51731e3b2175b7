//! Joining networks side by side. The mean of their outputs is that of one wider network.

use super::{Network, Part, RowState};

impl Network {
    /// Fills in an empty network, whose rows have these slots, and which has the units of all parts.
    pub fn join(&mut self, slots: &[u32], parts: &[Part]) {
        let share = 1.0 / parts.len() as f32;
        for (at, total) in self.totals.each().into_iter().enumerate() {
            let own = |part: &Part| *{ part.network.totals }.each()[at];
            *total = parts.iter().map(own).sum::<f64>() * f64::from(share);
        }
        // Each unit now makes a smaller part of the output, and gets as much less of the gradient.
        self.totals.inner *= f64::from(share * share);
        let units = self.units() / parts.len();
        for (row, &slot) in slots.iter().enumerate().skip(1) {
            let rows = parts.iter().map(|part| part.network.inputs.row(part.index.row(slot)));
            let scales = rows.clone().map(|own| own.0.inverse_scale).filter(|&own| own > 0.0);
            let Some(inverse_scale) = scales.reduce(f32::min) else { continue };
            let (state, weights) = self.inputs.row_mut(row);
            *state = RowState { inverse_scale, ..RowState::default() };
            for ((own, given), weights) in rows.zip(weights.chunks_mut(units)) {
                state.sum = (state.sum + own.sum * share * share * share).max(f32::MIN_POSITIVE);
                state.signed |= own.signed;
                // A part that has seen only smaller values scales them up more.
                scale_into(weights, given, own.inverse_scale / inverse_scale);
            }
        }
        for lane in 0..parts[0].alignment.lanes.len() {
            let (state, weights) = self.outputs.row_mut(lane);
            for (part, weights) in parts.iter().zip(weights.chunks_mut(units)) {
                let Some(own) = part.alignment.lanes[lane] else { continue };
                let (own, given) = part.network.outputs.row(own);
                state.sum = (state.sum + own.sum * share).max(f32::MIN_POSITIVE);
                scale_into(weights, given, part.alignment.sign * share);
            }
        }
    }
}

fn scale_into(out: &mut [f32], weights: &[f32], factor: f32) {
    let limit = super::MAX_LAYER_WEIGHT;
    let scaled = weights.iter().map(|weight| (weight * factor.min(limit)).clamp(-limit, limit));
    out.iter_mut().zip(scaled).for_each(|(out, weight)| *out = weight);
}
