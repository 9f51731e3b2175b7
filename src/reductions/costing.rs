//! Costing (Zadrozny, Langford and Abe, 2003): each member of an ensemble keeps an example with
//! probability weight / Z, and learns it with importance 1.
//!
//! Member `m` of class `c` is lane `c × members + m`.

use serde::{Deserialize, Serialize};

use super::{Lesson, Reduction, wap};
use crate::learner::WIDTH;
use crate::options::{Options, require};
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
    pub(crate) fn validate(self, reduction: Reduction) -> Result<()> {
        use Reduction::{Binary, Oaa, Wap, Woaa};
        require(matches!(reduction, Binary | Oaa | Woaa | Wap), || {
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

/// A member's draw for an example. It depends on nothing else, so no thread needs another's.
#[inline]
pub(super) fn draw(options: &Options, lesson: &Lesson, member: u32) -> f32 {
    random::uniform(random::sequence(options.seed, lesson.ordinal), u64::from(member))
}

/// The draws of a bank whose lanes are these members.
pub(super) fn draws(options: &Options, lesson: &Lesson, members: &[u32; WIDTH]) -> [f32; WIDTH] {
    members.map(|member| draw(options, lesson, member))
}

/// A weight above Z would silently count as Z.
#[inline]
pub(super) fn check_weight(
    options: &Options,
    lesson: &Lesson,
    costs: &[(u32, f32)],
) -> Result<(), String> {
    let Some(Costing { max_weight, .. }) = options.costing else { return Ok(()) };
    let mut weight = lesson.importance;
    if options.reduction == Reduction::Wap {
        let mut values = Vec::new();
        wap::pair_values(costs.iter().map(|&(_, cost)| cost), 1.0, &mut values);
        weight *= values.into_iter().fold(0.0, f32::max);
    }
    // The margin forgives rounding between the caller's arithmetic and ours.
    if weight > max_weight * 1.000_01 {
        return Err(format!(
            "found weight {weight}; Costing expects at most {max_weight}. Give the largest weight \
             to come as max_weight (--costing_max_weight)"
        ));
    }
    Ok(())
}
