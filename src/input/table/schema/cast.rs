//! Reading a cell as the type of its column.

use super::numbers::{Numeral, is_currency, plain};
use super::times::{DAY, ParsedTime, compact_days, duration};
use super::zones::Zone;
use super::{Codes, Mark, Order, Spelling, words};
use crate::input::table::cells::{Cell, Cells};
use crate::input::table::{Column, Encoding, Scalar};

const ADVICE: &str = "Correct the cell or leave it empty. If the column is not that, train with \
    Category() or Text() for it in overrides, or in the shell with --category or --text";

/// How the cells of one batch become values of their column's type.
pub struct Cast {
    to: Scalar,
    spelling: Spelling,
    /// Whether the column is a category, in which a string among numbers is no error.
    is_category: bool,
    /// The zone that times are converted to. Without one, each keeps its local time.
    zone: Option<Zone>,
    /// Whether the cells are Arrow's timestamps with a zone, which count from UTC.
    are_instants: bool,
}

impl Cast {
    /// `None` if the cells need no cast, or if no cell of their type could be read.
    pub(super) fn new(
        column: &Column,
        cells: &Cells,
        (from, to): (Scalar, Scalar),
        spelling: Spelling,
    ) -> Result<Option<Self>, String> {
        let is_category = column.encoding == Some(Encoding::Category);
        let applies = match (from, to) {
            (Scalar::Text, Scalar::Text) => spelling.codes.is_some(),
            (Scalar::Text, _) | (Scalar::Number, Scalar::Boolean | Scalar::Moment) => true,
            // If training had only words here, numbers are more likely a mistake than new words.
            (Scalar::Number, Scalar::Text) => {
                spelling.codes.is_some() || is_category || column.kind.is_none()
            }
            (Scalar::Moment, Scalar::Moment) => cells.zone().is_some(),
            _ => false,
        };
        if !applies {
            return Ok(None);
        }
        let trained = match &column.encoding {
            Some(Encoding::Time(time)) => time.zone.as_deref(),
            _ => None,
        };
        let of_offsets = (from == Scalar::Text && spelling.offsets_to_utc).then_some("UTC");
        let zone = trained.or(cells.zone()).or(of_offsets).map(Zone::parse).transpose()?;
        Ok(Some(Self { to, spelling, is_category, zone, are_instants: cells.zone().is_some() }))
    }

    pub fn scalar(&self) -> Scalar {
        self.to
    }

    /// Calls `take` with the cell as its column's type, or says why it cannot be read.
    #[inline]
    pub fn read<T>(
        &self,
        cell: Cell,
        take: impl FnOnce(Cell) -> Result<T, String>,
    ) -> Result<T, String> {
        let value = match (self.to, cell) {
            (Scalar::Text, cell) => {
                return match self.code(&cell)? {
                    Some(code) => take(Cell::Text(code.as_bytes())),
                    None => take(cell),
                };
            }
            (_, Cell::Text(text)) => self.parse(text)?,
            (_, cell @ (Cell::Integer(_) | Cell::Float(_))) => self.convert(&cell)?,
            (_, cell) => cell,
        };
        take(value)
    }

    /// Whether the cast leaves this cell's text as it is, so that it may take a fast path.
    #[inline]
    pub fn keeps(&self, cell: &Cell) -> bool {
        self.to == Scalar::Text && matches!(self.code(cell), Ok(None))
    }

    /// The text for a number in a column of text, such as `007` for 7. `None` if nothing changes.
    #[inline]
    fn code(&self, cell: &Cell) -> Result<Option<String>, String> {
        let width = if let Some(Codes::Padded(width)) = self.spelling.codes { width } else { 0 };
        let padded = |digits: &str| match digits.bytes().all(|own| own.is_ascii_digit()) {
            true => format!("{digits:0>0$}", width as usize),
            false => digits.to_owned(),
        };
        let number = match *cell {
            Cell::Text(text) => {
                let text = text.trim_ascii();
                let whole = without_zero_fraction(text)
                    .filter(|whole| whole.len() < text.len().max(width as usize));
                return Ok(whole.map(|whole| padded(&String::from_utf8_lossy(whole))));
            }
            Cell::Integer(value) => value.to_string(),
            Cell::Float(value) => (value + 0.0).to_string(),
            _ => return Ok(None),
        };
        if self.spelling.codes == Some(Codes::Ragged) {
            return Err(format!(
                "found the number {number}; expected a string, since the codes in training had \
                 leading zeros, which a number loses"
            ));
        }
        Ok(Some(padded(&number)))
    }

