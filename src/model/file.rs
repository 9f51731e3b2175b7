//! The model file. docs/model-format.md describes the layout.

use std::fs::File;
use std::io::{self, Read, Write};
use std::path::Path;

use serde::{Deserialize, Serialize};

use super::{Model, Record};
use crate::files::write_atomically;
use crate::input::table::Layout;
use crate::learner::{LaneTotals, Slot, WIDTH};
use crate::memory::{Pages, ensure_available};
use crate::options::Options;
use crate::reductions::Course;
use crate::{Error, Result, limits};

const MAGIC: [u8; 8] = *b"LEVERET\0";
const VERSION: u32 = 1;
/// The magic, the version and the length of the header.
const PREAMBLE: usize = 16;

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct Header {
    options: Options,
    layout: Option<Layout>,
    course: Course,
    record: Record,
    totals: Vec<LaneTotals>,
    metadata: String,
    increment_of: Option<u64>,
    rows: usize,
    /// Numbers per stored slot: the weight, then the sum, then the inverse scale.
    numbers: usize,
    named: bool,
}

fn numbers_of(slot: &Slot) -> [f32; 3] {
    [slot.weight, slot.sum, slot.inverse_scale]
}

/// Appends a mask of the slots in use, then the first `N` numbers of each of those.
fn pack<const N: usize>(slots: &[Slot], out: &mut Vec<u8>) {
    let (mut mask, mut count) = (0u16, 0);
    let mut kept = [[[0; 4]; N]; WIDTH];
    for (lane, slot) in slots.iter().enumerate() {
        let numbers = numbers_of(slot);
        kept[count] = std::array::from_fn(|at| numbers[at].to_le_bytes());
        let used = numbers[..N].iter().fold(false, |used, &number| used | (number != 0.0));
        mask |= u16::from(used) << lane;
        count += usize::from(used);
    }
    out.extend_from_slice(&mask.to_le_bytes());
    out.extend_from_slice(kept[..count].as_flattened().as_flattened());
}

/// The reverse of [`pack`]; `None` if the bytes run out or a number is impossible.
fn unpack<const N: usize>(bytes: &mut &[u8], slots: &mut [Slot]) -> Option<()> {
    let mut mask = u16::from_le_bytes(take(bytes)?);
    let stored = bytes.split_off(..mask.count_ones() as usize * N * 4)?;
    slots.fill(Slot::default());
    let mut sound = true;
    for numbers in stored.as_chunks::<4>().0.as_chunks::<N>().0 {
        let number = |at: usize| numbers.get(at).map_or(0.0, |bytes| f32::from_le_bytes(*bytes));
        let slot = Slot { weight: number(0), sum: number(1), inverse_scale: number(2) };
        let possible = |number: f32| (0.0..=f32::MAX).contains(&number);
        sound &= possible(slot.weight.abs()) & possible(slot.sum) & possible(slot.inverse_scale);
        *slots.get_mut(mask.trailing_zeros() as usize)? = slot;
        mask &= mask - 1;
    }
    sound.then_some(())
}

fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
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

    fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let (rows, numbers, named) =
            (self.index.rows(), self.numbers_per_slot(), !self.names.is_empty());
        let header = serde_json::to_vec(&Header {
            options: self.options.clone(),
            layout: self.layout.clone(),
            course: self.course.clone(),
            record: self.record.clone(),
            totals: (0..self.lanes()).map(|lane| self.weights.totals(lane)).collect(),
            metadata: self.metadata.clone(),
            increment_of: self.increment_of,
            rows: rows - 1,
            numbers,
            named,
        })?;
        if header.len() > limits::HEADER_BYTES {
            return Err(io::Error::other(
                "the model's classes and options are over the size limit",
            ));
        }
        let mut checksum = crc32fast::Hasher::new();
        let mut pending =
            [&MAGIC[..], &VERSION.to_le_bytes(), &(header.len() as u32).to_le_bytes(), &header]
                .concat();
        pending.extend((1..rows).flat_map(|row| self.index.slot_of(row).to_le_bytes()));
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
                checksum.update(&pending);
                out.write_all(&pending)?;
                pending.clear();
            }
        }
        checksum.update(&pending);
        out.write_all(&pending)?;
        out.write_all(&checksum.finalize().to_le_bytes())
    }

    /// Reads a model file.
    pub fn load(path: &Path) -> Result<Self> {
        let named = |error| match error {
            Error::ModelFile(cause) => Error::ModelFile(format!("{}: {cause}", path.display())),
            other => other,
        };
        let mut file = File::open(path).map_err(Error::io(path))?;
        let mut bytes = Vec::new();
        (&mut file).take(PREAMBLE as u64).read_to_end(&mut bytes).map_err(Error::io(path))?;
        // Before the rest is read, which may be a large file of another kind.
        header_length(&bytes).map_err(named)?;
        let size = file.metadata().map_err(Error::io(path))?.len() as usize;
        if size < PREAMBLE {
            // A pipe, whose size is unknown.
            file.read_to_end(&mut bytes).map_err(Error::io(path))?;
            return Self::from_bytes(&bytes).map_err(named);
        }
        ensure_available(size)?;
        let mut whole = Pages::zeroed(size)?;
        whole[..PREAMBLE].copy_from_slice(&bytes);
        file.read_exact(&mut whole[PREAMBLE..]).map_err(Error::io(path))?;
        Self::from_bytes(&whole).map_err(named)
    }

    /// Reads the content of a model file.
    pub fn from_bytes(bytes: &[u8]) -> Result<Self> {
        let damaged = |how: &str| Error::ModelFile(format!("the model is damaged: {how}"));
        let length = header_length(bytes)?;
        let content = bytes.split_last_chunk::<4>().filter(|(content, sum)| {
            content.len() >= PREAMBLE + length
                && crc32fast::hash(content) == u32::from_le_bytes(**sum)
        });
        let (content, _) =
            content.ok_or_else(|| damaged("it is cut short or its checksum is wrong"))?;
        let (header, body) = content[PREAMBLE..].split_at(length);
        let header: Header = serde_json::from_slice(header).map_err(|e| damaged(&e.to_string()))?;
        match Self::assemble(header, body) {
            Ok(Some(model)) => Ok(model),
            Ok(None) => Err(damaged("its rows do not match its header")),
            Err(Error::Options(cause)) => Err(damaged(&cause)),
            Err(other) => Err(other),
        }
    }

    fn assemble(header: Header, mut body: &[u8]) -> Result<Option<Self>> {
        let Header { options, layout, course, record, totals, rows, numbers, named, .. } = header;
        layout.iter().try_for_each(Layout::validate)?;
        let mut model = Self::new(options, course.classes)?;
        (model.layout, model.course.counters, model.record) = (layout, course.counters, record);
        (model.metadata, model.increment_of) = (header.metadata, header.increment_of);
        let least_row_bytes = 4 + 2 * model.lanes().div_ceil(WIDTH);
        if totals.len() != model.lanes()
            || rows > body.len() / least_row_bytes
            || !(1..=3).contains(&numbers)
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
        let implied = numbers < 3 && rule.normalized && !rule.is_standard();
        let unpack = [unpack::<1>, unpack::<2>, unpack::<3>][numbers - 1];
        let mut slots = vec![Slot::default(); model.lanes()];
        let mut read_row = |row: usize| {
            slots.chunks_mut(WIDTH).try_for_each(|bank| unpack(&mut body, bank))?;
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
        let complete = (1..=rows).try_for_each(&mut read_row).is_some() && body.is_empty();
        Ok(complete.then_some(model))
    }
}

/// Checks the preamble.
fn header_length(mut bytes: &[u8]) -> Result<usize> {
    let refuse = |cause: String| Err(Error::ModelFile(cause));
    match bytes {
        // VW starts with the length of its version string, then that string.
        [4..=32, 0, 0, 0, b'0'..=b'9', b'.' | b'0'..=b'9', ..] => {
            return refuse(
                "this is a Vowpal Wabbit model, which leveret cannot read; run the training \
                 command again with leveret to make a leveret model"
                    .into(),
            );
        }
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
        [.., None] => refuse("the model is damaged: it is empty or cut short".into()),
        [.., Some(VERSION), Some(length)] if length as usize <= limits::HEADER_BYTES => {
            Ok(length as usize)
        }
        [.., Some(VERSION), _] => refuse(format!(
            "the model is damaged: its header is over the limit of {} MiB",
            limits::HEADER_BYTES >> 20
        )),
        [.., version, _] => refuse(format!(
            "the model has format version {}, and this leveret reads up to {VERSION}; upgrade \
             leveret, unless the file is damaged",
            version.unwrap_or(0)
        )),
    }
}
