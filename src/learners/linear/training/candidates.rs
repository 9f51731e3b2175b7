//! Training one output on candidates that have features of their own.

use super::Work;
use crate::example::DenseRow;
use crate::learners::linear::single::Finder;
use crate::learners::linear::{Scratch, Single};
use crate::learners::network::Hidden;
use crate::reductions::{Goal, Ldf, Role};
use crate::simd::{Kernel, Wide};

/// Gives each candidate's score from before its example was learned.
pub(super) struct Candidates<'a> {
    pub method: Ldf,
    pub work: Work<'a>,
    pub finder: Finder<'a>,
    pub single: &'a mut Single,
    pub hidden: Hidden<'a>,
    pub scratch: &'a mut Scratch,
}

impl Kernel for Candidates<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let Self { method, work, mut finder, single, mut hidden, scratch } = self;
        let (batch, rule, has_layer) =
            (work.batch, &work.options.rule, work.options.network.is_some());
        let mut scores = Vec::new();
        finder.aim(single);
        for (nth, target) in work.targets.list.iter().enumerate() {
            let mut lines = batch.parsed.lines.range(work.targets.first + nth);
            let (Some(first), all) = (lines.next(), work.entries(nth)) else { continue };
            finder.claim(single, all.clone(), target.adds_slots());

            let line = |line: usize| batch.entries_of_lines(line..line + 1);
            let inputs =
                |candidate: usize| [first, first + 1 + candidate].map(|at| work.inputs(line(at)));
            let shared = finder.entries(line(first));
            let common = single.sparse_score(rule, shared);
            finder.prefetch_after(single, line(first));
            for (candidate, own) in lines.map(line).enumerate() {
                let mut score = [common + single.sparse_score(rule, finder.entries(own.clone()))];
                if has_layer {
                    hidden.add_scores(&[&inputs(candidate)], &mut score);
                }
                if target.role != Role::Learned {
                    finder.prefetch_after(single, own);
                }
                scores.extend(score);
            }
            if target.role != Role::Learned {
                continue;
            }
            let mut range = target.range;
            method.each_request(
                work.targets.listed(target),
                target.unit,
                #[inline(always)]
                |request| {
                    range.widen(request.target);
                    let importance = (request.importance * target.importance).min(f32::MAX);
                    let mut goal = Goal::new(request.target, importance, rule.bounds(range));
                    let (own, rival) =
                        (first + 1 + request.candidate, request.rival.map(|at| first + 1 + at));
                    let mut score = [single.sparse_score(rule, finder.entries(line(own)))];
                    match rival {
                        Some(rival) => {
                            score[0] -= single.sparse_score(rule, finder.entries(line(rival)))
                        }
                        None => score[0] += single.sparse_score(rule, shared),
                    }
                    if has_layer {
                        let both = [inputs(request.candidate), inputs(request.rival.unwrap_or(0))];
                        let sides = &[&both[0][..], &both[1]][..1 + usize::from(rival.is_some())];
                        hidden.add_scores(sides, &mut score);
                        let gradient = |out: &mut Vec<f32>| out.push(goal.gradient(rule, score[0]));
                        goal = goal.times(hidden.learn(sides, target.schedule, gradient));
                    }
                    // The parts are in VW's order, which matters where a slot occurs twice. In a pair,
                    // shared features cancel in the score and the step, but still damp the step.
                    let [plain, crossed] = batch.segments_of(own);
                    let parts: &[_] = match rival {
                        Some(rival) => {
                            let [other, other_crossed] = batch.segments_of(rival);
                            &[
                                (finder.entries(plain), 1.0),
                                (shared, 0.0),
                                (finder.entries(other), -1.0),
                                (shared, 0.0),
                                (finder.entries(other_crossed), -1.0),
                                (finder.entries(crossed), 1.0),
                            ]
                        }
                        None => &[
                            (finder.entries(plain), 1.0),
                            (shared, 1.0),
                            (finder.entries(crossed), 1.0),
                        ],
                    };
                    let (example, lesson) =
                        ((parts, DenseRow::default()), (score[0], goal, target.schedule));
                    match single.start::<V>(rule, example, lesson, scratch) {
                        Some(step) => single.finish::<V>(rule, example, step, scratch),
                        None => finder.prefetch_after(single, line(own)),
                    }
                },
            );
        }
        scores
    }
}
