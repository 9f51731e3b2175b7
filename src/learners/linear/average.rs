//! Averaging the weights after several passes, which is less noisy than the last pass alone.

use super::{Online, Place, Slot};
use crate::Result;
use crate::learners::Index;
use crate::memory::ensure_available;
use crate::reductions::Problem;

/// The running mean of the weights, row by row.
#[derive(Default)]
pub struct Average {
    means: Vec<f32>,
    /// Gives rows to the slots of a model that has no index.
    own_rows: Option<Index>,
    /// The means of a hidden layer's input and output weights.
    layers: [Vec<f32>; 2],
    lanes: usize,
    count: f32,
}

impl Average {
    /// Adds the current weights to the mean. A new class starts the mean afresh.
    pub fn add(&mut self, online: &mut Online, problem: &Problem) -> Result<()> {
        online.apply_penalties(problem)?;
        let (lanes, rule) = (problem.lanes().max(1), &problem.options.rule);
        if lanes != self.lanes || online.is_indexed() == self.own_rows.is_some() {
            let own_rows = (!online.is_indexed()).then(|| Index::new(problem.options.bits));
            *self = Self { lanes, own_rows: own_rows.transpose()?, ..Self::default() };
        }
        let places = online.places()?;
        let mut numbers: Vec<_> = places.iter().map(|place| place.row).collect();
        if let Some(index) = &mut self.own_rows {
            index
                .insert(&places.iter().map(|place| place.slot).collect::<Vec<_>>(), &mut numbers)?;
        }
        let rows = self.own_rows.as_ref().unwrap_or(&online.index).rows();
        self.means.try_reserve((rows * lanes).saturating_sub(self.means.len()))?;
        self.means.resize(rows * lanes, 0.0);
        self.count += 1.0;
        let (mut slots, share) = (vec![Slot::default(); lanes], 1.0 / self.count);
        self.means.iter_mut().for_each(|mean| *mean *= 1.0 - share);
        for (place, row) in places.into_iter().zip(numbers) {
            online.weights.read(rule, place, 0, &mut slots);
            for (mean, slot) in self.means[row as usize * lanes..].iter_mut().zip(&slots) {
                *mean += share * slot.weight;
            }
        }
        let layers = online.network.iter().flat_map(|own| own.layers());
        for ((layer, rows), means) in layers.zip([rows, problem.lanes()]).zip(&mut self.layers) {
            let (known, units) = (means.len(), layer.row(0).1.len());
            ensure_available(size_of::<f32>() * (rows * units - known))?;
            means.try_reserve(rows * units - known)?;
            (known / units..rows).for_each(|row| means.extend(layer.row(row).1));
            for (row, means) in means[..known].chunks_mut(units).enumerate() {
                for (mean, weight) in means.iter_mut().zip(layer.row(row).1) {
                    *mean = (1.0 - share) * *mean + share * weight;
                }
            }
        }
        Ok(())
    }

    /// Gives the model, unchanged since it was last counted, the mean weights.
    pub fn apply(self, online: &mut Online, problem: &Problem) -> Result<()> {
        if self.count <= 1.0 {
            return Ok(());
        }
        let (rule, mut slots) = (&problem.options.rule, vec![Slot::default(); problem.lanes()]);
        let all = self.own_rows.as_ref().unwrap_or(&online.index).slots()?;
        for (place, means) in Place::all(&all[1..]).zip(self.means.chunks(self.lanes).skip(1)) {
            online.weights.read(rule, place, 0, &mut slots);
            slots.iter_mut().zip(means).for_each(|(slot, &mean)| slot.weight = mean);
            online.weights.write(rule, place, &slots)?;
        }
        let layers = online.network.iter_mut().flat_map(|own| own.layers_mut());
        for (layer, means) in layers.zip(&self.layers) {
            for (row, means) in means.chunks(layer.row(0).1.len()).enumerate() {
                layer.row_mut(row).1.copy_from_slice(means);
            }
        }
        Ok(())
    }
}
