//! A model that Python's threads share.

use std::sync::{Mutex, PoisonError, RwLock};
use std::thread::{self, ThreadId};

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;

use crate::Result;
use crate::error::catch_panic;
use crate::model::Model;

/// Many threads may read a model at once; one that changes it has it alone.
pub struct Shared {
    core: RwLock<Model>,
    /// The thread that is changing it, which would wait for itself if its input used the model.
    writer: Mutex<Option<ThreadId>>,
}

impl From<Model> for Shared {
    fn from(core: Model) -> Self {
        Self { core: RwLock::new(core), writer: Mutex::new(None) }
    }
}

impl Shared {
    fn set_writer(&self, writer: Option<ThreadId>) {
        *self.writer.lock().unwrap_or_else(PoisonError::into_inner) = writer;
    }

    fn refuse_reentry(&self) -> Result<()> {
        if *self.writer.lock().unwrap_or_else(PoisonError::into_inner)
            == Some(thread::current().id())
        {
            let cause = "the model is in use by the training call that reads this input; call partial_fit once per batch instead";
            return Err(PyRuntimeError::new_err(cause).into());
        }
        Ok(())
    }

    /// Locks are only ever awaited without the GIL, since their holder may need it.
    pub fn read<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Model) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.refuse_reentry()?;
        Ok(py.detach(|| {
            catch_panic(|| work(&self.core.read().unwrap_or_else(PoisonError::into_inner)))
        })?)
    }

    pub fn write<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Model) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.refuse_reentry()?;
        Ok(py.detach(|| {
            let mut core = self.core.write().unwrap_or_else(PoisonError::into_inner);
            self.set_writer(Some(thread::current().id()));
            let outcome = catch_panic(|| work(&mut core));
            self.set_writer(None);
            outcome
        })?)
    }

    /// Makes a change that cannot fail.
    pub fn change(&self, py: Python, work: impl FnOnce(&mut Model) + Send) -> PyResult<()> {
        self.write(py, |core| {
            work(core);
            Ok(())
        })
    }

    /// Reads several models at once, locking each only once and always in the same order.
    pub fn read_all(
        py: Python,
        models: &[&Self],
        work: impl FnOnce(&[&Model]) -> Result<Model> + Send,
    ) -> PyResult<Self> {
        models.iter().try_for_each(|model| model.refuse_reentry())?;
        let outcome = py.detach(|| {
            let mut distinct = models.to_vec();
            distinct.sort_by_key(|model| std::ptr::from_ref(*model));
            distinct.dedup_by_key(|model| std::ptr::from_ref(*model));
            let guards: Vec<_> = distinct
                .iter()
                .map(|m| m.core.read().unwrap_or_else(PoisonError::into_inner))
                .collect();
            let core = |model: &&Self| {
                &*guards[distinct.partition_point(|other| {
                    std::ptr::from_ref(*other) < std::ptr::from_ref(*model)
                })]
            };
            catch_panic(|| work(&models.iter().map(core).collect::<Vec<_>>()))
        });
        Ok(outcome?.into())
    }
}
