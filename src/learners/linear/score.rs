//! The dot product of an example with a bank's weights.

use super::Features;
use super::bank::{Bank, Cell, Totals};
use crate::options::Rule;
use crate::simd::{Lanes, Mask, prefetch};

/// From this many entries on, a score is summed in four parts, which the processor overlaps.
const LONG_EXAMPLE: usize = 64;

impl<const N: usize> Bank<N> {
    /// The scores of `features`, on top of `initial`, prefetching the rows that come next.
    #[inline(always)]
    pub fn score<V: Lanes<N>>(&self, rule: &Rule, features: Features, initial: f32) -> V {
        for &row in features.ahead {
            prefetch(self.cells.as_flattened(), 2 * self.cell_of(row as usize));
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

/// Never NaN or infinite.
#[inline(always)]
pub(super) fn score<const N: usize, V: Lanes<N>>(
    rule: &Rule,
    cells: &[Cell<N>],
    totals: &Totals<N>,
    features: Features,
    initial: f32,
) -> V {
    let sum: V = in_singles(rule, cells, totals, features, initial);
    let finite = sum.magnitude().less(V::splat(f32::INFINITY));
    if finite.bits().count_ones() == N as u32 {
        sum
    } else {
        V::select(finite, sum, V::load(&in_doubles(cells, totals, features, initial)))
    }
}

/// For sums that overflow on the way.
#[cold]
#[inline(never)]
fn in_doubles<const N: usize>(
    cells: &[Cell<N>],
    totals: &Totals<N>,
    features: Features,
    initial: f32,
) -> [f32; N] {
    std::array::from_fn(|lane| {
        let terms = features.rows.iter().zip(features.values).map(|(&row, &value)| {
            let weight = f64::from(cells[row as usize][0][lane]);
            (weight - weight.clamp(-totals.threshold[lane].abs(), totals.threshold[lane].abs()))
                * f64::from(value)
        });
        (((f64::from(initial) + terms.sum::<f64>()) * totals.factor[lane]) as f32)
            .clamp(f32::MIN, f32::MAX)
    })
}

#[inline(always)]
fn in_singles<const N: usize, V: Lanes<N>>(
    rule: &Rule,
    cells: &[Cell<N>],
    totals: &Totals<N>,
    features: Features,
    initial: f32,
) -> V {
    let mut sum = V::splat(initial);
    if !rule.is_penalised() {
        let (mut entries, mut values) = (features.rows, features.values);
        if entries.len() >= LONG_EXAMPLE {
            let (fours, four_values);
            ((fours, entries), (four_values, values)) =
                (entries.as_chunks::<4>(), values.as_chunks::<4>());
            let mut parts = [V::splat(0.0); 4];
            for (four, values) in fours.iter().zip(four_values) {
                for at in 0..4 {
                    parts[at] =
                        parts[at] + V::load(&cells[four[at] as usize][0]) * V::splat(values[at]);
                }
            }
            sum = sum + ((parts[0] + parts[1]) + (parts[2] + parts[3]));
        }
        for (&row, &value) in entries.iter().zip(values) {
            sum = sum + V::load(&cells[row as usize][0]) * V::splat(value);
        }
        return sum;
    }
    let threshold: V = narrow(&totals.threshold);
    for (&row, &value) in features.rows.iter().zip(features.values) {
        let weight = V::load(&cells[row as usize][0]);
        let pending = weight.at_most(threshold).at_least(V::splat(0.0) - threshold);
        sum = sum + (weight - pending) * V::splat(value);
    }
    sum * narrow(&totals.factor)
}
