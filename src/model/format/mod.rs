//! The model file. docs/model-format.md describes the layout.

mod frozen;
mod network;
mod rows;
mod v1;
mod v2;
mod v3;
mod vw;

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use arrow_buffer::Buffer;

use self::frozen::{Restores, Stores};
use self::rows::{pack, take, unpack};
use super::compact::Compact;
use super::{Base, Model, Sketch, Statistics};
use crate::example::CONSTANT;
use crate::files::write_atomically;
use crate::input::table::Layout;
use crate::learner::{LaneTotals, Slot, WIDTH};
use crate::memory::ensure_available;
use crate::options::Options;
use crate::reductions::LabelState;
use crate::tree::Tree;
use crate::{Error, Result, limits};

const MAGIC: [u8; 8] = *b"LEVERET\0";
const VERSION: u32 = 3;
/// The magic, the version and the length of the header.
const PREAMBLE: usize = 16;

/// What a header says. Its stored form is in the module of its version.
struct Header {
    options: Options,
    layout: Option<Layout>,
    labels: LabelState,
    statistics: Statistics,
    totals: Vec<LaneTotals>,
    metadata: String,
    increment_of: Option<Base>,
    rows: usize,
    /// Numbers per stored slot: the weight, then the sum, then the inverse scale.
    numbers: usize,
    named: bool,
    /// Whether a label tree follows the rows.
    has_tree: bool,
    /// Whether pruned weights follow them. The learners then have no totals.
    is_compact: bool,
    sketches: Vec<Sketch>,
}

