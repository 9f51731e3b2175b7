//! A table's features, encoded once for all the passes and folds of one `fit`.
//!
//! A stored row is words of 32 bits: the number of its runs, then the group of each run, the end of
//! each run, and the features' hashes and values. A row that could not be encoded is empty. It goes
//! to the encoders again, which then give their message.

use std::sync::Arc;

use super::cells::Cell;
use super::encoders::Tokenizer;
use super::partition::{CellError, Row, Rows};
use crate::example::Parsed;
use crate::row_store::RowStore;
use crate::simd::prefetch;

/// The features of every row of a table, apart from those of shared columns.
pub type EncodedTable = Arc<RowStore<u32>>;

/// The words in a cache line.
const LINE_WORDS: usize = 16;

/// The stored form of an example that was made from one row.
pub fn stored_row(parsed: &Parsed, example: usize) -> Vec<u32> {
    let runs = parsed.runs.span(parsed.lines.range(example));
    if runs.is_empty() {
        return Vec::new();
    }
    let features = parsed.features.span(runs.clone());
    let mut words = Vec::with_capacity(1 + 2 * (runs.len() + features.len()));
    words.push(runs.len() as u32);
    words.extend(&parsed.groups[runs.clone()]);
    words.extend(runs.map(|run| (parsed.features.start(run + 1) - features.start) as u32));
    words.extend(&parsed.hashes[features.clone()]);
    words.extend(parsed.values[features].iter().map(|value| value.to_bits()));
    words
}

/// The rows of a partition, read from the store instead of being encoded.
pub(super) struct Replayed<'a> {
    pub table: EncodedTable,
    /// The number in the table of the partition's first row.
    pub first: usize,
    pub encoders: Box<dyn Rows + 'a>,
}

impl Rows for Replayed<'_> {
    fn prefetch(&self, row: usize, early: bool) {
        let words = if early { self.table.get(self.first + row) } else { &[] };
        (0..words.len()).step_by(LINE_WORDS).for_each(|at| prefetch(words, at));
    }

    fn encode(
        &self,
        row: Row,
        tokenizer: &mut Tokenizer,
        out: &mut Parsed,
    ) -> Result<(), CellError> {
        let (Some((&runs, rest)), false) =
            (self.table.get(self.first + row.number).split_first(), row.shared)
        else {
            return self.encoders.encode(row, tokenizer, out);
        };
        let (groups, rest) = rest.split_at(runs as usize);
        let (ends, features) = rest.split_at(runs as usize);
        let ((hashes, values), before) = (features.split_at(features.len() / 2), out.hashes.len());
        out.groups.extend_from_slice(groups);
        ends.iter().for_each(|&end| out.features.push(before + end as usize));
        out.hashes.extend_from_slice(hashes);
        out.values.extend_from_slice(bytemuck::cast_slice(values));
        Ok(())
    }

    fn shared_cells(&self, row: usize) -> Vec<(&str, Cell<'_>)> {
        self.encoders.shared_cells(row)
    }
}
