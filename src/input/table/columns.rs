//! The feature columns of an Arrow batch.

use std::borrow::Cow;

use arrow_data::ArrayData;

use super::cells::{Cell, Cells};
use super::matrix::push_dense;
use super::piece::{Blame, Rows};
use super::words::{NOT_UTF8, Words};
use super::{Column, Encoding};
use crate::example::{FeatureOptions, Hasher, Parsed, trim};
use crate::{Error, Result};

/// An undeclared string this short may be a code, such as `A+`, and also counts as a whole.
const WHOLE_CELL_BYTES: usize = 32;

/// Named Arrow arrays of equal length.
pub struct ArrowBatch {
    /// The names and arrays.
    pub columns: Vec<(String, ArrayData)>,
    /// The number of rows.
    pub rows: usize,
}

impl ArrowBatch {
    /// The array of one column. `first_row` is the batch's place, for messages.
    pub(super) fn column(
        &self,
        name: &str,
        likely_at: usize,
        first_row: u64,
    ) -> Result<&ArrayData> {
        let likely = self.columns.get(likely_at).filter(|(own, _)| own == name);
        let found = likely.or_else(|| self.columns.iter().find(|(own, _)| own == name));
        found.map(|(_, array)| array).ok_or_else(|| {
            Error::Data(format!("column '{name}', row {first_row}: the column is missing"))
        })
    }
}

/// The cells of an array, or an error for a type that we cannot read.
pub(super) fn cells_of(name: &str, array: &ArrayData, first_row: u64) -> Result<Cells> {
    let readable = |cells: &Cells| cells.kind().is_some() || cells.first_value().is_none();
    Cells::new(array).filter(readable).ok_or_else(|| {
        Error::Data(format!(
            "column '{name}', row {first_row}: the type {} is not supported; expected strings, \
             numbers, booleans, lists of those, or maps to numbers. Convert the column, or list \
             the columns to use in features=",
            array.data_type()
        ))
    })
}

/// A column or matrix as a namespace.
pub struct Namespace {
    pub name: String,
    pub hash: u32,
    pub group: Option<u32>,
    pub hasher: Hasher,
}

impl Namespace {
    pub fn new(options: &FeatureOptions, name: &str) -> Self {
        let (hasher, group) = (options.hasher(), options.group(name.as_bytes()));
        Self { name: name.into(), hash: hasher.namespace(name.as_bytes()), group, hasher }
    }

    #[inline]
    fn push_named(&self, name: &[u8], value: f32, out: &mut Parsed) {
        out.push_feature(self.hasher.name(name, self.hash), value);
        out.name_feature(self.name.as_bytes(), name);
    }

    /// Adds the feature whose name is `number`.
    #[inline]
    pub fn push_numbered(&self, number: usize, value: f32, out: &mut Parsed) {
        out.push_feature(self.hasher.number(number, self.hash), value);
        if out.names.is_some() {
            out.name_feature(self.name.as_bytes(), number.to_string().as_bytes());
        }
    }
}

struct Encoder {
    namespace: Namespace,
    encoding: Encoding,
    shared: bool,
    cells: Cells,
}

/// The encoders of one batch.
pub struct Columns(Vec<Encoder>);

impl Columns {
    /// Matches `layout` to the batch by name, and completes it where a column has its first value.
    pub fn new(
        options: &FeatureOptions,
        layout: &mut [Column],
        batch: &ArrowBatch,
        first_row: u64,
    ) -> Result<Self> {
        let mut encoders = Vec::with_capacity(layout.len());
        let mut settled = Vec::new();
        for (at, column) in layout.iter().enumerate() {
            let name = &column.name;
            let cells = cells_of(name, batch.column(name, at, first_row)?, first_row)?;
            let Some((row, kind)) = cells.first_value().zip(cells.kind()) else { continue };
            let encoding = column.encoding.unwrap_or(Encoding::infer(kind, cells.is_dictionary()));
            let retyped = column
                .kind
                .filter(|&known| known != kind)
                .map(|known| format!("{known}, as in training"));
            if let Some(expected) = retyped.or(encoding.objection(kind).map(String::from)) {
                let row = first_row + row as u64;
                return Err(Error::Data(format!(
                    "column '{name}', row {row}: found {kind}; expected {expected}"
                )));
            }
            if column.kind.is_none() {
                settled.push((at, encoding, kind));
            }
            encoders.push(Encoder {
                namespace: Namespace::new(options, name),
                encoding,
                shared: column.shared,
                cells,
            });
        }
        // Only a batch that is accepted as a whole may change the layout.
        for (at, encoding, kind) in settled {
            (layout[at].encoding, layout[at].kind) = (Some(encoding), Some(kind));
        }
        Ok(Self(encoders))
    }
}

