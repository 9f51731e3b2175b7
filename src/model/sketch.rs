//! A quantile sketch of one column, from which curves are revised early in training.

/// With this many points, each stands for a few percent of the numbers.
const POINTS: usize = 96;
/// This many points at either end are never merged, so that tails and outliers stay exact.
const EXTREMES: usize = 4;

/// Some of a column's numbers, each with the count of those around it that it stands for.
///
/// It depends on the order of the numbers alone: not on their unit, nor on how they were batched.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize)]
pub struct Sketch {
    /// Increasing numbers.
    pub values: Vec<f64>,
    pub counts: Vec<u32>,
    /// How many numbers were equal to a point.
    pub repeats: u32,
}

impl Sketch {
    /// Counts a number, unless it is missing or infinite.
    pub fn add(&mut self, number: f64) {
        if !(number as f32).is_finite() {
            return;
        }
        let at = self.values.partition_point(|&value| value < number);
        if self.values.get(at) == Some(&number) {
            self.counts[at] = self.counts[at].saturating_add(1);
            self.repeats = self.repeats.saturating_add(1);
            return;
        }
        self.values.insert(at, number);
        self.counts.insert(at, 1);
        if self.values.len() > POINTS {
            // The lightest two neighbours become one, at the place of the heavier.
            let both = |&at: &usize| self.counts[at].saturating_add(self.counts[at + 1]);
            let Some(left) = (EXTREMES..POINTS - EXTREMES).min_by_key(both) else { return };
            let count = both(&left);
            let gone = left + usize::from(self.counts[left] >= self.counts[left + 1]);
            self.values.remove(gone);
            self.counts.remove(gone);
            self.counts[left] = count;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::uniform;

    #[test]
    fn quantiles_are_close_and_the_extremes_exact() {
        let mut sketch = Sketch::default();
        (0..4000).for_each(|nth| sketch.add(uniform(1, nth).into()));
        [f64::NAN, f64::INFINITY, 9.0].into_iter().for_each(|number| sketch.add(number));
        assert_eq!((sketch.values.len(), sketch.values[POINTS - 1]), (POINTS, 9.0));
        let mut below = 0;
        for (value, count) in sketch.values[..POINTS - 1].iter().zip(&sketch.counts) {
            assert!((f64::from(below + count / 2) / 4000.0 - value).abs() < 0.04, "{value}");
            below += count;
        }
        assert_eq!(below, 4000);
    }
}
