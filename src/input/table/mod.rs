//! Arrow batches, dense arrays and CSR matrices, read in place.

mod builder;
mod cells;
mod columns;
mod encoded;
mod encoders;
mod groups;
mod json;
mod layout;
mod matrix;
mod order;
mod partition;
mod record;
mod schema;
mod source;

pub use columns::ArrowBatch;
pub use encoded::{EncodedTable, stored_row};
pub use encoders::{CLIP_SCALES, Curve, Curves, DocumentCounts, Encoding, Idf, Part, Text, Time};
pub use json::read_json;
pub use layout::{Column, Kind, Layout, NamedCurve, Scalar};
pub use matrix::{Csr, Dense};
pub use order::{Fold, MOST_ROWS_AT_ONCE};
pub use partition::{Labels, Values};
pub use record::{RecordReader, Value};
pub use schema::{
    ClassCast, Codes, Hints, Mark, Order, Spelling, Typing, canonical, cast_batch, unmistakable,
};
pub use source::{Access, Block, Feed, Shuffle, TableSource};
