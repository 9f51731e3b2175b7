//! A feature per value.

use std::borrow::Cow;

use super::single::FastPath;
use super::{Cell, Encode, Kind, Namespace, Output, Single, Strip, unicode};

/// Longer cells take the general path, which first checks that there is memory for them.
const LONGEST_FAST_CELL: usize = 1 << 10;

pub struct Category;

impl Encode for Category {
    fn check_type(&self, kind: Kind) -> Result<(), &'static str> {
        if kind == Kind::Map { Err("single values or lists of them for Category") } else { Ok(()) }
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        if let Some(name) = name_of(&cell, to.namespace)? {
            to.namespace.push_named(&name, 1.0, to.out);
        }
        Ok(())
    }

    fn fill(&self, strip: Strip) {
        strip.fill(self);
    }
}

impl FastPath for Category {
    #[inline(always)]
    fn is_name_byte(byte: u8) -> bool {
        byte.is_ascii_graphic()
    }

    fn encode_other(&self, cell: Cell, namespace: &Namespace) -> Single {
        match cell {
            Cell::Integer(number) if namespace.is_plain(number) => {
                Single(namespace.hasher.number(number as usize, namespace.hash), 1.0)
            }
            Cell::List(..) => Single::GENERAL,
            _ if cell.size() > LONGEST_FAST_CELL => Single::GENERAL,
            _ => name_of(&cell, namespace).map_or(Single::GENERAL, |name| {
                name.map_or(Single::NONE, |name| Single(namespace.hash_of(&name), 1.0))
            }),
        }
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
        // 7.0 is named 7, since pandas turns integers into floats when a column has a null.
        Cell::Float(value) if value.is_finite() => (value + 0.0).to_string().into_bytes().into(),
        _ => return Err(cell.unexpected("a string, boolean or finite number")),
    }))
}
