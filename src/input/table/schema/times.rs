//! Dates and times as people write them: `2024-12-31T10:00Z`, `31.12.24`, `Nov 2, 2024 5:30 PM`.

use chrono::{Month, NaiveDate};

use super::Order;

pub const DAY: i64 = 86_400;
/// As in POSIX, a year of two digits is from 1969 to 2068.
const FIRST_SHORT_YEAR: u32 = 69;
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// The abbreviations that have only one meaning, with their hours ahead of UTC.
const ZONES: [(&str, i64); 10] = [
    ("est", -5),
    ("edt", -4),
    ("cdt", -5),
    ("mst", -7),
    ("mdt", -6),
    ("pst", -8),
    ("pdt", -7),
    ("cet", 1),
    ("cest", 2),
    ("jst", 9),
];

/// A date, a time of day, or both.
#[derive(Clone, Copy, Default)]
pub struct ParsedTime {
    pub date: Option<Date>,
    /// Since midnight.
    pub seconds: i64,
    pub nanoseconds: u32,
    /// Its offset from UTC in seconds, if it has one.
    pub offset: Option<i64>,
}

#[derive(Clone, Copy)]
pub enum Date {
    /// Days since 1970.
    Known(i64),
    /// Three numbers as they are written, of which any may be the day.
    Unordered([Part; 3]),
}

/// A run of digits.
#[derive(Clone, Copy)]
pub struct Part {
    pub value: u32,
    digits: usize,
}

impl Part {
    fn year(self) -> Option<u32> {
        match self.digits {
            2 => Some(self.value + if self.value < FIRST_SHORT_YEAR { 2000 } else { 1900 }),
            4 => Some(self.value),
            _ => None,
        }
    }

    fn short(self) -> Option<u32> {
        (self.digits <= 2).then_some(self.value)
    }
}

fn days(year: u32, month: u32, day: u32) -> Option<i64> {
    NaiveDate::from_ymd_opt(year as i32, month, day).map(|date| date.to_epoch_days().into())
}

/// The days since 1970 of a date such as 20241231.
pub fn compact_days(number: u32) -> Option<i64> {
    days(Some(number / 10_000).filter(|year| *year >= 1000)?, number / 100 % 100, number % 100)
}

impl Date {
    /// The days since 1970, if it is a valid date in this order.
    pub fn days(self, order: Order) -> Option<i64> {
        match (self, order) {
            (Self::Known(days), _) => Some(days),
            (Self::Unordered([day, month, year]), Order::Dmy)
            | (Self::Unordered([month, day, year]), Order::Mdy)
            | (Self::Unordered([year, month, day]), Order::Ymd) => {
                days(year.year()?, month.short()?, day.short()?)
            }
        }
    }
}

impl ParsedTime {
    pub fn parse(text: &str) -> Option<Self> {
        if text.contains('年') {
            return Self::parse(text.replace(['年', '月'], "-").replace('日', " ").trim_end());
        }
        Self::in_usual_order(text).or_else(|| Self::with_year_last(text))
    }

    /// As Unix and Twitter write it: `Wed Mar 20 10:00:00 +0000 2024`.
    fn with_year_last(text: &str) -> Option<Self> {
        let mut rest = Cursor(text.as_bytes());
        rest.name(WEEKDAYS)?;
        let (month, day) = (rest.month()?, rest.part()?.short()?);
        rest.skip(b" ");
        let (seconds, nanoseconds) = rest.clock()?;
        let offset = rest.offset();
        rest.skip(b" ");
        let date = Some(Date::Known(days(rest.part()?.year()?, month, day)?));
        rest.0.is_empty().then_some(Self { date, seconds, nanoseconds, offset })
    }

    fn in_usual_order(text: &str) -> Option<Self> {
        let (mut rest, mut written) = (Cursor(text.as_bytes()), Self::default());
        if text.as_bytes().iter().take(3).all(|&own| own != b':') {
            written.date = Some(rest.date()?);
            if rest.0.is_empty() {
                return Some(written);
            }
            rest.skip(b" ,T_:").then_some(())?;
        }
        (written.seconds, written.nanoseconds) = rest.clock()?;
        rest.skip(b" ");
        if !rest.0.is_empty() && written.date.is_some() {
            written.offset = Some(rest.offset()?);
        }
        rest.0.is_empty().then_some(written)
    }
}

/// The seconds of a duration as pandas or Python write it, `3 days 08:29:04`, or as `P3DT8H29M4S`.
pub fn duration(text: &str) -> Option<f64> {
    if let Some(mut rest) = text.strip_prefix('P') {
        let mut seconds = 0.0;
        for (letter, unit) in [("DT", DAY), ("H", 3600), ("M", 60), ("S", 1)] {
            let amount;
            (amount, rest) = rest.split_once(letter)?;
            seconds += amount.parse::<f64>().ok()? * unit as f64;
        }
        return rest.is_empty().then_some(seconds);
    }
    let (days, clock) = text.split_once(" day")?;
    let mut rest = Cursor(clock.as_bytes());
    rest.skip(b"s, +");
    let (seconds, nanoseconds) = rest.clock().filter(|_| rest.0.is_empty())?;
    let days = i64::from(days.parse::<i32>().ok()?);
    Some((days * DAY + seconds) as f64 + f64::from(nanoseconds) / 1e9)
}

