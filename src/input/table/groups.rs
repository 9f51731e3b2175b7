//! Finding the groups of candidates among a table's rows.

use std::hash::BuildHasher;
use std::ops::Range;
use std::sync::Arc;

use foldhash::HashSet;
use foldhash::quality::FixedState;

use super::cells::Cell;
use super::partition::{Partition, RowValues, partition_of};
use crate::error::Place;
use crate::example::Fault;
use crate::{Error, Result, limits};

/// To notice a group that recurs, a stream remembers this many, so its memory stays bounded.
const REMEMBERED: usize = 1 << 19;

/// Consecutive rows: one group of candidates, or ordinary rows that are an example each.
#[derive(Clone)]
pub struct Unit {
    pub rows: Range<u64>,
    pub fault: Option<Box<Fault>>,
}

/// Splits rows into groups, as it reads the group column in order.
#[derive(Default)]
pub struct Grouper {
    /// The rows before this one are known to belong to the current group or an earlier one.
    scanned: u64,
    /// Fingerprints of the groups so far.
    seen: HashSet<u64>,
    pub bounded: bool,
}

fn group_column<'p>(partitions: &'p [Arc<Partition>], row: u64) -> &'p RowValues {
    partition_of(partitions, row).groups.as_ref().expect("a grouped table has groups")
}

impl Grouper {
    /// The group that starts at row `first`, or `None` if it may go on past the rows at hand.
    pub fn next(
        &mut self,
        partitions: &[Arc<Partition>],
        first: u64,
        available: u64,
        ended: bool,
    ) -> Result<Option<Unit>> {
        if first == available {
            return Ok(None);
        }
        let groups = group_column(partitions, first);
        let key = groups.get(first);
        let mut rows = self.scanned.max(first + 1)..available;
        self.scanned = rows
            .find(|&row| !key.same_as(&group_column(partitions, row).get(row)))
            .unwrap_or(available);
        if self.scanned - first > limits::CANDIDATES as u64 {
            let cause = format!("the group has more rows than the limit of {}", limits::CANDIDATES);
            return Err(Error::data(Place::in_column(&groups.name, Some(first)), cause));
        }
        if self.scanned == available && !ended {
            return Ok(None);
        }
        if self.bounded && self.seen.len() == REMEMBERED {
            self.seen.clear();
        }
        let hasher = FixedState::default();
        let fingerprint = match key {
            Cell::Text(text) => Some(hasher.hash_one(text)),
            Cell::Boolean(value) => Some(hasher.hash_one(value)),
            Cell::Integer(value) => Some(hasher.hash_one(value)),
            Cell::Float(value) if value.fract() == 0.0 => Some(hasher.hash_one(value as i128)),
            Cell::Float(value) => Some(hasher.hash_one(value.to_bits())),
            _ => None,
        };
        let cause = match fingerprint.map(|fingerprint| self.seen.insert(fingerprint)) {
            Some(true) => None,
            Some(false) => Some(format!(
                "group {} has occurred before; expected the rows of a group to be adjacent, so sort by this column",
                key.describe()
            )),
            None => Some(key.unexpected("a string or number that names the group")),
        };
        Ok(Some(Unit {
            rows: first..self.scanned,
            fault: cause.map(|cause| Box::new(groups.fault(first, cause))),
        }))
    }
}
