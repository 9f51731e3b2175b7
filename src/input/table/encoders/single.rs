//! Cells that are at most one feature, encoded column by column without the general machinery.

use std::ops::Range;
use std::sync::OnceLock;

use super::{Cell, Namespace};
use crate::input::table::cells::Cells;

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
    /// For text of `len` bytes, `0 < len < 16`, at the start of `window`.
    fn short_text(&self, _window: &[u8; 16], _len: usize, _: &Namespace) -> Single {
        Single::OTHER
    }

    /// For any other cell that is not missing.
    fn other(&self, _: Cell, _: &Namespace) -> Single {
        Single::OTHER
    }
}

/// Some rows of one column, and where their features go.
pub struct Strip<'a> {
    pub cells: &'a Cells,
    pub namespace: &'a Namespace,
    /// For a dictionary: what each of its values comes to.
    pub known: &'a OnceLock<Vec<Single>>,
    pub rows: Range<usize>,
    /// Every `stride`th item, from the first.
    pub out: &'a mut [Single],
    pub stride: usize,
}

#[inline(always)]
fn single(encoder: &impl Quick, cells: &Cells, row: usize, namespace: &Namespace) -> Single {
    if let Some((window, len)) = cells.short_text(row) {
        return encoder.short_text(window, len, namespace);
    }
    match cells.get(row) {
        Cell::Missing => Single::NONE,
        Cell::Text(text) if (1..16).contains(&text.len()) => {
            let mut window = [0; 16];
            window[..text.len()].copy_from_slice(text);
            encoder.short_text(&window, text.len(), namespace)
        }
        cell => encoder.other(cell, namespace),
    }
}

impl Strip<'_> {
    pub(super) fn fill(self, encoder: &impl Quick) {
        let Self { cells, namespace, known, rows, out, stride } = self;
        let places = out.iter_mut().step_by(stride).zip(rows);
        // A dictionary that far outnumbers the rows is shared with other batches.
        let Some(values) = cells.dictionary().filter(|values| values.count() <= 2 * cells.count())
        else {
            return places.for_each(|(place, row)| *place = single(encoder, cells, row, namespace));
        };
        let known = known.get_or_init(|| {
            (0..values.count()).map(|at| single(encoder, values, at, namespace)).collect()
        });
        for (place, row) in places {
            *place = cells
                .key(row)
                .and_then(|key| known.get(key))
                .map_or(Single::OTHER, |&single| single);
        }
    }
}
