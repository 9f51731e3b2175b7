//! Statistics of the strings in one column, and the type inferred from them.

use std::hash::BuildHasher;

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};

use super::numbers::{DIGITS_OF_I64, Numeral, is_currency, plain};
use super::times::{DAY, Date, ParsedTime, duration};
use super::zones::Offsets;
use super::{Codes, Mark, Order, words};
use crate::input::table::Scalar;
use crate::input::table::cells::Cell;

/// Up to this many distinct values work well as categories: `2`, `3`, `5more`, or `36 months`.
const FEW_VALUES: usize = 20;
/// A column with stray words stays numeric if it has this many distinct values per distinct word.
const VALUES_PER_WORD: usize = 10;
/// Distinct values are counted up to here.
const MOST_COUNTED: usize = 500;
/// A column is text if it starts with more than this many words and nothing else.
const WORDS_PROVING_TEXT: u64 = 2000;
/// This many distinct cells such as `V45` among numbers are no typos, so the column holds codes.
/// Among whole numbers, one is enough.
const FEWEST_CODES: u64 = 3;
/// This many amounts in other units are no typos, so the column is text.
const FEWEST_IN_OTHER_UNITS: u64 = 5;
/// A longer run of digits does not fit 64 bits, and is a key.
const MOST_DIGITS: usize = 20;

/// A row number and its cell, to show in a message.
pub type ExampleCell = (u64, String);

/// Counts the cells of one type, and their distinct values.
#[derive(Default)]
struct Tally {
    cells: u64,
    distinct: HashSet<u64>,
}

impl Tally {
    /// Counts a value if it has been seen before, which saves parsing it again.
    #[inline]
    fn recurs(&mut self, value: &str) -> bool {
        let recurs =
            self.cells > 0 && self.distinct.contains(&FixedState::default().hash_one(value));
        self.cells += u64::from(recurs);
        recurs
    }

    #[inline]
    fn add(&mut self, value: impl std::hash::Hash) {
        self.cells += 1;
        if self.distinct.len() < MOST_COUNTED {
            self.distinct.insert(FixedState::default().hash_one(value));
        }
    }
}

/// Evidence for the decimal mark. Each array is indexed by [`Mark`]: point, then comma.
#[derive(Default)]
pub struct Marks {
    /// The cells that can be read only with this decimal mark.
    decisive: [u64; 2],
    /// Whether this mark separates thousands in some cell, or may.
    pub groups: [bool; 2],
    /// The first cell such as `1.400`, in which this mark may be for decimals or thousands.
    pub ambiguous: [Option<ExampleCell>; 2],
    has_hundreds: bool,
    has_padded_fraction: bool,
}

impl Marks {
    pub fn decimal(&self) -> Option<Mark> {
        let [point, comma] = self.decisive;
        (point + comma > 0).then_some(if comma > point { Mark::Comma } else { Mark::Point })
    }

    /// With `950` beside `1.400`, the mark is for thousands: a format that pads the decimals of
    /// one number with zeros would have written `950.000`.
    pub fn suggest_thousands(&self) -> bool {
        self.has_hundreds && self.has_padded_fraction
    }
}

/// Evidence for the order of day, month and year, from dates that do not start with `2024`.
#[derive(Default)]
pub struct Orders {
    /// The number of valid dates when read as day-month-year, month-day-year and year-month-day.
    valid: [u64; 3],
    /// The values seen in the first and in the last part, as bit sets.
    ends: [u128; 2],
    /// The first cell that is a different day in different orders.
    pub ambiguous: Option<ExampleCell>,
}

impl Orders {
    const ALL: [Order; 3] = [Order::Dmy, Order::Mdy, Order::Ymd];

