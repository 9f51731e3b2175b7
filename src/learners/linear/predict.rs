//! The online learner as a predictor.

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use super::single::{Finder, dots};
use super::{Features, Learners, Online, PREFETCH_DISTANCE, Slot};
use crate::Result;
use crate::example::{Batch, DenseColumns, Repeated, Split};
use crate::learners::network::{Inputs, Trace};
use crate::learners::{Predictor, Pruning, Scores, StoredForm};
use crate::reductions::{Problem, Wanted};
use crate::simd::{Kernel, Level, WIDTH, Wide};

impl Predictor for Online {
    fn scores(&self, problem: &Problem, whole: &Batch, _: Wanted) -> Result<Scores> {
        let split = self
            .dense_columns()
            .map(|own| whole.split(whole.examples.clone(), own, Repeated::Added));
        let batch = split.as_ref().map_or(whole, |own| &own.rest);
        let (hashes, mut rows) = (&batch.entries.hashes, Vec::new());
        if self.is_indexed() {
            rows = vec![0; hashes.len() + PREFETCH_DISTANCE];
            self.index.find(hashes, &mut rows[..hashes.len()]);
        }
        let mut scores = match self.weights.has_banks() {
            true => self.scores_of_banks(problem, batch, &rows),
            false => Level::chosen().run(Singles {
                online: self,
                problem,
                batch,
                finder: Finder::new(batch, batch.examples.clone())?,
                split: split.as_ref(),
            }),
        };
        if let (Some(network), mut trace) = (&self.network, Trace::default()) {
            let dense = split
                .as_ref()
                .map(|own| network.dense_sums(own, batch.examples.clone()))
                .unwrap_or_default();
            let mut dense = dense.chunks(network.units().div_ceil(WIDTH));
            add_to_scores(problem, batch, &mut scores, |parts, scores| {
                let inputs = parts.map(|own| Inputs::new(batch, own.clone(), &rows[own.start..]));
                trace.dense.clear();
                trace
                    .dense
                    .extend_from_slice(bytemuck::cast_slice(dense.next().unwrap_or_default()));
                network.add_scores(&inputs, 1.0, &mut trace, scores);
            });
        }
        Ok(Scores::Dense(scores))
    }

    fn weights(&self, problem: &Problem, slot: u32, lanes: Range<usize>) -> Vec<f32> {
        let mut slots = vec![Slot::default(); lanes.len()];
        self.weights.read(&problem.options.rule, self.place(slot), lanes.start, &mut slots);
        lanes.zip(slots).map(|(lane, slot)| self.totals(lane).effective(slot.weight)).collect()
    }

    fn slots(&self, _: &Problem) -> Result<Vec<u32>> {
        Ok(self.places()?.iter().map(|place| place.slot).collect())
    }

    fn write(&self, problem: &Problem, form: &StoredForm, out: &mut dyn Write) -> io::Result<()> {
        self.write_rows(problem, form, out)
    }

    fn stored_form(&self, problem: &Problem) -> Result<StoredForm> {
        self.form(problem)
    }

    fn dense_columns(&self) -> Option<&DenseColumns> {
        self.weights.dense.as_deref()
    }

    fn unit_inputs(&self, slot: u32, value: f32) -> (f32, Cow<'_, [f32]>) {
        let Some(network) = &self.network else { return Default::default() };
        let (state, weights) = network.inputs.row(self.index.row(slot));
        (state.scaled(value), weights.into())
    }

    fn unit_weights(&self, lane: usize) -> &[f32] {
        self.network.as_ref().map_or(&[], |own| own.outputs.row(lane).1)
    }

    fn pruning(&self, problem: &Problem) -> Result<Option<Pruning<'_>>> {
        self.for_pruning(problem).map(Some)
    }
}

