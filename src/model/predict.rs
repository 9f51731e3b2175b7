//! Using a model without changing it.

use std::ops::Range;

use super::Model;
use crate::example::{Batch, CONSTANT, ClassName, LabelKind};
use crate::learner::network::{Inputs, Trace};
use crate::learner::{Bounds, Features, Loss, PREFETCH_DISTANCE};
use crate::reductions::{class_scores, first_highest};
use crate::tree::{Ranked, Wanted};

impl Model {
    /// The unclipped score of every learner for each example, or one score per candidate.
    /// A regression's are less the location of its [`unit`](Self::unit).
    pub fn lane_scores(&self, batch: &Batch) -> Vec<f32> {
        let mut scores = self.learners_scores(batch);
        self.answer_blanks_by_priors(&mut scores);
        if let Some(unit) = self.labels.counters.target_unit {
            scores.iter_mut().for_each(|score| *score *= unit.scale);
        }
        scores
    }

    /// An example's base score, in the learners' unit.
    fn initial(&self, batch: &Batch, example: usize) -> f32 {
        batch.parsed.initials[example] / self.unit().scale
    }

    fn learners_scores(&self, batch: &Batch) -> Vec<f32> {
        let (hashes, network) = (&batch.entries.hashes, self.weights.network());
        if let Some(compact) = &self.compact {
            let mut entries = Vec::new();
            return self.add_to_scores(batch, None, |parts, scores| {
                entries.clear();
                for own in parts {
                    let slots = hashes[own.clone()].iter().map(|&hash| self.index.slot(hash));
                    entries.extend(slots.zip(batch.entries.values[own.clone()].iter().copied()));
                }
                compact.add_scores(network, &mut entries, scores);
            });
        }
        let mut rows = vec![0; hashes.len() + PREFETCH_DISTANCE];
        self.index.find(hashes, &mut rows[..hashes.len()]);
        let scores = self.linear_scores(batch, Features::new(&rows, &batch.entries.values, false));
        let (Some(network), mut trace) = (network, Trace::default()) else { return scores };
        self.add_to_scores(batch, Some(scores), |parts, scores| {
            let inputs = parts.map(|own| Inputs::new(batch, own.clone(), &rows[own.start..]));
            network.add_scores(&inputs, 1.0, &mut trace, scores);
        })
    }

    /// Calls `add` with the scores of each example or candidate, and with its shared and own entries.
    /// Without `scores`, they start at the examples' base scores.
    fn add_to_scores(
        &self,
        batch: &Batch,
        scores: Option<Vec<f32>>,
        mut add: impl FnMut([Range<usize>; 2], &mut [f32]),
    ) -> Vec<f32> {
        let (parsed, lanes, mut at) = (&batch.parsed, self.lanes(), 0);
        let mut scores = scores.unwrap_or_default();
        for example in batch.examples.clone() {
            let lines = parsed.lines.range(example);
            let mut add = |shared: Range<usize>, own: Range<usize>| {
                at += lanes;
                scores.resize(scores.len().max(at), self.initial(batch, example));
                add(
                    [shared, own].map(|lines| batch.entries_of_lines(lines)),
                    &mut scores[at - lanes..at],
                );
            };
            match self.options.shape().label.has_candidates() {
                true => lines
                    .clone()
                    .skip(1)
                    .for_each(|line| add(lines.start..lines.start + 1, line..line + 1)),
                false => add(lines.start..lines.start, lines),
            }
        }
        scores
    }

