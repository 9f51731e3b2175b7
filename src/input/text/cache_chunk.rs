//! The stored form of one chunk of a cache.

use super::packing::{Unpacker, pack, pack_bytes, pack_floats};
use crate::example::{ClassKind, LabelKind, Offsets, Parsed, Strings};
use crate::limits;

fn pack_offsets(offsets: &Offsets, out: &mut Vec<u8>) {
    pack((0..offsets.count()).map(|item| offsets.range(item).len() as u32), out);
}

fn pack_strings(strings: &Strings, out: &mut Vec<u8>) {
    pack_offsets(&strings.offsets, out);
    pack_bytes(&strings.bytes, out);
}

fn pack_wide(numbers: impl ExactSizeIterator<Item = u64> + Clone, out: &mut Vec<u8>) {
    pack(numbers.clone().map(|number| number as u32), out);
    pack(numbers.map(|number| (number >> 32) as u32), out);
}

pub fn encode_chunk(parsed: &Parsed) -> Vec<u8> {
    let mut bytes = Vec::new();
    let out = &mut bytes;
    let kept = (parsed.names.is_some(), parsed.label_texts.is_some());
    let flaws = (&parsed.faults, &parsed.unreadable_labels, &parsed.lost_candidates);
    let rest = (parsed.class_kind, kept, flaws);
    pack_bytes(&serde_json::to_vec(&rest).unwrap_or_default(), out);
    pack_wide(parsed.places.iter().copied(), out);
    pack_floats(&parsed.weights, out);
    pack_floats(&parsed.initials, out);
    pack(parsed.shared_written.iter().map(|&written| u32::from(written)), out);
    [&parsed.labels, &parsed.lines, &parsed.runs, &parsed.features]
        .iter()
        .for_each(|o| pack_offsets(o, out));
    pack_wide(parsed.classes.iter().map(|&class| class as u64), out);
    pack_floats(&parsed.targets, out);
    pack(parsed.groups.iter().copied(), out);
    pack(parsed.hashes.iter().copied(), out);
    pack_floats(&parsed.values, out);
    [&parsed.class_texts, &parsed.tags]
        .into_iter()
        .chain(&parsed.names)
        .chain(&parsed.label_texts)
        .for_each(|s| pack_strings(s, out));
    bytes
}

impl Unpacker<'_> {
    fn offsets(&mut self, expected: Option<usize>) -> Option<Offsets> {
        let mut offsets = Offsets::default();
        for len in self.numbers(expected, |len| len)? {
            offsets.push((offsets.end() as u32).checked_add(len)? as usize);
        }
        Some(offsets)
    }

    fn strings(&mut self, expected: Option<usize>) -> Option<Strings> {
        let strings = Strings { offsets: self.offsets(expected)?, bytes: self.bytes()?.to_vec() };
        (strings.offsets.end() == strings.bytes.len()).then_some(strings)
    }

    fn wide(&mut self, expected: Option<usize>) -> Option<Vec<u64>> {
        let mut numbers = self.numbers(expected, u64::from)?;
        let high = self.numbers(Some(numbers.len()), u64::from)?;
        numbers.iter_mut().zip(high).for_each(|(number, high)| *number |= high << 32);
        Some(numbers)
    }
}

/// The reverse of [`encode_chunk`], or `None` for anything that the parser could not have made.
pub fn decode_chunk(bytes: &[u8], label_kind: LabelKind) -> Option<Parsed> {
    let mut stored = Unpacker(bytes);
    let (class_kind, (named, with_labels), (faults, unreadable_labels, lost_candidates)) =
        serde_json::from_slice(stored.bytes()?).ok()?;
    let places = stored.wide(None)?;
    let count = places.len();
    let (weights, initials) = (stored.floats(count)?, stored.floats(count)?);
    let shared_written = stored
        .numbers(Some(if label_kind == LabelKind::Candidates { count } else { 0 }), |n| n != 0)?;
    let (labels, lines) = (stored.offsets(Some(count))?, stored.offsets(Some(count))?);
    let runs = stored.offsets(Some(lines.end()))?;
    let features = stored.offsets(Some(runs.end()))?;
    let parsed = Parsed {
        classes: stored.wide(Some(labels.end()))?.into_iter().map(|class| class as i64).collect(),
        targets: stored.floats(labels.end())?,
        groups: stored.numbers(Some(runs.end()), |group| group)?,
        hashes: stored.numbers(Some(features.end()), |hash| hash)?,
        values: stored.floats(features.end())?,
        class_texts: stored.strings(None)?,
        tags: stored.strings(Some(lines.end()))?,
        names: if named { Some(stored.strings(Some(features.end()))?) } else { None },
        label_texts: if with_labels { Some(stored.strings(Some(count))?) } else { None },
        places,
        weights,
        initials,
        shared_written,
        labels,
        lines,
        class_kind,
        runs,
        features,
        faults,
        unreadable_labels,
        lost_candidates,
        ..Parsed::default()
    };
    is_valid(&parsed, label_kind).then_some(parsed)
}

fn is_valid(parsed: &Parsed, label_kind: LabelKind) -> bool {
    let finite =
        |numbers: &[f32]| numbers.iter().fold(true, |all, number| all & number.is_finite());
    let shaped = |example: usize| {
        let faulty = parsed.faults.binary_search_by_key(&example, |(at, _)| *at).is_ok();
        match (label_kind, parsed.labels.range(example).len(), parsed.lines.range(example).len()) {
            (_, labels, lines) if faulty => (labels, lines) == (0, 0),
            (LabelKind::Candidates, labels, lines) => labels > 0 && lines == labels + 1,
            (_, labels, lines) => {
                lines == 1
                    && (labels <= 1 || matches!(label_kind, LabelKind::Costs | LabelKind::Set))
            }
        }
    };
    let named = |&code: &i64| (code as usize) < parsed.class_texts.count();
    parsed.faults.is_sorted_by(|a, b| a.0 < b.0)
        && parsed.lost_candidates.iter().all(|(_, count)| *count as usize <= limits::EXAMPLE_BYTES)
        && (0..parsed.count()).all(shaped)
        && (parsed.class_kind != ClassKind::Text || parsed.classes.iter().all(named))
        && [&parsed.values, &parsed.weights, &parsed.initials].into_iter().all(|list| finite(list))
        && parsed.weights.iter().all(|&weight| weight >= 0.0)
        && parsed
            .targets
            .iter()
            .all(|t| t.is_finite() || (t.is_nan() && label_kind != LabelKind::Number))
}
