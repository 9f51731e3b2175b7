//! Linear support vector machines, solved on all rows at once.
//!
//! The nodes of a label tree are such machines. [`fit`] gives every class one, and leaves them in an
//! ordinary online learner, whose squared loss on clipped scores is the same squared hinge.

mod rows;
mod solver;

pub use rows::{Rows, Scaling};
pub use solver::{BIAS, Lanes, Sample, Solver};

use super::linear::{Online, Slot};
use super::{BatchSettings, Dataset};
use crate::example::CONSTANT;
use crate::memory::Pages;
use crate::reductions::{Problem, positive_weight};
use crate::simd::WIDTH;
use crate::workers::{Progress, Workers};
use crate::{Result, random};

/// Smaller weights, of rows with a mean length of 1, hardly change a score and are dropped.
const LEAST_WEIGHT: f32 = 0.005;
/// About this many rows are scored before they are learned, but at most one in `LEAST_STRIDE`.
const HELD_OUT_ROWS: usize = 2000;
const LEAST_STRIDE: usize = 8;
/// The share of the passes that go without those rows.
const SHARE_WITHOUT: f64 = 0.625;

/// A row's scores from before it was learned, by which probabilities are calibrated.
pub struct HeldOut<'a> {
    pub scores: Vec<f32>,
    pub labels: &'a [u32],
    pub weight: f32,
}

/// What is kept of one bank's solution.
struct Solved {
    /// A feature's number, a lane and its weight, in the order of the features.
    weights: Vec<(u32, u8, f32)>,
    /// The mean squared slope of the loss.
    slopes: Lanes,
    held_out: Vec<Lanes>,
}

struct Training<'a> {
    problem: &'a Problem,
    all: &'a Dataset,
    rows: &'a Rows,
    /// The rows that are held out at first, and the others.
    held: &'a [u32],
    others: &'a [u32],
    settings: BatchSettings,
}

impl Training<'_> {
    fn solve(
        &self,
        bank: usize,
        memory: &mut Option<Pages<Lanes>>,
        progress: &Progress,
    ) -> Result<Solved> {
        let (Self { problem, all, rows, held, others, settings }, options) =
            (self, &self.problem.options);
        // The only output of a binary model is that of the second class.
        let first = (bank * WIDTH + usize::from(options.has_one_lane())) as u32;
        let lanes = (problem.lanes() - bank * WIDTH).min(WIDTH);
        let bit = |&label: &u32| 1_u16.unbounded_shl(label.wrapping_sub(first));
        let positives = (0..rows.samples.len()).map(|row| all.labels_of(row).iter().map(bit).sum());
        let mut solver = Solver::new(rows, positives.collect(), lanes, memory)?;
        solver.positive_weight = positive_weight(options, problem.labels.classes.len());
        let sequence = settings.shuffle.then(|| random::sequence(!options.seed, 0));
        let early = ((f64::from(settings.passes) * SHARE_WITHOUT) as u32).max(1);
        solver.run(&mut others.to_vec(), 0..early, sequence, progress)?;
        let held_out = held.iter().map(|&row| solver.scores(row as usize)).collect();
        match settings.passes - early {
            0 => solver.run(&mut held.to_vec(), 0..1, sequence, progress)?,
            _ => {
                let order = &mut Vec::from_iter(0..rows.samples.len() as u32);
                solver.run(order, early..settings.passes, sequence, progress)?;
            }
        }
        // At the optimum a row falls short of the margin by α D, and the slope is twice that.
        let mut slopes = [0.0; WIDTH];
        for (alphas, sample) in solver.alphas.iter().zip(&rows.samples) {
            for (mean, alpha) in slopes.iter_mut().zip(alphas) {
                let slope = (2.0 * alpha * sample.slack).min(4.0);
                *mean += slope * slope / rows.samples.len() as f32;
            }
        }
        let mut weights = Vec::new();
        for (feature, own) in (0..).zip(solver.weights.iter_mut()) {
            let least = if feature == 0 { 0.0 } else { LEAST_WEIGHT };
            let is_large = |lane: usize| u32::from(own[lane].abs() > least) << lane;
            let mut large: u32 = (0..WIDTH).map(is_large).sum();
            weights.try_reserve(WIDTH)?;
            while large != 0 {
                let lane = large.trailing_zeros();
                weights.push((feature, lane as u8, own[lane as usize]));
                large &= large - 1;
            }
            own.fill(0.0);
        }
        Ok(Solved { weights, slopes, held_out })
    }

    /// The online learner with these weights. AdaGrad's sums are estimated, so that further training
    /// takes the small steps that it would after one pass over the rows.
    fn online(&self, banks: &[Solved], gain: f32, progress: &Progress) -> Result<Online> {
        let (Self { problem, rows, .. }, rule) = (self, &self.problem.options.rule);
        let mut squares = vec![0.0_f32; rows.slots.len()];
        for row in 0..rows.samples.len() {
            rows.features.get(row).iter().for_each(|own| squares[own.0 as usize] += own.1 * own.1);
        }
        let mut is_kept = vec![false; rows.slots.len()];
        banks.iter().flat_map(|bank| &bank.weights).for_each(|own| is_kept[own.0 as usize] = true);
        let features: Vec<_> = (0..rows.slots.len()).filter(|&own| is_kept[own]).collect();
        let slot =
            |&own: &usize| if own == 0 { problem.options.slot(CONSTANT) } else { rows.slots[own] };
        let slots: Vec<_> = features.iter().map(slot).collect();
        let mut rests: Vec<_> = banks.iter().map(|bank| &bank.weights[..]).collect();
        Online::from_slots(problem, &slots, |nth, states| {
            let feature = features[nth];
            let factor = if feature == 0 { BIAS } else { gain };
            let square = squares[feature] / factor / factor;
            for ((rest, bank), states) in rests.iter_mut().zip(banks).zip(states.chunks_mut(WIDTH))
            {
                while let Some((&(own, lane, weight), later)) = rest.split_first()
                    && own as usize == feature
                {
                    let sum = rule.initial_t + square * bank.slopes[usize::from(lane)];
                    states[usize::from(lane)] = Slot::within_limits(weight * factor, sum);
                    *rest = later;
                }
            }
            progress.advance(0)
        })
    }
}

