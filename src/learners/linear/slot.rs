//! What a learner holds for one slot, and the caps that keep every input from making it infinite.

use crate::options::Rule;

/// 2^-90. Sums start here rather than at 0, so that every rate is finite.
pub const MIN_SUM: f32 = 1.0 / (1u128 << 90) as f32;
/// Adding at most this much, an f32 sum stops growing before it overflows.
pub const MAX_GRADIENT: f32 = 1e30;
/// With values of 1, such steps are rounded away before a weight reaches [`MAX_WEIGHT`].
pub const MAX_STEP: f32 = 1e17;
pub const MAX_WEIGHT: f32 = 2e38;
/// A sum of squared gradients that is set from outside the update rule stays within these bounds,
/// so that it counts as used and later gradients cannot overflow it.
pub const SUMS: (f32, f32) = (1e-27, 1e37);

/// What one learner holds for one slot. All zeros until its first update.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Slot {
    /// The stored weight; see [`LaneTotals::effective`](super::LaneTotals::effective).
    pub weight: f32,
    /// The sum of squared gradients, in units of the scale squared. That keeps it within f32 for
    /// features of any size, and saves a division per update.
    pub sum: f32,
    /// One over the feature's largest magnitude so far. Under FTRL, z.
    pub inverse_scale: f32,
}

impl Slot {
    /// A slot from storage that may have no scales. While every value learned has been 1, as in
    /// most text, a scale is 1 wherever the sum is above 0.
    #[inline]
    pub(super) fn new(rule: &Rule, weight: f32, sum: f32, stored_scale: Option<f32>) -> Self {
        let implied = f32::from(rule.has_scales() && sum > 0.0);
        Self { weight, sum, inverse_scale: stored_scale.unwrap_or(implied) }
    }

    /// A slot without a scale, whose numbers were found outside the update rule.
    pub fn within_limits(weight: f32, sum: f32) -> Self {
        let weight = weight.clamp(-MAX_WEIGHT, MAX_WEIGHT);
        Self { weight, sum: sum.max(SUMS.0).min(SUMS.1), inverse_scale: 0.0 }
    }

    pub(super) fn has_implied_scale(self, rule: &Rule) -> bool {
        self == Self::new(rule, self.weight, self.sum, None)
    }
}

/// Where a feature's state is. Banks and a hidden layer go by its row, single learners by its slot.
#[derive(Clone, Copy)]
pub struct Place {
    pub slot: u32,
    pub row: u32,
    /// A slot that will be wanted soon. A single's cells lie far apart, so it is requested now.
    pub later: u32,
}

impl Place {
    pub fn new(slot: u32, row: u32) -> Self {
        Self { slot, row, later: slot }
    }

    /// The places of these slots, with rows from 1 on.
    pub fn all(slots: &[u32]) -> impl Iterator<Item = Self> {
        const AHEAD: usize = 16;
        let later = slots.iter().skip(AHEAD).chain(slots);
        (1..).zip(slots).zip(later).map(|((row, &slot), &later)| Self { slot, row, later })
    }
}
