//! Scoring and updating, written once for any vector width.
//!
//! An update is two sweeps over an example's entries. The first grows the sums and scales, and
//! finds the rate of each weight and how far a unit step would move the score. The second takes
//! the step. Every quantity is capped so that no input can make the state infinite or NaN.

use std::ops::Range;

use bytemuck::{Pod, Zeroable};

use super::bank::{Bank, Cell, Totals};
use super::loss::blend;
use super::math::{clip, pow};
use super::simd::{Lanes, Mask, Real, prefetch};
use super::{Bounds, Entry, LaneTotals, Loss, Pace, Rule, WIDTH};

/// The most entries ahead that rows are requested from memory. Entry lists are padded by as much.
pub const PREFETCH_DISTANCE: usize = 320;
/// A bank this small stays in the cache, and prefetching would only cost instructions.
const CACHED_BYTES: usize = 1 << 18;
/// From this many entries on, a score is summed in four parts, which the processor overlaps.
const LONG_EXAMPLE: usize = 64;

/// 2^-90. Sums start here rather than at 0, so that every rate is finite.
const MIN_SUM: f32 = 1.0 / (1u128 << 90) as f32;
/// Adding at most this much, an f32 sum stops growing before it overflows.
const MAX_GRADIENT: f32 = 1e30;
const MIN_SCALE: f32 = 1e-37;
const MAX_RATE: f32 = 1e18;
const MAX_STEP: f32 = 1e20;
const MAX_WEIGHT: f32 = 1e35;

/// Entries and their values.
#[derive(Clone, Copy)]
pub struct Features<'a> {
    entries: &'a [Entry],
    values: &'a [f32],
    ahead: &'a [Entry],
}

impl<'a> Features<'a> {
    /// Pairs `values` with `padded`, which has [`PREFETCH_DISTANCE`] more items. With
    /// `candidates`, a whole group is scored before any is learned, so rows are needed earlier.
    #[inline(always)]
    pub fn new(padded: &'a [Entry], values: &'a [f32], candidates: bool) -> Self {
        let ahead = &padded[if candidates { PREFETCH_DISTANCE } else { 32 }..][..values.len()];
        Self { entries: &padded[..values.len()], values, ahead }
    }

    /// A part of the entries.
    #[inline(always)]
    pub fn slice(self, range: Range<usize>) -> Self {
        let Self { entries, values, ahead } = self;
        Self {
            entries: &entries[range.clone()],
            values: &values[range.clone()],
            ahead: &ahead[range],
        }
    }
}

/// Room for the rates of one example between its two sweeps.
#[derive(Default)]
pub struct Rates(Vec<CacheLine>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; WIDTH]);

impl Rates {
    /// Room for `entries` entries of `N` lanes.
    pub fn lend<const N: usize>(&mut self, entries: usize) -> crate::Result<&mut [[f32; N]]> {
        let lines = (entries * N).div_ceil(WIDTH);
        if lines > self.0.len() {
            self.0.try_reserve(lines - self.0.len())?;
            self.0.resize(lines, CacheLine::zeroed());
        }
        Ok(bytemuck::cast_slice_mut(&mut self.0))
    }
}

/// What the learners are asked to learn from one example.
#[derive(Clone, Copy)]
pub struct Goal<V> {
    /// The score to move towards.
    pub target: V,
    /// How much it matters; 0 means no update.
    pub importance: V,
    /// The lower bound on the prediction.
    pub low: V,
    /// The upper bound on the prediction.
    pub high: V,
}

impl Goal<f32> {
    /// The goal of a single learner.
    #[inline(always)]
    pub fn new(target: f32, importance: f32, Bounds { low, high }: Bounds) -> Self {
        Self { target, importance, low, high }
    }
}

/// An update in progress.
#[derive(Clone, Copy)]
pub struct Sweep<V: Real> {
    active: V::Mask,
    gradient: V,
    movement: V,
    length: V,
    multiplier: V,
}

