//! The fast path for cells that give at most one feature, which are encoded column by column.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Cell, Namespace};
use crate::example::murmur3_lane;
use crate::input::scan::bytes_where;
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

    /// Whether none of them is [`NONE`](Self::NONE) or [`GENERAL`](Self::GENERAL).
    #[inline]
    pub fn are_features(all: &[Self]) -> bool {
        all.iter().fold(true, |are, single| are & (single.1.abs() > 0.0))
    }
}

/// An encoder's fast path, which must give the same features as its `encode`.
pub(super) trait FastPath {
    const FOLDS_CASE: bool = false;

    /// A text of such bytes alone, which must be ASCII, is the name of the cell's only feature.
    fn is_name_byte(_: u8) -> bool {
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
            if (bytes_where(&window, Q::is_name_byte).trailing_ones() as usize) < text.len() {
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

/// The hash of each text, which has at most `N` blocks of four bytes. A length becomes 0 if the
/// text is not a name.
#[inline(always)]
fn hashes_of<Q: FastPath, const N: usize>(
    blocks: &[[u32; LANES]; 4],
    lens: &mut [u32; LANES],
    seed: u32,
) -> [u32; LANES] {
    let (mut others, mut hashes) = ([[0_u32; LANES]; N], [0; LANES]);
    let bytes: &[u8] = bytemuck::cast_slice(&blocks[..N]);
    for (mark, &byte) in bytemuck::cast_slice_mut::<_, u8>(&mut others).iter_mut().zip(bytes) {
        *mark = u8::from(!Q::is_name_byte(byte));
    }
    for at in 0..LANES {
        let mut name = [0; N];
        // A name that starts with a digit or a sign may stand for a number.
        let mut is_name = u32::from_le(blocks[0][at]) & 0xff > u32::from(b'9');
        for nth in 0..N {
            let bits = (8 * lens[at] as i32 - 32 * nth as i32).max(0) as u32;
            is_name &= u32::from_le(others[nth][at]) & !u32::MAX.unbounded_shl(bits) == 0;
            name[nth] = folded::<Q>(u32::from_le(blocks[nth][at]));
        }
        hashes[at] = murmur3_lane(name, lens[at], seed);
        lens[at] *= u32::from(is_name);
    }
    hashes
}

/// The kernel for a strip that is not dictionary-encoded.
struct InLanes<'a, Q>(Strip<'a>, &'a Q);

impl<Q: FastPath> Kernel for InLanes<'_, Q> {
    type Output = ();

    #[inline(always)]
    fn run<V: Wide>(self) {
        let Self(Strip { cells, cast, namespace, rows, out, stride, .. }, encoder) = self;
        let mut blocks = [[0; LANES]; 4];
        let start = rows.start;
        for first in rows.clone().step_by(LANES) {
            let (rows, mut lens) = (first..rows.end.min(first + LANES), [0; LANES]);
            cells.short_texts(
                rows.clone(),
                #[inline(always)]
                |lane, window, len| {
                    lens[lane % LANES] = len as u32;
                    for (blocks, bytes) in blocks.iter_mut().zip(window.as_chunks().0) {
                        blocks[lane % LANES] = u32::from_ne_bytes(*bytes);
                    }
                },
            );
            let hashes = match lens.iter().fold(true, |all, &len| all & (len <= 8)) {
                true => hashes_of::<Q, 2>(&blocks, &mut lens, namespace.hash),
                false => hashes_of::<Q, 4>(&blocks, &mut lens, namespace.hash),
            };
            for (lane, row) in (0..LANES).zip(rows) {
                out[(row - start) * stride] = match lens[lane] {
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
