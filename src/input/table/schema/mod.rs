//! The type of each column, and reading any cell as that type.
//!
//! Files and JSON hold numbers and dates as strings. In training, [`Typing`] finds out from a whole
//! column what its strings are, and how they are spelled. From then on a [`Cast`] reads each cell
//! as that type, whatever it arrives in.

mod arrays;
mod cast;
mod classes;
mod evidence;
mod numbers;
mod times;
mod typing;
mod words;
mod zones;

use serde::{Deserialize, Serialize};

pub use arrays::cast_batch;
pub use cast::Cast;
pub use classes::ClassCast;
pub use numbers::unmistakable;
pub use typing::{Hints, Typing};
pub use words::{canonical, composed};

/// How a column's values are written as strings. The default reads `1234.5` and ISO dates.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Spelling {
    /// The decimal mark, if the numbers are not plain.
    pub decimal: Option<Mark>,
    /// Whether the other mark is known to separate thousands, which decides `1.400` and `1,400`.
    pub has_thousands: bool,
    /// The currency, percent sign or unit beside the numbers. It is not part of their value.
    pub unit: Option<String>,
    /// The order of the parts in a date such as `01/02/24`.
    pub order: Option<Order>,
    /// Whether times such as `10:00+02:00` are converted to UTC, if the column has no zone.
    pub offsets_to_utc: bool,
    /// In a column of text, how the cells that are numbers look, if it has any.
    pub codes: Option<Codes>,
}

impl Spelling {
    pub(super) fn validate(&self) -> Result<(), String> {
        let is_too_wide =
            matches!(self.codes, Some(Codes::Padded(digits)) if digits > Codes::MOST_PADDED);
        if is_too_wide { Err("its codes are padded beyond the limit".into()) } else { Ok(()) }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Mark {
    /// As in `1,234.5`.
    #[serde(rename = ".")]
    Point,
    /// As in `1.234,5`.
    #[serde(rename = ",")]
    Comma,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Order {
    /// `31/12/24`.
    Dmy,
    /// `12/31/24`.
    Mdy,
    /// `24/12/31`.
    Ymd,
}

/// How whole numbers are written in a column of text.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Codes {
    /// Without leading zeros.
    Plain,
    /// With leading zeros up to this many digits, so `1234` can only mean `01234`.
    Padded(u32),
    /// With leading zeros and of several lengths, so `7` may have been `07` or `007`.
    Ragged,
}

impl Codes {
    /// Longer codes count as ragged.
    const MOST_PADDED: u32 = 64;
}
