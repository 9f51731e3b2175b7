//! Costing (Zadrozny, Langford and Abe, 2003): each member of an ensemble keeps an example with
//! probability weight / Z, and learns it with importance 1.
//!
//! Member `m` of class `c` is lane `c × members + m`.

use serde::{Deserialize, Serialize};

use super::{Resolved, Shape, Target};
use crate::error::require;
use crate::learner::WIDTH;
use crate::options::Options;
use crate::{Result, limits, random};

/// The options of Costing.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Costing {
    /// The size of the ensemble.
    pub members: u32,
    /// Z, before the reduction's own factor: the largest weight of an example, or of a pair.
    pub max_weight: f32,
}

impl Costing {
    pub(crate) fn validate(self, shape: Shape) -> Result<()> {
        require(!shape.regresses && !shape.label.has_candidates(), || {
            "Costing samples examples for binary classifiers, so it needs a binary, \
             one-against-all or all-pairs reduction"
                .into()
        })?;
        require((1..=limits::CLASSES).contains(&(self.members as usize)), || {
            format!("Costing takes from 1 to {} members", limits::CLASSES)
        })?;
        require(self.max_weight.is_finite() && self.max_weight > 0.0, || {
            "Costing's max_weight must be a positive number".into()
        })
    }
}

/// The class and the member of each lane of the bank that starts at lane `first`.
pub(super) fn classes_and_members(options: &Options, first: u32) -> ([f32; WIDTH], [u32; WIDTH]) {
    let (lanes, members) = (std::array::from_fn(|at| first + at as u32), options.members() as u32);
    (lanes.map(|lane| (lane / members) as f32), lanes.map(|lane| lane % members))
}

/// A member's draw for an example. It depends on nothing else, so no thread needs another's.
#[inline]
pub(super) fn draw(options: &Options, target: &Target, member: u32) -> f32 {
    random::uniform(random::sequence(options.seed, target.ordinal), u64::from(member))
}

/// The draws of a bank whose lanes are these members.
pub(super) fn draws(options: &Options, target: &Target, members: &[u32; WIDTH]) -> [f32; WIDTH] {
    members.map(|member| draw(options, target, member))
}

/// A weight above Z would silently count as Z.
#[inline]
pub(super) fn check_weight(options: &Options, label: Resolved) -> Result<(), String> {
    let Some(Costing { max_weight, .. }) = options.costing else { return Ok(()) };
    let weight = options.reduction.reduce().largest_weight(label);
    // The margin forgives rounding between the caller's arithmetic and ours.
    if weight > max_weight * 1.000_01 {
        return Err(format!(
            "found weight {weight}; Costing expects at most {max_weight}. Give the largest weight \
             to come as max_weight (--costing_max_weight)"
        ));
    }
    Ok(())
}
