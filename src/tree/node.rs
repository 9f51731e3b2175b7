//! A trained node: its children's weights, pruned and in 8 bits.

use std::ops::Range;

use crate::learner::WIDTH;
use crate::simd::prefetch;

/// The value of the feature that every row has.
pub const BIAS: f32 = 0.3;
const AT_ONCE: usize = 64;

/// Spreads slots evenly, whatever their pattern. Distinct slots keep distinct keys.
#[inline(always)]
pub fn key_of(slot: u32) -> u32 {
    slot.wrapping_mul(0x9e37_79b1)
}

/// The weights of one bank that are worth keeping.
#[derive(Default)]
pub struct Kept {
    pub biases: Vec<f32>,
    /// A feature's number in the node, a child and its weight.
    pub weights: Vec<(u32, u8, f32)>,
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
                kept.weights.push((feature as u32, (first + lane) as u8, row[lane]));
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
    /// One per child.
    pub biases: Vec<f32>,
    /// The weight that 1 stands for.
    pub scale: f32,
    /// Increasing keys, each with the end of its weights.
    pub features: Vec<(u32, u32)>,
    /// A child and its weight.
    pub weights: Vec<[u8; 2]>,
    /// For each of some equal ranges of keys, its first feature.
    pub directory: Vec<u32>,
}

impl Node {
    /// From the banks of a node, with the key of each of its features.
    pub fn new(banks: &[Kept], keys: &[u32]) -> Self {
        let all = || banks.iter().flat_map(|bank| &bank.weights);
        let scale = all().map(|weight| weight.2.abs()).fold(1e-30, f32::max) / 127.0;
        let small = |weight: f32| (weight / scale + 0.5_f32.copysign(weight)) as i8;
        let mut places = vec![0; keys.len()];
        all().for_each(|&(feature, _, weight)| {
            places[feature as usize] += u32::from(small(weight) != 0)
        });
        let used = (0..keys.len()).filter(|&at| places[at] > 0);
        let mut order: Vec<u64> = used.map(|at| u64::from(keys[at]) << 32 | at as u64).collect();
        order.sort_unstable();
        let mut end = 0;
        let place = |both: u64| {
            end += std::mem::replace(&mut places[both as u32 as usize], end);
            ((both >> 32) as u32, end)
        };
        let features = order.into_iter().map(place).collect();
        let mut weights = vec![[0; 2]; end as usize];
        for &(feature, child, weight) in all().filter(|weight| small(weight.2) != 0) {
            weights[places[feature as usize] as usize] = [child, small(weight) as u8];
            places[feature as usize] += 1;
        }
        let biases = banks.iter().flat_map(|bank| bank.biases.iter().copied()).collect();
        Self { biases, scale, features, weights, ..Self::default() }.indexed()
    }

    /// Ready for use, once its features are there.
    pub fn indexed(mut self) -> Self {
        self.directory = vec![0; self.features.len() / 2 + 2];
        for at in 0..self.features.len() {
            let range = self.range_of(self.features[at].0);
            self.directory[range + 1] += 1;
        }
        (1..self.directory.len()).for_each(|at| self.directory[at] += self.directory[at - 1]);
        self
    }

    #[inline(always)]
    fn range_of(&self, key: u32) -> usize {
        ((u64::from(key) * (self.directory.len() as u64 - 1)) >> 32) as usize
    }

    /// Where the weights of a key are, given the features of its range.
    #[inline(always)]
    fn find(&self, key: u32, mut near: Range<usize>) -> Range<usize> {
        near.find(|&at| self.features[at].0 == key).map_or(0..0, |at| {
            at.checked_sub(1).map_or(0, |before| self.features[before].1 as usize)
                ..self.features[at].1 as usize
        })
    }

    #[inline(always)]
    fn near(&self, key: u32) -> Range<usize> {
        let range = self.range_of(key);
        self.directory[range] as usize..self.directory[range + 1] as usize
    }

    /// One child's weight for a key.
    pub fn weight(&self, child: usize, key: u32) -> f32 {
        let own = self.weights[self.find(key, self.near(key))]
            .iter()
            .find(|own| usize::from(own[0]) == child);
        own.map_or(0.0, |own| f32::from(own[1] as i8) * self.scale)
    }

    /// The score of each child, for keys with their values.
    pub fn scores(&self, row: &[(u32, f32)]) -> impl Iterator<Item = f32> {
        let mut sums = [0.0; 256];
        // Step by step for many keys at once, so that their waits for memory overlap.
        for some in row.chunks(AT_ONCE) {
            let mut places = [const { 0..0 }; AT_ONCE];
            for (place, &(key, _)) in places.iter_mut().zip(some) {
                *place = self.near(key);
                prefetch(&self.features, place.start);
            }
            for (place, &(key, _)) in places.iter_mut().zip(some) {
                *place = self.find(key, place.clone());
                prefetch(&self.weights, place.start);
            }
            for (place, &(_, value)) in places.into_iter().zip(some) {
                for &[child, weight] in &self.weights[place] {
                    sums[usize::from(child)] += f32::from(weight as i8) * value;
                }
            }
        }
        self.biases.iter().zip(sums).map(|(bias, sum)| bias + self.scale * sum)
    }
}
