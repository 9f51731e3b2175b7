//! Cost-sensitive one-against-all: each listed class regresses on its cost.

use super::*;
use crate::options::Rule;

pub struct Csoaa;

impl Reduce for Csoaa {
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        costs::resolve(label)
    }

    fn count(
        &self,
        options: &Options,
        counters: &mut Counters,
        target: &mut Target,
        costs: &[(u32, f32)],
    ) {
        let extremes = costs::set_unit(options, counters, costs, target);
        counters.range.widen(extremes.low);
        counters.range.widen(extremes.high);
        target.widens = counters.range != target.range;
    }

    fn decide(
        &self,
        options: &Options,
        classes: &Classes,
        label: Resolved,
        scores: &[f32],
    ) -> Decision {
        costs::decide(classes, label.costs, scores, options.shape().sign)
    }
}

impl Goals for Csoaa {
    #[inline(always)]
    fn goal<V: Wide>(
        &self,
        all: &Subproblems,
        target: &Target,
        lanes: &LaneGroup<V>,
        mut goal: Goal<V>,
    ) -> Goal<V> {
        if target.widens {
            let [lows, highs] =
                stretching_bounds(&all.options.rule, all.targets, target, lanes.first);
            (goal.low, goal.high) = (V::load(&lows), V::load(&highs));
        }
        let costs = V::load(&costs_of_bank(all.targets.sorted(target), lanes.first));
        Goal {
            target: costs,
            importance: V::select(costs.equals(costs), goal.importance, V::splat(0.0)),
            ..goal
        }
    }
}

/// The costs of the bank whose first lane is `first`; NaN where there is none.
#[inline(always)]
fn costs_of_bank(sorted: &[(u32, f32)], first: u32) -> [f32; WIDTH] {
    let own = sorted.get(first as usize..).and_then(|rest| rest.first_chunk::<WIDTH>());
    // Positions are sorted and distinct, so the last one shows if these are the bank's classes.
    if let Some(own) = own.filter(|own| own[WIDTH - 1].0 == first + WIDTH as u32 - 1) {
        return std::array::from_fn(|lane| own[lane].1);
    }
    let mut costs = [f32::NAN; WIDTH];
    for &(position, cost) in &sorted[sorted.partition_point(|&(position, _)| position < first)..] {
        let Some(lane) = costs.get_mut((position - first) as usize) else { break };
        *lane = cost;
    }
    costs
}

/// The lower and upper bounds of a bank's lanes. VW stretches the range class by class, so each
/// sees only the costs listed up to its own.
#[cold]
fn stretching_bounds(
    rule: &Rule,
    targets: &Targets,
    target: &Target,
    first: u32,
) -> [[f32; WIDTH]; 2] {
    let (mut range, mut bounds) = (target.range, [[0.0; WIDTH]; 2]);
    for &(position, cost) in targets.listed(target) {
        range.widen(cost);
        if let Some(lane) = position.checked_sub(first).filter(|&lane| lane < WIDTH as u32) {
            let Bounds { low, high } = rule.bounds(range);
            (bounds[0][lane as usize], bounds[1][lane as usize]) = (low, high);
        }
    }
    bounds
}
