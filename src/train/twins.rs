//! Finding rows that are copies of one observation, as oversampling, a join or repeated visits
//! leave them. Split between folds, they would make a model that memorises look good.
//!
//! Rows may be alike in three ways: equal, nearly equal, or sharing a rare category. Where that is
//! chance, their labels differ as those of any similar rows do. So a way counts only if the rows
//! that it pairs nearly always have the same label.
//!
//! A category that settles the label, as a product does its department, is worth memorising. So
//! short rows are never twins, and rows that share a category must be alike otherwise too.

use foldhash::HashMap;

use super::{Tick, scan};
use crate::Result;
use crate::example::{Batch, ClassName};
use crate::input::Source;
use crate::input::table::Curve;
use crate::model::Model;
use crate::random::mix;

/// Paired labels may differ by this share of what those of any two rows do.
const LABEL_DIFFERENCE: f64 = 0.1;
/// Rows are nearly equal if so many of the 64 bits of their directions differ.
const NEAR_BITS: u32 = 4;
/// Rows that share a category may differ in this share of the bits that any two rows differ in.
const DIRECTION_DIFFERENCE: f64 = 0.4;
/// A short row has at most so many categories or words. A number counts as several of those.
const SHORT: usize = 6;
const LENGTH_OF_NUMBER: usize = 3;
/// With fewer distinct rows, or larger sets of near ones, rows recur because the columns allow few.
const FEWEST_DISTINCT: usize = 200;
const LARGEST_SET: usize = 50;
/// Beyond so many categories a row is a text, whose rare words say little.
const MOST_CATEGORIES: usize = 64;

/// What is kept of an example.
struct Row {
    place: u64,
    /// A hash of all its features.
    content: u64,
    /// On which side of each of 64 random planes its features lie (Charikar, 2002).
    direction: u64,
    /// The hashes of its features of value 1.
    categories: Vec<u32>,
    is_short: bool,
    /// A hash of its classes, and the sum of its numbers or costs.
    label: (u64, f64),
}

/// For each half of a byte, its bits as -1 and 1.
const SIGNS: [[f32; 4]; 16] = {
    let (mut signs, mut at) = ([[-1.0; 4]; 16], 0);
    while at < 64 {
        if (at / 4) >> (at % 4) & 1 == 1 {
            signs[at / 4][at % 4] = 1.0;
        }
        at += 1;
    }
    signs
};

/// A hash of the example's features that does not depend on their order.
fn content(batch: &Batch, example: usize) -> u64 {
    let own = batch.entries_of(example..example + 1);
    let entries = batch.entries.hashes[own.clone()].iter().zip(&batch.entries.values[own]);
    let each =
        entries.map(|(&hash, value)| mix(u64::from(hash) << 32 | u64::from(value.to_bits())));
    each.fold(0, u64::wrapping_add)
}

fn label(batch: &Batch, example: usize) -> (u64, f64) {
    let (parsed, mut label) = (&batch.parsed, (0, 0.0));
    for (nth, item) in parsed.labels.range(example).enumerate() {
        let name = ClassName::of(parsed, item).plain();
        label.0 = name.bytes().fold(label.0, |hash, byte| mix(hash ^ u64::from(byte)));
        let number = Some(parsed.targets[item]).filter(|number| number.is_finite());
        // Unequal factors tell apart costs that are the same but for their order.
        label.1 += f64::from(number.unwrap_or(0.0)) * (1 + nth % 7) as f64;
    }
    label
}

impl Row {
    fn new(batch: &Batch, example: usize) -> Self {
        let own = batch.entries_of(example..example + 1);
        let (mut sums, mut categories, mut numbers) = ([[0.0; 4]; 16], Vec::new(), 0);
        for (&hash, &value) in
            batch.entries.hashes[own.clone()].iter().zip(&batch.entries.values[own.clone()])
        {
            let planes = mix(hash.into());
            for (nth, sums) in sums.iter_mut().enumerate() {
                let signs = SIGNS[(planes >> (4 * nth)) as usize % 16];
                *sums = std::array::from_fn(|at| sums[at] + signs[at] * value);
            }
            categories.extend((value == 1.0).then_some(hash));
            numbers += usize::from(value != 1.0 && value != Curve::CODE);
        }
        let sides = sums.as_flattened().iter().map(|&sum| u64::from(sum > 0.0));
        Self {
            place: batch.parsed.places[example],
            content: content(batch, example),
            direction: sides.fold(0, |bits, side| bits << 1 | side),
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
        let keys = rows.iter().map(|row| Some(row.direction.rotate_left(bit)));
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

/// For each row, the first of those that the pairs connect it with.
fn firsts(rows: usize, pairs: &[(usize, usize)]) -> Vec<usize> {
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

/// The size of each set, at the place of its first row.
fn sizes(firsts: &[usize]) -> Vec<usize> {
    let mut sizes = vec![0; firsts.len()];
    firsts.iter().for_each(|&first| sizes[first] += 1);
    sizes
}

/// Whether the paired rows differ by at most this `share` of what any two rows do.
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
    let directions = |a: &Row, b: &Row| f64::from((a.direction ^ b.direction).count_ones());
    2 * pairs.iter().filter(|pair| rows[pair.0].is_short).count() <= pairs.len()
        && are_close(rows, pairs, LABEL_DIFFERENCE, labels)
        && are_close(rows, pairs, DIRECTION_DIFFERENCE, directions)
}

/// For each example of `source`: its place, and that of the first among its twins.
pub fn twins(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    tick: Tick,
) -> Result<Vec<[u64; 2]>> {
    let mut rows = Vec::new();
    let map = |batch: Batch| {
        let sound = batch.examples.clone().filter(|&example| batch.fault(example).is_none());
        Ok(sound.map(|example| Row::new(&batch, example)).collect())
    };
    let mut take = |more: Vec<Row>| {
        rows.extend(more);
        Ok(true)
    };
    scan(model, source, threads, &map, &mut take, tick)?;

    let mut accepted = equal(&rows);
    if rows.len() - accepted.len() < FEWEST_DISTINCT || !are_twins(&rows, &accepted) {
        accepted.clear();
    }
    for pairs in [nearly_equal(&rows), sharing_a_rare_category(&rows)] {
        let both = [&accepted[..], &pairs].concat();
        let sizes = sizes(&firsts(rows.len(), &both));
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
    let firsts = firsts(rows.len(), &accepted).into_iter().zip(&rows);
    Ok(firsts.map(|(first, row)| [row.place, rows[first].place]).collect())
}

/// For each distinct labelled example of `source`: the place of one copy, and their number.
/// Each bad example is distinct. It gives up, with `None`, once there are more than `most`.
pub fn copies(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    most: usize,
    tick: Tick,
) -> Result<Option<Vec<[u64; 2]>>> {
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
            // The first copies may lie in a few blocks, which no window would shuffle well.
            let [kept, count] = found.entry(key).or_insert([place, 0]);
            (*kept, *count) = (if mix(place) < mix(*kept) { place } else { *kept }, *count + 1);
        }
        Ok(found.len() <= most)
    };
    scan(model, source, threads, &map, &mut take, tick)?;
    let mut all: Vec<_> = found.into_values().collect();
    all.sort_unstable();
    Ok(Some(all).filter(|all| all.len() <= most))
}
