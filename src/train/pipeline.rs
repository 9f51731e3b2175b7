//! The thread pipeline. Every thread takes whichever step is ready.
//!
//! ```text
//! read ─▶ decode ─▶ plan ─▶ learn ─▶ report
//! in order  any order  in order  per shard,  in order
//!                                in order
//! ```
//!
//! A step borrows what it changes (the source, the planner, a shard, the reporter) by taking it
//! out of the shared state. So there is one lock, held only between steps, and the result cannot
//! depend on which thread did what. No thread outlives a run, which keeps `fork` safe.

use std::collections::VecDeque;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use crate::error::catch_panic;
use crate::example::Parsed;
use crate::input::{Job, Next, Source};
use crate::learners::linear::Scratch;
use crate::workers::Crew;
use crate::{Error, Result};

/// Called often on the calling thread, with the number of examples done. An error stops the run.
pub type OnProgress<'a> = &'a mut dyn FnMut(u64) -> Result<()>;

pub enum Step<P> {
    /// Work for the shards; `spent` if the batch has no more.
    Plan { plan: P, spent: bool },
    /// [`Stages::pause`] has to run before the next plan.
    Pause,
    /// Nothing more is wanted from the source.
    End,
}

/// The work of a run.
pub trait Stages: Sync {
    type Batch: Send;
    type Plan: Send + Sync;
    type Planner: Send;
    type Shard: Send;
    type Reporter: Send;

    /// Prepares examples from `first` on. Also gives the first example that it left.
    fn expand(&self, parsed: &Arc<Parsed>, first: usize) -> Result<(Self::Batch, usize)>;
    fn plan(
        &self,
        planner: &mut Self::Planner,
        batch: &mut Self::Batch,
    ) -> Result<Step<Self::Plan>>;
    /// Asked when a read has blocked for a while: whether to run `pause` in the meantime.
    fn wants_pause(&self) -> bool {
        false
    }
    /// Runs alone, after all earlier plans have been reported.
    fn pause(&self, parts: Parts<'_, Self>) -> Result<()>;
    fn learn(
        &self,
        shard: &mut Self::Shard,
        plan: &Self::Plan,
        tools: (&mut Scratch, &Crew),
    ) -> Result<Vec<f32>>;
    /// How many idle threads are to join the crew while a shard learns.
    fn helpers(&self) -> usize {
        0
    }
    /// Gets each shard's scores, and gives the number of examples done.
    fn report(
        &self,
        reporter: &mut Self::Reporter,
        plan: &Self::Plan,
        scores: &[Vec<f32>],
    ) -> Result<u64>;
}

/// The things that steps change.
pub struct Parts<'a, S: Stages + ?Sized> {
    pub planner: &'a mut S::Planner,
    pub shards: &'a mut Vec<S::Shard>,
    pub reporter: &'a mut S::Reporter,
}

/// Examples that have yet to be expanded.
enum Raw<'j> {
    Job(Job<'j>),
    Rest(Arc<Parsed>, usize),
}

