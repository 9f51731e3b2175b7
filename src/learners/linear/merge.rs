//! Combining linear weights that were trained apart from a common base.
//!
//! Each weight becomes a weighted mean of the parts' weights. The squared gradients that the parts
//! added to the base's are summed; summing their totals would count the base once per part.

use super::{LaneTotals, MAX_WEIGHT, Online, Place, SUMS, Slot};
use crate::Result;
use crate::error::require;
use crate::learners::network::{self, NO_BASE};
use crate::learners::{Alignment, Index, MergeWeighting, Predictor, add_increments};
use crate::memory::Pages;
use crate::options::Rule;
use crate::reductions::Problem;

const NO_FTRL: &str = "cannot merge models trained with FTRL, whose weights follow from the whole \
    order of their examples; train one model on all the data, or leave FTRL out";
/// Parts that learned no importance still get a share, so that the shares never sum to 0.
const LEAST_SHARE: f64 = 1e-30;

pub type Part<'a> = (&'a Problem, &'a Online);

/// A part, seen through the lanes of the merged model.
struct View<'a> {
    problem: &'a Problem,
    online: &'a Online,
    alignment: Alignment,
    /// The row that `seek` read last, in the part's own lanes.
    row: Vec<Slot>,
}

impl<'a> View<'a> {
    fn new((problem, online): Part<'a>, base: &Problem, merged: &Problem) -> Self {
        let (alignment, row) =
            (Alignment::new(problem, base, merged), vec![Slot::default(); problem.lanes()]);
        Self { problem, online, alignment, row }
    }

    fn totals(&self, lane: usize) -> Option<LaneTotals> {
        self.alignment.lanes[lane].map(|own| self.online.weights.totals(own))
    }

    /// Reads the lanes of another model's slot, and returns its own place if it has learned it.
    fn seek(&mut self, Place { slot, later, .. }: Place) -> Option<Place> {
        let place = Place { later, ..self.online.place(slot) };
        self.online.weights.read(&self.problem.options.rule, place, 0, &mut self.row);
        (place.row > 0 || self.row.iter().any(|own| *own != Slot::default())).then_some(place)
    }

    fn slot(&self, lane: usize) -> Option<Slot> {
        let own = self.row[self.alignment.lanes[lane]?];
        Some(Slot { weight: self.alignment.sign * own.weight, ..own })
    }

    fn hidden_layer(&self) -> Option<network::Part<'_>> {
        Some(network::Part {
            network: self.online.network.as_ref()?,
            index: &self.online.index,
            alignment: &self.alignment,
        })
    }
}

