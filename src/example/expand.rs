//! From features as written to the entries that the learner reads.

use std::ops::Range;
use std::sync::Arc;

use foldhash::HashMap;

use super::hash::{CONSTANT, extend_interaction, extend_ngram};
use super::terms::{Grams, Term, Terms};
use super::{Fault, FeatureOptions, Offsets, Parsed, Strings};
use crate::limits;

/// A batch closes at this many entries, so that interactions cannot make it outgrow the caches.
const BATCH_ENTRIES: usize = 1 << 17;

/// Hashes, values and perhaps names, side by side.
#[derive(Debug, Default)]
pub struct Entries {
    /// The hash of each entry.
    pub hashes: Vec<u32>,
    /// The value of each entry.
    pub values: Vec<f32>,
    /// The name of each entry, when names are kept.
    pub names: Option<Strings>,
}

impl Entries {
    fn len(&self) -> usize {
        self.hashes.len()
    }

    fn truncate(&mut self, len: usize) {
        self.hashes.truncate(len);
        self.values.truncate(len);
        if let Some(names) = &mut self.names {
            names.truncate(len);
        }
    }

    #[inline]
    fn append(&mut self, from: (&[u32], &[f32], &Option<Strings>), range: Range<usize>) {
        self.hashes.extend_from_slice(&from.0[range.clone()]);
        self.values.extend_from_slice(&from.1[range.clone()]);
        if let (Some(names), Some(source)) = (&mut self.names, from.2) {
            range.for_each(|at| names.push(&[source.get(at)]));
        }
    }

    fn parts(&self) -> (&[u32], &[f32], &Option<Strings>) {
        (&self.hashes, &self.values, &self.names)
    }
}

/// Some examples of a [`Parsed`], with every entry spelled out.
///
/// Examples and lines keep the numbers that they have in `parsed`.
#[derive(Debug)]
pub struct Batch {
    /// Labels, tags and places.
    pub parsed: Arc<Parsed>,
    /// The examples covered.
    pub examples: Range<usize>,
    /// The entries of all lines, end to end.
    pub entries: Entries,
    /// Whether every value is 1.
    pub all_ones: bool,
    /// Two segments per line: its own features with the constant, then its interactions.
    segments: Offsets,
    first_line: usize,
    faults: Vec<(usize, Fault)>,
}

impl Batch {
    /// The entries of neighbouring lines.
    #[inline]
    pub fn entries_of_lines(&self, lines: Range<usize>) -> Range<usize> {
        self.segments.span(2 * (lines.start - self.first_line)..2 * (lines.end - self.first_line))
    }

    /// The entries of neighbouring examples.
    #[inline]
    pub fn entries_of(&self, examples: Range<usize>) -> Range<usize> {
        self.entries_of_lines(self.parsed.lines.span(examples))
    }

    /// A line's own features with the constant, and its interactions.
    #[inline]
    pub fn segments_of(&self, line: usize) -> [Range<usize>; 2] {
        let first = 2 * (line - self.first_line);
        [self.segments.range(first), self.segments.range(first + 1)]
    }

    /// What is wrong with an example, if anything.
    #[inline]
    pub fn fault(&self, example: usize) -> Option<&Fault> {
        [&self.parsed.faults, &self.faults].into_iter().find_map(|faults| {
            faults.binary_search_by_key(&example, |(at, _)| *at).ok().map(|at| &faults[at].1)
        })
    }
}

/// Where the features of each group of a line lie among the entries.
type Groups = Vec<(u32, Range<usize>)>;

#[derive(Default)]
struct Scratch {
    own: Groups,
    shared: Groups,
    /// One factor of a term, the product so far, and the next product.
    factors: [Entries; 3],
    /// For each entry of a product, the position of its last feature within that feature's group.
    last: [Vec<usize>; 2],
    letters: Vec<u32>,
    resolved: HashMap<Vec<u32>, Arc<[Term]>>,
}

/// The example has more entries than the limit allows, or than memory can hold.
struct TooMany;

/// Adds n-grams, the constant and interactions.
pub struct Expander {
    terms: Terms,
    grams: Grams,
    crossed_with_candidates: Vec<u32>,
    constant: bool,
    has_candidates: bool,
}

