//! A number with a piecewise-linear effect: its centred, clipped value, and shares of two knots.

use serde::{Deserialize, Serialize};

use super::{Cell, Encode, Kind, Output, Scalar};
use crate::example::Parsed;
use crate::limits;

/// The value is clipped this many scales from the centre.
const REACH: f64 = 4.0;

/// How a number becomes features. Their hashes count up from the column's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// Where the value is 0. A missing number counts as this one.
    pub centre: f64,
    /// The unit of the value. With 0 there is no value, only knots.
    pub scale: f64,
    /// Increasing places.
    pub knots: Vec<f64>,
    /// What the shares of the knots add up to. Smaller features learn less.
    pub knot_size: f32,
    /// Whether a missing number has features. It cannot where a column's type was unknown at first.
    pub marks_missing: bool,
}

/// One of a curve's features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// The centred, clipped value.
    Value,
    /// That the number is missing.
    Missing,
    /// The nearness to the knot of this number.
    Knot(usize),
}

impl Part {
    /// Its hash in a curve whose first hash is `base`.
    #[inline(always)]
    pub fn hash(self, base: u32) -> u32 {
        base.wrapping_add(match self {
            Self::Value => 0,
            Self::Missing => 1,
            Self::Knot(at) => 2 + at as u32,
        })
    }
}

impl Curve {
    /// Hands over the features of `number`, which is NaN if missing. Some may be 0.
    #[inline(always)]
    pub fn parts(&self, mut number: f64, mut take: impl FnMut(Part, f32)) {
        if number.is_nan() {
            if !self.marks_missing {
                return;
            }
            take(Part::Missing, 1.0);
            number = self.centre;
        }
        if self.scale > 0.0 {
            take(Part::Value, ((number - self.centre) / self.scale).clamp(-REACH, REACH) as f32);
        }
        match self.knots.partition_point(|&knot| knot <= number) {
            _ if self.knots.is_empty() => {}
            0 => take(Part::Knot(0), self.knot_size),
            above if above == self.knots.len() => take(Part::Knot(above - 1), self.knot_size),
            above => {
                let (low, high) = (self.knots[above - 1], self.knots[above]);
                let share = ((number - low) / (high - low)) as f32;
                take(Part::Knot(above - 1), self.knot_size * (1.0 - share));
                take(Part::Knot(above), self.knot_size * share);
            }
        }
    }

    /// The name of a feature within its column.
    pub fn name(&self, part: Part) -> String {
        match part {
            Part::Value => "value".into(),
            Part::Missing => "missing".into(),
            Part::Knot(at) => format!("near {}", self.knots[at] as f32),
        }
    }

    /// Adds the features of `number`. The column's name is needed only if names are kept.
    #[inline(always)]
    pub fn push(&self, number: f64, base: u32, column: &str, out: &mut Parsed) {
        self.parts(number, |part, value| {
            if value != 0.0 {
                out.push_feature(part.hash(base), value);
                if out.names.is_some() {
                    out.name_feature(column.as_bytes(), self.name(part).as_bytes());
                }
            }
        });
    }
}

impl Encode for Curve {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        let fits = matches!(kind, Kind::One(Scalar::Number | Scalar::Boolean));
        (!fits).then_some("numbers for Curve")
    }

    fn encode(&self, cell: Cell, to: &mut Output) -> Result<(), String> {
        self.push(cell.precise_number()?, to.namespace.hash, &to.namespace.name, to.out);
        Ok(())
    }

    fn encodes_missing(&self) -> bool {
        self.marks_missing
    }

    fn validate(&self) -> Result<(), String> {
        let fits = |number: &f64| (*number as f32).is_finite();
        let sound = self.knots.iter().chain([&self.centre, &self.scale]).all(fits)
            && self.knots.is_sorted_by(|low, high| low < high)
            && self.knots.len() <= limits::KNOTS
            && self.scale >= 0.0
            && (1e-6..=1.0).contains(&self.knot_size);
        sound.then_some(()).ok_or_else(|| {
            format!("a curve needs up to {} finite, increasing knots", limits::KNOTS)
        })
    }
}
