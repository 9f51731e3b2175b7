//! A model's weights, for people and other programs.

use std::borrow::Cow;
use std::ops::Range;

use super::Model;
use crate::Result;
use crate::example::{Batch, CONSTANT};
use crate::math::clip;
use crate::reductions::class_scores;

/// What [`unit_inputs`](crate::learners::Predictor::unit_inputs) gives.
type Row<'a> = (f32, Cow<'a, [f32]>);

/// The weights that are not 0, column by column.
#[derive(Default)]
pub struct WeightList {
    pub slots: Vec<u32>,
    /// Its output: a class position, or 0.
    pub outputs: Vec<u32>,
    pub weights: Vec<f32>,
    /// The number of its slot's entry in `names`.
    pub features: Vec<u32>,
    /// The names of each slot, if they were kept.
    pub names: Vec<Vec<String>>,
}

impl Model {
    /// A learner's weights, in the unit of the targets and with higher meaning better. Each
    /// output's Costing members are averaged.
    fn oriented_weights(&self, mut lanes: Vec<f32>) -> Vec<f32> {
        let factor = self.problem.orientation() * self.problem.unit().scale;
        let weights = class_scores(&mut lanes, self.options().members());
        weights.iter().map(|own| factor * own + 0.0).collect()
    }

    /// The location of the targets for the constant's slot, where users see it; otherwise 0.
    pub fn offset(&self, slot: u32) -> f32 {
        if slot == self.options().slot(CONSTANT) {
            self.problem.unit().location as f32
        } else {
            0.0
        }
    }

    /// A slot's linear weights for some outputs, which are class positions or just 0.
    pub(super) fn output_weights(&self, slot: u32, outputs: Range<usize>) -> Result<Vec<f32>> {
        let members = self.options().members();
        let lanes = outputs.start * members..outputs.end * members;
        let mut weights =
            self.oriented_weights(self.body.predictor()?.weights(&self.problem, slot, lanes));
        weights.iter_mut().for_each(|weight| *weight += self.offset(slot));
        Ok(weights)
    }

    pub(super) fn output_weight(&self, slot: u32, output: usize) -> Result<f32> {
        Ok(self.output_weights(slot, output..output + 1)?[0])
    }

    /// What each of an example's entries, a slot and a value, adds to one output per unit of value.
    pub fn slot_weights(&self, output: usize, entries: &[(u32, f32)]) -> Result<Vec<f32>> {
        let (predictor, members) = (self.body.predictor()?, self.options().members());
        // The units that the whole example makes active pass each entry on in proportion.
        let rows: Vec<_> =
            entries.iter().map(|&(slot, value)| predictor.unit_inputs(slot, value)).collect();
        let is_active =
            |unit: &usize| rows.iter().map(|(factor, own)| factor * own[*unit]).sum::<f32>() > 0.0;
        let active: Vec<_> = (0..predictor.unit_weights(0).len()).filter(is_active).collect();
        let weight = |(&(slot, value), (factor, inputs)): (&(u32, f32), &Row)| {
            let through = |lane: usize| {
                let outputs = predictor.unit_weights(lane);
                let paths =
                    active.iter().map(|&unit| f64::from(inputs[unit]) * f64::from(outputs[unit]));
                clip((paths.sum::<f64>() * f64::from(factor / value)) as f32, f32::MIN, f32::MAX)
            };
            let lanes = (output * members..(output + 1) * members).map(through).collect();
            let more = if active.is_empty() { 0.0 } else { self.oriented_weights(lanes)[0] };
            Ok(self.output_weight(slot, output)? + more)
        };
        entries.iter().zip(&rows).map(weight).collect()
    }

    /// The share of a batch's features, other than the constant, that have been learned. It is
    /// unknown for a model that has dropped its small weights.
    pub fn known_share(&self, batch: &Batch) -> Option<f32> {
        let (online, rule) = (self.body.online().ok()?, &self.options().rule);
        let written = || batch.entries.hashes.iter().filter(|&&hash| hash != CONSTANT);
        let known = written().filter(|&&hash| online.knows(rule, hash)).count();
        Some(known as f32 / written().count() as f32)
    }

    fn names_of(&self, slot: u32) -> Vec<String> {
        match self.body.online() {
            Ok(online) => {
                online.names_of(slot).map(|name| String::from_utf8_lossy(name).into()).collect()
            }
            Err(_) => self.slot_names.get(&slot).cloned().unwrap_or_default(),
        }
    }

    /// The names and weights of the slots with the highest weight times `sign`, or with the
    /// largest magnitude if `sign` is 0. For curves, see [`effects`](Self::effects).
    pub fn top_features(
        &self,
        output: usize,
        sign: f32,
        count: usize,
    ) -> Result<Vec<(Vec<String>, f32)>> {
        let (curved, mut found) = (self.slots_of_curves(), Vec::new());
        for slot in self.body.predictor()?.slots(&self.problem)? {
            let weight = self.output_weight(slot, output)?;
            found.extend((weight != 0.0 && !curved.contains(&slot)).then_some((slot, weight)));
        }
        let key = |weight: f32| if sign == 0.0 { weight.abs() } else { sign * weight };
        found.sort_by(|a, b| key(b.1).total_cmp(&key(a.1)));
        found.truncate(count);
        Ok(found.into_iter().map(|(slot, weight)| (self.names_of(slot), weight)).collect())
    }

    /// All linear weights, by slot and then by the name of their class.
    pub fn weight_list(&self) -> Result<WeightList> {
        let mut slots = self.body.predictor()?.slots(&self.problem)?;
        slots.sort_unstable();
        let per_class = self.label_kind().is_per_class();
        let outputs: Vec<_> = if per_class { self.classes().by_name().collect() } else { vec![0] };
        let mut list = WeightList::default();
        for (feature, slot) in (0..).zip(slots) {
            let weights = self.output_weights(slot, 0..outputs.len())?;
            list.names.extend(self.options().keep_names.then(|| self.names_of(slot)));
            for &output in outputs.iter().filter(|&&output| weights[output] != 0.0) {
                list.slots.push(slot);
                list.outputs.push(output as u32);
                list.weights.push(weights[output]);
                list.features.push(feature);
            }
        }
        Ok(list)
    }
}
