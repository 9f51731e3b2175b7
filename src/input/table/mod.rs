//! Arrow batches, dense arrays and CSR matrices, read in place.

mod cells;
mod columns;
mod groups;
mod layout;
mod matrix;
mod piece;
mod source;
mod words;

pub use columns::ArrowBatch;
pub use layout::{Column, Encoding, Layout};
pub use matrix::{Csr, Dense};
pub use piece::{Labels, Rows, Values};
pub use source::{Block, Feed, Shuffle, TableSource};
