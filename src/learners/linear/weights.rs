//! All banks of a model, and how they are dealt out to threads.

use std::ops::Range;

use super::{Bank, Features, LaneTotals, Slot};
use crate::Result;
use crate::options::Rule;
use crate::simd::{Kernel, Lanes, Level, WIDTH};

/// Banks after this many allocate a row's cell only on its first update. In the first few nearly
/// every row gets updated, so the extra lookup would only cost time.
const EAGER_BANKS: usize = 6;

/// The linear learners of a shard.
pub enum Banks {
    /// The only learner of a model with one output.
    Single(Box<Bank<1>>),
    /// Neighbouring banks of a model with many.
    Lanes(Vec<Bank<WIDTH>>),
}

/// Runs the same expression on the bank that holds a lane, whatever its width.
macro_rules! with_bank {
    ($shards:expr, $get:ident, $lane:expr, |$bank:ident, $within:ident| $body:expr) => {{
        let last = $shards.len() - 1;
        let (at, $within) = ($lane / WIDTH, $lane % WIDTH);
        match $shards.$get(at.min(last)) {
            Some(Banks::Single($bank)) => $body,
            Some(Banks::Lanes(banks)) => {
                let $bank = banks.$get(at - at.min(last)).expect("the lane exists");
                $body
            }
            None => unreachable!("there is always a shard"),
        }
    }};
}

/// The learners of a model. Learner number `lane` lives in bank `lane / WIDTH`.
pub struct Weights {
    /// One bank per shard, or all in one if learners depend on each other.
    pub shards: Vec<Banks>,
    pub capacity: Capacity,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Capacity {
    /// Rows whose memory is known to be available.
    pub rows: usize,
    pub lanes: usize,
    /// Whether slots store `inverse_scale`.
    pub scaled: bool,
    coupled: bool,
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
            lanes: if lanes > self.lanes { lanes.next_multiple_of(WIDTH) } else { self.lanes },
            scaled: self.scaled || needs_scales(rule, all_ones),
            coupled: self.coupled,
        }
    }

    pub fn bytes(&self) -> usize {
        self.rows * self.lanes * size_of::<f32>() * if self.scaled { 3 } else { 2 }
    }
}

fn needs_scales(rule: &Rule, all_ones: bool) -> bool {
    rule.ftrl.is_some() || (rule.normalized && !(all_ones && rule.is_standard()))
}

impl Banks {
    pub fn single(&mut self) -> &mut Bank<1> {
        let Self::Single(bank) = self else { unreachable!("the model has one output") };
        bank
    }

    pub fn lanes(&mut self) -> &mut [Bank<WIDTH>] {
        let Self::Lanes(banks) = self else { unreachable!("the model has many outputs") };
        banks
    }

    pub fn claim(&mut self, fresh: Range<usize>) {
        match self {
            Self::Single(bank) => bank.claim(fresh),
            Self::Lanes(banks) => banks.iter_mut().for_each(|bank| bank.claim(fresh.clone())),
        }
    }

    fn count(&self) -> usize {
        match self {
            Self::Single(_) => 1,
            Self::Lanes(banks) => banks.len(),
        }
    }
}

impl Weights {
    /// One learner if `single`, else a first bank. `coupled` keeps all banks in one shard.
    pub fn new(rule: &Rule, single: bool, coupled: bool) -> Result<Self> {
        let (banks, lanes) = if single {
            (Banks::Single(Box::new(Bank::new(1, false)?)), 1)
        } else {
            (Banks::Lanes(vec![Bank::new(1, false)?]), WIDTH)
        };
        let capacity = Capacity { rows: 1, lanes, scaled: false, coupled };
        let mut weights = Self { shards: vec![banks], capacity };
        // Only the first learner gets this head start, as in VW.
        let start = f64::from(rule.initial_t);
        weights.set_totals(0, LaneTotals { norm: start, importance: start, ..weights.totals(0) });
        Ok(weights)
    }

    /// Gathers the banks in one shard, or gives each its own.
    pub fn set_coupled(&mut self, coupled: bool) {
        if coupled == self.capacity.coupled {
            return;
        }
        let banks = std::mem::take(&mut self.shards).into_iter().flat_map(|shard| match shard {
            Banks::Lanes(banks) => banks,
            Banks::Single(_) => unreachable!("a single learner is never coupled"),
        });
        self.shards = match coupled {
            true => vec![Banks::Lanes(banks.collect())],
            false => banks.map(|bank| Banks::Lanes(vec![bank])).collect(),
        };
        self.capacity.coupled = coupled;
    }

