//! A number with a piecewise-linear effect. Its features are (number - centre) / scale, and
//! interpolation weights for the knots on either side: 0.75 and 0.25 for 1 between 0 and 4.

use serde::{Deserialize, Serialize};

use super::{Cell, Encode, Kind, Output, Scalar};
use crate::example::Parsed;
use crate::limits;
use crate::random::mix;

/// Without limits, the value is clipped this many scales from the centre.
pub const CLIP_SCALES: f64 = 4.0;
/// A number is an outlier if it is this many times as far from the centre as a limit is.
const OUTLIER_DISTANCE: f64 = 3.0;
/// An outlier gets an extra feature, this many times as large as its value. That absorbs nearly all
/// of the row's error, which would otherwise bend the whole curve.
const OUTLIER_FEATURE: f64 = 64.0;
/// The most knots of a merged curve. With more bends it only approximates its parts.
const COMMON_KNOTS: usize = 128;

/// How a number becomes features. Their hashes count up from the column's.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Curve {
    /// Where the value is 0. A missing number counts as this one.
    pub centre: f64,
    /// The unit of the value. With 0 there is no value, only knots.
    pub scale: f64,
    /// The numbers at which the curve may bend, in increasing order.
    pub knots: Vec<f64>,
    /// Whether a missing number has features. False if the column's type was unknown at first.
    pub marks_missing: bool,
    /// The curve is extrapolated up to these numbers. Without them it is flat past its outer knots.
    pub limits: Option<[f64; 2]>,
    /// Whether each number is also a category, as the id of a shop or a product is.
    #[serde(default)]
    pub codes: bool,
}

/// One of a curve's features.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Part {
    /// The centred value.
    Value,
    /// 1 if the number is missing.
    Missing,
    /// The interpolation weight of the knot with this index.
    Knot(usize),
}

impl Part {
    pub fn largest(self) -> f32 {
        if self == Self::Value { CLIP_SCALES as f32 } else { 1.0 }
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
    /// The value of a number's category feature under `codes`. Below 1 it is learned more slowly
    /// than a real category, so that it costs little if the numbers turn out to be amounts.
    pub const CODE: f32 = 0.625;

    /// Calls `take` with each feature of `number`, which is NaN if missing. Values may be 0.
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
        let (number, last) = (self.limited(number), self.knots.len().saturating_sub(1));
        let (low, high) = match self.knots.partition_point(|&knot| knot <= number) {
            _ if self.knots.is_empty() => return,
            above if (1..=last).contains(&above) => (above - 1, above),
            // Extrapolate along the overall slope, which is steadier than the last piece's.
            _ if self.limits.is_some() && last > 0 => (0, last),
            above => return take(Part::Knot(above.min(last)), 1.0),
        };
        let share = ((number - self.knots[low]) / (self.knots[high] - self.knots[low])) as f32;
        take(Part::Knot(low), 1.0 - share);
        take(Part::Knot(high), share);
    }

    #[inline(always)]
    fn limited(&self, number: f64) -> f64 {
        self.limits.map_or(number, |[low, high]| number.max(low).min(high))
    }

    #[inline(always)]
    fn is_outlier(&self, number: f64) -> bool {
        let nearer = self.centre + (number - self.centre) * (1.0 / OUTLIER_DISTANCE);
        self.limits.is_some_and(|[low, high]| nearer < low || nearer > high)
    }

    #[inline(always)]
    pub fn has_only_value(&self, number: f64) -> bool {
        self.knots.is_empty() && !self.codes && !number.is_nan() && !self.is_outlier(number)
    }

