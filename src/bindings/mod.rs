//! `leveret._core`: converts arguments, releases the GIL, calls the core and maps its errors.
//!
//! Options, settings and summaries cross as JSON. python/leveret/_core.pyi describes the calls.

mod capsule;
mod input;
mod model;
mod pieces;
mod record;

use std::time::{Duration, Instant};

use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::{Error, Result};

/// Batches are made on one thread and dropped on another. glibc hands such memory back to the
/// system each time, and the page faults cost a fifth of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::create_exception!(
    leveret,
    DataError,
    PyValueError,
    "Bad input. The message starts with its place."
);
pyo3::create_exception!(
    leveret,
    ModelFileError,
    PyValueError,
    "A model file that is damaged, foreign or too new."
);

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Data(_) => DataError::new_err(message),
            Error::ModelFile(_) => ModelFileError::new_err(message),
            Error::Options(_) => PyValueError::new_err(message),
            Error::Memory(_) => PyMemoryError::new_err(message),
            Error::Internal(_) => PyRuntimeError::new_err(message),
            Error::Caller(cause) => {
                cause.downcast().map_or_else(|_| PyRuntimeError::new_err(message), |own| *own)
            }
            // With a number, OSError picks its subclass, such as FileNotFoundError.
            Error::Io { path, source } => match source.raw_os_error().filter(|_| cfg!(unix)) {
                Some(number) => {
                    let text = source.to_string();
                    let cause = text.split(" (os error").next().unwrap_or_default().to_owned();
                    PyOSError::new_err((number, cause, path.into_os_string()))
                }
                None => std::io::Error::new(source.kind(), message).into(),
            },
        }
    }
}

impl From<PyErr> for Error {
    fn from(error: PyErr) -> Self {
        Self::Caller(Box::new(error))
    }
}

fn from_json<T: DeserializeOwned>(text: &str) -> Result<T> {
    serde_json::from_str(text).map_err(|error| {
        let cause = error.to_string();
        Error::Options(format!(
            "invalid option: {}",
            cause.split(" at line ").next().unwrap_or_default()
        ))
    })
}

fn to_json(value: &impl Serialize) -> Result<String> {
    serde_json::to_string(value).map_err(|error| Error::Internal(error.to_string()))
}

/// Runs Python's signal handlers and the progress callback, a few times a second.
fn ticker(progress: Option<Py<PyAny>>) -> impl FnMut(u64) -> Result<()> + Send {
    let mut last = Instant::now();
    move |examples| {
        if last.elapsed() < Duration::from_millis(50) {
            return Ok(());
        }
        let outcome = Python::attach(|py| {
            py.check_signals()?;
            progress.iter().try_for_each(|progress| progress.call1(py, (examples,)).map(drop))
        });
        last = Instant::now();
        Ok(outcome?)
    }
}

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    // Panics come back as exceptions, so they need not be printed as well.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("MAX_CLASSES", crate::limits::CLASSES)?;
    module.add("SIMD", crate::simd::Level::chosen().name())?;
    module.add("DataError", module.py().get_type::<DataError>())?;
    module.add("ModelFileError", module.py().get_type::<ModelFileError>())?;
    module.add_class::<model::Model>()
}
