//! Running independent tasks on threads, while the calling one stays free for Ctrl-C.

mod crew;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering::Relaxed};
use std::sync::mpsc::{RecvTimeoutError, channel};
use std::time::Duration;

pub use crew::Crew;

use crate::error::catch_panic;
use crate::{Error, Result};

/// How far the tasks have come, and whether they are to stop.
#[derive(Default)]
pub struct Progress {
    stopped: AtomicBool,
    done: AtomicU64,
}

impl Progress {
    /// Counts work, and fails once the run is to stop.
    pub fn advance(&self, work: u64) -> Result<()> {
        self.done.fetch_add(work, Relaxed);
        if self.stopped.load(Relaxed) { Err(Error::Internal("stopped".into())) } else { Ok(()) }
    }
}

pub struct Workers<'a> {
    pub threads: usize,
    /// Called often with the share of the training that is done. An error stops the run.
    pub on_progress: &'a mut dyn FnMut(f64) -> Result<()>,
}

impl Workers<'_> {
    /// The result of each of `count` tasks, whose work adds up to `total`. Each thread has a scratch value.
    pub fn map<S: Default, T: Send>(
        &mut self,
        (count, total): (usize, u64),
        task: impl Fn(usize, &mut S, &Progress) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        let (next, progress, (sender, receiver)) =
            (AtomicUsize::new(0), Progress::default(), channel());
        let mut results: Vec<_> = (0..count).map(|_| None).collect();
        std::thread::scope(|scope| {
            let mut outcome = (0..self.threads.min(count)).try_for_each(|_| {
                let (sender, next, progress, task) = (sender.clone(), &next, &progress, &task);
                let work = move || {
                    let mut scratch = S::default();
                    while let (at, Ok(())) = (next.fetch_add(1, Relaxed), progress.advance(0))
                        && at < count
                    {
                        _ = sender.send((at, catch_panic(|| task(at, &mut scratch, progress))));
                    }
                };
                let started = std::thread::Builder::new().spawn_scoped(scope, work);
                started
                    .map(drop)
                    .map_err(|error| Error::Memory(format!("cannot start a thread: {error}")))
            });
            drop(sender);
            while outcome.is_ok() {
                outcome = match receiver.recv_timeout(Duration::from_millis(50)) {
                    Ok((at, result)) => result.map(|result| results[at] = Some(result)),
                    Err(RecvTimeoutError::Timeout) => Ok(()),
                    Err(RecvTimeoutError::Disconnected) => break,
                };
                let share = progress.done.load(Relaxed) as f64 / total.max(1) as f64;
                outcome = outcome.and_then(|()| (self.on_progress)(share));
            }
            progress.stopped.store(true, Relaxed);
            outcome
        })?;
        Ok(results.into_iter().flatten().collect())
    }
}
