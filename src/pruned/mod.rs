//! Pruned weights in 8 bits, laid out so that a file's bytes are used without decoding.
//!
//! Compact models and the nodes of a label tree are made of these. docs/model-format.md has the layout.

mod packing;
mod wide;

use std::io::{self, Write};

use arrow_buffer::Buffer;

pub use packing::{Candidates, Importances};
pub use wide::{WideCandidates, WideTable};

use crate::bytes::write_words;
use crate::simd::{Kernel, Level, WIDTH, Wide, prefetch};

/// The most outputs of one table.
pub const OUTPUTS: usize = 256;
/// Zeros after the last row, so that a whole vector can be read from any place.
const PADDING: usize = WIDTH;
/// The slots that are looked up together, so that their cache misses overlap.
const AT_ONCE: usize = 32;
/// The largest biased exponent of a row's scale. With 2^120, 127 times the scale is still finite.
const MAX_EXPONENT: u8 = 247;
/// A table starts with four words: its width, bits, remainder bits and length.
const HEADER_BYTES: usize = 16;
/// The multiplier of Fibonacci hashing, and its inverse modulo 2^32.
const SPREAD: u32 = 0x9e37_79b1;
const UNSPREAD: u32 = 0x0e8b_2f51;

/// How a slot is split into a bucket and a remainder.
#[derive(Clone, Copy, Default)]
struct Keys {
    bits: u32,
    remainder_bits: u32,
}

impl Keys {
    /// Spreads slots evenly, whatever their pattern. Distinct slots keep distinct keys.
    #[inline(always)]
    fn key(self, slot: u32) -> u32 {
        slot.wrapping_mul(SPREAD) & low_bits(self.bits)
    }

    #[inline(always)]
    fn bucket(self, key: u32) -> usize {
        key.unbounded_shr(self.remainder_bits) as usize
    }

    #[inline(always)]
    fn remainder_bytes(self) -> usize {
        self.remainder_bits.div_ceil(8) as usize
    }

    fn buckets(self) -> usize {
        1 << (self.bits - self.remainder_bits)
    }
}

#[inline(always)]
fn low_bits(count: u32) -> u32 {
    !u32::MAX.unbounded_shl(count)
}

#[inline(always)]
fn word(bytes: &[u8], at: usize) -> u32 {
    bytes.get(at..at + 4).and_then(|own| own.try_into().ok()).map_or(0, u32::from_le_bytes)
}

/// For some slots, weights for up to [`OUTPUTS`] outputs. Whatever its bytes, reading cannot fail.
#[derive(Clone, Default)]
pub struct Pruned {
    width: usize,
    keys: Keys,
    /// Where each bucket starts among the rows, and where the last ends.
    directory: Buffer,
    rows: Buffer,
}

/// One slot's weights, as multiples of `scale`.
struct Row<'a> {
    scale: f32,
    /// The pairs of output and weight that `bytes` starts with; 0 if it has a weight for each output.
    pairs: usize,
    bytes: &'a [u8],
}

impl Row<'_> {
    #[inline(always)]
    fn pairs(&self) -> &[[u8; 2]] {
        self.bytes.as_chunks().0.get(..self.pairs).unwrap_or_default()
    }

    fn write_to(&self, out: &mut [f32]) {
        let weight = |byte: u8| f32::from(byte as i8) * self.scale;
        out.fill(0.0);
        if self.pairs == 0 {
            out.iter_mut().zip(self.bytes).for_each(|(out, &byte)| *out = weight(byte));
        }
        for &[output, byte] in self.pairs() {
            out.get_mut(usize::from(output)).into_iter().for_each(|out| *out = weight(byte));
        }
    }
}

impl Pruned {
    pub fn width(&self) -> usize {
        self.width
    }

    #[inline(always)]
    fn span(&self, bucket: usize) -> (usize, usize) {
        (word(&self.directory, 4 * bucket) as usize, word(&self.directory, 4 * bucket + 4) as usize)
    }

    /// The remainder and the row at `at`, and where the next starts.
    #[inline(always)]
    fn row_at(&self, at: usize) -> Option<(u32, Row<'_>, usize)> {
        let (rows, start) = (&self.rows[..], at + self.keys.remainder_bytes());
        let (&[exponent, pairs], bytes) = rows.get(start..)?.split_first_chunk()?;
        let scale = f32::from_bits(u32::from(exponent.min(MAX_EXPONENT)) << 23);
        let pairs = usize::from(pairs);
        let next = start + 2 + std::hint::select_unpredictable(pairs == 0, self.width, 2 * pairs);
        let remainder = word(rows, at) & low_bits(self.keys.remainder_bits);
        Some((remainder, Row { scale, pairs, bytes }, next))
    }

