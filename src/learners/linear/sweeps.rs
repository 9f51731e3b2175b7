//! Updating, written once for any vector width.
//!
//! An update is two sweeps over an example's entries. The first grows the sums and scales, and
//! finds the rate of each weight and how far a unit step would move the score. The second takes
//! the step.
//!
//! Idle lanes get a gradient and a step of zero, and are stored like the others: a masked store
//! takes AMD's processors longer than the rest of a sweep.

use bytemuck::{Pod, Zeroable};

use super::bank::{Bank, Cell, Totals};
use super::places::Places;
use super::row::{
    MAX_GRADIENT, MAX_RATE, MAX_STEP, MIN_SUM, add_clamped, add_gradient, direction, rescale, span,
    span_mut,
};
use super::score::{narrow, score};
use super::{Features, LaneTotals};
use crate::math::{clip, pow};
use crate::options::{Rule, Schedule};
use crate::reductions::Goal;
use crate::simd::{HALF, Lanes, Mask, Real, WIDTH, Wide, prefetch};

/// A bank this small stays in the cache, and prefetching would only cost instructions.
const CACHED_BYTES: usize = 1 << 18;

/// A buffer for the per-weight rates of one example, between its two sweeps.
#[derive(Default)]
pub struct Rates(Vec<CacheLine>);

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
struct CacheLine([f32; WIDTH]);

impl Rates {
    /// Capacity for `entries` entries of `N` lanes.
    pub fn buffer<const N: usize>(&mut self, entries: usize) -> crate::Result<&mut [[f32; N]]> {
        let lines = (entries * N).div_ceil(WIDTH);
        if lines > self.0.len() {
            self.0.try_reserve(lines - self.0.len())?;
            self.0.resize(lines, CacheLine::zeroed());
        }
        Ok(bytemuck::cast_slice_mut(&mut self.0))
    }
}

impl<V: Real> Goal<V> {
    /// The importance times the slope of the loss at `score`.
    #[inline(always)]
    pub fn gradient(self, rule: &Rule, score: V) -> V {
        let (active, Residual { slope, importance, .. }) = Residual::new(rule, score, self);
        V::select(active, importance * slope, V::splat(0.0))
    }

    #[inline(always)]
    pub fn times(self, factor: f32) -> Self {
        let importance = (self.importance * V::splat(factor)).at_most(V::splat(f32::MAX));
        Self { importance, ..self }
    }
}

/// Each lane's prediction and target, with the derivative of the loss.
#[derive(Clone, Copy)]
struct Residual<V> {
    prediction: V,
    target: V,
    slope: V,
    /// 0 where there is no loss.
    importance: V,
}

impl<V: Real> Residual<V> {
    /// Also gives the lanes that have something to learn.
    #[inline(always)]
    fn new(
        rule: &Rule,
        score: V,
        Goal { target, importance, low, high }: Goal<V>,
    ) -> (V::Mask, Self) {
        let (prediction, zero) = (clip(score, low, high), V::splat(0.0));
        let (wrong, slope) = rule.slope(prediction, target);
        let importance = V::select(wrong, importance, zero);
        (zero.less(importance), Self { prediction, target, slope, importance })
    }
}

/// An update in progress, of as many neighbouring lanes as `V` has.
#[derive(Clone, Copy)]
pub struct Sweep<V: Real> {
    first: usize,
    /// Whether no row occurs twice. The first sweep then leaves each entry's whole direction in
    /// place of its rate, and the second need not read the scales again.
    distinct: bool,
    active: V::Mask,
    pub(super) gradient: V,
    pub(super) movement: V,
    pub(super) length: V,
    multiplier: V,
}

