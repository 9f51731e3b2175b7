//! JSON objects as the rows of a table. Strings stay strings, for `schema` to type later.

use std::borrow::Cow;
use std::sync::Arc;

use arrow_array::{
    Array, ArrayRef, BooleanArray, Float64Array, Int64Array, LargeListArray, LargeStringArray,
    MapArray, NullArray, StructArray,
};
use arrow_buffer::{NullBuffer, OffsetBuffer};
use arrow_schema::Field;
use foldhash::HashMap;
use jiter::{Jiter, JiterError, JsonValue, Peek};

use super::ArrowBatch;
use super::schema::unmistakable;
use crate::error::Place;
use crate::{Error, Result};

/// The values of each key, in the order in which the keys first appear.
#[derive(Default)]
struct Table<'j> {
    columns: Vec<(String, Vec<JsonValue<'j>>)>,
    places: HashMap<String, usize>,
    rows: usize,
}

impl<'j> Table<'j> {
    fn add_row(&mut self, json: &mut Jiter<'j>) -> Result<(), JiterError> {
        let (mut key, mut next) = (json.next_object()?, 0);
        while let Some(name) = key {
            // Rows mostly have their keys in one order, which saves looking them up.
            let is_next = self.columns.get(next).is_some_and(|column| column.0 == name);
            let at = if is_next { next } else { self.place_of(name) };
            let values = &mut self.columns[at].1;
            values.resize(self.rows, JsonValue::Null);
            values.push(json.next_value()?);
            (key, next) = (json.next_key()?, at + 1);
        }
        self.rows += 1;
        Ok(())
    }

    fn place_of(&mut self, name: &str) -> usize {
        *self.places.entry(name.into()).or_insert_with(|| {
            self.columns.push((name.into(), Vec::new()));
            self.columns.len() - 1
        })
    }

    fn add_rows(&mut self, json: &mut Jiter<'j>) -> Result<(), JiterError> {
        while let Ok(start) = json.peek() {
            if start != Peek::Array {
                self.add_row(json)?;
                continue;
            }
            let mut item = json.known_array()?;
            while item.is_some() {
                self.add_row(json)?;
                item = json.array_step()?;
            }
        }
        json.finish()
    }
}

/// Objects one after another, or in an array. `first_line` is the number of the text's first line.
pub fn read_json(text: &[u8], first_line: u64) -> Result<ArrowBatch> {
    let (mut json, mut table) = (Jiter::new(text).with_allow_inf_nan(), Table::default());
    table.add_rows(&mut json).map_err(|error| {
        let line = first_line - 1 + json.error_position(error.index).line as u64;
        let cause = format!("{}; expected JSON with an object for each row", error.error_type);
        Error::data(Place { line: Some(line), ..Place::default() }, cause)
    })?;
    let rows = table.rows;
    let column = |(name, mut values): (String, Vec<JsonValue>)| {
        values.resize(rows, JsonValue::Null);
        (name, array_of(&values.iter().collect::<Vec<_>>()).to_data())
    };
    Ok(ArrowBatch { columns: table.columns.into_iter().map(column).collect(), rows })
}

fn number(value: &JsonValue) -> Option<f64> {
    match *value {
        JsonValue::Int(value) => Some(value as f64),
        JsonValue::Float(value) => Some(value),
        _ => None,
    }
}

/// Python's `json` writes NaN for a missing value in a column of any type.
fn is_missing(value: &JsonValue) -> bool {
    matches!(value, JsonValue::Null) || number(value).is_some_and(f64::is_nan)
}

fn text<'v>(value: &'v JsonValue) -> Option<Cow<'v, str>> {
    Some(match value {
        JsonValue::Str(text) => Cow::Borrowed(&**text),
        JsonValue::Bool(value) => value.to_string().into(),
        JsonValue::Int(value) => value.to_string().into(),
        JsonValue::BigInt(value) => value.to_string().into(),
        JsonValue::Float(value) if !value.is_nan() => unmistakable(*value).into(),
        _ => return None,
    })
}

/// The narrowest array that holds all values. Single values of several types become strings.
fn array_of(values: &[&JsonValue]) -> ArrayRef {
    use JsonValue::{Array as List, Bool, Int, Object};
    let all = |test: fn(&JsonValue) -> bool| values.iter().all(|own| is_missing(own) || test(own));
    let nulls = || Some(NullBuffer::from_iter(values.iter().map(|own| !is_missing(own))));
    if all(|_| false) {
        Arc::new(NullArray::new(values.len()))
    } else if all(|own| matches!(own, Bool(_))) {
        let flag = |own: &&JsonValue| if let Bool(value) = own { Some(*value) } else { None };
        Arc::new(values.iter().map(flag).collect::<BooleanArray>())
    } else if all(|own| matches!(own, Int(_))) {
        let whole = |own: &&JsonValue| if let Int(value) = own { Some(*value) } else { None };
        Arc::new(values.iter().map(whole).collect::<Int64Array>())
    } else if all(|own| number(own).is_some()) {
        Arc::new(values.iter().map(|own| number(own)).collect::<Float64Array>())
    } else if all(|own| !matches!(own, List(_) | Object(_))) {
        Arc::new(values.iter().map(|own| text(own)).collect::<LargeStringArray>())
    } else if all(|own| matches!(own, Object(_))) {
        let pairs = values.iter().map(|own| if let Object(pairs) = own { &pairs[..] } else { &[] });
        let keys = LargeStringArray::from_iter_values(
            pairs.clone().flatten().map(|own| &own.0).collect::<Vec<_>>(),
        );
        let items = array_of(&pairs.clone().flatten().map(|own| &own.1).collect::<Vec<_>>());
        let entries = StructArray::from(vec![
            (Arc::new(Field::new("key", keys.data_type().clone(), false)), Arc::new(keys) as _),
            (Arc::new(Field::new("value", items.data_type().clone(), true)), items),
        ]);
        let field = Arc::new(Field::new("entries", entries.data_type().clone(), false));
        let ends = OffsetBuffer::from_lengths(pairs.map(<[_]>::len));
        Arc::new(MapArray::new(field, ends, entries, nulls(), false))
    } else if all(|own| !matches!(own, List(_))) {
        // Objects among single values. No encoder reads this type, so the column must be left out.
        Arc::new(StructArray::new_empty_fields(values.len(), nulls()))
    } else {
        // Among lists, a single value is a list of one.
        let lists = values.iter().map(|&own| match own {
            List(items) => &items[..],
            _ if is_missing(own) => &[],
            _ => std::slice::from_ref(own),
        });
        let items = array_of(&lists.clone().flatten().collect::<Vec<_>>());
        let field = Arc::new(Field::new_list_field(items.data_type().clone(), true));
        let ends = OffsetBuffer::from_lengths(lists.map(<[_]>::len));
        Arc::new(LargeListArray::new(field, ends, items, nulls()))
    }
}
