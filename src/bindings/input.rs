//! From the inputs of python/leveret/_inputs.py to sources.

use std::path::PathBuf;

use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyIterator, PyList, PyString, PyTuple};

use super::capsule::{import_array, import_batch};
use super::from_json;
use super::record::import_record;
use crate::example::FeatureOptions;
use crate::input::Source;
use crate::input::table::{
    ArrowBatch, Block, Csr, Dense, Feed, Labels, Layout, Shuffle, TableSource, Values,
};
use crate::input::text::{Cached, TextSource};
use crate::model::Model;
use crate::{Error, Result};

type Sparse<'py, I, T> =
    (PyReadonlyArray1<'py, I>, PyReadonlyArray1<'py, I>, PyReadonlyArray1<'py, T>, usize);

/// A matrix, borrowed from numpy for the length of a call.
#[derive(FromPyObject)]
pub enum Matrix<'py> {
    Singles(PyReadonlyArray2<'py, f32>),
    Doubles(PyReadonlyArray2<'py, f64>),
    SparseSingles(Sparse<'py, i32, f32>),
    SparseDoubles(Sparse<'py, i32, f64>),
    LargeSparseSingles(Sparse<'py, i64, f32>),
    LargeSparseDoubles(Sparse<'py, i64, f64>),
}

/// Makes a block once the model's options can be read.
type Pending<'a> = Box<dyn FnOnce(&FeatureOptions) -> Block<'a> + Send + 'a>;

impl Matrix<'_> {
    fn pending(&self) -> PyResult<Pending<'_>> {
        macro_rules! dense {
            ($array:expr) => {{
                let view = $array.as_array();
                Box::new(move |options| {
                    Block::Matrix(Box::new(Dense::new(options, view)), view.nrows())
                })
            }};
        }
        macro_rules! sparse {
            ($parts:expr) => {{
                let (starts, columns, values, width) =
                    ($parts.0.as_slice()?, $parts.1.as_slice()?, $parts.2.as_slice()?, $parts.3);
                let rows = starts.len().saturating_sub(1);
                Box::new(move |options| {
                    Block::Matrix(Box::new(Csr::new(options, starts, columns, values, width)), rows)
                })
            }};
        }
        Ok(match self {
            Self::Singles(array) => dense!(array),
            Self::Doubles(array) => dense!(array),
            Self::SparseSingles(parts) => sparse!(parts),
            Self::SparseDoubles(parts) => sparse!(parts),
            Self::LargeSparseSingles(parts) => sparse!(parts),
            Self::LargeSparseDoubles(parts) => sparse!(parts),
        })
    }
}

/// Batches from a Python iterator, which a function makes anew for each pass.
struct Stream {
    make: Py<PyAny>,
    batches: Option<Py<PyIterator>>,
}

impl<'a> Feed<'a> for Stream {
    fn start(&mut self, _: u32) -> Result<()> {
        self.batches =
            Some(Python::attach(|py| self.make.bind(py).call0()?.try_iter().map(Bound::unbind))?);
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Block<'a>>> {
        Python::attach(|py| {
            let batch = self.batches.as_ref().and_then(|batches| batches.bind(py).clone().next());
            batch.map(|batch| import_batch(&batch?).map(Block::Arrow)).transpose()
        })
    }

    fn is_in_memory(&self) -> bool {
        false
    }
}

enum Rows<'a> {
    Batches(Vec<ArrowBatch>),
    Matrix(Pending<'a>),
    Stream(Stream),
}

/// An input that no longer needs the GIL.
pub struct Input<'a>(Described<'a>);

enum Described<'a> {
    Text {
        path: Option<PathBuf>,
        cache: Option<(PathBuf, bool, bool)>,
    },
    Table {
        rows: Rows<'a>,
        layout: Option<Layout>,
        labels: Labels,
        sides: Box<[Option<Values>; 2]>,
        shuffle: bool,
    },
}

/// A source, by its own type, since a table's layout goes back to the model.
pub enum Opened<'a> {
    Text(Box<dyn Source<'a> + 'a>),
    Table(Box<TableSource<'a>>),
}

impl<'a> Opened<'a> {
    pub fn source(&mut self) -> &mut dyn Source<'a> {
        match self {
            Self::Text(source) => &mut **source,
            Self::Table(source) => &mut **source,
        }
    }
}

fn copy_of<T: Element + ArrowNativeType>(
    array: &Bound<PyAny>,
    data_type: DataType,
) -> Option<ArrayData> {
    let values = array.extract::<PyReadonlyArray1<T>>().ok()?.as_array().to_vec();
    ArrayData::builder(data_type)
        .len(values.len())
        .add_buffer(Buffer::from_vec(values))
        .build()
        .ok()
}

/// A column's name, or a name and an array. Numeric labels need no pyarrow.
fn values(described: &Bound<PyAny>) -> PyResult<Values> {
    if described.is_instance_of::<PyString>() {
        return Ok(Values::Column(described.extract()?));
    }
    let (name, array): (String, Bound<PyAny>) = described.extract()?;
    let numeric = copy_of::<i64>(&array, DataType::Int64)
        .or_else(|| copy_of::<f64>(&array, DataType::Float64));
    Ok(Values::Array(name, numeric.map_or_else(|| import_array(&array), Ok)?))
}

impl<'a> Input<'a> {
    /// Reads a `TextInput` or `TableInput`. A matrix stays borrowed in `held`.
    pub fn new<'py>(
        described: &Bound<'py, PyTuple>,
        held: &'a mut Option<Matrix<'py>>,
    ) -> PyResult<Self> {
        if described.len() == 2 {
            let (path, cache) = described.extract()?;
            return Ok(Self(Described::Text { path, cache }));
        }
        type Any<'py> = Bound<'py, PyAny>;
        type Fields<'py> = (
            Any<'py>,
            Option<String>,
            String,
            Vec<Any<'py>>,
            String,
            Option<Any<'py>>,
            Option<Any<'py>>,
            bool,
        );
        let (rows, layout, kind, labels, classes, weights, groups, shuffle): Fields =
            described.extract()?;
        let rows = if let Ok(batches) = rows.cast::<PyList>() {
            Rows::Batches(batches.iter().map(|batch| import_batch(&batch)).collect::<Result<_>>()?)
        } else if let Ok(record) = rows.cast::<PyDict>() {
            Rows::Batches(vec![import_record(record)?])
        } else if rows.is_callable() {
            Rows::Stream(Stream { make: rows.unbind(), batches: None })
        } else {
            Rows::Matrix(held.insert(rows.extract()?).pending()?)
        };
        let mut labels = labels.iter().map(values).collect::<PyResult<Vec<_>>>()?;
        let labels = match (kind.as_str(), labels.len()) {
            (_, 0) => Labels::None,
            ("costs", _) => Labels::Costs(from_json(&classes)?, labels),
            ("classes", _) => Labels::Classes(labels.remove(0)),
            _ => Labels::Numbers(labels.remove(0)),
        };
        let sides =
            [weights.as_ref().map(values).transpose()?, groups.as_ref().map(values).transpose()?];
        let layout = layout.as_deref().map(from_json).transpose()?;
        Ok(Self(Described::Table { rows, layout, labels, sides: Box::new(sides), shuffle }))
    }

    /// The input as `model` reads it.
    pub fn open(self, model: &Model, keep_names: bool) -> Result<Opened<'a>> {
        let options = &model.options;
        match self.0 {
            Described::Text { path, cache } => {
                let text = TextSource::new(path, model.dialect(keep_names));
                Ok(Opened::Text(match cache {
                    Some((path, rebuild, alone)) => {
                        Box::new(Cached::new(text, path, rebuild, alone))
                    }
                    None => Box::new(text),
                }))
            }
            Described::Table { rows, layout, labels, sides, shuffle } => {
                let layout = model.layout.clone().or(layout);
                let layout = layout
                    .ok_or_else(|| Error::Internal("a table came without a layout".into()))?;
                layout.validate()?;
                let feed: Box<dyn Feed<'a>> = match rows {
                    Rows::Batches(batches) => Box::new(
                        batches.into_iter().map(Block::Arrow).collect::<Vec<_>>().into_iter(),
                    ),
                    Rows::Matrix(pending) => Box::new(vec![pending(&options.features)].into_iter()),
                    Rows::Stream(stream) => Box::new(stream),
                };
                let [weights, groups] = *sides;
                let mut source = TableSource::new(&options.features, layout, labels, feed);
                (source.weights, source.groups, source.keep_names) = (weights, groups, keep_names);
                source.shuffle = shuffle.then_some(Shuffle(options.seed));
                Ok(Opened::Table(Box::new(source)))
            }
        }
    }
}
