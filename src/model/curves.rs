//! A model's curves as functions: drawing them, and expressing them on other knots for merging.

use super::Model;
use crate::example::Interactions;
use crate::input::table::{Curve, Part, Placed};
use crate::learner::{MAX_WEIGHT, Slot};
use crate::{Error, Result};

/// What a number adds to one output's score, compared with the curve's centre.
pub struct Effect {
    /// The name of the curve's features.
    pub name: String,
    /// Places between which the effect is straight.
    pub places: Vec<f64>,
    /// The effect at each.
    pub effects: Vec<f64>,
}

impl Model {
    fn curves(&self) -> Vec<Placed> {
        self.layout
            .as_ref()
            .map(|own| own.placed_curves(&self.options.features))
            .unwrap_or_default()
    }

    fn row_of(&self, placed: &Placed, part: Part) -> usize {
        self.index.row(self.index.slot(part.hash(placed.base)))
    }

    /// The rows of values and knots, whose weights mean nothing one by one.
    pub(super) fn rows_of_curves(&self) -> foldhash::HashSet<usize> {
        let rows = |placed: Placed| {
            let parts = placed.curve.all_parts().filter(|&part| part != Part::Missing);
            parts.map(|part| self.row_of(&placed, part)).collect::<Vec<_>>()
        };
        self.curves().into_iter().flat_map(rows).collect()
    }

    /// The effect of each curve on one output, leaving interactions aside.
    pub fn effects(&self, output: usize) -> Vec<Effect> {
        let effect = |placed: Placed| {
            let weight =
                |part: Part| self.output_weight(output, self.index.slot(part.hash(placed.base)));
            let (curve, places) = (&placed.curve, placed.curve.outline());
            let centre = curve.score(curve.centre, weight);
            let effects = places.iter().map(|&place| curve.score(place, weight) - centre).collect();
            Effect { name: placed.name.clone(), places, effects }
        };
        self.curves().into_iter().map(effect).collect()
    }

    /// A copy that gives the same scores through the `common` curves, if any is not its own.
    pub(super) fn on_curves(&self, common: &[Placed]) -> Result<Option<Self>> {
        let pair = |own: Placed| {
            let new =
                common.iter().find(|other| other.name == own.name && other.curve != own.curve)?;
            Some((own, &new.curve))
        };
        let changes: Vec<_> = self.curves().into_iter().filter_map(pair).collect();
        if changes.is_empty() {
            return Ok(None);
        }
        let mut copy = self.try_clone()?;
        copy.pay_penalties();
        for (own, new) in changes {
            if self.is_crossed(&own.column) {
                return Err(Error::Options(format!(
                    "cannot merge models whose knots differ in column '{}', since it is in an \
                     interaction; give them all the same places, as in Curve(knots=[0, 10, 100])",
                    own.column
                )));
            }
            copy.express(&own, new)?;
            copy.layout
                .iter_mut()
                .for_each(|layout| layout.replace_curve(own.position, new.clone()));
        }
        Ok(Some(copy))
    }

    fn is_crossed(&self, column: &str) -> bool {
        let features = &self.options.features;
        !features.cross_with_candidates.is_empty()
            || match &features.interactions {
                Interactions::Names(terms) => terms.iter().flatten().any(|name| name == column),
                Interactions::Letters(terms) => !terms.is_empty(),
            }
    }

    /// The value keeps its slope, and the new knots make up the rest. All get one sum of
    /// gradients, so that merging weighs the curve as a whole.
    fn express(&mut self, placed: &Placed, new: &Curve) -> Result<()> {
        let (old, rule, blank) =
            (&placed.curve, self.options.rule, vec![Slot::default(); self.lanes()]);
        let mut before = Vec::new();
        for row in old.all_parts().map(|part| self.row_of(placed, part)).collect::<Vec<_>>() {
            let mut slots = blank.clone();
            self.weights.read_row(&rule, row, &mut slots);
            before.push(slots);
            if row > 0 {
                self.weights.write_row(row, &blank);
            }
        }
        for part in new.all_parts() {
            let slot = |lane: usize| {
                let weight = |part: Part| before[part.hash(0) as usize][lane].weight;
                let slope = if old.scale > 0.0 {
                    f64::from(weight(Part::Value)) * new.scale / old.scale
                } else {
                    0.0
                };
                let weight = match part {
                    Part::Value => slope,
                    Part::Missing => old.score(f64::NAN, weight) - old.score(new.centre, weight),
                    Part::Knot(at) => {
                        old.score(new.knots[at], weight) - slope * new.value(new.knots[at])
                    }
                };
                let sum = before.iter().map(|slots| slots[lane].sum).fold(0.0, f32::max);
                let inverse_scale = if rule.normalized { 1.0 / part.largest() } else { 0.0 };
                Slot { weight: (weight as f32).clamp(-MAX_WEIGHT, MAX_WEIGHT), sum, inverse_scale }
            };
            let slots: Vec<_> = (0..blank.len()).map(slot).collect();
            let row = self.index.insert_slot(self.index.slot(part.hash(placed.base)))?;
            self.make_room(false)?;
            self.weights.write_row(row, &slots);
        }
        Ok(())
    }
}

/// For each column with a curve, one on which those of all the models can be expressed.
pub(super) fn common_curves(models: &[&Model]) -> Vec<Placed> {
    let mut all: Vec<Placed> = models.iter().flat_map(|model| model.curves()).collect();
    all.sort_by(|a, b| a.name.cmp(&b.name));
    let unite = |same: &[Placed]| {
        let curves: Vec<_> = same.iter().map(|placed| &placed.curve).collect();
        Placed { curve: Curve::common(&curves), ..same[0].clone() }
    };
    all.chunk_by(|a, b| a.name == b.name).map(unite).collect()
}
