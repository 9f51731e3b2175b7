//! One-against-all: a learner per class, with target 1 for the example's class and -1 otherwise.

use super::lanes::LaneGoals;
use super::{Lesson, Lessons, Teacher};
use crate::example::Parsed;
use crate::learner::simd::Real;
use crate::learner::{WIDTH, sigmoid};
use crate::model::Classes;

pub(super) fn prepare(
    teacher: &mut Teacher,
    parsed: &Parsed,
    label: usize,
    lesson: &mut Lesson,
    out: &mut Lessons,
) -> Result<(), String> {
    lesson.class = teacher.position(parsed, label, out)?;
    teacher.weigh_class(lesson);
    Ok(())
}

/// `classes` has the class of each lane, and `weights` the factors for positives and negatives.
#[inline(always)]
pub(super) fn fill(
    lesson: &Lesson,
    classes: &[u32; WIDTH],
    weights: [f32; 2],
    goals: &mut LaneGoals,
) {
    let [positive, negative] = weights.map(|weight| (weight * lesson.importance).min(f32::MAX));
    for (lane, &class) in classes.iter().enumerate() {
        let importance = if class == lesson.class { positive } else { negative };
        goals.target[lane] = if class == lesson.class { 1.0 } else { -1.0 };
        goals.importance[lane] = if class < lesson.known { importance } else { 0.0 };
    }
}

/// The first and last position of the highest score.
#[inline]
fn summit(scores: &[f32]) -> (usize, usize) {
    // Two passes without a data-dependent branch vectorise; one pass that tracks the winner does not.
    let (groups, rest) = scores.as_chunks::<8>();
    let tops = groups.iter().fold([f32::MIN; 8], |tops, group| {
        std::array::from_fn(|lane| group[lane].at_least(tops[lane]))
    });
    let top = tops.iter().chain(rest).fold(f32::MIN, |top, score| score.at_least(top));
    let (mut winners, mut positions) = (0u32, 0u32);
    for (position, &score) in (0u32..).zip(scores) {
        winners += u32::from(score == top);
        positions = positions.wrapping_add(if score == top { position } else { 0 });
    }
    if winners == 1 {
        return (positions as usize, positions as usize);
    }
    let is_top = |&score: &f32| score == top;
    (scores.iter().position(is_top).unwrap_or(0), scores.iter().rposition(is_top).unwrap_or(0))
}

/// The first position of the highest score.
#[inline]
pub fn first_highest(scores: &[f32]) -> usize {
    summit(scores).0
}

/// The position with the highest score, the lowest class among equals.
#[inline]
pub(super) fn highest(scores: &[f32], classes: &Classes) -> usize {
    let scores = &scores[..scores.len().min(classes.len())];
    match summit(scores) {
        (first, last) if first == last => first,
        (first, _) => {
            classes.in_order().find(|&at| scores.get(at) == Some(&scores[first])).unwrap_or(first)
        }
    }
}

/// Averages each class's Costing members, in place. Gives one score per class.
#[inline]
pub fn class_scores(lanes: &mut [f32], members: usize) -> &mut [f32] {
    if members == 1 {
        return lanes;
    }
    let classes = lanes.len() / members;
    for class in 0..classes {
        lanes[class] = lanes[class * members..][..members].iter().sum::<f32>() / members as f32;
    }
    &mut lanes[..classes]
}

/// VW's probabilities, in place: the sigmoid of each score, over the sum of those.
pub fn normalised_sigmoids(scores: &mut [f32]) {
    scores.iter_mut().for_each(|score| *score = sigmoid(*score));
    let sum: f32 = scores.iter().sum();
    scores.iter_mut().for_each(|share| *share /= sum);
}
