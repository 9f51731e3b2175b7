//! Numbers as people write them: `1,380.52`, `1.380,52`, `$12`, `12%`, `(5)` or `3 kg`.

use super::Mark;
use super::words::narrow;
use crate::input::table::cells::Cell;

/// Room for the digits of any `f64` that a program prints.
const MOST_BYTES: usize = 64;
/// This many digits always fit an `i64`.
pub const DIGITS_OF_I64: usize = 18;
const MOST_UNIT_CHARACTERS: usize = 6;
const CURRENCIES: [&str; 24] = [
    "US$", "R$", "A$", "C$", "$", "€", "£", "¥", "￥", "₹", "₩", "₽", "₺", "USD", "EUR", "GBP",
    "CHF", "JPY", "CNY", "INR", "CAD", "AUD", "kr", "zł",
];

pub fn is_currency(unit: &str) -> bool {
    CURRENCIES.contains(&unit)
}

/// Parses the common form of a number, such as `-12` or `1.5e3`. NaN is missing.
#[inline]
pub fn plain(text: &[u8]) -> Option<Cell<'static>> {
    let digits = text.strip_prefix(b"-").unwrap_or(text);
    if (1..=DIGITS_OF_I64).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit) {
        let size = digits.iter().fold(0, |size, digit| 10 * size + i64::from(digit - b'0'));
        return Some(Cell::Integer(if digits.len() < text.len() { -size } else { size }.into()));
    }
    let value: f64 = fast_float2::parse(text).ok()?;
    if !text.contains(&b'.')
        && let Ok(whole) = std::str::from_utf8(text).ok()?.parse()
    {
        return Some(Cell::Integer(whole));
    }
    Some(if value.is_nan() { Cell::Missing } else { Cell::Float(value) })
}

/// A number as text whose point cannot be taken for a thousands mark: 1.125 gives `1.1250`.
pub fn unmistakable(number: f64) -> String {
    let text = (number + 0.0).to_string();
    let is_ambiguous = Numeral::parse(&text).is_some_and(|own| own.ambiguous_mark().is_some());
    if is_ambiguous { text + "0" } else { text }
}

/// A number taken apart, before it is known which mark is the decimal one.
pub struct Numeral<'a> {
    is_negative: bool,
    /// Digits, marks and an exponent. A space or apostrophe between digits is `_`.
    body: [u8; MOST_BYTES],
    len: usize,
    /// Empty if it has none.
    pub unit: &'a str,
}

/// Takes a sign off the text, and tells whether it was a minus.
fn take_sign(text: &mut &str) -> Option<bool> {
    // Accountants put a negative amount in brackets.
    if let Some(inner) = text.strip_prefix('(').and_then(|rest| rest.strip_suffix(')')) {
        *text = inner;
        return Some(true);
    }
    let rest = text.strip_prefix(['+', '-', '\u{2212}'])?;
    Some(!std::mem::replace(text, rest).starts_with('+'))
}

fn is_unit(text: &str) -> bool {
    let is_letter = |own: char| own.is_alphabetic() || own == '°';
    let is_word = text.starts_with(is_letter)
        && text.chars().count() <= MOST_UNIT_CHARACTERS
        && text.chars().all(|own| is_letter(own) || matches!(own, '/' | '²' | '³'));
    is_word || text == "%" || is_currency(text)
}

