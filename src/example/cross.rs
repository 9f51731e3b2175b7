//! Generating the features of an interaction: the products of one feature from each group.

use std::ops::Range;

use super::batch::{Entries, TooMany, make_room};
use super::hash::extend_interaction;

/// Where the features of each group of a line lie among the entries.
pub type Groups = Vec<(u32, Range<usize>)>;

/// The groups of the line being expanded, and buffers to cross them in.
#[derive(Default)]
pub struct Operands {
    pub own: Groups,
    pub shared: Groups,
    /// One factor of a term, the product so far, and the next product.
    pub factors: [Entries; 3],
    /// For each entry of a product, the index of its last feature, so that a*b is not also b*a.
    last: [Vec<usize>; 2],
}

/// Appends the features of one term, the last group varying fastest.
pub fn cross(
    term: &[u32],
    limit: usize,
    out: &mut Entries,
    s: &mut Operands,
) -> Result<(), TooMany> {
    let extents = |group: u32| {
        let both = s.own.iter().chain(&s.shared);
        both.filter(move |(id, _)| *id == group).map(|(_, range)| range.clone())
    };
    out.fill_values();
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

    let [factor, partial, next] = &mut s.factors;
    let [last, next_last] = &mut s.last;
    partial.truncate(0);
    extents(term[0]).for_each(|range| partial.append(out.parts(), range));
    last.clear();
    last.extend(0..partial.len());
    for at in 1..term.len() {
        factor.truncate(0);
        extents(term[at]).for_each(|range| factor.append(out.parts(), range));
        let firsts = (term[at] == term[at - 1]).then_some(&last[..]);
        if at == term.len() - 1 {
            multiply(partial, factor, firsts, out);
            break;
        }
        next.truncate(0);
        multiply(partial, factor, firsts, next);
        next_last.clear();
        next_last.extend((0..partial.len()).flat_map(|l| firsts.map_or(0, |f| f[l])..factor.len()));
        std::mem::swap(partial, next);
        std::mem::swap(last, next_last);
    }
    Ok(())
}

/// Gives each choice of a feature from every range, after `chosen`, in the order of [`cross`].
pub fn each_product(
    ranges: &[Range<usize>],
    chosen: &mut Vec<usize>,
    take: &mut impl FnMut(&[usize]),
) {
    let Some(range) = ranges.get(chosen.len()) else { return take(chosen) };
    let repeated = chosen.last().copied().filter(|last| range.contains(last));
    for at in repeated.unwrap_or(range.start)..range.end {
        chosen.push(at);
        each_product(ranges, chosen, take);
        chosen.pop();
    }
}

/// The common case of [`cross`]: two different groups and no names. It needs no copies.
#[inline]
pub fn cross_pair(
    left: Range<usize>,
    right: Range<usize>,
    limit: usize,
    out: &mut Entries,
) -> Result<(), TooMany> {
    let (start, width) = (out.len(), right.len());
    make_room(out, left.len() as f64 * width as f64, limit)?;
    out.hashes.resize(start + left.len() * width, 0);
    fn fill<T: Copy>(
        list: &mut [T],
        start: usize,
        [left, right]: [Range<usize>; 2],
        combine: impl Fn(T, T) -> T,
    ) {
        let (factors, products) = list.split_at_mut(start);
        let (left, right) = (&factors[left], &factors[right]);
        // A short inner loop is slow unless its length is a constant.
        match *right {
            [b] => rows(products, left, [b], combine),
            [b, c] => rows(products, left, [b, c], combine),
            [b, c, d] => rows(products, left, [b, c, d], combine),
            _ => {
                for (row, &a) in products.chunks_mut(right.len()).zip(left) {
                    row.iter_mut().zip(right).for_each(|(product, &b)| *product = combine(a, b));
                }
            }
        }
    }
    fn rows<T: Copy, const N: usize>(
        products: &mut [T],
        left: &[T],
        right: [T; N],
        combine: impl Fn(T, T) -> T,
    ) {
        for (row, &a) in products.as_chunks_mut().0.iter_mut().zip(left) {
            *row = right.map(|b| combine(a, b));
        }
    }
    fill(&mut out.hashes, start, [left.clone(), right.clone()], extend_interaction);
    if !out.all_ones {
        out.fill_values();
        fill(&mut out.values, start, [left, right], product);
    }
    Ok(())
}

/// Two finite values may overflow together, and infinity must not reach the learner.
#[inline(always)]
fn product(a: f32, b: f32) -> f32 {
    (a * b).clamp(f32::MIN, f32::MAX)
}

/// Appends `left` × `right`. With `firsts`, `left[i]` is multiplied only by `right[firsts[i]..]`.
fn multiply(left: &Entries, right: &Entries, firsts: Option<&[usize]>, out: &mut Entries) {
    let first_of = |at: usize| firsts.map_or(0, |firsts| firsts[at]);
    for (at, (&hash, &value)) in left.hashes.iter().zip(&left.values).enumerate() {
        let first = first_of(at);
        out.hashes.extend(right.hashes[first..].iter().map(|&h| extend_interaction(hash, h)));
        out.values.extend(right.values[first..].iter().map(|&x| product(value, x)));
    }
    if let (Some(names), Some(a), Some(b)) = (&mut out.names, &left.names, &right.names) {
        for at in 0..a.count() {
            (first_of(at)..b.count())
                .for_each(|other| names.push(&[a.get(at), b"*", b.get(other)]));
        }
    }
}
