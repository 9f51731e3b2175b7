//! Which columns a model reads, and how.

use std::fmt;

use serde::{Deserialize, Serialize};

use super::encoders::{Curve, Curves, Encode, Encoding};
use crate::{Error, Result};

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

/// A column of features.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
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
    /// The encoding that it gets if its first value turns out to be a number.
    #[serde(default)]
    pub if_numbers: Option<Curve>,
}

/// The shape of the tables that a model reads.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// Named columns, in the order of their features.
    Columns(Vec<Column>),
    /// A matrix of this width.
    Matrix(usize),
    /// A matrix with a curve per column.
    Curves(Curves),
}

impl Layout {
    /// The named columns, if any.
    pub fn columns(&self) -> &[Column] {
        if let Self::Columns(columns) = self { columns } else { &[] }
    }

    /// The curves of a matrix, if it has them.
    pub fn curves(&self) -> Option<&Curves> {
        if let Self::Curves(curves) = self { Some(curves) } else { None }
    }

    /// Refuses encodings past their limits.
    pub fn validate(&self) -> Result<()> {
        for column in self.columns() {
            let outcome = column.encoding.iter().try_for_each(|own| own.encoder().validate());
            outcome
                .and_then(|()| column.if_numbers.iter().try_for_each(Curve::validate))
                .map_err(|cause| Error::Options(format!("column '{}': {cause}", column.name)))?;
        }
        self.curves().map_or(Ok(()), Curves::validate).map_err(Error::Options)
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
            column.encoding = column.encoding.take().or(theirs.encoding.clone());
            column.kind = column.kind.or(theirs.kind);
            if (theirs.encoding.is_some() && theirs.encoding != column.encoding)
                || theirs.kind.or(column.kind) != column.kind
            {
                return refuse(&format!("column '{}'", column.name));
            }
        }
        Ok(())
    }
}
