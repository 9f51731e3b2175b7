//! What an update does to slots. Each formula is written once, for a vector of any slots: those of
//! one feature in many classes, or those of many features in one class.
//!
//! An update is two sweeps over an example's entries. The first grows the sums and scales, and
//! finds the rate of each weight and how far a unit step would move the score. The second takes
//! the step.

use super::slot::{MAX_GRADIENT, MAX_WEIGHT, MIN_SUM};
use crate::math::{clip, pow};
use crate::options::Rule;
use crate::simd::{Lanes, Mask, Real};

const MIN_SCALE: f32 = 1e-37;
const MAX_RATE: f32 = 1e18;
/// Under FTRL, squares of such gradients are rounded away before their sum overflows.
const MAX_FTRL_GRADIENT: f32 = 1e15;

/// The switches of a rule. A loop that gets a constant mode is compiled without their tests.
#[derive(Clone, Copy, PartialEq)]
pub struct Mode {
    pub adaptive: bool,
    pub normalized: bool,
    /// Whether a rate is one over the root of its sum.
    pub adagrad: bool,
}

impl Mode {
    /// VW's default.
    pub const STANDARD: Self = Self { adaptive: true, normalized: true, adagrad: true };
    /// The default for tables.
    pub const ADAGRAD: Self = Self { normalized: false, ..Self::STANDARD };

    #[inline(always)]
    pub fn of(rule: &Rule) -> Self {
        Self { adaptive: rule.adaptive, normalized: rule.normalized, adagrad: rule.is_adagrad() }
    }

    /// What a sum is raised to before its first gradient.
    #[inline(always)]
    pub fn first_sum(self, rule: &Rule) -> f32 {
        if self.normalized { MIN_SUM } else { rule.initial_t.max(MIN_SUM) }
    }

    /// The rate of weights whose [`Measured::basis`] this is.
    #[inline(always)]
    pub fn rate<V: Real>(self, rule: &Rule, basis: V) -> V {
        if self.adagrad {
            basis.inverse_root()
        } else if self.adaptive {
            pow(basis, -rule.power_t).at_most(V::splat(MAX_RATE))
        } else if self.normalized && rule.scale_power() != 2.0 {
            pow(basis, rule.scale_power() - 2.0).at_most(V::splat(MAX_RATE))
        } else {
            V::splat(1.0)
        }
    }
}

/// Runs an `#[inline(always)]` closure with the mode of a rule, as a constant if it is a usual one.
#[inline(always)]
pub fn in_mode<R>(rule: &Rule, work: impl FnOnce(Mode) -> R) -> R {
    match Mode::of(rule) {
        Mode::STANDARD => work(Mode::STANDARD),
        Mode::ADAGRAD => work(Mode::ADAGRAD),
        other => work(other),
    }
}

/// `N` slots, borrowed for an update. `scales` is read only under normalised updates and FTRL.
pub struct Slots<'a, const N: usize> {
    pub weights: &'a mut [f32; N],
    pub sums: &'a mut [f32; N],
    pub scales: &'a mut [f32; N],
}

/// What the first sweep finds for some slots.
#[derive(Clone, Copy)]
pub struct Measured<V> {
    /// What the rate follows from: the sum or, if the rule is not adaptive, the inverse scale.
    pub basis: V,
    pub inverse_scale: V,
    /// The square of the value, in units of the scale.
    pub squared: V,
}

/// Raises `sums` to `start` and adds `more`. Gives the new sums, with none so small that its rate
/// would be infinite.
#[inline(always)]
pub fn add_gradient<const N: usize, V: Lanes<N>>(sums: &mut [f32; N], start: V, more: V) -> V {
    let sum = V::load(sums).at_least(start) + more;
    *sums = sum.store();
    if N == 1 { sum } else { sum.at_least(V::splat(MIN_SUM)) }
}

