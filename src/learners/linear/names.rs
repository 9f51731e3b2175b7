//! The feature names behind each slot.

use foldhash::HashMap;

use crate::limits::NAMES_PER_SLOT;

/// The names of each slot, each ending in a zero byte.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Names(HashMap<u32, Vec<u8>>);

fn unpacked(packed: &[u8]) -> impl Iterator<Item = &[u8]> {
    packed.split_inclusive(|&byte| byte == 0).filter_map(|name| name.strip_suffix(&[0]))
}

impl Names {
    pub fn add(&mut self, slot: u32, name: &[u8]) {
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
        let packed = self.0.entry(slot).or_default();
        if unpacked(packed).all(|known| known != name) && unpacked(packed).count() < NAMES_PER_SLOT
        {
            packed.extend(name.iter().chain(&[0]));
        }
    }

    pub fn of(&self, slot: u32) -> impl Iterator<Item = &[u8]> {
        unpacked(self.packed(slot))
    }

    pub(super) fn packed(&self, slot: u32) -> &[u8] {
        self.0.get(&slot).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add_packed(&mut self, slot: u32, packed: &[u8]) {
        packed.split_inclusive(|&byte| byte == 0).for_each(|name| self.add(slot, name));
    }
}
