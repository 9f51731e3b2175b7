//! Arranging labels in a tree, by balanced spherical k-means on the features of their rows.

use std::ops::Range;

use super::groups::Groups;
use super::{BRANCHES, LEAF_LABELS};
use crate::learners::dataset::{Dataset, Entry, Renumbering, length};
use crate::memory::Pages;
use crate::row_store::{RowStore, RowWriter};
use crate::simd::{Kernel, Level, Wide};
use crate::workers::{Progress, Workers};
use crate::{Result, random};

/// A label's centroid keeps only this many features, the largest.
const CENTROID_FEATURES: usize = 200;
const LABELS_PER_TASK: usize = 512;
/// A cluster may have this many times the mean number of labels.
const SLACK: f64 = 1.5;
const ROUNDS: usize = 4;

/// A node before it is trained.
pub struct Branch {
    /// Its labels, as a range of the tree's order.
    pub labels: Range<usize>,
    /// Its children among the branches; none for a leaf.
    pub children: Range<usize>,
}

/// The order of the labels, and the branches, parents first. `postings` lists each label's rows.
pub fn arrange(
    rows: &Dataset,
    postings: &Groups<u32>,
    seed: u64,
    budget: usize,
    workers: &mut Workers,
) -> Result<(Vec<u32>, Vec<Branch>)> {
    let count = postings.keys();
    let mut order: Vec<u32> = (0..count as u32).collect();
    let mut branches = vec![Branch { labels: 0..count, children: 0..0 }];
    if count <= LEAF_LABELS {
        return Ok((order, branches));
    }
    let centroids = centroids(rows, postings, budget, workers)?;
    let (mut level, budget) = (0..1, budget / workers.threads);
    while !level.is_empty() {
        let large: Vec<_> = level.filter(|&at| branches[at].labels.len() > LEAF_LABELS).collect();
        let splits =
            workers.map((large.len(), u64::MAX), |nth, numbers: &mut Renumbering, progress| {
                let mut labels = order[branches[large[nth]].labels.clone()].to_vec();
                random::shuffle(&mut labels, random::sequence(seed, large[nth] as u64));
                numbers.reset(rows.index.rows())?;
                split(&labels, &centroids, (numbers, budget), progress)
            })?;
        level = branches.len()..branches.len();
        for (at, groups) in large.into_iter().zip(splits) {
            let mut start = branches[at].labels.start;
            branches[at].children = branches.len()..branches.len() + groups.len();
            for group in groups {
                order[start..start + group.len()].copy_from_slice(&group);
                branches.push(Branch { labels: start..start + group.len(), children: 0..0 });
                start += group.len();
            }
        }
        level.end = branches.len();
    }
    Ok((order, branches))
}

/// Each label's centroid: the largest entries of the sum of its rows, scaled to length 1.
fn centroids(
    rows: &Dataset,
    postings: &Groups<u32>,
    budget: usize,
    workers: &mut Workers,
) -> Result<RowStore<Entry>> {
    let centroid = |label: usize, numbers: &mut Renumbering, progress: &Progress| {
        let mut sums = Vec::new();
        numbers.reset(rows.index.rows())?;
        for some in postings.of(label as u32).chunks(4096) {
            some.iter().for_each(|&row| {
                numbers.add_up(rows.features.get(row as usize).iter().copied(), &mut sums)
            });
            progress.advance(0)?;
        }
        sums.retain(|entry| entry.1 != 0.0 && entry.1.is_finite());
        if sums.len() > CENTROID_FEATURES {
            let larger = |a: &Entry, b: &Entry| b.1.abs().total_cmp(&a.1.abs()).then(a.0.cmp(&b.0));
            sums.select_nth_unstable_by(CENTROID_FEATURES, larger);
            sums.truncate(CENTROID_FEATURES);
            // Sorted, so that rounding does not depend on the order that the selection left.
            sums.sort_unstable_by_key(|entry| entry.0);
        }
        let length = length(&sums);
        Ok(sums.iter().map(|entry| Entry(entry.0, (f64::from(entry.1) / length) as f32)).collect())
    };
    let (count, mut all) = (postings.keys(), RowWriter::new(budget));
    // In rounds, so that few centroids wait in memory.
    for first in (0..count).step_by(128 * LABELS_PER_TASK) {
        let end = count.min(first + 128 * LABELS_PER_TASK);
        let task = |nth, numbers: &mut Renumbering, progress: &Progress| {
            let labels = (first + nth * LABELS_PER_TASK..end).take(LABELS_PER_TASK);
            labels.map(|label| centroid(label, numbers, progress)).collect::<Result<Vec<Vec<_>>>>()
        };
        let parts = workers.map(((end - first).div_ceil(LABELS_PER_TASK), u64::MAX), task)?;
        parts.iter().flatten().try_for_each(|centroid| all.push(centroid))?;
    }
    all.finish()
}

