//! The units of a model's targets and weights, and changing them without changing its answers.

use super::Model;
use crate::Result;
use crate::error::require;
use crate::example::CONSTANT;
use crate::learner::{Bounds, Loss, MAX_WEIGHT, Slot};
use crate::reductions::Unit;

impl Model {
    /// What its learners' scores stand for.
    pub fn unit(&self) -> Unit {
        self.labels.counters.unit()
    }

    /// The bounds on its predictions.
    pub fn bounds(&self) -> Bounds {
        self.labels.counters.bounds(&self.options.rule)
    }

    /// Makes it learn weights `unit` times larger as it would learn those of size 1.
    pub fn set_weight_unit(&mut self, unit: f32) {
        self.labels.counters.weight_unit = Some(unit).filter(|&unit| unit != 1.0);
    }

    /// Makes it learn targets in this unit from now on. Its predictions stay as they are.
    pub fn set_target_unit(&mut self, new: Unit) -> Result<()> {
        require(new.is_sound(), || "the unit of the targets is beyond 32-bit floats".into())?;
        let old = self.unit();
        self.labels.counters.target_unit = Some(new);
        if self.labels.counters.examples == 0 || old == new {
            return Ok(());
        }
        let (ratio, shift) = (old.scale / new.scale, old.location - new.location);
        let rule = self.options.rule;
        self.rescale(ratio, &[(shift / f64::from(new.scale)) as f32])?;
        if rule.loss == Loss::Squared && rule.ftrl.is_none() {
            // Only under this loss do gradients have the unit of the targets.
            self.change_slots(|_, _, slot| {
                if slot.sum > rule.initial_t {
                    let added = (slot.sum - rule.initial_t) * ratio * ratio;
                    slot.sum = (rule.initial_t + added).clamp(1e-27, 1e37);
                }
            });
        }
        if shift != 0.0 {
            let (Bounds { low, high }, mut range) = (self.labels.counters.range, Bounds::default());
            [low, high].into_iter().for_each(|end| range.widen((f64::from(end) + shift) as f32));
            self.labels.counters.range = range;
        }
        Ok(())
    }

    /// Multiplies all scores by `factor`, and then adds `shifts` to those of the first learners.
    pub fn rescale(&mut self, factor: f32, shifts: &[f32]) -> Result<()> {
        if self.options.rule.is_penalised() {
            self.pay_penalties();
        }
        self.scale_weights(factor);
        if shifts.iter().all(|&shift| shift == 0.0) {
            return Ok(());
        }
        let row = self.index.insert_slot(self.index.slot(CONSTANT))?;
        self.make_room(true)?;
        let mut slots = vec![Slot::default(); self.lanes()];
        self.weights.read_row(&self.options.rule, row, &mut slots);
        for (slot, shift) in slots.iter_mut().zip(shifts) {
            slot.weight = (slot.weight + shift).clamp(-MAX_WEIGHT, MAX_WEIGHT);
        }
        self.weights.write_row(row, &slots);
        Ok(())
    }
}

/// A unit for the targets of all the models: the first one's, or that of the widest targets.
pub(super) fn common_unit(models: &[&Model]) -> Option<Unit> {
    let units = models.iter().filter_map(|model| model.labels.counters.target_unit);
    units.reduce(|widest, unit| if unit.scale > widest.scale { unit } else { widest })
}
