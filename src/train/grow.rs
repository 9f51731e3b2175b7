//! Reading all rows, and giving a model the label tree grown from them.

use foldhash::HashMap;

use super::settings::thread_count;
use super::{Settings, Summary, Tick, scan};
use crate::error::require;
use crate::example::{Batch, ClassName, Classes, Fault, Policy};
use crate::input::{Origin, Source};
use crate::model::{Model, Statistics};
use crate::tree::{self, Collector, Growth, Workers};
use crate::{Error, Result, limits};

/// Numbers labels as they come. [`Classes`] keeps them sorted, which is too slow for millions.
struct Dictionary<'a> {
    declared: &'a Classes,
    numbers: HashMap<ClassName, u32>,
    first: Option<ClassName>,
}

impl Dictionary<'_> {
    /// The distinct numbers of an example's labels. If one is bad, nothing changes.
    fn number(&mut self, batch: &Batch, example: usize) -> Result<Vec<u32>, String> {
        let (parsed, items) = (&*batch.parsed, batch.parsed.labels.range(example));
        let mut numbers = Vec::with_capacity(items.len());
        for item in items {
            let name = || ClassName::of(parsed, item);
            if self.declared.policy() != Policy::Open {
                numbers.push(
                    self.declared
                        .find(parsed, item)
                        .ok_or_else(|| self.declared.refusal(&name()))?,
                );
                continue;
            }
            let (first, next) = (self.first.get_or_insert_with(name), self.numbers.len());
            if first.kind() != parsed.class_kind {
                return Err(format!("found label {}; expected the type of label {first}", name()));
            } else if next >= limits::LABELS && !self.numbers.contains_key(&name()) {
                return Err(format!(
                    "label {} is one more than the limit of {next} labels",
                    name()
                ));
            }
            numbers.push(*self.numbers.entry(name()).or_insert(next as u32));
        }
        numbers.sort_unstable();
        numbers.dedup();
        Ok(numbers)
    }

    /// The classes, and the position of each number among them.
    fn finish(self) -> (Classes, Vec<u32>) {
        if self.declared.policy() != Policy::Open {
            return (self.declared.clone(), (0..self.declared.len() as u32).collect());
        }
        let mut names: Vec<_> = self.numbers.into_iter().collect();
        names.sort_unstable();
        let mut positions = vec![0; names.len()];
        (0..)
            .zip(&names)
            .for_each(|(position, (_, number))| positions[*number as usize] = position);
        (Classes::new(Policy::Open, names.into_iter().map(|(name, _)| name).collect()), positions)
    }
}

/// Grows the tree of a model that has none. Whatever stops it, the model stays as it was.
///
/// `tick` counts each row once as it is read, and again as the share of the training done.
pub fn grow(
    model: &mut Model,
    source: &mut dyn Source,
    settings: &Settings,
    tick: Tick,
) -> Result<Summary> {
    require(model.options().shape().is_tree && model.tree().is_none(), || tree::NOT_ONLINE.into())?;
    let (origin, budget) = (source.origin(), settings.memory_budget / 2);
    // Text in a file has no encoder to weigh its words, so long lines would count for more.
    let mut rows =
        Collector::new(model.options().bits, !matches!(origin, Origin::Table(_)), budget)?;
    let mut labels =
        Dictionary { declared: &model.labels().classes, numbers: HashMap::default(), first: None };
    let mut summary = Summary { passes: 1, ..Summary::default() };
    let mut take = |batch: Batch| {
        rows.announce(&batch.entries.hashes)?;
        for example in batch.examples.clone() {
            if settings.examples.is_some_and(|most| summary.examples + summary.skipped >= most) {
                return Ok(false);
            }
            let (place, weight) = (batch.parsed.places[example], batch.parsed.weights[example]);
            let at_label = |cause| Fault { place, column: origin.label_column(), cause };
            let own = match batch.fault(example) {
                Some(fault) => Err(fault.clone()),
                None => labels.number(&batch, example).map_err(at_label),
            };
            match own.map_err(|fault| origin.locate(fault)) {
                Err(error) if settings.skip_bad => summary.skip(error),
                Err(error) => return Err(Error::Data(Box::new(error))),
                Ok(own) if own.is_empty() && !batch.parsed.all_labelled => summary.examples += 1,
                Ok(own) => {
                    (summary.examples, summary.labelled) =
                        (summary.examples + 1, summary.labelled + 1);
                    summary.importance += f64::from(weight);
                    let entries = batch.entries_of(example..example + 1);
                    if weight > 0.0 {
                        rows.add(entries.start, &batch.entries.values[entries], &own, weight)?;
                    }
                }
            }
        }
        Ok(true)
    };
    scan(model, source, settings.threads, &Ok, &mut take, tick)?;
    let (classes, positions) = labels.finish();
    summary.loss.weight = summary.importance;
    if classes.is_empty() {
        summary.labelled = 0;
    }
    if summary.importance == 0.0 || classes.is_empty() {
        return Ok(summary);
    }
    let (read, mut done) = (summary.examples as f64, 0.0_f64);
    let mut tick = |share: f64| {
        done = done.max(share.min(1.0));
        tick((read * (1.0 + done)) as u64)
    };
    let growth = Growth {
        labels: classes.len(),
        bits: model.options().bits,
        passes: settings.passes,
        seed: model.options().seed,
        budget,
    };
    let workers = &mut Workers { threads: thread_count(settings.threads), tick: &mut tick };
    model.plant(tree::grow(&rows.finish(&positions)?, growth, workers)?, classes);
    model.set_statistics(Statistics {
        examples: summary.labelled,
        skipped: summary.skipped,
        ..Statistics::default()
    });
    source.layout().inspect(|layout| model.adopt_layout(layout));
    Ok(summary)
}
