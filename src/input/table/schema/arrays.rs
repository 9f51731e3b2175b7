//! Casting whole arrays, for a calling program that looks at the values itself.

use arrow_array::{
    Array, BooleanArray, Float64Array, Int64Array, LargeStringArray, Time64MicrosecondArray,
    TimestampMicrosecondArray,
};
use arrow_data::ArrayData;

use super::{Cast, Hints, Typing};
use crate::Result;
use crate::input::table::cells::{Cell, Cells};
use crate::input::table::{ArrowBatch, Column, Scalar};

/// Those of the columns that a cast changes. A cell that cannot be read becomes null.
pub fn cast_batch(batch: &ArrowBatch, columns: &[Column], hints: Hints) -> Result<ArrowBatch> {
    let mut typing = Typing::new(hints);
    typing.observe_batch(columns, batch, 0);
    let mut changed = Vec::new();
    for (at, column) in columns.iter().enumerate() {
        if let Some(cells) = Cells::new(batch.column(&column.name, at, 0)?)
            && let Some(found) = cells.kind()
            && let Some((.., Some(cast))) = typing.cast(column, &cells, found)?
        {
            changed.push((column.name.clone(), cast_array(&cells, &cast)));
        }
    }
    Ok(ArrowBatch { columns: changed, rows: batch.rows })
}

fn cast_array(cells: &Cells, cast: &Cast) -> ArrayData {
    fn each<T, A: FromIterator<Option<T>> + Array>(
        (cells, cast): (&Cells, &Cast),
        value: impl Fn(Cell) -> Option<T>,
    ) -> A {
        let read = |row| cast.read(cells.get(row), |cell| Ok(value(cell))).ok().flatten();
        (0..cells.count()).map(read).collect()
    }
    let number = |cell: Cell| cell.precise_number().ok().filter(|own| !own.is_nan());
    let microseconds = |cell: Cell| number(cell).map(|seconds| (seconds * 1e6).round() as i64);
    let all = (cells, cast);
    match cast.scalar() {
        Scalar::Boolean => {
            each::<_, BooleanArray>(all, |cell| Some(number(cell)? > 0.0)).into_data()
        }
        Scalar::Moment => each::<_, TimestampMicrosecondArray>(all, microseconds).into_data(),
        Scalar::Clock => each::<_, Time64MicrosecondArray>(all, microseconds).into_data(),
        Scalar::Text => {
            let text = |cell: Cell| String::from_utf8(cell.text().ok()?.into()).ok();
            each::<_, LargeStringArray>(all, text).into_data()
        }
        Scalar::Number => {
            let whole = |cell: Cell| match cell {
                Cell::Integer(value) => i64::try_from(value).ok(),
                _ => None,
            };
            let is_whole = |cell: Cell| Ok(matches!(cell, Cell::Missing) || whole(cell).is_some());
            match (0..cells.count()).all(|row| cast.read(cells.get(row), is_whole).unwrap_or(true))
            {
                true => each::<_, Int64Array>(all, whole).into_data(),
                false => each::<_, Float64Array>(all, number).into_data(),
            }
        }
    }
}
