//! What the reductions with costs share: their labels, the unit of cost, and the answer.

use super::{Costs, Counters, Decision, Label, Role, Target};
use crate::example::{ClassName, Classes};
use crate::options::{Bounds, Options};
use crate::simd::Real;

/// Resolves a list of classes and costs, or a class under a cost matrix.
pub(super) fn resolve(label: &mut Label) -> Result<(), String> {
    let start = label.out.costs.len();
    if let Some(matrix) = &label.resolver.options.cost_matrix {
        let truth = matrix_row(label)?;
        label.target.class = truth;
        label.out.costs.extend((0..).zip(matrix[truth as usize].iter().copied()));
    } else {
        for item in label.items.clone() {
            let position = label.position(item)?;
            label.out.costs.push((position, label.parsed.targets[item]));
        }
    }
    let Label { resolver, target, out, .. } = label;
    let end = out.costs.len();
    target.listed = start as u32..end as u32;
    target.sorted = target.listed.clone();
    if !out.costs[start..].is_sorted_by(|a, b| a.0 < b.0) {
        out.costs.extend_from_within(start..);
        target.sorted = end as u32..out.costs.len() as u32;
        let sorted = &mut out.costs[end..];
        sorted.sort_by_key(|&(position, _)| position);
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let name = &resolver.state.classes.names()[pair[0].0 as usize];
            return Err(format!("class {name} is listed twice; expected each class at most once"));
        }
    }
    if out.listed(target).iter().all(|(_, cost)| cost.is_nan()) {
        target.role = Role::Unlabelled;
    }
    Ok(())
}

fn matrix_row(label: &mut Label) -> Result<u32, String> {
    let labels = &label.resolver.options.cost_labels;
    if labels.is_empty() {
        return label.position(label.items.start);
    }
    let name = ClassName::of(label.parsed, label.items.start);
    match labels.binary_search(&name) {
        Ok(row) => Ok(row as u32),
        Err(_) => Err(format!("found class {name}, which cost_matrix has no row for")),
    }
}

#[inline]
pub(super) fn extremes(costs: Costs) -> Bounds {
    let mut extremes = Bounds { low: f32::MAX, high: f32::MIN };
    costs.iter().for_each(|&(_, cost)| extremes.widen(cost));
    extremes
}

/// Counts the example's costs and gives the target its unit of cost. Returns their extremes.
#[inline]
pub(super) fn set_unit(
    options: &Options,
    counters: &mut Counters,
    costs: Costs,
    target: &mut Target,
) -> Bounds {
    let Bounds { low, high } = extremes(costs);
    counters.cost_spread += f64::from(high) - f64::from(low);
    counters.cost_size += f64::from(high.max(-low));
    target.unit = options.cost_scale.unwrap_or_else(|| {
        // With one cost per example there is no spread, and the size of costs has to do.
        let sum = [counters.cost_spread, counters.cost_size].into_iter().find(|&sum| sum > 0.0);
        sum.map_or(1.0, |sum| ((sum / counters.examples as f64) as f32).clamp(1e-30, 1e30))
    });
    if options.shape().regresses {
        target.schedule.rate *= options.rule.rate_for_unit(target.unit / counters.unit().scale);
    }
    Bounds { low, high }
}

/// Picks the allowed class whose score times `sign` is highest. The loss is its regret.
pub(super) fn decide(classes: &Classes, listed: Costs, scores: &[f32], sign: f32) -> Decision {
    let score_of = |position: u32| {
        scores.get(position as usize).map_or(f32::MIN, |score| (sign * score).at_least(f32::MIN))
    };
    let best = |allowed: &mut dyn Iterator<Item = (u32, f32)>| best_of(allowed, classes, score_of);
    if listed.is_empty() {
        let mut all = (0..classes.len() as u32).map(|position| (position, 0.0));
        return Decision { choice: best(&mut all).0 as usize, loss: 0.0 };
    }
    let (choice, mut cost) = best_of(listed.iter().copied(), classes, score_of);
    if cost.is_nan() {
        cost = best(&mut listed.iter().copied().filter(|(_, cost)| !cost.is_nan())).1;
    }
    Decision { choice: choice as usize, loss: (cost - extremes(listed).low).min(f32::MAX) }
}

#[inline]
fn best_of(
    allowed: impl Iterator<Item = (u32, f32)>,
    classes: &Classes,
    score_of: impl Fn(u32) -> f32,
) -> (u32, f32) {
    let (mut best, mut top) = ((0, 0.0), f32::NEG_INFINITY);
    for (position, cost) in allowed {
        let score = score_of(position);
        if score > top || (score == top && classes.precedes(position, best.0)) {
            (best, top) = ((position, cost), score);
        }
    }
    best
}

/// For each cost, the value whose differences are the weights of the pairs; NaN stays NaN.
///
/// From the cheapest up, each gap between costs is divided by the number of cheaper classes.
pub fn pair_values(costs: impl Iterator<Item = f32>, unit: f32, values: &mut Vec<f32>) {
    values.clear();
    values.extend(costs.map(|cost| (cost / unit).clamp(-1e37, 1e37)));
    let mut order: Vec<usize> = (0..values.len()).filter(|&at| !values[at].is_nan()).collect();
    order.sort_unstable_by(|&a, &b| values[a].total_cmp(&values[b]));
    let (mut value, mut previous) = (0.0, 0.0);
    for (cheaper, &at) in order.iter().enumerate() {
        if cheaper > 0 {
            value += (values[at] - previous) / cheaper as f32;
        }
        previous = std::mem::replace(&mut values[at], value);
    }
}
