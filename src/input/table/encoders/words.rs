//! An undeclared string, which may be prose or a code.

use super::single::Quick;
use super::tokenizer::is_word_byte;
use super::{Cell, Encode, Kind, Namespace, Output, Single, Strip, unicode};
use crate::input::scan::bytes_where;

/// A string this short may be a code, such as `A+`, and also counts as a whole.
const WHOLE_CELL_BYTES: usize = 32;

pub struct Words;

impl Encode for Words {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        super::text::objection(kind)
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        let text = unicode::whole(cell.text()?, to.namespace)?;
        to.tokenizer.read(&text, true, to.namespace)?;
        to.tokenizer.push_words(to.namespace, 1, to.out)?;
        to.tokenizer.push_signs(to.namespace, to.out);
        if (1..=WHOLE_CELL_BYTES).contains(&text.len()) && !to.tokenizer.is_one_word() {
            to.namespace.push_named(&text, 1.0, to.out);
        }
        Ok(())
    }

    fn fill(&self, strip: Strip) {
        strip.fill(self);
    }
}

impl Quick for Words {
    #[inline(always)]
    fn short_text(&self, window: &[u8; 16], len: usize, namespace: &Namespace) -> Single {
        if (bytes_where(window, is_word_byte).trailing_ones() as usize) < len {
            return Single::OTHER;
        }
        let mut folded = *window;
        folded.make_ascii_lowercase();
        Single(namespace.hash_of_short(&folded, len), 1.0)
    }
}
