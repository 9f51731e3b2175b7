//! VW's hashing of names. It is part of the model format.

/// The hash of the constant feature, whatever the seed.
pub const CONSTANT: u32 = 11_650_396;

/// Extends an interaction's hash by one feature, with the 32-bit FNV prime as in VW.
#[inline(always)]
pub fn extend_interaction(hash: u32, next: u32) -> u32 {
    hash.wrapping_mul(16_777_619) ^ next
}

/// Extends an n-gram's hash by one feature, with VW's multiplier.
#[inline(always)]
pub fn extend_ngram(hash: u32, next: u32) -> u32 {
    hash.wrapping_mul(27_942_141).wrapping_add(next)
}

/// Hashes names as `--hash` and `--hash_seed` ask.
#[derive(Clone, Copy, Debug)]
pub struct Hasher {
    pub seed: u32,
    /// Whether names made of digits are hashed too, instead of standing for their value.
    pub all: bool,
}

impl Hasher {
    /// The hash of a feature name, seeded by its namespace's hash.
    #[inline]
    pub fn name(self, name: &[u8], seed: u32) -> u32 {
        if self.all {
            return murmur3(name, seed);
        }
        let name = trim(name);
        let mut number = 0u32;
        for &byte in name {
            if !byte.is_ascii_digit() {
                return murmur3(name, seed);
            }
            number = number.wrapping_mul(10).wrapping_add(u32::from(byte - b'0'));
        }
        number.wrapping_add(seed)
    }

    /// The hash of the feature whose name is `number` in decimal.
    #[inline]
    pub fn number(self, number: usize, seed: u32) -> u32 {
        if self.all {
            murmur3(number.to_string().as_bytes(), seed)
        } else {
            (number as u32).wrapping_add(seed)
        }
    }

    /// The hash of a namespace; the default one has the empty name.
    pub fn namespace(self, name: &[u8]) -> u32 {
        if name.is_empty() { murmur3(name, self.seed) } else { self.name(name, self.seed) }
    }
}

/// The name without spaces and control bytes at either end.
#[inline]
pub fn trim(mut name: &[u8]) -> &[u8] {
    while let [0..=b' ', rest @ ..] | [rest @ .., 0..=b' '] = name {
        name = rest;
    }
    name
}

#[inline(always)]
fn scramble(block: u32) -> u32 {
    block.wrapping_mul(0xcc9e_2d51).rotate_left(15).wrapping_mul(0x1b87_3593)
}

#[inline(always)]
fn absorb(hash: u32, scrambled: u32) -> u32 {
    (hash ^ scrambled).rotate_left(13).wrapping_mul(5).wrapping_add(0xe654_6b64)
}

#[inline(always)]
fn finish(hash: u32, len: usize) -> u32 {
    let hash = hash ^ len as u32;
    let hash = (hash ^ (hash >> 16)).wrapping_mul(0x85eb_ca6b);
    let hash = (hash ^ (hash >> 13)).wrapping_mul(0xc2b2_ae35);
    hash ^ (hash >> 16)
}

/// MurmurHash3 x86_32 (Appleby, 2011).
#[inline]
pub fn murmur3(bytes: &[u8], seed: u32) -> u32 {
    let (blocks, rest) = bytes.as_chunks::<4>();
    let hash = blocks.iter().fold(seed, |h, block| absorb(h, scramble(u32::from_le_bytes(*block))));
    let tail = rest.iter().rev().fold(0, |tail, &byte| tail << 8 | u32::from(byte));
    finish(hash ^ scramble(tail), bytes.len())
}

/// [`murmur3`] of the first `len` bytes of a window, `len < 16`.
///
/// A branch on the length would mispredict, so all blocks are hashed and one state is picked.
#[inline(always)]
pub fn murmur3_short(window: &[u8; 16], len: usize, seed: u32) -> u32 {
    let (blocks, _) = window.as_chunks::<4>();
    let first = absorb(seed, scramble(u32::from_le_bytes(blocks[0])));
    let second = absorb(first, scramble(u32::from_le_bytes(blocks[1])));
    let third = absorb(second, scramble(u32::from_le_bytes(blocks[2])));
    let whole = len / 4 % 4;
    let tail = u32::from_le_bytes(blocks[whole]) & [0, 0xff, 0xffff, 0xff_ffff][len % 4];
    finish([seed, first, second, third][whole] ^ scramble(tail), len)
}

/// [`murmur3`] for up to `N` blocks of four bytes, without branches, so that a loop over many words is vectorised.
#[inline(always)]
pub fn murmur3_lane<const N: usize>(blocks: [u32; N], len: u32, seed: u32) -> u32 {
    let mut hash = seed;
    for (nth, block) in (0..).zip(blocks) {
        let bits = (8 * len as i32 - 32 * nth).max(0);
        let whole = bits >= 32;
        let past_the_word = if whole { 0 } else { u32::MAX.wrapping_shl(bits as u32) };
        let scrambled = scramble(block & !past_the_word);
        hash = std::hint::select_unpredictable(whole, absorb(hash, scrambled), hash ^ scrambled);
    }
    finish(hash, len as usize)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_are_those_of_vw() {
        let slot = |seed, all, namespace: &str, name: &str| {
            let hasher = Hasher { seed, all };
            hasher.name(name.as_bytes(), hasher.namespace(namespace.as_bytes())) % (1 << 18)
        };
        assert_eq!(slot(0, false, "", "hello"), 260_679);
        assert_eq!(slot(0, false, "", "007"), 7);
        assert_eq!(slot(0, false, "", "4294967297"), 1);
        assert_eq!(slot(0, false, "", "é"), 67_463);
        assert_eq!(slot(0, false, "ns", "42"), 120_386);
        assert_eq!(slot(0, true, "7", "a"), 122_665);
        assert_eq!(slot(5, false, "", "42"), 87_031);
        assert_eq!(slot(5, false, "ns", "a"), 126_945);
    }

    #[test]
    fn the_short_forms_ignore_bytes_past_the_name() {
        let window = *b"abcdefghijklmnop";
        let blocks: [_; 4] =
            std::array::from_fn(|nth| u32::from_le_bytes(window.as_chunks().0[nth]));
        for len in 0..16 {
            assert_eq!(murmur3_short(&window, len, 9), murmur3(&window[..len], 9));
            assert_eq!(murmur3_lane(blocks, len as u32 + 1, 9), murmur3(&window[..=len], 9));
        }
    }
}
