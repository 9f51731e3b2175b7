//! Choosing the weights to keep, and packing them.

use super::{HEADER_BYTES, Keys, MAX_EXPONENT, PADDING, Pruned, low_bits};

/// About this many slots share a bucket. Fewer would be quicker to search, and take more room.
const BUCKET: usize = 2;
/// A weight is at most this many times its row's scale, so it still rounds to an `i8`.
const MAX_MULTIPLE: f32 = 127.4;

/// The weights of a table, before any is dropped. A weight's importance is its magnitude times its
/// slot's priority.
pub struct Candidates {
    width: usize,
    bits: u32,
    /// Each slot with its priority and the end of its weights.
    slots: Vec<(u32, f32, usize)>,
    weights: Vec<(u8, f32)>,
}

impl Candidates {
    pub fn new(width: usize, bits: u32) -> Self {
        Self { width, bits, slots: Vec::new(), weights: Vec::new() }
    }

    /// Adds a slot that it does not have yet, with its outputs and their weights.
    pub fn push(&mut self, slot: u32, priority: f32, weights: impl Iterator<Item = (u8, f32)>) {
        let before = self.weights.len();
        self.weights.extend(weights.filter(|&(_, weight)| weight != 0.0));
        if self.weights.len() > before {
            self.slots.push((slot, priority, self.weights.len()));
        }
    }

    /// Like `push`, from a weight for each output.
    pub fn push_all(&mut self, slot: u32, priority: f32, weights: &[f32]) {
        self.push(slot, priority, (0..=u8::MAX).zip(weights.iter().copied()));
    }

    fn row(&self, at: usize) -> (u32, f32, &[(u8, f32)]) {
        let ((slot, priority, end), before) = (self.slots[at], self.slots[..at].last());
        (slot, priority, &self.weights[before.map_or(0, |before| before.2)..end])
    }

    /// The rows that have a weight of at least this importance, each with the number of those.
    fn kept(&self, least: f32) -> impl Iterator<Item = (usize, usize)> {
        let count = move |at| {
            let (_, priority, weights) = self.row(at);
            (at, weights.iter().filter(|own| importance(own.1, priority) >= least).count())
        };
        (0..self.slots.len()).map(count).filter(|&(_, count)| count > 0)
    }

    /// Whether a row with `count` weights is stored densely: little larger than pairs, and faster.
    fn is_full(&self, count: usize) -> bool {
        3 * count >= self.width
    }

    fn keys(&self, rows: usize) -> Keys {
        Keys {
            bits: self.bits,
            remainder_bits: self.bits - (rows / BUCKET).max(1).ilog2().min(self.bits),
        }
    }

    /// The bytes that [`pack`](Self::pack) would come to in a file.
    pub fn size(&self, least: f32) -> usize {
        let size = |count| if self.is_full(count) { self.width } else { 2 * count };
        let (rows, bytes) = self
            .kept(least)
            .fold((0, 0), |(rows, bytes), (_, count)| (rows + 1, bytes + size(count)));
        let keys = self.keys(rows);
        let directory = 4 * (keys.buckets() + 1);
        HEADER_BYTES + directory + rows * (keys.remainder_bytes() + 2) + bytes + PADDING
    }

    /// Packs the weights of at least this importance. A dense row keeps its smaller weights too.
    pub fn pack(&self, least: f32) -> Pruned {
        let mut kept: Vec<_> =
            self.kept(least).map(|(at, count)| (0, at as u32, count as u32)).collect();
        let keys = self.keys(kept.len());
        kept.iter_mut().for_each(|own| own.0 = keys.key(self.slots[own.1 as usize].0));
        kept.sort_unstable_by_key(|own| own.0);
        let (mut directory, mut rows) = (Vec::with_capacity(keys.buckets() + 1), Vec::new());
        for (key, at, count) in kept {
            directory.resize(keys.bucket(key) + 1, (rows.len() as u32).to_le_bytes());
            rows.extend(
                &(key & low_bits(keys.remainder_bits)).to_le_bytes()[..keys.remainder_bytes()],
            );
            let (_, priority, weights) = self.row(at as usize);
            // The power of two by which the largest weight is from 64 to 127.
            let largest = weights.iter().fold(0.0, |top, own| own.1.abs().max(top));
            let exponent =
                (((largest / MAX_MULTIPLE).to_bits() >> 23) + 1).min(MAX_EXPONENT.into());
            let inverse = 1.0 / f32::from_bits(exponent << 23);
            let byte = |weight: f32| (weight * inverse + 0.5_f32.copysign(weight)) as i8 as u8;
            let (is_full, start) = (self.is_full(count as usize), rows.len() + 2);
            rows.extend([exponent as u8, if is_full { 0 } else { count as u8 }]);
            if is_full {
                rows.resize(start + self.width, 0);
                weights
                    .iter()
                    .for_each(|&(output, weight)| rows[start + usize::from(output)] = byte(weight));
            } else {
                let large = weights.iter().filter(|own| importance(own.1, priority) >= least);
                rows.extend(large.flat_map(|&(output, weight)| [output, byte(weight)]));
            }
        }
        directory.resize(keys.buckets() + 1, (rows.len() as u32).to_le_bytes());
        rows.extend([0; PADDING]);
        rows.shrink_to_fit();
        Pruned {
            width: self.width,
            keys,
            directory: directory.into_flattened().into(),
            rows: rows.into(),
        }
    }
}

/// Finite, so that an infinite threshold drops everything.
#[inline]
fn importance(weight: f32, priority: f32) -> f32 {
    (weight.abs() * priority).min(f32::MAX)
}

/// A cumulative histogram of the squared importances of some tables.
pub struct Importances(Vec<f64>);

impl Importances {
    /// Importances share a bin if their floats differ only in this many low bits, about 0.2%.
    const SHIFT: u32 = 14;

    /// Slots with an infinite priority are not counted, and so are dropped last.
    pub fn of(tables: &[Candidates]) -> Self {
        let mut sums = vec![0.0; 1 << (31 - Self::SHIFT)];
        for table in tables {
            let rows = (0..table.slots.len()).map(|at| table.row(at));
            for (_, priority, weights) in rows.filter(|row| row.1.is_finite()) {
                for own in weights.iter().map(|own| importance(own.1, priority).abs()) {
                    sums[(own.to_bits() >> Self::SHIFT) as usize] +=
                        f64::from(own) * f64::from(own);
                }
            }
        }
        (1..sums.len()).for_each(|at| sums[at] += sums[at - 1]);
        Self(sums)
    }

    /// The importance below which at most this share of the sum lies.
    pub fn threshold(&self, share: f64) -> f32 {
        let most = share * self.0[self.0.len() - 1];
        match share {
            ..=0.0 => 0.0,
            1.0.. => f32::INFINITY,
            _ if most == 0.0 => 0.0,
            _ => f32::from_bits((self.0.partition_point(|&sum| sum <= most) as u32) << Self::SHIFT),
        }
    }
}