impl Online {
    /// Merges `parts`, which all started as `base`, into the learner of `problem`.
    pub fn merged(
        problem: &Problem,
        base: Part,
        parts: &[Part],
        weighting: MergeWeighting,
    ) -> Result<Self> {
        let (mut merged, rule) = (Self::new(problem, None)?, &problem.options.rule);
        require(rule.ftrl.is_none(), || NO_FTRL.into())?;
        let has_base = base.0.labels.counters.examples > 0 || parts.len() == 1;
        require(merged.network.is_none() || has_base, || NO_BASE.into())?;
        let mut origin = View::new(base, base.0, problem);
        let mut views: Vec<_> =
            parts.iter().map(|&part| View::new(part, base.0, problem)).collect();
        let totals: Vec<_> =
            (0..problem.lanes()).map(|lane| merge_totals(&origin, &views, lane)).collect();
        totals.iter().enumerate().for_each(|(lane, &own)| merged.weights.set_totals(lane, own));
        let united = merged.add_slots_of(problem, [base].iter().chain(parts))?;
        let (mut slots, mut having, mut changes) =
            (vec![Slot::default(); problem.lanes()], Vec::new(), Vec::new());
        for place @ Place { slot, .. } in Place::all(&united[1..]) {
            let mut seek = |view: &mut View| {
                merged.names.add_packed(slot, view.online.names.packed(slot));
                view.seek(place).is_some()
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
                    if rule.is_penalised()
                        && let Some(own) = view.totals(lane)
                    {
                        slot.weight = reframe(slot.weight, &own, &totals[lane]);
                    }
                    changes.push((slot, view.alignment.importance));
                }
                *merged = match changes[..] {
                    [] => before,
                    _ => merge_slot(rule, weighting, before, &changes),
                };
            }
            merged.weights.write(rule, place, &slots)?;
        }
        if let (Some(network), Some(origin)) = (&mut merged.network, origin.hidden_layer()) {
            let parts: Vec<_> = views.iter().filter_map(View::hidden_layer).collect();
            network.merge(&united, &origin, &parts, weighting);
        }
        Ok(merged)
    }

    /// The learner of `problem` whose scores are the mean of those of `parts`. They are networks
    /// without penalties, whose units together are its own.
    pub fn joined(problem: &Problem, parts: &[Part]) -> Result<Self> {
        let (mut joined, rule) = (Self::new(problem, None)?, &problem.options.rule);
        let mut views: Vec<_> =
            parts.iter().map(|&part| View::new(part, problem, problem)).collect();
        for lane in 0..problem.lanes() {
            views
                .iter()
                .find_map(|view| view.totals(lane))
                .inspect(|&own| joined.set_totals(lane, own));
        }
        let united = joined.add_slots_of(problem, parts.iter())?;
        let (mut slots, share) = (vec![Slot::default(); problem.lanes()], 1.0 / parts.len() as f32);
        for place in Place::all(&united[1..]) {
            slots.fill(Slot::default());
            for view in &mut views {
                joined.names.add_packed(place.slot, view.online.names.packed(place.slot));
                view.seek(place);
                for (lane, mean) in slots.iter_mut().enumerate() {
                    let own = view.slot(lane).unwrap_or_default();
                    (mean.weight, mean.sum) =
                        (mean.weight + share * own.weight, mean.sum + share * own.sum);
                    let scales = [mean.inverse_scale, own.inverse_scale].into_iter();
                    mean.inverse_scale =
                        scales.filter(|&own| own > 0.0).reduce(f32::min).unwrap_or(0.0);
                }
            }
            joined.weights.write(rule, place, &slots)?;
        }
        let layers: Vec<_> = views.iter().filter_map(View::hidden_layer).collect();
        joined.network.iter_mut().for_each(|network| network.join(&united, &layers));
        Ok(joined)
    }

    /// Gives an empty learner the slots of all these parts, and lists them by row.
    fn add_slots_of<'a>(
        &mut self,
        problem: &Problem,
        parts: impl Iterator<Item = &'a Part<'a>>,
    ) -> Result<Pages<u32>> {
        let (mut all_ones, mut united) = (true, Index::new(problem.options.bits)?);
        for (own, online) in parts {
            let slots = online.slots(own)?;
            united.insert(&slots, &mut Pages::zeroed(slots.len())?)?;
            all_ones &= online.scales_are_implied(&problem.options.rule);
        }
        let united = united.slots()?;
        self.add_slots(problem, &united[1..], all_ones)?;
        Ok(united)
    }

    /// Whether it may have been trained from `base`. It then knows every slot that the base has
    /// learned, and if both number their rows by first use, it has those first.
    pub fn extends(&self, (problem, base): Part) -> Result<bool> {
        if self.weights.has_banks() && base.weights.has_banks() {
            return Ok(self.index.slots()?.starts_with(&base.index.slots()?));
        }
        let (rule, mut slots) = (&problem.options.rule, vec![Slot::default(); problem.lanes()]);
        Ok(base.places()?.into_iter().all(|place| {
            base.weights.read(rule, place, 0, &mut slots);
            // A weight alone may have been shrunk to 0 since.
            slots.iter().all(|own| own.sum == 0.0) || self.knows(rule, place.slot)
        }))
    }

    /// A checksum of its slots and weights that does not depend on the order of rows or classes.
    pub fn fingerprint(&self, problem: &Problem) -> Result<u32> {
        let (mut slots, mut sum) = (vec![Slot::default(); problem.lanes()], 0u64);
        for place @ Place { slot, .. } in self.places()? {
            self.weights.read(&problem.options.rule, place, 0, &mut slots);
            let weights: u64 =
                slots.iter().map(|slot| u64::from(slot.weight.abs().to_bits())).sum();
            sum = sum.wrapping_add(crate::random::mix(u64::from(slot) << 32 ^ weights));
        }
        Ok(sum as u32)
    }

    /// The same weights for a problem with fewer bits. Those that come to share a slot are added.
    pub fn with_fewer_bits(&self, problem: &Problem) -> Result<Self> {
        require(self.network.is_none(), || NO_BASE.into())?;
        let (mut narrow, rule) = (self.without_rows(problem, None)?, &problem.options.rule);
        let all_ones = self.scales_are_implied(rule);
        let (mut own, mut sums) =
            (vec![Slot::default(); problem.lanes()], vec![Slot::default(); problem.lanes()]);
        for place in self.places()? {
            let shared = narrow.place(place.slot);
            self.weights.read(rule, place, 0, &mut own);
            narrow.weights.read(rule, shared, 0, &mut sums);
            for (sum, own) in sums.iter_mut().zip(&own).filter(|(_, own)| **own != Slot::default())
            {
                // The two slots were learned independently, so their squared gradients add up.
                let both = [(*sum, 1.0), (*own, 1.0)];
                let used = &both[usize::from(*sum == Slot::default())..];
                let weight = (sum.weight + own.weight).clamp(-MAX_WEIGHT, MAX_WEIGHT);
                *sum = Slot {
                    weight,
                    ..merge_slot(rule, MergeWeighting::Gradients, Slot::default(), used)
                };
            }
            narrow.write_slot(problem, shared.slot, &sums, all_ones)?;
            narrow.names.add_packed(shared.slot, self.names.packed(place.slot));
        }
        Ok(narrow)
    }

    /// A copy that has only the rows that differ from those of `base`.
    pub fn changes_since(&self, problem: &Problem, base: Part) -> Result<Self> {
        let (mut changes, rule) = (self.without_rows(problem, None)?, &problem.options.rule);
        require(rule.ftrl.is_none(), || NO_FTRL.into())?;
        let all_ones = self.scales_are_implied(rule);
        let (mut origin, mut slots) =
            (View::new(base, base.0, problem), vec![Slot::default(); problem.lanes()]);
        for place @ Place { slot, row, .. } in self.places()? {
            self.weights.read(rule, place, 0, &mut slots);
            let hidden = self.network.as_ref().map(|own| own.inputs.row(row as usize));
            let unchanged = origin.seek(place).is_some_and(|old| {
                let same =
                    |(lane, slot): (usize, &Slot)| origin.slot(lane).unwrap_or_default() == *slot;
                base.1.names.packed(slot) == self.names.packed(slot)
                    && base.1.network.as_ref().map(|own| own.inputs.row(old.row as usize)) == hidden
                    && slots.iter().enumerate().all(same)
            });
            if !unchanged {
                let new = changes.write_slot(problem, slot, &slots, all_ones)?;
                if let Some((network, row)) = changes.network.as_mut().zip(hidden) {
                    network.inputs.set_row(new, row);
                }
                changes.names.add_packed(slot, self.names.packed(slot));
            }
        }
        Ok(changes)
    }
}