    /// The one order that fits best, if there is one.
    pub fn order(&self) -> Option<Order> {
        let mut valid = self.valid;
        // `31-12-24` is also a day in 2031, but a column has more different days than years.
        if self.ends[0].count_ones() > self.ends[1].count_ones()
            && valid[2] <= valid[0].max(valid[1])
        {
            valid[2] = 0;
        }
        let most = valid.into_iter().max().filter(|&most| most > 0)?;
        let mut best = Self::ALL.into_iter().zip(valid).filter(|own| own.1 == most);
        best.next().filter(|_| best.next().is_none()).map(|own| own.0)
    }
}

/// The strings of one column so far.
#[derive(Default)]
pub struct Evidence {
    booleans: Tally,
    numbers: Tally,
    moments: Tally,
    clocks: Tally,
    words: Tally,
    /// The distinct ones among the words that are letters and digits, such as `V45`.
    code_words: u64,
    /// The numbers that have a unit, by unit.
    units: HashMap<String, u64>,
    /// The numbers other than 0 that have none.
    without_unit: u64,
    /// The fewest and the most digits of the cells that have nothing else.
    widths: Option<[usize; 2]>,
    has_leading_zero: bool,
    has_fraction: bool,
    /// Whether some date cannot be a version number, as `1.12.10` can.
    has_sure_date: bool,
    /// Whether the strings came as a dictionary, which is how frames store categories.
    pub are_categories: bool,
    pub marks: Marks,
    pub orders: Orders,
    pub offsets: Offsets,
}

impl Evidence {
    /// Takes the next cell. A column may have numbers in some batches and strings in others.
    #[inline]
    pub fn add(&mut self, cell: Cell, row: u64) {
        match cell {
            Cell::Text(text) if self.add_plain_number(text) => {}
            Cell::Text(text) => self.add_text(words::trimmed(&String::from_utf8_lossy(text)), row),
            Cell::Boolean(value) => self.booleans.add(value),
            Cell::Integer(value) => self.add_text(&value.to_string(), row),
            Cell::Float(value) if value.fract() == 0.0 => self.add_text(&value.to_string(), row),
            Cell::Float(value) => {
                self.numbers.add(value.to_bits());
                (self.has_fraction, self.without_unit) = (true, self.without_unit + 1);
            }
            _ => {}
        }
    }

    /// The fast path for `12` and `1.5`. Returns false for other text, and for the first `1.400`.
    #[inline]
    fn add_plain_number(&mut self, text: &[u8]) -> bool {
        let digits = text.strip_prefix(b"-").unwrap_or(text);
        let whole = digits.iter().take_while(|own| own.is_ascii_digit()).count();
        match &digits[whole..] {
            [] if whole > 0 => self.add_digits(digits),
            [b'.', fraction @ ..] if whole > 0 && fraction.iter().all(u8::is_ascii_digit) => {
                if fraction.len() != 3 || whole > 3 || digits[0] == b'0' {
                    self.marks.decisive[0] += 1;
                } else if self.marks.ambiguous[0].is_none() {
                    return false;
                }
                self.marks.has_padded_fraction |= fraction.ends_with(b"0");
                self.has_fraction |= fraction.iter().any(|&own| own != b'0');
            }
            _ => return false,
        }
        self.without_unit += u64::from(digits != b"0");
        self.numbers.add(text);
        true
    }

    #[inline]
    fn add_digits(&mut self, digits: &[u8]) {
        let [fewest, most] = self.widths.get_or_insert([digits.len(); 2]);
        (*fewest, *most) = (digits.len().min(*fewest), digits.len().max(*most));
        self.has_leading_zero |= matches!(digits, [b'0', _, ..]);
        self.marks.has_hundreds |= digits.len() == 3;
    }

