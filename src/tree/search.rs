//! Finding a row's best labels by beam search.

use super::Tree;
use super::calibration::CONTEXT;
use crate::math::clip;

const BEAM: usize = 10;

/// Which labels of a row are asked for: the `count` best, and any others that are likely enough.
#[derive(Clone, Copy, Debug, serde::Deserialize)]
pub struct Wanted {
    /// How many at least, if the tree has so many.
    pub count: usize,
    /// The probability from which all are.
    pub threshold: Option<f32>,
}

/// The position of a class, and its probability.
pub type Ranked = (u32, f32);

/// The logarithm of what a step with this score leaves of a path's worth. A trace of the score
/// itself keeps the order of those beyond the margin.
fn worth(score: f32) -> f32 {
    let score = clip(score, -100.0, 100.0);
    let short = (1.0 - score).max(0.0);
    1e-3 * score - short * short * short
}

/// Keeps the `count` best, in order. Of equals the lower number comes first.
fn keep_best(items: &mut Vec<(u32, f32)>, count: usize) {
    let better = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if items.len() > count {
        items.select_nth_unstable_by(count, better);
        items.truncate(count);
    }
    items.sort_unstable_by(better);
}

impl Tree {
    /// A row as the nodes read it, from its slots and values without the constant.
    pub fn prepare(&self, entries: impl Iterator<Item = (u32, f32)>) -> Vec<(u32, f32)> {
        let mut row: Vec<_> = entries.collect();
        let mut gain = f64::from(self.gain);
        if gain == 0.0 {
            row.sort_by_key(|entry| entry.0);
            let sums = row
                .chunk_by(|a, b| a.0 == b.0)
                .map(|same| same.iter().map(|entry| f64::from(entry.1)).sum());
            gain = 1.0 / sums.map(|sum: f64| sum * sum).sum::<f64>().sqrt().max(1e-60);
        }
        row.iter_mut().for_each(|entry| entry.1 = (f64::from(entry.1) * gain) as f32);
        row
    }

    /// The labels of the leaves reached, with the worth of their paths. The beam widens until
    /// there are `least`.
    fn search(&self, row: &[(u32, f32)], least: usize) -> Vec<(u32, f32)> {
        for width in (0..).map(|doublings| BEAM << doublings) {
            let (mut beam, mut found) = (vec![(0, 0.0)], Vec::new());
            while !beam.is_empty() {
                for (at, before) in std::mem::take(&mut beam) {
                    let node = &self.nodes[at as usize];
                    let children =
                        (node.first..).zip(node.scores(row).map(|score| before + worth(score)));
                    match node.is_leaf {
                        true => found
                            .extend(children.map(|(at, path)| (self.labels[at as usize], path))),
                        false => beam.extend(children),
                    }
                }
                keep_best(&mut beam, width);
            }
            if found.len() >= least || width >= self.nodes.len() {
                return found;
            }
        }
        unreachable!("the beam comes to hold every node")
    }

    /// The labels that calibration looks at, best first, with the worth of their paths.
    pub(super) fn leaders(&self, row: &[(u32, f32)]) -> Vec<(u32, f32)> {
        let mut found = self.search(row, 1);
        keep_best(&mut found, CONTEXT + 1);
        found
    }

    /// The wanted labels of a prepared row, best first.
    pub fn rank(&self, row: &[(u32, f32)], Wanted { count, threshold }: Wanted) -> Vec<Ranked> {
        let (found, threshold) = (self.search(row, count), threshold.unwrap_or(2.0));
        let mut looked_at = count.max(CONTEXT);
        loop {
            let mut best = found.clone();
            keep_best(&mut best, looked_at);
            self.calibration.apply(&mut best);
            let likely = best.partition_point(|label| label.1 >= threshold);
            if likely < looked_at {
                best.truncate(count.max(likely));
                return best;
            }
            looked_at = looked_at.saturating_mul(8);
        }
    }

    /// What each slot's value counts in the score that a label's leaf gives it, and that leaf's bias.
    pub fn leaf_weights(&self, label: u32, slots: &[u32]) -> (Vec<f32>, f32) {
        let at = self.labels.iter().position(|&own| own == label).unwrap_or(0);
        let holds = |node: &&super::Node| {
            node.is_leaf && at.wrapping_sub(node.first as usize) < node.biases.len()
        };
        let Some(leaf) = self.nodes.iter().find(holds) else {
            return (vec![0.0; slots.len()], 0.0);
        };
        let (child, gain) =
            (at - leaf.first as usize, if self.gain > 0.0 { self.gain } else { 1.0 });
        let mut all = vec![0.0; leaf.biases.len()];
        let weight = |&slot: &u32| {
            leaf.weights.weights(slot, &mut all);
            all[child] * gain
        };
        (slots.iter().map(weight).collect(), leaf.biases[child])
    }
}
