//! Dense columns: the slots that a model reads as a row of numbers rather than as entries.
//!
//! A table writes such rows itself. In other input they are split off the entries. Either way the
//! model has the same slots, so this changes how it computes and not what.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::batch::Entries;
use super::{Batch, CONSTANT, Offsets};
use crate::simd::{Kernel, Level, Line, WIDTH, Wide};

/// A run of numbered features counts as dense from this many values on, if at least one in
/// `LEAST_DENSITY` of the numbers between its ends has a value.
const FEWEST_VALUES: usize = 64;
const LEAST_DENSITY: usize = 3;
/// The columns added on each side of that run, where later examples may have values.
const MARGIN: usize = 1024;

/// The slot of each column.
#[derive(Debug, PartialEq)]
pub struct DenseColumns {
    /// As they were asked for. Two may be the same.
    listed: Vec<u32>,
    /// The same, but for a spare slot in place of each repeat.
    slots: Vec<u32>,
    /// The columns that have a spare slot.
    repeats: Vec<usize>,
    slot_mask: u32,
    /// Empty if the slots are consecutive.
    by_slot: HashMap<u32, u32>,
}

impl DenseColumns {
    /// Columns for these hashes; `None` if there are none, or more than there are slots.
    pub fn new(hashes: &[u32], bits: u32) -> Option<Self> {
        let slot_mask = !u32::MAX.unbounded_shl(bits);
        (hashes.len().checked_sub(1)? <= slot_mask as usize).then_some(())?;
        let listed: Vec<_> = hashes.iter().map(|hash| hash & slot_mask).collect();
        let (mut slots, mut repeats, mut by_slot) =
            (listed.clone(), Vec::new(), HashMap::default());
        if listed.array_windows().any(|[a, b]| a.wrapping_add(1) & slot_mask != *b) {
            for (column, &slot) in listed.iter().enumerate() {
                if *by_slot.entry(slot).or_insert(column as u32) != column as u32 {
                    repeats.push(column);
                }
            }
            let spares = (0..=slot_mask).filter(|slot| !by_slot.contains_key(slot));
            repeats.iter().zip(spares).for_each(|(&column, spare)| slots[column] = spare);
            by_slot.extend(repeats.iter().map(|&column| (slots[column], column as u32)));
        }
        Some(Self { listed, slots, repeats, slot_mask, by_slot })
    }

    /// Columns around an example's longest run of numbered features, if that is dense. Also gives
    /// the number of entries in the run.
    pub fn around(hashes: &[u32], bits: u32) -> Option<(Self, usize)> {
        let runs = hashes.chunk_by(|a, b| (1..MARGIN as u32).contains(&b.wrapping_sub(*a)));
        let run = runs.max_by_key(|run| run.len()).filter(|run| run.len() >= FEWEST_VALUES)?;
        let span = run[run.len() - 1].wrapping_sub(run[0]) as usize + 1;
        let spare =
            (1_usize << bits).checked_sub(span).filter(|_| span <= LEAST_DENSITY * run.len())?;
        let margins = spare.min(2 * MARGIN);
        let first = run[0].wrapping_sub(margins as u32 / 2);
        let hashes: Vec<_> =
            (0..(span + margins) as u32).map(|at| first.wrapping_add(at)).collect();
        Some((Self::new(&hashes, bits)?, run.len()))
    }

    /// What [`new`](Self::new) needs to make the same columns again.
    pub fn listed(&self) -> &[u32] {
        &self.listed
    }

    /// The slot of each column. They are distinct.
    pub fn slots(&self) -> &[u32] {
        &self.slots
    }

    pub fn vectors(&self) -> usize {
        self.slots.len().div_ceil(WIDTH)
    }

    pub fn are_consecutive(&self) -> bool {
        self.by_slot.is_empty()
    }

    #[inline(always)]
    pub fn column(&self, hash: u32) -> Option<usize> {
        if self.are_consecutive() {
            let column = (hash.wrapping_sub(self.slots[0]) & self.slot_mask) as usize;
            return (column < self.slots.len()).then_some(column);
        }
        self.by_slot.get(&(hash & self.slot_mask)).map(|&column| column as usize)
    }
}

