//! The sweeps of a single learner over a dense row.
//!
//! A column is always summed in the same lane, and a value of 0 changes nothing. So the result
//! does not depend on how many zeros a row has at either end.

use super::Single;
use crate::Result;
use crate::example::DenseRow;
use crate::learners::linear::update::{Mode, Slots, add_clamped, direction, in_mode, shrunk};
use crate::learners::linear::{Scratch, Slot, Sweep};
use crate::memory::{Pages, ensure_available};
use crate::options::Rule;
use crate::simd::{HALF, Lanes, WIDTH, Wide};

type Vector = [f32; WIDTH];

/// The weight of every column, then the sums, then the inverse scales.
pub(super) struct Columns {
    numbers: Pages<Vector>,
    /// The vectors in each of those three.
    vectors: usize,
}

impl Columns {
    pub fn new(vectors: usize) -> Result<Self> {
        ensure_available(3 * vectors * size_of::<Vector>())?;
        Ok(Self { numbers: Pages::zeroed(3 * vectors)?, vectors })
    }

    pub fn get(&self, column: usize) -> Slot {
        let [weight, sum, inverse_scale] =
            [0, 1, 2].map(|nth| self.numbers[nth * self.vectors..].as_flattened()[column]);
        Slot { weight, sum, inverse_scale }
    }

    pub fn set(&mut self, column: usize, slot: Slot) {
        for (nth, number) in [slot.weight, slot.sum, slot.inverse_scale].into_iter().enumerate() {
            self.numbers[nth * self.vectors..].as_flattened_mut()[column] = number;
        }
    }

    #[inline(always)]
    pub fn weights(&self, row: DenseRow) -> &[Vector] {
        &self.numbers[row.first..][..row.values.len()]
    }

    pub fn weights_mut(&mut self) -> &mut [f32] {
        self.numbers[..self.vectors].as_flattened_mut()
    }

    /// The first sweep. It leaves each column's rate or, under normalised updates, its direction.
    #[inline(always)]
    pub fn measure<V: Wide>(
        &mut self,
        rule: &Rule,
        sweep: &mut Sweep<f32>,
        row: DenseRow,
        scratch: &mut Scratch,
    ) {
        let (gradient, rates) = (sweep.gradient, scratch.of_columns());
        let (movement, length) = V::out_of_line(
            #[inline(always)]
            || {
                in_mode(
                    rule,
                    #[inline(always)]
                    |mode| self.measure_in::<V::Half>((rule, mode), gradient, row, rates),
                )
            },
        );
        (sweep.movement, sweep.length) = (sweep.movement + movement, sweep.length + length);
    }

    /// It takes half a vector at a time, since a whole one needs more registers than AVX2 has.
    #[inline(always)]
    fn measure_in<V: Lanes<HALF>>(
        &mut self,
        (rule, mode): (&Rule, Mode),
        gradient: f32,
        row: DenseRow,
        rates: &mut [Vector],
    ) -> (f32, f32) {
        let (c, values) = (V::splat, row.values.as_flattened().as_chunks().0);
        let (weights, rest) = self.numbers[row.first..].split_at_mut(self.vectors);
        let (sums, scales) = rest.split_at_mut(self.vectors);
        let (len, first_sum) = (values.len(), mode.first_sum(rule));
        let (weights, sums, scales, rates) =
            (halves(weights, len), halves(sums, len), halves(scales, len), halves(rates, len));
        let (mut movement, mut length) = (c(0.0), c(0.0));
        for at in 0..len {
            let x = V::load(&values[at]);
            let active = c(0.0).less(x.magnitude());
            let start = V::select(active, c(first_sum), c(0.0));
            let slots =
                Slots { weights: &mut weights[at], sums: &mut sums[at], scales: &mut scales[at] };
            let found = slots.measure((rule, mode), (active, start), x, c(gradient));
            let rate = mode.rate(rule, found.basis);
            let kept = if mode.normalized { direction(rate, x, found.inverse_scale) } else { rate };
            rates[at] = kept.store();
            movement = movement + found.squared * rate;
            if mode.normalized {
                length = length + found.squared;
            }
        }
        (movement.total(), length.total())
    }

    /// The second sweep.
    #[inline(always)]
    pub fn step<V: Wide>(&mut self, rule: &Rule, row: DenseRow, step: f32, scratch: &mut Scratch) {
        let kept = self.numbers[row.first..].iter_mut().zip(&*scratch.of_columns()).zip(row.values);
        if rule.normalized {
            for ((weights, direction), _) in kept {
                add_clamped(weights, V::splat(step) * V::load(direction));
            }
        } else {
            for ((weights, rate), x) in kept {
                add_clamped(weights, V::splat(step) * V::load(rate) * V::load(x));
            }
        }
    }
}

#[inline(always)]
fn halves(vectors: &mut [Vector], count: usize) -> &mut [[f32; HALF]] {
    &mut vectors.as_flattened_mut().as_chunks_mut().0[..count]
}

/// The dot product of a row with each learner's stored weights, less any pending l1 shrinkage.
#[inline(always)]
pub fn dots<V: Wide>(rule: &Rule, learners: &[Single], row: DenseRow, out: &mut [f32]) {
    V::out_of_line(
        #[inline(always)]
        || {
            // Four at a time share the loads of the row, and their additions overlap.
            let together = if rule.is_penalised() { 0 } else { learners.len() / 4 * 4 };
            for (four, out) in learners[..together].as_chunks().0.iter().zip(out.as_chunks_mut().0)
            {
                *out = dots_of::<V, 4>(
                    four,
                    row,
                    #[inline(always)]
                    |weights| weights,
                );
            }
            for (learner, out) in learners[together..].iter().zip(&mut out[together..]) {
                let (one, pending) =
                    (std::array::from_ref(learner), V::splat(learner.totals.threshold[0] as f32));
                [*out] = match rule.is_penalised() {
                    true => dots_of::<V, 1>(
                        one,
                        row,
                        #[inline(always)]
                        |weights| shrunk(weights, pending),
                    ),
                    false => dots_of::<V, 1>(
                        one,
                        row,
                        #[inline(always)]
                        |weights| weights,
                    ),
                };
            }
        },
    );
}

#[inline(always)]
fn dots_of<V: Wide, const N: usize>(
    learners: &[Single; N],
    row: DenseRow,
    effective: impl Fn(V) -> V,
) -> [f32; N] {
    let (mut weights, mut sums, mut totals) = ([&[][..]; N], [V::splat(0.0); N], [0.0; N]);
    for nth in 0..N {
        weights[nth] = learners[nth].columns.weights(row);
    }
    for (at, x) in row.values.iter().enumerate() {
        for nth in 0..N {
            sums[nth] = sums[nth] + effective(V::load(&weights[nth][at])) * V::load(x);
        }
    }
    for nth in 0..N {
        totals[nth] = sums[nth].total();
    }
    totals
}