impl<V: Real> Sweep<V> {
    /// Starts an update of the `active` lanes, whose importance times squared slope is `gradient`.
    #[inline(always)]
    pub fn new(active: V::Mask, gradient: V) -> Self {
        let zero = V::splat(0.0);
        let gradient = V::select(active, gradient.at_most(V::splat(MAX_GRADIENT)), zero);
        let multiplier = V::splat(1.0);
        Self {
            first: 0,
            distinct: false,
            active,
            gradient,
            movement: zero,
            length: zero,
            multiplier,
        }
    }
}

impl<const N: usize> Bank<N> {
    #[inline(always)]
    pub fn learner<'a>(&'a mut self, rule: &Rule, rates: &'a mut [[f32; N]]) -> Learner<'a, N> {
        let scales = self.scales.as_deref_mut().unwrap_or_default();
        Learner {
            rule: *rule,
            cells: &mut self.cells,
            scales,
            totals: &mut self.totals,
            places: self.places.as_mut(),
            rates: rates.as_flattened_mut(),
        }
    }
}

#[inline(always)]
fn accumulate<const N: usize, V: Lanes<N>>(totals: &mut [f64; N], more: V) {
    for (total, value) in totals.iter_mut().zip(more.store()) {
        *total += f64::from(value);
    }
}

/// A bank, borrowed for updates together with the rule and a buffer for rates.
pub struct Learner<'a, const N: usize> {
    pub rule: Rule,
    pub(super) cells: &'a mut [Cell<N>],
    /// Empty if the bank stores no scales.
    pub(super) scales: &'a mut [[f32; N]],
    totals: &'a mut Totals<N>,
    places: Option<&'a mut Places>,
    pub(super) rates: &'a mut [f32],
}

