//! The last step of a run: answers, losses and output, in the order of the input.

use serde::Serialize;

use super::output::Outputs;
use super::planner::Admitted;
use super::progress::Progress;
use super::{Form, Settings};
use crate::Result;
use crate::example::{Batch, Classes};
use crate::learner::{Bounds, Loss, WIDTH, ln};
use crate::model::{Calibration, Model, Record, Sortedness};
use crate::options::Options;
use crate::reductions::{
    self, Lesson, Lessons, Outcome, Reduction, Role, class_scores, normalised_sigmoids,
};

const COMPLAINTS_KEPT: usize = 5;

/// Where the scores of some examples are.
#[derive(Clone, Copy)]
pub enum Scores<'a> {
    /// So many per example, or one per candidate.
    Rows(&'a [f32], usize),
    /// For each shard: bank by bank, example by example.
    Banks(&'a [Vec<f32>]),
}

/// A weighted sum and its weight.
#[derive(Clone, Copy, Debug, Default, Serialize)]
pub struct Mean {
    /// The weighted sum.
    pub sum: f64,
    /// The sum of the weights.
    pub weight: f64,
}

impl Mean {
    #[inline]
    fn add(&mut self, value: f32, weight: f32) {
        self.sum += f64::from(value) * f64::from(weight);
        self.weight += f64::from(weight);
    }

    /// The mean, if there is any weight.
    pub fn value(self) -> Option<f64> {
        (self.weight > 0.0).then(|| self.sum / self.weight)
    }
}

/// What a run came to. Held-out examples count only in `holdout_loss`.
#[derive(Clone, Debug, Default, Serialize)]
pub struct Summary {
    /// The passes made.
    pub passes: u32,
    /// The examples of all passes.
    pub examples: u64,
    /// Those with a label, held-out ones included.
    pub labelled: u64,
    /// The importance of all examples.
    pub importance: f64,
    /// The features of all examples.
    pub features: u64,
    /// The loss on labelled examples.
    pub loss: Mean,
    /// The log loss of printed probabilities.
    pub log_loss: Mean,
    /// The target of a single learner.
    pub target: Mean,
    /// The distinct such targets, up to three.
    pub targets: Vec<f32>,
    /// The lowest loss of a pass on held-out examples.
    pub holdout_loss: Option<f64>,
    /// The bad examples skipped in one pass.
    pub skipped: u64,
    /// What was wrong with the first few.
    pub complaints: Vec<String>,
    /// Whether classes came in long runs, which an online learner takes badly.
    pub sorted_by_label: bool,
    /// How many lines have no label but a tag that looks like one, and the first of them.
    pub label_like_tags: (u64, u64),
}

/// One example on its way out.
pub struct Answer<'a> {
    pub options: &'a Options,
    pub classes: &'a Classes,
    pub batch: &'a Batch,
    pub example: usize,
    pub lessons: &'a Lessons,
    pub lesson: &'a Lesson,
    /// Unclipped, per class position or candidate.
    pub scores: &'a [f32],
    /// Only in the form [`Form::Probabilities`].
    pub probabilities: &'a [f32],
    pub outcome: Outcome,
}

impl Answer<'_> {
    /// A score as the learner's prediction.
    pub fn clipped(&self, score: f32) -> f32 {
        self.options.rule.bounds(self.lesson.range).clip(score)
    }

    /// The number of features, shared ones counting once per candidate.
    #[inline]
    pub fn features(&self) -> usize {
        let lines = self.batch.parsed.lines.range(self.example);
        let first = self.batch.entries_of_lines(lines.start..lines.start + 1).len();
        self.batch.entries_of_lines(lines.clone()).len() + first * lines.len().saturating_sub(2)
    }
}

/// Counts, calibrates and prints.
pub struct Reporter {
    /// The model's record, which goes back to it after a pass.
    pub record: Record,
    /// The classes as of the example being reported; the planner is further on.
    classes: Classes,
    form: Form,
    outputs: Outputs,
    progress: Option<Progress>,
    summary: Summary,
    /// The loss on this pass's held-out examples.
    holdout: Mean,
    reported: u64,
    /// The order of the classes learned.
    pub sortedness: Sortedness,
}

