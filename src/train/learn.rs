//! One pass of training, as stages of the pipeline.

use std::sync::Arc;

use super::pipeline::{self, Stages, Step, Team, Tick};
use super::planner::{Admission, Plan};
use super::report::{Reporter, Scores};
use super::{Settings, audit};
use crate::Result;
use crate::example::{Batch, Expander, Parsed, Policy};
use crate::input::Source;
use crate::learner::{Features, Rates, Shard};
use crate::model::Model;
use crate::options::Options;
use crate::reductions::{Counters, Work};
use crate::simd::Level;

struct Training<'a> {
    options: Options,
    settings: &'a Settings,
    expander: Expander,
}

/// What planning may have changed in a model, for a plan that is then not learned.
#[derive(Clone, Copy)]
struct Mark {
    classes: (usize, Policy),
    counters: Counters,
    rows: usize,
}

struct Planner<'a> {
    /// Its shards are with the pipeline, and its record with the reporter.
    model: &'a mut Model,
    admission: Admission<'a>,
    /// A plan that waits for a pause.
    waiting: Option<Plan>,
    /// The state before a plan that has not gone to the shards.
    unreleased: Option<Mark>,
    /// The number of examples learned at which the next checkpoint is due.
    checkpoint_at: u64,
}

impl Planner<'_> {
    fn schedule_checkpoint(&mut self, settings: &Settings) {
        let learned = self.model.course.counters.examples;
        self.checkpoint_at = settings
            .checkpoint
            .as_ref()
            .map_or(u64::MAX, |(_, every)| (learned / every + 1) * every);
    }

    fn checkpoint_is_due(&self) -> bool {
        self.model.course.counters.examples >= self.checkpoint_at
    }
}

impl<'a> Stages for Training<'a> {
    /// A batch, and the first of its examples that no plan has.
    type Batch = (Arc<Batch>, usize);
    type Plan = Plan;
    type Planner = Planner<'a>;
    type Shard = Shard;
    type Reporter = Reporter;

    fn expand(&self, parsed: &Arc<Parsed>, first: usize) -> Result<(Self::Batch, usize)> {
        let batch = self.expander.expand(parsed, first, usize::MAX);
        let next = batch.examples.end;
        Ok(((Arc::new(batch), first), next))
    }

    fn plan(&self, planner: &mut Planner, (batch, next): &mut Self::Batch) -> Result<Step<Plan>> {
        let plan = if let Some(plan) = planner.waiting.take() {
            plan
        } else if planner.checkpoint_is_due() {
            return Ok(Step::Pause);
        } else if planner.admission.is_full() {
            return Ok(Step::End);
        } else {
            let model = &mut *planner.model;
            let (classes, counters) = (model.course.classes.mark(), model.course.counters);
            planner.unreleased = Some(Mark { classes, counters, rows: model.index.rows() });
            let most =
                if self.settings.audit { 1 } else { planner.checkpoint_at - counters.examples };
            let admitted =
                planner.admission.admit(&self.options, &mut model.course, batch, *next, most)?;
            let plan = Plan::new(model, batch, admitted)?;
            let fits = model.weights.room.holds(
                &self.options.rule,
                model.index.rows(),
                model.lanes(),
                batch.entries.all_ones,
            );
            if self.settings.audit || !fits {
                planner.waiting = Some(plan);
                return Ok(Step::Pause);
            }
            plan
        };
        planner.unreleased = None;
        *next += plan.admitted.lessons.list.len();
        // A full pass still needs one more call, to end without waiting for more input.
        Ok(Step::Plan { plan, spent: *next == batch.examples.end && !planner.admission.is_full() })
    }

    fn pause(&self, Team { planner, shards, reporter }: Team<Self>) -> Result<()> {
        planner.model.weights.shards = std::mem::take(shards);
        let outcome =
            crate::error::catch_panic(|| match (&planner.waiting, &self.settings.checkpoint) {
                (Some(plan), _) => {
                    planner.model.make_room(plan.batch.entries.all_ones)?;
                    if self.settings.audit { audit::print(planner.model, plan) } else { Ok(()) }
                }
                (None, Some((path, _))) => {
                    planner.schedule_checkpoint(self.settings);
                    planner.model.record = reporter.record.clone();
                    planner.model.save(path)
                }
                (None, None) => Ok(()),
            });
        *shards = std::mem::take(&mut planner.model.weights.shards);
        outcome
    }

    fn learn(
        &self,
        shard: &mut Shard,
        at: usize,
        plan: &Plan,
        rates: &mut Rates,
    ) -> Result<Vec<f32>> {
        let (batch, lessons) = (&*plan.batch, &plan.admitted.lessons);
        let all = batch.entries_of(lessons.first..lessons.first + lessons.list.len());
        let (first_entry, longest) = (all.start, plan.longest);
        let features = Features::new(
            &plan.entries,
            &batch.entries.values[all],
            self.options.reduction.has_candidates(),
        );
        let work = Work { options: &self.options, batch, lessons, features, first_entry, longest };
        shard.claim(plan.fresh_rows.clone());
        work.teach(shard, at, rates, Level::chosen())
    }

    fn report(&self, reporter: &mut Reporter, plan: &Plan, scores: &[Vec<f32>]) -> Result<u64> {
        let single = !self.options.reduction.has_class_lanes() && self.options.costing.is_none();
        let scores = if single { Scores::Rows(&scores[0], 1) } else { Scores::Banks(scores) };
        reporter.report(&self.options, &plan.batch, &plan.admitted, scores)
    }
}

/// Runs one pass. Whatever stops it, the model holds exactly the examples before that point.
pub fn pass(
    model: &mut Model,
    source: &mut dyn Source,
    settings: &Settings,
    learning: bool,
    reporter: &mut Reporter,
    tick: Tick,
) -> Result<()> {
    let options = model.options.clone();
    let expander = Expander::new(&options.features, options.reduction.has_candidates());
    let mut shards = std::mem::take(&mut model.weights.shards);
    let admission = Admission::new(settings, source.origin(), learning);
    let mut planner =
        Planner { model, admission, waiting: None, unreleased: None, checkpoint_at: 0 };
    planner.schedule_checkpoint(settings);
    let team = Team { planner: &mut planner, shards: &mut shards, reporter };
    let threads = settings.threads.unwrap_or_else(super::default_threads);
    let outcome =
        pipeline::run(&Training { options, settings, expander }, source, team, threads, tick);

    let model = &mut *planner.model;
    (model.weights.shards, model.record) = (shards, reporter.record.clone());
    if let Some(Mark { classes, counters, rows }) = planner.unreleased {
        model.course.classes.rewind(classes);
        model.course.counters = counters;
        model.index.truncate(rows);
        model.names.truncate(rows);
    }
    // The last plan may have ended right on a checkpoint.
    let due = settings.checkpoint.as_ref().filter(|_| planner.checkpoint_is_due());
    outcome.and(due.map_or(Ok(()), |(path, _)| planner.model.save(path)))
}
