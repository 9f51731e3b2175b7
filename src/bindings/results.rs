//! The core's results as the named tuples of python/leveret/_types.py.

use std::collections::BTreeMap;

use numpy::{Element, IntoPyArray, PyArray1, PyReadonlyArray1 as Vector};
use pyo3::prelude::*;

use super::{build, from_python, to_python};
use crate::error::{DataError, Place};
use crate::example::{Affix, Batch, ClassKind, ClassName, LabelKind, Policy, Strings};
use crate::input::Origin;
use crate::model::{Effect, Model, WeightList};
use crate::options::{Options, Reduction, Shape};
use crate::reductions::{LabelState, Ranked, Role};
use crate::train::{Admission, Admitted, ClassSurvey, Mean, Summary, Survey};
use crate::{Result, reductions, train, vw};

pub type Object<'py> = PyResult<Bound<'py, PyAny>>;

/// Lets PyO3 convert a type: `|py, value| the Python object`.
macro_rules! into_python {
    ($type:ty, |$py:ident, $value:pat_param| $object:expr) => {
        impl<'py> IntoPyObject<'py> for $type {
            type Target = PyAny;
            type Output = Bound<'py, PyAny>;
            type Error = PyErr;

            fn into_pyobject(self, $py: Python<'py>) -> Object<'py> {
                let $value = self;
                $object
            }
        }
    };
}

/// Converts structs to the named tuples that have their names and these fields.
macro_rules! named_tuples {
    ($($name:ident { $($field:ident),* $(,)? })*) => {
        $(into_python!($name, |py, value| build!(py, $name { $($field: value.$field),* }));)*
    };
}

named_tuples! {
    Mean { sum, weight }
    Effect { name, places, effects }
    ClassSurvey { name, weight, max_weight }
    Survey { classes, examples, max_weight }
    Summary {
        passes, examples, labelled, importance, loss, holdout_loss, skipped, errors,
        sorted_by_label, label_like_tags, first_label_like_tag, forgets_classes,
    }
}

into_python!(ClassName, |py, name| to_python(py, &name));
into_python!(DataError, |py, DataError { place, cause }| {
    let Place { path, line, column, row } = place;
    build!(py, DataError in "leveret._errors" { cause, path, line, column, row })
});

#[pyfunction]
pub fn shape<'py>(reduction: &Bound<'py, PyAny>) -> Object<'py> {
    let Shape { label, coupled, regresses, sign, .. } =
        from_python::<Reduction>(reduction)?.shape();
    let (py, per_class) = (reduction.py(), label.is_per_class());
    let label = match label {
        LabelKind::Number => "number",
        LabelKind::Binary | LabelKind::Class => "class",
        LabelKind::Costs => "costs",
        LabelKind::Set => "set",
        LabelKind::Candidates => "candidates",
    };
    build!(py, Shape { label, per_class, coupled, regresses, sign })
}

#[pyfunction]
pub fn affixes<'py>(py: Python<'py>, text: &[u8]) -> Object<'py> {
    to_python(py, &Affix::list(text))
}

#[pyfunction]
pub fn best_threshold(
    probabilities: Vector<f64>,
    right: Vector<bool>,
    weights: Vector<f64>,
    true_weight: f64,
) -> PyResult<Option<f64>> {
    let answers = probabilities.as_slice()?.iter().zip(right.as_slice()?).zip(weights.as_slice()?);
    let answers = answers.map(|((&p, &right), &weight)| (p, right, weight));
    Ok(reductions::best_threshold(answers, true_weight))
}

#[pyfunction]
pub fn passes_without_gain(losses: Vec<f64>, least_gain: f64) -> usize {
    train::passes_without_gain(&losses, least_gain)
}

pub fn vw_summary(py: Python<'_>, run: Summary, totals: vw::Totals) -> Object<'_> {
    let vw::Totals { features, log_loss, target, targets, label_counts, ranks } = totals;
    let (placeholders, first_placeholder) = (run.placeholders, run.first_placeholder.clone());
    build!(
        py,
        VwSummary {
            run,
            features,
            log_loss,
            target,
            targets,
            label_counts,
            ranks,
            placeholders,
            first_placeholder
        }
    )
}

/// The labels of some examples, with classes by name.
pub fn ranked<'py>(py: Python<'py>, rows: &[Vec<Ranked>]) -> Object<'py> {
    let sizes: Vec<_> = rows.iter().map(|row| row.len() as i64).collect();
    let (numbers, probabilities): (Vec<i64>, Vec<f64>) =
        rows.iter().flatten().map(|label| (i64::from(label.0), label.1)).unzip();
    let (sizes, numbers) = (sizes.into_pyarray(py), numbers.into_pyarray(py));
    build!(py, Ranked { sizes, numbers, probabilities: probabilities.into_pyarray(py) })
}

pub fn weight_list(py: Python<'_>, list: WeightList) -> Object<'_> {
    let WeightList { slots, outputs, weights, features, names } = list;
    let [slots, outputs, features] = [slots, outputs, features].map(|own| own.into_pyarray(py));
    build!(py, WeightList { slots, outputs, weights: weights.into_pyarray(py), features, names })
}

pub fn prediction<T: Element>(
    py: Python<'_>,
    (class_count, policy): (usize, Policy),
    values: Vec<T>,
    sizes: Vec<u32>,
) -> Object<'_> {
    let (group_sizes, numbering_open) =
        ((!sizes.is_empty()).then(|| sizes.into_pyarray(py)), policy == Policy::Numbered);
    build!(
        py,
        Prediction { values: values.into_pyarray(py), group_sizes, class_count, numbering_open }
    )
}

