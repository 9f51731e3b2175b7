//! One way to read any supported Arrow array.
//!
//! Offsets and keys are checked as they are followed. Validating arrays up front would take one
//! thread through the whole parent buffer of every slice.

use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::{ArrowNativeType, BooleanBuffer, Buffer, NullBuffer, ScalarBuffer, i256};
use arrow_data::ArrayData;
use arrow_schema::{DataType, TimeUnit};

use super::layout::{Kind, Scalar};
use crate::error::quote;
use crate::simd::prefetch;

/// A string view holds text up to this length itself.
const INLINE_BYTES: usize = 12;
/// Strings that are read in order are requested from memory this many rows early.
const AHEAD: usize = 128;

/// The content of one cell.
pub enum Cell<'a> {
    /// Null or NaN.
    Missing,
    Boolean(bool),
    Integer(i128),
    Float(f64),
    /// Not yet known to be UTF-8.
    Text(&'a [u8]),
    List(&'a Cells, Range<usize>),
    /// Keys, values, and the cell's part of both.
    Map(&'a Cells, &'a Cells, Range<usize>),
    /// An offset or key that points outside its buffer.
    Corrupt,
}

impl<'a> Cell<'a> {
    /// The bytes of a text, or the items of a list or map.
    #[inline]
    pub fn size(&self) -> usize {
        match self {
            Self::Text(text) => text.len(),
            Self::List(_, items) | Self::Map(.., items) => items.len(),
            _ => 0,
        }
    }

    /// The cell as a position, such as a dictionary key or the end of a run.
    #[inline(always)]
    fn index(&self) -> Option<usize> {
        if let Self::Integer(value) = *self { value.try_into().ok() } else { None }
    }

    #[inline]
    pub fn text(&self) -> Result<&'a [u8], String> {
        match *self {
            Self::Text(text) => Ok(text),
            _ => Err(self.unexpected("a string")),
        }
    }

    /// The message for a cell that is not what was `expected`.
    #[cold]
    pub fn unexpected(&self, expected: &str) -> String {
        format!("found {}; expected {expected}", self.describe())
    }

    pub fn describe(&self) -> String {
        match self {
            Self::Missing => "null or NaN".into(),
            Self::Boolean(value) => value.to_string(),
            Self::Integer(value) => value.to_string(),
            Self::Float(value) => format!("{value:?}"),
            Self::Text(text) => quote(text),
            Self::List(_, items) => format!("a list of {}", items.len()),
            Self::Map(..) => "a map".into(),
            Self::Corrupt => "invalid Arrow data (an offset or key out of bounds)".into(),
        }
    }

    /// The cell as a finite f32, or `None` if it is missing.
    #[inline]
    pub fn number(&self) -> Result<Option<f32>, String> {
        let number = match *self {
            Self::Missing => return Ok(None),
            Self::Boolean(value) => f32::from(value),
            // By way of i64 where it fits, because converting an i128 is a slow library call.
            Self::Integer(value) => {
                i64::try_from(value).map_or_else(|_| value as f32, |value| value as f32)
            }
            Self::Float(value) => value as f32,
            _ => return Err(self.unexpected("a number")),
        };
        if number.is_finite() { Ok(Some(number)) } else { Err(not_finite(&self.describe())) }
    }

    /// The cell as an f64, or NaN if it is missing. It may be infinite.
    #[inline]
    pub fn precise_number(&self) -> Result<f64, String> {
        Ok(match *self {
            Self::Float(value) => value,
            Self::Integer(value) => {
                i64::try_from(value).map_or_else(|_| value as f64, |value| value as f64)
            }
            _ => self.number()?.map_or(f64::NAN, f64::from),
        })
    }

    pub fn same_as(&self, other: &Cell) -> bool {
        let items = |(a, mine): (&Cells, &Range<usize>), (b, theirs): (&Cells, &Range<usize>)| {
            mine.len() == theirs.len()
                && mine.clone().zip(theirs.clone()).all(|(i, j)| a.get(i).same_as(&b.get(j)))
        };
        match (self, other) {
            (Self::Missing, Cell::Missing) => true,
            (Self::Boolean(a), Cell::Boolean(b)) => a == b,
            (Self::Integer(a), Cell::Integer(b)) => a == b,
            (Self::Float(a), Cell::Float(b)) => a == b,
            (&Self::Integer(a), &Cell::Float(b)) | (&Self::Float(b), &Cell::Integer(a)) => {
                a as f64 == b
            }
            (Self::Text(a), Cell::Text(b)) => a == b,
            (Self::List(a, mine), Cell::List(b, theirs)) => items((a, mine), (b, theirs)),
            (Self::Map(a, x, mine), Cell::Map(b, y, theirs)) => {
                items((a, mine), (b, theirs)) && items((x, mine), (y, theirs))
            }
            _ => false,
        }
    }
}

