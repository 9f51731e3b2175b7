//! The mean of a model's weights over several moments, which is steadier than the last of them.

use super::Model;
use crate::Result;
use crate::learner::Slot;

/// The weights so far, row by row.
#[derive(Default)]
pub struct Average {
    means: Vec<f32>,
    lanes: usize,
    count: f32,
}

impl Average {
    /// Counts the model as it is now. A new class starts the mean afresh.
    pub fn add(&mut self, model: &mut Model) -> Result<()> {
        if model.options.rule.is_penalised() {
            model.pay_penalties();
        }
        let (lanes, rows) = (model.lanes().max(1), model.index.rows());
        if lanes != self.lanes {
            *self = Self { lanes, ..Self::default() };
        }
        self.means.try_reserve((rows * lanes).saturating_sub(self.means.len()))?;
        self.means.resize(rows * lanes, 0.0);
        self.count += 1.0;
        let (mut slots, share) = (vec![Slot::default(); lanes], 1.0 / self.count);
        for (row, means) in self.means.chunks_mut(lanes).enumerate() {
            model.weights.read_row(&model.options.rule, row, &mut slots);
            for (mean, slot) in means.iter_mut().zip(&slots) {
                *mean = (1.0 - share) * *mean + share * slot.weight;
            }
        }
        Ok(())
    }

    /// Gives the model, unchanged since it was last counted, the mean weights.
    pub fn apply(self, model: &mut Model) {
        let lanes = self.lanes;
        if self.count > 1.0 {
            model.change_slots(|row, lane, slot| slot.weight = self.means[row * lanes + lane]);
        }
    }
}
