//! Cells that are at most one feature, encoded column by column without the general machinery.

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
    /// The cell has to go the general way.
    pub const OTHER: Self = Self(0, f32::NAN);
}

/// An encoder's quick way, which must agree with its general one.
pub(super) trait Quick {
    /// Whether names are taken in lower case.
    const FOLDS_CASE: bool = false;

    /// Whether the text of `len` bytes at the start of `window` is ASCII, and the name of the
    /// cell's one feature. `0 < len < 16`.
    fn is_name(&self, _window: &[u8; 16], _len: usize) -> bool {
        false
    }

    /// For any other cell that is not missing.
    fn other(&self, _: Cell, _: &Namespace) -> Single {
        Single::OTHER
    }
}

/// Some rows of one column, and where their features go.
pub struct Strip<'a> {
    pub cells: &'a Cells,
    /// One to text, if any. The cells that it changes go the general way.
    pub cast: Option<&'a Cast>,
    pub namespace: &'a Namespace,
    /// For a dictionary: what each of its values comes to.
    pub known: &'a OnceLock<Vec<Single>>,
    pub rows: Range<usize>,
    /// Every `stride`th item, from the first.
    pub out: &'a mut [Single],
    pub stride: usize,
}

#[inline(always)]
fn single<Q: Quick>(encoder: &Q, cell: Cell, cast: Option<&Cast>, namespace: &Namespace) -> Single {
    match cell {
        Cell::Missing => Single::NONE,
        _ if cast.is_some_and(|cast| !cast.keeps(&cell)) => Single::OTHER,
        Cell::Text(text) if (1..16).contains(&text.len()) => {
            let mut window = [0; 16];
            window[..text.len()].copy_from_slice(text);
            if !encoder.is_name(&window, text.len()) {
                return encoder.other(Cell::Text(text), namespace);
            }
            if Q::FOLDS_CASE {
                window.make_ascii_lowercase();
            }
            Single(namespace.hash_of(&window[..text.len()]), 1.0)
        }
        cell => encoder.other(cell, namespace),
    }
}

/// Four bytes of a name, as the encoder takes them. Whatever follows the name may be garbled.
#[inline(always)]
fn folded<Q: Quick>(bytes: u32) -> u32 {
    // The first sum sets a byte's top bit from `A` on, and the second from after `Z` on.
    let capitals = bytes.wrapping_add(0x3f3f_3f3f) & !bytes.wrapping_add(0x2525_2525) & 0x8080_8080;
    if Q::FOLDS_CASE { bytes | capitals >> 2 } else { bytes }
}

/// So many short names are hashed at once, as vector lanes.
const LANES: usize = 32;

/// A strip whose cells are not in a dictionary.
struct InLanes<'a, Q>(Strip<'a>, &'a Q);

impl<Q: Quick> Kernel for InLanes<'_, Q> {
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
    pub(super) fn fill(self, encoder: &impl Quick) {
        let cells = self.cells;
        // A dictionary that far outnumbers the rows is shared with other batches.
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
                .map_or(Single::OTHER, |&single| single);
        }
    }
}
