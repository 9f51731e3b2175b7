//! Some rows of a table with their labels and weights, and how they become examples.

use std::ops::Range;
use std::sync::Arc;

use arrow_data::ArrayData;

use super::cells::{Cell, Cells};
use super::columns::{ArrowBatch, cells_of};
use super::encoders::{Single, Tokenizer};
use super::layout::{Kind, Scalar};
use super::schema::{Cast, ClassCast, Typing};
use super::{Column, Encoding};
use crate::error::Place;
use crate::example::{ClassName, Fault, Parsed};
use crate::{Error, Result};

/// The column at fault, and the cause.
pub type CellError = (String, String);

/// One row of a partition, to be encoded.
#[derive(Clone, Copy)]
pub struct Row<'a> {
    /// Its number in the partition.
    pub number: usize,
    /// Whether its shared columns are wanted, or the others.
    pub shared: bool,
    /// What [`Rows::prepare`] gave for it, if anything.
    pub singles: &'a [Single],
}

pub trait Rows: Send + Sync {
    /// Appends, row by row, what can be encoded more quickly column by column.
    fn prepare(&self, _rows: Range<usize>, _singles: &mut Vec<Single>) {}

    /// The group of each of a row's singles; none unless a row has no other features.
    fn groups(&self) -> &[u32] {
        &[]
    }

    /// Requests a row from memory. It is called twice, first `early`, since cells point to others.
    fn prefetch(&self, _row: usize, _early: bool) {}

    fn encode(
        &self,
        row: Row,
        tokenizer: &mut Tokenizer,
        out: &mut Parsed,
    ) -> Result<(), CellError>;

    /// The shared cells of a row that are not missing.
    fn shared_cells(&self, _row: usize) -> Vec<(&str, Cell<'_>)> {
        Vec::new()
    }
}

/// No features, for a pass that wants only labels.
impl Rows for () {
    fn encode(&self, _: Row, _: &mut Tokenizer, _: &mut Parsed) -> Result<(), CellError> {
        Ok(())
    }
}

#[derive(Clone)]
pub enum Values {
    Column(String),
    /// In an array of its own, which messages call by this name.
    Array(String, ArrayData),
}

impl Values {
    pub fn name(&self) -> &str {
        let (Self::Column(name) | Self::Array(name, _)) = self;
        name
    }

    fn column_of_numbers(&self) -> Column {
        Column { name: self.name().into(), encoding: Some(Encoding::Number), ..Column::default() }
    }

    /// Lets `typing` see how these numbers are written, if the batch has them as strings.
    pub(super) fn observe(&self, typing: &mut Typing, batch: &ArrowBatch, first_row: u64) {
        if let Self::Column(_) = self {
            typing.observe_batch(&[self.column_of_numbers()], batch, first_row);
        }
    }
}

/// The labels of a table.
#[derive(Clone)]
pub enum Labels {
    None,
    Classes(Values, ClassCast),
    /// A list of classes per row, or just one.
    Sets(Values, ClassCast),
    /// A column per class, with 1 in the rows that have that label and 0 elsewhere.
    Indicators(Vec<ClassName>, Vec<Values>),
    /// A number per row: a regression target, or a candidate's cost.
    Numbers(Values),
    /// A cost for each of these classes, in one list column or in a column each.
    Costs(Vec<ClassName>, Vec<Values>),
}

impl Labels {
    pub fn values(&self) -> &[Values] {
        match self {
            Self::None => &[],
            Self::Classes(values, _) | Self::Sets(values, _) | Self::Numbers(values) => {
                std::slice::from_ref(values)
            }
            Self::Costs(_, values) | Self::Indicators(_, values) => values,
        }
    }

    pub(super) fn are_numbers(&self) -> bool {
        matches!(self, Self::Numbers(_) | Self::Costs(..) | Self::Indicators(..))
    }
}

/// [`Values`] bound to one partition.
pub struct RowValues {
    pub name: String,
    cells: Cells,
    /// For numbers that came as strings.
    cast: Option<Cast>,
    /// The table's row number of the first cell.
    first_row: u64,
}

