//! One pass of training, as stages of the pipeline.

use std::marker::PhantomData;
use std::sync::Arc;

use super::pipeline::{self, OnProgress, Parts, Stages, Step};
use super::report::{Reporter, Scores};
use super::settings::thread_count;
use super::{Admission, Admitted, Settings, WaitingReaders};
use crate::Result;
use crate::error::catch_panic;
use crate::example::{Batch, DenseColumns, Expander, Parsed};
use crate::input::Source;
use crate::learners::Predictor;
use crate::learners::linear::{Indexed, Scratch, Shard};
use crate::model::{Mark, Model};
use crate::options::Options;
use crate::reductions::Targets;
use crate::workers::Crew;

struct Training<'a, 's> {
    options: Options,
    settings: &'a Settings,
    expander: Expander,
    /// Whether the sink sees the model before each example.
    inspected: bool,
    helpers: usize,
    /// The scale of the targets' unit.
    scale: f32,
    readers: Option<&'a dyn WaitingReaders>,
    sink: PhantomData<&'s ()>,
}

struct Plan {
    batch: Arc<Batch>,
    admitted: Admitted,
    indexed: Indexed,
    /// See [`Scores::Vectors`].
    lanes_per_vector: usize,
    /// The targets as the learners see them, if the model has a unit for them.
    divided: Option<Targets>,
}

struct Planner<'a> {
    /// Its shards are with the pipeline, and its statistics with the reporter.
    model: &'a mut Model,
    admission: Admission<'a>,
    /// A plan that waits for a pause.
    waiting: Option<Plan>,
    /// Whether the first example that the model learns decides on its dense columns.
    chooses_columns: bool,
    /// Dense columns that wait for a pause.
    arrangement: Option<Option<DenseColumns>>,
    /// The state before a plan that has not gone to the shards.
    unreleased: Option<Mark>,
    /// The number of examples learned at which the next checkpoint is due.
    checkpoint_at: u64,
}

impl Planner<'_> {
    fn learned(&self) -> u64 {
        self.model.counters().examples
    }

    fn schedule_checkpoint(&mut self, settings: &Settings) {
        let every = settings.checkpoint.as_ref().map(|checkpoint| checkpoint.every);
        self.checkpoint_at = every.map_or(u64::MAX, |every| (self.learned() / every + 1) * every);
    }

    fn save_if_due(&mut self, settings: &Settings) -> Result<()> {
        let due = settings.checkpoint.as_ref().filter(|_| self.learned() >= self.checkpoint_at);
        self.schedule_checkpoint(settings);
        due.map_or(Ok(()), |checkpoint| self.model.save(&checkpoint.path))
    }
}

impl<'a, 's> Stages for Training<'a, 's> {
    /// A batch, and the first of its examples that no plan has.
    type Batch = (Arc<Batch>, usize);
    type Plan = Plan;
    type Planner = Planner<'a>;
    type Shard = Shard;
    type Reporter = Reporter<'s>;

    fn expand(&self, parsed: &Arc<Parsed>, first: usize) -> Result<(Self::Batch, usize)> {
        let batch = self.expander.expand(parsed, first, usize::MAX);
        let next = batch.examples.end;
        Ok(((Arc::new(batch), first), next))
    }

    fn plan(&self, planner: &mut Planner, (batch, next): &mut Self::Batch) -> Result<Step<Plan>> {
        let plan = if let Some(plan) = planner.waiting.take() {
            let (online, problem) = planner.model.online_mut()?;
            assert!(online.promise_room(problem, &plan.indexed), "the pause made room");
            plan
        } else if planner.learned() >= planner.checkpoint_at {
            return Ok(Step::Pause);
        } else if planner.admission.is_full() {
            return Ok(Step::End);
        } else {
            let mut most =
                if self.inspected { 1 } else { planner.checkpoint_at - planner.learned() };
            if planner.chooses_columns
                && let Some((example, dense)) = planner.model.first_columns(batch, *next)
            {
                if dense.as_ref() != planner.model.body.online()?.dense_columns() {
                    planner.arrangement = Some(dense);
                    return Ok(Step::Pause);
                }
                // Should that example not be learned after all, a later one decides.
                most = most.min((example + 1 - *next) as u64);
            }
            let model = &mut *planner.model;
            planner.unreleased = Some(model.mark());
            let labels = &mut model.problem.labels;
            let admitted = planner.admission.admit(&self.options, labels, batch, *next, most)?;
            let (online, problem) = model.online_mut()?;
            let indexed = online.index_features(&self.options, batch, &admitted.targets)?;
            let divided = (self.scale != 1.0).then(|| admitted.targets.divided_by(self.scale));
            let (batch, lanes_per_vector) = (Arc::clone(batch), online.lanes_per_vector());
            let plan = Plan { batch, admitted, indexed, lanes_per_vector, divided };
            if self.inspected || !online.promise_room(problem, &plan.indexed) {
                planner.waiting = Some(plan);
                return Ok(Step::Pause);
            }
            plan
        };
        planner.unreleased = None;
        *next = plan.admitted.targets.examples().end;
        // A full pass still needs one more call, to end without waiting for more input.
        Ok(Step::Plan { plan, spent: *next == batch.examples.end && !planner.admission.is_full() })
    }

