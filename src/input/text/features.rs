//! Parsing the namespaces and features of a line, from its first `|` on.

use super::counts::whole_number_features;
use super::derived::Derived;
use super::fields::Fields;
use super::labels::is_space;
use super::number::parse_number;
use super::words::WordQueue;
use crate::error::quote;
use crate::example::{FeatureOptions, Hasher, Parsed};
use crate::input::scan::{digits, hash_short, stops, window};
use crate::limits;
use crate::simd::Real;

struct Namespace<'t> {
    name: &'t [u8],
    hash: u32,
    group: Option<u32>,
    scale: f32,
    /// The number of features without a name so far, such as `:2`.
    anonymous: u32,
}

/// The first position from `at` on whose byte ends a token, or a name if `at_colon`.
#[inline(always)]
fn token_end(text: &[u8], mut at: usize, at_colon: bool) -> usize {
    loop {
        let len = stops(window(text, at)).trailing_zeros() as usize;
        at += len;
        match text[at] {
            _ if len == 16 => {}
            b' ' | b'\t' | b'\r' | b'\n' | b'|' | 0 => return at,
            b':' if at_colon => return at,
            _ => at += 1,
        }
    }
}

/// The value after the colon at `colon`, and its end. As in VW it is the next word, even past spaces.
fn value_after(text: &[u8], colon: usize) -> (&[u8], usize) {
    let start = colon + 1 + text[colon + 1..].iter().take_while(|byte| is_space(byte)).count();
    let end = token_end(text, start, false);
    let value: &[u8] = match &text[start..end] {
        [] if start == colon + 1 => b"1",
        [] => b"0",
        word => word,
    };
    (value, end)
}

/// A quick guess at whether the namespace after the bar at `at` has just one word.
#[inline(always)]
fn may_be_field(text: &[u8], at: usize) -> bool {
    let mask = stops(window(text, at + 1)) & 0xffff | stops(window(text, at + 17)) << 16;
    let end = at + 1 + (mask & mask.wrapping_sub(1)).trailing_zeros() as usize;
    matches!(text[end], b'|' | b'\n') | matches!(text[end + 1], b'|' | b'\n')
}

/// Parses namespaces from the bar at `at`. Gives the position of the line's end.
#[inline(always)]
pub fn parse_features<V: Real>(
    options: &FeatureOptions,
    text: &[u8],
    mut at: usize,
    (words, fields): (&mut WordQueue, &mut Fields),
    out: &mut Parsed,
) -> Result<usize, String> {
    let (hasher, before) = (options.hasher(), out.hashes.len());
    // The fast paths keep no names.
    let mut derived = options.derives_features().then(Derived::default);
    let (quick, mut nth) = (out.names.is_none() && derived.is_none(), 0);
    loop {
        if quick && text[at] == b'|' && may_be_field(text, at) {
            at = fields.take(options, text, (at, &mut nth), words, out);
        }
        if text[at] != b'|' {
            break;
        }
        nth += 1;
        let mut namespace;
        (namespace, at) = open_namespace(options, fields, text, at + 1)?;
        let mut opening = true;
        loop {
            if quick && namespace.scale == 1.0 {
                let first = std::mem::take(&mut opening);
                at = fast_features::<V>((hasher, namespace.hash), text, at, first, words, out);
            }
            match text[at] {
                b'|' | b'\n' => break,
                b' ' | b'\t' => at += 1,
                b'\r' => at = skip_carriage_return(text, at)?,
                0 => return Err(NOT_TEXT.into()),
                _ => at = any_feature(options, &mut namespace, text, at, &mut derived, out)?,
            }
        }
        if namespace.group.is_none() {
            words.hash(out);
        }
        out.end_run(namespace.group);
    }
    if let Some(derived) = derived {
        derived.finish(options, out);
    }
    if out.hashes.len() - before > limits::FEATURES {
        return Err(format!("the line has more features than the limit of {}", limits::FEATURES));
    }
    Ok(at)
}

pub const NOT_TEXT: &str =
    "found a zero byte; expected text, such as UTF-8 (is the file UTF-16, or binary?)";

/// VW drops the rest of a line after a lone CR, and with it a whole file from an old Mac.
pub fn skip_carriage_return(text: &[u8], at: usize) -> Result<usize, String> {
    let end =
        at + text[at..].iter().take_while(|byte| matches!(byte, b'\r' | b' ' | b'\t')).count();
    if text[end] != b'\n' {
        return Err(
            "found a carriage return (CR) in mid-line; expected lines that end in LF or CRLF"
                .into(),
        );
    }
    Ok(end)
}

