//! The online learner's weights, pruned and in 8 bits, in a model that only predicts.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;
use std::sync::Arc;

use arrow_buffer::Buffer;

use super::predict::add_to_scores;
use super::{Online, Slot};
use crate::Result;
use crate::bytes::{take_floats, write_floats};
use crate::example::{Batch, CONSTANT, DenseColumns};
use crate::learners::network::{CompactNetwork, Network};
use crate::learners::{Predictor, Pruning, Scores, StoredForm, Tables};
use crate::math::clip;
use crate::memory::ensure_available;
use crate::options::Rule;
use crate::pruned::{OUTPUTS, Pruned, WideCandidates, WideTable};
use crate::reductions::{Problem, Wanted};

/// Dropping this share of the squared importances hardly changes the answers.
const USUAL_SHARE: f64 = 0.02;
/// Without optimiser state, nothing tells which features are frequent or large. The first rows
/// of an index are those that most examples have, so they are then dropped last.
const FIRST_ROWS: u32 = 256;

pub struct Compact {
    /// The constant feature's slot. Its weights keep their precision, since they may dwarf all others.
    constant: u32,
    biases: Vec<f32>,
    linear: WideTable,
    hidden: Option<CompactNetwork>,
    /// The same weights as floats, if they are mostly those of dense columns. Such a model is small
    /// either way, and is scored far faster like this.
    unpacked: Option<Online>,
}

impl Predictor for Compact {
    fn scores(&self, problem: &Problem, batch: &Batch, wanted: Wanted) -> Result<Scores> {
        if let Some(unpacked) = &self.unpacked {
            return unpacked.scores(problem, batch, wanted);
        }
        let (mut scores, mut entries) = (Vec::new(), Vec::new());
        let slot = |hash| problem.options.slot(hash);
        add_to_scores(problem, batch, &mut scores, |parts, scores| {
            entries.clear();
            for own in parts {
                entries.extend(batch.features(own).map(|(hash, value)| (slot(hash), value)));
            }
            let constant: f32 =
                entries.iter().filter(|own| own.0 == self.constant).map(|own| own.1).sum();
            for (score, bias) in scores.iter_mut().zip(&self.biases) {
                *score = clip(*score + constant * bias, f32::MIN, f32::MAX);
            }
            self.linear.add_scores(&entries, scores);
            self.hidden.iter().for_each(|hidden| hidden.add_scores(&mut entries, scores));
        });
        Ok(Scores::Dense(scores))
    }

    fn weights(&self, _: &Problem, slot: u32, lanes: Range<usize>) -> Vec<f32> {
        if slot == self.constant {
            self.biases[lanes].to_vec()
        } else {
            self.linear.weights(slot, lanes)
        }
    }

    fn slots(&self, _: &Problem) -> Result<Vec<u32>> {
        let mut slots = vec![self.constant];
        self.linear.0.iter().for_each(|table| table.each(|slot, _| slots.push(slot)));
        slots.sort_unstable();
        slots.dedup();
        Ok(slots)
    }

    fn write(&self, problem: &Problem, _: &StoredForm, out: &mut dyn Write) -> io::Result<()> {
        self.hidden.iter().try_for_each(|own| own.network.write([1, problem.lanes()], out))?;
        write_floats(out, &self.biases)?;
        self.linear.write(out)?;
        self.hidden.iter().try_for_each(|own| own.write_tables(out))
    }

    fn stored_form(&self, _: &Problem) -> Result<StoredForm> {
        Ok(StoredForm { is_compact: true, ..StoredForm::default() })
    }

    fn dense_columns(&self) -> Option<&DenseColumns> {
        self.unpacked.as_ref()?.dense_columns()
    }

    fn expect_dense(&mut self, problem: &Problem, dense: DenseColumns) -> Result<()> {
        let (mut slots, lanes) = (self.slots(problem)?, problem.lanes());
        self.hidden.iter().for_each(|hidden| hidden.scales.0[0].each(|slot, _| slots.push(slot)));
        slots.extend(dense.slots());
        slots.sort_unstable();
        slots.dedup();
        if slots.len() > 2 * dense.slots().len() {
            return Ok(());
        }
        let mut online = Online::new(problem, Some(Arc::new(dense)))?;
        for slot in slots {
            let weights = self.weights(problem, slot, 0..lanes).into_iter();
            let states: Vec<_> = weights.map(|weight| Slot { weight, ..Slot::default() }).collect();
            let row = online.write_slot(problem, slot, &states, true)?;
            if let Some((network, hidden)) = online.network.as_mut().zip(self.hidden.as_ref()) {
                hidden.unpack(slot, network.inputs.row_mut(row));
            }
        }
        if let Some((network, hidden)) = online.network.as_mut().zip(self.hidden.as_ref()) {
            network.copy_outputs(&hidden.network, lanes);
        }
        self.unpacked = Some(online);
        Ok(())
    }

