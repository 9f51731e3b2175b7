//! A trained model: options, classes, weights and what was measured on the way.

mod average;
mod calibration;
mod compact;
mod compaction;
mod curves;
mod format;
mod inspect;
mod merge;
mod merge_network;
mod names;
mod predict;
mod priors;
mod sketch;
mod sortedness;
mod training;
mod units;

pub use average::Average;
pub use calibration::{Calibration, Histogram};
pub use curves::Effect;
pub use inspect::WeightList;
pub use merge::{Base, Say, merge};
pub use names::Names;
pub use priors::Priors;
pub use sketch::Sketch;
pub use sortedness::Sortedness;
pub use training::{Indexed, Mark};

use crate::error::require;
use crate::example::{ClassName, Classes, Expander, FeatureOptions, LabelKind, Policy};
use crate::input::table::{Feed, Labels, Layout, TableSource};
use crate::input::text::Dialect;
use crate::learner::network::{Layer, MAX_LAYER_WEIGHT};
use crate::learner::{Index, MAX_WEIGHT, Repeats, Slot, Weights};
use crate::options::{Options, as_tree};
use crate::reductions::{Counters, LabelState};
use crate::tree::Tree;
use crate::{Error, Result, limits};

const MANY_CLASSES: usize = 200;

/// What training has measured.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Statistics {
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
    /// The rates of the classes, if they are to answer rows without a known feature.
    pub priors: Option<Priors>,
}

/// A model. It holds all that is needed to go on training as if it had never stopped.
pub struct Model {
    options: Options,
    layout: Option<Layout>,
    labels: LabelState,
    statistics: Statistics,
    index: Index,
    repeats: Repeats,
    names: Names,
    weights: Weights,
    tree: Option<Tree>,
    /// With it, the index and the banks are empty.
    compact: Option<compact::Compact>,
    metadata: String,
    /// Empty once its curves and units are settled.
    sketches: Vec<Sketch>,
    /// Set if it has only the rows that changed since a base.
    increment_of: Option<Base>,
    /// The order of the classes over all runs in this process. It is not saved.
    sortedness: Sortedness,
}

