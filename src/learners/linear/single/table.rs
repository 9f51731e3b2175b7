//! The state of a single learner, found straight from the slot.
//!
//! A table starts with keys beside the state, so that its memory follows the features seen. Once a
//! cell for every slot costs little more, it becomes flat, and the slot is the address.

use crate::learners::linear::Slot;
use crate::memory::{Pages, ensure_available};
use crate::options::Rule;
use crate::simd::prefetch;
use crate::{Error, Result};

/// The numbers in a cell with a key: the weight, the sum, the inverse scale and the key's bits.
const KEYED: usize = 4;
/// The multiplier of Fibonacci hashing, which spreads runs of numbered features evenly.
const SPREAD: u32 = 0x9E37_79B1;
/// A table becomes flat rather than grow past the flat size. If that is small, 256 MiB at most, an
/// eighth of it is enough, which saves the time of growing twice more.
const SMALL_FLAT_NUMBERS: usize = 1 << 26;
const FLAT_SHARE: usize = 8;
/// The slots that are looked at to estimate how full a flat table is.
const SAMPLE: usize = 1024;

/// The first number of a cell, by its position among all numbers of the table.
pub type Address = u32;

pub struct Table {
    pub(super) numbers: Pages<f32>,
    /// The numbers per cell. A flat table has 2, or 3 with scales.
    stride: usize,
    /// Whether a cell's third number is its inverse scale. Otherwise that is [implied](Slot::new).
    pub(super) scaled: bool,
    slot_mask: u32,
    /// With keys: 32 less the bits of a cell's number.
    shift: u32,
    /// With keys: the cells that have one.
    claimed: usize,
}

/// The key of an empty cell is 0. The last of 2^32 slots has that key too, so cell 0 is kept for it.
#[inline(always)]
fn key_of(hash: u32, slot_mask: u32) -> u32 {
    (hash & slot_mask).wrapping_add(1)
}

/// The cell that has `key`, or the empty one where it belongs, searching from `at` on.
#[inline(always)]
fn probe(numbers: &[f32], key: u32, at: Address) -> Address {
    let mut at = at as usize;
    loop {
        let found = numbers[at + 3].to_bits();
        // One test for both, since whether a slot is new cannot be predicted.
        if (found ^ key).min(found | u32::from(at == 0)) == 0 {
            return at as Address;
        }
        at = (at + KEYED) & (numbers.len() - 1);
    }
}

/// The keys that fit into so many cells while probes stay short.
fn most_keys(cells: usize) -> usize {
    cells / 8 * 5
}

/// [`Table::in_groups`] for cells of `N` numbers.
fn used_cells<const N: usize>(
    numbers: &[f32],
    mut take: impl FnMut(&[usize]) -> Result<()>,
) -> Result<()> {
    const GROUP: usize = 256;
    let mut used = [0; GROUP];
    for (group, cells) in numbers.as_chunks::<N>().0.chunks(GROUP).enumerate() {
        let mut count = 0;
        for (nth, cell) in (group * GROUP..).zip(cells) {
            // Without a branch, since whether a cell is in use cannot be predicted. A key is no
            // state, and the shift drops the sign of -0.
            let state = cell.iter().take(KEYED - 1).fold(0, |bits, own| bits | own.to_bits());
            used[count % GROUP] = nth;
            count += usize::from(state << 1 != 0);
        }
        take(&used[..count])?;
    }
    Ok(())
}

impl Table {
    pub fn new(bits: u32) -> Result<Self> {
        Self::with_room(!u32::MAX.unbounded_shl(bits), 0, false, 1)
    }

