//! Training a learner per class.

use super::Work;
use crate::learners::linear::banks::Learner;
use crate::learners::linear::single::{Finder, dots};
use crate::learners::linear::{Features, Learners, Scratch, Single};
use crate::learners::network::Hidden;
use crate::math::exp;
use crate::options::Loss;
use crate::reductions::{Goal, Goals, LaneGroup, Role};
use crate::simd::{Kernel, Mask, WIDTH, Wide};

/// The softmax counts a score as at most so far below the highest. Smaller shares would be
/// denormal numbers, which are slow.
const LOWEST_LOGIT: f32 = -40.0;

/// Trains one bank, whose lanes depend on no other.
pub(super) struct OneBank<'a, G> {
    pub goals: &'a G,
    pub work: Work<'a>,
    pub learner: Learner<'a>,
}

impl<G: Goals> Kernel for OneBank<'_, G> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let Self { goals, work, mut learner } = self;
        let ahead = learner.cells_ahead(work.all_features());
        let all = work.all_features().with_ahead(&ahead);
        let lanes = LaneGroup::<V>::new(work.options, work.first_lane);
        let (mut buffer, mut spare) = (Vec::new(), Vec::new());
        let mut scores = vec![[0.0; WIDTH]; work.targets.list.len()];
        for (nth, (target, scores)) in work.targets.list.iter().zip(&mut scores).enumerate() {
            let features = work.features(all, nth);
            let located = learner.locate(features, &mut buffer);
            let score: V = learner.score(located, work.initial(nth));
            *scores = score.store();
            if target.role != Role::Learned {
                learner.prefetch(located);
                continue;
            }
            let goal = goals.sampled_goal(work.labelled(target), &lanes);
            if !learner.update(features, score, goal, target.schedule, &mut spare) {
                learner.prefetch(located);
            }
        }
        scores.into_flattened()
    }
}

/// Trains all learners of a shard example by example. Single learners then read a dense row while
/// it is in the cache, and a softmax or a hidden layer can tie the classes together.
pub(super) struct AllClasses<'a, G> {
    pub goals: &'a G,
    pub work: Work<'a>,
    pub finder: Finder<'a>,
    pub learners: &'a mut Learners,
    pub hidden: Hidden<'a>,
    pub scratch: &'a mut Scratch,
}

impl<G: Goals> Kernel for AllClasses<'_, G> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let (Self { goals, work, finder, learners, mut hidden, scratch }, c) = (self, V::splat);
        let (options, rule, count) = (work.options, &work.options.rule, work.targets.list.len());
        let (vectors, mut groups) = (learners.lanes().div_ceil(WIDTH), Vec::new());
        for at in 0..vectors {
            groups.push(LaneGroup::<V>::new(options, work.first_lane + at * WIDTH));
        }
        let mut all_scores = vec![[0.0; WIDTH]; vectors * count];
        let (mut scores, mut aims) = (vec![[0.0; WIDTH]; vectors], Vec::new());
        let all = matches!(learners, Learners::Banks(_)).then(|| work.all_features());
        let mut shard = Classes { work, learners, scratch, all, finder, cells: Vec::new() };
        for (nth, target) in work.targets.list.iter().enumerate() {
            let (known, inputs) =
                (options.lanes(target.known as usize), [work.inputs(work.entries(nth))]);
            shard.score::<V>(nth, known.saturating_sub(work.first_lane), &mut scores);
            if options.network.is_some() {
                hidden.turn_to(work.targets.first + nth);
                hidden.add_scores(&[&inputs], &mut scores.as_flattened_mut()[..known]);
            }
            scores.iter().enumerate().for_each(|(at, own)| all_scores[at * count + nth] = *own);
            aims.clear();
            if target.role == Role::Learned {
                for lanes in &groups {
                    aims.push(goals.sampled_goal(work.labelled(target), lanes));
                }
                if rule.loss == Loss::Softmax {
                    softmax::<V>(&mut scores, known);
                    for goal in &mut aims {
                        let target = goal.target.at_least(c(0.0));
                        *goal = Goal { target, low: c(0.0), high: c(1.0), ..*goal };
                    }
                }
                let factor = hidden.learn(
                    &[&inputs],
                    target.schedule,
                    #[inline(always)]
                    |out| {
                        for (goal, scores) in aims.iter().zip(&scores) {
                            out.extend_from_slice(&goal.gradient(rule, V::load(scores)).store());
                        }
                    },
                );
                for goal in &mut aims {
                    *goal = goal.times(factor);
                }
            }
            shard.update::<V>(nth, &scores, &aims);
        }
        all_scores.into_flattened()
    }
}

/// The learners of a shard, of either kind, with what they need for a run of examples.
struct Classes<'a> {
    work: Work<'a>,
    learners: &'a mut Learners,
    scratch: &'a mut Scratch,
    /// For banks: the features of all examples, and a buffer for the cells of one.
    all: Option<Features<'a>>,
    cells: Vec<u32>,
    finder: Finder<'a>,
}

