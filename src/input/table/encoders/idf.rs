//! Inverse document frequencies: ln((1 + rows) / (1 + rows with the feature)) + 1.

use std::sync::{Arc, OnceLock};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::{Deserialize, Serialize};

use crate::math::ln;

const MOST_SLOTS: usize = 1 << 22;
/// A weight is stored in a byte, as round(weight × `STEPS`).
const STEPS: f32 = 8.0;

/// A weight for each hash modulo the table's length. It is serialised as zstd in base 64.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Idf(Arc<Table>);

#[derive(Debug)]
struct Table {
    weights: Box<[u8]>,
    /// The serialised form. It is kept, because compressing takes longer than loading a model.
    text: OnceLock<String>,
}

impl PartialEq for Idf {
    fn eq(&self, other: &Self) -> bool {
        self.0.weights == other.0.weights
    }
}

impl FromIterator<u8> for Idf {
    fn from_iter<I: IntoIterator<Item = u8>>(weights: I) -> Self {
        Self(Arc::new(Table { weights: weights.into_iter().collect(), text: OnceLock::new() }))
    }
}

/// Counts the rows that have each feature.
pub struct DocumentCounts {
    /// For each slot, its count and the last row that had it.
    slots: Vec<[u32; 2]>,
    rows: u32,
}

impl Default for DocumentCounts {
    fn default() -> Self {
        Self { slots: vec![[0; 2]; MOST_SLOTS], rows: 0 }
    }
}

impl DocumentCounts {
    /// Counts a row's distinct features. Rows beyond the first 2^32 - 1 are ignored.
    pub fn add(&mut self, hashes: &[u32]) {
        let Some(row) = self.rows.checked_add(1) else { return };
        self.rows = row;
        for &hash in hashes {
            let [count, last] = &mut self.slots[hash as usize % MOST_SLOTS];
            (*count, *last) = (*count + u32::from(*last != row), row);
        }
    }

    /// The weights, in a table with about 64 slots per feature, so that few features collide.
    pub fn finish(self) -> Idf {
        let used = self.slots.iter().filter(|slot| slot[0] > 0).count();
        let mut counts = vec![0_u32; (64 * used).next_power_of_two().min(MOST_SLOTS)];
        for part in self.slots.chunks(counts.len()) {
            counts.iter_mut().zip(part).for_each(|(count, slot)| *count = slot[0].max(*count));
        }
        let weight = |count: u32| {
            (STEPS * (1.0 + ln((1.0 + self.rows as f32) / (1.0 + count as f32))) + 0.5) as u8
        };
        let common: Vec<_> = (0..256).map(weight).collect();
        counts
            .into_iter()
            .map(|count| common.get(count as usize).copied().unwrap_or_else(|| weight(count)))
            .collect()
    }
}

impl Idf {
    /// Sets the weights within `halves` / 2 of the highest to the highest, to compress better.
    pub fn coarsen(&mut self, halves: u8) {
        let weights = &self.0.weights;
        let top = weights.iter().copied().max().unwrap_or(1);
        let least = top.saturating_sub(halves.saturating_mul(STEPS as u8 / 2));
        *self = weights.iter().map(|&weight| if weight >= least { top } else { weight }).collect();
    }

    /// Sets the values of one text's features to their weights, scaled to a Euclidean norm of 1.
    pub fn apply(&self, hashes: &[u32], values: &mut [f32]) {
        let weights = &self.0.weights;
        for (&hash, value) in hashes.iter().zip(&mut *values) {
            *value = weights[hash as usize & (weights.len() - 1)].into();
        }
        // A feature that occurs n times adds (n w)² to the squared norm: w² × (1 + 3 + 5 + ...).
        let (mut seen, mut square) =
            (vec![(0, 0_u32); (4 * hashes.len()).next_power_of_two()], 0.0);
        for (&hash, &value) in hashes.iter().zip(&*values) {
            let mut at = crate::random::mix(hash.into()) as usize & (seen.len() - 1);
            while seen[at].1 > 0 && seen[at].0 != hash {
                at = (at + 1) & (seen.len() - 1);
            }
            square += f64::from(value * value) * f64::from(2 * seen[at].1 + 1);
            seen[at] = (hash, seen[at].1 + 1);
        }
        let factor = (1.0 / square.sqrt()) as f32;
        values.iter_mut().for_each(|value| *value *= factor);
    }
}

impl From<Idf> for String {
    fn from(idf: Idf) -> Self {
        let Table { weights, text } = &*idf.0;
        let packed = || zstd::bulk::compress(weights, 1).expect("there is room for the bound");
        text.get_or_init(|| BASE64_STANDARD.encode(packed())).clone()
    }
}

impl TryFrom<String> for Idf {
    type Error = &'static str;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        let packed = BASE64_STANDARD.decode(&text).ok();
        let weights = packed.and_then(|packed| zstd::bulk::decompress(&packed, MOST_SLOTS).ok());
        let sound =
            weights.filter(|weights| weights.len().is_power_of_two() && !weights.contains(&0));
        let weights = sound.ok_or("the weights of words cannot be read")?.into();
        Ok(Self(Arc::new(Table { weights, text: text.into() })))
    }
}
