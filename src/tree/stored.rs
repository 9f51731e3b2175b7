//! A tree's part of the model file. docs/model-format.md describes the layout.

use super::{Calibration, LEAF_LABELS, Node, Tree};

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
            push_words(
                &mut out,
                [
                    node.is_leaf.into(),
                    node.biases.len() as u32,
                    node.first,
                    node.features.len() as u32,
                ],
            );
            push_words(
                &mut out,
                [node.scale].iter().chain(&node.biases).map(|number| number.to_bits()),
            );
            push_words(&mut out, node.features.iter().map(|feature| feature.0));
            let mut before = 0;
            out.extend(
                node.features
                    .iter()
                    .map(|&(_, end)| (end - std::mem::replace(&mut before, end)) as u8),
            );
            out.extend_from_slice(node.weights.as_flattened());
            take(&out)?;
            out.clear();
        }
        Ok(())
    }

    /// The reverse, for so many labels; `None` unless it is a whole, sound tree.
    pub fn read(bytes: &mut &[u8], label_count: usize) -> Option<Self> {
        let [count, has_sets] = words(bytes, 2)?[..] else { return None };
        let [gain, threshold, a, b, c] = numbers(bytes, 5)?[..] else { return None };
        let (labels, mut nodes) = (words(bytes, label_count)?, Vec::new());
        // Every node but the root, and every label, is the child of exactly one earlier node.
        let (mut next_node, mut placed) = (1, vec![false; label_count]);
        for at in 0..count {
            let [is_leaf, children, first, features] = words(bytes, 4)?[..] else { return None };
            (at < next_node && (1..=LEAF_LABELS as u32).contains(&children)).then_some(())?;
            if is_leaf == 0 {
                (first == next_node).then(|| next_node += children)?;
            } else {
                for &label in labels.get(first as usize..)?.get(..children as usize)? {
                    (!std::mem::replace(placed.get_mut(label as usize)?, true)).then_some(())?;
                }
            }
            let (scale, biases) = (numbers(bytes, 1)?[0], numbers(bytes, children as usize)?);
            let (keys, sizes) =
                (words(bytes, features as usize)?, bytes.split_off(..features as usize)?);
            let mut end = 0_u32;
            let ends = sizes.iter().map(|&size| {
                end = end.saturating_add(size.into());
                end
            });
            let features = keys.iter().copied().zip(ends).collect();
            let weights = bytes.split_off(..2 * end as usize)?.as_chunks().0.to_vec();
            keys.is_sorted().then_some(())?;
            nodes.push(
                Node {
                    first,
                    is_leaf: is_leaf != 0,
                    biases,
                    scale,
                    features,
                    weights,
                    ..Node::default()
                }
                .indexed(),
            );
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
