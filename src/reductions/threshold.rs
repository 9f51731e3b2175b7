//! Choosing the probability from which a label is predicted.

/// Thresholds are tried in hundredths, within this range.
const PERCENTS: std::ops::RangeInclusive<usize> = 5..=95;
/// The F1 of a threshold is summed with that of this many on either side, since its peak is noisy.
const SMOOTHING: usize = 3;

/// The threshold with the highest micro F1 on validation rows; `None` if none finds a true label.
///
/// `answers` has the probability of each candidate label, whether its row has that label, and the
/// row's weight. `true_weight` is the total weight of the labels that the rows have.
pub fn best_threshold(
    answers: impl Iterator<Item = (f64, bool, f64)>,
    true_weight: f64,
) -> Option<f64> {
    let thresholds: Vec<_> = PERCENTS.map(|percent| percent as f64 / 100.0).collect();
    // For each threshold: the weight of the labels that it gives, and of the right ones among them.
    let mut sums = vec![[0.0; 2]; thresholds.len()];
    for (probability, is_right, weight) in answers {
        for [given, right] in &mut sums[..thresholds.partition_point(|&own| own <= probability)] {
            *given += weight;
            *right += weight * f64::from(is_right);
        }
    }
    let f1 = |at: usize| {
        let [given, right] = sums[at.saturating_sub(SMOOTHING).min(sums.len() - 1)];
        2.0 * right / (given + true_weight)
    };
    let smoothed: Vec<f64> =
        (0..sums.len()).map(|at| (at..=at + 2 * SMOOTHING).map(f1).sum()).collect();
    let top = smoothed.iter().copied().fold(0.0, f64::max);
    // Of thresholds that tie, apart from rounding, the middle one is the safest.
    let tied: Vec<_> = (0..sums.len()).filter(|&at| smoothed[at] >= top - 1e-9).collect();
    (top > 0.0).then(|| thresholds[tied[tied.len() / 2]])
}

#[cfg(test)]
mod tests {
    use super::best_threshold;

    #[test]
    fn the_threshold_lies_midway_between_wrong_and_right_labels() {
        let answers = [(0.2, false, 1.0), (0.6, true, 1.0), (0.9, true, 2.0)];
        assert_eq!(best_threshold(answers.into_iter(), 3.0), Some(0.41));
        assert_eq!(best_threshold(answers[..1].iter().copied(), 3.0), None);
    }
}