fn split(
    labels: &[u32],
    centroids: &RowStore<Entry>,
    (numbers, budget): (&mut Renumbering, usize),
    progress: &Progress,
) -> Result<Vec<Vec<u32>>> {
    let (mut own, mut list) = (RowWriter::new(budget), Vec::new());
    for &label in labels {
        list.clear();
        let entries = centroids.get(label as usize).iter();
        list.extend(entries.map(|entry| Entry(numbers.number(entry.0), entry.1)));
        own.push(&list)?;
        progress.advance(0)?;
    }
    let count = ((labels.len() as f64 * SLACK / LEAF_LABELS as f64).ceil() as usize).min(BRANCHES);
    let (centroids, sums) = (&own.finish()?, &mut Pages::zeroed(numbers.old.len())?);
    let clusters =
        Level::chosen().run(KMeans { centroids, labels: labels.len(), count, sums, progress })?;
    let mut groups = vec![Vec::new(); count];
    labels.iter().zip(clusters).for_each(|(&label, home)| groups[home].push(label));
    groups.retain(|group| !group.is_empty());
    Ok(groups)
}

/// Hartigan's k-means: each label in turn moves to the cluster whose sum it lengthens most.
struct KMeans<'a> {
    centroids: &'a RowStore<Entry>,
    labels: usize,
    count: usize,
    /// For each feature, its sum in each cluster.
    sums: &'a mut [[f32; BRANCHES]],
    progress: &'a Progress,
}

impl Kernel for KMeans<'_> {
    type Output = Result<Vec<usize>>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Self::Output {
        let Self { centroids, labels, count, sums, progress } = self;
        let most = ((SLACK * labels as f64 / count as f64) as usize).max(labels.div_ceil(count));
        let (mut clusters, mut sizes, mut squares) =
            (Vec::new(), [0; BRANCHES], [0.0_f64; BRANCHES]);
        for label in (0..ROUNDS).flat_map(|_| 0..labels) {
            let (centroid, mut dots) = (centroids.get(label), V::splat(0.0));
            for &Entry(feature, value) in centroid {
                dots = dots + V::load(&sums[feature as usize]) * V::splat(value);
            }
            let (mut dots, own) = (dots.store().map(f64::from), f64::from(!centroid.is_empty()));
            let old: Option<usize> = clusters.get(label).copied();
            if let Some(old) = old {
                (dots[old], sizes[old]) = (dots[old] - own, sizes[old] - 1);
                squares[old] = (squares[old] - 2.0 * dots[old] - own).max(0.0);
            }
            let grown = |at: usize| (squares[at] + 2.0 * dots[at] + own).max(0.0);
            let open = (0..count).filter(|&at| sizes[at] < most);
            let gains = open.map(|at| (grown(at).sqrt() - squares[at].sqrt(), at));
            let new = gains.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, at)| at);
            (squares[new], sizes[new]) = (grown(new), sizes[new] + 1);
            if old != Some(new) {
                for &Entry(feature, value) in centroid {
                    sums[feature as usize][new] += value;
                    old.inspect(|&old| sums[feature as usize][old] -= value);
                }
            }
            if old.is_some() {
                clusters[label] = new
            } else {
                clusters.push(new)
            }
            if label % 1024 == 0 {
                progress.advance(0)?;
            }
        }
        Ok(clusters)
    }
}
