//! A tree's part of the model file. docs/model-format.md describes the layout.

use arrow_buffer::Buffer;

use super::{Calibration, LEAF_LABELS, Node, Tree};
use crate::pruned::Pruned;

fn push_words(out: &mut Vec<u8>, words: impl IntoIterator<Item = u32>) {
    out.extend(words.into_iter().flat_map(u32::to_le_bytes));
}

fn words(bytes: &mut &[u8], count: usize) -> Option<Vec<u32>> {
    let own = bytes.split_off(..count.checked_mul(4)?)?;
    Some(own.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

fn numbers(bytes: &mut &[u8], count: usize) -> Option<Vec<f32>> {
    words(bytes, count)?
        .into_iter()
        .map(|bits| Some(f32::from_bits(bits)).filter(|own| own.is_finite()))
        .collect()
}

impl Tree {
    /// Hands over its stored form, piece by piece.
    pub fn write<E>(&self, mut take: impl FnMut(&[u8]) -> Result<(), E>) -> Result<(), E> {
        let mut out = Vec::new();
        push_words(&mut out, [self.nodes.len() as u32, self.has_sets.into()]);
        push_words(
            &mut out,
            [self.gain, self.threshold].into_iter().chain(self.calibration.0).map(f32::to_bits),
        );
        push_words(&mut out, self.labels.iter().copied());
        for node in &self.nodes {
            push_words(&mut out, [node.is_leaf.into(), node.biases.len() as u32, node.first]);
            push_words(&mut out, node.biases.iter().map(|bias| bias.to_bits()));
            take(&out)?;
            node.weights.write(&mut take)?;
            out.clear();
        }
        Ok(())
    }

    /// The reverse, for so many labels; `None` unless it is a whole, sound tree.
    pub fn read(file: &Buffer, bytes: &mut &[u8], label_count: usize) -> Option<Self> {
        let [count, has_sets] = words(bytes, 2)?[..] else { return None };
        let [gain, threshold, a, b, c] = numbers(bytes, 5)?[..] else { return None };
        let (labels, mut nodes) = (words(bytes, label_count)?, Vec::new());
        // Every node but the root, and every label, is the child of exactly one earlier node.
        let (mut next_node, mut placed) = (1, vec![false; label_count]);
        for at in 0..count {
            let [is_leaf, children, first] = words(bytes, 3)?[..] else { return None };
            (at < next_node && (1..=LEAF_LABELS as u32).contains(&children)).then_some(())?;
            if is_leaf == 0 {
                (first == next_node).then(|| next_node += children)?;
            } else {
                for &label in labels.get(first as usize..)?.get(..children as usize)? {
                    (!std::mem::replace(placed.get_mut(label as usize)?, true)).then_some(())?;
                }
            }
            let (biases, weights) =
                (numbers(bytes, children as usize)?, Pruned::read(file, bytes)?);
            (weights.width() == biases.len()).then_some(())?;
            nodes.push(Node { first, is_leaf: is_leaf != 0, biases, weights });
        }
        let (calibration, has_sets) = (Calibration([a, b, c]), has_sets != 0);
        (next_node == count && !placed.contains(&false)).then_some(Self {
            nodes,
            labels,
            gain,
            calibration,
            threshold,
            has_sets,
        })
    }
}
