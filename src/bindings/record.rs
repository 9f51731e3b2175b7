//! One row of plain Python values. Going through pyarrow would take longer than predicting it.

use arrow_array::{Array, BooleanArray, Float64Array, Int64Array, LargeStringArray, NullArray};
use arrow_data::ArrayData;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyString};

use crate::Result;
use crate::input::table::ArrowBatch;

fn array_of(value: &Bound<PyAny>) -> Result<ArrayData> {
    Ok(if let Ok(text) = value.cast::<PyString>() {
        LargeStringArray::from(vec![text.to_str()?]).into_data()
    } else if let Ok(number) = value.cast::<PyFloat>() {
        Float64Array::from(vec![number.value()]).into_data()
    } else if let Ok(flag) = value.cast::<PyBool>() {
        BooleanArray::from(vec![flag.is_true()]).into_data()
    } else if value.is_none() {
        NullArray::new(1).into_data()
    } else {
        Int64Array::from(vec![value.extract::<i64>()?]).into_data()
    })
}

/// A dict of strings, floats, booleans, 64-bit integers and `None`, as a batch of one row.
pub fn import_record(record: &Bound<PyDict>) -> Result<ArrowBatch> {
    let column =
        |(name, value): (Bound<PyAny>, Bound<PyAny>)| Ok((name.extract()?, array_of(&value)?));
    Ok(ArrowBatch { columns: record.iter().map(column).collect::<Result<_>>()?, rows: 1 })
}
