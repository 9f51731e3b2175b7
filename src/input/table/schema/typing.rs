//! Choosing each column's type and spelling (decimal mark, unit, date order) from its evidence.

use arrow_data::ArrayData;
use foldhash::HashMap;
use serde::Deserialize;

use super::evidence::{Evidence, ExampleCell};
use super::numbers::plain;
use super::{Cast, Mark, Order, Spelling};
use crate::error::{Place, quote};
use crate::input::table::cells::{Cell, Cells, holds_text};
use crate::input::table::{ArrowBatch, Column, Encoding, Kind, Scalar};
use crate::{Error, Result};

/// For a trained column, scanning stops once the spelling is clear, checked every this many rows.
const CHECK_EVERY: usize = 256;

/// What is known about an input's spelling before any cell is read.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Hints {
    /// The decimal mark that the user gave, for numbers such as `1.400`.
    pub decimal: Option<Mark>,
    /// The order that the user gave, for dates such as `01/02/2024`.
    pub order: Option<Order>,
    /// Whether the input is a file. Only then may its date order differ from that in training,
    /// since a single row often cannot show the order.
    pub is_file: bool,
    /// The file's delimiter. Spreadsheets use `;` where the decimal mark is a comma.
    pub delimiter: Option<char>,
    /// The spellings of columns that have been scanned whole already. Those that the model does not
    /// know are labels or weights, and so numbers.
    pub spellings: HashMap<String, Spelling>,
}

/// Gathers evidence from the batches of one input.
#[derive(Default)]
pub struct Typing {
    hints: Hints,
    evidence: HashMap<String, Evidence>,
    /// Whether any numeric column has shown a decimal point, and a decimal comma.
    marks: [bool; 2],
    /// The same, counting only marks that differ from their column's in training.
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

fn starts_with_year(text: &[u8]) -> bool {
    matches!(text, [_, _, b'0'..=b'9', b'0'..=b'9', b'-', ..])
}

fn only(marks: [bool; 2]) -> Option<Mark> {
    (marks[0] != marks[1]).then_some(if marks[0] { Mark::Point } else { Mark::Comma })
}

impl Typing {
    pub fn new(hints: Hints) -> Self {
        Self { hints, ..Self::default() }
    }

    /// Gathers evidence from the string columns of a batch, which starts at `first_row`.
    pub fn observe_batch(&mut self, columns: &[Column], batch: &ArrowBatch, first_row: u64) {
        for (at, column) in columns.iter().enumerate() {
            if let Some(array) =
                batch.find(&column.name, at).filter(|own| holds_text(own.data_type()))
            {
                self.observe(column, array, first_row);
            }
        }
    }

    /// Whether the strings of a column may say anything about how to read them.
    fn needs_evidence(column: &Column, is_file: bool) -> bool {
        match known_scalar(column) {
            None | Some(Scalar::Text) => column.kind.is_none(),
            Some(Scalar::Number) => column.encoding != Some(Encoding::Category),
            Some(Scalar::Moment) => is_file || column.spelling.order.is_none(),
            Some(_) => false,
        }
    }

    /// Whether a string is read without evidence, as long as the others in its row are too.
    pub fn is_as_in_training(column: &Column, text: &str) -> bool {
        match known_scalar(column) {
            _ if !Self::needs_evidence(column, false) => true,
            Some(Scalar::Number) => {
                column.spelling.decimal.is_none() && plain(text.as_bytes()).is_some()
            }
            _ => starts_with_year(text.as_bytes()),
        }
    }

    /// Gathers evidence from one array. One of an unsupported type is reported later, not here.
    pub fn observe(&mut self, column: &Column, array: &ArrayData, first_row: u64) {
        if !Self::needs_evidence(column, self.hints.is_file)
            || self.hints.spellings.contains_key(&column.name)
        {
            return;
        }
        let Some(cells) = Cells::new(array) else { return };
        let evidence = self.evidence.entry(column.name.clone()).or_default();
        evidence.are_categories |= cells.is_dictionary();
        let is_trained = column.kind.is_some();
        for row in cells.filled().flatten() {
            let is_settled =
                || evidence.marks.decimal().is_some() || evidence.orders.order().is_some();
            if evidence.is_surely_text() || (is_trained && row % CHECK_EVERY == 0 && is_settled()) {
                break;
            }
            match cells.get(row) {
                // Where the type is known, a date that starts with its year says nothing more.
                Cell::Text(text) if is_trained && starts_with_year(text) => {}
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
        let ambiguous = |(row, cell): &ExampleCell, cause: &str| {
            let cause = format!("found {}, {cause}", quote(cell.as_bytes()));
            Error::data(Place::in_column(&column.name, Some(*row)), cause)
        };
        match scalar {
            Some(Scalar::Number) if !is_category => {
                let decimal = self
                    .decimal(column, evidence)
                    .map_err(|own| ambiguous(own, AMBIGUOUS_NUMBER))?;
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
                    return Err(ambiguous(example, AMBIGUOUS_DATE));
                }
            }
            Some(Scalar::Text) => spelling.codes = evidence.codes(),
            _ => {}
        }
        Ok((scalar, spelling))
    }

    pub fn has_seen(&self, column: &Column) -> bool {
        self.evidence.contains_key(&column.name)
    }

    /// The time zone that fits the offsets in a column's strings.
    pub fn zone(&self, column: &Column) -> Option<String> {
        self.evidence.get(&column.name)?.offsets.zone()
    }

    /// The decimal mark, and whether the other mark separates thousands; `None` keeps the column's
    /// spelling. The error is a cell that stays ambiguous.
    fn decimal<'e>(
        &self,
        column: &Column,
        evidence: &'e Evidence,
    ) -> Result<Option<(Mark, bool)>, &'e ExampleCell> {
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

    /// The type, spelling and cast by which to read cells of the type `found`. `None` if they are
    /// all missing.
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

const AMBIGUOUS_NUMBER: &str = "whose mark may be for decimals or for thousands, and no cell tells \
    which. Give the decimal mark: Curve(decimal=',') or '.' in overrides, read_table(path, \
    decimal=...), or in the shell --decimal_comma or --decimal_point";
const AMBIGUOUS_DATE: &str = "which may have the day or the month first, or the year, and no cell tells \
    which. Give the order: Time(order='dmy'), 'mdy' or 'ymd' in overrides, read_table(path, \
    order=...), or in the shell --date_order. If these are no dates, declare a Category(), or give --category";
