//! Averaging the weights after several passes, which is less noisy than the last pass alone.

use super::{Online, Slot};
use crate::Result;
use crate::memory::ensure_available;
use crate::reductions::Problem;

/// The running mean of the weights, row by row.
#[derive(Default)]
pub struct Average {
    means: Vec<f32>,
    /// The means of a hidden layer's input and output weights.
    layers: [Vec<f32>; 2],
    lanes: usize,
    count: f32,
}

impl Average {
    /// Adds the current weights to the mean. A new class starts the mean afresh.
    pub fn add(&mut self, online: &mut Online, problem: &Problem) -> Result<()> {
        online.apply_penalties(problem);
        let (lanes, rows) = (problem.lanes().max(1), online.index.rows());
        if lanes != self.lanes {
            *self = Self { lanes, ..Self::default() };
        }
        self.means.try_reserve((rows * lanes).saturating_sub(self.means.len()))?;
        self.means.resize(rows * lanes, 0.0);
        self.count += 1.0;
        let (mut slots, share) = (vec![Slot::default(); lanes], 1.0 / self.count);
        for (row, means) in self.means.chunks_mut(lanes).enumerate() {
            online.weights.read_row(&problem.options.rule, row, &mut slots);
            for (mean, slot) in means.iter_mut().zip(&slots) {
                *mean = (1.0 - share) * *mean + share * slot.weight;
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
    pub fn apply(self, online: &mut Online, problem: &Problem) {
        let lanes = self.lanes;
        if self.count > 1.0 {
            online.change_slots(problem, |row, lane, slot| {
                slot.weight = self.means[row * lanes + lane]
            });
            let layers = online.network.iter_mut().flat_map(|own| own.layers_mut());
            for (layer, means) in layers.zip(&self.layers) {
                for (row, means) in means.chunks(layer.row(0).1.len()).enumerate() {
                    layer.row_mut(row).1.copy_from_slice(means);
                }
            }
        }
    }
}
