//! Cutting a byte stream into chunks of whole examples.

use std::io::{self, ErrorKind, Read};
use std::sync::{Arc, Mutex};

use memchr::{memchr_iter, memrchr};

use super::lines::is_blank;
use crate::input::scan::PADDING;
use crate::limits;

/// Small enough that a chunk and its examples stay in a core's cache from one step to the next.
pub const CHUNK_BYTES: usize = 1 << 18;

/// Buffers that chunks have finished with. Fresh ones would have to be zeroed and paged in.
type Spares = Arc<Mutex<Vec<Vec<u8>>>>;

/// Whole lines, followed by padding.
pub struct Chunk {
    pub bytes: Vec<u8>,
    pub len: usize,
    pub first_line: u64,
    spares: Spares,
}

impl Drop for Chunk {
    fn drop(&mut self) {
        if let (true, Ok(mut spares)) = (self.bytes.len() <= 4 * CHUNK_BYTES, self.spares.lock()) {
            spares.push(std::mem::take(&mut self.bytes));
        }
    }
}

pub struct Chunker {
    reader: Box<dyn Read + Send>,
    /// Whether examples are blocks, which only a blank line ends.
    blocks: bool,
    buffer: Vec<u8>,
    filled: usize,
    /// Where the buffer's last, unfinished line starts.
    open_line: usize,
    spares: Spares,
    ended: bool,
    /// The number of the buffer's first line.
    pub line: u64,
}

impl Chunker {
    pub fn new(reader: Box<dyn Read + Send>, blocks: bool) -> Self {
        let (buffer, spares) = Default::default();
        Self { reader, blocks, buffer, filled: 0, open_line: 0, spares, ended: false, line: 1 }
    }

    /// Reads until it has a whole example, and gives all that it has. So a line that arrives at
    /// a pipe is passed on at once.
    pub fn next(&mut self) -> io::Result<Option<Chunk>> {
        while !self.ended {
            let start = self.filled;
            self.make_room(start + CHUNK_BYTES)?;
            let count = self.reader.read(&mut self.buffer[start..start + CHUNK_BYTES])?;
            (self.filled, self.ended) = (start + count, count == 0);
            let boundary = if self.ended {
                Some(self.filled).filter(|&end| end > 0)
            } else {
                self.last_boundary(start)
            };
            if let Some(end) = boundary {
                return self.cut(end).map(Some);
            }
            if self.filled > limits::EXAMPLE_BYTES {
                let (what, limit) =
                    (if self.blocks { "block" } else { "line" }, limits::EXAMPLE_BYTES >> 20);
                let cause = format!("the {what} is longer than the limit of {limit} MiB");
                return Err(io::Error::new(ErrorKind::FileTooLarge, cause));
            }
        }
        Ok(None)
    }

    fn make_room(&mut self, len: usize) -> io::Result<()> {
        let len = len + PADDING + 1;
        if len > self.buffer.len() {
            self.buffer.try_reserve(len - self.buffer.len())?;
            self.buffer.resize(len, 0);
        }
        Ok(())
    }

    /// The end of the last whole example, if it lies in the newly read bytes from `fresh` on.
    fn last_boundary(&mut self, fresh: usize) -> Option<usize> {
        let mut end = fresh + memrchr(b'\n', &self.buffer[fresh..self.filled])?;
        let searched = std::mem::replace(&mut self.open_line, end + 1);
        loop {
            let start = memrchr(b'\n', &self.buffer[searched..end])
                .map_or(searched, |at| searched + at + 1);
            if !self.blocks || is_blank(&self.buffer[start..end]) {
                return Some(end + 1);
            }
            end = start.checked_sub(1).filter(|_| start > searched)?;
        }
    }

    fn cut(&mut self, len: usize) -> io::Result<Chunk> {
        let spare = self.spares.lock().ok().and_then(|mut spares| spares.pop());
        let mut bytes = std::mem::replace(&mut self.buffer, spare.unwrap_or_default());
        let rest = &bytes[len..self.filled];
        self.make_room(rest.len())?;
        self.buffer[..rest.len()].copy_from_slice(rest);
        (self.filled, self.open_line) = (rest.len(), self.open_line.saturating_sub(len));
        bytes[len..=len + PADDING].fill(b'\n');
        let first_line = self.line;
        // The last line counts whether or not it has its LF.
        self.line += memchr_iter(b'\n', &bytes[..len - 1]).count() as u64 + 1;
        Ok(Chunk { bytes, len, first_line, spares: Arc::clone(&self.spares) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    /// Gives a few bytes per read, as a slow pipe does.
    struct Trickle(&'static [u8], usize);

    impl Read for Trickle {
        fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
            self.0.read(&mut out[..self.1])
        }
    }

    #[test]
    fn blocks_are_cut_only_at_blank_lines() {
        let text = b"a\nbb\n \r\nccc\n\n\nd\ne";
        for step in 1..20 {
            let (mut chunker, mut read) =
                (Chunker::new(Box::new(Trickle(text, step)), true), Vec::new());
            while let Some(chunk) = chunker.next().unwrap() {
                assert_eq!(chunk.first_line as usize, 1 + memchr_iter(b'\n', &read).count());
                read.extend_from_slice(&chunk.bytes[..chunk.len]);
                assert!([8, 13, 14, text.len()].contains(&read.len()), "cut at {}", read.len());
            }
            assert_eq!(read, text);
        }
    }
}
