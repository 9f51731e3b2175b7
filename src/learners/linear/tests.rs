//! Banks and single learners: at every vector level bit for bit, and against each other.

use super::single::{Entries, dots};
use super::*;
use crate::example::DenseRow;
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

impl Example {
    fn lesson(&self, n: usize) -> ([[f32; WIDTH]; 2], Schedule) {
        ([self.targets, self.importances], Schedule { rate: 0.5, clock: n as f32 + 1.0 })
    }
}

/// For each lane, its scores and then its final state.
type Trace = Vec<Vec<f32>>;

fn finished(mut trace: Trace, slot: impl Fn(usize, usize) -> Slot) -> Trace {
    for (lane, own) in trace.iter_mut().enumerate() {
        own.extend(
            (1..ROWS).map(|row| slot(row, lane)).flat_map(|s| [s.weight, s.sum, s.inverse_scale]),
        );
        assert!(own.iter().all(|number| number.is_finite()));
    }
    trace
}

/// Trains a bank, with stored scales or without.
struct OfBank<'a>(&'a Rule, &'a [Example], bool);

impl Kernel for OfBank<'_> {
    type Output = Trace;

    #[inline(always)]
    fn run<V: Wide>(self) -> Trace {
        let (Self(rule, examples, scaled), mut scratch) = (self, Scratch::default());
        let (mut bank, mut trace) = (Bank::new(1, false).unwrap(), vec![Vec::new(); WIDTH]);
        bank.grow(rule, 1, ROWS, scaled).unwrap();
        let mut learner = bank.learner(rule, scratch.vectors(70).unwrap());
        for (n, example) in examples.iter().enumerate() {
            let features =
                Features::new(&example.rows, &example.values).with_firsts(&example.firsts);
            let (([targets, importances], schedule), c) = (example.lesson(n), V::splat);
            let (target, importance) = (V::load(&targets), V::load(&importances));
            let score: V = learner.score(features, 0.0);
            trace.iter_mut().zip(score.store()).for_each(|(trace, score)| trace.push(score));
            let goal = Goal { target, importance, low: c(-1.0), high: c(1.0) };
            learner.update(features, score, goal, schedule, &mut Vec::new());
        }
        finished(trace, |row, lane| {
            let mut slot = [Slot::default()];
            bank.read_row(rule, row, lane, &mut slot);
            slot[0]
        })
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Form {
    /// Entries that are known to be 1, in a table without scales.
    Ones,
    Entries,
    Dense,
}

/// Trains a single learner for each of the first lanes.
struct OfSingles<'a>(&'a Rule, &'a [Example], Form);

impl Kernel for OfSingles<'_> {
    type Output = Trace;

    #[inline(always)]
    fn run<V: Wide>(self) -> Trace {
        let (Self(rule, examples, form), mut scratch) = (self, Scratch::default());
        let mut singles: Vec<_> = (0..5).map(|_| Single::new(24, 3).unwrap()).collect();
        let (mut trace, mut sums) = (vec![Vec::new(); singles.len()], [0.0; WIDTH]);
        scratch.reserve(70, 3).unwrap();
        for (n, example) in examples.iter().enumerate() {
            let (mut hashes, mut dense) =
                (&example.rows[..example.values.len()], [[0.0; WIDTH]; 3]);
            if form == Form::Dense {
                hashes
                    .iter()
                    .zip(&example.values)
                    .for_each(|(&at, &x)| dense.as_flattened_mut()[at as usize] = x);
                hashes = &[];
            }
            let (row, ([targets, importances], schedule)) =
                (DenseRow { first: 0, values: &dense }, example.lesson(n));
            dots::<V>(rule, &singles, row, &mut sums);
            for (lane, single) in singles.iter_mut().enumerate() {
                let (mut addresses, values) =
                    (vec![0; hashes.len()], &example.values[..hashes.len()]);
                single.table.reserve(rule, ROWS, rule.normalized && form != Form::Ones, 1).unwrap();
                single.table.homes(hashes, &mut addresses);
                single.table.claim(hashes, &mut addresses);
                let entries = Entries {
                    addresses: &addresses,
                    ahead: &addresses,
                    values,
                    all_ones: form == Form::Ones,
                };
                let score = single.score(rule, entries, (row, sums[lane]), 0.0);
                let goal = Goal {
                    target: targets[lane],
                    importance: importances[lane],
                    low: -1.0,
                    high: 1.0,
                };
                let parts = (&[(entries, 1.0)][..], row);
                if let Some(step) =
                    single.start::<V>(rule, parts, (score, goal, schedule), &mut scratch)
                {
                    single.finish::<V>(rule, parts, step, &mut scratch);
                }
                trace[lane].push(score);
            }
        }
        finished(trace, |row, lane| {
            singles[lane].get(rule, row as u32, (form == Form::Dense).then_some(row))
        })
    }
}

/// What a kernel gives, which must be the same at every level.
fn at_every_level<K: Kernel<Output = Trace>>(kernel: impl Fn() -> K) -> Trace {
    let mut traces: Vec<_> =
        Level::available().into_iter().map(|level| level.run(kernel())).collect();
    assert!(traces.iter().all(|trace| *trace == traces[0]));
    traces.remove(0)
}

/// Checks the scores of the first examples. Later ones drift apart under rules that diverge.
fn assert_close(found: &Trace, expected: &Trace, rule: &Rule) {
    for (found, expected) in found.iter().zip(expected) {
        for (a, b) in found.iter().zip(expected).take(25) {
            assert!((a - b).abs() <= 1e-3 * b.abs().max(1.0), "{a} and {b} under {rule:?}");
        }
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
fn every_level_gives_the_same_finite_numbers_for_extreme_values() {
    for rule in &rules() {
        let examples = examples(rule.loss, |draw| libm::exp10f(60.0 * draw - 30.0));
        at_every_level(|| OfBank(rule, &examples, rule.normalized));
        at_every_level(|| OfSingles(rule, &examples, Form::Entries));
        at_every_level(|| OfSingles(rule, &examples, Form::Dense));
    }
}

#[test]
fn single_learners_agree_with_a_bank_on_entries_and_on_dense_rows() {
    for rule in &rules() {
        let mut examples = examples(rule.loss, |draw| 0.8 * draw - 0.3);
        examples.iter_mut().for_each(|own| own.importances = own.importances.map(|x| x.min(2.0)));
        let bank = at_every_level(|| OfBank(rule, &examples, rule.normalized));
        assert_close(&at_every_level(|| OfSingles(rule, &examples, Form::Entries)), &bank, rule);
        // A dense row has each slot once.
        examples.retain(|own| (0..).zip(&own.firsts).all(|(at, &first)| at == first));
        let bank = at_every_level(|| OfBank(rule, &examples, rule.normalized));
        assert_close(&at_every_level(|| OfSingles(rule, &examples, Form::Dense)), &bank, rule);
    }
}

#[test]
fn implied_scales_equal_stored_ones() {
    for rule in rules().iter().filter(|rule| rule.is_adagrad()) {
        for rule in &[*rule, Rule { initial_t: 3.0, ..*rule }] {
            let examples = examples(rule.loss, |_| 1.0);
            let [implied, stored] = [false, rule.normalized]
                .map(|scaled| at_every_level(|| OfBank(rule, &examples, scaled)));
            assert!(implied == stored, "{rule:?}");
            let [implied, stored] = [Form::Ones, Form::Entries]
                .map(|form| at_every_level(|| OfSingles(rule, &examples, form)));
            assert!(implied == stored, "{rule:?}");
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