    fn linear_scores(&self, batch: &Batch, features: Features) -> Vec<f32> {
        let (parsed, rule) = (&batch.parsed, &self.options.rule);
        if !self.options.shape().label.has_candidates() {
            let item =
                |at: usize| (features.slice(batch.entries_of(at..at + 1)), self.initial(batch, at));
            let items: Vec<_> = batch.examples.clone().map(item).collect();
            return self.weights.score(rule, &items, self.lanes());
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

    /// For each example, the wanted labels by its tree, as class positions.
    pub fn ranked(&self, batch: &Batch, wanted: Wanted) -> Vec<Vec<Ranked>> {
        let Some(tree) = &self.tree else { return Vec::new() };
        let rank = |example: usize| {
            let own = batch.entries_of(example..example + 1);
            let slots = batch.entries.hashes[own.clone()].iter().map(|&hash| self.index.slot(hash));
            let entries = slots.zip(batch.entries.values[own].iter().copied());
            tree.rank(
                &tree.prepare(entries.filter(|entry| entry.0 != self.index.slot(CONSTANT))),
                wanted,
            )
        };
        batch.examples.clone().map(rank).collect()
    }

    /// The factor that makes a learner's score "higher is better", or "higher means the second
    /// class" when one score stands for two classes.
    pub fn orientation(&self) -> f32 {
        let shape = self.options.shape();
        if shape.label == LabelKind::Binary && self.labels.classes.lowest() == 1 {
            -1.0
        } else {
            shape.sign
        }
    }

    /// The columns of [`oriented`](Self::oriented) scores.
    pub fn outputs(&self) -> usize {
        self.lanes() / self.options.members()
    }

    /// Lane scores as users see them: classes by name, higher is better, and Costing members
    /// averaged unless `by_member`.
    pub fn oriented(&self, mut lanes: Vec<f32>, by_member: bool) -> Vec<f32> {
        let (members, sign) = (self.options.members(), self.orientation());
        let width = if by_member { members } else { 1 };
        let count = class_scores(&mut lanes, members / width).len();
        lanes.truncate(count);
        // Adding zero turns -0 into 0.
        lanes.iter_mut().for_each(|score| *score = sign * *score + 0.0);
        let order = self.labels.classes.by_name();
        if !self.options.shape().label.is_per_class() || order.clone().is_sorted() {
            return lanes;
        }
        let mut sorted = Vec::with_capacity(lanes.len());
        for row in lanes.chunks(self.outputs() * width) {
            sorted.extend(order.clone().flat_map(|position| &row[position * width..][..width]));
        }
        sorted
    }

    /// The oriented score of each output or candidate.
    pub fn scores(&self, batch: &Batch) -> Vec<f32> {
        self.oriented(self.lane_scores(batch), false)
    }

    /// For each example, the number (by name) of the class with the highest oriented score.
    /// A line of text that lists classes gets one of those.
    pub fn choices(&self, batch: &Batch, scores: &[f32]) -> Vec<u32> {
        let (classes, parsed) = (&self.labels.classes, &batch.parsed);
        if !self.options.shape().label.is_per_class() {
            return scores
                .iter()
                .map(|&score| u32::from(score > 0.0 && classes.len() > 1))
                .collect();
        }
        let has_lists = self.options.written_label() == LabelKind::Costs;
        let choose = |(example, row): (usize, &[f32])| {
            let labels = parsed.labels.range(example).filter(|_| has_lists);
            let listed = labels.filter_map(|label| classes.rank(&ClassName::of(parsed, label)));
            let better =
                |best: usize, at: usize| if (row[at], best) > (row[best], at) { at } else { best };
            listed.reduce(better).unwrap_or_else(|| first_highest(row)) as u32
        };
        batch.examples.clone().zip(scores.chunks(self.outputs().max(1))).map(choose).collect()
    }

    /// For each example, the numbers (by name) of its `count` best classes, the lower of equals
    /// first. It gets all if there are fewer.
    pub fn best_classes(&self, scores: &[f32], count: usize) -> Vec<u32> {
        let (mut best, mut order) = (Vec::new(), Vec::new());
        let (classes, per_class) =
            (self.labels.classes.len(), self.options.shape().label.is_per_class());
        for row in scores.chunks(self.outputs().max(1)) {
            let both = [-row[0] + 0.0, row[0]];
            let row = if per_class { row } else { &both[..classes] };
            let better_first =
                |a: &u32, b: &u32| row[*b as usize].total_cmp(&row[*a as usize]).then(a.cmp(b));
            order.clear();
            order.extend(0..row.len() as u32);
            if count < order.len() {
                order.select_nth_unstable_by(count, better_first);
                order.truncate(count);
            }
            order.sort_unstable_by(better_first);
            best.extend(&order);
        }
        best
    }

    /// The probability of each class, from oriented scores.
    pub fn probabilities(&self, scores: &[f32]) -> Vec<f64> {
        let rule = &self.options.rule;
        if self.options.shape().label == LabelKind::Set {
            let chance = |&score: &f32| match rule.loss {
                Loss::Logistic => 1.0 / (1.0 + f64::from(-score).exp()),
                _ => (1.0 + f64::from(Bounds::SIGNS.clip(score))) / 2.0,
            };
            return scores.iter().map(chance).collect();
        }
        let bounds = rule.bounds(Bounds::SIGNS);
        let calibrated = self.statistics.calibration.fitted(bounds);
        let mut out = Vec::with_capacity(2 * scores.len());
        let blank = self.blank_answer();
        for row in scores.chunks(self.outputs().max(1)) {
            if let Some((_, rates)) = blank.as_ref().filter(|(scores, _)| scores == row) {
                out.extend(rates);
                continue;
            }
            let both = [-row[0], row[0]];
            let row = if self.options.shape().label == LabelKind::Binary {
                &both[..self.labels.classes.len()]
            } else {
                row
            };
            if rule.loss == Loss::Logistic {
                // Such scores are log odds already. This is VW's formula, in f64.
                let share = |&score: &f32| 1.0 / (1.0 + f64::from(-bounds.clip(score)).exp());
                let sum: f64 = row.iter().map(share).sum();
                out.extend(row.iter().map(|score| share(score) / sum));
            } else if rule.loss == Loss::Softmax {
                let top = f64::from(row.iter().copied().fold(f32::MIN, f32::max));
                let start = out.len();
                out.extend(row.iter().map(|&score| (f64::from(score) - top).exp()));
                let sum: f64 = out[start..].iter().sum();
                out[start..].iter_mut().for_each(|share| *share /= sum);
            } else {
                calibrated(row, &mut out);
            }
        }
        out
    }
}