/// Whether an array of this type has a string in each row.
pub fn holds_text(kind: &DataType) -> bool {
    match kind {
        DataType::Dictionary(_, values) => holds_text(values),
        DataType::RunEndEncoded(_, values) => holds_text(values.data_type()),
        _ => kind.is_string(),
    }
}

/// The message for a number that is infinite or too large for an f32.
pub fn not_finite(found: &str) -> String {
    format!("found {found}; expected a finite number that fits 32 bits, not infinity")
}

/// Where each row's bytes or items start and end.
enum Bounds {
    Offsets32(ScalarBuffer<i32>),
    Offsets64(ScalarBuffer<i64>),
    /// List views and lists of a fixed size, whose start and end are computed.
    Computed(Box<dyn Fn(usize) -> (usize, usize) + Send + Sync>),
}

impl Bounds {
    #[inline]
    fn get(&self, at: usize, within: usize) -> Option<Range<usize>> {
        let (start, end) = match self {
            Self::Offsets32(offsets) => (offsets[at] as usize, offsets[at + 1] as usize),
            Self::Offsets64(offsets) => (offsets[at] as usize, offsets[at + 1] as usize),
            Self::Computed(bounds) => bounds(at),
        };
        (start <= end && end <= within).then_some(start..end)
    }
}

enum Storage {
    Null,
    Booleans(BooleanBuffer),
    F32(ScalarBuffer<f32>),
    F64(ScalarBuffer<f64>),
    I32(ScalarBuffer<i32>),
    I64(ScalarBuffer<i64>),
    /// The rarer numeric types, and times as seconds.
    OtherNumbers(Scalar, Box<dyn Fn(usize) -> Cell<'static> + Send + Sync>),
    Texts(Bounds, Buffer),
    /// String views of 16 bytes: a length, then the text or a prefix, a buffer and an offset.
    Views(Buffer, Vec<Buffer>),
    Dictionary(Box<[Cells; 2]>),
    /// Run-end encoding: each run's end, the runs' values, and the index of the first run.
    Runs(Vec<usize>, Box<Cells>, usize),
    Lists(Bounds, Box<Cells>),
    Maps(Bounds, Box<[Cells; 2]>),
}

/// An Arrow array, sharing its buffers.
pub struct Cells {
    len: usize,
    nulls: Option<NullBuffer>,
    storage: Storage,
    /// The time zone, for timestamps that have one. Their values are then in UTC.
    zone: Option<Arc<str>>,
}

#[inline]
fn float(value: f64) -> Cell<'static> {
    if value.is_nan() { Cell::Missing } else { Cell::Float(value) }
}

/// Ticks as seconds, split so that an instant gives the same f64 in every unit.
fn seconds(ticks: i64, unit: TimeUnit) -> Cell<'static> {
    let per_second = match unit {
        TimeUnit::Second => 1,
        TimeUnit::Millisecond => 1000,
        TimeUnit::Microsecond => 1_000_000,
        TimeUnit::Nanosecond => 1_000_000_000,
    };
    Cell::Float((ticks / per_second) as f64 + (ticks % per_second) as f64 / per_second as f64)
}

/// For a slice of a run-end encoded array: its first run, and each run's end within the slice.
fn run_ends(stored: &Cells, offset: usize, len: usize) -> Option<(usize, Vec<usize>)> {
    let (mut first, mut ends) = (0, Vec::new());
    for run in 0..stored.len {
        let reached = ends.last().copied().unwrap_or(0);
        match stored.get(run).index()?.saturating_sub(offset).min(len) {
            _ if reached == len => break,
            0 if ends.is_empty() => first += 1,
            end if end > reached => ends.push(end),
            _ => return None,
        }
    }
    (ends.last().copied().unwrap_or(0) == len).then_some((first, ends))
}

