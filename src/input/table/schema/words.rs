//! The words for missing values and booleans, and the normalisation of names.

use std::borrow::Cow;

use unicode_normalization::{IsNormalized, UnicodeNormalization, is_nfc_quick};

/// What people, databases, R, pandas and spreadsheets write where a number or date is missing.
const MISSING: [&str; 27] = [
    "",
    "-",
    "--",
    "\u{2013}",
    "\u{2014}",
    ".",
    "?",
    "\\n",
    "na",
    "n/a",
    "n.a.",
    "<na>",
    "nan",
    "nat",
    "null",
    "none",
    "missing",
    "unknown",
    "#n/a",
    "#div/0!",
    "#name?",
    "#null!",
    "#num!",
    "#ref!",
    "#value!",
    "0000-00-00",
    "0000-00-00 00:00:00",
];

fn is_among(text: &str, words: &[&str]) -> bool {
    words.iter().any(|word| word.eq_ignore_ascii_case(text))
}

/// Whether a trimmed cell is a mark for a missing value. In a column of text it is just a word.
pub fn is_missing(text: &str) -> bool {
    is_among(text, &MISSING)
}

/// `true` or `false` in any letter case. Only these make a column one of booleans.
pub fn boolean(text: &str) -> Option<bool> {
    is_among(text, &["true", "false"]).then_some(text.len() == "true".len())
}

/// Also `yes`, `n`, `1` and so on, for a column that is known to hold booleans.
pub fn any_boolean(text: &str) -> Option<bool> {
    let is_true = is_among(text, &["true", "t", "yes", "y", "1", "1.0"]);
    (is_true || is_among(text, &["false", "f", "no", "n", "0", "0.0"])).then_some(is_true)
}

/// Without blanks, controls or a byte order mark around it.
#[inline]
pub fn trimmed(text: &str) -> &str {
    text.trim_matches(|own: char| own <= ' ' || own.is_whitespace() || own == '\u{feff}')
}

/// The ASCII character that a full-width letter or digit, or a no-break space, is a variant of.
pub fn narrow(character: char) -> char {
    const FROM_ASCII: u32 = '０' as u32 - '0' as u32;
    match character {
        '\u{a0}' | '\u{2007}' | '\u{2009}' | '\u{202f}' => ' ',
        '０'..='９' | 'Ａ'..='Ｚ' | 'ａ'..='ｚ' => {
            char::from((character as u32 - FROM_ASCII) as u8)
        }
        _ => character,
    }
}

/// The form in which names are compared: trimmed and [`composed`].
pub fn canonical(text: &str, keeps_widths: bool) -> Cow<'_, str> {
    composed(trimmed(text), keeps_widths)
}

/// The text in Unicode NFC, with [`narrow`] applied to each character unless `keeps_widths`.
pub fn composed(text: &str, keeps_widths: bool) -> Cow<'_, str> {
    let folded = |own| if keeps_widths { own } else { narrow(own) };
    if is_nfc_quick(text.chars()) == IsNormalized::Yes && text.chars().all(|own| folded(own) == own)
    {
        return text.into();
    }
    text.chars().map(folded).nfc().collect::<String>().into()
}
