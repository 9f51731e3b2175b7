//! Examples as an input wrote them: labels, and hashed features by namespace.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::ragged::extend_by;
use super::{Offsets, Strings};
use crate::simd::Line;

/// What the numbers in [`Parsed::classes`] stand for.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum ClassKind {
    #[default]
    Integer,
    /// 0 is false and 1 is true.
    Boolean,
    /// Indices into [`Parsed::class_texts`].
    Text,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Fault {
    pub place: u64,
    pub column: Option<String>,
    /// What was found and what was expected.
    pub cause: String,
}

/// A sequence of examples, stored as a struct of arrays.
///
/// An example has labels and lines, a line has runs, and a run has the features of one namespace.
/// Most examples have one line. An example with candidates has a line of shared features, empty
/// if need be, then a line and a label for each candidate.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Parsed {
    /// Per example: its line or row number.
    pub places: Vec<u64>,
    /// Per example: its importance.
    pub weights: Vec<f32>,
    /// Per example: a base added to its score.
    pub initials: Vec<f32>,
    /// Per example with candidates in text: whether it has a `shared` line.
    pub shared_written: Vec<bool>,
    /// Per example: its labels.
    pub labels: Offsets,
    /// Per example: its lines.
    pub lines: Offsets,
    /// Per label: the class.
    pub classes: Vec<i64>,
    /// Per label: the number or cost, NaN where there is none.
    pub targets: Vec<f32>,
    /// The offset subtracted from each of `targets`, so that large ones keep their precision.
    pub location: f64,
    pub class_kind: ClassKind,
    pub class_texts: Strings,
    /// Per line: its tag.
    pub tags: Strings,
    /// Per line: its runs.
    pub runs: Offsets,
    /// Per run: the group of its namespace.
    pub groups: Vec<u32>,
    /// Whether it is known that no line has two runs of one group.
    pub distinct_groups: bool,
    /// Whether an example without labels has the empty set, rather than an unknown one.
    pub all_labelled: bool,
    /// Per run: its features.
    pub features: Offsets,
    /// Per feature: its hash.
    pub hashes: Vec<u32>,
    /// Per feature: its value, finite and not zero.
    pub values: Vec<f32>,
    /// Per feature, when names are kept: `namespace^name`.
    pub names: Option<Strings>,
    /// Per example, if a table wrote its dense columns as such: `dense_vectors` of values.
    pub dense: Vec<Line>,
    pub dense_vectors: usize,
    /// The bad examples, in order. None has a label, and its lines may be missing.
    pub faults: Vec<(usize, Fault)>,
    /// The examples, in order, whose only fault is an unreadable label. They count as unlabelled.
    pub unreadable_labels: Vec<(usize, Fault)>,
    /// For bad blocks of text, in order: the example, and how many candidates it had.
    pub lost_candidates: Vec<(usize, u32)>,
    /// Per example, for a cache: its label as written.
    pub label_texts: Option<Strings>,
}

impl Parsed {
    /// No examples, with capacity for `features` features.
    pub fn new(features: usize, keep_names: bool) -> Self {
        Self {
            hashes: Vec::with_capacity(features),
            values: Vec::with_capacity(features),
            names: keep_names.then(Strings::default),
            ..Self::default()
        }
    }

    pub fn count(&self) -> usize {
        self.places.len()
    }

    /// The values of an example's dense columns; none unless a table wrote them as such.
    #[inline(always)]
    pub fn dense_row(&self, example: usize) -> &[Line] {
        &self.dense[example * self.dense_vectors..][..self.dense_vectors]
    }

    /// The values of the open example's dense columns, which start as 0.
    #[inline]
    pub fn open_dense_row(&mut self) -> &mut [f32] {
        let start = self.count() * self.dense_vectors;
        self.dense.resize(start + self.dense_vectors, Line::default());
        bytemuck::cast_slice_mut(&mut self.dense[start..])
    }

    /// Adds a feature to the open run.
    #[inline(always)]
    pub fn push_feature(&mut self, hash: u32, value: f32) {
        self.hashes.push(hash);
        self.values.push(value);
    }

    /// Adds the first `count` of these features to the open run.
    #[inline(always)]
    pub fn push_features<const N: usize>(
        &mut self,
        count: usize,
        hashes: &[u32; N],
        values: &[f32; N],
    ) {
        extend_by(&mut self.hashes, count, hashes);
        extend_by(&mut self.values, count, values);
    }

    /// Adds the first `count` of these features, each as a run of its own.
    #[inline(always)]
    pub fn push_singles<const N: usize>(
        &mut self,
        count: usize,
        hashes: &[u32; N],
        values: &[f32; N],
        groups: &[u32; N],
    ) {
        let first = self.hashes.len() as u32 + 1;
        self.features.extend(count, &std::array::from_fn::<_, N, _>(|nth| first + nth as u32));
        self.push_features(count, hashes, values);
        extend_by(&mut self.groups, count, groups);
    }

