//! FTRL-Proximal (McMahan and others, 2013). A slot's third number is z, from which its weight follows.

use super::row::{MAX_WEIGHT, span_mut};
use super::{Features, Learner};
use crate::math::clip;
use crate::simd::{Lanes, prefetch};

/// Squares of such gradients are rounded away before their sum overflows.
const MAX_GRADIENT: f32 = 1e15;

impl<const N: usize> Learner<'_, N> {
    /// Updates the `M` lanes from `first` on, whose importance times slope is `gradient`.
    #[inline(always)]
    pub fn ftrl_update<const M: usize, V: Lanes<M>>(
        &mut self,
        features: Features,
        first: usize,
        gradient: V,
        alpha: f32,
    ) {
        let (c, rule) = (V::splat, &self.rule);
        let (beta, active) =
            (rule.ftrl.map_or(0.0, |ftrl| ftrl.beta), c(0.0).less(gradient.magnitude()));
        for ((&row, &value), &later) in
            features.rows.iter().zip(features.values).zip(features.ahead)
        {
            prefetch(self.scales, later as usize);
            let [weights, sums] = &mut self.cells[row as usize];
            let (weights, sums) = (span_mut(weights, first), span_mut(sums, first));
            let leads = span_mut(&mut self.scales[row as usize], first);
            let (weight, before) = (V::load(weights), V::load(sums));
            let g = (gradient * c(value)).at_least(c(-MAX_GRADIENT)).at_most(c(MAX_GRADIENT));
            let sum = before + g * g;
            let root = sum.root();
            let z = V::load(leads) + (g - (root - before.root()) / c(alpha) * weight);
            let z = clip(z, c(-MAX_WEIGHT), c(MAX_WEIGHT));
            let beyond = z.at_most(c(rule.l1)).at_least(c(-rule.l1)) - z;
            let new = c(1.0) / (c(rule.l2) + (c(beta) + root) / c(alpha)) * beyond;
            *weights = V::select(active, clip(new, c(-MAX_WEIGHT), c(MAX_WEIGHT)), weight).store();
            *leads = V::select(active, z, V::load(leads)).store();
            *sums = sum.store();
        }
    }
}
