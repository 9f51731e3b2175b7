//! Passes that leave the model alone, and so can split by rows.

use std::sync::Arc;

use serde::Serialize;

use super::Settings;
use super::pipeline::{self, Stages, Step, Team, Tick};
use super::planner::Admission;
use crate::Result;
use crate::example::{Batch, ClassName, Expander, Parsed};
use crate::input::Source;
use crate::learner::Rates;
use crate::model::Model;
use crate::reductions::{Reduction, Role, pair_values};

/// A batch has at most about this many scores.
const BATCH_SCORES: usize = 1 << 20;

type Map<'a, T> = &'a (dyn Fn(Batch) -> Result<T> + Sync);
/// Gives whether it wants more.
type Sink<'a, T> = &'a mut (dyn FnMut(T) -> Result<bool> + Send);

struct Scanning<'a, T> {
    expander: Expander,
    most: usize,
    map: Map<'a, T>,
}

impl<'a, T: Send> Stages for Scanning<'a, T> {
    type Batch = Option<(T, u64)>;
    type Plan = u64;
    /// The sink, until it has had enough.
    type Planner = Option<Sink<'a, T>>;
    type Shard = ();
    type Reporter = ();

    fn expand(&self, parsed: &Arc<Parsed>, first: usize) -> Result<(Self::Batch, usize)> {
        let batch = self.expander.expand(parsed, first, self.most);
        let examples = batch.examples.clone();
        Ok((Some(((self.map)(batch)?, examples.len() as u64)), examples.end))
    }

    fn plan(&self, sink: &mut Self::Planner, batch: &mut Self::Batch) -> Result<Step<u64>> {
        let (Some(take), Some((item, examples))) = (sink.as_mut(), batch.take()) else {
            return Ok(Step::End);
        };
        Ok(if take(item)? { Step::Plan { plan: examples, spent: true } } else { Step::End })
    }

    fn pause(&self, _: Team<Self>) -> Result<()> {
        Ok(())
    }

    fn learn(&self, (): &mut (), _: usize, _: &u64, _: &mut Rates) -> Result<Vec<f32>> {
        Ok(Vec::new())
    }

    fn report(&self, (): &mut (), examples: &u64, _: &[Vec<f32>]) -> Result<u64> {
        Ok(*examples)
    }
}

/// Applies `map` to every batch on all threads, and hands the results to `sink` in order.
pub fn scan<T: Send>(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    map: Map<T>,
    sink: Sink<T>,
    tick: Tick,
) -> Result<()> {
    super::run::check(model, threads)?;
    let options = &model.options;
    let expander = Expander::new(&options.features, options.reduction.has_candidates());
    let most = (BATCH_SCORES / model.lanes().max(1)).max(1);
    let stages = Scanning { expander, most, map };
    let team =
        Team { planner: &mut Some(sink as Sink<T>), shards: &mut Vec::new(), reporter: &mut () };
    source.start(0)?;
    pipeline::run(&stages, source, team, threads.unwrap_or_else(super::default_threads), tick)?;
    source.finish()
}

/// What the labels of an input are like.
#[derive(Debug, Default, Serialize)]
pub struct Survey {
    /// For each class, by name: the sum and the largest of its examples' weights.
    pub classes: Vec<(ClassName, f64, f32)>,
    /// The number of labelled examples.
    pub examples: u64,
    /// The largest weight of an example; under weighted all pairs, of a pair.
    pub max_weight: f32,
    /// The sum of the weights, and the weighted sum of the squared targets.
    pub target_squares: (f64, f64),
}

/// Reads the labels of `source` as `model` would, without changing it. Bad examples are passed over.
pub fn survey(
    model: &Model,
    source: &mut dyn Source,
    threads: Option<usize>,
    tick: Tick,
) -> Result<Survey> {
    let (options, mut course) = (&model.options, model.course.clone());
    let settings = Settings { skip_bad: true, ..Settings::default() };
    let mut admission = Admission::new(&settings, source.origin(), false);
    let (mut survey, mut weights, mut values) = (Survey::default(), Vec::new(), Vec::new());
    let mut count = |batch: Batch| {
        let mut next = batch.examples.start;
        while next < batch.examples.end {
            let lessons = admission.admit(options, &mut course, &batch, next, u64::MAX)?.lessons;
            next += lessons.list.len();
            weights.resize(course.classes.len().max(1), (0.0, 0.0));
            for lesson in lessons.list.iter().filter(|lesson| lesson.role == Role::Scored) {
                let (sum, most): &mut (f64, f32) = &mut weights[lesson.class as usize];
                let mut weight = lesson.importance;
                (*sum, *most) = (*sum + f64::from(weight), most.max(weight));
                survey.target_squares.0 += f64::from(weight);
                survey.target_squares.1 += f64::from(weight) * f64::from(lesson.target).powi(2);
                if options.reduction == Reduction::Wap {
                    pair_values(
                        lessons.listed(lesson).iter().map(|&(_, cost)| cost),
                        1.0,
                        &mut values,
                    );
                    weight *= values.iter().copied().fold(0.0, f32::max);
                }
                survey.max_weight = survey.max_weight.max(weight).min(f32::MAX);
                survey.examples += 1;
            }
        }
        Ok(true)
    };
    scan(model, source, threads, &Ok, &mut count, tick)?;
    weights.resize(course.classes.len(), (0.0, 0.0));
    let names = course.classes.names();
    survey.classes = course
        .classes
        .by_name()
        .map(|at| (names[at].clone(), weights[at].0, weights[at].1))
        .collect();
    Ok(survey)
}
