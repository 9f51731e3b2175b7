//! Training a learner that takes all rows at once: reading them, and handing them over.

use std::collections::BTreeMap;

use super::settings::thread_count;
use super::{Admission, Admitted, OnProgress, Scan, Settings, Summary};
use crate::example::{Batch, Classes};
use crate::input::{Origin, Source};
use crate::learners::{BatchSettings, Body, Collector};
use crate::model::{Marginals, Model, Owners, Sortedness};
use crate::options::Options;
use crate::reductions::{LabelState, Problem, Role};
use crate::workers::Workers;
use crate::{Result, limits};

/// Trains a model that is still untrained. Whatever stops it, the model stays as it was.
///
/// Progress counts up to rows × passes, as in online training. Reading is the first pass.
pub fn fit(
    model: &mut Model,
    source: &mut dyn Source,
    settings: &Settings,
    on_progress: OnProgress,
) -> Result<Summary> {
    // Half of the memory is for the rows, and half for the learner's working copies of them.
    let (options, origin, budget) = (model.options(), source.origin(), settings.memory_budget / 2);
    // Text in a file has no encoder to weigh its words, so long lines would count for more.
    // An SVM leaves an online learner, which cannot scale each line.
    let are_unit = !matches!(origin, Origin::Table(_)) && options.svm.is_none();
    let mut rows = Collector::new(options.bits, are_unit, budget)?;
    let LabelState { classes, counters } = model.labels();
    // A fresh copy has no sorted index yet, which every new label would have to update.
    let mut state = LabelState {
        classes: Classes::new(classes.policy(), classes.names().into()),
        counters: *counters,
    };
    let settings = &Settings { holdout: None, ..settings.clone() };
    let mut admission = Admission::new(settings, origin, true);
    let mut summary = Summary { passes: 1, ..Summary::default() };
    let (mut names, mut order) = (BTreeMap::new(), Sortedness::default());
    let has_one_class = options.shape().label.is_one_class();
    let owners = source.layout().and_then(|own| Owners::new(own, &options.features));
    let mut marginals = Marginals::default();
    let mut take = |batch: Batch| {
        add_names(&mut names, options, &batch);
        rows.announce(&batch.entries.hashes)?;
        let mut collect = |Admitted { targets, errors, .. }| {
            errors.into_iter().for_each(|error| summary.skip(error));
            for (example, target) in targets.examples().zip(&targets.list) {
                summary.examples += u64::from(target.role != Role::Skipped);
                summary.labelled += u64::from(target.role == Role::Learned);
                if target.role == Role::Learned && target.importance > 0.0 {
                    let entries = batch.entries_of(example..example + 1);
                    let listed = targets.listed(target).iter().map(|&(class, _)| class);
                    let labels = listed.chain(has_one_class.then_some(target.class));
                    labels.clone().take(1).for_each(|class| order.add(class as usize));
                    let values = &batch.entries.values[entries.clone()];
                    rows.add(entries.start, values, labels, target.importance)?;
                    owners.iter().for_each(|own| marginals.observe(own, &batch.parsed, example));
                    summary.importance += f64::from(target.importance);
                }
            }
            Ok(())
        };
        admission.admit_all(options, &mut state, &batch, &mut collect)?;
        Ok(!admission.is_full())
    };
    Scan { model, source, threads: settings.threads, on_progress }.run(&Ok, &mut take)?;
    let LabelState { classes, counters } = state;
    summary.loss.weight = summary.importance;
    summary.sorted_by_label = !settings.shuffle && order.is_sorted();
    if classes.is_empty() {
        return Ok(Summary { labelled: 0, ..summary });
    } else if summary.importance == 0.0 {
        return Ok(summary);
    }

    // Sort the classes by name, so that their positions do not depend on the order of rows.
    let mut positions = vec![0; classes.len()];
    (0..).zip(classes.by_name()).for_each(|(new, old)| positions[old] = new);
    let sorted = classes.by_name().map(|at| classes.names()[at].clone()).collect();
    let labels = LabelState { classes: Classes::new(classes.policy(), sorted), counters };
    let problem = Problem { options: options.clone(), labels };
    let (read, later_passes, mut done) =
        (summary.examples as f64, f64::from(settings.passes.saturating_sub(1)), 0.0_f64);
    let mut on_progress = |share: f64| {
        done = done.max(share.min(1.0));
        on_progress((read * (1.0 + later_passes * done)) as u64)
    };
    let workers =
        &mut Workers { threads: thread_count(settings.threads), on_progress: &mut on_progress };
    let settings = BatchSettings { passes: settings.passes, shuffle: settings.shuffle, budget };
    let rows = rows.finish(&positions)?;
    let (mut body, held_out) = Body::fit(&problem, &rows, settings, workers)?;
    let slots = if names.is_empty() { Vec::new() } else { body.predictor()?.slots(&problem)? };
    let names = slots.into_iter().filter_map(|slot| names.remove_entry(&slot));
    match &mut body {
        Body::Online(online) => {
            names.for_each(|(slot, all)| all.iter().for_each(|name| online.add_name(slot, name)))
        }
        _ => model.slot_names = names.collect(),
    }
    (model.body, model.statistics.marginals) = (body, marginals);
    model.statistics.calibration.observe_held_out(&problem.options, &held_out, summary.labelled);
    (model.problem, model.layout) = (problem, source.layout().cloned());
    (model.statistics.examples, model.statistics.skipped) = (summary.labelled, summary.skipped);
    Ok(summary)
}

fn add_names(names: &mut BTreeMap<u32, Vec<String>>, options: &Options, batch: &Batch) {
    let Some(all) = &batch.entries.names else { return };
    for (at, &hash) in batch.entries.hashes.iter().enumerate() {
        let (known, name) =
            (names.entry(options.slot(hash)).or_default(), String::from_utf8_lossy(all.get(at)));
        if known.len() < limits::NAMES_PER_SLOT && known.iter().all(|own| *own != name) {
            known.push(name.into());
        }
    }
}
