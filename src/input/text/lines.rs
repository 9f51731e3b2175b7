//! From a chunk of whole lines to examples.

use memchr::{memchr, memchr2};

use super::Dialect;
use super::features::{NOT_TEXT, parse_features, skip_carriage_return};
use super::fields::Fields;
use super::labels::{Head, is_shared, parse_candidate, parse_label, short_cost, split_head};
use super::number::parse_number;
use super::words::WordQueue;
use crate::example::{Fault, LabelKind, Parsed};
use crate::input::scan::{PADDING, bytes_where, digits, stops, window};
use crate::limits;
use crate::simd::{Kernel, Level, Wide};

/// Skipped at the start of any line, since files with one get concatenated.
const BYTE_ORDER_MARK: &[u8] = b"\xEF\xBB\xBF";

/// Whether a line, without its LF, has only white space.
pub fn is_blank(line: &[u8]) -> bool {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line);
    line.iter().all(|byte| matches!(byte, b' ' | b'\t' | b'\r'))
}

/// Parses `text`, whose first line has the number `first_line`. Bad examples become faults.
pub fn parse(dialect: &Dialect, text: &[u8], first_line: u64) -> Parsed {
    parse_padded(dialect, &[text, &[b'\n'; PADDING + 1]].concat(), text.len(), first_line)
}

/// [`parse`] without a copy. The first `len` bytes must be followed by an LF and the padding.
pub fn parse_padded(dialect: &Dialect, text: &[u8], len: usize, first_line: u64) -> Parsed {
    crate::memory::demand_room_for(len.saturating_sub(super::chunks::CHUNK_BYTES));
    let mut out = Parsed::new(len.min(1 << 20) / 4, dialect.keep_names);
    out.label_texts = dialect.keep_labels.then(Default::default);
    Level::chosen().run(Parsing { dialect, text, len, first_line, out })
}

/// What a [`Parser`] is made from. That is too large to be passed around for a single line.
struct Parsing<'a> {
    dialect: &'a Dialect,
    text: &'a [u8],
    len: usize,
    first_line: u64,
    out: Parsed,
}

/// The block being read: the lines of one example with candidates, up to a blank line.
struct Block {
    first_line: u64,
    has_shared: bool,
    /// Once set, the block's other lines are passed over.
    fault: Option<Fault>,
}

struct Parser<'a> {
    dialect: &'a Dialect,
    text: &'a [u8],
    out: Parsed,
    words: WordQueue,
    fields: Fields,
    line: u64,
    block: Option<Block>,
}

impl Kernel for Parsing<'_> {
    type Output = Parsed;

    #[inline(always)]
    fn run<V: Wide>(self) -> Parsed {
        let (Self { dialect, text, len, first_line: line, out }, mut at) = (self, 0);
        let (words, fields) = (WordQueue::new(dialect.features.hasher()), Fields::new());
        let mut parser = Parser { dialect, text, out, words, fields, line, block: None };
        while at < len {
            at = 1 + match parser.line::<V>(at) {
                Ok(end) => end,
                Err(cause) => {
                    parser.fail(cause);
                    at + memchr(b'\n', &text[at..]).unwrap_or(len)
                }
            };
            parser.line += 1;
        }
        parser.end_block();
        parser.words.hash(&mut parser.out);
        parser.out
    }
}

impl<'a> Parser<'a> {
    /// Parses the line from `start`, and gives the position of its LF.
    #[inline(always)]
    fn line<V: Wide>(&mut self, start: usize) -> Result<usize, String> {
        let (text, mut tag) = (self.text, &b""[..]);
        let mut head = None;
        let end = match self.short_label(start) {
            Some(end) => end,
            None => match self.head(start, &mut head, &mut tag)? {
                Some(end) => end,
                None => return Ok(head_end(text, start)),
            },
        };
        let queues = (&mut self.words, &mut self.fields);
        let end = parse_features::<V>(&self.dialect.features, text, end, queues, &mut self.out)?;
        self.out.end_line(tag);
        if let Some((head, label)) = head {
            self.out.label_texts.iter_mut().for_each(|texts| texts.push(&[label]));
            head.end_example(self.line, &mut self.out);
        } else if self.block.is_none() {
            self.out.end_example(self.line, 1.0, 0.0);
        }
        Ok(end)
    }

