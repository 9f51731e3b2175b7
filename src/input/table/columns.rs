//! The feature columns of an Arrow batch.

use std::ops::Range;
use std::sync::OnceLock;

use arrow_data::ArrayData;

use super::Column;
use super::cells::{Cell, Cells};
use super::encoders::{Encoding, Namespace, Output, Single, Strip, Tokenizer};
use super::layout::{Kind, Scalar};
use super::partition::{CellError, Row, Rows};
use super::schema::{Cast, Spelling, Typing};
use crate::error::{Place, quote};
use crate::example::{FeatureOptions, Parsed};
use crate::{Error, Result};

/// Named Arrow arrays of equal length.
pub struct ArrowBatch {
    pub columns: Vec<(String, ArrayData)>,
    pub rows: usize,
}

impl ArrowBatch {
    pub(super) fn find(&self, name: &str, likely_at: usize) -> Option<&ArrayData> {
        let likely = self.columns.get(likely_at).filter(|(own, _)| own == name);
        likely.or_else(|| self.columns.iter().find(|(own, _)| own == name)).map(|(_, array)| array)
    }

    /// The array of one column. `first_row` is the batch's place, for messages.
    pub(super) fn column(
        &self,
        name: &str,
        likely_at: usize,
        first_row: u64,
    ) -> Result<&ArrayData> {
        self.find(name, likely_at).ok_or_else(|| {
            Error::data(Place::in_column(name, Some(first_row)), "the column is missing")
        })
    }
}

/// The cells of an array, or an error for a type that we cannot read.
pub(super) fn cells_of(name: &str, array: &ArrayData, first_row: u64) -> Result<Cells> {
    let readable = |cells: &Cells| cells.kind().is_some() || cells.first_value().is_none();
    Cells::new(array).filter(readable).ok_or_else(|| {
        let cause = format!(
            "the type {} is not supported; expected strings, numbers, booleans, times, lists of \
             those, or maps to numbers. Convert the column, or list the columns to use in features=",
            quote(array.data_type().to_string().as_bytes())
        );
        Error::data(Place::in_column(name, Some(first_row)), cause)
    })
}

struct BoundColumn {
    namespace: Namespace,
    encoding: Encoding,
    shared: bool,
    cells: Cells,
    cast: Option<Cast>,
    known: OnceLock<Vec<Single>>,
}

/// The feature columns of one batch.
pub struct Columns {
    bound: Vec<BoundColumn>,
    shared: Vec<usize>,
    /// Each column's group. Empty if any column is shared or ignored.
    groups: Vec<u32>,
    /// For a sparse batch: each row's filled columns, so that the empty ones are not visited.
    by_row: Option<Vec<Vec<usize>>>,
}

/// A batch is sparse if at most one cell in this many is filled.
const SPARSE: usize = 8;

fn columns_by_row(bound: &[BoundColumn], rows: usize) -> Option<Vec<Vec<usize>>> {
    let filled = bound.iter().flat_map(|column| column.cells.filled()).map(|run| run.len());
    let skips_missing = bound.iter().all(|column| !column.encoding.encoder().encodes_missing());
    (skips_missing && SPARSE * filled.sum::<usize>() < bound.len() * rows).then(|| {
        let mut by_row = vec![Vec::new(); rows];
        for (at, column) in bound.iter().enumerate() {
            column.cells.filled().flatten().for_each(|row| by_row[row].push(at));
        }
        by_row
    })
}

impl BoundColumn {
    #[inline]
    fn encode(
        &self,
        row: usize,
        tokenizer: &mut Tokenizer,
        out: &mut Parsed,
    ) -> Result<(), CellError> {
        let Self { namespace, encoding, cells, cast, .. } = self;
        let outcome = encoding.encode_as(
            cast.as_ref(),
            cells.get(row),
            &mut Output { namespace, tokenizer, out },
        );
        outcome.map_err(|cause| (namespace.name.clone(), cause))
    }
}

impl Column {
    pub(super) fn namespace(&self, options: &FeatureOptions, encoding: &Encoding) -> Namespace {
        Namespace { keeps_widths: self.keeps_widths, ..encoding.namespace(options, &self.name) }
    }
}

/// How some cells of a column are read.
pub(super) struct Reading {
    encoding: Encoding,
    kind: Kind,
    spelling: Spelling,
    pub cast: Option<Cast>,
}

/// `None` if all cells are missing. `first_row` is their place, for messages.
pub(super) fn reading_of(
    column: &Column,
    cells: &Cells,
    typing: &Typing,
    first_row: u64,
) -> Result<Option<Reading>> {
    let row = cells.first_value();
    let found = row.and(cells.kind()).map(|found| typing.cast(column, cells, found));
    let Some((row, (kind, spelling, cast))) = row.zip(found.transpose()?.flatten()) else {
        return Ok(None);
    };
    let inferred = || Encoding::infer(kind, cells.is_dictionary(), column.if_numbers.as_ref());
    let encoding = column.encoding.clone().unwrap_or_else(inferred);
    let at_cell =
        |cause| Error::data(Place::in_column(&column.name, Some(first_row + row as u64)), cause);
    check_type(column, &encoding, kind).map_err(at_cell)?;
    // Numbers that cannot be cast mean a column of the wrong type, and not a row to skip.
    if let (Some(cast), cell @ (Cell::Integer(_) | Cell::Float(_))) = (&cast, cells.get(row)) {
        cast.read(cell, |_| Ok(())).map_err(at_cell)?;
    }
    Ok(Some(Reading { encoding, kind, spelling, cast }))
}

