//! `leveret._core`: converts arguments, releases the GIL, calls the core and maps its errors.
//!
//! python/leveret/_core.pyi describes the calls, and _types.py what crosses.

mod capsule;
mod input;
mod model;
mod outputs;
mod reasons;
mod record;
mod results;
mod schema;
mod session;
mod shared;

use std::time::{Duration, Instant};

use pyo3::exceptions::{PyMemoryError, PyOSError, PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::options::as_tree;
use crate::simd::Level;
use crate::{Error, Result, limits};

/// Batches are made on one thread and dropped on another. glibc hands such memory back to the
/// system each time, and the page faults cost a fifth of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pyo3::import_exception!(leveret._errors, ModelFileError);

/// The class of this name in python/leveret/_types.py, or in another module.
macro_rules! class {
    ($py:expr, $name:ident) => { super::class!($py, $name in "leveret._types") };
    ($py:expr, $name:ident in $module:literal) => {{
        static CLASS: pyo3::sync::PyOnceLock<Py<pyo3::types::PyType>> = pyo3::sync::PyOnceLock::new();
        CLASS.import($py, $module, stringify!($name))?
    }};
}

/// Calls such a class with keywords. A keyword alone takes the variable of its name.
macro_rules! build {
    ($py:expr, $name:ident $(in $module:literal)? { $($field:ident $(: $value:expr)?),* $(,)? }) => {{
        let fields = pyo3::types::PyDict::new($py);
        $(fields.set_item(pyo3::intern!($py, stringify!($field)), super::build!($field $($value)?))?;)*
        super::class!($py, $name $(in $module)?).call((), Some(&fields))
    }};
    ($field:ident) => { $field };
    ($field:ident $value:expr) => { $value };
}

use {build, class};

impl From<Error> for PyErr {
    fn from(error: Error) -> Self {
        let message = error.to_string();
        match error {
            Error::Data(error) => Python::attach(|py| {
                error.into_pyobject(py).map_or_else(|failure| failure, PyErr::from_value)
            }),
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

/// Options from their typed dicts.
fn from_python<T: DeserializeOwned>(options: &Bound<PyAny>) -> Result<T> {
    pythonize::depythonize(options)
        .map_err(|error| Error::Options(format!("invalid option: {error}")))
}

fn to_python<'py>(py: Python<'py>, options: &impl Serialize) -> PyResult<Bound<'py, PyAny>> {
    Ok(pythonize::pythonize(py, &as_tree(options))?)
}

/// Runs Python's signal handlers and the progress callback, a few times a second.
fn progress_callback(progress: Option<Py<PyAny>>) -> impl FnMut(u64) -> Result<()> + Send {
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

// Nothing has been tested on a Python without the GIL, so such a Python is asked to keep it.
#[pymodule(gil_used = true)]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    // Panics come back as exceptions, so they need not be printed as well.
    if std::env::var_os("RUST_BACKTRACE").is_none() {
        std::panic::set_hook(Box::new(|_| {}));
    }
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add("BLOCK_ROWS", crate::input::BLOCK_ROWS)?;
    module.add("MOST_ROWS_AT_ONCE", crate::input::table::MOST_ROWS_AT_ONCE)?;
    module.add("MAX_CLASSES", limits::CLASSES)?;
    module.add("MAX_HIDDEN", limits::HIDDEN)?;
    module.add("MAX_LABELS", limits::LABELS)?;
    module.add("MAX_THREADS", limits::THREADS)?;
    Level::requested()?;
    module.add("SIMD", Level::chosen().name())?;
    module.add_function(wrap_pyfunction!(results::shape, module)?)?;
    module.add_function(wrap_pyfunction!(results::affixes, module)?)?;
    module.add_function(wrap_pyfunction!(outputs::is_stream, module)?)?;
    module.add_function(wrap_pyfunction!(outputs::watch_signals, module)?)?;
    module.add_function(wrap_pyfunction!(schema::type_columns, module)?)?;
    module.add_function(wrap_pyfunction!(schema::cast_batch, module)?)?;
    module.add_function(wrap_pyfunction!(schema::read_json, module)?)?;
    module.add_function(wrap_pyfunction!(schema::canonical, module)?)?;
    module.add_function(wrap_pyfunction!(schema::distinct_labels, module)?)?;
    module.add_function(wrap_pyfunction!(schema::unmistakable, module)?)?;
    module.add_function(wrap_pyfunction!(results::best_threshold, module)?)?;
    module.add_function(wrap_pyfunction!(results::passes_without_gain, module)?)?;
    module.add_function(wrap_pyfunction!(reasons::reasons, module)?)?;
    module.add_function(wrap_pyfunction!(reasons::importances, module)?)?;
    module.add_function(wrap_pyfunction!(reasons::typical_numbers, module)?)?;
    module.add_class::<input::Encoded>()?;
    module.add_class::<capsule::Batch>()?;
    module.add_class::<outputs::Drafts>()?;
    module.add_class::<session::Session>()?;
    module.add_class::<model::Model>()
}
