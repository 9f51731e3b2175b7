//! Which columns a model reads, and how.

use std::fmt;

use serde::{Deserialize, Serialize};

use crate::options::require;
use crate::{Error, Result, limits};

/// The type of a single value, as far as features depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scalar {
    /// False or true.
    Boolean,
    /// An integer, float or decimal.
    Number,
    /// A string.
    Text,
}

/// The type of a column, as far as features depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    /// A value per row.
    One(Scalar),
    /// A list of values per row.
    List(Scalar),
    /// A map from values to numbers per row.
    Map,
}

impl fmt::Display for Kind {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let plural = |scalar| match scalar {
            Scalar::Boolean => "booleans",
            Scalar::Number => "numbers",
            Scalar::Text => "strings",
        };
        match *self {
            Self::One(scalar) => out.write_str(plural(scalar)),
            Self::List(scalar) => write!(out, "lists of {}", plural(scalar)),
            Self::Map => out.write_str("maps"),
        }
    }
}

/// How a cell becomes features.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Encoding {
    /// Words and their n-grams.
    Text {
        /// The most words in an n-gram; 0 leaves words out.
        ngrams: u32,
        /// The fewest and most characters in a character n-gram.
        char_ngrams: Option<(u32, u32)>,
        /// Whether case is folded.
        lowercase: bool,
    },
    /// An undeclared string: its words and, if it is short, the whole of it.
    Words,
    /// A feature per value.
    Category,
    /// One feature with the cell's value.
    Number,
    /// A feature per position or key.
    Vector,
}

impl Encoding {
    /// The encoding of an undeclared column.
    pub(super) fn infer(kind: Kind, dictionary: bool) -> Self {
        match kind {
            Kind::One(Scalar::Text) if !dictionary => Self::Words,
            Kind::One(Scalar::Number) if !dictionary => Self::Number,
            Kind::One(_) | Kind::List(Scalar::Text) => Self::Category,
            Kind::List(_) | Kind::Map => Self::Vector,
        }
    }

    /// What the encoding reads, if `kind` is not that.
    pub(super) fn objection(self, kind: Kind) -> Option<&'static str> {
        match (self, kind) {
            (
                Self::Text { .. } | Self::Words,
                Kind::One(Scalar::Text) | Kind::List(Scalar::Text),
            )
            | (Self::Category, Kind::One(_) | Kind::List(_))
            | (Self::Number, Kind::One(Scalar::Number | Scalar::Boolean))
            | (Self::Vector, Kind::List(Scalar::Number | Scalar::Boolean) | Kind::Map) => None,
            (Self::Text { .. } | Self::Words, _) => Some("strings for Text"),
            (Self::Category, _) => Some("single values or lists of them for Category"),
            (Self::Number, _) => Some("numbers for Number"),
            (Self::Vector, _) => Some("lists of numbers or maps for Vector"),
        }
    }
}

/// A column of features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// Its name, which is also its namespace.
    pub name: String,
    /// Unknown while an undeclared column has had no value.
    #[serde(default)]
    pub encoding: Option<Encoding>,
    /// The type of its first value; later ones must agree.
    #[serde(default)]
    pub kind: Option<Kind>,
    /// Whether it belongs to a group of candidates rather than to each.
    #[serde(default)]
    pub shared: bool,
}

/// The shape of the tables that a model reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// Named columns, in the order of their features.
    Columns(Vec<Column>),
    /// A matrix of this width.
    Matrix(usize),
}

impl Layout {
    /// The named columns, if any.
    pub fn columns(&self) -> &[Column] {
        if let Self::Columns(columns) = self { columns } else { &[] }
    }

    /// Refuses encodings past their limits.
    pub fn validate(&self) -> Result<()> {
        for column in self.columns() {
            let Some(Encoding::Text { ngrams, char_ngrams, .. }) = column.encoding else {
                continue;
            };
            let (least, most) = char_ngrams.unwrap_or((1, 1));
            require(
                ngrams <= limits::NGRAM && 1 <= least && least <= most && most <= limits::NGRAM,
                || {
                    format!(
                        "column '{}': n-grams have from 1 to {} words or characters",
                        column.name,
                        limits::NGRAM
                    )
                },
            )?;
        }
        Ok(())
    }

    /// Takes over what `other` knows about the same columns, for merging.
    pub fn unite(&mut self, other: &Self) -> Result<()> {
        let refuse = |what: &str| {
            Err(Error::Options(format!("cannot merge models that differ in features: {what}")))
        };
        let (Self::Columns(mine), Self::Columns(theirs)) = (&mut *self, other) else {
            return if self == other {
                Ok(())
            } else {
                refuse("their inputs have different shapes")
            };
        };
        if mine.len() != theirs.len() {
            return refuse("they read different numbers of columns");
        }
        for column in mine {
            let theirs = theirs
                .iter()
                .find(|other| (&other.name, other.shared) == (&column.name, column.shared));
            let Some(theirs) = theirs else { return refuse(&format!("column '{}'", column.name)) };
            (column.encoding, column.kind) =
                (column.encoding.or(theirs.encoding), column.kind.or(theirs.kind));
            if theirs.encoding.or(column.encoding) != column.encoding
                || theirs.kind.or(column.kind) != column.kind
            {
                return refuse(&format!("column '{}'", column.name));
            }
        }
        Ok(())
    }
}
