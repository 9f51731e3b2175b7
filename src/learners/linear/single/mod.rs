//! A learner with the features as vector lanes. It serves a model with one output, and each class
//! of a model with dense columns.
//!
//! Sparse entries go to a [`Table`], and a dense row to arrays with a number per column.

mod dense;
mod finder;
mod sparse;
mod table;

pub use dense::dots;
pub use finder::Finder;
pub(super) use sparse::Entries;

use self::dense::Columns;

use self::table::{Address, Table};
use super::{Scratch, Slot, Sweep, Totals};
use crate::Result;
use crate::example::{DenseColumns, DenseRow};
use crate::math::clip;
use crate::options::{Loss, Rule, Schedule, blend};
use crate::reductions::Goal;
use crate::simd::Wide;

pub struct Single {
    pub(super) table: Table,
    columns: Columns,
    pub(super) totals: Totals<1>,
}

/// Sparse parts, each with its sign, and a dense row.
type Example<'a> = (&'a [(Entries<'a>, f32)], DenseRow<'a>);

/// The second half of an update.
pub struct Step {
    size: f32,
    /// What the first sweep over the entries returned.
    ones: bool,
}

impl Rule {
    /// Whether `y` is a logistic target between -1 and 1.
    #[inline(always)]
    fn is_soft(&self, y: f32) -> bool {
        self.loss == Loss::Logistic && y.abs() != 1.0
    }

    /// [`slope`](Self::slope), where a target may be soft.
    #[inline(always)]
    fn soft_slope(&self, p: f32, y: f32) -> (bool, f32) {
        if self.is_soft(y) {
            (true, blend(y, self.slope(p, 1.0).1, self.slope(p, -1.0).1))
        } else {
            self.slope(p, y)
        }
    }

    #[inline(never)]
    fn soft_step(&self, p: f32, y: f32, size: f32, q: f32) -> f32 {
        let towards = |y: f32| self.step(p, y, self.slope(p, y).1, size, q);
        blend(y, towards(1.0), towards(-1.0))
    }
}

impl Goal<f32> {
    /// [`gradient`](Self::gradient), where a logistic target may lie between -1 and 1.
    pub fn soft_gradient(self, rule: &Rule, score: f32) -> f32 {
        let (wrong, slope) = rule.soft_slope(clip(score, self.low, self.high), self.target);
        if wrong && self.importance > 0.0 { self.importance * slope } else { 0.0 }
    }
}

impl Single {
    /// A learner that has seen nothing, with this many vectors of dense columns.
    pub fn new(bits: u32, vectors: usize) -> Result<Self> {
        let (table, columns) = (Table::new(bits)?, Columns::new(vectors)?);
        Ok(Self { table, columns, totals: Totals::FRESH })
    }

    /// The state of a slot, which may be that of a dense `column`.
    #[inline]
    pub fn get(&self, rule: &Rule, slot: u32, column: Option<usize>) -> Slot {
        column.map_or_else(|| self.table.get(rule, slot), |column| self.columns.get(column))
    }

    pub fn set(
        &mut self,
        rule: &Rule,
        slot: u32,
        column: Option<usize>,
        state: Slot,
    ) -> Result<()> {
        if let Some(column) = column {
            self.columns.set(column, state);
        } else if state != self.table.get(rule, slot) {
            self.table.reserve(rule, 1, false, 1)?;
            self.table.put(slot, state);
        }
        Ok(())
    }

    /// The state of its first `columns` and of every cell of its table.
    pub fn states(&self, rule: &Rule, columns: usize) -> impl Iterator<Item = Slot> {
        (0..columns).map(|at| self.columns.get(at)).chain(self.table.states(rule))
    }

    /// Appends the slots that have any state, in no fixed order. `dense` has those of the columns.
    pub fn list_slots(&self, dense: &[u32], out: &mut Vec<u32>) -> Result<()> {
        let is_used = |&(at, _): &(usize, _)| self.columns.get(at) != Slot::default();
        out.extend(dense.iter().enumerate().filter(is_used).map(|(_, slot)| slot));
        self.table.list_slots(out)
    }

    /// Copies the state of these columns to the table, for an example that has them as entries.
    #[inline]
    pub fn lend(&mut self, dense: &DenseColumns, columns: &[u32]) {
        for column in columns.iter().map(|&column| column as usize) {
            self.table.put(dense.slots()[column], self.columns.get(column));
        }
    }

    /// The reverse of [`lend`](Self::lend).
    #[inline]
    pub fn take_back(&mut self, rule: &Rule, dense: &DenseColumns, columns: &[u32]) {
        for column in columns.iter().map(|&column| column as usize) {
            self.columns.set(column, self.table.get(rule, dense.slots()[column]));
            self.table.put(dense.slots()[column], Slot::default());
        }
    }

    /// The unclipped score, on top of `initial`. `dot` is what [`dots`] gave for the dense row.
    /// It is never NaN or infinite.
    #[inline(always)]
    pub fn score(
        &self,
        rule: &Rule,
        entries: Entries,
        (row, dot): (DenseRow, f32),
        initial: f32,
    ) -> f32 {
        let mut sum = self.sparse_dot(rule, entries, initial + dot);
        if rule.is_penalised() {
            sum *= self.totals.factor[0] as f32;
        }
        if sum.is_finite() { sum } else { self.wide_score(entries, row, initial) }
    }

    /// The [`score`](Self::score) of entries alone.
    #[inline(always)]
    pub fn sparse_score(&self, rule: &Rule, entries: Entries) -> f32 {
        self.score(rule, entries, Default::default(), 0.0)
    }

    #[cold]
    fn wide_score(&self, entries: Entries, row: DenseRow, initial: f32) -> f32 {
        let sparse = entries
            .addresses
            .iter()
            .map(|&at| &self.table.numbers[at as usize])
            .zip(entries.values);
        let dense = self.columns.weights(row).as_flattened().iter().zip(row.values.as_flattened());
        self.totals.get(0).wide_score(sparse.chain(dense).map(|(&w, &x)| (w, x)), initial)
    }

    /// Starts an update from `score`, of a dense row and of sparse parts that each count with a
    /// sign. A part with sign 0 shapes the rates but takes no step. A logistic target may lie
    /// between -1 and 1.
    ///
    /// If it gives a step, that must go to [`finish`](Self::finish). The step is the end of a long
    /// chain of arithmetic, so the processor gets through other work in between at no cost.
    #[inline(always)]
    pub fn start<V: Wide>(
        &mut self,
        rule: &Rule,
        (parts, row): Example,
        (score, goal, schedule): (f32, Goal<f32>, Schedule),
        scratch: &mut Scratch,
    ) -> Option<Step> {
        let Goal { target: y, importance, low, high } = goal;
        let p = clip(score, low, high);
        let (wrong, slope) = rule.soft_slope(p, y);
        if !(wrong && importance > 0.0) {
            return None;
        }
        if rule.ftrl.is_some() {
            self.ftrl_update::<V>(rule, parts, importance * slope, schedule.rate);
            return None;
        }
        let mut sweep = Sweep::new(true, importance * (slope * slope));
        let ones = self.measure_entries::<V>(rule, &mut sweep, parts, scratch);
        if !row.values.is_empty() {
            self.columns.measure::<V>(rule, &mut sweep, row, scratch);
        }
        let q = self.totals.sensitivity(rule, &mut sweep, importance);
        let size = rule.step_size(schedule, importance);
        let step = match rule.is_soft(y) {
            true => rule.soft_step(p, y, size, q),
            false => rule.step(p, y, slope, size, q),
        };
        Some(Step { size: self.totals.final_step(rule, &sweep, step, 0.0 - step / slope), ones })
    }

    /// Takes the step that [`start`](Self::start) gave for the same example. On its way it requests
    /// the cells of later entries.
    #[inline(always)]
    pub fn finish<V: Wide>(
        &mut self,
        rule: &Rule,
        (parts, row): Example,
        step: Step,
        scratch: &mut Scratch,
    ) {
        self.step_entries::<V>(rule, (parts, step.ones), step.size, scratch);
        if !row.values.is_empty() {
            self.columns.step::<V>(rule, row, step.size, scratch);
        }
        if rule.is_penalised() {
            self.apply_large_penalties();
        }
    }

    #[inline(never)]
    fn apply_large_penalties(&mut self) {
        let weights = self.table.weights_mut().chain(self.columns.weights_mut());
        self.totals.apply_large_penalties(0, weights);
    }
}