    fn add_text(&mut self, text: &str, row: u64) {
        if self.add_plain_number(text.as_bytes()) {
        } else if let Some(value) = words::boolean(text) {
            self.booleans.add(value);
        } else if self.words.recurs(text) {
        } else if let Some(written) = ParsedTime::parse(text) {
            self.add_time(written, text, row);
        } else if words::is_missing(text) {
        } else if duration(text).is_some() {
            self.numbers.add(text);
            self.has_fraction = true;
        } else if is_address_or_seat(text) || !self.add_number(text, row) {
            let has = |test: fn(&u8) -> bool| text.as_bytes().iter().any(test);
            let starts_with_letter = text.starts_with(|own: char| own.is_ascii_alphabetic());
            let is_code =
                has(u8::is_ascii_digit) && (starts_with_letter || has(u8::is_ascii_uppercase));
            self.code_words += u64::from(is_code && !text.contains(' '));
            self.words.add(text);
        }
    }

    fn add_number(&mut self, text: &str, row: u64) -> bool {
        let Some(numeral) = Numeral::parse(text) else {
            // Infinity, or very many decimals.
            return plain(text.as_bytes()).inspect(|_| self.numbers.add(text)).is_some();
        };
        let marks = &mut self.marks;
        match [Mark::Point, Mark::Comma].map(|mark| numeral.value(mark).is_some()) {
            [false, false] => return false,
            [true, true] => {
                if let Some(mark) = numeral.ambiguous_mark() {
                    marks.ambiguous[mark as usize].get_or_insert_with(|| (row, text.into()));
                    marks.groups[mark as usize] = true;
                    marks.has_padded_fraction |= numeral.body().ends_with(b"0");
                } else {
                    marks.has_hundreds |= numeral.body().len() == 3;
                }
            }
            [is_point, _] => {
                let decimal = if is_point { Mark::Point } else { Mark::Comma };
                marks.decisive[decimal as usize] += 1;
                marks.groups[decimal.other() as usize] |= numeral.has(decimal.other());
            }
        }
        self.has_fraction |= !numeral.body().iter().all(u8::is_ascii_digit);
        if numeral.unit.is_empty() {
            self.without_unit += 1;
        } else if let Some(count) = self.units.get_mut(numeral.unit) {
            *count += 1;
        } else if self.units.len() < FEW_VALUES {
            self.units.insert(numeral.unit.into(), 1);
        } else {
            return false;
        }
        self.numbers.add(text);
        true
    }

    fn add_time(&mut self, written: ParsedTime, text: &str, row: u64) {
        let Some(date) = written.date else { return self.clocks.add(text) };
        self.moments.add(text);
        let is_small = |part: &str| part.len() <= 2 && !part.starts_with('0');
        self.has_sure_date = self.has_sure_date || !text.split('.').all(is_small);
        let (orders, days) = (&mut self.orders, Orders::ALL.map(|order| date.days(order)));
        let mut readings = days.into_iter().flatten();
        let first = readings.next().unwrap_or_default();
        if let Date::Unordered([start, _, end]) = date {
            orders.valid.iter_mut().zip(days).for_each(|(n, own)| *n += u64::from(own.is_some()));
            orders.ends[0] |= 1 << (start.value % 100);
            orders.ends[1] |= 1 << (end.value % 100);
        }
        if readings.any(|other| other != first) {
            orders.ambiguous.get_or_insert_with(|| (row, text.into()));
        } else if let Some(offset) = written.offset {
            self.offsets.add(first * DAY + written.seconds - offset, offset);
        }
    }

    fn filled(&self) -> u64 {
        let tallies = [&self.booleans, &self.numbers, &self.moments, &self.clocks, &self.words];
        tallies.iter().map(|tally| tally.cells).sum()
    }

    /// Whether no further cell could make it anything but text.
    #[inline]
    pub fn is_surely_text(&self) -> bool {
        let kinds = self.words.distinct.len();
        kinds > MOST_COUNTED / VALUES_PER_WORD
            || (kinds > 1
                && self.words.cells > WORDS_PROVING_TEXT
                && self.words.cells == self.filled())
    }

