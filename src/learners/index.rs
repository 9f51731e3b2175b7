//! From hashes to rows. Memory follows the slots in use, not the number of slots.

use bytemuck::Pod;

use crate::memory::{Pages, ensure_available};
use crate::simd::prefetch;
use crate::{Error, Result};

/// A way to keep the row of each slot; 0 where it has none.
trait Bucket: Pod {
    /// Where to start looking for `slot` in a table of this size.
    fn home(slot: u32, buckets: usize) -> usize;
    /// The bucket that holds `slot`, or the empty one where it belongs.
    fn probe(buckets: &[Self], slot: u32) -> usize;
    fn new(slot: u32, row: u32) -> Self;
    fn row(self) -> u32;
    /// The slot of the bucket at this position.
    fn slot(self, at: usize) -> u32;
}

/// A bucket for every slot: no probing, but memory for all of them.
impl Bucket for u32 {
    #[inline(always)]
    fn home(slot: u32, _: usize) -> usize {
        slot as usize
    }
    #[inline(always)]
    fn probe(_: &[Self], slot: u32) -> usize {
        slot as usize
    }
    #[inline(always)]
    fn new(_: u32, row: u32) -> Self {
        row
    }
    #[inline(always)]
    fn row(self) -> u32 {
        self
    }
    fn slot(self, at: usize) -> u32 {
        at as u32
    }
}

/// A slot and its row, in an open-addressed table that is at most half full.
impl Bucket for [u32; 2] {
    #[inline(always)]
    fn home(slot: u32, buckets: usize) -> usize {
        // Fibonacci hashing, which spreads runs of numbered features without collisions.
        ((u64::from(slot.wrapping_mul(0x9E37_79B1)) * buckets as u64) >> 32) as usize
    }
    #[inline(always)]
    fn probe(buckets: &[Self], slot: u32) -> usize {
        let mut at = Self::home(slot, buckets.len());
        // One test for both, since whether a slot is new cannot be predicted.
        while (buckets[at][0] ^ slot).min(buckets[at][1]) != 0 {
            at = (at + 1) & (buckets.len() - 1);
        }
        at
    }
    #[inline(always)]
    fn new(slot: u32, row: u32) -> Self {
        [slot, row]
    }
    #[inline(always)]
    fn row(self) -> u32 {
        self[1]
    }
    fn slot(self, _: usize) -> u32 {
        self[0]
    }
}

enum Table {
    Sparse(Pages<[u32; 2]>),
    /// Taken once it is no more than a few times the size of the sparse one.
    Full(Pages<u32>),
}

macro_rules! with_buckets {
    ($table:expr, |$buckets:ident| $body:expr) => {
        match $table {
            Table::Sparse($buckets) => $body,
            Table::Full($buckets) => $body,
        }
    };
}

/// The row of each slot in use. Row 0 stands for all slots without one, and stays zero.
///
/// Rows are numbered by first use, so frequent features sit together and win their home buckets.
pub struct Index {
    table: Table,
    rows: usize,
    /// The rows that fit before the table has to grow.
    capacity: usize,
    slot_mask: u32,
}

const PREFETCH_DISTANCE: usize = 192;
/// Hashes are looked up in parts, since each needs room, and hashes after it to prefetch.
const PART: usize = 256;

/// For each of the first `len` hashes, a later one to prefetch; near the end, any.
#[inline(always)]
fn later(hashes: &[u32], len: usize) -> &[u32] {
    &hashes[PREFETCH_DISTANCE.min(hashes.len() - len)..][..len]
}

#[inline(never)]
fn find<B: Bucket>(buckets: &[B], mask: u32, hashes: &[u32], out: &mut [u32]) {
    let later = later(hashes, out.len());
    for ((row, hash), later) in out.iter_mut().zip(hashes).zip(later) {
        prefetch(buckets, B::home(later & mask, buckets.len()));
        *row = buckets[B::probe(buckets, hash & mask)].row();
    }
}

/// Numbers new rows from `next` on, and gives the number after the last.
#[inline(never)]
fn insert<B: Bucket>(
    buckets: &mut [B],
    mask: u32,
    mut next: u32,
    hashes: &[u32],
    out: &mut [u32],
) -> u32 {
    let later = later(hashes, out.len());
    for ((row, hash), later) in out.iter_mut().zip(hashes).zip(later) {
        prefetch(buckets, B::home(later & mask, buckets.len()));
        let bucket = &mut buckets[B::probe(buckets, hash & mask)];
        *row = std::hint::select_unpredictable(bucket.row() == 0, next, bucket.row());
        next += u32::from(bucket.row() == 0);
        *bucket = B::new(hash & mask, *row);
    }
    next
}

fn refill<B: Bucket>(buckets: &mut [B], slots: &[u32]) {
    for (row, &slot) in slots.iter().enumerate().skip(1) {
        let later = slots.get(row + PREFETCH_DISTANCE).map_or(0, |later| *later);
        prefetch(buckets, B::home(later, buckets.len()));
        buckets[B::probe(buckets, slot)] = B::new(slot, row as u32);
    }
}

