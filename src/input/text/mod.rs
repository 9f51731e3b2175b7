//! Vowpal Wabbit's text format, from a file or standard input, plain or compressed.

mod cache;
mod cache_chunk;
mod chunks;
mod counts;
mod features;
mod labels;
mod lines;
mod number;
mod packing;
mod source;
mod words;

use serde::Serialize;

pub use cache::Cached;
pub use cache_chunk::{decode_chunk, encode_chunk};
pub use lines::parse;
pub use source::TextSource;

use crate::example::FeatureOptions;
use crate::model::{ClassName, Model};
use crate::reductions::Reduction;

/// The form of a line's label.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub enum Grammar {
    /// `number [importance [initial]]`
    Number,
    /// `class [importance [initial]]`
    Binary,
    /// `class [importance]`
    Class,
    /// `class[:cost] class[:cost] ...`
    Costs,
    /// `shared`, or one `id[:cost]` per line of a block.
    Candidates,
}

/// All that decides how text is parsed.
#[derive(Clone, Debug, Serialize)]
pub struct Dialect {
    /// The form of labels.
    pub grammar: Grammar,
    /// Whether classes are names rather than numbers.
    pub named_classes: bool,
    /// Whether -1 is a class; in VW it means "no label".
    pub minus_one_is_class: bool,
    /// Hashing, and the namespaces to drop.
    pub features: FeatureOptions,
    /// Whether features keep their names.
    pub keep_names: bool,
}

impl Dialect {
    /// The text that `model` expects.
    pub fn of(model: &Model, keep_names: bool) -> Self {
        let (options, classes) = (&model.options, &model.course.classes);
        let grammar = match options.reduction {
            Reduction::Regression => Grammar::Number,
            Reduction::Binary => Grammar::Binary,
            Reduction::Csoaa | Reduction::Wap if options.cost_matrix.is_none() => Grammar::Costs,
            Reduction::Ldf(_) => Grammar::Candidates,
            _ => Grammar::Class,
        };
        Self {
            grammar,
            named_classes: classes.are_text(),
            minus_one_is_class: grammar == Grammar::Binary
                || classes.position(&ClassName::Integer(-1)).is_some(),
            features: options.features.clone(),
            keep_names,
        }
    }
}
