//! One-against-all: a learner per class, with target 1 for the example's class and -1 otherwise.

use super::{Lesson, Lessons, Teacher};
use crate::example::{Classes, Parsed};
use crate::learner::{WIDTH, sigmoid};
use crate::simd::{Kernel, Lanes, Level, Mask, Real};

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

/// The targets and importances of lanes with these `classes`. `weights` has the factors for
/// positives and for negatives.
#[inline(always)]
pub(super) fn goal<V: Real>(lesson: &Lesson, classes: V, weights: [f32; 2]) -> (V, V) {
    let c = V::splat;
    let positive = classes.equals(c(lesson.class as f32));
    let importance = (V::select(positive, c(weights[0]), c(weights[1])) * c(lesson.importance))
        .at_most(c(f32::MAX));
    (
        V::select(positive, c(1.0), c(-1.0)),
        V::select(classes.less(c(lesson.known as f32)), importance, c(0.0)),
    )
}

/// Finds the first and last position of the highest score.
struct Summit<'a>(&'a [f32]);

impl Kernel for Summit<'_> {
    type Output = (usize, usize);

    #[inline(always)]
    fn run<V: Lanes<WIDTH>>(self) -> (usize, usize) {
        let scores = self.0;
        let Some(tail) = scores.last_chunk() else {
            let top = scores.iter().fold(f32::MIN, |top, score| score.at_least(top));
            let bits =
                scores.iter().rev().fold(0u32, |bits, &score| bits << 1 | u32::from(score == top));
            return (bits.trailing_zeros() as usize % 32, (bits | 1).ilog2() as usize);
        };
        // The tail overlaps the last whole group, which does no harm.
        let mut tops = V::load(tail).at_least(V::splat(f32::MIN));
        for group in scores.as_chunks().0 {
            tops = V::load(group).at_least(tops);
        }
        let top = V::splat(tops.highest());
        let (mut first, mut last) = (usize::MAX, 0);
        for start in (0..scores.len()).step_by(WIDTH) {
            let start = start.min(scores.len() - WIDTH);
            let bits = V::load(&scores[start..].as_chunks().0[0]).equals(top).bits();
            let found =
                (start + bits.trailing_zeros() as usize, start + (bits | 1).ilog2() as usize);
            (first, last) = std::hint::select_unpredictable(
                bits != 0,
                (first.min(found.0), found.1),
                (first, last),
            );
        }
        (first.min(last), last)
    }
}

#[inline]
fn summit(scores: &[f32]) -> (usize, usize) {
    Level::chosen().run(Summit(scores))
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
