//! One row of plain values, encoded without a table around it.
//!
//! A service scores row after row. Finding each column's namespace and cast would take longer than
//! scoring, so that is done once per model.

use arrow_array::{Array, BooleanArray, Float64Array, LargeStringArray};
use arrow_data::ArrayData;
use foldhash::HashMap;

use super::Column;
use super::cells::{Cell, Cells};
use super::columns::reading_of;
use super::encoders::{Namespace, Output, Tokenizer};
use super::schema::{Cast, Typing};
use crate::example::{FeatureOptions, Parsed};

/// The value of a row in one column. NaN is missing too.
#[derive(Clone, Copy)]
pub enum Value<'a> {
    Missing,
    Boolean(bool),
    Integer(i64),
    Float(f64),
    Text(&'a str),
}

impl<'a> Value<'a> {
    fn cell(self) -> Cell<'a> {
        match self {
            Self::Boolean(value) => Cell::Boolean(value),
            Self::Integer(value) => Cell::Integer(value.into()),
            Self::Float(value) if !value.is_nan() => Cell::Float(value),
            Self::Text(text) => Cell::Text(text.as_bytes()),
            Self::Missing | Self::Float(_) => Cell::Missing,
        }
    }
}

fn array_of(text: &str) -> ArrayData {
    LargeStringArray::from(vec![text]).into_data()
}

/// The cast for cells like those of `array`, if they need one; `None` if they do not suit the column.
fn cast_for(column: &Column, array: &ArrayData, typing: &Typing) -> Option<Option<Cast>> {
    let (cells, _) = Cells::new(array).zip(column.kind)?;
    Some(reading_of(column, &cells, typing, 0).ok()??.cast)
}

struct Reading {
    namespace: Option<Namespace>,
    /// See [`cast_for`]: for a boolean, a number, and a string that is spelled as in training.
    casts: [Option<Option<Cast>>; 3],
}

pub struct RecordReader {
    readings: Vec<Reading>,
    by_name: HashMap<String, usize>,
}

impl RecordReader {
    pub fn new(options: &FeatureOptions, columns: &[Column]) -> Self {
        let samples = [
            BooleanArray::from(vec![true]).into_data(),
            Float64Array::from(vec![1.0]).into_data(),
            array_of(""),
        ];
        let reading = |column: &Column| Reading {
            namespace: column.encoding.as_ref().map(|own| column.namespace(options, own)),
            casts: samples.each_ref().map(|array| cast_for(column, array, &Typing::default())),
        };
        let by_name = columns.iter().enumerate().map(|(at, own)| (own.name.clone(), at)).collect();
        Self { readings: columns.iter().map(reading).collect(), by_name }
    }

    /// The number of the column with this name.
    pub fn position(&self, name: &str) -> Option<usize> {
        self.by_name.get(name).copied()
    }

    /// The example with a value for each of the `columns` that it was made for. `None` if any
    /// cannot be read. A table with this row then says why.
    pub fn parse(&self, columns: &[Column], values: &[Value]) -> Option<Parsed> {
        let texts = || {
            columns.iter().zip(values).filter_map(|(column, value)| match value {
                Value::Text(text) => Some((column, *text)),
                _ => None,
            })
        };
        // An unusual spelling is judged as in a table, by all the strings of the row.
        let mut typing = None;
        if !texts().all(|(column, text)| Typing::is_as_in_training(column, text)) {
            let typing = typing.insert(Typing::default());
            texts().for_each(|(column, text)| typing.observe(column, &array_of(text), 0));
        }
        let (mut out, mut tokenizer) =
            (Parsed::new(4 * columns.len(), false), Tokenizer::default());
        for ((column, reading), value) in columns.iter().zip(&self.readings).zip(values) {
            let (cell, observed);
            cell = value.cell();
            let cast = match (value, &typing) {
                _ if matches!(cell, Cell::Missing) => &None,
                (Value::Text(text), Some(typing)) if typing.has_seen(column) => {
                    observed = cast_for(column, &array_of(text), typing)?;
                    &observed
                }
                (Value::Boolean(_), _) => reading.casts[0].as_ref()?,
                (Value::Text(_), _) => reading.casts[2].as_ref()?,
                _ => reading.casts[1].as_ref()?,
            };
            let Some((encoding, namespace)) =
                column.encoding.as_ref().zip(reading.namespace.as_ref())
            else {
                continue;
            };
            let to = &mut Output { namespace, tokenizer: &mut tokenizer, out: &mut out };
            encoding.encode_as(cast.as_ref(), cell, to).ok()?;
        }
        out.end_line(b"");
        out.end_example(0, 1.0, 0.0);
        Some(out)
    }
}