    fn with_room(slot_mask: u32, keys: usize, scaled: bool, threads: usize) -> Result<Self> {
        let cells = (keys.div_ceil(5) * 8).max(64).next_power_of_two();
        let (slots, flat) = (slot_mask as usize + 1, 2 + usize::from(scaled));
        let is_addressable = |numbers: usize| numbers <= 1 << Address::BITS;
        let share = if flat * slots <= SMALL_FLAT_NUMBERS { FLAT_SHARE } else { 1 };
        let is_flat = share * KEYED * cells > flat * slots && is_addressable(flat * slots);
        let (cells, stride) = if is_flat { (slots, flat) } else { (cells, KEYED) };
        if !is_addressable(stride * cells) {
            return Err(Error::Memory("the model has as many features as it can address".into()));
        }
        ensure_available(size_of::<f32>() * stride * cells)?;
        let mut numbers = Pages::zeroed(stride * cells)?;
        numbers.claim_all(threads);
        Ok(Self { numbers, stride, scaled, slot_mask, shift: 32 - cells.ilog2(), claimed: 0 })
    }

    /// How many more slots it can take without growing.
    pub fn room(&self) -> usize {
        match self.stride {
            KEYED => most_keys(self.numbers.len() / KEYED) - self.claimed,
            _ => usize::MAX / 2,
        }
    }

    /// Makes room for `more` slots, and for scales if `scaled`. On failure it is as it was.
    pub fn reserve(
        &mut self,
        rule: &Rule,
        more: usize,
        scaled: bool,
        threads: usize,
    ) -> Result<()> {
        let scaled = scaled || self.scaled;
        if more > self.room() || scaled != self.scaled {
            let keys =
                if self.stride == KEYED { self.claimed + more } else { self.slot_mask as usize };
            let mut larger = Self::with_room(self.slot_mask, keys, scaled, threads)?;
            self.in_groups(|some| {
                // Their new cells lie far apart, so all are requested before any is written.
                some.iter().for_each(|&nth| larger.request(self.slot_of(nth)));
                some.iter().for_each(|&nth| {
                    larger.put(self.slot_of(nth), self.state(rule, self.stride * nth))
                });
                Ok(())
            })?;
            *self = larger;
        }
        Ok(())
    }

    /// Where the search for each hash starts.
    #[inline(always)]
    pub fn homes(&self, hashes: &[u32], out: &mut [Address]) {
        let &Self { stride, slot_mask, shift, .. } = self;
        if stride == KEYED {
            for (at, &hash) in out.iter_mut().zip(hashes) {
                *at = KEYED as u32 * (key_of(hash, slot_mask).wrapping_mul(SPREAD) >> shift);
            }
        } else {
            for (at, &hash) in out.iter_mut().zip(hashes) {
                *at = stride as u32 * (hash & slot_mask);
            }
        }
    }

    #[inline(always)]
    fn home(&self, hash: u32) -> Address {
        let mut at = [0];
        self.homes(&[hash], &mut at);
        at[0]
    }

    /// Starts loading these cells into the cache.
    #[inline(always)]
    pub fn prefetch(&self, addresses: &[Address]) {
        let numbers = &self.numbers[..];
        addresses.iter().for_each(|&at| prefetch(numbers, at as usize));
    }

    /// The same for one slot.
    #[inline(always)]
    pub fn request(&self, slot: u32) {
        self.prefetch(&[self.home(slot)]);
    }

    /// Turns the [`homes`](Self::homes) of hashes into their addresses. A slot without a cell gets
    /// an empty one, to read but not to write.
    #[inline(always)]
    pub fn find(&self, hashes: &[u32], addresses: &mut [Address]) {
        if self.stride == KEYED {
            let (numbers, slot_mask) = (&self.numbers[..], self.slot_mask);
            for (at, &hash) in addresses.iter_mut().zip(hashes) {
                *at = probe(numbers, key_of(hash, slot_mask), *at);
            }
        }
    }

    /// The same, but new slots get a cell. There must be [`room`](Self::room).
    #[inline(always)]
    pub fn claim(&mut self, hashes: &[u32], addresses: &mut [Address]) {
        if self.stride != KEYED {
            return;
        }
        let (slot_mask, numbers) = (self.slot_mask, &mut self.numbers[..]);
        for (at, &hash) in addresses.iter_mut().zip(hashes) {
            let key = key_of(hash, slot_mask);
            if numbers[*at as usize + 3].to_bits() != key {
                *at = probe(numbers, key, *at);
                let found = std::mem::replace(&mut numbers[*at as usize + 3], f32::from_bits(key));
                self.claimed += usize::from(found.to_bits() == 0);
            }
        }
    }

