//! The units of a model's targets and weights, and changing them without changing its answers.

use super::Model;
use crate::Result;
use crate::error::require;
use crate::example::CONSTANT;
use crate::learners::linear::SUMS;
use crate::options::{Bounds, Loss};
use crate::reductions::Unit;

impl Model {
    /// Divides the weights of all later examples by `unit`.
    pub fn set_weight_unit(&mut self, unit: f32) {
        self.problem.labels.counters.weight_unit = Some(unit).filter(|&unit| unit != 1.0);
    }

    /// Makes it learn targets in this unit from now on. Its predictions stay as they are.
    pub fn set_target_unit(&mut self, new: Unit) -> Result<()> {
        require(new.is_sound(), || "the unit of the targets is beyond 32-bit floats".into())?;
        let old = self.problem.unit();
        self.problem.labels.counters.target_unit = Some(new);
        if self.counters().examples == 0 || old == new {
            return Ok(());
        }
        let (ratio, shift) = (old.scale / new.scale, old.location - new.location);
        let rule = self.options().rule;
        self.rescale(ratio, &[(shift / f64::from(new.scale)) as f32])?;
        if rule.loss == Loss::Squared && rule.ftrl.is_none() {
            // Only under this loss do gradients have the unit of the targets.
            let (online, problem) = self.online_mut()?;
            online.change_slots(problem, |_, slot| {
                if slot.sum > rule.initial_t {
                    let added = (slot.sum - rule.initial_t) * ratio * ratio;
                    slot.sum = (rule.initial_t + added).clamp(SUMS.0, SUMS.1);
                }
            })?;
        }
        if shift != 0.0 {
            let (Bounds { low, high }, mut range) = (self.counters().range, Bounds::default());
            [low, high].into_iter().for_each(|end| range.widen((f64::from(end) + shift) as f32));
            self.problem.labels.counters.range = range;
        }
        Ok(())
    }

    /// Multiplies all scores by `factor`, and then adds `shifts` to those of the first learners.
    pub fn rescale(&mut self, factor: f32, shifts: &[f32]) -> Result<()> {
        let (online, problem) = self.online_mut()?;
        online.scale_scores(problem, factor)?;
        if shifts.iter().all(|&shift| shift == 0.0) {
            return Ok(());
        }
        online.add_to_slot(problem, problem.options.slot(CONSTANT), shifts)
    }
}

/// A unit for the targets of all the models: the first one's, or that of the widest targets.
pub(super) fn common_unit(models: &[&Model]) -> Option<Unit> {
    let units = models.iter().filter_map(|model| model.counters().target_unit);
    units.reduce(|widest, unit| if unit.scale > widest.scale { unit } else { widest })
}
