//! Label-dependent features: one learner scores each candidate, and the lowest score wins.

use serde::{Deserialize, Serialize};

use super::{Lesson, Lessons, Outcome, Role, Use, Work, csoaa, wap};
use crate::learner::{Bounds, Features, Goal, Learner};

/// How candidates become examples for the learner.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum LdfMethod {
    /// Each regresses on its cost.
    Regression,
    /// Each is classified as cheapest or not, weighted by what is at stake.
    Classifier,
    /// Each pair is classified on the difference of its features.
    Pairs,
}

const LEAST_PAIR_WEIGHT: f32 = 1e-6;

pub(super) fn prepare(
    costs: &[f32],
    wanted: Use,
    lesson: &mut Lesson,
    out: &mut Lessons,
) -> Result<(), String> {
    let missing = costs.iter().filter(|cost| cost.is_nan()).count();
    if missing > 0 && missing < costs.len() && wanted != Use::Test {
        return Err(format!(
            "of the {} candidates that start here, {missing} have no cost; training expects a cost \
             on all or on none",
            costs.len()
        ));
    }
    if missing > 0 {
        lesson.role = Role::Unlabelled;
    }
    let start = out.costs.len() as u32;
    out.costs.extend((0..).zip(costs.iter().copied()));
    lesson.listed = start..out.costs.len() as u32;
    Ok(())
}

/// One request to the learner: a candidate, or a candidate minus a rival.
struct Request {
    candidate: usize,
    rival: Option<usize>,
    target: f32,
    importance: f32,
}

#[inline(always)]
fn each_request(
    method: LdfMethod,
    costs: &[(u32, f32)],
    unit: f32,
    mut visit: impl FnMut(Request),
) {
    let Bounds { low, high } = csoaa::extremes(costs);
    let mut values = Vec::new();
    if method == LdfMethod::Pairs {
        wap::pair_values(costs.iter().map(|&(_, cost)| cost), unit, &mut values);
    }
    for (candidate, &(_, cost)) in costs.iter().enumerate() {
        let rivals = if method == LdfMethod::Pairs { candidate + 1..costs.len() } else { 0..1 };
        for rival in rivals {
            let (rival, target, importance) = match method {
                LdfMethod::Regression => (None, cost, 1.0),
                LdfMethod::Classifier if cost == low => (None, -1.0, (high - low) / unit),
                LdfMethod::Classifier => (None, 1.0, (cost - low) / unit),
                LdfMethod::Pairs => {
                    let gap = (values[candidate] - values[rival]).abs();
                    if gap < LEAST_PAIR_WEIGHT {
                        continue;
                    }
                    (Some(rival), if cost < costs[rival].1 { -1.0 } else { 1.0 }, gap)
                }
            };
            visit(Request { candidate, rival, target, importance });
        }
    }
}

/// Stretches `range` as teaching these costs will.
pub(super) fn widen(method: LdfMethod, costs: &[(u32, f32)], unit: f32, range: &mut Bounds) {
    if method == LdfMethod::Regression || *range != Bounds::SIGNS {
        each_request(method, costs, unit, |request| range.widen(request.target));
    }
}

pub(super) fn teach(method: LdfMethod, work: Work, mut learner: Learner<1>) -> Vec<f32> {
    let mut scores = Vec::new();
    // Each candidate's own features, then its interactions.
    let mut candidates: Vec<[Features; 2]> = Vec::new();
    for (nth, lesson) in work.lessons.list.iter().enumerate() {
        let mut lines = work.batch.parsed.lines.range(work.lessons.first + nth);
        let Some(first) = lines.next() else { continue };
        let shared = work.part(work.batch.entries_of_lines(first..first + 1));
        candidates.clear();
        for [plain, crossed] in lines.map(|line| work.batch.segments_of(line)) {
            candidates.push([work.part(plain), work.part(crossed)]);
        }
        let own_score = |learner: &Learner<1>, [plain, crossed]: [Features; 2]| {
            learner.score::<f32>(plain, 0.0) + learner.score::<f32>(crossed, 0.0)
        };
        let common: f32 = learner.score(shared, 0.0);
        scores.extend(candidates.iter().map(|&parts| common + own_score(&learner, parts)));
        if lesson.role != Role::Learned {
            continue;
        }
        let mut range = lesson.range;
        each_request(method, work.lessons.listed(lesson), lesson.unit, |request| {
            range.widen(request.target);
            let importance = (request.importance * lesson.importance).min(f32::MAX);
            let goal = Goal::new(request.target, importance, learner.rule.bounds(range));
            let [plain, crossed] = candidates[request.candidate];
            let score = own_score(&learner, [plain, crossed]);
            // The parts are in VW's order, which matters where a slot occurs twice.
            if let Some(rival) = request.rival.map(|rival| candidates[rival]) {
                let score = score - own_score(&learner, rival);
                // Shared features cancel in the score and the step, but still damp the step.
                let parts = [
                    (plain, 1.0),
                    (shared, 0.0),
                    (rival[0], -1.0),
                    (shared, 0.0),
                    (rival[1], -1.0),
                    (crossed, 1.0),
                ];
                learner.update(&parts, score, goal, lesson.pace);
            } else {
                let score = learner.score::<f32>(shared, 0.0) + score;
                learner.update(
                    &[(plain, 1.0), (shared, 1.0), (crossed, 1.0)],
                    score,
                    goal,
                    lesson.pace,
                );
            }
        });
    }
    scores
}

/// The first candidate with the lowest score. The loss is its whole cost.
pub(super) fn judge(costs: &[(u32, f32)], scores: &[f32]) -> Outcome {
    let choice =
        (1..scores.len()).fold(0, |best, at| if scores[at] < scores[best] { at } else { best });
    Outcome { choice, loss: costs[choice].1 }
}
