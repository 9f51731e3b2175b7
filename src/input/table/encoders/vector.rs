//! A feature per position of a list, or per key of a map.

use super::category::name_of;
use super::{Cell, Encode, Kind, Output, Scalar};
use crate::input::table::matrix::push_dense;

pub struct Vector;

impl Encode for Vector {
    fn check_type(&self, kind: Kind) -> Result<(), &'static str> {
        let fits = matches!(kind, Kind::List(Scalar::Number | Scalar::Boolean) | Kind::Map);
        fits.then_some(()).ok_or("lists of numbers or maps for Vector")
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        let at = |(position, cause): (usize, String)| format!("at position {position}, {cause}");
        match cell {
            Cell::List(items, range) => {
                if let Some(values) = items.as_f32() {
                    return push_dense(to.namespace, &values[range], to.out).map_err(at);
                }
                for (position, item) in range.enumerate() {
                    let value = items.get(item).number().map_err(|cause| at((position, cause)))?;
                    if let Some(value) = value.filter(|&value| value != 0.0) {
                        to.namespace.push_numbered(position, value, to.out);
                    }
                }
            }
            Cell::Map(keys, values, range) => {
                for pair in range {
                    if let (Some(key), Some(value)) =
                        (name_of(&keys.get(pair), to.namespace)?, values.get(pair).number()?)
                        && value != 0.0
                    {
                        to.namespace.push_named(&key, value, to.out);
                    }
                }
            }
            cell => return Err(cell.unexpected("a list or a map")),
        }
        Ok(())
    }
}
