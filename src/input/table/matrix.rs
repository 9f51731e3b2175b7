//! Dense arrays and CSR matrices, whose columns are numbered features of the default namespace.

use ndarray::ArrayView2;

use super::cells::not_finite;
use super::encoders::{Namespace, Tokenizer};
use super::partition::{CellError, Row, Rows};
use crate::example::{FeatureOptions, Parsed};

/// A float of either width.
pub trait Float: Copy + Send + Sync + std::fmt::Debug {
    /// The nearest f32, or infinity.
    fn single(self) -> f32;
}

impl Float for f32 {
    #[inline(always)]
    fn single(self) -> f32 {
        self
    }
}

impl Float for f64 {
    #[inline(always)]
    fn single(self) -> f32 {
        self as f32
    }
}

/// Adds numbered values, leaving out zeros and NaN. An error has the number at fault.
#[inline]
fn push_each<T: Float>(
    namespace: &Namespace,
    values: impl Iterator<Item = (usize, T)>,
    out: &mut Parsed,
) -> Result<(), (usize, String)> {
    for (number, value) in values {
        if value.single().is_infinite() {
            return Err((number, not_finite(&format!("{value:?}"))));
        } else if value.single().abs() > 0.0 {
            namespace.push_numbered(number, value.single(), out);
        }
    }
    Ok(())
}

/// The same for values numbered from 0, without a branch per value: zeros come at random.
pub(super) fn push_dense<T: Float>(
    namespace: &Namespace,
    values: &[T],
    out: &mut Parsed,
) -> Result<(), (usize, String)> {
    crate::memory::demand_room_for(values.len());
    let infinite = values.iter().fold(false, |any, value| any | value.single().is_infinite());
    if infinite || out.names.is_some() || namespace.hasher.all {
        return push_each(namespace, values.iter().copied().enumerate(), out);
    }
    const GROUP: usize = 256;
    let (mut hashes, mut kept) = ([0; GROUP], [0.0; GROUP]);
    let mut hash = namespace.hash;
    for group in values.chunks(GROUP) {
        let mut count = 0;
        for value in group {
            (hashes[count % GROUP], kept[count % GROUP]) = (hash, value.single());
            count += usize::from(value.single().abs() > 0.0);
            hash = hash.wrapping_add(1);
        }
        out.hashes.extend_from_slice(&hashes[..count]);
        out.values.extend_from_slice(&kept[..count]);
    }
    Ok(())
}

fn finish(
    namespace: &Namespace,
    outcome: Result<(), (usize, String)>,
    out: &mut Parsed,
) -> Result<(), CellError> {
    outcome.map_err(|(column, cause)| (column.to_string(), cause))?;
    out.end_run(namespace.group);
    Ok(())
}

/// A two-dimensional array with any strides.
pub struct Dense<'a, T> {
    namespace: Namespace,
    array: ArrayView2<'a, T>,
}

impl<'a, T> Dense<'a, T> {
    /// Reads `array` in place.
    pub fn new(options: &FeatureOptions, array: ArrayView2<'a, T>) -> Self {
        Self { namespace: Namespace::numbered(options, ""), array }
    }
}

impl<T: Float> Rows for Dense<'_, T> {
    fn encode(
        &self,
        Row { number: row, shared, .. }: Row,
        _: &mut Tokenizer,
        out: &mut Parsed,
    ) -> Result<(), CellError> {
        let values = self.array.row(row);
        let outcome = match values.as_slice() {
            _ if shared => Ok(()),
            Some(values) => push_dense(&self.namespace, values, out),
            None => push_dense(&self.namespace, &values.to_vec(), out),
        };
        finish(&self.namespace, outcome, out)
    }
}

/// A matrix in compressed sparse rows.
pub struct Csr<'a, I, T> {
    namespace: Namespace,
    starts: &'a [I],
    columns: &'a [I],
    values: &'a [T],
    width: usize,
}

impl<'a, I, T> Csr<'a, I, T> {
    /// Reads SciPy's `indptr`, `indices` and `data` in place. They are checked row by row.
    pub fn new(
        options: &FeatureOptions,
        starts: &'a [I],
        columns: &'a [I],
        values: &'a [T],
        width: usize,
    ) -> Self {
        Self { namespace: Namespace::numbered(options, ""), starts, columns, values, width }
    }
}

impl<I: Copy + Send + Sync + Into<i64>, T: Float> Rows for Csr<'_, I, T> {
    fn encode(
        &self,
        Row { number: row, shared, .. }: Row,
        _: &mut Tokenizer,
        out: &mut Parsed,
    ) -> Result<(), CellError> {
        if shared {
            return Ok(());
        }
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
        let outcome =
            push_each(&self.namespace, columns.iter().map(index).zip(values.iter().copied()), out);
        finish(&self.namespace, outcome, out)
    }
}