impl<const N: usize> Slots<'_, N> {
    /// The first sweep's work on the `active` slots. In the others, `x` and `start` must be 0.
    /// `gradient` is the importance times the squared slope.
    #[inline(always)]
    pub fn measure<V: Lanes<N>>(
        mut self,
        (rule, mode): (&Rule, Mode),
        (active, start): (V::Mask, V),
        x: V,
        gradient: V,
    ) -> Measured<V> {
        let c = V::splat;
        let (mut inverse_scale, mut squared) = (c(1.0), (x * x).at_most(c(MAX_GRADIENT)));
        let mut more = (gradient * squared).at_most(c(MAX_GRADIENT));
        if mode.normalized {
            inverse_scale = V::load(self.scales);
            squared = (x * inverse_scale) * (x * inverse_scale);
            let outgrown = active & (inverse_scale.equals(c(0.0)) | c(1.0).less(squared));
            if outgrown.any() {
                inverse_scale = self.rescale(rule, outgrown, x);
                squared = (x * inverse_scale) * (x * inverse_scale);
            }
            more = gradient * squared;
        }
        let basis =
            if mode.adaptive { add_gradient(self.sums, start, more) } else { inverse_scale };
        Measured { basis, inverse_scale, squared }
    }

    /// Makes `x` the scale of the `outgrown` slots. Gives all inverse scales.
    #[inline(always)]
    fn rescale<V: Lanes<N>>(&mut self, rule: &Rule, outgrown: V::Mask, x: V) -> V {
        let (c, old) = (V::splat, V::load(self.scales));
        let (inverse, fresh) = (c(1.0) / x.magnitude().at_least(c(MIN_SCALE)), old.equals(c(0.0)));
        let ratio = V::select(fresh, c(1.0), inverse / old).at_most(c(1.0));
        let (weight, sum) = (V::load(self.weights), V::load(self.sums));
        // Adding 0 turns -0 into 0, as the next step would in an idle lane, if its bank took one.
        *self.weights =
            V::select(outgrown, weight * pow(ratio, rule.scale_power()) + c(0.0), weight).store();
        if rule.adaptive {
            let start = (c(rule.initial_t) * inverse * inverse).at_most(c(MAX_GRADIENT));
            let sums = V::select(fresh, start, sum * ratio * ratio);
            *self.sums = V::select(outgrown, sums, sum).store();
        }
        *self.scales = V::select(outgrown, inverse, old).store();
        V::load(self.scales)
    }

    /// A whole update by FTRL-Proximal (McMahan and others, 2013), of the `active` slots.
    /// `gradient` is the importance times the slope times the value.
    #[inline(always)]
    pub fn ftrl<V: Lanes<N>>(self, rule: &Rule, active: V::Mask, gradient: V, alpha: f32) {
        let (c, beta) = (V::splat, rule.ftrl.map_or(0.0, |ftrl| ftrl.beta));
        let (weight, before, lead) =
            (V::load(self.weights), V::load(self.sums), V::load(self.scales));
        let g = gradient.at_least(c(-MAX_FTRL_GRADIENT)).at_most(c(MAX_FTRL_GRADIENT));
        let sum = before + g * g;
        let root = sum.root();
        let z = lead + (g - (root - before.root()) / c(alpha) * weight);
        let z = clip(z, c(-MAX_WEIGHT), c(MAX_WEIGHT));
        let beyond = z.at_most(c(rule.l1)).at_least(c(-rule.l1)) - z;
        let new = c(1.0) / (c(rule.l2) + (c(beta) + root) / c(alpha)) * beyond;
        *self.weights = V::select(active, clip(new, c(-MAX_WEIGHT), c(MAX_WEIGHT)), weight).store();
        *self.scales = V::select(active, z, lead).store();
        *self.sums = sum.store();
    }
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

/// A stored weight less the l1 shrinkage that is pending.
#[inline(always)]
pub fn shrunk<V: Real>(weight: V, threshold: V) -> V {
    weight - weight.at_most(threshold).at_least(V::splat(0.0) - threshold)
}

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
