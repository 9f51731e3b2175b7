//! The last step of a run: answers and losses, in the order of the input.

use super::{Admitted, Summary};
use crate::Result;
use crate::example::{Batch, ClassName, Classes, LabelKind};
use crate::model::{Model, Owners, Sortedness, Spread, Statistics};
use crate::options::Options;
use crate::reductions::{
    Decision, Ranked, Reduce, Resolved, Role, Targets, Unit, class_scores, with_reduce,
};
use crate::simd::WIDTH;

/// Where the scores of some examples are.
#[derive(Clone, Copy)]
pub enum Scores<'a> {
    /// This many scores per example, or one per candidate.
    Rows(&'a [f32], usize),
    /// For each shard: vector by vector, example by example. So many lanes of each are in use.
    Vectors(&'a [Vec<f32>], usize),
    /// For each example, only the labels that it is answered with.
    Ranked(&'a [Vec<Ranked>]),
}

/// One example, with the model's scores and decision.
pub struct Answer<'a> {
    pub options: &'a Options,
    /// The classes as of this example.
    pub classes: &'a Classes,
    pub batch: &'a Batch,
    pub example: usize,
    pub label: Resolved<'a>,
    /// Unclipped, per class position or candidate.
    pub scores: &'a [f32],
    /// In place of scores, from a learner that searches: the labels found, best first.
    pub ranked: Option<&'a [Ranked]>,
    pub decision: Decision,
    /// The unit of the targets, if any. Its location is not in the scores or the label.
    pub unit: Option<Unit>,
}

impl Answer<'_> {
    /// A score or target with the location of the model's targets put back.
    pub fn located(&self, number: f32) -> f32 {
        self.unit.map_or(number, |unit| (unit.location + f64::from(number)) as f32)
    }

    /// Adds a learned row of a table to the statistics that only tables have. It precedes `record`.
    fn record_row(&self, owners: &Owners, statistics: &mut Statistics) {
        let Self { options, batch, example, label: Resolved { target, .. }, scores, unit, .. } =
            *self;
        let Statistics { progress, calibration, marginals, .. } = statistics;
        if target.importance > 0.0 {
            marginals.observe(owners, &batch.parsed, example);
        }
        if options.shape().label.is_one_class() {
            // A model that began without the log loss keeps the measure that covers all its rows.
            if statistics.importance == 0.0 {
                progress.add_log_loss(options, calibration, target, scores);
            }
        } else if Spread::counts(target.ordinal) {
            let (row, location) =
                ((batch, example, !owners.dense.is_empty()), unit.map_or(0.0, |own| own.location));
            calibration.spread.observe_example(options, row, (target, location), scores);
        }
    }

    /// Adds a learned example to the model's progressive loss, class priors and calibration.
    #[inline(always)]
    pub fn record(&self, reduce: &(impl Reduce + ?Sized), statistics: &mut Statistics) {
        let Self { options, batch, example, label, scores, decision, .. } = *self;
        let (target, loss) = (label.target, reduce.fair_loss(decision, label, scores));
        if statistics.progress.log_loss[1] > 0.0 && statistics.importance > 0.0 {
            statistics.progress.add_log_loss(options, &statistics.calibration, target, scores);
        }
        statistics.loss += f64::from(loss) * f64::from(target.importance);
        statistics.importance += f64::from(target.importance);
        statistics.progress.add_loss(loss, target.importance);
        statistics.examples += 1;
        if let Some(priors) = &mut statistics.priors {
            // The constant is always among the entries.
            let is_blank = batch.entries_of(example..example + 1).len() <= 1;
            priors.add(target.class as usize, target.importance, is_blank);
        }
        statistics.calibration.observe_target(options, target, scores);
    }
}

/// Receives the answers of a run, in order.
pub trait Sink: Send {
    /// Takes an answer, with the run's totals up to it.
    fn answer(&mut self, answer: &Answer, summary: &Summary);
    /// Called for a bad example, which gets no answer.
    fn skip(&mut self, batch: &Batch, example: usize);
    /// Called after each group of answers.
    fn flush(&mut self) -> Result<()>;
    /// Whether a class counts from the example that brings it, rather than from the next.
    fn shows_new_classes(&self) -> bool;
    /// Whether it wants to [`inspect`](Self::inspect), which makes the run go example by example.
    fn inspects(&self) -> bool;
    /// Sees the model as it is just before it learns the one example of `targets`.
    fn inspect(&mut self, model: &Model, batch: &Batch, targets: &Targets) -> Result<()>;
}

/// Decides, counts, and passes answers on.
pub struct Reporter<'a> {
    /// The model's statistics, which go back to it after a pass.
    pub statistics: Statistics,
    /// The order of the classes learned.
    pub sortedness: Sortedness,
    pub summary: Summary,
    pub sink: Option<&'a mut dyn Sink>,
    /// The examples of all passes, bad ones included.
    pub reported: u64,
    /// Whether earlier runs have made a pass over these examples.
    pub repeating: bool,
    /// Of the table that is being learned, if it is one.
    pub owners: Option<Owners>,
    /// The classes as of the example being reported; the planner is further on.
    classes: Classes,
    unit: Option<Unit>,
}

