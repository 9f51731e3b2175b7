//! Time zones, and inferring a column's zone from the UTC offsets in its strings.

use chrono::{DateTime, FixedOffset, Offset, TimeZone};
use chrono_tz::{TZ_VARIANTS, Tz};
use foldhash::HashMap;

use super::times::{DAY, parse_offset};

/// Tried first, so that of several zones with the same rules a well-known one is chosen.
const FAMILIAR: [Tz; 8] = [
    Tz::Europe__Berlin,
    Tz::Europe__London,
    Tz::Europe__Helsinki,
    Tz::America__New_York,
    Tz::America__Chicago,
    Tz::America__Denver,
    Tz::America__Los_Angeles,
    Tz::Australia__Sydney,
];

#[derive(Clone, Copy)]
pub enum Zone {
    /// An offset from UTC in seconds.
    Fixed(i64),
    Named(Tz),
}

impl Zone {
    pub fn parse(name: &str) -> Result<Self, String> {
        let found =
            parse_offset(name).map(Self::Fixed).or_else(|| name.parse().ok().map(Self::Named));
        found.ok_or_else(|| {
            format!("cannot read the time zone '{name}'; expected one such as Asia/Tokyo or +09:00")
        })
    }

    /// The seconds by which its clock is ahead of UTC at an instant.
    pub fn offset(self, instant: i64) -> i64 {
        match self {
            Self::Fixed(offset) => offset,
            Self::Named(zone) => DateTime::from_timestamp(instant, 0).map_or(0, |moment| {
                zone.offset_from_utc_datetime(&moment.naive_utc()).fix().local_minus_utc().into()
            }),
        }
    }
}

/// The offsets that a column's strings have: by offset and day, the first and last instant.
#[derive(Default)]
pub struct Offsets(HashMap<(i64, i64), [i64; 2]>);

impl Offsets {
    pub fn add(&mut self, instant: i64, offset: i64) {
        let [first, last] = self.0.entry((offset, instant / DAY)).or_insert([instant; 2]);
        (*first, *last) = (instant.min(*first), instant.max(*last));
    }

    /// A zone that explains all the offsets. If there is none, the rows are from many places, and
    /// each keeps its local time.
    pub fn zone(&self) -> Option<String> {
        let &(any, _) = self.0.keys().next()?;
        let fits = |zone: Zone| {
            self.0.iter().all(|(key, ends)| ends.iter().all(|&end| zone.offset(end) == key.0))
        };
        if !fits(Zone::Fixed(any)) {
            let mut zones = FAMILIAR.iter().chain(&TZ_VARIANTS);
            return zones.find(|&&zone| fits(Zone::Named(zone))).map(|zone| zone.name().into());
        }
        let offset = FixedOffset::east_opt(any as i32 / 60 * 60)?;
        Some(if any == 0 { "UTC".into() } else { offset.to_string() })
    }
}
