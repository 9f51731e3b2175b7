//! Dual coordinate descent on the squared hinge loss (Hsieh and others, 2008), for a bank of classes.
//!
//! With D = 1 / 2C, a row's step is α' = max(0, α - (y s - 1 + D α) / (|x|² + D)), and then
//! w += (α' - α) y x. The classes see the same rows, so they are the lanes.

use std::ops::Range;

use super::Rows;
use crate::learners::dataset::Entry;
use crate::memory::{Pages, ensure_available};
use crate::simd::{Kernel, Level, Mask, WIDTH, Wide, prefetch};
use crate::workers::Progress;
use crate::{Result, random};

/// The value of the bias feature. Being small, it makes the SVM penalise biases more.
pub const BIAS: f32 = 0.3;
/// Weights of more features than this do not stay in the cache.
const CACHED_FEATURES: usize = 1 << 13;

/// A number for each class of a bank.
pub type Lanes = [f32; WIDTH];

/// What the solver needs of a row besides its features.
#[derive(Clone, Copy)]
pub struct Sample {
    /// |x|², the bias included.
    pub square: f32,
    /// The diagonal term D = 1 / 2C, divided by the row's relative weight.
    pub slack: f32,
}

/// The problem of one bank, and how far it has been solved.
pub struct Solver<'a> {
    rows: &'a Rows,
    /// For each row, a bit for each class that it has.
    positives: Vec<u16>,
    /// The number of the bank's lanes that are classes.
    lanes: usize,
    /// How much more a row weighs for its own classes than for the others.
    pub positive_weight: f32,
    /// w for each feature. Whoever takes them leaves zeros, for the thread's next bank.
    pub weights: &'a mut [Lanes],
    /// α for each row.
    pub alphas: Vec<Lanes>,
}

impl<'a> Solver<'a> {
    /// `memory` is a thread's own, and is all zeros.
    pub fn new(
        rows: &'a Rows,
        positives: Vec<u16>,
        lanes: usize,
        memory: &'a mut Option<Pages<Lanes>>,
    ) -> Result<Self> {
        let (features, count) = (rows.slots.len(), rows.samples.len());
        ensure_available((features + count) * size_of::<Lanes>())?;
        let weights = match memory.take() {
            Some(old) if old.len() >= features => old,
            _ => Pages::zeroed(features).map(|mut new| (new.claim_all(1), new).1)?,
        };
        let (weights, alphas) =
            (&mut memory.insert(weights)[..features], vec![[0.0; WIDTH]; count]);
        Ok(Self { rows, positives, lanes, positive_weight: 1.0, weights, alphas })
    }

    /// Makes these passes over the rows in `order`, which a `sequence` shuffles anew for each.
    pub fn run(
        &mut self,
        order: &mut [u32],
        passes: Range<u32>,
        sequence: Option<u64>,
        progress: &Progress,
    ) -> Result<()> {
        for pass in passes {
            if let Some(sequence) = sequence {
                random::shuffle(order, random::sequence(sequence, pass.into()));
            }
            Level::chosen().run(Pass { solver: self, order, progress })?;
        }
        Ok(())
    }

    pub fn scores(&self, row: usize) -> Lanes {
        self.rows.features.get(row).iter().fold([0.0; WIDTH], |sums, &Entry(feature, value)| {
            std::array::from_fn(|lane| sums[lane] + self.weights[feature as usize][lane] * value)
        })
    }
}

struct Pass<'a, 's> {
    solver: &'a mut Solver<'s>,
    order: &'a [u32],
    progress: &'a Progress,
}

impl Kernel for Pass<'_, '_> {
    type Output = Result<()>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Result<()> {
        let (Self { solver, order, progress }, c) = (self, V::splat);
        let (Rows { features, samples, .. }, positives) = (solver.rows, &solver.positives[..]);
        let (weights, alphas) = (&mut *solver.weights, &mut solver.alphas[..]);
        let used = V::load(&std::array::from_fn(|lane| lane as f32)).less(c(solver.lanes as f32));
        let (is_large, lighter) = (weights.len() > CACHED_FEATURES, 1.0 / solver.positive_weight);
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
            let (positives, mut signs) = (u32::from(positives[row as usize]), [-1.0; WIDTH]);
            for (lane, sign) in signs.iter_mut().enumerate() {
                *sign += (2 * (positives >> lane & 1)) as f32;
            }
            let (sign, old) = (V::load(&signs), V::load(&alphas[row as usize]));
            let slack = c(sample.slack) * V::select(c(0.0).less(sign), c(lighter), c(1.0));
            let gradient = sign * (even + odd) - c(1.0) + slack * old;
            let new = (old - gradient * (c(1.0) / (c(sample.square) + slack))).at_least(c(0.0));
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
        Ok(())
    }
}