macro_rules! getters {
    ($($(#[$doc:meta])* $field:ident: $type:ty;)*) => {$(
        $(#[$doc])*
        pub fn $field(&self) -> &$type {
            &self.$field
        }
    )*};
}

impl Model {
    getters! {
        /// What defines it.
        options: Options;
        /// How the columns of a table become features, once it has learned from one.
        layout: Option<Layout>;
        /// What labels have left in it.
        labels: LabelState;
        /// What training has measured.
        statistics: Statistics;
        /// The rows of its slots.
        index: Index;
        /// The names behind its rows.
        names: Names;
        /// Its learners.
        weights: Weights;
        /// Its label tree, which then answers in their place.
        tree: Option<Tree>;
        /// Text that the calling program keeps with it.
        metadata: str;
        /// Summaries of its first numbers, while the calling program still revises its curves.
        sketches: [Sketch];
    }

    /// A model that has seen nothing.
    pub fn new(options: Options, classes: Classes) -> Result<Self> {
        check(&options, &classes)?;
        let single = !options.shape().label.is_per_class() && options.costing.is_none();
        let mut model = Self {
            layout: None,
            labels: LabelState { classes, counters: Counters::default() },
            statistics: Statistics::default(),
            index: Index::new(options.bits)?,
            repeats: Repeats::default(),
            names: Names::default(),
            weights: Weights::new(&options.rule, single, options.is_coupled(), options.network)?,
            tree: None,
            compact: None,
            metadata: String::new(),
            sketches: Vec::new(),
            increment_of: None,
            sortedness: Sortedness::default(),
            options,
        };
        model.make_room(true)?;
        Ok(model)
    }

    /// A copy, if there is memory for one.
    pub fn try_clone(&self) -> Result<Self> {
        Ok(Self { sortedness: self.sortedness.clone(), ..Self::from_bytes(&self.to_bytes()?)? })
    }

    /// The number of learners.
    pub fn lanes(&self) -> usize {
        self.options.lanes(self.labels.classes.len())
    }

    /// Whether it has only what changed since a base, and so serves only for merging.
    pub fn is_increment(&self) -> bool {
        self.increment_of.is_some()
    }

    /// Whether it only predicts.
    pub fn is_compact(&self) -> bool {
        self.compact.is_some()
    }

    /// Refuses a model that cannot learn example by example, or merge.
    pub fn require_online(&self) -> Result<()> {
        require(!self.options.shape().is_tree, || crate::tree::NOT_ONLINE.into())?;
        require(!self.is_compact(), || compact::ONLY_PREDICTS.into())
    }

    /// Refuses an increment.
    pub fn require_whole(&self) -> Result<()> {
        require(!self.is_increment(), || "an increment can only be merged with its base".into())
    }

    /// The text that it expects.
    pub fn dialect(&self, keep_names: bool) -> Dialect {
        let (label_kind, classes) = (self.options.written_label(), &self.labels.classes);
        let labels = &self.options.cost_labels;
        let is_text = |label: &ClassName| matches!(label, ClassName::Text(_));
        Dialect {
            label_kind,
            named_classes: labels.first().map_or(classes.are_text(), is_text),
            minus_one_is_class: label_kind == LabelKind::Binary
                || labels.contains(&ClassName::Integer(-1))
                || classes.position(&ClassName::Integer(-1)).is_some(),
            features: self.options.features.clone(),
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
        let layout = self.layout.clone().or(proposed);
        let layout =
            layout.ok_or_else(|| Error::Internal("a table came without a layout".into()))?;
        layout.validate()?;
        Ok(TableSource::new(&self.options.features, layout, labels, self.unit().location, feed))
    }

    /// What derives its n-grams and interactions.
    pub fn expander(&self) -> Expander {
        let table_bits = self.options.bits + self.outputs().next_power_of_two().ilog2();
        Expander::new(
            &self.options.features,
            self.options.shape().label.has_candidates(),
            table_bits,
        )
    }

    /// Gives it a tree, with the classes that it was grown for.
    pub fn plant(&mut self, tree: Tree, classes: Classes) {
        (self.tree, self.labels.classes) = (Some(tree), classes);
    }

    /// Renames the classes 0, 1 and so on, by their positions.
    pub fn number_from_zero(&mut self) {
        let names = (0..self.labels.classes.len() as i64).map(ClassName::Integer);
        self.labels.classes = Classes::new(Policy::Fixed, names.collect());
    }

    /// Replaces the calling program's text.
    pub fn set_metadata(&mut self, metadata: String) {
        self.metadata = metadata;
    }

    /// Its sketches, to change.
    pub fn sketches_mut(&mut self) -> &mut Vec<Sketch> {
        &mut self.sketches
    }

    /// Multiplies all weights, and so all scores.
    pub fn scale_weights(&mut self, factor: f32) {
        self.change_slots(|_, _, slot| {
            slot.weight = (slot.weight * factor).clamp(-MAX_WEIGHT, MAX_WEIGHT)
        });
        if let Some((outputs, lanes)) = self.layers_mut().last() {
            for lane in 0..lanes {
                for weight in outputs.row_mut(lane).1 {
                    *weight = (*weight * factor).clamp(-MAX_LAYER_WEIGHT, MAX_LAYER_WEIGHT);
                }
            }
        }
    }

    /// The layers into and out of its hidden units, if it has any, each with its number of rows.
    fn layers(&self) -> impl Iterator<Item = (&Layer, usize)> {
        let layers = self.weights.network().into_iter().flat_map(|own| [&own.inputs, &own.outputs]);
        layers.zip([self.index.rows(), self.lanes()])
    }

    fn layers_mut(&mut self) -> impl Iterator<Item = (&mut Layer, usize)> {
        let (counts, network) = ([self.index.rows(), self.lanes()], self.weights.network_mut());
        network.into_iter().flat_map(|own| [&mut own.inputs, &mut own.outputs]).zip(counts)
    }

    /// Applies `change`, which also gets the row and lane, to what every learner holds for every row.
    fn change_slots(&mut self, change: impl Fn(usize, usize, &mut Slot)) {
        let mut slots = vec![Slot::default(); self.lanes()];
        for row in 1..self.index.rows() {
            self.weights.read_row(&self.options.rule, row, &mut slots);
            slots.iter_mut().enumerate().for_each(|(lane, slot)| change(row, lane, slot));
            self.weights.write_row(row, &slots);
        }
    }

    /// Sizes the banks for the rows and classes that the model has.
    pub fn make_room(&mut self, all_ones: bool) -> Result<()> {
        let outcome =
            self.weights.grow(&self.options.rule, self.index.rows(), self.lanes(), all_ones);
        outcome.map_err(|error| match error {
            Error::Memory(cause) if self.lanes() >= MANY_CLASSES => {
                Error::Memory(format!("{cause}; for so many classes, use LabelTree or --plt"))
            }
            Error::Memory(cause) if self.options.network.is_some() => {
                Error::Memory(format!("{cause}, or fewer hidden units"))
            }
            other => other,
        })
    }

    /// Replaces the options. Those that give the stored numbers their meaning cannot change.
    pub fn set_options(&mut self, options: Options) -> Result<()> {
        check(&options, &self.labels.classes)?;
        let is_bounded = options.rule.min_prediction.or(options.rule.max_prediction).is_some();
        require(!is_bounded || self.labels.counters.target_unit.is_none(), || {
            "min_prediction and max_prediction are for models trained on VW text".into()
        })?;
        // A regression on -1 and 1 may be used as a binary classifier, as in VW.
        let to_binary = (self.options.shape().label, options.shape().label)
            == (LabelKind::Number, LabelKind::Binary);
        let is_stateless = self.labels.counters.examples == 0 && !self.weights.capacity.is_scaled();
        let structure = |o: &Options| {
            // VW's files do not say these two.
            let features = FeatureOptions {
                sort_features: false,
                leave_duplicate_interactions: false,
                ..o.features.clone()
            };
            let mode = if is_stateless { &options.rule } else { &o.rule };
            serde_json::json!({
                "reduction": if to_binary { options.reduction } else { o.reduction },
                "bits": o.bits, "features": as_tree(&features), "members": o.members(),
                "hidden": o.network.map_or(0, |network| network.hidden),
                "adaptive": mode.adaptive, "normalized": mode.normalized, "ftrl": o.rule.ftrl.is_some(),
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
            self.labels.classes =
                Classes::new(Policy::Signs, [-1, 1].map(ClassName::Integer).into());
        }
        self.weights.set_coupled(options.is_coupled());
        self.options = options;
        self.make_room(true)
    }

    /// Makes the stored weights the effective ones.
    fn pay_penalties(&mut self) {
        let totals: Vec<_> = (0..self.lanes()).map(|lane| self.weights.totals(lane)).collect();
        self.change_slots(|_, lane, slot| slot.weight = totals[lane].effective(slot.weight));
        for (lane, mut paid) in totals.into_iter().enumerate() {
            (paid.threshold, paid.factor) = (0.0, 1.0);
            self.weights.set_totals(lane, paid);
        }
    }

    /// Forgets what only training needs, which halves the file. Predictions stay the same.
    pub fn keep_only_weights(&mut self) {
        self.pay_penalties();
        self.change_slots(|_, _, slot| (slot.sum, slot.inverse_scale) = (0.0, 0.0));
    }
}

fn check(options: &Options, classes: &Classes) -> Result<()> {
    options.validate()?;
    classes.validate()?;
    require(options.lanes(classes.len()) <= limits::CLASSES, || {
        format!(
            "more classes (times Costing members) than the limit of {}; LabelTree takes millions",
            limits::CLASSES
        )
    })?;
    require(options.shape().label != LabelKind::Binary || classes.len() <= 2, || {
        format!("Only binary classification is supported. Found {} classes", classes.len())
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
