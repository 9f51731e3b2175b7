//! Little-endian numbers in a model's file.

use std::io::{self, Write};

/// Rows are small, so they are gathered into writes of this many bytes.
pub const WRITE_BYTES: usize = 1 << 18;

/// Takes the next `N` bytes, if there are that many.
pub fn take<const N: usize>(bytes: &mut &[u8]) -> Option<[u8; N]> {
    bytes.split_off(..N)?.try_into().ok()
}

/// Takes the next `count` words of 32 bits.
pub fn take_words(bytes: &mut &[u8], count: usize) -> Option<Vec<u32>> {
    let own = bytes.split_off(..count.checked_mul(4)?)?;
    Some(own.as_chunks().0.iter().copied().map(u32::from_le_bytes).collect())
}

/// Takes the next `count` floats, if all are finite.
pub fn take_floats(bytes: &mut &[u8], count: usize) -> Option<Vec<f32>> {
    let floats: Vec<_> = take_words(bytes, count)?.into_iter().map(f32::from_bits).collect();
    floats.iter().all(|own| own.is_finite()).then_some(floats)
}

pub fn write_words(out: &mut dyn Write, words: impl IntoIterator<Item = u32>) -> io::Result<()> {
    out.write_all(&words.into_iter().flat_map(u32::to_le_bytes).collect::<Vec<_>>())
}

pub fn write_floats(out: &mut dyn Write, floats: &[f32]) -> io::Result<()> {
    write_words(out, floats.iter().map(|own| own.to_bits()))
}
