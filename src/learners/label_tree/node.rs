//! A trained node: its children's weights, pruned and in 8 bits.

use super::groups::Groups;
use crate::learners::svm::BIAS;
use crate::pruned::{Candidates, Pruned};
use crate::simd::WIDTH;

/// The weights of one bank that are worth keeping.
#[derive(Default)]
pub struct Kept {
    pub biases: Vec<f32>,
    /// A feature's number in the node, a child and its weight.
    pub weights: Vec<(u32, (u8, f32))>,
}

impl Kept {
    /// Takes the weights above `least` of the children from `first` on, and leaves zeros.
    pub fn take(all: &mut [[f32; WIDTH]], first: usize, lanes: usize, least: f32) -> Self {
        let biases = all[0][..lanes].iter().map(|weight| BIAS * weight).collect();
        let mut kept = Self { biases, weights: Vec::new() };
        all[0].fill(0.0);
        for (feature, row) in all.iter_mut().enumerate() {
            let large = |mask, (lane, weight): (usize, &f32)| {
                mask | u32::from(weight.abs() > least) << lane
            };
            let mut mask: u32 = row.iter().enumerate().fold(0, large);
            while mask != 0 {
                let lane = mask.trailing_zeros() as usize;
                kept.weights.push((feature as u32, ((first + lane) as u8, row[lane])));
                mask &= mask - 1;
            }
            row.fill(0.0);
        }
        kept
    }
}

/// Scores the children of a branch.
#[derive(Clone, Default)]
pub struct Node {
    /// Its first child among the nodes or, for a leaf, among the labels.
    pub first: u32,
    pub is_leaf: bool,
    pub biases: Vec<f32>,
    pub weights: Pruned,
}

impl Node {
    /// From the banks of a node, with the slot of each of its features.
    pub fn new(banks: &[Kept], slots: &[u32], bits: u32) -> Self {
        let all = banks.iter().flat_map(|bank| &bank.weights).copied();
        let by_feature = Groups::new(slots.len(), all);
        let biases: Vec<_> = banks.iter().flat_map(|bank| bank.biases.iter().copied()).collect();
        let mut candidates = Candidates::new(biases.len(), bits);
        for (feature, &slot) in (0..).zip(slots) {
            candidates.push(slot, 1.0, by_feature.of(feature).iter().copied());
        }
        Self { biases, weights: candidates.pack(0.0), ..Self::default() }
    }

    /// The score of each child, for slots with their values.
    pub fn scores(&self, row: &[(u32, f32)]) -> impl Iterator<Item = f32> {
        let (mut sums, count) = ([0.0; super::LEAF_LABELS], self.biases.len());
        sums[..count].copy_from_slice(&self.biases);
        self.weights.add_scores(row, &mut sums[..count]);
        sums.into_iter().take(count)
    }
}
