//! Finding a row's best labels by beam search.

use super::Tree;
use super::calibration::TOP_LABELS;
use crate::math::clip;
use crate::reductions::{Ranked, Wanted, keep_best};

/// The nodes kept at each level of the search.
const BEAM: usize = 10;
/// SVM scores are clipped to this size, so that their cubes add up without overflow.
const MAX_SCORE: f32 = 100.0;
/// This much of an SVM score is added, so that scores above 1 keep their order.
const TIE_BREAK: f32 = 1e-3;

/// What one node adds to a path score, which is like a log probability: -max(0, 1 - score)³.
fn step_score(score: f32) -> f32 {
    let score = clip(score, -MAX_SCORE, MAX_SCORE);
    let hinge = (1.0 - score).max(0.0);
    TIE_BREAK * score - hinge * hinge * hinge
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

    /// The labels of the leaves reached, with their path scores. The beam doubles until it finds
    /// `least` labels.
    fn search(&self, row: &[(u32, f32)], least: usize) -> Vec<(u32, f32)> {
        for width in (0..).map(|doublings| BEAM << doublings) {
            let (mut beam, mut found) = (vec![(0, 0.0)], Vec::new());
            while !beam.is_empty() {
                for (at, before) in std::mem::take(&mut beam) {
                    let node = &self.nodes[at as usize];
                    let children = (node.first..)
                        .zip(node.scores(row).map(|score| before + step_score(score)));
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

    /// The top labels for calibration and one to spare, best first, with their path scores.
    pub(super) fn top_paths(&self, row: &[(u32, f32)]) -> Vec<(u32, f32)> {
        let mut found = self.search(row, 1);
        keep_best(&mut found, TOP_LABELS + 1);
        found
    }

    /// The wanted labels of a prepared row, best first.
    pub fn rank(&self, row: &[(u32, f32)], Wanted { count, threshold, .. }: Wanted) -> Vec<Ranked> {
        let (found, threshold) = (self.search(row, count), threshold.unwrap_or(f64::INFINITY));
        let mut considered = count.max(TOP_LABELS);
        loop {
            let mut best = found.clone();
            keep_best(&mut best, considered);
            self.calibration.apply(&mut best);
            let likely = best.partition_point(|label| f64::from(label.1) >= threshold);
            if likely < considered {
                let wanted = best.into_iter().take(count.max(likely));
                return wanted.map(|(label, probability)| (label, probability.into())).collect();
            }
            considered = considered.saturating_mul(8);
        }
    }

    /// A slot's weight in the score that a label's leaf gives it or, without a slot, its bias there.
    pub(super) fn leaf_weight(&self, label: usize, slot: Option<u32>) -> f32 {
        let places = self.places.get_or_init(|| {
            let mut places = vec![(0, 0); self.labels.len()];
            for (at, leaf) in (0..).zip(&self.nodes).filter(|(_, node)| node.is_leaf) {
                let labels = &self.labels[leaf.first as usize..][..leaf.biases.len()];
                (0..).zip(labels).for_each(|(child, &own)| places[own as usize] = (at, child));
            }
            places
        });
        let (leaf, child) = (&self.nodes[places[label].0 as usize], places[label].1 as usize);
        let Some(slot) = slot else { return leaf.biases[child] };
        let mut all = vec![0.0; leaf.biases.len()];
        leaf.weights.weights(slot, &mut all);
        all[child] * if self.gain > 0.0 { self.gain } else { 1.0 }
    }
}
