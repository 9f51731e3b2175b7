//! The scheduler, over stages that only note what they are given.

use std::sync::Arc;
use std::thread::{self, ThreadId};
use std::time::Duration;

use super::pipeline::{self, Parts, Stages, Step};
use crate::example::Parsed;
use crate::input::{Next, Origin, Source};
use crate::learners::linear::Scratch;
use crate::{Error, Result, random};

const JOBS: u64 = 60;

/// Lets later steps overtake earlier ones.
fn dawdle(key: u64) {
    thread::sleep(Duration::from_micros(random::mix(key) % 300));
}

/// Jobs of two examples each, numbered from 0. With a thread, only that one may read.
struct Numbers(u64, Option<ThreadId>);

impl<'a> Source<'a> for Numbers {
    fn start(&mut self, _: u32) -> Result<()> {
        Ok(())
    }
    fn next(&mut self) -> Result<Next<'a>> {
        assert!(self.1.is_none_or(|caller| caller == thread::current().id()));
        let job = self.0;
        self.0 += 1;
        let parsed = Parsed { places: vec![2 * job, 2 * job + 1], ..Parsed::default() };
        Ok(if job == JOBS { Next::End } else { Next::Job(Box::new(|| Ok(parsed))) })
    }
    fn origin(&self) -> Origin {
        Origin::Text(String::new())
    }
    fn needs_calling_thread(&self) -> bool {
        self.1.is_some()
    }
    fn useful_threads(&self) -> usize {
        usize::MAX
    }
}

/// Each example is a plan. Before example 50 a pause adds a shard. A step may fail at example 70.
struct Noting(&'static str);

impl Noting {
    fn step(&self, name: &str, example: u64) -> Result<()> {
        dawdle(example << 8 | u64::from(name.as_bytes()[0]));
        assert!((self.0, name, example) != ("panic", "expand", 70), "on purpose");
        crate::error::require((self.0, example) != (name, 70), || name.into())
    }
}

impl Stages for Noting {
    type Batch = u64;
    type Plan = u64;
    /// Whether it has paused.
    type Planner = bool;
    /// Its number, and the examples that it has learned.
    type Shard = (usize, Vec<u64>);
    type Reporter = Vec<u64>;

    fn expand(&self, parsed: &Arc<Parsed>, first: usize) -> Result<(u64, usize)> {
        self.step("expand", parsed.places[first]).map(|()| (parsed.places[first], first + 1))
    }
    fn plan(&self, paused: &mut bool, &mut example: &mut u64) -> Result<Step<u64>> {
        self.step("plan", example)?;
        Ok(match example {
            50 if !*paused => Step::Pause,
            70 if self.0 == "end" => Step::End,
            _ => Step::Plan { plan: example, spent: true },
        })
    }
    fn pause(&self, Parts { planner, shards, reporter }: Parts<Self>) -> Result<()> {
        assert!(reporter.len() == 50 && shards.iter().all(|shard| shard.1 == *reporter));
        shards.push((shards.len(), reporter.clone()));
        *planner = true;
        Ok(())
    }
    fn learn(
        &self,
        &mut (at, ref mut shard): &mut Self::Shard,
        &example: &u64,
        _: (&mut Scratch, &crate::workers::Crew),
    ) -> Result<Vec<f32>> {
        dawdle(example << 8 | at as u64);
        shard.push(example);
        Ok(vec![example as f32, at as f32])
    }
    fn report(&self, reported: &mut Vec<u64>, &example: &u64, scores: &[Vec<f32>]) -> Result<u64> {
        assert!(scores.iter().enumerate().all(|(at, own)| *own == [example as f32, at as f32]));
        self.step("report", example)?;
        reported.push(example);
        Ok(1)
    }
}

/// Runs on several thread counts. Gives each run's outcome, examples learned and examples reported.
fn runs(failing: &'static str) -> Vec<(Result<()>, u64, u64)> {
    let run = |(threads, pinned): (usize, bool)| {
        let (mut shards, mut reported) = ((0..3).map(|at| (at, Vec::new())).collect(), Vec::new());
        let parts = Parts { planner: &mut false, shards: &mut shards, reporter: &mut reported };
        let source = &mut Numbers(0, pinned.then(|| thread::current().id()));
        let on_progress = &mut |done| {
            crate::error::require(failing != "on_progress" || done < 70, || "on_progress".into())
        };
        let outcome = pipeline::run(&Noting(failing), source, parts, Some(threads), on_progress);
        let learned = shards[0].1.len() as u64;
        assert!(shards.into_iter().eq((0..4).map(|at| (at, (0..learned).collect()))));
        assert!(reported.iter().copied().eq(0..reported.len() as u64));
        (outcome, learned, reported.len() as u64)
    };
    [(1, false), (2, false), (2, true), (7, false), (7, true)].map(run).into()
}

#[test]
fn every_shard_and_the_reporter_get_every_example_in_order() {
    assert!(runs("").iter().all(|run| matches!(run, (Ok(()), 120, 120))));
    assert!(runs("end").iter().all(|run| matches!(run, (Ok(()), 70, 70))));
}

#[test]
fn a_bad_example_stops_all_right_before_it() {
    for step in ["expand", "plan"] {
        assert!(
            runs(step)
                .iter()
                .all(|run| matches!(run, (Err(Error::Options(cause)), 70, 70) if cause == step))
        );
    }
    assert!(runs("panic").iter().all(|run| matches!(run, (Err(Error::Internal(_)), 70, 70))));
}

#[test]
fn a_stop_from_outside_leaves_all_shards_at_one_example() {
    assert!(runs("report").iter().all(|run| matches!(run, (Err(_), 71..100, 70))));
    let stopped = |(outcome, learned, reported): &(Result<()>, u64, u64)| {
        outcome.is_err() && learned == reported && *learned >= 70
    };
    assert!(runs("on_progress").iter().all(stopped));
}
