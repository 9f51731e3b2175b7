//! The online learner's training loops: one for each form of subproblem that reductions hand down.

mod candidates;
mod joint;
mod pairs;

use std::ops::Range;

use self::joint::Joint;
use self::pairs::AllPairs;
use super::{Banks, Features, Indexed, Learner, Rates};
use crate::Result;
use crate::example::Batch;
use crate::learners::network::{Hidden, Inputs, Network};
use crate::options::Options;
use crate::reductions::{
    Example, Goal, Goals, LaneGroup, Ldf, Role, Target, Targets, Trainer, hand_down,
};
use crate::simd::{Kernel, Level, WIDTH, Wide};

/// The part of a model that one thread trains at a time.
pub struct Shard {
    pub(super) banks: Banks,
    /// All outputs share the hidden layer, so a model that has one has only one shard.
    pub(super) network: Option<Network>,
}

impl Shard {
    /// Learns some examples as shard number `at`, and returns its scores from before each update.
    /// They come bank by bank and example by example or, with one output, one per example or candidate.
    pub fn learn(
        &mut self,
        at: usize,
        options: &Options,
        (batch, targets, indexed): (&Batch, &Targets, &Indexed),
        rates: &mut Rates,
    ) -> Result<Vec<f32>> {
        let (all, rows) = (batch.entries_of(targets.examples()), &indexed.rows);
        let (first_entry, longest) = (all.start, indexed.longest);
        let mut features = Features::new(rows, &batch.entries.values[all], self.is_single())
            .with_firsts(&indexed.firsts);
        features.all_ones = batch.entries.all_ones;
        self.banks.claim(indexed.fresh_rows.clone());
        let work =
            Work { options, batch, targets, features, rows, first_entry, longest, shard: at };
        let hidden = Hidden::new(self.network.as_mut(), options);
        hand_down(options, Loops { work, banks: &mut self.banks, hidden, rates })
    }

    pub fn is_single(&self) -> bool {
        matches!(self.banks, Banks::Single(_))
    }
}

/// Consecutive examples, with all that a shard needs to learn them.
#[derive(Clone, Copy)]
struct Work<'a> {
    options: &'a Options,
    batch: &'a Batch,
    targets: &'a Targets,
    features: Features<'a>,
    rows: &'a [u32],
    /// Where in the batch those entries start.
    first_entry: usize,
    longest: usize,
    shard: usize,
}

impl<'a> Work<'a> {
    #[inline(always)]
    fn part(&self, entries: Range<usize>) -> Features<'a> {
        self.features.slice(entries.start - self.first_entry..entries.end - self.first_entry)
    }

    #[inline(always)]
    fn inputs(&self, entries: Range<usize>) -> Inputs<'a> {
        Inputs::new(self.batch, entries.clone(), &self.rows[entries.start - self.first_entry..])
    }

    #[inline(always)]
    fn inputs_of(&self, nth: usize) -> [Inputs<'a>; 1] {
        let example = self.targets.first + nth;
        [self.inputs(self.batch.entries_of(example..example + 1))]
    }

    #[inline(always)]
    fn labelled(&self, target: &'a Target) -> Example<'a> {
        Example { options: self.options, target, targets: self.targets }
    }

    #[inline(always)]
    fn example(&self, nth: usize) -> (Features<'a>, f32) {
        let example = self.targets.first + nth;
        let initial = self.batch.parsed.initials[example] / self.targets.scale;
        (self.part(self.batch.entries_of(example..example + 1)), initial)
    }
}

struct Loops<'a> {
    work: Work<'a>,
    banks: &'a mut Banks,
    hidden: Hidden<'a>,
    rates: &'a mut Rates,
}

impl Trainer for Loops<'_> {
    type Output = Result<Vec<f32>>;

    fn per_class(self, goals: &impl Goals) -> Self::Output {
        let Self { work, banks, hidden, rates } = self;
        let (banks, rates) = (banks.lanes(), rates.buffer(work.longest)?);
        if work.options.is_coupled() {
            return Ok(Level::chosen().run(Joint { goals, work, banks, hidden, rates }));
        }
        let learner = banks[0].learner(&work.options.rule, rates);
        Ok(Level::chosen().run(Independent { goals, work, learner }))
    }

    fn class_pairs(self) -> Self::Output {
        let Self { work, banks, hidden, rates } = self;
        let banks = banks.lanes();
        let rates = rates.buffer(work.longest * banks.len())?;
        Ok(Level::chosen().run(AllPairs { work, banks, hidden, rates }))
    }

    fn candidates(self, method: Ldf) -> Self::Output {
        let Self { work, banks, hidden, rates } = self;
        let rates = rates.buffer(2 * work.longest + WIDTH)?;
        let learner = banks.single().learner(&work.options.rule, rates);
        Ok(candidates::learn(method, work, learner, hidden))
    }

    fn single(self) -> Self::Output {
        let Self { work, banks, mut hidden, rates } = self;
        let rule = &work.options.rule;
        let mut learner = banks.single().learner(rule, rates.buffer(work.longest + WIDTH)?);
        let learn = |(nth, target): (usize, &Target)| {
            let ((features, initial), inputs) = (work.example(nth), work.inputs_of(nth));
            learner.prefetch(features);
            let mut score = learner.score(features, initial);
            hidden.add_scores(&[&inputs], std::slice::from_mut(&mut score));
            if target.role == Role::Learned {
                let goal = Goal::new(target.value, target.importance, rule.bounds(target.range));
                let factor = hidden.learn(&[&inputs], target.schedule, |out| {
                    out.push(goal.soft_gradient(rule, score))
                });
                learner.update(&[(features, 1.0)], score, goal.times(factor), target.schedule);
            }
            score
        };
        Ok(work.targets.list.iter().enumerate().map(learn).collect())
    }
}

/// Trains one bank, whose lanes depend on no other.
struct Independent<'a, G> {
    goals: &'a G,
    work: Work<'a>,
    learner: Learner<'a, WIDTH>,
}

impl<G: Goals> Kernel for Independent<'_, G> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let Self { goals, work, mut learner } = self;
        let ahead = learner.cells_ahead(work.features);
        let work = Work { features: work.features.with_ahead(&ahead), ..work };
        let lanes = LaneGroup::<V>::new(work.options, work.shard * WIDTH);
        let (mut buffer, mut spare) = (Vec::new(), Vec::new());
        let mut scores = vec![[0.0; WIDTH]; work.targets.list.len()];
        for (nth, (target, scores)) in work.targets.list.iter().zip(&mut scores).enumerate() {
            let (features, initial) = work.example(nth);
            let located = learner.locate(features, &mut buffer);
            let score: V = learner.score(located, initial);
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