/// The `len` items from `offset` on of the array's first buffer, which has values or offsets.
fn typed<T: ArrowNativeType>(data: &ArrayData, offset: usize, len: usize) -> ScalarBuffer<T> {
    // Producers may leave out the single offset of an empty array.
    if data.is_empty() {
        return Vec::new().into();
    }
    ScalarBuffer::new(data.buffers()[0].clone(), offset, len)
}

/// The bounds of a list view, which stores a start and a length of type `T` for each row.
fn view_bounds<T: ArrowNativeType>(data: &ArrayData, offset: usize, len: usize) -> Bounds {
    let starts = typed::<T>(data, offset, len);
    let lens = ScalarBuffer::<T>::new(data.buffers()[1].clone(), offset, len);
    Bounds::Computed(Box::new(move |at| {
        (starts[at].as_usize(), starts[at].as_usize().saturating_add(lens[at].as_usize()))
    }))
}

impl Cells {
    /// `None` if the type is not supported.
    pub fn new(data: &ArrayData) -> Option<Self> {
        Self::window(data, 0, data.len())
    }

    /// The `len` cells from `skip` on.
    fn window(data: &ArrayData, skip: usize, len: usize) -> Option<Self> {
        let offset = data.offset() + skip;
        macro_rules! numbers {
            ($type:ty, $convert:expr) => {
                numbers!($type, $convert, Scalar::Number)
            };
            ($type:ty, $convert:expr, $scalar:expr) => {{
                let values = typed::<$type>(data, offset, len);
                Storage::OtherNumbers($scalar, Box::new(move |at| $convert(values[at])))
            }};
        }
        macro_rules! integers {
            ($type:ty) => {
                numbers!($type, |value| Cell::Integer(i128::from(value)))
            };
        }
        macro_rules! decimals {
            ($type:ty, $scale:expr) => {{
                let unit = libm::pow(10.0, $scale.into());
                numbers!($type, |digits| float(digits as f64 / unit))
            }};
        }
        let narrow = || Bounds::Offsets32(typed(data, offset, len + 1));
        let wide = || Bounds::Offsets64(typed(data, offset, len + 1));
        let child = || Self::new(data.child_data().first()?);
        let lists = |bounds| Some(Storage::Lists(bounds, Box::new(child()?)));
        let storage = match *data.data_type() {
            DataType::Null => Storage::Null,
            DataType::Boolean => {
                Storage::Booleans(BooleanBuffer::new(data.buffers()[0].clone(), offset, len))
            }
            DataType::Float32 => Storage::F32(typed(data, offset, len)),
            DataType::Float64 => Storage::F64(typed(data, offset, len)),
            DataType::Float16 => numbers!(half::f16, |value: half::f16| float(value.to_f64())),
            DataType::Int8 => integers!(i8),
            DataType::Int16 => integers!(i16),
            DataType::Int32 | DataType::Decimal32(_, 0) => Storage::I32(typed(data, offset, len)),
            DataType::Int64 | DataType::Decimal64(_, 0) => Storage::I64(typed(data, offset, len)),
            DataType::UInt8 => integers!(u8),
            DataType::UInt16 => integers!(u16),
            DataType::UInt32 => integers!(u32),
            DataType::UInt64 => integers!(u64),
            DataType::Decimal128(_, 0) => integers!(i128),
            DataType::Decimal32(_, scale) => decimals!(i32, scale),
            DataType::Decimal64(_, scale) => decimals!(i64, scale),
            DataType::Decimal128(_, scale) => decimals!(i128, scale),
            DataType::Decimal256(_, scale) => {
                let unit = libm::pow(10.0, scale.into());
                numbers!(i256, |value: i256| float(
                    value.to_string().parse::<f64>().unwrap_or(0.0) / unit
                ))
            }
            DataType::Date32 => {
                numbers!(i32, |days| float(f64::from(days) * 86_400.0), Scalar::Moment)
            }
            DataType::Date64 => {
                numbers!(i64, |ticks| seconds(ticks, TimeUnit::Millisecond), Scalar::Moment)
            }
            DataType::Timestamp(unit, _) => {
                numbers!(i64, |ticks| seconds(ticks, unit), Scalar::Moment)
            }
            DataType::Time32(unit) => {
                numbers!(i32, |ticks| seconds(i64::from(ticks), unit), Scalar::Clock)
            }
            DataType::Time64(unit) => numbers!(i64, |ticks| seconds(ticks, unit), Scalar::Clock),
            DataType::Duration(unit) => numbers!(i64, |ticks| seconds(ticks, unit)),
            DataType::Utf8 => Storage::Texts(narrow(), data.buffers()[1].clone()),
            DataType::LargeUtf8 => Storage::Texts(wide(), data.buffers()[1].clone()),
            DataType::Utf8View => Storage::Views(
                data.buffers()[0].slice_with_length(16 * offset, 16 * len),
                data.buffers()[1..].to_vec(),
            ),
            DataType::Dictionary(ref key, _) => {
                let keys = ArrayData::builder((**key).clone())
                    .len(offset + len)
                    .add_buffer(data.buffers()[0].clone());
                Storage::Dictionary(Box::new([
                    Self::window(&keys.build().ok()?, offset, len)?,
                    child()?,
                ]))
            }
            DataType::RunEndEncoded(..) => {
                let values = Self::new(data.child_data().get(1)?)?;
                let (first, ends) = run_ends(&child()?, offset, len)?;
                (first + ends.len() <= values.len).then_some(())?;
                Storage::Runs(ends, Box::new(values), first)
            }
            DataType::List(_) => lists(narrow())?,
            DataType::LargeList(_) => lists(wide())?,
            DataType::ListView(_) => lists(view_bounds::<i32>(data, offset, len))?,
            DataType::LargeListView(_) => lists(view_bounds::<i64>(data, offset, len))?,
            DataType::FixedSizeList(_, size) => {
                let start = move |at| (offset + at) * size as usize;
                lists(Bounds::Computed(Box::new(move |at| (start(at), start(at + 1)))))?
            }
            DataType::Map(..) => {
                let pairs = data.child_data().first()?;
                let field = |at: usize| {
                    Self::window(pairs.child_data().get(at)?, pairs.offset(), pairs.len())
                };
                Storage::Maps(narrow(), Box::new([field(0)?, field(1)?]))
            }
            _ => return None,
        };
        let zone = match (data.data_type(), &storage) {
            (DataType::Timestamp(_, zone), _) => zone.clone(),
            (_, Storage::Dictionary(parts)) => parts[1].zone.clone(),
            (_, Storage::Runs(_, values, _)) => values.zone.clone(),
            _ => None,
        };
        Some(Self { len, nulls: data.nulls().map(|nulls| nulls.slice(skip, len)), storage, zone })
    }

