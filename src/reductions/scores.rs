//! Choosing among the scores of classes.

use crate::example::Classes;
use crate::simd::{Kernel, Lanes, Level, Mask, Real, WIDTH};

struct ArgMax<'a>(&'a [f32]);

impl Kernel for ArgMax<'_> {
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
fn arg_max(scores: &[f32]) -> (usize, usize) {
    Level::chosen().run(ArgMax(scores))
}

#[inline]
pub fn first_highest(scores: &[f32]) -> usize {
    arg_max(scores).0
}

/// The position with the highest score, the lowest class among equals.
#[inline]
pub(super) fn highest(scores: &[f32], classes: &Classes) -> usize {
    let scores = &scores[..scores.len().min(classes.len())];
    match arg_max(scores) {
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

/// Which classes of an example are asked for: the `count` best, and any others that are likely enough.
#[derive(Clone, Copy, Debug, Default, serde::Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Wanted {
    /// How many at least, if the model has that many.
    pub count: usize,
    /// The probability from which every class is wanted.
    pub threshold: Option<f64>,
    /// Whether the caller reads only the order, so that probabilities need not be computed.
    pub order_only: bool,
}

/// A class, and its probability or score.
pub type Ranked = (u32, f64);

/// Keeps the `count` items with the highest scores, best first. Ties go to the lower number.
pub fn keep_best(items: &mut Vec<(u32, f32)>, count: usize) {
    let better = |a: &(u32, f32), b: &(u32, f32)| b.1.total_cmp(&a.1).then(a.0.cmp(&b.0));
    if items.len() > count {
        // Nothing below the worst of any `count` items is among the best, which leaves few to order.
        let tops = items.chunks(items.len() / count.max(1)).take(count);
        let floor = tops
            .map(|some| some.iter().fold(f32::NEG_INFINITY, |top, own| own.1.at_least(top)))
            .fold(f32::INFINITY, f32::min);
        items.retain(|own| own.1 >= floor || own.1.is_nan());
    }
    if items.len() > count {
        items.select_nth_unstable_by(count, better);
        items.truncate(count);
    }
    items.sort_unstable_by(better);
}
