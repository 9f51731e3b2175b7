//! From the inputs of python/leveret/_types.py to sources.

use std::ops::Range;
use std::path::PathBuf;

use arrow_buffer::{ArrowNativeType, Buffer};
use arrow_data::ArrayData;
use arrow_schema::DataType;
use numpy::{Element, PyReadonlyArray1, PyReadonlyArray2};
use pyo3::prelude::*;
use pyo3::types::{PyIterator, PyList, PyString};

use super::capsule::{import_array, import_batch};

use super::{class, from_python};
use crate::Result;
use crate::input::Source;
use crate::input::table::{
    Access, ArrowBatch, Block, Csr, Dense, EncodedTable, Feed, Fold, Hints, Labels, Layout,
    Shuffle, Values,
};
use crate::input::text::{Cached, Chain, ShuffledText, TextSource};
use crate::model::Model;
use pyo3::intern;

#[derive(FromPyObject)]
pub struct Sparse<'py, I: Element, T: Element> {
    indptr: PyReadonlyArray1<'py, I>,
    indices: PyReadonlyArray1<'py, I>,
    data: PyReadonlyArray1<'py, T>,
    width: usize,
}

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

impl Matrix<'_> {
    fn block(&self) -> PyResult<Block<'_>> {
        macro_rules! dense {
            ($array:expr) => {
                Block::Matrix(Box::new(Dense($array.as_array())), $array.as_array().nrows())
            };
        }
        macro_rules! sparse {
            ($parts:expr) => {{
                let (starts, columns) = ($parts.indptr.as_slice()?, $parts.indices.as_slice()?);
                let matrix =
                    Csr { starts, columns, values: $parts.data.as_slice()?, width: $parts.width };
                Block::Matrix(Box::new(matrix), starts.len().saturating_sub(1))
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
pub struct Stream {
    make: Py<PyAny>,
    batches: Option<Py<PyIterator>>,
    /// Set if the function also takes a list of the first rows of the blocks to give.
    stored_rows: Option<u64>,
}

impl<'a> Feed<'a> for Stream {
    fn start(&mut self, only: Option<&[Range<u64>]>) -> Result<()> {
        let firsts = only.map(|blocks| blocks.iter().map(|block| block.start).collect::<Vec<_>>());
        self.batches = Some(Python::attach(|py| {
            let make = self.make.bind(py);
            firsts
                .map_or_else(|| make.call0(), |own| make.call1((own,)))?
                .try_iter()
                .map(Bound::unbind)
        })?);
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Block<'a>>> {
        Python::attach(|py| {
            let batch = self.batches.as_ref().and_then(|batches| batches.bind(py).clone().next());
            batch.map(|batch| import_batch(&batch?).map(Block::Arrow)).transpose()
        })
    }

    fn access(&self) -> Access {
        self.stored_rows.map_or(Access::Stream, Access::Stored)
    }
}

pub enum Rows<'a> {
    Batches(Vec<ArrowBatch>),
    Matrix(Block<'a>),
    Stream(Stream),
}

#[derive(FromPyObject)]
pub struct Cache {
    path: PathBuf,
    rebuild: bool,
    alone: bool,
}

#[derive(FromPyObject)]
pub struct Text {
    path: Option<PathBuf>,
    caches: Vec<Cache>,
    shuffle_budget: Option<u64>,
}

/// A table's encoded features, which Python only passes back.
#[pyclass(frozen, module = "leveret._core")]
pub struct Encoded(pub EncodedTable);

#[derive(Default)]
pub struct Table {
    encoded: Option<EncodedTable>,
    layout: Option<Layout>,
    labels: Option<Labels>,
    weights: Option<Values>,
    groups: Option<Values>,
    shuffle: bool,
    fold: Option<Fold>,
    span: Option<(u64, u64)>,
    hints: Option<Hints>,
}

/// An input that no longer needs the GIL.
pub enum Input<'a> {
    Text(Text),
    Table(Rows<'a>, Box<Table>),
}

/// How much of the features a call needs.
#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    Labels,
    /// Only the learner reads them, so it may get dense rows.
    Scores,
    Hashes,
    Names,
}

impl Detail {
    pub fn with_names(names: bool) -> Self {
        if names { Self::Names } else { Self::Hashes }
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

/// A column's name, or an `Array`. Numeric labels need no pyarrow.
fn values(described: &Bound<PyAny>) -> PyResult<Values> {
    if described.is_instance_of::<PyString>() {
        return Ok(Values::Column(described.extract()?));
    }
    let name = described.getattr(intern!(described.py(), "name"))?.extract()?;
    let array = described.getattr(intern!(described.py(), "values"))?;
    let numeric = copy_of::<i64>(&array, DataType::Int64)
        .or_else(|| copy_of::<f64>(&array, DataType::Float64));
    Ok(Values::Array(name, numeric.map_or_else(|| import_array(&array), Ok)?))
}

fn optional_values(described: &Bound<PyAny>) -> PyResult<Option<Values>> {
    (!described.is_none()).then(|| values(described)).transpose()
}

impl<'a> Rows<'a> {
    fn new<'py>(rows: &Bound<'py, PyAny>, held: &'a mut Option<Matrix<'py>>) -> PyResult<Self> {
        Ok(if let Ok(batches) = rows.cast::<PyList>() {
            Self::Batches(batches.iter().map(|batch| import_batch(&batch)).collect::<Result<_>>()?)
        } else if rows.is_callable() {
            Self::Stream(Stream { make: rows.clone().unbind(), batches: None, stored_rows: None })
        } else if rows.is_exact_instance(class!(rows.py(), Stored)) {
            let (count, make) = rows.extract()?;
            Self::Stream(Stream { make, batches: None, stored_rows: Some(count) })
        } else {
            Self::Matrix(held.insert(rows.extract()?).block()?)
        })
    }
}

impl<'a> Input<'a> {
    /// Reads a `TextInput`, a `TableInput` or bare rows. A matrix stays borrowed in `held`.
    pub fn new<'py>(data: &Bound<'py, PyAny>, held: &'a mut Option<Matrix<'py>>) -> PyResult<Self> {
        let py = data.py();
        if data.is_exact_instance(class!(py, TextInput)) {
            return Ok(Self::Text(data.extract()?));
        }
        if !data.is_exact_instance(class!(py, TableInput)) {
            return Ok(Self::Table(Rows::new(data, held)?, Box::default()));
        }
        macro_rules! field {
            ($name:literal) => {
                &data.getattr(intern!(py, $name))?
            };
        }
        let mut given: Vec<_> =
            field!("labels").try_iter()?.map(|own| values(&own?)).collect::<PyResult<_>>()?;
        let classes = || from_python(field!("label_classes"));
        let cast = || from_python::<Option<_>>(field!("class_cast")).map(Option::unwrap_or_default);
        let labels = match (&*field!("label_kind").extract::<String>()?, given.len()) {
            (_, 0) => Labels::None,
            ("costs", _) => Labels::Costs(classes()?, given),
            ("sets", 2..) => Labels::Indicators(classes()?, given),
            ("sets", _) => Labels::Sets(given.remove(0), cast()?),
            ("classes", _) => Labels::Classes(given.remove(0), cast()?),
            _ => Labels::Numbers(given.remove(0)),
        };
        Ok(Self::Table(
            Rows::new(field!("rows"), held)?,
            Box::new(Table {
                encoded: field!("encoded").cast::<Encoded>().ok().map(|own| own.get().0.clone()),
                layout: from_python(field!("layout"))?,
                labels: Some(labels),
                weights: optional_values(field!("weights"))?,
                groups: optional_values(field!("groups"))?,
                shuffle: field!("shuffle").is_truthy()?,
                fold: field!("fold").extract::<Option<(PyReadonlyArray1<i64>, bool)>>()?.map(
                    |(rows, others)| Fold {
                        rows: rows.as_array().iter().map(|&row| row as u64).collect(),
                        others,
                    },
                ),
                span: field!("span").extract()?,
                hints: from_python(field!("hints"))?,
            }),
        ))
    }

    pub fn open(self, model: &Model, detail: Detail) -> Result<Box<dyn Source<'a> + 'a>> {
        let (rows, table) = match self {
            Self::Table(rows, table) => (rows, *table),
            Self::Text(Text { path, caches, shuffle_budget }) => {
                let text = || TextSource::new(path.clone(), model.dialect(detail == Detail::Names));
                if let Some(budget) = shuffle_budget {
                    return Ok(Box::new(ShuffledText::new(text(), model.options().seed, budget)));
                }
                if caches.is_empty() {
                    return Ok(Box::new(text()));
                }
                let open =
                    |Cache { path, rebuild, alone }| Cached::new(text(), path, rebuild, alone);
                return Ok(Box::new(Chain::new(caches.into_iter().map(open).collect())));
            }
        };
        let feed: Box<dyn Feed<'a>> = match rows {
            Rows::Batches(batches) => {
                Box::new(batches.into_iter().map(Block::Arrow).collect::<Vec<_>>().into_iter())
            }
            Rows::Matrix(block) => Box::new(vec![block].into_iter()),
            Rows::Stream(stream) => Box::new(stream),
        };
        let mut source = model.table(table.layout, table.labels.unwrap_or(Labels::None), feed)?;
        source.encoded = table.encoded;
        (source.weights, source.groups, source.fold) = (table.weights, table.groups, table.fold);
        table.hints.into_iter().for_each(|hints| source.set_hints(hints));
        source.span = table.span.map_or(0..u64::MAX, |(start, end)| start..end);
        (source.keep_names, source.labels_only) =
            (detail == Detail::Names, detail == Detail::Labels);
        source.shuffle =
            (table.shuffle && !source.labels_only).then_some(Shuffle(model.options().seed));
        if detail == Detail::Scores {
            model.ask_for_dense_rows(&mut source);
        }
        Ok(Box::new(source))
    }
}
