//! Label-dependent features: one learner scores each candidate, and the lowest score wins.

use super::*;
use crate::learner::network::Hidden;
use crate::learner::{Features, Learner, WIDTH};

/// How candidates become examples for the learner.
#[derive(Clone, Copy, PartialEq)]
pub enum Ldf {
    Regression,
    Classifier,
    Pairs,
}

const LEAST_PAIR_WEIGHT: f32 = 1e-6;

impl Reduce for Ldf {
    fn shape(&self) -> Shape {
        let regresses = *self == Self::Regression;
        Shape {
            label: LabelKind::Candidates,
            coupled: false,
            regresses,
            sign: -1.0,
            is_tree: false,
        }
    }

    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        let Label { parsed, items, target, out, .. } = label;
        let costs = &parsed.targets[items.clone()];
        let missing = costs.iter().filter(|cost| cost.is_nan()).count();
        if missing > 0 && missing < costs.len() && target.purpose != Purpose::Test {
            return Err(format!(
                "of the {} candidates that start here, {missing} have no cost; training expects a cost \
                 on all or on none",
                costs.len()
            ));
        }
        if missing > 0 {
            target.role = Role::Unlabelled;
        }
        let start = out.costs.len() as u32;
        out.costs.extend((0..).zip(costs.iter().copied()));
        target.listed = start..out.costs.len() as u32;
        Ok(())
    }

    fn count(
        &self,
        options: &Options,
        counters: &mut Counters,
        target: &mut Target,
        costs: &[(u32, f32)],
    ) {
        costs::set_unit(options, counters, costs, target);
        if *self == Self::Regression || counters.range != Bounds::SIGNS {
            each_request(*self, costs, target.unit, |request| counters.range.widen(request.target));
        }
    }

    fn work(&self, label: Resolved, entries: usize) -> usize {
        let rivals = if *self == Self::Pairs { label.costs.len() } else { 1 };
        (entries + 16 * label.costs.len()) * rivals
    }

    fn learn(&self, work: Work, shard: &mut Shard, rates: &mut Rates) -> Result<Vec<f32>> {
        let (banks, hidden) = work.open(shard);
        let rates = rates.lend(2 * work.longest + WIDTH)?;
        Ok(learn(*self, work, banks.single().learner(&work.options.rule, rates), hidden))
    }

    /// The first candidate with the lowest score. The loss is its whole cost.
    fn decide(&self, _: &Options, _: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        let choice =
            (1..scores.len()).fold(0, |best, at| if scores[at] < scores[best] { at } else { best });
        Decision { choice, loss: label.costs[choice].1 }
    }

    fn fair_loss(&self, decision: Decision, label: Resolved, scores: &[f32]) -> f32 {
        let tied = || (0..scores.len()).filter(|&at| scores[at] == scores[decision.choice]);
        let sum: f64 = tied().map(|at| f64::from(label.costs[at].1)).sum();
        (sum / tied().count().max(1) as f64) as f32
    }
}

/// One request to the learner: a candidate, or a candidate minus a rival.
struct Request {
    candidate: usize,
    rival: Option<usize>,
    target: f32,
    importance: f32,
}

#[inline(always)]
fn each_request(method: Ldf, costs: &[(u32, f32)], unit: f32, mut visit: impl FnMut(Request)) {
    let Bounds { low, high } = costs::extremes(costs);
    let mut values = Vec::new();
    if method == Ldf::Pairs {
        costs::pair_values(costs.iter().map(|&(_, cost)| cost), unit, &mut values);
    }
    for (candidate, &(_, cost)) in costs.iter().enumerate() {
        let rivals = if method == Ldf::Pairs { candidate + 1..costs.len() } else { 0..1 };
        for rival in rivals {
            let (rival, target, importance) = match method {
                Ldf::Regression => (None, cost, 1.0),
                Ldf::Classifier if cost == low => (None, -1.0, (high - low) / unit),
                Ldf::Classifier => (None, 1.0, (cost - low) / unit),
                Ldf::Pairs => {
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

fn learn(method: Ldf, work: Work, mut learner: Learner<1>, mut hidden: Hidden) -> Vec<f32> {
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
        each_request(method, work.targets.listed(target), target.unit, |request| {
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
