//! Hashing the features of one column.

use super::{Curves, Straight};
use crate::example::{FeatureOptions, Hasher, Parsed, murmur3, murmur3_short, trim};
use crate::input::scan::window;

/// A column or matrix as a namespace.
pub struct Namespace {
    pub name: String,
    pub hash: u32,
    pub group: Option<u32>,
    pub hasher: Hasher,
    pub words_only: bool,
    pub vw_hashing: bool,
    pub keeps_widths: bool,
    pub plain_numbers_below: u64,
    /// Set if its curves are written as dense columns.
    pub dense: Option<Box<Straight>>,
}

impl Namespace {
    /// The namespace of a matrix, or of a column with one number. Names are hashed as in VW text.
    pub fn numbered(options: &FeatureOptions, name: &str) -> Self {
        let (hasher, group) = (options.hasher(), options.group(name.as_bytes()));
        let hash = hasher.namespace(name.as_bytes());
        Self {
            name: name.into(),
            hash,
            group,
            hasher,
            words_only: options.words_only,
            vw_hashing: true,
            keeps_widths: false,
            plain_numbers_below: 0,
            dense: None,
        }
    }

    /// The namespace of any other column.
    pub fn named(options: &FeatureOptions, name: &str) -> Self {
        let mut namespace = Self::numbered(options, name);
        if !options.vw_hashing {
            namespace.vw_hashing = false;
            namespace.plain_numbers_below = 1 << options.plain_number_bits;
            // If the names 0 and 1 were their own hashes, column 0's 1 would be column 1's 0.
            namespace.hash = murmur3(trim(name.as_bytes()), namespace.hasher.seed);
        }
        namespace
    }

    /// Whether these curves, which are this namespace's, can be written as dense columns.
    pub fn takes_dense(&self, curves: &Curves) -> bool {
        self.group.is_some() && curves.is_dense()
    }

    /// Has these curves written as dense columns from `next` on, if they can be, and advances it.
    pub fn with_dense(mut self, curves: Option<&Curves>, next: Option<&mut usize>) -> Self {
        if let Some((curves, next)) = curves.zip(next).filter(|own| self.takes_dense(own.0)) {
            self.dense = Some(Box::new(Straight::new(curves, *next)));
            *next += curves.each.len();
        }
        self
    }

    #[inline]
    pub fn hash_of(&self, name: &[u8]) -> u32 {
        let name = if self.hasher.all { name } else { trim(name) };
        if self.vw_hashing || !name.first().is_some_and(u8::is_ascii_digit) {
            return self.hasher.name(name, self.hash);
        }
        let number = std::str::from_utf8(name).ok().and_then(|digits| digits.parse::<u64>().ok());
        // 007 is not 7.
        match number
            .filter(|&number| self.is_plain(number.into()) && (name[0] != b'0' || name.len() == 1))
        {
            Some(number) => self.hasher.number(number as usize, self.hash),
            None => murmur3(name, self.hash),
        }
    }

    /// [`hash_of`](Self::hash_of) for a word within a padded text.
    #[inline(always)]
    pub fn hash_of_word(&self, text: &[u8], start: usize, len: usize) -> u32 {
        if len < 16 && !text[start].is_ascii_digit() {
            murmur3_short(window(text, start), len, self.hash)
        } else {
            self.hash_of(&text[start..start + len])
        }
    }

    /// Whether a whole number is small enough to be its own hash.
    #[inline]
    pub fn is_plain(&self, number: i128) -> bool {
        (0..self.plain_numbers_below.into()).contains(&number)
    }

    #[inline]
    pub fn push_named(&self, name: &[u8], value: f32, out: &mut Parsed) {
        out.push_feature(self.hash_of(name), value);
        out.name_feature(self.name.as_bytes(), name);
    }

    #[inline]
    pub fn push_numbered(&self, number: usize, value: f32, out: &mut Parsed) {
        out.push_feature(self.hasher.number(number, self.hash), value);
        if out.names.is_some() {
            out.name_feature(self.name.as_bytes(), number.to_string().as_bytes());
        }
    }
}
