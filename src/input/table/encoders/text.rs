//! Words, and n-grams of words and of characters.

use serde::{Deserialize, Serialize};

use super::{Cell, Encode, Idf, Kind, Output, Scalar};
use crate::limits::NGRAM;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Text {
    /// The most words in an n-gram; 0 leaves words out.
    pub ngrams: u32,
    /// The fewest and most characters in a character n-gram.
    pub char_ngrams: Option<(u32, u32)>,
    /// Whether character n-grams run over the whole cell, and not only within its words.
    #[serde(default)]
    pub across_words: bool,
    pub lowercase: bool,
    /// With it, rare features count for more, and each text has length 1.
    pub idf: Option<Idf>,
}

pub fn check_type(kind: Kind) -> Result<(), &'static str> {
    let fits = matches!(kind, Kind::One(Scalar::Text) | Kind::List(Scalar::Text));
    fits.then_some(()).ok_or("strings for Text")
}

impl Encode for Text {
    fn check_type(&self, kind: Kind) -> Result<(), &'static str> {
        check_type(kind)
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        let first = to.out.hashes.len();
        to.tokenizer.read(cell.text()?, self.lowercase, to.namespace)?;
        if self.ngrams > 0 {
            to.tokenizer.push_words(to.namespace, self.ngrams as usize, to.out)?;
        }
        to.tokenizer.push_signs(to.namespace, to.out);
        if let Some(lengths) = self.char_ngrams {
            if self.across_words {
                to.tokenizer.read_whole(cell.text()?, self.lowercase)?;
            }
            to.tokenizer.push_characters(to.namespace, lengths, to.out)?;
        }
        if let Some(idf) = &self.idf {
            idf.apply(&to.out.hashes[first..], &mut to.out.values[first..]);
        }
        Ok(())
    }

    fn validate(&self) -> Result<(), String> {
        let (least, most) = self.char_ngrams.unwrap_or((1, 1));
        let fits = self.ngrams <= NGRAM && 1 <= least && least <= most && most <= NGRAM;
        fits.then_some(())
            .ok_or_else(|| format!("n-grams have from 1 to {NGRAM} words or characters"))
    }
}
