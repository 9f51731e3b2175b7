//! The learners, a folder each, and the interface through which a model uses them.
//!
//! A learner owns its training, its stored form, its merging and its compaction. What training
//! leaves is a [`Predictor`], and this file is the only one that tells them apart.

mod dataset;
mod index;
mod label_tree;
pub mod linear;
mod merging;
mod network;
mod svm;

use std::borrow::Cow;
use std::io::{self, Write};
use std::ops::Range;

use arrow_buffer::Buffer;

pub use dataset::{Collector, Dataset};
pub use index::Index;
pub use merging::{Alignment, Base, MergeWeighting, add_increments};
pub use svm::HeldOut;

use self::linear::{Compact, LaneTotals, Online};
use crate::example::{Batch, DenseColumns};
use crate::options::LearnerKind;
use crate::pruned::{Candidates, Pruned};
use crate::reductions::{Problem, Ranked, Wanted};
use crate::workers::Workers;
use crate::{Error, Result};

/// What a predictor makes of a batch.
pub enum Scores {
    /// For each example, an unclipped score per lane or per candidate.
    Dense(Vec<f32>),
    /// For each example, the wanted classes with their probabilities, best first.
    Ranked(Vec<Vec<Ranked>>),
}

/// Trained weights. Methods are called once per batch, so the loops within them stay monomorphic.
pub trait Predictor: Send + Sync {
    /// Scores a batch. Only a learner that searches for the best classes looks at `wanted`.
    fn scores(&self, problem: &Problem, batch: &Batch, wanted: Wanted) -> Result<Scores>;

    /// The linear weights of one slot in some lanes.
    fn weights(&self, problem: &Problem, slot: u32, lanes: Range<usize>) -> Vec<f32>;

    /// The slots that have weights, each once and in any order.
    fn slots(&self, problem: &Problem) -> Result<Vec<u32>>;

    /// Writes the weights to the model file. `form` is what `stored_form` returned.
    fn write(&self, problem: &Problem, form: &StoredForm, out: &mut dyn Write) -> io::Result<()>;

    /// The fields of the file's header that describe those weights.
    fn stored_form(&self, _: &Problem) -> Result<StoredForm> {
        Ok(StoredForm::default())
    }

    /// The columns that it would rather be given as dense rows.
    fn dense_columns(&self) -> Option<&DenseColumns> {
        None
    }

    /// Tells a predictor that does not learn which dense columns its tables will have.
    fn expect_dense(&mut self, _: &Problem, _: DenseColumns) -> Result<()> {
        Ok(())
    }

    /// What an entry puts into each hidden unit, as a factor and the numbers that it multiplies.
    fn unit_inputs(&self, _slot: u32, _value: f32) -> (f32, Cow<'_, [f32]>) {
        Default::default()
    }

    /// The weight of each hidden unit in a lane's score.
    fn unit_weights(&self, _lane: usize) -> &[f32] {
        &[]
    }

    /// The weights from which a smaller predictor can be made; `None` if it cannot shrink.
    fn pruning(&self, _: &Problem) -> Result<Option<Pruning<'_>>> {
        Ok(None)
    }

    /// If training chose a threshold for sets of labels: that threshold, and whether any training
    /// row had other than one label.
    fn label_sets(&self) -> Option<(f32, bool)> {
        None
    }

    /// The message for a call that would train or merge it.
    fn why_fixed(&self) -> &'static str {
        "this model is grown from all rows at once, so it cannot learn further or merge"
    }
}

/// What a file's header says about the bytes that follow it.
#[derive(Default)]
pub struct StoredForm {
    pub rows: usize,
    /// How many of a slot's numbers are stored: the weight, then the sum, then the inverse scale.
    pub numbers: usize,
    /// Whether each row is followed by its feature names.
    pub named: bool,
    pub totals: Vec<LaneTotals>,
    /// The number of dense columns.
    pub dense: usize,
    pub is_compact: bool,
}

/// Tables of weights in three groups, which are pruned to thresholds of their own: linear weights,
/// weights into a hidden layer, and the scales of that layer's inputs.
pub type Tables<T> = [Vec<T>; 3];

/// A predictor taken apart for compaction.
pub struct Pruning<'a> {
    /// The weights, each with its importance.
    pub tables: Tables<Candidates>,
    /// The share of the squared importances that is dropped unless the caller gives a size.
    pub usual_share: f64,
    /// Makes the predictor that has the weights that were kept.
    pub build: Build<'a>,
}

type Build<'a> = Box<dyn Fn(Tables<Pruned>) -> Result<Box<dyn Predictor>> + 'a>;

/// How a learner that takes all rows at once is to train.
#[derive(Clone, Copy)]
pub struct BatchSettings {
    pub passes: u32,
    /// Whether each pass takes the rows in a new random order, rather than as they came.
    pub shuffle: bool,
    /// The bytes that working copies of the rows may take in memory.
    pub budget: usize,
}

