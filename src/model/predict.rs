//! Using a model without changing it.

use super::Model;
use super::calibration::softmax;
use crate::example::{Batch, ClassName, LabelKind};
use crate::learners::Scores;
use crate::options::{Bounds, Loss};
use crate::reductions::{Ranked, Wanted, class_scores, first_highest, keep_best};
use crate::{Error, Result};

impl Model {
    /// The learner's scores. In regression, the location of the targets is not added back.
    pub fn raw_scores(&self, batch: &Batch, wanted: Wanted) -> Result<Scores> {
        let predictor = self.body.predictor()?;
        let mut found = predictor.scores(&self.problem, batch, wanted)?;
        if let Scores::Dense(scores) = &mut found {
            self.answer_blanks_by_priors(predictor, scores);
            if let Some(unit) = self.counters().target_unit {
                scores.iter_mut().for_each(|score| *score *= unit.scale);
            }
        }
        Ok(found)
    }

    /// For each example, the unclipped score of every lane or candidate.
    pub fn lane_scores(&self, batch: &Batch) -> Result<Vec<f32>> {
        match self.raw_scores(batch, Wanted::default())? {
            Scores::Dense(scores) => Ok(scores),
            Scores::Ranked(_) => {
                Err(Error::Options("this model scores only the likeliest labels".into()))
            }
        }
    }

    /// For each example, the wanted classes as numbers in the order of their names, best first.
    /// Each comes with its probability or, where the labels are costs, with its score.
    pub fn ranked(&self, batch: &Batch, wanted: Wanted) -> Result<Vec<Vec<Ranked>>> {
        let scores = match self.raw_scores(batch, wanted)? {
            Scores::Dense(lanes) => self.oriented(lanes, false),
            Scores::Ranked(ranked) => return Ok(ranked),
        };
        let (classes, label) = (self.classes().len(), self.label_kind());
        let has_probabilities = label != LabelKind::Costs && !wanted.order_only;
        let probabilities =
            if has_probabilities { self.probabilities(&scores) } else { Vec::new() };
        let (threshold, mut best) = (wanted.threshold.unwrap_or(f64::INFINITY), Vec::new());
        let rank = |nth: usize| {
            best.clear();
            match label.is_per_class() {
                true => best.extend((0..).zip(scores[nth * classes..][..classes].iter().copied())),
                false => best
                    .extend([(0, 0.0 - scores[nth]), (1, scores[nth])].into_iter().take(classes)),
            }
            let own = probabilities.get(nth * classes..(nth + 1) * classes).unwrap_or_default();
            keep_best(&mut best, wanted.count.max(own.iter().filter(|&&p| p >= threshold).count()));
            best.iter()
                .map(|&(at, score)| (at, own.get(at as usize).copied().unwrap_or(score.into())))
                .collect()
        };
        Ok((0..batch.examples.len()).map(rank).collect())
    }

    /// Lane scores as users see them: classes by name, higher is better, and Costing members
    /// averaged unless `by_member`.
    pub fn oriented(&self, mut lanes: Vec<f32>, by_member: bool) -> Vec<f32> {
        let (members, sign) = (self.options().members(), self.problem.orientation());
        let width = if by_member { members } else { 1 };
        let count = class_scores(&mut lanes, members / width).len();
        lanes.truncate(count);
        // Adding zero turns -0 into 0.
        lanes.iter_mut().for_each(|score| *score = sign * *score + 0.0);
        let order = self.classes().by_name();
        if !self.label_kind().is_per_class() || order.clone().is_sorted() {
            return lanes;
        }
        let mut sorted = Vec::with_capacity(lanes.len());
        for row in lanes.chunks(self.problem.outputs() * width) {
            sorted.extend(order.clone().flat_map(|position| &row[position * width..][..width]));
        }
        sorted
    }

    pub fn scores(&self, batch: &Batch) -> Result<Vec<f32>> {
        Ok(self.oriented(self.lane_scores(batch)?, false))
    }

    /// For each example, the number (by name) of the class with the highest oriented score.
    /// A line of text that lists classes gets one of those.
    pub fn choices(&self, batch: &Batch, scores: &[f32]) -> Vec<u32> {
        let (classes, parsed) = (self.classes(), &batch.parsed);
        if !self.label_kind().is_per_class() {
            let choose = |&score: &f32| u32::from(score > 0.0 && classes.len() > 1);
            return scores.iter().map(choose).collect();
        }
        let has_lists = self.options().written_label() == LabelKind::Costs;
        let choose = |(example, row): (usize, &[f32])| {
            let labels = parsed.labels.range(example).filter(|_| has_lists);
            let listed = labels.filter_map(|label| classes.rank(&ClassName::of(parsed, label)));
            let better =
                |best: usize, at: usize| if (row[at], best) > (row[best], at) { at } else { best };
            listed.reduce(better).unwrap_or_else(|| first_highest(row)) as u32
        };
        let rows = scores.chunks(self.problem.outputs().max(1));
        batch.examples.clone().zip(rows).map(choose).collect()
    }

    /// The probability of each class, from oriented scores.
    pub fn probabilities(&self, scores: &[f32]) -> Vec<f64> {
        let rule = &self.options().rule;
        let sigmoid = |score: f32| 1.0 / (1.0 + libm::exp(f64::from(-score)));
        if self.label_kind() == LabelKind::Set {
            // Only an SVM holds out sets of labels to calibrate with.
            let histogram = &self.statistics.calibration.histogram;
            let curve = (histogram.weight > 0.0).then(|| histogram.curve());
            let chance = |&score: &f32| match (rule.loss, &curve) {
                (Loss::Logistic, _) => sigmoid(score),
                (_, Some(curve)) => 1.0 / (1.0 + 1.0 / curve.odds(score)),
                (_, None) => (1.0 + f64::from(Bounds::SIGNS.clip(score))) / 2.0,
            };
            return scores.iter().map(chance).collect();
        }
        let bounds = rule.bounds(Bounds::SIGNS);
        let calibrated = self.statistics.calibration.fitted(bounds);
        let mut out = Vec::with_capacity(2 * scores.len());
        let blank = self.blank_answer();
        for row in scores.chunks(self.problem.outputs().max(1)) {
            if let Some((_, rates)) = blank.as_ref().filter(|(scores, _)| scores == row) {
                out.extend(rates);
                continue;
            }
            let both = [-row[0], row[0]];
            let row = if self.label_kind() == LabelKind::Binary {
                &both[..self.classes().len()]
            } else {
                row
            };
            if rule.loss == Loss::Logistic {
                // Such scores are log odds already. This is VW's formula, in f64.
                let share = |&score: &f32| sigmoid(bounds.clip(score));
                let sum: f64 = row.iter().map(share).sum();
                out.extend(row.iter().map(|score| share(score) / sum));
            } else if rule.loss == Loss::Softmax {
                softmax(row.iter().map(|&score| score.into()), &mut out);
            } else {
                calibrated(row, &mut out);
            }
        }
        out
    }
}
