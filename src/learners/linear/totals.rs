//! What a learner holds apart from its slots, and the part of an update between its two sweeps.

use super::slot::{MAX_GRADIENT, MAX_STEP};
use super::update::{span, span_mut};
use crate::math::{clip, pow};
use crate::options::Rule;
use crate::simd::{Lanes, Real};

/// What one learner holds apart from its slots.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct LaneTotals {
    /// The importance-weighted sum of the examples' squared normalised lengths.
    pub norm: f64,
    /// The importance of those examples.
    pub importance: f64,
    /// The l1 shrinkage that has yet to be applied to the stored weights.
    pub threshold: f64,
    /// The l2 decay that has yet to be applied to the stored weights.
    pub factor: f64,
}

impl LaneTotals {
    /// The weight after pending penalties: factor × sign(w) × max(0, |w| - threshold).
    pub fn effective(&self, stored: f32) -> f32 {
        self.factor as f32 * (stored.abs() - self.threshold as f32).max(0.0).copysign(stored)
    }

    /// The score of these stored weights and values, for a sum that overflows f32 on the way.
    #[cold]
    pub(super) fn wide_score(&self, terms: impl Iterator<Item = (f32, f32)>, initial: f32) -> f32 {
        let terms = terms.map(|(weight, value)| {
            let (weight, pending) = (f64::from(weight), self.threshold.abs());
            (weight - weight.clamp(-pending, pending)) * f64::from(value)
        });
        (((f64::from(initial) + terms.sum::<f64>()) * self.factor) as f32).clamp(f32::MIN, f32::MAX)
    }
}

/// An update in progress, of as many neighbouring lanes as `V` has.
#[derive(Clone, Copy)]
pub struct Sweep<V: Real> {
    pub(super) first: usize,
    /// Whether no row occurs twice. A bank's first sweep then leaves each entry's whole direction
    /// in place of its rate, and the second need not read the scales again.
    pub(super) distinct: bool,
    pub(super) active: V::Mask,
    pub(super) gradient: V,
    pub(super) movement: V,
    pub(super) length: V,
    multiplier: V,
}

impl<V: Real> Sweep<V> {
    /// Starts an update of the `active` lanes, whose importance times squared slope is `gradient`.
    #[inline(always)]
    pub fn new(active: V::Mask, gradient: V) -> Self {
        let zero = V::splat(0.0);
        let gradient = V::select(active, gradient.at_most(V::splat(MAX_GRADIENT)), zero);
        let (first, distinct, multiplier) = (0, false, V::splat(1.0));
        Self { first, distinct, active, gradient, movement: zero, length: zero, multiplier }
    }
}

/// [`LaneTotals`] of `N` learners, laid out for vectors.
#[derive(Clone, Copy)]
pub struct Totals<const N: usize> {
    norm: [f64; N],
    importance: [f64; N],
    pub(super) threshold: [f64; N],
    pub(super) factor: [f64; N],
}

#[inline(always)]
pub(super) fn narrow<const N: usize, V: Lanes<N>>(wide: &[f64; N]) -> V {
    let mut lanes = [0.0; N];
    for (lane, &value) in lanes.iter_mut().zip(wide) {
        *lane = value as f32;
    }
    V::load(&lanes)
}

#[inline(always)]
fn accumulate<const N: usize, V: Lanes<N>>(totals: &mut [f64; N], more: V) {
    for (total, value) in totals.iter_mut().zip(more.store()) {
        *total += f64::from(value);
    }
}

impl<const N: usize> Totals<N> {
    pub const FRESH: Self =
        Self { norm: [0.0; N], importance: [0.0; N], threshold: [0.0; N], factor: [1.0; N] };

    pub fn get(&self, lane: usize) -> LaneTotals {
        LaneTotals {
            norm: self.norm[lane],
            importance: self.importance[lane],
            threshold: self.threshold[lane],
            factor: self.factor[lane],
        }
    }

    pub fn set(&mut self, lane: usize, totals: LaneTotals) {
        (self.norm[lane], self.importance[lane]) = (totals.norm, totals.importance);
        (self.threshold[lane], self.factor[lane]) = (totals.threshold, totals.factor);
    }

    /// Ends the first sweep. Gives the change in score per unit of step.
    #[inline(always)]
    pub fn sensitivity<const M: usize, V: Lanes<M>>(
        &mut self,
        rule: &Rule,
        sweep: &mut Sweep<V>,
        importance: V,
    ) -> V {
        let (zero, first) = (V::splat(0.0), sweep.first);
        if rule.normalized {
            let norm = (importance * sweep.length).at_most(V::splat(f32::MAX));
            let norms = span_mut(&mut self.norm, first);
            let importances = span_mut(&mut self.importance, first);
            accumulate(norms, V::select(sweep.active, norm, zero));
            accumulate(importances, V::select(sweep.active, importance, zero));
            let ratio = narrow::<M, V>(importances) / narrow(norms);
            sweep.multiplier = pow(ratio, rule.scale_power() / 2.0);
        }
        V::select(sweep.active, sweep.multiplier * sweep.movement, zero)
    }

    /// Accrues the l1 and l2 penalties for this step size. Gives the step that the weights take.
    #[inline(always)]
    pub fn final_step<const M: usize, V: Lanes<M>>(
        &mut self,
        rule: &Rule,
        sweep: &Sweep<V>,
        mut step: V,
        step_size: V,
    ) -> V {
        let (c, &Sweep { first, active, .. }) = (V::splat, sweep);
        if rule.is_penalised() {
            let moved = active & c(1e-8).less(step.magnitude());
            self.accrue_penalties(rule, first, &V::select(moved, step_size, c(0.0)).store());
            step = V::select(moved, step / narrow(span(&self.factor, first)), step);
        }
        V::select(active, clip(step * sweep.multiplier, c(-MAX_STEP), c(MAX_STEP)), c(0.0))
    }

    fn accrue_penalties(&mut self, rule: &Rule, first: usize, step_sizes: &[f32]) {
        for (lane, step_size) in (first..).zip(step_sizes.iter().copied().map(f64::from)) {
            if step_size > 0.0 && step_size.is_finite() {
                self.factor[lane] *= (1.0 - f64::from(rule.l2) * step_size).max(1e-9);
                self.threshold[lane] += f64::from(rule.l1) * step_size;
            }
        }
    }

    /// Applies a lane's pending penalties to its `weights`, if they are so large that the weights
    /// would lose precision.
    #[inline]
    pub fn apply_large_penalties<'w>(
        &mut self,
        lane: usize,
        weights: impl Iterator<Item = &'w mut f32>,
    ) {
        let pending = self.get(lane);
        if pending.factor < 1e-9 || pending.threshold > 1e3 {
            // Slots not yet in use are left unwritten, so that they still take no memory.
            for weight in weights.filter(|weight| **weight != 0.0) {
                *weight = pending.effective(*weight) + 0.0;
            }
            (self.threshold[lane], self.factor[lane]) = (0.0, 1.0);
        }
    }
}