impl Online {
    fn scores_of_banks(&self, problem: &Problem, batch: &Batch, rows: &[u32]) -> Vec<f32> {
        let (features, lanes) = (Features::new(rows, &batch.entries.values), problem.lanes());
        let item =
            |at: usize| (features.slice(batch.entries_of(at..at + 1)), initial(problem, batch, at));
        let items: Vec<_> = batch.examples.clone().map(item).collect();
        let (mut scores, mut firsts) = (vec![0.0; items.len() * lanes], (0..lanes).step_by(WIDTH));
        for shard in &self.weights.shards {
            let Learners::Banks(banks) = shard else { continue };
            for (bank, first) in banks.iter().zip(&mut firsts) {
                bank.score_all(&problem.options.rule, &items, (lanes, first), &mut scores);
            }
        }
        scores
    }
}

/// Scores a batch with single learners.
struct Singles<'a> {
    online: &'a Online,
    problem: &'a Problem,
    batch: &'a Batch,
    finder: Finder<'a>,
    split: Option<&'a Split>,
}

impl Kernel for Singles<'_> {
    type Output = Vec<f32>;

    #[inline(always)]
    fn run<V: Wide>(self) -> Vec<f32> {
        let Self { online, problem, batch, mut finder, split } = self;
        let (rule, lanes) = (&problem.options.rule, problem.lanes());
        finder.aim(&online.weights.shards[0].singles()[0]);
        let mut scores = Vec::new();
        if problem.options.shape().label.has_candidates() {
            let single = &online.weights.shards[0].singles()[0];
            for lines in batch.examples.clone().map(|example| batch.parsed.lines.range(example)) {
                let mut shared = None;
                for own in lines.map(|line| batch.entries_of_lines(line..line + 1)) {
                    finder.prefetch_after(single, own.clone());
                    finder.find(single, own.clone());
                    let score = single.sparse_score(rule, finder.entries(own));
                    scores.extend(shared.map(|shared: f32| shared + score));
                    shared.get_or_insert(score);
                }
            }
            return scores;
        }
        scores.resize(batch.examples.len() * lanes, 0.0);
        for (example, mut scores) in batch.examples.clone().zip(scores.chunks_mut(lanes.max(1))) {
            let (own, initial) =
                (batch.entries_of(example..example + 1), initial(problem, batch, example));
            let row = split.map(|split| split.row(example)).unwrap_or_default();
            for singles in online.weights.shards.iter().map(Learners::singles) {
                let singles = &singles[..singles.len().min(scores.len())];
                let scores = scores.split_off_mut(..singles.len()).unwrap_or_default();
                if !row.values.is_empty() {
                    dots::<V>(rule, singles, row, scores);
                }
                for (single, score) in singles.iter().zip(scores) {
                    match lanes {
                        1 => finder.prefetch_after(single, own.clone()),
                        _ => finder.aim_some(single, own.clone()),
                    }
                    finder.find(single, own.clone());
                    *score =
                        single.score(rule, finder.entries(own.clone()), (row, *score), initial);
                }
            }
        }
        scores
    }
}

/// An example's base score, in the unit of the learner's scores.
fn initial(problem: &Problem, batch: &Batch, example: usize) -> f32 {
    batch.parsed.initials[example] / problem.unit().scale
}

/// Calls `add` with the shared and own entries of each example or candidate, and with its scores.
/// Scores that are not in `scores` yet start at the example's base score.
pub(super) fn add_to_scores(
    problem: &Problem,
    batch: &Batch,
    scores: &mut Vec<f32>,
    mut add: impl FnMut([Range<usize>; 2], &mut [f32]),
) {
    let (parsed, lanes, mut at) = (&batch.parsed, problem.lanes(), 0);
    for example in batch.examples.clone() {
        let lines = parsed.lines.range(example);
        let mut add = |shared: Range<usize>, own: Range<usize>| {
            at += lanes;
            scores.resize(scores.len().max(at), initial(problem, batch, example));
            add(
                [shared, own].map(|lines| batch.entries_of_lines(lines)),
                &mut scores[at - lanes..at],
            );
        };
        let first = lines.start;
        match problem.options.shape().label.has_candidates() {
            true => lines.skip(1).for_each(|line| add(first..first + 1, line..line + 1)),
            false => add(first..first, lines),
        }
    }
}
