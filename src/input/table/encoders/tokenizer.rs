//! Splitting text cells into words, n-grams and signs.
//!
//! A word is a run of letters, marks, digits and underscores. A sign is a symbol such as an emoji,
//! a run of ASCII symbols, a word that ends in `+` or `#`, or a smiley.

use std::ops::Range;

use super::Namespace;
use super::unicode::{self, NOT_UTF8};
use crate::example::{Parsed, extend_ngram, murmur3};
use crate::input::scan::{stops, window};
use crate::limits;

/// Spaces after the text, so that a window fits wherever a word starts or ends.
const PADDING: usize = 32;

/// The words and signs of one cell.
#[derive(Default)]
pub struct Tokenizer {
    pub(super) recent: super::words::Recent,
    /// The cell with spaces for all that is not a word: one in front, and padding behind.
    text: Vec<u8>,
    spans: Vec<Range<usize>>,
    /// The indices of words that follow another without a space, as in Chinese.
    joints: Vec<usize>,
    /// The signs, each followed by a space.
    signs: Vec<u8>,
    /// Whether the cell had only characters of words.
    unbroken: bool,
    characters: Vec<usize>,
}

#[inline(always)]
pub fn is_word_byte(byte: u8) -> bool {
    ((byte | 0x20).wrapping_sub(b'a') < 26) | (byte.wrapping_sub(b'0') < 10) | (byte == b'_')
}

/// `#$%&*+<=>@^|~`, in a form that becomes vector code.
#[inline(always)]
fn is_symbol(byte: u8) -> bool {
    let within = |first: u8, count: u8| byte.wrapping_sub(first) < count;
    within(b'#', 4)
        | within(b'*', 2)
        | within(b'<', 3)
        | (byte == b'@')
        | (byte | 0x20 == b'~')
        | (byte == b'|')
}

/// A symbol, or the `:` or `;` of a smiley.
#[inline(always)]
fn may_start_sign(byte: u8) -> bool {
    is_symbol(byte) | (byte | 1 == b';')
}

impl Tokenizer {
    /// Splits a cell into words and signs, for the `push_` methods.
    pub fn read(
        &mut self,
        cell: &[u8],
        lowercase: bool,
        namespace: &Namespace,
    ) -> Result<(), String> {
        if cell.len() > limits::EXAMPLE_BYTES {
            return Err(format!(
                "the text is longer than the limit of {} MiB",
                limits::EXAMPLE_BYTES >> 20
            ));
        }
        self.text.clear();
        self.joints.clear();
        self.signs.clear();
        self.text.push(b' ');
        let has_signs = if cell.is_ascii() {
            self.read_ascii(cell, lowercase)
        } else {
            let cell = std::str::from_utf8(cell).map_err(|_| NOT_UTF8)?;
            let parts = match namespace.words_only {
                true => unicode::split_words_only(cell, lowercase),
                false => unicode::split(cell, lowercase, namespace.keeps_widths),
            };
            self.text.extend(parts.words.bytes().chain([b' '; PADDING]));
            self.split();
            let word_at = |&at: &usize| self.spans.partition_point(|word| word.start <= at);
            self.joints.extend(parts.joints.iter().map(word_at));
            self.signs.extend(parts.symbols.bytes());
            self.unbroken = parts.unbroken;
            true
        };
        if has_signs && !namespace.words_only {
            self.find_ascii_signs(cell, lowercase);
        }
        Ok(())
    }

    /// Splits an ASCII cell into words. Returns whether it may have signs.
    #[inline]
    fn read_ascii(&mut self, cell: &[u8], lowercase: bool) -> bool {
        // Whole groups of sixteen, so that no scalar loop is left for the end of the cell.
        self.text.extend_from_slice(cell);
        self.text.extend_from_slice(&[b' '; PADDING]);
        let (fold, mut signs) = (if lowercase { 0x20 } else { 0 }, false);
        for byte in &mut self.text[1..=cell.len().next_multiple_of(16)] {
            signs |= may_start_sign(*byte);
            let folded = *byte | if byte.wrapping_sub(b'A') < 26 { fold } else { 0 };
            *byte = if is_word_byte(*byte) { folded } else { b' ' };
        }
        self.split();
        self.unbroken = self.spans.first().is_some_and(|word| word.len() == cell.len());
        signs
    }

    fn find_ascii_signs(&mut self, cell: &[u8], lowercase: bool) {
        let mut at = 0;
        while let Some(skipped) = cell[at..].iter().position(|&byte| may_start_sign(byte)) {
            let (before, rest) = cell.split_at(at + skipped);
            let len = match rest {
                [b':' | b';', b'(' | b')', ..] => 2,
                [b':' | b';', b'-' | b'\'', b'(' | b')', ..] => 3,
                _ => rest.iter().take_while(|&&byte| is_symbol(byte)).count(),
            };
            at = before.len() + len.max(1);
            if len > 0 {
                let ends_word = rest[..len].iter().all(|byte| b"+#".contains(byte))
                    && !rest.get(len).copied().is_some_and(is_word_byte);
                let word = before
                    .iter()
                    .rev()
                    .take_while(|&&byte| ends_word && is_word_byte(byte))
                    .count();
                let sign = &cell[before.len() - word..at];
                self.signs.extend(
                    sign.iter()
                        .map(|byte| if lowercase { byte.to_ascii_lowercase() } else { *byte }),
                );
                self.signs.push(b' ');
            }
        }
    }