    pub fn zone(&self) -> Option<&str> {
        self.zone.as_deref()
    }

    /// The type of the cells; `None` for the null type, or for unsupported nesting.
    pub fn kind(&self) -> Option<Kind> {
        let scalar = |cells: &Self| match (cells.kind(), &cells.zone) {
            (Some(Kind::One(scalar)), None) => Some(scalar),
            _ => None,
        };
        match &self.storage {
            Storage::Null => None,
            Storage::Booleans(_) => Some(Kind::One(Scalar::Boolean)),
            Storage::F32(_) | Storage::F64(_) | Storage::I32(_) | Storage::I64(_) => {
                Some(Kind::One(Scalar::Number))
            }
            Storage::OtherNumbers(scalar, _) => Some(Kind::One(*scalar)),
            Storage::Texts(..) | Storage::Views(..) => Some(Kind::One(Scalar::Text)),
            Storage::Dictionary(parts) => parts[1].kind(),
            Storage::Runs(_, values, _) => values.kind(),
            Storage::Lists(_, items) => scalar(items).map(Kind::List),
            Storage::Maps(_, parts) => (scalar(&parts[0]).is_some()
                && scalar(&parts[1]) == Some(Scalar::Number))
            .then_some(Kind::Map),
        }
    }

    pub fn is_dictionary(&self) -> bool {
        match &self.storage {
            Storage::Runs(_, values, _) => values.is_dictionary(),
            storage => matches!(storage, Storage::Dictionary(_)),
        }
    }

