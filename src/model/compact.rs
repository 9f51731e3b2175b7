//! The weights of a model that only predicts, and scoring with them.

use arrow_buffer::Buffer;

use crate::learner::network::{Inputs, Network, REACH};
use crate::math::clip;
use crate::pruned::{OUTPUTS, Pruned};

/// Why a compact model cannot go on training, or merge.
pub const ONLY_PREDICTS: &str = "a compact model only predicts: its optimiser state and small \
    weights are gone, so it cannot learn further or merge; use the whole model that it was made from";

/// Each list has a table for every [`OUTPUTS`] lanes or hidden units.
#[derive(Clone, Default)]
pub struct Compact {
    /// The constant's slot. Its weights keep their precision, since they may dwarf all others.
    pub(super) constant: u32,
    pub(super) biases: Vec<f32>,
    pub(super) linear: Vec<Pruned>,
    /// Into a hidden layer, per unit of value.
    pub(super) hidden: Vec<Pruned>,
    /// With a hidden layer, one table of each feature's largest magnitude.
    pub(super) scales: Vec<Pruned>,
}

fn add_scores(tables: &[Pruned], entries: &[(u32, f32)], sums: &mut [f32]) {
    tables
        .iter()
        .zip(sums.chunks_mut(OUTPUTS))
        .for_each(|(table, sums)| table.add_scores(entries, sums));
}

/// A slot's weight for each output of the tables.
pub(super) fn weights_of(tables: &[Pruned], slot: u32) -> Vec<f32> {
    let mut all = vec![0.0; tables.iter().map(Pruned::width).sum()];
    tables
        .iter()
        .zip(all.chunks_mut(OUTPUTS))
        .for_each(|(table, own)| _ = table.weights(slot, own));
    all
}

impl Compact {
    /// Adds the linear and hidden outputs for these slots and values to `scores`.
    pub(super) fn add_scores(
        &self,
        network: Option<&Network>,
        entries: &mut [(u32, f32)],
        scores: &mut [f32],
    ) {
        let constant: f32 =
            entries.iter().filter(|own| own.0 == self.constant).map(|own| own.1).sum();
        for (score, bias) in scores.iter_mut().zip(&self.biases) {
            *score = clip(*score + constant * bias, f32::MIN, f32::MAX);
        }
        add_scores(&self.linear, entries, scores);
        if let Some(network) = network {
            network.add_outputs(&self.hidden_sums(entries), scores);
        }
    }

    /// What goes into each hidden unit. The entries' values are first held within their reach.
    fn hidden_sums(&self, entries: &mut [(u32, f32)]) -> Vec<f32> {
        let mut scale = [0.0];
        for (slot, value) in &mut *entries {
            self.scales[0].weights(*slot, &mut scale);
            *value = clip(*value, -REACH * scale[0], REACH * scale[0]);
        }
        let mut sums = vec![0.0; self.hidden.iter().map(Pruned::width).sum()];
        add_scores(&self.hidden, entries, &mut sums);
        sums
    }

    /// A slot's linear weight in one lane.
    pub(super) fn weight(&self, slot: u32, lane: usize) -> f32 {
        if slot == self.constant {
            return self.biases[lane];
        }
        weights_of(&self.linear[lane / OUTPUTS..][..1], slot)[lane % OUTPUTS]
    }

    /// See [`Network::local_weights`].
    pub(super) fn local_weights(&self, network: &Network, inputs: Inputs, lane: usize) -> Vec<f32> {
        let mut entries: Vec<_> =
            inputs.hashes.iter().copied().zip(inputs.values.iter().copied()).collect();
        let sums = self.hidden_sums(&mut entries);
        let weight = |(&(slot, held), &value): (&(u32, f32), &f32)| {
            network.through_active(&weights_of(&self.hidden, slot), &sums, lane, held / value)
        };
        entries.iter().zip(inputs.values).map(weight).collect()
    }

    /// Hands over its stored form.
    pub(super) fn write<E>(&self, mut give: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        give(&self.biases.iter().flat_map(|bias| bias.to_le_bytes()).collect::<Vec<_>>())?;
        [&self.linear, &self.hidden, &self.scales]
            .into_iter()
            .flatten()
            .try_for_each(|table| table.write(&mut give))
    }

    /// The reverse, for so many lanes and hidden units.
    pub(super) fn read(
        file: &Buffer,
        bytes: &mut &[u8],
        constant: u32,
        [lanes, units]: [usize; 2],
    ) -> Option<Self> {
        let biases =
            bytes.split_off(..4 * lanes)?.as_chunks().0.iter().map(|own| f32::from_le_bytes(*own));
        let biases = biases.map(|bias| bias.is_finite().then_some(bias)).collect::<Option<_>>()?;
        let mut tables = |outputs: usize| {
            let read = |first| {
                Pruned::read(file, bytes).filter(|own| own.width() == OUTPUTS.min(outputs - first))
            };
            (0..outputs).step_by(OUTPUTS).map(read).collect::<Option<Vec<_>>>()
        };
        Some(Self {
            constant,
            biases,
            linear: tables(lanes)?,
            hidden: tables(units)?,
            scales: tables(units.min(1))?,
        })
    }
}
