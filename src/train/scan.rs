//! Passes that leave the model alone, and so can split by rows.

use std::any::Any;
use std::sync::Arc;

use super::pipeline::{self, Parts, Stages, Step, Tick};
use super::{Admission, Settings};
use crate::example::{Batch, ClassName, Expander, Parsed};
use crate::input::Source;
use crate::input::table::{DocumentCounts, EncodedTable, Idf, stored_row};
use crate::learners::linear::Rates;
use crate::model::{Calibration, Model};
use crate::reductions::{Role, class_scores, reduce};
use crate::row_store::RowWriter;
use crate::{Error, Result, limits};

/// A batch has at most about this many scores.
const BATCH_SCORES: usize = 1 << 20;
/// Or this many searches for the best classes, each of which takes as long as thousands of scores.
const BATCH_SEARCHES: usize = 512;

/// The encoded rows of a table may take so many bytes of memory; the rest go to a temporary file.
const ENCODED_BYTES: usize = 256 << 20;

type Map<'a, T> = &'a (dyn Fn(Batch) -> Result<T> + Sync);
/// Gives whether it wants more.
type Take<'a, T> = &'a mut (dyn FnMut(T) -> Result<bool> + Send);
/// What a batch is mapped to. Without its type, the pipeline is compiled only once for all scans.
type Item = Box<dyn Any + Send>;

struct Scanning<'a> {
    expander: Expander,
    most: usize,
    map: Map<'a, Item>,
}

impl<'a> Stages for Scanning<'a> {
    type Batch = Option<(Item, u64)>;
    type Plan = u64;
    type Planner = Take<'a, Item>;
    type Shard = ();
    type Reporter = ();

    fn expand(&self, parsed: &Arc<Parsed>, first: usize) -> Result<(Self::Batch, usize)> {
        let batch = self.expander.expand(parsed, first, self.most);
        let examples = batch.examples.clone();
        Ok((Some(((self.map)(batch)?, examples.len() as u64)), examples.end))
    }

    fn plan(&self, take: &mut Self::Planner, batch: &mut Self::Batch) -> Result<Step<u64>> {
        let Some((item, examples)) = batch.take() else { return Ok(Step::End) };
        Ok(if take(item)? { Step::Plan { plan: examples, spent: true } } else { Step::End })
    }

    fn pause(&self, _: Parts<Self>) -> Result<()> {
        Ok(())
    }

    fn learn(&self, (): &mut (), _: usize, _: &u64, _: &mut Rates) -> Result<Vec<f32>> {
        Ok(Vec::new())
    }

    fn report(&self, (): &mut (), examples: &u64, _: &[Vec<f32>]) -> Result<u64> {
        Ok(*examples)
    }
}

/// Applies `map` to every batch on all threads, and hands the results to `take` in order.
pub fn scan<T: Send + 'static>(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    map: Map<T>,
    take: Take<T>,
    tick: Tick,
) -> Result<()> {
    super::run::check_threads(threads)?;
    let most = match model.options().learner.scores_every_class() {
        true => (BATCH_SCORES / model.problem.lanes().max(1)).max(1),
        false => BATCH_SEARCHES,
    };
    let map = &|batch| Ok(Box::new(map(batch)?) as Item);
    let mut take: Take<Item> = &mut |item| take(*item.downcast().expect("`map` made it"));
    let parts = Parts { planner: &mut take, shards: &mut Vec::new(), reporter: &mut () };
    source.start(0)?;
    pipeline::run(
        &Scanning { expander: model.expander(), most, map },
        source,
        parts,
        threads,
        tick,
    )?;
    source.finish()
}

#[derive(Debug)]
pub struct ClassSurvey {
    pub name: ClassName,
    pub weight: f64,
    pub max_weight: f32,
}

#[derive(Debug, Default)]
pub struct Survey {
    /// The classes, by name.
    pub classes: Vec<ClassSurvey>,
    pub examples: u64,
    /// The largest weight that the reduction hands to a learner.
    pub max_weight: f32,
}

