//! The online learner as a predictor.

use std::io::{self, Write};
use std::ops::Range;

use super::{Features, Online, PREFETCH_DISTANCE};
use crate::Result;
use crate::example::Batch;
use crate::learners::network::{Inputs, Trace};
use crate::learners::{Predictor, Pruning, Scores, StoredForm};
use crate::reductions::{Problem, Wanted};

impl Predictor for Online {
    fn scores(&self, problem: &Problem, batch: &Batch, _: Wanted) -> Scores {
        let hashes = &batch.entries.hashes;
        let mut rows = vec![0; hashes.len() + PREFETCH_DISTANCE];
        self.index.find(hashes, &mut rows[..hashes.len()]);
        let mut scores =
            self.linear_scores(problem, batch, Features::new(&rows, &batch.entries.values, false));
        if let (Some(network), mut trace) = (&self.network, Trace::default()) {
            add_to_scores(problem, batch, &mut scores, |parts, scores| {
                let inputs = parts.map(|own| Inputs::new(batch, own.clone(), &rows[own.start..]));
                network.add_scores(&inputs, 1.0, &mut trace, scores);
            });
        }
        Scores::Dense(scores)
    }

    fn weights(&self, problem: &Problem, slot: u32, lanes: Range<usize>) -> Vec<f32> {
        let (rule, row) = (&problem.options.rule, self.index.row(slot));
        lanes
            .map(|lane| self.totals(lane).effective(self.weights.slot(rule, row, lane).weight))
            .collect()
    }

    fn slots(&self) -> Result<Vec<u32>> {
        Ok(self.index.slots()?[1..].to_vec())
    }

    fn write(&self, problem: &Problem, form: &StoredForm, out: &mut dyn Write) -> io::Result<()> {
        self.write_rows(problem, form, out)
    }

    fn stored_form(&self, problem: &Problem) -> StoredForm {
        StoredForm {
            rows: self.index.rows() - 1,
            numbers: self.numbers_per_slot(problem),
            named: !self.names.is_empty(),
            totals: (0..problem.lanes()).map(|lane| self.totals(lane)).collect(),
            is_compact: false,
        }
    }

    fn local_weights(&self, entries: &[(u32, f32)], lane: usize) -> Option<Vec<f32>> {
        Some(self.network.as_ref()?.local_weights(&self.index, entries, lane))
    }

    fn pruning(&self, problem: &Problem) -> Result<Option<Pruning<'_>>> {
        self.for_pruning(problem).map(Some)
    }
}

impl Online {
    fn linear_scores(&self, problem: &Problem, batch: &Batch, features: Features) -> Vec<f32> {
        let (parsed, rule) = (&batch.parsed, &problem.options.rule);
        if !problem.options.shape().label.has_candidates() {
            let item = |at: usize| {
                (features.slice(batch.entries_of(at..at + 1)), initial(problem, batch, at))
            };
            let items: Vec<_> = batch.examples.clone().map(item).collect();
            return self.weights.score(rule, &items, problem.lanes());
        }
        let lines = parsed.lines.span(batch.examples.clone());
        let segments = lines.clone().flat_map(|line| batch.segments_of(line));
        let items: Vec<_> = segments.map(|segment| (features.slice(segment), 0.0)).collect();
        let parts = self.weights.score(rule, &items, 1);
        let own =
            |line: usize| parts[2 * (line - lines.start)] + parts[2 * (line - lines.start) + 1];
        let mut scores = Vec::with_capacity(lines.len());
        for example in batch.examples.clone() {
            let mut lines = parsed.lines.range(example);
            let shared = lines.next().map_or(0.0, own);
            scores.extend(lines.map(|line| shared + own(line)));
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
