//! Type inference, casts and JSON reading for Python. None of them needs a model.

use pyo3::prelude::*;

use super::capsule::{Batch, import_array, import_batch};
use super::{from_python, to_python};
use crate::Result;
use crate::error::catch_panic;
use crate::input::table::{self, ClassCast, Column, Typing};

#[pyfunction]
pub fn type_columns<'py>(
    batches: &Bound<'py, PyAny>,
    columns: &Bound<PyAny>,
    hints: &Bound<PyAny>,
) -> PyResult<Bound<'py, PyAny>> {
    let (py, columns): (_, Vec<Column>) = (batches.py(), from_python(columns)?);
    let (mut typing, mut rows) = (Typing::new(from_python(hints)?), 0);
    for batch in batches.try_iter()? {
        let batch = import_batch(&batch?)?;
        let observe = || {
            for (column, (_, array)) in columns.iter().zip(&batch.columns) {
                typing.observe(column, array, rows);
            }
            Ok(())
        };
        py.detach(|| catch_panic(observe))?;
        py.check_signals()?;
        rows += batch.rows as u64;
    }
    let typed = |column| typing.typed(column).map(|own| (own.0, own.1, typing.zone(column)));
    to_python(py, &catch_panic(|| columns.iter().map(typed).collect::<Result<Vec<_>>>())?)
}

#[pyfunction]
pub fn cast_batch(
    batch: &Bound<PyAny>,
    columns: &Bound<PyAny>,
    hints: &Bound<PyAny>,
    lossless: bool,
) -> PyResult<Batch> {
    let (columns, hints): (Vec<Column>, _) = (from_python(columns)?, from_python(hints)?);
    let (py, batch) = (batch.py(), import_batch(batch)?);
    Ok(Batch(py.detach(|| catch_panic(|| table::cast_batch(&batch, &columns, hints, lossless)))?))
}

#[pyfunction]
pub fn read_json(py: Python, text: &[u8], first_line: u64) -> PyResult<Batch> {
    Ok(Batch(py.detach(|| catch_panic(|| table::read_json(text, first_line)))?))
}

#[pyfunction]
pub fn canonical(texts: Vec<String>) -> Vec<String> {
    texts.iter().map(|text| table::canonical(text, false).into()).collect()
}

#[pyfunction]
pub fn distinct_labels(array: &Bound<PyAny>, separators: Option<String>) -> PyResult<Vec<String>> {
    let (py, array) = (array.py(), import_array(array)?);
    let cast = ClassCast { separators, ..ClassCast::default() };
    Ok(py.detach(|| catch_panic(|| Ok(cast.distinct_texts(&array))))?)
}

#[pyfunction]
pub fn unmistakable(number: f64) -> String {
    table::unmistakable(number)
}
