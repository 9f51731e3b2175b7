//! One row of plain Python values. Going through pyarrow would take longer than predicting it.

use arrow_buffer::Buffer;
use arrow_data::ArrayData;
use arrow_schema::DataType;
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyDict, PyFloat, PyString};

use crate::input::table::ArrowBatch;
use crate::{Error, Result};

fn array_of(value: &Bound<PyAny>) -> Result<ArrayData> {
    let (data_type, buffers) = if let Ok(text) = value.cast::<PyString>() {
        let text = text.to_str()?.as_bytes();
        (
            DataType::LargeUtf8,
            vec![Buffer::from_vec(vec![0, text.len() as i64]), Buffer::from(text)],
        )
    } else if let Ok(number) = value.cast::<PyFloat>() {
        (DataType::Float64, vec![Buffer::from_vec(vec![number.value()])])
    } else if let Ok(flag) = value.cast::<PyBool>() {
        (DataType::Boolean, vec![Buffer::from_vec(vec![u8::from(flag.is_true())])])
    } else if value.is_none() {
        (DataType::Null, Vec::new())
    } else {
        (DataType::Int64, vec![Buffer::from_vec(vec![value.extract::<i64>()?])])
    };
    let built = ArrayData::builder(data_type).len(1).buffers(buffers).build();
    built.map_err(|error| Error::Internal(error.to_string()))
}

/// A dict of strings, floats, booleans, 64-bit integers and `None`, as a batch of one row.
pub fn import_record(record: &Bound<PyDict>) -> Result<ArrowBatch> {
    let column =
        |(name, value): (Bound<PyAny>, Bound<PyAny>)| Ok((name.extract()?, array_of(&value)?));
    Ok(ArrowBatch { columns: record.iter().map(column).collect::<Result<_>>()?, rows: 1 })
}
