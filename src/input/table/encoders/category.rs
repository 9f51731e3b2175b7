//! A feature per value.

use std::borrow::Cow;

use super::{Cell, Encode, Kind, Namespace, Output, unicode};

pub struct Category;

impl Encode for Category {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        (kind == Kind::Map).then_some("single values or lists of them for Category")
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        name_of(&cell, to.namespace)?
            .iter()
            .for_each(|name| to.namespace.push_named(name, 1.0, to.out));
        Ok(())
    }
}

/// The text that a single value has as a feature's name; `None` if it is missing or blank.
pub fn name_of<'a>(
    cell: &Cell<'a>,
    namespace: &Namespace,
) -> Result<Option<Cow<'a, [u8]>>, String> {
    Ok(Some(match *cell {
        Cell::Missing => return Ok(None),
        Cell::Text(text) => {
            return Ok(Some(unicode::whole(text, namespace)?).filter(|name| !name.is_empty()));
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
