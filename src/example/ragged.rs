//! Lists of lists without an allocation per item.

use std::ops::Range;

/// Appends the first `count` items. A fixed number of stores is quicker than a loop over the right one.
#[inline(always)]
pub fn extend_by<T: Copy, const N: usize>(list: &mut Vec<T>, count: usize, items: &[T; N]) {
    let len = list.len();
    list.extend_from_slice(items);
    list.truncate(len + count);
}

/// Where each item of a ragged list begins and ends in a flat one.
#[derive(Clone, Debug, PartialEq)]
pub struct Offsets(Vec<u32>);

impl Default for Offsets {
    fn default() -> Self {
        Self(vec![0])
    }
}

impl Offsets {
    /// Adds an item that runs from the end of the last one to `end`.
    #[inline]
    pub fn push(&mut self, end: usize) {
        self.0.push(end as u32);
    }

    /// Adds items with the first `count` of these ends.
    #[inline(always)]
    pub fn extend<const N: usize>(&mut self, count: usize, ends: &[u32; N]) {
        extend_by(&mut self.0, count, ends);
    }

    /// Adds `count` items of length 1.
    #[inline]
    pub fn push_singles(&mut self, count: usize) {
        let first = self.end() as u32 + 1;
        self.0.extend(first..first + count as u32);
    }

    /// Where `item` starts; one past the last item gives the end of all.
    #[inline]
    pub fn start(&self, item: usize) -> usize {
        self.0[item] as usize
    }

    #[inline]
    pub fn range(&self, item: usize) -> Range<usize> {
        self.start(item)..self.start(item + 1)
    }

    #[inline]
    pub fn span(&self, items: Range<usize>) -> Range<usize> {
        self.start(items.start)..self.start(items.end)
    }

    #[inline]
    pub fn count(&self) -> usize {
        self.0.len() - 1
    }

    /// Where the last item ends.
    #[inline]
    pub fn end(&self) -> usize {
        self.start(self.count())
    }

    pub fn truncate(&mut self, count: usize) {
        self.0.truncate(count + 1);
    }
}

/// Byte strings, end to end.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Strings {
    pub bytes: Vec<u8>,
    pub offsets: Offsets,
}

impl Strings {
    /// Adds the concatenation of `parts` as one string.
    #[inline]
    pub fn push(&mut self, parts: &[&[u8]]) {
        for part in parts.iter().filter(|part| !part.is_empty()) {
            self.bytes.extend_from_slice(part);
        }
        self.offsets.push(self.bytes.len());
    }

    #[inline]
    pub fn get(&self, item: usize) -> &[u8] {
        &self.bytes[self.offsets.range(item)]
    }

    pub fn count(&self) -> usize {
        self.offsets.count()
    }

    pub fn truncate(&mut self, count: usize) {
        self.offsets.truncate(count);
        self.bytes.truncate(self.offsets.end());
    }
}