type Keep<'a> = &'a dyn Fn(&[u8]) -> Result<Buffer>;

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

    /// The content of the model's file.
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

    fn numbers_per_slot(&self) -> usize {
        let (rule, rows) = (&self.options.rule, self.index.rows());
        let mut slots = vec![Slot::default(); self.lanes()];
        let mut has_sums = |row| {
            self.weights.read_row(rule, row, &mut slots);
            slots.iter().any(|slot| slot.sum != 0.0)
        };
        match self.weights.scales_are_implied(rule, rows) {
            false => 3,
            true if (1..rows).any(&mut has_sums) => 2,
            true => 1,
        }
    }

    /// Writes the content of the model's file.
    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (rows, numbers, named) =
            (self.index.rows(), self.numbers_per_slot(), !self.names.is_empty());
        let header = serde_json::to_vec(&v3::Header::store(&Header {
            options: self.options.clone(),
            layout: self.layout.clone(),
            labels: self.labels.clone(),
            statistics: self.statistics.clone(),
            totals: (0..self.lanes())
                .filter(|_| !self.is_compact())
                .map(|lane| self.weights.totals(lane))
                .collect(),
            metadata: self.metadata.clone(),
            increment_of: self.increment_of,
            rows: rows - 1,
            numbers,
            named,
            has_tree: self.tree.is_some(),
            is_compact: self.is_compact(),
            sketches: self.sketches.clone(),
        }))?;
        if header.len() > limits::HEADER_BYTES {
            return Err(io::Error::other(
                "the model's classes and options are over the size limit",
            ));
        }
        let mut checksum = crc32fast::Hasher::new();
        let mut give = |piece: &[u8]| {
            checksum.update(piece);
            out.write_all(piece)
        };
        let mut pending =
            [&MAGIC[..], &VERSION.to_le_bytes(), &(header.len() as u32).to_le_bytes(), &header]
                .concat();
        pending.extend(
            self.index.slots().map_err(io::Error::other)?[1..]
                .iter()
                .flat_map(|slot| slot.to_le_bytes()),
        );
        let pack = [pack::<1>, pack::<2>, pack::<3>][numbers - 1];
        let mut slots = vec![Slot::default(); self.lanes()];
        for row in 1..rows {
            self.weights.read_row(&self.options.rule, row, &mut slots);
            slots.chunks(WIDTH).for_each(|bank| pack(bank, &mut pending));
            if named {
                let names = self.names.packed(row);
                pending.extend((names.len() as u32).to_le_bytes().iter().chain(names));
            }
            if pending.len() >= 1 << 18 {
                give(&pending)?;
                pending.clear();
            }
        }
        give(&pending)?;
        self.write_network(&mut give)?;
        self.compact.iter().try_for_each(|compact| compact.write(&mut give))?;
        self.tree.iter().try_for_each(|tree| tree.write(&mut give))?;
        out.write_all(&checksum.finalize().to_le_bytes())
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

    /// Reads the content of a model file.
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
        let header = match version {
            1 => serde_json::from_slice(header).map(v1::Header::restore),
            2 => serde_json::from_slice(header).map(v2::Header::restore),
            _ => serde_json::from_slice(header).map(v3::Header::restore),
        };
        let header = header.map_err(|error| {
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

    fn assemble(header: Header, mut body: &[u8], keep: Keep) -> Result<Option<Self>> {
        let Header { options, layout, labels, statistics, totals, rows, numbers, named, .. } =
            header;
        layout.iter().try_for_each(Layout::validate)?;
        let mut model = Self::new(options, labels.classes)?;
        (model.layout, model.labels.counters, model.statistics) =
            (layout, labels.counters, statistics);
        (model.metadata, model.increment_of) = (header.metadata, header.increment_of);
        model.sketches = header.sketches;
        let least_row_bytes = 4 + 2 * model.lanes().div_ceil(WIDTH);
        if totals.len() != if header.is_compact { 0 } else { model.lanes() }
            || rows > body.len() / least_row_bytes
            || !(1..=3).contains(&numbers)
            || !model.unit().is_sound()
            || model.sketches.iter().any(|sketch| sketch.values.len() != sketch.counts.len())
            || model.statistics.calibration.histogram.as_ref().is_some_and(|own| !own.is_whole())
        {
            return Ok(None);
        }
        totals
            .into_iter()
            .enumerate()
            .for_each(|(lane, totals)| model.weights.set_totals(lane, totals));
        model.index.reserve(rows)?;
        for row in 1..=rows {
            let slot = take(&mut body).map_or(0, u32::from_le_bytes);
            if model.index.slot(slot) != slot || model.index.insert_slot(slot)? != row {
                return Ok(None);
            }
        }
        let rule = model.options.rule;
        model.make_room(numbers < 3)?;
        let implied = numbers < 3 && rule.has_scales() && !rule.is_standard();
        let unpack = [unpack::<1>, unpack::<2>, unpack::<3>][numbers - 1];
        let mut slots = vec![Slot::default(); model.lanes()];
        let mut read_row = |row: usize| {
            slots.chunks_mut(WIDTH).try_for_each(|bank| unpack(&mut body, bank))?;
            (rule.ftrl.is_some()
                || numbers < 3
                || slots.iter().all(|slot| slot.inverse_scale >= 0.0))
            .then_some(())?;
            if implied {
                slots.iter_mut().for_each(|slot| slot.inverse_scale = f32::from(slot.sum > 0.0));
            }
            model.weights.write_row(row, &slots);
            if named {
                let length = u32::from_le_bytes(take(&mut body)?);
                model.names.add_packed(row, body.split_off(..length as usize)?);
            }
            Some(())
        };
        let complete = (1..=rows).try_for_each(&mut read_row).is_some()
            && model.read_network(&mut body).is_some();
        if header.has_tree {
            model.tree = Tree::read(&keep(body)?, &mut body, model.labels.classes.len());
        } else if header.is_compact {
            let units = model.options.network.map_or(0, |network| network.hidden as usize);
            let (file, constant) = (keep(body)?, model.index.slot(CONSTANT));
            model.compact = Compact::read(&file, &mut body, constant, [model.lanes(), units]);
        }
        let complete = complete && header.is_compact == model.is_compact();
        let is_tree = model.options.shape().is_tree;
        let complete =
            complete && body.is_empty() && [header.has_tree, model.tree.is_some()] == [is_tree; 2];
        Ok(complete.then_some(model))
    }
}

/// The format version and the length of the header.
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