/// Fails if `found` differs from the column's type in training, or does not suit its encoder.
fn check_type(column: &Column, encoding: &Encoding, found: Kind) -> Result<(), String> {
    // As categories, the number 7 and the string "7" are the same.
    let are_codes = |kind| matches!(kind, Kind::List(Scalar::Number | Scalar::Text));
    let fits = |known| {
        known == found || (*encoding == Encoding::Category && are_codes(known) && are_codes(found))
    };
    if let Some(known) = column.kind.filter(|&known| !fits(known)) {
        return Err(format!("found {found}; expected {known}, as in training"));
    }
    let checked = encoding.encoder().check_type(found);
    checked.map_err(|expected| format!("found {found}; expected {expected}"))
}

impl Columns {
    /// Finds `layout`'s columns in the batch by name. A column's first value settles its type.
    /// With `dense`, wide vectors are written as dense columns.
    pub fn new(
        options: &FeatureOptions,
        layout: &mut [Column],
        typing: &Typing,
        batch: &ArrowBatch,
        first_row: u64,
        dense: bool,
    ) -> Result<Self> {
        let mut bound = Vec::with_capacity(layout.len());
        let (mut settled, mut dense) = (Vec::new(), dense.then_some(0));
        for (at, column) in layout.iter().enumerate() {
            let name = &column.name;
            let cells = cells_of(name, batch.column(name, at, first_row)?, first_row)?;
            let mut bind = |encoding: Encoding, cells, cast| BoundColumn {
                namespace: column
                    .namespace(options, &encoding)
                    .with_dense(encoding.curves(), dense.as_mut()),
                encoding,
                shared: column.shared,
                cells,
                cast,
                known: OnceLock::new(),
            };
            let Some(Reading { encoding, kind, spelling, cast }) =
                reading_of(column, &cells, typing, first_row)?
            else {
                let marks_missing =
                    column.encoding.clone().filter(|own| own.encoder().encodes_missing());
                bound.extend(marks_missing.map(|encoding| bind(encoding, cells.blank(), None)));
                continue;
            };
            if column.kind.is_none() || column.encoding.is_none() {
                settled.push((at, encoding.clone(), kind, spelling));
            }
            bound.push(bind(encoding, cells, cast));
        }
        // Only a batch that is accepted as a whole may change the layout.
        for (at, encoding, kind, spelling) in settled {
            let column = &mut layout[at];
            if column.kind.is_none() {
                (column.kind, column.spelling) = (Some(kind), spelling);
            }
            (column.encoding, column.if_numbers) = (Some(encoding), None);
        }
        let shared = (0..bound.len()).filter(|&at| bound[at].shared).collect();
        let groups: Option<_> =
            bound.iter().map(|column| column.namespace.group.filter(|_| !column.shared)).collect();
        Ok(Self {
            groups: groups.unwrap_or_default(),
            by_row: columns_by_row(&bound, batch.rows),
            shared,
            bound,
        })
    }
}

impl Rows for Columns {
    fn prepare(&self, rows: Range<usize>, singles: &mut Vec<Single>) {
        let (start, stride) =
            (singles.len(), if self.by_row.is_some() { 0 } else { self.bound.len() });
        singles.resize(start + rows.len() * stride, Single::GENERAL);
        for (at, BoundColumn { namespace, encoding, cells, cast, known, .. }) in
            self.bound.iter().enumerate().take(stride)
        {
            let (rows, out, cast) = (rows.clone(), &mut singles[start + at..], cast.as_ref());
            if cast.is_none_or(|cast| cast.scalar() == Scalar::Text) {
                encoding.encoder().fill(Strip { cells, cast, namespace, known, rows, out, stride });
            }
        }
    }

    fn encode(
        &self,
        row: Row,
        tokenizer: &mut Tokenizer,
        out: &mut Parsed,
    ) -> Result<(), CellError> {
        let Row { number, shared, singles } = row;
        if singles.is_empty() {
            let mut encode = |column: &BoundColumn| {
                if column.shared == shared { column.encode(number, tokenizer, out) } else { Ok(()) }
            };
            return match &self.by_row {
                Some(by_row) => by_row[number].iter().try_for_each(|&at| encode(&self.bound[at])),
                None => self.bound.iter().try_for_each(encode),
            };
        }
        if !shared && !self.groups.is_empty() && Single::are_features(singles) {
            out.features.push_singles(singles.len());
            out.groups.extend_from_slice(&self.groups);
            out.hashes.extend(singles.iter().map(|single| single.0));
            out.values.extend(singles.iter().map(|single| single.1));
            return Ok(());
        }
        for (column, &Single(hash, value)) in
            self.bound.iter().zip(singles).filter(|(column, _)| column.shared == shared)
        {
            if value.is_nan() {
                column.encode(number, tokenizer, out)?;
            } else if value != 0.0 {
                out.push_feature(hash, value);
                out.end_run(column.namespace.group);
            }
        }
        Ok(())
    }

    fn groups(&self) -> &[u32] {
        &self.groups
    }

    fn prefetch(&self, row: usize, early: bool) {
        if self.by_row.is_none() {
            self.bound.iter().for_each(|column| column.cells.prefetch(row, early));
        }
    }

    fn shared_cells(&self, row: usize) -> Vec<(&str, Cell<'_>)> {
        let shared = self.shared.iter().map(|&at| &self.bound[at]);
        let cells = shared.map(|column| (column.namespace.name.as_str(), column.cells.get(row)));
        cells.filter(|(_, cell)| !matches!(cell, Cell::Missing)).collect()
    }
}