    /// The ranges of rows that may have a value. Encoded runs of nulls are skipped at once.
    pub fn filled(&self) -> impl Iterator<Item = Range<usize>> {
        let count = match &self.storage {
            Storage::Null => 0,
            Storage::Runs(ends, ..) => ends.len(),
            _ => 1,
        };
        (0..count).filter_map(|run| match &self.storage {
            Storage::Runs(ends, values, first) => {
                (!matches!(values.get(first + run), Cell::Missing))
                    .then(|| run.checked_sub(1).map_or(0, |before| ends[before])..ends[run])
            }
            _ => Some(0..self.len),
        })
    }

    /// The first row that has a value. Where there is none, the type says little: pandas makes
    /// such a column float, and pyarrow makes it null.
    pub fn first_value(&self) -> Option<usize> {
        self.filled().flatten().find(|&at| match self.get(at) {
            Cell::List(items, range) => {
                range.into_iter().any(|item| !matches!(items.get(item), Cell::Missing))
            }
            Cell::Map(.., range) => !range.is_empty(),
            cell => !matches!(cell, Cell::Missing),
        })
    }

    /// As many cells, all null.
    pub fn blank(&self) -> Self {
        Self { len: self.len, nulls: None, storage: Storage::Null, zone: None }
    }

    pub fn count(&self) -> usize {
        self.len
    }

    /// The values as they lie in memory, if they are f32 without nulls.
    pub fn as_f32(&self) -> Option<&[f32]> {
        let Storage::F32(values) = &self.storage else { return None };
        self.has_no_nulls().then_some(values)
    }

    /// The same for f64.
    pub fn as_f64(&self) -> Option<&[f64]> {
        let Storage::F64(values) = &self.storage else { return None };
        self.has_no_nulls().then_some(values)
    }

    fn has_no_nulls(&self) -> bool {
        self.nulls.as_ref().is_none_or(|nulls| nulls.null_count() == 0)
    }

