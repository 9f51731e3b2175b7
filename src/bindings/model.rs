//! The methods of `_core.Model`.

use std::path::PathBuf;

use numpy::{Element, IntoPyArray, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict};

use super::input::{Detail, Encoded, Input};
use super::outputs::Drafts;
use super::record::Record;
use super::results::{self, Object, Scanned};
use super::shared::Shared;
use super::{build, from_python, progress_callback, to_python};
use crate::error::catch_panic;
use crate::example::Batch;
use crate::files::AtomicFile;
use crate::input::{Origin, Source};
use crate::learners::MergeWeighting;
use crate::model::{self, Model as Core};
use crate::reductions::Unit;
use crate::train::{self, Admission, Scan, Settings, Summary, Survey};
use crate::{Error, Result, vw};

#[pyclass(frozen, module = "leveret._core")]
pub struct Model(pub(super) Shared);

type Callback = Option<Py<PyAny>>;

/// Every example needs an answer, so a bad one cannot be skipped.
pub(super) fn refuse_faults(batch: &Batch, origin: &Origin) -> Result<()> {
    let fault = batch.examples.clone().find_map(|example| batch.fault(example));
    fault.map_or(Ok(()), |fault| Err(Error::Data(Box::new(origin.locate(fault.clone())))))
}

impl Model {
    fn made_by(py: Python, make: impl FnOnce() -> Result<Core> + Send) -> PyResult<Self> {
        Ok(Self(py.detach(|| catch_panic(make))?.into()))
    }

    /// Runs `work` on a scan of `data`, which does not change the model.
    pub(super) fn scanning<T: Send>(
        &self,
        data: &Bound<PyAny>,
        (detail, threads, progress): (Detail, Option<usize>, Callback),
        work: impl FnOnce(Scan) -> Result<T> + Send,
    ) -> PyResult<T> {
        let mut held = None;
        let input = Input::new(data, &mut held)?;
        self.0.read(data.py(), |model| {
            let source = &mut *input.open(model, detail)?;
            work(Scan { model, source, threads, on_progress: &mut progress_callback(progress) })
        })
    }

    /// Runs `work` on `data`. Features have their names if the model keeps them, or with `names`.
    fn changing<T: Send>(
        &self,
        data: &Bound<PyAny>,
        names: bool,
        work: impl FnOnce(&mut Core, &mut dyn Source) -> Result<T> + Send,
    ) -> PyResult<T> {
        let mut held = None;
        let input = Input::new(data, &mut held)?;
        self.0.write(data.py(), |core| {
            let mut source =
                input.open(core, Detail::with_names(names || core.options().keep_names))?;
            work(core, &mut *source)
        })
    }

    /// Joins what `answer` gives for each batch, or hands each batch's to `receive` instead.
    fn answers<'py, T: Element + 'static>(
        &self,
        data: &Bound<'py, PyAny>,
        (threads, progress, receive): (Option<usize>, Callback, Callback),
        answer: &(dyn Fn(&Core, &Batch) -> Result<Vec<T>> + Sync),
    ) -> Object<'py> {
        let (mut values, mut sizes) = (Vec::new(), Vec::new());
        let classes = self.scanning(data, (Detail::Scores, threads, progress), |mut scan| {
            let (core, origin) = (scan.model, scan.source.origin());
            let classes = (core.classes().len(), core.classes().policy());
            let grouped = core.label_kind().has_candidates();
            let map = |batch: Batch| {
                refuse_faults(&batch, &origin)?;
                let groups = if grouped { batch.examples.clone() } else { 0..0 };
                let sizes = groups.map(|example| batch.parsed.labels.range(example).len() as u32);
                Ok((answer(core, &batch)?, sizes.collect()))
            };
            let mut take = |(more, more_sizes): (Vec<T>, Vec<u32>)| {
                if let Some(receive) = &receive {
                    Python::attach(|py| {
                        receive.call1(py, (results::prediction(py, classes, more, more_sizes)?,))
                    })?;
                    return Ok(true);
                }
                values.try_reserve(more.len())?;
                sizes.try_reserve(more_sizes.len())?;
                values.extend(more);
                sizes.extend(more_sizes);
                Ok(true)
            };
            scan.run(&map, &mut take)?;
            Ok(classes)
        })?;
        results::prediction(data.py(), classes, values, sizes)
    }
}

