//! From hashes to rows. Memory follows the slots in use, not the number of slots.

use bytemuck::{Pod, Zeroable};

use crate::memory::{Pages, ensure_available};
use crate::simd::prefetch;
use crate::{Error, Result, limits};

/// One feature of an example, as the learner addresses it.
#[derive(Clone, Copy, Debug, Default)]
pub struct Entry {
    /// Its row in every bank. Row 0 stands for all slots without one, and stays zero.
    pub row: u32,
    /// The position in its example of the first entry with this row. Entries that share a row
    /// share a rate, which is kept at that position between the two sweeps.
    pub first: u32,
}

/// What the index knows of a slot.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct SlotRow {
    /// 0 if the slot has no row.
    row: u32,
    /// The tick of the row's first entry in the latest example that had it.
    seen: u32,
}

/// A way to keep a [`SlotRow`] per slot.
trait Bucket: Pod {
    /// Where to start looking for `slot` among so many buckets.
    fn home(slot: u32, buckets: usize) -> usize;
    /// The bucket that holds `slot`, or the empty one where it belongs.
    fn probe(buckets: &[Self], slot: u32) -> usize;
    fn row(&self) -> u32;
    /// Makes this the bucket of `slot`.
    fn claim(&mut self, slot: u32) -> &mut SlotRow;
}

/// A bucket for every slot: no probing, but memory for all of them.
impl Bucket for SlotRow {
    #[inline(always)]
    fn home(slot: u32, _: usize) -> usize {
        slot as usize
    }
    #[inline(always)]
    fn probe(_: &[Self], slot: u32) -> usize {
        slot as usize
    }
    #[inline(always)]
    fn row(&self) -> u32 {
        self.row
    }
    #[inline(always)]
    fn claim(&mut self, _: u32) -> &mut SlotRow {
        self
    }
}

/// A bucket of an open-addressed table, at most half full.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
struct Keyed {
    slot: u32,
    slot_row: SlotRow,
}

impl Bucket for Keyed {
    #[inline(always)]
    fn home(slot: u32, buckets: usize) -> usize {
        // Fibonacci hashing, which spreads runs of numbered features without collisions.
        ((u64::from(slot.wrapping_mul(0x9E37_79B1)) * buckets as u64) >> 32) as usize
    }
    #[inline(always)]
    fn probe(buckets: &[Self], slot: u32) -> usize {
        let mut at = Self::home(slot, buckets.len());
        while buckets[at].slot != slot && buckets[at].slot_row.row != 0 {
            at = (at + 1) & (buckets.len() - 1);
        }
        at
    }
    #[inline(always)]
    fn row(&self) -> u32 {
        self.slot_row.row
    }
    #[inline(always)]
    fn claim(&mut self, slot: u32) -> &mut SlotRow {
        self.slot = slot;
        &mut self.slot_row
    }
}

enum Table {
    Sparse(Pages<Keyed>),
    /// Taken once it is no more than a few times the size of the sparse one.
    Full(Pages<SlotRow>),
}

/// Runs the same expression on either kind of table.
macro_rules! with_buckets {
    ($table:expr, |$buckets:ident| $body:expr) => {
        match $table {
            Table::Sparse($buckets) => $body,
            Table::Full($buckets) => $body,
        }
    };
}

/// The row of each slot in use.
///
/// Rows are numbered by first use, so frequent features sit together and win their home buckets.
pub struct Index {
    table: Table,
    /// The slot of each row.
    slots: Vec<u32>,
    /// The rows that fit before anything has to grow.
    capacity: usize,
    slot_mask: u32,
    /// Counts entries. It starts at 1, so that a fresh bucket looks long unseen.
    tick: u32,
}

const PREFETCH_DISTANCE: usize = 64;

#[inline(always)]
fn row_of<B: Bucket>(buckets: &[B], slot: u32) -> u32 {
    buckets[B::probe(buckets, slot)].row()
}

#[inline(always)]
fn request<B: Bucket>(buckets: &[B], slot: u32) {
    prefetch(buckets, B::home(slot, buckets.len()));
}

/// The slot_row of `slot`, which gets the next row if it has none.
#[inline(always)]
fn settle<'b, B: Bucket>(buckets: &'b mut [B], slots: &mut Vec<u32>, slot: u32) -> &'b mut SlotRow {
    let slot_row = buckets[B::probe(buckets, slot)].claim(slot);
    if slot_row.row == 0 {
        slot_row.row = slots.len() as u32;
        slots.push(slot);
    }
    slot_row
}

/// For each of the first `len` hashes, a later one to prefetch; near the end, any.
#[inline(always)]
fn later(hashes: &[u32], len: usize) -> &[u32] {
    &hashes[PREFETCH_DISTANCE.min(hashes.len() - len)..][..len]
}

#[inline(never)]
fn find<B: Bucket>(buckets: &[B], mask: u32, hashes: &[u32], out: &mut [Entry]) {
    let later = later(hashes, out.len());
    for ((entry, hash), later) in out.iter_mut().zip(hashes).zip(later) {
        request(buckets, later & mask);
        entry.row = row_of(buckets, hash & mask);
    }
}

