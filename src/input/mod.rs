//! Inputs. Each is a [`Source`] of jobs, and each job gives a run of examples on any thread.

mod order;
mod scan;
pub mod table;
pub mod text;

pub use order::BLOCK_ROWS;

use crate::Result;
use crate::error::{DataError, Place};
use crate::example::{Fault, Parsed};

/// Parses and hashes one piece of an input.
pub type Job<'a> = Box<dyn FnOnce() -> Result<Parsed> + Send + 'a>;

pub enum Next<'a> {
    Job(Job<'a>),
    /// Nothing yet.
    Later,
    /// No more in this pass.
    End,
}

/// An input, read in order.
pub trait Source<'a>: Send {
    /// Goes to the beginning for pass number `pass`, counted from 0.
    fn start(&mut self, pass: u32) -> Result<()>;
    fn next(&mut self) -> Result<Next<'a>>;
    /// Ends a pass that succeeded.
    fn finish(&mut self) -> Result<()> {
        Ok(())
    }
    fn origin(&self) -> Origin;
    /// Whether reading may block or run the caller's code, and so must happen where signals arrive.
    fn needs_calling_thread(&self) -> bool;
    /// The most threads that are worth starting for this pass.
    fn useful_threads(&self) -> usize;
    /// For a table: its columns, with the types seen so far.
    fn layout(&self) -> Option<&table::Layout> {
        None
    }
    /// For a table, before its first pass: has it write the vectors that
    /// [`Layout::dense_hashes`](table::Layout::dense_hashes) lists as dense rows, and not as entries.
    fn write_dense_rows(&mut self) {}
}

/// The kind of input that a place is in.
#[derive(Clone, Debug)]
pub enum Origin {
    /// Text with this file name. Lines count from 1.
    Text(String),
    /// A table with its labels in this column. Rows count from 0.
    Table(String),
}

impl Origin {
    pub fn label_column(&self) -> Option<String> {
        if let Self::Table(column) = self { Some(column.clone()) } else { None }
    }

    pub fn locate(&self, Fault { place, column, cause }: Fault) -> DataError {
        let place = match self {
            Self::Text(name) => Place::in_file(name.as_ref(), Some(place)),
            Self::Table(_) => Place { column, row: Some(place), ..Place::default() },
        };
        DataError { place, cause }
    }
}