impl RowValues {
    pub fn new(values: &Values, batch: Option<&ArrowBatch>, rows: &Range<u64>) -> Result<Self> {
        let (array, first_row) = match (values, batch) {
            (Values::Array(_, array), _) => (array, 0),
            (Values::Column(name), Some(batch)) => (batch.column(name, 0, rows.start)?, rows.start),
            (Values::Column(name), None) => {
                let cause = format!("an array has no column '{name}'");
                return Err(Error::data(Place::default(), cause));
            }
        };
        let (name, cells) = (values.name().to_owned(), cells_of(values.name(), array, rows.start)?);
        let count = cells.count() as u64;
        if first_row + count < rows.end {
            return Err(unequal_lengths(&name, count, format!("at least {}", rows.end)));
        }
        Ok(Self { name, cells, cast: None, first_row })
    }

    /// Reads strings as numbers. `typing` has observed these values so far, if they are a column.
    pub fn with_numbers(mut self, values: &Values, typing: &mut Typing) -> Result<Self> {
        if self.is_text() {
            let column = values.column_of_numbers();
            if let Values::Array(_, array) = values
                && !typing.has_seen(&column)
            {
                typing.observe(&column, array, 0);
            }
            match typing.cast(&column, &self.cells, Kind::One(Scalar::Text))? {
                Some((.., cast)) => self.cast = cast,
                None => self.cells = self.cells.blank(),
            }
        }
        Ok(self)
    }

    pub fn is_text(&self) -> bool {
        self.cells.kind() == Some(Kind::One(Scalar::Text))
    }

    /// Refuses times, which as labels or weights would silently be seconds.
    pub fn without_times(self) -> Result<Self> {
        match self.cells.kind() {
            Some(kind @ (Kind::One(scalar) | Kind::List(scalar)))
                if matches!(scalar, Scalar::Moment | Scalar::Clock) =>
            {
                let cause = format!("found {kind}; expected numbers, strings or booleans");
                Err(Error::data(Place::in_column(&self.name, Some(self.first_row)), cause))
            }
            _ => Ok(self),
        }
    }

    #[inline(always)]
    pub fn get(&self, row: u64) -> Cell<'_> {
        self.cells.get((row - self.first_row) as usize)
    }

    /// The cell, with a string cast to a number.
    #[inline]
    pub fn value(&self, row: u64) -> Result<Cell<'_>, Fault> {
        let Some(cast) = &self.cast else { return Ok(self.get(row)) };
        let number = cast.read(self.get(row), |cell| cell.precise_number());
        let number = number.map_err(|cause| self.fault(row, cause))?;
        Ok(if number.is_nan() { Cell::Missing } else { Cell::Float(number) })
    }

    pub fn fault(&self, row: u64, cause: String) -> Fault {
        Fault { place: row, column: Some(self.name.clone()), cause }
    }

    /// The cell as a number. `what` names it in the error for a missing one.
    #[inline]
    pub fn number(&self, row: u64, what: &str) -> Result<f32, Fault> {
        let number = self.value(row)?.number().map_err(|cause| self.fault(row, cause))?;
        number.ok_or_else(|| self.fault(row, Cell::Missing.unexpected(what)))
    }
}

pub fn unequal_lengths(name: &str, values: u64, rows: String) -> Error {
    let cause = format!("inconsistent numbers of rows; it has {values}, the features have {rows}");
    Error::data(Place::in_column(name, None), cause)
}

/// One batch of a table: consecutive rows with their labels, weights and groups.
pub struct Partition<'a> {
    /// Their numbers in the whole table.
    pub rows: Range<u64>,
    pub features: Box<dyn Rows + 'a>,
    pub labels: Vec<RowValues>,
    pub weights: Option<RowValues>,
    pub groups: Option<RowValues>,
}

#[inline]
pub fn partition_of<'p, 'a>(partitions: &'p [Arc<Partition<'a>>], row: u64) -> &'p Partition<'a> {
    &partitions[partitions.partition_point(|partition| partition.rows.end <= row)]
}