    fn unit_inputs(&self, slot: u32, value: f32) -> (f32, Cow<'_, [f32]>) {
        let Some(hidden) = &self.hidden else { return Default::default() };
        (hidden.clipped(slot, value), hidden.inputs.weights(slot, 0..hidden.network.units()).into())
    }

    fn unit_weights(&self, lane: usize) -> &[f32] {
        self.hidden.as_ref().map_or(&[], |own| own.network.outputs.row(lane).1)
    }

    fn why_fixed(&self) -> &'static str {
        "a compact model only predicts: its optimiser state and small weights are gone, so it cannot \
         learn further or merge; use the whole model that it was made from"
    }
}

impl Compact {
    /// Reads the end of `file`; `None` if the bytes make no sense.
    pub fn read(problem: &Problem, file: &Buffer, bytes: &mut &[u8]) -> Result<Option<Self>> {
        let (options, lanes) = (&problem.options, problem.lanes());
        let mut network =
            options.network.map(|own| Network::new(own.hidden as usize, lanes)).transpose()?;
        let read = || {
            network.iter_mut().try_for_each(|own| own.read([1, lanes], bytes))?;
            let (biases, linear) =
                (take_floats(bytes, lanes)?, WideTable::read(file, bytes, lanes)?);
            let hidden = match network {
                Some(network) => Some(CompactNetwork::read_tables(network, file, bytes)?),
                None => None,
            };
            Some(Self { constant: options.slot(CONSTANT), biases, linear, hidden, unpacked: None })
        };
        Ok(read())
    }
}

impl Online {
    pub(super) fn for_pruning(&self, problem: &Problem) -> Result<Pruning<'_>> {
        let (options, lanes) = (&problem.options, problem.lanes());
        let (constant, places) = (options.slot(CONSTANT), self.places()?);
        let units = self.network.as_ref().map_or(0, Network::units);
        ensure_available(size_of::<[f32; 2]>() * places.len() * (lanes.min(OUTPUTS) + units))?;
        let totals: Vec<_> = (0..lanes).map(|lane| self.totals(lane)).collect();
        let (mut linear, mut slots, mut weights) =
            (WideCandidates::new(lanes, options.bits), vec![Slot::default(); lanes], Vec::new());
        for place in places.into_iter().filter(|place| place.slot != constant) {
            self.weights.read(&options.rule, place, 0, &mut slots);
            weights.clear();
            weights.extend(
                slots.iter().zip(&totals).map(|(own, totals)| totals.effective(own.weight)),
            );
            linear.push(place.slot, priority(&options.rule, &slots, place.row), &weights);
        }
        let all_slots = self.index.slots()?;
        let hidden = self.network.as_ref().map(|own| own.candidates(&all_slots, options.bits));
        let [inputs, scales] = hidden.map(|both| both.map(|own| own.0)).unwrap_or_default();
        let biases = self.weights(problem, constant, 0..lanes);
        let build = move |tables: Tables<Pruned>| -> Result<Box<dyn Predictor>> {
            let [linear, inputs, scales] = tables.map(WideTable);
            let network = self.network.as_ref().map(|own| own.without_inputs(lanes)).transpose()?;
            let hidden = network.map(|network| CompactNetwork { network, inputs, scales });
            Ok(Box::new(Compact {
                constant,
                biases: biases.clone(),
                linear,
                hidden,
                unpacked: None,
            }))
        };
        let tables = [linear.0, inputs, scales];
        Ok(Pruning { tables, usual_share: USUAL_SHARE, build: Box::new(build) })
    }
}

/// scale × (Σ gradient²)^¼, where the scale is the feature's largest magnitude. The sum grows with
/// the number of examples that have the feature.
fn priority(rule: &Rule, slots: &[Slot], row: u32) -> f32 {
    let sum: f32 = slots.iter().map(|slot| slot.sum).sum();
    let inverses = slots.iter().map(|slot| slot.inverse_scale);
    let scales = inverses.filter(|&inverse| rule.has_scales() && inverse > 0.0);
    let scale = 1.0 / scales.reduce(f32::min).unwrap_or(1.0);
    match sum > 0.0 {
        true => scale * sum.sqrt().sqrt(),
        false if row == 0 => scale,
        false if row <= FIRST_ROWS => f32::INFINITY,
        false => scale / (row as f32).sqrt().sqrt(),
    }
}
