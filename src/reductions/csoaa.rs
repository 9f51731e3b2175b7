//! Cost-sensitive one-against-all: each listed class regresses on its cost.
//!
//! Weighted all pairs has the same labels and the same kind of answer, and shares them from here.

use std::ops::Range;

use super::{Counters, Lesson, Lessons, Outcome, Role, Teacher};
use crate::example::{Classes, Parsed};
use crate::learner::{Bounds, Rule, WIDTH};
use crate::options::Options;
use crate::simd::Real;

pub(super) fn prepare(
    teacher: &mut Teacher,
    parsed: &Parsed,
    labels: Range<usize>,
    lesson: &mut Lesson,
    out: &mut Lessons,
) -> Result<(), String> {
    let start = out.costs.len();
    if let Some(matrix) = teacher.options.cost_matrix.as_ref() {
        let truth = teacher.position(parsed, labels.start, out)?;
        out.costs.extend((0..).zip(matrix[truth as usize].iter().copied()));
    } else {
        for label in labels {
            let position = teacher.position(parsed, label, out)?;
            out.costs.push((position, parsed.targets[label]));
        }
    }
    let end = out.costs.len();
    lesson.listed = start as u32..end as u32;
    lesson.sorted = lesson.listed.clone();
    if !out.costs[start..].is_sorted_by(|a, b| a.0 < b.0) {
        out.costs.extend_from_within(start..);
        lesson.sorted = end as u32..out.costs.len() as u32;
        let sorted = &mut out.costs[end..];
        sorted.sort_by_key(|&(position, _)| position);
        if let Some(pair) = sorted.windows(2).find(|pair| pair[0].0 == pair[1].0) {
            let name = &teacher.course.classes.names()[pair[0].0 as usize];
            return Err(format!("class {name} is listed twice; expected each class at most once"));
        }
    }
    if out.listed(lesson).iter().all(|(_, cost)| cost.is_nan()) {
        lesson.role = Role::Unlabelled;
    }
    Ok(())
}

/// The smallest and largest cost.
#[inline]
pub(super) fn extremes(costs: &[(u32, f32)]) -> Bounds {
    let mut extremes = Bounds { low: f32::MAX, high: f32::MIN };
    costs.iter().for_each(|&(_, cost)| extremes.widen(cost));
    extremes
}

/// Counts the example's costs and gives the lesson its unit of cost. Returns their extremes.
#[inline]
pub(super) fn set_unit(
    options: &Options,
    counters: &mut Counters,
    costs: &[(u32, f32)],
    lesson: &mut Lesson,
) -> Bounds {
    let Bounds { low, high } = extremes(costs);
    counters.cost_spread += f64::from(high) - f64::from(low);
    counters.cost_size += f64::from(high.max(-low));
    lesson.unit = options.cost_scale.unwrap_or_else(|| {
        // With one cost per example there is no spread, and the size of costs has to do.
        let sum = [counters.cost_spread, counters.cost_size].into_iter().find(|&sum| sum > 0.0);
        sum.map_or(1.0, |sum| ((sum / counters.examples as f64) as f32).clamp(1e-30, 1e30))
    });
    if options.reduction.regresses_on_costs() {
        lesson.pace.rate *= options.rule.rate_for_unit(lesson.unit);
    }
    Bounds { low, high }
}

/// The costs of the bank whose first lane is `first`; NaN where there is none.
#[inline(always)]
pub(super) fn costs_of_bank(sorted: &[(u32, f32)], first: u32) -> [f32; WIDTH] {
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
pub(super) fn stretching_bounds(
    rule: &Rule,
    lessons: &Lessons,
    lesson: &Lesson,
    first: u32,
) -> [[f32; WIDTH]; 2] {
    let (mut range, mut bounds) = (lesson.range, [[0.0; WIDTH]; 2]);
    for &(position, cost) in lessons.listed(lesson) {
        range.widen(cost);
        if let Some(lane) = position.checked_sub(first).filter(|&lane| lane < WIDTH as u32) {
            let Bounds { low, high } = rule.bounds(range);
            (bounds[0][lane as usize], bounds[1][lane as usize]) = (low, high);
        }
    }
    bounds
}

/// Picks the allowed class whose score times `sign` is highest. The loss is its regret.
pub(super) fn judge(
    classes: &Classes,
    listed: &[(u32, f32)],
    scores: &[f32],
    sign: f32,
) -> Outcome {
    let merit = |position: u32| {
        scores.get(position as usize).map_or(f32::MIN, |score| (sign * score).at_least(f32::MIN))
    };
    let best = |allowed: &mut dyn Iterator<Item = (u32, f32)>| best_of(allowed, classes, merit);
    if listed.is_empty() {
        let mut all = (0..classes.len() as u32).map(|position| (position, 0.0));
        return Outcome { choice: best(&mut all).0 as usize, loss: 0.0 };
    }
    let (choice, mut cost) = best_of(listed.iter().copied(), classes, merit);
    if cost.is_nan() {
        cost = best(&mut listed.iter().copied().filter(|(_, cost)| !cost.is_nan())).1;
    }
    Outcome { choice: choice as usize, loss: (cost - extremes(listed).low).min(f32::MAX) }
}

#[inline]
fn best_of(
    allowed: impl Iterator<Item = (u32, f32)>,
    classes: &Classes,
    merit: impl Fn(u32) -> f32,
) -> (u32, f32) {
    let (mut best, mut top) = ((0, 0.0), f32::NEG_INFINITY);
    for (position, cost) in allowed {
        let merit = merit(position);
        if merit > top || (merit == top && classes.precedes(position, best.0)) {
            (best, top) = ((position, cost), merit);
        }
    }
    best
}
