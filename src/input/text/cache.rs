//! Parsed text kept in a file, for later passes and later runs.
//!
//! The file is a magic, then frames of a length, a CRC-32 and that many bytes: a header, one frame
//! per chunk, an end mark, and a frame with the number of lines. It is tied to one version of leveret.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use super::cache_form::CacheOptions;
use super::{Dialect, TextSource, decode_chunk, encode_chunk};
use crate::error::Place;
use crate::files::AtomicFile;
use crate::input::{Next, Origin, Source};
use crate::{Error, Result};

const MAGIC: [u8; 8] = *b"LVCACHE2";
/// A length of 0, and a checksum that no empty frame has, so that zeros do not pass for it.
const END: [u8; 8] = *b"\0\0\0\0END.";

/// What a cache was made from.
#[derive(Serialize, Deserialize)]
struct Header {
    version: String,
    form: CacheOptions,
    source: Option<PathBuf>,
    /// Changes whenever the source's content may have.
    fingerprint: Option<String>,
}

fn fingerprint(path: &Path) -> Option<String> {
    let about = path.metadata().ok().filter(|about| about.is_file())?;
    #[cfg(unix)]
    // The change time also shows an edit after which the modification time was put back.
    let identity = {
        use std::os::unix::fs::MetadataExt;
        (about.ino(), about.ctime(), about.ctime_nsec())
    };
    #[cfg(not(unix))]
    let identity = about.created().ok();
    Some(format!("{} {:?} {identity:?}", about.len(), about.modified().ok()))
}

fn frame(content: &[u8]) -> Vec<u8> {
    [&(content.len() as u32).to_le_bytes(), &crc32fast::hash(content).to_le_bytes(), content]
        .concat()
}

/// The next frame's checksum and content, or `None` at the end mark.
fn read_frame(file: &mut File) -> io::Result<Option<(u32, Vec<u8>)>> {
    let mut head = [[0; 4]; 2];
    file.read_exact(head.as_flattened_mut())?;
    if head.as_flattened() == END {
        return Ok(None);
    }
    let [len, checksum] = head.map(u32::from_le_bytes);
    let mut content = Vec::new();
    content.try_reserve_exact(len.min(1 << 22) as usize)?;
    match file.take(len.into()).read_to_end(&mut content)? {
        count if count == len as usize => Ok(Some((checksum, content))),
        _ => Err(io::ErrorKind::UnexpectedEof.into()),
    }
}

fn read_verified_frame(file: &mut File) -> Option<Vec<u8>> {
    let (checksum, content) = read_frame(file).ok()??;
    (crc32fast::hash(&content) == checksum).then_some(content)
}

/// Opens a cache that is whole, and reads its header and its number of lines.
fn open(path: &Path) -> Option<(File, Header, u64)> {
    // Opening a FIFO would wait for its writer.
    let mut file = path.is_file().then(|| File::open(path))?.ok()?;
    let (mut magic, mut end) = ([0; 8], [0; 8]);
    file.seek(SeekFrom::End(-24)).and_then(|_| file.read_exact(&mut end)).ok()?;
    let lines = u64::from_le_bytes(read_verified_frame(&mut file)?.try_into().ok()?);
    file.rewind().and_then(|()| file.read_exact(&mut magic)).ok()?;
    if (magic, end) != (MAGIC, END) {
        return None;
    }
    let header = serde_json::from_slice(&read_verified_frame(&mut file)?).ok()?;
    Some((file, header, lines))
}

/// Writes frames in input order, although threads finish them in any order.
struct Writer {
    file: AtomicFile,
    next: u64,
    early: BTreeMap<u64, Vec<u8>>,
}

enum Mode {
    Idle,
    Reading { file: File, form: CacheOptions, lines: u64 },
    Writing { writer: Arc<Mutex<Option<Writer>>>, jobs: u64, complete: bool },
}

/// Text with a cache, which is used while it matches the text and can serve the run, and rebuilt
/// otherwise.
pub struct Cached {
    text: TextSource,
    /// The run's own dialect. `text` has the dialect that the cache stores.
    wanted: Arc<Dialect>,
    path: PathBuf,
    /// Whether the cache's content is current, which after the first pass needs no checking.
    current: bool,
    rebuild: bool,
    alone: bool,
    mode: Mode,
}

impl Cached {
    /// With `rebuild`, an existing cache is ignored. `alone` means that no data file was given; the
    /// one that the cache was made from is then used, if it still exists.
    pub fn new(mut text: TextSource, path: PathBuf, rebuild: bool, alone: bool) -> Self {
        let stored = Arc::new(CacheOptions::dialect_to_store(&text.dialect));
        let wanted = std::mem::replace(&mut text.dialect, stored);
        Self { text, wanted, path, current: false, rebuild, alone, mode: Mode::Idle }
    }

    /// The number of lines, once all have been read.
    pub(super) fn lines(&self) -> u64 {
        if let Mode::Reading { lines, .. } = self.mode { lines } else { self.text.line() - 1 }
    }

    pub(super) fn name(&self) -> String {
        if self.alone { &self.path } else { self.text.name() }.display().to_string()
    }