enum Input<'j, S: Stages> {
    Raw(Raw<'j>),
    Busy,
    Ready(S::Batch, Option<Raw<'j>>),
    Failed(Error),
}

struct Planned<S: Stages> {
    plan: Arc<S::Plan>,
    scores: Vec<Vec<f32>>,
    unfinished: usize,
}

enum Task<'a, 'j, S: Stages> {
    Read(&'a mut dyn Source<'j>),
    Decode(u64, Raw<'j>),
    Plan(&'a mut S::Planner, S::Batch, Option<Raw<'j>>),
    Pause(&'a mut S::Planner, Vec<S::Shard>, &'a mut S::Reporter),
    Learn(usize, S::Shard, Arc<S::Plan>),
    Report(&'a mut S::Reporter, Planned<S>),
}

struct State<'a, 'j, S: Stages> {
    source: Option<&'a mut dyn Source<'j>>,
    exhausted: bool,
    inputs: VecDeque<Input<'j, S>>,
    /// The number of the first of `inputs`.
    first_input: u64,
    planner: Option<&'a mut S::Planner>,
    pausing: bool,
    plans: VecDeque<Planned<S>>,
    first_plan: u64,
    /// Each shard, if it is home, and the number of the plan that it learns next.
    shards: Vec<(Option<S::Shard>, u64)>,
    /// The number of the thread that learned last. The calling thread's is 0.
    learner: usize,
    reporter: Option<&'a mut S::Reporter>,
    /// Plans already made are still learned, so that all shards stop at the same example.
    stopping: bool,
    report_failed: bool,
    error: Option<Error>,
    examples: u64,
    running: usize,
    sleeping: usize,
    helping: usize,
}

impl<'a, 'j, S: Stages> State<'a, 'j, S> {
    fn stop(&mut self, error: Option<Error>) {
        self.stopping = true;
        self.error = self.error.take().or(error);
    }

    fn is_over(&self) -> bool {
        let no_input = self.stopping || (self.exhausted && self.inputs.is_empty());
        no_input && self.plans.is_empty() && self.running == 0
    }

    /// The steps that run in order come first: no other thread can make up for their delay.
    fn pick(&mut self, window: usize, thread: usize) -> Option<Task<'a, 'j, S>> {
        // A lone shard stays with one thread while others have work, since it is in that one's cache.
        let is_taken = self.shards.len() == 1 && self.learner != thread;
        (!is_taken)
            .then(|| self.pick_learning(thread))
            .flatten()
            .or_else(|| self.pick_planning(window))
            .or_else(|| self.pick_report())
            .or_else(|| self.pick_decoding())
    }

    fn pick_learning(&mut self, thread: usize) -> Option<Task<'a, 'j, S>> {
        let planned = self.first_plan + self.plans.len() as u64;
        let shards = self.shards.iter_mut().enumerate();
        let ready = shards.filter(|(_, (home, next))| home.is_some() && *next < planned);
        let (at, (home, next)) = ready.min_by_key(|(_, (_, next))| *next)?;
        let plan = Arc::clone(&self.plans[(*next - self.first_plan) as usize].plan);
        self.learner = thread;
        Some(Task::Learn(at, home.take()?, plan))
    }

    fn pick_planning(&mut self, window: usize) -> Option<Task<'a, 'j, S>> {
        if self.stopping || self.planner.is_none() || self.plans.len() >= window {
            return None;
        }
        if self.pausing {
            return self.pick_pause();
        }
        let front = self.inputs.front_mut()?;
        match std::mem::replace(front, Input::Busy) {
            Input::Ready(batch, rest) => {
                return Some(Task::Plan(self.planner.take()?, batch, rest));
            }
            Input::Failed(error) => self.stop(Some(error)),
            other => *front = other,
        }
        None
    }

    fn pick_pause(&mut self) -> Option<Task<'a, 'j, S>> {
        let reporter =
            self.reporter.take_if(|_| self.plans.is_empty() && self.planner.is_some())?;
        let shards = self.shards.drain(..).filter_map(|(home, _)| home).collect();
        Some(Task::Pause(self.planner.take()?, shards, reporter))
    }

    fn pick_report(&mut self) -> Option<Task<'a, 'j, S>> {
        let done = self.plans.front()?.unfinished == 0;
        let reporter = self.reporter.take_if(|_| done)?;
        self.first_plan += 1;
        Some(Task::Report(reporter, self.plans.pop_front()?))
    }

    fn pick_decoding(&mut self) -> Option<Task<'a, 'j, S>> {
        let is_due = |input: &Input<S>| !self.stopping && matches!(input, Input::Raw(_));
        let at = self.inputs.iter().position(is_due)?;
        let Input::Raw(raw) = std::mem::replace(&mut self.inputs[at], Input::Busy) else {
            return None;
        };
        Some(Task::Decode(self.first_input + at as u64, raw))
    }

    fn pick_reading(&mut self, threads: usize) -> Option<Task<'a, 'j, S>> {
        // Two jobs for each thread keep all busy. More would only take memory.
        let has_room = self.inputs.len() + self.plans.len() <= 2 * threads;
        let wanted = !self.stopping && !self.exhausted && has_room;
        self.source.take_if(|_| wanted).map(Task::Read)
    }
}

struct Pipeline<'a, 'j, S: Stages> {
    stages: &'a S,
    state: Mutex<State<'a, 'j, S>>,
    wake: Condvar,
    /// Wakes the thread in `watch` when the run ends.
    over: Condvar,
    crew: Crew,
    /// The number of steps done, which the crew watches without the lock.
    steps: AtomicU64,
    threads: usize,
    /// Whether only the calling thread may read.
    pinned: bool,
}

type Guard<'g, 'a, 'j, S> = MutexGuard<'g, State<'a, 'j, S>>;

impl<'a, 'j, S: Stages> Pipeline<'a, 'j, S> {
    fn lock(&self) -> Guard<'_, 'a, 'j, S> {
        // Steps catch their own panics, so the lock is not poisoned by them.
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The loop of every thread. Only the calling thread has a `on_progress`.
    fn work(&self, thread: usize, mut on_progress: Option<OnProgress>, alone: bool) {
        let (mut scratch, window) = (Scratch::default(), self.threads + 2);
        let may_read = on_progress.is_some() || !self.pinned;
        // A read that blocks must not leave work undone that nobody else would do.
        let reads_first = may_read && self.pinned && !alone;
        let (mut state, mut worked) = (self.lock(), false);
        loop {
            let task = reads_first
                .then(|| state.pick_reading(self.threads))
                .flatten()
                .or_else(|| state.pick(window, thread))
                .or_else(|| may_read.then(|| state.pick_reading(self.threads)).flatten())
                .or_else(|| state.pick_learning(thread));
            if let Some(task) = task {
                state.running += 1;
                let (failed, wake) = (state.report_failed, state.sleeping > 0);
                drop(state);
                if wake {
                    self.wake.notify_all();
                }
                state = self.perform(task, &mut scratch, failed);
                state.running -= 1;
                self.steps.fetch_add(1, Relaxed);
                worked = true;
            } else if state.is_over() {
                drop(state);
                if !alone {
                    self.wake.notify_all();
                }
                return;
            } else {
                if std::mem::take(&mut worked) && state.sleeping > 0 {
                    // The last step may have made room for a read that is not ours to do.
                    self.wake.notify_all();
                }
                if state.helping < self.stages.helpers()
                    && state.shards.iter().any(|own| own.0.is_none())
                {
                    state.helping += 1;
                    let steps = self.steps.load(Relaxed);
                    drop(state);
                    self.crew.help(|| self.steps.load(Relaxed) == steps);
                    state = self.lock();
                    state.helping -= 1;
                } else {
                    state.sleeping += 1;
                    let waited = self.wake.wait_timeout(state, Duration::from_millis(50));
                    state = waited.unwrap_or_else(PoisonError::into_inner).0;
                    state.sleeping -= 1;
                }
            }
            if let Some(on_progress) = on_progress.as_mut().filter(|_| !state.stopping) {
                let examples = state.examples;
                drop(state);
                let outcome = catch_panic(|| on_progress(examples));
                state = self.lock();
                if let Err(error) = outcome {
                    state.stop(Some(error));
                }
            }
        }
    }

    /// The loop of a thread that only pauses, while the calling thread is held up in a read.
    fn watch(&self) {
        let (mut state, mut stalled_at) = (self.lock(), None);
        while !state.is_over() {
            let reading = (state.source.is_none() && state.plans.is_empty())
                .then_some(state.first_input + state.inputs.len() as u64);
            if reading.is_some() && std::mem::replace(&mut stalled_at, reading) == reading {
                drop(state);
                let wanted = self.stages.wants_pause();
                state = self.lock();
                if let Some(task) = wanted.then(|| state.pick_pause()).flatten() {
                    state.running += 1;
                    drop(state);
                    state = self.perform(task, &mut Scratch::default(), false);
                    state.running -= 1;
                    self.wake.notify_all();
                    continue;
                }
            }
            let waited = self.over.wait_timeout(state, Duration::from_millis(25));
            state = waited.unwrap_or_else(PoisonError::into_inner).0;
        }
    }

    /// Does a step without the lock, then takes the lock and hands back what the step borrowed.
    fn perform(
        &self,
        task: Task<'a, 'j, S>,
        scratch: &mut Scratch,
        report_failed: bool,
    ) -> Guard<'_, 'a, 'j, S> {
        let stages = self.stages;
        let (mut state, outcome);
        match task {
            Task::Read(source) => {
                let next = catch_panic(|| source.next());
                state = self.lock();
                state.source = Some(source);
                state.exhausted = matches!(next, Ok(Next::End) | Err(_));
                match next {
                    Ok(Next::Job(job)) => state.inputs.push_back(Input::Raw(Raw::Job(job))),
                    Ok(Next::Later | Next::End) => {}
                    Err(error) => state.inputs.push_back(Input::Failed(error)),
                }
                outcome = Ok(());
            }
            Task::Decode(number, raw) => {
                let input = catch_panic(|| decode(stages, raw)).unwrap_or_else(Input::Failed);
                state = self.lock();
                let at = (number - state.first_input) as usize;
                state.inputs[at] = input;
                outcome = Ok(());
            }
            Task::Plan(planner, mut batch, rest) => {
                let step = catch_panic(|| stages.plan(planner, &mut batch));
                let left = match step {
                    Ok(Step::Plan { spent: true, .. }) => rest.map(Input::Raw),
                    _ => Some(Input::Ready(batch, rest)),
                };
                state = self.lock();
                state.planner = Some(planner);
                match left {
                    Some(input) => state.inputs[0] = input,
                    None => state.first_input += u64::from(state.inputs.pop_front().is_some()),
                }
                outcome = step.map(|step| match step {
                    Step::Plan { plan, .. } => {
                        let unfinished = state.shards.len();
                        let scores = vec![Vec::new(); unfinished];
                        state.plans.push_back(Planned { plan: Arc::new(plan), scores, unfinished });
                    }
                    Step::Pause => state.pausing = true,
                    Step::End => state.stop(None),
                });
            }
            Task::Pause(planner, mut shards, reporter) => {
                outcome =
                    catch_panic(|| stages.pause(Parts { planner, shards: &mut shards, reporter }));
                state = self.lock();
                let next = state.first_plan;
                state.shards = shards.into_iter().map(|shard| (Some(shard), next)).collect();
                (state.planner, state.reporter, state.pausing) =
                    (Some(planner), Some(reporter), false);
            }
            Task::Learn(at, mut shard, plan) => {
                let scores = catch_panic(|| stages.learn(&mut shard, &plan, (scratch, &self.crew)));
                drop(plan);
                state = self.lock();
                let number = state.shards[at].1;
                state.shards[at] = (Some(shard), number + 1);
                state.report_failed |= scores.is_err();
                let position = (number - state.first_plan) as usize;
                state.plans[position].unfinished -= 1;
                outcome = scores.map(|scores| state.plans[position].scores[at] = scores);
            }
            Task::Report(reporter, planned) => {
                let report = || stages.report(reporter, &planned.plan, &planned.scores);
                let done = if report_failed { Ok(0) } else { catch_panic(report) };
                drop(planned);
                state = self.lock();
                state.reporter = Some(reporter);
                state.report_failed |= done.is_err();
                outcome = done.map(|done| state.examples += done);
            }
        }
        if let Err(error) = outcome {
            state.stop(Some(error));
        }
        state
    }
}

fn decode<'j, S: Stages>(stages: &S, raw: Raw<'j>) -> Result<Input<'j, S>> {
    let (parsed, first) = match raw {
        Raw::Job(job) => (Arc::new(job()?), 0),
        Raw::Rest(parsed, first) => (parsed, first),
    };
    let (batch, next) = stages.expand(&parsed, first)?;
    Ok(Input::Ready(batch, (next < parsed.count()).then_some(Raw::Rest(parsed, next))))
}

