//! A model's weights, for people and other programs.

use super::Model;
use super::compact::weights_of;
use crate::Result;
use crate::example::{Batch, CONSTANT};
use crate::learner::network::Inputs;

/// The weights that are not 0, column by column.
#[derive(Default)]
pub struct WeightList {
    /// The slot of each.
    pub slots: Vec<u32>,
    /// Its output: a class position, or 0.
    pub outputs: Vec<u32>,
    /// The oriented weight.
    pub weights: Vec<f32>,
    /// The number of its slot's entry in `names`.
    pub features: Vec<u32>,
    /// The names of each slot, if they were kept.
    pub names: Vec<Vec<String>>,
}

impl Model {
    /// A slot's linear weight in one lane.
    pub(super) fn weight(&self, slot: u32, lane: usize) -> f32 {
        if let Some(compact) = &self.compact {
            return compact.weight(slot, lane);
        }
        let stored = self.weights.slot(&self.options.rule, self.index.row(slot), lane);
        self.weights.totals(lane).effective(stored.weight)
    }

    /// The oriented mean, over the lanes of one output (a class position, or 0), of some number.
    fn over_members(&self, output: usize, number: impl Fn(usize) -> f32) -> f32 {
        let members = self.options.members();
        let sum: f32 = (output * members..(output + 1) * members).map(number).sum();
        self.orientation() * self.unit().scale * (sum / members as f32) + 0.0
    }

    /// What a slot adds besides its weight: the constant stands for the location of the targets.
    fn offset(&self, slot: u32) -> f32 {
        if slot == self.index.slot(CONSTANT) { self.unit().location as f32 } else { 0.0 }
    }

    /// A stored weight in the unit of the targets.
    pub fn in_target_unit(&self, slot: u32, weight: f32) -> f32 {
        self.unit().scale * weight + self.offset(slot)
    }

    /// A slot's oriented linear weight for one output.
    pub(super) fn output_weight(&self, output: usize, slot: u32) -> f32 {
        self.over_members(output, |lane| self.weight(slot, lane)) + self.offset(slot)
    }

    /// The weights of an example's slots for one output or, in a tree, in the leaf of one class.
    /// Through a hidden layer they depend on the example's `values`.
    pub fn slot_weights(&self, output: usize, slots: &[u32], values: &[f32]) -> Vec<f32> {
        if let Some(tree) = &self.tree {
            let (weights, bias) = tree.leaf_weights(output as u32, slots);
            let or_bias =
                |(&slot, weight)| if slot == self.index.slot(CONSTANT) { bias } else { weight };
            return slots.iter().zip(weights).map(or_bias).collect();
        }
        let mut weights: Vec<_> =
            slots.iter().map(|&slot| self.output_weight(output, slot)).collect();
        if let Some(network) = self.weights.network() {
            let rows: Vec<_> = slots.iter().map(|&slot| self.index.row(slot) as u32).collect();
            let (members, inputs) =
                (self.options.members(), Inputs { rows: &rows, values, hashes: slots });
            let local = |lane| match &self.compact {
                Some(compact) => compact.local_weights(network, inputs, lane),
                None => network.local_weights(inputs, lane),
            };
            let more: Vec<_> = (output * members..(output + 1) * members).map(local).collect();
            for (at, weight) in weights.iter_mut().enumerate() {
                *weight += self.over_members(output, |lane| more[lane % members][at]);
            }
        }
        weights
    }

    /// The share of a batch's features, other than the constant, that have been learned.
    pub fn known_share(&self, batch: &Batch) -> f32 {
        if self.tree.is_some() || self.is_compact() {
            return f32::NAN;
        }
        let written = || batch.entries.hashes.iter().filter(|&&hash| hash != CONSTANT);
        written().filter(|&&hash| self.index.row(hash) > 0).count() as f32
            / written().count() as f32
    }

    fn names_of(&self, row: usize) -> Vec<String> {
        self.names.of(row).map(|name| String::from_utf8_lossy(name).into()).collect()
    }

    /// The names and weights of the rows with the highest weight times `sign`, or with the
    /// largest magnitude if `sign` is 0. For curves, see [`effects`](Self::effects).
    pub fn top_features(
        &self,
        output: usize,
        sign: f32,
        count: usize,
    ) -> Result<Vec<(Vec<String>, f32)>> {
        let weights: Vec<_> =
            self.index.slots()?.iter().map(|&slot| self.output_weight(output, slot)).collect();
        let merit =
            |&row: &usize| if sign == 0.0 { weights[row].abs() } else { sign * weights[row] };
        let curved = self.rows_of_curves();
        let speaks = |row: &usize| weights[*row] != 0.0 && !curved.contains(row);
        let mut rows: Vec<usize> = (1..weights.len()).filter(speaks).collect();
        rows.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        Ok(rows.into_iter().take(count).map(|row| (self.names_of(row), weights[row])).collect())
    }

    /// All linear weights, by slot and then by the name of their class.
    pub fn weight_list(&self) -> Result<WeightList> {
        let mut slots = self.index.slots()?[1..].to_vec();
        if let Some(compact) = &self.compact {
            slots.push(compact.constant);
            compact.linear.iter().for_each(|table| table.each(|slot, _| slots.push(slot)));
        }
        slots.sort_unstable();
        slots.dedup();
        let per_class = self.options.shape().label.is_per_class();
        let outputs: Vec<_> =
            if per_class { self.labels.classes.by_name().collect() } else { vec![0] };
        let mut list = WeightList::default();
        for (feature, slot) in (0..).zip(slots) {
            let lanes = match &self.compact {
                Some(compact) if slot != compact.constant => weights_of(&compact.linear, slot),
                _ => (0..self.lanes()).map(|lane| self.weight(slot, lane)).collect(),
            };
            list.names.extend(self.options.keep_names.then(|| self.names_of(self.index.row(slot))));
            for &output in &outputs {
                let weight = self.over_members(output, |lane| lanes[lane]) + self.offset(slot);
                if weight != 0.0 {
                    list.slots.push(slot);
                    list.outputs.push(output as u32);
                    list.weights.push(weight);
                    list.features.push(feature);
                }
            }
        }
        Ok(list)
    }
}
