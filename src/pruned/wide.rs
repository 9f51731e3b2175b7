//! Pruned weights for any number of outputs, as one table for every [`OUTPUTS`] of them.

use std::io::{self, Write};
use std::ops::Range;

use arrow_buffer::Buffer;

use super::{Candidates, OUTPUTS, Pruned};

fn widths(outputs: usize) -> impl Iterator<Item = usize> {
    (0..outputs).step_by(OUTPUTS).map(move |first| OUTPUTS.min(outputs - first))
}

pub struct WideCandidates(pub Vec<Candidates>);

impl WideCandidates {
    pub fn new(outputs: usize, bits: u32) -> Self {
        Self(widths(outputs).map(|width| Candidates::new(width, bits)).collect())
    }

    /// Adds a slot's weight for each output. Its importance is its magnitude times `priority`.
    pub fn push(&mut self, slot: u32, priority: f32, weights: &[f32]) {
        for (table, own) in self.0.iter_mut().zip(weights.chunks(OUTPUTS)) {
            table.push_all(slot, priority, own);
        }
    }
}

pub struct WideTable(pub Vec<Pruned>);

impl WideTable {
    pub fn add_scores(&self, entries: &[(u32, f32)], sums: &mut [f32]) {
        for (table, sums) in self.0.iter().zip(sums.chunks_mut(OUTPUTS)) {
            table.add_scores(entries, sums);
        }
    }

    pub fn weights(&self, slot: u32, outputs: Range<usize>) -> Vec<f32> {
        let tables = &self.0[outputs.start / OUTPUTS..outputs.end.div_ceil(OUTPUTS)];
        let mut all = vec![0.0; tables.iter().map(Pruned::width).sum()];
        tables.iter().zip(all.chunks_mut(OUTPUTS)).for_each(|(own, out)| own.weights(slot, out));
        all[outputs.start % OUTPUTS..][..outputs.len()].to_vec()
    }

    pub fn write(&self, out: &mut dyn Write) -> io::Result<()> {
        self.0.iter().try_for_each(|table| table.write(out))
    }

    pub fn read(file: &Buffer, bytes: &mut &[u8], outputs: usize) -> Option<Self> {
        let read = |width| Pruned::read(file, bytes).filter(|own| own.width() == width);
        widths(outputs).map(read).collect::<Option<_>>().map(Self)
    }
}
