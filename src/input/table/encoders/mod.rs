//! How cells become features: a file per encoder.

mod category;
mod curve;
mod curves;
mod idf;
mod namespace;
mod number;
mod single;
mod straight;
mod text;
mod time;
mod tokenizer;
mod unicode;
mod vector;
mod words;

use serde::{Deserialize, Serialize};

pub use curve::{CLIP_SCALES, Curve, Part};
pub use curves::Curves;
pub use idf::{DocumentCounts, Idf};
pub use namespace::Namespace;
pub use single::{Single, Strip};
pub use straight::Straight;
pub use text::Text;
pub use time::Time;
pub use tokenizer::Tokenizer;
pub use unicode::NOT_UTF8;

use super::cells::Cell;
use super::layout::{Kind, Scalar};
use super::schema::Cast;
use crate::example::{FeatureOptions, Parsed};

/// Where a cell's features go.
pub(super) struct Output<'a> {
    pub namespace: &'a Namespace,
    pub tokenizer: &'a mut Tokenizer,
    pub out: &'a mut Parsed,
}

/// Turns cells into features. An encoder's fields, learned ones too, are saved with the model.
pub(super) trait Encode {
    /// Fails for a column of a type that it cannot encode, with a phrase for what it expects.
    fn check_type(&self, kind: Kind) -> Result<(), &'static str>;

    /// Whether a missing cell has features. Otherwise `encode` never gets one.
    fn encodes_missing(&self) -> bool {
        false
    }

    /// Adds the features of a cell, or says what is wrong with it.
    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String>;

    /// A fast path, if it has one, for the cells of a strip that give at most one feature.
    fn fill(&self, _: Strip) {}

    fn validate(&self) -> Result<(), String> {
        Ok(())
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Encoding {
    Text(Text),
    /// An undeclared string: its words and, if it is short, the whole of it.
    Words,
    Category,
    Number,
    Vector,
    /// A number with a piecewise-linear effect.
    Curve(Curve),
    /// A curve for each position in a list, or for each column of a matrix.
    Curves(Curves),
    Time(Time),
}

impl Encoding {
    #[inline]
    pub(super) fn encoder(&self) -> &dyn Encode {
        match self {
            Self::Text(text) => text,
            Self::Words => &words::Words,
            Self::Category => &category::Category,
            Self::Number => &number::Number,
            Self::Vector => &vector::Vector,
            Self::Curve(curve) => curve,
            Self::Curves(curves) => curves,
            Self::Time(time) => time,
        }
    }

    pub(super) fn curves(&self) -> Option<&Curves> {
        if let Self::Curves(curves) = self { Some(curves) } else { None }
    }

    pub(super) fn infer(kind: Kind, dictionary: bool, curve: Option<&Curve>) -> Self {
        match kind {
            Kind::One(scalar @ (Scalar::Moment | Scalar::Clock)) => {
                Self::Time(Time::unseen(scalar))
            }
            Kind::One(Scalar::Text) if !dictionary => Self::Words,
            Kind::One(Scalar::Number) if !dictionary => {
                curve.cloned().map_or(Self::Number, Self::Curve)
            }
            Kind::One(_) | Kind::List(Scalar::Text) => Self::Category,
            Kind::List(_) | Kind::Map => Self::Vector,
        }
    }

    /// A column's namespace. The column without a name holds a matrix, and is hashed like one.
    pub(super) fn namespace(&self, options: &FeatureOptions, name: &str) -> Namespace {
        match self {
            Self::Number => Namespace::numbered(options, name),
            Self::Vector if name.is_empty() => Namespace::numbered(options, name),
            _ => Namespace::named(options, name),
        }
    }

    /// Adds the features of a cell, after any cast, as a run of their own.
    #[inline]
    pub(super) fn encode_as(
        &self,
        cast: Option<&Cast>,
        cell: Cell,
        to: &mut Output,
    ) -> Result<(), String> {
        match cast {
            None => self.encode(cell, to)?,
            Some(cast) => cast.read(cell, |cell| self.encode(cell, to))?,
        }
        to.out.end_run(to.namespace.group);
        Ok(())
    }

    /// Adds the features of a cell. Unless it is a vector, a list is encoded item by item.
    #[inline]
    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        crate::memory::demand_room_for(cell.size());
        match cell {
            Cell::Missing if !self.encoder().encodes_missing() => Ok(()),
            Cell::List(items, mut range) if !matches!(self, Self::Vector | Self::Curves(_)) => {
                range.try_for_each(|item| self.encode(items.get(item), to))
            }
            cell => self.encoder().encode(cell, to),
        }
    }
}
