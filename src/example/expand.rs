//! From features as written to the entries that the learner reads.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::batch::{Batch, Entries, TooMany, make_room};
use super::cross::{Groups, each_product};
use super::crossing::Crossing;
use super::hash::{CONSTANT, extend_ngram};
use super::ragged::extend_by;
use super::terms::{Grams, Terms};
use super::{Fault, FeatureOptions, Offsets, Parsed, Strings};
use crate::limits;

/// A batch ends at this many entries, so that it stays in the CPU's cache despite interactions.
const BATCH_ENTRIES: usize = 1 << 17;

const SHORT_LINE: usize = 32;

/// Adds n-grams, the constant and interactions.
pub struct Expander {
    terms: Terms,
    grams: Grams,
    constant: bool,
    /// The groups that count only in interactions.
    only_crossed: Vec<u32>,
    has_candidates: bool,
    /// With `--sort_features`, the bits of a hash by which features are sorted.
    sort_mask: Option<u32>,
}

impl Expander {
    /// With `has_candidates`, the first line of each example is shared by the others.
    /// `table_bits` is VW's `-b`, which counts the slots of all classes.
    pub fn new(options: &FeatureOptions, has_candidates: bool, table_bits: u32) -> Self {
        let (terms, grams) = (Terms::new(options), Grams::new(options));
        Self {
            terms,
            grams,
            constant: !options.noconstant,
            only_crossed: options.ignore_linear.iter().copied().map(u32::from).collect(),
            has_candidates,
            sort_mask: options.sort_features.then(|| !u32::MAX.unbounded_shl(table_bits)),
        }
    }

    /// Expands at least one and at most `most` examples, starting at `first`.
    pub fn expand(&self, parsed: &Arc<Parsed>, first: usize, most: usize) -> Batch {
        let all_ones =
            |values: &[f32]| values.iter().fold(true, |all, &value| all & (value == 1.0));
        // If all written values are 1, so are those of n-grams and interactions.
        let mut entries =
            Entries { all_ones: parsed.values.chunks(256).all(all_ones), ..Entries::default() };
        let expected = if self.terms.is_empty() && self.grams.is_empty() {
            parsed.hashes.len() + parsed.runs.count()
        } else {
            parsed.hashes.len() * 8
        };
        entries.hashes.reserve(expected.min(BATCH_ENTRIES + 4096));
        entries.values.reserve(expected.min(BATCH_ENTRIES + 4096));
        let mut crossing = Crossing::default();
        for list in crossing.operands.factors.iter_mut().chain([&mut entries]) {
            list.names = parsed.names.as_ref().map(|_| Strings::default());
        }
        let (mut segments, mut faults) = (Offsets::default(), Vec::new());
        let is_plain = self.terms.is_empty()
            && self.grams.is_empty()
            && self.only_crossed.is_empty()
            && !(self.sort_mask.is_some() || self.has_candidates || parsed.names.is_some());

        let mut next = first;
        while next < parsed.count() && next - first < most && entries.len() < BATCH_ENTRIES {
            let before = (entries.len(), segments.count());
            if is_plain && self.plain_example(parsed, next, &mut entries, &mut segments) {
                next += 1;
                continue;
            }
            if self.example(parsed, next, &mut entries, &mut segments, &mut crossing).is_err() {
                entries.truncate(before.0);
                segments.truncate(before.1);
                (0..2 * parsed.lines.range(next).len()).for_each(|_| segments.push(before.0));
                let cause = format!(
                    "too many features after n-grams and interactions; the limit is {} per \
                     example, or what memory allows",
                    limits::FEATURES
                );
                faults.push((next, Fault { place: parsed.places[next], column: None, cause }));
            }
            next += 1;
        }
        entries.fill_values();
        Batch {
            parsed: Arc::clone(parsed),
            examples: first..next,
            entries,
            segments,
            first_line: parsed.lines.start(first),
            faults,
        }
    }

