//! Costing (Zadrozny, Langford and Abe, 2003): each member of an ensemble keeps an example with
//! probability weight / Z, and learns it with importance 1.

use super::{Resolved, Target, reduce};
use crate::options::{Costing, Options};
use crate::random;
use crate::simd::WIDTH;

/// A member's draw for an example. It depends on nothing else, so no thread needs another's.
#[inline]
pub(super) fn draw(options: &Options, target: &Target, member: u32) -> f32 {
    random::uniform(random::sequence(options.seed, target.ordinal), u64::from(member))
}

pub(super) fn draws(options: &Options, target: &Target, members: &[u32; WIDTH]) -> [f32; WIDTH] {
    members.map(|member| draw(options, target, member))
}

/// A weight above Z would silently count as Z.
#[inline]
pub(super) fn check_weight(options: &Options, label: Resolved) -> Result<(), String> {
    let Some(Costing { max_weight, .. }) = options.costing else { return Ok(()) };
    let weight = reduce(options).largest_weight(label);
    // The margin forgives rounding between the caller's arithmetic and ours.
    if weight > max_weight * 1.000_01 {
        return Err(format!(
            "found weight {weight}; Costing expects at most {max_weight}. Give the largest weight \
             to come as max_weight (--costing_max_weight)"
        ));
    }
    Ok(())
}
