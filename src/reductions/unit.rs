//! The unit in which learners see targets and costs, so that its size changes nothing.

use super::Targets;
use crate::options::Bounds;

/// A learner's score `s` stands for `location + scale × s`.
///
/// Weights and their gradients are in the learners' unit. Everywhere else, targets and scores are
/// in the user's, less the location: 32 bits could not tell 100,000,001 from 100,000,002.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Unit {
    /// A typical target. For costs it is 0.
    pub location: f64,
    /// Their typical distance from it.
    pub scale: f32,
}

impl Unit {
    pub const ONE: Self = Self { location: 0.0, scale: 1.0 };

    /// Whether numbers can be divided by it.
    pub fn is_sound(self) -> bool {
        (self.location as f32).is_finite() && self.scale.is_normal() && self.scale > 0.0
    }

    /// The bounds on predictions after targets in the range `seen`. A trend may lead anywhere,
    /// except below 0 where no target was.
    pub fn bounds(self, seen: Bounds) -> Bounds {
        // A target of 0 has been rounded on its way into the range.
        let never_negative = f64::from(seen.low) + self.location >= -1e-6 * self.location.abs();
        Bounds { low: if never_negative { 0.0 } else { f32::MIN }, high: f32::MAX }
    }
}

impl Targets {
    /// The same targets as learners are to see them.
    pub fn divided_by(&self, scale: f32) -> Self {
        let divided = |number: f32| (number / scale).clamp(f32::MIN, f32::MAX);
        let mut all = Self { scale, ..self.clone() };
        for target in &mut all.list {
            let Bounds { low, high } = target.range;
            target.range = Bounds { low: divided(low), high: divided(high) };
            (target.value, target.unit) = (divided(target.value), divided(target.unit));
        }
        all.costs.iter_mut().for_each(|(_, cost)| *cost = divided(*cost));
        all
    }
}
