//! From the evidence of an input's columns to the type and spelling by which each is read.

use arrow_data::ArrayData;
use foldhash::HashMap;
use serde::Deserialize;

use super::evidence::{Evidence, Example};
use super::{Cast, Mark, Order, Spelling};
use crate::error::{Place, quote};
use crate::input::table::cells::{Cell, Cells, holds_text};
use crate::input::table::{ArrowBatch, Column, Encoding, Kind, Scalar};
use crate::{Error, Result};

/// A trained column's spelling is looked for in so many cells at a time, until it shows.
const STRIP: usize = 256;

/// What is known about an input's spelling before any cell is read.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hints {
    /// The user's word on numbers such as `1.400`.
    pub decimal: Option<Mark>,
    /// The user's word on dates such as `01/02/2024`.
    pub order: Option<Order>,
    /// One program wrote a whole file, so its dates may have another order than in training.
    /// Among rows that come one by one, a change of order could not be noticed in every row.
    pub is_file: bool,
    /// Where decimals have commas, spreadsheets separate cells with semicolons.
    pub delimiter: Option<char>,
    /// Those of the columns that have been looked at as a whole already. Any among them that the
    /// model does not know are labels or weights, and so numbers.
    pub spellings: HashMap<String, Spelling>,
}

/// Gathers evidence from the batches of one input.
#[derive(Default)]
pub struct Typing {
    hints: Hints,
    evidence: HashMap<String, Evidence>,
    /// The decimal marks that its columns of numbers have shown.
    marks: [bool; 2],
    /// Those among them that their column did not have in training.
    new_marks: [bool; 2],
}

/// The type that a column has, or that its declared encoding calls for.
fn known_scalar(column: &Column) -> Option<Scalar> {
    match (column.kind, &column.encoding) {
        (Some(Kind::One(scalar)), _) => Some(scalar),
        (None, Some(Encoding::Text(_) | Encoding::Words)) => Some(Scalar::Text),
        _ => None,
    }
}

fn only(marks: [bool; 2]) -> Option<Mark> {
    (marks[0] != marks[1]).then_some(if marks[0] { Mark::Point } else { Mark::Comma })
}

impl Typing {
    /// For an input that has shown nothing yet.
    pub fn new(hints: Hints) -> Self {
        Self { hints, ..Self::default() }
    }

    /// Takes the strings among these columns of a batch, which starts at `first_row`.
    pub fn observe_batch(&mut self, columns: &[Column], batch: &ArrowBatch, first_row: u64) {
        for (at, column) in columns.iter().enumerate() {
            if let Some(array) =
                batch.find(&column.name, at).filter(|own| holds_text(own.data_type()))
            {
                self.observe(column, array, first_row);
            }
        }
    }

    /// Takes some cells of one column. An array that cannot be read is left for others to refuse.
    pub fn observe(&mut self, column: &Column, array: &ArrayData, first_row: u64) {
        let needs_evidence = match known_scalar(column) {
            None | Some(Scalar::Text) => column.kind.is_none(),
            Some(Scalar::Number) => column.encoding != Some(Encoding::Category),
            Some(Scalar::Moment) => self.hints.is_file || column.spelling.order.is_none(),
            Some(_) => false,
        };
        if !needs_evidence || self.hints.spellings.contains_key(&column.name) {
            return;
        }
        let Some(cells) = Cells::new(array) else { return };
        let evidence = self.evidence.entry(column.name.clone()).or_default();
        evidence.are_categories |= cells.is_dictionary();
        let is_trained = column.kind.is_some();
        for row in cells.filled().flatten() {
            let is_settled =
                || evidence.marks.decimal().is_some() || evidence.orders.order().is_some();
            if evidence.is_surely_text() || (is_trained && row % STRIP == 0 && is_settled()) {
                break;
            }
            match cells.get(row) {
                // Where the type is known, a date that starts with its year says nothing more.
                Cell::Text([_, _, b'0'..=b'9', b'0'..=b'9', b'-', ..]) if is_trained => {}
                cell => evidence.add(cell, first_row + row as u64),
            }
        }
        if let Some(mark) = evidence.marks.decimal()
            && (is_trained || evidence.scalar() == Some(Scalar::Number))
        {
            self.marks[mark as usize] = true;
            self.new_marks[mark as usize] |= mark != column.spelling.decimal.unwrap_or(Mark::Point);
        }
    }