impl<V: Real> Sweep<V> {
    /// Starts an update of the `active` lanes, whose importance times squared slope is `gradient`.
    #[inline(always)]
    pub fn new(active: V::Mask, gradient: V) -> Self {
        let zero = V::splat(0.0);
        let gradient = V::select(active, gradient.at_most(V::splat(MAX_GRADIENT)), zero);
        Self { active, gradient, movement: zero, length: zero, multiplier: V::splat(1.0) }
    }
}

impl<const N: usize> Bank<N> {
    /// The bank, ready to learn.
    #[inline(always)]
    pub fn learner<'a>(&'a mut self, rule: &Rule, rates: &'a mut [[f32; N]]) -> Learner<'a, N> {
        let scales = self.scales.as_deref_mut().unwrap_or_default();
        Learner { rule: *rule, cells: &mut self.cells, scales, totals: &mut self.totals, rates }
    }

    /// The scores of `features`, on top of `initial`, prefetching the rows that come next.
    #[inline(always)]
    pub fn score<V: Lanes<N>>(&self, rule: &Rule, features: Features, initial: f32) -> V {
        for entry in features.ahead {
            prefetch(self.cells.as_flattened(), 2 * entry.row as usize);
        }
        score(rule, &self.cells, &self.totals, features, initial)
    }
}

#[inline(always)]
fn narrow<const N: usize, V: Lanes<N>>(wide: &[f64; N]) -> V {
    let mut lanes = [0.0; N];
    for (lane, &value) in lanes.iter_mut().zip(wide) {
        *lane = value as f32;
    }
    V::load(&lanes)
}

#[inline(always)]
fn accumulate<const N: usize, V: Lanes<N>>(totals: &mut [f64; N], more: V) {
    for (total, value) in totals.iter_mut().zip(more.store()) {
        *total += f64::from(value);
    }
}

#[inline(always)]
fn score<const N: usize, V: Lanes<N>>(
    rule: &Rule,
    cells: &[Cell<N>],
    totals: &Totals<N>,
    features: Features,
    initial: f32,
) -> V {
    let mut sum = V::splat(initial);
    if !rule.is_penalised() {
        let (mut entries, mut values) = (features.entries, features.values);
        if entries.len() >= LONG_EXAMPLE {
            let (fours, four_values);
            ((fours, entries), (four_values, values)) =
                (entries.as_chunks::<4>(), values.as_chunks::<4>());
            let mut parts = [V::splat(0.0); 4];
            for (four, values) in fours.iter().zip(four_values) {
                for at in 0..4 {
                    parts[at] = parts[at]
                        + V::load(&cells[four[at].row as usize][0]) * V::splat(values[at]);
                }
            }
            sum = sum + ((parts[0] + parts[1]) + (parts[2] + parts[3]));
        }
        for (entry, &value) in entries.iter().zip(values) {
            sum = sum + V::load(&cells[entry.row as usize][0]) * V::splat(value);
        }
        return sum;
    }
    let threshold: V = narrow(&totals.threshold);
    for (entry, &value) in features.entries.iter().zip(features.values) {
        let weight = V::load(&cells[entry.row as usize][0]);
        let owed = weight.at_most(threshold).at_least(V::splat(0.0) - threshold);
        sum = sum + (weight - owed) * V::splat(value);
    }
    sum * narrow(&totals.factor)
}

/// A bank at work.
pub struct Learner<'a, const N: usize> {
    /// The update rule.
    pub rule: Rule,
    cells: &'a mut [Cell<N>],
    /// Empty if the bank stores no scales.
    scales: &'a mut [[f32; N]],
    totals: &'a mut Totals<N>,
    rates: &'a mut [[f32; N]],
}

