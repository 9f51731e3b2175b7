//! Weighted one-against-all (Beygelzimer, Langford and Zadrozny, 2005).
//!
//! A missed positive usually loses the example, while a false positive loses it only half the
//! time. So positives weigh K - 1 and negatives K / 2.

use super::Reduction;

/// The factors for positives and negatives. They are scaled to leave negatives at 1, which keeps
/// the step size of plain one-against-all.
#[inline(always)]
pub(super) fn weights(reduction: Reduction, classes: u32) -> [f32; 2] {
    if reduction != Reduction::Woaa {
        return [1.0, 1.0];
    }
    let classes = classes.max(2) as f32;
    [2.0 * (classes - 1.0) / classes, 1.0]
}
