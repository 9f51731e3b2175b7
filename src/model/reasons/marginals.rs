//! How often each column had each of its values in training, from a sample of the rows.
//!
//! Columns are counted apart, and so are the words of a text, so no row can be put together again.
//! A cell's *pattern* is the set of its features' hashes: a category, or the two knots that a number
//! lies between. For each pattern it keeps the moments of its features' values.

use std::sync::Arc;

use foldhash::HashMap;

use super::owners::{Cell, Owners};
use crate::example::Parsed;
use crate::input::table::{Curve, Part};
use crate::random::{mix, uniform};

/// All rows are counted until they have had this many features. From then on, about as many more
/// are counted each time that the rows grow by a factor of e.
const FEATURES_COUNTED: usize = 1 << 16;
/// The rows that make up that first part.
const ROWS_COUNTED: (usize, usize) = (32, 2048);
/// The table is halved once it has this many features, and a few more for each column.
const MOST_FEATURES: usize = 4096;
const FEATURES_PER_COLUMN: usize = 8;
/// Larger values would overflow when cubed.
const LARGEST_VALUE: f32 = 1e9;

/// An owner, a cell's key, its pattern, and the hash of a feature.
pub type Key = [u32; 4];
/// The weighted sums of a value to the powers 0 to 3.
pub type Moments = [f32; 4];

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Marginals {
    /// The rows so far, and the weight of those that were counted.
    pub rows: u64,
    pub weight: f64,
    /// It is shared, since every call that trains copies the model's statistics.
    pub features: Arc<HashMap<Key, Moments>>,
}

/// One of the things that a cell may hold.
pub struct Outcome {
    pub owner: u32,
    pub key: u32,
    pub weight: f32,
    /// Hashes and values.
    pub features: Vec<(u32, f32)>,
}

fn add_cell(
    table: &mut HashMap<Key, Moments>,
    (owner, key, weight): (u32, u32, f32),
    features: impl Iterator<Item = (u32, f32)> + Clone,
) {
    let pattern =
        features.clone().fold(0, |sum: u32, own| sum.wrapping_add(mix(own.0.into()) as u32));
    for (hash, value) in features {
        let (sums, mut term) = (table.entry([owner, key, pattern, hash]).or_default(), weight);
        for sum in sums {
            *sum += term;
            term *= value.clamp(-LARGEST_VALUE, LARGEST_VALUE);
        }
    }
}

impl Marginals {
    /// Takes an example of a table. Of candidates it takes one.
    #[inline]
    pub fn observe(&mut self, owners: &Owners, parsed: &Parsed, example: usize) {
        self.rows += 1;
        let draw = uniform(0, self.rows) * self.rows as f32;
        if draw < ROWS_COUNTED.1 as f32 {
            self.count(owners, parsed, example, draw);
        }
    }

    #[cold]
    fn count(&mut self, owners: &Owners, parsed: &Parsed, example: usize, draw: f32) {
        let mut lines = parsed.lines.range(example);
        let first = lines.next();
        let lines = first
            .into_iter()
            .chain(lines.clone().nth(mix(self.rows) as usize % lines.len().max(1)));
        let dense = parsed.dense_row(example).iter().flat_map(|own| own.0).zip(&owners.dense);
        let dense = dense.filter(|own| own.0 != 0.0);
        let written = lines.clone().map(|line| parsed.features.span(parsed.runs.range(line)).len());
        let length = written.sum::<usize>() + dense.clone().count();
        let whole = (FEATURES_COUNTED / length.max(1)).clamp(ROWS_COUNTED.0, ROWS_COUNTED.1) as f32;
        if draw >= whole {
            return;
        }
        let (weight, table) =
            ((self.rows as f32 / whole).max(1.0), Arc::make_mut(&mut self.features));
        self.weight += f64::from(weight);
        for (value, &(owner, hash)) in dense {
            add_cell(table, (owner, hash, weight), std::iter::once((hash, value)));
        }
        for line in lines {
            owners.cells(parsed, line, |Cell { owner, key, features }| {
                let features = features.map(|at| (parsed.hashes[at], parsed.values[at]));
                add_cell(table, (owner, key, weight), features);
            });
        }
        let most = MOST_FEATURES + FEATURES_PER_COLUMN * owners.count.min(MOST_FEATURES / 2);
        if table.len() > most {
            self.thin(most / 2);
        }
    }

