//! Dense arrays and CSR matrices, whose columns are numbered features of the default namespace.

use ndarray::ArrayView2;

use super::cells::not_finite;
use super::encoders::{Curves, Namespace, Tokenizer};
use super::partition::{CellError, Row, Rows};
use crate::example::{FeatureOptions, Parsed};

pub trait Float: Copy + Send + Sync + Into<f64> + std::fmt::Debug {
    /// The nearest f32, or infinity. For an f32 the two conversions compile to nothing.
    #[inline(always)]
    fn to_f32(self) -> f32 {
        self.into() as f32
    }
}

impl Float for f32 {}
impl Float for f64 {}

/// Adds (column, value) pairs as features, except zeros and NaN. An error names the column.
#[inline]
fn push_each<T: Float>(
    namespace: &Namespace,
    values: impl Iterator<Item = (usize, T)>,
    out: &mut Parsed,
) -> Result<(), (usize, String)> {
    for (number, value) in values {
        if value.to_f32().is_infinite() {
            return Err((number, not_finite(&format!("{value:?}"))));
        } else if value.to_f32().abs() > 0.0 {
            namespace.push_numbered(number, value.to_f32(), out);
        }
    }
    Ok(())
}

/// [`push_each`] for a dense row, without a branch per value: zeros would mispredict it.
pub(super) fn push_dense<T: Float>(
    namespace: &Namespace,
    values: &[T],
    out: &mut Parsed,
) -> Result<(), (usize, String)> {
    crate::memory::demand_room_for(values.len());
    let infinite = values.iter().fold(false, |any, value| any | value.to_f32().is_infinite());
    if infinite || out.names.is_some() || namespace.hasher.all {
        return push_each(namespace, values.iter().copied().enumerate(), out);
    }
    const GROUP: usize = 256;
    let (mut hashes, mut kept) = ([0; GROUP], [0.0; GROUP]);
    let mut hash = namespace.hash;
    for group in values.chunks(GROUP) {
        let mut count = 0;
        for value in group {
            (hashes[count % GROUP], kept[count % GROUP]) = (hash, value.to_f32());
            count += usize::from(value.to_f32().abs() > 0.0);
            hash = hash.wrapping_add(1);
        }
        out.hashes.extend_from_slice(&hashes[..count]);
        out.values.extend_from_slice(&kept[..count]);
    }
    Ok(())
}

pub trait Matrix: Send + Sync {
    /// Adds the features of a row: its numbers as they are, or else through curves.
    fn push(&self, row: usize, to: &Encoder, out: &mut Parsed) -> Result<(), CellError>;
}

pub struct Encoder {
    namespace: Namespace,
    curves: Option<Curves>,
}

pub struct Encoded<'a>(Box<dyn Matrix + 'a>, Encoder);

impl<'a> Encoded<'a> {
    pub fn new(
        options: &FeatureOptions,
        curves: Option<Curves>,
        matrix: Box<dyn Matrix + 'a>,
        dense: bool,
    ) -> Self {
        let namespace =
            Namespace::numbered(options, "").with_dense(curves.as_ref(), dense.then_some(&mut 0));
        Self(matrix, Encoder { namespace, curves })
    }
}

impl Rows for Encoded<'_> {
    fn encode(&self, row: Row, _: &mut Tokenizer, out: &mut Parsed) -> Result<(), CellError> {
        if !row.shared {
            self.0.push(row.number, &self.1, out)?;
            out.end_run(self.1.namespace.group);
        }
        Ok(())
    }
}

impl Encoder {
    fn push_row<T: Float>(&self, values: &[T], out: &mut Parsed) -> Result<(), CellError> {
        match &self.curves {
            Some(curves) => {
                curves.push(values, &self.namespace, out);
                Ok(())
            }
            None => push_dense(&self.namespace, values, out).map_err(at_column),
        }
    }
}

fn at_column((column, cause): (usize, String)) -> CellError {
    (column.to_string(), cause)
}

/// A two-dimensional array with any strides.
pub struct Dense<'a, T>(pub ArrayView2<'a, T>);

impl<T: Float> Matrix for Dense<'_, T> {
    fn push(&self, row: usize, to: &Encoder, out: &mut Parsed) -> Result<(), CellError> {
        let values = self.0.row(row);
        match values.as_slice() {
            Some(values) => to.push_row(values, out),
            None => to.push_row(&values.to_vec(), out),
        }
    }
}

/// A matrix in compressed sparse rows, which are checked one by one.
pub struct Csr<'a, I, T> {
    /// SciPy's `indptr`.
    pub starts: &'a [I],
    /// Its `indices`.
    pub columns: &'a [I],
    /// Its `data`.
    pub values: &'a [T],
    pub width: usize,
}

impl<I: Copy + Send + Sync + Into<i64>, T: Float> Matrix for Csr<'_, I, T> {
    fn push(&self, row: usize, to: &Encoder, out: &mut Parsed) -> Result<(), CellError> {
        let index = |index: &I| (*index).into() as usize;
        let range = self.starts.get(row..row + 2).map(|ends| index(&ends[0])..index(&ends[1]));
        let stored =
            range.and_then(|range| self.columns.get(range.clone()).zip(self.values.get(range)));
        let Some((columns, values)) =
            stored.filter(|(columns, _)| columns.iter().all(|c| index(c) < self.width))
        else {
            return Err(("indices".into(), "the sparse matrix has an index out of bounds".into()));
        };
        crate::memory::demand_room_for(values.len());
        let entries = columns.iter().map(index).zip(values.iter().copied());
        if to.curves.is_none() {
            return push_each(&to.namespace, entries, out).map_err(at_column);
        }
        // Under a curve, zeros have features too.
        let mut dense = vec![0.0_f64; self.width];
        entries.for_each(|(column, value)| dense[column] = value.into());
        to.push_row(&dense, out)
    }
}
