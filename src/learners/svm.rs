//! Dual coordinate descent on the squared hinge loss (Hsieh and others, 2008), for a bank of siblings.
//!
//! With D = 1 / 2C, a row's step is α' = max(0, α - (y s - 1 + D α) / (|x|² + D)), and then
//! w += (α' - α) y x. Siblings see the same rows, so they are the lanes.

use crate::learners::dataset::Entry;
use crate::row_store::RowStore;
use crate::simd::{Kernel, Mask, WIDTH, Wide, prefetch};
use crate::workers::Progress;
use crate::{Result, random};

/// A row as one node sees it.
#[derive(Clone, Copy)]
pub struct Sample {
    /// |x|², the bias included.
    pub square: f32,
    /// The diagonal term D = 1 / 2C, divided by the row's relative weight.
    pub slack: f32,
    /// A bit for each child that has one of its labels.
    pub positives: u128,
}

pub struct Solver<'a> {
    pub features: &'a RowStore<Entry>,
    pub samples: &'a [Sample],
    pub bank: usize,
    /// The number of the bank's lanes that are children.
    pub lanes: usize,
    pub passes: u32,
    /// Seeds the order of the rows in each pass; `None` takes them as they are.
    pub sequence: Option<u64>,
    /// w for each feature, and α for each row. Both start at zero.
    pub weights: &'a mut [[f32; WIDTH]],
    pub alphas: &'a mut [[f32; WIDTH]],
    pub progress: &'a Progress,
}

/// Weights of more features than this do not stay in the cache.
const CACHED_FEATURES: usize = 1 << 13;

impl Kernel for Solver<'_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Result<()> {
        let Self { features, samples, bank, lanes, passes, sequence, weights, alphas, progress } =
            self;
        let (c, mut order): (_, Vec<u32>) = (V::splat, (0..samples.len() as u32).collect());
        let used = V::load(&std::array::from_fn(|lane| lane as f32)).less(c(lanes as f32));
        let is_large = weights.len() > CACHED_FEATURES;
        for pass in 0..passes {
            if let Some(sequence) = sequence {
                random::shuffle(&mut order, random::sequence(sequence, pass.into()));
            }
            for (nth, &row) in order.iter().enumerate() {
                if nth % 1024 == 0 {
                    progress.advance((order.len() - nth).min(1024) as u64)?;
                }
                if let (true, Some(&[next, _, later])) = (is_large, order.get(nth + 1..nth + 4)) {
                    let coming = features.get(later as usize);
                    (0..coming.len()).step_by(8).for_each(|at| prefetch(coming, at));
                    prefetch(alphas, later as usize);
                    prefetch(samples, later as usize);
                    for entry in features.get(next as usize) {
                        prefetch(weights, entry.0 as usize);
                    }
                }
                let (entries, sample) = (features.get(row as usize), samples[row as usize]);
                let (pairs, rest) = entries.as_chunks();
                let (mut even, mut odd) = (c(0.0), c(0.0));
                for [a, b] in pairs {
                    even = even + V::load(&weights[a.0 as usize]) * c(a.1);
                    odd = odd + V::load(&weights[b.0 as usize]) * c(b.1);
                }
                for last in rest {
                    even = even + V::load(&weights[last.0 as usize]) * c(last.1);
                }
                let positives = (sample.positives >> (bank * WIDTH)) as u32;
                let mut signs = [-1.0; WIDTH];
                for (lane, sign) in signs.iter_mut().enumerate() {
                    *sign += (2 * (positives >> lane & 1)) as f32;
                }
                let (sign, old) = (V::load(&signs), V::load(&alphas[row as usize]));
                let gradient = sign * (even + odd) - c(1.0) + c(sample.slack) * old;
                let new =
                    (old - gradient * c(1.0 / (sample.square + sample.slack))).at_least(c(0.0));
                let new = V::select(used, new, c(0.0));
                if c(0.0).less((new - old).magnitude()).any() {
                    alphas[row as usize] = new.store();
                    let step = (new - old) * sign;
                    for &Entry(feature, value) in entries {
                        let weights = &mut weights[feature as usize];
                        *weights = (V::load(weights) + step * c(value)).store();
                    }
                }
            }
        }
        Ok(())
    }
}
