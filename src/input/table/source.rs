//! A table in memory, or a stream of batches, as a source of examples.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::builder::Builder;
use super::columns::{ArrowBatch, Columns};
use super::groups::{Grouper, Unit};
use super::matrix::{Encoded, Matrix};
use super::order::{Fold, Shuffled};
use super::partition::{Labels, Partition, RowValues, Values, unequal_lengths};
use super::{Column, Encoding, Layout};
use crate::error::Place;
use crate::example::{FeatureOptions, Parsed};
use crate::input::{Job, Next, Origin, Source};
use crate::{Error, Result, random};

/// A job aims for this many features, which a core's cache holds.
const JOB_FEATURES: usize = 1 << 15;
const JOB_ROWS: std::ops::RangeInclusive<usize> = 4..=4096;
/// The size of jobs until one has shown how many features a row has.
const FIRST_JOB_ROWS: usize = 128;

/// A stream is shuffled within windows of so many rows; of fewer if it would pass so many cells.
const WINDOW_ROWS: std::ops::RangeInclusive<usize> = 1 << 12..=1 << 16;
const WINDOW_CELLS: usize = 1 << 23;

/// Rows as the caller has them.
pub enum Block<'a> {
    /// Named columns.
    Arrow(ArrowBatch),
    /// A matrix, and its number of rows.
    Matrix(Box<dyn Matrix + 'a>, usize),
}

/// Gives the blocks of a table in order.
pub trait Feed<'a>: Send {
    /// Goes back to the first block, for pass number `pass`.
    fn start(&mut self, pass: u32) -> Result<()>;
    /// The next block.
    fn next(&mut self) -> Result<Option<Block<'a>>>;
    /// Whether all blocks are in memory. They are then asked for only once.
    fn is_in_memory(&self) -> bool;
}

impl<'a> Feed<'a> for std::vec::IntoIter<Block<'a>> {
    fn start(&mut self, _: u32) -> Result<()> {
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Block<'a>>> {
        Ok(Iterator::next(self))
    }

    fn is_in_memory(&self) -> bool {
        true
    }
}

/// The seed with which a table is shuffled anew for each pass.
#[derive(Clone, Copy)]
pub struct Shuffle(pub u64);

enum Order {
    /// As the rows come, from this one on.
    Given(u64),
    Rows(Shuffled),
    Groups(Vec<Unit>),
}

/// A table with its labels.
pub struct TableSource<'a> {
    /// The columns to read. It gains the types of columns as they are seen.
    layout: Layout,
    /// A weight per row.
    pub weights: Option<Values>,
    /// For candidates: the group of each row.
    pub groups: Option<Values>,
    /// Whether to shuffle.
    pub shuffle: Option<Shuffle>,
    /// The only rows to give, of a table in memory.
    pub fold: Option<Fold>,
    /// Whether features keep their names.
    pub keep_names: bool,
    /// Whether features are left out.
    pub labels_only: bool,
    /// Whether each column is a group of its own.
    distinct_groups: bool,
    options: FeatureOptions,
    labels: Arc<Labels>,
    feed: Box<dyn Feed<'a> + 'a>,
    /// The partitions with rows still to come; for a table in memory, all.
    partitions: Arc<Vec<Arc<Partition<'a>>>>,
    available: u64,
    /// How the feed ended. An error waits until the rows before it are out.
    end: Option<Result<()>>,
    order: Order,
    /// For a shuffled stream: the seed of the pass, and the first row after the present window.
    windows: Option<(u64, u64)>,
    grouper: Grouper,
    features_per_row: Arc<AtomicUsize>,
}

impl<'a> TableSource<'a> {
    /// The rows of `feed`, in order and of weight 1.
    pub fn new(
        options: &FeatureOptions,
        layout: Layout,
        labels: Labels,
        feed: Box<dyn Feed<'a> + 'a>,
    ) -> Self {
        let groups: foldhash::HashSet<_> =
            layout.columns().iter().map(|column| options.group(column.name.as_bytes())).collect();
        Self {
            distinct_groups: groups.len() == layout.columns().len(),
            layout,
            weights: None,
            groups: None,
            shuffle: None,
            fold: None,
            keep_names: false,
            labels_only: false,
            options: options.clone(),
            labels: Arc::new(labels),
            feed,
            partitions: Arc::default(),
            available: 0,
            end: None,
            order: Order::Given(0),
            windows: None,
            grouper: Grouper::default(),
            features_per_row: Arc::default(),
        }
    }

