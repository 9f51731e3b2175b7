//! Losses, their slopes, and their importance-aware steps (Karampatziakis and Langford, 2011).

use serde::{Deserialize, Serialize};

use super::Rule;
use crate::math::{exp, ln};
use crate::simd::{Kernel, Level, Mask, Real, WIDTH, Wide};

/// What a prediction `p` costs when the target is `y`.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Loss {
    /// (p - y)²
    Squared,
    /// ln(1 + e^-yp)
    Logistic,
    /// max(0, 1 - yp)
    Hinge,
    /// |p - y|, times `quantile_tau` below the target and its complement above.
    Quantile,
    /// -ln p of the right class, where the scores of all classes go through a softmax. Each
    /// learner is handed its probability, with a target of 0 or 1.
    Softmax,
    /// The deviance of a count y at the rate e^p.
    Poisson,
}

impl Loss {
    /// Whether scores are logarithms of odds, which need no calibration.
    #[inline]
    pub fn gives_probabilities(self) -> bool {
        matches!(self, Self::Logistic | Self::Softmax)
    }

    pub fn name(self) -> String {
        format!("{self:?}").to_lowercase()
    }
}

/// Below this product of step size and sensitivity the closed forms lose their digits, and a
/// plain gradient step is as good.
const PLAIN_STEP_BELOW: f32 = 1e-6;

/// A class whose probability is this close to its target is left alone. Most are.
const CLOSE_ENOUGH: f32 = 1.0 / 2048.0;

impl Rule {
    /// The loss itself, for reports.
    #[inline]
    pub fn loss_at(&self, p: f32, y: f32) -> f32 {
        let loss = match self.loss {
            Loss::Squared => (p - y) * (p - y),
            Loss::Logistic if y.abs() == 1.0 => logistic(y * p),
            Loss::Logistic => blend(y, logistic(p), logistic(-p)),
            Loss::Softmax => -y * ln(p.max(f32::MIN_POSITIVE)),
            Loss::Poisson => {
                let p = log_rate(p);
                2.0 * (y * (ln(y + 1e-6) - p) - (y - exp(p)))
            }
            Loss::Hinge => (1.0 - y * p).max(0.0),
            Loss::Quantile if y > p => self.quantile_tau * (y - p),
            Loss::Quantile => (1.0 - self.quantile_tau) * (p - y),
        };
        loss.min(f32::MAX)
    }

    /// [`loss_at`](Self::loss_at) for each prediction and target.
    pub fn losses_at(&self, pairs: &[[f32; 2]]) -> Vec<f32> {
        match self.loss == Loss::Logistic && pairs.iter().all(|[_, y]| y.abs() == 1.0) {
            true => Level::chosen().run(LogisticLosses(pairs)),
            false => pairs.iter().map(|&[p, y]| self.loss_at(p, y)).collect(),
        }
    }

    /// Where the loss is above zero, and its derivative there.
    #[inline(always)]
    pub fn slope<V: Real>(&self, p: V, y: V) -> (V::Mask, V) {
        let c = V::splat;
        match self.loss {
            Loss::Squared => (c(0.0).less((p - y) * (p - y)), c(2.0) * (p - y)),
            Loss::Logistic => {
                let odds = exp(y * p);
                // From 2^24 on, 1 + 1 / odds rounds to 1 and the loss is 0.
                (odds.less(c(16_777_216.0)), (c(0.0) - y) / (c(1.0) + odds))
            }
            Loss::Softmax => (c(CLOSE_ENOUGH).less((p - y).magnitude()), p - y),
            Loss::Poisson => {
                let slope = exp(log_rate(p)) - y;
                (c(0.0).less(slope.magnitude()), slope)
            }
            Loss::Hinge => ((y * p).less(c(1.0)), c(0.0) - y),
            Loss::Quantile => {
                let slope = V::select(p.less(y), c(-self.quantile_tau), c(1.0 - self.quantile_tau));
                (c(0.0).less((p - y).magnitude()), slope)
            }
        }
    }

