//! A model's curves as functions: drawing them, and expressing them on other knots.

use super::Model;
use crate::example::{CONSTANT, Interactions};
use crate::input::table::{CLIP_SCALES, Curve, Layout, NamedCurve, Part};
use crate::learners::linear::{MAX_WEIGHT, Slot};
use crate::{Error, Result};

/// What a number adds to one output's score, compared with the curve's centre.
pub struct Effect {
    pub name: String,
    /// The numbers between which the effect is linear.
    pub places: Vec<f64>,
    pub effects: Vec<f64>,
}

/// Why a curve is moved to other knots, which decides its sums of squared gradients.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Purpose {
    /// The value and each knot keep their own sum, and so their own learning rate.
    Training,
    /// All get the same sum. Their weights may cancel, so the merge must weight them alike.
    Merging,
}

impl Model {
    pub(super) fn curves(&self) -> Vec<NamedCurve> {
        self.layout.iter().flat_map(|own| own.named_curves(&self.options().features)).collect()
    }

    /// The slots of values and knots, whose weights mean nothing one by one.
    pub(super) fn slots_of_curves(&self) -> foldhash::HashSet<u32> {
        let slots = |named: NamedCurve| {
            let parts = named.curve.all_parts().filter(|&part| part != Part::Missing);
            parts.map(|part| self.options().slot(part.hash(named.base))).collect::<Vec<_>>()
        };
        self.curves().into_iter().flat_map(slots).collect()
    }

    /// The effect of each curve on one output, leaving interactions aside.
    pub fn effects(&self, output: usize) -> Result<Vec<Effect>> {
        let effect = |NamedCurve { name, curve, base, .. }| {
            let weight =
                |part: Part| self.output_weight(self.options().slot(part.hash(base)), output);
            let weights = curve.all_parts().map(weight).collect::<Result<Vec<_>>>()?;
            let score = |place| curve.score(place, |part| weights[part.hash(0) as usize]);
            let places = curve.outline();
            let effects = places.iter().map(|&place| score(place) - score(curve.centre)).collect();
            Ok(Effect { name, places, effects })
        };
        self.curves().into_iter().map(effect).collect()
    }