impl<const N: usize> Learner<'_, N> {
    /// The unclipped scores of `features`, on top of `initial`.
    #[inline(always)]
    pub fn score<V: Lanes<N>>(&self, features: Features, initial: f32) -> V {
        V::apart(
            #[inline(always)]
            move || score(&self.rule, self.cells, self.totals, features, initial),
        )
    }

    /// Requests the rows that follow `features`. A first sweep does this on its way.
    #[inline(always)]
    pub fn prefetch(&self, features: Features) {
        for entry in features.ahead {
            prefetch(self.cells, entry.row as usize);
        }
    }

    /// One whole update from `score`, over parts that each count with a sign.
    /// A part with sign 0 shapes the rates but takes no step.
    #[inline(always)]
    pub fn update<V: Lanes<N>>(
        &mut self,
        parts: &[(Features, f32)],
        score: V,
        goal: Goal<V>,
        pace: Pace,
    ) {
        let (p, y) = (clip(score, goal.low, goal.high), goal.target);
        let (wrong, slope) = self.rule.slope(p, y);
        let active = wrong & V::splat(0.0).less(goal.importance);
        if !active.any() {
            for &(features, _) in parts {
                self.prefetch(features);
            }
            return;
        }
        let mut sweep = Sweep::new(active, goal.importance * (slope * slope));
        for &(features, _) in parts {
            self.measure(&mut sweep, features);
        }
        let q = self.sensitivity(&mut sweep, goal.importance);
        let step = self.rule.step(p, y, slope, self.rule.step_size(pace, goal.importance), q);
        self.finish(&sweep, parts, step, V::splat(0.0) - step / slope);
    }

    /// The first sweep, over one part of an example.
    #[inline(always)]
    pub fn measure<V: Lanes<N>>(&mut self, sweep: &mut Sweep<V>, features: Features) {
        V::apart(
            #[inline(always)]
            move || self.measure_by_mode(sweep, features),
        );
    }

    #[inline(always)]
    fn measure_by_mode<V: Lanes<N>>(&mut self, sweep: &mut Sweep<V>, features: Features) {
        if !self.rule.is_standard() {
            self.measure_any::<V, false, true>(sweep, features);
        } else if self.scales.is_empty() {
            self.measure_ones(sweep, features);
        } else if size_of_val(self.cells) <= CACHED_BYTES {
            self.measure_any::<V, true, false>(sweep, features);
        } else {
            self.measure_any::<V, true, true>(sweep, features);
        }
    }

    /// What `measure_any` comes to when every value and scale is 1.
    #[inline(always)]
    fn measure_ones<V: Lanes<N>>(&mut self, sweep: &mut Sweep<V>, features: Features) {
        let start = V::splat(self.rule.initial_t.max(MIN_SUM));
        let (cells, rates) = (&mut *self.cells, &mut *self.rates);
        let Sweep { active, gradient, mut movement, .. } = *sweep;
        for (entry, later) in features.entries.iter().zip(features.ahead) {
            prefetch(cells, later.row as usize);
            let sums = &mut cells[entry.row as usize][1];
            let old = V::load(sums);
            let sum = old.at_least(start) + gradient;
            *sums = V::select(active, sum, old).store();
            let rate = sum.inverse_root();
            rates[entry.first as usize] = rate.store();
            movement = movement + rate;
        }
        sweep.movement = movement;
        sweep.length = sweep.length + V::splat(features.entries.len() as f32);
    }

    #[inline(always)]
    fn measure_any<V: Lanes<N>, const STANDARD: bool, const PREFETCH: bool>(
        &mut self,
        sweep: &mut Sweep<V>,
        features: Features,
    ) {
        let (c, rule) = (V::splat, &self.rule);
        let (adaptive, normalized) = (STANDARD || rule.adaptive, STANDARD || rule.normalized);
        let (cells, scales, rates) = (&mut *self.cells, &mut *self.scales, &mut *self.rates);
        // Equal lengths let one bounds check serve both.
        let scales = &mut scales[..if normalized { cells.len() } else { 0 }];
        let Sweep { active, gradient, mut movement, mut length, .. } = *sweep;
        let start = c(if normalized { MIN_SUM } else { rule.initial_t.max(MIN_SUM) });
        for ((entry, &value), later) in
            features.entries.iter().zip(features.values).zip(features.ahead)
        {
            if PREFETCH {
                prefetch(cells, later.row as usize);
                prefetch(scales, later.row as usize);
            }
            let cell = &mut cells[entry.row as usize];
            let (x, mut inverse) = (c(value), c(1.0));
            let squared;
            if normalized {
                let scales = &mut scales[entry.row as usize];
                inverse = V::load(scales);
                let scaled = (x * inverse) * (x * inverse);
                let outgrown = active & (inverse.equals(c(0.0)) | c(1.0).less(scaled));
                if outgrown.any() {
                    inverse = rescale(rule, cell, inverse, outgrown, value);
                    *scales = inverse.store();
                    squared = (x * inverse) * (x * inverse);
                } else {
                    squared = scaled;
                }
            } else {
                squared = (x * x).at_most(c(MAX_GRADIENT));
            }
            let rate = if adaptive {
                let old = V::load(&cell[1]);
                let more = if normalized {
                    gradient * squared
                } else {
                    (gradient * squared).at_most(c(MAX_GRADIENT))
                };
                let sum = old.at_least(start) + more;
                cell[1] = V::select(active, sum, old).store();
                if STANDARD {
                    sum.inverse_root()
                } else {
                    pow(sum, -rule.power_t).at_most(c(MAX_RATE))
                }
            } else if normalized && rule.scale_power() != 2.0 {
                pow(inverse, rule.scale_power() - 2.0).at_most(c(MAX_RATE))
            } else {
                c(1.0)
            };
            rates[entry.first as usize] = rate.store();
            movement = movement + squared * rate;
            length = length + squared;
        }
        (sweep.movement, sweep.length) = (movement, length);
    }

    /// Ends the first sweep. Gives the change in score per unit of step.
    #[inline(always)]
    pub fn sensitivity<V: Lanes<N>>(&mut self, sweep: &mut Sweep<V>, importance: V) -> V {
        let zero = V::splat(0.0);
        if self.rule.normalized {
            let norm = (importance * sweep.length).at_most(V::splat(f32::MAX));
            accumulate(&mut self.totals.norm, V::select(sweep.active, norm, zero));
            accumulate(&mut self.totals.importance, V::select(sweep.active, importance, zero));
            let ratio = narrow::<N, V>(&self.totals.importance) / narrow(&self.totals.norm);
            sweep.multiplier = pow(ratio, self.rule.scale_power() / 2.0);
        }
        V::select(sweep.active, sweep.multiplier * sweep.movement, zero)
    }

    /// Charges the penalties for a step of size `effort`, then makes the second sweep.
    #[inline(always)]
    pub fn finish<V: Lanes<N>>(
        &mut self,
        sweep: &Sweep<V>,
        parts: &[(Features, f32)],
        mut step: V,
        effort: V,
    ) {
        if self.rule.is_penalised() {
            let moved = sweep.active & V::splat(1e-8).less(step.magnitude());
            self.charge(V::select(moved, effort, V::splat(0.0)).store());
            step = V::select(moved, step / narrow(&self.totals.factor), step);
        }
        let step = clip(step * sweep.multiplier, V::splat(-MAX_STEP), V::splat(MAX_STEP));
        for &(features, sign) in parts {
            if sign != 0.0 {
                let (learner, active, step) = (&mut *self, sweep.active, step * V::splat(sign));
                V::apart(
                    #[inline(always)]
                    move || learner.apply(active, step, features),
                );
            }
        }
        if self.rule.is_penalised() {
            self.settle();
        }
    }

    #[inline(always)]
    fn apply<V: Lanes<N>>(&mut self, active: V::Mask, step: V, features: Features) {
        let (cells, scales, rates) = (&mut *self.cells, &*self.scales, &*self.rates);
        if self.rule.is_standard() && scales.is_empty() {
            for entry in features.entries {
                let change = step * V::load(&rates[entry.first as usize]);
                nudge(&mut cells[entry.row as usize][0], active, change);
            }
            return;
        }
        if scales.is_empty() {
            for (entry, &value) in features.entries.iter().zip(features.values) {
                let change = step * V::load(&rates[entry.first as usize]) * V::splat(value);
                nudge(&mut cells[entry.row as usize][0], active, change);
            }
            return;
        }
        let scales = &scales[..cells.len()];
        for (entry, &value) in features.entries.iter().zip(features.values) {
            let row = entry.row as usize;
            let inverse = V::load(&scales[row]);
            let change = step * V::load(&rates[entry.first as usize]) * (V::splat(value) * inverse);
            nudge(&mut cells[row][0], active, change * inverse);
        }
    }

    fn charge(&mut self, efforts: [f32; N]) {
        for (lane, effort) in efforts.into_iter().map(f64::from).enumerate() {
            if effort > 0.0 && effort.is_finite() {
                self.totals.factor[lane] *= (1.0 - f64::from(self.rule.l2) * effort).max(1e-9);
                self.totals.threshold[lane] += f64::from(self.rule.l1) * effort;
            }
        }
    }

    /// Pays the penalties of any lane that owes so much that its weights would lose precision.
    fn settle(&mut self) {
        for lane in 0..N {
            let (threshold, factor) = (self.totals.threshold[lane], self.totals.factor[lane]);
            if factor < 1e-9 || threshold > 1e3 {
                let owed = LaneTotals { threshold, factor, norm: 0.0, importance: 0.0 };
                // Rows not yet in use are left unwritten, so that they still take no memory.
                for [weights, _] in self.cells.iter_mut().filter(|cell| cell[0][lane] != 0.0) {
                    weights[lane] = owed.effective(weights[lane]);
                }
                (self.totals.threshold[lane], self.totals.factor[lane]) = (0.0, 1.0);
            }
        }
    }
}

