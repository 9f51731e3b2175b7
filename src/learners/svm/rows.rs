//! Rows as the solver takes them: scaled, with a bias, and with their features numbered afresh.

use super::{BIAS, Sample};
use crate::Result;
use crate::learners::dataset::{Dataset, Entry, Renumbering, length};
use crate::row_store::{RowStore, RowWriter};
use crate::workers::Progress;

/// A row is scaled down to at most this many times the mean length, which keeps sums finite.
const LONGEST_ROW: f64 = 1e6;
/// Keeps the diagonal term finite for a row of almost no weight.
const MAX_SLACK: f64 = 1e30;

/// What makes C independent of the units of features and weights.
#[derive(Clone, Copy)]
pub struct Scaling {
    /// The factor that gives rows a mean length of 1.
    pub gain: f32,
    mean_weight: f64,
}

impl Scaling {
    pub fn of(all: &Dataset) -> Self {
        let typical = all.lengths.0 / all.lengths.1.max(1) as f64;
        let gain = if all.are_unit { 1.0 } else { (1.0 / typical).clamp(1e-38, 1e38) as f32 };
        let weights = all.weights.iter().map(|&weight| f64::from(weight));
        Self { gain, mean_weight: weights.sum::<f64>() / all.weights.len() as f64 }
    }
}

pub struct Rows {
    pub features: RowStore<Entry>,
    pub samples: Vec<Sample>,
    /// The slot of each feature. Number 0 is the bias, and has none.
    pub slots: Vec<u32>,
}

impl Rows {
    /// The `chosen` rows, for an SVM with this `c`. `slots` are those of the dataset's index.
    pub fn gather(
        (all, slots): (&Dataset, &[u32]),
        chosen: impl Iterator<Item = usize>,
        (c, scaling): (f64, Scaling),
        (numbers, budget): (&mut Renumbering, usize),
        progress: &Progress,
    ) -> Result<Self> {
        numbers.reset(slots.len())?;
        let (mut features, mut samples) = (RowWriter::new(budget), Vec::new());
        let mut list = vec![Entry(numbers.number(0), BIAS)];
        for row in chosen {
            let entries = all.features.get(row);
            let length = length(entries);
            let gain = f64::from(scaling.gain).min(LONGEST_ROW / length);
            let scaled =
                |entry: &Entry| Entry(numbers.number(entry.0), (f64::from(entry.1) * gain) as f32);
            list.truncate(1);
            list.extend(entries.iter().map(scaled));
            features.push(&list)?;
            let slack = 0.5 / c * scaling.mean_weight / f64::from(all.weights[row]);
            samples.push(Sample {
                square: BIAS * BIAS + (length * gain * length * gain) as f32,
                slack: slack.min(MAX_SLACK) as f32,
            });
            progress.advance(0)?;
        }
        let slots = numbers.old.iter().map(|&feature| slots[feature as usize]).collect();
        Ok(Self { features: features.finish()?, samples, slots })
    }
}
