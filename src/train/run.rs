//! Whole runs: passes with early stopping, and testing.

use super::planner::Admission;
use super::report::{Reporter, Scores, Summary};
use super::{Settings, Tick, learn, scan};
use crate::example::Batch;
use crate::input::Source;
use crate::model::Model;
use crate::options::require;
use crate::{Result, limits};

pub(super) fn check(model: &Model, threads: Option<usize>) -> Result<()> {
    require(model.increment_of.is_none(), || {
        "an increment can only be merged with its base".into()
    })?;
    require(threads.is_none_or(|threads| (1..=limits::THREADS).contains(&threads)), || {
        format!("threads must be from 1 to {}", limits::THREADS)
    })
}

/// Trains `model` on `source`; without `learning` it only goes through the motions.
///
/// With a holdout, the model ends as it was after the pass with the lowest holdout loss.
pub fn train(
    model: &mut Model,
    source: &mut dyn Source,
    settings: &Settings,
    learning: bool,
    tick: Tick,
) -> Result<Summary> {
    check(model, settings.threads)?;
    require(settings.checkpoint.as_ref().is_none_or(|(_, every)| *every > 0), || {
        "the number of examples between checkpoints must be positive".into()
    })?;
    let mut reporter = Reporter::new(model, settings)?;
    let mut best = None;
    let mut passes_since_best = 0;
    for pass in 0..settings.passes {
        source.start(pass)?;
        let done = reporter.start_pass(pass);
        learn::pass(model, source, settings, learning, &mut reporter, &mut |more| {
            tick(done + more)
        })?;
        source.finish()?;
        if settings.passes > 1 {
            model.course.counters.rate_factor =
                (model.course.counters.rate_factor * settings.decay).min(f32::MAX);
        }
        match reporter.end_pass() {
            Some(true) => {
                passes_since_best = 0;
                drop(best.take());
                best = (pass + 1 < settings.passes).then(|| model.to_bytes()).transpose()?;
            }
            Some(false) => passes_since_best += 1,
            None => {}
        }
        if passes_since_best > 0 && passes_since_best == settings.early_terminate {
            break;
        }
    }
    if let (true, Some(bytes)) = (passes_since_best > 0, best) {
        *model = Model::from_bytes(&bytes)?;
    }
    model.sortedness.absorb(&reporter.sortedness);
    let sorted_by_label = reporter.sortedness.is_sorted() || model.sortedness.is_sorted();
    Ok(Summary { sorted_by_label, ..reporter.finish()? })
}

/// Predicts `source` and measures the loss on its labels.
pub fn test(
    model: &Model,
    source: &mut dyn Source,
    settings: &Settings,
    tick: Tick,
) -> Result<Summary> {
    let mut reporter = Reporter::new(model, settings)?;
    reporter.start_pass(0);
    // Labels may still settle the numbering of classes, for this run only.
    let (options, mut course) = (&model.options, model.course.clone());
    let mut admission = Admission::new(settings, source.origin(), false);
    let score = |batch: Batch| Ok((model.lane_scores(&batch), batch));
    let mut report = |(scores, batch): (Vec<f32>, Batch)| {
        let (first, mut next) = (batch.examples.start, batch.examples.start);
        while next < batch.examples.end && !admission.is_full() {
            let admitted = admission.admit(options, &mut course, &batch, next, u64::MAX)?;
            let done = match options.reduction.has_candidates() {
                true => batch.parsed.labels.span(first..next).len(),
                false => (next - first) * model.lanes(),
            };
            next += reporter.report(
                options,
                &batch,
                &admitted,
                Scores::Rows(&scores[done..], model.lanes()),
            )? as usize;
        }
        Ok(!admission.is_full())
    };
    scan(model, source, settings.threads, &score, &mut report, tick)?;
    reporter.finish()
}
