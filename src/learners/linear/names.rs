//! The feature names behind each row.

use crate::limits::NAMES_PER_SLOT;

/// The names of each row, each ending in a zero byte.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Names(Vec<Vec<u8>>);

impl Names {
    pub fn add(&mut self, row: usize, name: &[u8]) {
        let name = name.split(|&byte| byte == 0).next().unwrap_or_default();
        if row >= self.0.len() {
            self.0.resize(row + 1, Vec::new());
        }
        if self.of(row).all(|known| known != name) && self.of(row).count() < NAMES_PER_SLOT {
            self.0[row].extend(name.iter().chain(&[0]));
        }
    }

    pub fn of(&self, row: usize) -> impl Iterator<Item = &[u8]> {
        self.packed(row)
            .split_inclusive(|&byte| byte == 0)
            .filter_map(|name| name.strip_suffix(&[0]))
    }

    pub(super) fn packed(&self, row: usize) -> &[u8] {
        self.0.get(row).map_or(&[], Vec::as_slice)
    }

    pub(super) fn add_packed(&mut self, row: usize, packed: &[u8]) {
        let names = packed.split_inclusive(|&byte| byte == 0);
        names.for_each(|name| self.add(row, name));
    }

    pub fn is_empty(&self) -> bool {
        self.0.iter().all(Vec::is_empty)
    }

    pub fn truncate(&mut self, rows: usize) {
        self.0.truncate(rows);
    }
}