impl Classes<'_> {
    /// Scores the nth example in at least the first `known` lanes. An update has to follow.
    #[inline(always)]
    fn score<V: Wide>(&mut self, nth: usize, known: usize, scores: &mut [[f32; WIDTH]]) {
        V::out_of_line(
            #[inline(always)]
            || {
                let Self { work, learners, scratch, all, cells, finder } = self;
                let (rule, own, initial) =
                    (&work.options.rule, work.entries(nth), work.initial(nth));
                let singles: &mut [Single] = match (learners, *all) {
                    (Learners::Banks(banks), Some(all)) => {
                        for (bank, scores) in banks.iter_mut().zip(scores) {
                            let learner = bank.learner(rule, scratch.of_columns());
                            let features = learner.locate(work.features(all, nth), cells);
                            *scores = learner.score::<V>(features, initial).store();
                        }
                        return;
                    }
                    (Learners::Banks(_), None) => return,
                    (Learners::Singles(singles), _) => singles,
                };
                if let Some((dense, columns)) = work.kept_columns(nth) {
                    singles.iter_mut().for_each(|single| single.lend(dense, columns));
                }
                let (row, singles) = (work.dense_row(nth), &singles[..known.min(singles.len())]);
                dots::<V>(rule, singles, row, scores.as_flattened_mut());
                for (single, score) in singles.iter().zip(scores.as_flattened_mut()) {
                    finder.aim_some(single, own.clone());
                    finder.find(single, own.clone());
                    *score =
                        single.score(rule, finder.entries(own.clone()), (row, *score), initial);
                }
            },
        );
    }

    /// Learns the nth example from its scores. `aims` is empty if it is not to be learned.
    #[inline(always)]
    fn update<V: Wide>(&mut self, nth: usize, scores: &[[f32; WIDTH]], aims: &[Goal<V>]) {
        V::out_of_line(
            #[inline(always)]
            || {
                let Self { work, learners, scratch, all, cells, finder } = self;
                let (rule, schedule) = (&work.options.rule, work.targets.list[nth].schedule);
                let singles: &mut [Single] = match (learners, *all) {
                    (Learners::Banks(banks), Some(all)) => {
                        for ((bank, scores), &goal) in banks.iter_mut().zip(scores).zip(aims) {
                            let mut learner = bank.learner(rule, scratch.of_columns());
                            learner.update(
                                work.features(all, nth),
                                V::load(scores),
                                goal,
                                schedule,
                                cells,
                            );
                        }
                        return;
                    }
                    (Learners::Banks(_), None) => return,
                    (Learners::Singles(singles), _) => singles,
                };
                let (own, row) = (work.entries(nth), work.dense_row(nth));
                for ((singles, scores), goal) in singles.chunks_mut(WIDTH).zip(scores).zip(aims) {
                    // Only the classes that learn from the row pay for it.
                    let mut active =
                        goal.active(rule, V::load(scores)).bits() & ((1 << singles.len()) - 1);
                    while active != 0 {
                        let lane = active.trailing_zeros() as usize;
                        active &= active - 1;
                        let (single, lesson) =
                            (&mut singles[lane], (scores[lane], goal.lane(lane), schedule));
                        finder.aim_some(single, own.clone());
                        finder.claim(single, own.clone(), true);
                        let example = (&[(finder.entries(own.clone()), 1.0)][..], row);
                        if let Some(step) = single.start::<V>(rule, example, lesson, scratch) {
                            single.finish::<V>(rule, example, step, scratch);
                        }
                    }
                }
                if let Some((dense, columns)) = work.kept_columns(nth) {
                    singles.iter_mut().for_each(|single| single.take_back(rule, dense, columns));
                }
            },
        );
    }
}

/// Turns the first `known` scores into probabilities, and the others into 0.
#[inline(always)]
fn softmax<V: Wide>(scores: &mut [[f32; WIDTH]], known: usize) {
    let (c, within) = (V::splat, V::load(&std::array::from_fn(|lane| lane as f32)));
    let left = |bank: usize| known as f32 - (bank * WIDTH) as f32;
    let (mut top, mut sum) = (c(f32::MIN), c(0.0));
    for (at, own) in scores.iter().enumerate() {
        top = top.at_least(V::select(within.less(c(left(at))), V::load(own), top));
    }
    let top = c(top.highest());
    for (at, own) in scores.iter_mut().enumerate() {
        let share = exp((V::load(own) - top).at_least(c(LOWEST_LOGIT)));
        let share = V::select(within.less(c(left(at))), share, c(0.0));
        (*own, sum) = (share.store(), sum + share);
    }
    let sum = c(sum.store().into_iter().sum());
    for own in scores {
        *own = (V::load(own) / sum).store();
    }
}