/// The values of an example's dense columns. Those before and after them are 0.
#[derive(Clone, Copy, Default)]
pub struct DenseRow<'a> {
    /// The number of the first vector of [`WIDTH`] columns.
    pub first: usize,
    pub values: &'a [[f32; WIDTH]],
}

/// What becomes of the entries of an example that share a column.
#[derive(Clone, Copy, PartialEq)]
pub enum Repeated {
    /// Their values are added, which gives the same score.
    Added,
    /// They stay entries, so that the update treats them as VW's does.
    Kept,
}

/// Examples of one line each, as dense rows and the entries that are left.
pub struct Split {
    pub rest: Batch,
    /// Rows end to end. An example without one has that of its [`Parsed`](super::Parsed), if any.
    lines: Vec<Line>,
    rows: Offsets,
    firsts: Vec<usize>,
    /// For each example, the columns whose slots are among its entries. They are 0 in its row.
    kept: Vec<u32>,
    kept_ends: Offsets,
}

impl Split {
    #[inline(always)]
    pub fn row(&self, example: usize) -> DenseRow<'_> {
        let nth = example - self.rest.examples.start;
        let own = &self.lines[self.rows.range(nth)];
        let lines = if own.is_empty() { self.rest.parsed.dense_row(example) } else { own };
        DenseRow { first: self.firsts[nth], values: bytemuck::cast_slice(lines) }
    }

    #[inline(always)]
    pub fn kept_columns(&self, example: usize) -> &[u32] {
        &self.kept[self.kept_ends.range(example - self.rest.examples.start)]
    }

    /// Deals with an entry whose column `cell` is taken, or which is the constant. NaN marks a
    /// column whose entries are kept.
    #[cold]
    fn keep(&mut self, columns: &DenseColumns, column: usize, cell: &mut f32, value: f32) {
        let (Entries { hashes, values, .. }, slot) =
            (&mut self.rest.entries, columns.slots[column]);
        let earlier = std::mem::replace(cell, f32::NAN);
        self.kept.extend((!earlier.is_nan()).then_some(column as u32));
        for value in [earlier, value].into_iter().filter(|value| value.abs() > 0.0) {
            hashes.push(slot);
            values.push(value);
        }
    }

    /// Puts entries into `row` or among the rest, and widens the range of columns that are `filled`.
    #[inline(always)]
    fn place(
        &mut self,
        (columns, repeated): (&DenseColumns, Repeated),
        entries: impl Iterator<Item = (u32, f32)>,
        row: &mut [f32],
        filled: &mut Range<usize>,
    ) {
        for (hash, value) in entries {
            let Some(column) = columns.column(hash) else {
                self.rest.entries.hashes.push(hash);
                self.rest.entries.values.push(value);
                continue;
            };
            // The constant may lie far from the other values, and would make the row long.
            if row[column].to_bits() == 0 && hash != CONSTANT {
                row[column] = value;
            } else if repeated == Repeated::Added {
                row[column] = (row[column] + value).clamp(f32::MIN, f32::MAX);
            } else {
                self.keep(columns, column, &mut row[column], value);
                continue;
            }
            *filled = filled.start.min(column)..filled.end.max(column + 1);
        }
    }

    /// [`place`](Self::place) for a row that is all 0. It has a fast path for rising numbers.
    #[inline(always)]
    fn place_all(
        &mut self,
        how @ (columns, _): (&DenseColumns, Repeated),
        (hashes, values): (&[u32], &[f32]),
        row: &mut [f32],
    ) -> Range<usize> {
        let (mut filled, mut done) = (row.len()..0, 0);
        let (first, width) =
            (columns.slots[0], if columns.are_consecutive() { columns.slots.len() } else { 0 });
        while done < hashes.len() {
            let some =
                hashes[done..].first_chunk::<WIDTH>().zip(values[done..].first_chunk::<WIDTH>());
            if let Some((hashes, values)) = some {
                let mut own = [0; WIDTH];
                let mut rise = true;
                for at in 0..WIDTH {
                    own[at] = hashes[at].wrapping_sub(first) & columns.slot_mask;
                    // The last number is compared with its own successor, so that all lanes do the same.
                    let next = hashes.get(at + 1).map_or(hashes[at].wrapping_add(1), |next| *next);
                    rise &= (own[at] < next.wrapping_sub(first) & columns.slot_mask)
                        & (hashes[at] != CONSTANT);
                }
                let (low, high) = (own[0] as usize, own[WIDTH - 1] as usize);
                if rise
                    && low >= filled.end
                    && high < width
                    && self.kept.len() == self.kept_ends.end()
                {
                    own.iter()
                        .zip(values)
                        .for_each(|(&column, &value)| row[column as usize] = value);
                    (filled, done) = (filled.start.min(low)..high + 1, done + WIDTH);
                    continue;
                }
            }
            let end = hashes.len().min(done + WIDTH);
            let entries = hashes[done..end].iter().copied().zip(values[done..end].iter().copied());
            self.place(how, entries, row, &mut filled);
            done = end;
        }
        filled.start.min(filled.end)..filled.end
    }
}

