//! The files that one command writes, and the signals that stop it from waiting for their readers.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

use crate::files::{self, AtomicFile, commit_all};

/// Output files that wait to be committed, each with whether it must survive a power cut.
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

    fn reserve(&self, path: PathBuf) -> PyResult<PathBuf> {
        // Opening a FIFO is left to the caller: its reader would take our closing it for the end.
        if files::is_stream(&path) {
            return Ok(path);
        }
        let file = AtomicFile::create(&path)?;
        let draft = file.draft_path().map_or(path, PathBuf::from);
        self.add(file, false);
        Ok(draft)
    }

    fn commit(&self, py: Python) -> PyResult<()> {
        Ok(py.detach(|| commit_all(self.take()))?)
    }

    fn keep_visible(&self, py: Python) -> PyResult<()> {
        let visible = self.take().into_iter().filter(|(file, _)| file.is_in_place()).collect();
        Ok(py.detach(|| commit_all(visible))?)
    }

    fn discard(&self) {
        self.take();
    }
}

#[pyfunction]
pub fn is_stream(path: PathBuf) -> bool {
    files::is_stream(&path)
}

#[pyfunction]
#[cfg_attr(not(unix), expect(unused_variables))]
pub fn watch_signals(numbers: Vec<u8>) -> PyResult<Option<i32>> {
    #[cfg(unix)]
    return Ok(crate::files::streams::watch_signals(numbers)?);
    #[cfg(not(unix))]
    Ok(None)
}
