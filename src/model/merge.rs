//! Combining models that were trained apart from a common base.
//!
//! Each weight becomes a mean of the parts' weights, and the squared gradients that the parts added
//! are summed. Totals would count the base once per part.

use serde_json::Value;

use super::curves::{Purpose, common_curves};
use super::merge_network::{NO_BASE, merge_networks};
use super::units::common_unit;
use super::{Calibration, Model, Priors, Statistics};
use crate::error::require;
use crate::example::{ClassName, Classes, LabelKind, Policy};
use crate::learner::{LaneTotals, MAX_WEIGHT, Rule, Slot};
use crate::memory::Pages;
use crate::options::{Options, as_tree};
use crate::reductions::Counters;
use crate::{Error, Result};

const NO_FTRL: &str = "cannot merge models trained with FTRL, whose weights follow from the whole \
    order of their examples; train one model on all the data, or leave FTRL out";

/// What gives a part its share in a weight that it changed.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Say {
    /// The squared gradients that it added, which serves parts that learned different things.
    Gradients,
    /// The importance that it learned. A part that met a rare label has larger gradients, so over
    /// many merges these would make that label seem more common than it is.
    Importance,
}

/// The model that an increment started from.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Base {
    /// The examples that it had learned.
    pub examples: u64,
    /// A checksum of its learners. Format version 1 had none.
    pub fingerprint: Option<u32>,
}

/// The name and values of the first field in which two JSON documents differ.
pub(super) fn difference(a: &Value, b: &Value) -> Option<(String, Value, Value)> {
    match (a, b) {
        _ if a == b => None,
        (Value::Object(a), Value::Object(b)) if a.keys().eq(b.keys()) => {
            a.iter().find_map(|(key, value)| {
                let (name, old, new) = difference(value, &b[key])?;
                let is_variant = ["letters", "names", ""].contains(&name.as_str());
                Some((if is_variant { key.clone() } else { name }, old, new))
            })
        }
        _ => Some((String::new(), a.clone(), b.clone())),
    }
}

fn check_alike(first: &Model, other: &Model) -> Result<()> {
    first.require_online().and(other.require_online())?;
    require(first.options.rule.ftrl.or(other.options.rule.ftrl).is_none(), || NO_FTRL.into())?;
    let reads_columns =
        |model: &Model| model.layout.as_ref().is_some_and(|own| !own.columns().is_empty());
    let described = |model: &Model| {
        // Parts may well sample and shuffle differently.
        let mut options = Options { seed: 0, ..model.options.clone() };
        options.rule.average = false;
        if !(reads_columns(first) && reads_columns(other)) {
            options.features = options.features.for_text_alone();
        }
        as_tree(&options)
    };
    if let Some((name, a, b)) = difference(&described(first), &described(other)) {
        return Err(Error::Options(format!(
            "cannot merge models that differ in {name}: {a} and {b}"
        )));
    }
    Ok(())
}

/// The classes of all models: those of the first, then newcomers.
fn united_classes(models: &[&Model]) -> Result<Classes> {
    let all = || models.iter().map(|model| &model.labels.classes);
    let settled = all().find(|classes| classes.policy() != Policy::Numbered);
    let mut united = settled.unwrap_or(&models[0].labels.classes).clone();
    let most = if models[0].options.shape().label == LabelKind::Binary { 2 } else { usize::MAX };
    let refuse =
        |cause| Error::Options(format!("cannot merge models that differ in classes: {cause}"));
    for classes in all() {
        let closed = classes.policy() != Policy::Open;
        // The last class of an unsettled numbering goes by either name.
        let named = classes.len() - usize::from(classes.policy() == Policy::Numbered);
        for name in &classes.names()[..named] {
            if united.position(name).is_none() {
                united.admit(name, most).map_err(refuse)?;
            }
        }
        if closed && classes.len() != united.len() {
            return Err(refuse(format!("{} and {} of them", classes.len(), united.len())));
        }
    }
    Ok(united)
}

/// A model seen through the lanes of the merged one.
pub(super) struct View<'a> {
    pub model: &'a Model,
    /// The model's lane for each merged lane.
    pub lanes: Vec<Option<usize>>,
    /// -1 if a binary model has its two classes the other way round.
    pub sign: f32,
    /// The importance learned since the base.
    pub effort: f64,
    own: Vec<Slot>,
}

