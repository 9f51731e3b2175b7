//! A fast path for fields: namespaces of one word, such as `|site s12 |hour h3` in logs.

use super::words::WordQueue;
use crate::example::{FeatureOptions, Parsed};
use crate::input::scan::{Marks, stops, window};

/// The most fields of a line whose openings are remembered.
const MOST_FIELDS: usize = 64;
/// Fields are parsed in rounds of up to so many, which end within 64 bytes.
const ROUND: usize = 8;

/// A cache of the namespaces with names of up to 15 bytes, so that each is hashed only once.
pub struct Fields {
    /// A direct-mapped table of (name padded with zeros, hash, group).
    known: [(u128, u32, Option<u32>); 128],
    /// The latest field in each position of a line. The next line will most likely have it there too.
    openings: [Opening; MOST_FIELDS + ROUND],
    seeds: [u32; MOST_FIELDS + ROUND],
    groups: [u32; MOST_FIELDS + ROUND],
}

/// The bar, the name and the space after it.
#[derive(Clone, Copy)]
struct Opening {
    /// Padded with zeros.
    bytes: u128,
    mask: u128,
    len: u32,
}

/// At index n, a mask of the first n bytes of a window.
static FIRST_BYTES: [u128; 16] = {
    let (mut masks, mut len) = ([0; 16], 0);
    while len < 16 {
        masks[len] = (1 << (8 * len)) - 1;
        len += 1;
    }
    masks
};

impl Fields {
    pub fn new() -> Self {
        // These match no input: `bytes` lies outside `mask`, and a name's last byte is 0.
        Self {
            known: [(u128::MAX, 0, None); 128],
            openings: [Opening { bytes: 1, mask: 0, len: 0 }; _],
            seeds: [0; _],
            groups: [0; _],
        }
    }

    /// The hash and group of the namespace named by the first `len` bytes, `len < 16`.
    #[inline(always)]
    pub fn namespace(
        &mut self,
        options: &FeatureOptions,
        name: &[u8; 16],
        len: usize,
    ) -> (u32, Option<u32>) {
        let key = u128::from_le_bytes(*name) & FIRST_BYTES[len % 16];
        let at = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 57;
        let known = &mut self.known[at as usize];
        if known.0 != key {
            *known = Self::hash_new_name(options, key, &name[..len]);
        }
        (known.1, known.2)
    }

    #[cold]
    #[inline(never)]
    fn hash_new_name(options: &FeatureOptions, key: u128, name: &[u8]) -> (u128, u32, Option<u32>) {
        (key, options.hasher().namespace(name), options.group(name))
    }

    /// Expects the `|name ` that starts these bytes as the nth field, if it is one and is not ignored.
    #[inline(never)]
    fn expect(&mut self, options: &FeatureOptions, nth: usize, bytes: &[u8]) -> Option<()> {
        let len = stops(window(bytes, 1)).trailing_zeros() as usize + 2;
        (len < 16 && bytes[len - 1] == b' ').then_some(())?;
        let ((seed, group), mask) =
            (self.namespace(options, window(bytes, 1), len - 2), FIRST_BYTES[len]);
        (self.groups[nth], self.seeds[nth]) = (group?, seed);
        let bytes = u128::from_le_bytes(*window(bytes, 0)) & mask;
        self.openings[nth] = Opening { bytes, mask, len: len as u32 };
        Some(())
    }

    /// Parses fields from the bar at `at` on, which is the `nth` of its line, and counts them.
    /// Returns the position of the next bar or the LF.
    #[inline(always)]
    pub fn take(
        &mut self,
        options: &FeatureOptions,
        text: &[u8],
        (mut at, nth): (usize, &mut usize),
        words: &mut WordQueue,
        out: &mut Parsed,
    ) -> usize {
        while let Some(block @ [b'|', ..]) = text[at..].first_chunk::<96>() {
            // With all ends known at once, no field has to wait for the length of the one before.
            let Marks { stops, bars, line_ends, spaces } = Marks::of(block);
            let mut ends = (bars | line_ends) & !1 & (line_ends ^ line_ends.wrapping_sub(1));
            // A space may follow a word.
            let mut word_ends = ((ends >> 1) & spaces) | (ends & !(spaces << 1));
            let (mut count, mut start, mut lens) = (0, 0, 0);
            words.make_room(ROUND, out);
            let first = *nth % MOST_FIELDS;
            while ends != 0 && count < ROUND {
                let Opening { bytes, mask, .. } = self.openings[first + count];
                if u128::from_le_bytes(*window(block, start)) & mask != bytes
                    && self.expect(options, first + count, &block[start..]).is_none()
                {
                    break;
                }
                let word = start as u32 + self.openings[first + count].len;
                let len = stops.wrapping_shr(word).trailing_zeros();
                if len.wrapping_sub(1) >= 15 || word + len != word_ends.trailing_zeros() {
                    break;
                }
                words.write(count, window(block, word as usize % 64), len);
                (lens, start, count) =
                    (lens | (len - 1), ends.trailing_zeros() as usize % 64, count + 1);
                (ends, word_ends) = (ends & (ends - 1), word_ends & word_ends.wrapping_sub(1));
            }
            if count == 0 {
                break;
            }
            words.commit::<ROUND>(count, &self.seeds[first..].as_chunks().0[0], lens, out);
            out.push_singles(
                count,
                &[0; ROUND],
                &[1.0; ROUND],
                &self.groups[first..].as_chunks().0[0],
            );
            (at, *nth) = (at + start, first + count);
        }
        at
    }
}