    fn helpers(&self) -> usize {
        self.helpers
    }

    fn wants_pause(&self) -> bool {
        self.readers.is_some_and(WaitingReaders::any_waiting)
    }

    fn pause(&self, Parts { planner, shards, reporter }: Parts<Self>) -> Result<()> {
        planner.model.online_mut()?.0.return_shards(shards);
        let outcome = catch_panic(|| {
            if let Some(dense) = planner.arrangement.take() {
                let (online, problem) = planner.model.online_mut()?;
                return online.arrange(problem, dense);
            }
            let Some(plan) = &planner.waiting else {
                planner.model.statistics = reporter.statistics.clone();
                if let Some(readers) = self.readers.filter(|readers| readers.any_waiting()) {
                    readers.share_copy(planner.model.try_clone()?);
                }
                return planner.save_if_due(self.settings);
            };
            let (online, problem) = planner.model.online_mut()?;
            online.make_room_for(problem, &plan.indexed, thread_count(self.settings.threads))?;
            let sink = reporter.sink.as_mut().filter(|_| self.inspected);
            sink.map_or(Ok(()), |sink| {
                sink.inspect(planner.model, &plan.batch, &plan.admitted.targets)
            })
        });
        *shards = planner.model.online_mut()?.0.take_shards();
        outcome
    }

    fn learn(
        &self,
        shard: &mut Shard,
        plan: &Plan,
        tools: (&mut Scratch, &Crew),
    ) -> Result<Vec<f32>> {
        let targets = plan.divided.as_ref().unwrap_or(&plan.admitted.targets);
        let mut scores =
            shard.learn(&self.options, (&plan.batch, targets, &plan.indexed), tools)?;
        if plan.divided.is_some() {
            scores.iter_mut().for_each(|score| *score *= self.scale);
        }
        Ok(scores)
    }

    fn report(&self, reporter: &mut Reporter, plan: &Plan, scores: &[Vec<f32>]) -> Result<u64> {
        let scores = match plan.lanes_per_vector {
            1 => Scores::Rows(&scores[0], 1),
            lanes => Scores::Vectors(scores, lanes),
        };
        reporter.report(&self.options, &plan.batch, &plan.admitted, scores)
    }
}

/// Learns admitted examples on this thread.
pub fn learn_now(
    model: &mut Model,
    batch: &Batch,
    targets: &Targets,
    scratch: &mut Scratch,
) -> Result<()> {
    let (online, problem) = model.online_mut()?;
    let indexed = online.index_features(&problem.options, batch, targets)?;
    online.make_room_for(problem, &indexed, 1)?;
    let divided = problem.labels.counters.target_unit.map(|unit| targets.divided_by(unit.scale));
    let (work, mut shards) =
        ((batch, divided.as_ref().unwrap_or(targets), &indexed), online.take_shards());
    let learn = |shard: &mut Shard| {
        shard.learn(&problem.options, work, (scratch, &Crew::default())).map(drop)
    };
    let outcome = catch_panic(|| shards.iter_mut().try_for_each(learn));
    online.return_shards(&mut shards);
    outcome
}

/// Runs one pass. Whatever stops it, the model holds exactly the examples before that point.
pub fn pass(
    model: &mut Model,
    source: &mut dyn Source,
    settings: &Settings,
    learning: bool,
    readers: Option<&dyn WaitingReaders>,
    reporter: &mut Reporter,
    on_progress: OnProgress,
) -> Result<()> {
    let listed = model.body.online()?.dense_columns().is_some_and(|own| !own.are_consecutive());
    let chooses_columns = learning && !listed;
    let helpers = model.body.online()?.helpers();
    let mut shards = model.online_mut()?.0.take_shards();
    let stages = Training {
        helpers,
        options: model.options().clone(),
        settings,
        expander: model.expander(),
        inspected: reporter.sink.as_ref().is_some_and(|sink| sink.inspects()),
        scale: model.problem.unit().scale,
        readers,
        sink: PhantomData,
    };
    let admission = Admission::new(settings, source.origin(), learning);
    let (waiting, arrangement, unreleased, checkpoint_at) = Default::default();
    let mut planner = Planner {
        model,
        admission,
        waiting,
        chooses_columns,
        arrangement,
        unreleased,
        checkpoint_at,
    };
    planner.schedule_checkpoint(settings);
    let (before, parts) =
        (planner.learned(), Parts { planner: &mut planner, shards: &mut shards, reporter });
    let outcome = pipeline::run(&stages, source, parts, settings.threads, on_progress);
    planner.model.online_mut()?.0.return_shards(&mut shards);
    planner.model.statistics = reporter.statistics.clone();
    if let Some(mark) = planner.unreleased {
        planner.model.rewind(mark);
    }
    if let Some(layout) = source.layout().filter(|_| planner.learned() > before) {
        planner.model.layout = Some(layout.clone());
    }
    // The last plan may have ended right on a checkpoint.
    outcome.and(planner.save_if_due(settings))
}