    /// The type and spelling of a column's strings in this input. If all are missing, an untrained
    /// column has no type.
    pub fn typed(&self, column: &Column) -> Result<(Option<Scalar>, Spelling)> {
        let Some(evidence) = self.evidence.get(&column.name) else {
            return Ok(match self.hints.spellings.get(&column.name) {
                Some(spelling) => (known_scalar(column).or(Some(Scalar::Number)), spelling.clone()),
                None => (known_scalar(column), column.spelling.clone()),
            });
        };
        let is_category = match &column.encoding {
            None => evidence.are_categories,
            Some(encoding) => *encoding == Encoding::Category,
        };
        let scalar = known_scalar(column).or_else(|| {
            Some(match (&column.encoding, evidence.scalar()?) {
                (_, Scalar::Number) if is_category && evidence.has_only_integers() => {
                    Scalar::Number
                }
                (_, found) if is_category && found != Scalar::Boolean => Scalar::Text,
                (Some(Encoding::Time(_)), found) if found != Scalar::Clock => Scalar::Moment,
                (Some(Encoding::Curve(_) | Encoding::Number), Scalar::Text) => Scalar::Number,
                (_, found) => found,
            })
        });
        let mut spelling = column.spelling.clone();
        let doubt = |(row, cell): &Example, cause: &str| {
            let cause = format!("found {}, {cause}", quote(cell.as_bytes()));
            Error::data(Place::in_column(&column.name, Some(*row)), cause)
        };
        match scalar {
            Some(Scalar::Number) if !is_category => {
                let decimal =
                    self.decimal(column, evidence).map_err(|own| doubt(own, TWO_NUMBERS))?;
                if let Some((mark, has_thousands)) = decimal {
                    // Plain numbers have the default spelling, as if they had not been strings.
                    spelling.decimal = (mark == Mark::Comma || has_thousands).then_some(mark);
                    spelling.has_thousands = has_thousands;
                }
                if column.kind.is_none() {
                    spelling.unit = evidence.unit().map(String::from);
                }
            }
            Some(Scalar::Moment) => {
                let declared = spelling.order.filter(|_| column.kind.is_none());
                let found = declared.or(self.hints.order).or(evidence.orders.order());
                spelling.order = found.or(spelling.order);
                if let (None, Some(example)) = (spelling.order, &evidence.orders.ambiguous) {
                    return Err(doubt(example, TWO_DATES));
                }
            }
            Some(Scalar::Text) => spelling.codes = evidence.codes(),
            _ => {}
        }
        Ok((scalar, spelling))
    }

    /// Whether it has observed any cells of a column.
    pub fn has_seen(&self, column: &Column) -> bool {
        self.evidence.contains_key(&column.name)
    }

    /// The zone that a column's strings show.
    pub fn zone(&self, column: &Column) -> Option<String> {
        self.evidence.get(&column.name)?.offsets.zone()
    }

    /// The decimal mark, and whether the other separates thousands; `None` if the column's own
    /// spelling holds. The error is a cell that nothing settles.
    fn decimal<'e>(
        &self,
        column: &Column,
        evidence: &'e Evidence,
    ) -> Result<Option<(Mark, bool)>, &'e Example> {
        let (marks, trained) = (&evidence.marks, &column.spelling);
        let with = |mark: Mark| Ok(Some((mark, marks.groups[mark.other() as usize])));
        if column.kind.is_none() && trained.decimal.is_some() {
            return Ok(None);
        }
        if let Some(mark) = marks.decimal() {
            let is_known = trained.decimal == Some(mark) && trained.has_thousands;
            return if is_known { Ok(None) } else { with(mark) };
        }
        let [point, comma] = &marks.ambiguous;
        let Some(example) = point.as_ref().or(comma.as_ref()) else { return Ok(None) };
        if let Some(mark) = self.hints.decimal.or(only(self.new_marks)) {
            return with(mark);
        }
        if trained.has_thousands || (trained.decimal == Some(Mark::Comma) && point.is_none()) {
            return Ok(None);
        }
        let has_dollars = matches!(evidence.unit(), Some("$" | "£" | "¥" | "₹" | "US$" | "USD"));
        let likely = match (self.hints.delimiter, point.is_some(), marks.suggest_thousands()) {
            _ if point.is_some() && comma.is_some() => None,
            _ if has_dollars => Some(Mark::Point),
            (Some(','), ..) => Some(Mark::Point),
            (Some(';'), true, true) | (Some(';'), false, false) => Some(Mark::Comma),
            (Some(';'), ..) => None,
            (_, true, false) if trained.decimal.is_none() => Some(Mark::Point),
            (_, false, true) => Some(Mark::Point),
            _ => None,
        };
        only(self.marks).or(likely).map_or(Err(example), with)
    }

    /// The type as which some cells of a column are read, and how, unless they have no value.
    /// `found` is their own type.
    pub(in crate::input::table) fn cast(
        &self,
        column: &Column,
        cells: &Cells,
        found: Kind,
    ) -> Result<Option<(Kind, Spelling, Option<Cast>)>> {
        let (Kind::One(from), None | Some(Kind::One(_))) = (found, column.kind) else {
            return Ok(Some((found, column.spelling.clone(), None)));
        };
        let (to, spelling) = match (from, &column.encoding) {
            (Scalar::Text, _) => self.typed(column)?,
            (Scalar::Number, Some(Encoding::Time(_))) if column.kind.is_none() => {
                (Some(Scalar::Moment), column.spelling.clone())
            }
            _ => (known_scalar(column).or(Some(from)), column.spelling.clone()),
        };
        let Some(to) = to else { return Ok(None) };
        let at_column = |cause| Error::data(Place::in_column(&column.name, None), cause);
        let cast = Cast::new(column, cells, (from, to), spelling.clone()).map_err(at_column)?;
        let kind = if cast.is_some() { to } else { from };
        Ok(Some((Kind::One(kind), spelling, cast)))
    }
}

const TWO_NUMBERS: &str = "whose mark may be for decimals or for thousands, and no cell tells \
    which. Give the decimal mark: Curve(decimal=',') or '.' in overrides, read_table(path, \
    decimal=...), or in the shell --decimal_comma or --decimal_point";
const TWO_DATES: &str = "which may have the day or the month first, or the year, and no cell tells \
    which. Give the order: Time(order='dmy'), 'mdy' or 'ymd' in overrides, read_table(path, \
    order=...), or in the shell --date_order. If these are no dates, declare a Category(), or give --category";
