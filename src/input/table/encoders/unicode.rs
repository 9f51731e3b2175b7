//! Non-ASCII text: normalisation, and splitting words in scripts that have no spaces.

use std::borrow::Cow;

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};
use unicode_script::{Script, UnicodeScript};
use unicode_segmentation::UnicodeSegmentation;

use super::Namespace;
use crate::example::trim;
use crate::input::table::schema::{canonical, composed};

pub const NOT_UTF8: &str = "found bytes that are not UTF-8; expected text";

/// A cell as one name, in its [`canonical`] form.
#[inline]
pub fn whole<'a>(cell: &'a [u8], namespace: &Namespace) -> Result<Cow<'a, [u8]>, String> {
    if cell.is_ascii() {
        return Ok(trim(cell).into());
    }
    let text = std::str::from_utf8(trim(cell)).map_err(|_| NOT_UTF8)?;
    if namespace.words_only {
        return Ok(text.as_bytes().into());
    }
    Ok(match canonical(text, namespace.keeps_widths) {
        Cow::Borrowed(text) => text.as_bytes().into(),
        Cow::Owned(text) => text.into_bytes().into(),
    })
}

/// The words and symbols of a cell.
#[derive(Default)]
pub struct Parts {
    /// The words, with spaces between.
    pub words: String,
    /// Where in `words` a character of a script without spaces starts right after another.
    pub joints: Vec<usize>,
    /// The symbols beyond ASCII, with spaces between.
    pub symbols: String,
    /// Whether the cell had only characters of words.
    pub unbroken: bool,
}

fn is_word_character(character: char) -> bool {
    use GeneralCategoryGroup::{Letter, Mark, Number};
    match character.is_ascii() {
        true => character.is_ascii_alphanumeric() || character == '_',
        false => matches!(character.general_category_group(), Letter | Mark | Number),
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Separator,
    /// Part of a word that spaces or punctuation end.
    Letter,
    /// A run of katakana is one word, usually a Japanese loanword.
    Katakana,
    /// A character of a script without spaces, which counts as a word by itself.
    Unspaced,
}

fn class_of(character: char, before: Class) -> Class {
    use Script::{Han, Hiragana, Khmer, Lao, Myanmar, Thai};
    match character {
        _ if !is_word_character(character) => Class::Separator,
        ..'\u{e00}' => Class::Letter,
        // The sign of a long vowel belongs to no script.
        'ー' | 'ｰ' if before == Class::Katakana => before,
        _ => match character.script() {
            Han | Hiragana | Thai | Lao | Khmer | Myanmar => Class::Unspaced,
            Script::Katakana => Class::Katakana,
            _ => Class::Letter,
        },
    }
}

/// A cell with one spelling for each character.
pub fn normalised(cell: &str, lowercase: bool, keeps_widths: bool) -> String {
    // Soft hyphens and variation selectors are no part of the spelling.
    let shown =
        cell.chars().filter(|character| !matches!(character, '\u{ad}' | '\u{fe00}'..='\u{fe0f}'));
    let folded = |character: char| if character == 'ς' { 'σ' } else { character };
    let cell: String = if lowercase {
        shown.flat_map(char::to_lowercase).map(folded).collect()
    } else {
        shown.collect()
    };
    composed(&cell, keeps_widths).into_owned()
}

/// Splits a cell by grapheme clusters, so that a letter keeps its accents.
pub fn split(cell: &str, lowercase: bool, keeps_widths: bool) -> Parts {
    let (mut parts, mut before) = (Parts { unbroken: true, ..Parts::default() }, Class::Separator);
    for grapheme in normalised(cell, lowercase, keeps_widths).graphemes(true) {
        let Some(first) = grapheme.chars().next() else { continue };
        let class = class_of(first, before);
        if class != before || class == Class::Unspaced {
            parts.words.push(' ');
        }
        if (before, class) == (Class::Unspaced, Class::Unspaced) {
            parts.joints.push(parts.words.len());
        }
        if class != Class::Separator {
            parts.words.extend(grapheme.chars().filter(|&character| character > ' '));
        } else if !first.is_ascii()
            && first.general_category_group() == GeneralCategoryGroup::Symbol
        {
            parts.symbols.extend([grapheme, " "]);
        }
        parts.unbroken &= class != Class::Separator;
        before = class;
    }
    parts
}

/// The rules of format version 1: a word is a run of letters, marks, digits and underscores, or one
/// Han ideograph.
pub fn split_words_only(cell: &str, lowercase: bool) -> Parts {
    let mut parts = Parts { unbroken: true, ..Parts::default() };
    for character in cell.chars() {
        if matches!(u32::from(character), 0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x323AF)
        {
            parts.words.extend([' ', character, ' ']);
        } else if !is_word_character(character) {
            parts.unbroken = false;
            parts.words.push(' ');
        } else if lowercase {
            parts.words.extend(character.to_lowercase());
        } else {
            parts.words.push(character);
        }
    }
    parts
}
