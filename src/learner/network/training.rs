//! Training the hidden layer, by backpropagation with AdaGrad.

use super::layer::{Layer, RowState, Term, Units, dot};
use super::{Inputs, Network, NetworkOptions, NetworkTotals, Trace};
use crate::learner::{Schedule, WIDTH};
use crate::math::clip;
use crate::random;
use crate::simd::{Kernel, Level, Wide};

/// First weights are uniform within this of 0.
const FIRST_SIZE: f32 = 0.1;
/// The rate into the units is the learning rate times this, over the mean squared length of the
/// inputs. Many positive inputs all push a unit one way, and it would never be active again.
const INNER_RATE: f32 = 2.5;
const LEAST_LENGTH: f32 = 8.0;
/// A feature with both signs cannot do that, so its steps are so many times larger.
const SIGNED_FACTOR: f32 = 32.0;
/// The rate out of the units is the learning rate times this, over the root of their number.
const OUTER_RATE: f32 = 3.0;
/// Sums begin at so many typical updates, so that a rare row takes no full step.
const INNER_START: f32 = 300.0;
const OUTER_START: f32 = 100.0;
/// Steps are bounded by their rate, so with this one they are rounded away before a weight is
/// [`MAX_LAYER_WEIGHT`](super::MAX_LAYER_WEIGHT).
const MAX_RATE: f32 = 1e14;
/// The squares of such gradients add up without overflow.
const MAX_GRADIENT: f32 = 1e13;
const LEAST_CHANCE: f32 = 1e-4;
const MAX_STEP: f32 = 1e30;
const MIN_SUM: f32 = 1e-36;
/// Sequences of draws, apart from those of Costing and shuffling.
const FIRST_WEIGHTS: u64 = u64::MAX - 1;
const SAMPLE: u64 = u64::MAX - 2;

/// The hidden layer of a shard at work. Where there is none, it changes nothing.
pub struct Hidden<'a> {
    network: Option<(&'a mut Network, NetworkOptions)>,
    base_rate: f32,
    seed: u64,
    slot_mask: u32,
    traces: [Trace; 2],
    gradients: Vec<f32>,
    pulls: Vec<Term>,
    blame: Vec<Units>,
}

/// An example, or the two of a pair, of which the second counts negatively.
type Sides<'a> = &'a [&'a [Inputs<'a>]];
const SIGNS: [f32; 2] = [1.0, -1.0];

impl<'a> Hidden<'a> {
    /// For a model with this linear rate and seed, and so many bits.
    pub fn new(
        network: Option<(&'a mut Network, NetworkOptions)>,
        base_rate: f32,
        seed: u64,
        bits: u32,
    ) -> Self {
        let (traces, gradients, pulls, blame) = Default::default();
        let slot_mask = !u32::MAX.unbounded_shl(bits);
        Self { network, base_rate, seed, slot_mask, traces, gradients, pulls, blame }
    }

    /// Adds its outputs to the scores of the first lanes.
    #[inline(always)]
    pub fn add_scores(&mut self, sides: Sides, scores: &mut [f32]) {
        let Some((network, _)) = &self.network else { return };
        for ((parts, sign), trace) in sides.iter().zip(SIGNS).zip(&mut self.traces) {
            network.add_scores(parts, sign, trace, scores);
        }
    }

    /// Learns from what it has just scored. `gradients` appends each lane's importance times slope.
    ///
    /// Examples whose gradient is below the mean are sampled, and count for as much more. Gives that factor,
    /// which is 0 for one that is left out.
    #[inline(always)]
    pub fn learn(
        &mut self,
        sides: Sides,
        schedule: Schedule,
        gradients: impl FnOnce(&mut Vec<f32>),
    ) -> f32 {
        if self.network.is_none() {
            return 1.0;
        }
        self.gradients.clear();
        gradients(&mut self.gradients);
        self.sample_and_learn(sides, schedule)
    }

    fn sample_and_learn(&mut self, sides: Sides, schedule: Schedule) -> f32 {
        let Some((Network { totals, .. }, _)) = &mut self.network else { return 1.0 };
        let pull = |(lane, &gradient): (u32, &f32)| {
            (gradient != 0.0).then(|| (lane, clip(gradient, -MAX_GRADIENT, MAX_GRADIENT)))
        };
        self.pulls.clear();
        self.pulls.extend((0..).zip(&self.gradients).filter_map(pull));
        let length =
            self.pulls.iter().map(|pull| f64::from(pull.1) * f64::from(pull.1)).sum::<f64>().sqrt();
        (totals.offered, totals.pull) = (totals.offered + 1.0, totals.pull + length);
        let chance = (length * totals.offered / totals.pull).min(1.0) as f32;
        let draw = random::uniform(random::sequence(self.seed, SAMPLE), totals.offered as u64);
        if length == 0.0 || draw >= chance || chance < LEAST_CHANCE {
            return 0.0;
        }
        // The factor that follows the unit of the targets, and any decay.
        let unit = clip(schedule.rate / self.base_rate, 0.0, f32::MAX);
        for (side, parts) in sides.iter().enumerate() {
            for (_, pull) in &mut self.pulls {
                *pull = if side == 0 {
                    clip(*pull / chance, -MAX_GRADIENT, MAX_GRADIENT)
                } else {
                    -*pull
                };
            }
            Level::chosen().run(Backward { hidden: self, side, parts, unit });
        }
        1.0 / chance
    }
}

struct Backward<'a, 'h> {
    hidden: &'a mut Hidden<'h>,
    side: usize,
    parts: &'a [Inputs<'a>],
    unit: f32,
}