    /// The commonest unit, or the first by name among equals.
    pub fn unit(&self) -> Option<&str> {
        let commonest = self.units.iter().max_by_key(|(unit, n)| (**n, std::cmp::Reverse(*unit)));
        let (unit, &count) = commonest?;
        (is_currency(unit) || count > self.without_unit).then_some(unit)
    }

    /// How its whole numbers are written, if it has any numbers.
    pub fn codes(&self) -> Option<Codes> {
        match self.widths.filter(|_| self.has_leading_zero) {
            Some([fewest, most]) if fewest == most && most <= Codes::MOST_PADDED as usize => {
                Some(Codes::Padded(most as u32))
            }
            Some(_) => Some(Codes::Ragged),
            None => (self.without_unit > 0 || self.widths.is_some()).then_some(Codes::Plain),
        }
    }

    /// Whether its numbers are amounts in one unit, and not codes or a mix such as `5 kg`, `300 g`.
    fn has_amounts(&self) -> bool {
        let unit = self.unit();
        let is_money = unit.is_none_or(is_currency);
        let in_others = self.units.iter().filter(|own| Some(&own.0[..]) != unit).map(|own| own.1);
        let other_units = in_others.sum::<u64>() + if is_money { 0 } else { self.without_unit };
        let has_keys = self.widths.is_some_and(|[_, most]| most > MOST_DIGITS);
        let is_varied = self.numbers.distinct.len() > FEW_VALUES;
        !(self.has_leading_zero || has_keys)
            && (is_money || unit == Some("%") || is_varied)
            && (other_units == 0 || (is_varied && other_units < FEWEST_IN_OTHER_UNITS))
    }

    /// Whether it has nothing but whole numbers as programs write them.
    pub fn has_only_integers(&self) -> bool {
        self.numbers.cells == self.filled()
            && self.has_amounts()
            && self.widths.is_none_or(|[_, most]| most <= DIGITS_OF_I64)
            && !self.has_fraction
            && self.units.is_empty()
    }

    /// What it holds; `None` if every cell is missing.
    ///
    /// Numbers or dates with a few words among them keep their type. Those cells are then errors,
    /// where as text the whole column would silently be useless.
    pub fn scalar(&self) -> Option<Scalar> {
        let filled = Some(self.filled()).filter(|&filled| filled > 0)?;
        let typed = [
            (Scalar::Boolean, &self.booleans),
            (Scalar::Number, &self.numbers),
            (Scalar::Moment, &self.moments),
            (Scalar::Clock, &self.clocks),
        ];
        let (scalar, most) = typed.into_iter().max_by_key(|own| own.1.cells)?;
        let kinds = typed.iter().map(|own| own.1.distinct.len()).sum::<usize>();
        let other_kinds = kinds + self.words.distinct.len() - most.distinct.len();
        let others = filled - most.cells;
        let are_codes = self.code_words >= FEWEST_CODES
            || (scalar == Scalar::Number
                && !self.has_fraction
                && self.code_words == other_kinds as u64);
        let has_few_others = most.cells >= others
            && most.distinct.len() > FEW_VALUES.max(VALUES_PER_WORD * other_kinds)
            && !are_codes;
        let has_one_typo = others == 1 && 2 * most.distinct.len() > FEW_VALUES && !are_codes;
        let fits = match scalar {
            Scalar::Boolean => others == 0,
            Scalar::Number if !self.has_amounts() => false,
            Scalar::Moment if !self.has_sure_date && self.orders.order() != Some(Order::Dmy) => {
                false
            }
            _ => others == 0 || has_few_others || has_one_typo,
        };
        Some(if fits { scalar } else { Scalar::Text })
    }
}

/// Whether a cell such as `192.168.100.101` or `12A` is only by chance a number.
fn is_address_or_seat(text: &str) -> bool {
    let is_address =
        text.split('.').count() == 4 && text.split('.').all(|own| own.parse::<u8>().is_ok());
    is_address || matches!(text.as_bytes(), [.., b'0'..=b'9', b'A'..=b'Z'])
}
