//! Grouping items by a small key, with a counting sort.

/// The items of each key, in the order in which they came.
pub struct Groups<T> {
    items: Vec<T>,
    ends: Vec<usize>,
}

impl<T: Copy + Default> Groups<T> {
    /// Groups `(key, item)` pairs whose keys are below `keys`.
    pub fn new(keys: usize, pairs: impl Iterator<Item = (u32, T)> + Clone) -> Self {
        let mut ends = vec![0; keys + 1];
        pairs.clone().for_each(|(key, _)| ends[key as usize + 1] += 1);
        (1..=keys).for_each(|key| ends[key] += ends[key - 1]);
        // `ends[key]` is now the start of a group, and moves to its end as the group is filled.
        let mut items = vec![T::default(); ends[keys]];
        for (key, item) in pairs {
            items[ends[key as usize]] = item;
            ends[key as usize] += 1;
        }
        Self { items, ends }
    }

    pub fn keys(&self) -> usize {
        self.ends.len() - 1
    }

    pub fn of(&self, key: u32) -> &[T] {
        let start = key.checked_sub(1).map_or(0, |before| self.ends[before as usize]);
        &self.items[start..self.ends[key as usize]]
    }
}