    fn header(&self) -> Header {
        let source = self.text.path.as_deref().and_then(|path| path.canonicalize().ok());
        Header {
            version: env!("CARGO_PKG_VERSION").into(),
            form: CacheOptions::of(&self.wanted),
            fingerprint: source.as_deref().and_then(fingerprint),
            source: source.filter(|path| path.to_str().is_some()),
        }
    }

    /// Opens the cache if it is usable. Otherwise `None`, or an error if there is no text either.
    fn usable(&mut self) -> Result<Option<Mode>> {
        let found = open(&self.path).filter(|_| self.current || !self.rebuild);
        if let (true, Some((_, Header { source: Some(source), .. }, _))) = (self.alone, &found)
            && source.is_file()
        {
            (self.text.path, self.alone) = (Some(source.clone()), false);
        }
        let now = self.header();
        let mismatch = match found.filter(|(_, header, _)| header.version == now.version) {
            None => "is damaged, or was made by another program or version",
            Some((file, Header { form, source, fingerprint, .. }, lines)) => {
                let same_text =
                    fingerprint.is_some() && (source, fingerprint) == (now.source, now.fingerprint);
                match form.mismatch(&self.wanted) {
                    Some(mismatch) => mismatch,
                    None if self.current || self.alone || same_text => {
                        return Ok(Some(Mode::Reading { file, form, lines }));
                    }
                    None => "is stale",
                }
            }
        };
        if !self.alone {
            return Ok(None);
        }
        let advice = "and there is no data to make it again from; give the data with -d";
        Err(Error::data(
            Place::in_file(&self.path, None),
            format!("the cache {mismatch}, {advice}"),
        ))
    }
}

fn damaged(path: &Path) -> Error {
    Error::data(Place::in_file(path, None), "the cache is damaged; make it again with -k")
}

impl<'a> Source<'a> for Cached {
    fn start(&mut self, pass: u32) -> Result<()> {
        if let Some(reading) = self.usable()? {
            (self.mode, self.current) = (reading, true);
            return Ok(());
        }
        // Before the text is opened, so that an edit while we read makes the cache stale.
        let header = serde_json::to_vec(&self.header()).unwrap_or_default();
        self.text.start(pass)?;
        let mut file = AtomicFile::create(&self.path)?;
        file.writer()
            .write_all(&[&MAGIC[..], &frame(&header)].concat())
            .map_err(Error::io(&self.path))?;
        let writer = Arc::new(Mutex::new(Some(Writer { file, next: 0, early: BTreeMap::new() })));
        self.mode = Mode::Writing { writer, jobs: 0, complete: false };
        Ok(())
    }

    fn next(&mut self) -> Result<Next<'a>> {
        let (path, wanted) = (self.path.clone(), Arc::clone(&self.wanted));
        match &mut self.mode {
            Mode::Idle => Ok(Next::End),
            &mut Mode::Reading { ref mut file, form, .. } => match read_frame(file) {
                Ok(None) => Ok(Next::End),
                Ok(Some((checksum, content))) => Ok(Next::Job(Box::new(move || {
                    let intact = crc32fast::hash(&content) == checksum;
                    intact
                        .then(|| decode_chunk(&content, form.label_kind))
                        .flatten()
                        .filter(|parsed| parsed.label_texts.is_some() == form.keeps_labels())
                        .map(|parsed| form.adapt(parsed, &wanted))
                        .ok_or_else(|| damaged(&path))
                }))),
                Err(error) if error.raw_os_error().is_some() => Err(Error::io(&path)(error)),
                Err(_) => Err(damaged(&path)),
            },
            Mode::Writing { writer, jobs, complete } => {
                let next = self.text.next()?;
                *complete = matches!(next, Next::End);
                let Next::Job(parse) = next else { return Ok(next) };
                let (writer, number) = (Arc::clone(writer), *jobs);
                *jobs += 1;
                Ok(Next::Job(Box::new(move || {
                    let parsed = parse()?;
                    let frame = frame(&encode_chunk(&parsed));
                    if let Some(writer) =
                        &mut *writer.lock().unwrap_or_else(PoisonError::into_inner)
                    {
                        writer.early.insert(number, frame);
                        while let Some(frame) = writer.early.remove(&writer.next) {
                            writer.file.writer().write_all(&frame).map_err(Error::io(&path))?;
                            writer.next += 1;
                        }
                    }
                    Ok(CacheOptions::of(&wanted).adapt(parsed, &wanted))
                })))
            }
        }
    }

    fn finish(&mut self) -> Result<()> {
        // A pass that stopped early leaves no cache.
        if let Mode::Writing { writer, jobs, complete: true } =
            std::mem::replace(&mut self.mode, Mode::Idle)
            && let Some(mut writer) = writer.lock().unwrap_or_else(PoisonError::into_inner).take()
            && writer.next == jobs
        {
            let end = [&END[..], &frame(&self.lines().to_le_bytes())].concat();
            writer.file.writer().write_all(&end).map_err(Error::io(&self.path))?;
            writer.file.commit(false)?;
            self.current = true;
        }
        Ok(())
    }

    fn origin(&self) -> Origin {
        Origin::Text(self.name())
    }

    fn needs_calling_thread(&self) -> bool {
        !self.current && self.text.needs_calling_thread()
    }

    fn useful_threads(&self) -> usize {
        if self.current { usize::MAX } else { self.text.useful_threads() }
    }
}