impl Reporter {
    pub fn new(model: &Model, settings: &Settings) -> Result<Self> {
        Ok(Self {
            record: model.record.clone(),
            classes: model.course.classes.clone(),
            form: settings.form,
            outputs: Outputs::open(settings)?,
            progress: settings.progress.map(Progress::start),
            summary: Summary::default(),
            holdout: Mean::default(),
            reported: 0,
            sortedness: model.sortedness.successor(),
        })
    }

    /// Gives the number of examples reported so far.
    pub fn start_pass(&mut self, pass: u32) -> u64 {
        (self.summary.passes, self.holdout) = (pass + 1, Mean::default());
        self.reported
    }

    /// Whether the pass had the lowest holdout loss so far, if it had one.
    pub fn end_pass(&mut self) -> Option<bool> {
        let loss = self.holdout.value()?;
        let best = self.summary.holdout_loss.is_none_or(|best| loss < best);
        if best {
            self.summary.holdout_loss = Some(loss);
        }
        Some(best)
    }

    pub fn finish(self) -> Result<Summary> {
        self.outputs.close()?;
        Ok(self.summary)
    }

    /// Reports some examples, and gives their number.
    pub fn report(
        &mut self,
        options: &Options,
        batch: &Batch,
        admitted: &Admitted,
        scores: Scores,
    ) -> Result<u64> {
        let (lessons, reduction) = (&admitted.lessons, options.reduction);
        let count = lessons.list.len();
        let banks: Vec<&[[f32; WIDTH]]> = match scores {
            Scores::Banks(shards) => {
                shards.iter().flat_map(|s| s.as_chunks().0.chunks(count.max(1))).collect()
            }
            Scores::Rows(..) => Vec::new(),
        };
        let (mut row, mut probabilities) = (vec![0.0; banks.len() * WIDTH], Vec::new());
        let mut arrivals = lessons.arrivals.iter().peekable();
        for (nth, lesson) in
            lessons.list.iter().enumerate().filter(|(_, l)| l.role != Role::Skipped)
        {
            let example = lessons.first + nth;
            let mut welcome = |classes: &mut Classes| {
                while let Some((_, name)) = arrivals.next_if(|(at, _)| *at == nth) {
                    // The planner has already accepted it.
                    let _ = classes.admit(name, usize::MAX);
                }
            };
            // A cost list says which classes are allowed. A label must not help its own answer.
            if matches!(reduction, Reduction::Csoaa | Reduction::Wap) {
                welcome(&mut self.classes);
            }
            let lanes = reductions::lane_count(options, lesson.known as usize);
            let scores: &[f32] = match scores {
                Scores::Rows(all, _) if reduction.has_candidates() => {
                    let labels = &batch.parsed.labels;
                    &all[labels.span(lessons.first..example).len()..][..labels.range(example).len()]
                }
                Scores::Rows(all, width) if options.costing.is_none() => {
                    &all[nth * width..][..width]
                }
                Scores::Rows(all, width) => {
                    row.clear();
                    row.extend_from_slice(&all[nth * width..][..width]);
                    class_scores(&mut row, options.members())
                }
                Scores::Banks(_) => {
                    row.as_chunks_mut()
                        .0
                        .iter_mut()
                        .zip(&banks)
                        .for_each(|(part, bank)| *part = bank[nth]);
                    class_scores(&mut row[..lanes], options.members())
                }
            };
            let mut outcome = reductions::judge(options, &self.classes, lessons, nth, scores);
            if self.classes.is_empty() && reduction.has_one_class() {
                outcome.loss = 1.0;
            }
            if self.form == Form::Probabilities {
                let bounds = options.rule.bounds(lesson.range);
                probabilities.clear();
                probabilities.extend(
                    scores
                        .iter()
                        .map(|&s| if reduction.has_candidates() { -s } else { bounds.clip(s) }),
                );
                normalised_sigmoids(&mut probabilities);
            }
            // Scores are printed by class, so there a new class 0 counts from its own line.
            let answer_first = self.form == Form::Answer && !self.classes.is_empty();
            if !answer_first {
                welcome(&mut self.classes);
            }
            let (classes, probabilities) = (&self.classes, &probabilities[..]);
            let answer = Answer {
                options,
                classes,
                batch,
                example,
                lessons,
                lesson,
                scores,
                probabilities,
                outcome,
            };
            self.outputs.write(&answer, self.form);
            if lesson.role == Role::Learned && self.summary.passes == 1 {
                remember(&mut self.record, &answer);
                if reduction.has_one_class() {
                    self.sortedness.add(lesson.class as usize);
                }
            }
            count_example(&mut self.summary, &mut self.holdout, &answer);
            if let (Some(progress), false) = (&mut self.progress, lesson.held_out) {
                progress.show_if_due(&self.summary, self.holdout, &answer);
            }
            welcome(&mut self.classes);
        }
        if self.summary.passes == 1 {
            self.summary.skipped += admitted.complaints.len() as u64;
            self.record.skipped += admitted.complaints.len() as u64;
            let room = COMPLAINTS_KEPT - self.summary.complaints.len();
            self.summary.complaints.extend(admitted.complaints.iter().take(room).cloned());
        }
        self.reported += count as u64;
        self.outputs.flush()?;
        Ok(count as u64)
    }
}

