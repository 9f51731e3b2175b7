//! The model as a Python object that threads may share.

use std::path::PathBuf;
use std::sync::{Mutex, PoisonError, RwLock};
use std::thread::{self, ThreadId};

use numpy::{IntoPyArray, PyArray1};
use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use serde_json::json;

use super::input::{Input, Opened};
use super::pieces::{self, Results};
use super::{from_json, ticker, to_json};
use crate::error::catch_panic;
use crate::example::Batch;
use crate::model::{self, Model as Core};
use crate::train::{self, Settings};
use crate::{Error, Result};

/// Many threads may read a model at once; one that changes it has it alone.
#[pyclass(frozen, module = "leveret._core")]
pub struct Model {
    core: RwLock<Core>,
    /// The thread that is changing it, which would wait for itself if its input used the model.
    writer: Mutex<Option<ThreadId>>,
}

impl From<Core> for Model {
    fn from(core: Core) -> Self {
        Self { core: RwLock::new(core), writer: Mutex::new(None) }
    }
}

impl Model {
    fn set_writer(&self, writer: Option<ThreadId>) {
        *self.writer.lock().unwrap_or_else(PoisonError::into_inner) = writer;
    }

    fn refuse_reentry(&self) -> Result<()> {
        if *self.writer.lock().unwrap_or_else(PoisonError::into_inner)
            == Some(thread::current().id())
        {
            let cause = "the model is in use by the training call that reads this input; call partial_fit once per batch instead";
            return Err(PyRuntimeError::new_err(cause).into());
        }
        Ok(())
    }

    /// Locks are only ever awaited without the GIL, since their holder may need it.
    fn read<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&Core) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.refuse_reentry()?;
        Ok(py.detach(|| {
            catch_panic(|| work(&self.core.read().unwrap_or_else(PoisonError::into_inner)))
        })?)
    }

    fn write<T: Send>(
        &self,
        py: Python,
        work: impl FnOnce(&mut Core) -> Result<T> + Send,
    ) -> PyResult<T> {
        self.refuse_reentry()?;
        Ok(py.detach(|| {
            let mut core = self.core.write().unwrap_or_else(PoisonError::into_inner);
            self.set_writer(Some(thread::current().id()));
            let outcome = catch_panic(|| work(&mut core));
            self.set_writer(None);
            outcome
        })?)
    }

    /// Reads several models at once, locking each only once and always in the same order.
    fn read_all(
        py: Python,
        models: &[&Self],
        work: impl FnOnce(&[&Core]) -> Result<Core> + Send,
    ) -> PyResult<Self> {
        models.iter().try_for_each(|model| model.refuse_reentry())?;
        let outcome = py.detach(|| {
            let mut distinct = models.to_vec();
            distinct.sort_by_key(|model| std::ptr::from_ref(*model));
            distinct.dedup_by_key(|model| std::ptr::from_ref(*model));
            let guards: Vec<_> = distinct
                .iter()
                .map(|m| m.core.read().unwrap_or_else(PoisonError::into_inner))
                .collect();
            let core = |model: &&Self| {
                &*guards[distinct.partition_point(|other| {
                    std::ptr::from_ref(*other) < std::ptr::from_ref(*model)
                })]
            };
            catch_panic(|| work(&models.iter().map(core).collect::<Vec<_>>()))
        });
        Ok(outcome?.into())
    }
}

type Arrays<'py> = (Bound<'py, PyAny>, Option<Bound<'py, PyAny>>, Stamp);
type Stamp = (usize, bool);

/// Changes whenever the sorted names do.
fn classes_stamp(core: &Core) -> Stamp {
    (core.course.classes.len(), core.course.classes.policy() == crate::example::Policy::Numbered)
}

#[pymethods]
impl Model {
    #[new]
    fn new(options: &str, classes: &str) -> PyResult<Self> {
        Ok(catch_panic(|| Core::new(from_json(options)?, from_json(classes)?))?.into())
    }

