//! Vowpal Wabbit's output: prediction files, the progress table, the audit and readable models.
#![deny(clippy::wildcard_enum_match_arm, clippy::match_wildcard_for_single_variants)]

mod audit;
mod numbers;
mod predictions;
mod progress;
mod readable;
mod session;
mod visible;

use std::path::{Path, PathBuf};

use serde::Deserialize;

pub use readable::write_readable;
pub use session::{Outcome, Prediction, Session};

use self::predictions::Predictions;
use self::progress::Progress;
use crate::example::{Batch, ClassName, LabelKind};
use crate::files::AtomicFile;
use crate::files::streams::{Outlet, copy_of};
use crate::input::Source;
use crate::math::{exp, ln, sigmoid};
use crate::model::Model;
use crate::options::Loss;
use crate::reductions::{Purpose, Ranked, Resolved, Role, Targets};
use crate::train::{self, Answer, Mean, OnProgress, Settings, Sink, Summary};
use crate::{Error, Result};

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Output {
    pub predictions: Option<PathBuf>,
    pub raw_predictions: Option<PathBuf>,
    pub form: Form,
    /// When rows of the progress table are printed, if at all.
    pub progress: Option<Interval>,
    pub audit: bool,
}

/// What the prediction file has for an example.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Form {
    /// The number, class or candidate.
    #[default]
    Answer,
    Scores,
    Probabilities,
    /// The candidates from best to worst.
    Rank,
}

/// The total importance between two rows of the progress table: a fixed step, or a factor.
#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Interval {
    Add(f64),
    Multiply(f64),
}

/// The totals that only VW's summary shows. Held-out examples do not count.
#[derive(Debug, Default)]
pub struct Totals {
    pub features: u64,
    /// The log loss of printed probabilities.
    pub log_loss: Mean,
    /// The target of a single learner.
    pub target: Mean,
    /// The distinct such targets, up to three.
    pub targets: Vec<f32>,
    /// For ranked labels: how many were answered, how many the examples had, and how many were both.
    pub label_counts: [u64; 3],
    /// For each rank: how often its label was right, and the sum of the recalls that this gave.
    pub ranks: Vec<(u64, f64)>,
}

impl Totals {
    fn add_ranked(&mut self, ranked: &[Ranked], label: Resolved) {
        self.ranks.resize(self.ranks.len().max(ranked.len()), (0, 0.0));
        self.label_counts[0] += ranked.len() as u64;
        self.label_counts[1] += label.costs.len() as u64;
        for (rank, _) in self.ranks.iter_mut().zip(ranked).filter(|(_, own)| label.has(own.0)) {
            *rank = (rank.0 + 1, rank.1 + 1.0 / label.costs.len() as f64);
            self.label_counts[2] += 1;
        }
    }
}

struct Printer<'a> {
    output: &'a Output,
    label: LabelKind,
    predictions: Predictions,
    progress: Option<Progress>,
    audit: Outlet,
    totals: Totals,
    /// Those of the latest answer, only in the form [`Form::Probabilities`].
    probabilities: Vec<f32>,
}

/// Trains or tests as the command line does. Without `learning` the model gains only names.
/// However it ends, `files` gains those of `output`, which the caller commits or drops.
pub fn run(
    model: &mut Model,
    source: &mut dyn Source,
    settings: &Settings,
    output: &Output,
    learning: bool,
    files: &mut Vec<AtomicFile>,
    on_progress: OnProgress,
) -> Result<(Summary, Totals)> {
    let audit = output.audit.then(|| copy_of(std::io::stdout())).transpose();
    let audit = audit.map_err(Error::io(Path::new("standard output")))?;
    let mut printer = Printer {
        output,
        label: model.label_kind(),
        predictions: Predictions::open(output)?,
        progress: output.progress.map(Progress::start),
        audit: audit.map(Outlet::from).unwrap_or_default(),
        totals: Totals::default(),
        probabilities: Vec::new(),
    };
    // Auditing and collecting names go example by example, as training does.
    let collects_names = model.options().keep_names && model.body.online().is_ok();
    let summary = if learning || output.audit || collects_names {
        train::train(model, source, settings, learning, Some(&mut printer), None, on_progress)
    } else {
        train::test(model, source, settings, Some(&mut printer), on_progress)
    };
    files.extend(printer.predictions.into_files());
    Ok((summary?, printer.totals))
}

