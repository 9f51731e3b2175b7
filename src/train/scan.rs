//! Passes that leave the model alone, and so can split by rows.

use std::any::Any;
use std::sync::Arc;

use super::pipeline::{self, OnProgress, Parts, Stages, Step};
use super::{Admission, Admitted, Settings};
use crate::example::{Batch, ClassName, Expander, Parsed};
use crate::input::Source;
use crate::input::table::{DocumentCounts, EncodedTable, Idf, stored_row};
use crate::learners::linear::Scratch;
use crate::model::{Calibration, Model};
use crate::reductions::{Role, class_scores, reduce};
use crate::row_store::RowWriter;
use crate::workers::Crew;
use crate::{Error, Result, limits};

/// A batch has at most about this many scores.
const BATCH_SCORES: usize = 1 << 20;
/// A label tree's batch has this many examples, since a search costs thousands of scores.
const BATCH_SEARCHES: usize = 512;

/// The encoded rows of a table may take this many bytes of memory; the rest go to a temporary file.
const ENCODED_BYTES: usize = 256 << 20;

type Map<'a, T> = &'a (dyn Fn(Batch) -> Result<T> + Sync);
/// Consumes the result of a batch, and returns whether the scan should go on.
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

    fn learn(&self, (): &mut (), _: &u64, _: (&mut Scratch, &Crew)) -> Result<Vec<f32>> {
        Ok(Vec::new())
    }

    fn report(&self, (): &mut (), examples: &u64, _: &[Vec<f32>]) -> Result<u64> {
        Ok(*examples)
    }
}

/// One pass over an input that leaves the model unchanged.
pub struct Scan<'a, 's> {
    pub model: &'a Model,
    pub source: &'a mut dyn Source<'s>,
    pub threads: Option<usize>,
    pub on_progress: OnProgress<'a>,
}

impl Scan<'_, '_> {
    /// Applies `map` to every batch on all threads, and hands the results to `take` in order.
    pub fn run<T: Send + 'static>(&mut self, map: Map<T>, take: Take<T>) -> Result<()> {
        super::run::check_threads(self.threads)?;
        let most = match self.model.options().learner.scores_every_class() {
            true => (BATCH_SCORES / self.model.problem.lanes().max(1)).max(1),
            false => BATCH_SEARCHES,
        };
        let map = &|batch| Ok(Box::new(map(batch)?) as Item);
        let stages = Scanning { expander: self.model.expander(), most, map };
        let mut take: Take<Item> = &mut |item| take(*item.downcast().expect("`map` made it"));
        let parts = Parts { planner: &mut take, shards: &mut Vec::new(), reporter: &mut () };
        self.source.start(0)?;
        pipeline::run(&stages, self.source, parts, self.threads, self.on_progress)?;
        self.source.finish()
    }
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

/// Reads the labels of the input as the model would, without changing it. Bad examples are passed over.
pub fn survey(mut scan: Scan) -> Result<Survey> {
    let (options, mut state) = (scan.model.options(), scan.model.labels().clone());
    let settings = Settings { skip_bad: true, ..Settings::default() };
    let mut admission = Admission::new(&settings, scan.source.origin(), false);
    let (mut survey, mut weights, mut is_full) = (Survey::default(), Vec::new(), false);
    let mut count = |Admitted { targets, errors, .. }| {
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
    scan.run(&Ok, &mut take)?;
    let class = |at: usize| {
        let (weight, max_weight) = weights.get(at).copied().unwrap_or_default();
        ClassSurvey { name: state.classes.names()[at].clone(), weight, max_weight }
    };
    Ok(Survey { classes: state.classes.by_name().map(class).collect(), ..survey })
}

/// Adds the scores and labels of validation rows to `evidence`. Each row gets the recency weight
/// of the last example that the model learned.
pub fn calibrate(mut scan: Scan, evidence: &mut Calibration) -> Result<()> {
    let model = scan.model;
    let (options, mut state) = (model.options(), model.labels().clone());
    let settings = Settings { skip_bad: true, ..Settings::default() };
    let mut admission = Admission::new(&settings, scan.source.origin(), true);
    let has_dense_columns = model.has_dense_columns();
    let recency = (model.statistics.examples as f32).powi(2);
    let mut take = |(mut scores, batch): (Vec<f32>, Batch)| {
        admission.admit_all(options, &mut state, &batch, &mut |admitted| {
            let rows = scores.chunks_mut(model.problem.lanes().max(1));
            let rows = rows.skip(admitted.targets.first - batch.examples.start);
            let examples = admitted.targets.examples();
            for ((mut target, row), example) in
                admitted.targets.list.into_iter().zip(rows).zip(examples)
            {
                if target.role != Role::Learned {
                    continue;
                }
                let (own, location) =
                    ((&batch, example, has_dense_columns), model.problem.unit().location);
                evidence.spread.observe_example(options, own, (&target, location), row);
                if (target.class as usize) < model.classes().len() {
                    target.ordinal = 0;
                    target.importance = (target.importance * recency).min(f32::MAX);
                    let scores = class_scores(row, options.members());
                    evidence.observe_target(options, &target, scores);
                }
            }
            Ok(())
        })?;
        Ok(true)
    };
    scan.run(&|batch| Ok((model.lane_scores(&batch)?, batch)), &mut take)
}

/// The inverse document frequency of each feature of the input.
pub fn count_documents(mut scan: Scan) -> Result<Idf> {
    let mut counts = DocumentCounts::default();
    let mut take = |batch: Batch| {
        for example in batch.examples.clone() {
            counts.add(&batch.entries.hashes[batch.entries_of(example..example + 1)]);
        }
        Ok(true)
    };
    scan.run(&Ok, &mut take)?;
    Ok(counts.finish())
}

/// The features of a table that comes in order and without groups, for later passes to replay.
pub fn encode(mut scan: Scan) -> Result<EncodedTable> {
    let mut rows = RowWriter::new(ENCODED_BYTES);
    let map = |batch: Batch| Ok(batch.examples.map(|at| stored_row(&batch.parsed, at)).collect());
    let mut take =
        |some: Vec<Vec<u32>>| some.iter().try_for_each(|row| rows.push(row)).map(|()| true);
    scan.run(&map, &mut take)?;
    rows.finish().map(Arc::new)
}
