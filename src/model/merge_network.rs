//! Merging hidden layers, row by row. A part has the same say as in linear weights.

use super::Model;
use super::merge::{Say, View, add_increments};
use crate::Result;
use crate::learner::network::{Layer, Network, RowState};

/// Why hidden layers without a common base do not merge.
pub const NO_BASE: &str = "cannot merge networks that were trained apart from the start, since \
    their hidden units have come to mean different things; train one on a first part of the data, \
    let copies of it go on, and give it as the base";

type Row<'a> = (RowState, &'a [f32]);

/// Fills in the hidden layer of `merged`, which has its rows and classes.
pub(super) fn merge_networks(
    merged: &mut Model,
    say: Say,
    origin: &View,
    views: &[View],
) -> Result<()> {
    let (slots, lanes) = (merged.index.slots()?, merged.lanes());
    let Some(Network { inputs, outputs, totals }) = merged.weights.network_mut() else {
        return Ok(());
    };
    for (at, total) in totals.each().into_iter().enumerate() {
        let own = |view: &View| {
            view.model.weights.network().map_or(0.0, |own| *{ own.totals }.each()[at])
        };
        *total = add_increments(own(origin), views.iter().map(own)).max(0.0);
    }
    for (row, &slot) in slots.iter().enumerate().skip(1) {
        merge_row(inputs, row, say, origin, views, |view, network| {
            let own = view.model.index.row(slot);
            (own > 0).then(|| (network.inputs.row(own), 1.0))
        });
    }
    for lane in 0..lanes {
        merge_row(outputs, lane, say, origin, views, |view, network| {
            view.lanes[lane].map(|own| (network.outputs.row(own), view.sign))
        });
    }
    Ok(())
}

/// `find` gives a model's version of the row, with its sign.
fn merge_row<'a>(
    layer: &mut Layer,
    row: usize,
    say: Say,
    origin: &View<'a>,
    views: &[View<'a>],
    find: impl Fn(&View, &'a Network) -> Option<(Row<'a>, f32)>,
) {
    let find = |view: &View<'a>| {
        find(view, view.model.weights.network()?).filter(|(own, _)| own.0 != RowState::default())
    };
    let before = find(origin);
    let start = before.map_or(0.0, |((state, _), _)| f64::from(state.sum));
    let with_say = |view: &View<'a>| {
        let own @ ((state, _), _) = find(view).filter(|own| Some(*own) != before)?;
        let added = f64::from(state.sum) - start;
        Some((own, if say == Say::Gradients { added } else { view.effort }.max(1e-45)))
    };
    let mut changes: Vec<_> = views.iter().filter_map(with_say).collect();
    changes.extend(before.filter(|_| changes.is_empty()).map(|own| (own, 1.0)));
    let all: f64 = changes.iter().map(|(_, say)| say).sum();
    let (state, weights) = layer.row_mut(row);
    for &(((_, own_weights), sign), say) in &changes {
        let share = sign * (say / all) as f32;
        weights.iter_mut().zip(own_weights).for_each(|(sum, weight)| *sum += share * weight);
    }
    let states = || changes.iter().map(|(((state, _), _), _)| *state);
    state.sum = add_increments(start, states().map(|own| own.sum.into())).clamp(0.0, 1e37) as f32;
    state.signed = states().map(|own| own.signed).max().unwrap_or(0);
    let scales = states().map(|own| own.inverse_scale).filter(|&inverse| inverse > 0.0);
    state.inverse_scale = scales.reduce(f32::min).unwrap_or(0.0);
}

impl Model {
    /// A row's weights into the hidden units, if there are any.
    pub(super) fn hidden_row(&self, row: usize) -> Option<Row<'_>> {
        self.weights.network().map(|network| network.inputs.row(row))
    }

    /// Takes over all of another model's hidden layer but the rows of features.
    pub(super) fn copy_hidden_outputs(&mut self, from: &Self) {
        let (Some(own), Some(other)) = (self.weights.network_mut(), from.weights.network()) else {
            return;
        };
        own.totals = other.totals;
        (0..from.lanes()).for_each(|lane| own.outputs.set_row(lane, other.outputs.row(lane)));
    }
}