impl Sink for Printer<'_> {
    fn answer(&mut self, answer: &Answer, summary: &Summary) {
        let (target, totals) = (answer.label.target, &mut self.totals);
        if self.output.form == Form::Probabilities {
            probabilities_of(answer, &mut self.probabilities);
        }
        self.predictions.write(answer, self.output.form, &self.probabilities);
        if target.purpose == Purpose::HoldOut {
            return;
        }
        totals.features += feature_count(answer) as u64;
        match self.label {
            _ if target.role == Role::Unlabelled => {}
            LabelKind::Number | LabelKind::Binary => {
                let value = answer.located(target.value);
                totals.target.add(value, target.importance);
                if totals.targets.len() < 3 && !totals.targets.contains(&value) {
                    totals.targets.push(value);
                }
            }
            LabelKind::Class if !self.probabilities.is_empty() => {
                let probability = self.probabilities.get(target.class as usize).map_or(0.0, |p| *p);
                totals.log_loss.add(-ln(probability.max(f32::MIN_POSITIVE)), target.importance);
            }
            LabelKind::Set => {
                answer.ranked.iter().for_each(|own| totals.add_ranked(own, answer.label))
            }
            LabelKind::Class | LabelKind::Costs | LabelKind::Candidates => {}
        }
        if let Some(progress) = &mut self.progress {
            progress.show_if_due(summary, answer, &self.probabilities);
        }
    }

    fn skip(&mut self, batch: &Batch, example: usize) {
        self.predictions.skip(&batch.parsed, example, self.label, self.output.form);
    }

    fn flush(&mut self) -> Result<()> {
        self.predictions.flush()
    }

    /// Scores are printed by class, so there a new class 0 counts from its own line.
    fn shows_new_classes(&self) -> bool {
        self.output.form != Form::Answer
    }

    fn inspects(&self) -> bool {
        self.output.audit
    }

    fn inspect(&mut self, model: &Model, batch: &Batch, targets: &Targets) -> Result<()> {
        audit::print(&mut self.audit, model, batch, targets)
    }
}

/// The set that an example is answered with: the labels that a search found, with their
/// probabilities, or else those that score above 0.
fn answered<'a>(answer: &'a Answer) -> impl Iterator<Item = (&'a ClassName, Option<f64>)> {
    let scored = answer.classes.in_order().take_while(|_| answer.ranked.is_none());
    let above = scored.filter(|&at| answer.scores.get(at).is_some_and(|&score| score > 0.0));
    let ranked = answer.ranked.unwrap_or_default().iter().map(|own| (own.0 as usize, Some(own.1)));
    let all = above.map(|at| (at, None)).chain(ranked);
    all.map(|(at, probability)| (&answer.classes.names()[at], probability))
}

/// Replaces `out` with the probability of each class position or candidate.
fn probabilities_of(answer: &Answer, out: &mut Vec<f32>) {
    let label = answer.options.shape().label;
    let odds = |&score: &f32| if label.has_candidates() { -score } else { clipped(answer, score) };
    let share = if answer.options.rule.loss == Loss::Softmax { exp } else { sigmoid };
    out.clear();
    out.extend(answer.scores.iter().map(odds).map(share));
    let sum: f32 = if label == LabelKind::Set { 1.0 } else { out.iter().sum() };
    out.iter_mut().for_each(|share| *share /= sum);
}

/// A score as the learner's prediction. VW's FTRL answers before the label widens the range.
fn clipped(answer: &Answer, score: f32) -> f32 {
    let (rule, target) = (&answer.options.rule, answer.label.target);
    if let Some(unit) = answer.unit {
        return unit.bounds(target.range).clip(answer.located(score));
    }
    let seen = if rule.ftrl.is_some() { target.earlier_range } else { target.range };
    answer.options.bounds(seen).clip(score)
}

/// The prediction for a class position, or the only one, after the link.
fn linked(answer: &Answer, position: usize) -> f32 {
    answer.options.link.apply(clipped(answer, answer.scores[position]))
}

/// The number of features, shared ones counting once per candidate.
#[inline]
fn feature_count(Answer { batch, example, .. }: &Answer) -> usize {
    let lines = batch.parsed.lines.range(*example);
    let first = batch.entries_of_lines(lines.start..lines.start + 1).len();
    batch.entries_of_lines(lines.clone()).len() + first * lines.len().saturating_sub(2)
}
