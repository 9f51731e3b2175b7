//! The one error type.

use std::io;
use std::path::{Path, PathBuf};

/// All errors. Each variant becomes one kind of Python exception.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{} (at {:?})", .0.cause, .0.place)]
    Data(Box<DataError>),
    /// A model file that is damaged, foreign or too new.
    #[error("{0}")]
    ModelFile(String),
    /// Options that are out of range or contradict each other.
    #[error("{0}")]
    Options(String),
    #[error("{}: {source}", path.display())]
    Io { path: PathBuf, source: io::Error },
    #[error("{0}")]
    Memory(String),
    /// An error of the calling program, such as an interrupt, on its way back to it.
    #[error("{0}")]
    Caller(Box<dyn std::error::Error + Send + Sync>),
    /// A panic, caught by [`catch_panic`].
    #[error("internal error, please report it: {0}")]
    Internal(String),
}

/// Where in an input something is. Parts that do not apply are `None`.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Place {
    /// The file, or "standard input".
    pub path: Option<String>,
    /// The line of that file, from 1.
    pub line: Option<u64>,
    pub column: Option<String>,
    /// The row of a table, from 0.
    pub row: Option<u64>,
}

impl Place {
    pub fn in_file(path: &Path, line: Option<u64>) -> Self {
        Self { path: Some(path.display().to_string()), line, ..Self::default() }
    }

    pub fn in_column(name: &str, row: Option<u64>) -> Self {
        Self { column: Some(name.into()), row, ..Self::default() }
    }
}

/// Bad input and its location. Python formats the message from these parts.
#[derive(Clone, Debug, PartialEq)]
pub struct DataError {
    pub place: Place,
    /// What was found and what was expected.
    pub cause: String,
}

pub type Result<T, E = Error> = std::result::Result<T, E>;

impl Error {
    pub fn data(place: Place, cause: impl Into<String>) -> Self {
        Self::Data(Box::new(DataError { place, cause: cause.into() }))
    }

    /// For `map_err`: attaches the path to an I/O error.
    pub fn io(path: &Path) -> impl Fn(io::Error) -> Self + '_ {
        move |source| Self::Io { path: path.to_owned(), source }
    }
}

pub fn require(holds: bool, cause: impl FnOnce() -> String) -> Result<()> {
    if holds { Ok(()) } else { Err(Error::Options(cause())) }
}

/// Runs `work`. A panic becomes [`Error::Internal`], unless its payload is already an [`Error`].
pub fn catch_panic<T>(work: impl FnOnce() -> Result<T>) -> Result<T> {
    std::panic::catch_unwind(std::panic::AssertUnwindSafe(work)).unwrap_or_else(|panic| {
        let panic = match panic.downcast::<Error>() {
            Ok(error) => return Err(*error),
            Err(other) => other,
        };
        let text = panic.downcast_ref::<String>().map(String::as_str);
        let text = text.or_else(|| panic.downcast_ref::<&str>().copied());
        Err(Error::Internal(text.unwrap_or("unknown panic").to_owned()))
    })
}

/// A piece of input as it appears in a message: quoted, escaped and cut short.
pub fn quote(text: &[u8]) -> String {
    const SHOWN: usize = 60;
    let shown = String::from_utf8_lossy(&text[..text.len().min(SHOWN)]);
    let rest = if text.len() > SHOWN { "..." } else { "" };
    format!("'{}{rest}'", shown.escape_debug())
}