    #[inline(always)]
    pub fn get(&self, at: usize) -> Cell<'_> {
        match &self.storage {
            _ if self.is_null(at) => Cell::Missing,
            Storage::F32(values) => float(values[at].into()),
            Storage::F64(values) => float(values[at]),
            Storage::I64(values) => Cell::Integer(values[at].into()),
            Storage::Booleans(bits) => Cell::Boolean(bits.value(at)),
            _ => self.stored(at).unwrap_or(Cell::Corrupt),
        }
    }

    #[inline(always)]
    fn is_null(&self, at: usize) -> bool {
        self.nulls.as_ref().is_some_and(|nulls| nulls.is_null(at))
    }

    /// Hands `take` the position in `rows`, the first sixteen bytes and the length of each text of
    /// 1 to 15 bytes. It may leave some out.
    #[inline(always)]
    pub fn short_texts(&self, rows: Range<usize>, mut take: impl FnMut(usize, &[u8; 16], usize)) {
        let (first, has_nulls) = (rows.start, !self.has_no_nulls());
        macro_rules! offer {
            ($nth:expr, $bytes:expr, $start:expr, $len:expr) => {
                if let Some(window) = $bytes.get($start..).and_then(<[u8]>::first_chunk)
                    && (1..16).contains(&$len)
                    && !(has_nulls && self.is_null(first + $nth))
                {
                    take($nth, window, $len);
                }
            };
        }
        macro_rules! between {
            ($ends:ident, $bytes:ident) => {{
                // A table has more columns than the processor follows by itself.
                for ahead in [AHEAD, AHEAD + 16] {
                    prefetch($ends, first + 2 * ahead);
                    prefetch($bytes, $ends[(first + ahead).min(self.len)] as usize);
                }
                let bytes: &[u8] = $bytes;
                for (nth, &[start, end]) in $ends[first..=rows.end].array_windows().enumerate() {
                    offer!(nth, bytes, start as usize, end.wrapping_sub(start) as usize);
                }
            }};
        }
        match &self.storage {
            Storage::Texts(Bounds::Offsets32(ends), bytes) => between!(ends, bytes),
            Storage::Texts(Bounds::Offsets64(ends), bytes) => between!(ends, bytes),
            Storage::Views(views, _) => {
                for (nth, view) in views.as_chunks::<16>().0[rows].iter().enumerate() {
                    let len = u32::from_le_bytes(view.as_chunks().0[0]) as usize;
                    let len = if len <= INLINE_BYTES { len } else { 0 };
                    offer!(nth, views, 16 * (first + nth) + 4, len);
                }
            }
            _ => {}
        }
    }

    /// Prefetches a cell: with `early` its value or offset, and otherwise the text at that offset.
    #[inline(always)]
    pub fn prefetch(&self, at: usize, early: bool) {
        match (&self.storage, early) {
            (Storage::F64(values), true) => prefetch(values, at),
            (Storage::F32(values), true) => prefetch(values, at),
            (Storage::I32(values), true) => prefetch(values, at),
            (Storage::I64(values) | Storage::Texts(Bounds::Offsets64(values), _), true) => {
                prefetch(values, at)
            }
            (Storage::Texts(Bounds::Offsets32(ends), _), true) => prefetch(ends, at),
            (Storage::Views(views, _), true) => prefetch(views, 16 * at),
            (Storage::Texts(Bounds::Offsets64(ends), bytes), false) => {
                prefetch(bytes, ends[at] as usize)
            }
            (Storage::Texts(Bounds::Offsets32(ends), bytes), false) => {
                prefetch(bytes, ends[at] as usize)
            }
            _ => {}
        }
    }

    /// The dictionary's values, if the cells are keys to one.
    pub fn dictionary(&self) -> Option<&Cells> {
        if let Storage::Dictionary(parts) = &self.storage { Some(&parts[1]) } else { None }
    }

    /// The cell's key to that dictionary, unless it is null.
    #[inline(always)]
    pub fn key(&self, at: usize) -> Option<usize> {
        let Storage::Dictionary(parts) = &self.storage else { return None };
        match &parts[0].storage {
            _ if self.is_null(at) => None,
            Storage::I32(keys) => Some(keys[at] as usize),
            _ => parts[0].get(at).index(),
        }
    }

    fn stored(&self, at: usize) -> Option<Cell<'_>> {
        Some(match &self.storage {
            Storage::Null => Cell::Missing,
            Storage::Booleans(bits) => Cell::Boolean(bits.value(at)),
            Storage::F32(values) => float(values[at].into()),
            Storage::F64(values) => float(values[at]),
            Storage::I32(values) => Cell::Integer(values[at].into()),
            Storage::I64(values) => Cell::Integer(values[at].into()),
            Storage::OtherNumbers(_, read) => read(at),
            Storage::Texts(bounds, bytes) => Cell::Text(&bytes[bounds.get(at, bytes.len())?]),
            Storage::Views(views, buffers) => {
                let view = &views[16 * at..][..16];
                let word = |nth: usize| u32::from_le_bytes(view.as_chunks().0[nth]) as usize;
                let text = if word(0) <= INLINE_BYTES {
                    &view[4..]
                } else {
                    buffers.get(word(2))?.get(word(3)..)?
                };
                Cell::Text(text.get(..word(0))?)
            }
            Storage::Dictionary(parts) => {
                parts[1].get(parts[0].get(at).index().filter(|&key| key < parts[1].len)?)
            }
            Storage::Runs(ends, values, first) => {
                values.get(first + ends.partition_point(|&end| end <= at))
            }
            Storage::Lists(bounds, items) => Cell::List(items, bounds.get(at, items.len)?),
            Storage::Maps(bounds, parts) => {
                Cell::Map(&parts[0], &parts[1], bounds.get(at, parts[0].len)?)
            }
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn cells_point_into_the_arrays_own_buffers() {
        let bytes = Buffer::from(b"oakelmfig");
        let builder = ArrayData::builder(DataType::Utf8).len(2).offset(1);
        let data =
            builder.add_buffer(Buffer::from_vec(vec![0i32, 3, 6, 9])).add_buffer(bytes.clone());
        let cells = Cells::new(&data.build().unwrap()).unwrap();
        let Cell::Text(text) = cells.get(1) else { panic!("expected text") };
        assert_eq!((text, text.as_ptr()), (&b"fig"[..], bytes[6..].as_ptr()));
    }
}