    /// The model's curves that differ from their namesakes in `all`, each with that namesake.
    pub(super) fn other_curves<'a>(&self, all: &'a [NamedCurve]) -> Vec<(NamedCurve, &'a Curve)> {
        let by_name: foldhash::HashMap<_, _> =
            all.iter().map(|new| (&new.name, &new.curve)).collect();
        let pair = |own: NamedCurve| {
            let new = *by_name.get(&own.name).filter(|new| ***new != own.curve)?;
            Some((own, new))
        };
        self.curves().into_iter().filter_map(pair).collect()
    }

    /// Replaces the model's curves, and refits the linear weights to give about the same scores.
    /// Interactions and a hidden layer keep their weights, which suits curves that change little.
    pub(super) fn set_curves(&mut self, curves: &[NamedCurve], purpose: Purpose) -> Result<()> {
        let others = self.other_curves(curves);
        if !others.is_empty() {
            let changes: Vec<_> =
                others.iter().map(|(own, new)| (own.base, &own.curve, *new)).collect();
            self.statistics.marginals.change_curves(&changes);
        }
        for (own, new) in others {
            // FTRL works its weights out from its gradients, which no other knots have.
            if self.options().rule.ftrl.is_none() {
                self.refit_weights(&own, new, purpose)?;
            }
            self.layout.iter_mut().for_each(|layout| layout.replace_curve(&own, new.clone()));
        }
        Ok(())
    }

    /// Replaces the model's curves with those of a layout that has the same columns.
    pub fn revise_curves(&mut self, layout: &Layout) -> Result<()> {
        layout.validate()?;
        self.set_curves(&layout.named_curves(&self.options().features), Purpose::Training)
    }

    fn is_crossed(&self, column: &str) -> bool {
        let features = &self.options().features;
        !features.cross_with_candidates.is_empty()
            || match &features.interactions {
                Interactions::Names(terms) => terms.iter().flatten().any(|name| name == column),
                Interactions::Letters(terms) => !terms.is_empty(),
            }
    }

    /// Moves weights to the `new` curve. The linear part keeps its slope, and the knots fit the
    /// rest.
    fn refit_weights(&mut self, named: &NamedCurve, new: &Curve, purpose: Purpose) -> Result<()> {
        let (online, problem) = self.online_mut()?;
        let (old, rule, blank) =
            (&named.curve, problem.options.rule, vec![Slot::default(); problem.lanes()]);
        let slot_of = |part: Part| problem.options.slot(part.hash(named.base));
        online.apply_penalties(problem)?;
        let mut before = Vec::new();
        for slot in old.all_parts().map(slot_of) {
            before.push(online.read_slot(problem, slot));
            if online.knows(&rule, slot) {
                online.write_slot(problem, slot, &blank, true)?;
            }
        }
        let stretch = match purpose {
            Purpose::Merging if old.scale > 0.0 => new.scale / old.scale,
            // A few close numbers give a steep slope, which says nothing beyond where it is clipped.
            _ => {
                let at = |scales: f64| old.value(new.centre + scales * new.scale);
                (at(CLIP_SCALES) - at(-CLIP_SCALES)) / (2.0 * CLIP_SCALES)
            }
        };
        // Without knots, only the constant can make up for a new centre.
        let at_centre =
            |lane: usize| old.score(new.centre, |part| before[part.hash(0) as usize][lane].weight);
        if new.knots.is_empty() && online.knows(&rule, CONSTANT) {
            let shifts: Vec<_> = (0..blank.len()).map(|lane| at_centre(lane) as f32).collect();
            online.add_to_slot(problem, problem.options.slot(CONSTANT), &shifts)?;
        }
        for part in new.all_parts() {
            let slot = |lane: usize| {
                let weight = |part: Part| before[part.hash(0) as usize][lane].weight;
                let slope = f64::from(weight(Part::Value)) * stretch;
                let weight = match part {
                    Part::Value => slope,
                    Part::Missing => old.score(f64::NAN, weight) - old.score(new.centre, weight),
                    Part::Knot(at) => {
                        old.score(new.knots[at], weight) - slope * new.value(new.knots[at])
                    }
                };
                let sum = |part: Part| before[part.hash(0) as usize][lane].sum;
                let sum = match part {
                    _ if purpose == Purpose::Merging => {
                        old.all_parts().map(sum).fold(0.0, f32::max)
                    }
                    // A new knot's sum is interpolated from the old knots', and shrinks if there
                    // are more knots.
                    Part::Knot(at) if !old.knots.is_empty() => {
                        let place =
                            new.knots[at].clamp(old.knots[0], old.knots[old.knots.len() - 1]);
                        let of_knots =
                            |part| if matches!(part, Part::Knot(_)) { sum(part) } else { 0.0 };
                        let share = (old.knots.len() as f32 / new.knots.len() as f32).min(1.0);
                        (old.score(place, of_knots) as f32 * share).max(rule.initial_t)
                    }
                    Part::Knot(_) => sum(Part::Value) / new.knots.len() as f32,
                    Part::Value | Part::Missing => sum(part),
                };
                let inverse_scale = if rule.normalized { 1.0 / part.largest() } else { 0.0 };
                Slot { weight: (weight as f32).clamp(-MAX_WEIGHT, MAX_WEIGHT), sum, inverse_scale }
            };
            let slots: Vec<_> = (0..blank.len()).map(slot).collect();
            online.write_slot(problem, slot_of(part), &slots, false)?;
        }
        Ok(())
    }
}

/// For each column with a curve, one on which those of all the models can be expressed.
pub(super) fn common_curves(models: &[&Model]) -> Result<Vec<NamedCurve>> {
    let mut all: Vec<NamedCurve> = models.iter().flat_map(|model| model.curves()).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    let unite = |same: &[NamedCurve]| {
        let (curves, column) =
            (same.iter().map(|own| &own.curve).collect::<Vec<_>>(), &same[0].column);
        let curve = match models[0].is_crossed(column) {
            // A hidden layer's weights cannot be refitted, so the first model's knots are kept.
            false if models[0].options().network.is_some() => curves[0].clone(),
            false => Curve::common(&curves),
            true => Curve::between(&curves).ok_or_else(|| {
                Error::Options(format!(
                    "cannot merge models whose numbers differ much in column '{column}', since it \
                     is in an interaction; give them all the same places, as in \
                     Curve(knots=[0, 10, 100])"
                ))
            })?,
        };
        Ok(NamedCurve { curve, ..same[0].clone() })
    };
    all.chunk_by(|a, b| a.name == b.name).map(unite).collect()
}