    #[staticmethod]
    fn load(py: Python, path: PathBuf) -> PyResult<Self> {
        Ok(py.detach(|| catch_panic(|| Core::load(&path)))?.into())
    }

    #[staticmethod]
    fn from_bytes(py: Python, content: &[u8]) -> PyResult<Self> {
        Ok(py.detach(|| catch_panic(|| Core::from_bytes(content)))?.into())
    }

    #[staticmethod]
    fn merge(py: Python, parts: Vec<Py<Self>>, base: Option<Py<Self>>) -> PyResult<Self> {
        let models: Vec<&Self> = parts.iter().chain(&base).map(Py::get).collect();
        let count = parts.len();
        Self::read_all(py, &models, |cores| {
            model::merge(&cores[..count], cores.get(count).copied())
        })
    }

    fn increment(&self, py: Python, base: &Self) -> PyResult<Self> {
        Self::read_all(py, &[self, base], |cores| cores[0].increment(cores[1]))
    }

    fn save(&self, py: Python, path: PathBuf) -> PyResult<()> {
        self.read(py, |core| core.save(&path))
    }

    fn to_bytes<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyBytes>> {
        let bytes = self.read(py, Core::to_bytes)?;
        PyBytes::new_with(py, bytes.len(), |out| {
            out.copy_from_slice(&bytes);
            Ok(())
        })
    }

    fn save_readable(
        &self,
        py: Python,
        path: PathBuf,
        flags: &str,
        names: bool,
        state: bool,
    ) -> PyResult<()> {
        self.read(py, |core| core.save_readable(&path, flags, names, state))
    }

    fn describe(&self, py: Python) -> PyResult<String> {
        self.read(py, |core| {
            // As text first, so that an f32 reads as it was typed.
            let options: serde_json::Value = from_json(&to_json(&core.options)?)?;
            to_json(&json!({
                "options": options,
                "classes": core.course.classes,
                "layout": core.layout,
                "metadata": core.metadata,
                "counters": core.course.counters,
                "is_increment": core.increment_of.is_some(),
            }))
        })
    }

    fn figures(&self, py: Python) -> PyResult<(u64, u64, f64, f64, usize, Stamp)> {
        self.read(py, |core| {
            let record = &core.record;
            Ok((
                record.examples,
                record.skipped,
                record.loss,
                record.importance,
                core.index.rows() - 1,
                classes_stamp(core),
            ))
        })
    }

    fn bounds(&self, py: Python) -> PyResult<(f32, f32)> {
        let bounds =
            self.read(py, |core| Ok(core.options.rule.bounds(core.course.counters.range)))?;
        Ok((bounds.low, bounds.high))
    }

    fn set_target_unit(&self, py: Python, unit: f32) -> PyResult<()> {
        self.write(py, |core| {
            core.course.counters.rate_factor = core.options.rule.rate_for_unit(unit);
            Ok(())
        })
    }

    fn set_options(&self, py: Python, options: &str) -> PyResult<()> {
        self.write(py, |core| core.set_options(from_json(options)?))
    }

    fn set_metadata(&self, py: Python, metadata: String) -> PyResult<()> {
        self.write(py, |core| {
            core.metadata = metadata;
            Ok(())
        })
    }

    fn keep_only_weights(&self, py: Python) -> PyResult<()> {
        self.write(py, |core| {
            core.keep_only_weights();
            Ok(())
        })
    }