    /// Takes one more block from the feed, or notes its end.
    fn pull(&mut self) {
        self.end = match self.feed.next() {
            Ok(Some(block)) => self.accept(block).err().map(Err),
            Ok(None) => Some(self.check_lengths()),
            Err(error) => Some(Err(error)),
        };
    }

    fn accept(&mut self, block: Block<'a>) -> Result<()> {
        let first = self.available;
        let (batch, matrix, count) = match block {
            Block::Arrow(batch) => {
                let count = batch.rows;
                (Some(batch), None, count)
            }
            Block::Matrix(matrix, count) => (None, Some(matrix), count),
        };
        let rows = first..first + count as u64;
        let side = |values: &Values| RowValues::new(values, batch.as_ref(), &rows);
        let timeless = |values: &Values| side(values)?.without_times();
        let partition = Partition {
            labels: self.labels.values().iter().map(timeless).collect::<Result<_>>()?,
            weights: self.weights.as_ref().map(timeless).transpose()?,
            groups: self.groups.as_ref().map(side).transpose()?,
            features: match (&mut self.layout, &batch, matrix) {
                _ if self.labels_only => Box::new(()),
                (Layout::Columns(columns), Some(batch), _) => {
                    Box::new(Columns::new(&self.options, columns, batch, first)?)
                }
                (layout @ (Layout::Matrix(_) | Layout::Curves(_)), _, Some(matrix)) => {
                    Box::new(Encoded::new(&self.options, layout.curves().cloned(), matrix))
                }
                // A stream hands over its matrices as one column in the default namespace.
                (layout, Some(batch), _) if batch.column("", 0, first).is_ok() => {
                    let encoding = layout.curves().cloned().map(Encoding::Curves);
                    let column = Column { encoding, ..Column::default() };
                    Box::new(Columns::new(&self.options, &mut [column], batch, first)?)
                }
                _ => {
                    return Err(Error::data(
                        Place::default(),
                        "a model reads either named columns or arrays, as it was trained",
                    ));
                }
            },
            rows,
        };
        self.available = partition.rows.end;
        if count > 0 {
            Arc::make_mut(&mut self.partitions).push(Arc::new(partition));
        }
        Ok(())
    }

    fn check_lengths(&self) -> Result<()> {
        self.labels.values().iter().chain(&self.weights).chain(&self.groups).try_for_each(
            |values| match values {
                Values::Array(name, array) if array.len() as u64 != self.available => {
                    Err(unequal_lengths(name, array.len() as u64, self.available.to_string()))
                }
                _ => Ok(()),
            },
        )
    }

    /// Up to about `wanted` rows from `first` on, in the order given.
    fn given_units(&mut self, first: u64, wanted: u64) -> Result<Vec<Unit>> {
        if !self.feed.is_in_memory() {
            Arc::make_mut(&mut self.partitions).retain(|partition| partition.rows.end > first);
        }
        let (mut units, mut next) = (Vec::new(), first);
        while next - first < wanted {
            let unit = match (&self.groups, &self.end) {
                // After an error the last group may be incomplete.
                (Some(_), end) => self
                    .grouper
                    .next(&self.partitions, next, self.available, matches!(end, Some(Ok(()))))
                    .unwrap_or_else(|error| {
                        (self.end, self.available) = (Some(Err(error)), next);
                        None
                    }),
                (None, _) => (next < self.available)
                    .then(|| Unit { rows: next..self.available.min(first + wanted), fault: None }),
            };
            match unit {
                Some(unit) => {
                    next = unit.rows.end;
                    units.push(unit);
                }
                None if self.end.is_none() => self.pull(),
                None => break,
            }
        }
        self.order = Order::Given(next);
        if let (true, Some(Err(_))) = (units.is_empty(), &self.end) {
            self.end.replace(Ok(())).transpose()?;
        }
        Ok(units)
    }

    /// Goes on to the next window of a shuffled stream, if there is one.
    fn open_window(&mut self) -> Result<bool> {
        let Some((seed, first)) = self.windows else { return Ok(false) };
        let rows = (WINDOW_CELLS / self.layout.width().max(1))
            .clamp(*WINDOW_ROWS.start(), *WINDOW_ROWS.end());
        let mut units = self.given_units(first, rows as u64)?;
        let Some(end) = units.last().map(|unit| unit.rows.end) else { return Ok(false) };
        let sequence = random::sequence(seed, first);
        self.order = if self.groups.is_some() {
            random::shuffle(&mut units, sequence);
            Order::Groups(units)
        } else {
            Order::Rows(Shuffled::of(first..end, Some(sequence)))
        };
        self.windows = Some((seed, end));
        Ok(true)
    }

