//! Some rows of a table with their labels and weights, and how they become examples.

use std::ops::Range;
use std::sync::Arc;

use arrow_data::ArrayData;

use super::cells::{Cell, Cells};
use super::columns::{ArrowBatch, cells_of};
use super::encoders::{NOT_UTF8, Tokenizer};
use crate::error::Place;
use crate::example::{ClassKind, ClassName, Fault, Parsed};
use crate::{Error, Result};

/// The column at fault, and the cause.
pub type CellError = (String, String);

/// The features of some rows.
pub trait Rows: Send + Sync {
    /// Adds the runs of one row: those of its shared columns, or of the others.
    fn encode(
        &self,
        row: usize,
        shared: bool,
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
    fn encode(
        &self,
        _: usize,
        _: bool,
        _: &mut Tokenizer,
        _: &mut Parsed,
    ) -> Result<(), CellError> {
        Ok(())
    }
}

/// A value for each row.
#[derive(Clone)]
pub enum Values {
    /// In the table's column of this name.
    Column(String),
    /// In an array of its own, which messages call by this name.
    Array(String, ArrayData),
}

impl Values {
    /// The name used in messages.
    pub fn name(&self) -> &str {
        let (Self::Column(name) | Self::Array(name, _)) = self;
        name
    }
}

/// The labels of a table.
#[derive(Clone)]
pub enum Labels {
    /// There are none.
    None,
    /// A class per row.
    Classes(Values),
    /// A number per row: a regression target, or a candidate's cost.
    Numbers(Values),
    /// A cost for each of these classes, in one list column or in a column each.
    Costs(Vec<ClassName>, Vec<Values>),
}

impl Labels {
    /// Where the labels are.
    pub fn values(&self) -> &[Values] {
        match self {
            Self::None => &[],
            Self::Classes(values) | Self::Numbers(values) => std::slice::from_ref(values),
            Self::Costs(_, values) => values,
        }
    }
}

/// [`Values`] bound to one partition.
pub struct RowValues {
    pub name: String,
    cells: Cells,
    /// The table's row number of the first cell.
    first_row: u64,
}

impl RowValues {
    pub fn new(values: &Values, batch: Option<&ArrowBatch>, rows: &Range<u64>) -> Result<Self> {
        let (array, first_row) = match (values, batch) {
            (Values::Array(_, array), _) => (array, 0),
            (Values::Column(name), Some(batch)) => (batch.column(name, 0, rows.start)?, rows.start),
            (Values::Column(name), None) => {
                return Err(Error::data(
                    Place::default(),
                    format!("an array has no column '{name}'"),
                ));
            }
        };
        let (name, cells) = (values.name().to_owned(), cells_of(values.name(), array, rows.start)?);
        if first_row + (cells.count() as u64) < rows.end {
            return Err(unequal_lengths(
                &name,
                cells.count() as u64,
                format!("at least {}", rows.end),
            ));
        }
        Ok(Self { name, cells, first_row })
    }

    #[inline]
    pub fn get(&self, row: u64) -> Cell<'_> {
        self.cells.get((row - self.first_row) as usize)
    }

    pub fn fault(&self, row: u64, cause: String) -> Fault {
        Fault { place: row, column: Some(self.name.clone()), cause }
    }

    /// A number that may not be missing.
    #[inline]
    fn number(&self, row: u64, what: &str) -> Result<f32, Fault> {
        let number = self.get(row).number().map_err(|cause| self.fault(row, cause))?;
        number.ok_or_else(|| self.fault(row, format!("found null or NaN; expected {what}")))
    }
}

pub fn unequal_lengths(name: &str, values: u64, rows: String) -> Error {
    let cause = format!("inconsistent numbers of rows; it has {values}, the features have {rows}");
    Error::data(Place::in_column(name, None), cause)
}

/// Rows that lie together in memory.
pub struct Partition<'a> {
    /// Their numbers in the whole table.
    pub rows: Range<u64>,
    pub features: Box<dyn Rows + 'a>,
    pub labels: Vec<RowValues>,
    pub weights: Option<RowValues>,
    pub groups: Option<RowValues>,
}

/// The partition that holds `row`.
#[inline]
pub fn partition_of<'p, 'a>(partitions: &'p [Arc<Partition<'a>>], row: u64) -> &'p Partition<'a> {
    &partitions[partitions.partition_point(|partition| partition.rows.end <= row)]
}

/// Builds the examples of one job.
pub struct Builder<'p, 'a> {
    partitions: &'p [Arc<Partition<'a>>],
    labels: &'p Labels,
    /// The code of each class of a cost table.
    codes: Vec<i64>,
    tokenizer: Tokenizer,
    pub out: Parsed,
}

