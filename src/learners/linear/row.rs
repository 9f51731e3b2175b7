//! What an update does to one row, and the caps that keep every input from making it infinite or NaN.

use crate::math::pow;
use crate::options::Rule;
use crate::simd::{Lanes, Real};

/// 2^-90. Sums start here rather than at 0, so that every rate is finite.
pub const MIN_SUM: f32 = 1.0 / (1u128 << 90) as f32;
/// Adding at most this much, an f32 sum stops growing before it overflows.
pub const MAX_GRADIENT: f32 = 1e30;
const MIN_SCALE: f32 = 1e-37;
pub const MAX_RATE: f32 = 1e18;
/// With values of 1, such steps are rounded away before a weight reaches [`MAX_WEIGHT`].
pub const MAX_STEP: f32 = 1e17;
pub const MAX_WEIGHT: f32 = 2e38;

/// The `M` lanes from `first` on.
#[inline(always)]
pub fn span<const M: usize, const N: usize, T>(lanes: &[T; N], first: usize) -> &[T; M] {
    lanes[first.min(N - M)..].first_chunk().expect("M lanes follow")
}

#[inline(always)]
pub fn span_mut<const M: usize, const N: usize, T>(
    lanes: &mut [T; N],
    first: usize,
) -> &mut [T; M] {
    lanes[first.min(N - M)..].first_chunk_mut().expect("M lanes follow")
}

/// Raises `sums` to `start` and adds `more`. Gives the new sums, with none so small that its rate
/// would be infinite.
#[inline(always)]
pub fn add_gradient<const N: usize, V: Lanes<N>>(sums: &mut [f32; N], start: V, more: V) -> V {
    let sum = V::load(sums).at_least(start) + more;
    *sums = sum.store();
    if N == 1 { sum } else { sum.at_least(V::splat(MIN_SUM)) }
}

/// The change in a weight per unit of step, under normalised updates.
#[inline(always)]
pub fn direction<V: Real>(rate: V, value: V, inverse_scale: V) -> V {
    (rate * inverse_scale).at_most(V::splat(MAX_WEIGHT)) * (value * inverse_scale)
}

#[inline(always)]
pub fn add_clamped<const N: usize, V: Lanes<N>>(weights: &mut [f32; N], change: V) {
    let new = V::load(weights) + change;
    *weights = new.at_most(V::splat(MAX_WEIGHT)).at_least(V::splat(-MAX_WEIGHT)).store();
}

/// Makes `value` the scale of the `outgrown` lanes. Gives the row's new inverse scales.
#[inline(always)]
pub fn rescale<const N: usize, V: Lanes<N>>(
    rule: &Rule,
    [weights, sums]: [&mut [f32; N]; 2],
    old: V,
    outgrown: V::Mask,
    value: f32,
) -> V {
    let c = V::splat;
    let inverse = 1.0 / value.abs().max(MIN_SCALE);
    let fresh = old.equals(c(0.0));
    let ratio = V::select(fresh, c(1.0), c(inverse) / old).at_most(c(1.0));
    let (weight, sum) = (V::load(weights), V::load(sums));
    // Adding 0 turns -0 into 0, as the next step would in an idle lane, if its bank took one.
    *weights =
        V::select(outgrown, weight * pow(ratio, rule.scale_power()) + c(0.0), weight).store();
    if rule.adaptive {
        let start = (rule.initial_t * inverse * inverse).min(MAX_GRADIENT);
        *sums = V::select(outgrown, V::select(fresh, c(start), sum * ratio * ratio), sum).store();
    }
    V::select(outgrown, c(inverse), old)
}
