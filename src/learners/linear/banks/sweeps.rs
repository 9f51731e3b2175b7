//! The two sweeps of an update, over the rows of a bank.
//!
//! Idle lanes get a gradient and a step of zero, and are stored like the others: a masked store
//! takes AMD's processors longer than the rest of a sweep.

use super::places::Places;
use super::score::score;
use super::{Bank, Cell, Features};
use crate::learners::linear::slot::MIN_SUM;
use crate::learners::linear::update::{
    Measured, Mode, Slots, add_clamped, add_gradient, direction, span, span_mut,
};
use crate::learners::linear::{Sweep, Totals};
use crate::math::clip;
use crate::options::{Rule, Schedule};
use crate::reductions::Goal;
use crate::simd::{HALF, Lanes, Mask, Real, WIDTH, Wide, prefetch};

/// A bank this small stays in the cache, and prefetching would only cost instructions.
const CACHED_BYTES: usize = 1 << 18;

impl<V: Real> Goal<V> {
    /// The importance times the slope of the loss at `score`.
    #[inline(always)]
    pub fn gradient(self, rule: &Rule, score: V) -> V {
        let (active, Residual { slope, importance, .. }) = Residual::new(rule, score, self);
        V::select(active, importance * slope, V::splat(0.0))
    }

    /// The lanes that have something to learn from `score`.
    #[inline(always)]
    pub fn active(self, rule: &Rule, score: V) -> V::Mask {
        Residual::new(rule, score, self).0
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

impl Bank {
    #[inline(always)]
    pub fn learner<'a>(&'a mut self, rule: &Rule, rates: &'a mut [[f32; WIDTH]]) -> Learner<'a> {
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

/// A bank, borrowed for updates together with the rule and a buffer for rates.
pub struct Learner<'a> {
    rule: Rule,
    cells: &'a mut [Cell],
    /// Empty if the bank stores no scales.
    scales: &'a mut [[f32; WIDTH]],
    totals: &'a mut Totals<WIDTH>,
    places: Option<&'a mut Places>,
    rates: &'a mut [f32],
}

impl Learner<'_> {
    /// Whether the rule is AdaGrad, and every value is 1, as is every scale if it has scales.
    #[inline(always)]
    fn has_only_ones(&self, features: Features) -> bool {
        self.rule.is_adagrad()
            && if self.rule.normalized { self.scales.is_empty() } else { features.all_ones }
    }

    /// The unclipped scores of `features`, on top of `initial`.
    #[inline(always)]
    pub fn score<V: Lanes<WIDTH>>(&self, features: Features, initial: f32) -> V {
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
        let mut sweep = Sweep::new(active, importance * (slope * slope));
        (sweep.first, sweep.distinct) = (first, distinct);
        self.measure(&mut sweep, features);
        let q = self.sensitivity(&mut sweep, importance);
        let size = self.rule.step_size(schedule, importance);
        let step = self.rule.step(prediction, target, slope, size, q);
        self.finish(&sweep, features, step, V::splat(0.0) - step / slope);
    }

    /// The first sweep.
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
        let mode = if STANDARD { Mode::STANDARD } else { Mode::of(rule) };
        let (cells, rates) = (&mut *self.cells, self.rates.as_chunks_mut().0);
        // Equal lengths let one bounds check serve both.
        let scales = &mut self.scales[..if mode.normalized { cells.len() } else { 0 }];
        let Sweep { first, distinct, active, gradient, mut movement, mut length, .. } = *sweep;
        let (start, mut unused) = (V::select(active, c(mode.first_sum(rule)), c(0.0)), [0.0; M]);
        for (((&row, &at), &value), &later) in
            features.rows.iter().zip(features.firsts).zip(features.values).zip(features.ahead)
        {
            if PREFETCH {
                prefetch(cells, later as usize);
                prefetch(scales, later as usize);
            }
            let [weights, sums] = &mut cells[row as usize];
            let (weights, sums) = (span_mut(weights, first), span_mut(sums, first));
            let scales = if mode.normalized {
                span_mut(&mut scales[row as usize], first)
            } else {
                &mut unused
            };
            let x = V::select(active, c(value), c(0.0));
            let Measured { basis, inverse_scale, squared } =
                Slots { weights, sums, scales }.measure((rule, mode), (active, start), x, gradient);
            let rate = mode.rate(rule, basis);
            let kept = if STANDARD && distinct { direction(rate, x, inverse_scale) } else { rate };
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
        self.totals.sensitivity(&self.rule, sweep, importance)
    }

    /// The second sweep.
    #[inline(always)]
    pub fn finish<const M: usize, V: Lanes<M>>(
        &mut self,
        sweep: &Sweep<V>,
        features: Features,
        step: V,
        step_size: V,
    ) {
        let step = self.totals.final_step(&self.rule, sweep, step, step_size);
        V::out_of_line(
            #[inline(always)]
            || self.apply(sweep, step, features),
        );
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

    fn apply_large_penalties(&mut self) {
        for lane in 0..WIDTH {
            let weights = self.cells.iter_mut().map(|[weights, _]| &mut weights[lane]);
            self.totals.apply_large_penalties(lane, weights);
        }
    }

    /// Updates by FTRL the `M` lanes from `first` on, whose importance times slope is `gradient`.
    #[inline(always)]
    pub fn ftrl_update<const M: usize, V: Lanes<M>>(
        &mut self,
        features: Features,
        first: usize,
        gradient: V,
        alpha: f32,
    ) {
        let active = V::splat(0.0).less(gradient.magnitude());
        for ((&row, &value), &later) in
            features.rows.iter().zip(features.values).zip(features.ahead)
        {
            prefetch(self.scales, later as usize);
            let [weights, sums] = &mut self.cells[row as usize];
            let (weights, sums) = (span_mut(weights, first), span_mut(sums, first));
            let scales = span_mut(&mut self.scales[row as usize], first);
            let gradient = gradient * V::splat(value);
            Slots { weights, sums, scales }.ftrl(&self.rule, active, gradient, alpha);
        }
    }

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
