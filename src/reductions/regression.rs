//! A number per example, learned as it stands.

use super::*;
use crate::example::ClassName;
use crate::options::Loss;

pub struct Regression;

impl Reduce for Regression {
    #[inline(always)]
    fn resolve(&self, label: &mut Label) -> Result<(), String> {
        let Label { parsed, items, resolver, target, .. } = label;
        let (label, options) = (parsed.targets[items.start], resolver.options);
        target.value = match options.rule.loss {
            Loss::Squared | Loss::Quantile => {
                let shift = parsed.location - resolver.state.counters.unit().location;
                (f64::from(label) + shift) as f32
            }
            Loss::Poisson if label >= 0.0 => label,
            Loss::Poisson => {
                return Err(format!("found label {label}; the poisson loss expects 0 or more"));
            }
            // People write 0 for "no". Taken literally it would mean "even odds".
            _ if label == 0.0 => -1.0,
            Loss::Logistic if label.abs() <= 1.0 => label,
            Loss::Hinge if label.abs() == 1.0 => label,
            loss @ (Loss::Logistic | Loss::Hinge | Loss::Softmax) => {
                return Err(format!(
                    "found label {label}; the {} loss expects -1, 0 or 1",
                    loss.name()
                ));
            }
        };
        if target.role == Role::Learned && !options.class_weights.is_empty() && label.fract() == 0.0
        {
            let weight = |label: f32| resolver.class_weight(&ClassName::Integer(label as i64));
            let as_written = weight(label);
            let factor = if as_written == 1.0 { weight(target.value) } else { as_written };
            target.importance = (target.importance * factor).min(f32::MAX);
        }
        Ok(())
    }

    #[inline(always)]
    fn count(&self, _: &Options, _: &mut Counters, target: &mut Target, _: Costs) {
        target.range.widen(target.value);
    }

    fn decide(&self, options: &Options, _: &Classes, label: Resolved, scores: &[f32]) -> Decision {
        let [prediction, value] = compared(options, label.target, scores[0]);
        Decision { choice: 0, loss: options.rule.loss_at(prediction, value) }
    }

    fn losses(&self, options: &Options, targets: &[Target], scores: &[f32]) -> Option<Vec<f32>> {
        let pairs =
            targets.iter().zip(scores).map(|(target, &score)| compared(options, target, score));
        Some(options.rule.losses_at(&pairs.collect::<Vec<_>>()))
    }
}

/// The prediction and the target.
#[inline(always)]
fn compared(options: &Options, target: &Target, score: f32) -> [f32; 2] {
    [options.bounds(target.range).clip(score), target.value]
}
