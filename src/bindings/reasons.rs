//! The methods of `_core.Model` that give reasons by column.

use numpy::IntoPyArray;
use pyo3::prelude::*;

use super::build;
use super::input::Detail;
use super::model::{Model, refuse_faults};
use super::results::Object;
use crate::model::{Explained, Explainer, Reasons};

#[pyfunction]
pub fn reasons<'py>(
    model: &Model,
    data: &Bound<'py, PyAny>,
    explained: Explained,
    threads: Option<usize>,
) -> Object<'py> {
    let Reasons { sizes, baselines, classes, owners, contributions } =
        model.scanning(data, (Detail::Hashes, threads, None), |mut scan| {
            let (explainer, origin) =
                (Explainer::new(scan.model, explained)?, scan.source.origin());
            let mut all = Reasons::default();
            let map =
                |batch| refuse_faults(&batch, &origin).and_then(|()| explainer.reasons(&batch));
            let mut take = |more: Reasons| {
                all.owners.try_reserve(more.owners.len())?;
                all.contributions.try_reserve(more.owners.len())?;
                all.owners.extend(more.owners);
                all.contributions.extend(more.contributions);
                all.sizes.extend(more.sizes);
                all.baselines.extend(more.baselines);
                all.classes.extend(more.classes);
                Ok(true)
            };
            scan.run(&map, &mut take)?;
            Ok(all)
        })?;
    let py = data.py();
    let [sizes, classes, owners] = [sizes, classes, owners].map(|own| own.into_pyarray(py));
    let [baselines, contributions] = [baselines, contributions].map(|own| own.into_pyarray(py));
    build!(py, Reasons { sizes, baselines, classes, owners, contributions })
}

#[pyfunction]
pub fn importances<'py>(py: Python<'py>, model: &Model, explained: Explained) -> Object<'py> {
    let found = model.0.read(py, |core| Explainer::new(core, explained)?.importances())?;
    Ok(found.into_pyarray(py).into_any())
}

#[pyfunction]
pub fn typical_numbers(
    py: Python,
    model: &Model,
    curve: &str,
    explained: Explained,
) -> PyResult<[Vec<f64>; 2]> {
    model.0.read(py, |core| Explainer::new(core, explained)?.typical_numbers(curve))
}