pub fn status<'py>(py: Python<'py>, model: &Model) -> Object<'py> {
    let (LabelState { classes, counters }, bounds) = (model.labels(), model.problem.bounds());
    let (statistics, online) = (&model.statistics, model.body.mergeable());
    let mean = |[sum, weight]: [f64; 2]| Mean { sum, weight };
    let sets = model.body.predictor().ok().and_then(|own| own.label_sets());
    build!(
        py,
        Status {
            rows_learned: statistics.examples,
            rows_skipped: statistics.skipped,
            loss: Mean { sum: statistics.loss, weight: statistics.importance },
            recent_loss: mean(statistics.progress.recent_loss),
            log_loss: mean(statistics.progress.log_loss),
            recent_log_loss: mean(statistics.progress.recent_log_loss),
            importance: counters.importance,
            target_unit: counters.target_unit.map(|unit| (unit.location, unit.scale)),
            is_young: !model.sketches.is_empty(),
            lowest_prediction: bounds.low,
            highest_prediction: bounds.high,
            slots: online.as_ref().map_or(0, |online| online.estimated_slots()),
            class_count: classes.len(),
            numbering_open: classes.policy() == Policy::Numbered,
            is_online: online.is_ok(),
            threshold: sets.map(|own| own.0),
            has_typical_row: statistics.marginals.weight > 0.0,
            has_sets: sets.is_none_or(|own| own.1),
        }
    )
}

/// A batch with what a scan was asked for.
pub struct Scanned {
    batch: Batch,
    weights: Vec<f32>,
    errors: BTreeMap<usize, DataError>,
    scores: Vec<f32>,
    probabilities: Vec<f64>,
    slots: Option<Vec<u32>>,
}

impl Scanned {
    pub fn new(
        model: &Model,
        origin: &Origin,
        batch: Batch,
        scored: bool,
        features: bool,
    ) -> Result<Self> {
        let (mut scores, mut probabilities) = (Vec::new(), Vec::new());
        if scored {
            let lanes = model.lane_scores(&batch)?;
            let label = model.label_kind();
            if label.is_one_class() || label == LabelKind::Set {
                probabilities = model.probabilities(&model.oriented(lanes.clone(), false));
            }
            scores = model.oriented(lanes, true);
        }
        let error = |(nth, example)| Some((nth, origin.locate(batch.fault(example)?.clone())));
        let slots = batch.entries.hashes.iter().map(|&hash| model.options().slot(hash));
        Ok(Self {
            weights: batch.parsed.weights[batch.examples.clone()].to_vec(),
            errors: batch.examples.clone().enumerate().filter_map(error).collect(),
            scores,
            probabilities,
            slots: features.then(|| slots.collect()),
            batch,
        })
    }

    /// Checks and weights the labels as training would.
    pub fn admit(
        &mut self,
        admission: &mut Admission,
        options: &Options,
        state: &mut LabelState,
    ) -> Result<()> {
        let mut take = |Admitted { targets, errors, .. }| {
            let listed = (targets.first - self.batch.examples.start..).zip(&targets.list);
            listed.clone().for_each(|(nth, target)| self.weights[nth] = target.importance);
            let skipped = listed.filter(|(_, target)| target.role == Role::Skipped);
            self.errors.extend(skipped.map(|(nth, _)| nth).zip(errors));
            Ok(())
        };
        admission.admit_all(options, state, &self.batch, &mut take)
    }

    pub fn into_object(self, py: Python<'_>) -> Object<'_> {
        let (batch, parsed) = (&self.batch, &*self.batch.parsed);
        let (first, end) = (batch.examples.start, batch.examples.end);

        let texts = |strings: &Strings| -> Vec<String> {
            (0..strings.count()).map(|at| String::from_utf8_lossy(strings.get(at)).into()).collect()
        };

        let labels = parsed.labels.span(first..end);
        let label_starts = (first..=end).map(|at| parsed.labels.span(first..at).len() as i64);
        let wanted = self.slots.is_some();
        let feature_starts =
            (first..=end).filter(|_| wanted).map(|at| batch.entries_of(first..at).end as i64);
        let values = if wanted { &batch.entries.values[..] } else { &[] };
        build!(
            py,
            Scanned {
                places: PyArray1::from_slice(py, &parsed.places[first..end]),
                weights: self.weights.into_pyarray(py),
                label_starts: PyArray1::from_iter(py, label_starts),
                classes: PyArray1::from_slice(py, &parsed.classes[labels.clone()]),
                targets: PyArray1::from_slice(py, &parsed.targets[labels]),
                boolean: parsed.class_kind == ClassKind::Boolean,
                texts: (parsed.class_kind == ClassKind::Text).then(|| texts(&parsed.class_texts)),
                errors: self.errors,
                scores: self.scores.into_pyarray(py),
                probabilities: self.probabilities.into_pyarray(py),
                feature_starts: PyArray1::from_iter(py, feature_starts),
                slots: self.slots.unwrap_or_default().into_pyarray(py),
                values: PyArray1::from_slice(py, values),
                names: batch.entries.names.as_ref().map(texts).unwrap_or_default(),
            }
        )
    }
}
