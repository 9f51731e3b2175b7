//! Weighted all pairs (Beygelzimer, Dani, Hayes, Langford and Zadrozny, 2005): for each pair of
//! classes, classify which is cheaper, weighted by what is at stake.

use super::*;

/// Pairs that matter less than this are left out.
const LEAST_WEIGHT: f32 = 1e-5;

pub struct Wap;

impl Reduce for Wap {
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        costs::resolve(label)
    }

    fn count(&self, options: &Options, counters: &mut Counters, target: &mut Target, costs: Costs) {
        costs::set_unit(options, counters, costs, target);
        target.range = Bounds::SIGNS;
    }

    fn largest_weight(&self, label: Resolved) -> f32 {
        let mut values = Vec::new();
        pair_values(label.costs.iter().map(|&(_, cost)| cost), 1.0, &mut values);
        label.target.importance * values.into_iter().fold(0.0, f32::max)
    }

    /// Pairs are updated one by one. Their cost is spread over the banks here.
    fn work(&self, label: Resolved, entries: usize) -> usize {
        entries + WIDTH + 8 * WIDTH * label.costs.len()
    }

    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        costs::decide(classes, label.costs, scores, Reduction::Wap.shape().sign)
    }
}

/// Calls `visit` with the two lanes, the target and the importance of every pair.
#[inline(always)]
pub fn each_pair(
    options: &Options,
    target: &Target,
    (costs, values): (Costs, &[f32]),
    mut visit: impl FnMut(usize, usize, f32, f32),
) {
    let members = options.members();
    for member in 0..members {
        // Under Costing, a member keeps the pairs whose weight is above its random cutoff.
        let cutoff =
            options.costing.map(|c| costing::draw(options, target, member as u32) * c.max_weight);
        let lane = |position: u32| position as usize * members + member;
        for (nth, (&(first, _), &value)) in costs.iter().zip(values).enumerate() {
            for (&(second, _), &other) in costs[nth + 1..].iter().zip(&values[nth + 1..]) {
                let gap = (value - other).abs();
                let weight = (gap * target.importance).min(f32::MAX);
                if gap > LEAST_WEIGHT && cutoff.is_none_or(|cutoff| cutoff < weight * target.unit) {
                    let sign = if value < other { 1.0 } else { -1.0 };
                    let importance = if cutoff.is_some() { 1.0 } else { weight };
                    visit(lane(first), lane(second), sign, importance);
                }
            }
        }
    }
}
