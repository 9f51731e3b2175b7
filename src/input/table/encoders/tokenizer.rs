//! Text cells into words and n-grams.
//!
//! A word is a run of letters, marks, digits and underscores. A Han ideograph is a word of its
//! own, since such text has no spaces.

use std::ops::Range;

use unicode_properties::{GeneralCategoryGroup, UnicodeGeneralCategory};

use super::Namespace;
use crate::example::{Parsed, extend_ngram, murmur3};
use crate::input::scan::{hash_short, stops, window};
use crate::limits;

/// Spaces after the text, so that a window fits wherever a word starts or ends.
const PADDING: usize = 32;

pub const NOT_UTF8: &str = "found bytes that are not UTF-8; expected text";

/// The words of one cell.
#[derive(Default)]
pub struct Tokenizer {
    /// The cell with spaces for all that is not a word: one in front, and padding behind.
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
    /// Whether the cell had only characters of words.
    unbroken: bool,
    characters: Vec<usize>,
}

fn is_word_character(character: char) -> bool {
    use GeneralCategoryGroup::{Letter, Mark, Number};
    match character.is_ascii() {
        true => character.is_ascii_alphanumeric() || character == '_',
        false => matches!(character.general_category_group(), Letter | Mark | Number),
    }
}

fn is_ideograph(character: char) -> bool {
    matches!(u32::from(character), 0x3400..=0x4DBF | 0x4E00..=0x9FFF | 0xF900..=0xFAFF | 0x20000..=0x323AF)
}

impl Tokenizer {
    /// Takes in a cell.
    #[inline]
    pub fn read(&mut self, cell: &[u8], lowercase: bool) -> Result<(), String> {
        if cell.len() > limits::EXAMPLE_BYTES {
            return Err(format!(
                "the text is longer than the limit of {} MiB",
                limits::EXAMPLE_BYTES >> 20
            ));
        }
        self.text.clear();
        self.text.push(b' ');
        let ascii = cell.is_ascii();
        if ascii {
            // Whole groups of sixteen, so that no scalar loop is left for the end of the cell.
            self.text.extend_from_slice(cell);
            self.text.extend_from_slice(&[b' '; PADDING]);
            let fold = if lowercase { 0x20 } else { 0 };
            for group in
                self.text[1..].as_chunks_mut::<16>().0.iter_mut().take(cell.len().div_ceil(16))
            {
                for byte in group {
                    let letter = (*byte | 0x20).wrapping_sub(b'a') < 26;
                    let kept = letter | (byte.wrapping_sub(b'0') < 10) | (*byte == b'_');
                    let folded = *byte | if letter { fold } else { 0 };
                    *byte = if kept { folded } else { b' ' };
                }
            }
        } else {
            self.read_unicode(std::str::from_utf8(cell).map_err(|_| NOT_UTF8)?, lowercase);
        }
        self.split();
        if ascii {
            self.unbroken = self.spans.first().is_some_and(|word| word.len() == cell.len());
        }
        Ok(())
    }

    fn read_unicode(&mut self, cell: &str, lowercase: bool) {
        let mut text = String::with_capacity(cell.len());
        self.unbroken = true;
        for character in cell.chars() {
            if is_ideograph(character) {
                text.extend([' ', character, ' ']);
            } else if !is_word_character(character) {
                self.unbroken = false;
                text.push(' ');
            } else if lowercase {
                text.extend(character.to_lowercase());
            } else {
                text.push(character);
            }
        }
        self.text.extend(text.bytes().chain([b' '; PADDING]));
    }

    #[inline]
    fn split(&mut self) {
        self.spans.clear();
        let (mut start, end) = (1, self.text.len() - PADDING + 1);
        for base in (1..end).step_by(16) {
            let mut spaces = stops(window(&self.text, base)) & 0xffff;
            // Of several spaces in a row, only the first ends a word and only the last starts one.
            let letters = !spaces & 0xffff;
            let mut starts = letters & !(letters << 1 | u32::from(self.text[base - 1] != b' '));
            spaces &= letters << 1 | u32::from(self.text[base - 1] != b' ');
            while spaces != 0 {
                let stop = spaces.trailing_zeros();
                if starts.trailing_zeros() < stop {
                    start = base + starts.trailing_zeros() as usize;
                    starts &= starts - 1;
                }
                self.spans.push(start..base + stop as usize);
                spaces &= spaces - 1;
            }
            if starts != 0 {
                start = base + starts.trailing_zeros() as usize;
            }
        }
    }

