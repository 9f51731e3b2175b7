//! Expanded examples, as the learner reads them. An entry is one feature's hash and value.

use std::ops::Range;
use std::sync::Arc;

use super::{Fault, Offsets, Parsed, Strings};

/// The example has more entries than the limit allows, or than memory can hold.
pub(super) struct TooMany;

/// Parallel lists of hashes, values and, optionally, names.
#[derive(Debug, Default)]
pub struct Entries {
    pub hashes: Vec<u32>,
    pub values: Vec<f32>,
    /// The name of each entry, when names are kept.
    pub names: Option<Strings>,
    /// Whether every value is known to be 1. Values are then filled in only when they are needed.
    pub all_ones: bool,
}

impl Entries {
    pub(super) fn len(&self) -> usize {
        self.hashes.len()
    }

    pub(super) fn truncate(&mut self, len: usize) {
        self.hashes.truncate(len);
        self.values.truncate(len);
        if let Some(names) = &mut self.names {
            names.truncate(len);
        }
    }

    #[inline]
    pub(super) fn append(&mut self, from: (&[u32], &[f32], &Option<Strings>), range: Range<usize>) {
        self.hashes.extend_from_slice(&from.0[range.clone()]);
        if !self.all_ones {
            self.values.extend_from_slice(&from.1[range.clone()]);
        }
        if let (Some(names), Some(source)) = (&mut self.names, from.2) {
            range.for_each(|at| names.push(&[source.get(at)]));
        }
    }

    #[inline]
    pub(super) fn fill_values(&mut self) {
        self.values.resize(self.hashes.len(), 1.0);
    }

    pub(super) fn parts(&self) -> (&[u32], &[f32], &Option<Strings>) {
        (&self.hashes, &self.values, &self.names)
    }
}

#[inline]
pub(super) fn make_room(out: &mut Entries, more: f64, limit: usize) -> Result<(), TooMany> {
    if more > limit.saturating_sub(out.len()) as i64 as f64 {
        return Err(TooMany);
    }
    out.hashes.try_reserve(more as usize + 1).map_err(|_| TooMany)?;
    out.values.try_reserve(more as usize + 1).map_err(|_| TooMany)
}

/// Some examples of a [`Parsed`], with their n-grams, constant and interactions added.
///
/// Examples and lines keep the numbers that they have in `parsed`.
#[derive(Debug)]
pub struct Batch {
    /// Labels, tags and places.
    pub parsed: Arc<Parsed>,
    pub examples: Range<usize>,
    /// The entries of all lines, end to end.
    pub entries: Entries,
    /// Two segments per line: its own features with the constant, then its interactions.
    pub(super) segments: Offsets,
    pub(super) first_line: usize,
    pub(super) faults: Vec<(usize, Fault)>,
}

impl Batch {
    #[inline]
    pub fn entries_of_lines(&self, lines: Range<usize>) -> Range<usize> {
        self.segments.span(2 * (lines.start - self.first_line)..2 * (lines.end - self.first_line))
    }

    #[inline]
    pub fn entries_of(&self, examples: Range<usize>) -> Range<usize> {
        self.entries_of_lines(self.parsed.lines.span(examples))
    }

    /// The most entries that one of these examples has.
    pub fn longest(&self, examples: Range<usize>) -> usize {
        examples.map(|example| self.entries_of(example..example + 1).len()).max().unwrap_or(0)
    }

    /// The hash and value of each of these entries.
    #[inline]
    pub fn features(&self, entries: Range<usize>) -> impl Iterator<Item = (u32, f32)> {
        let Entries { hashes, values, .. } = &self.entries;
        hashes[entries.clone()].iter().copied().zip(values[entries].iter().copied())
    }

    /// A line's own features with the constant, and its interactions.
    #[inline]
    pub fn segments_of(&self, line: usize) -> [Range<usize>; 2] {
        let first = 2 * (line - self.first_line);
        [self.segments.range(first), self.segments.range(first + 1)]
    }

    #[inline]
    pub fn fault(&self, example: usize) -> Option<&Fault> {
        self.fault_beyond_label(example).or_else(|| find(&self.parsed.unreadable_labels, example))
    }

    /// A fault that also prevents prediction, which an unreadable label does not.
    #[inline]
    pub fn fault_beyond_label(&self, example: usize) -> Option<&Fault> {
        find(&self.parsed.faults, example).or_else(|| find(&self.faults, example))
    }
}

#[inline]
fn find(faults: &[(usize, Fault)], example: usize) -> Option<&Fault> {
    faults.binary_search_by_key(&example, |(at, _)| *at).ok().map(|at| &faults[at].1)
}
