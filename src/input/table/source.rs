//! A table in memory or in a temporary file, or a stream of batches, as a source of examples.

use std::ops::Range;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::builder::Builder;
use super::columns::{ArrowBatch, Columns};
use super::encoded::{EncodedTable, Replayed};
use super::groups::{Grouper, Unit};
use super::matrix::{Encoded, Matrix};
use super::order::{Fold, MOST_ROWS_AT_ONCE, Shuffled};
use super::partition::{Labels, Partition, RowValues, Values, unequal_lengths};
use super::schema::{Hints, Typing};
use super::{Column, Encoding, Layout};
use crate::error::Place;
use crate::example::{FeatureOptions, Parsed};
use crate::input::order::{Windows, sequence_of_pass};
use crate::input::{Job, Next, Origin, Source};
use crate::simd::WIDTH;
use crate::{Error, Result, random};

/// A job aims for this many features, which a core's cache holds.
const JOB_FEATURES: usize = 1 << 15;
/// A vector of dense columns counts as so many, since it takes far less memory and work.
const FEATURES_PER_VECTOR: usize = 4;
const JOB_ROWS: std::ops::RangeInclusive<usize> = 4..=4096;
/// The size of jobs until one has shown how many features a row has.
const FIRST_JOB_ROWS: usize = 128;

/// Rows as the caller has them.
pub enum Block<'a> {
    Arrow(ArrowBatch),
    /// A matrix, and its number of rows.
    Matrix(Box<dyn Matrix + 'a>, usize),
}

#[derive(Clone, Copy, PartialEq)]
pub enum Access {
    /// All are in memory, and are asked for only once.
    Memory,
    /// There are this many, and any of them can be fetched.
    Stored(u64),
    /// They come only in order.
    Stream,
}

/// Gives the blocks of a table in order.
pub trait Feed<'a>: Send {
    /// Goes back to the first block. A stored table may be asked for only some of its rows.
    fn start(&mut self, only: Option<&[Range<u64>]>) -> Result<()>;
    fn next(&mut self) -> Result<Option<Block<'a>>>;
    fn access(&self) -> Access;
}

impl<'a> Feed<'a> for std::vec::IntoIter<Block<'a>> {
    fn start(&mut self, _: Option<&[Range<u64>]>) -> Result<()> {
        Ok(())
    }

    fn next(&mut self) -> Result<Option<Block<'a>>> {
        Ok(Iterator::next(self))
    }

    fn access(&self) -> Access {
        Access::Memory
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

pub struct TableSource<'a> {
    /// The columns to read. It gains the types of columns as they are seen.
    layout: Layout,
    pub weights: Option<Values>,
    /// For candidates: the group of each row.
    pub groups: Option<Values>,
    /// Whether rows are candidates. Without `groups`, each is then a group of its own.
    pub has_candidates: bool,
    pub shuffle: Option<Shuffle>,
    /// The only rows to give, unless it is a stream.
    pub fold: Option<Fold>,
    /// The only rows to give, if they come in order and without groups.
    pub span: Range<u64>,
    /// Its features, if they have been encoded before under the same layout and options.
    pub encoded: Option<EncodedTable>,
    pub keep_names: bool,
    pub labels_only: bool,
    /// The vectors in a dense row; 0 if all features are written as entries.
    dense_vectors: usize,
    /// Whether each column is a group of its own.
    distinct_groups: bool,
    /// What the strings among the features have shown, and those among the labels and weights.
    typing: [Typing; 2],
    options: FeatureOptions,
    labels: Arc<Labels>,
    /// What is taken off numbers that are labels.
    location: f64,
    feed: Box<dyn Feed<'a> + 'a>,
    /// The partitions with rows still to come; for a table in memory, all.
    partitions: Arc<Vec<Arc<Partition<'a>>>>,
    available: u64,
    /// How the feed ended. An error waits until the rows before it are out.
    end: Option<Result<()>>,
    order: Order,
    /// Those still to come, of a large table that is shuffled or has a fold.
    windows: Option<Windows>,
    grouper: Grouper,
    features_per_row: Arc<AtomicUsize>,
}

