//! Finding twins: rows that are copies of one observation, from oversampling, a join or repeated
//! visits. Split between folds, they would make a model that memorises look good.
//!
//! Three tests pair rows: equal features, nearly equal features, and a shared rare category. Chance
//! pairs often differ in label, so a test counts only if its pairs nearly always agree.
//!
//! A category that determines the label, as a product does its department, is worth memorising. So
//! short rows are never twins, and rows that share a category must be similar otherwise too.

use std::ops::Range;

use foldhash::HashMap;

use super::Scan;
use crate::Result;
use crate::example::{Batch, ClassName};
use crate::input::table::Curve;
use crate::random::mix;
use crate::simd::{HALF, Kernel, Lanes, Level, Real, Wide};

/// The mean difference of paired labels may be at most this fraction of that of random pairs.
const LABEL_DIFFERENCE: f64 = 0.1;
/// Rows are nearly equal if their SimHashes differ in at most this many of 64 bits.
const NEAR_BITS: u32 = 4;
/// The mean SimHash distance of pairs may be at most this fraction of that of random pairs.
const SIMHASH_DIFFERENCE: f64 = 0.4;
/// A row is short up to this length. A category or word counts 1, a number `LENGTH_OF_NUMBER`.
const SHORT: usize = 6;
const LENGTH_OF_NUMBER: usize = 3;
/// With fewer distinct rows, or a larger set of twins, rows repeat because few values are possible.
const FEWEST_DISTINCT: usize = 200;
const LARGEST_SET: usize = 50;
/// A row with more features of value 1 is text, where a shared rare word means little.
const MOST_CATEGORIES: usize = 64;

/// The summary of an example by which twins are found.
struct Row {
    place: u64,
    /// A hash of all its features.
    content: u64,
    /// SimHash (Charikar, 2002): on which side of each of 64 random planes its features lie.
    simhash: u64,
    /// The hashes of its features of value 1.
    categories: Vec<u32>,
    is_short: bool,
    /// A hash of its classes, and the sum of its numbers or costs.
    label: (u64, f64),
}

/// For each byte, its bits as -1 and 1.
static SIGNS: [[f32; HALF]; 256] = {
    let (mut signs, mut at) = ([[-1.0; HALF]; 256], 0);
    while at < 256 * HALF {
        if (at / HALF) >> (at % HALF) & 1 == 1 {
            signs[at / HALF][at % HALF] = 1.0;
        }
        at += 1;
    }
    signs
};

/// Gives [`Row::simhash`] of these entries of a batch.
struct SimHash<'a>(&'a Batch, Range<usize>);

impl Kernel for SimHash<'_> {
    type Output = u64;

    #[inline(always)]
    fn run<V: Wide>(self) -> u64 {
        let mut sums = [V::Half::splat(0.0); 8];
        for (hash, value) in self.0.features(self.1) {
            for (sum, planes) in sums.iter_mut().zip(mix(hash.into()).to_le_bytes()) {
                *sum = *sum + V::Half::load(&SIGNS[usize::from(planes)]) * V::Half::splat(value);
            }
        }
        let mut bits = 0;
        for sum in sums {
            bits = sum.store().iter().fold(bits, |bits, &sum| bits << 1 | u64::from(sum > 0.0));
        }
        bits
    }
}

/// A hash of the example's features that does not depend on their order.
fn content(batch: &Batch, example: usize) -> u64 {
    let bits = |(hash, value): (u32, f32)| u64::from(hash) << 32 | u64::from(value.to_bits());
    let features = batch.features(batch.entries_of(example..example + 1));
    features.map(bits).map(mix).fold(0, u64::wrapping_add)
}

fn label(batch: &Batch, example: usize) -> (u64, f64) {
    let (parsed, mut label) = (&batch.parsed, (0, 0.0));
    for (nth, item) in parsed.labels.range(example).enumerate() {
        let name = ClassName::of(parsed, item).plain();
        label.0 = name.bytes().fold(label.0, |hash, byte| mix(hash ^ u64::from(byte)));
        let number = Some(parsed.targets[item]).filter(|number| number.is_finite());
        // A factor by position tells the costs [0, 1] from [1, 0].
        label.1 += f64::from(number.unwrap_or(0.0)) * (1 + nth % 7) as f64;
    }
    label
}