    /// Whether the cell was exactly one word.
    pub fn is_one_word(&self) -> bool {
        self.unbroken && self.spans.len() == 1
    }

    /// Adds the words, then their n-grams up to `longest`, as VW's `--ngram` would.
    #[inline]
    pub fn push_words(
        &self,
        namespace: &Namespace,
        longest: usize,
        out: &mut Parsed,
    ) -> Result<(), String> {
        check_count(self.spans.len() * longest)?;
        let (first, hasher) = (out.hashes.len(), namespace.hasher);
        out.hashes.extend(self.spans.iter().map(|word| match word.len() {
            len @ ..16 => hash_short(hasher, window(&self.text, word.start), len, namespace.hash),
            _ => hasher.name(&self.text[word.clone()], namespace.hash),
        }));
        // Each level extends the n-grams of the one before by the word that follows them.
        let mut shorter = first;
        for len in 2..=longest.min(self.spans.len()) {
            let level = out.hashes.len();
            for at in 0..=self.spans.len() - len {
                out.hashes
                    .push(extend_ngram(out.hashes[shorter + at], out.hashes[first + at + len - 1]));
            }
            shorter = level;
        }
        out.values.resize(out.hashes.len(), 1.0);
        for len in 1..=if out.names.is_some() { longest } else { 0 } {
            for gram in self.spans.windows(len) {
                let words: Vec<_> = gram.iter().map(|word| &self.text[word.clone()]).collect();
                out.name_feature(namespace.name.as_bytes(), &words.join(&b'^'));
            }
        }
        Ok(())
    }

    /// Adds the character n-grams of each word, with a space on either side of it.
    pub fn push_characters(
        &mut self,
        namespace: &Namespace,
        (least, most): (u32, u32),
        out: &mut Parsed,
    ) -> Result<(), String> {
        check_count(
            self.spans.iter().map(|word| word.len() + 2).sum::<usize>()
                * (most - least + 1) as usize,
        )?;
        // A seed of their own keeps "cat" within a word apart from the word "cat".
        let seed = namespace.hash.wrapping_add(1);
        for word in &self.spans {
            let starts_character = |&at: &usize| self.text[at] & 0xc0 != 0x80;
            self.characters.clear();
            self.characters
                .extend((word.start - 1..=word.end).filter(starts_character).chain([word.end + 1]));
            for len in least as usize..=most as usize {
                for bounds in self.characters.windows(len + 1) {
                    let gram = &self.text[bounds[0]..bounds[len]];
                    out.push_feature(murmur3(gram, seed), 1.0);
                    if out.names.is_some() {
                        out.name_feature(namespace.name.as_bytes(), &[b"[", gram, b"]"].concat());
                    }
                }
            }
        }
        Ok(())
    }
}

fn check_count(features: usize) -> Result<(), String> {
    if features > limits::FEATURES {
        return Err(format!("the text has more features than the limit of {}", limits::FEATURES));
    }
    Ok(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(cell: &str) -> Vec<String> {
        let mut words = Tokenizer::default();
        words.read(cell.as_bytes(), true).unwrap();
        words
            .spans
            .iter()
            .map(|word| String::from_utf8(words.text[word.clone()].to_vec()).unwrap())
            .collect()
    }

    #[test]
    fn nothing_in_text_has_a_meaning_of_its_own() {
        assert_eq!(words("Meet 9:30 a|b\tc_d\ne"), ["meet", "9", "30", "a", "b", "c_d", "e"]);
        assert_eq!(words("Ünï—cöde 東京x नमस्ते"), ["ünï", "cöde", "東", "京", "x", "नमस्ते"]);
    }

    #[test]
    fn words_may_start_and_end_anywhere_in_a_window() {
        for (gap, len) in (0..35).flat_map(|gap| (1..35).map(move |len| (gap, len))) {
            let word = "w".repeat(len);
            assert_eq!(words(&format!("{}{word}, {word}", " ".repeat(gap))), [word.as_str(); 2]);
        }
    }
}
