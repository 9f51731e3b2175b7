//! Probabilities where a class is rare.
//!
//! Under the squared loss a score is about 2p - 1, so all of a rare class's scores lie near -1, and
//! a softmax of them is flat. Here scores are first bent towards ln p, by each of several shapes.
//! As in [`Calibration`](super::Calibration), progressive scores choose, through sums that resume
//! exactly and merge by addition.

use super::calibration::{crossing, grid, softmax_sums};
use crate::learner::{WIDTH, ln};

/// What is added to p before its logarithm. The first is as good as straight.
const FLOORS: [f32; 7] = [64.0, 0.5, 0.17, 0.06, 0.025, 0.01, 0.003];
/// A class is rare below this part of an even share, once there are so many examples.
const RARE: (u64, u64) = (4, 200);
/// Each class has so many examples used per doubling of its number.
const SAMPLES: u64 = 2048;
/// The log loss that bending must save over all examples used.
const EVIDENCE: f64 = 5.0;

/// How a clipped score becomes a logit.
#[derive(Clone, Copy)]
pub struct Bend(f32);

impl Bend {
    /// It leaves -1 and 1 where they are.
    pub fn apply(self, score: f32) -> f32 {
        2.0 * ln(1.0 + (score.clamp(-1.0, 1.0) + 1.0) / (2.0 * self.0)) / ln(1.0 + 1.0 / self.0)
            - 1.0
    }
}

/// The evidence on the shape. It is gathered for up to [`WIDTH`] classes, while one is rare.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct RareClasses {
    /// Set in models of format version 1, which have no such evidence.
    pub ignored: bool,
    /// The examples of each class.
    pub counts: Vec<u64>,
    /// For each shape, the weighted sums of losses and of their derivatives, by sharpness.
    pub sums: Vec<[[f64; WIDTH]; 2]>,
    /// The sum of the weights.
    pub weight: f64,
    /// The number of examples used.
    pub samples: u64,
}

impl RareClasses {
    /// Counts an example. If it is to be observed, gives how many it stands for.
    #[inline]
    pub fn count(&mut self, ordinal: u64, class: usize, classes: usize) -> Option<u64> {
        if self.ignored || classes > WIDTH || class >= classes {
            return None;
        }
        self.counts.resize(classes.max(self.counts.len()), 0);
        self.counts[class] += 1;
        let stride = (self.counts[class] / SAMPLES + 1).next_power_of_two();
        let is_rare = |&count: &u64| count > 0 && count * RARE.0 * (classes as u64) < ordinal;
        let wanted = crate::random::mix(!ordinal) & (stride - 1) == 0 && ordinal >= RARE.1;
        (wanted && self.counts.iter().any(is_rare)).then_some(stride)
    }

    /// Adds an example with its clipped scores and the position of its class.
    pub fn observe(&mut self, weight: f64, scores: &[f32], class: usize) {
        self.sums.resize(FLOORS.len(), [[0.0; WIDTH]; 2]);
        for (sums, floor) in self.sums.iter_mut().zip(FLOORS) {
            let mut bent = [0.0; WIDTH];
            bent.iter_mut().zip(scores).for_each(|(new, &score)| *new = Bend(floor).apply(score));
            let more = softmax_sums(&bent[..scores.len()], class);
            let pairs = sums.as_flattened_mut().iter_mut().zip(more.as_flattened());
            pairs.for_each(|(sum, &more)| *sum += weight * f64::from(more));
        }
        self.weight += weight;
        self.samples += 1;
    }

    /// The best shape with its sharpness, if that is clearly better than a straight one.
    pub fn best(&self, classes: usize) -> Option<(Bend, f64)> {
        let fit = |[losses, slopes]: &[[f64; WIDTH]; 2]| {
            let point = crossing(|point| slopes[point]);
            let below = point as usize;
            (losses[below] + slopes[below] * (grid(point) - grid(below as f64)) / 2.0, grid(point))
        };
        let mut fits = self.sums.iter().map(fit).zip(FLOORS);
        let ((straight, _), _) = fits.next().filter(|_| classes <= WIDTH)?;
        let ((loss, sharpness), floor) = fits.min_by(|a, b| a.0.0.total_cmp(&b.0.0))?;
        ((straight - loss) / self.weight * self.samples as f64 > EVIDENCE)
            .then_some((Bend(floor), sharpness))
    }

    /// Adds what `part` has gathered since it was `base`. `own` gives its position of each class.
    pub fn absorb(&mut self, part: &Self, base: &Self, own: &[Option<usize>]) {
        self.counts.resize(if own.len() > WIDTH { 0 } else { own.len() }, 0);
        for (at, (count, own)) in self.counts.iter_mut().zip(own).enumerate() {
            let theirs = own.and_then(|own| part.counts.get(own)).unwrap_or(&0);
            *count += theirs.saturating_sub(*base.counts.get(at).unwrap_or(&0));
        }
        self.sums.resize(self.sums.len().max(part.sums.len()), [[0.0; WIDTH]; 2]);
        let flat = |own: &Self| own.sums.as_flattened().as_flattened().to_vec();
        let added =
            flat(part).into_iter().zip(flat(base).into_iter().chain(std::iter::repeat(0.0)));
        let sums = self.sums.as_flattened_mut().as_flattened_mut().iter_mut();
        sums.zip(added).for_each(|(sum, (now, before))| {
            *sum = if *sum == before { now } else { *sum + (now - before) }
        });
        self.weight = if self.weight == base.weight {
            part.weight
        } else {
            self.weight + (part.weight - base.weight)
        };
        self.samples += part.samples.saturating_sub(base.samples);
        self.ignored |= part.ignored;
    }
}