#[inline(never)]
fn insert<B: Bucket>(
    buckets: &mut [B],
    slots: &mut Vec<u32>,
    (mask, tick): (u32, u32),
    hashes: &[u32],
    out: &mut [Entry],
) {
    let later = later(hashes, out.len());
    for (at, ((entry, hash), later)) in out.iter_mut().zip(hashes).zip(later).enumerate() {
        request(buckets, later & mask);
        let slot_row = settle(buckets, slots, hash & mask);
        // A tick from before this example wraps around to a huge distance.
        let first = slot_row.seen.wrapping_sub(tick).min(at as u32);
        slot_row.seen = tick + first;
        *entry = Entry { row: slot_row.row, first };
    }
}

fn refill<B: Bucket>(buckets: &mut [B], slots: &[u32]) {
    for (row, &slot) in slots.iter().enumerate().skip(1) {
        request(buckets, slots.get(row + PREFETCH_DISTANCE).copied().unwrap_or(0));
        buckets[B::probe(buckets, slot)].claim(slot).row = row as u32;
    }
}

impl Index {
    /// An empty index over 2^`bits` slots.
    pub fn new(bits: u32) -> Result<Self> {
        let (table, slot_mask) = (Table::Sparse(Pages::zeroed(2)?), ((1u64 << bits) - 1) as u32);
        Ok(Self { table, slots: vec![0], capacity: 1, slot_mask, tick: 1 })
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

    /// Whether its first rows are those of `other`.
    pub fn starts_with(&self, other: &Self) -> bool {
        self.slots.starts_with(&other.slots)
    }

    /// The row of a hash, or 0.
    pub fn row(&self, hash: u32) -> usize {
        with_buckets!(&self.table, |buckets| row_of(buckets, self.slot(hash))) as usize
    }

    /// Fills `out` with the entries of the first hashes, giving no slot a new row.
    pub fn find(&self, hashes: &[u32], out: &mut [Entry]) {
        // In parts, since each needs hashes after it to prefetch.
        for (nth, part) in out.chunks_mut(256).enumerate() {
            with_buckets!(&self.table, |buckets| find(
                buckets,
                self.slot_mask,
                &hashes[256 * nth..],
                part
            ));
        }
    }

    /// Fills `out` with the entries of the example made of the first hashes, giving new slots
    /// rows. The hashes after those are prefetched.
    #[inline]
    pub fn insert(&mut self, hashes: &[u32], out: &mut [Entry]) -> Result<()> {
        self.reserve(out.len())?;
        if self.tick > u32::MAX - 2 * limits::FEATURES as u32 {
            self.rebuild();
        }
        let key = (self.slot_mask, self.tick);
        with_buckets!(&mut self.table, |buckets| insert(
            buckets,
            &mut self.slots,
            key,
            hashes,
            out
        ));
        self.tick += out.len() as u32;
        Ok(())
    }

    /// The row of a slot, made if need be.
    pub fn insert_slot(&mut self, slot: u32) -> Result<usize> {
        self.reserve(1)?;
        Ok(with_buckets!(&mut self.table, |buckets| settle(buckets, &mut self.slots, slot).row)
            as usize)
    }

    /// Forgets all but the first `rows` rows.
    pub fn truncate(&mut self, rows: usize) {
        if rows < self.rows() {
            self.slots.truncate(rows);
            self.rebuild();
        }
    }

    /// Makes room for `more` rows.
    #[inline]
    pub fn reserve(&mut self, more: usize) -> Result<()> {
        let rows = (self.rows() + more).min(self.slot_mask as usize + 2);
        if rows > self.capacity { self.grow(rows) } else { Ok(()) }
    }

    #[cold]
    fn grow(&mut self, rows: usize) -> Result<()> {
        let (capacity, slots) = (rows.next_power_of_two().max(128), self.slot_mask as usize + 1);
        if rows > u32::MAX as usize {
            return Err(Error::Memory("the model has as many rows as it can number".into()));
        }
        self.slots.try_reserve_exact(capacity - self.rows())?;
        if let Table::Sparse(_) = self.table {
            self.table = if slots <= (8 * capacity).max(1 << 16) {
                ensure_available(slots * size_of::<SlotRow>())?;
                Table::Full(Pages::zeroed(slots)?)
            } else {
                ensure_available(2 * capacity * size_of::<Keyed>())?;
                Table::Sparse(Pages::zeroed(2 * capacity)?)
            };
            with_buckets!(&mut self.table, |buckets| refill(buckets, &self.slots));
        }
        self.capacity = capacity;
        Ok(())
    }

    #[cold]
    fn rebuild(&mut self) {
        with_buckets!(&mut self.table, |buckets| {
            buckets.fill(Zeroable::zeroed());
            refill(buckets, &self.slots);
        });
        self.tick = 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn insert(index: &mut Index, hashes: &[u32]) -> Vec<(u32, u32)> {
        let mut entries = vec![Entry::default(); hashes.len()];
        index.insert(hashes, &mut entries).unwrap();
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
        // With 17 bits the table turns from sparse to full on the way.
        for bits in [17, 32] {
            let mut index = Index::new(bits).unwrap();
            (0..20_000).for_each(|n| drop(insert(&mut index, &[n * 7919])));
            index.truncate(3001);
            let expected = |n| if n < 3000 { n as usize + 1 } else { 0 };
            assert!((0..20_000).all(|n| index.row(n * 7919) == expected(n)));
        }
    }
}
