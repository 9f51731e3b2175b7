//! A fast path for fields: namespaces of one word, such as `|site s12 |hour h3` in logs.

use super::words::WordQueue;
use crate::example::{FeatureOptions, Hasher, Parsed};
use crate::input::scan::{hash_short, stops, window};

/// A cache of the namespaces with names of up to 15 bytes, so that each is hashed only once.
pub struct Fields {
    hasher: Hasher,
    /// A direct-mapped table of (name padded with zeros, hash, group).
    known: [(u128, u32, Option<u32>); 128],
    /// The latest field in each position of a line. The next line will most likely have it there too.
    expected: [Field; MOST_FIELDS],
}

/// The most fields that one call of `take` parses.
const MOST_FIELDS: usize = 64;

#[derive(Clone, Copy)]
struct Field {
    /// The bar, the name and the space after it, padded with zeros.
    opening: u128,
    mask: u128,
    len: usize,
    seed: u32,
    group: Option<u32>,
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
    pub fn new(options: &FeatureOptions) -> Self {
        // These match no input: `opening` lies outside `mask`, and a name's last byte is 0.
        let none = Field { opening: 1, mask: 0, len: 0, seed: 0, group: None };
        Self {
            hasher: options.hasher(),
            known: [(u128::MAX, 0, None); 128],
            expected: [none; MOST_FIELDS],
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

    /// The field whose `|name ` starts these bytes, if they start with one.
    #[inline(always)]
    fn opened_by(&mut self, options: &FeatureOptions, bytes: &[u8; 48]) -> Option<Field> {
        let len = stops(window(bytes, 1)).trailing_zeros() as usize + 2;
        if bytes[0] != b'|' || len >= 16 || bytes[len - 1] != b' ' {
            return None;
        }
        let ((seed, group), mask) =
            (self.namespace(options, window(bytes, 1), len - 2), FIRST_BYTES[len]);
        Some(Field {
            opening: u128::from_le_bytes(*window(bytes, 0)) & mask,
            mask,
            len,
            seed,
            group,
        })
    }

    /// Parses fields from the bar at `at` on. Returns the position of the next bar or the LF.
    #[inline(always)]
    pub fn take(
        &mut self,
        options: &FeatureOptions,
        text: &[u8],
        mut at: usize,
        words: &mut WordQueue,
        out: &mut Parsed,
    ) -> usize {
        words.make_room(MOST_FIELDS, out);
        let (mut hashes, mut groups) = ([0; MOST_FIELDS], [0; MOST_FIELDS]);
        let (mut count, first) = (0, out.hashes.len());
        for nth in 0..MOST_FIELDS {
            let Some(bytes @ [b'|', ..]) = text[at..].first_chunk::<48>() else { break };
            if u128::from_le_bytes(*window(bytes, 0)) & self.expected[nth].mask
                != self.expected[nth].opening
            {
                let Some(field) = self.opened_by(options, bytes) else { break };
                self.expected[nth] = field;
            }
            let Field { len: start, seed, group, .. } = self.expected[nth];
            let word = window(bytes, start % 16);
            let len = stops(word).trailing_zeros() as usize;
            let end = start % 16 + len % 16;
            at += match [bytes[end], bytes[end + 1]] {
                _ if !(1..16).contains(&len) => break,
                [b' ', b'|' | b'\n'] => end + 1,
                [b'|' | b'\n', _] => end,
                _ => break,
            };
            let Some(group) = group else { continue };
            if word[0].is_ascii_digit() {
                hashes[count % MOST_FIELDS] = hash_short(self.hasher, word, len, seed);
            } else {
                words.push(word, len, seed, first + count);
            }
            groups[count % MOST_FIELDS] = group;
            count += 1;
        }
        if count > 0 {
            out.hashes.extend_from_slice(&hashes[..count]);
            out.groups.extend_from_slice(&groups[..count]);
            out.values.resize(first + count, 1.0);
            out.features.push_singles(count);
        }
        at
    }
}
