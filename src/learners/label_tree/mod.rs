//! A label tree: similar labels share a branch, and each node has a linear SVM per child.
//!
//! It is grown from all rows at once. Nodes share nothing, so threads own nodes, and the result does
//! not depend on their number.

mod calibration;
mod cluster;
mod groups;
mod grow;
mod node;
mod search;
mod stored;

use std::io::{self, Write};
use std::ops::Range;
use std::sync::OnceLock;

pub use grow::fit;

use self::calibration::Calibration;
use self::node::Node;
use super::{Predictor, Pruning, Scores, StoredForm, Tables};
use crate::Result;
use crate::example::{Batch, CONSTANT};
use crate::pruned::{Candidates, Pruned};
use crate::reductions::{Problem, Wanted};

/// The most children of an inner node: one bank.
const BRANCHES: usize = crate::simd::WIDTH;
/// The most labels of a leaf.
const LEAF_LABELS: usize = 128;

#[derive(Clone)]
pub struct Tree {
    /// The root first, and children after their parent.
    nodes: Vec<Node>,
    /// The positions of the classes, leaf by leaf.
    labels: Vec<u32>,
    /// For each class, its leaf and its place among that leaf's children. Only inspection needs them.
    places: OnceLock<Vec<(u32, u32)>>,
    /// The factor that gave training rows a mean length of 1. With 0, each row is scaled to 1.
    gain: f32,
    calibration: Calibration,
    /// The threshold on probabilities that gave the best F1 on the validation rows.
    threshold: f32,
    /// Whether any training row had other than one label.
    has_sets: bool,
}

impl Predictor for Tree {
    fn scores(
        &self,
        Problem { options, .. }: &Problem,
        batch: &Batch,
        wanted: Wanted,
    ) -> Result<Scores> {
        let rank = |example: usize| {
            let features = batch.features(batch.entries_of(example..example + 1));
            let entries = features.map(|(hash, value)| (options.slot(hash), value));
            let row = self.prepare(entries.filter(|entry| entry.0 != options.slot(CONSTANT)));
            self.rank(&row, wanted)
        };
        Ok(Scores::Ranked(batch.examples.clone().map(rank).collect()))
    }

    /// A label's weights are those in its leaf, without the path there.
    fn weights(&self, problem: &Problem, slot: u32, labels: Range<usize>) -> Vec<f32> {
        let slot = Some(slot).filter(|&slot| slot != problem.options.slot(CONSTANT));
        labels.map(|label| self.leaf_weight(label, slot)).collect()
    }

    fn slots(&self, _: &Problem) -> Result<Vec<u32>> {
        let mut slots = Vec::new();
        self.nodes.iter().for_each(|node| node.weights.each(|slot, _| slots.push(slot)));
        slots.sort_unstable();
        slots.dedup();
        Ok(slots)
    }

    fn write(&self, _: &Problem, _: &StoredForm, out: &mut dyn Write) -> io::Result<()> {
        self.write_nodes(out)
    }

    fn pruning(&self, problem: &Problem) -> Result<Option<Pruning<'_>>> {
        let unpack = |node: &Node| {
            let mut candidates = Candidates::new(node.weights.width(), problem.options.bits);
            node.weights.each(|slot, weights| {
                // Feature counts are not stored, so the number of weights stands in for them.
                let count = weights.iter().filter(|&&weight| weight != 0.0).count();
                candidates.push_all(slot, (count as f32).sqrt(), weights);
            });
            candidates
        };
        let build = |[tables, ..]: Tables<Pruned>| -> Result<Box<dyn Predictor>> {
            let mut tree = self.clone();
            tree.nodes.iter_mut().zip(tables).for_each(|(node, table)| node.weights = table);
            Ok(Box::new(tree))
        };
        let tables = [self.nodes.iter().map(unpack).collect(), Vec::new(), Vec::new()];
        // Training has dropped the small weights already.
        Ok(Some(Pruning { tables, usual_share: 0.0, build: Box::new(build) }))
    }

    fn label_sets(&self) -> Option<(f32, bool)> {
        Some((self.threshold, self.has_sets))
    }
}
