//! A model's weights as text, in the form of VW's `--readable_model` and `--invert_hash`.

use std::io::{self, Write};

use super::numbers::push_general;
use super::visible::{push_visible, visible};
use crate::learners::Predictor;
use crate::learners::linear::Slot;
use crate::model::Model;
use crate::options::Rule;

/// VW's number for a learner's slot: learners interleave, padded to a power of two.
pub fn vw_slot(slot: u32, lane: usize, lanes: usize) -> u64 {
    u64::from(slot) * lanes.next_power_of_two() as u64 + lane as u64
}

pub fn shown_weight(model: &Model, slot: u32, weight: f32) -> f32 {
    model.problem.unit().scale * weight + model.offset(slot)
}

/// The sum of squared gradients and the scale, in the feature's own units.
pub fn in_own_units(slot: &Slot, rule: &Rule) -> (f64, f64) {
    let scale = if slot.inverse_scale > 0.0 { 1.0 / f64::from(slot.inverse_scale) } else { 0.0 };
    let sum = match (slot.sum > 0.0, rule.has_scales()) {
        (false, _) => f64::from(rule.initial_t),
        (true, true) => f64::from(slot.sum) * scale * scale,
        (true, false) => f64::from(slot.sum),
    };
    (sum, scale)
}

/// Writes a line per weight: `[name:]slot:weight`, then the optimiser's state if `state`.
/// `flags` is shown as the model's options.
pub fn write_readable(
    model: &Model,
    out: &mut dyn Write,
    flags: &str,
    names: bool,
    state: bool,
) -> io::Result<()> {
    let (rule, lanes) = (&model.options().rule, model.problem.lanes());
    let (online, bounds) = (model.body.online().map_err(io::Error::other)?, model.problem.bounds());
    let bits = model.options().bits + lanes.next_power_of_two().ilog2();
    writeln!(out, "Version {}\nId leveret", env!("CARGO_PKG_VERSION"))?;
    writeln!(out, "Min label:{}\nMax label:{}\nbits:{bits}", bounds.low, bounds.high)?;
    let flags = visible(flags);
    // The three constant lines keep the rows where scripts written for VW expect them.
    writeln!(out, "lda:0\n0 ngram:\n0 skip:\noptions: {flags}\nChecksum: 0\n:{}", u8::from(state))?;
    let (mut slots, mut line) =
        (online.slots(&model.problem).map_err(io::Error::other)?, Vec::new());
    slots.sort_unstable();
    for number in slots {
        for (lane, slot) in online.read_slot(&model.problem, number).iter().enumerate() {
            let weight = shown_weight(model, number, online.totals(lane).effective(slot.weight));
            if weight == 0.0 {
                continue;
            }
            line.clear();
            if let (true, Some(name)) = (names, online.names_of(number).next()) {
                push_visible(&mut line, name);
                if lane > 0 {
                    write!(line, "[{lane}]")?;
                }
                line.push(b':');
            }
            write!(line, "{}:", vw_slot(number, lane, lanes))?;
            push_general(&mut line, f64::from(weight));
            let (sum, scale) = in_own_units(slot, rule);
            let numbers = match rule.ftrl {
                Some(_) => [(true, slot.inverse_scale.into()), (true, sum)],
                None => [(rule.adaptive, sum), (rule.normalized, scale)],
            };
            for (shown, number) in numbers {
                if state && shown {
                    line.push(b' ');
                    push_general(&mut line, number);
                }
            }
            line.push(b'\n');
            out.write_all(&line)?;
        }
    }
    Ok(())
}