impl<'a> Reporter<'a> {
    pub fn new(model: &Model, sortedness: Sortedness, sink: Option<&'a mut dyn Sink>) -> Self {
        let (statistics, classes) = (model.statistics.clone(), model.classes().clone());
        let (summary, unit) = (Summary::default(), model.counters().target_unit);
        Self {
            statistics,
            sortedness,
            summary,
            sink,
            reported: 0,
            repeating: false,
            owners: None,
            classes,
            unit,
        }
    }

    pub fn start_pass(&mut self) {
        self.summary.passes += 1;
        self.summary.holdout = Default::default();
    }

    pub fn report(
        &mut self,
        options: &Options,
        batch: &Batch,
        admitted: &Admitted,
        scores: Scores,
    ) -> Result<u64> {
        with_reduce!(options, |reduce| self.report_as(reduce, options, batch, admitted, scores))
    }

    fn report_as(
        &mut self,
        reduce: &(impl Reduce + ?Sized),
        options: &Options,
        batch: &Batch,
        admitted: &Admitted,
        scores: Scores,
    ) -> Result<u64> {
        let targets = &admitted.targets;
        let (count, kind, members) = (targets.list.len(), options.shape().label, options.members());
        let vectors: Vec<&[[f32; WIDTH]]> = match scores {
            Scores::Vectors(shards, _) => {
                shards.iter().flat_map(|s| s.as_chunks().0.chunks(count.max(1))).collect()
            }
            Scores::Rows(..) | Scores::Ranked(_) => Vec::new(),
        };
        let losses = match scores {
            Scores::Rows(all, 1) => reduce.losses(options, &targets.list, all),
            _ => None,
        };
        let is_first_pass = self.summary.passes == 1 && !self.repeating;
        let mut row = vec![0.0; vectors.len() * WIDTH];
        let shows_new_classes = self.sink.as_ref().is_some_and(|sink| sink.shows_new_classes());
        let mut new_classes = &targets.new_classes[..];
        for (nth, target) in targets.list.iter().enumerate() {
            let example = targets.first + nth;
            if target.role == Role::Skipped {
                self.sink.iter_mut().for_each(|sink| sink.skip(batch, example));
                continue;
            }
            let mut add_new = |classes: &mut Classes| {
                if new_classes.first().is_some_and(|(at, _)| *at == nth) {
                    new_classes = add_classes(classes, new_classes, nth);
                }
            };
            // A cost list says which classes are allowed. A label must not help its own answer.
            if kind == LabelKind::Costs {
                add_new(&mut self.classes);
            }
            let ranked = if let Scores::Ranked(all) = scores { Some(&all[nth][..]) } else { None };
            let scores: &[f32] = match scores {
                Scores::Ranked(_) => &[],
                Scores::Rows(all, _) if kind.has_candidates() => {
                    let labels = &batch.parsed.labels;
                    &all[labels.span(targets.first..example).len()..][..labels.range(example).len()]
                }
                Scores::Rows(all, width) if members == 1 => &all[nth * width..][..width],
                Scores::Rows(all, width) => {
                    row.clear();
                    row.extend_from_slice(&all[nth * width..][..width]);
                    class_scores(&mut row, members)
                }
                Scores::Vectors(_, lanes) => {
                    for (at, vector) in vectors.iter().enumerate() {
                        row[at * lanes..][..WIDTH].copy_from_slice(&vector[nth]);
                    }
                    class_scores(&mut row[..options.lanes(target.known as usize)], members)
                }
            };
            let label = targets.resolved(target);
            let decision = match (ranked, &losses) {
                (_, Some(losses)) => Decision { choice: 0, loss: losses[nth] },
                (Some(found), _) => Decision::of_set(found.iter().map(|own| own.0), label),
                (None, None) => reduce.decide(options, &self.classes, label, scores),
            };
            if shows_new_classes || self.classes.is_empty() {
                add_new(&mut self.classes);
            }
            let (classes, unit) = (&self.classes, self.unit);
            let answer =
                Answer { options, classes, batch, example, label, scores, ranked, decision, unit };
            // In later passes the scores come from examples that the model has already learned.
            if target.role == Role::Learned && is_first_pass {
                if let Some(owners) = &self.owners {
                    answer.record_row(owners, &mut self.statistics);
                }
                answer.record(reduce, &mut self.statistics);
                if kind.is_one_class() || options.cost_matrix.is_some() {
                    self.sortedness.add(target.class as usize);
                }
            }
            self.summary.add(&answer);
            if let Some(sink) = &mut self.sink {
                sink.answer(&answer, &self.summary);
            }
            add_new(&mut self.classes);
        }
        if is_first_pass {
            admitted.errors.iter().for_each(|error| self.summary.skip(error.clone()));
            self.statistics.skipped += admitted.errors.len() as u64;
            self.summary.placeholders += admitted.placeholders;
            if self.summary.first_placeholder.is_none() {
                self.summary.first_placeholder.clone_from(&admitted.first_placeholder);
            }
        }
        self.reported += count as u64;
        self.sink.as_mut().map_or(Ok(()), |sink| sink.flush())?;
        Ok(count as u64)
    }
}

/// Adds the classes that the nth target brought, which come first. Gives the others.
#[cold]
fn add_classes<'a>(
    classes: &mut Classes,
    new: &'a [(usize, ClassName)],
    nth: usize,
) -> &'a [(usize, ClassName)] {
    let (own, later) = new.split_at(new.partition_point(|(at, _)| *at == nth));
    // The planner has already accepted them.
    own.iter().for_each(|(_, name)| _ = classes.admit(name, usize::MAX));
    later
}