    #[inline]
    pub fn get(&self, rule: &Rule, slot: u32) -> Slot {
        let mut at = [self.home(slot)];
        self.find(&[slot], &mut at);
        self.state(rule, at[0] as usize)
    }

    /// Overwrites a slot, for which there is room. Its scale is dropped if the table stores none.
    #[inline]
    pub fn put(&mut self, slot: u32, state: Slot) {
        let mut at = [self.home(slot)];
        self.claim(&[slot], &mut at);
        let cell = &mut self.numbers[at[0] as usize..];
        (cell[0], cell[1]) = (state.weight, state.sum);
        if self.scaled {
            cell[2] = state.inverse_scale;
        }
    }

    /// The slot of the nth cell, which is in use.
    #[inline(always)]
    fn slot_of(&self, nth: usize) -> u32 {
        match self.stride {
            KEYED => self.numbers[KEYED * nth + 3].to_bits().wrapping_sub(1),
            _ => nth as u32,
        }
    }

    #[inline(always)]
    fn state(&self, rule: &Rule, address: usize) -> Slot {
        let cell = &self.numbers[address..];
        Slot::new(rule, cell[0], cell[1], self.scaled.then(|| cell[2]))
    }

    /// Hands over the numbers of the cells that have any state, some at a time.
    #[inline(always)]
    fn in_groups(&self, take: impl FnMut(&[usize]) -> Result<()>) -> Result<()> {
        match self.stride {
            2 => used_cells::<2>(&self.numbers, take),
            3 => used_cells::<3>(&self.numbers, take),
            _ => used_cells::<KEYED>(&self.numbers, take),
        }
    }

    /// Appends the slots that have any state, in no fixed order.
    pub fn list_slots(&self, out: &mut Vec<u32>) -> Result<()> {
        self.in_groups(|some| {
            out.try_reserve(some.len())?;
            out.extend(some.iter().map(|&nth| self.slot_of(nth)));
            Ok(())
        })
    }

    /// The state of every cell, also of empty ones.
    pub fn states(&self, rule: &Rule) -> impl Iterator<Item = Slot> {
        (0..self.numbers.len()).step_by(self.stride).map(|address| self.state(rule, address))
    }

    /// About how many slots are in use.
    pub fn estimated_len(&self) -> usize {
        if self.stride == KEYED {
            return self.claimed;
        }
        // The step is odd, so that numbered features with a period cannot hide from it.
        let step = (self.numbers.len() / self.stride / SAMPLE) | 1;
        let sample = self.numbers.chunks_exact(self.stride).step_by(step);
        step * sample.filter(|cell| cell.iter().any(|&number| number != 0.0)).count()
    }

    pub fn weights_mut(&mut self) -> impl Iterator<Item = &mut f32> {
        self.numbers.iter_mut().step_by(self.stride)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn slots_survive_growth_scales_and_becoming_flat() {
        let rule = Rule::default();
        let state = |n: u32| Slot::new(&rule, n as f32, 1.0, None);
        for (bits, stride) in [(16, 3), (32, KEYED)] {
            let mut table = Table::new(bits).unwrap();
            // The first of these is the last slot, whose key is that of an empty cell.
            let slot = |n: u32| (n * 7919).wrapping_sub(1) & !u32::MAX.unbounded_shl(bits);
            for n in 0..20_000 {
                table.reserve(&rule, 1, n >= 15_000, 2).unwrap();
                table.put(slot(n), state(n));
            }
            let mut slots = Vec::new();
            table.list_slots(&mut slots).unwrap();
            assert_eq!((table.stride, slots.len()), (stride, 20_000));
            assert!((0..20_000).all(|n| table.get(&rule, slot(n)) == state(n)));
            assert!((20_000..40_000).all(|n| table.get(&rule, slot(n)) == Slot::default()));
            assert!(table.estimated_len().abs_diff(20_000) < 2000);
        }
    }
}