    /// Keeps about `most` features. A rare pattern stays by chance and then stands for those that
    /// went, so a column of many rare values keeps its due weight (Duffield, Lund and Thorup, 2007).
    pub fn thin(&mut self, most: usize) {
        let priority = |&[owner, key, pattern, _]: &Key, moments: &Moments| {
            let sequence = mix(u64::from(owner ^ key) << 32 | u64::from(pattern));
            moments[0] / (1.0 - uniform(sequence, self.rows))
        };
        let mut all: Vec<_> = self.features.iter().map(|(key, own)| priority(key, own)).collect();
        if all.len() <= most {
            return;
        }
        let least = *all.select_nth_unstable_by(most, |a, b| b.total_cmp(a)).1;
        let kept = self.features.iter().filter(|(key, own)| priority(key, own) > least);
        let raised = |own: &Moments| own.map(|sum| sum * (least / own[0]).max(1.0));
        self.features = Arc::new(kept.map(|(key, own)| (*key, raised(own))).collect());
    }

    pub fn sorted(&self) -> Vec<(Key, Moments)> {
        let mut all: Vec<_> = self.features.iter().map(|(key, own)| (*key, *own)).collect();
        // A curve's own features then come before its code, as they do in a row.
        all.sort_unstable_by_key(|&([owner, key, pattern, hash], _)| {
            [owner, key, pattern, hash.wrapping_sub(key)]
        });
        all
    }

    /// What each cell may hold, by owner and key. A pattern of several features has their mean
    /// values. A lone feature has two values, with its mean, variance and skewness.
    pub fn outcomes(&self) -> Vec<Outcome> {
        let mut outcomes = Vec::new();
        for pattern in self.sorted().chunk_by(|a, b| a.0[..3] == b.0[..3]) {
            let ([owner, key, _, hash], moments) = pattern[0];
            // A text may have one feature several times, and then its count is too high.
            let weight = pattern.iter().map(|own| own.1[0]).fold(f32::MAX, f32::min);
            if weight <= 0.0 {
                continue;
            }
            let mut add = |share: f32, features| {
                outcomes.push(Outcome { owner, key, weight: share * weight, features });
            };
            match two_points(moments).filter(|_| pattern.len() == 1) {
                Some(both) => {
                    both.into_iter().for_each(|(share, own)| add(share, vec![(hash, own)]))
                }
                None => {
                    add(1.0, pattern.iter().map(|(key, own)| (key[3], own[1] / weight)).collect())
                }
            }
        }
        outcomes
    }

    /// Expresses numbers on other curves. Each change has the first hash of both.
    pub fn change_curves(&mut self, changes: &[(u32, &Curve, &Curve)]) {
        let mut by_hash = HashMap::default();
        for change @ &(base, old, _) in changes {
            by_hash.extend(old.all_parts().map(|part| (part.hash(base), change)));
        }
        let (mut table, mut moved) = ((*self.features).clone(), foldhash::HashSet::default());
        let mut outcomes = self.outcomes();
        outcomes.retain_mut(|Outcome { owner, key, features, .. }| {
            let found = features.iter().find_map(|own| by_hash.get(&own.0));
            let Some(&&(base, old, new)) = found else { return false };
            let number = number_in(features, base, old);
            features.retain(|own| !by_hash.contains_key(&own.0));
            new.parts(number, |part, value| {
                features.extend((value != 0.0).then_some((part.hash(base), value)));
            });
            moved.insert([*owner, *key]);
            true
        });
        table.retain(|key, _| !moved.contains(&key[..2]));
        for Outcome { owner, key, weight, features } in outcomes {
            add_cell(&mut table, (owner, key, weight), features.into_iter());
        }
        self.features = Arc::new(table);
    }

