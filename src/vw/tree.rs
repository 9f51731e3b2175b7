//! A label tree's answers to VW text, and the measures that VW prints for `--plt`.

use std::io::Write;
use std::path::Path;

use super::numbers::{push_general, push_integer};
use super::visible::visible_lines;
use crate::example::{Batch, ClassName};
use crate::files::AtomicFile;
use crate::input::Source;
use crate::model::Model;
use crate::train::{self, Settings, Summary, Tick};
use crate::tree::{Ranked, Wanted};
use crate::{Error, Result};

/// Sums over the labelled examples.
#[derive(Default)]
pub struct TreeTotals {
    /// The examples, and their labels missed plus extra as the loss.
    pub summary: Summary,
    /// The labels that were answered, that the examples had, and that were both.
    pub counts: [u64; 3],
    /// For each place among the answers: how often it was right, and what share of the labels that was.
    pub places: Vec<(u64, f64)>,
}

/// Answers each example of `source`. A prediction file is added to `files` even if the run fails.
pub fn run_tree(
    model: &Model,
    source: &mut dyn Source,
    (settings, wanted): (&Settings, Wanted),
    (path, probabilities): (Option<&Path>, bool),
    files: &mut Vec<AtomicFile>,
    tick: Tick,
) -> Result<TreeTotals> {
    files.extend(path.map(AtomicFile::create_visibly).transpose()?);
    let (origin, classes) = (source.origin(), &model.labels().classes);
    let mut totals = TreeTotals {
        places: vec![(0, 0.0); wanted.count.min(classes.len())],
        ..TreeTotals::default()
    };
    totals.summary.passes = 1;
    let mut take = |(answers, batch): (Vec<Vec<Ranked>>, Batch)| {
        let (mut out, parsed, mut outcome) = (Vec::new(), &*batch.parsed, Ok(true));
        for (example, answer) in batch.examples.clone().zip(answers) {
            if settings
                .examples
                .is_some_and(|most| totals.summary.examples + totals.summary.skipped >= most)
            {
                outcome = Ok(false);
                break;
            }
            if let Some(fault) = batch.fault(example) {
                if !settings.skip_bad {
                    outcome = Err(Error::Data(Box::new(origin.locate(fault.clone()))));
                    break;
                }
                totals.summary.skip(origin.locate(fault.clone()));
                out.push(b'\n');
                continue;
            }
            let names: Vec<_> =
                answer.iter().map(|label| &classes.names()[label.0 as usize]).collect();
            totals.add(
                &names,
                parsed.labels.range(example).map(|item| ClassName::of(parsed, item)).collect(),
            );
            let chances = answer.iter().map(|label| probabilities.then_some(label.1));
            push_set(&mut out, names.into_iter().zip(chances), !probabilities);
            let tag = parsed.tags.get(parsed.lines.start(example));
            out.extend(tag.first().map(|_| b' ').iter().chain(tag).chain(b"\n"));
        }
        if let (Some(file), Some(path)) = (files.last_mut(), path) {
            let out = if file.is_terminal() { visible_lines(&out) } else { out };
            file.writer()
                .write_all(&out)
                .and_then(|()| file.writer().flush())
                .map_err(Error::io(path))?;
        }
        outcome
    };
    train::scan(
        model,
        source,
        settings.threads,
        &|batch| Ok((model.ranked(&batch, wanted), batch)),
        &mut take,
        tick,
    )?;
    Ok(totals)
}

/// Labels joined by commas, each with any probability. VW ends a plain set with a space.
pub(super) fn push_set<'a>(
    out: &mut Vec<u8>,
    labels: impl Iterator<Item = (&'a ClassName, Option<f32>)>,
    spaced: bool,
) {
    for (nth, (name, probability)) in labels.enumerate() {
        out.extend((nth > 0).then_some(b','));
        match name {
            ClassName::Integer(number) => push_integer(out, *number),
            ClassName::Boolean(_) | ClassName::Text(_) => {
                out.extend(name.plain().bytes().map(|byte| byte.max(b' ')))
            }
        }
        if let Some(probability) = probability {
            out.push(b':');
            push_general(out, probability.into());
        }
    }
    out.extend(spaced.then_some(b' '));
}

impl TreeTotals {
    fn add(&mut self, answer: &[&ClassName], mut labels: Vec<ClassName>) {
        self.summary.examples += 1;
        self.summary.importance += 1.0;
        labels.sort_unstable();
        labels.dedup();
        if labels.is_empty() {
            return;
        }
        let hits = || answer.iter().map(|name| labels.binary_search(name).is_ok());
        for (place, _) in self.places.iter_mut().zip(hits()).filter(|(_, hit)| *hit) {
            *place = (place.0 + 1, place.1 + 1.0 / labels.len() as f64);
        }
        let counts = [answer.len(), labels.len(), hits().filter(|&hit| hit).count()];
        self.counts.iter_mut().zip(counts).for_each(|(sum, count)| *sum += count as u64);
        self.summary.labelled += 1;
        self.summary.loss.add((counts[0] + counts[1] - 2 * counts[2]) as f64, 1.0);
    }
}
