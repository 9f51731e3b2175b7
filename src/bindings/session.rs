//! `_core.Session`: a model that takes one example at a time.

use std::sync::{Mutex, PoisonError};

use pyo3::prelude::*;

use super::from_python;
use super::model::Model;
use crate::vw::{self, Outcome, Prediction};

#[pyclass(frozen, module = "leveret._core")]
pub struct Session(Py<Model>, Mutex<vw::Session>);

#[pymethods]
impl Session {
    #[new]
    fn new(model: Py<Model>, form: &Bound<PyAny>) -> PyResult<Self> {
        let (py, form) = (form.py(), from_python(form)?);
        let session = model.get().0.read(py, |core| Ok(vw::Session::new(core, form)))?;
        Ok(Self(model, Mutex::new(session)))
    }

    /// A plain tuple, since a named one would take a tenth of the call.
    fn step(
        &self,
        py: Python,
        text: &str,
        learning: bool,
    ) -> PyResult<(Prediction, Option<f32>, f32, f32)> {
        // Only the model's one writer takes this lock.
        let step = |core: &mut _| {
            self.1.lock().unwrap_or_else(PoisonError::into_inner).step(core, text, learning)
        };
        let Outcome { prediction, score, loss, importance } = self.0.get().0.write(py, step)?;

        Ok((prediction, loss, importance, score))
    }

    #[pyo3(signature = (namespace, feature=None))]
    fn hash(&self, namespace: &str, feature: Option<&str>) -> u32 {
        self.1.lock().unwrap_or_else(PoisonError::into_inner).hash(namespace, feature)
    }

    fn advance_clock(&self, py: Python, importance: f64) -> PyResult<()> {
        self.0.get().0.change(py, |core| vw::Session::advance_clock(core, importance))
    }
}