impl Row {
    fn new(batch: &Batch, example: usize) -> Self {
        let own = batch.entries_of(example..example + 1);
        let values = batch.entries.values[own.clone()].iter();
        let numbers = values.filter(|&&value| (value != 1.0) & (value != Curve::CODE)).count();
        let features = batch.features(own.clone());
        let categories: Vec<_> = features.filter(|own| own.1 == 1.0).map(|own| own.0).collect();
        Self {
            place: batch.parsed.places[example],
            content: content(batch, example),
            simhash: Level::chosen().run(SimHash(batch, own.clone())),
            is_short: own.len() + (LENGTH_OF_NUMBER - 1) * numbers <= SHORT,
            categories: if categories.len() > MOST_CATEGORIES { Vec::new() } else { categories },
            label: label(batch, example),
        }
    }
}

type Pairs = Vec<(usize, usize)>;

/// The rows that are neighbours in the order of their keys, and whose keys are `alike`.
fn neighbours(keys: impl Iterator<Item = Option<u64>>, alike: impl Fn(u64, u64) -> bool) -> Pairs {
    // Among equal keys the order is hashed, or input sorted by label would pair equal labels.
    let keyed = keys.enumerate().filter_map(|(row, key)| Some((key?, mix(row as u64) as u32, row)));
    let mut order: Vec<_> = keyed.collect();
    order.sort_unstable();
    let pairs = order.windows(2).filter(|pair| alike(pair[0].0, pair[1].0));
    pairs.map(|pair| (pair[0].2, pair[1].2)).collect()
}

fn equal(rows: &[Row]) -> Pairs {
    neighbours(rows.iter().map(|row| Some(row.content)), |a, b| a == b)
}

fn nearly_equal(rows: &[Row]) -> Pairs {
    let sorted_from = |bit| {
        let keys = rows.iter().map(|row| Some(row.simhash.rotate_left(bit)));
        neighbours(keys, |a, b| (a ^ b).count_ones() <= NEAR_BITS)
    };
    [0, 16, 32, 48].into_iter().flat_map(sorted_from).collect()
}

fn sharing_a_rare_category(rows: &[Row]) -> Pairs {
    let mut counts = HashMap::<u32, usize>::default();
    rows.iter()
        .flat_map(|row| &row.categories)
        .for_each(|&own| *counts.entry(own).or_default() += 1);
    let rarest = |row: &Row| {
        let counted = row.categories.iter().map(|own| (counts[own], *own));
        Some(counted.filter(|own| (2..=LARGEST_SET).contains(&own.0)).min()?.1.into())
    };
    neighbours(rows.iter().map(rarest), |a, b| a == b)
}

/// Union-find: for each row, the first row of its connected component.
fn components(rows: usize, pairs: &[(usize, usize)]) -> Vec<usize> {
    let mut first: Vec<_> = (0..rows).collect();
    for &pair in pairs {
        let [a, b] = [pair.0, pair.1].map(|mut row| {
            while first[row] != row {
                (first[row], row) = (first[first[row]], first[row]);
            }
            row
        });
        first[a.max(b)] = a.min(b);
    }
    (0..rows).for_each(|row| first[row] = first[first[row]]);
    first
}

/// The size of each component, at the index of its first row.
fn sizes(components: &[usize]) -> Vec<usize> {
    let mut sizes = vec![0; components.len()];
    components.iter().for_each(|&first| sizes[first] += 1);
    sizes
}

