//! The part of a line before its first bar: the label and the tag.

use super::Dialect;
use super::number::{parse_number, parse_whole};
use crate::error::quote;
use crate::example::{Fault, LabelKind, Parsed};
use crate::input::scan::{PADDING, digits, stops, window};

#[inline]
pub fn is_space(byte: &u8) -> bool {
    matches!(byte, b' ' | b'\t')
}

#[inline]
fn words(label: &[u8]) -> impl Iterator<Item = &[u8]> {
    label.split(is_space).filter(|word| !word.is_empty())
}

/// Splits label from tag. The last word is a tag if it starts with `'` or touches the bar.
#[inline]
pub fn split_head(head: &[u8]) -> (&[u8], &[u8]) {
    let trimmed = &head[..head.iter().rposition(|byte| !is_space(byte)).map_or(0, |last| last + 1)];
    let (before, last) =
        trimmed.split_at(trimmed.iter().rposition(is_space).map_or(0, |space| space + 1));
    match last {
        [b'\'', tag @ ..] => (before, tag),
        _ if trimmed.len() == head.len() => (before, last),
        _ => (trimmed, b""),
    }
}

pub fn is_shared(label: &[u8]) -> bool {
    matches!(label.trim_ascii(), b"shared" | b"***shared***")
}

fn finite(what: &str, token: &[u8]) -> Result<f32, String> {
    let number = parse_number(token).filter(|number| number.is_finite());
    number.ok_or_else(|| {
        format!("found {what} {}; expected a finite number{}", quote(token), hint(token))
    })
}

/// Advice for a word that belongs to another kind of file.
#[cold]
fn hint(word: &[u8]) -> &'static str {
    match word {
        _ if is_shared(word) => " (blocks with a shared line need --csoaa_ldf or --wap_ldf)",
        _ if word.contains(&b':') => " (lists of class:cost need --csoaa or --wap)",
        _ if word.contains(&b',') => {
            " (the decimal mark is a point, and words are separated by spaces; sets of labels need --multilabel_oaa or --plt)"
        }
        _ => "",
    }
}

#[inline]
fn class(dialect: &Dialect, word: &[u8], out: &mut Parsed) -> Result<i64, String> {
    if dialect.named_classes {
        return Ok(out.text_class(word));
    }
    parse_whole(word).ok_or_else(|| {
        let hint = match hint(word) {
            "" if parse_number(word).is_none() => {
                " (names need --named_labels, or classes= in Python)"
            }
            hint => hint,
        };
        format!("found class {}; expected a whole number{hint}", quote(word))
    })
}

/// A class and its cost, NaN if it has none. As in VW, empty pieces between colons vanish.
fn class_and_cost(word: &[u8]) -> (&[u8], Result<f32, String>) {
    let mut pieces = word.split(|&byte| byte == b':').filter(|piece| !piece.is_empty());
    let (name, cost) = (pieces.next(), pieces.next());
    let cost = cost.map_or(Some(f32::NAN), |cost| parse_number(cost).filter(|c| c.is_finite()));
    let complaint = || format!("found {}; expected class:cost, with a finite cost", quote(word));
    let cost = cost.filter(|_| name.is_some() && pieces.next().is_none());
    (name.unwrap_or(word), cost.ok_or_else(complaint))
}

/// What the label of a one-line example says besides its classes and numbers.
pub struct Head {
    pub importance: f32,
    pub initial: f32,
    /// Why the label cannot be read. The example can still be predicted.
    pub unreadable: Option<String>,
}

impl Head {
    const PLAIN: Self = Self { importance: 1.0, initial: 0.0, unreadable: None };

    /// Closes the open example, which is at this line.
    #[inline]
    pub fn end_example(self, line: u64, out: &mut Parsed) {
        if let Some(cause) = self.unreadable {
            out.mark_unreadable(line, cause);
        }
        out.end_example(line, self.importance, self.initial);
    }
}

/// Adds the label of a one-line example. `label` starts `text`, which is padded.
#[inline]
pub fn parse_label(
    dialect: &Dialect,
    text: &[u8],
    label: &[u8],
    out: &mut Parsed,
) -> Result<Head, String> {
    if dialect.label_kind == LabelKind::Costs {
        return parse_costs(dialect, text, label, out);
    } else if dialect.label_kind == LabelKind::Set {
        return parse_set(dialect, label, out);
    }
    let mut words = words(label);
    let Some(first) = words.next() else { return Ok(Head::PLAIN) };
    let read = if dialect.label_kind == LabelKind::Number {
        finite("label", first).map(|number| out.push_label(0, number))
    } else {
        class(dialect, first, out).map(|class| {
            if class != -1 || dialect.minus_one_is_class {
                out.push_label(class, f32::NAN);
            }
        })
    };
    match importance_and_initial(dialect, first, words) {
        Ok((importance, initial)) => Ok(Head { importance, initial, unreadable: read.err() }),
        Err(cause) => Err(read.err().unwrap_or(cause)),
    }
}

#[inline]
fn importance_and_initial<'t>(
    dialect: &Dialect,
    first: &[u8],
    mut words: impl Iterator<Item = &'t [u8]>,
) -> Result<(f32, f32), String> {
    let importance = words.next().map_or(Ok(1.0), |word| {
        let importance = parse_number(word).filter(|number| (0.0..=f32::MAX).contains(number));
        importance.ok_or_else(|| {
            let advice = "(a tag starts with a quote, or touches the bar)";
            format!(
                "found importance {}; expected a finite number, 0 or more {advice}",
                quote(word)
            )
        })
    })?;
    let initial = if dialect.label_kind == LabelKind::Class { None } else { words.next() };
    let initial = initial.map_or(Ok(0.0), |word| finite("base score", word))?;
    match words.next() {
        Some(extra) => {
            Err(format!("found {} after the label {}; expected a bar", quote(extra), quote(first)))
        }
        None => Ok((importance, initial)),
    }
}

