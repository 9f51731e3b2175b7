//! All training rows, for a learner that takes them at once. Each feature is listed once per row.

use bytemuck::{Pod, Zeroable};

use crate::Result;
use crate::example::CONSTANT;
use crate::learners::Index;
use crate::row_store::{RowStore, RowWriter};

/// A feature's number and value.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C)]
pub struct Entry(pub u32, pub f32);

/// Renumbers features densely from 0, in order of first use.
#[derive(Default)]
pub struct Renumbering {
    /// For each feature, one more than its new number.
    new: Vec<u32>,
    /// For each new number, the feature.
    pub old: Vec<u32>,
}

impl Renumbering {
    /// Starts afresh, for features below `count`.
    pub fn reset(&mut self, count: usize) -> Result<()> {
        self.old.drain(..).for_each(|feature| self.new[feature as usize] = 0);
        self.new.try_reserve(count.saturating_sub(self.new.len()))?;
        self.new.resize(count, 0);
        Ok(())
    }

    #[inline(always)]
    pub fn number(&mut self, feature: u32) -> u32 {
        let new = &mut self.new[feature as usize];
        if *new == 0 {
            self.old.push(feature);
            *new = self.old.len() as u32;
        }
        *new - 1
    }

    /// Adds up the values of each feature.
    pub fn add_up(&mut self, entries: impl Iterator<Item = Entry>, sums: &mut Vec<Entry>) {
        for Entry(feature, value) in entries {
            let at = self.number(feature) as usize;
            match sums.get_mut(at) {
                Some(sum) => sum.1 += value,
                None => sums.push(Entry(feature, value)),
            }
        }
    }
}

/// The Euclidean norm.
pub fn length(entries: &[Entry]) -> f64 {
    // An empty sum would be -0.
    entries.iter().fold(0.0, |sum, entry| sum + f64::from(entry.1) * f64::from(entry.1)).sqrt()
}

pub struct Dataset {
    /// Features go by their row in `index`, so number 0 is free for a bias.
    pub(super) features: RowStore<Entry>,
    /// The positions of the classes, row by row.
    pub(super) labels: Vec<u32>,
    pub(super) label_starts: Vec<usize>,
    pub(super) weights: Vec<f32>,
    pub(super) index: Index,
    /// Whether each row has been scaled to length 1.
    pub(super) are_unit: bool,
    /// The sum of the rows' lengths, and the number of rows that are not empty.
    pub(super) lengths: (f64, u64),
}

impl Dataset {
    pub(super) fn labels_of(&self, row: usize) -> &[u32] {
        &self.labels[self.label_starts[row]..self.label_starts[row + 1]]
    }
}

/// Takes rows as they are read.
pub struct Collector {
    /// Complete but for its features, which are still in `features`.
    rows: Dataset,
    features: RowWriter<Entry>,
    numbers: Vec<u32>,
    merged: Vec<Entry>,
    renumbering: Renumbering,
}

impl Collector {
    /// Features beyond `budget` bytes go to disk.
    pub fn new(bits: u32, are_unit: bool, budget: usize) -> Result<Self> {
        let (features, index) = (RowWriter::new(0).finish()?, Index::new(bits)?);
        let (labels, label_starts, weights) = (Vec::new(), vec![0], Vec::new());
        let rows =
            Dataset { features, labels, label_starts, weights, index, are_unit, lengths: (0.0, 0) };
        let (numbers, merged, renumbering) = Default::default();
        Ok(Self { rows, features: RowWriter::new(budget), numbers, merged, renumbering })
    }

    /// Indexes the hashes of a batch. `add` then refers to them by position.
    pub fn announce(&mut self, hashes: &[u32]) -> Result<()> {
        self.numbers.resize(hashes.len(), 0);
        self.rows.index.insert(hashes, &mut self.numbers)
    }

    /// Adds the row whose features start at `first`. Its labels are distinct.
    pub fn add(
        &mut self,
        first: usize,
        values: &[f32],
        labels: impl Iterator<Item = u32>,
        weight: f32,
    ) -> Result<()> {
        let Self { rows, features, numbers, merged, renumbering } = self;
        let constant = rows.index.row(CONSTANT) as u32;
        let entries =
            numbers[first..].iter().zip(values).map(|(&number, &value)| Entry(number, value));
        merged.clear();
        renumbering.reset(rows.index.rows())?;
        renumbering.add_up(entries.filter(|entry| entry.0 != constant), merged);
        merged.iter_mut().for_each(|entry| entry.1 = entry.1.clamp(f32::MIN, f32::MAX));
        let length = length(merged);
        if length > 0.0 {
            rows.lengths = (rows.lengths.0 + length, rows.lengths.1 + 1);
            if rows.are_unit {
                merged.iter_mut().for_each(|entry| entry.1 = (f64::from(entry.1) / length) as f32);
            }
        }
        features.push(merged)?;
        rows.labels.try_reserve(labels.size_hint().0)?;
        rows.labels.extend(labels);
        rows.label_starts.push(rows.labels.len());
        rows.weights.push(weight);
        Ok(())
    }

    /// The rows, with each label replaced by its entry in `positions`.
    pub fn finish(mut self, positions: &[u32]) -> Result<Dataset> {
        self.rows.labels.iter_mut().for_each(|label| *label = positions[*label as usize]);
        Ok(Dataset { features: self.features.finish()?, ..self.rows })
    }
}
