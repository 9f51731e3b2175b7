//! Whole runs: passes with early stopping, and testing.

use super::report::{Reporter, Scores};
use super::{Admission, OnProgress, Scan, Settings, Sink, Summary, batch, learn};
use crate::error::require;
use crate::example::Batch;
use crate::input::Source;
use crate::learners;
use crate::learners::linear::Average;
use crate::model::{Model, Owners, Sortedness};
use crate::{Result, limits};

pub(super) fn check_threads(threads: Option<usize>) -> Result<()> {
    require(threads.is_none_or(|threads| (1..=limits::THREADS).contains(&threads)), || {
        format!("threads must be from 1 to {}", limits::THREADS)
    })
}

/// Other threads that wait to read a model while it trains.
pub trait WaitingReaders: Sync {
    fn any_waiting(&self) -> bool;
    /// Takes a copy of the model, made while the input was stalled.
    fn share_copy(&self, copy: Model);
}

/// The rule of early stopping: how many of the latest validation losses have failed to beat the
/// best one before them by the share `least_gain`.
pub fn passes_without_gain(losses: &[f64], least_gain: f64) -> usize {
    let (mut best, mut count) = (f64::INFINITY, 0);
    for &loss in losses {
        count = if loss < (1.0 - least_gain) * best { 0 } else { count + 1 };
        best = best.min(loss);
    }
    count
}

/// Trains `model` on `source`. Without `learning`, examples are scored but no weight changes.
///
/// With a holdout, the model ends as it was after the pass with the lowest holdout loss.
pub fn train(
    model: &mut Model,
    source: &mut dyn Source,
    settings: &Settings,
    learning: bool,
    sink: Option<&mut dyn Sink>,
    readers: Option<&dyn WaitingReaders>,
    on_progress: OnProgress,
) -> Result<Summary> {
    check_threads(settings.threads)?;
    if learning && model.body.takes_all_rows(&model.problem) {
        return batch::fit(model, source, settings, on_progress);
    }
    model.body.online()?;
    require(settings.checkpoint.as_ref().is_none_or(|checkpoint| checkpoint.every > 0), || {
        "the number of examples between checkpoints must be positive".into()
    })?;
    if learning {
        model.arrange_for(source)?;
    }
    let (examples, classes) = (model.statistics.examples, model.classes().len());
    let labels = classes.max(model.options().cost_labels.len());
    model.sortedness.inherit(examples, labels);
    let sortedness = model.sortedness.successor();
    let mut reporter = Reporter::new(model, sortedness, sink);
    reporter.repeating = settings.passes_before > 0;
    reporter.owners = source.layout().and_then(|own| Owners::new(own, &model.options().features));
    let (mut best, mut average) = (None, Average::default());
    let all_passes = settings.passes_before.saturating_add(settings.passes);
    let (mut losses, mut passes_since_best) = (Vec::new(), 0);
    for pass in 0..settings.passes {
        let overall = settings.passes_before.saturating_add(pass);
        source.start(overall)?;
        reporter.start_pass();
        let done = reporter.reported;
        learn::pass(model, source, settings, learning, readers, &mut reporter, &mut |more| {
            on_progress(done + more)
        })?;
        source.finish()?;
        if settings.passes > 1 && model.options().rule.ftrl.is_none() {
            let factor = &mut model.problem.labels.counters.rate_factor;
            *factor = (*factor * settings.decay).min(f32::MAX);
        }
        // The later half of the passes, and at least two.
        let is_late = overall >= (all_passes / 2).min(all_passes.saturating_sub(2));
        if model.options().rule.average && settings.passes > 1 && is_late {
            let (online, problem) = model.online_mut()?;
            average.add(online, problem)?;
        }
        let Some(loss) = reporter.summary.holdout.value() else { continue };
        losses.push(loss);
        passes_since_best = passes_without_gain(&losses, 0.0);
        if passes_since_best == 0 {
            reporter.summary.holdout_loss = Some(loss);
            drop(best.take());
            best = (pass + 1 < settings.passes).then(|| model.to_bytes()).transpose()?;
        } else if passes_since_best == settings.early_terminate as usize {
            break;
        }
    }
    if let (true, Some(bytes)) = (passes_since_best > 0, best) {
        *model = Model::from_bytes(&bytes)?;
    } else {
        let (online, problem) = model.online_mut()?;
        average.apply(online, problem)?;
    }
    let so_far = &mut model.sortedness;
    let was_sorted = so_far.is_sorted();
    so_far.absorb(&reporter.sortedness);
    let sorted_by_label = reporter.sortedness.is_sorted() || so_far.is_sorted();
    let forgets_classes = !was_sorted && so_far.crowds_out_earlier_classes();
    Ok(Summary { sorted_by_label, forgets_classes, ..reporter.summary })
}

pub fn test(
    model: &Model,
    source: &mut dyn Source,
    settings: &Settings,
    sink: Option<&mut dyn Sink>,
    on_progress: OnProgress,
) -> Result<Summary> {
    let mut reporter = Reporter::new(model, Sortedness::default(), sink);
    reporter.start_pass();
    // Labels may still settle the numbering of classes, for this run only.
    let (options, mut state) = (model.options(), model.labels().clone());
    let mut admission = Admission::new(settings, source.origin(), false);
    let score = |batch: Batch| Ok((model.raw_scores(&batch, settings.wanted)?, batch));
    let mut report = |(scores, batch): (learners::Scores, Batch)| {
        admission.admit_all(options, &mut state, &batch, &mut |admitted| {
            let earlier = batch.examples.start..admitted.targets.first;
            let done = match options.shape().label.has_candidates() {
                true => batch.parsed.labels.span(earlier.clone()).len(),
                false => earlier.len() * model.problem.lanes(),
            };
            let scores = match &scores {
                learners::Scores::Dense(all) => Scores::Rows(&all[done..], model.problem.lanes()),
                learners::Scores::Ranked(all) => Scores::Ranked(&all[earlier.len()..]),
            };
            reporter.report(options, &batch, &admitted, scores).map(drop)
        })?;
        Ok(!admission.is_full())
    };
    Scan { model, source, threads: settings.threads, on_progress }.run(&score, &mut report)?;
    Ok(reporter.summary)
}