impl<'p, 'a> Builder<'p, 'a> {
    pub fn new(partitions: &'p [Arc<Partition<'a>>], labels: &'p Labels, mut out: Parsed) -> Self {
        let classes = if let Labels::Costs(classes, _) = labels { &classes[..] } else { &[] };
        out.class_kind = classes.first().map_or(ClassKind::Integer, ClassName::kind);
        let code = |class: &ClassName| match class {
            ClassName::Boolean(value) => i64::from(*value),
            ClassName::Integer(value) => *value,
            ClassName::Text(text) => out.text_class(text.as_bytes()),
        };
        Self {
            partitions,
            labels,
            codes: classes.iter().map(code).collect(),
            tokenizer: Tokenizer::default(),
            out,
        }
    }

    /// Adds one row as an example.
    #[inline]
    pub fn row(&mut self, row: u64) {
        let partition = partition_of(self.partitions, row);
        let built = self.label(partition, row).and_then(|()| self.line(partition, row, false));
        self.close(built, partition, row);
    }

    /// Adds some rows as the candidates of one example.
    pub fn group(&mut self, rows: Range<u64>) {
        let (partitions, first) = (self.partitions, rows.start);
        let leader = partition_of(partitions, first);
        let shared = leader.features.shared_cells((first - leader.rows.start) as usize);
        let built = self.line(leader, first, true).and_then(|()| {
            rows.into_iter().try_for_each(|row| {
                let partition = partition_of(partitions, row);
                let own = partition.features.shared_cells((row - partition.rows.start) as usize);
                if let Some(column) = first_difference(&shared, &own) {
                    let cause = format!("a shared column must be the same throughout a group, but it differs from row {first}");
                    return Err(Fault { place: row, column: Some(column.into()), cause });
                }
                let cost = partition.labels.first().map_or(Ok(f32::NAN), |costs| costs.number(row, "a cost"))?;
                self.out.push_label((row - first) as i64 + 1, cost);
                self.line(partition, row, false)
            })
        });
        self.close(built, leader, first);
    }

    #[inline]
    fn close(&mut self, built: Result<(), Fault>, partition: &Partition, row: u64) {
        let weight = built.and_then(|()| {
            let Some(weights) = &partition.weights else { return Ok(1.0) };
            match weights.number(row, "a weight")? {
                weight if weight < 0.0 => Err(weights
                    .fault(row, format!("found negative weight {weight}; expected 0 or more"))),
                weight => Ok(weight),
            }
        });
        match weight {
            Ok(weight) => self.out.end_example(row, weight, 0.0),
            Err(fault) => self.out.reject(fault),
        }
    }

    #[inline]
    fn line(&mut self, partition: &Partition, row: u64, shared: bool) -> Result<(), Fault> {
        let encoded = partition.features.encode(
            (row - partition.rows.start) as usize,
            shared,
            &mut self.tokenizer,
            &mut self.out,
        );
        encoded.map_err(|(column, cause)| Fault { place: row, column: Some(column), cause })?;
        self.out.end_line(b"");
        Ok(())
    }

    #[inline]
    fn label(&mut self, partition: &Partition, row: u64) -> Result<(), Fault> {
        let Some(side) = partition.labels.first() else { return Ok(()) };
        match self.labels {
            Labels::None => {}
            Labels::Numbers(_) => self.out.push_label(0, side.number(row, "a number")?),
            Labels::Classes(_) => {
                let class = self.class(side.get(row)).map_err(|cause| side.fault(row, cause))?;
                self.out.push_label(class, f32::NAN);
            }
            Labels::Costs(..) => self.costs(&partition.labels, row)?,
        }
        Ok(())
    }

    #[inline]
    fn class(&mut self, cell: Cell) -> Result<i64, String> {
        let (kind, code) = match cell {
            Cell::Boolean(value) => (ClassKind::Boolean, i64::from(value)),
            Cell::Integer(value) if i64::try_from(value).is_ok() => {
                (ClassKind::Integer, value as i64)
            }
            Cell::Float(value) if value.fract() == 0.0 && value.abs() <= 2f64.powi(53) => {
                (ClassKind::Integer, value as i64)
            }
            Cell::Float(value) if value.is_finite() => {
                return Err(format!(
                    "Unknown label type: found {value}; expected a class, not a continuous number"
                ));
            }
            Cell::Text(text) if std::str::from_utf8(text).is_err() => return Err(NOT_UTF8.into()),
            Cell::Text(_) => (ClassKind::Text, 0),
            _ => {
                return Err(format!(
                    "found {}; expected a class: a string, integer or boolean",
                    cell.describe()
                ));
            }
        };
        if kind != self.out.class_kind && !self.out.classes.is_empty() {
            return Err(format!(
                "found {}; expected the type that earlier labels have",
                cell.describe()
            ));
        }
        self.out.class_kind = kind;
        Ok(if let Cell::Text(text) = cell { self.out.text_class(text) } else { code })
    }

    fn costs(&mut self, sides: &[RowValues], row: u64) -> Result<(), Fault> {
        let Self { codes, out, .. } = self;
        let mut push = |side: &RowValues, code: i64, cell: Cell| {
            let cost = cell.number().map_err(|cause| side.fault(row, cause))?;
            cost.inspect(|&cost| out.push_label(code, cost));
            Ok(())
        };
        match (sides, sides[0].get(row)) {
            ([side], Cell::List(items, range)) if range.len() == codes.len() => {
                codes
                    .iter()
                    .zip(range)
                    .try_for_each(|(&code, item)| push(side, code, items.get(item)))?;
            }
            _ if sides.len() == codes.len() => {
                codes
                    .iter()
                    .zip(sides)
                    .try_for_each(|(&code, side)| push(side, code, side.get(row)))?;
            }
            (_, cell) => {
                return Err(sides[0].fault(
                    row,
                    format!("found {}; expected a list of {} costs", cell.describe(), codes.len()),
                ));
            }
        }
        if out.open_labels().is_empty() {
            return Err(sides[0].fault(
                row,
                "every cost is null or NaN; expected at least one allowed class".into(),
            ));
        }
        Ok(())
    }
}

/// The first column in which two rows' cells differ.
fn first_difference<'c>(a: &[(&'c str, Cell)], b: &[(&'c str, Cell)]) -> Option<&'c str> {
    let lacking = |from: &[(&'c str, Cell)], within: &[(&'c str, Cell)]| {
        let absent = |(name, cell): &&(&str, Cell)| {
            !within.iter().any(|(other, same)| other == name && cell.same_as(same))
        };
        from.iter().find(absent).map(|(name, _)| *name)
    };
    lacking(a, b).or_else(|| if a.len() == b.len() { None } else { lacking(b, a) })
}