/// Evaluates `$body` with `$answer` bound to the function that gives this kind of output for a batch.
macro_rules! with_answer {
    ($output:expr, |$answer:ident| $body:expr) => {
        if $output == "choices" {
            let $answer =
                |core: &Core, batch: &Batch| Result::Ok(core.choices(batch, &core.scores(batch)?));
            $body
        } else if $output == "probabilities" {
            let $answer =
                |core: &Core, batch: &Batch| Result::Ok(core.probabilities(&core.scores(batch)?));
            $body
        } else {
            let by_member = $output == "votes";
            let $answer = |core: &Core, batch: &Batch| {
                Result::Ok(core.oriented(core.lane_scores(batch)?, by_member))
            };
            $body
        }
    };
}

#[pymethods]
impl Model {
    #[new]
    fn new(options: &Bound<PyAny>, classes: &Bound<PyAny>) -> PyResult<Self> {
        let (py, options, classes) = (options.py(), from_python(options)?, from_python(classes)?);
        Self::made_by(py, || Core::new(options, classes))
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Self::made_by(py, || Core::load(&path))
    }

    #[staticmethod]
    fn from_bytes(py: Python, content: &[u8]) -> PyResult<Self> {
        Self::made_by(py, || Core::from_bytes(content))
    }

    #[staticmethod]
    fn merge(
        py: Python,
        parts: Vec<Py<Self>>,
        base: Option<Py<Self>>,
        by_importance: bool,
    ) -> PyResult<Self> {
        let weighting =
            if by_importance { MergeWeighting::Importance } else { MergeWeighting::Gradients };
        let snapshot = |model: &Py<Self>| model.get().0.snapshot(py);
        let parts = parts.iter().map(snapshot).collect::<PyResult<Vec<_>>>()?;
        let base = base.as_ref().map(snapshot).transpose()?;
        let parts: Vec<_> = parts.iter().map(|part| &**part).collect();
        Self::made_by(py, || model::merge(&parts, base.as_deref(), weighting))
    }

    #[staticmethod]
    fn join(
        py: Python,
        members: Vec<Py<Self>>,
        options: &Bound<PyAny>,
        rows: [u64; 2],
    ) -> PyResult<Self> {
        let options = from_python(options)?;
        let snapshot = |model: &Py<Self>| model.get().0.snapshot(py);
        let members = members.iter().map(snapshot).collect::<PyResult<Vec<_>>>()?;
        let members: Vec<_> = members.iter().map(|own| &**own).collect();
        Self::made_by(py, || model::join(&members, options, rows))
    }

    fn increment(&self, py: Python, base: &Self) -> PyResult<Self> {
        let (own, base) = (self.0.snapshot(py)?, base.0.snapshot(py)?);
        Self::made_by(py, || own.increment(&base))
    }

    fn with_fewer_bits(&self, py: Python, bits: u32) -> PyResult<Self> {
        Ok(Self(self.0.read(py, |core| core.with_fewer_bits(bits))?.into()))
    }

    fn compacted(&self, py: Python, max_bytes: Option<usize>) -> PyResult<Self> {
        Ok(Self(self.0.read(py, |core| core.compacted(max_bytes))?.into()))
    }

