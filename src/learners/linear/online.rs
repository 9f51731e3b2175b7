//! The state of the online learner, and the edits that are made to it between examples.

use super::{LaneTotals, MAX_WEIGHT, Names, Repeats, Shard, Slot, Weights};
use crate::learners::Index;
use crate::learners::network::Network;
use crate::memory::ensure_available;
use crate::options::{Options, Rule};
use crate::reductions::Problem;
use crate::{Error, Result};

/// From this many classes on, a model that runs out of memory is better off as a label tree.
const MANY_CLASSES: usize = 200;

/// Linear weights with their optimiser state, and any hidden layer whose outputs are added to theirs.
pub struct Online {
    pub(super) index: Index,
    pub(super) names: Names,
    pub(super) weights: Weights,
    pub(super) network: Option<Network>,
    pub(super) repeats: Repeats,
}

impl Online {
    pub fn new(problem: &Problem) -> Result<Self> {
        let options = &problem.options;
        let single = !options.shape().label.is_per_class() && options.costing.is_none();
        let weights = Weights::new(&options.rule, single, options.is_coupled())?;
        let network =
            options.network.map(|own| Network::new(own.hidden as usize, weights.capacity.lanes));
        let (index, network, (names, repeats)) =
            (Index::new(options.bits)?, network.transpose()?, Default::default());
        let mut online = Self { index, names, weights, network, repeats };
        online.make_room(problem, true).map(|()| online)
    }

    pub fn index(&self) -> &Index {
        &self.index
    }

    /// The names of the features that fall into a slot, if names are kept.
    pub fn names_of(&self, slot: u32) -> impl Iterator<Item = &[u8]> {
        self.names.of(self.index.row(slot))
    }

    pub fn totals(&self, lane: usize) -> LaneTotals {
        self.weights.totals(lane)
    }

    pub fn set_totals(&mut self, lane: usize, totals: LaneTotals) {
        self.weights.set_totals(lane, totals);
    }

    pub fn read_slot(&self, problem: &Problem, slot: u32) -> Vec<Slot> {
        let mut lanes = vec![Slot::default(); problem.lanes()];
        self.weights.read_row(&problem.options.rule, self.index.row(slot), &mut lanes);
        lanes
    }

    /// Overwrites a slot's lanes, and returns its row. `all_ones` says that no scales need storing.
    pub fn write_slot(
        &mut self,
        problem: &Problem,
        slot: u32,
        lanes: &[Slot],
        all_ones: bool,
    ) -> Result<usize> {
        let row = self.index.insert_slot(slot)?;
        self.make_room(problem, all_ones)?;
        self.weights.write_row(row, lanes);
        Ok(row)
    }

    /// Adds `shifts` to the weights of a slot in the first lanes.
    pub fn add_to_slot(&mut self, problem: &Problem, slot: u32, shifts: &[f32]) -> Result<()> {
        let mut lanes = self.read_slot(problem, slot);
        for (own, shift) in lanes.iter_mut().zip(shifts) {
            own.weight = (own.weight + shift).clamp(-MAX_WEIGHT, MAX_WEIGHT);
        }
        self.write_slot(problem, slot, &lanes, true).map(drop)
    }

    /// Applies `change`, which also gets the row and the lane, to what every lane holds for every row.
    pub fn change_slots(&mut self, problem: &Problem, change: impl Fn(usize, usize, &mut Slot)) {
        let mut slots = vec![Slot::default(); problem.lanes()];
        for row in 1..self.index.rows() {
            self.weights.read_row(&problem.options.rule, row, &mut slots);
            slots.iter_mut().enumerate().for_each(|(lane, slot)| change(row, lane, slot));
            self.weights.write_row(row, &slots);
        }
    }

    /// Applies the l1 and l2 penalties that training defers, so that stored weights are the effective ones.
    pub fn apply_penalties(&mut self, problem: &Problem) {
        if problem.options.rule.is_penalised() {
            let totals: Vec<_> = (0..problem.lanes()).map(|lane| self.totals(lane)).collect();
            self.change_slots(problem, |_, lane, slot| {
                slot.weight = totals[lane].effective(slot.weight)
            });
            for (lane, own) in totals.into_iter().enumerate() {
                self.set_totals(lane, LaneTotals { threshold: 0.0, factor: 1.0, ..own });
            }
        }
    }

    pub fn scale_scores(&mut self, problem: &Problem, factor: f32) {
        self.apply_penalties(problem);
        self.change_slots(problem, |_, _, slot| {
            slot.weight = (slot.weight * factor).clamp(-MAX_WEIGHT, MAX_WEIGHT)
        });
        self.network.iter_mut().for_each(|network| network.scale_outputs(factor, problem.lanes()));
    }

    /// Whether any slot has room for a scale, which fixes the mode of the update rule.
    pub fn has_scales(&self) -> bool {
        self.weights.capacity.scaled
    }

    pub(super) fn scales_are_implied(&self, rule: &Rule) -> bool {
        self.weights.scales_are_implied(rule, self.index.rows())
    }

    /// Prepares for a change to `options`, which must not conflict with those of `problem`.
    pub fn adapt_to(&mut self, problem: &Problem, options: &Options) {
        if !options.rule.is_penalised() {
            self.apply_penalties(problem);
        }
        self.weights.set_coupled(options.is_coupled());
    }

    /// Whether the banks hold all rows and classes. `all_ones` says that no scales need storing.
    pub fn has_room(&self, problem: &Problem, all_ones: bool) -> bool {
        let rule = &problem.options.rule;
        self.weights.capacity.holds(rule, self.index.rows(), problem.lanes(), all_ones)
    }

    /// Grows the banks and the hidden layer until [`has_room`](Self::has_room) holds.
    pub fn make_room(&mut self, problem: &Problem, all_ones: bool) -> Result<()> {
        if self.has_room(problem, all_ones) {
            return Ok(());
        }
        let (rule, now) = (&problem.options.rule, self.weights.capacity);
        let wanted = now.grown(rule, self.index.rows(), problem.lanes(), all_ones);
        let mut grow = || {
            let more = wanted.rows + wanted.lanes - now.rows - now.lanes;
            let hidden = self.network.as_ref().map_or(0, |network| network.bytes(more));
            ensure_available(wanted.bytes() - now.bytes() + hidden)?;
            self.network
                .iter_mut()
                .try_for_each(|own| own.grow(wanted.rows.next_power_of_two(), wanted.lanes))?;
            self.weights.grow(rule, wanted)
        };
        grow().map_err(|error| match error {
            Error::Memory(cause) if problem.lanes() >= MANY_CLASSES => {
                Error::Memory(format!("{cause}; for so many classes, use LabelTree or --plt"))
            }
            Error::Memory(cause) if self.network.is_some() => {
                Error::Memory(format!("{cause}, or fewer hidden units"))
            }
            other => other,
        })
    }

    /// Hands its weights to the threads that train them. Until they are back it can only index features.
    pub fn take_shards(&mut self) -> Vec<Shard> {
        let shards = self.weights.shards.drain(..);
        shards.map(|banks| Shard { banks, network: self.network.take() }).collect()
    }

    pub fn return_shards(&mut self, shards: &mut Vec<Shard>) {
        for Shard { banks, network } in shards.drain(..) {
            self.weights.shards.push(banks);
            self.network = self.network.take().or(network);
        }
    }
}