pub fn run<S: Stages>(
    stages: &S,
    source: &mut dyn Source,
    parts: Parts<S>,
    threads: Option<usize>,
    on_progress: OnProgress,
) -> Result<()> {
    let threads = super::settings::thread_count(threads).min(source.useful_threads()).max(1);
    let pinned = source.needs_calling_thread();
    let watched = pinned && !parts.shards.is_empty();
    let state = State {
        source: Some(source),
        exhausted: false,
        inputs: VecDeque::new(),
        first_input: 0,
        planner: Some(parts.planner),
        pausing: false,
        plans: VecDeque::new(),
        first_plan: 0,
        shards: parts.shards.drain(..).map(|shard| (Some(shard), 0)).collect(),
        learner: 0,
        reporter: Some(parts.reporter),
        stopping: false,
        report_failed: false,
        error: None,
        examples: 0,
        running: 0,
        sleeping: 0,
        helping: 0,
    };
    let (wake, over, crew, steps) = Default::default();
    let pipeline =
        Pipeline { stages, state: Mutex::new(state), wake, over, crew, steps, threads, pinned };
    std::thread::scope(|scope| {
        // If the system refuses a thread, the others do its share.
        let spawn = |thread| {
            let pipeline = &pipeline;
            std::thread::Builder::new()
                .spawn_scoped(scope, move || pipeline.work(thread, None, false))
                .ok()
        };
        let helpers = (1..threads).map_while(spawn).count();
        if watched {
            let _ = std::thread::Builder::new().spawn_scoped(scope, || pipeline.watch());
        }
        pipeline.work(0, Some(on_progress), helpers == 0);
        pipeline.over.notify_all();
    });
    let state = pipeline.state.into_inner().unwrap_or_else(PoisonError::into_inner);
    parts.shards.extend(state.shards.into_iter().filter_map(|(home, _)| home));
    state.error.map_or(Ok(()), Err)
}
