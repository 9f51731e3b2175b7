//! Shuffling VW text anew for each pass, through a temporary file.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::ops::Range;
use std::sync::Arc;

use memchr::memchr_iter;

use super::TextSource;
use super::chunks::CHUNK_BYTES;
use super::lines::{is_blank, parse};
use super::source::Piece;
use crate::input::order::{BLOCK_ROWS, Windows, sequence_of_pass};
use crate::input::{Next, Origin, Source};
use crate::{Error, Result, random};

/// Windows are sized in table cells; this many bytes of text count as one.
const CELL_BYTES: u64 = 4;

/// The text read so far. Its file has no name, so it is gone however the process ends.
struct Store {
    file: File,
    bytes: u64,
    examples: u64,
    /// Where each block of examples starts: its byte, and the number of its line.
    blocks: Vec<(u64, u64)>,
}

/// An example: its bytes, and the number of its first line.
type Example = (Range<usize>, u64);

/// Text that is stored once and then shuffled; in parts, if it exceeds the budget.
pub struct ShuffledText {
    text: TextSource,
    seed: u64,
    budget: u64,
    sequence: u64,
    store: Option<Store>,
    /// Whether the text exceeded the budget, so that each pass must read it again.
    overflowed: bool,
    /// How the text ended. An error waits until the examples before it are out.
    end: Option<Result<()>>,
    /// `None` while the store is being filled.
    windows: Option<Windows>,
    window: (Arc<Vec<u8>>, Vec<Example>),
}

/// Splits text into examples: lines, or with `blocks` runs of lines up to a blank one.
fn examples(text: &[u8], mut line: u64, blocks: bool) -> impl Iterator<Item = Example> {
    let (mut start, mut line_start, mut first_line) = (0, 0, line);
    let unfinished = text.last().is_some_and(|&last| last != b'\n').then(|| text.len() - 1);
    memchr_iter(b'\n', text).chain(unfinished).filter_map(move |end| {
        let ends = !blocks || end + 1 == text.len() || is_blank(&text[line_start..end]);
        (line_start, line) = (end + 1, line + 1);
        ends.then(|| {
            let bytes = std::mem::replace(&mut start, end + 1)..end + 1;
            (bytes, std::mem::replace(&mut first_line, line))
        })
    })
}

impl Store {
    fn add(&mut self, text: &[u8], first_line: u64, blocks: bool) -> io::Result<()> {
        for (bytes, line) in examples(text, first_line, blocks) {
            if self.examples.is_multiple_of(BLOCK_ROWS) {
                self.blocks.push((self.bytes + bytes.start as u64, line));
            }
            self.examples += 1;
        }
        self.bytes += text.len() as u64;
        self.file.write_all(text)
    }

    fn read(&mut self, window: &[Range<u64>], blocks: bool) -> io::Result<(Vec<u8>, Vec<Example>)> {
        let (mut text, mut all) = (Vec::new(), Vec::new());
        for block in window.iter().map(|rows| (rows.start / BLOCK_ROWS) as usize) {
            let ((start, line), before) = (self.blocks[block], text.len());
            let length = self.blocks.get(block + 1).map_or(self.bytes, |next| next.0) - start;
            text.try_reserve(length as usize)?;
            self.file.seek(SeekFrom::Start(start))?;
            (&mut self.file).take(length).read_to_end(&mut text)?;
            let found = examples(&text[before..], line, blocks);
            all.extend(found.map(|(own, line)| (before + own.start..before + own.end, line)));
        }
        Ok((text, all))
    }
}

fn failed(error: io::Error) -> Error {
    Error::io(&std::env::temp_dir())(error)
}

impl ShuffledText {
    /// `text`, of which the temporary file may take about `budget` bytes.
    pub fn new(text: TextSource, seed: u64, budget: u64) -> Self {
        let (store, end, windows, window) = Default::default();
        Self { text, seed, budget, sequence: 0, store, overflowed: false, end, windows, window }
    }

