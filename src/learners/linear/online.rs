//! The state of the online learner, and the edits that are made to it between examples.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use super::{LaneTotals, MAX_WEIGHT, Names, Place, Repeats, Shard, Slot, Weights};
use crate::example::DenseColumns;
use crate::learners::Index;
use crate::learners::Predictor;
use crate::learners::network::Network;
use crate::memory::ensure_available;
use crate::options::{Options, Rule};
use crate::reductions::Problem;
use crate::{Error, Result};

/// From this many classes on, a model that runs out of memory is better off as a label tree.
const MANY_CLASSES: usize = 200;

/// Linear weights with their optimiser state, and any hidden layer whose outputs are added to theirs.
pub struct Online {
    /// The rows of banks and of the hidden layer. Without either it stays empty.
    pub(super) index: Index,
    pub(super) names: Names,
    pub(super) weights: Weights,
    pub(super) network: Option<Network>,
    pub(super) repeats: Repeats,
    /// For each shard that is out: the slots that its tables can take, beyond those promised to plans.
    pub(super) rooms: Vec<Arc<AtomicUsize>>,
}

impl Online {
    pub fn new(problem: &Problem, dense: Option<Arc<DenseColumns>>) -> Result<Self> {
        let options = &problem.options;
        let weights = Weights::new(options, dense.clone())?;
        let network =
            options.network.map(|own| Network::new(own.hidden as usize, weights.capacity.lanes));
        let (index, network, (names, repeats, rooms)) =
            (Index::new(options.bits)?, network.transpose()?, Default::default());
        let mut online = Self { index, names, weights, network, repeats, rooms };
        // The hidden layer needs the rows of dense columns side by side.
        let slots =
            dense.as_ref().filter(|_| options.network.is_some()).map_or(&[][..], |own| own.slots());
        online.add_slots(problem, slots, true)?;
        if let Some(network) = online.network.as_mut().filter(|_| dense.is_some()) {
            network.add_dense_columns(slots, options.seed)?;
        }
        Ok(online)
    }

    /// A learner with these distinct slots and no scales. `fill` gets the number of each in turn,
    /// and its lanes, which are all 0.
    pub fn from_slots(
        problem: &Problem,
        slots: &[u32],
        mut fill: impl FnMut(usize, &mut [Slot]) -> Result<()>,
    ) -> Result<Self> {
        let (mut online, mut lanes) =
            (Self::new(problem, None)?, vec![Slot::default(); problem.lanes()]);
        online.add_slots(problem, slots, true)?;
        for (nth, place) in Place::all(slots).enumerate() {
            lanes.fill(Slot::default());
            fill(nth, &mut lanes)?;
            online.weights.write(&problem.options.rule, place, &lanes)?;
        }
        Ok(online)
    }

    pub(super) fn is_indexed(&self) -> bool {
        self.weights.has_banks() || self.network.is_some()
    }

    /// The rows of its index, to [`truncate`](Self::truncate) it to.
    pub fn rows(&self) -> usize {
        self.index.rows()
    }

    /// About how many slots are in use.
    pub fn estimated_slots(&self) -> usize {
        if self.is_indexed() {
            return self.index.rows() - 1;
        }
        let sparse = self.weights.singles().map(|own| own.table.estimated_len()).max();
        // Consecutive columns are mostly margin.
        let dense = self.dense_columns().filter(|own| !own.are_consecutive());
        sparse.unwrap_or(0) + dense.map_or(0, |own| own.slots().len())
    }

    pub(super) fn place(&self, hash: u32) -> Place {
        Place::new(self.index.slot(hash), self.index.row(hash) as u32)
    }

    /// The slots in use: by first use if there is an index, and otherwise in no fixed order.
    pub(super) fn slots_in_use(&self) -> Result<Vec<u32>> {
        let mut slots = Vec::new();
        if self.is_indexed() {
            slots.try_reserve_exact(self.index.rows())?;
            slots.extend(&self.index.slots()?[1..]);
            return Ok(slots);
        }
        for (nth, single) in self.weights.singles().enumerate() {
            single.list_slots(self.weights.dense_slots(), &mut slots)?;
            if nth > 0 {
                slots.sort_unstable();
                slots.dedup();
            }
        }
        Ok(slots)
    }

