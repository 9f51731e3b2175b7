//! The sweeps of a single learner over sparse entries.
//!
//! Sums grow one by one in memory, which is right for a slot that occurs twice. The roots and
//! divisions, which take longest, are then done for a vector of entries at a time.

use super::{Address, Single};
use crate::learners::linear::slot::MIN_SUM;
use crate::learners::linear::update::{
    Mode, Slots, add_clamped, add_gradient, direction, in_mode, shrunk,
};
use crate::learners::linear::{Scratch, Sweep};
use crate::options::Rule;
use crate::simd::{HALF, Lanes, Real, Wide, prefetch};

/// The entries of an example, found in a learner's table.
#[derive(Clone, Copy)]
pub struct Entries<'a> {
    pub addresses: &'a [Address],
    /// As many addresses of later entries.
    pub ahead: &'a [Address],
    pub values: &'a [f32],
    pub all_ones: bool,
}

/// `HALF` ones and then as many zeros. A window of it masks the lanes past the last entry.
static PRESENT: [[f32; HALF]; 2] = [[1.0; HALF], [0.0; HALF]];

#[inline(always)]
fn cell<'a>(numbers: &'a mut [f32], at: Address, unused: Option<&'a mut f32>) -> Slots<'a, 1> {
    let one = std::array::from_mut;
    let (at, len) = (at as usize, if unused.is_some() { 2 } else { 3 });
    let ([weight, sum], rest) =
        numbers[at..at + len].split_first_chunk_mut().expect("it is a cell");
    Slots {
        weights: one(weight),
        sums: one(sum),
        scales: one(unused.unwrap_or_else(|| &mut rest[0])),
    }
}

/// `start` plus the terms, summed in four parts so that the additions overlap.
#[inline(always)]
fn sum_of(entries: Entries, start: f32, term: impl Fn(Address, f32) -> f32) -> f32 {
    let values = &entries.values[..entries.addresses.len()];
    let ((fours, rest), (four_values, values)) =
        (entries.addresses.as_chunks::<4>(), values.as_chunks::<4>());
    let (mut parts, mut sum) = ([0.0; 4], start);
    for (four, values) in fours.iter().zip(four_values) {
        for at in 0..4 {
            parts[at] += term(four[at], values[at]);
        }
    }
    for (&at, &value) in rest.iter().zip(values) {
        sum += term(at, value);
    }
    sum + ((parts[0] + parts[2]) + (parts[1] + parts[3]))
}

impl Single {
    /// `start` plus the stored weights times the values, with the pending l1 shrinkage.
    #[inline(always)]
    pub(super) fn sparse_dot(&self, rule: &Rule, entries: Entries, start: f32) -> f32 {
        let numbers = &self.table.numbers[..];
        if rule.is_penalised() {
            let threshold = self.totals.threshold[0] as f32;
            sum_of(
                entries,
                start,
                #[inline(always)]
                |at, value| shrunk(numbers[at as usize], threshold) * value,
            )
        } else if entries.all_ones {
            sum_of(
                entries,
                start,
                #[inline(always)]
                |at, _| numbers[at as usize],
            )
        } else {
            sum_of(
                entries,
                start,
                #[inline(always)]
                |at, value| numbers[at as usize] * value,
            )
        }
    }

    /// The first sweep. Tells whether it took the short way for AdaGrad with values and scales of
    /// 1, which gives the same bits.
    #[inline(always)]
    pub(super) fn measure_entries<V: Wide>(
        &mut self,
        rule: &Rule,
        sweep: &mut Sweep<f32>,
        parts: &[(Entries, f32)],
        scratch: &mut Scratch,
    ) -> bool {
        let ones = rule.is_adagrad() && !self.table.scaled && parts[0].0.all_ones;
        let (numbers, gradient) = (&mut self.table.numbers[..], sweep.gradient);
        if !ones {
            (sweep.movement, sweep.length) = V::out_of_line(
                #[inline(always)]
                || {
                    in_mode(
                        rule,
                        #[inline(always)]
                        |mode| measure_any::<V>((rule, mode), numbers, parts, gradient, scratch),
                    )
                },
            );
            return false;
        }
        let (start, mut count) = (rule.initial_t.max(MIN_SUM), 0);
        let [bases, rates, _] = scratch.of_entries();
        for (entries, _) in parts {
            for (&at, basis) in entries.addresses.iter().zip(&mut bases[count..]) {
                *basis = add_gradient(
                    std::array::from_mut(&mut numbers[at as usize + 1]),
                    start,
                    gradient,
                );
            }
            count += entries.addresses.len();
        }
        let (mut movement, vectors) = (V::Half::splat(0.0), count.div_ceil(HALF));
        let (bases, rates) =
            (&bases.as_chunks().0[..vectors], &mut rates.as_chunks_mut().0[..vectors]);
        for at in 0..vectors {
            let rate = V::Half::load(&bases[at]).at_least(V::Half::splat(MIN_SUM)).inverse_root();
            rates[at] = rate.store();
            movement = movement + present::<V>(count - at * HALF) * rate;
        }
        (sweep.movement, sweep.length) = (movement.total(), count as f32);
        true
    }

