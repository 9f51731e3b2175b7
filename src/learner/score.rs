//! The dot product of an example with a bank's weights.

use super::bank::{Bank, Cell, Totals};
use super::{Features, Rule};
use crate::simd::{Lanes, prefetch};

/// From this many entries on, a score is summed in four parts, which the processor overlaps.
const LONG_EXAMPLE: usize = 64;

impl<const N: usize> Bank<N> {
    /// The scores of `features`, on top of `initial`, prefetching the rows that come next.
    #[inline(always)]
    pub fn score<V: Lanes<N>>(&self, rule: &Rule, features: Features, initial: f32) -> V {
        for entry in features.ahead {
            prefetch(self.cells.as_flattened(), 2 * entry.row as usize);
        }
        score(rule, &self.cells, &self.totals, features, initial)
    }
}

#[inline(always)]
pub(super) fn narrow<const N: usize, V: Lanes<N>>(wide: &[f64; N]) -> V {
    let mut lanes = [0.0; N];
    for (lane, &value) in lanes.iter_mut().zip(wide) {
        *lane = value as f32;
    }
    V::load(&lanes)
}

#[inline(always)]
pub(super) fn score<const N: usize, V: Lanes<N>>(
    rule: &Rule,
    cells: &[Cell<N>],
    totals: &Totals<N>,
    features: Features,
    initial: f32,
) -> V {
    let mut sum = V::splat(initial);
    if !rule.is_penalised() {
        let (mut entries, mut values) = (features.entries, features.values);
        if entries.len() >= LONG_EXAMPLE {
            let (fours, four_values);
            ((fours, entries), (four_values, values)) =
                (entries.as_chunks::<4>(), values.as_chunks::<4>());
            let mut parts = [V::splat(0.0); 4];
            for (four, values) in fours.iter().zip(four_values) {
                for at in 0..4 {
                    parts[at] = parts[at]
                        + V::load(&cells[four[at].row as usize][0]) * V::splat(values[at]);
                }
            }
            sum = sum + ((parts[0] + parts[1]) + (parts[2] + parts[3]));
        }
        for (entry, &value) in entries.iter().zip(values) {
            sum = sum + V::load(&cells[entry.row as usize][0]) * V::splat(value);
        }
        return sum;
    }
    let threshold: V = narrow(&totals.threshold);
    for (entry, &value) in features.entries.iter().zip(features.values) {
        let weight = V::load(&cells[entry.row as usize][0]);
        let owed = weight.at_most(threshold).at_least(V::splat(0.0) - threshold);
        sum = sum + (weight - owed) * V::splat(value);
    }
    sum * narrow(&totals.factor)
}