    fn weight_list<'py>(&self, py: Python<'py>) -> Object<'py> {
        results::weight_list(py, self.0.read(py, Core::weight_list)?)
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.0.read(py, |core| core.save(&path))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = self.0.read(py, Core::to_bytes)?;
        PyBytes::new_with(py, bytes.len(), |out| {
            out.copy_from_slice(&bytes);
            Ok(())
        })
    }

    fn draft(&self, py: Python, drafts: &Drafts, path: PathBuf) -> PyResult<()> {
        let file = self.0.read(py, |core| AtomicFile::written(&path, |out| core.write(out)))?;
        drafts.add(file, true);
        Ok(())
    }

    fn draft_readable(
        &self,
        py: Python,
        drafts: &Drafts,
        path: PathBuf,
        flags: &str,
        names: bool,
        state: bool,
    ) -> PyResult<()> {
        let file = self.0.read(py, |core| {
            AtomicFile::written(&path, |out| vw::write_readable(core, out, flags, names, state))
        })?;
        drafts.add(file, true);
        Ok(())
    }

    fn options<'py>(&self, py: Python<'py>) -> Object<'py> {
        to_python(py, self.0.snapshot(py)?.options())
    }

    fn classes<'py>(&self, py: Python<'py>) -> Object<'py> {
        to_python(py, &self.0.snapshot(py)?.labels().classes)
    }

    fn layout<'py>(&self, py: Python<'py>) -> Object<'py> {
        to_python(py, &self.0.snapshot(py)?.layout)
    }

    fn metadata(&self, py: Python) -> PyResult<String> {
        Ok(self.0.snapshot(py)?.metadata.clone())
    }

    fn status<'py>(&self, py: Python<'py>) -> Object<'py> {
        results::status(py, &*self.0.snapshot(py)?)
    }

    fn conflict(&self, options: &Bound<PyAny>) -> PyResult<Option<String>> {
        Ok(self.0.snapshot(options.py())?.conflict(&from_python(options)?).map(|found| found.0))
    }

    fn set_options(&self, options: &Bound<PyAny>) -> PyResult<()> {
        let (py, options) = (options.py(), from_python(options)?);
        self.0.write(py, |core| core.set_options(options))
    }

    fn set_metadata(&self, py: Python, metadata: String) -> PyResult<()> {
        self.0.change(py, |core| core.metadata = metadata)
    }

    fn number_from_zero(&self, py: Python) -> PyResult<()> {
        self.0.change(py, Core::number_from_zero)
    }

    fn set_target_unit(&self, py: Python, location: f64, scale: f32) -> PyResult<()> {
        self.0.write(py, |core| core.set_target_unit(Unit { location, scale }))
    }

    fn set_weight_unit(&self, py: Python, unit: f32) -> PyResult<()> {
        self.0.change(py, |core| core.set_weight_unit(unit))
    }

    fn add_to_intercept(&self, py: Python, change: f32) -> PyResult<()> {
        self.0.write(py, |core| core.rescale(1.0, &[change]))
    }

    fn scale_scores(&self, py: Python, factor: f32, rates: Vec<f32>) -> PyResult<()> {
        self.0.write(py, |core| core.scale_scores(factor, &rates))
    }

    fn keep_priors(&self, py: Python) -> PyResult<()> {
        self.0.change(py, |core| core.statistics.priors = Some(model::Priors::default()))
    }

    fn revise_curves(&self, layout: &Bound<PyAny>) -> PyResult<()> {
        let (py, layout) = (layout.py(), from_python(layout)?);
        self.0.write(py, |core| core.revise_curves(&layout))
    }

    fn sketches<'py>(&self, py: Python<'py>) -> Object<'py> {
        to_python(py, &self.0.snapshot(py)?.sketches)
    }

    fn sketch(&self, py: Python, numbers: Option<PyReadonlyArray2<f64>>) -> PyResult<()> {
        let numbers = numbers.as_ref().map(|numbers| numbers.as_array());
        self.0.change(py, |core| {
            let sketches = &mut core.sketches;
            sketches.resize(numbers.map_or(0, |numbers| numbers.nrows()), Default::default());
            for (sketch, own) in sketches.iter_mut().zip(numbers.iter().flat_map(|all| all.rows()))
            {
                own.iter().for_each(|&number| sketch.add(number));
            }
        })
    }

    fn calibrate(
        &self,
        py: Python,
        trials: Vec<(Py<Self>, Bound<PyAny>)>,
        threads: Option<usize>,
    ) -> PyResult<()> {
        let mut evidence = model::Calibration::default();
        for (trial, data) in trials {
            let add = |scan: Scan| train::calibrate(scan, &mut evidence);
            trial.get().scanning(&data, (Detail::Scores, threads, None), add)?;
        }
        self.0.change(py, |core| core.statistics.calibration = evidence)
    }

    fn adopt_calibration(&self, py: Python, other: &Self) -> PyResult<()> {
        let evidence = other.0.snapshot(py)?.statistics.calibration.clone();
        self.0.change(py, |core| core.statistics.calibration = evidence)
    }

    fn discount_errors(&self, py: Python, distance: f64) -> PyResult<()> {
        self.0.change(py, |core| core.statistics.calibration.spread.discount(distance))
    }

    fn count_as_learned(&self, py: Python, rows: u64) -> PyResult<()> {
        self.0.change(py, |core| core.statistics.examples += rows)
    }

    fn twins<'py>(&self, data: &Bound<'py, PyAny>, threads: Option<usize>) -> Object<'py> {
        let found = self.scanning(data, (Detail::Hashes, threads, None), train::twins)?;
        Ok(found.into_flattened().into_pyarray(data.py()).into_any())
    }

    fn copies<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        threads: Option<usize>,
        most: usize,
    ) -> Object<'py> {
        let found =
            self.scanning(data, (Detail::Hashes, threads, None), |scan| train::copies(scan, most))?;
        Ok(found.into_flattened().into_pyarray(data.py()).into_any())
    }

    fn keep_only_weights(&self, py: Python) -> PyResult<()> {
        self.0.write(py, Core::keep_only_weights)
    }

    fn train(
        &self,
        data: &Bound<PyAny>,
        settings: &Bound<PyAny>,
        progress: Callback,
    ) -> PyResult<Summary> {
        let settings = from_python(settings)?;
        self.changing(data, false, |core, source| {
            train::train(
                core,
                source,
                &settings,
                true,
                None,
                Some(&self.0),
                &mut progress_callback(progress),
            )
        })
    }

    fn encode(&self, data: &Bound<PyAny>, threads: Option<usize>) -> PyResult<Encoded> {
        self.scanning(data, (Detail::Hashes, threads, None), train::encode).map(Encoded)
    }

    fn rank(
        &self,
        data: &Bound<PyAny>,
        threads: Option<usize>,
        progress: Callback,
        wanted: &Bound<PyAny>,
        receive: Py<PyAny>,
    ) -> PyResult<()> {
        let wanted = from_python(wanted)?;
        self.scanning(data, (Detail::Scores, threads, progress), |mut scan| {
            let (core, origin) = (scan.model, scan.source.origin());
            let map = |batch| {
                let ranked = core.ranked(&batch, wanted)?;
                Ok((ranked, Scanned::new(core, &origin, batch, false, false)?))
            };
            let mut take = |(ranked, scanned): (Vec<_>, Scanned)| {
                Python::attach(|py| {
                    receive.call1(py, (scanned.into_object(py)?, results::ranked(py, &ranked)?))
                })?;
                Ok(true)
            };
            scan.run(&map, &mut take)
        })
    }

    fn count_documents(&self, data: &Bound<PyAny>, threads: Option<usize>) -> PyResult<String> {
        self.scanning(data, (Detail::Hashes, threads, None), train::count_documents)
            .map(String::from)
    }

    fn test(&self, data: &Bound<PyAny>, settings: &Bound<PyAny>) -> PyResult<Summary> {
        let settings: Settings = from_python(settings)?;
        self.scanning(data, (Detail::Scores, settings.threads, None), |scan| {
            train::test(scan.model, scan.source, &settings, None, scan.on_progress)
        })
    }

    fn run_vw<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        settings: &Bound<PyAny>,
        output: &Bound<PyAny>,
        learn: bool,
        drafts: &Drafts,
    ) -> Object<'py> {
        let (settings, output): (_, vw::Output) = (from_python(settings)?, from_python(output)?);
        let (summary, totals) = self.changing(data, output.audit, |core, source| {
            let mut files = Vec::new();
            let outcome = vw::run(
                core,
                source,
                &settings,
                &output,
                learn,
                &mut files,
                &mut progress_callback(None),
            );
            files.into_iter().for_each(|file| drafts.add(file, false));
            outcome
        })?;
        results::vw_summary(data.py(), summary, totals)
    }

    fn survey(&self, data: &Bound<PyAny>, threads: Option<usize>) -> PyResult<Survey> {
        self.scanning(data, (Detail::Labels, threads, None), train::survey)
    }

    fn predict<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        output: &str,
        threads: Option<usize>,
        progress: Callback,
        receive: Callback,
    ) -> Object<'py> {
        let run = (threads, progress, receive);
        with_answer!(output, |answer| self.answers(data, run, &answer))
    }

    fn intervals<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        coverage: f64,
        threads: Option<usize>,
        progress: Callback,
    ) -> Object<'py> {
        let quantiles = self.0.read(data.py(), |core| core.quantiles(coverage))?;
        self.answers(data, (threads, progress, None), &|core, batch| {
            core.intervals(batch, quantiles)
        })
    }

    fn predict_record<'py>(
        &self,
        record: &Bound<'py, PyDict>,
        output: &str,
        strict: bool,
    ) -> PyResult<Option<Bound<'py, PyAny>>> {
        let (py, core) = (record.py(), self.0.snapshot(record.py())?);
        let record = Record::new(record, &core)?.filter(|own| !(strict && own.has_strange_keys));
        let Some(values) = record.as_ref().and_then(Record::values) else { return Ok(None) };
        let classes = (core.classes().len(), core.classes().policy());
        with_answer!(output, |answer| {
            let work = || core.read_record(&values).map(|batch| answer(&core, &batch)).transpose();
            let found = py.detach(|| catch_panic(work))?;
            found.map(|found| results::prediction(py, classes, found, Vec::new())).transpose()
        })
    }

    #[pyo3(signature = (data, threads, receive, *, scores=false, features=false, names=false, admit=false))]
    #[expect(clippy::too_many_arguments, reason = "they are keywords in Python")]
    fn scan<'py>(
        &self,
        data: &Bound<'py, PyAny>,
        threads: Option<usize>,
        receive: Py<PyAny>,
        scores: bool,
        features: bool,
        names: bool,
        admit: bool,
    ) -> Object<'py> {
        let detail = if features || names { Detail::with_names(names) } else { Detail::Scores };
        let layout = self.scanning(data, (detail, threads, None), |mut scan| {
            let (core, origin) = (scan.model, scan.source.origin());
            let settings = Settings { skip_bad: true, ..Settings::default() };
            let mut admission = admit.then(|| {
                (Admission::new(&settings, scan.source.origin(), true), core.labels().clone())
            });
            let map = |batch| Scanned::new(core, &origin, batch, scores, features);
            let mut take = |mut scanned: Scanned| {
                if let Some((admission, state)) = &mut admission {
                    scanned.admit(admission, core.options(), state)?;
                }
                Python::attach(|py| receive.call1(py, (scanned.into_object(py)?,)))?;
                Ok(true)
            };
            scan.run(&map, &mut take)?;
            Ok(scan.source.layout().cloned())
        })?;
        to_python(data.py(), &layout)
    }

    fn known_share(&self, data: &Bound<PyAny>) -> PyResult<Option<f32>> {
        self.scanning(data, (Detail::Hashes, Some(1), None), |mut scan| {
            let (core, mut share) = (scan.model, None);
            let mut first = |found| {
                share = found;
                Ok(false)
            };
            scan.run(&|batch| Ok(core.known_share(&batch)), &mut first)?;
            Ok(share)
        })
    }

    fn slot_weights(
        &self,
        py: Python,
        output: usize,
        entries: Vec<(u32, f32)>,
    ) -> PyResult<Vec<f32>> {
        self.0.read(py, |core| core.slot_weights(output, &entries))
    }

    fn effects(&self, py: Python, output: usize) -> PyResult<Vec<model::Effect>> {
        self.0.read(py, |core| core.effects(output))
    }

    fn top_features<'py>(
        &self,
        py: Python<'py>,
        output: usize,
        sign: f32,
        count: usize,
    ) -> PyResult<Vec<Bound<'py, PyAny>>> {
        let features = self.0.read(py, |core| core.top_features(output, sign, count))?;
        features.into_iter().map(|(names, weight)| build!(py, Feature { names, weight })).collect()
    }
}
