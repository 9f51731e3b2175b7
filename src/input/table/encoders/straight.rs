//! A wide vector whose curves are all straight lines, written as dense columns.

use super::{Curve, Curves};
use crate::input::table::matrix::Float;
use crate::simd::{Kernel, Level, Mask, WIDTH, Wide, prefetch};

/// Narrower vectors are learned as quickly from entries.
const FEWEST_COLUMNS: usize = 64;
const ALL_LANES: u32 = (1 << WIDTH) - 1;

impl Curves {
    /// Whether it can be written as dense columns, one for the value of each curve.
    pub fn is_dense(&self) -> bool {
        let is_straight = |own: &Curve| own.knots.is_empty() && !own.codes && own.scale > 0.0;
        self.each.len() >= FEWEST_COLUMNS && self.each.iter().all(is_straight)
    }
}

/// The curves of such a vector, laid out for vector instructions.
pub struct Straight {
    /// The first of its dense columns.
    pub first: usize,
    centres: Vec<f64>,
    scales: Vec<f64>,
    /// The values at which they are clipped.
    lows: Vec<f32>,
    highs: Vec<f32>,
    /// Whether a number that is clipped may be an outlier, with a feature of its own.
    has_outliers: bool,
}

impl Straight {
    pub fn new(Curves { each }: &Curves, first: usize) -> Self {
        Self {
            first,
            centres: each.iter().map(|curve| curve.centre).collect(),
            scales: each.iter().map(|curve| curve.scale).collect(),
            lows: each.iter().map(|curve| curve.value(f64::NEG_INFINITY) as f32).collect(),
            highs: each.iter().map(|curve| curve.value(f64::INFINITY) as f32).collect(),
            has_outliers: each.iter().any(|curve| curve.limits.is_some()),
        }
    }

    /// Writes the [`Curve::value`] of each number. Tells whether any may have other features.
    pub fn write<T: Float>(&self, numbers: &[T], out: &mut [f32]) -> bool {
        Level::chosen().run(Writing { curves: self, numbers, out })
    }
}

struct Writing<'a, T> {
    curves: &'a Straight,
    numbers: &'a [T],
    out: &'a mut [f32],
}

impl<T: Float> Kernel for Writing<'_, T> {
    type Output = bool;

    #[inline(always)]
    fn run<V: Wide>(self) -> bool {
        let Self { curves, numbers, out } = self;
        let len = curves.centres.len();
        let (mut missing, mut clipped) = (false, false);
        // The last vector overlaps the one before, unless they come out even.
        for first in (0..len).step_by(WIDTH).map(|first| first.min(len - WIDTH)) {
            // The next row mostly follows this one in memory.
            prefetch(numbers, first + len);
            let (numbers, centres, scales) = (
                sixteen(numbers, first),
                sixteen(&curves.centres, first),
                sixteen(&curves.scales, first),
            );
            let mut values = [0.0; WIDTH];
            for at in 0..WIDTH {
                values[at] = ((numbers[at].into() - centres[at]) / scales[at]) as f32;
            }
            let (values, lows, highs) =
                (V::load(&values), sixteen(&curves.lows, first), sixteen(&curves.highs, first));
            let kept = values.at_least(V::load(lows)).at_most(V::load(highs));
            out[first..][..WIDTH].copy_from_slice(&kept.store());
            missing |= values.equals(values).bits() != ALL_LANES;
            clipped |= values.equals(kept).bits() != ALL_LANES;
        }
        missing || (clipped && curves.has_outliers)
    }
}

#[inline(always)]
fn sixteen<T>(list: &[T], first: usize) -> &[T; WIDTH] {
    &list[first..first + WIDTH].as_chunks().0[0]
}
