//! Training the hidden layer, by backpropagation with AdaGrad.

use std::ops::Range;

use super::layer::{Layer, RowState, Term, Units, dot};
use super::{Inputs, Network, NetworkTotals, Trace};
use crate::example::Split;
use crate::math::clip;
use crate::options::{NetworkOptions, Options, Schedule};
use crate::random;
use crate::simd::{Kernel, Level, Real, WIDTH, Wide};
use crate::workers::Crew;

/// First weights are uniform within this of 0.
const FIRST_SIZE: f32 = 0.1;
/// The input layer's rate is the learning rate × this / the inputs' mean squared norm. Otherwise
/// many positive inputs would all push a unit one way, and it would never be active again.
const INNER_RATE: f32 = 2.5;
const LEAST_LENGTH: f32 = 8.0;
/// A feature with both signs cannot kill a unit that way, so its steps are this much larger.
const SIGNED_FACTOR: f32 = 32.0;
/// Dense columns have both signs too, but they all move in every step and often move together.
const DENSE_FACTOR: f32 = 2.0;
/// The output layer's rate is the learning rate × this / √units.
const OUTER_RATE: f32 = 3.0;
/// AdaGrad's sums start at this many typical updates, so that a rare row takes no full step.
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
/// The numbers of two random sequences, distinct from those of Costing and shuffling.
const FIRST_WEIGHTS: u64 = u64::MAX - 1;
const SAMPLE: u64 = u64::MAX - 2;

/// A shard's hidden layer, borrowed for training. Without a network its methods do nothing.
pub struct Hidden<'a> {
    network: Option<(&'a mut Network, NetworkOptions)>,
    options: &'a Options,
    traces: [Trace; 2],
    gradients: Vec<f32>,
    output_gradients: Vec<Term>,
    hidden_gradient: Vec<Units>,
    dense: Option<DenseExamples<'a>>,
}

/// The dense rows of the examples that are being learned.
struct DenseExamples<'a> {
    split: &'a Split,
    crew: &'a Crew,
    inverse_scales: Vec<Units>,
    /// The example at hand, those of the latest round, and the end of all.
    example: usize,
    round: Range<usize>,
    end: usize,
}

/// An example, or the two of a pair, of which the second counts negatively.
type Sides<'a> = &'a [&'a [Inputs<'a>]];
const SIGNS: [f32; 2] = [1.0, -1.0];

impl<'a> Hidden<'a> {
    /// `split` has the dense rows of `examples`, if the model has dense columns.
    pub fn new(
        network: Option<&'a mut Network>,
        options: &'a Options,
        (split, examples): (Option<&'a Split>, Range<usize>),
        crew: &'a Crew,
    ) -> Self {
        let (traces, gradients, output_gradients, hidden_gradient) = Default::default();
        let scales =
            network.as_ref().and_then(|own| Some(own.dense.as_ref()?.inverse_scales(&own.inputs)));
        let dense = split.zip(scales).map(|(split, inverse_scales)| DenseExamples {
            split,
            crew,
            inverse_scales,
            example: 0,
            round: 0..0,
            end: examples.end,
        });
        let network = network.zip(options.network);
        Self { network, options, traces, gradients, output_gradients, hidden_gradient, dense }
    }

    /// Goes on to the dense row of the next example, if there are dense columns.
    #[inline(always)]
    pub fn turn_to(&mut self, example: usize) {
        let (Some((network, _)), Some(dense)) = (&mut self.network, &mut self.dense) else {
            return;
        };
        if !dense.round.contains(&example) {
            dense.round =
                example..example + network.start_round(dense.split, example..dense.end, dense.crew);
        }
        dense.example = example;
        let sums = &mut self.traces[0].dense;
        sums.resize(network.inputs.stride, [0.0; WIDTH]);
        network.dense.iter().for_each(
            #[inline(always)]
            |own| own.sums(example - dense.round.start, sums),
        );
    }

    #[inline(always)]
    pub fn add_scores(&mut self, sides: Sides, scores: &mut [f32]) {
        let Some((network, _)) = &self.network else { return };
        for ((parts, sign), trace) in sides.iter().zip(SIGNS).zip(&mut self.traces) {
            network.add_scores(parts, sign, trace, scores);
        }
    }

    /// Learns from what it has just scored. `gradients` appends each lane's importance times slope.
    ///
    /// An example whose gradient norm is below the mean is kept with probability p = norm / mean.
    /// Returns the factor on its importance: 1 / p, or 0 if it is left out.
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
        let nonzero = |(lane, &gradient): (u32, &f32)| {
            (gradient != 0.0).then(|| (lane, clip(gradient, -MAX_GRADIENT, MAX_GRADIENT)))
        };
        self.output_gradients.clear();
        self.output_gradients.extend((0..).zip(&self.gradients).filter_map(nonzero));
        let length = squared_length(&self.output_gradients).sqrt();
        (totals.offered, totals.gradient_length) =
            (totals.offered + 1.0, totals.gradient_length + length);
        let chance = (length * totals.offered / totals.gradient_length).min(1.0) as f32;
        let draw =
            random::uniform(random::sequence(self.options.seed, SAMPLE), totals.offered as u64);
        if length == 0.0 || draw >= chance || chance < LEAST_CHANCE {
            return 0.0;
        }
        // How the unit of the targets and any decay have scaled the learning rate.
        let unit = clip(schedule.rate / self.options.base_rate(), 0.0, f32::MAX);
        for (side, parts) in sides.iter().enumerate() {
            for (_, gradient) in &mut self.output_gradients {
                *gradient = if side == 0 {
                    clip(*gradient / chance, -MAX_GRADIENT, MAX_GRADIENT)
                } else {
                    -*gradient
                };
            }
            Level::chosen().run(Backward { hidden: self, side, parts, unit });
        }
        1.0 / chance
    }
}

