//! Casting whole arrays: for a look at the values, and so that passes need not parse them again.

use arrow_array::{
    Array, BooleanArray, Float64Array, Int64Array, LargeStringArray, Time64MicrosecondArray,
    TimestampMicrosecondArray,
};
use arrow_data::ArrayData;

use super::{Cast, Hints, Typing};
use crate::Result;
use crate::input::table::cells::{Cell, Cells};
use crate::input::table::{ArrowBatch, Column, Scalar};

/// Those of the columns that a cast changes. A cell that cannot be read becomes null, unless the
/// cast is to be `lossless`: then its column is left out, for training to find the cell.
pub fn cast_batch(
    batch: &ArrowBatch,
    columns: &[Column],
    hints: Hints,
    lossless: bool,
) -> Result<ArrowBatch> {
    let mut typing = Typing::new(hints);
    typing.observe_batch(columns, batch, 0);
    let mut changed = Vec::new();
    for (at, column) in columns.iter().enumerate() {
        if let Some(cells) = Cells::new(batch.column(&column.name, at, 0)?)
            && let Some(found) = cells.kind()
            && let Some((.., Some(cast))) = typing.cast(column, &cells, found)?
            && let Some(array) = (Casting { cells, cast, lossless }).array()
        {
            changed.push((column.name.clone(), array));
        }
    }
    Ok(ArrowBatch { columns: changed, rows: batch.rows })
}

struct Casting {
    cells: Cells,
    cast: Cast,
    lossless: bool,
}

impl Casting {
    fn array(&self) -> Option<ArrayData> {
        let number = |cell: Cell| cell.precise_number().ok();
        let microseconds = |cell: Cell| {
            let seconds = number(cell)?;
            let (whole, fraction) = (seconds.trunc(), (seconds.fract() * 1e6).round());
            let is_exact = whole + fraction / 1e6 == seconds;
            (is_exact || !self.lossless)
                .then(|| (whole as i64).saturating_mul(1_000_000).saturating_add(fraction as i64))
        };
        match self.cast.scalar() {
            Scalar::Boolean => self.collect::<BooleanArray, _>(|cell| Some(number(cell)? > 0.0)),
            Scalar::Moment => self.collect::<TimestampMicrosecondArray, _>(microseconds),
            Scalar::Clock => self.collect::<Time64MicrosecondArray, _>(microseconds),
            Scalar::Text => self.collect::<LargeStringArray, _>(|cell| {
                String::from_utf8(cell.text().ok()?.into()).ok()
            }),
            Scalar::Number => {
                let whole = |cell: Cell| match cell {
                    Cell::Integer(value) => i64::try_from(value).ok(),
                    _ => None,
                };
                self.collect::<Int64Array, _>(whole)
                    .or_else(|| self.collect::<Float64Array, _>(number))
            }
        }
    }

    /// `None` as soon as a cell has no such `value`.
    fn collect<A: FromIterator<Option<T>> + Array, T>(
        &self,
        value: impl Fn(Cell) -> Option<T>,
    ) -> Option<ArrayData> {
        let take = |cell: Cell| match cell {
            Cell::Missing => Ok(Some(None)),
            cell => Ok(value(cell).map(Some)),
        };
        let unreadable = || (!self.lossless).then_some(None);
        let read = |row| self.cast.read(self.cells.get(row), take).unwrap_or_else(|_| unreadable());
        (0..self.cells.count()).map(read).collect::<Option<A>>().map(A::into_data)
    }
}