    fn job(&self, units: Vec<Unit>, order: Vec<u16>) -> Job<'a> {
        let (partitions, labels) = (Arc::clone(&self.partitions), Arc::clone(&self.labels));
        let (features_per_row, keep_names) = (Arc::clone(&self.features_per_row), self.keep_names);
        let (grouped, distinct_groups) = (self.groups.is_some(), self.distinct_groups);
        Box::new(move || {
            let rows =
                units.iter().map(|unit| unit.rows.end - unit.rows.start).sum::<u64>() as usize;
            let expected = rows * features_per_row.load(Ordering::Relaxed).max(8);
            let mut out = Parsed::new((expected + expected / 4).min(8 * JOB_FEATURES), keep_names);
            out.distinct_groups = distinct_groups;
            let mut builder = Builder::new(&partitions, &labels, out);
            if grouped {
                for Unit { rows, fault } in units {
                    match fault {
                        Some(fault) => builder.out.reject(*fault),
                        None => builder.group(rows),
                    }
                }
            } else {
                builder.rows(units.into_iter().map(|unit| unit.rows), &order);
            }
            features_per_row.store(1 + builder.out.hashes.len() / rows, Ordering::Relaxed);
            Ok(builder.out)
        })
    }
}

impl<'a> Source<'a> for TableSource<'a> {
    fn start(&mut self, pass: u32) -> Result<()> {
        self.feed.start(pass)?;
        (self.order, self.grouper) = (Order::Given(0), Grouper::default());
        // The top bit keeps these draws apart from those of Costing.
        let sequence =
            self.shuffle.map(|Shuffle(seed)| random::sequence(seed, 1 << 63 | u64::from(pass)));
        if !self.feed.is_in_memory() {
            self.windows = sequence.map(|seed| (seed, 0));
            if self.windows.is_some() {
                self.order = Order::Groups(Vec::new());
            }
            self.grouper.bounded = true;
            (self.partitions, self.available, self.end) = (Arc::default(), 0, None);
            return Ok(());
        }
        // A table that is wrong as a whole is refused before any of it is learned.
        while self.end.is_none() {
            self.pull();
        }
        self.end.replace(Ok(())).transpose()?;
        self.order = match (sequence, self.fold) {
            (None, None) => Order::Given(0),
            (_, fold) if self.groups.is_some() => {
                let mut groups = self.given_units(0, u64::MAX)?;
                self.end.replace(Ok(())).transpose()?;
                groups.retain(|group| fold.is_none_or(|fold| fold.has(group.rows.start)));
                match sequence {
                    Some(sequence) => random::shuffle(&mut groups, sequence),
                    None => groups.reverse(),
                }
                Order::Groups(groups)
            }
            (_, Some(fold)) => Order::Rows(Shuffled::of(
                (0..self.available).filter(|&row| fold.has(row)),
                sequence,
            )),
            (Some(sequence), None) => {
                Order::Rows(Shuffled::new(self.available, self.layout.columns().len(), sequence)?)
            }
        };
        Ok(())
    }

    fn next(&mut self) -> Result<Next<'a>> {
        let mut wanted = match self.features_per_row.load(Ordering::Relaxed) {
            0 => FIRST_JOB_ROWS,
            features => (JOB_FEATURES / features).clamp(*JOB_ROWS.start(), *JOB_ROWS.end()),
        };
        if self.feed.is_in_memory() {
            // Even a small table comes in several jobs, so that its steps overlap.
            wanted = wanted.min(FIRST_JOB_ROWS.max(self.available as usize / 4));
        }
        let mut order = Vec::new();
        let units = match &mut self.order {
            &mut Order::Given(first) => self.given_units(first, wanted as u64)?,
            Order::Rows(rows) => {
                let runs;
                (runs, order) = rows.next(wanted);
                runs.into_iter().map(|rows| Unit { rows, fault: None }).collect()
            }
            Order::Groups(groups) => {
                groups.drain(groups.len().saturating_sub(wanted.div_ceil(8))..).rev().collect()
            }
        };
        if !units.is_empty() {
            return Ok(Next::Job(self.job(units, order)));
        }
        if self.open_window()? { self.next() } else { Ok(Next::End) }
    }

    fn origin(&self) -> Origin {
        Origin::Table(self.labels.values().first().map_or("y", Values::name).into())
    }

    fn layout(&self) -> Option<&Layout> {
        Some(&self.layout)
    }

    fn needs_calling_thread(&self) -> bool {
        !self.feed.is_in_memory()
    }

    fn useful_threads(&self) -> usize {
        if self.feed.is_in_memory() {
            (self.available as usize).div_ceil(2 * FIRST_JOB_ROWS)
        } else {
            usize::MAX
        }
    }
}
