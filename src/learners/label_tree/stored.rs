//! A tree's part of the model file. docs/model-format.md describes the layout.

use std::io::{self, Write};

use arrow_buffer::Buffer;

use super::{Calibration, LEAF_LABELS, Node, Tree};
use crate::bytes::{take_floats, take_words, write_floats, write_words};
use crate::pruned::Pruned;
use crate::reductions::Problem;

impl Tree {
    pub(super) fn write_nodes(&self, out: &mut dyn Write) -> io::Result<()> {
        write_words(out, [self.nodes.len() as u32, self.has_sets.into()])?;
        write_floats(out, &[&[self.gain, self.threshold][..], &self.calibration.0].concat())?;
        write_words(out, self.labels.iter().copied())?;
        self.nodes.iter().try_for_each(|node| {
            write_words(out, [node.is_leaf.into(), node.biases.len() as u32, node.first])?;
            write_floats(out, &node.biases)?;
            node.weights.write(out)
        })
    }

    /// Reads the end of `file`; `None` unless it is a whole, sound tree.
    pub fn read(problem: &Problem, file: &Buffer, bytes: &mut &[u8]) -> Option<Self> {
        let label_count = problem.labels.classes.len();
        let [count, has_sets] = take_words(bytes, 2)?[..] else { return None };
        let [gain, threshold, a, b, c] = take_floats(bytes, 5)?[..] else { return None };
        let (labels, mut nodes) = (take_words(bytes, label_count)?, Vec::new());
        // Every node but the root, and every label, is the child of exactly one earlier node.
        let (mut next_node, mut placed) = (1, vec![false; label_count]);
        for at in 0..count {
            let [is_leaf, children, first] = take_words(bytes, 3)?[..] else { return None };
            (at < next_node && (1..=LEAF_LABELS as u32).contains(&children)).then_some(())?;
            if is_leaf == 0 {
                (first == next_node).then(|| next_node += children)?;
            } else {
                for &label in labels.get(first as usize..)?.get(..children as usize)? {
                    (!std::mem::replace(placed.get_mut(label as usize)?, true)).then_some(())?;
                }
            }
            let (biases, weights) =
                (take_floats(bytes, children as usize)?, Pruned::read(file, bytes)?);
            (weights.width() == biases.len()).then_some(())?;
            nodes.push(Node { first, is_leaf: is_leaf != 0, biases, weights });
        }
        let (calibration, has_sets, places) =
            (Calibration([a, b, c]), has_sets != 0, Default::default());
        let tree = Self { nodes, labels, places, gain, calibration, threshold, has_sets };
        (next_node == count && !placed.contains(&false)).then_some(tree)
    }
}
