//! A model that Python's threads share.
//!
//! The rule: nothing ever waits for Python code that another call is running.
//!
//! - A reader takes an `Arc` of the current model, and holds no lock.
//! - A writer waits briefly for readers to finish, and otherwise changes a copy.
//! - While a writer waits for its input stream, it lends a copy to waiting readers.
//!
//! Only a writer waits for another writer. Every wait notices Ctrl-C. The mutex is locked only
//! while holding the GIL, so a forked child never finds it locked.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::thread::{self, Thread, ThreadId};
use std::time::{Duration, Instant};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::Result;
use crate::error::catch_panic;
use crate::model::Model;
use crate::train::WaitingReaders;

/// How long a writer waits for readers, rather than copy the model.
const GRACE: Duration = Duration::from_millis(250);
const SIGNAL_CHECK_INTERVAL: Duration = Duration::from_millis(20);

pub struct Shared(Mutex<State>);

#[derive(Default)]
struct State {
    /// `None` while a writer has it.
    model: Option<Arc<Model>>,
    writer: Option<ThreadId>,
    /// A copy that the writer made when its input stalled, for the readers waiting at that time.
    copy: Option<Arc<Model>>,
    /// The waiting threads in order of arrival, each with whether it is a reader.
    queue: VecDeque<(Thread, bool)>,
    /// The id of the process that owns those threads, to detect a fork.
    process: u32,
}

impl State {
    fn has_readers(&self) -> bool {
        self.queue.iter().any(|&(_, reads)| reads)
    }
}

impl From<Model> for Shared {
    fn from(model: Model) -> Self {
        Self(Mutex::new(State { model: Some(Arc::new(model)), ..State::default() }))
    }
}

impl Shared {
    fn state(&self, _: Python) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn wake(&self, py: Python) {
        self.state(py).queue.iter().for_each(|(thread, _)| thread.unpark());
    }

    /// Waits until `take` succeeds. Its second argument says if this thread is first in the queue.
    fn wait<T>(
        &self,
        py: Python,
        reads: bool,
        mut take: impl FnMut(&mut State, bool) -> Option<T>,
    ) -> PyResult<T> {
        let me = thread::current();
        let mut state = self.state(py);
        if let Some(taken) = state.queue.is_empty().then(|| take(&mut state, true)).flatten() {
            return Ok(taken);
        }
        if state.process != std::process::id() {
            if state.writer.is_some() {
                let cause = "this process was forked while another thread trained the model, so its copy is incomplete; fork between training calls, or load a saved model";
                return Err(PyRuntimeError::new_err(cause));
            }
            (state.queue, state.process) = (VecDeque::new(), std::process::id());
        }
        if state.writer == Some(me.id())
            || state.queue.iter().any(|(thread, _)| thread.id() == me.id())
        {
            let cause = "the model is in use by the call that runs this code; call partial_fit once per batch, and use the model between those calls";
            return Err(PyRuntimeError::new_err(cause));
        }
        state.queue.push_back((me.clone(), reads));
        let outcome = loop {
            let first = state.queue[0].0.id() == me.id();
            if let Some(taken) = take(&mut state, first) {
                break Ok(taken);
            }
            drop(state);
            py.detach(|| thread::park_timeout(SIGNAL_CHECK_INTERVAL));
            let signalled = py.check_signals();
            state = self.state(py);
            if let Err(error) = signalled {
                break Err(error);
            }
        };
        state.queue.retain(|(thread, _)| thread.id() != me.id());
        if !state.has_readers() {
            state.copy = None;
        }
        drop(state);
        self.wake(py);
        outcome
    }

    pub fn snapshot(&self, py: Python) -> PyResult<Arc<Model>> {
        self.wait(py, true, |state, first| {
            state.model.clone().filter(|_| first).or(state.copy.clone())
        })
    }

    pub fn read<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Model) -> Result<T> + Send,
    ) -> PyResult<T> {
        let model = self.snapshot(py)?;
        let outcome = py.detach(move || catch_panic(|| work(&model)));
        self.wake(py);
        Ok(outcome?)
    }

    /// Runs `work` without the GIL, and with the model to itself.
    pub fn write<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Model) -> Result<T> + Send,
    ) -> PyResult<T> {
        let mut first_in_queue_since = None;
        let mut model = self.wait(py, false, |state, first| {
            let read = Arc::strong_count(state.model.as_ref().filter(|_| first)?) > 1;
            if read && first_in_queue_since.get_or_insert_with(Instant::now).elapsed() < GRACE {
                return None;
            }
            (state.writer, state.process) = (Some(thread::current().id()), std::process::id());
            state.model.take()
        })?;
        let outcome = py.detach(|| {
            catch_panic(|| {
                if Arc::get_mut(&mut model).is_none() {
                    model = Arc::new(model.try_clone()?);
                }
                let model = Arc::get_mut(&mut model).expect("nobody else has it");
                model.forget_row_reading();
                work(model)
            })
        });
        let mut state = self.state(py);
        (state.model, state.writer, state.copy) = (Some(model), None, None);
        drop(state);
        self.wake(py);
        Ok(outcome?)
    }

    pub fn change(&self, py: Python, work: impl FnOnce(&mut Model) + Send) -> PyResult<()> {
        self.write(py, |core| {
            work(core);
            Ok(())
        })
    }
}

impl WaitingReaders for Shared {
    fn any_waiting(&self) -> bool {
        Python::attach(|py| {
            let state = self.state(py);
            state.copy.is_none() && state.has_readers()
        })
    }

    fn share_copy(&self, copy: Model) {
        Python::attach(|py| {
            let mut state = self.state(py);
            state.copy = state.has_readers().then(|| Arc::new(copy));
            drop(state);
            self.wake(py);
        });
    }
}