impl<const N: usize> Learner<'_, N> {
    /// Whether the rule is AdaGrad, and every value is 1, as is every scale if it has scales.
    #[inline(always)]
    pub(super) fn has_only_ones(&self, features: Features) -> bool {
        self.rule.is_adagrad()
            && if self.rule.normalized { self.scales.is_empty() } else { features.all_ones }
    }

    /// The unclipped scores of `features`, on top of `initial`.
    #[inline(always)]
    pub fn score<V: Lanes<N>>(&self, features: Features, initial: f32) -> V {
        V::out_of_line(
            #[inline(always)]
            move || score(&self.rule, self.cells, self.totals, features, initial),
        )
    }

    /// Requests the rows that follow `features`. A first sweep does this on its way.
    #[inline(always)]
    pub fn prefetch(&self, features: Features) {
        for &row in features.ahead {
            prefetch(self.cells, row as usize);
        }
    }

    /// Updates the `M` lanes from `first` on, from one whole example.
    #[inline(always)]
    fn update_lanes<const M: usize, V: Lanes<M>>(
        &mut self,
        features: Features,
        first: usize,
        Residual { prediction, target, slope, importance }: Residual<V>,
        schedule: Schedule,
    ) {
        let active = V::splat(0.0).less(importance);
        if self.rule.ftrl.is_some() {
            self.prefetch(features);
            let gradient = V::select(active, importance * slope, V::splat(0.0));
            return self.ftrl_update(features, first, gradient, schedule.rate);
        }
        let scaled = self.rule.is_standard() && !self.scales.is_empty();
        let distinct = scaled && features.are_distinct();
        let mut sweep =
            Sweep { first, distinct, ..Sweep::new(active, importance * (slope * slope)) };
        self.measure(&mut sweep, features);
        let q = self.sensitivity(&mut sweep, importance);
        let size = self.rule.step_size(schedule, importance);
        let step = self.rule.step(prediction, target, slope, size, q);
        self.finish(&sweep, &[(features, 1.0)], step, V::splat(0.0) - step / slope);
    }

    /// The first sweep, over one part of an example.
    #[inline(always)]
    pub fn measure<const M: usize, V: Lanes<M>>(
        &mut self,
        sweep: &mut Sweep<V>,
        features: Features,
    ) {
        V::out_of_line(
            #[inline(always)]
            move || {
                if self.has_only_ones(features) {
                    self.measure_ones(sweep, features);
                } else if !self.rule.is_standard() {
                    self.measure_any::<M, V, false, true>(sweep, features);
                } else if size_of_val(self.cells) <= CACHED_BYTES {
                    self.measure_any::<M, V, true, false>(sweep, features);
                } else {
                    self.measure_any::<M, V, true, true>(sweep, features);
                }
            },
        );
    }

    /// What `measure_any` comes to when every value and scale is 1.
    #[inline(always)]
    fn measure_ones<const M: usize, V: Lanes<M>>(
        &mut self,
        sweep: &mut Sweep<V>,
        features: Features,
    ) {
        let Sweep { first, active, gradient, mut movement, .. } = *sweep;
        let start = V::select(active, V::splat(self.rule.initial_t.max(MIN_SUM)), V::splat(0.0));
        let (cells, rates) = (&mut *self.cells, self.rates.as_chunks_mut().0);
        for ((&row, &at), &later) in features.rows.iter().zip(features.firsts).zip(features.ahead) {
            prefetch(cells, later as usize);
            let sum = add_gradient(span_mut(&mut cells[row as usize][1], first), start, gradient);
            let rate = sum.inverse_root();
            rates[at as usize] = rate.store();
            movement = movement + rate;
        }
        sweep.movement = movement;
        sweep.length = sweep.length + V::splat(features.rows.len() as f32);
    }

    #[inline(always)]
    fn measure_any<const M: usize, V: Lanes<M>, const STANDARD: bool, const PREFETCH: bool>(
        &mut self,
        sweep: &mut Sweep<V>,
        features: Features,
    ) {
        let (c, rule) = (V::splat, &self.rule);
        let (adaptive, normalized) = (STANDARD || rule.adaptive, STANDARD || rule.normalized);
        let (cells, rates) = (&mut *self.cells, self.rates.as_chunks_mut().0);
        // Equal lengths let one bounds check serve both.
        let scales = &mut self.scales[..if normalized { cells.len() } else { 0 }];
        let Sweep { first, distinct, active, gradient, mut movement, mut length, .. } = *sweep;
        let start = c(if normalized { MIN_SUM } else { rule.initial_t.max(MIN_SUM) });
        let start = V::select(active, start, c(0.0));
        for (((&row, &at), &value), &later) in
            features.rows.iter().zip(features.firsts).zip(features.values).zip(features.ahead)
        {
            if PREFETCH {
                prefetch(cells, later as usize);
                prefetch(scales, later as usize);
            }
            let [weights, sums] = &mut cells[row as usize];
            let (weights, sums) = (span_mut(weights, first), span_mut(sums, first));
            let (x, mut inverse) = (V::select(active, c(value), c(0.0)), c(1.0));
            let squared;
            if normalized {
                let scales = span_mut(&mut scales[row as usize], first);
                inverse = V::load(scales);
                let scaled = (x * inverse) * (x * inverse);
                let outgrown = active & (inverse.equals(c(0.0)) | c(1.0).less(scaled));
                if outgrown.any() {
                    inverse = rescale(rule, [weights, sums], inverse, outgrown, value);
                    *scales = inverse.store();
                    squared = (x * inverse) * (x * inverse);
                } else {
                    squared = scaled;
                }
            } else {
                squared = (x * x).at_most(c(MAX_GRADIENT));
            }
            let rate = if adaptive {
                let more = if normalized {
                    gradient * squared
                } else {
                    (gradient * squared).at_most(c(MAX_GRADIENT))
                };
                let sum = add_gradient(sums, start, more);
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
            let kept = if STANDARD && distinct { direction(rate, x, inverse) } else { rate };
            rates[at as usize] = kept.store();
            movement = movement + squared * rate;
            length = length + squared;
        }
        (sweep.movement, sweep.length) = (movement, length);
    }

    /// Ends the first sweep. Gives the change in score per unit of step.
    #[inline(always)]
    pub fn sensitivity<const M: usize, V: Lanes<M>>(
        &mut self,
        sweep: &mut Sweep<V>,
        importance: V,
    ) -> V {
        let (zero, first) = (V::splat(0.0), sweep.first);
        if self.rule.normalized {
            let norm = (importance * sweep.length).at_most(V::splat(f32::MAX));
            let norms = span_mut(&mut self.totals.norm, first);
            let importances = span_mut(&mut self.totals.importance, first);
            accumulate(norms, V::select(sweep.active, norm, zero));
            accumulate(importances, V::select(sweep.active, importance, zero));
            let ratio = narrow::<M, V>(importances) / narrow(norms);
            sweep.multiplier = pow(ratio, self.rule.scale_power() / 2.0);
        }
        V::select(sweep.active, sweep.multiplier * sweep.movement, zero)
    }

    /// Accrues the l1 and l2 penalties for this step size. Gives the step that the weights take.
    #[inline(always)]
    pub(super) fn final_step<const M: usize, V: Lanes<M>>(
        &mut self,
        sweep: &Sweep<V>,
        mut step: V,
        step_size: V,
    ) -> V {
        let (c, &Sweep { first, active, .. }) = (V::splat, sweep);
        if self.rule.is_penalised() {
            let moved = active & c(1e-8).less(step.magnitude());
            self.accrue_penalties(first, &V::select(moved, step_size, c(0.0)).store());
            step = V::select(moved, step / narrow(span(&self.totals.factor, first)), step);
        }
        V::select(active, clip(step * sweep.multiplier, c(-MAX_STEP), c(MAX_STEP)), c(0.0))
    }

    /// The second sweep, over parts that each count with a sign.
    #[inline(always)]
    pub fn finish<const M: usize, V: Lanes<M>>(
        &mut self,
        sweep: &Sweep<V>,
        parts: &[(Features, f32)],
        step: V,
        step_size: V,
    ) {
        let (c, step) = (V::splat, self.final_step(sweep, step, step_size));
        for &(features, sign) in parts {
            if sign != 0.0 {
                let (learner, step) = (&mut *self, step * c(sign));
                V::out_of_line(
                    #[inline(always)]
                    move || learner.apply(sweep, step, features),
                );
            }
        }
        if self.rule.is_penalised() {
            self.apply_large_penalties();
        }
    }

    #[inline(always)]
    fn apply<const M: usize, V: Lanes<M>>(
        &mut self,
        &Sweep { first, distinct, active, .. }: &Sweep<V>,
        step: V,
        features: Features,
    ) {
        let ones = self.has_only_ones(features);
        let (cells, scales, rates) = (&mut *self.cells, &*self.scales, self.rates.as_chunks().0);
        if ones {
            for (&row, &at) in features.rows.iter().zip(features.firsts) {
                let weights = span_mut(&mut cells[row as usize][0], first);
                *weights = (V::load(weights) + step * V::load(&rates[at as usize])).store();
            }
            return;
        }
        if distinct {
            for (&row, direction) in features.rows.iter().zip(rates) {
                add_clamped(
                    span_mut(&mut cells[row as usize][0], first),
                    step * V::load(direction),
                );
            }
            return;
        }
        if scales.is_empty() {
            for ((&row, &at), &value) in
                features.rows.iter().zip(features.firsts).zip(features.values)
            {
                let change = step * V::load(&rates[at as usize]) * V::splat(value);
                add_clamped(span_mut(&mut cells[row as usize][0], first), change);
            }
            return;
        }
        let scales = &scales[..cells.len()];
        for ((&row, &at), &value) in features.rows.iter().zip(features.firsts).zip(features.values)
        {
            let row = row as usize;
            // An idle lane's scale may be so small that the scaled value is infinite.
            let inverse = V::select(active, V::load(span(&scales[row], first)), V::splat(0.0));
            let rate = V::load(&rates[at as usize]);
            let change = step * direction(rate, V::splat(value), inverse);
            add_clamped(span_mut(&mut cells[row][0], first), change);
        }
    }

    fn accrue_penalties(&mut self, first: usize, step_sizes: &[f32]) {
        for (lane, step_size) in (first..).zip(step_sizes.iter().copied().map(f64::from)) {
            if step_size > 0.0 && step_size.is_finite() {
                self.totals.factor[lane] *= (1.0 - f64::from(self.rule.l2) * step_size).max(1e-9);
                self.totals.threshold[lane] += f64::from(self.rule.l1) * step_size;
            }
        }
    }

    /// Applies a lane's pending penalties once they are so large that weights would lose precision.
    pub(super) fn apply_large_penalties(&mut self) {
        for lane in 0..N {
            let (threshold, factor) = (self.totals.threshold[lane], self.totals.factor[lane]);
            if factor < 1e-9 || threshold > 1e3 {
                let pending = LaneTotals { threshold, factor, norm: 0.0, importance: 0.0 };
                // Rows not yet in use are left unwritten, so that they still take no memory.
                for [weights, _] in self.cells.iter_mut().filter(|cell| cell[0][lane] != 0.0) {
                    weights[lane] = pending.effective(weights[lane]) + 0.0;
                }
                (self.totals.threshold[lane], self.totals.factor[lane]) = (0.0, 1.0);
            }
        }
    }
}

