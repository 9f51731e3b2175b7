//! Casting whole arrays, for profiling and so that later passes need not parse strings again.

use arrow_array::{
    Array, BooleanArray, Float64Array, Int64Array, LargeStringArray, Time64MicrosecondArray,
    TimestampMicrosecondArray,
};
use arrow_data::ArrayData;

use super::{Cast, Hints, Typing};
use crate::Result;
use crate::input::table::cells::{Cell, Cells};
use crate::input::table::{ArrowBatch, Column, Scalar};

/// Returns the columns that a cast changes. An unreadable cell becomes null. With `lossless`, its
/// whole column is left out instead, so that training reports the cell.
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
            && let Some(array) = cast_array(&cells, &cast, lossless)
        {
            changed.push((column.name.clone(), array));
        }
    }
    Ok(ArrowBatch { columns: changed, rows: batch.rows })
}

fn cast_array(cells: &Cells, cast: &Cast, lossless: bool) -> Option<ArrayData> {
    let number = |cell: Cell| cell.precise_number().ok();
    let microseconds = |cell: Cell| {
        let seconds = number(cell)?;
        let (whole, fraction) = (seconds.trunc(), (seconds.fract() * 1e6).round());
        let is_exact = whole + fraction / 1e6 == seconds;
        (is_exact || !lossless)
            .then(|| (whole as i64).saturating_mul(1_000_000).saturating_add(fraction as i64))
    };
    let text = |cell: Cell| String::from_utf8(cell.text().ok()?.into()).ok();
    let whole = |cell: Cell| if let Cell::Integer(n) = cell { n.try_into().ok() } else { None };
    let column = (cells, cast, lossless);
    match cast.scalar() {
        Scalar::Boolean => collect::<BooleanArray, _>(column, |cell| Some(number(cell)? > 0.0)),
        Scalar::Moment => collect::<TimestampMicrosecondArray, _>(column, microseconds),
        Scalar::Clock => collect::<Time64MicrosecondArray, _>(column, microseconds),
        Scalar::Text => collect::<LargeStringArray, _>(column, text),
        Scalar::Number => collect::<Int64Array, i64>(column, whole)
            .or_else(|| collect::<Float64Array, _>(column, number)),
    }
}

/// An array of the `value` of each cast cell, or `None` as soon as `value` fails for one.
fn collect<A: FromIterator<Option<T>> + Array, T>(
    (cells, cast, lossless): (&Cells, &Cast, bool),
    value: impl Fn(Cell) -> Option<T>,
) -> Option<ArrayData> {
    let take = |cell: Cell| match cell {
        Cell::Missing => Ok(Some(None)),
        cell => Ok(value(cell).map(Some)),
    };
    let read = |row| cast.read(cells.get(row), take).unwrap_or((!lossless).then_some(None));
    (0..cells.count()).map(read).collect::<Option<A>>().map(A::into_data)
}