/// The seconds ahead of UTC of a zone that is written as `Z` or `+09:00`.
pub fn parse_offset(text: &str) -> Option<i64> {
    let mut rest = Cursor(text.as_bytes());
    rest.offset().filter(|_| rest.0.is_empty())
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    fn take_while(&mut self, fits: impl Fn(&u8) -> bool) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(self.0.iter().take_while(|own| fits(own)).count());
        taken
    }

    fn skip(&mut self, any_of: &[u8]) -> bool {
        !self.take_while(|own| any_of.contains(own)).is_empty()
    }

    /// Consumes one of these words, in any letter case, and returns its index.
    fn word(&mut self, words: &[&str]) -> Option<usize> {
        let starts = |word: &&str| {
            self.0.get(..word.len()).is_some_and(|own| own.eq_ignore_ascii_case(word.as_bytes()))
        };
        let at = words.iter().position(starts)?;
        self.0 = &self.0[words[at].len()..];
        Some(at)
    }

    fn part(&mut self) -> Option<Part> {
        let digits = self.take_while(u8::is_ascii_digit);
        (1..=8).contains(&digits.len()).then(|| Part {
            value: digits.iter().fold(0, |value, digit| 10 * value + u32::from(digit - b'0')),
            digits: digits.len(),
        })
    }

    /// Consumes a name, or three or more of its first letters, and returns its number from 1.
    fn name(&mut self, names: impl IntoIterator<Item = &'static str>) -> Option<u32> {
        let mut rest = *self;
        let found = Some(rest.take_while(u8::is_ascii_alphabetic)).filter(|own| own.len() >= 3)?;
        let starts = |name: &str| {
            name.as_bytes().get(..found.len()).is_some_and(|own| own.eq_ignore_ascii_case(found))
        };
        let at = names.into_iter().position(starts)?;
        rest.skip(b" .,-/");
        *self = rest;
        Some(at as u32 + 1)
    }

    fn month(&mut self) -> Option<u32> {
        self.name((1..=12).flat_map(Month::try_from).map(|month| month.name()))
    }

    fn date(&mut self) -> Option<Date> {
        const ORDINALS: [&str; 4] = ["st", "nd", "rd", "th"];
        self.name(WEEKDAYS);
        if let Some(month) = self.month() {
            let day = self.part()?.short()?;
            self.word(&ORDINALS);
            self.skip(b" ,-/");
            return days(self.part()?.year()?, month, day).map(Date::Known);
        }
        let first = self.part()?;
        if first.digits == 8 {
            return compact_days(first.value).map(Date::Known);
        }
        self.word(&ORDINALS);
        let separator = self.take_while(|own| b" .-/".contains(own));
        if let Some(month) = self.month() {
            let last = self.part()?;
            let (day, year) = if first.digits == 4 { (last, first) } else { (first, last) };
            return days(year.year()?, month, day.short()?).map(Date::Known);
        }
        let second = self.part().filter(|_| matches!(separator, b"." | b"-" | b"/" | b". "))?;
        self.0 = self.0.strip_prefix(separator)?;
        let date = Date::Unordered([first, second, self.part()?]);
        if first.digits == 4 {
            return date.days(Order::Ymd).map(Date::Known);
        }
        [Order::Dmy, Order::Mdy, Order::Ymd].iter().find_map(|&own| date.days(own)).map(|_| date)
    }

    /// Consumes a colon and two digits.
    fn minutes_or_seconds(&mut self) -> Option<u32> {
        let mut rest = Self(self.0.strip_prefix(b":")?);
        let part = rest.part().filter(|part| part.digits == 2)?;
        *self = rest;
        Some(part.value)
    }

    fn clock(&mut self) -> Option<(i64, u32)> {
        let first = self.part()?;
        let (mut hour, minute, second) = match first.digits {
            6 => (first.value / 10_000, first.value / 100 % 100, first.value % 100),
            _ => {
                (first.short()?, self.minutes_or_seconds()?, self.minutes_or_seconds().unwrap_or(0))
            }
        };
        let mut nanoseconds = 0;
        if self.word(&[".", ","]).is_some() {
            let digits = self.take_while(u8::is_ascii_digit).iter().chain(&[b'0'; 9]).take(9);
            nanoseconds = digits.fold(0, |value, digit| 10 * value + u32::from(digit - b'0'));
        }
        self.word(&[" ", "\u{202f}"]);
        if let Some(half) = self.word(&["am", "pm", "a.m.", "p.m."]) {
            hour = Some(hour).filter(|hour| *hour <= 12)? % 12 + 12 * (half as u32 % 2);
        }
        // A leap second is the 60th, and a day may end at 24:00.
        let seconds = i64::from(3600 * hour + 60 * minute + second);
        (minute < 60 && second <= 60 && seconds <= DAY).then_some((seconds, nanoseconds))
    }

    fn offset(&mut self) -> Option<i64> {
        if let Some(at) = self.word(&ZONES.map(|zone| zone.0)) {
            return Some(3600 * ZONES[at].1);
        }
        let is_named = self.word(&["z", "utc", "gmt"]).is_some();
        let Some(sign) = self.word(&["+", "-"]) else { return is_named.then_some(0) };
        let first = self.part()?;
        let (hours, minutes) = match first.digits {
            4 => (first.value / 100, first.value % 100),
            _ => (first.short()?, self.minutes_or_seconds().unwrap_or(0)),
        };
        let seconds =
            i64::from(3600 * hours + 60 * minutes + self.minutes_or_seconds().unwrap_or(0));
        (minutes < 60 && seconds < DAY).then_some([seconds, -seconds][sign])
    }
}