#[inline]
fn parse_costs(
    dialect: &Dialect,
    text: &[u8],
    label: &[u8],
    out: &mut Parsed,
) -> Result<Head, String> {
    let done = if dialect.named_classes { 0 } else { short_costs(text, label.len(), out) };
    let mut unreadable = None;
    for word in words(&label[done.min(label.len())..]) {
        let (name, cost) = class_and_cost(word);
        let cost = cost_or_none(cost, &mut unreadable);
        match class(dialect, name, out) {
            Ok(class) => out.push_label(class, cost),
            // In a list of several, a bad class leaves it unclear which classes are allowed.
            Err(cause) if words(label).count() > 1 => return Err(unreadable.unwrap_or(cause)),
            Err(cause) => unreadable = unreadable.or(Some(cause)),
        }
    }
    if unreadable.is_some() {
        let listed = out.open_labels();
        out.targets[listed].fill(f32::NAN);
    }
    Ok(Head { unreadable, ..Head::PLAIN })
}

fn parse_set(dialect: &Dialect, label: &[u8], out: &mut Parsed) -> Result<Head, String> {
    for word in
        label.split(|&byte| byte == b',').map(<[u8]>::trim_ascii).filter(|word| !word.is_empty())
    {
        if word.iter().any(is_space) || (word.contains(&b':') && !dialect.named_classes) {
            return Err(format!(
                "found {}; expected labels joined by commas, without weights",
                quote(label.trim_ascii())
            ));
        }
        let class = class(dialect, word, out)?;
        out.push_label(class, f32::NAN);
    }
    Ok(Head::PLAIN)
}

fn cost_or_none(cost: Result<f32, String>, unreadable: &mut Option<String>) -> f32 {
    cost.unwrap_or_else(|cause| {
        unreadable.get_or_insert(cause);
        f32::NAN
    })
}

/// Reads the labels of `parsed` anew, from its [`Parsed::label_texts`].
pub fn relabel(dialect: &Dialect, parsed: &mut Parsed) {
    let (mut out, mut padded) = (Parsed::default(), Vec::new());
    let texts = parsed.label_texts.take().unwrap_or_default();
    let mut faults = std::mem::take(&mut parsed.faults).into_iter().peekable();
    for (example, &place) in parsed.places.iter().enumerate() {
        let label = texts.get(example);
        padded.clear();
        padded.extend(label.iter().chain(&[b' '; PADDING]));
        let head = match faults.next_if(|(at, _)| *at == example) {
            Some((_, fault)) => Err(fault.cause),
            None => parse_label(dialect, &padded, label, &mut out),
        };
        match head {
            Ok(head) => head.end_example(place, &mut out),
            Err(cause) => out.reject(Fault { place, column: None, cause }),
        }
    }
    (parsed.weights, parsed.initials) = (out.weights, out.initials);
    (parsed.labels, parsed.classes, parsed.targets) = (out.labels, out.classes, out.targets);
    (parsed.class_kind, parsed.class_texts) = (out.class_kind, out.class_texts);
    (parsed.faults, parsed.unreadable_labels) = (out.faults, out.unreadable_labels);
}

/// The class and cost of a short `class:cost` and a space at the start of `word`, and their length.
#[inline(always)]
pub fn short_cost(word: &[u8; 16]) -> Option<(i64, f32, usize)> {
    let mask = stops(word);
    let (colon, end) =
        (mask.trailing_zeros() as usize, (mask & (mask - 1)).trailing_zeros() as usize);
    (end < 16 && word[colon] == b':' && word[end] == b' ').then_some(())?;
    let cost = parse_number(&word[colon + 1..end]).filter(|cost| cost.is_finite())?;
    Some((digits(word, colon)?.into(), cost, end + 1))
}

/// The fast path for such words in the first `len` bytes. Returns where it stopped.
fn short_costs(text: &[u8], len: usize, out: &mut Parsed) -> usize {
    let mut at = 0;
    while at < len
        && let Some((class, cost, taken)) = short_cost(window(text, at))
    {
        out.push_label(class, cost);
        at += taken;
    }
    at
}

/// Adds the label of one candidate, whose id defaults to its number in the block. Returns why its
/// cost cannot be read, if so.
#[inline]
pub fn parse_candidate(
    dialect: &Dialect,
    label: &[u8],
    out: &mut Parsed,
) -> Result<Option<String>, String> {
    let mut words = words(label);
    let Some(word) = words.next() else {
        out.push_label(out.open_labels().len() as i64 + 1, f32::NAN);
        return Ok(None);
    };
    if words.next().is_some() {
        return Err(format!(
            "found {}; expected one class:cost per line, and a blank line between examples \
             (several classes on one line need --csoaa)",
            quote(label)
        ));
    }
    let (name, cost) = class_and_cost(word);
    let id = match (parse_whole(name), name) {
        (Some(id), _) => id,
        (None, b"label") => {
            return Err("'label:' lines are not supported; give each candidate its features".into());
        }
        (None, _) if is_shared(name) || parse_number(name).is_some() => {
            return Err(format!(
                "found {}; expected shared, or a whole number or a name as id",
                quote(word)
            ));
        }
        (None, _) => i64::from(dialect.features.hasher().name(name, 0)),
    };
    let mut unreadable = None;
    out.push_label(id, cost_or_none(cost, &mut unreadable));
    Ok(unreadable)
}