    /// For an increment: only the features that differ from `base`'s. One that has gone has no weight.
    pub fn changes_since(&self, base: &Self) -> Self {
        let gone = base.features.keys().filter(|key| !self.features.contains_key(*key));
        let changed =
            self.features.iter().filter(|(key, own)| base.features.get(*key) != Some(own));
        let features =
            changed.map(|(key, own)| (*key, *own)).chain(gone.map(|key| (*key, [0.0; 4])));
        Self { features: Arc::new(features.collect()), ..*self }
    }

    /// The reverse of [`changes_since`](Self::changes_since).
    pub fn on_top_of(&self, base: &Self) -> Self {
        let mut table = (*base.features).clone();
        table.extend(self.features.iter());
        table.retain(|_, own| own[0] > 0.0);
        Self { features: Arc::new(table), ..*self }
    }

    /// Those of `parts` together, which all started with the rows of `base`.
    pub fn merged(base: &Self, parts: &[Self]) -> Self {
        let rows =
            base.rows + parts.iter().map(|own| own.rows.saturating_sub(base.rows)).sum::<u64>();
        let all: u64 = parts.iter().map(|own| own.rows).sum();
        let (mut table, mut weight) = (HashMap::<Key, Moments>::default(), 0.0);
        for part in parts.iter().filter(|part| part.rows > 0) {
            // Every part has counted the base's rows.
            let factor = (rows as f64 / all as f64) as f32;
            weight += part.weight * f64::from(factor);
            for (key, moments) in part.features.iter() {
                let sums = table.entry(*key).or_default();
                sums.iter_mut().zip(moments).for_each(|(sum, own)| *sum += factor * own);
            }
        }
        let mut merged = Self { rows, weight, features: Arc::new(table) };
        merged.thin(parts.iter().map(|own| own.features.len()).fold(MOST_FEATURES, usize::max));
        merged
    }
}

/// The shares and values of two points with these moments; `None` if the value hardly varies.
fn two_points(moments: Moments) -> Option<[(f32, f32); 2]> {
    let [_, mean, square, cube] = moments.map(|sum| f64::from(sum) / f64::from(moments[0]));
    let variance = Some(square - mean * mean).filter(|&own| own > 1e-4 * square)?;
    let skewness =
        (cube - 3.0 * mean * variance - mean * mean * mean) / (variance * variance.sqrt());
    let upper =
        ((1.0 - skewness / (4.0 + skewness * skewness).sqrt()) / 2.0).clamp(1e-6, 1.0 - 1e-6);
    let point = |share: f64, side: f64| {
        (share as f32, (mean + side * (variance * (1.0 - share) / share).sqrt()) as f32)
    };
    Some([point(1.0 - upper, -1.0), point(upper, 1.0)])
}

/// The number that a curve with the first hash `base` gave these features for.
pub fn number_in(features: &[(u32, f32)], base: u32, curve: &Curve) -> f64 {
    let value = |part: Part| {
        features.iter().find(|own| own.0 == part.hash(base)).map_or(0.0, |own| f64::from(own.1))
    };
    if value(Part::Missing) != 0.0 {
        return f64::NAN;
    }
    match curve.knots.is_empty() {
        true => curve.centre + curve.scale * value(Part::Value),
        false => {
            curve
                .knots
                .iter()
                .enumerate()
                .map(|(at, knot)| knot * value(Part::Knot(at)))
                .sum::<f64>()
                / (0..curve.knots.len()).map(|at| value(Part::Knot(at))).sum::<f64>()
        }
    }
}
