//! The options of the update rule, and the few values that follow from labels alone.

use serde::{Deserialize, Serialize};

use super::Loss;
use crate::Result;
use crate::error::require;
use crate::math::{clip, pow};
use crate::simd::Real;

/// The options of FTRL. A weight's rate is alpha / (beta + the root of its squared gradients).
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Ftrl {
    /// The scale of all rates.
    pub alpha: f32,
    /// Added to the root, which keeps the first steps small.
    pub beta: f32,
}

impl Default for Ftrl {
    fn default() -> Self {
        Self { alpha: 0.5, beta: 1.0 }
    }
}

impl Ftrl {
    fn validate(self) -> Result<()> {
        require((1e-30..=1e30).contains(&self.alpha) && (0.0..=1e30).contains(&self.beta), || {
            "ftrl_alpha must be above 0, ftrl_beta at least 0, and both at most 1e30".into()
        })
    }
}

/// How weights are updated. The names are VW's.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Rule {
    pub loss: Loss,
    pub quantile_tau: f32,
    pub learning_rate: f32,
    /// The power at which rates decay.
    pub power_t: f32,
    /// The start of the clock, and of the squared-gradient sums.
    pub initial_t: f32,
    /// A rate per weight, from its squared gradients (Duchi, Hazan and Singer, 2011).
    pub adaptive: bool,
    /// Independence from the scale of each feature (Ross, Mineiro and Langford, 2013).
    pub normalized: bool,
    /// Steps that never overshoot, whatever the importance.
    pub invariant: bool,
    /// Whether a run of several passes ends with the mean of the weights after its later passes.
    pub average: bool,
    /// FTRL-Proximal, in place of the gradient step that the rates and switches above describe.
    pub ftrl: Option<Ftrl>,
    pub l1: f32,
    pub l2: f32,
    pub min_prediction: Option<f32>,
    pub max_prediction: Option<f32>,
}

impl Default for Rule {
    fn default() -> Self {
        Self {
            loss: Loss::Squared,
            quantile_tau: 0.5,
            learning_rate: 0.5,
            power_t: 0.5,
            initial_t: 0.0,
            adaptive: true,
            normalized: true,
            invariant: true,
            average: false,
            ftrl: None,
            l1: 0.0,
            l2: 0.0,
            min_prediction: None,
            max_prediction: None,
        }
    }
}

/// What an example's step size depends on, apart from its importance.
#[derive(Clone, Copy, Debug, Default)]
pub struct Schedule {
    /// The learning rate in force.
    pub rate: f32,
    /// The importance of all earlier examples, plus `initial_t`.
    pub clock: f32,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Bounds {
    pub low: f32,
    pub high: f32,
}

impl Bounds {
    pub const SIGNS: Self = Self { low: -1.0, high: 1.0 };

    /// Stretches the interval to hold `label`; NaN leaves it alone.
    #[inline]
    pub fn widen(&mut self, label: f32) {
        self.low = label.at_most(self.low);
        self.high = label.at_least(self.high);
    }

    #[inline]
    pub fn clip(self, score: f32) -> f32 {
        clip(score, self.low, self.high)
    }
}

impl Rule {
    /// Whether a weight's rate is one over the root of its sum, for which there are fast kernels.
    #[inline(always)]
    pub fn is_adagrad(&self) -> bool {
        self.adaptive && self.power_t == 0.5 && self.ftrl.is_none()
    }

    /// Whether this is VW's default mode.
    #[inline(always)]
    pub fn is_standard(&self) -> bool {
        self.is_adagrad() && self.normalized
    }

    /// Whether a slot's `inverse_scale` is a scale. Under FTRL it holds z.
    #[inline(always)]
    pub fn has_scales(&self) -> bool {
        self.normalized && self.ftrl.is_none()
    }

    /// Whether stored weights differ from effective ones.
    #[inline(always)]
    pub fn is_penalised(&self) -> bool {
        (self.l1 > 0.0 || self.l2 > 0.0) && self.ftrl.is_none()
    }

    /// The power of a feature's scale that divides its rate.
    #[inline(always)]
    pub fn scale_power(&self) -> f32 {
        if !self.adaptive && self.power_t == 0.5 { 2.0 } else { 2.0 * (1.0 - self.power_t) }
    }

    pub fn base_rate(&self) -> f32 {
        if let Some(ftrl) = self.ftrl {
            ftrl.alpha
        } else if self.adaptive || self.normalized || self.power_t == 0.0 {
            self.learning_rate
        } else {
            self.learning_rate * pow(self.initial_t, self.power_t)
        }
    }

    /// The factor on the learning rate under which targets `unit` times larger give weights
    /// `unit` times larger.
    pub fn rate_for_unit(&self, unit: f32) -> f32 {
        match self.loss {
            _ if unit == 1.0 => 1.0,
            _ if self.ftrl.is_some() => unit,
            Loss::Squared if self.adaptive => pow(unit, 2.0 * self.power_t),
            Loss::Squared => 1.0,
            _ => unit,
        }
    }

    #[inline(always)]
    pub fn step_size<V: Real>(&self, schedule: Schedule, importance: V) -> V {
        let size = V::splat(schedule.rate) * importance;
        if self.adaptive {
            size
        } else {
            size * pow(V::splat(schedule.clock) + importance, -self.power_t)
        }
    }

    /// The bounds on predictions after labels in the range `seen`.
    #[inline]
    pub fn bounds(&self, mut seen: Bounds) -> Bounds {
        if self.loss.gives_probabilities() || self.loss == Loss::Poisson {
            seen = Bounds { low: -50.0, high: 50.0 };
        }
        let low = self.min_prediction.unwrap_or(seen.low);
        Bounds { low, high: self.max_prediction.unwrap_or(seen.high.max(low)) }
    }

    pub(crate) fn validate(&self) -> Result<()> {
        let ranges = [
            ("learning_rate", self.learning_rate, 1e30),
            ("initial_t", self.initial_t, 1e30),
            ("l1", self.l1, 1e30),
            ("l2", self.l2, 1e30),
            ("power_t", self.power_t, 1.0),
            ("quantile_tau", self.quantile_tau, 1.0),
        ];
        for (name, value, most) in ranges {
            require((0.0..=most).contains(&value), || {
                let most = if most > 1.0 { "1e30" } else { "1" };
                format!("{name} is {value}; expected a number from 0 to {most}")
            })?;
        }
        self.ftrl.map_or(Ok(()), Ftrl::validate)?;
        let low = self.min_prediction.unwrap_or(f32::MIN);
        let high = self.max_prediction.unwrap_or(f32::MAX);
        require(low.is_finite() && high.is_finite() && low <= high, || {
            "min_prediction and max_prediction must be finite, and in that order".into()
        })?;
        let stalls = !self.adaptive && !self.normalized && self.power_t > 0.0;
        require(!(stalls && self.initial_t == 0.0), || {
            "plain SGD multiplies its rate by initial_t^power_t, so initial_t must not be 0".into()
        })
    }
}