    /// Casts 0 or 1 to a boolean, 20241231 to a date, or a UTC timestamp to local time.
    fn convert(&self, cell: &Cell) -> Result<Cell<'static>, String> {
        let number = cell.precise_number()?;
        if self.are_instants {
            let offset = self.zone.map_or(0, |zone| zone.offset(number.floor() as i64));
            return Ok(Cell::Float(number + offset as f64));
        }
        let value = match self.to {
            Scalar::Boolean => [0.0, 1.0].contains(&number).then_some(Cell::Boolean(number == 1.0)),
            _ if number.fract() != 0.0 || number >= 1e8 => None,
            _ => compact_days(number as u32).map(|days| Cell::Float((days * DAY) as f64)),
        };
        value.ok_or_else(|| cell.unexpected(&self.expected()))
    }

    #[inline]
    fn parse<'a>(&self, bytes: &'a [u8]) -> Result<Cell<'a>, String> {
        if self.to == Scalar::Number
            && self.spelling.decimal != Some(Mark::Comma)
            && let Some(number) = plain(bytes)
        {
            return Ok(number);
        }
        let text = String::from_utf8_lossy(bytes);
        let text = words::trimmed(&text);
        let value = match self.to {
            Scalar::Number if self.is_category => plain(text.as_bytes()),
            Scalar::Number => self.number(text).or_else(|| duration(text).map(Cell::Float)),
            Scalar::Boolean => words::any_boolean(text).map(Cell::Boolean),
            _ => self.time(text),
        };
        match value {
            Some(value) => Ok(value),
            None if words::is_missing(text) => Ok(Cell::Missing),
            None if self.is_category && self.to == Scalar::Number => Ok(Cell::Text(bytes)),
            None => Err(Cell::Text(bytes).unexpected(&format!("{}. {ADVICE}", self.expected()))),
        }
    }

    fn number(&self, text: &str) -> Option<Cell<'static>> {
        let Spelling { decimal, has_thousands, unit, .. } = &self.spelling;
        let decimal = decimal.unwrap_or(Mark::Point);
        let Some(numeral) = Numeral::parse(text) else { return plain(text.as_bytes()) };
        // A new unit other than a currency is refused: `12%` could mean 12 or 0.12.
        let has_own_unit =
            unit.as_ref().map_or(is_currency(numeral.unit), |own| own == numeral.unit);
        let is_clear = *has_thousands || numeral.ambiguous_mark() != Some(decimal.other());
        numeral.value(decimal).filter(|_| (has_own_unit || numeral.unit.is_empty()) && is_clear)
    }

    fn time(&self, text: &str) -> Option<Cell<'static>> {
        let ParsedTime { date, mut seconds, nanoseconds, offset } = ParsedTime::parse(text)?;
        (date.is_some() == (self.to == Scalar::Moment)).then_some(())?;
        if let Some(date) = date {
            let in_either =
                || date.days(Order::Dmy).filter(|&own| date.days(Order::Mdy) == Some(own));
            seconds +=
                DAY * self.spelling.order.map_or_else(in_either, |order| date.days(order))?;
        }
        if let Some((offset, zone)) = offset.zip(self.zone) {
            seconds += zone.offset(seconds - offset) - offset;
        }
        Some(Cell::Float(seconds as f64 + f64::from(nanoseconds) / 1e9))
    }

    fn expected(&self) -> String {
        let Spelling { decimal, unit, order, .. } = &self.spelling;
        let unit = unit.as_ref().map(|unit| format!(", in {unit}")).unwrap_or_default();
        match (self.to, decimal, order) {
            (Scalar::Boolean, ..) => "true or false".into(),
            (Scalar::Number, Some(Mark::Comma), _) => format!("a number such as 1234,5{unit}"),
            (Scalar::Number, ..) => format!("a number such as 1234.5{unit}"),
            (Scalar::Clock, ..) => "a time of day such as 17:30".into(),
            (_, _, Some(Order::Dmy)) => "a date such as 31/12/2024 or 2024-12-31".into(),
            (_, _, Some(Order::Mdy)) => "a date such as 12/31/2024 or 2024-12-31".into(),
            _ => "a date such as 2024-12-31".into(),
        }
    }
}

/// The `11` of `11` or `11.0`. pandas writes the latter if the column has a missing value.
#[inline]
fn without_zero_fraction(text: &[u8]) -> Option<&[u8]> {
    let sign = usize::from(text.starts_with(b"-"));
    let digits = text[sign..].iter().take_while(|own| own.is_ascii_digit()).count();
    let (whole, rest) = text.split_at(sign + digits);
    (digits > 0 && matches!(rest, b"" | b".0")).then_some(whole)
}