    fn has_blocks(&self) -> bool {
        self.text.dialect.label_kind.has_candidates()
    }

    /// Stores one more chunk, and plans the windows once there will be no more.
    fn fill(&mut self) -> io::Result<()> {
        let blocks = self.has_blocks();
        let store = match &mut self.store {
            Some(store) => store,
            none => {
                let file = tempfile::tempfile()?;
                none.insert(Store { file, bytes: 0, examples: 0, blocks: Vec::new() })
            }
        };
        if self.end.is_none() {
            match self.text.next_piece() {
                Ok(Piece::Chunk(own)) => {
                    store.add(&own.bytes[..own.len], own.first_line, blocks)?
                }
                Ok(Piece::Later) => {}
                Ok(Piece::End) => self.end = Some(Ok(())),
                Err(error) => self.end = Some(Err(error)),
            }
        }
        if self.end.is_some() || store.bytes > self.budget {
            let width = store.bytes / store.examples.max(1) / CELL_BYTES;
            self.windows = Some(Windows::new(store.examples, width as usize, Some(self.sequence)));
        }
        Ok(())
    }

    /// A job that parses the window's next examples, then restores their original line numbers.
    fn job(&mut self) -> Next<'static> {
        let (text, rest) = &mut self.window;
        let mut bytes = 0;
        let fitting = rest.iter().rev().take_while(|(own, _)| {
            bytes += own.len();
            bytes - own.len() < CHUNK_BYTES
        });
        let taken = rest.split_off(rest.len() - fitting.count());
        let (text, dialect) = (Arc::clone(text), Arc::clone(&self.text.dialect));
        Next::Job(Box::new(move || {
            let (mut joined, mut lines) = (Vec::new(), Vec::new());
            let blocks = dialect.label_kind.has_candidates();
            for (bytes, first_line) in taken {
                let start = joined.len();
                joined.extend_from_slice(&text[bytes]);
                // The file's last example may lack its line end, or its blank line.
                joined.extend(joined.last().is_some_and(|&last| last != b'\n').then_some(b'\n'));
                joined.extend(blocks.then_some(b'\n'));
                let count = if blocks { memchr_iter(b'\n', &joined[start..]).count() } else { 1 };
                lines.extend(first_line..first_line + count as u64);
            }
            let mut parsed = parse(&dialect, &joined, 0);
            parsed.renumber(|line| lines.get(line as usize).copied().unwrap_or_default());
            Ok(parsed)
        }))
    }
}

impl<'a> Source<'a> for ShuffledText {
    fn start(&mut self, pass: u32) -> Result<()> {
        (self.sequence, self.windows) = (sequence_of_pass(self.seed, pass), None);
        if self.store.is_none() || self.overflowed {
            let again = std::mem::take(&mut self.overflowed);
            (self.store, self.end) = (None, None);
            self.text.start(again.into())?;
        }
        Ok(())
    }

    fn next(&mut self) -> Result<Next<'a>> {
        let blocks = self.has_blocks();
        if !self.window.1.is_empty() {
            return Ok(self.job());
        }
        let (Some(windows), Some(store)) = (&mut self.windows, &mut self.store) else {
            return self.fill().map(|()| Next::Later).map_err(failed);
        };
        if let Some((window, sequence)) = windows.next() {
            let (text, mut examples) = store.read(&window, blocks).map_err(failed)?;
            random::shuffle(&mut examples, sequence.unwrap_or_default());
            self.window = (Arc::new(text), examples);
        } else if self.end.is_none() {
            (self.store, self.windows, self.overflowed) = (None, None, true);
        } else {
            return self.end.replace(Ok(())).transpose().map(|_| Next::End);
        }
        Ok(Next::Later)
    }

    fn origin(&self) -> Origin {
        self.text.origin()
    }

    fn needs_calling_thread(&self) -> bool {
        self.text.needs_calling_thread()
    }

    fn useful_threads(&self) -> usize {
        self.text.useful_threads()
    }
}
