//! All linear learners of a model, and how they are dealt out to threads.

use std::sync::Arc;

use super::{Bank, LaneTotals, Place, Single, Slot};
use crate::Result;
use crate::example::DenseColumns;
use crate::options::{Options, Rule};
use crate::simd::WIDTH;

/// Banks after this many allocate a row's cell only on its first update. In the first few nearly
/// every row gets updated, so the extra lookup would only cost time.
const EAGER_BANKS: usize = 6;
/// The classes of a shard over dense columns. So few stay in the first-level cache, and let even
/// ten classes share two threads.
const DENSE_CLASSES: usize = 4;

/// The linear learners of a shard.
pub enum Learners {
    Banks(Vec<Bank>),
    Singles(Vec<Single>),
}

impl Learners {
    pub fn singles(&self) -> &[Single] {
        if let Self::Singles(singles) = self { singles } else { &[] }
    }

    pub fn lanes(&self) -> usize {
        match self {
            Self::Banks(banks) => WIDTH * banks.len(),
            Self::Singles(singles) => singles.len(),
        }
    }

    /// How many more slots each of its tables can take.
    pub fn room(&self) -> usize {
        self.singles().iter().map(|own| own.table.room()).min().unwrap_or(usize::MAX / 2)
    }
}

/// The learners of a model.
pub struct Weights {
    /// Each has [`Capacity::group`] lanes, unless learners depend on each other and are all in one.
    pub shards: Vec<Learners>,
    pub capacity: Capacity,
    pub dense: Option<Arc<DenseColumns>>,
    bits: u32,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    /// Rows of the index whose memory is known to be available.
    pub rows: usize,
    pub lanes: usize,
    /// Whether slots store `inverse_scale`.
    pub scaled: bool,
    /// The lanes that are added at a time: [`WIDTH`] for banks, and fewer for single learners.
    pub group: usize,
    pub coupled: bool,
}

impl Capacity {
    /// Whether these rows and lanes fit without growing.
    pub fn holds(&self, rule: &Rule, rows: usize, lanes: usize, all_ones: bool) -> bool {
        rows <= self.rows && lanes <= self.lanes && (self.scaled || !needs_scales(rule, all_ones))
    }

    /// The capacity to grow to so that this much fits. `all_ones` says that no scales need storing.
    pub fn grown(&self, rule: &Rule, rows: usize, lanes: usize, all_ones: bool) -> Self {
        Self {
            // Growth stops all threads, so it comes in steps.
            rows: if rows > self.rows { rows + rows / 4 } else { self.rows },
            lanes: self.lanes.max(lanes.next_multiple_of(self.group)),
            scaled: self.scaled || needs_scales(rule, all_ones),
            ..*self
        }
    }
}

fn needs_scales(rule: &Rule, all_ones: bool) -> bool {
    rule.ftrl.is_some() || (rule.normalized && !(all_ones && rule.is_standard()))
}

impl Weights {
    /// The first lanes of a model.
    pub fn new(options: &Options, dense: Option<Arc<DenseColumns>>) -> Result<Self> {
        let group = match (options.has_one_lane(), &dense) {
            (true, _) => 1,
            (false, Some(_)) => DENSE_CLASSES,
            (false, None) => WIDTH,
        };
        let capacity =
            Capacity { rows: 1, lanes: 0, scaled: false, group, coupled: options.is_coupled() };
        // Dense columns always have scales.
        let scaled = dense.is_some() && options.rule.normalized;
        let mut weights = Self { shards: Vec::new(), capacity, dense, bits: options.bits };
        weights.grow(&options.rule, Capacity { lanes: group, scaled, ..capacity })?;
        // Only the first learner gets this head start, as in VW.
        let start = f64::from(options.rule.initial_t);
        weights.set_totals(0, LaneTotals { norm: start, importance: start, ..weights.totals(0) });
        Ok(weights)
    }

    pub fn has_banks(&self) -> bool {
        self.capacity.group == WIDTH
    }

    pub fn dense_slots(&self) -> &[u32] {
        self.dense.as_ref().map_or(&[], |dense| dense.slots())
    }

    /// The memory of banks or dense columns at this capacity. Tables check for their own.
    pub fn bytes(&self, capacity: Capacity) -> usize {
        let rows = if self.has_banks() { capacity.rows } else { self.dense_slots().len() };
        rows * capacity.lanes * size_of::<f32>() * if capacity.scaled { 3 } else { 2 }
    }

    /// Gathers the learners in one shard, or deals them out again.
    pub fn set_coupled(&mut self, coupled: bool) {
        if std::mem::replace(&mut self.capacity.coupled, coupled) == coupled {
            return;
        }
        for shard in std::mem::take(&mut self.shards) {
            match shard {
                Learners::Banks(banks) => banks.into_iter().for_each(|own| self.push_bank(own)),
                Learners::Singles(all) => all.into_iter().for_each(|own| self.push_single(own)),
            }
        }
    }

    fn push_bank(&mut self, bank: Bank) {
        match self.shards.last_mut() {
            Some(Learners::Banks(banks)) if self.capacity.coupled => banks.push(bank),
            _ => self.shards.push(Learners::Banks(vec![bank])),
        }
    }