    /// The second sweep. `ones` is what the first one returned.
    #[inline(always)]
    pub(super) fn step_entries<V: Wide>(
        &mut self,
        rule: &Rule,
        (parts, ones): (&[(Entries, f32)], bool),
        step: f32,
        scratch: &mut Scratch,
    ) {
        let numbers = &mut self.table.numbers[..];
        if ones {
            return step_any::<true>((rule, Mode::ADAGRAD), numbers, parts, step, scratch);
        }
        V::out_of_line(
            #[inline(always)]
            || {
                in_mode(
                    rule,
                    #[inline(always)]
                    |mode| step_any::<false>((rule, mode), numbers, parts, step, scratch),
                )
            },
        );
    }

    /// A whole update by FTRL. `gradient` is the importance times the slope.
    #[inline(always)]
    pub(super) fn ftrl_update<V: Wide>(
        &mut self,
        rule: &Rule,
        parts: &[(Entries, f32)],
        gradient: f32,
        alpha: f32,
    ) {
        // Parts with sign 0 come in twos, one for each side of a pair.
        let (numbers, mut side) = (&mut self.table.numbers[..], -1.0);
        V::out_of_line(
            #[inline(always)]
            || {
                for &(entries, sign) in parts {
                    side *= if sign == 0.0 { -1.0 } else { 1.0 };
                    let gradient = gradient * if sign == 0.0 { side } else { sign };
                    for (&at, &value) in entries.addresses.iter().zip(entries.values) {
                        cell(numbers, at, None).ftrl(
                            rule,
                            gradient != 0.0,
                            gradient * value,
                            alpha,
                        );
                    }
                }
            },
        );
    }
}

/// 1 in the first `count` lanes, and 0 in any others.
#[inline(always)]
fn present<V: Wide>(count: usize) -> V::Half {
    V::Half::load(&PRESENT.as_flattened()[HALF - count.min(HALF)..].as_chunks().0[0])
}

/// Gives the movement and the length of a [`Sweep`].
#[inline(always)]
fn measure_any<V: Wide>(
    (rule, mode): (&Rule, Mode),
    numbers: &mut [f32],
    parts: &[(Entries, f32)],
    gradient: f32,
    scratch: &mut Scratch,
) -> (f32, f32) {
    let ([bases, rates, squares], mut count) = (scratch.of_entries(), 0);
    let (start, mut unused) = (mode.first_sum(rule), 0.0);
    for (entries, _) in parts {
        let kept = bases[count..].iter_mut().zip(&mut squares[count..]);
        for ((&at, &x), (basis, squared)) in entries.addresses.iter().zip(entries.values).zip(kept)
        {
            let slot = cell(numbers, at, (!mode.normalized).then_some(&mut unused));
            let found = slot.measure((rule, mode), (true, start), x, gradient);
            (*basis, *squared) = (found.basis, found.squared);
        }
        count += entries.addresses.len();
    }
    bases[count..][..HALF].fill(1.0);
    squares[count..][..HALF].fill(0.0);
    let (mut movement, mut length) = (V::Half::splat(0.0), V::Half::splat(0.0));
    let vectors =
        bases.as_chunks().0.iter().zip(squares.as_chunks().0).zip(rates.as_chunks_mut().0);
    for ((bases, squares), rates) in vectors.take(count.div_ceil(HALF)) {
        let (rate, squared) = (mode.rate(rule, V::Half::load(bases)), V::Half::load(squares));
        *rates = rate.store();
        (movement, length) = (movement + squared * rate, length + squared);
    }
    (movement.total(), length.total())
}

#[inline(always)]
fn step_any<const ONES: bool>(
    (rule, mode): (&Rule, Mode),
    numbers: &mut [f32],
    parts: &[(Entries, f32)],
    step: f32,
    scratch: &mut Scratch,
) {
    let ([bases, rates, _], mut count, mut unused) = (scratch.of_entries(), 0, 1.0);
    for &(entries, sign) in parts {
        let (kept, step) = (bases[count..].iter().zip(&rates[count..]), step * sign);
        count += entries.addresses.len();
        if sign == 0.0 {
            continue;
        }
        for (((&at, &x), &later), (basis, &rate)) in
            entries.addresses.iter().zip(entries.values).zip(entries.ahead).zip(kept)
        {
            // Requests that are spread over the work keep memory busy without stalling.
            prefetch(numbers, later as usize);
            let Slots { weights, sums: &mut [sum], scales: &mut [inverse] } =
                cell(numbers, at, (!mode.normalized).then_some(&mut unused));
            // A slot that occurs twice takes its final rate both times.
            let (latest, mut rate) = (if mode.adaptive { sum } else { inverse }, rate);
            if latest.to_bits() != basis.to_bits() {
                std::hint::cold_path();
                rate = mode.rate(rule, latest);
            }
            if ONES {
                weights[0] += step * rate;
            } else if mode.normalized {
                add_clamped(weights, step * direction(rate, x, inverse));
            } else {
                add_clamped(weights, step * rate * x);
            }
        }
    }
}
