//! One row as a dict of plain Python values.

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyInt, PyString};

use super::class;
use crate::input::table::{Kind, Scalar, Value};
use crate::model::Model;

/// A dict's values in the order of a model's columns. Dates and times have become ISO strings.
pub struct Record<'py> {
    values: Vec<Option<Bound<'py, PyAny>>>,
    /// Whether it lacks a column and has a key that is none, which may then be a misspelling.
    pub has_strange_keys: bool,
}

impl<'py> Record<'py> {
    /// `None` if the dict has none of the model's columns.
    pub fn new(dict: &Bound<'py, PyDict>, model: &Model) -> PyResult<Option<Self>> {
        let (py, columns, reader) = (dict.py(), model.columns(), model.record_reader());
        let (mut values, mut next, mut found) = (vec![None; columns.len()], 0, 0);
        for (key, value) in dict.iter() {
            let Some(name) = key.cast::<PyString>().ok().and_then(|key| key.to_str().ok()) else {
                continue;
            };
            // Keys mostly come in the order of the columns.
            let expected = columns.get(next).filter(|column| column.name == name).map(|_| next);
            let Some(at) = expected.or_else(|| reader.position(name)) else { continue };
            (values[at], next, found) = (Some(value), at + 1, found + 1);
        }
        // Python code runs only now, since it could change the dict.
        for (value, column) in values.iter_mut().zip(columns) {
            if let (Some(own), Some(Kind::One(Scalar::Moment | Scalar::Clock))) =
                (&value, column.kind)
                && (own.is_instance(class!(py, date in "datetime"))?
                    || own.is_instance(class!(py, time in "datetime"))?)
            {
                *value = Some(own.call_method0(intern!(py, "isoformat"))?);
            }
        }
        let has_strange_keys = found < columns.len() && found < dict.len();
        Ok((found > 0).then_some(Self { values, has_strange_keys }))
    }

    /// `None` unless each is a string, float, boolean, 64-bit integer or `None`.
    pub fn values(&self) -> Option<Vec<Value<'_>>> {
        self.values.iter().map(|own| own.as_ref().map_or(Some(Value::Missing), value_of)).collect()
    }
}

fn value_of<'a>(object: &'a Bound<PyAny>) -> Option<Value<'a>> {
    Some(if let Ok(text) = object.cast_exact::<PyString>() {
        Value::Text(text.to_str().ok()?)
    } else if object.is_exact_instance_of::<PyInt>() {
        Value::Integer(object.extract().ok()?)
    } else if let Ok(number) = object.cast::<PyFloat>() {
        Value::Float(number.value())
    } else if let Ok(flag) = object.cast::<PyBool>() {
        Value::Boolean(flag.is_true())
    } else {
        object.is_none().then_some(Value::Missing)?
    })
}