/// The normaliser's sums add up. Pending penalties are averaged, as the weights are.
fn merge_totals(origin: &View, views: &[View], lane: usize) -> LaneTotals {
    let fresh = LaneTotals { norm: 0.0, importance: 0.0, threshold: 0.0, factor: 1.0 };
    let before = origin.totals(lane).unwrap_or(fresh);
    let of_part = |view: &View| Some((view.totals(lane)?, view.alignment.importance));
    let known: Vec<_> = views.iter().filter_map(of_part).collect();
    let importance: f64 = known.iter().map(|(_, importance)| importance).sum();
    let mean = |field: fn(&LaneTotals) -> f64| {
        known.iter().map(|(t, own)| field(t) * own / importance).sum::<f64>()
    };
    let (threshold, factor) = match known[..] {
        [(only, _)] => (only.threshold, only.factor),
        _ if importance > 0.0 => (mean(|t| t.threshold), libm::exp(mean(|t| libm::log(t.factor)))),
        _ => (before.threshold, before.factor),
    };
    let sum = |field: fn(&LaneTotals) -> f64| {
        let base = field(&before);
        add_increments(base, known.iter().map(|(totals, _)| field(totals).max(base)))
    };
    LaneTotals { norm: sum(|t| t.norm), importance: sum(|t| t.importance), threshold, factor }
}

/// The stored weight that has the same effect under other pending penalties. A weight below the l1
/// threshold stays at the same fraction of the threshold.
fn reframe(weight: f32, from: &LaneTotals, to: &LaneTotals) -> f32 {
    if (from.threshold, from.factor) == (to.threshold, to.factor) || weight == 0.0 {
        return weight;
    }
    let size = f64::from(weight.abs());
    let hidden = if size < from.threshold { size / from.threshold } else { 1.0 };
    let size = (size - from.threshold).max(0.0) * from.factor / to.factor + hidden * to.threshold;
    (size.min(f64::from(MAX_WEIGHT)) as f32).copysign(weight)
}

/// Merges one slot of one lane. `changes` has each part's version, with the importance it learned.
fn merge_slot(
    rule: &Rule,
    weighting: MergeWeighting,
    before: Slot,
    changes: &[(Slot, f64)],
) -> Slot {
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
        (weight * libm::pow(ratio, rule.scale_power().into()), sum * ratio * ratio)
    };
    let unit = if rule.normalized { f64::from(inverse_scale).powi(2) } else { 1.0 };
    let start =
        if before.sum > 0.0 { rescaled(&before).1 } else { f64::from(rule.initial_t) * unit };
    let added = |slot: &Slot| if rule.adaptive { (rescaled(slot).1 - start).max(0.0) } else { 0.0 };
    let all_added: f64 = changes.iter().map(|(slot, _)| added(slot)).sum();
    let share = |(slot, importance): &(Slot, f64)| {
        if weighting == MergeWeighting::Gradients && all_added > 0.0 {
            added(slot)
        } else {
            importance.max(LEAST_SHARE)
        }
    };
    let weighted: f64 = changes.iter().map(|change| share(change) * rescaled(&change.0).0).sum();
    let has_sum = changes.iter().any(|(slot, _)| slot.sum > 0.0);
    let weight = (weighted / changes.iter().map(share).sum::<f64>()) as f32;
    let sum = if has_sum { (start + all_added).clamp(SUMS.0.into(), SUMS.1.into()) } else { 0.0 };
    Slot { weight, sum: sum as f32, inverse_scale }
}