    #[inline]
    fn split(&mut self) {
        self.spans.clear();
        let (mut start, end) = (1, self.text.len() - PADDING + 1);
        for base in (1..end).step_by(16) {
            let mut spaces = stops(window(&self.text, base)) & 0xffff;
            // A word starts at a letter after a space, and ends at a space after a letter.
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
        let first = out.hashes.len();
        out.hashes.extend(
            self.spans
                .iter()
                .map(|word| namespace.hash_of_word(&self.text, word.start, word.len())),
        );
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
            self.spans.windows(len).for_each(|gram| self.name_gram(gram, namespace, out));
        }
        // Without spaces, sequences of two and three characters stand in for words.
        for len in longest + 1..=3 {
            for run in self.joints.windows(len - 1).filter(|run| run[len - 2] - run[0] == len - 2) {
                let words = run[0] - 1..run[0] - 1 + len;
                let hashes = out.hashes[first..][words.clone()].iter().copied();
                out.push_feature(hashes.reduce(extend_ngram).unwrap_or(0), 1.0);
                self.name_gram(&self.spans[words], namespace, out);
            }
        }
        Ok(())
    }

    fn name_gram(&self, gram: &[Range<usize>], namespace: &Namespace, out: &mut Parsed) {
        if out.names.is_some() {
            let words: Vec<_> = gram.iter().map(|word| &self.text[word.clone()]).collect();
            out.name_feature(namespace.name.as_bytes(), &words.join(&b'^'));
        }
    }

    #[inline]
    pub fn push_signs(&self, namespace: &Namespace, out: &mut Parsed) {
        for sign in self.signs.split_inclusive(|&byte| byte == b' ') {
            namespace.push_named(&sign[..sign.len() - 1], 1.0, out);
        }
    }

    /// Makes the whole cell its only word, with its punctuation, and one space for each gap.
    pub fn read_whole(&mut self, cell: &[u8], lowercase: bool) -> Result<(), String> {
        let cell = std::str::from_utf8(cell).map_err(|_| NOT_UTF8)?;
        self.text.truncate(1);
        for part in unicode::normalised(cell, lowercase, false).split_whitespace() {
            self.text.extend(part.bytes().chain([b' ']));
        }
        self.spans.clear();
        self.spans.extend(Some(1..self.text.len() - 1).filter(|all| !all.is_empty()));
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
        // A separate seed keeps "cat" within a word apart from the word "cat".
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
    use crate::example::FeatureOptions;

    fn features(cell: &str, words_only: bool) -> String {
        let namespace = Namespace::named(&FeatureOptions { words_only, ..Default::default() }, "");
        let (mut tokenizer, mut out) = (Tokenizer::default(), Parsed::new(0, true));
        tokenizer.read(cell.as_bytes(), true, &namespace).unwrap();
        tokenizer.push_words(&namespace, 1, &mut out).unwrap();
        tokenizer.push_signs(&namespace, &mut out);
        let names = out.names.unwrap();
        let names: Vec<_> = (0..names.count()).map(|at| names.get(at)).collect();
        String::from_utf8(names.join(&b' ')).unwrap()
    }

    #[test]
    fn words_only_leaves_out_symbols() {
        assert_eq!(features("Meet 9:30 a|b\tc_d\ne C++", true), "meet 9 30 a b c_d e c");
        assert_eq!(features("Ünï—cöde 東京x नमस्ते 👍", true), "ünï cöde 東 京 x नमस्ते");
    }

    #[test]
    fn symbols_and_scripts_without_spaces_give_features() {
        assert_eq!(features("C++, C# or a+b: $5 :-)", false), "c c or a b 5 c++ c# + $ :-)");
        assert_eq!(features("CAFE\u{301} ΟΔΟΣ οδος ❤\u{fe0f}👍🏽", false), "café οδοσ οδοσ ❤ 👍🏽");
        assert_eq!(
            features("カードを見た。ที่นี่", false),
            "カード を 見 た ที่ นี่ を^見 見^た ที่^นี่ を^見^た"
        );
    }

    #[test]
    fn words_may_start_and_end_anywhere_in_a_window() {
        for (gap, len) in (0..35).flat_map(|gap| (1..35).map(move |len| (gap, len))) {
            let word = "w".repeat(len);
            assert_eq!(
                features(&format!("{}{word}, {word}", " ".repeat(gap)), false),
                format!("{word} {word}")
            );
        }
    }
}
