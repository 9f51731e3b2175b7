//! Which columns a model reads, and how.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::encoders::{Curve, Curves, Encode, Encoding, Namespace, Time};
use super::schema::Spelling;
use crate::error::require;
use crate::example::FeatureOptions;
use crate::{Error, Result};

/// A curve has a value and two knots, and most other cells about as many features.
const CURVE_FEATURES: usize = 3;
/// A guess at the features of a text or a map.
const LONG_CELL_FEATURES: usize = 64;

/// The type of a single value, as far as features depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Scalar {
    Boolean,
    Number,
    Text,
    /// A date or timestamp, as seconds on the wall clock since 1970.
    Moment,
    /// A time of day, as seconds since midnight.
    Clock,
}

/// The type of a column, as far as features depend on it.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    One(Scalar),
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
            Scalar::Moment => "dates or timestamps",
            Scalar::Clock => "times of day",
        };
        match *self {
            Self::One(scalar) => out.write_str(plural(scalar)),
            Self::List(scalar) => write!(out, "lists of {}", plural(scalar)),
            Self::Map => out.write_str("maps"),
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Column {
    /// Its name, which is also its namespace.
    pub name: String,
    /// Unknown while an undeclared column has had no value.
    pub encoding: Option<Encoding>,
    /// Its type in training, to which later cells are cast.
    pub kind: Option<Kind>,
    /// How its values were written, if they came as strings.
    #[serde(default)]
    pub spelling: Spelling,
    /// Whether full-width letters and no-break spaces count as other than their plain forms.
    #[serde(default)]
    pub keeps_widths: bool,
    /// Whether it belongs to a group of candidates rather than to each.
    #[serde(default)]
    pub shared: bool,
    /// The encoding that it gets if its first value turns out to be a number.
    pub if_numbers: Option<Curve>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Layout {
    /// Named columns, in the order of their features.
    Columns(Vec<Column>),
    /// A matrix of this width.
    Matrix(usize),
    Curves(Curves),
}

/// A curve, with where it is in a layout and how its features are named and hashed.
#[derive(Clone)]
pub struct NamedCurve {
    pub curve: Curve,
    /// The number of its column, and its position if that has several.
    pub position: (usize, usize),
    pub column: String,
    pub name: String,
    /// Its first hash.
    pub base: u32,
}

impl Layout {
    /// See [`Idf::coarsen`](super::Idf::coarsen). Tells whether any column has such weights.
    pub fn coarsen_idf(&mut self, halves: u8) -> bool {
        let Self::Columns(columns) = self else { return false };
        let all = columns.iter_mut().filter_map(|column| match &mut column.encoding {
            Some(Encoding::Text(text)) => text.idf.as_mut(),
            _ => None,
        });
        all.map(|idf| idf.coarsen(halves)).count() > 0
    }

    /// All its curves, trends included.
    pub fn named_curves(&self, options: &FeatureOptions) -> Vec<NamedCurve> {
        let each_of = |curves: &Curves, at: usize, column: &str| {
            let namespace = Namespace::named(options, column);
            let place = |(nth, curve): (usize, &Curve)| NamedCurve {
                curve: curve.clone(),
                position: (at, nth),
                column: column.into(),
                name: Curves::name(column, nth),
                base: Curves::base(&namespace, nth),
            };
            curves.each.iter().enumerate().map(place).collect::<Vec<_>>()
        };
        let mut all = self.curves().map(|curves| each_of(curves, 0, "")).unwrap_or_default();
        for (at, Column { name: column, encoding, .. }) in self.columns().iter().enumerate() {
            let (curve, name) = match encoding {
                Some(Encoding::Curve(curve)) => (curve.clone(), column.clone()),
                Some(Encoding::Time(Time { trend: Some(trend), .. })) => {
                    (trend.clone(), Time::trend_name(column))
                }
                Some(Encoding::Curves(curves)) => {
                    all.extend(each_of(curves, at, column));
                    continue;
                }
                _ => continue,
            };
            let base = Namespace::named(options, column).hash;
            all.push(NamedCurve { curve, position: (at, 0), column: column.clone(), name, base });
        }
        all
    }

    /// The first hash of each of a vector's curves, and whether they can be dense columns.
    pub fn bases_of(curves: &Curves, column: &str, options: &FeatureOptions) -> (Vec<u32>, bool) {
        let namespace = Namespace::named(options, column);
        let bases = (0..curves.each.len()).map(|at| Curves::base(&namespace, at));
        (bases.collect(), namespace.takes_dense(curves))
    }

    /// The hashes of the values of its wide vectors, and about how many other features a row has.
    pub fn dense_hashes(&self, options: &FeatureOptions) -> (Vec<u32>, usize) {
        let (mut hashes, mut others) = (Vec::new(), 1);
        let matrix = self.curves().map(|curves| ("", Some(curves), 0));
        let columns = self.columns().iter().map(|Column { name, encoding, .. }| {
            let is_long = matches!(encoding, Some(Encoding::Text(_) | Encoding::Vector));
            let features = if is_long { LONG_CELL_FEATURES } else { CURVE_FEATURES };
            (name.as_str(), encoding.as_ref().and_then(Encoding::curves), features)
        });
        for (name, curves, features) in matrix.into_iter().chain(columns) {
            match curves.map(|curves| Self::bases_of(curves, name, options)) {
                Some((bases, true)) => hashes.extend(bases),
                Some((bases, false)) => others += CURVE_FEATURES * bases.len(),
                None => others += features,
            }
        }
        (hashes, others)
    }

    /// Replaces a curve that [`named_curves`](Self::named_curves) gave.
    pub fn replace_curve(
        &mut self,
        &NamedCurve { position: (at, nth), .. }: &NamedCurve,
        new: Curve,
    ) {
        match self {
            Self::Curves(curves) => Arc::make_mut(&mut curves.each)[nth] = new,
            Self::Columns(columns) => match &mut columns[at].encoding {
                Some(Encoding::Time(time)) => time.trend = Some(new),
                Some(Encoding::Curves(curves)) => Arc::make_mut(&mut curves.each)[nth] = new,
                other => *other = Some(Encoding::Curve(new)),
            },
            Self::Matrix(_) => {}
        }
    }

    pub fn columns(&self) -> &[Column] {
        if let Self::Columns(columns) = self { columns } else { &[] }
    }

    /// The number of cells in a row, as far as it is known.
    pub fn cells(&self) -> usize {
        let cells = |column: &Column| match &column.encoding {
            Some(Encoding::Curves(curves)) => curves.each.len(),
            _ => 1,
        };
        match self {
            Self::Columns(columns) => columns.iter().map(cells).sum(),
            Self::Matrix(width) => *width,
            Self::Curves(curves) => curves.each.len(),
        }
    }

    pub fn curves(&self) -> Option<&Curves> {
        if let Self::Curves(curves) = self { Some(curves) } else { None }
    }

    /// Checks that each column's settings are within their limits.
    pub fn validate(&self) -> Result<()> {
        for column in self.columns() {
            let outcome = column.encoding.iter().try_for_each(|own| own.encoder().validate());
            outcome
                .and_then(|()| column.spelling.validate())
                .and_then(|()| column.if_numbers.iter().try_for_each(Curve::validate))
                .map_err(|cause| Error::Options(format!("column '{}': {cause}", column.name)))?;
        }
        self.curves().map_or(Ok(()), Curves::validate).map_err(Error::Options)
    }

    /// For merging: adds `other`'s columns and types, and fails where the two disagree.
    pub fn unite(&mut self, other: &Self) -> Result<()> {
        let differ = |what: &str| format!("cannot merge models that differ in features: {what}");
        let (Self::Columns(mine), Self::Columns(theirs)) = (&mut *self, other) else {
            return require(self == other, || differ("their inputs have different shapes"));
        };
        for theirs in theirs {
            let Some(column) = mine.iter_mut().find(|own| own.name == theirs.name) else {
                mine.push(theirs.clone());
                continue;
            };
            column.encoding = column.encoding.take().or(theirs.encoding.clone());
            column.kind = column.kind.or(theirs.kind);
            if column.spelling == Spelling::default() {
                column.spelling = theirs.spelling.clone();
            }
            let agree = (theirs.encoding.is_none() || theirs.encoding == column.encoding)
                && (theirs.kind.is_none() || theirs.kind == column.kind)
                && theirs.shared == column.shared;
            require(agree, || differ(&format!("column '{}'", column.name)))?;
        }
        Ok(())
    }
}
