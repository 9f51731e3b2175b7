//! Weighted one-against-all (Beygelzimer, Langford and Zadrozny, 2005).
//!
//! A missed positive usually loses the example, while a false positive loses it only half the
//! time. So positives weigh K - 1 and negatives K / 2.

use super::*;

pub struct Woaa;

impl Reduce for Woaa {}

/// How much more an example weighs for its own class, out of so many. Negatives stay at 1, which
/// keeps the step size of plain one-against-all.
#[inline(always)]
fn factor(classes: usize) -> f32 {
    let classes = classes.max(2) as f32;
    2.0 * (classes - 1.0) / classes
}

/// The same for any reduction to one learner per class, for a learner that takes all rows at once.
pub fn positive_weight(options: &Options, classes: usize) -> f32 {
    if options.reduction == Reduction::Woaa { factor(classes) } else { 1.0 }
}

impl Goals for Woaa {
    #[inline(always)]
    fn largest_factor(&self, target: &Target) -> f32 {
        factor(target.known as usize)
    }
}