impl<'a> Numeral<'a> {
    pub fn parse(text: &'a str) -> Option<Self> {
        let (mut rest, mut unit) = (text, "");
        let mut sign = take_sign(&mut rest);
        if !rest.starts_with(|own: char| own.is_ascii_digit()) {
            unit = CURRENCIES.iter().find(|own| rest.starts_with(**own)).unwrap_or(&"");
            rest = rest[unit.len()..].trim_start();
            // Accountants write `$ -` for zero.
            rest = if rest == "-" && !unit.is_empty() { "0" } else { rest };
            sign = sign.or_else(|| take_sign(&mut rest));
        }
        let mut numeral =
            Self { is_negative: sign == Some(true), body: [0; MOST_BYTES], len: 0, unit };
        match numeral.take_body(rest)?.trim_start() {
            "" => {}
            "-" if sign.is_none() && numeral.len > 0 => numeral.is_negative = true,
            after if unit.is_empty() && is_unit(after) => numeral.unit = after,
            _ => return None,
        }
        numeral.body().iter().any(u8::is_ascii_digit).then_some(numeral)
    }

    /// Copies the digits, marks and exponent into `body`, and returns the rest of the text.
    fn take_body(&mut self, text: &'a str) -> Option<&'a str> {
        let starts_with_digit = |text: &str| text.starts_with(|own| narrow(own).is_ascii_digit());
        for (at, character) in text.char_indices() {
            let after = &text[at + character.len_utf8()..];
            let byte = match narrow(character) {
                own @ ('0'..='9' | '.' | ',') => own as u8,
                '．' => b'.',
                '，' => b',',
                ' ' | '\'' | '’' if starts_with_digit(after) => b'_',
                'e' | 'E' if starts_with_digit(after.strip_prefix(['+', '-']).unwrap_or(after)) => {
                    b'e'
                }
                own @ ('+' | '-') if self.body().ends_with(b"e") => own as u8,
                _ => return Some(&text[at..]),
            };
            *self.body.get_mut(self.len)? = byte;
            self.len += 1;
        }
        Some("")
    }

    pub fn body(&self) -> &[u8] {
        &self.body[..self.len]
    }

    pub fn has(&self, mark: Mark) -> bool {
        self.body().contains(&mark.byte())
    }

    /// Its value with this decimal mark, or `None` if the separators are then misplaced.
    pub fn value(&self, decimal: Mark) -> Option<Cell<'static>> {
        let body = self.body();
        let end = body.iter().position(|&own| own == decimal.byte() || own == b'e');
        let (whole, rest) = body.split_at(end.unwrap_or(body.len()));
        if !is_well_grouped(whole) || rest.contains(&decimal.other().byte()) {
            return None;
        }
        let (mut clean, mut len) = ([b'-'; MOST_BYTES + 1], usize::from(self.is_negative));
        for &byte in whole.iter().filter(|own| own.is_ascii_digit()).chain(rest) {
            clean[len] = if byte == b',' { b'.' } else { byte };
            len += 1;
        }
        plain(&clean[..len])
    }

    /// The mark in a number such as `1.400`, which may be a thousand times what it seems.
    pub fn ambiguous_mark(&self) -> Option<Mark> {
        let mark = [Mark::Point, Mark::Comma].into_iter().find(|&mark| self.has(mark))?;
        self.value(mark.other()).and(self.value(mark)).map(|_| mark)
    }
}

/// Whether the digits before a decimal mark have no separators, or one before each three.
/// In India all groups but the last have two: 12,34,567.
fn is_well_grouped(whole: &[u8]) -> bool {
    let Some(&separator) = whole.iter().find(|own| !own.is_ascii_digit()) else { return true };
    let mut groups = whole.split(|&own| own == separator);
    let (first, last) = (groups.next().unwrap_or_default(), groups.next_back().unwrap_or_default());
    let between_have = |digits: usize| groups.clone().all(|group| group.len() == digits);
    whole.iter().all(|&own| own == separator || own.is_ascii_digit())
        && matches!(first, [b'1'..=b'9', ..])
        && last.len() == 3
        && ((first.len() <= 3 && between_have(3)) || (first.len() <= 2 && between_have(2)))
}

impl Mark {
    fn byte(self) -> u8 {
        if self == Self::Point { b'.' } else { b',' }
    }

    pub(super) fn other(self) -> Self {
        if self == Self::Point { Self::Comma } else { Self::Point }
    }
}