    #[inline(always)]
    fn find(&self, key: u32, (mut at, end): (usize, usize)) -> Option<Row<'_>> {
        while at < end {
            let (remainder, row, next) = self.row_at(at)?;
            if remainder == key & low_bits(self.keys.remainder_bits) {
                return Some(row);
            }
            at = next;
        }
        None
    }

    /// Fills `out` with a slot's weights, or with zeros if it has none.
    pub fn weights(&self, slot: u32, out: &mut [f32]) {
        let key = self.keys.key(slot);
        out.fill(0.0);
        self.find(key, self.span(self.keys.bucket(key))).inspect(|row| row.write_to(out));
    }

    /// Hands over each slot that has weights.
    pub fn each(&self, mut take: impl FnMut(u32, &[f32])) {
        let (mut weights, mut at) = (vec![0.0; self.width], 0);
        for bucket in 0..self.keys.buckets() {
            while let Some((remainder, row, next)) =
                self.row_at(at).filter(|_| at < self.span(bucket).1)
            {
                let key = (bucket as u32).unbounded_shl(self.keys.remainder_bits) | remainder;
                row.write_to(&mut weights);
                take(key.wrapping_mul(UNSPREAD) & low_bits(self.keys.bits), &weights);
                at = next;
            }
        }
    }

    /// Adds to each output's sum its weights times the values of these slots.
    #[inline]
    pub fn add_scores(&self, entries: &[(u32, f32)], sums: &mut [f32]) {
        Level::chosen().run(Scoring { table: self, entries, sums });
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        let Keys { bits, remainder_bits } = self.keys;
        write_words(out, [self.width as u32, bits, remainder_bits, self.rows.len() as u32])?;
        out.write_all(&self.directory)?;
        out.write_all(&self.rows)
    }

    /// Reads a table from the start of `bytes`, which are the tail of `file`. Nothing is copied.
    pub fn read(file: &Buffer, bytes: &mut &[u8]) -> Option<Self> {
        let sizes = bytes.split_off(..HEADER_BYTES)?;
        let [width, bits, remainder_bits, length] = [0, 4, 8, 12].map(|at| word(sizes, at));
        ((1..=OUTPUTS as u32).contains(&width) && remainder_bits <= bits && bits <= 32)
            .then_some(())?;
        let mut take = |length: usize| {
            let start = file.len() - bytes.len();
            bytes.split_off(..length).map(|_| file.slice_with_length(start, length))
        };
        let keys = Keys { bits, remainder_bits };
        Some(Self {
            width: width as usize,
            keys,
            directory: take(4 * keys.buckets() + 4)?,
            rows: take(length as usize)?,
        })
    }
}

struct Scoring<'a> {
    table: &'a Pruned,
    entries: &'a [(u32, f32)],
    sums: &'a mut [f32],
}

impl Kernel for Scoring<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Wide>(self) {
        let Self { table, entries, sums } = self;
        // Two sets of sums, since a vector loads slowly from lanes that were just stored singly.
        let (mut full, mut paired) = ([[0.0; WIDTH]; OUTPUTS / WIDTH], [0.0; OUTPUTS]);
        let vectors = &mut full[..table.width.div_ceil(WIDTH)];
        // First find and prefetch the buckets of several slots, then read them.
        for some in entries.chunks(AT_ONCE) {
            let mut spans = [(0, 0); AT_ONCE];
            for (span, &(slot, _)) in spans.iter_mut().zip(some) {
                *span = table.span(table.keys.bucket(table.keys.key(slot)));
                prefetch(table.rows.as_chunks::<64>().0, span.0 / 64);
            }
            for (&span, &(slot, value)) in spans.iter().zip(some) {
                let Some(row) = table.find(table.keys.key(slot), span) else { continue };
                let factor = row.scale * value;
                if row.pairs == 0 {
                    for (sum, bytes) in vectors.iter_mut().zip(row.bytes.as_chunks::<WIDTH>().0) {
                        *sum = (V::load(sum) + V::from_bytes(bytes) * V::splat(factor)).store();
                    }
                }
                for &[output, byte] in row.pairs() {
                    paired[usize::from(output)] += f32::from(byte as i8) * factor;
                }
            }
        }
        for ((sum, full), paired) in sums.iter_mut().zip(full.as_flattened()).zip(paired) {
            *sum = crate::math::clip(*sum + (full + paired), f32::MIN, f32::MAX);
        }
    }
}