impl Rows for Columns {
    fn encode(
        &self,
        row: usize,
        shared: bool,
        words: &mut Words,
        out: &mut Parsed,
    ) -> Result<(), Blame> {
        for encoder in self.0.iter().filter(|encoder| encoder.shared == shared) {
            let outcome = encoder.encode(encoder.cells.get(row), words, out);
            outcome.map_err(|cause| (encoder.namespace.name.clone(), cause))?;
            out.end_run(encoder.namespace.group);
        }
        Ok(())
    }

    fn shared_cells(&self, row: usize) -> Vec<(&str, Cell<'_>)> {
        let shared = self.0.iter().filter(|encoder| encoder.shared);
        let cells = shared.map(|encoder| (encoder.namespace.name.as_str(), encoder.cells.get(row)));
        cells.filter(|(_, cell)| !matches!(cell, Cell::Missing)).collect()
    }
}

/// The text that a single value has as a feature's name; `None` if it is missing or blank.
fn name_of<'a>(cell: &Cell<'a>) -> Result<Option<Cow<'a, [u8]>>, String> {
    Ok(Some(match *cell {
        Cell::Missing => return Ok(None),
        Cell::Text(text) if !text.is_ascii() && std::str::from_utf8(text).is_err() => {
            return Err(NOT_UTF8.into());
        }
        Cell::Text(text) => {
            return Ok(Some(trim(text)).filter(|text| !text.is_empty()).map(Cow::from));
        }
        Cell::Boolean(value) => Cow::from(if value { &b"true"[..] } else { b"false" }),
        Cell::Integer(value) => value.to_string().into_bytes().into(),
        // Whole floats print as integers, which is what they were before pandas met a null.
        Cell::Float(value) if value.is_finite() => (value + 0.0).to_string().into_bytes().into(),
        _ => {
            return Err(format!(
                "found {}; expected a string, boolean or finite number",
                cell.describe()
            ));
        }
    }))
}

impl Encoder {
    fn encode(&self, cell: Cell, words: &mut Words, out: &mut Parsed) -> Result<(), String> {
        let namespace = &self.namespace;
        match (self.encoding, cell) {
            (_, Cell::Missing) => {}
            (Encoding::Words, Cell::Text(text)) => {
                let text = trim(text);
                words.read(text, true)?;
                words.push_words(namespace, 1, out)?;
                if (1..=WHOLE_CELL_BYTES).contains(&text.len()) && !words.is_one_word() {
                    namespace.push_named(text, 1.0, out);
                }
            }
            (Encoding::Text { ngrams, char_ngrams, lowercase }, Cell::Text(text)) => {
                words.read(text, lowercase)?;
                if ngrams > 0 {
                    words.push_words(namespace, ngrams as usize, out)?;
                }
                char_ngrams
                    .map_or(Ok(()), |lengths| words.push_characters(namespace, lengths, out))?;
            }
            (Encoding::Vector, Cell::List(items, range)) => {
                let at =
                    |position: usize, cause: String| format!("at position {position}, {cause}");
                if let Some(values) = items.as_singles() {
                    return push_dense(namespace, &values[range], out)
                        .map_err(|(position, cause)| at(position, cause));
                }
                for (position, item) in range.enumerate() {
                    let value = items.get(item).number().map_err(|cause| at(position, cause))?;
                    value
                        .filter(|&x| x != 0.0)
                        .inspect(|&x| namespace.push_numbered(position, x, out));
                }
            }
            (Encoding::Vector, Cell::Map(keys, values, range)) => {
                for pair in range {
                    if let (Some(key), Some(value)) =
                        (name_of(&keys.get(pair))?, values.get(pair).number()?)
                        && value != 0.0
                    {
                        namespace.push_named(&key, value, out);
                    }
                }
            }
            (_, Cell::List(items, mut range)) => {
                range.try_for_each(|item| self.encode(items.get(item), words, out))?
            }
            (Encoding::Category, cell) => {
                name_of(&cell)?.iter().for_each(|name| namespace.push_named(name, 1.0, out))
            }
            (_, cell) => {
                if let Some(value) = cell.number()?.filter(|&value| value != 0.0) {
                    namespace.push_numbered(0, value, out);
                }
            }
        }
        Ok(())
    }
}