    /// Their places. Without an index they are in ascending order, however its tables have grown.
    pub(super) fn places(&self) -> Result<Vec<Place>> {
        let (mut slots, mut places, is_indexed) =
            (self.slots_in_use()?, Vec::new(), self.is_indexed());
        if !is_indexed {
            slots.sort_unstable();
        }
        places.try_reserve_exact(slots.len())?;
        places.extend(
            Place::all(&slots)
                .map(|own| Place { row: if is_indexed { own.row } else { 0 }, ..own }),
        );
        Ok(places)
    }

    /// Whether the slot of this hash has been learned.
    pub fn knows(&self, rule: &Rule, hash: u32) -> bool {
        let (place, column) =
            (self.place(hash), self.dense_columns().and_then(|own| own.column(hash)));
        let mut states = self.weights.singles().map(|own| own.get(rule, place.slot, column));
        place.row > 0 || states.any(|state| state != Slot::default())
    }

    /// The names of the features that fall into a slot, if names are kept.
    pub fn names_of(&self, slot: u32) -> impl Iterator<Item = &[u8]> {
        self.names.of(slot)
    }

    pub fn add_name(&mut self, slot: u32, name: &str) {
        self.names.add(slot, name.as_bytes());
    }

    pub fn totals(&self, lane: usize) -> LaneTotals {
        self.weights.totals(lane)
    }

    pub fn set_totals(&mut self, lane: usize, totals: LaneTotals) {
        self.weights.set_totals(lane, totals);
    }

    pub fn read_slot(&self, problem: &Problem, slot: u32) -> Vec<Slot> {
        let mut lanes = vec![Slot::default(); problem.lanes()];
        self.weights.read(&problem.options.rule, self.place(slot), 0, &mut lanes);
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
        let row = if self.is_indexed() { self.index.insert_slot(slot)? } else { 0 };
        self.make_room(problem, all_ones)?;
        self.weights.write(&problem.options.rule, Place::new(slot, row as u32), lanes)?;
        Ok(row)
    }

    /// Makes room for these slots at once, which is quicker than for one after the other.
    pub(super) fn add_slots(
        &mut self,
        problem: &Problem,
        slots: &[u32],
        all_ones: bool,
    ) -> Result<()> {
        if self.is_indexed() {
            self.index.reserve(slots.len())?;
            self.index.insert(slots, &mut vec![0; slots.len()])?;
        }
        self.make_room(problem, all_ones)?;
        let sparse = slots.len().saturating_sub(self.weights.dense_slots().len());
        self.weights.reserve(&problem.options.rule, sparse, 1)
    }

    /// Adds `shifts` to the weights of a slot in the first lanes.
    pub fn add_to_slot(&mut self, problem: &Problem, slot: u32, shifts: &[f32]) -> Result<()> {
        let mut lanes = self.read_slot(problem, slot);
        for (own, shift) in lanes.iter_mut().zip(shifts) {
            own.weight = (own.weight + shift).clamp(-MAX_WEIGHT, MAX_WEIGHT);
        }
        self.write_slot(problem, slot, &lanes, true).map(drop)
    }

    /// Applies `change`, which also gets the lane, to what every lane holds for every slot in use.
    pub fn change_slots(
        &mut self,
        problem: &Problem,
        change: impl Fn(usize, &mut Slot),
    ) -> Result<()> {
        let (rule, mut slots) = (&problem.options.rule, vec![Slot::default(); problem.lanes()]);
        self.places()?.into_iter().try_for_each(|place| {
            self.weights.read(rule, place, 0, &mut slots);
            slots.iter_mut().enumerate().for_each(|(lane, slot)| change(lane, slot));
            self.weights.write(rule, place, &slots)
        })
    }

