//! A fast path for words without a value. They are queued across lines and hashed as vector lanes.

use crate::example::{Hasher, Parsed, murmur3_lane};
use crate::input::scan::{block_stops, hash_short, window};

/// The most words in 64 bytes.
const BLOCK_WORDS: usize = 32;
const CAPACITY: usize = 256;
/// A block of words may be written whole, from any place in the queue.
const ROOM: usize = CAPACITY + 80;

/// Words whose hashes have yet to be written to [`Parsed::hashes`].
pub struct WordQueue {
    /// The first eight bytes of each word, and the next eight.
    halves: [[[u32; 2]; ROOM]; 2],
    lens: [u32; ROOM],
    seeds: [u32; ROOM],
    hashes: [u32; ROOM],
    places: [u32; ROOM],
    count: usize,
    /// Whether any word is longer than eight bytes.
    has_long: bool,
    hasher: Hasher,
}

impl WordQueue {
    pub fn new(hasher: Hasher) -> Self {
        let (halves, [lens, seeds, hashes, places]) = ([[[0; 2]; ROOM]; 2], [[0; ROOM]; 4]);
        Self { halves, lens, seeds, hashes, places, count: 0, has_long: false, hasher }
    }
    #[inline(always)]
    pub fn make_room(&mut self, words: usize, out: &mut Parsed) {
        if self.count + words >= CAPACITY {
            self.hash(out);
        }
    }

    /// Writes the first `len` bytes as the nth word after those that are queued.
    #[inline(always)]
    pub fn write(&mut self, nth: usize, word: &[u8; 16], len: u32) {
        let at = self.count % CAPACITY + nth % 64;
        [self.halves[0][at], self.halves[1][at]] = bytemuck::cast(*word);
        self.lens[at] = len;
    }

    /// Queues the first `count` words that have been written, as the next features of `out`.
    /// `lens` has the bits of all their lengths less one.
    #[inline(always)]
    pub fn commit<const N: usize>(
        &mut self,
        count: usize,
        seeds: &[u32; N],
        lens: u32,
        out: &Parsed,
    ) {
        let (at, first) = (self.count % CAPACITY, out.hashes.len() as u32);
        self.seeds[at..][..N].copy_from_slice(seeds);
        self.places[at..][..N]
            .copy_from_slice(&std::array::from_fn::<_, N, _>(|nth| first + nth as u32));
        (self.count, self.has_long) = (self.count + count, self.has_long | (lens >= 8));
    }

    /// Queues words of up to 16 bytes from `at` on. Returns the position of whatever follows.
    #[inline(always)]
    pub fn take(&mut self, seed: u32, text: &[u8], mut at: usize, out: &mut Parsed) -> usize {
        loop {
            self.make_room(BLOCK_WORDS, out);
            let block: &[u8; 80] = text[at..at + 80].try_into().expect("the length is 80");
            let (mut mask, mut start) = (block_stops(block, 0), 0);
            let mut count = 0;
            let mut goes_on = mask != 0;
            while mask != 0 {
                let end = mask.trailing_zeros() as usize;
                let (word, len, after) = (window(block, start % 64), end - start, block[end]);
                // Numbers have a faster path of their own.
                if !(1..=16).contains(&len)
                    || word[0].is_ascii_digit()
                    || !matches!(after, b' ' | b'\n')
                {
                    goes_on = false;
                    break;
                }
                self.write(count, word, len as u32);
                count += 1;
                if after == b'\n' {
                    (start, goes_on) = (end, false);
                    break;
                }
                (start, mask) = (end + 1, mask & (mask - 1));
            }
            self.commit(count, &[seed; BLOCK_WORDS], u32::MAX, out);
            out.push_features(count, &[0; BLOCK_WORDS], &[1.0; BLOCK_WORDS]);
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
        let (Self { halves: [early, late], lens, seeds, hashes, places, has_long, hasher, .. }, le) =
            (self, u32::from_le);
        if std::mem::take(has_long) {
            for at in 0..padded {
                let blocks = [le(early[at][0]), le(early[at][1]), le(late[at][0]), le(late[at][1])];
                hashes[at] = murmur3_lane(blocks, lens[at], seeds[at]);
            }
        } else {
            for at in 0..padded {
                hashes[at] =
                    murmur3_lane([le(early[at][0]), le(early[at][1])], lens[at], seeds[at]);
            }
        }
        // A name that starts with a digit may be a number, which is not hashed.
        let has_digit = |word: &[u32; 2]| (le(word[0]) & 0xff).wrapping_sub(b'0'.into()) < 10;
        if early[..count].iter().fold(false, |any, word| any | has_digit(word)) {
            for at in (0..count).filter(|&at| has_digit(&early[at])) {
                let word = bytemuck::cast([early[at], late[at]]);
                hashes[at] = hash_short(*hasher, &word, lens[at] as usize, seeds[at]);
            }
        }
        // Places rise, and mostly no other kind of feature lies between them.
        let (hashes, places, out) = (&hashes[..count], &places[..count], &mut out.hashes[..]);
        match *places {
            [first, .., last] if (last - first) as usize == count - 1 => {
                out[first as usize..][..count].copy_from_slice(hashes)
            }
            _ => hashes.iter().zip(places).for_each(|(&hash, &place)| out[place as usize] = hash),
        }
    }
}
