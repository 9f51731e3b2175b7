//! A model: its problem, how it reads tables, its weights, and what training has measured.

mod calibration;
mod compaction;
mod curves;
mod dense;
mod format;
mod inspect;
mod intervals;
mod merge;
mod predict;
mod priors;
mod progress;
mod reasons;
mod record;
mod sketch;
mod sortedness;
mod statistics;
mod units;

use std::collections::BTreeMap;
use std::sync::OnceLock;

pub use calibration::{Calibration, Histogram, Spread};
pub use curves::Effect;
pub use inspect::WeightList;
pub use merge::{join, merge};
pub use priors::Priors;
pub use progress::Progress;
pub use reasons::{Explained, Explainer, Marginals, Owners, Reasons};
pub use sketch::Sketch;
pub use sortedness::Sortedness;
pub use statistics::Statistics;

use crate::error::require;
use crate::example::{ClassName, Classes, Expander, LabelKind, Policy};
use crate::input::table::{Feed, Labels, Layout, TableSource};
use crate::input::text::Dialect;
use crate::learners::Body;
use crate::learners::linear::Online;
use crate::options::{Difference, Options};
use crate::reductions::{Counters, LabelState, Problem};
use crate::{Error, Result};

/// A model. It holds all that is needed to go on training as if it had never stopped.
pub struct Model {
    pub(crate) problem: Problem,
    pub(crate) body: Body,
    /// How the columns of a table become features, once it has learned from one.
    pub layout: Option<Layout>,
    pub statistics: Statistics,
    /// Text that the calling program keeps with it.
    pub metadata: String,
    /// Summaries of its first numbers, while the calling program still revises its curves.
    pub sketches: Vec<Sketch>,
    /// If names are kept and the learner takes all rows at once: the features behind each slot.
    pub(crate) slot_names: BTreeMap<u32, Vec<String>>,
    /// The order of the classes over all runs in this process. It is not saved.
    pub(crate) sortedness: Sortedness,
    row_reading: OnceLock<record::RowReading>,
}

/// A point before some examples were admitted, to go back to if they are not learned.
#[derive(Clone, Copy)]
pub struct Mark {
    classes: (usize, Policy),
    counters: Counters,
    rows: usize,
}

impl Model {
    pub fn new(options: Options, classes: Classes) -> Result<Self> {
        check(&options, &classes)?;
        let problem =
            Problem { options, labels: LabelState { classes, counters: Counters::default() } };
        let (body, (layout, statistics, metadata, sketches, slot_names, sortedness, row_reading)) =
            (Body::new(&problem)?, Default::default());
        Ok(Self {
            problem,
            body,
            layout,
            statistics,
            metadata,
            sketches,
            slot_names,
            sortedness,
            row_reading,
        })
    }