impl<'a> View<'a> {
    fn new(model: &'a Model, merged: &Model, base_importance: f64) -> Self {
        let (classes, members) = (&model.labels.classes, merged.options.members());
        let names = merged.labels.classes.names();
        let position = |name: &ClassName| match classes.policy() {
            Policy::Numbered => classes.position(name).or(Some(classes.len() - 1)),
            _ => classes.position(name),
        };
        let lane = |lane: usize| match merged.options.shape().label.is_per_class() {
            true => position(&names[lane / members]).map(|own| own * members + lane % members),
            false => Some(lane),
        };
        let flipped = merged.options.shape().label == LabelKind::Binary
            && classes.names().first().is_some_and(|first| first != &names[0]);
        Self {
            model,
            lanes: (0..merged.lanes()).map(lane).collect(),
            sign: if flipped { -1.0 } else { 1.0 },
            effort: (model.labels.counters.importance - base_importance).max(0.0),
            own: vec![Slot::default(); model.lanes()],
        }
    }

    fn totals(&self, lane: usize) -> Option<LaneTotals> {
        self.lanes[lane].map(|own| self.model.weights.totals(own))
    }

    /// Reads the row of `slot`, and gives its number if the model has one.
    fn seek(&mut self, slot: u32) -> Option<usize> {
        let row = self.model.index.row(slot);
        if row > 0 {
            self.model.weights.read_row(&self.model.options.rule, row, &mut self.own);
        }
        (row > 0).then_some(row)
    }

    fn slot(&self, lane: usize) -> Option<Slot> {
        self.lanes[lane]
            .map(|own| Slot { weight: self.sign * self.own[own].weight, ..self.own[own] })
    }
}

/// Merges `parts`, which all started as `base`, or from nothing.
pub fn merge(parts: &[&Model], base: Option<&Model>, say: Say) -> Result<Model> {
    require(!parts.is_empty(), || "merging needs at least one model".into())?;
    let all: Vec<&Model> = base.into_iter().chain(parts.iter().copied()).collect();
    all.iter().try_for_each(|model| check_alike(all[0], model))?;
    let started_at = base.map_or(0, |base| base.labels.counters.examples);
    require(all[0].options.network.is_none() || started_at > 0 || parts.len() == 1, || {
        NO_BASE.into()
    })?;
    let fingerprint = base
        .filter(|_| parts.iter().any(|part| part.is_increment()))
        .map(Model::fingerprint)
        .transpose()?;
    for part in parts {
        let fits = match (part.increment_of, base) {
            (Some(own), _) => {
                own.examples == started_at
                    && (started_at == 0
                        || own.fingerprint.is_none()
                        || own.fingerprint == fingerprint)
            }
            // Rows are numbered by first use, so a model has its base's slots first.
            (None, Some(base)) => {
                part.labels.counters.examples >= started_at
                    && part.index.slots()?.starts_with(&base.index.slots()?)
            }
            (None, None) => true,
        };
        require(fits, || "cannot merge: base is not the model that these started from".into())?;
    }
    // Where the base has other curves or units, the parts have revised them since.
    let (curves, unit) = (common_curves(parts)?, common_unit(parts));
    let in_common_terms = |model: &&Model| {
        let unit = unit.filter(|&unit| Some(unit) != model.labels.counters.target_unit);
        if unit.is_none() && model.other_curves(&curves).is_empty() {
            return Ok(None);
        }
        let mut copy = model.try_clone()?;
        copy.set_curves(&curves, Purpose::Merging)?;
        unit.map_or(Ok(()), |unit| copy.set_target_unit(unit)).map(|()| Some(copy))
    };
    let copies = all.iter().map(in_common_terms).collect::<Result<Vec<_>>>()?;
    let all: Vec<_> =
        copies.iter().zip(all).map(|(new, old)| new.as_ref().unwrap_or(old)).collect();
    let (base, parts) = all.split_at(usize::from(base.is_some()));
    combine(parts, base.first().copied(), say)
}