impl Kernel for Backward<'_, '_> {
    type Output = ();

    #[inline(always)]
    fn run<V: Wide>(self) {
        let Hidden { network, seed, slot_mask, traces, pulls, blame, .. } = self.hidden;
        let Some((Network { inputs, outputs, totals }, options)) = network else { return };
        let (Trace { terms, activity }, c) = (&mut traces[self.side], V::splat);
        let units = options.hidden as f32;

        blame.resize(activity.len(), [0.0; WIDTH]);
        outputs.combine::<V>(pulls, blame);
        for (blame, activity) in blame.iter_mut().zip(&*activity) {
            let bounded = clip(V::load(blame), c(-MAX_GRADIENT), c(MAX_GRADIENT));
            *blame = V::select(c(0.0).less(V::load(activity)), bounded, c(0.0)).store();
        }
        let (inner, outer) = (dot::<V>(blame, blame) / units, dot::<V>(activity, activity) / units);
        terms.clear();
        let length = meet(inputs, self.parts, (*seed, *slot_mask), terms);
        let pulled: f64 = pulls.iter().map(|pull| f64::from(pull.1) * f64::from(pull.1)).sum();
        *totals = NetworkTotals {
            updates: totals.updates + 1.0,
            length: totals.length + f64::from(length),
            inner: totals.inner + f64::from(inner),
            outer: totals.outer + f64::from(outer) * pulled,
            ..*totals
        };

        let mean = |total: f64| (total / totals.updates).min(1e30) as f32;
        let rate = INNER_RATE * options.learning_rate / mean(totals.length).max(LEAST_LENGTH);
        descend::<V>(inputs, terms, (blame, inner), rate, INNER_START * mean(totals.inner));
        terms.clone_from(pulls);
        let rate = OUTER_RATE * options.learning_rate * self.unit / units.sqrt();
        descend::<V>(outputs, terms, (activity, outer), rate, OUTER_START * mean(totals.outer));
    }
}

/// Widens the scales of an example's features, and gives new ones their first weights. Appends the
/// scaled features to `terms`, and gives their squared length.
#[inline(always)]
fn meet(
    layer: &mut Layer,
    parts: &[Inputs],
    (seed, mask): (u64, u32),
    terms: &mut Vec<Term>,
) -> f32 {
    let mut length = 0.0;
    for &Inputs { rows, values, hashes } in parts {
        for ((&row, &value), &hash) in rows.iter().zip(values).zip(hashes) {
            let state = &mut layer.states[row as usize];
            let mut scaled = value * state.inverse_scale;
            state.signed |= u32::from(value < 0.0);
            if state.inverse_scale == 0.0 || scaled.abs() > 1.0 {
                scaled = value * widen(layer, row as usize, value, (seed, hash & mask));
            }
            terms.push((row, scaled));
            length += scaled * scaled;
        }
    }
    length
}

#[cold]
fn widen(layer: &mut Layer, row: usize, value: f32, (seed, slot): (u64, u32)) -> f32 {
    let (state, weights) = layer.row_mut(row);
    if row == 0 || value == 0.0 {
        return 0.0;
    }
    if state.inverse_scale == 0.0 {
        let sequence = random::sequence(random::sequence(seed, FIRST_WEIGHTS), slot.into());
        let size = FIRST_SIZE / 128.0;
        for (nth, eight) in (0..).zip(weights.chunks_mut(8)) {
            let draws = random::mix(sequence.wrapping_add(nth)).to_le_bytes();
            eight
                .iter_mut()
                .zip(draws)
                .for_each(|(weight, draw)| *weight = (f32::from(draw) - 127.5) * size);
        }
    }
    state.inverse_scale = 1.0 / value.abs().clamp(1e-37, 1e37);
    state.inverse_scale
}

/// One step for each row of `terms`, whose gradient is its factor times a direction with this mean
/// square. Sums count as if they had begun at `start`.
#[inline(always)]
fn descend<V: Wide>(
    layer: &mut Layer,
    terms: &mut [Term],
    (direction, square): (&[Units], f32),
    rate: f32,
    start: f32,
) {
    let (states, rate, start) = (&mut layer.states[..], rate.min(MAX_RATE), start.max(MIN_SUM));
    if square == 0.0 {
        return;
    }
    for some in terms.chunks_mut(WIDTH) {
        let (mut sums, mut factors) = ([0.0; WIDTH], [0.0; WIDTH]);
        for (at, &(row, factor)) in some.iter().enumerate() {
            let RowState { sum, signed, .. } = &mut states[row as usize];
            // Above 0, since a row without a sum counts as unused.
            *sum = (*sum + (factor * factor * square).min(1e30)).max(f32::MIN_POSITIVE);
            (sums[at], factors[at]) =
                (*sum, if *signed == 0 { factor } else { SIGNED_FACTOR * factor });
        }
        let root = (V::load(&sums) + V::splat(start)).root();
        let steps = (V::load(&factors) / root * V::splat(-rate)).store();
        some.iter_mut()
            .zip(steps)
            .for_each(|(term, step)| term.1 = clip(step, -MAX_STEP, MAX_STEP));
    }
    layer.add::<V>(terms, direction);
}