    /// The fast path for a line that starts with one short label, a space and a bar. Gives the
    /// position of that bar.
    #[inline(always)]
    fn short_label(&mut self, start: usize) -> Option<usize> {
        let (near, Dialect { label_kind, named_classes, keep_labels, .. }) =
            (window(self.text, start), self.dialect);
        let bar = bytes_where(near, |byte| byte == b'|').trailing_zeros() as usize;
        let (&b' ', label) = near.get(..bar)?.split_last()? else { return None };
        match (label_kind, &self.block) {
            _ if *named_classes || *keep_labels => return None,
            (LabelKind::Number, _) => {
                self.out.push_label(0, parse_number(label).filter(|number| number.is_finite())?)
            }
            (LabelKind::Binary, _) if label == b"-1" => self.out.push_label(-1, f32::NAN),
            (LabelKind::Binary | LabelKind::Class, _) => {
                self.out.push_label(digits(near, label.len())?.into(), f32::NAN)
            }
            (LabelKind::Candidates, Some(Block { fault: None, .. }))
                if self.out.open_labels().len() < limits::CANDIDATES =>
            {
                let (id, cost, _) = short_cost(near).filter(|own| own.2 == bar)?;
                self.out.push_label(id, cost);
            }
            _ => return None,
        }
        Some(start + bar)
    }

    /// Reads all that precedes a line's first bar, and gives its position; `None` for a blank line.
    /// Unless the line is part of a block, `found` gets its label.
    #[inline(never)]
    fn head(
        &mut self,
        mut start: usize,
        found: &mut Option<(Head, &'a [u8])>,
        tag: &mut &'a [u8],
    ) -> Result<Option<usize>, String> {
        let text = self.text;
        if text[start..].starts_with(BYTE_ORDER_MARK) {
            start += BYTE_ORDER_MARK.len();
        }
        let end = head_end(text, start);
        let mut head = &text[start..end];
        if text[end] == b'\n' && is_blank(head) {
            self.end_block();
            return Ok(None);
        }
        if head.iter().fold(false, |odd, &byte| odd | (byte < b' ')) {
            if head.contains(&0) {
                return Err(NOT_TEXT.into());
            }
            if let Some(at) = memchr(b'\r', head) {
                skip_carriage_return(text, start + at)?;
                head = &head[..at];
            }
        }
        let label;
        (label, *tag) = split_head(head);
        if self.dialect.label_kind == LabelKind::Candidates {
            self.open_block_line(label)?;
        } else {
            *found =
                Some((parse_label(self.dialect, &text[start..], label, &mut self.out)?, label));
        }
        Ok(Some(end))
    }

    fn open_block_line(&mut self, label: &[u8]) -> Result<(), String> {
        let has_shared = is_shared(label);
        match &self.block {
            None => {
                self.block = Some(Block { first_line: self.line, has_shared, fault: None });
                if has_shared {
                    return Ok(());
                }
                self.out.end_line(b"");
            }
            Some(Block { fault: Some(_), .. }) => return Err(String::new()),
            Some(_) if has_shared => {
                return Err(
                    "found a shared line inside a block; expected it first, after a blank line"
                        .into(),
                );
            }
            Some(_) if self.out.open_labels().len() == limits::CANDIDATES => {
                return Err(format!(
                    "the block has more lines than the limit of {}",
                    limits::CANDIDATES
                ));
            }
            Some(_) => {}
        }
        if let Some(cause) = parse_candidate(self.dialect, label, &mut self.out)? {
            self.out.mark_unreadable(self.line, cause);
        }
        Ok(())
    }

    fn fail(&mut self, cause: String) {
        let fault = Fault { place: self.line, column: None, cause };
        if self.dialect.label_kind != LabelKind::Candidates {
            return self.reject(fault);
        }
        let new = Block { first_line: self.line, has_shared: false, fault: None };
        self.block.get_or_insert(new).fault.get_or_insert(fault);
    }

    fn reject(&mut self, fault: Fault) {
        self.words.hash(&mut self.out);
        self.out.label_texts.iter_mut().for_each(|texts| texts.push(&[]));
        self.out.reject(fault);
    }

    fn end_block(&mut self) {
        let Some(Block { first_line, has_shared, fault }) = self.block.take() else { return };
        self.out.shared_written.push(has_shared);
        match fault {
            Some(fault) => {
                let candidates = self.line - first_line - u64::from(has_shared);
                self.out.lost_candidates.push((self.out.count(), candidates as u32));
                self.reject(fault);
            }
            None if self.out.open_labels().is_empty() => {
                let cause = "found a shared line alone; expected candidates after it, with no blank line between";
                self.reject(Fault { place: first_line, column: None, cause: cause.into() });
            }
            None => self.out.end_example(first_line, 1.0, 0.0),
        }
    }
}

/// The position of the line's first bar, or of its LF.
#[inline(always)]
fn head_end(text: &[u8], start: usize) -> usize {
    let near = window(text, start);
    let mut mask = stops(near);
    while let Some(byte) = near.get(mask.trailing_zeros() as usize) {
        if matches!(byte, b'|' | b'\n') {
            return start + mask.trailing_zeros() as usize;
        }
        mask &= mask - 1;
    }
    start + memchr2(b'|', b'\n', &text[start..]).expect("an LF follows the text")
}
