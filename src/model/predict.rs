//! Using a model without changing it.

use super::Model;
use crate::example::{Batch, CONSTANT, ClassName, LabelKind};
use crate::learner::network::{Inputs, Trace};
use crate::learner::{Bounds, Features, Loss, PREFETCH_DISTANCE};
use crate::reductions::{class_scores, first_highest};
use crate::tree::{Ranked, Wanted};

impl Model {
    /// The unclipped score of every learner for each example, or one score per candidate.
    pub fn lane_scores(&self, batch: &Batch) -> Vec<f32> {
        let hashes = &batch.entries.hashes;
        let mut rows = vec![0; hashes.len() + PREFETCH_DISTANCE];
        self.index.find(hashes, &mut rows[..hashes.len()]);
        let mut scores =
            self.linear_scores(batch, Features::new(&rows, &batch.entries.values, false));
        let Some(network) = self.weights.network() else { return scores };
        let inputs = |line: usize| {
            let entries = batch.entries_of_lines(line..line + 1);
            Inputs::new(batch, entries.clone(), &rows[entries.start..])
        };
        let (mut trace, mut outputs) = (Trace::default(), scores.chunks_mut(self.lanes().max(1)));
        let mut add = |parts: &[Inputs]| {
            network.add_scores(parts, 1.0, &mut trace, outputs.next().unwrap_or_default());
        };
        for lines in batch.examples.clone().map(|example| batch.parsed.lines.range(example)) {
            match self.options.shape().label.has_candidates() {
                true => {
                    lines.clone().skip(1).for_each(|line| add(&[lines.start, line].map(inputs)))
                }
                false if lines.is_empty() => add(&[]),
                false => add(&[inputs(lines.start)]),
            }
        }
        scores
    }

    fn linear_scores(&self, batch: &Batch, features: Features) -> Vec<f32> {
        let (parsed, rule) = (&batch.parsed, &self.options.rule);
        if !self.options.shape().label.has_candidates() {
            let item =
                |at: usize| (features.slice(batch.entries_of(at..at + 1)), parsed.initials[at]);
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

    /// The weights of an example's slots for one output or, in a tree, in the leaf of one class.
    /// Through a hidden layer they depend on the example's `values`.
    pub fn slot_weights(&self, output: usize, slots: &[u32], values: &[f32]) -> Vec<f32> {
        let Some(tree) = &self.tree else {
            let rows: Vec<_> = slots.iter().map(|&slot| self.index.row(slot) as u32).collect();
            let mut weights = self.output_weights(output, rows.iter().map(|&row| row as usize));
            let (members, inputs) =
                (self.options.members(), Inputs { rows: &rows, values, hashes: slots });
            for lane in output * members..(output + 1) * members {
                let more = self.weights.network().map(|own| own.local_weights(inputs, lane));
                for (weight, more) in weights.iter_mut().zip(more.unwrap_or_default()) {
                    *weight += self.orientation() * more / members as f32;
                }
            }
            return weights;
        };
        let (weights, bias) = tree.leaf_weights(output as u32, slots);
        let or_bias =
            |(&slot, weight)| if slot == self.index.slot(CONSTANT) { bias } else { weight };
        slots.iter().zip(weights).map(or_bias).collect()
    }

    /// The share of a batch's features, other than the constant, that have been learned.
    pub fn known_share(&self, batch: &Batch) -> f32 {
        if self.tree.is_some() {
            return f32::NAN;
        }
        let written = || batch.entries.hashes.iter().filter(|&&hash| hash != CONSTANT);
        written().filter(|&&hash| self.index.row(hash) > 0).count() as f32
            / written().count() as f32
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
        for row in scores.chunks(self.outputs().max(1)) {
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

    /// The oriented weight of each row for one output (a class position, or 0).
    pub fn output_weights(&self, output: usize, rows: impl Iterator<Item = usize>) -> Vec<f32> {
        let (members, sign) = (self.options.members(), self.orientation());
        let lanes = output * members..(output + 1) * members;
        let weight = |row: usize, lane: usize| {
            self.weights
                .totals(lane)
                .effective(self.weights.slot(&self.options.rule, row, lane).weight)
        };
        let mean = |row| lanes.clone().map(|lane| weight(row, lane)).sum::<f32>() / members as f32;
        rows.map(|row| sign * mean(row) + 0.0).collect()
    }

    /// The names and weights of the rows with the highest weight times `sign`, or with the
    /// largest magnitude if `sign` is 0. For curves, see [`effects`](Self::effects).
    pub fn top_features(&self, output: usize, sign: f32, count: usize) -> Vec<(Vec<String>, f32)> {
        let weights = self.output_weights(output, 0..self.index.rows());
        let merit =
            |&row: &usize| if sign == 0.0 { weights[row].abs() } else { sign * weights[row] };
        let curved = self.rows_of_curves();
        let speaks = |row: &usize| weights[*row] != 0.0 && !curved.contains(row);
        let mut rows: Vec<usize> = (1..weights.len()).filter(speaks).collect();
        rows.sort_by(|a, b| merit(b).total_cmp(&merit(a)));
        let names =
            |row| self.names.of(row).map(|name| String::from_utf8_lossy(name).into()).collect();
        rows.into_iter().take(count).map(|row| (names(row), weights[row])).collect()
    }
}