fn combine(parts: &[&Model], base: Option<&Model>, say: Say) -> Result<Model> {
    let all: Vec<&Model> = base.into_iter().chain(parts.iter().copied()).collect();
    let template = all.iter().find(|model| model.layout.is_some()).unwrap_or(&all[0]);
    let options = Options { features: template.options.features.clone(), ..all[0].options.clone() };
    let mut merged = Model::new(options, united_classes(&all)?)?;
    merged.metadata.clone_from(&parts[0].metadata);
    for layout in all.iter().filter_map(|model| model.layout.as_ref()) {
        merged.layout.get_or_insert_with(|| layout.clone()).unite(layout)?;
    }
    if merged.layout == parts[0].layout {
        merged.sketches.clone_from(&parts[0].sketches);
    }
    let nothing = Model::new(merged.options.clone(), merged.labels.classes.clone())?;
    let base = base.unwrap_or(&nothing);
    let mut origin = View::new(base, &merged, 0.0);
    let importance = base.labels.counters.importance;
    let mut views: Vec<View> =
        parts.iter().map(|part| View::new(part, &merged, importance)).collect();
    merged.labels.counters = merge_counters(&origin, &views);
    merged.statistics = merge_statistics(&base.statistics, parts, &merged.labels.classes);
    let frames: Vec<LaneTotals> =
        (0..merged.lanes()).map(|lane| merge_totals(&origin, &views, lane)).collect();
    frames.iter().enumerate().for_each(|(lane, &totals)| merged.weights.set_totals(lane, totals));

    let rule = merged.options.rule;
    let is_penalised = rule.is_penalised();
    for model in &all {
        let slots = model.index.slots()?;
        merged.index.insert(&slots[1..], &mut Pages::zeroed(slots.len() - 1)?)?;
    }
    merged.make_room(
        all.iter().all(|model| model.weights.scales_are_implied(&rule, model.index.rows())),
    )?;
    let (mut slots, mut having, mut changes) =
        (vec![Slot::default(); merged.lanes()], Vec::new(), Vec::new());
    for (row, &slot) in merged.index.slots()?.iter().enumerate().skip(1) {
        let mut seek = |view: &mut View| {
            let found = view.seek(slot);
            found
                .inspect(|&own| merged.names.add_packed(row, view.model.names.packed(own)))
                .is_some()
        };
        let in_base = seek(&mut origin);
        having.clear();
        having.extend((0..views.len()).filter(|&part| seek(&mut views[part])));
        for (lane, merged) in slots.iter_mut().enumerate() {
            let before = origin.slot(lane).filter(|_| in_base).unwrap_or_default();
            changes.clear();
            for view in having.iter().map(|&part| &views[part]) {
                let Some(mut slot) = view.slot(lane).filter(|slot| *slot != before) else {
                    continue;
                };
                if is_penalised && let Some(own) = view.totals(lane) {
                    slot.weight = reframe(slot.weight, &own, &frames[lane]);
                }
                changes.push((slot, view.effort));
            }
            *merged = match changes[..] {
                [] => before,
                _ => merge_slot(&rule, say, before, &changes),
            };
        }
        merged.weights.write_row(row, &slots);
    }
    merge_networks(&mut merged, say, &origin, &views)?;
    Ok(merged)
}

/// `base` plus what each part added to it; exact for a single part.
pub(super) fn add_increments(base: f64, parts: impl Iterator<Item = f64>) -> f64 {
    parts.fold(base, |sum, part| if sum == base { part } else { sum + (part - base) })
}

fn merge_counters(origin: &View, views: &[View]) -> Counters {
    let counters = |view: &View| view.model.labels.counters;
    let sum = |field: fn(Counters) -> f64| {
        add_increments(field(counters(origin)), views.iter().map(|view| field(counters(view))))
    };
    let mut merged = Counters {
        examples: sum(|c| c.examples as f64) as u64,
        importance: sum(|c| c.importance),
        cost_spread: sum(|c| c.cost_spread),
        cost_size: sum(|c| c.cost_size),
        ..Counters::default()
    };
    merged.rate_factor =
        views.iter().map(|view| counters(view).rate_factor).fold(f32::MAX, f32::min);
    merged.weight_unit =
        views.iter().filter_map(|view| counters(view).weight_unit).reduce(f32::max);
    merged.target_unit = counters(&views[0]).target_unit;
    for view in views.iter().chain([origin]) {
        let range = counters(view).range;
        [range.low, range.high].into_iter().for_each(|end| merged.range.widen(view.sign * end));
    }
    merged
}

fn merge_statistics(base: &Statistics, parts: &[&Model], classes: &Classes) -> Statistics {
    let sum = |field: &dyn Fn(&Statistics) -> f64| {
        add_increments(field(base), parts.iter().map(|part| field(&part.statistics)))
    };
    let aligned = |part: &&Model| {
        let mut calibration = part.statistics.calibration.clone();
        if let Some(histogram) = &mut calibration.histogram {
            histogram.align(classes.names().iter().map(|name| part.labels.classes.position(name)));
        }
        calibration
    };
    let calibrations: Vec<_> = parts.iter().map(aligned).collect();
    let prior = |(position, name): (usize, &ClassName)| {
        let of = |own: &Statistics, position: Option<usize>, column: usize| {
            let found = own.priors.as_ref().zip(position).and_then(|(own, at)| own.classes.get(at));
            found.map_or(0.0, |counts| counts[column])
        };
        [0, 1].map(|column| {
            let own =
                |part: &&Model| of(&part.statistics, part.labels.classes.position(name), column);
            add_increments(of(base, Some(position), column), parts.iter().map(own))
        })
    };
    let priors = || Priors { classes: classes.names().iter().enumerate().map(prior).collect() };
    Statistics {
        priors: parts.iter().all(|part| part.statistics.priors.is_some()).then(priors),
        loss: sum(&|r| r.loss),
        importance: sum(&|r| r.importance),
        examples: sum(&|r| r.examples as f64) as u64,
        skipped: sum(&|r| r.skipped as f64) as u64,
        calibration: Calibration::merged(&base.calibration, &calibrations, |base, parts| {
            add_increments(base, parts.into_iter())
        }),
    }
}