#[inline(always)]
fn squared_length(terms: &[Term]) -> f64 {
    terms.iter().map(|term| f64::from(term.1) * f64::from(term.1)).sum()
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
        let Hidden {
            network, options, traces, output_gradients, hidden_gradient, dense: rows, ..
        } = self.hidden;
        let Some((Network { inputs, outputs, totals, dense }, own)) = network else { return };
        let (Trace { terms, activity, .. }, c) = (&mut traces[self.side], V::splat);
        let (units, learning_rate) = (own.hidden as f32, own.learning_rate);

        hidden_gradient.resize(activity.len(), [0.0; WIDTH]);
        outputs.combine::<V>(output_gradients, hidden_gradient);
        for (hidden_gradient, activity) in hidden_gradient.iter_mut().zip(&*activity) {
            let bounded = clip(V::load(hidden_gradient), c(-MAX_GRADIENT), c(MAX_GRADIENT));
            *hidden_gradient = V::select(c(0.0).less(V::load(activity)), bounded, c(0.0)).store();
        }
        let inner = dot::<V>(hidden_gradient, hidden_gradient) / units;
        let outer = dot::<V>(activity, activity) / units;
        terms.clear();
        let mut length = scale_inputs(inputs, self.parts, options, terms);
        if let Some((dense, rows)) = dense.as_mut().zip(rows.as_ref()) {
            length += dense.add_values::<V>(rows.split.row(rows.example), &rows.inverse_scales);
        }
        let squares = squared_length(output_gradients);
        *totals = NetworkTotals {
            updates: totals.updates + 1.0,
            length: totals.length + f64::from(length),
            inner: totals.inner + f64::from(inner),
            outer: totals.outer + f64::from(outer) * squares,
            ..*totals
        };

        let mean = |total: f64| (total / totals.updates).min(1e30) as f32;
        let rate = INNER_RATE * learning_rate / mean(totals.length).max(LEAST_LENGTH);
        let descent = Descent::new(inner, rate, INNER_START * mean(totals.inner));
        descend::<V>(inputs, terms, hidden_gradient, descent);
        if let Some(dense) = dense {
            dense.add_descent(
                hidden_gradient,
                Descent { rate: DENSE_FACTOR * descent.rate, ..descent },
            );
        }
        terms.clone_from(output_gradients);
        let rate = OUTER_RATE * learning_rate * self.unit / units.sqrt();
        descend::<V>(
            outputs,
            terms,
            activity,
            Descent::new(outer, rate, OUTER_START * mean(totals.outer)),
        );
    }
}

