//! A row of a narrow matrix, with a curve for each position.

use serde::{Deserialize, Serialize};

use super::{Cell, Curve, Encode, Kind, Output, vector};
use crate::example::Parsed;
use crate::random::mix;

/// The curves of a matrix.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curves {
    /// One per column.
    pub each: Vec<Curve>,
}

impl Curves {
    /// The first hash of the curve at `position`.
    #[inline(always)]
    pub fn base(position: usize) -> u32 {
        mix(position as u64 + 1) as u32
    }

    /// Adds the features of a row, in which NaN is missing.
    #[inline]
    pub fn push(&self, row: impl Iterator<Item = f64>, out: &mut Parsed) {
        for (position, (curve, number)) in self.each.iter().zip(row).enumerate() {
            let name = if out.names.is_some() { position.to_string() } else { String::new() };
            curve.push(number, Self::base(position), &name, out);
        }
    }
}

impl Encode for Curves {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        vector::Vector.objection(kind)
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        let mut row = vec![0.0; self.each.len()];
        let mut set = |position: usize, cell: Cell| {
            let place = row.get_mut(position).ok_or("the row is wider than those of training")?;
            let number = cell.precise_number();
            *place = number.map_err(|cause| format!("at position {position}, {cause}"))?;
            Ok::<_, String>(())
        };
        match cell {
            Cell::List(items, range) => {
                range
                    .enumerate()
                    .try_for_each(|(position, item)| set(position, items.get(item)))?;
            }
            Cell::Map(keys, values, mut range) => range.try_for_each(|pair| {
                set(keys.get(pair).precise_number()? as usize, values.get(pair))
            })?,
            cell => return Err(format!("found {}; expected a row of numbers", cell.describe())),
        }
        self.push(row.into_iter(), to.out);
        Ok(())
    }

    fn validate(&self) -> Result<(), String> {
        self.each.iter().try_for_each(Curve::validate)
    }
}
