//! Importing and exporting arrays through Arrow's PyCapsule protocol, without copying buffers.
#![allow(unsafe_code)]

use arrow_array::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi, to_ffi};
use arrow_data::ArrayData;
use arrow_schema::{DataType, Field};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use crate::error::{Place, catch_panic};
use crate::input::table::ArrowBatch;
use crate::{Error, Result};

/// The array of any object with `__arrow_c_array__`.
pub fn import_array(producer: &Bound<PyAny>) -> Result<ArrayData> {
    let capsules = producer.call_method0(intern!(producer.py(), "__arrow_c_array__"))?;
    let (schema, array): (Bound<PyCapsule>, Bound<PyCapsule>) = capsules.extract()?;
    let schema = schema.pointer_checked(Some(c"arrow_schema"))?.cast::<FFI_ArrowSchema>();
    let array = array.pointer_checked(Some(c"arrow_array"))?.cast::<FFI_ArrowArray>();
    catch_panic(|| {
        // SAFETY: by the protocol, capsules of these names hold these structs, and `capsules`
        // keeps both alive. The array is moved out once and marked released, so that its capsule
        // does not release it again. Its offsets and keys are checked later, as they are used.
        let imported =
            unsafe { from_ffi(FFI_ArrowArray::from_raw(array.as_ptr()), schema.as_ref()) };
        imported.map_err(|error| {
            Error::data(Place::default(), format!("cannot read the Arrow data: {error}"))
        })
    })
}

pub fn import_batch(producer: &Bound<PyAny>) -> Result<ArrowBatch> {
    let (data_type, rows, _, offset, _, children) = import_array(producer)?.into_parts();
    match data_type {
        DataType::Struct(fields)
            if offset == 0 && children.iter().all(|child| child.len() == rows) =>
        {
            Ok(ArrowBatch {
                columns: fields.iter().map(|field| field.name().clone()).zip(children).collect(),
                rows,
            })
        }
        other => Err(Error::data(
            Place::default(),
            format!("found Arrow data of type {other}; expected a record batch"),
        )),
    }
}

/// A record batch, which `pyarrow.record_batch` takes.
#[pyclass(frozen, module = "leveret._core")]
pub struct Batch(pub ArrowBatch);

#[pymethods]
impl Batch {
    #[pyo3(signature = (requested_schema=None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The protocol lets a producer keep its own schema.
        let _ = requested_schema;
        let Self(ArrowBatch { columns, rows }) = self;
        let fields =
            columns.iter().map(|(name, own)| Field::new(name, own.data_type().clone(), true));
        let children = columns.iter().map(|(_, array)| array.clone()).collect();
        let whole =
            ArrayData::builder(DataType::Struct(fields.collect())).len(*rows).child_data(children);
        let (array, schema) = whole.build().and_then(|whole| to_ffi(&whole)).map_err(|error| {
            Error::data(Place::default(), format!("cannot make a table of it: {error}"))
        })?;
        Ok((
            PyCapsule::new_with_value(py, schema, c"arrow_schema")?,
            PyCapsule::new_with_value(py, array, c"arrow_array")?,
        ))
    }
}
