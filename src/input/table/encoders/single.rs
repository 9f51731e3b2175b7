//! The fast path for cells that give at most one feature, which are encoded column by column.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Cell, Namespace};
use crate::example::murmur3_lane;
use crate::input::table::cells::Cells;
use crate::input::table::schema::Cast;
use crate::simd::{Kernel, Level, Wide};

/// The feature of a cell: a hash and a value.
#[derive(Clone, Copy)]
pub struct Single(pub u32, pub f32);

impl Single {
    pub const NONE: Self = Self(0, 0.0);
    /// The cell needs [`Encode::encode`](super::Encode::encode).
    pub const GENERAL: Self = Self(0, f32::NAN);
}

/// An encoder's fast path, which must give the same features as its `encode`.
pub(super) trait FastPath {
    const FOLDS_CASE: bool = false;

    /// Whether the first `len` bytes, `0 < len < 16`, are ASCII and name the cell's only feature.
    fn is_name(&self, _window: &[u8; 16], _len: usize) -> bool {
        false
    }

    /// The feature of a cell that is neither missing nor such a name.
    fn encode_other(&self, _: Cell, _: &Namespace) -> Single {
        Single::GENERAL
    }
}

/// Some rows of one column, and where their features go.
pub struct Strip<'a> {
    pub cells: &'a Cells,
    /// The column's cast to text, if any. Cells that it changes take the general path.
    pub cast: Option<&'a Cast>,
    pub namespace: &'a Namespace,
    /// For a dictionary: the feature of each of its values, computed once.
    pub known: &'a OnceLock<Vec<Single>>,
    pub rows: Range<usize>,
    /// The feature of the nth row goes to `out[n * stride]`.
    pub out: &'a mut [Single],
    pub stride: usize,
}

#[inline(always)]
fn single<Q: FastPath>(
    encoder: &Q,
    cell: Cell,
    cast: Option<&Cast>,
    namespace: &Namespace,
) -> Single {
    match cell {
        Cell::Missing => Single::NONE,
        _ if cast.is_some_and(|cast| !cast.keeps(&cell)) => Single::GENERAL,
        Cell::Text(text) if (1..16).contains(&text.len()) => {
            let mut window = [0; 16];
            window[..text.len()].copy_from_slice(text);
            if !encoder.is_name(&window, text.len()) {
                return encoder.encode_other(Cell::Text(text), namespace);
            }
            if Q::FOLDS_CASE {
                window.make_ascii_lowercase();
            }
            Single(namespace.hash_of(&window[..text.len()]), 1.0)
        }
        cell => encoder.encode_other(cell, namespace),
    }
}

/// Four bytes of a name, in lower case if `Q` asks. Bytes past the name may be garbled.
#[inline(always)]
fn folded<Q: FastPath>(bytes: u32) -> u32 {
    // The first sum sets a byte's top bit from `A` on, and the second from after `Z` on.
    let capitals = bytes.wrapping_add(0x3f3f_3f3f) & !bytes.wrapping_add(0x2525_2525) & 0x8080_8080;
    if Q::FOLDS_CASE { bytes | capitals >> 2 } else { bytes }
}

/// This many short names are hashed at once, as vector lanes.
const LANES: usize = 32;

/// The kernel for a strip that is not dictionary-encoded.
struct InLanes<'a, Q>(Strip<'a>, &'a Q);

impl<Q: FastPath> Kernel for InLanes<'_, Q> {
    type Output = ();

    #[inline(always)]
    fn run<V: Wide>(self) {
        let Self(Strip { cells, cast, namespace, rows, out, stride, .. }, encoder) = self;
        let (mut blocks, mut places) = ([[0; LANES]; 4], out.iter_mut().step_by(stride));
        for first in rows.clone().step_by(LANES) {
            let (rows, mut lens) = (first..rows.end.min(first + LANES), [0; LANES]);
            for (lane, row) in (0..LANES).zip(rows.clone()) {
                // A name that starts with a digit or a sign may stand for a number.
                if let Some((window, len)) = cells.short_text(row)
                    && window[0] > b'9'
                    && encoder.is_name(window, len)
                {
                    lens[lane] = len as u32;
                    for (blocks, bytes) in blocks.iter_mut().zip(window.as_chunks().0) {
                        blocks[lane] = u32::from_le_bytes(*bytes);
                    }
                }
            }
            let ([a, b, c, d], mut hashes) = (&blocks, [namespace.hash; LANES]);
            let fold = folded::<Q>;
            for at in 0..LANES {
                let name = [fold(a[at]), fold(b[at]), fold(c[at]), fold(d[at])];
                hashes[at] = murmur3_lane(name, lens[at], hashes[at]);
            }
            for ((lane, row), place) in (0..LANES).zip(rows).zip(&mut places) {
                *place = match lens[lane] {
                    0 => single(encoder, cells.get(row), cast, namespace),
                    _ => Single(hashes[lane], 1.0),
                };
            }
        }
    }
}

impl Strip<'_> {
    pub(super) fn fill(self, encoder: &impl FastPath) {
        let cells = self.cells;
        // A dictionary with far more values than rows is not worth hashing whole.
        let Some(values) = cells.dictionary().filter(|values| values.count() <= 2 * cells.count())
        else {
            return Level::chosen().run(InLanes(self, encoder));
        };
        let Self { cast, namespace, known, rows, out, stride, .. } = self;
        let known = known.get_or_init(|| {
            (0..values.count()).map(|at| single(encoder, values.get(at), cast, namespace)).collect()
        });
        for (place, row) in out.iter_mut().step_by(stride).zip(rows) {
            *place = cells
                .key(row)
                .and_then(|key| known.get(key))
                .map_or(Single::GENERAL, |&single| single);
        }
    }
}