/// Reads the labels of `source` as `model` would, without changing it. Bad examples are passed over.
pub fn survey(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    tick: Tick,
) -> Result<Survey> {
    let (options, mut state) = (model.options(), model.labels().clone());
    let settings = Settings { skip_bad: true, ..Settings::default() };
    let mut admission = Admission::new(&settings, source.origin(), false);
    let (mut survey, mut weights, mut is_full) = (Survey::default(), Vec::new(), false);
    let mut count = |super::Admitted { targets, errors, .. }| {
        // Training would meet this refusal too, but only after learning so many classes.
        is_full |= targets.list.iter().any(|target| target.known as usize == limits::CLASSES);
        if let Some(error) = errors.into_iter().next_back().filter(|_| is_full) {
            return Err(Error::Data(Box::new(error)));
        }
        for target in targets.list.iter().filter(|target| target.role == Role::Scored) {
            weights.resize(weights.len().max(target.class as usize + 1), (0.0, 0.0));
            let (sum, most): &mut (f64, f32) = &mut weights[target.class as usize];
            (*sum, *most) = (*sum + f64::from(target.importance), most.max(target.importance));
            let weight = reduce(options).largest_weight(targets.resolved(target));
            survey.max_weight = survey.max_weight.max(weight).min(f32::MAX);
            survey.examples += 1;
        }
        Ok(())
    };
    let mut take =
        |batch| admission.admit_all(options, &mut state, &batch, &mut count).map(|()| true);
    scan(model, source, threads, &Ok, &mut take, tick)?;
    let class = |at: usize| {
        let (weight, max_weight) = weights.get(at).copied().unwrap_or_default();
        ClassSurvey { name: state.classes.names()[at].clone(), weight, max_weight }
    };
    Ok(Survey { classes: state.classes.by_name().map(class).collect(), ..survey })
}

/// Adds to `evidence` how the model's scores relate to the labels of `source`, which it has not
/// learned. Each example counts as the latest of `learned` would have in training.
pub fn calibrate(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    (evidence, learned): (&mut Calibration, u64),
    tick: Tick,
) -> Result<()> {
    let (options, mut state) = (model.options(), model.labels().clone());
    let settings = Settings { skip_bad: true, ..Settings::default() };
    let mut admission = Admission::new(&settings, source.origin(), true);
    let recency = (learned as f32).powi(2);
    let mut take = |(mut scores, batch): (Vec<f32>, Batch)| {
        admission.admit_all(options, &mut state, &batch, &mut |admitted| {
            let rows = scores.chunks_mut(model.problem.lanes().max(1));
            let rows = rows.skip(admitted.targets.first - batch.examples.start);
            for (mut target, row) in admitted.targets.list.into_iter().zip(rows) {
                if target.role == Role::Learned
                    && (target.class as usize) < model.labels().classes.len()
                {
                    target.ordinal = 0;
                    target.importance = (target.importance * recency).min(f32::MAX);
                    let scores = class_scores(row, options.members());
                    evidence.observe_target(options, options.shape().label, &target, scores);
                }
            }
            Ok(())
        })?;
        Ok(true)
    };
    scan(model, source, threads, &|batch| Ok((model.lane_scores(&batch)?, batch)), &mut take, tick)
}

/// The weights of the features of `source`, by how many of its rows have them.
pub fn count_documents(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    tick: Tick,
) -> Result<Idf> {
    let mut counts = DocumentCounts::default();
    let mut take = |batch: Batch| {
        batch
            .examples
            .clone()
            .for_each(|at| counts.add(&batch.entries.hashes[batch.entries_of(at..at + 1)]));
        Ok(true)
    };
    scan(model, source, threads, &Ok, &mut take, tick)?;
    Ok(counts.finish())
}

/// The features of a table that comes in order and without groups, for later passes to replay.
pub fn encode(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    tick: Tick,
) -> Result<EncodedTable> {
    let mut rows = RowWriter::new(ENCODED_BYTES);
    let map = |batch: Batch| Ok(batch.examples.map(|at| stored_row(&batch.parsed, at)).collect());
    let mut take =
        |some: Vec<Vec<u32>>| some.iter().try_for_each(|row| rows.push(row)).map(|()| true);
    scan(model, source, threads, &map, &mut take, tick)?;
    rows.finish().map(Arc::new)
}