struct Splitting<'a>(&'a Batch, Range<usize>, &'a DenseColumns, Repeated);

impl Kernel for Splitting<'_> {
    type Output = Split;

    #[inline(always)]
    fn run<V: Wide>(self) -> Split {
        self.0.split_inline(self.1, self.2, self.3)
    }
}

impl Batch {
    /// Splits the dense columns off some examples.
    pub fn split(
        &self,
        examples: Range<usize>,
        columns: &DenseColumns,
        repeated: Repeated,
    ) -> Split {
        Level::chosen().run(Splitting(self, examples, columns, repeated))
    }

    #[inline(always)]
    fn split_inline(
        &self,
        examples: Range<usize>,
        columns: &DenseColumns,
        repeated: Repeated,
    ) -> Split {
        let (parsed, first_line) =
            (Arc::clone(&self.parsed), self.parsed.lines.start(examples.start));
        let (entries, segments, faults, lines, rows, firsts, kept, kept_ends) = Default::default();
        let rest =
            Batch { parsed, examples: examples.clone(), entries, segments, first_line, faults };
        let mut out = Split { rest, lines, rows, firsts, kept, kept_ends };
        out.lines.reserve(self.entries_of(examples.clone()).len() * 2 / WIDTH);
        let (mut buffer, how) = (vec![Line::default(); columns.vectors()], (columns, repeated));
        for example in examples {
            let (written, own) =
                (self.parsed.dense_row(example), self.entries_of(example..example + 1));
            let is_apart = |&hash: &u32| columns.column(hash).is_none();
            let mut filled = 0..0;
            if written.is_empty() {
                let some = out.place_all(
                    how,
                    (&self.entries.hashes[own.clone()], &self.entries.values[own]),
                    bytemuck::cast_slice_mut(&mut buffer),
                );
                filled = some.start / WIDTH..some.end.div_ceil(WIDTH);
            } else if columns.repeats.is_empty()
                && self.entries.hashes[own.clone()].iter().all(is_apart)
            {
                out.rest.entries.append(self.entries.parts(), own);
            } else {
                buffer.copy_from_slice(written);
                let row: &mut [f32] = bytemuck::cast_slice_mut(&mut buffer);
                let taken =
                    |&column: &usize| (columns.listed[column], std::mem::take(&mut row[column]));
                let moved: Vec<_> =
                    columns.repeats.iter().map(taken).filter(|own| own.1 != 0.0).collect();
                out.place(how, moved.into_iter().chain(self.features(own)), row, &mut filled);
                filled = 0..buffer.len();
            }
            for &column in &out.kept[out.kept_ends.end()..] {
                buffer[column as usize / WIDTH].0[column as usize % WIDTH] = 0.0;
            }
            out.kept_ends.push(out.kept.len());
            out.firsts.push(filled.start);
            out.lines.extend_from_slice(&buffer[filled.clone()]);
            out.rows.push(out.lines.len());
            buffer[filled].fill(Line::default());
            for _ in 0..2 * self.parsed.lines.range(example).len() {
                out.rest.segments.push(out.rest.entries.len());
            }
        }
        out
    }
}