    /// Grows the banks. On failure the weights are as they were.
    pub fn grow(&mut self, rule: &Rule, wanted: Capacity) -> Result<()> {
        let Capacity { rows: used, coupled, .. } = self.capacity;
        for nth in self.shards.iter().map(Banks::count).sum::<usize>()..wanted.lanes.div_ceil(WIDTH)
        {
            let bank = Bank::new(used, nth >= EAGER_BANKS && !coupled)?;
            match self.shards.last_mut() {
                Some(Banks::Lanes(banks)) if coupled => banks.push(bank),
                _ => self.shards.push(Banks::Lanes(vec![bank])),
            }
        }
        let (rows, scaled) = (wanted.rows.next_power_of_two(), wanted.scaled);
        for shard in &mut self.shards {
            match shard {
                Banks::Single(bank) => bank.grow(rule, used, rows, scaled)?,
                Banks::Lanes(banks) => {
                    banks.iter_mut().try_for_each(|bank| bank.grow(rule, used, rows, scaled))?
                }
            }
        }
        self.capacity = wanted;
        Ok(())
    }

    /// Whether updates need [`Repeats`](super::Repeats), once there is room for such values.
    pub fn need_repeats(&self, rule: &Rule, all_ones: bool) -> bool {
        let general = self.capacity.lanes > 1 || self.capacity.scaled;
        rule.ftrl.is_none() && (general || !(all_ones && rule.is_adagrad()))
    }

    pub fn totals(&self, lane: usize) -> LaneTotals {
        with_bank!(self.shards, get, lane, |bank, within| bank.totals(within))
    }

    pub fn set_totals(&mut self, lane: usize, totals: LaneTotals) {
        with_bank!(self.shards, get_mut, lane, |bank, within| bank.set_totals(within, totals));
    }

    pub fn slot(&self, rule: &Rule, row: usize, lane: usize) -> Slot {
        with_bank!(self.shards, get, lane, |bank, within| bank.slot(rule, row, within))
    }

    pub fn read_row(&self, rule: &Rule, row: usize, out: &mut [Slot]) {
        for (at, part) in out.chunks_mut(WIDTH).enumerate() {
            with_bank!(self.shards, get, at * WIDTH, |bank, _first| bank.read_row(rule, row, part));
        }
    }

    pub fn write_row(&mut self, row: usize, slots: &[Slot]) {
        for (at, part) in slots.chunks(WIDTH).enumerate() {
            with_bank!(self.shards, get_mut, at * WIDTH, |bank, _first| bank.write_row(row, part));
        }
    }

    /// Whether the scales of the first `rows` rows can be told from their sums.
    pub fn scales_are_implied(&self, rule: &Rule, rows: usize) -> bool {
        !self.shards.iter().any(|shard| match shard {
            Banks::Single(bank) => bank.has_own_scales(rule, rows),
            Banks::Lanes(banks) => banks.iter().any(|bank| bank.has_own_scales(rule, rows)),
        })
    }

    /// The scores of the first `lanes` learners for each item, item by item.
    pub fn score(&self, rule: &Rule, items: &[(Features, f32)], lanes: usize) -> Vec<f32> {
        let mut scores = vec![0.0; items.len() * lanes];
        let mut firsts = (0..lanes).step_by(WIDTH);
        for shard in &self.shards {
            match shard {
                Banks::Single(bank) => {
                    for (score, &(features, initial)) in scores.iter_mut().zip(items) {
                        *score = bank.score(rule, features, initial);
                    }
                }
                Banks::Lanes(banks) => {
                    for (bank, first) in banks.iter().zip(&mut firsts) {
                        let scores = &mut scores[..];
                        Level::chosen().run(Scoring { bank, rule, items, scores, lanes, first });
                    }
                }
            }
        }
        scores
    }
}

struct Scoring<'a> {
    bank: &'a Bank<WIDTH>,
    rule: &'a Rule,
    items: &'a [(Features<'a>, f32)],
    scores: &'a mut [f32],
    lanes: usize,
    first: usize,
}

impl Kernel for Scoring<'_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Lanes<WIDTH>>(self) {
        let mut buffer = Vec::new();
        for (row, &(features, initial)) in self.scores.chunks_exact_mut(self.lanes).zip(self.items)
        {
            let places = self.bank.places.as_ref();
            let features = places.map_or(features, |places| places.find(features, &mut buffer));
            let scores = self.bank.score::<V>(self.rule, features, initial).store();
            let row = &mut row[self.first..];
            match row.first_chunk_mut() {
                Some(whole) => *whole = scores,
                None => row.copy_from_slice(&scores[..row.len()]),
            }
        }
    }
}