impl<'a> TableSource<'a> {
    /// The rows of `feed`, in order and of weight 1.
    pub fn new(
        options: &FeatureOptions,
        layout: Layout,
        labels: Labels,
        location: f64,
        feed: Box<dyn Feed<'a> + 'a>,
    ) -> Self {
        let groups: foldhash::HashSet<_> =
            layout.columns().iter().map(|column| options.group(column.name.as_bytes())).collect();
        Self {
            distinct_groups: groups.len() == layout.columns().len(),
            layout,
            weights: None,
            groups: None,
            has_candidates: false,
            shuffle: None,
            fold: None,
            span: 0..u64::MAX,
            encoded: None,
            keep_names: false,
            labels_only: false,
            dense_vectors: 0,
            typing: Default::default(),
            options: options.clone(),
            labels: Arc::new(labels),
            location,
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

    /// Tells what is known about the spelling of its strings.
    pub fn set_hints(&mut self, hints: Hints) {
        let mut of_labels = hints.clone();
        let is_column =
            |values: &Values, name: &str| matches!(values, Values::Column(own) if own == name);
        let sides = || self.labels.values().iter().chain(&self.weights);
        of_labels.spellings.retain(|name, _| sides().any(|values| is_column(values, name)));
        self.typing = [hints, of_labels].map(Typing::new);
    }

    fn is_in_memory(&self) -> bool {
        self.feed.access() == Access::Memory
    }

    /// Takes one more block from the feed, or notes its end.
    fn pull(&mut self) {
        self.end = match self.feed.next() {
            Ok(Some(block)) => {
                self.observe(&block, self.available);
                self.accept(block).err().map(Err)
            }
            Ok(None) => Some(self.check_lengths()),
            Err(error) => Some(Err(error)),
        };
    }

    /// Takes all blocks. The last may tell how the strings of the first are to be read.
    fn pull_all(&mut self) -> Result<()> {
        let (mut blocks, mut rows) = (Vec::new(), 0);
        while let Some(block) = self.feed.next()? {
            rows += self.observe(&block, rows);
            blocks.push(block);
        }
        blocks.into_iter().try_for_each(|block| self.accept(block))?;
        self.check_lengths()
    }

    /// Gives the number of rows that it has looked at.
    fn observe(&mut self, block: &Block, first_row: u64) -> u64 {
        let Block::Arrow(batch) = block else { return 0 };
        let [features, sides] = &mut self.typing;
        if !self.labels_only {
            features.observe_batch(self.layout.columns(), batch, first_row);
        }
        let labels = self.labels.values().iter().filter(|_| self.labels.are_numbers());
        labels.chain(&self.weights).for_each(|values| values.observe(sides, batch, first_row));
        batch.rows as u64
    }

    fn accept(&mut self, block: Block<'a>) -> Result<()> {
        let (first, dense) = (self.available, self.dense_vectors > 0);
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
        let [typing, of_sides] = &mut self.typing;
        let mut numbers = |values: &Values| timeless(values)?.with_numbers(values, of_sides);
        let are_numbers = self.labels.are_numbers();
        let labels = |values| if are_numbers { numbers(values) } else { timeless(values) };
        let mut partition = Partition {
            labels: self.labels.values().iter().map(labels).collect::<Result<_>>()?,
            weights: self.weights.as_ref().map(numbers).transpose()?,
            groups: self.groups.as_ref().map(side).transpose()?,
            features: match (&mut self.layout, &batch, matrix) {
                _ if self.labels_only => Box::new(()),
                (Layout::Columns(columns), Some(batch), _) => {
                    Box::new(Columns::new(&self.options, columns, typing, batch, first, dense)?)
                }
                (layout @ (Layout::Matrix(_) | Layout::Curves(_)), _, Some(matrix)) => {
                    Box::new(Encoded::new(&self.options, layout.curves().cloned(), matrix, dense))
                }
                // A stream hands over its matrices as one column in the default namespace.
                (layout, Some(batch), _) if batch.column("", 0, first).is_ok() => {
                    let encoding = layout.curves().cloned().map(Encoding::Curves);
                    let column = Column { encoding, ..Column::default() };
                    Box::new(Columns::new(
                        &self.options,
                        &mut [column],
                        typing,
                        batch,
                        first,
                        dense,
                    )?)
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
        if let Some(table) =
            self.encoded.clone().filter(|_| !(self.keep_names || self.labels_only || dense))
        {
            let encoders = partition.features;
            partition.features = Box::new(Replayed { table, first: first as usize, encoders });
        }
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
        if !self.is_in_memory() {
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

    /// The rows of these blocks that are in the fold, one by one.
    fn one_by_one(&self, blocks: Vec<Range<u64>>, sequence: Option<u64>) -> Shuffled {
        match &self.fold {
            Some(fold) => {
                Shuffled::of(blocks.into_iter().flat_map(|own| fold.within(own)), sequence)
            }
            None => Shuffled::of(blocks.into_iter().flatten(), sequence),
        }
    }

    /// Goes on to the next window, if there is one.
    fn open_window(&mut self) -> Result<bool> {
        let Some((mut blocks, sequence)) = self.windows.as_mut().and_then(Iterator::next) else {
            return Ok(false);
        };
        if let Some(fold) = &self.fold {
            blocks.retain(|block| fold.within(block.clone()).next().is_some());
        }
        if !self.is_in_memory() {
            self.partitions = Arc::default();
            self.feed.start(Some(&blocks))?;
            for block in &blocks {
                self.available = block.start;
                while self.available < block.end {
                    let lost = || Error::Internal("a stored table has lost rows".into());
                    let next = self.feed.next()?.ok_or_else(lost)?;
                    self.observe(&next, self.available);
                    self.accept(next)?;
                }
            }
        }
        let in_runs = self.fold.is_none() && self.layout.columns().len() > 2;
        self.order = Order::Rows(match sequence.filter(|_| in_runs) {
            Some(sequence) => Shuffled::in_runs(&blocks, sequence),
            None => self.one_by_one(blocks, sequence),
        });
        Ok(true)
    }

    fn job(&self, units: Vec<Unit>, order: Vec<u16>) -> Job<'a> {
        let (partitions, labels) = (Arc::clone(&self.partitions), Arc::clone(&self.labels));
        let (features_per_row, keep_names) = (Arc::clone(&self.features_per_row), self.keep_names);
        let (grouped, distinct_groups) = (self.groups.is_some(), self.distinct_groups);
        let (location, dense_vectors, has_candidates) =
            (self.location, self.dense_vectors, self.has_candidates);
        Box::new(move || {
            let rows =
                units.iter().map(|unit| unit.rows.end - unit.rows.start).sum::<u64>() as usize;
            let expected = rows * features_per_row.load(Ordering::Relaxed).max(8);
            let mut out = Parsed::new((expected + expected / 4).min(8 * JOB_FEATURES), keep_names);
            (out.dense, out.dense_vectors) =
                (Vec::with_capacity(rows * dense_vectors), dense_vectors);
            (out.distinct_groups, out.location) = (distinct_groups, location);
            let mut builder = Builder::new(&partitions, &labels, out);
            if grouped {
                for Unit { rows, fault } in units {
                    match fault {
                        Some(fault) => builder.out.reject(*fault),
                        None => builder.group(rows),
                    }
                }
            } else if has_candidates {
                units
                    .into_iter()
                    .flat_map(|unit| unit.rows)
                    .for_each(|row| builder.group(row..row + 1));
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
        (self.order, self.grouper) = (Order::Given(self.span.start), Grouper::default());
        let sequence = self.shuffle.map(|Shuffle(seed)| sequence_of_pass(seed, pass));
        let access = self.feed.access();
        if access == Access::Memory {
            // A table that is wrong as a whole is refused before any of it is learned.
            if self.end.replace(Ok(())).is_none() {
                self.pull_all()?;
            }
        } else {
            self.feed.start(None)?;
            self.grouper.bounded = true;
            (self.partitions, self.available, self.end) = (Arc::default(), 0, None);
        }
        if access == Access::Stream || (sequence.is_none() && self.fold.is_none()) {
            return Ok(());
        }
        let rows = if let Access::Stored(rows) = access { rows } else { self.available };
        self.order = if self.groups.is_some() {
            let mut groups = self.given_units(0, u64::MAX)?;
            self.end.replace(Ok(())).transpose()?;
            if let Some(fold) = &self.fold {
                groups
                    .retain(|own| fold.within(own.rows.start..own.rows.start + 1).next().is_some());
            }
            match sequence {
                Some(sequence) => random::shuffle(&mut groups, sequence),
                None => groups.reverse(),
            }
            Order::Groups(groups)
        } else if rows <= MOST_ROWS_AT_ONCE && access == Access::Memory {
            Order::Rows(self.one_by_one(std::iter::once(0..rows).collect(), sequence))
        } else {
            self.windows = Some(Windows::new(rows, self.layout.cells(), sequence));
            Order::Rows(Shuffled::default())
        };
        Ok(())
    }

    fn next(&mut self) -> Result<Next<'a>> {
        let dense = self.dense_vectors * FEATURES_PER_VECTOR;
        let mut wanted = match self.features_per_row.load(Ordering::Relaxed) + dense {
            0 => FIRST_JOB_ROWS,
            features => (JOB_FEATURES / features).clamp(*JOB_ROWS.start(), *JOB_ROWS.end()),
        };
        if self.is_in_memory() {
            // Even a small table comes in several jobs, so that its steps overlap.
            wanted = wanted.min(FIRST_JOB_ROWS.max(self.available as usize / 4));
        }
        let mut order = Vec::new();
        let units = match &mut self.order {
            &mut Order::Given(first) => {
                self.given_units(first, self.span.end.saturating_sub(first).min(wanted as u64))?
            }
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
        if self.open_window()? { Ok(Next::Later) } else { Ok(Next::End) }
    }

    fn origin(&self) -> Origin {
        Origin::Table(self.labels.values().first().map_or("y", Values::name).into())
    }

    fn layout(&self) -> Option<&Layout> {
        Some(&self.layout)
    }

    fn write_dense_rows(&mut self) {
        // Dense columns have no names.
        if !self.keep_names {
            self.dense_vectors = self.layout.dense_hashes(&self.options).0.len().div_ceil(WIDTH);
        }
    }

    fn needs_calling_thread(&self) -> bool {
        !self.is_in_memory()
    }

    fn useful_threads(&self) -> usize {
        if self.is_in_memory() {
            (self.available as usize).div_ceil(2 * FIRST_JOB_ROWS)
        } else {
            usize::MAX
        }
    }
}