    /// For an example with these lines, of which only the last has interactions: gives the factors of
    /// each crossed entry in turn, as positions among the written features. It ignores n-grams.
    pub fn each_crossed(
        &self,
        parsed: &Parsed,
        lines: Range<usize>,
        mut take: impl FnMut(&[usize]),
    ) {
        if self.terms.is_empty() {
            return;
        }
        let own = parsed.runs.range(lines.end - 1);
        let runs: Vec<_> = own.clone().chain(parsed.runs.start(lines.start)..own.start).collect();
        let groups: Vec<_> = runs.iter().map(|&run| parsed.groups[run]).collect();
        let features_of = |group: &u32| {
            let run = groups.iter().position(|own| own == group);
            run.map_or(0..0, |at| parsed.features.range(runs[at]))
        };
        for term in self.terms.of_line(&groups, own.len()).unwrap_or_default() {
            let ranges: Vec<_> = term.iter().map(features_of).collect();
            each_product(&ranges, &mut Vec::new(), &mut take);
        }
    }

    /// The fast path for a short line that only gains the constant. Tells whether it applied.
    #[inline(always)]
    fn plain_example(
        &self,
        parsed: &Parsed,
        example: usize,
        out: &mut Entries,
        segments: &mut Offsets,
    ) -> bool {
        let lines = parsed.lines.range(example);
        let runs = parsed.runs.span(lines.clone());
        let written = parsed.features.span(runs.clone());
        let (Some(hashes), Some(values)) = (
            parsed.hashes[written.start..].first_chunk::<SHORT_LINE>(),
            parsed.values[written.start..].first_chunk::<SHORT_LINE>(),
        ) else {
            return false;
        };
        let applies = lines.len() == 1
            && written.len() <= SHORT_LINE
            && (parsed.distinct_groups || are_distinct(&parsed.groups[runs]));
        if applies {
            extend_by(&mut out.hashes, written.len(), hashes);
            extend_by(&mut out.hashes, self.constant.into(), &[CONSTANT]);
            if !out.all_ones {
                extend_by(&mut out.values, written.len(), values);
                extend_by(&mut out.values, self.constant.into(), &[1.0]);
            }
            segments.extend(2, &[out.len() as u32; 2]);
        }
        applies
    }

    fn example(
        &self,
        parsed: &Parsed,
        example: usize,
        out: &mut Entries,
        segments: &mut Offsets,
        crossing: &mut Crossing,
    ) -> Result<(), TooMany> {
        let limit = out.len() + limits::FEATURES;
        let (first_segment, mut dropped) = (segments.count(), Vec::new());
        for (nth, line) in parsed.lines.range(example).enumerate() {
            self.own_features(parsed, line, limit, out, &mut crossing.operands.own)?;
            if !self.only_crossed.is_empty() {
                let unwanted =
                    crossing.operands.own.iter().filter(|own| self.only_crossed.contains(&own.0));
                dropped.extend(unwanted.map(|own| own.1.clone()));
            }
            if self.has_candidates && nth == 0 {
                std::mem::swap(&mut crossing.operands.own, &mut crossing.operands.shared);
                segments.push(out.len());
                segments.push(out.len());
                continue;
            }
            if self.constant {
                out.hashes.push(CONSTANT);
                if !out.all_ones {
                    out.values.push(1.0);
                }
                out.names.iter_mut().for_each(|names| names.push(&[b"Constant"]));
            }
            segments.push(out.len());
            if !self.terms.is_empty() {
                crossing.cross(&self.terms, limit, out)?;
            }
            segments.push(out.len());
        }
        if !dropped.is_empty() {
            remove(&dropped, out, segments, first_segment);
        }
        Ok(())
    }

