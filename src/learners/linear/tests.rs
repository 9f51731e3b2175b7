//! Every vector level against the scalar learner, bit for bit.

use super::*;
use crate::learners::Index;
use crate::options::{Loss, Rule, Schedule};
use crate::random::{mix, uniform};
use crate::reductions::Goal;
use crate::simd::{Kernel, Lanes, Level, WIDTH, Wide};

const ROWS: usize = 41;

struct Example {
    rows: Vec<u32>,
    firsts: Vec<u32>,
    values: Vec<f32>,
    targets: [f32; WIDTH],
    importances: [f32; WIDTH],
}

/// Examples with repeated slots, idle lanes, and values from `value`.
fn examples(loss: Loss, value: fn(f32) -> f32) -> Vec<Example> {
    let (mut index, mut repeats) = (Index::new(5).unwrap(), Repeats::default());
    repeats.reserve(ROWS).unwrap();
    let example = |n: u64| {
        let draw = |at: usize| uniform(mix(n), at as u64);
        let len = if n.is_multiple_of(10) { 70 } else { (draw(0) * 9.0) as usize };
        let hashes: Vec<u32> = (0..len).map(|at| (draw(100 + at) * 40.0) as u32).collect();
        let (mut rows, mut firsts) = (vec![0; len + PREFETCH_DISTANCE], vec![0; len]);
        index.insert(&hashes, &mut rows[..len]).unwrap();
        repeats.find(&rows[..len], &mut firsts);
        let target = |lane| match loss {
            Loss::Logistic | Loss::Hinge => (draw(20 + lane) - 0.7).signum(),
            _ => 2.0 * draw(20 + lane) - 1.0,
        };
        Example {
            rows,
            firsts,
            values: (0..len).map(|at| value(draw(200 + at))).collect(),
            targets: std::array::from_fn(target),
            importances: std::array::from_fn(|lane| {
                let kind = (draw(50 + lane).powi(2) * 3.3) as usize;
                // Every other example has few lanes that learn, anywhere in the bank.
                let idle = n % 2 == 1 && lane.abs_diff((draw(1) * 16.0) as usize) > 3;
                [0.0, 1.0, 0.3, 1e9][if idle { 0 } else { kind }]
            }),
        }
    };
    (0..120).map(example).collect()
}

/// Trains the `N` lanes from `first`. Gives the bits of all scores and of the final state, by lane.
#[inline(always)]
fn train<const N: usize, V: Lanes<N>>(
    update: fn(&mut Learner<N>, Features, V, Goal<V>, Schedule),
    rule: &Rule,
    examples: &[Example],
    first: usize,
    scaled: bool,
) -> Vec<Vec<u32>> {
    let (mut bank, mut rates) = (Bank::<N>::new(1, false).unwrap(), Rates::default());
    bank.grow(rule, 1, ROWS, scaled).unwrap();
    let mut learner = bank.learner(rule, rates.buffer(70 + WIDTH).unwrap());
    let mut trace = vec![Vec::new(); N];
    for (n, example) in examples.iter().enumerate() {
        let features =
            Features::new(&example.rows, &example.values, false).with_firsts(&example.firsts);
        let goal = Goal {
            target: V::load(example.targets[first..].first_chunk().unwrap()),
            importance: V::load(example.importances[first..].first_chunk().unwrap()),
            low: V::splat(-1.0),
            high: V::splat(1.0),
        };
        let score: V = learner.score(features, 0.0);
        for (trace, score) in trace.iter_mut().zip(score.store()) {
            assert!(score.is_finite());
            trace.push(score.to_bits());
        }
        update(&mut learner, features, score, goal, Schedule { rate: 0.5, clock: n as f32 + 1.0 });
    }
    for row in 0..ROWS {
        for (lane, trace) in trace.iter_mut().enumerate() {
            let slot = bank.slot(rule, row, lane);
            let numbers = [slot.weight, slot.sum, slot.inverse_scale];
            assert!(numbers.iter().all(|number| number.is_finite()), "{slot:?} under {rule:?}");
            trace.extend(numbers.map(f32::to_bits));
        }
    }
    trace
}