impl Index {
    /// An empty index over 2^`bits` slots.
    pub fn new(bits: u32) -> Result<Self> {
        let (table, slot_mask) = (Table::Sparse(Pages::zeroed(2)?), ((1u64 << bits) - 1) as u32);
        Ok(Self { table, rows: 1, capacity: 1, slot_mask })
    }

    /// The number of rows, counting row 0.
    pub fn rows(&self) -> usize {
        self.rows
    }

    pub fn slot(&self, hash: u32) -> u32 {
        hash & self.slot_mask
    }

    /// The slot of each row. Training does not need them, so they are not kept.
    pub fn slots(&self) -> Result<Pages<u32>> {
        let mut slots = Pages::zeroed(self.rows)?;
        let list = &mut slots[..];
        with_buckets!(&self.table, |buckets| {
            for (at, bucket) in buckets.iter().enumerate() {
                list[bucket.row() as usize] = bucket.slot(at);
            }
        });
        list[0] = 0;
        Ok(slots)
    }

    /// The row of a hash, or 0.
    pub fn row(&self, hash: u32) -> usize {
        with_buckets!(&self.table, |buckets| buckets[Bucket::probe(buckets, self.slot(hash))].row())
            as usize
    }

    /// Fills `out` with the rows of the first hashes, giving no slot a new one.
    pub fn find(&self, hashes: &[u32], out: &mut [u32]) {
        for (nth, part) in out.chunks_mut(PART).enumerate() {
            let (mask, hashes) = (self.slot_mask, &hashes[PART * nth..]);
            with_buckets!(&self.table, |buckets| find(buckets, mask, hashes, part));
        }
    }

    /// Fills `out` with the rows of the first hashes, giving new slots rows.
    pub fn insert(&mut self, hashes: &[u32], out: &mut [u32]) -> Result<()> {
        for (nth, part) in out.chunks_mut(PART).enumerate() {
            self.reserve(part.len())?;
            let (mask, next, hashes) = (self.slot_mask, self.rows as u32, &hashes[PART * nth..]);
            self.rows =
                with_buckets!(&mut self.table, |buckets| insert(buckets, mask, next, hashes, part))
                    as usize;
        }
        Ok(())
    }

    /// The row of a slot, made if need be.
    pub fn insert_slot(&mut self, slot: u32) -> Result<usize> {
        let mut row = [0];
        self.insert(&[slot], &mut row).map(|()| row[0] as usize)
    }

    pub fn truncate(&mut self, rows: usize) {
        // A later row never stands in the way to an earlier one, so the others need not move.
        if rows < self.rows {
            with_buckets!(&mut self.table, |buckets| {
                for bucket in buckets.iter_mut().filter(|bucket| bucket.row() as usize >= rows) {
                    *bucket = Bucket::new(0, 0);
                }
            });
            self.rows = rows;
        }
    }

    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        let rows = (self.rows + more).min(self.slot_mask as usize + 2);
        if rows > self.capacity { self.grow(rows) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, rows: usize) -> Result<()> {
        let (capacity, all) = (rows.next_power_of_two().max(128), self.slot_mask as usize + 1);
        if rows > u32::MAX as usize {
            return Err(Error::Memory("the model has as many rows as it can number".into()));
        }
        let is_dense = all <= (16 * capacity).max(1 << 16);
        // Fewer probes, while that costs little memory.
        let buckets = (4 * capacity).min(1 << 21).max(2 * capacity);
        if matches!(&self.table, Table::Sparse(own) if is_dense || own.len() < buckets) {
            let slots = self.slots()?;
            self.table = if is_dense {
                ensure_available(4 * all)?;
                Table::Full(Pages::zeroed(all)?)
            } else {
                ensure_available(8 * buckets)?;
                Table::Sparse(Pages::zeroed(buckets)?)
            };
            with_buckets!(&mut self.table, |buckets| {
                buckets.claim_all(1);
                refill(buckets, &slots);
            });
        }
        self.capacity = capacity;
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn repeats_and_collisions_share_a_row() {
        let (mut index, mut rows) = (Index::new(4).unwrap(), [0; 4]);
        index.insert(&[0, 5, 16, 5], &mut rows).unwrap();
        assert_eq!((rows, &index.slots().unwrap()[1..]), ([1, 2, 1, 2], &[0, 5][..]));
    }

    #[test]
    fn rows_survive_growth_and_truncation() {
        // With 17 bits the table turns from sparse to full on the way.
        for bits in [17, 32] {
            let mut index = Index::new(bits).unwrap();
            (0..20_000).for_each(|n| drop(index.insert_slot(index.slot(n * 7919))));
            index.truncate(3001);
            let expected = |n| if n < 3000 { n as usize + 1 } else { 0 };
            assert!((0..20_000).all(|n| index.row(n * 7919) == expected(n)));
        }
    }
}
