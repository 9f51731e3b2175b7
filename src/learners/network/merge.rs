//! Merging hidden layers, row by row. Parts are weighted as they are in the linear weights.

use super::{Layer, Network, RowState};
use crate::learners::{Alignment, Index, MergeWeighting, add_increments};

pub const NO_BASE: &str = "cannot merge networks that were trained apart from the start, since \
    their hidden units have come to mean different things; train one on a first part of the data, \
    let copies of it go on, and give it as the base";

/// Keeps the sum of the parts' shares above 0.
const LEAST_SHARE: f64 = 1e-45;

type Row<'a> = (RowState, &'a [f32]);

pub struct Part<'a> {
    pub network: &'a Network,
    pub index: &'a Index,
    pub alignment: &'a Alignment,
}

impl Network {
    /// Fills in an empty network, whose rows have these slots.
    pub fn merge(
        &mut self,
        slots: &[u32],
        origin: &Part,
        parts: &[Part],
        weighting: MergeWeighting,
    ) {
        for (at, total) in self.totals.each().into_iter().enumerate() {
            let own = |part: &Part| *{ part.network.totals }.each()[at];
            *total = add_increments(own(origin), parts.iter().map(own)).max(0.0);
        }
        for (row, &slot) in slots.iter().enumerate().skip(1) {
            merge_row(&mut self.inputs, row, weighting, origin, parts, |part| {
                let own = part.index.row(slot);
                (own > 0).then(|| (part.network.inputs.row(own), 1.0))
            });
        }
        for lane in 0..origin.alignment.lanes.len() {
            merge_row(&mut self.outputs, lane, weighting, origin, parts, |part| {
                let own = part.alignment.lanes[lane]?;
                Some((part.network.outputs.row(own), part.alignment.sign))
            });
        }
    }

    /// Takes over all of another network but its input rows.
    pub fn copy_outputs(&mut self, from: &Self, lanes: usize) {
        self.totals = from.totals;
        (0..lanes).for_each(|lane| self.outputs.set_row(lane, from.outputs.row(lane)));
    }
}

/// `find` gives a part's version of the row, and the sign that it counts with.
fn merge_row<'a>(
    layer: &mut Layer,
    row: usize,
    weighting: MergeWeighting,
    origin: &Part<'a>,
    parts: &[Part<'a>],
    find: impl Fn(&Part<'a>) -> Option<(Row<'a>, f32)>,
) {
    let find = |part: &Part<'a>| find(part).filter(|(own, _)| own.0 != RowState::default());
    let before = find(origin);
    let start = before.map_or(0.0, |((state, _), _)| f64::from(state.sum));
    let weighted = |part: &Part<'a>| {
        let own @ ((state, _), _) = find(part).filter(|own| Some(*own) != before)?;
        let added = f64::from(state.sum) - start;
        let share =
            if weighting == MergeWeighting::Gradients { added } else { part.alignment.importance };
        Some((own, share.max(LEAST_SHARE)))
    };
    let mut changes: Vec<_> = parts.iter().filter_map(weighted).collect();
    changes.extend(before.filter(|_| changes.is_empty()).map(|own| (own, 1.0)));
    let all: f64 = changes.iter().map(|(_, weight_of_part)| weight_of_part).sum();
    let (state, weights) = layer.row_mut(row);
    for &(((_, own_weights), sign), weight_of_part) in &changes {
        let share = sign * (weight_of_part / all) as f32;
        weights.iter_mut().zip(own_weights).for_each(|(sum, weight)| *sum += share * weight);
    }
    let states = || changes.iter().map(|(((state, _), _), _)| *state);
    state.sum = add_increments(start, states().map(|own| own.sum.into())).clamp(0.0, 1e37) as f32;
    state.signed = states().map(|own| own.signed).max().unwrap_or(0);
    let scales = states().map(|own| own.inverse_scale).filter(|&inverse| inverse > 0.0);
    state.inverse_scale = scales.reduce(f32::min).unwrap_or(0.0);
}