    /// The step for step size `tau`, when a unit step moves the score by `q`.
    #[inline(always)]
    pub fn step<V: Real>(&self, p: V, y: V, slope: V, tau: V, q: V) -> V {
        let c = V::splat;
        let plain = c(0.0) - tau * slope;
        if !self.invariant {
            return plain;
        }
        let tiny = (tau * q).less(c(PLAIN_STEP_BELOW));
        match self.loss {
            Loss::Squared => {
                V::select(tiny, plain, (y - p) * (c(1.0) - exp(c(-2.0) * tau * q)) / q)
            }
            Loss::Logistic => {
                let a = tau * q + y * p + exp(y * p);
                V::select(tiny, plain, (c(0.0) - (y * omega(a) + p)) / q)
            }
            // There is no closed form. This is exact where the slope falls by e per unit of score.
            Loss::Softmax => {
                let reach = (plain.magnitude() * q).at_most(c(1e30));
                let length = ln(c(1.0) + reach) / q;
                let damped = V::select(p.less(y), length, c(0.0) - length);
                V::select(reach.less(c(1e-3)), plain, damped)
            }
            Loss::Poisson => V::select(
                tiny & (plain.magnitude() * q).less(c(1e-3)),
                plain,
                poisson_step(log_rate(p), y, tau, q),
            ),
            Loss::Hinge => y * ((c(1.0) - y * p) / q).at_most(tau),
            Loss::Quantile => {
                let length = ((y - p).magnitude() / q).at_most(plain.magnitude());
                V::select(p.less(y), length, c(0.0) - length)
            }
        }
    }
}

#[inline(always)]
fn logistic<V: Real>(margin: V) -> V {
    ln(V::splat(1.0) + exp(V::splat(0.0) - margin))
}

struct LogisticLosses<'a>(&'a [[f32; 2]]);

impl Kernel for LogisticLosses<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let mut losses: Vec<_> = self.0.iter().map(|[p, y]| y * p).collect();
        losses.resize(losses.len().next_multiple_of(WIDTH), 0.0);
        for margins in losses.as_chunks_mut().0 {
            *margins = logistic(V::load(margins)).store();
        }
        losses.truncate(self.0.len());
        losses
    }
}

const MAX_LOG_RATE: f32 = 44.0;

#[inline(always)]
fn log_rate<V: Real>(p: V) -> V {
    p.at_least(V::splat(-MAX_LOG_RATE)).at_most(V::splat(MAX_LOG_RATE))
}

/// With a = yτq, the score moves by a - ln(1 + e^p τq (e^a - 1) / a), which also holds for y = 0.
#[inline(always)]
fn poisson_step<V: Real>(p: V, y: V, tau: V, q: V) -> V {
    let (c, a) = (V::splat, y * tau * q);
    let series =
        c(1.0) + a * (c(0.5) + a * (c(1.0 / 6.0) + a * (c(1.0 / 24.0) + a * c(1.0 / 120.0))));
    let growth = V::select(a.less(c(0.125)), series, (exp(a) - c(1.0)) / a);
    let x = (exp(p) * tau * q * growth).at_most(c(1e38));
    // ln(1 + x), with the rounding of the sum taken out.
    let sum = c(1.0) + x;
    let log = V::select(sum.equals(c(1.0)), x, ln(sum) * (x / (sum - c(1.0))));
    V::select(c(MAX_LOG_RATE).less(a), ln(y.at_least(c(1e-37))) - p, a - log) / q
}

/// A logistic target between -1 and 1 mixes the results for +1 and for -1.
pub fn blend(y: f32, positive: f32, negative: f32) -> f32 {
    (1.0 + y) / 2.0 * positive + (1.0 - y) / 2.0 * negative
}

/// W(e^a) - a, with Lambert's W, by one step of Fritsch, Shafer and Crowley (1973) from VW's start.
///
/// The usual form subtracts `a` at the end and needs f64. With v = a - ln v - d substituted,
/// nothing large cancels, so f32 lanes are enough.
#[inline(always)]
fn omega<V: Real>(a: V) -> V {
    let c = V::splat;
    let a = a.at_most(c(1e30));
    let mut v = c(0.86) * a + c(0.01);
    let mut ln_v = ln(v);
    let small = a.less(c(1.0));
    if small.any() {
        ln_v = V::select(small, c(0.8) * a - c(0.65), ln_v);
        v = V::select(small, exp(ln_v), v);
    }
    let inverse = c(1.0) / (c(1.0) + v);
    let e = (a - ln_v - v) * inverse;
    let k = c(2.0) + c(4.0 / 3.0) * e;
    e * (e * (c(1.0) + inverse) - k) / (k - c(2.0) * e * inverse) - ln_v
}

#[cfg(test)]
mod tests {
    #[test]
    fn omega_equals_the_usual_form_in_f64() {
        for a in [-50.0, -3.0, 0.0, 0.99, 1.0, 2.5, 40.0, 1e4, 1.6e7_f64] {
            let v = if a >= 1.0 { 0.86 * a + 0.01 } else { libm::exp(0.8 * a - 0.65) };
            let d = a - libm::log(v) - v;
            let k = 2.0 * (1.0 + v) * (1.0 + v + 2.0 * d / 3.0);
            let usual = v * (1.0 + d / (1.0 + v) * (k - d) / (k - 2.0 * d)) - a;
            let ours = f64::from(super::omega(a as f32));
            assert!((ours - usual).abs() < 4e-7 * usual.abs().max(1.0), "{a}: {ours} {usual}");
        }
    }
}
