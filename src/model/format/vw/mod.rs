//! Reading the model files of Vowpal Wabbit 8 and 9. docs/vw-compatibility.md says what they lack.

mod flags;
mod header;

use self::header::{Header, State};
use crate::learners::linear::{LaneTotals, MAX_WEIGHT, Slot};
use crate::model::Model;
use crate::options::{Bounds, Rule};
use crate::{Error, Result};

/// VW starts with the length of its version, then that text.
pub fn is_vw_file(bytes: &[u8]) -> bool {
    matches!(bytes, [4..=32, 0, 0, 0, b'0'..=b'9', b'.' | b'0'..=b'9', ..])
}

fn damaged(how: &str) -> Error {
    Error::ModelFile(format!("the Vowpal Wabbit model is damaged: {how}"))
}

#[derive(Clone, Copy)]
struct Records<'a> {
    bytes: &'a [u8],
    index_bytes: usize,
    numbers: usize,
}

impl Records<'_> {
    fn each(self) -> impl Iterator<Item = (u64, [f32; 3])> {
        self.bytes.chunks(self.index_bytes + 4 * self.numbers).map(move |record| {
            let (index, numbers) = record.split_at(self.index_bytes);
            let numbers = numbers.as_chunks().0;
            let index = index.iter().rev().fold(0, |index, &byte| index << 8 | u64::from(byte));
            let number = |at: usize| numbers.get(at).map_or(0.0, |own| f32::from_le_bytes(*own));
            (index, std::array::from_fn(number))
        })
    }

    /// There is no count and no checksum, so all that can be checked is that they make sense.
    fn are_sound(self, bits: u32, lanes: usize, rule: &Rule) -> bool {
        let sound = |(index, [weight, second, third]): (u64, [f32; 3])| {
            let in_place =
                index >> bits == 0 && ((index % lanes.next_power_of_two() as u64) as usize) < lanes;
            let state = [if rule.ftrl.is_some() { second.abs() } else { second }, third];
            in_place
                && weight.abs() <= MAX_WEIGHT
                && state.iter().all(|own| (0.0..=f32::MAX).contains(own))
        };
        if !self.bytes.len().is_multiple_of(self.index_bytes + 4 * self.numbers)
            || !self.each().all(sound)
        {
            return false;
        }
        // They rise, except after --sparse_weights.
        let mut indices: Vec<_> = self.each().map(|record| record.0).collect();
        indices.sort_unstable();
        indices.is_sorted_by(|a, b| a < b)
    }
}

fn slot_of(rule: &Rule, numbers: usize, [weight, second, third]: [f32; 3]) -> Slot {
    let (sum, scale) = match numbers {
        3 if rule.ftrl.is_some() => return Slot { weight, sum: third, inverse_scale: second },
        2 if !rule.adaptive => (0.0, second),
        _ => (second, third),
    };
    if !rule.has_scales() {
        return Slot { weight, sum, inverse_scale: 0.0 };
    }
    let inverse_scale = if scale > 0.0 { 1.0 / scale.max(1e-37) } else { 0.0 };
    Slot { weight, sum: (sum * inverse_scale * inverse_scale).min(1e37), inverse_scale }
}

pub fn read(mut bytes: &[u8]) -> Result<Model> {
    let header = Header::read(&mut bytes)?;
    let mut stored = flags::interpret(&header)?;
    let (mut options, lanes) = (stored.options.clone(), stored.options.lanes(stored.classes.len()));
    let state =
        State::read(&mut bytes, header.version, if stored.totals_per_class { lanes } else { 1 })?;
    // The low bits of VW's index number the lane.
    let shift = lanes.next_power_of_two().ilog2();
    options.bits =
        header.bits.checked_sub(shift).ok_or_else(|| damaged("it has more classes than slots"))?;
    options.validate().map_err(|error| {
        Error::ModelFile(format!("this Vowpal Wabbit model cannot be used: {error}"))
    })?;

    let index_bytes = match header.version {
        [8, 2, _] if state.is_some() => 8,
        [8, 3, _] => 8,
        old if old < [8, 2, 0] || header.bits <= 30 => 4,
        _ => 8,
    };
    let rule = &mut options.rule;
    let expected = if rule.ftrl.is_some() {
        3
    } else {
        1 + usize::from(rule.adaptive) + usize::from(rule.normalized)
    };
    // A model saved under -t has only weights, and before 8.8 the mode is not stored.
    let widths: &[usize] = match &state {
        None => &[1],
        Some(_) if header.version < [8, 8, 0] && rule.ftrl.is_none() => &[3, 2, 1],
        Some(_) => &[expected, 1],
    };
    let records = widths.iter().map(|&numbers| Records { bytes, index_bytes, numbers });
    let records = { records }.find(|own| own.are_sound(header.bits, lanes, rule));
    let records = records.ok_or_else(|| damaged("its weights are cut short or make no sense"))?;
    rule.normalized &= records.numbers != 2 || !rule.adaptive;
    if let Some(state) = &state {
        let least = if rule.adaptive || rule.normalized { 0.0 } else { f32::MIN_POSITIVE };
        rule.initial_t = state.initial_t.max(least);
        stored.pending = state.pending.unwrap_or(stored.pending);
    }

    let rule = *rule;
    let mut model = Model::new(options, stored.classes).map_err(|error| match error {
        Error::Options(cause) => damaged(&cause),
        other => other,
    })?;
    model.problem.labels.counters.range = Bounds { low: header.low, high: header.high };
    let [threshold, factor] = stored.pending;
    let pending = LaneTotals { norm: 0.0, importance: 0.0, threshold, factor };
    let mut all_slots = records.each().map(|own| slot_of(&rule, records.numbers, own.1));
    let plain = all_slots.all(|own| own.inverse_scale == f32::from(own.sum > 0.0));
    let (online, problem) = model.online_mut()?;
    let mut records_left = records.each().peekable();
    while let Some(&(first, _)) = records_left.peek() {
        let mut slots = online.read_slot(problem, (first >> shift) as u32);
        while let Some((index, numbers)) =
            records_left.next_if(|own| own.0 >> shift == first >> shift)
        {
            let slot = slot_of(&rule, records.numbers, numbers);
            slots[(index - (first >> shift << shift)) as usize] =
                Slot { weight: pending.effective(slot.weight), ..slot };
        }
        online.write_slot(problem, (first >> shift) as u32, &slots, plain)?;
    }

    let has_state =
        state.is_some() && (records.numbers > 1 || expected == 1 || header.version < [8, 8, 0]);
    if let Some(state) = state.filter(|_| has_state) {
        for (lane, (norm, importance)) in state.totals.into_iter().enumerate() {
            online.set_totals(lane, LaneTotals { norm, importance, threshold: 0.0, factor: 1.0 });
        }
        let counters = &mut model.problem.labels.counters;
        (counters.examples, counters.importance) =
            (state.examples, (state.clock - f64::from(rule.initial_t)).max(0.0));
        model.statistics.examples = state.examples;
    }
    let notes =
        serde_json::json!({"has_state": has_state, "numbering_known": stored.numbering_known});
    model.metadata = serde_json::json!({"form": stored.form, "from_vw": notes}).to_string();
    Ok(model)
}
