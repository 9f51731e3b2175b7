//! Weighted one-against-all (Beygelzimer, Langford and Zadrozny, 2005).
//!
//! A missed positive usually loses the example, while a false positive loses it only half the
//! time. So positives weigh K - 1 and negatives K / 2.

use super::*;

pub struct Woaa;

impl Reduce for Woaa {}

impl Goals for Woaa {
    /// Scaled to leave negatives at 1, which keeps the step size of plain one-against-all.
    #[inline(always)]
    fn largest_factor(&self, target: &Target) -> f32 {
        let classes = target.known.max(2) as f32;
        2.0 * (classes - 1.0) / classes
    }
}
