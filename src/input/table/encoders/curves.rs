//! A row of a dense matrix or a list of numbers, with a curve for each position.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Cell, Curve, Encode, Kind, Namespace, Output, vector};
use crate::example::Parsed;
use crate::input::table::matrix::Float;
use crate::random::mix;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curves {
    /// One curve per position. The extra positions of a longer list use the last one's knots.
    /// They are shared, since every call that predicts copies the layout.
    pub each: Arc<[Curve]>,
}

impl Curves {
    /// The first hash of the curve at `position`. A matrix is the column without a name.
    #[inline(always)]
    pub fn base(namespace: &Namespace, position: usize) -> u32 {
        mix(position as u64 + 1) as u32 ^ if namespace.name.is_empty() { 0 } else { namespace.hash }
    }

    pub fn name(column: &str, position: usize) -> String {
        if column.is_empty() { position.to_string() } else { format!("{column}^{position}") }
    }

    #[inline(always)]
    fn push_one(curve: &Curve, at: usize, number: f64, namespace: &Namespace, out: &mut Parsed) {
        let name = out.names.as_ref().map(|_| Self::name(&namespace.name, at));
        curve.push(number, Self::base(namespace, at), name.as_deref().unwrap_or_default(), out);
    }

    /// Adds the features of a row, in which NaN is missing.
    #[inline]
    pub fn push<T: Float>(&self, row: &[T], namespace: &Namespace, out: &mut Parsed) {
        crate::memory::demand_room_for(3 * self.each.len());
        let numbers = self.each.iter().zip(row.iter().map(|&number| number.into())).enumerate();
        if let Some(straight) = namespace.dense.as_ref().filter(|_| row.len() == self.each.len()) {
            if straight.write(row, &mut out.open_dense_row()[straight.first..]) {
                for (position, (curve, number)) in
                    numbers.filter(|(_, own)| !own.0.has_only_value(own.1))
                {
                    out.open_dense_row()[straight.first + position] = 0.0;
                    Self::push_one(curve, position, number, namespace, out);
                }
            }
            return;
        }
        let mut count = out.hashes.len();
        for (position, (curve, number)) in numbers {
            if curve.has_only_value(number) && out.names.is_none() {
                // Always store, and advance only past non-zeros: a branch would mispredict.
                let value = curve.value(number) as f32;
                if count == out.hashes.len() {
                    out.hashes.resize(count + self.each.len() - position, 0);
                    out.values.resize(count + self.each.len() - position, 0.0);
                }
                (out.hashes[count], out.values[count]) = (Self::base(namespace, position), value);
                count += usize::from(value != 0.0);
            } else {
                out.hashes.truncate(count);
                out.values.truncate(count);
                Self::push_one(curve, position, number, namespace, out);
                count = out.hashes.len();
            }
        }
        out.hashes.truncate(count);
        out.values.truncate(count);
    }
}

impl Encode for Curves {
    fn check_type(&self, kind: Kind) -> Result<(), &'static str> {
        vector::Vector.check_type(kind)
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        let width = self.each.len();
        let mut row = Vec::new();
        let number_at = |position: usize, cell: Cell| {
            cell.precise_number().map_err(|cause| format!("at position {position}, {cause}"))
        };
        match cell {
            Cell::List(items, range) => {
                if let Some(values) = items.as_f32().filter(|_| range.len() == width) {
                    self.push(&values[range], to.namespace, to.out);
                    return Ok(());
                } else if let Some(values) = items.as_f64().filter(|_| range.len() == width) {
                    self.push(&values[range], to.namespace, to.out);
                    return Ok(());
                }
                row.reserve(width);
                for (position, item) in range.enumerate() {
                    row.push(number_at(position, items.get(item))?);
                }
            }
            Cell::Map(keys, values, range) => {
                // What a sparse row lacks is 0, and not missing.
                row.resize(width, 0.0);
                for pair in range {
                    let position = keys.get(pair).precise_number()? as usize;
                    *row.get_mut(position).ok_or_else(|| {
                        format!("found more than {width} numbers; expected as many as in training")
                    })? = number_at(position, values.get(pair))?;
                }
            }
            Cell::Missing => {}
            cell => return Err(cell.unexpected("a row of numbers")),
        }
        row.resize(width.max(row.len()), f64::NAN);
        let further = row.split_off(width);
        self.push(&row, to.namespace, to.out);
        let Some(last) = self.each.last() else { return Ok(()) };
        for (position, number) in (width..).zip(further).filter(|(_, number)| !number.is_nan()) {
            Self::push_one(last, position, number, to.namespace, to.out);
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
