//! A number with a piecewise-linear effect: its centred, clipped value, and shares of two knots.

use serde::{Deserialize, Serialize};

use super::{Cell, Encode, Kind, Output, Scalar};
use crate::example::Parsed;
use crate::limits;

/// The value is clipped this many scales from the centre.
const REACH: f64 = 4.0;
/// Beyond this many knots, a common curve is only close to those that it stands for.
const COMMON_KNOTS: usize = 128;

/// How a number becomes features. Their hashes count up from the column's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// Where the value is 0. A missing number counts as this one.
    pub centre: f64,
    /// The unit of the value. With 0 there is no value, only knots.
    pub scale: f64,
    /// Increasing places.
    pub knots: Vec<f64>,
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
    /// The largest magnitude that it can have.
    pub fn largest(self) -> f32 {
        if self == Self::Value { REACH as f32 } else { 1.0 }
    }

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
            take(Part::Value, self.value(number) as f32);
        }
        match self.knots.partition_point(|&knot| knot <= number) {
            _ if self.knots.is_empty() => {}
            0 => take(Part::Knot(0), 1.0),
            above if above == self.knots.len() => take(Part::Knot(above - 1), 1.0),
            above => {
                let (low, high) = (self.knots[above - 1], self.knots[above]);
                let share = ((number - low) / (high - low)) as f32;
                take(Part::Knot(above - 1), 1.0 - share);
                take(Part::Knot(above), share);
            }
        }
    }

    /// The centred, clipped value.
    #[inline(always)]
    pub fn value(&self, number: f64) -> f64 {
        if self.scale > 0.0 {
            ((number - self.centre) / self.scale).clamp(-REACH, REACH)
        } else {
            0.0
        }
    }

    /// Its features, in the order of their hashes.
    pub fn all_parts(&self) -> impl Iterator<Item = Part> + use<> {
        [Part::Value, Part::Missing].into_iter().chain((0..self.knots.len()).map(Part::Knot))
    }

    /// What `number` adds to a score under these weights.
    pub fn score(&self, number: f64, weight: impl Fn(Part) -> f32) -> f64 {
        let mut sum = 0.0;
        self.parts(number, |part, value| sum += f64::from(weight(part)) * f64::from(value));
        sum
    }

    fn ends(&self, scales: f64) -> impl Iterator<Item = f64> {
        let ends = [-scales, scales].map(|side| self.centre + side * self.scale);
        ends.into_iter().filter(|end| self.scale > 0.0 && (*end as f32).is_finite())
    }

    /// The places at which to draw it: its knots and bends, over the range of its data.
    pub fn outline(&self) -> Vec<f64> {
        let (Some(&low), Some(&high)) = (self.knots.first(), self.knots.last()) else {
            return self.ends(2.0).collect();
        };
        let bends = self.ends(REACH).filter(|end| (low..high).contains(end));
        increasing(self.knots.iter().copied().chain(bends))
    }

    /// A curve that bends wherever any of these does.
    pub fn common(all: &[&Self]) -> Self {
        if all.iter().all(|curve| *curve == all[0]) {
            return all[0].clone();
        }
        let valued = || all.iter().filter(|curve| curve.scale > 0.0);
        let mut common = Self {
            centre: valued().map(|curve| curve.centre).sum::<f64>()
                / valued().count().max(1) as f64,
            scale: valued().map(|curve| curve.scale).fold(0.0, f64::max),
            knots: Vec::new(),
            marks_missing: all.iter().any(|curve| curve.marks_missing),
        };
        let bends =
            all.iter().flat_map(|curve| curve.ends(REACH).chain(curve.knots.iter().copied()));
        let bends = increasing(bends.chain(common.ends(REACH)));
        let count = bends.len().min(COMMON_KNOTS);
        common.knots =
            (0..count).map(|nth| bends[nth * (bends.len() - 1) / (count - 1).max(1)]).collect();
        common
    }

    /// Adds the features of `number`. If names are kept, all but one go by `name`.
    #[inline(always)]
    pub fn push(&self, number: f64, base: u32, name: &str, out: &mut Parsed) {
        self.parts(number, |part, value| {
            if value != 0.0 {
                out.push_feature(part.hash(base), value);
                match part {
                    Part::Missing => out.name_feature(name.as_bytes(), b"missing"),
                    _ => out.name_feature(b"", name.as_bytes()),
                }
            }
        });
    }
}

fn increasing(places: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut places: Vec<_> = places.collect();
    places.sort_by(f64::total_cmp);
    places.dedup();
    places
}

impl Encode for Curve {
    fn objection(&self, kind: Kind) -> Option<&'static str> {
        let fits = matches!(kind, Kind::One(scalar) if scalar != Scalar::Text);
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
            && self.scale >= 0.0;
        sound.then_some(()).ok_or_else(|| {
            format!("a curve needs up to {} finite, increasing knots", limits::KNOTS)
        })
    }
}