/// Normaliser sums add up. Penalties owed are averaged, as the weights that owe them are.
fn merge_totals(origin: &View, views: &[View], lane: usize) -> LaneTotals {
    let fresh = LaneTotals { norm: 0.0, importance: 0.0, threshold: 0.0, factor: 1.0 };
    let before = origin.totals(lane).unwrap_or(fresh);
    let known: Vec<_> =
        views.iter().filter_map(|view| Some((view.totals(lane)?, view.effort))).collect();
    let effort: f64 = known.iter().map(|(_, effort)| effort).sum();
    let mean = |field: fn(&LaneTotals) -> f64| {
        known.iter().map(|(t, own)| field(t) * own / effort).sum::<f64>()
    };
    let (threshold, factor) = match known[..] {
        [(only, _)] => (only.threshold, only.factor),
        _ if effort > 0.0 => (mean(|t| t.threshold), mean(|t| t.factor.ln()).exp()),
        _ => (before.threshold, before.factor),
    };
    let sum = |field: fn(&LaneTotals) -> f64| {
        add_increments(
            field(&before),
            known.iter().map(|(totals, _)| field(totals).max(field(&before))),
        )
    };
    LaneTotals { norm: sum(|t| t.norm), importance: sum(|t| t.importance), threshold, factor }
}

/// The stored weight that has the same effect under other penalties owed. A weight that the l1
/// threshold hides stays hidden by the same share.
fn reframe(weight: f32, from: &LaneTotals, to: &LaneTotals) -> f32 {
    if (from.threshold, from.factor) == (to.threshold, to.factor) || weight == 0.0 {
        return weight;
    }
    let size = f64::from(weight.abs());
    let hidden = if size < from.threshold { size / from.threshold } else { 1.0 };
    let size = (size - from.threshold).max(0.0) * from.factor / to.factor + hidden * to.threshold;
    (size.min(f64::from(MAX_WEIGHT)) as f32).copysign(weight)
}

/// Merges one slot of one learner. `changes` has each part that changed it, with its effort.
fn merge_slot(rule: &Rule, say: Say, before: Slot, changes: &[(Slot, f64)]) -> Slot {
    if let [(only, _)] = changes {
        return *only;
    }
    let scales =
        changes.iter().map(|(slot, _)| slot.inverse_scale).filter(|&inverse| inverse > 0.0);
    let inverse_scale = scales.reduce(f32::min).unwrap_or(0.0);
    // Each slot as the update rule would leave it on meeting the largest scale.
    let rescaled = |slot: &Slot| {
        let (weight, sum) = (f64::from(slot.weight), f64::from(slot.sum));
        if slot.inverse_scale == inverse_scale || slot.inverse_scale == 0.0 {
            return (weight, sum);
        }
        let ratio = f64::from(inverse_scale) / f64::from(slot.inverse_scale);
        (weight * ratio.powf(f64::from(rule.scale_power())), sum * ratio * ratio)
    };
    let unit = if rule.normalized { f64::from(inverse_scale).powi(2) } else { 1.0 };
    let start =
        if before.sum > 0.0 { rescaled(&before).1 } else { f64::from(rule.initial_t) * unit };
    let added = |slot: &Slot| if rule.adaptive { (rescaled(slot).1 - start).max(0.0) } else { 0.0 };
    let all_added: f64 = changes.iter().map(|(slot, _)| added(slot)).sum();
    let say = |(slot, effort): &(Slot, f64)| {
        if say == Say::Gradients && all_added > 0.0 { added(slot) } else { effort.max(1e-30) }
    };
    let weighted: f64 = changes.iter().map(|change| say(change) * rescaled(&change.0).0).sum();
    let has_sum = changes.iter().any(|(slot, _)| slot.sum > 0.0);
    Slot {
        weight: (weighted / changes.iter().map(say).sum::<f64>()) as f32,
        sum: if has_sum { (start + all_added).clamp(1e-27, 1e37) as f32 } else { 0.0 },
        inverse_scale,
    }
}

