//! An undeclared string, which may be prose or a code.

use super::{Cell, Encode, Kind, Namespace, Tokenizer};
use crate::example::{Parsed, trim};

/// A string this short may be a code, such as `A+`, and also counts as a whole.
const WHOLE_CELL_BYTES: usize = 32;

pub struct Words;

impl Encode for Words {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        super::text::objection(kind)
    }

    fn encode(
        &self,
        cell: Cell,
        namespace: &Namespace,
        tokenizer: &mut Tokenizer,
        out: &mut Parsed,
    ) -> Result<(), String> {
        let text = trim(cell.text()?);
        tokenizer.read(text, true)?;
        tokenizer.push_words(namespace, 1, out)?;
        if (1..=WHOLE_CELL_BYTES).contains(&text.len()) && !tokenizer.is_one_word() {
            namespace.push_named(text, 1.0, out);
        }
        Ok(())
    }
}