impl Learner<'_, WIDTH> {
    /// For [`Features::with_ahead`]: in a lazy bank, the cells of the rows to come.
    pub fn cells_ahead(&self, features: Features) -> Vec<u32> {
        self.places.as_ref().map(|places| places.find_ahead(features)).unwrap_or_default()
    }

    /// The features as the other methods take them: in a lazy bank, with cells in place of rows.
    #[inline(always)]
    pub fn locate<'f>(&self, features: Features<'f>, buffer: &'f mut Vec<u32>) -> Features<'f> {
        match &self.places {
            Some(places) => places.find(features, buffer),
            None => features,
        }
    }

    /// One whole update from `score`, of `features` as they were before [`locate`](Self::locate).
    /// Gives whether any lane had something to learn.
    #[inline(always)]
    pub fn update<V: Wide>(
        &mut self,
        features: Features,
        score: V,
        goal: Goal<V>,
        schedule: Schedule,
        buffer: &mut Vec<u32>,
    ) -> bool {
        let (active, residual) = Residual::new(&self.rule, score, goal);
        if active.any() {
            // Out of line, so that all reductions share one copy of the sweeps.
            V::out_of_line(
                #[inline(always)]
                move || {
                    self.make_cells(features);
                    let located = self.locate(features, buffer);
                    self.update_active_half(located, active.bits(), residual, schedule);
                },
            );
        }
        active.any()
    }

    #[inline]
    fn make_cells(&mut self, features: Features) {
        let Some(places) = &mut self.places else { return };
        let before = places.count as usize;
        features.rows.iter().for_each(|&row| _ = places.make(row as usize));
        // See `Bank::claim`.
        for cell in before..places.count as usize {
            self.cells[cell][0][0] = 0.0;
            self.scales.get_mut(cell).into_iter().for_each(|scales| scales[0] = 0.0);
        }
    }

    /// Updates half the lanes where that covers all that learn. Under most losses only a few
    /// classes do, and the roots of the others would take most of the time.
    #[inline(always)]
    fn update_active_half<V: Wide>(
        &mut self,
        features: Features,
        lanes: u32,
        residual: Residual<V>,
        schedule: Schedule,
    ) {
        let first = (lanes.trailing_zeros() as usize).min(HALF);
        if lanes >> first >> HALF != 0 {
            return self.update_lanes(features, 0, residual, schedule);
        }
        let half = Residual {
            prediction: residual.prediction.half(first),
            target: residual.target.half(first),
            slope: residual.slope.half(first),
            importance: residual.importance.half(first),
        };
        self.update_lanes(features, first, half, schedule);
    }
}
