//! Finding the entries of a batch in a learner's table.
//!
//! It takes three steps, so that each can run well ahead of the next: working out where to look,
//! requesting those cells from memory, and checking their keys.

use std::ops::Range;

use super::{Address, Entries, Single};
use crate::Result;
use crate::example::Batch;

/// How many entries ahead cells are requested from memory. All candidates of an example are scored
/// at once, so this should span a whole one.
const PREFETCH_DISTANCE: usize = 448;

pub struct Finder<'a> {
    /// The first of the batch's entries that it finds. The lists start there.
    first: usize,
    hashes: &'a [u32],
    values: &'a [f32],
    all_ones: bool,
    /// Padded by [`PREFETCH_DISTANCE`].
    addresses: Vec<Address>,
}

impl<'a> Finder<'a> {
    /// For the entries of these examples. Its methods take entries by their place in the batch.
    pub fn new(batch: &'a Batch, examples: Range<usize>) -> Result<Self> {
        let (all, mut addresses) = (batch.entries_of(examples), Vec::new());
        addresses.try_reserve_exact(all.len() + PREFETCH_DISTANCE)?;
        addresses.resize(all.len() + PREFETCH_DISTANCE, 0);
        let (hashes, values) =
            (&batch.entries.hashes[all.clone()], &batch.entries.values[all.clone()]);
        Ok(Self { first: all.start, hashes, values, all_ones: batch.entries.all_ones, addresses })
    }

    #[inline(always)]
    fn own(&self, entries: Range<usize>) -> Range<usize> {
        entries.start - self.first..entries.end - self.first
    }

    /// The first step, for all entries.
    #[inline(always)]
    pub fn aim(&mut self, single: &Single) {
        single.table.homes(self.hashes, &mut self.addresses);
        single.table.prefetch(&self.addresses[..self.hashes.len().min(PREFETCH_DISTANCE)]);
    }

    /// Requests the cells of as many later entries as these are.
    #[inline(always)]
    pub fn prefetch_after(&self, single: &Single, entries: Range<usize>) {
        single.table.prefetch(&self.addresses[PREFETCH_DISTANCE..][self.own(entries)]);
    }

    /// The last step, for entries that are only scored.
    #[inline(always)]
    pub fn find(&mut self, single: &Single, entries: Range<usize>) {
        let own = self.own(entries);
        single.table.find(&self.hashes[own.clone()], &mut self.addresses[own]);
    }

    /// The last step. If the entries are `learned`, new slots get a cell.
    #[inline(always)]
    pub fn claim(&mut self, single: &mut Single, entries: Range<usize>, learned: bool) {
        if !learned {
            return self.find(single, entries);
        }
        let own = self.own(entries);
        single.table.claim(&self.hashes[own.clone()], &mut self.addresses[own]);
    }

    /// The first step for a few entries, where one learner after another looks for them.
    #[inline(always)]
    pub fn aim_some(&mut self, single: &Single, entries: Range<usize>) {
        let own = self.own(entries);
        single.table.homes(&self.hashes[own.clone()], &mut self.addresses[own]);
    }

    /// Entries that have been through the last step.
    #[inline(always)]
    pub fn entries(&self, entries: Range<usize>) -> Entries<'_> {
        let own = self.own(entries);
        let (addresses, values) = (&self.addresses[own.clone()], &self.values[own.clone()]);
        Entries {
            addresses,
            ahead: &self.addresses[PREFETCH_DISTANCE..][own],
            values,
            all_ones: self.all_ones,
        }
    }
}
