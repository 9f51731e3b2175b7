//! Training one output on candidates that have features of their own.

use super::Work;
use crate::learners::linear::{Features, Learner};
use crate::learners::network::Hidden;
use crate::reductions::{Goal, Ldf, Role};

/// Returns each candidate's score from before its example was learned.
pub(super) fn learn(
    method: Ldf,
    work: Work,
    mut learner: Learner<1>,
    mut hidden: Hidden,
) -> Vec<f32> {
    let mut scores = Vec::new();
    // Each candidate's own features, then its interactions.
    let mut candidates: Vec<[Features; 2]> = Vec::new();
    for (nth, target) in work.targets.list.iter().enumerate() {
        let mut lines = work.batch.parsed.lines.range(work.targets.first + nth);
        let Some(first) = lines.next() else { continue };
        let shared = work.part(work.batch.entries_of_lines(first..first + 1));
        candidates.clear();
        for [plain, crossed] in lines.map(|line| work.batch.segments_of(line)) {
            candidates.push([work.part(plain), work.part(crossed)]);
        }
        let own_score = |learner: &Learner<1>, [plain, crossed]: [Features; 2]| {
            learner.score::<f32>(plain, 0.0) + learner.score::<f32>(crossed, 0.0)
        };
        learner.prefetch(work.example(nth).0);
        let common: f32 = learner.score(shared, 0.0);
        let inputs = |candidate: usize| {
            [first, first + 1 + candidate]
                .map(|line| work.inputs(work.batch.entries_of_lines(line..line + 1)))
        };
        for (at, &parts) in candidates.iter().enumerate() {
            let mut score = [common + own_score(&learner, parts)];
            hidden.add_scores(&[&inputs(at)], &mut score);
            scores.extend(score);
        }
        if target.role != Role::Learned {
            continue;
        }
        let mut range = target.range;
        method.each_request(work.targets.listed(target), target.unit, |request| {
            range.widen(request.target);
            let importance = (request.importance * target.importance).min(f32::MAX);
            let goal = Goal::new(request.target, importance, learner.rule.bounds(range));
            let [plain, crossed] = candidates[request.candidate];
            let rival = request.rival.map(|rival| candidates[rival]);
            let own = own_score(&learner, [plain, crossed]);
            let mut score = [match rival {
                Some(rival) => own - own_score(&learner, rival),
                None => learner.score::<f32>(shared, 0.0) + own,
            }];
            let both = [inputs(request.candidate), inputs(request.rival.unwrap_or(0))];
            let sides = &[&both[0][..], &both[1]][..1 + usize::from(rival.is_some())];
            hidden.add_scores(sides, &mut score);
            let gradient = |out: &mut Vec<f32>| out.push(goal.gradient(&learner.rule, score[0]));
            let goal = goal.times(hidden.learn(sides, target.schedule, gradient));
            // The parts are in VW's order, which matters where a slot occurs twice. In a pair,
            // shared features cancel in the score and the step, but still damp the step.
            let parts: &[_] = match rival {
                Some([other, other_crossed]) => &[
                    (plain, 1.0),
                    (shared, 0.0),
                    (other, -1.0),
                    (shared, 0.0),
                    (other_crossed, -1.0),
                    (crossed, 1.0),
                ],
                None => &[(plain, 1.0), (shared, 1.0), (crossed, 1.0)],
            };
            learner.update(parts, score[0], goal, target.schedule);
        });
    }
    scores
}
