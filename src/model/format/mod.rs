//! The model file. docs/model-format.md describes the layout.

mod frozen;
mod migrations;
mod packed;
mod v3;
mod vw;

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Write};
use std::path::Path;

use arrow_buffer::Buffer;

use self::frozen::Stored;
use super::{Model, Sketch, Statistics};
use crate::bytes::{WRITE_BYTES, take, write_words};
use crate::files::write_atomically;
use crate::input::table::Layout;
use crate::learners::linear::LaneTotals;
use crate::learners::{Base, Body, Keep, StoredForm};
use crate::memory::ensure_available;
use crate::options::Options;
use crate::reductions::{LabelState, Problem};
use crate::{Error, Result, limits};

const MAGIC: [u8; 8] = *b"LEVERET\0";
const VERSION: u32 = 3;
/// The magic, the version and the length of the header.
const PREAMBLE: usize = 16;

/// What a header says. Its stored form is declared in [`v3`].
struct Header {
    options: Options,
    layout: Option<Layout>,
    labels: LabelState,
    statistics: Statistics,
    metadata: String,
    sketches: Vec<Sketch>,
    slot_names: BTreeMap<u32, Vec<String>>,
    increment_of: Option<Base>,
    // The rest are the fields of [`StoredForm`].
    rows: usize,
    numbers: usize,
    named: bool,
    totals: Vec<LaneTotals>,
    dense: usize,
    is_compact: bool,
}

struct Checksummed<'a>(&'a mut dyn Write, crc32fast::Hasher);

impl Write for Checksummed<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).inspect(|&taken| self.1.update(&bytes[..taken]))
    }
    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

fn newer(sign: &str) -> Error {
    Error::ModelFile(format!(
        "the model is from a newer release of leveret ({sign}); upgrade leveret"
    ))
}

fn damaged(how: &str) -> Error {
    Error::ModelFile(format!("the model is damaged: {how}"))
}

impl Model {
    /// Writes the model so that the file is whole or as it was, even if the process is killed.
    pub fn save(&self, path: &Path) -> Result<()> {
        write_atomically(path, |out| self.write(out))
    }

