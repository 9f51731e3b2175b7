//! Cost-sensitive one-against-all: each listed class regresses on its cost.

use super::*;

pub struct Csoaa;

impl Reduce for Csoaa {
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        costs::resolve(label)
    }

    fn count(&self, options: &Options, counters: &mut Counters, target: &mut Target, costs: Costs) {
        let extremes = costs::set_unit(options, counters, costs, target);
        counters.range.widen(extremes.low);
        counters.range.widen(extremes.high);
        target.widens = counters.range != target.range;
    }

    fn decide(&self, _: &Options, classes: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        costs::decide(classes, label.costs, scores, Reduction::Csoaa.shape().sign)
    }
}

impl Goals for Csoaa {
    #[inline(always)]
    fn goal<V: Wide>(&self, example: Example, lanes: &LaneGroup<V>, goal: Goal<V>) -> Goal<V> {
        let mut goal = goal;
        if example.target.widens {
            let [lows, highs] = stretching_bounds(example, lanes.first);
            (goal.low, goal.high) = (V::load(&lows), V::load(&highs));
        }
        let costs = V::load(&costs_of_bank(example.targets.sorted(example.target), lanes.first));
        let importance = V::select(costs.equals(costs), goal.importance, V::splat(0.0));
        Goal { target: costs, importance, ..goal }
    }
}

/// The costs of the bank whose first lane is `first`; NaN where there is none.
#[inline(always)]
fn costs_of_bank(sorted: Costs, first: u32) -> [f32; WIDTH] {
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
fn stretching_bounds(example: Example, first: u32) -> [[f32; WIDTH]; 2] {
    let Example { options, target, targets } = example;
    let (mut range, mut bounds) = (target.range, [[0.0; WIDTH]; 2]);
    for &(position, cost) in targets.listed(target) {
        range.widen(cost);
        if let Some(lane) = position.checked_sub(first).filter(|&lane| lane < WIDTH as u32) {
            let Bounds { low, high } = options.rule.bounds(range);
            (bounds[0][lane as usize], bounds[1][lane as usize]) = (low, high);
        }
    }
    bounds
}