#[inline(always)]
fn open_namespace<'t>(
    options: &FeatureOptions,
    fields: &mut Fields,
    text: &'t [u8],
    start: usize,
) -> Result<(Namespace<'t>, usize), String> {
    let mut end = token_end(text, start, true);
    let (name, mut scale) = (&text[start..end], 1.0);
    if text[end] == b':' {
        let token;
        (token, end) = value_after(text, end);
        scale = parse_number(token).filter(|scale| !scale.is_infinite() && !name.is_empty()).ok_or_else(|| {
            let found = quote(&text[start - 1..end]);
            format!("found namespace {found}; expected |name or |name:number (a feature needs a space after the bar)")
        })?;
    }
    let (hash, group) = match name.len() {
        len @ ..16 => fields.namespace(options, window(text, start), len),
        _ => (options.hasher().namespace(name), options.group(name)),
    };
    Ok((Namespace { name, hash, group, scale, anonymous: 0 }, end))
}

/// Runs the fast paths up to the first token that none can parse. `first` starts a namespace.
#[inline(always)]
fn fast_features<V: Real>(
    (hasher, seed): (Hasher, u32),
    text: &[u8],
    mut at: usize,
    first: bool,
    words: &mut WordQueue,
    out: &mut Parsed,
) -> usize {
    if first && !hasher.all && text[at] == b' ' && text[at + 1].is_ascii_digit() {
        at = V::out_of_line(
            #[inline(always)]
            || whole_number_features(seed, text, at, out),
        );
    }
    at = words.take(seed, text, at + usize::from(text[at] == b' '), out);
    if matches!(text[at], b'|' | b'\n') {
        return at;
    }
    V::out_of_line(
        #[inline(always)]
        || short_features(hasher, seed, text, at, out),
    )
}

/// Parses `name` and `name:number` tokens whose parts are shorter than 16 bytes.
#[inline(always)]
fn short_features(
    hasher: Hasher,
    seed: u32,
    text: &[u8],
    mut at: usize,
    out: &mut Parsed,
) -> usize {
    loop {
        let name = window(text, at);
        let mask = stops(name);
        let len = mask.trailing_zeros() as usize;
        if !(1..16).contains(&len) {
            return at;
        }
        let (mut end, mut value) = (at + len, 1.0);
        if name[len] == b':' {
            let number = window(text, end + 1);
            // The name's window usually shows the end of the number too, one load earlier.
            let mut width = (mask >> (len + 1)).trailing_zeros() as usize;
            if len + 1 + width >= 16 {
                width = stops(number).trailing_zeros() as usize;
            }
            end += 1 + width;
            value = match digits(number, width) {
                Some(whole) => whole as f32,
                None => match parse_number(&number[..width]) {
                    Some(value) if value.is_finite() => value,
                    _ => return at,
                },
            };
        }
        let after = text[end];
        if after != b' ' && after != b'\n' {
            return at;
        }
        if value != 0.0 {
            out.push_feature(hash_short(hasher, name, len, seed), value);
        }
        if after == b'\n' {
            return end;
        }
        at = end + 1;
    }
}

/// The general path: parses one feature of any form.
fn any_feature(
    options: &FeatureOptions,
    namespace: &mut Namespace,
    text: &[u8],
    start: usize,
    derived: &mut Option<Derived>,
    out: &mut Parsed,
) -> Result<usize, String> {
    let hasher = options.hasher();
    let name = &text[start..token_end(text, start, true)];
    let (mut end, mut value) = (start + name.len(), namespace.scale);
    let mut hash = hasher.name(name, namespace.hash);
    let mut string_value = None;
    if text[end] == b':' {
        let token;
        (token, end) = value_after(text, end);
        match parse_number(token) {
            Some(number) => {
                value = if number.is_infinite() { number } else { value * number };
                if name.is_empty() {
                    hash = namespace.hash.wrapping_add(namespace.anonymous);
                    namespace.anonymous += 1;
                }
            }
            None => (hash, string_value) = (hasher.name(token, hash), Some(token)),
        }
    }
    if value.is_infinite() {
        let found = quote(&text[start..end]);
        return Err(format!("the value of {found} is infinite; expected a finite 32-bit number"));
    }
    // NaN means that the value is missing.
    if value != 0.0 && !value.is_nan() {
        if let Some(derived) = derived {
            derived.add(
                options,
                (namespace.name, namespace.hash),
                name,
                value,
                out.names.is_some(),
            );
        }
        out.push_feature(hash, value);
        match string_value.filter(|_| out.names.is_some()) {
            Some(token) => out.name_feature(namespace.name, &[name, b"^", token].concat()),
            None => out.name_feature(namespace.name, name),
        }
    }
    Ok(end)
}
