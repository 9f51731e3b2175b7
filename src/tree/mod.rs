//! A label tree: similar labels share a branch, and each node has a linear SVM per child.
//!
//! It is grown from all rows at once. Nodes share nothing, so threads own nodes, and the result does
//! not depend on their number.

mod calibration;
mod cluster;
mod grow;
mod node;
mod rows;
mod search;
mod solver;
mod stored;
mod workers;

pub use grow::{Growth, grow};
pub use rows::{Collector, Rows};
pub use search::{Ranked, Wanted};
pub use workers::Workers;

use calibration::Calibration;
use node::Node;

use crate::pruned::Pruned;

/// The most children of an inner node: one bank.
const BRANCHES: usize = crate::learner::WIDTH;
/// The most labels of a leaf.
const LEAF_LABELS: usize = 128;

/// A grown tree.
#[derive(Clone)]
pub struct Tree {
    /// The root first, and children after their parent.
    nodes: Vec<Node>,
    /// The positions of the classes, leaf by leaf.
    labels: Vec<u32>,
    /// The factor that gave training rows a typical length of 1. With 0, each row is scaled to 1.
    gain: f32,
    calibration: Calibration,
    /// The probability from which a label is best predicted.
    pub threshold: f32,
    /// Whether any training row had other than one label.
    pub has_sets: bool,
}

/// Why a tree cannot go on training, or merge.
pub const NOT_ONLINE: &str = "a label tree is grown from all rows at once, so it cannot learn \
    further or merge; train it afresh on all rows, or use MultiLabel or OneAgainstAll";

impl Tree {
    /// The weights of each node.
    pub fn tables(&self) -> impl Iterator<Item = &Pruned> {
        self.nodes.iter().map(|node| &node.weights)
    }

    /// Replaces them with others for the same children.
    pub fn set_tables(&mut self, tables: Vec<Pruned>) {
        self.nodes.iter_mut().zip(tables).for_each(|(node, table)| node.weights = table);
    }
}