/// Whether the mean difference within pairs is at most `share` times that of random pairs.
fn are_close(rows: &[Row], pairs: &Pairs, share: f64, difference: fn(&Row, &Row) -> f64) -> bool {
    let mean = |pairs: &mut dyn ExactSizeIterator<Item = (usize, usize)>| {
        let count = pairs.len().max(1) as f64;
        pairs.map(|(a, b)| difference(&rows[a], &rows[b])).sum::<f64>() / count
    };
    let mut any = (0..rows.len()).map(|row| (row, mix(row as u64) as usize % rows.len()));
    mean(&mut pairs.iter().copied()) <= share * mean(&mut any)
}

fn are_twins(rows: &[Row], pairs: &Pairs) -> bool {
    let labels = |Row { label: a, .. }: &Row, Row { label: b, .. }: &Row| {
        f64::from(a.0 != b.0) + (a.1 - b.1) * (a.1 - b.1)
    };
    let simhashes = |a: &Row, b: &Row| f64::from((a.simhash ^ b.simhash).count_ones());
    2 * pairs.iter().filter(|pair| rows[pair.0].is_short).count() <= pairs.len()
        && are_close(rows, pairs, LABEL_DIFFERENCE, labels)
        && are_close(rows, pairs, SIMHASH_DIFFERENCE, simhashes)
}

/// For each example: its row or line number, and that of its first twin.
pub fn twins(mut scan: Scan) -> Result<Vec<[u64; 2]>> {
    let mut rows = Vec::new();
    let map = |batch: Batch| {
        let valid = batch.examples.clone().filter(|&example| batch.fault(example).is_none());
        Ok(valid.map(|example| Row::new(&batch, example)).collect())
    };
    let mut take = |more: Vec<Row>| {
        rows.extend(more);
        Ok(true)
    };
    scan.run(&map, &mut take)?;

    let mut accepted = equal(&rows);
    if rows.len() - accepted.len() < FEWEST_DISTINCT || !are_twins(&rows, &accepted) {
        accepted.clear();
    }
    for pairs in [nearly_equal(&rows), sharing_a_rare_category(&rows)] {
        let both = [&accepted[..], &pairs].concat();
        let sizes = sizes(&components(rows.len(), &both));
        let sets = sizes.iter().filter(|&&size| size > 0).count();
        let small = sizes.iter().all(|&size| size <= LARGEST_SET);
        // A few such pairs are what any table has, and do no harm.
        if small
            && (FEWEST_DISTINCT..rows.len() * 3 / 4).contains(&sets)
            && are_twins(&rows, &pairs)
        {
            accepted = both;
        }
    }
    let components = components(rows.len(), &accepted).into_iter().zip(&rows);
    Ok(components.map(|(first, row)| [row.place, rows[first].place]).collect())
}

/// For each distinct labelled example: the place of one copy, and their number.
/// Each bad example is distinct. It gives up, with an empty list, once there are more than `most`.
pub fn copies(mut scan: Scan, most: usize) -> Result<Vec<[u64; 2]>> {
    let mut found = HashMap::<u64, [u64; 2]>::default();
    let map = |batch: Batch| {
        let key = |example: usize| {
            let (place, (classes, number)) = (batch.parsed.places[example], label(&batch, example));
            let weight = u64::from(batch.parsed.weights[example].to_bits());
            let parts = [classes, number.to_bits(), weight].into_iter();
            match batch.fault(example) {
                Some(_) => (mix(place), place),
                None => (parts.fold(content(&batch, example), |key, part| mix(key) ^ part), place),
            }
        };
        Ok(batch.examples.clone().map(key).collect())
    };
    let mut take = |keys: Vec<(u64, u64)>| {
        for (key, place) in keys {
            // Keep a random copy: the first ones may lie in a few blocks, which shuffle badly.
            let [kept, count] = found.entry(key).or_insert([place, 0]);
            (*kept, *count) = (if mix(place) < mix(*kept) { place } else { *kept }, *count + 1);
        }
        Ok(found.len() <= most)
    };
    scan.run(&map, &mut take)?;
    let mut all: Vec<_> = found.into_values().collect();
    all.sort_unstable();
    Ok(if all.len() <= most { all } else { Vec::new() })
}
