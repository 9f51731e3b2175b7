//! The dot product of an example with a bank's weights.

use super::{Bank, Cell, Features};
use crate::learners::linear::totals::{Totals, narrow};
use crate::learners::linear::update::shrunk;
use crate::options::Rule;
use crate::simd::{Kernel, Lanes, Level, Mask, WIDTH, prefetch};

/// From this many entries on, a score is summed in four parts, which the processor overlaps.
const LONG_EXAMPLE: usize = 64;

impl Bank {
    /// Scores examples, each on top of its base score. `scores` has `lanes` numbers for each, of
    /// which this bank's start at `first`.
    pub fn score_all(
        &self,
        rule: &Rule,
        items: &[(Features, f32)],
        (lanes, first): (usize, usize),
        scores: &mut [f32],
    ) {
        Level::chosen().run(Scoring { bank: self, rule, items, scores, lanes, first });
    }
}

struct Scoring<'a> {
    bank: &'a Bank,
    rule: &'a Rule,
    items: &'a [(Features<'a>, f32)],
    scores: &'a mut [f32],
    lanes: usize,
    first: usize,
}

impl Kernel for Scoring<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<WIDTH>>(self) {
        let (Self { bank, rule, items, scores, lanes, first }, mut buffer) = (self, Vec::new());
        for (row, &(features, initial)) in scores.chunks_exact_mut(lanes).zip(items) {
            let places = bank.places.as_ref();
            let features = places.map_or(features, |places| places.find(features, &mut buffer));
            for &row in features.ahead {
                prefetch(bank.cells.as_flattened(), 2 * bank.cell_of(row as usize));
            }
            let scores = score::<V>(rule, &bank.cells, &bank.totals, features, initial).store();
            let row = &mut row[first..];
            match row.first_chunk_mut() {
                Some(whole) => *whole = scores,
                None => row.copy_from_slice(&scores[..row.len()]),
            }
        }
    }
}

/// Never NaN or infinite.
#[inline(always)]
pub(super) fn score<V: Lanes<WIDTH>>(
    rule: &Rule,
    cells: &[Cell],
    totals: &Totals<WIDTH>,
    features: Features,
    initial: f32,
) -> V {
    let sum: V = in_singles(rule, cells, totals, features, initial);
    let finite = sum.magnitude().less(V::splat(f32::INFINITY));
    if finite.bits().count_ones() == WIDTH as u32 {
        sum
    } else {
        V::select(finite, sum, V::load(&in_doubles(cells, totals, features, initial)))
    }
}

#[cold]
#[inline(never)]
fn in_doubles(
    cells: &[Cell],
    totals: &Totals<WIDTH>,
    features: Features,
    initial: f32,
) -> [f32; WIDTH] {
    std::array::from_fn(|lane| {
        let weights = features.rows.iter().map(|&row| cells[row as usize][0][lane]);
        totals.get(lane).wide_score(weights.zip(features.values.iter().copied()), initial)
    })
}

#[inline(always)]
fn in_singles<V: Lanes<WIDTH>>(
    rule: &Rule,
    cells: &[Cell],
    totals: &Totals<WIDTH>,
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
        sum = sum + shrunk(V::load(&cells[row as usize][0]), threshold) * V::splat(value);
    }
    sum * narrow(&totals.factor)
}
