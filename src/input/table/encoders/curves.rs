//! A row of a dense matrix or a list of numbers, with a curve for each position.

use serde::{Deserialize, Serialize};

use super::{Cell, Curve, Encode, Kind, Namespace, Output, vector};
use crate::example::Parsed;
use crate::random::mix;

/// The curves of a matrix or list.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curves {
    /// One per position. In a longer list, the further positions have the shape of the last.
    pub each: Vec<Curve>,
}

impl Curves {
    /// The first hash of the curve at `position`. A matrix is the column without a name.
    #[inline(always)]
    pub fn base(namespace: &Namespace, position: usize) -> u32 {
        mix(position as u64 + 1) as u32 ^ if namespace.name.is_empty() { 0 } else { namespace.hash }
    }

    /// The name of the features of the curve at `position`.
    pub fn name(column: &str, position: usize) -> String {
        if column.is_empty() { position.to_string() } else { format!("{column}^{position}") }
    }

    /// Adds the features of a row, in which NaN is missing.
    #[inline]
    pub fn push(&self, row: impl Iterator<Item = f64>, namespace: &Namespace, out: &mut Parsed) {
        crate::memory::demand_room_for(3 * self.each.len());
        let mut count = out.hashes.len();
        for (position, (curve, number)) in self.each.iter().zip(row).enumerate() {
            let base = Self::base(namespace, position);
            if curve.has_only_value(number) && out.names.is_none() {
                // Without a branch on the value, since in wide rows zeros come at random.
                let value = curve.value(number) as f32;
                if count == out.hashes.len() {
                    out.hashes.resize(count + self.each.len() - position, 0);
                    out.values.resize(count + self.each.len() - position, 0.0);
                }
                (out.hashes[count], out.values[count]) = (base, value);
                count += usize::from(value != 0.0);
            } else {
                out.hashes.truncate(count);
                out.values.truncate(count);
                let name = out.names.as_ref().map(|_| Self::name(&namespace.name, position));
                curve.push(number, base, name.as_deref().unwrap_or_default(), out);
                count = out.hashes.len();
            }
        }
        out.hashes.truncate(count);
        out.values.truncate(count);
    }
}

impl Encode for Curves {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        vector::Vector.objection(kind)
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        let width = self.each.len();
        let too_long =
            || format!("found more than {width} numbers; expected as many as in training");
        // What a sparse row lacks is 0, and what a short list lacks is missing.
        let mut row = match &cell {
            Cell::List(items, range) if range.len() == width && items.as_singles().is_some() => {
                let values = &items.as_singles().unwrap_or_default()[range.clone()];
                self.push(values.iter().map(|&value| value.into()), to.namespace, to.out);
                return Ok(());
            }
            Cell::List(_, range) => vec![f64::NAN; width.max(range.len())],
            Cell::Map(..) => vec![0.0; width],
            _ => vec![f64::NAN; width],
        };
        let mut set = |position: usize, cell: Cell| {
            let (place, number) =
                (row.get_mut(position).ok_or_else(too_long)?, cell.precise_number());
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
            Cell::Missing => {}
            cell => return Err(format!("found {}; expected a row of numbers", cell.describe())),
        }
        let further = row.split_off(width);
        self.push(row.into_iter(), to.namespace, to.out);
        let Some(last) = self.each.last() else { return Ok(()) };
        for (position, number) in (width..).zip(further).filter(|(_, number)| !number.is_nan()) {
            let name = to.out.names.as_ref().map(|_| Self::name(&to.namespace.name, position));
            let base = Self::base(to.namespace, position);
            last.push(number, base, name.as_deref().unwrap_or_default(), to.out);
        }
        Ok(())
    }

    fn encodes_missing(&self) -> bool {
        true
    }

    fn validate(&self) -> Result<(), String> {
        self.each.iter().try_for_each(Curve::validate)
    }
}