/// Solves every class with the cost `c`, on at least one row. Threads own banks of classes.
pub fn fit<'a>(
    (problem, c): (&Problem, f32),
    all: &'a Dataset,
    settings: BatchSettings,
    workers: &mut Workers,
) -> Result<(Online, Vec<HeldOut<'a>>)> {
    let (count, slots, scaling) = (all.weights.len(), all.index.slots()?, Scaling::of(all));
    let gather = |_, numbers: &mut _, progress: &Progress| {
        let how = (f64::from(c), scaling);
        Rows::gather((all, &slots), 0..count, how, (numbers, settings.budget), progress)
    };
    let rows = &workers.map((1, u64::MAX), gather)?.remove(0);
    // Rows go by their features, so that copies are held out together.
    let stride = (count / HELD_OUT_ROWS).max(LEAST_STRIDE) as u64;
    let is_held = |&row: &u32| {
        let hashes = all.features.get(row as usize).iter().map(|own| {
            random::mix(u64::from(slots[own.0 as usize]) << 32 | u64::from(own.1.to_bits()))
        });
        hashes.fold(0, u64::wrapping_add).is_multiple_of(stride)
    };
    let (held, others): (Vec<_>, Vec<_>) = (0..count as u32).partition(is_held);
    let training = Training { problem, all, rows, held: &held, others: &others, settings };
    let (lanes, banks) = (problem.lanes(), problem.lanes().div_ceil(WIDTH));
    let work = (banks * count) as u64 * u64::from(settings.passes);
    let solved = workers
        .map((banks, work), |bank, memory, progress| training.solve(bank, memory, progress))?;
    let build =
        |_, (): &mut (), progress: &Progress| training.online(&solved, scaling.gain, progress);
    let online = workers.map((1, u64::MAX), build)?.remove(0);
    let held_out = held.iter().enumerate().map(|(nth, &row)| HeldOut {
        scores: solved.iter().flat_map(|bank| bank.held_out[nth]).take(lanes).collect(),
        labels: all.labels_of(row as usize),
        weight: all.weights[row as usize],
    });
    Ok((online, held_out.collect()))
}