    /// Names the feature just added, if names are kept.
    #[inline]
    pub fn name_feature(&mut self, namespace: &[u8], name: &[u8]) {
        if let Some(names) = &mut self.names {
            names.push(&[namespace, if namespace.is_empty() { b"" } else { b"^" }, name]);
        }
    }

    #[inline]
    pub fn push_label(&mut self, class: i64, target: f32) {
        self.classes.push(class);
        self.targets.push(target);
    }

    /// Stores the name of a class, and returns its index for [`Parsed::classes`].
    pub fn text_class(&mut self, name: &[u8]) -> i64 {
        self.class_kind = ClassKind::Text;
        self.class_texts.push(&[name]);
        self.class_texts.count() as i64 - 1
    }

    /// Closes the open run. Without a group its features are dropped.
    #[inline]
    pub fn end_run(&mut self, group: Option<u32>) {
        match group {
            Some(group) if self.hashes.len() > self.features.end() => {
                self.groups.push(group);
                self.features.push(self.hashes.len());
            }
            Some(_) => {}
            None => self.drop_open_features(),
        }
    }

    #[inline]
    pub fn end_line(&mut self, tag: &[u8]) {
        self.runs.push(self.groups.len());
        self.tags.push(&[tag]);
    }

    #[inline(always)]
    pub fn end_example(&mut self, place: u64, weight: f32, initial: f32) {
        self.places.push(place);
        self.weights.push(weight);
        self.initials.push(initial);
        self.labels.push(self.classes.len());
        self.lines.push(self.runs.count());
    }

    /// Notes why the open example's label cannot be read. Only the first cause is kept.
    #[cold]
    pub fn mark_unreadable(&mut self, place: u64, cause: String) {
        if self.unreadable_labels.last().is_none_or(|(at, _)| *at < self.count()) {
            self.unreadable_labels.push((self.count(), Fault { place, column: None, cause }));
        }
    }

    /// The number of candidates that an example was written with, even if it is bad.
    pub fn written_candidates(&self, example: usize) -> usize {
        let lost = self.lost_candidates.binary_search_by_key(&example, |(at, _)| *at);
        lost.map_or(self.labels.range(example).len(), |at| self.lost_candidates[at].1 as usize)
    }

    /// Changes the line number of every example and fault.
    pub fn renumber(&mut self, new: impl Fn(u64) -> u64) {
        let faults = self.faults.iter_mut().chain(&mut self.unreadable_labels);
        for place in faults.map(|(_, fault)| &mut fault.place).chain(&mut self.places) {
            *place = new(*place);
        }
    }

    /// Drops the runs of the groups that are not `wanted`.
    pub fn retain_groups(&mut self, wanted: impl Fn(u32) -> bool) {
        let mut kept = Self::new(self.hashes.len(), self.names.is_some());
        for line in 0..self.runs.count() {
            for run in self.runs.range(line).filter(|&run| wanted(self.groups[run])) {
                let features = self.features.range(run);
                kept.hashes.extend_from_slice(&self.hashes[features.clone()]);
                kept.values.extend_from_slice(&self.values[features.clone()]);
                if let (Some(names), Some(all)) = (&mut kept.names, &self.names) {
                    features.for_each(|at| names.push(&[all.get(at)]));
                }
                kept.end_run(Some(self.groups[run]));
            }
            kept.runs.push(kept.groups.len());
        }
        (self.runs, self.groups, self.features) = (kept.runs, kept.groups, kept.features);
        (self.hashes, self.values, self.names) = (kept.hashes, kept.values, kept.names);
    }

    /// Replaces the open example with an empty one that carries `fault`.
    pub fn reject(&mut self, fault: Fault) {
        let example = self.count();
        self.unreadable_labels.pop_if(|(at, _)| *at == example);
        self.classes.truncate(self.labels.end());
        self.targets.truncate(self.labels.end());
        self.tags.truncate(self.lines.end());
        self.runs.truncate(self.lines.end());
        self.groups.truncate(self.runs.end());
        self.features.truncate(self.runs.end());
        self.drop_open_features();
        self.end_example(fault.place, 0.0, 0.0);
        self.faults.push((self.count() - 1, fault));
    }

    pub fn open_labels(&self) -> Range<usize> {
        self.labels.end()..self.classes.len()
    }

    fn drop_open_features(&mut self) {
        let kept = self.features.end();
        self.hashes.truncate(kept);
        self.values.truncate(kept);
        if let Some(names) = &mut self.names {
            names.truncate(kept);
        }
    }
}