/// The end of a file as a shared buffer, for weights that are used as they are stored.
pub type Keep<'a> = &'a dyn Fn(&[u8]) -> Result<Buffer>;

/// The weights of a model, in one of the states that they can be in.
pub enum Body {
    /// It predicts, and can go on learning.
    Online(Box<Online>),
    /// A compact model or a label tree, which only predicts.
    Fixed(Box<dyn Predictor>),
    /// It has only the rows that changed since a base, and serves only for merging.
    Increment(Base, Box<Online>),
    /// Its learner takes all rows at once, and has not had them yet.
    Untrained,
}

impl Body {
    pub fn new(problem: &Problem) -> Result<Self> {
        Ok(match problem.options.learner {
            LearnerKind::Online => Self::Online(Box::new(Online::new(problem, None)?)),
            _ => Self::Untrained,
        })
    }

    /// Whether its next training takes all rows at once. An SVM's first does.
    pub fn takes_all_rows(&self, problem: &Problem) -> bool {
        let is_fresh = matches!(self, Self::Online(_)) && problem.labels.counters.examples == 0;
        matches!(self, Self::Untrained) || (is_fresh && problem.options.svm.is_some())
    }

    /// Trains on all rows at once, of which there is at least one. Unless the learner calibrates
    /// itself, it also gives some scores to do that with.
    pub fn fit<'a>(
        problem: &Problem,
        rows: &'a Dataset,
        settings: BatchSettings,
        workers: &mut Workers,
    ) -> Result<(Self, Vec<HeldOut<'a>>)> {
        Ok(match (problem.options.learner, problem.options.svm) {
            (LearnerKind::Online, None) => {
                return Err(Error::Internal("not a batch learner".into()));
            }
            (LearnerKind::Online, Some(own)) => {
                let (online, held_out) = svm::fit((problem, own.c), rows, settings, workers)?;
                (Self::Online(Box::new(online)), held_out)
            }
            (LearnerKind::LabelTree, _) => (
                Self::Fixed(Box::new(label_tree::fit(problem, rows, settings, workers)?)),
                Vec::new(),
            ),
        })
    }

    /// Reads what [`Predictor::write`] wrote; `None` if the bytes make no sense.
    pub fn read(
        problem: &Problem,
        form: &StoredForm,
        base: Option<Base>,
        bytes: &mut &[u8],
        keep: Keep,
    ) -> Result<Option<Self>> {
        fn fixed(predictor: Option<impl Predictor + 'static>) -> Option<Body> {
            predictor.map(|own| Body::Fixed(Box::new(own)))
        }
        Ok(match problem.options.learner {
            LearnerKind::Online if form.is_compact => {
                fixed(Compact::read(problem, &keep(bytes)?, bytes)?)
            }
            LearnerKind::Online => Online::read(problem, form, bytes)?.map(|own| match base {
                Some(base) => Self::Increment(base, Box::new(own)),
                None => Self::Online(Box::new(own)),
            }),
            LearnerKind::LabelTree => fixed(label_tree::Tree::read(problem, &keep(bytes)?, bytes)),
        })
    }

    pub fn predictor(&self) -> Result<&dyn Predictor> {
        match self {
            Self::Online(online) => Ok(&**online),
            Self::Fixed(predictor) => Ok(&**predictor),
            Self::Increment(..) | Self::Untrained => Err(self.refusal()),
        }
    }

    /// The weights to save. Unlike `predictor`, this accepts an increment.
    pub fn stored(&self) -> Result<&dyn Predictor> {
        if let Self::Increment(_, changes) = self { Ok(&**changes) } else { self.predictor() }
    }

    /// The online learner of a whole model.
    pub fn online(&self) -> Result<&Online> {
        if let Self::Online(online) = self { Ok(online) } else { Err(self.refusal()) }
    }

    /// The online learner of a whole model or of an increment.
    pub fn mergeable(&self) -> Result<&Online> {
        if let Self::Increment(_, changes) = self { Ok(changes) } else { self.online() }
    }

    pub fn mergeable_mut(&mut self) -> Result<&mut Online> {
        match self {
            Self::Online(online) | Self::Increment(_, online) => Ok(online),
            Self::Fixed(_) | Self::Untrained => Err(self.refusal()),
        }
    }

    pub fn base(&self) -> Option<Base> {
        if let Self::Increment(base, _) = self { Some(*base) } else { None }
    }

    fn refusal(&self) -> Error {
        let cause = match self {
            Self::Fixed(predictor) => predictor.why_fixed(),
            Self::Increment(..) => "an increment can only be merged with its base",
            Self::Online(_) | Self::Untrained => "the model has not been trained",
        };
        Error::Options(cause.into())
    }
}