/// Later passes are left out: their scores come from examples that the model has already learned.
#[inline]
fn remember(record: &mut Record, answer: &Answer) {
    let Answer { options, lesson, scores, .. } = *answer;
    record.loss += f64::from(answer.outcome.loss) * f64::from(lesson.importance);
    record.importance += f64::from(lesson.importance);
    record.examples += 1;
    if options.rule.loss == Loss::Logistic || !Calibration::wants(lesson.ordinal, scores.len()) {
        return;
    }
    let clip = |score: f32| options.rule.bounds(Bounds::SIGNS).clip(score);
    let clipped = match options.reduction {
        Reduction::Oaa | Reduction::Woaa => scores.iter().copied().map(clip).collect(),
        Reduction::Binary => vec![clip(-scores[0]), clip(scores[0])],
        _ => return,
    };
    record.calibration.observe(lesson.ordinal, lesson.importance, &clipped, lesson.class as usize);
}

#[inline]
fn count_example(summary: &mut Summary, holdout: &mut Mean, answer: &Answer) {
    let Answer { lesson, outcome, batch, .. } = *answer;
    let labelled = lesson.role != Role::Unlabelled;
    summary.labelled += u64::from(labelled);
    if lesson.held_out {
        if labelled {
            holdout.add(outcome.loss, lesson.importance);
        }
        return;
    }
    summary.examples += 1;
    summary.importance += f64::from(lesson.importance);
    summary.features += answer.features() as u64;
    if !labelled {
        let mut lines = batch.parsed.lines.range(answer.example);
        let looks_like_label = |tag: &[u8]| {
            tag.last().is_some_and(u8::is_ascii_digit)
                && tag.iter().all(|byte| b"+-.:0123456789".contains(byte))
        };
        if summary.passes == 1 && lines.any(|line| looks_like_label(batch.parsed.tags.get(line))) {
            let (count, first) = &mut summary.label_like_tags;
            *first = if *count == 0 { batch.parsed.places[answer.example] } else { *first };
            *count += 1;
        }
        return;
    }
    summary.loss.add(outcome.loss, lesson.importance);
    match answer.options.reduction {
        Reduction::Regression | Reduction::Binary => {
            summary.target.add(lesson.target, lesson.importance);
            if summary.targets.len() < 3 && !summary.targets.contains(&lesson.target) {
                summary.targets.push(lesson.target);
            }
        }
        Reduction::Oaa | Reduction::Woaa if !answer.probabilities.is_empty() => {
            let probability = answer.probabilities.get(lesson.class as usize).map_or(0.0, |p| *p);
            summary.log_loss.add(-ln(probability.max(f32::MIN_POSITIVE)), lesson.importance);
        }
        _ => {}
    }
}