    pub fn to_bytes(&self) -> Result<Vec<u8>> {
        struct Fallible(Vec<u8>);
        impl Write for Fallible {
            fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
                self.0.try_reserve(bytes.len())?;
                self.0.write(bytes)
            }
            fn flush(&mut self) -> io::Result<()> {
                Ok(())
            }
        }
        let mut bytes = Fallible(Vec::new());
        self.write(&mut bytes)
            .map_err(|error| Error::Memory(format!("cannot copy the model: {error}")))?;
        Ok(bytes.0)
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let predictor = self.body.stored().map_err(io::Error::other)?;
        let form = &predictor.stored_form(&self.problem).map_err(io::Error::other)?;
        let header = serde_json::to_vec(&v3::Header::store(&Header {
            options: self.options().clone(),
            layout: self.layout.clone(),
            labels: self.labels().clone(),
            statistics: self.statistics.clone(),
            metadata: self.metadata.clone(),
            sketches: self.sketches.clone(),
            slot_names: self.slot_names.clone(),
            increment_of: self.body.base(),
            rows: form.rows,
            numbers: form.numbers,
            named: form.named,
            totals: form.totals.clone(),
            dense: form.dense,
            is_compact: form.is_compact,
        }))?;
        if header.len() > limits::HEADER_BYTES {
            return Err(io::Error::other(
                "the model's classes and options are over the size limit",
            ));
        }
        let mut content =
            BufWriter::with_capacity(WRITE_BYTES, Checksummed(&mut *out, crc32fast::Hasher::new()));
        content.write_all(&MAGIC)?;
        write_words(&mut content, [VERSION, header.len() as u32])?;
        content.write_all(&header)?;
        predictor.write(&self.problem, form, &mut content)?;
        let checksum = content.into_inner().map_err(io::IntoInnerError::into_error)?.1.finalize();
        write_words(out, [checksum])
    }

    /// Reads a model file, ours or VW's.
    pub fn load(path: &Path) -> Result<Self> {
        let named = |error| match error {
            Error::ModelFile(cause) => Error::ModelFile(format!("{}: {cause}", path.display())),
            other => other,
        };
        let mut file = File::open(path).map_err(Error::io(path))?;
        let mut bytes = Vec::new();
        (&mut file).take(PREAMBLE as u64).read_to_end(&mut bytes).map_err(Error::io(path))?;
        // Before the rest is read, which may be a large file of another kind.
        if !vw::is_vw_file(&bytes) {
            preamble(&bytes).map_err(named)?;
        }
        let size = file.metadata().map_err(Error::io(path))?.len() as usize;
        ensure_available(size)?;
        bytes.try_reserve_exact(size)?;
        file.read_to_end(&mut bytes).map_err(Error::io(path))?;
        let whole = Buffer::from(bytes);
        let keep =
            |rest: &[u8]| Ok(whole.slice_with_length(whole.len() - 4 - rest.len(), rest.len()));
        Self::read(&whole, &keep).map_err(named)
    }

    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        Self::read(bytes, &|body| {
            let mut copy = Vec::new();
            copy.try_reserve_exact(body.len())?;
            copy.extend_from_slice(body);
            Ok(copy.into())
        })
    }

    /// `keep` gives the end of the content as a buffer, which pruned weights go on using.
    fn read(bytes: &[u8], keep: Keep) -> Result<Self> {
        if vw::is_vw_file(bytes) {
            return vw::read(bytes);
        }
        let (version, length) = preamble(bytes)?;
        let content = bytes.split_last_chunk::<4>().filter(|(content, sum)| {
            content.len() >= PREAMBLE + length
                && crc32fast::hash(content) == u32::from_le_bytes(**sum)
        });
        let (content, _) =
            content.ok_or_else(|| damaged("it is cut short or its checksum is wrong"))?;
        let (header, body) = content[PREAMBLE..].split_at(length);
        let header = if version == VERSION {
            serde_json::from_slice(header)
        } else {
            let mut tree =
                serde_json::from_slice(header).map_err(|error| damaged(&error.to_string()))?;
            let migrated = migrations::STEPS[version as usize - 1..]
                .iter()
                .try_for_each(|step| step(&mut tree));
            migrated.ok_or_else(|| damaged("its header lacks a field"))?;
            serde_json::from_value(tree)
        };
        let header = header.map(v3::Header::restore).map_err(|error| {
            // The checksum is right, so this is how the file was written.
            let cause = error.to_string();
            match cause.split_once(", ").filter(|_| cause.starts_with("unknown ")) {
                Some((unknown, _)) => newer(unknown),
                None => damaged(&cause),
            }
        })?;
        match Self::assemble(header, body, keep) {
            Ok(Some(model)) => Ok(model),
            Ok(None) => Err(damaged("its rows do not match its header")),
            Err(Error::Options(cause)) => Err(damaged(&cause)),
            Err(other) => Err(other),
        }
    }

    fn assemble(header: Header, mut bytes: &[u8], keep: Keep) -> Result<Option<Self>> {
        let Header { options, labels, layout, statistics, metadata, sketches, .. } = header;
        let Header { slot_names, rows, numbers, named, totals, dense, is_compact, .. } = header;
        layout.iter().try_for_each(Layout::validate)?;
        super::check(&options, &labels.classes)?;
        let (problem, sortedness) = (Problem { options, labels }, Default::default());
        let is_sound = problem.unit().is_sound()
            && sketches.iter().all(|sketch| sketch.values.len() == sketch.counts.len())
            && statistics.calibration.histogram.is_whole()
            && statistics.calibration.spread.is_whole();
        let form = StoredForm { rows, numbers, named, totals, dense, is_compact };
        let body = Body::read(&problem, &form, header.increment_of, &mut bytes, keep)?;
        let model = |body| Self {
            problem,
            body,
            layout,
            statistics,
            metadata,
            sketches,
            slot_names,
            sortedness,
            row_reading: Default::default(),
        };
        body.filter(|_| is_sound && bytes.is_empty())
            .map(model)
            .map(Self::expecting_dense)
            .transpose()
    }
}

fn preamble(mut bytes: &[u8]) -> Result<(u32, usize)> {
    let refuse = |cause: String| Err(Error::ModelFile(cause));
    match bytes {
        [0x80, 2..=5, ..] => {
            return refuse(
                "this is a pickle, not a model file; open it with pickle if you trust it".into(),
            );
        }
        _ if !MAGIC.starts_with(&bytes[..bytes.len().min(MAGIC.len())]) => {
            return refuse("this is not a leveret model".into());
        }
        _ => {}
    }
    let mut number = || take(&mut bytes).map(u32::from_le_bytes);
    match [number(), number(), number(), number()] {
        [.., Some(version @ 1..=VERSION), Some(length)]
            if length as usize <= limits::HEADER_BYTES =>
        {
            Ok((version, length as usize))
        }
        [.., Some(1..=VERSION), Some(_)] => Err(damaged(&format!(
            "its header is over the limit of {} MiB",
            limits::HEADER_BYTES >> 20
        ))),
        [.., Some(version @ 1..), Some(_)] => Err(newer(&format!(
            "it has format version {version}, and this one reads up to {VERSION}"
        ))),
        _ => Err(damaged("it is empty, cut short or has no format version")),
    }
}
