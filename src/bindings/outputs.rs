//! The files that one command writes, and the signals that stop it from waiting for their readers.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

use crate::files::{AtomicFile, commit_together};

/// Files that have been written, each with whether it has to survive a power cut.
#[pyclass(frozen, module = "leveret._core")]
#[derive(Default)]
pub struct Drafts(Mutex<Vec<(AtomicFile, bool)>>);

impl Drafts {
    pub fn add(&self, file: AtomicFile, durable: bool) {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).push((file, durable));
    }

    fn take(&self) -> Vec<(AtomicFile, bool)> {
        std::mem::take(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }
}

#[pymethods]
impl Drafts {
    #[new]
    fn new() -> Self {
        Self::default()
    }

    fn commit(&self, py: Python) -> PyResult<()> {
        Ok(py.detach(|| commit_together(self.take()))?)
    }

    fn keep_visible(&self, py: Python) -> PyResult<()> {
        let visible = self.take().into_iter().filter(|(file, _)| file.is_in_place()).collect();
        Ok(py.detach(|| commit_together(visible))?)
    }

    fn discard(&self) {
        self.take();
    }
}

#[pyfunction]
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn watch_signals(numbers: Vec<u8>) -> PyResult<Option<i32>> {
    #[cfg(unix)]
    return Ok(crate::files::streams::watch_signals(numbers)?);
    #[cfg(not(unix))]
    Ok(None)
}
