//! What Python gets for each batch of a pass that leaves the model alone.

use numpy::IntoPyArray;
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::example::{Batch, ClassKind, Offsets};
use crate::input::Origin;
use crate::model::Model;
use crate::{Error, Result};

/// Results for some rows, flat. Only the kind asked for is filled.
#[derive(Default)]
pub struct Results {
    scores: Vec<f32>,
    probabilities: Vec<f64>,
    choices: Vec<u32>,
    /// The number of candidates of each example, if it has any.
    sizes: Vec<u32>,
}

impl Results {
    pub fn of(model: &Model, batch: &Batch, want: &str) -> Self {
        let mut results = Self::default();
        if model.options.reduction.has_candidates() {
            let sizes = batch
                .examples
                .clone()
                .map(|example| batch.parsed.labels.range(example).len() as u32);
            results.sizes = sizes.collect();
        }
        let scores = || model.oriented(model.lane_scores(batch), want == "members");
        match want {
            "choices" => results.choices = model.choices(batch, &scores()),
            "probabilities" => results.probabilities = model.probabilities(&scores()),
            "scores" | "members" => results.scores = scores(),
            "evaluation" => {
                let lanes = model.lane_scores(batch);
                if model.options.reduction.has_one_class() {
                    results.probabilities =
                        model.probabilities(&model.oriented(lanes.clone(), false));
                }
                results.scores = model.oriented(lanes, true);
            }
            _ => {}
        }
        results
    }

    pub fn append(&mut self, more: Self) -> Result<()> {
        fn extend<T>(all: &mut Vec<T>, more: Vec<T>) -> Result<()> {
            all.try_reserve(more.len())?;
            all.extend(more);
            Ok(())
        }
        extend(&mut self.scores, more.scores)?;
        extend(&mut self.probabilities, more.probabilities)?;
        extend(&mut self.choices, more.choices)?;
        extend(&mut self.sizes, more.sizes)
    }

    /// The values asked for, and the sizes of groups or `None`.
    pub fn into_arrays<'py>(
        self,
        py: Python<'py>,
        want: &str,
    ) -> (Bound<'py, PyAny>, Option<Bound<'py, PyAny>>) {
        let values = match want {
            "choices" => self.choices.into_pyarray(py).into_any(),
            "probabilities" => self.probabilities.into_pyarray(py).into_any(),
            _ => self.scores.into_pyarray(py).into_any(),
        };
        (values, (!self.sizes.is_empty()).then(|| self.sizes.into_pyarray(py).into_any()))
    }
}

/// Every example needs an answer, so a bad one cannot be skipped.
pub fn refuse_faults(batch: &Batch, origin: &Origin) -> Result<()> {
    let fault = batch.examples.clone().find_map(|example| batch.fault(example));
    fault.map_or(Ok(()), |fault| Err(Error::Data(origin.describe(fault))))
}

/// A batch with its labels, as the `Piece` of _core.pyi.
pub fn describe<'py>(
    py: Python<'py>,
    model: &Model,
    origin: &Origin,
    batch: Batch,
    results: Results,
    want: &str,
) -> PyResult<Bound<'py, PyDict>> {
    let (parsed, examples) = (&*batch.parsed, batch.examples.clone());
    let labels = parsed.labels.span(examples.clone());
    let starts = |offsets: &Offsets| -> Vec<i64> {
        (examples.start..=examples.end)
            .map(|at| (offsets.start(at) - offsets.start(examples.start)) as i64)
            .collect()
    };
    let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
    let piece = PyDict::new(py);
    piece.set_item("values", results.scores.into_pyarray(py))?;
    piece.set_item("probabilities", results.probabilities.into_pyarray(py))?;
    piece.set_item("places", parsed.places[examples.clone()].to_vec().into_pyarray(py))?;
    piece.set_item("weights", parsed.weights[examples.clone()].to_vec().into_pyarray(py))?;
    piece.set_item("label_starts", starts(&parsed.labels).into_pyarray(py))?;
    piece.set_item("classes", parsed.classes[labels.clone()].to_vec().into_pyarray(py))?;
    piece.set_item("targets", parsed.targets[labels].to_vec().into_pyarray(py))?;
    piece.set_item("boolean", parsed.class_kind == ClassKind::Boolean)?;
    let texts = (0..parsed.class_texts.count()).map(|at| text(parsed.class_texts.get(at)));
    piece.set_item(
        "texts",
        (parsed.class_kind == ClassKind::Text).then(|| texts.collect::<Vec<_>>()),
    )?;
    let fault = |example| Some((example - examples.start, origin.describe(batch.fault(example)?)));
    piece.set_item("faults", examples.clone().filter_map(fault).collect::<Vec<_>>())?;
    if want.starts_with("entries") {
        let ends = (examples.start..=examples.end)
            .map(|end| batch.entries_of(examples.start..end).end as i64);
        piece.set_item("entry_starts", ends.collect::<Vec<_>>().into_pyarray(py))?;
        let entries = &batch.entries;
        let slots = entries.hashes.iter().map(|&hash| model.index.slot(hash));
        piece.set_item("slots", slots.collect::<Vec<_>>().into_pyarray(py))?;
        piece.set_item("values", entries.values.clone().into_pyarray(py))?;
        let names =
            entries.names.iter().flat_map(|names| (0..names.count()).map(|at| text(names.get(at))));
        piece.set_item("names", names.collect::<Vec<_>>())?;
    }
    Ok(piece)
}