/// Widens the scales of an example's features, and gives new ones their first weights. Appends the
/// scaled features to `terms`, and gives their squared length.
#[inline(always)]
fn scale_inputs(
    layer: &mut Layer,
    parts: &[Inputs],
    options: &Options,
    terms: &mut Vec<Term>,
) -> f32 {
    let mut length = 0.0;
    for &Inputs { rows, values, hashes } in parts {
        for ((&row, &value), &hash) in rows.iter().zip(values).zip(hashes) {
            let state = &mut layer.states[row as usize];
            let mut scaled = value * state.inverse_scale;
            state.signed |= u32::from(value < 0.0);
            if state.inverse_scale == 0.0 || scaled.abs() > 1.0 {
                scaled = value
                    * widen_scale(layer, row as usize, value, (options.seed, options.slot(hash)));
            }
            terms.push((row, scaled));
            length += scaled * scaled;
        }
    }
    length
}

#[cold]
fn widen_scale(layer: &mut Layer, row: usize, value: f32, (seed, slot): (u64, u32)) -> f32 {
    let (state, weights) = layer.row_mut(row);
    if row == 0 || value == 0.0 {
        return 0.0;
    }
    if state.inverse_scale == 0.0 {
        first_weights(weights, seed, slot);
    }
    state.inverse_scale = 1.0 / value.abs().clamp(1e-37, 1e37);
    state.inverse_scale
}

pub(super) fn first_weights(weights: &mut [f32], seed: u64, slot: u32) {
    let sequence = random::sequence(random::sequence(seed, FIRST_WEIGHTS), slot.into());
    for (nth, eight) in (0..).zip(weights.chunks_mut(8)) {
        let draws = random::mix(sequence.wrapping_add(nth)).to_le_bytes();
        for (weight, draw) in eight.iter_mut().zip(draws) {
            *weight = (f32::from(draw) - 127.5) * (FIRST_SIZE / 128.0);
        }
    }
}

/// One AdaGrad step for some rows. A row's gradient is its factor times a direction that all share.
#[derive(Clone, Copy)]
pub(super) struct Descent {
    /// The mean square of that direction.
    square: f32,
    rate: f32,
    /// It is added to every sum of squared gradients.
    start: f32,
}

impl Descent {
    #[inline(always)]
    fn new(square: f32, rate: f32, start: f32) -> Self {
        Self { square, rate: rate.min(MAX_RATE), start: start.max(MIN_SUM) }
    }

    /// A row's new sum. It is above 0, since a row without a sum counts as unused.
    #[inline(always)]
    pub fn sum<V: Real>(self, sum: V, factor: V) -> V {
        let more = (factor * factor * V::splat(self.square)).at_most(V::splat(1e30));
        (sum + more).at_least(V::splat(f32::MIN_POSITIVE))
    }

    /// The multiple of the direction that is added to a row with this new sum.
    #[inline(always)]
    pub fn step<V: Real>(self, sum: V, factor: V) -> V {
        let c = V::splat;
        clip(factor / (sum + c(self.start)).root() * c(-self.rate), c(-MAX_STEP), c(MAX_STEP))
    }
}

#[inline(always)]
fn descend<V: Wide>(layer: &mut Layer, terms: &mut [Term], direction: &[Units], descent: Descent) {
    if descent.square == 0.0 {
        return;
    }
    let states = &mut layer.states[..];
    for some in terms.chunks_mut(WIDTH) {
        let (mut sums, mut factors) = ([0.0; WIDTH], [0.0; WIDTH]);
        for (at, &(row, factor)) in some.iter().enumerate() {
            let RowState { sum, signed, .. } = &mut states[row as usize];
            *sum = descent.sum(*sum, factor);
            (sums[at], factors[at]) =
                (*sum, if *signed == 0 { factor } else { SIGNED_FACTOR * factor });
        }
        let steps = descent.step(V::load(&sums), V::load(&factors)).store();
        some.iter_mut().zip(steps).for_each(|(term, step)| term.1 = step);
    }
    layer.add::<V>(terms, direction);
}