    /// Applies the l1 and l2 penalties that training defers, so that stored weights are the effective ones.
    pub fn apply_penalties(&mut self, problem: &Problem) -> Result<()> {
        if problem.options.rule.is_penalised() {
            let totals: Vec<_> = (0..problem.lanes()).map(|lane| self.totals(lane)).collect();
            self.change_slots(problem, |lane, slot| {
                slot.weight = totals[lane].effective(slot.weight)
            })?;
            for (lane, own) in totals.into_iter().enumerate() {
                self.set_totals(lane, LaneTotals { threshold: 0.0, factor: 1.0, ..own });
            }
        }
        Ok(())
    }

    pub fn scale_scores(&mut self, problem: &Problem, factor: f32) -> Result<()> {
        self.apply_penalties(problem)?;
        self.change_slots(problem, |_, slot| {
            slot.weight = (slot.weight * factor).clamp(-MAX_WEIGHT, MAX_WEIGHT)
        })?;
        self.network.iter_mut().for_each(|network| network.scale_outputs(factor, problem.lanes()));
        Ok(())
    }

    /// Forgets what only training needs. Predictions stay the same.
    pub fn keep_only_weights(&mut self, problem: &Problem) -> Result<()> {
        self.apply_penalties(problem)?;
        self.network.iter_mut().for_each(Network::forget_batch);
        self.change_slots(problem, |_, slot| (slot.sum, slot.inverse_scale) = (0.0, 0.0))
    }

    /// Whether any slot has room for a scale, which fixes the mode of the update rule.
    pub fn has_scales(&self) -> bool {
        self.weights.capacity.scaled
    }

    pub(super) fn scales_are_implied(&self, rule: &Rule) -> bool {
        self.weights.scales_are_implied(rule, self.index.rows())
    }

    /// Prepares for a change to `options`, which must not conflict with those of `problem`.
    pub fn adapt_to(&mut self, problem: &Problem, options: &Options) -> Result<()> {
        if !options.rule.is_penalised() {
            self.apply_penalties(problem)?;
        }
        self.weights.set_coupled(options.is_coupled());
        Ok(())
    }

    /// Whether it holds all rows and classes. `all_ones` says that no scales need storing.
    pub(super) fn has_room(&self, problem: &Problem, all_ones: bool) -> bool {
        let rule = &problem.options.rule;
        self.weights.capacity.holds(rule, self.index.rows(), problem.lanes(), all_ones)
    }

    /// Grows the learners and the hidden layer until [`has_room`](Self::has_room) holds.
    pub fn make_room(&mut self, problem: &Problem, all_ones: bool) -> Result<()> {
        if self.has_room(problem, all_ones) {
            return Ok(());
        }
        let (rule, now) = (&problem.options.rule, self.weights.capacity);
        let wanted = now.grown(rule, self.index.rows(), problem.lanes(), all_ones);
        let mut grow = || {
            let more = wanted.rows + wanted.lanes - now.rows - now.lanes;
            let hidden = self.network.as_ref().map_or(0, |network| network.bytes(more));
            ensure_available(self.weights.bytes(wanted) - self.weights.bytes(now) + hidden)?;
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

    /// The lanes in each vector of scores that its shards give.
    pub fn lanes_per_vector(&self) -> usize {
        let capacity = self.weights.capacity;
        if capacity.coupled && capacity.group > 1 { crate::simd::WIDTH } else { capacity.group }
    }

    /// Hands its weights to the threads that train them. Until they are back it can only index features.
    pub fn take_shards(&mut self) -> Vec<Shard> {
        self.rooms = self.weights.shards.iter().map(|own| Arc::new(own.room().into())).collect();
        let (group, dense) = (self.weights.capacity.group, &self.weights.dense);
        let shard = |(at, (learners, room)): (usize, (_, &Arc<AtomicUsize>))| Shard {
            learners,
            first_lane: at * group,
            room: Arc::clone(room),
            dense: dense.clone(),
            network: self.network.take(),
        };
        self.weights.shards.drain(..).zip(&self.rooms).enumerate().map(shard).collect()
    }

    pub fn return_shards(&mut self, shards: &mut Vec<Shard>) {
        for Shard { learners, network, .. } in shards.drain(..) {
            self.weights.shards.push(learners);
            self.network = self.network.take().or(network);
        }
        self.network.iter_mut().for_each(Network::settle);
    }
}