    /// The centred value.
    #[inline(always)]
    pub fn value(&self, number: f64) -> f64 {
        let value = (self.limited(number) - self.centre) / self.scale;
        match self.limits {
            _ if self.scale == 0.0 => 0.0,
            Some(_) => value,
            None => value.clamp(-CLIP_SCALES, CLIP_SCALES),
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

    /// The two numbers beyond which the value is clipped.
    fn clipped_at(&self) -> Vec<f64> {
        self.limits.map_or_else(|| self.ends(CLIP_SCALES).collect(), Vec::from)
    }

    /// The places at which to draw it: its knots and bends, over the range of its data.
    pub fn outline(&self) -> Vec<f64> {
        let (Some(&low), Some(&high)) = (self.knots.first(), self.knots.last()) else {
            return self.ends(2.0).collect();
        };
        let bends = self.clipped_at().into_iter().filter(|end| (low..high).contains(end));
        increasing(self.knots.iter().copied().chain(bends))
    }

    /// For merging models: a curve with a knot wherever any of these bends.
    pub fn common(all: &[&Self]) -> Self {
        if all.iter().all(|curve| *curve == all[0]) {
            return all[0].clone();
        }
        let mut common = Self::spanning(all);
        let bends = all.iter().flat_map(|curve| [curve.clipped_at(), curve.knots.clone()].concat());
        // Straight lines stay straight: they differ only where one of them had no data.
        let all_straight = common.limits.is_some() && all.iter().all(|own| own.knots.is_empty());
        let bends = increasing(bends.chain(common.clipped_at()).filter(|_| !all_straight));
        let count = bends.len().min(COMMON_KNOTS);
        common.knots =
            (0..count).map(|nth| bends[nth * (bends.len() - 1) / (count - 1).max(1)]).collect();
        common
    }

    /// A straight curve with the mean centre of these, and the widest scale and limits.
    fn spanning(all: &[&Self]) -> Self {
        let valued = || all.iter().filter(|curve| curve.scale > 0.0);
        let limits = all.iter().filter_map(|curve| curve.limits);
        Self {
            centre: valued().map(|curve| curve.centre).sum::<f64>()
                / valued().count().max(1) as f64,
            scale: valued().map(|curve| curve.scale).fold(0.0, f64::max),
            knots: Vec::new(),
            marks_missing: all.iter().any(|curve| curve.marks_missing),
            limits: limits.reduce(|a, b| [a[0].min(b[0]), a[1].max(b[1])]),
            codes: all.iter().any(|curve| curve.codes),
        }
    }

    /// The mean of these curves, if they share knots and are within a quarter scale of it.
    pub fn between(all: &[&Self]) -> Option<Self> {
        if all.iter().all(|curve| *curve == all[0]) {
            return Some(all[0].clone());
        }
        let scale = all.iter().map(|curve| curve.scale).sum::<f64>() / all.len() as f64;
        let mean = Self { scale, knots: all[0].knots.clone(), ..Self::spanning(all) };
        let is_close = |own: &&Self| {
            let apart = (own.centre - mean.centre).abs().max((own.scale - scale).abs());
            own.knots == mean.knots && apart <= scale / 4.0
        };
        all.iter().all(is_close).then_some(mean)
    }

    /// Adds the features of `number`, with hashes from `base` on. `name` is for audits.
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
        let (code, value) = match number {
            _ if self.is_outlier(number) => {
                let value = self.value(number);
                (f64::INFINITY.copysign(value), (OUTLIER_FEATURE * value.abs()).min(1e9) as f32)
            }
            _ if self.codes && number.is_finite() => (number + 0.0, Self::CODE),
            _ => return,
        };
        out.push_feature(mix(code.to_bits() ^ mix(base.into())) as u32, value);
        if out.names.is_some() {
            out.name_feature(name.as_bytes(), code.to_string().as_bytes());
        }
    }
}

fn increasing(places: impl Iterator<Item = f64>) -> Vec<f64> {
    let mut places: Vec<_> = places.collect();
    places.sort_by(f64::total_cmp);
    places.dedup();
    places
}

impl Encode for Curve {
    fn check_type(&self, kind: Kind) -> Result<(), &'static str> {
        let fits = matches!(kind, Kind::One(scalar) if scalar != Scalar::Text);
        fits.then_some(()).ok_or("numbers for Curve")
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
        let valid = self.knots.iter().chain([&self.centre, &self.scale]).all(fits)
            && self.knots.is_sorted_by(|low, high| low < high)
            && self.knots.len() <= limits::KNOTS
            && self.limits.is_none_or(|ends| ends.iter().all(fits) && ends[0] <= ends[1])
            && self.scale >= 0.0;
        valid.then_some(()).ok_or_else(|| {
            format!("a curve needs up to {} finite, increasing knots", limits::KNOTS)
        })
    }
}
