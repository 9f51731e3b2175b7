//! A fast path for words without a value. They are queued across lines and hashed as vector lanes.

use crate::example::{Parsed, murmur3_lane};
use crate::input::scan::{block_stops, window};

/// The most words in 64 bytes.
const BLOCK_WORDS: usize = 32;
const CAPACITY: usize = 256;

/// Words whose hashes have yet to be written to [`Parsed::hashes`].
#[derive(bytemuck::Zeroable)]
pub struct WordQueue {
    /// The first four bytes of each word, the next four, and so on.
    blocks: [[u32; CAPACITY]; 4],
    lens: [u32; CAPACITY],
    /// The seeds, which become the hashes.
    hashes: [u32; CAPACITY],
    places: [u32; CAPACITY],
    count: usize,
}

impl WordQueue {
    #[inline(always)]
    pub fn make_room(&mut self, words: usize, out: &mut Parsed) {
        if self.count + words > CAPACITY {
            self.hash(out);
        }
    }

    /// Queues the first `len` bytes as the word whose hash belongs at `place`.
    #[inline(always)]
    pub fn push(&mut self, word: &[u8; 16], len: usize, seed: u32, place: usize) {
        let slot = self.count % CAPACITY;
        for (column, bytes) in self.blocks.iter_mut().zip(word.as_chunks().0) {
            column[slot] = u32::from_le_bytes(*bytes);
        }
        (self.lens[slot], self.hashes[slot], self.places[slot]) = (len as u32, seed, place as u32);
        self.count += 1;
    }

    /// Queues words of up to 16 bytes from `at` on. Returns the position of whatever follows.
    #[inline(always)]
    pub fn take(&mut self, seed: u32, text: &[u8], mut at: usize, out: &mut Parsed) -> usize {
        loop {
            self.make_room(BLOCK_WORDS, out);
            let block: &[u8; 80] = text[at..at + 80].try_into().expect("the length is 80");
            let (mut mask, mut start) = (block_stops(block, 0), 0);
            let mut place = out.hashes.len();
            let mut goes_on = mask != 0;
            while mask != 0 {
                let end = mask.trailing_zeros() as usize;
                let (word, len, after) = (window(block, start % 64), end - start, block[end]);
                // A name that starts with a digit may be a number, which is not hashed.
                if !(1..=16).contains(&len)
                    || word[0].is_ascii_digit()
                    || !matches!(after, b' ' | b'\n')
                {
                    goes_on = false;
                    break;
                }
                self.push(word, len, seed, place);
                place += 1;
                if after == b'\n' {
                    (start, goes_on) = (end, false);
                    break;
                }
                (start, mask) = (end + 1, mask & (mask - 1));
            }
            // A fixed number of stores is quicker than a loop over the right number.
            out.hashes.extend_from_slice(&[0; BLOCK_WORDS]);
            out.values.extend_from_slice(&[1.0; BLOCK_WORDS]);
            out.hashes.truncate(place);
            out.values.truncate(place);
            at += start;
            if !goes_on {
                return at;
            }
        }
    }

    /// Fills in the hashes. This has to happen before `out` drops features or is used.
    #[inline(always)]
    pub fn hash(&mut self, out: &mut Parsed) {
        let count = std::mem::take(&mut self.count);
        // Whole vectors, so that no scalar loop follows.
        let padded = count.next_multiple_of(16).min(CAPACITY);
        let Self { blocks: [a, b, c, d], lens, hashes, .. } = self;
        for at in 0..padded {
            hashes[at] = murmur3_lane([a[at], b[at], c[at], d[at]], lens[at], hashes[at]);
        }
        for (&hash, &place) in self.hashes[..count].iter().zip(&self.places) {
            out.hashes[place as usize] = hash;
        }
    }
}
