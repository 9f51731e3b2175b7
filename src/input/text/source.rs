//! A file or standard input as a source of examples.

use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Dialect;
use super::chunks::{CHUNK_BYTES, Chunk, Chunker};
use super::lines::parse_padded;
use crate::error::Place;
use crate::files::streams::{self, Polled};
use crate::input::{Next, Origin, Source};
use crate::{Error, Result};

const STANDARD_INPUT: &str = "standard input";

/// The longest window that `zstd --long` can write, as a power of two.
const ZSTD_WINDOW_BITS: u32 = if usize::BITS < 64 { 30 } else { 31 };

type Reader = Box<dyn Read + Send>;

/// Picks a decoder by the magic number in `reader`'s filled buffer. The flag tells if one was needed.
fn decompressed(reader: BufReader<Reader>) -> io::Result<(Reader, bool)> {
    Ok(match reader.buffer() {
        [0x1f, 0x8b, ..] => (Box::new(flate2::bufread::MultiGzDecoder::new(reader)), true),
        // An ordinary zstd frame, or a skippable one.
        [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
            let mut decoder = zstd::Decoder::with_buffer(reader)?;
            decoder.window_log_max(ZSTD_WINDOW_BITS)?;
            (Box::new(decoder), true)
        }
        _ => (Box::new(reader), false),
    })
}

enum Reading {
    Closed,
    /// Opened, but it is not yet known whether it is compressed.
    Opened(BufReader<Reader>),
    Text(Chunker),
}

pub(super) enum Piece {
    Chunk(Chunk),
    /// A pipe has no data yet.
    Later,
    End,
}

/// VW text, plain or compressed with gzip or zstd.
pub struct TextSource {
    /// `None` is standard input.
    pub(super) path: Option<PathBuf>,
    pub(super) dialect: Arc<Dialect>,
    reading: Reading,
    /// The size of a regular file. Anything else can be read only once, and may block.
    size: Option<u64>,
    /// The file position at which the first pass started, and so every later one does.
    beginning: Option<u64>,
    compressed: bool,
}

impl TextSource {
    pub fn new(path: Option<PathBuf>, dialect: Dialect) -> Self {
        Self {
            path,
            dialect: Arc::new(dialect),
            reading: Reading::Closed,
            size: None,
            beginning: None,
            compressed: false,
        }
    }

    /// The number of the first line that has not been handed out.
    pub(super) fn line(&self) -> u64 {
        if let Reading::Text(chunker) = &self.reading { chunker.line } else { 1 }
    }

    pub(super) fn name(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new(STANDARD_INPUT))
    }

    fn open(&mut self) -> io::Result<Reader> {
        let mut file = self
            .path
            .as_deref()
            .map_or_else(|| streams::copy_of(io::stdin()), streams::open_to_read)?;
        self.size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        if self.size.is_none() {
            return Ok(Box::new(Polled(file)));
        }
        // Standard input may be a file that the shell has already read a part of.
        let beginning = *self.beginning.get_or_insert(file.stream_position()?);
        file.seek(SeekFrom::Start(beginning))?;
        Ok(Box::new(file))
    }

    fn next_chunk(&mut self) -> io::Result<Piece> {
        if let Reading::Opened(reader) = &mut self.reading {
            reader.fill_buf()?;
            if let Reading::Opened(reader) = std::mem::replace(&mut self.reading, Reading::Closed) {
                let (reader, compressed) = decompressed(reader)?;
                self.compressed = compressed;
                let blocks = self.dialect.label_kind.has_candidates();
                self.reading = Reading::Text(Chunker::new(reader, blocks));
            }
        }
        let Reading::Text(chunker) = &mut self.reading else { return Ok(Piece::End) };
        Ok(chunker.next()?.map_or(Piece::End, Piece::Chunk))
    }

    /// The next whole examples, unparsed.
    pub(super) fn next_piece(&mut self) -> Result<Piece> {
        self.next_chunk().or_else(|error| {
            let line = self.line();
            let place = Place::in_file(self.name(), Some(line));
            match error.kind() {
                ErrorKind::Interrupted | ErrorKind::WouldBlock => Ok(Piece::Later),
                ErrorKind::FileTooLarge => Err(Error::data(place, error.to_string())),
                ErrorKind::OutOfMemory => Err(Error::Memory(format!(
                    "{}, line {line}: out of memory",
                    self.name().display()
                ))),
                // An error that does not come from the system comes from the decoder.
                _ if self.compressed && error.raw_os_error().is_none() => Err(Error::data(
                    place,
                    format!(
                        "cannot decompress the data, which may be damaged or cut short ({error})"
                    ),
                )),
                _ => Err(Error::io(self.name())(error)),
            }
        })
    }
}

impl<'a> Source<'a> for TextSource {
    fn start(&mut self, pass: u32) -> Result<()> {
        if pass > 0 && self.size.is_none() {
            return Err(Error::Options(format!(
                "{} can be read only once; for several passes give a file, or a cache with -c",
                self.name().display()
            )));
        }
        let reader = self.open().map_err(|error| Error::io(self.name())(error))?;
        self.reading = Reading::Opened(BufReader::with_capacity(1 << 16, reader));
        Ok(())
    }

    fn next(&mut self) -> Result<Next<'a>> {
        let dialect = Arc::clone(&self.dialect);
        Ok(match self.next_piece()? {
            Piece::Chunk(chunk) => Next::Job(Box::new(move || {
                Ok(parse_padded(&dialect, &chunk.bytes, chunk.len, chunk.first_line))
            })),
            Piece::Later => Next::Later,
            Piece::End => Next::End,
        })
    }

    fn origin(&self) -> Origin {
        Origin::Text(self.name().display().to_string())
    }

    fn needs_calling_thread(&self) -> bool {
        self.size.is_none()
    }

    fn useful_threads(&self) -> usize {
        self.size.map_or(usize::MAX, |size| 1 + size as usize / (CHUNK_BYTES / 16))
    }
}
