//! A file or standard input as a source of examples.

use std::fs::File;
use std::io::{self, BufRead, BufReader, ErrorKind, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Dialect;
use super::chunks::{CHUNK_BYTES, Chunker};
use super::lines::parse_padded;
use crate::error::Place;
use crate::input::{Next, Origin, Source};
use crate::{Error, Result};

const STANDARD_INPUT: &str = "standard input";

fn standard_input() -> io::Result<File> {
    #[cfg(unix)]
    let copy = std::os::fd::AsFd::as_fd(&io::stdin()).try_clone_to_owned();
    #[cfg(windows)]
    let copy = std::os::windows::io::AsHandle::as_handle(&io::stdin()).try_clone_to_owned();
    copy.map(File::from)
}

/// A pipe or terminal whose reads give up after a moment, so that the run can look for signals.
struct Polled(File);

impl Read for Polled {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        #[cfg(unix)]
        {
            use rustix::event::{PollFd, PollFlags, Timespec, poll};
            let moment = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };
            if poll(&mut [PollFd::new(&self.0, PollFlags::IN)], Some(&moment))? == 0 {
                return Err(ErrorKind::WouldBlock.into());
            }
        }
        self.0.read(out)
    }
}

enum Reading {
    Closed,
    /// Opened, but it is not yet known whether it is compressed.
    Opened(BufReader<Box<dyn Read + Send>>),
    Text(Chunker),
}

/// VW text, plain or compressed with gzip or zstd.
pub struct TextSource {
    /// `None` is standard input.
    pub(super) path: Option<PathBuf>,
    pub(super) dialect: Arc<Dialect>,
    reading: Reading,
    /// The size of a regular file. Anything else can be read only once, and may block.
    size: Option<u64>,
    beginning: Option<u64>,
    compressed: bool,
}

impl TextSource {
    /// The text of a file, or of standard input.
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

    fn name(&self) -> &Path {
        self.path.as_deref().unwrap_or(Path::new(STANDARD_INPUT))
    }

    fn open(&mut self) -> io::Result<Box<dyn Read + Send>> {
        let mut file = self.path.as_ref().map_or_else(standard_input, File::open)?;
        self.size = file.metadata().ok().filter(|about| about.is_file()).map(|about| about.len());
        if self.size.is_none() {
            return Ok(Box::new(Polled(file)));
        }
        // Standard input may be a file that the shell has already read a part of.
        let beginning = *self.beginning.get_or_insert(file.stream_position()?);
        file.seek(SeekFrom::Start(beginning))?;
        Ok(Box::new(file))
    }

    fn next_chunk(&mut self) -> io::Result<Next<'static>> {
        if let Reading::Opened(reader) = &mut self.reading {
            reader.fill_buf()?;
            if let Reading::Opened(reader) = std::mem::replace(&mut self.reading, Reading::Closed) {
                self.compressed = true;
                let reader: Box<dyn Read + Send> = match reader.buffer() {
                    [0x1f, 0x8b, ..] => Box::new(flate2::bufread::MultiGzDecoder::new(reader)),
                    [0x28, 0xb5, 0x2f, 0xfd, ..] | [0x50..=0x5f, 0x2a, 0x4d, 0x18, ..] => {
                        Box::new(zstd::Decoder::with_buffer(reader)?)
                    }
                    _ => {
                        self.compressed = false;
                        Box::new(reader)
                    }
                };
                let blocks = self.dialect.label_kind.has_candidates();
                self.reading = Reading::Text(Chunker::new(reader, blocks));
            }
        }
        let Reading::Text(chunker) = &mut self.reading else { return Ok(Next::End) };
        let Some(chunk) = chunker.next()? else { return Ok(Next::End) };
        let dialect = Arc::clone(&self.dialect);
        Ok(Next::Job(Box::new(move || {
            Ok(parse_padded(&dialect, &chunk.bytes, chunk.len, chunk.first_line))
        })))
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
        self.next_chunk().or_else(|error| {
            let line = if let Reading::Text(chunker) = &self.reading { chunker.line } else { 1 };
            let place = Place::in_file(self.name(), Some(line));
            match error.kind() {
                ErrorKind::Interrupted | ErrorKind::WouldBlock => Ok(Next::Later),
                ErrorKind::FileTooLarge => Err(Error::data(place, error.to_string())),
                ErrorKind::OutOfMemory => Err(Error::Memory(format!(
                    "{}, line {line}: out of memory",
                    self.name().display()
                ))),
                _ if self.compressed && error.raw_os_error().is_none() => Err(Error::data(
                    place,
                    format!("the compressed data is damaged or cut short ({error})"),
                )),
                _ => Err(Error::io(self.name())(error)),
            }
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