impl Model {
    /// A checksum of its slots and weights that does not depend on the order of rows or classes.
    fn fingerprint(&self) -> Result<u32> {
        let (mut slots, mut sum) = (vec![Slot::default(); self.lanes()], 0u64);
        for (row, &slot) in self.index.slots()?.iter().enumerate().skip(1) {
            self.weights.read_row(&self.options.rule, row, &mut slots);
            let weights: u64 =
                slots.iter().map(|slot| u64::from(slot.weight.abs().to_bits())).sum();
            sum = sum.wrapping_add(crate::random::mix(u64::from(slot) << 32 ^ weights));
        }
        Ok(sum as u32)
    }

    /// The same model in fewer slots. Features that come to share one have their weights added.
    pub fn with_fewer_bits(&self, bits: u32) -> Result<Self> {
        check_alike(self, self)?;
        require(self.options.network.is_none(), || NO_BASE.into())?;
        require(bits <= self.options.bits && !self.is_increment(), || {
            "these bits cannot be reduced".into()
        })?;
        let (mut narrow, rule) =
            (self.without_rows(Options { bits, ..self.options.clone() })?, &self.options.rule);
        let all_ones = self.weights.scales_are_implied(rule, self.index.rows());
        let (mut own, mut sums) =
            (vec![Slot::default(); self.lanes()], vec![Slot::default(); self.lanes()]);
        for (row, &slot) in self.index.slots()?.iter().enumerate().skip(1) {
            let shared = narrow.index.insert_slot(narrow.index.slot(slot))?;
            narrow.make_room(all_ones)?;
            self.weights.read_row(rule, row, &mut own);
            narrow.weights.read_row(rule, shared, &mut sums);
            for (sum, own) in sums.iter_mut().zip(&own).filter(|(_, own)| **own != Slot::default())
            {
                // Each is as if learned from nothing, so their gradients add up.
                let both = [(*sum, 1.0), (*own, 1.0)];
                let joined = merge_slot(
                    rule,
                    Say::Gradients,
                    Slot::default(),
                    &both[usize::from(*sum == Slot::default())..],
                );
                *sum = Slot {
                    weight: (sum.weight + own.weight).clamp(-MAX_WEIGHT, MAX_WEIGHT),
                    ..joined
                };
            }
            narrow.weights.write_row(shared, &sums);
            narrow.names.add_packed(shared, self.names.packed(row));
        }
        narrow.sketches.clone_from(&self.sketches);
        Ok(narrow)
    }

    /// All of it but its rows, under other options.
    pub(super) fn without_rows(&self, options: Options) -> Result<Self> {
        let mut other = Self::new(options, self.labels.classes.clone())?;
        (other.layout, other.statistics) = (self.layout.clone(), self.statistics.clone());
        (other.labels.counters, other.metadata) = (self.labels.counters, self.metadata.clone());
        (0..self.lanes())
            .for_each(|lane| other.weights.set_totals(lane, self.weights.totals(lane)));
        other.copy_hidden_outputs(self);
        Ok(other)
    }

    /// This model with only the rows that differ from `base`. It serves [`merge`] alone.
    pub fn increment(&self, base: &Self) -> Result<Self> {
        check_alike(self, base)?;
        let mut increment = self.without_rows(self.options.clone())?;
        increment.sketches.clone_from(&self.sketches);
        increment.increment_of = Some(Base {
            examples: base.labels.counters.examples,
            fingerprint: Some(base.fingerprint()?),
        });

        let rule = &self.options.rule;
        let all_ones = self.weights.scales_are_implied(rule, self.index.rows());
        let (mut origin, mut slots) =
            (View::new(base, self, 0.0), vec![Slot::default(); self.lanes()]);
        for (row, &slot) in self.index.slots()?.iter().enumerate().skip(1) {
            self.weights.read_row(rule, row, &mut slots);
            let unchanged = origin.seek(slot).is_some_and(|old| {
                let same =
                    |(lane, slot): (usize, &Slot)| origin.slot(lane).unwrap_or_default() == *slot;
                base.names.packed(old) == self.names.packed(row)
                    && base.hidden_row(old) == self.hidden_row(row)
                    && slots.iter().enumerate().all(same)
            });
            if !unchanged {
                let new = increment.index.insert_slot(slot)?;
                increment.make_room(all_ones)?;
                increment.weights.write_row(new, &slots);
                if let Some((network, own)) =
                    increment.weights.network_mut().zip(self.hidden_row(row))
                {
                    network.inputs.set_row(new, own);
                }
                increment.names.add_packed(new, self.names.packed(row));
            }
        }
        Ok(increment)
    }
}
