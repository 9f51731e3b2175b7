//! A date, time or timestamp: its hour, weekday and month, and a trend.

use chrono::{DateTime, Datelike, Timelike};
use serde::{Deserialize, Serialize};

use super::{Cell, Curve, Encode, Kind, Output, Scalar};
use crate::limits;

/// The offset of the hashes of hour, weekday and month, past those of the trend's knots.
const CALENDAR: u32 = 2 * limits::KNOTS as u32;
const YEAR: f64 = 365.25 * 86_400.0;

/// How seconds on the wall clock since 1970, or since midnight, become features.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Time {
    /// A curve over time. `None` for a time of day, which also has no weekday or month.
    pub trend: Option<Curve>,
    /// Times with a zone are converted to this one. Without it, each keeps its local time.
    pub zone: Option<String>,
}

impl Time {
    /// For a column of which only the type is known: the trend is a line, in decades from 2025.
    pub(super) fn unseen(scalar: Scalar) -> Self {
        let line = Curve { centre: 55.0 * YEAR, scale: 10.0 * YEAR, ..Curve::default() };
        Self { trend: (scalar == Scalar::Moment).then_some(line), zone: None }
    }

    pub fn trend_name(column: &str) -> String {
        format!("{column}^trend")
    }
}

impl Encode for Time {
    fn check_type(&self, kind: Kind) -> Result<(), &'static str> {
        let fits = matches!(kind, Kind::One(Scalar::Moment | Scalar::Clock));
        fits.then_some(()).ok_or("dates, times or timestamps for Time")
    }

    fn encode(&self, cell: Cell, Output { namespace, out, .. }: &mut Output) -> Result<(), String> {
        let seconds = cell.precise_number()?;
        if let Some(trend) = &self.trend {
            let name = out.names.as_ref().map(|_| Self::trend_name(&namespace.name));
            trend.push(seconds, namespace.hash, name.as_deref().unwrap_or_default(), out);
        }
        if seconds.is_nan() {
            return Ok(());
        }
        let moment = DateTime::from_timestamp(seconds.floor() as i64, 0)
            .ok_or("found a time beyond the year 262,000; expected one on the calendar")?;
        let weekday = moment.weekday().number_from_monday();
        let parts = [("hour", moment.hour()), ("weekday", weekday), ("month", moment.month())];
        for (nth, (unit, number)) in (0..).zip(&parts[..if self.trend.is_some() { 3 } else { 1 }]) {
            out.push_feature(namespace.hash.wrapping_add(CALENDAR + 32 * nth + number), 1.0);
            if out.names.is_some() {
                out.name_feature(namespace.name.as_bytes(), format!("{unit} {number}").as_bytes());
            }
        }
        Ok(())
    }

    fn encodes_missing(&self) -> bool {
        self.trend.as_ref().is_some_and(Curve::encodes_missing)
    }

    fn validate(&self) -> Result<(), String> {
        self.trend.iter().try_for_each(Curve::validate)
    }
}