impl Learner<'_, 1> {
    /// [`update`](Self::update) for a single learner, where a logistic target may lie between
    /// -1 and 1.
    #[inline(always)]
    pub fn update_soft(&mut self, features: Features, score: f32, goal: Goal<f32>, pace: Pace) {
        let (rule, y) = (self.rule, goal.target);
        if rule.loss != Loss::Logistic || y.abs() == 1.0 || goal.importance == 0.0 {
            return self.update(&[(features, 1.0)], score, goal, pace);
        }
        let p = clip(score, goal.low, goal.high);
        let (up, down) = (rule.slope(p, 1.0).1, rule.slope(p, -1.0).1);
        let slope = blend(y, up, down);
        let mut sweep = Sweep::new(true, goal.importance * (slope * slope));
        self.measure(&mut sweep, features);
        let (q, tau) =
            (self.sensitivity(&mut sweep, goal.importance), rule.step_size(pace, goal.importance));
        let step = blend(y, rule.step(p, 1.0, up, tau, q), rule.step(p, -1.0, down, tau, q));
        self.finish(&sweep, &[(features, 1.0)], step, -step / slope);
    }
}

#[inline(always)]
fn nudge<const N: usize, V: Lanes<N>>(weights: &mut [f32; N], active: V::Mask, change: V) {
    let old = V::load(weights);
    let new = (old + change).at_most(V::splat(MAX_WEIGHT)).at_least(V::splat(-MAX_WEIGHT));
    *weights = V::select(active, new, old).store();
}

/// Makes `value` the scale of the `outgrown` lanes. Gives the row's new inverse scales.
#[inline(always)]
fn rescale<const N: usize, V: Lanes<N>>(
    rule: &Rule,
    cell: &mut Cell<N>,
    old: V,
    outgrown: V::Mask,
    value: f32,
) -> V {
    let c = V::splat;
    let inverse = 1.0 / value.abs().max(MIN_SCALE);
    let fresh = old.equals(c(0.0));
    let ratio = V::select(fresh, c(1.0), c(inverse) / old).at_most(c(1.0));
    let (weights, sums) = (V::load(&cell[0]), V::load(&cell[1]));
    cell[0] = V::select(outgrown, weights * pow(ratio, rule.scale_power()), weights).store();
    if rule.adaptive {
        let start = (rule.initial_t * inverse * inverse).min(MAX_GRADIENT);
        cell[1] =
            V::select(outgrown, V::select(fresh, c(start), sums * ratio * ratio), sums).store();
    }
    V::select(outgrown, c(inverse), old)
}
