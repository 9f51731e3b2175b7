//! Blocked matrix products.
//!
//! Every sum takes its terms in order, by fused multiply-adds. So its bits depend neither on the
//! vector width nor on how the rows are cut into blocks.

use super::layer::Units;
use crate::simd::Wide;

/// A matrix of factors, with a row for each row of the product.
pub trait Factors: Copy {
    /// Its `R` rows from `first` on, of so many terms, as a function of the row and the term.
    fn rows<const R: usize>(self, first: usize, terms: usize) -> impl Fn(usize, usize) -> f32;
}

/// Factors that are stored row by row, so many numbers apart.
#[derive(Clone, Copy)]
pub struct ByRow<'a>(pub &'a [f32], pub usize);

/// Factors that are stored column by column, so many numbers apart.
#[derive(Clone, Copy)]
pub struct ByColumn<'a>(pub &'a [f32], pub usize);

impl Factors for ByRow<'_> {
    #[inline(always)]
    fn rows<const R: usize>(self, first: usize, terms: usize) -> impl Fn(usize, usize) -> f32 {
        let mut rows = [&[][..]; R];
        for (at, row) in rows.iter_mut().enumerate() {
            *row = &self.0[(first + at) * self.1..][..terms];
        }
        #[inline(always)]
        move |row, term| rows[row][term]
    }
}

impl Factors for ByColumn<'_> {
    #[inline(always)]
    fn rows<const R: usize>(self, first: usize, _: usize) -> impl Fn(usize, usize) -> f32 {
        #[inline(always)]
        move |row, term| self.0[term * self.1 + first..][..R][row]
    }
}

/// Adds `factors` × `right` to `out`. A row of `right` or of `out` has `stride` vectors.
#[inline(always)]
pub fn add_product<V: Wide>(
    out: &mut [Units],
    factors: impl Factors,
    right: &[Units],
    stride: usize,
) {
    let (rows, mut first) = (out.len() / stride, 0);
    while first < rows {
        let out = &mut out[first * stride..];
        // The sums of six rows fill the registers of AVX2.
        first += match rows - first {
            6.. => add_block::<V, 6>(out, (factors, first), right, stride),
            3.. => add_block::<V, 3>(out, (factors, first), right, stride),
            _ => add_block::<V, 1>(out, (factors, first), right, stride),
        };
    }
}

/// Does the first `R` rows of `out`, and gives their number.
#[inline(always)]
fn add_block<V: Wide, const R: usize>(
    out: &mut [Units],
    (factors, first): (impl Factors, usize),
    right: &[Units],
    stride: usize,
) -> usize {
    V::out_of_line(
        #[inline(always)]
        move || {
            let terms = right.len() / stride;
            let factor = factors.rows::<R>(first, terms);
            for vector in 0..stride {
                let mut sums = [V::splat(0.0); R];
                for at in 0..R {
                    sums[at] = V::load(&out[at * stride + vector]);
                }
                for term in 0..terms {
                    let units = V::load(&right[term * stride + vector]);
                    for (at, sum) in sums.iter_mut().enumerate() {
                        *sum = units.mul_add(V::splat(factor(at, term)), *sum);
                    }
                }
                for at in 0..R {
                    out[at * stride + vector] = sums[at].store();
                }
            }
        },
    );
    R
}