    fn run(
        &self,
        data: &Bound<PyTuple>,
        settings: &str,
        learn: bool,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<String> {
        let (mut held, mut tick) = (None, ticker(progress));
        let (input, settings) = (Input::new(data, &mut held)?, from_json::<Settings>(settings)?);
        // Auditing and collecting names go example by example, as training does.
        if !learn && !settings.audit && !self.read(data.py(), |core| Ok(core.options.keep_names))? {
            return self.read(data.py(), |core| {
                to_json(&train::test(
                    core,
                    input.open(core, false)?.source(),
                    &settings,
                    &mut tick,
                )?)
            });
        }
        self.write(data.py(), |core| {
            let mut opened = input.open(core, core.options.keep_names || settings.audit)?;
            let before = core.course.counters.examples;
            let summary = train::train(core, opened.source(), &settings, learn, &mut tick);
            if let (Opened::Table(table), true) = (opened, core.course.counters.examples > before) {
                core.layout = Some(table.layout);
            }
            to_json(&summary?)
        })
    }

    fn survey(&self, data: &Bound<PyTuple>, threads: Option<usize>) -> PyResult<String> {
        let mut held = None;
        let input = Input::new(data, &mut held)?;
        self.read(data.py(), |core| {
            let mut opened = input.open(core, false)?;
            if let Opened::Table(table) = &mut opened {
                (table.labels_only, table.shuffle) = (true, None);
            }
            to_json(&train::survey(core, opened.source(), threads, &mut ticker(None))?)
        })
    }

    fn predict<'py>(
        &self,
        data: &Bound<'py, PyTuple>,
        want: &str,
        threads: Option<usize>,
        progress: Option<Py<PyAny>>,
    ) -> PyResult<Arrays<'py>> {
        let mut held = None;
        let input = Input::new(data, &mut held)?;
        let (results, stamp) = self.read(data.py(), |core| {
            let mut opened = input.open(core, false)?;
            let (origin, mut all) = (opened.source().origin(), Results::default());
            let map = |batch: Batch| {
                pieces::refuse_faults(&batch, &origin).map(|()| Results::of(core, &batch, want))
            };
            let mut sink = |more| all.append(more).map(|()| true);
            train::scan(core, opened.source(), threads, &map, &mut sink, &mut ticker(progress))?;
            Ok((all, classes_stamp(core)))
        })?;
        let (values, sizes) = results.into_arrays(data.py(), want);
        Ok((values, sizes, stamp))
    }

    fn scan(
        &self,
        data: &Bound<PyTuple>,
        want: &str,
        threads: Option<usize>,
        receive: Py<PyAny>,
    ) -> PyResult<String> {
        let mut held = None;
        let input = Input::new(data, &mut held)?;
        self.read(data.py(), |core| {
            let mut opened = input.open(core, want == "entries with names")?;
            let origin = opened.source().origin();
            let map = |batch: Batch| Ok((Results::of(core, &batch, want), batch));
            let mut sink = |(results, batch)| {
                Python::attach(|py| {
                    receive.call1(py, (pieces::describe(py, core, &origin, batch, results, want)?,))
                })
                .map(|_| true)
                .map_err(Error::from)
            };
            train::scan(core, opened.source(), threads, &map, &mut sink, &mut ticker(None))?;
            to_json(&if let Opened::Table(table) = opened { Some(table.layout) } else { None })
        })
    }

    fn known_share(&self, data: &Bound<PyTuple>) -> PyResult<f32> {
        let mut held = None;
        let input = Input::new(data, &mut held)?;
        self.read(data.py(), |core| {
            let (mut opened, mut share) = (input.open(core, false)?, f32::NAN);
            let mut first = |found| {
                share = found;
                Ok(false)
            };
            let map = |batch: Batch| Ok(core.known_share(&batch));
            train::scan(core, opened.source(), Some(1), &map, &mut first, &mut ticker(None))?;
            Ok(share)
        })
    }

    fn slot_weights<'py>(
        &self,
        py: Python<'py>,
        output: usize,
        slots: Vec<u32>,
    ) -> PyResult<Bound<'py, PyArray1<f32>>> {
        let rows = |core: &Core| {
            Ok(core.output_weights(output, slots.iter().map(|&slot| core.index.row(slot))))
        };
        Ok(self.read(py, rows)?.into_pyarray(py))
    }

    fn top_features(
        &self,
        py: Python,
        output: usize,
        sign: f32,
        count: usize,
    ) -> PyResult<Vec<(Vec<String>, f32)>> {
        self.read(py, |core| Ok(core.top_features(output, sign, count)))
    }
}