    /// A copy, if there is memory for one.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { sortedness: self.sortedness.clone(), ..Self::from_bytes(&self.to_bytes()?)? })
    }

    fn with_body(&self, body: Body) -> Self {
        Self {
            problem: self.problem.clone(),
            body,
            layout: self.layout.clone(),
            statistics: self.statistics.clone(),
            metadata: self.metadata.clone(),
            sketches: self.sketches.clone(),
            slot_names: BTreeMap::new(),
            sortedness: Sortedness::default(),
            row_reading: OnceLock::new(),
        }
    }

    pub fn options(&self) -> &Options {
        &self.problem.options
    }

    pub fn label_kind(&self) -> LabelKind {
        self.options().shape().label
    }

    pub fn classes(&self) -> &Classes {
        &self.problem.labels.classes
    }

    pub fn counters(&self) -> Counters {
        self.problem.labels.counters
    }

    pub fn labels(&self) -> &LabelState {
        &self.problem.labels
    }

    /// Its online learner, to change. It is an error if the model has none.
    pub(crate) fn online_mut(&mut self) -> Result<(&mut Online, &Problem)> {
        Ok((self.body.mergeable_mut()?, &self.problem))
    }

    /// The present point of online training.
    pub fn mark(&self) -> Mark {
        let LabelState { classes, counters } = self.labels();
        let rows = self.body.online().map_or(0, Online::rows);
        Mark { classes: classes.mark(), counters: *counters, rows }
    }

    /// Undoes all resolving of labels and indexing of features since the mark.
    pub fn rewind(&mut self, mark: Mark) {
        self.problem.labels.classes.rewind(mark.classes);
        self.problem.labels.counters = mark.counters;
        self.body.mergeable_mut().into_iter().for_each(|online| online.truncate(mark.rows));
    }

    /// The text that it expects.
    pub fn dialect(&self, keep_names: bool) -> Dialect {
        let (label_kind, classes) = (self.options().written_label(), self.classes());
        let labels = &self.options().cost_labels;
        let is_text = |label: &ClassName| matches!(label, ClassName::Text(_));
        Dialect {
            label_kind,
            named_classes: labels.first().map_or(classes.are_text(), is_text),
            minus_one_is_class: label_kind == LabelKind::Binary
                || labels.contains(&ClassName::Integer(-1))
                || classes.position(&ClassName::Integer(-1)).is_some(),
            features: self.options().features.clone(),
            keep_names,
            keep_labels: false,
        }
    }

    /// A table as it reads it. `proposed` is the layout for a model that has none yet.
    pub fn table<'a>(
        &self,
        proposed: Option<Layout>,
        labels: Labels,
        feed: Box<dyn Feed<'a> + 'a>,
    ) -> Result<TableSource<'a>> {
        let layout = match (&self.layout, proposed) {
            (Some(own), _) => own.clone(),
            (None, Some(proposed)) => proposed.validate().map(|()| proposed)?,
            (None, None) => return Err(Error::Internal("a table came without a layout".into())),
        };
        let location = self.problem.unit().location;
        let mut source = TableSource::new(&self.options().features, layout, labels, location, feed);
        source.has_candidates = self.label_kind().has_candidates();
        Ok(source)
    }

    /// What derives its n-grams and interactions.
    pub fn expander(&self) -> Expander {
        let options = self.options();
        let table_bits = options.bits + self.problem.outputs().next_power_of_two().ilog2();
        Expander::new(&options.features, options.shape().label.has_candidates(), table_bits)
    }

    /// Renames the classes 0, 1 and so on, by their positions.
    pub fn number_from_zero(&mut self) {
        let names = (0..self.classes().len() as i64).map(ClassName::Integer);
        self.problem.labels.classes = Classes::new(Policy::Fixed, names.collect());
    }

    /// Replaces the options. [`Options::conflict`] says which of them cannot change.
    pub fn set_options(&mut self, options: Options) -> Result<()> {
        check(&options, self.classes())?;
        let is_bounded = options.rule.min_prediction.or(options.rule.max_prediction).is_some();
        require(!is_bounded || self.counters().target_unit.is_none(), || {
            "min_prediction and max_prediction are for models trained on VW text".into()
        })?;
        if let Some((name, old, new)) = self.conflict(&options) {
            return Err(Error::Options(format!(
                "the model was trained with {name} = {old}, which cannot become {new}"
            )));
        }
        if self.label_kind() != options.shape().label {
            self.problem.labels.classes = Classes::signs();
        }
        if let Ok((online, problem)) = self.online_mut() {
            online.adapt_to(problem, &options)?;
        }
        self.problem.options = options;
        self.online_mut().map_or(Ok(()), |(online, problem)| online.make_room(problem, true))
    }

    pub fn conflict(&self, options: &Options) -> Option<Difference> {
        let has_scales = self.body.mergeable().is_ok_and(Online::has_scales);
        self.options().conflict(options, has_scales || self.counters().examples > 0)
    }

    /// Forgets what only training needs, which halves the file. Predictions stay the same.
    pub fn keep_only_weights(&mut self) -> Result<()> {
        let Ok((online, problem)) = self.online_mut() else { return Ok(()) };
        online.keep_only_weights(problem)
    }
}

fn check(options: &Options, classes: &Classes) -> Result<()> {
    options.validate()?;
    classes.validate()?;
    let (count, most) = (classes.len(), options.most_classes());
    require(count <= most, || match options.shape().label {
        LabelKind::Binary => {
            format!("Only binary classification is supported. Found {count} classes")
        }
        _ => format!("{count} classes are more than {}", Classes::limit_of(most)),
    })?;
    let labels = &options.cost_labels;
    let rows = if labels.is_empty() { classes.len() } else { labels.len() };
    let fits = |matrix: &Vec<Vec<f32>>| {
        let sized = matrix.len() == rows && matrix.iter().all(|row| row.len() == classes.len());
        sized && classes.policy() != Policy::Open && labels.is_sorted_by(|a, b| a < b)
    };
    require(options.cost_matrix.as_ref().map_or(labels.is_empty(), fits), || {
        format!(
            "cost_matrix must have a row and a column for each of the {} classes",
            classes.len()
        )
    })
}
