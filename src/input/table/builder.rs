//! Turning rows into examples.

use std::ops::Range;
use std::sync::Arc;

use super::cells::Cell;
use super::encoders::{NOT_UTF8, Single, Tokenizer};
use super::partition::{Labels, Partition, Row, RowValues, partition_of};
use super::schema::ClassCast;
use crate::example::{ClassKind, ClassName, Fault, Parsed};

const STRIP_ROWS: u64 = 128;

/// A row's partition and number, and the start and count of its singles.
type Prepared<'p, 'a> = (&'p Partition<'a>, u64, usize, usize);

pub struct Builder<'p, 'a> {
    partitions: &'p [Arc<Partition<'a>>],
    labels: &'p Labels,
    /// For costs and indicators, each class's value in [`Parsed::classes`].
    codes: Vec<i64>,
    tokenizer: Tokenizer,
    pub out: Parsed,
}

impl<'p, 'a> Builder<'p, 'a> {
    pub fn new(partitions: &'p [Arc<Partition<'a>>], labels: &'p Labels, mut out: Parsed) -> Self {
        let classes = match labels {
            Labels::Costs(classes, _) | Labels::Indicators(classes, _) => &classes[..],
            _ => &[],
        };
        out.class_kind = classes.first().map_or(ClassKind::Integer, ClassName::kind);
        out.all_labelled = matches!(labels, Labels::Sets(..) | Labels::Indicators(..));
        let code = |class: &ClassName| match class {
            ClassName::Boolean(value) => i64::from(*value),
            ClassName::Integer(value) => *value,
            ClassName::Text(text) => out.text_class(text.as_bytes()),
        };
        Self {
            partitions,
            labels,
            codes: classes.iter().map(code).collect(),
            tokenizer: Tokenizer::default(),
            out,
        }
    }

    /// An example for each row of `runs`, permuted by `order` unless that is empty. It must be the
    /// first call.
    pub fn rows(&mut self, runs: impl Iterator<Item = Range<u64>>, order: &[u16]) {
        let (mut singles, mut rows) = (Vec::new(), Vec::new());
        for mut run in runs {
            while !run.is_empty() {
                let partition = partition_of(self.partitions, run.start);
                // Encode a strip of rows column by column; its features fit the first-level cache.
                let strip = run.start..run.end.min(partition.rows.end).min(run.start + STRIP_ROWS);
                let first = (strip.start - partition.rows.start) as usize;
                let (count, before) = ((strip.end - strip.start) as usize, singles.len());
                if self.out.names.is_none() && count > 1 {
                    partition.features.prepare(first..first + count, &mut singles);
                }
                let width = (singles.len() - before) / count;
                for (nth, row) in strip.clone().enumerate() {
                    rows.push((partition, row, before + nth * width, width));
                }
                run.start = strip.end;
            }
        }
        if !order.is_empty() {
            rows = order.iter().map(|&at| rows[usize::from(at)]).collect();
        }
        if self.all_at_once(&rows, &singles) {
            return;
        }
        for nth in 0..rows.len() {
            // Scattered rows would miss the cache at every cell. Prefetch the offsets 6 rows ahead,
            // and the text that they point to 3 rows ahead.
            for (ahead, early) in [(6, true), (3, false)] {
                if let Some(&(partition, row, _, 0)) =
                    rows.get(nth + ahead).filter(|_| singles.is_empty())
                {
                    partition.features.prefetch((row - partition.rows.start) as usize, early);
                }
            }
            let (partition, row, start, width) = rows[nth];
            let built = self
                .label(partition, row)
                .and_then(|()| self.line(partition, row, false, &singles[start..start + width]));
            self.end_example(built, partition, row);
        }
    }

    /// The fast path for rows in which every cell is one feature, as in logs: each of the lists of
    /// [`Parsed`] is filled in one loop. Tells whether it applied.
    fn all_at_once(&mut self, rows: &[Prepared], singles: &[Single]) -> bool {
        let Some(groups) = rows.first().map(|row| row.0.features.groups()) else { return false };
        let partitions = rows.chunk_by(|a, b| std::ptr::eq(a.0, b.0));
        if groups.is_empty()
            || singles.len() != rows.len() * groups.len()
            || !Single::are_features(singles)
            || !partitions.into_iter().all(|own| own[0].0.features.groups() == groups)
        {
            return false;
        }
        let before = self.out.clone();
        for &(partition, row, ..) in rows {
            let Ok(weight) = self.label(partition, row).and_then(|()| weight_of(partition, row))
            else {
                self.out = before;
                return false;
            };
            let out = &mut self.out;
            out.runs.push(out.runs.end() + groups.len());
            out.tags.push(&[]);
            out.end_example(row, weight, 0.0);
        }
        let out = &mut self.out;
        let ordered: Vec<_>;
        let singles = if rows.is_sorted_by_key(|row| row.2) {
            singles
        } else {
            let each: Vec<_> =
                rows.iter().map(|&(.., start, width)| &singles[start..][..width]).collect();
            ordered = each.concat();
            &ordered
        };
        out.features.push_singles(singles.len());
        out.groups = groups.repeat(rows.len());
        out.hashes.extend(singles.iter().map(|single| single.0));
        out.values.extend(singles.iter().map(|single| single.1));
        true
    }

    /// Adds some rows as the candidates of one example.
    pub fn group(&mut self, rows: Range<u64>) {
        let (partitions, first) = (self.partitions, rows.start);
        let leader = partition_of(partitions, first);
        let shared = leader.features.shared_cells((first - leader.rows.start) as usize);
        let built = self.line(leader, first, true, &[]).and_then(|()| {
            rows.into_iter().try_for_each(|row| {
                let partition = partition_of(partitions, row);
                let own = partition.features.shared_cells((row - partition.rows.start) as usize);
                if let Some(column) = first_difference(&shared, &own) {
                    let cause = format!("a shared column must be the same throughout a group, but it differs from row {first}");
                    return Err(Fault { place: row, column: Some(column.into()), cause });
                }
                let cost = partition.labels.first().map_or(Ok(f32::NAN), |costs| costs.number(row, "a cost"))?;
                self.out.push_label((row - first) as i64 + 1, cost);
                self.line(partition, row, false, &[])
            })
        });
        self.end_example(built, leader, first);
    }

    #[inline]
    fn end_example(&mut self, built: Result<(), Fault>, partition: &Partition, row: u64) {
        let weight = built.and_then(|()| weight_of(partition, row));
        // A bad example needs its dense row too, so that those of the others can be found.
        self.out.open_dense_row();
        match weight {
            Ok(weight) => self.out.end_example(row, weight, 0.0),
            Err(fault) => self.out.reject(fault),
        }
    }

    #[inline]
    fn line(
        &mut self,
        partition: &Partition,
        row: u64,
        shared: bool,
        singles: &[Single],
    ) -> Result<(), Fault> {
        let own = Row { number: (row - partition.rows.start) as usize, shared, singles };
        let encoded = partition.features.encode(own, &mut self.tokenizer, &mut self.out);
        encoded.map_err(|(column, cause)| Fault { place: row, column: Some(column), cause })?;
        self.out.end_line(b"");
        Ok(())
    }

    #[inline(always)]
    fn label(&mut self, partition: &Partition, row: u64) -> Result<(), Fault> {
        let Some(column) = partition.labels.first() else { return Ok(()) };
        match self.labels {
            Labels::None => {}
            Labels::Numbers(_) => {
                column.number(row, "a number")?;
                let number =
                    column.value(row)?.precise_number().unwrap_or_default() - self.out.location;
                self.out.push_label(0, (number as f32).clamp(f32::MIN, f32::MAX));
            }
            Labels::Classes(_, cast) => {
                let cell = match column.get(row) {
                    Cell::List(items, range) if range.len() == 1 => items.get(range.start),
                    cell => cell,
                };
                let class = cast.read(cell, |cell| self.class(cell));
                let class = class.map_err(|cause| column.fault(row, cause))?;
                self.out.push_label(class, f32::NAN);
            }
            Labels::Sets(_, cast) => {
                self.set(column, row, cast).map_err(|cause| column.fault(row, cause))?
            }
            Labels::Indicators(..) => self.indicators(&partition.labels, row)?,
            Labels::Costs(..) => self.costs(&partition.labels, row)?,
        }
        Ok(())
    }

    #[inline(always)]
    fn class(&mut self, cell: Cell) -> Result<i64, String> {
        let (kind, code) = match cell {
            Cell::Boolean(value) => (ClassKind::Boolean, i64::from(value)),
            Cell::Integer(value) if i64::try_from(value).is_ok() => {
                (ClassKind::Integer, value as i64)
            }
            Cell::Float(value) if value.fract() == 0.0 && value.abs() <= 2f64.powi(53) => {
                (ClassKind::Integer, value as i64)
            }
            Cell::Float(value) if value.is_finite() => {
                return Err(format!(
                    "Unknown label type: found {value}; expected a class, not a continuous number"
                ));
            }
            Cell::Text(text) if std::str::from_utf8(text).is_err() => return Err(NOT_UTF8.into()),
            Cell::Text(_) => (ClassKind::Text, 0),
            _ => return Err(cell.unexpected("a class: a string, integer or boolean")),
        };
        if kind != self.out.class_kind && !self.out.classes.is_empty() {
            return Err(cell.unexpected("the type that earlier labels have"));
        }
        self.out.class_kind = kind;
        Ok(if let Cell::Text(text) = cell { self.out.text_class(text) } else { code })
    }

    fn set(&mut self, column: &RowValues, row: u64, cast: &ClassCast) -> Result<(), String> {
        let mut push = |cell: Cell| self.class(cell).map(|own| self.out.push_label(own, f32::NAN));
        match column.get(row) {
            // In a column of strings such as `a, b`, an empty cell means that no label applies.
            Cell::Missing if cast.separators.is_some() && column.is_text() => Ok(()),
            Cell::Missing => {
                Err(Cell::Missing.unexpected("labels, or an empty list if none applies"))
            }
            cell => cast.read_all(cell, &mut push),
        }
    }

    fn indicators(&mut self, columns: &[RowValues], row: u64) -> Result<(), Fault> {
        for (&code, column) in self.codes.iter().zip(columns) {
            match column.number(row, "0 or 1")? {
                0.0 => {}
                1.0 => self.out.push_label(code, f32::NAN),
                other => return Err(column.fault(row, format!("found {other}; expected 0 or 1"))),
            }
        }
        Ok(())
    }

    fn costs(&mut self, columns: &[RowValues], row: u64) -> Result<(), Fault> {
        let Self { codes, out, .. } = self;
        let mut push = |column: &RowValues, code: i64, cell: Cell| {
            let cost = cell.number().map_err(|cause| column.fault(row, cause))?;
            cost.inspect(|&cost| out.push_label(code, cost));
            Ok(())
        };
        match (columns, columns[0].get(row)) {
            ([column], Cell::List(items, range)) if range.len() == codes.len() => {
                for (&code, item) in codes.iter().zip(range) {
                    push(column, code, items.get(item))?;
                }
            }
            _ if columns.len() == codes.len() => {
                for (&code, column) in codes.iter().zip(columns) {
                    push(column, code, column.value(row)?)?;
                }
            }
            (_, cell) => {
                let cause = cell.unexpected(&format!("a list of {} costs", codes.len()));
                return Err(columns[0].fault(row, cause));
            }
        }
        if out.open_labels().is_empty() {
            let cause = "every cost is null or NaN; expected at least one allowed class";
            return Err(columns[0].fault(row, cause.into()));
        }
        Ok(())
    }
}

#[inline]
fn weight_of(partition: &Partition, row: u64) -> Result<f32, Fault> {
    let Some(weights) = &partition.weights else { return Ok(1.0) };
    match weights.number(row, "a weight")? {
        weight if weight < 0.0 => {
            Err(weights.fault(row, format!("found negative weight {weight}; expected 0 or more")))
        }
        weight => Ok(weight),
    }
}

/// The first column in which two rows' cells differ.
fn first_difference<'c>(a: &[(&'c str, Cell)], b: &[(&'c str, Cell)]) -> Option<&'c str> {
    let lacking = |from: &[(&'c str, Cell)], within: &[(&'c str, Cell)]| {
        let absent = |(name, cell): &&(&str, Cell)| {
            !within.iter().any(|(other, same)| other == name && cell.same_as(same))
        };
        from.iter().find(absent).map(|(name, _)| *name)
    };
    lacking(a, b).or_else(|| if a.len() == b.len() { None } else { lacking(b, a) })
}
