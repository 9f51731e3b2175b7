//! Namespaces of one word, such as `|site s12 |hour h3`, which is how logs write their fields.

use crate::example::{FeatureOptions, Hasher, Parsed};
use crate::input::scan::{hash_short, stops, window};

/// The namespaces met so far whose names have at most 15 bytes, so that each is hashed only once.
pub struct Fields {
    hasher: Hasher,
    /// The name padded with zeros, its hash and its group. A later name may take an earlier's place.
    known: [(u128, u32, Option<u32>); 128],
}

/// The first so many bytes of a window.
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
        // No name has a byte 0xff in each place, since the last is always padding.
        Self { hasher: options.hasher(), known: [(u128::MAX, 0, None); 128] }
    }

    /// The hash and group of the namespace named by the first `len` bytes, `len < 16`.
    #[inline(always)]
    pub fn namespace(&mut self, options: &FeatureOptions, name: &[u8; 16], len: usize) -> (u32, Option<u32>) {
        let key = u128::from_le_bytes(*name) & FIRST_BYTES[len % 16];
        let at = (key as u64 ^ (key >> 64) as u64).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 57;
        let known = &mut self.known[at as usize];
        if known.0 != key {
            *known = Self::meet(options, key, &name[..len]);
        }
        (known.1, known.2)
    }

    #[cold]
    #[inline(never)]
    fn meet(options: &FeatureOptions, key: u128, name: &[u8]) -> (u128, u32, Option<u32>) {
        (key, options.hasher().namespace(name), options.group(name))
    }

    /// Takes such namespaces from the bar at `at` on. Gives the position of the next bar or the LF.
    #[inline(always)]
    pub fn take(&mut self, options: &FeatureOptions, text: &[u8], mut at: usize, out: &mut Parsed) -> usize {
        while let Some(field @ [b'|', ..]) = text[at..].first_chunk::<48>() {
            // The stops of 32 bytes at once, so that the next field can start before this one's word is read.
            let mask = u64::from(stops(window(field, 1)) & 0xffff) | u64::from(stops(window(field, 17))) << 16;
            let (name_len, end) = (mask.trailing_zeros() as usize, (mask & (mask - 1)).trailing_zeros() as usize + 1);
            let (start, len) = (name_len + 2, end.wrapping_sub(name_len + 2));
            if name_len >= 16 || !(1..16).contains(&len) || field[start - 1] != b' ' {
                break;
            }
            let next = match [field[end], field[end + 1]] {
                [b' ', b'|' | b'\n'] => end + 1,
                [b'|' | b'\n', _] => end,
                _ => break,
            };
            if let (seed, Some(group)) = self.namespace(options, window(field, 1), name_len) {
                out.push_feature(hash_short(self.hasher, window(field, start), len, seed), 1.0);
                out.groups.push(group);
                out.features.push(out.hashes.len());
            }
            at += next;
        }
        at
    }
}