impl Expander {
    /// With `has_candidates`, the first line of each example is shared by the others.
    pub fn new(options: &FeatureOptions, has_candidates: bool) -> Self {
        let (terms, grams) = (Terms::new(options), Grams::new(options));
        let shared = options.cross_with_candidates.iter();
let crossed_with_candidates = shared.filter_map(|name| options.group(name.as_bytes())).collect();
Self { terms, grams, crossed_with_candidates, constant: !options.noconstant, has_candidates }
    }

    /// Expands at least one and at most `most` examples, starting at `first`.
    pub fn expand(&self, parsed: &Arc<Parsed>, first: usize, most: usize) -> Batch {
        let mut entries = Entries::default();
        let expected = if self.terms.listed().is_empty() && self.grams.is_empty() {
            parsed.hashes.len() + parsed.runs.count()
        } else {
            parsed.hashes.len() * 8
        };
        entries.hashes.reserve(expected.min(BATCH_ENTRIES + 4096));
        entries.values.reserve(expected.min(BATCH_ENTRIES + 4096));
        let mut scratch = Scratch::default();
        for list in scratch.factors.iter_mut().chain([&mut entries]) {
            list.names = parsed.names.as_ref().map(|_| Strings::default());
        }
        let (mut segments, mut faults) = (Offsets::default(), Vec::new());
        let mut next = first;
        while next < parsed.count() && next - first < most && entries.len() < BATCH_ENTRIES {
            let before = (entries.len(), segments.count());
            if self.example(parsed, next, &mut entries, &mut segments, &mut scratch).is_err() {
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
        let all_ones =
            |values: &[f32]| values.iter().fold(true, |all, &value| all & (value == 1.0));
        Batch {
            parsed: Arc::clone(parsed),
            examples: first..next,
            all_ones: entries.values.chunks(256).all(all_ones),
            entries,
            segments,
            first_line: parsed.lines.start(first),
            faults,
        }
    }

    fn example(
        &self,
        parsed: &Parsed,
        example: usize,
        out: &mut Entries,
        segments: &mut Offsets,
        scratch: &mut Scratch,
    ) -> Result<(), TooMany> {
        let limit = out.len() + limits::FEATURES;
        for (nth, line) in parsed.lines.range(example).enumerate() {
            self.own_features(parsed, line, limit, out, &mut scratch.own)?;
            if self.has_candidates && nth == 0 {
                std::mem::swap(&mut scratch.own, &mut scratch.shared);
                segments.push(out.len());
                segments.push(out.len());
                continue;
            }
            if self.constant {
                out.hashes.push(CONSTANT);
                out.values.push(1.0);
                out.names.iter_mut().for_each(|names| names.push(&[b"Constant"]));
            }
            segments.push(out.len());
            if self.terms.has_wildcards() {
                for term in self.resolve_wildcards(scratch)?.iter() {
                    cross(term, limit, out, scratch)?;
                }
            } else {
                for term in self.terms.listed() {
                    cross(term, limit, out, scratch)?;
                }
            }
            for &shared in &self.crossed_with_candidates {
                for own in 0..scratch.own.len() {
                    cross(&[shared, scratch.own[own].0], limit, out, scratch)?;
                }
            }
            segments.push(out.len());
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
        let distinct = ids.len() <= 64 && (1..ids.len()).all(|at| !ids[..at].contains(&ids[at]));
        if distinct && self.grams.is_empty() {
            let moved = |at: usize| at - written.start + out.len();
            let extents = runs.map(|run| parsed.features.range(run));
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
            members.iter().for_each(|&(_, run)| out.append(source, parsed.features.range(run)));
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

    fn resolve_wildcards(&self, scratch: &mut Scratch) -> Result<Arc<[Term]>, TooMany> {
        let letters = &mut scratch.letters;
        letters.clear();
        letters.extend(scratch.own.iter().chain(&scratch.shared).map(|(group, _)| group));
        letters.sort_unstable();
        letters.dedup();
        if let Some(terms) = scratch.resolved.get(letters) {
            return Ok(Arc::clone(terms));
        }
        let terms: Arc<[Term]> = self.terms.resolve(letters).ok_or(TooMany)?.into();
        scratch.resolved.insert(letters.clone(), Arc::clone(&terms));
        Ok(terms)
    }
}

#[inline]
fn make_room(out: &mut Entries, more: f64, limit: usize) -> Result<(), TooMany> {
    if out.len() as f64 + more > limit as f64 {
        return Err(TooMany);
    }
    out.hashes.try_reserve(more as usize + 1).map_err(|_| TooMany)?;
    out.values.try_reserve(more as usize + 1).map_err(|_| TooMany)
}

fn push_gram(out: &mut Entries, first: usize, shape: &[usize]) {
    let further = shape.iter().map(|distance| first + distance);
    let hash = further.clone().fold(out.hashes[first], |h, at| extend_ngram(h, out.hashes[at]));
    out.hashes.push(hash);
    out.values.push(1.0);
    if let Some(names) = &mut out.names {
        let mut name = names.get(first).to_vec();
        for at in further {
            // The namespace stands once, at the front.
            let mut parts = names.get(at).splitn(2, |&byte| byte == b'^');
            let (namespace, rest) = (parts.next(), parts.next());
            name.push(b'^');
            name.extend(rest.or(namespace).unwrap_or_default());
        }
        names.push(&[&name]);
    }
}

/// Appends the features of one term, the last group varying fastest.
fn cross(term: &[u32], limit: usize, out: &mut Entries, s: &mut Scratch) -> Result<(), TooMany> {
    let extents = |group: u32| {
        let both = s.own.iter().chain(&s.shared);
        both.filter(move |(id, _)| *id == group).map(|(_, range)| range.clone())
    };
    // Choosing r from n with repetition, in order, has n (n + 1) ... (n + r - 1) / r! ways.
    let (mut count, mut repeats) = (1.0, 0.0);
    for (at, &group) in term.iter().enumerate() {
        repeats = if at > 0 && term[at - 1] == group { repeats + 1.0 } else { 0.0 };
        let size: usize = extents(group).map(|range| range.len()).sum();
        count = count * (size as f64 + repeats) / (repeats + 1.0);
    }
    if count == 0.0 {
        return Ok(());
    }
    make_room(out, count, limit)?;

    let [factor, product, next] = &mut s.factors;
    let [last, next_last] = &mut s.last;
    product.truncate(0);
    extents(term[0]).for_each(|range| product.append(out.parts(), range));
    last.clear();
    last.extend(0..product.len());
    for at in 1..term.len() {
        factor.truncate(0);
        extents(term[at]).for_each(|range| factor.append(out.parts(), range));
        let firsts = (term[at] == term[at - 1]).then_some(&last[..]);
        if at == term.len() - 1 {
            multiply(product, factor, firsts, out);
            break;
        }
        next.truncate(0);
        multiply(product, factor, firsts, next);
        next_last.clear();
        next_last.extend((0..product.len()).flat_map(|l| firsts.map_or(0, |f| f[l])..factor.len()));
        std::mem::swap(product, next);
        std::mem::swap(last, next_last);
    }
    Ok(())
}

/// Appends `left` × `right`. With `firsts`, left entry i meets only the right ones from `firsts[i]`.
fn multiply(left: &Entries, right: &Entries, firsts: Option<&[usize]>, out: &mut Entries) {
    let first_of = |at: usize| firsts.map_or(0, |firsts| firsts[at]);
    for (at, (&hash, &value)) in left.hashes.iter().zip(&left.values).enumerate() {
        let first = first_of(at);
        out.hashes.extend(right.hashes[first..].iter().map(|&h| extend_interaction(hash, h)));
        // Two finite values may overflow together, and infinity must not reach the learner.
        out.values
            .extend(right.values[first..].iter().map(|x| (value * x).clamp(f32::MIN, f32::MAX)));
    }
    if let (Some(names), Some(a), Some(b)) = (&mut out.names, &left.names, &right.names) {
        for at in 0..a.count() {
            (first_of(at)..b.count())
                .for_each(|other| names.push(&[a.get(at), b"*", b.get(other)]));
        }
    }
}
