//! From hashes to rows. Memory follows the slots in use, not the number of slots.

use bytemuck::{Pod, Zeroable};

use super::simd::prefetch;
use crate::memory::{Pages, ensure_available};
use crate::{Result, limits};

/// One feature of an example, as the learner addresses it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// Its row in every bank. Row 0 stands for all slots without one, and stays zero.
    pub row: u32,
    /// The position in its example of the first entry with this row. Entries that share a row
    /// share a rate, which is kept at that position between the two sweeps.
    pub first: u32,
}

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Bucket {
    slot: u32,
    /// 0 in an empty bucket.
    row: u32,
    /// The tick of the row's first entry in the latest example that had it.
    seen: u32,
}

/// An open-addressed table from slot to row.
///
/// Rows are numbered by first use, so frequent features sit together and win their home buckets.
pub struct Index {
    buckets: Pages<Bucket>,
    /// The slot of each row.
    slots: Vec<u32>,
    slot_mask: u32,
    /// Counts entries. It starts at 1, so that a fresh bucket looks long unseen.
    tick: u32,
}

const PREFETCH_DISTANCE: usize = 24;

#[inline(always)]
fn home(slot: u32, buckets: usize) -> usize {
    // Fibonacci hashing, which spreads runs of numbered features without collisions.
    ((u64::from(slot.wrapping_mul(0x9E37_79B1)) * buckets as u64) >> 32) as usize
}

/// The bucket that holds `slot`, or the empty one where it belongs.
#[inline(always)]
fn probe(buckets: &[Bucket], slot: u32) -> usize {
    let mut at = home(slot, buckets.len());
    while buckets[at].slot != slot && buckets[at].row != 0 {
        at = (at + 1) & (buckets.len() - 1);
    }
    at
}

impl Index {
    /// An empty index over 2^`bits` slots.
    pub fn new(bits: u32) -> Result<Self> {
        let slot_mask = ((1u64 << bits) - 1) as u32;
        Ok(Self { buckets: Pages::zeroed(256)?, slots: vec![0], slot_mask, tick: 1 })
    }

    /// The number of rows, counting row 0.
    pub fn rows(&self) -> usize {
        self.slots.len()
    }

    /// The slot that a hash falls into.
    pub fn slot(&self, hash: u32) -> u32 {
        hash & self.slot_mask
    }

    /// The slot of a row.
    pub fn slot_of(&self, row: usize) -> u32 {
        self.slots[row]
    }

    /// The row of a hash, or 0.
    pub fn row(&self, hash: u32) -> usize {
        self.buckets[probe(&self.buckets, self.slot(hash))].row as usize
    }

    /// Appends the entries for `hashes`, giving no slot a new row.
    pub fn find(&self, hashes: &[u32], out: &mut Vec<Entry>) {
        let buckets = &*self.buckets;
        out.extend(hashes.iter().enumerate().map(|(at, &hash)| {
            if let Some(&later) = hashes.get(at + PREFETCH_DISTANCE) {
                prefetch(buckets, home(self.slot(later), buckets.len()));
            }
            Entry { row: buckets[probe(buckets, self.slot(hash))].row, first: 0 }
        }));
    }

    /// Appends the entries of the example made of the first `len` hashes, giving new slots rows.
    /// The hashes after those are prefetched.
    pub fn insert(&mut self, hashes: &[u32], len: usize, out: &mut Vec<Entry>) -> Result<()> {
        self.reserve(len)?;
        if self.tick > u32::MAX - 2 * limits::FEATURES as u32 {
            self.buckets.iter_mut().for_each(|bucket| bucket.seen = 0);
            self.tick = 1;
        }
        let (buckets, slots) = (&mut *self.buckets, &mut self.slots);
        let (start, mask) = (self.tick, self.slot_mask);
        out.extend(hashes[..len].iter().enumerate().map(|(at, &hash)| {
            if let Some(&later) = hashes.get(at + PREFETCH_DISTANCE) {
                prefetch(buckets, home(later & mask, buckets.len()));
            }
            let slot = hash & mask;
            let bucket = &mut buckets[probe(buckets, slot)];
            if bucket.row == 0 {
                *bucket = Bucket { slot, row: slots.len() as u32, seen: 0 };
                slots.push(slot);
            }
            // A tick from before this example wraps around to a huge distance.
            let first = bucket.seen.wrapping_sub(start).min(at as u32);
            bucket.seen = start + first;
            Entry { row: bucket.row, first }
        }));
        self.tick += len as u32;
        Ok(())
    }

    /// The row of a slot, made if need be.
    pub fn insert_slot(&mut self, slot: u32) -> Result<usize> {
        self.reserve(1)?;
        let at = probe(&self.buckets, slot);
        if self.buckets[at].row == 0 {
            self.buckets[at] = Bucket { slot, row: self.slots.len() as u32, seen: 0 };
            self.slots.push(slot);
        }
        Ok(self.buckets[at].row as usize)
    }

    /// Forgets all but the first `rows` rows.
    pub fn truncate(&mut self, rows: usize) {
        if rows < self.rows() {
            self.slots.truncate(rows);
            self.buckets.fill(Bucket::zeroed());
            self.refill();
        }
    }

    /// Makes room for `more` rows, keeping half of the buckets empty.
    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        let rows = (self.rows() + more).min(self.slot_mask as usize + 2);
        if 2 * rows > self.buckets.len() { self.grow(rows) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, rows: usize) -> Result<()> {
        let buckets = (2 * rows).next_power_of_two();
        ensure_available(if buckets > 1 << 32 {
            usize::MAX / 2
        } else {
            buckets * size_of::<Bucket>()
        })?;
        self.slots.try_reserve_exact(buckets / 2 - self.rows())?;
        self.buckets = Pages::zeroed(buckets)?;
        self.refill();
        Ok(())
    }

    fn refill(&mut self) {
        let buckets = &mut *self.buckets;
        for (row, &slot) in self.slots.iter().enumerate().skip(1) {
            if let Some(&later) = self.slots.get(row + PREFETCH_DISTANCE) {
                prefetch(buckets, home(later, buckets.len()));
            }
            buckets[probe(buckets, slot)] = Bucket { slot, row: row as u32, seen: 0 };
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn insert(index: &mut Index, hashes: &[u32]) -> Vec<(u32, u32)> {
        let mut entries = Vec::new();
        index.insert(hashes, hashes.len(), &mut entries).unwrap();
        entries.iter().map(|entry| (entry.row, entry.first)).collect()
    }

    #[test]
    fn repeats_and_collisions_point_at_their_first_entry() {
        let mut index = Index::new(4).unwrap();
        assert_eq!(insert(&mut index, &[0, 5, 16, 5]), [(1, 0), (2, 1), (1, 0), (2, 1)]);
        index.tick = u32::MAX - 3;
        assert_eq!(insert(&mut index, &[5, 7, 0, 7]), [(2, 0), (3, 1), (1, 2), (3, 1)]);
    }

    #[test]
    fn rows_survive_growth_and_truncation() {
        let mut index = Index::new(32).unwrap();
        (0..5000).for_each(|n| drop(insert(&mut index, &[n * 7919])));
        index.truncate(3001);
        let expected = |n| if n < 3000 { n as usize + 1 } else { 0 };
        assert!((0..5000).all(|n| index.row(n * 7919) == expected(n)));
    }
}
