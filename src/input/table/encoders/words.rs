//! An undeclared string, which may be prose or a code.

use super::single::FastPath;
use super::tokenizer::is_word_byte;
use super::{Cell, Encode, Kind, Namespace, Output, Strip, unicode};

/// A string this short may be a code, such as `A+`, and also counts as a whole.
const WHOLE_CELL_BYTES: usize = 32;

pub struct Words;

impl Encode for Words {
    fn check_type(&self, kind: Kind) -> Result<(), &'static str> {
        super::text::check_type(kind)
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        let (text, first) = (cell.text()?, to.out.hashes.len());
        let Some(key) = Key::of(text, to.namespace).filter(|_| to.out.names.is_none()) else {
            return push_words(&cell, to);
        };
        match to.tokenizer.recent.get(&key) {
            Some(hashes) => hashes.iter().for_each(|&hash| to.out.push_feature(hash, 1.0)),
            None => {
                push_words(&cell, to)?;
                if to.tokenizer.recent.len() < MOST_REMEMBERED {
                    to.tokenizer.recent.insert(key, to.out.hashes[first..].into());
                }
            }
        }
        Ok(())
    }

    fn fill(&self, strip: Strip) {
        strip.fill(self);
    }
}

fn push_words(cell: &Cell, to: &mut Output) -> Result<(), String> {
    let text = unicode::whole(cell.text()?, to.namespace)?;
    to.tokenizer.read(&text, true, to.namespace)?;
    to.tokenizer.push_words(to.namespace, 1, to.out)?;
    to.tokenizer.push_signs(to.namespace, to.out);
    if (1..=WHOLE_CELL_BYTES).contains(&text.len()) && !to.tokenizer.is_one_word() {
        to.namespace.push_named(&text, 1.0, to.out);
    }
    Ok(())
}

/// A cache of the hashes of short cells. They recur, and a look-up is faster than splitting.
pub type Recent = foldhash::HashMap<Key, Box<[u32]>>;
const MOST_REMEMBERED: usize = 512;

/// A short cell with its length, and its column's hash.
#[derive(PartialEq, Eq, Hash)]
pub struct Key([u8; 32], u32);

impl Key {
    #[inline]
    fn of(text: &[u8], namespace: &Namespace) -> Option<Self> {
        let mut bytes = [text.len() as u8; 32];
        bytes[1..].get_mut(..text.len())?.copy_from_slice(text);
        Some(Self(bytes, namespace.hash))
    }
}

impl FastPath for Words {
    const FOLDS_CASE: bool = true;

    #[inline(always)]
    fn is_name_byte(byte: u8) -> bool {
        is_word_byte(byte)
    }
}