struct AllLanes<'a>(&'a Rule, &'a [Example], bool);

impl Kernel for AllLanes<'_> {
    type Output = Vec<Vec<u32>>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Self::Output {
        train::<WIDTH, V>(
            |l, f, score, goal, schedule| _ = l.update(f, score, goal, schedule, &mut Vec::new()),
            self.0,
            self.1,
            0,
            self.2,
        )
    }
}

fn rules() -> Vec<Rule> {
    let mut rules = Vec::new();
    for loss in [Loss::Squared, Loss::Logistic, Loss::Hinge, Loss::Quantile] {
        for mode in 0..8 {
            let (adaptive, normalized, invariant) = (mode & 1 > 0, mode & 2 > 0, mode & 4 > 0);
            let rule = Rule { loss, adaptive, normalized, invariant, ..Rule::default() };
            rules.extend([
                rule,
                Rule { power_t: 0.3, initial_t: 2.0, ..rule },
                Rule { l1: 1e-3, l2: 0.3, ..rule },
            ]);
        }
    }
    rules
}

#[test]
fn every_level_equals_sixteen_scalar_learners_and_stays_finite() {
    let moderate: fn(f32) -> f32 = |draw| 8.0 * draw - 3.0;
    let extreme: fn(f32) -> f32 = |draw| 10f32.powf(60.0 * draw - 30.0);
    for (rule, value) in rules().iter().flat_map(|rule| [(rule, moderate), (rule, extreme)]) {
        let examples = examples(rule.loss, value);
        let alone = |lane| {
            train::<1, f32>(
                |l, f, score, goal, schedule| l.update(&[(f, 1.0)], score, goal, schedule),
                rule,
                &examples,
                lane,
                rule.normalized,
            )
            .remove(0)
        };
        let scalar: Vec<_> = (0..WIDTH).map(alone).collect();
        for level in Level::available() {
            assert!(
                level.run(AllLanes(rule, &examples, rule.normalized)) == scalar,
                "{level:?} {rule:?}"
            );
        }
    }
}

#[test]
fn implied_scales_equal_stored_ones() {
    for rule in rules().iter().filter(|rule| rule.is_standard()) {
        for rule in [*rule, Rule { initial_t: 3.0, ..*rule }] {
            let examples = examples(rule.loss, |_| 1.0);
            for level in Level::available() {
                let [implied, stored] =
                    [false, true].map(|scaled| level.run(AllLanes(&rule, &examples, scaled)));
                assert!(implied == stored, "{level:?} {rule:?}");
                let alone = train::<1, f32>(
                    |l, f, score, goal, schedule| l.update(&[(f, 1.0)], score, goal, schedule),
                    &rule,
                    &examples,
                    3,
                    false,
                );
                assert!(alone[0] == stored[3], "{rule:?}");
            }
        }
    }
}

/// Counts the wrong inverse roots among all floats with bits in the range.
struct InverseRoots(std::ops::Range<u32>);

impl Kernel for InverseRoots {
    type Output = usize;

    #[inline(always)]
    fn run<V: Lanes<WIDTH>>(self) -> usize {
        let mut wrong = 0;
        for first in self.0.step_by(WIDTH) {
            let numbers: [f32; WIDTH] =
                std::array::from_fn(|lane| f32::from_bits(first + lane as u32));
            wrong += usize::from(
                V::load(&numbers).inverse_root().store() != numbers.map(|x| 1.0 / x.sqrt()),
            );
        }
        wrong
    }
}

#[test]
fn inverse_roots_are_exact_for_every_mantissa() {
    // Two neighbouring exponents cover every case; both ends of the range might underflow or overflow.
    for exponent in [-100, 0, 125] {
        let first = ((127 + exponent) as u32) << 23;
        for level in Level::available() {
            assert_eq!(
                level.run(InverseRoots(first..first + (1 << 24))),
                0,
                "{level:?} at 2^{exponent}"
            );
        }
    }
}