    fn push_single(&mut self, single: Single) {
        let Capacity { coupled, group, .. } = self.capacity;
        match self.shards.last_mut() {
            Some(Learners::Singles(all)) if coupled || all.len() < group => all.push(single),
            _ => self.shards.push(Learners::Singles(vec![single])),
        }
    }

    /// Adds lanes, rows and scales. On failure the weights are as they were.
    pub fn grow(&mut self, rule: &Rule, wanted: Capacity) -> Result<()> {
        let Capacity { rows: used, coupled, .. } = self.capacity;
        let lanes = self.shards.iter().map(Learners::lanes).sum::<usize>()..wanted.lanes;
        if self.has_banks() {
            for first in lanes.step_by(WIDTH) {
                self.push_bank(Bank::new(used, first / WIDTH >= EAGER_BANKS && !coupled)?);
            }
        } else {
            let vectors = self.dense.as_ref().map_or(0, |dense| dense.vectors());
            for _ in lanes {
                self.push_single(Single::new(self.bits, vectors)?);
            }
        }
        let (rows, scaled) = (wanted.rows.next_power_of_two(), wanted.scaled);
        for shard in &mut self.shards {
            match shard {
                Learners::Banks(banks) => {
                    banks.iter_mut().try_for_each(|bank| bank.grow(rule, used, rows, scaled))?
                }
                Learners::Singles(all) => {
                    all.iter_mut().try_for_each(|own| own.table.reserve(rule, 0, scaled, 1))?
                }
            }
        }
        self.capacity = wanted;
        Ok(())
    }

    /// Makes room in every table for `more` slots.
    pub fn reserve(&mut self, rule: &Rule, more: usize, threads: usize) -> Result<()> {
        self.shards.iter_mut().try_for_each(|shard| match shard {
            Learners::Banks(_) => Ok(()),
            Learners::Singles(all) => {
                all.iter_mut().try_for_each(|own| own.table.reserve(rule, more, false, threads))
            }
        })
    }

    pub fn singles(&self) -> impl Iterator<Item = &Single> {
        self.shards.iter().flat_map(Learners::singles)
    }

    /// The shard of a lane, and the lane's number within it.
    fn locate(&self, lane: usize) -> (usize, usize) {
        let shard = if self.capacity.coupled { 0 } else { lane / self.capacity.group };
        (shard, lane - shard * self.capacity.group)
    }

    pub fn totals(&self, lane: usize) -> LaneTotals {
        let (shard, lane) = self.locate(lane);
        match &self.shards[shard] {
            Learners::Banks(banks) => banks[lane / WIDTH].totals.get(lane % WIDTH),
            Learners::Singles(singles) => singles[lane].totals.get(0),
        }
    }

    pub fn set_totals(&mut self, lane: usize, totals: LaneTotals) {
        let (shard, lane) = self.locate(lane);
        match &mut self.shards[shard] {
            Learners::Banks(banks) => banks[lane / WIDTH].totals.set(lane % WIDTH, totals),
            Learners::Singles(singles) => singles[lane].totals.set(0, totals),
        }
    }

    /// Copies what the lanes from `first` on hold for a feature.
    pub fn read(&self, rule: &Rule, place: Place, first: usize, out: &mut [Slot]) {
        let (column, mut done) = (self.dense.as_ref().and_then(|own| own.column(place.slot)), 0);
        while done < out.len() {
            let (shard, lane) = self.locate(first + done);
            match &self.shards[shard] {
                Learners::Banks(banks) => {
                    banks[lane / WIDTH].read_row(
                        rule,
                        place.row as usize,
                        lane % WIDTH,
                        &mut out[done..],
                    );
                    done += WIDTH - lane % WIDTH;
                }
                Learners::Singles(singles) => {
                    singles[lane].table.request(place.later);
                    out[done] = singles[lane].get(rule, place.slot, column);
                    done += 1;
                }
            }
        }
    }

    /// Overwrites what the first lanes hold for a feature.
    pub fn write(&mut self, rule: &Rule, place: Place, slots: &[Slot]) -> Result<()> {
        let (column, mut done) = (self.dense.as_ref().and_then(|own| own.column(place.slot)), 0);
        while done < slots.len() {
            let (shard, lane) = self.locate(done);
            match &mut self.shards[shard] {
                Learners::Banks(banks) => {
                    banks[lane / WIDTH]
                        .write_row(place.row as usize, &slots[done..slots.len().min(done + WIDTH)]);
                    done += WIDTH;
                }
                Learners::Singles(singles) => {
                    singles[lane].table.request(place.later);
                    singles[lane].set(rule, place.slot, column, slots[done])?;
                    done += 1;
                }
            }
        }
        Ok(())
    }

    /// Whether all scales can be told from their sums. The index has this many `rows`.
    pub fn scales_are_implied(&self, rule: &Rule, rows: usize) -> bool {
        let are_implied = |single: &Single| {
            single.states(rule, self.dense_slots().len()).all(|own| own.has_implied_scale(rule))
        };
        !self.capacity.scaled
            || self.shards.iter().all(|shard| match shard {
                Learners::Banks(banks) => !banks.iter().any(|bank| bank.has_own_scales(rule, rows)),
                Learners::Singles(singles) => singles.iter().all(are_implied),
            })
    }
}