    /// Copies a line's features group by group, each followed by its n-grams.
    #[inline]
    fn own_features(
        &self,
        parsed: &Parsed,
        line: usize,
        limit: usize,
        out: &mut Entries,
        groups: &mut Groups,
    ) -> Result<(), TooMany> {
        let runs = parsed.runs.range(line);
        let written = parsed.features.span(runs.clone());
        let source = (&parsed.hashes[..], &parsed.values[..], &parsed.names);
        let ids = &parsed.groups[runs.clone()];
        make_room(out, written.len() as f64, limit)?;
        groups.clear();
        let distinct = parsed.distinct_groups || are_distinct(ids);
        if distinct
            && self.grams.is_empty()
            && self.sort_mask.is_none()
            && self.only_crossed.is_empty()
        {
            let moved = |at: usize| at - written.start + out.len();
            let extents = runs.map(|run| parsed.features.range(run));
            let ids = if self.terms.is_empty() { &[] } else { ids };
            groups
                .extend(ids.iter().zip(extents).map(|(&id, r)| (id, moved(r.start)..moved(r.end))));
            out.append(source, written);
            return Ok(());
        }
        let mut first_run = HashMap::default();
        let mut order: Vec<(usize, usize)> =
            runs.map(|run| (*first_run.entry(parsed.groups[run]).or_insert(run), run)).collect();
        order.sort_unstable();
        for members in order.chunk_by(|a, b| a.0 == b.0) {
            let (group, start) = (parsed.groups[members[0].0], out.len());
            let extents = members.iter().map(|&(_, run)| parsed.features.range(run));
            if let Some(mask) = self.sort_mask {
                let slot = |at: usize| parsed.hashes[at] & mask;
                let mut sorted: Vec<usize> = extents.flatten().collect();
                sorted.sort_by(|&a, &b| {
                    slot(a).cmp(&slot(b)).then(parsed.values[a].total_cmp(&parsed.values[b]))
                });
                sorted.dedup_by_key(|at| slot(*at));
                sorted.into_iter().for_each(|at| out.append(source, at..at + 1));
            } else {
                extents.for_each(|extent| out.append(source, extent));
            }
            let plain = start..out.len();
            let shapes = self.grams.of(group);
            let starts = |shape: &Vec<usize>| plain.len().saturating_sub(shape[shape.len() - 1]);
            make_room(out, shapes.iter().map(starts).sum::<usize>() as f64, limit)?;
            for shape in shapes {
                (start..start + starts(shape)).for_each(|first| push_gram(out, first, shape));
            }
            groups.push((group, start..out.len()));
        }
        Ok(())
    }
}

/// Removes ascending ranges of entries from the segments `first..`, for `--ignore_linear`.
#[cold]
fn remove(dropped: &[Range<usize>], out: &mut Entries, segments: &mut Offsets, first: usize) {
    let names = out.names.as_ref().map(|_| Strings::default());
    let mut kept = Entries { names, all_ones: out.all_ones, ..Entries::default() };
    let (start, mut dropped, mut ends) =
        (segments.start(first), dropped.iter().peekable(), Vec::new());
    for Range { start: mut from, end } in (first..segments.count()).map(|at| segments.range(at)) {
        while let Some(gap) = dropped.next_if(|gap| gap.end <= end) {
            kept.append(out.parts(), from..gap.start);
            from = gap.end;
        }
        kept.append(out.parts(), from..end);
        ends.push(start + kept.len());
    }
    out.truncate(start);
    out.append(kept.parts(), 0..kept.len());
    segments.truncate(first);
    ends.into_iter().for_each(|end| segments.push(end));
}

/// Whether no group occurs twice. Beyond 64 groups it says no without looking.
#[inline(always)]
fn are_distinct(groups: &[u32]) -> bool {
    let seen = groups.iter().fold(0u64, |seen, group| seen | 1 << (group % 64));
    seen.count_ones() as usize == groups.len()
        || (groups.len() <= 64 && (1..groups.len()).all(|at| !groups[..at].contains(&groups[at])))
}

fn push_gram(out: &mut Entries, first: usize, shape: &[usize]) {
    let further = shape.iter().map(|distance| first + distance);
    let hash = further.clone().fold(out.hashes[first], |h, at| extend_ngram(h, out.hashes[at]));
    out.hashes.push(hash);
    out.fill_values();
    if let Some(names) = &mut out.names {
        let mut name = names.get(first).to_vec();
        for at in further {
            // The n-gram of `ns^a` and `ns^b` is named `ns^a^b`.
            let mut parts = names.get(at).splitn(2, |&byte| byte == b'^');
            let (namespace, rest) = (parts.next(), parts.next());
            name.push(b'^');
            name.extend(rest.or(namespace).unwrap_or_default());
        }
        names.push(&[&name]);
    }
}
