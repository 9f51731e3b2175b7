//! A feature per value.

use std::borrow::Cow;

use super::{Cell, Encode, Kind, NOT_UTF8, Output};
use crate::example::trim;

pub struct Category;

impl Encode for Category {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        (kind == Kind::Map).then_some("single values or lists of them for Category")
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        name_of(&cell)?.iter().for_each(|name| to.namespace.push_named(name, 1.0, to.out));
        Ok(())
    }
}

/// The text that a single value has as a feature's name; `None` if it is missing or blank.
pub fn name_of<'a>(cell: &Cell<'a>) -> Result<Option<Cow<'a, [u8]>>, String> {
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
