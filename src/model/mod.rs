//! A trained model: options, classes, weights and what was measured on the way.

mod calibration;
mod file;
mod merge;
mod names;
mod predict;
mod readable;
mod sortedness;

use serde::{Deserialize, Serialize};

pub use calibration::Calibration;
pub use merge::merge;
pub use names::Names;
pub use readable::vw_slot;
pub use sortedness::Sortedness;

use crate::example::{ClassName, Classes, Policy};
use crate::input::table::Layout;
use crate::input::text::{Dialect, Grammar};
use crate::learner::{Index, Weights};
use crate::options::{Options, require};
use crate::reductions::{Counters, Course, Reduction, lane_count};
use crate::{Error, Result, limits};

/// What training has measured.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Record {
    /// The importance-weighted loss on examples seen for the first time, before learning them.
    pub loss: f64,
    /// The importance of those examples.
    pub importance: f64,
    /// Their number.
    pub examples: u64,
    /// The number of bad examples skipped.
    pub skipped: u64,
    /// How scores relate to probabilities.
    pub calibration: Calibration,
}

/// A model. It holds all that is needed to go on training as if it had never stopped.
pub struct Model {
    /// What defines it.
    pub options: Options,
    /// How the columns of a table become features, once it has seen one.
    pub layout: Option<Layout>,
    /// What labels have left in it.
    pub course: Course,
    /// What training has measured.
    pub record: Record,
    /// The rows of its slots.
    pub index: Index,
    /// The names behind its rows.
    pub names: Names,
    /// Its learners.
    pub weights: Weights,
    /// Text that the calling program keeps with it.
    pub metadata: String,
    /// Set if it has only the rows that changed since a base: that base's number of examples.
    pub increment_of: Option<u64>,
    /// The order of the classes over all runs in this process. It is not saved.
    pub sortedness: Sortedness,
}

impl Model {
    /// A model that has seen nothing.
    pub fn new(options: Options, classes: Classes) -> Result<Self> {
        check(&options, &classes)?;
        let single = !options.reduction.has_class_lanes() && options.costing.is_none();
        let mut model = Self {
            layout: None,
            course: Course { classes, counters: Counters::default() },
            record: Record::default(),
            index: Index::new(options.bits)?,
            names: Names::default(),
            weights: Weights::new(&options.rule, single, options.reduction == Reduction::Wap)?,
            metadata: String::new(),
            increment_of: None,
            sortedness: Sortedness::default(),
            options,
        };
        model.make_room(true)?;
        Ok(model)
    }

    /// The number of learners.
    pub fn lanes(&self) -> usize {
        lane_count(&self.options, self.course.classes.len())
    }

    /// The text that it expects.
    pub fn dialect(&self, keep_names: bool) -> Dialect {
        let (options, classes) = (&self.options, &self.course.classes);
        let grammar = match options.reduction {
            Reduction::Regression => Grammar::Number,
            Reduction::Binary => Grammar::Binary,
            Reduction::Csoaa | Reduction::Wap if options.cost_matrix.is_none() => Grammar::Costs,
            Reduction::Ldf(_) => Grammar::Candidates,
            _ => Grammar::Class,
        };
        Dialect {
            grammar,
            named_classes: classes.are_text(),
            minus_one_is_class: grammar == Grammar::Binary
                || classes.position(&ClassName::Integer(-1)).is_some(),
            features: options.features.clone(),
            keep_names,
        }
    }

    /// Sizes the banks for the rows and classes that the model has.
    pub fn make_room(&mut self, all_ones: bool) -> Result<()> {
        self.weights.grow(&self.options.rule, self.index.rows(), self.lanes(), all_ones)
    }

    /// Replaces the options. Those that give the stored numbers their meaning cannot change.
    pub fn set_options(&mut self, options: Options) -> Result<()> {
        check(&options, &self.course.classes)?;
        // A regression on -1 and 1 may be used as a binary classifier, as in VW.
        let to_binary = (self.options.reduction, options.reduction)
            == (Reduction::Regression, Reduction::Binary);
        let structure = |o: &Options| {
            let features = serde_json::to_value(&o.features).unwrap_or_default();
            serde_json::json!({
                "reduction": if to_binary { Reduction::Binary } else { o.reduction },
                "bits": o.bits, "features": features, "members": o.members(),
                "adaptive": o.rule.adaptive, "normalized": o.rule.normalized,
            })
        };
        if let Some((name, old, new)) =
            merge::difference(&structure(&self.options), &structure(&options))
        {
            return Err(Error::Options(format!(
                "the model was trained with {name} = {old}, which cannot become {new}"
            )));
        }
        if self.options.rule.is_penalised() && !options.rule.is_penalised() {
            self.pay_penalties();
        }
        if to_binary {
            self.course.classes =
                Classes::new(Policy::Signs, [-1, 1].map(ClassName::Integer).into());
        }
        self.options = options;
        self.make_room(true)
    }

    /// Makes the stored weights the effective ones.
    fn pay_penalties(&mut self) {
        let totals: Vec<_> = (0..self.lanes()).map(|lane| self.weights.totals(lane)).collect();
        let mut slots = vec![Default::default(); totals.len()];
        for row in 1..self.index.rows() {
            self.weights.read_row(&self.options.rule, row, &mut slots);
            slots
                .iter_mut()
                .zip(&totals)
                .for_each(|(slot, t)| slot.weight = t.effective(slot.weight));
            self.weights.write_row(row, &slots);
        }
        for (lane, mut paid) in totals.into_iter().enumerate() {
            (paid.threshold, paid.factor) = (0.0, 1.0);
            self.weights.set_totals(lane, paid);
        }
    }

    /// Forgets what only training needs, which halves the file. Predictions stay the same.
    pub fn keep_only_weights(&mut self) {
        self.pay_penalties();
        let mut slots = vec![Default::default(); self.lanes()];
        for row in 1..self.index.rows() {
            self.weights.read_row(&self.options.rule, row, &mut slots);
            slots.iter_mut().for_each(|slot| (slot.sum, slot.inverse_scale) = (0.0, 0.0));
            self.weights.write_row(row, &slots);
        }
    }
}

fn check(options: &Options, classes: &Classes) -> Result<()> {
    options.validate()?;
    classes.validate()?;
    require(lane_count(options, classes.len()) <= limits::CLASSES, || {
        format!("more classes (times Costing members) than the limit of {}", limits::CLASSES)
    })?;
    require(options.reduction != Reduction::Binary || classes.len() <= 2, || {
        format!("Only binary classification is supported. Found {} classes", classes.len())
    })?;
    let square = |matrix: &Vec<Vec<f32>>| {
        let sized =
            matrix.len() == classes.len() && matrix.iter().all(|row| row.len() == classes.len());
        sized && classes.policy() != Policy::Open
    };
    require(options.cost_matrix.as_ref().is_none_or(square), || {
        format!(
            "cost_matrix must have a row and a column for each of the {} classes",
            classes.len()
        )
    })
}
