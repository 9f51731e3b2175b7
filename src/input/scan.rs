//! Scanning text in windows of sixteen bytes. Most names and numbers fit, and need no loop.
#![allow(unsafe_code)]

use crate::example::{Hasher, murmur3_short};

/// Text is followed by at least this many bytes of white space, so that a window always fits.
pub const PADDING: usize = 96;

const ONES: u64 = u64::from_ne_bytes([1; 8]);
const HIGH: u64 = 0x80 * ONES;

/// The sixteen bytes from `at`.
#[inline(always)]
pub fn window(text: &[u8], at: usize) -> &[u8; 16] {
    text[at..at + 16].try_into().expect("the length is 16")
}

/// A bit for each stop, a byte that may end a name: white space, controls, `:` and `|`. Bit 16 is
/// always set.
#[inline(always)]
pub fn stops(window: &[u8; 16]) -> u32 {
    #[cfg(target_arch = "x86_64")]
    // SAFETY: SSE2 is part of x86-64, and the unaligned load reads exactly the window.
    unsafe {
        use std::arch::x86_64::*;
        let bytes = _mm_loadu_si128(window.as_ptr().cast());
        let blank = _mm_cmpeq_epi8(_mm_min_epu8(bytes, _mm_set1_epi8(b' ' as i8)), bytes);
        let colon = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b':' as i8));
        let bar = _mm_cmpeq_epi8(bytes, _mm_set1_epi8(b'|' as i8));
        _mm_movemask_epi8(_mm_or_si128(blank, _mm_or_si128(colon, bar))) as u32 | 1 << 16
    }
    #[cfg(not(target_arch = "x86_64"))]
    (bytes_where(window, is_stop) | 1 << 16)
}

#[cfg(any(test, not(target_arch = "x86_64")))]
#[inline(always)]
fn is_stop(byte: u8) -> bool {
    (byte <= b' ') | (byte == b':') | (byte == b'|')
}

/// A bit for each byte that passes a test. The test should be free of branches.
#[inline(always)]
pub fn bytes_where(window: &[u8; 16], test: impl Fn(u8) -> bool) -> u32 {
    let mut marks = *window;
    marks.iter_mut().for_each(|byte| *byte = u8::from(test(*byte)).wrapping_neg());
    #[cfg(target_arch = "x86_64")]
    // SAFETY: as in `stops`.
    unsafe {
        use std::arch::x86_64::*;
        _mm_movemask_epi8(_mm_loadu_si128(marks.as_ptr().cast())) as u32
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: NEON is part of 64-bit Arm, and the loads read exactly the two arrays.
    unsafe {
        use std::arch::aarch64::*;
        // NEON cannot gather a bit from each byte. So each byte keeps the bit of its place, and
        // three rounds of adding neighbours join eight bytes into one.
        const PLACES: [u8; 16] = [1, 2, 4, 8, 16, 32, 64, 128, 1, 2, 4, 8, 16, 32, 64, 128];
        let ones = vandq_u8(vld1q_u8(marks.as_ptr()), vld1q_u8(PLACES.as_ptr()));
        let twos = vpaddq_u8(ones, ones);
        let fours = vpaddq_u8(twos, twos);
        vgetq_lane_u16::<0>(vreinterpretq_u16_u8(vpaddq_u8(fours, fours))).into()
    }
    #[cfg(not(any(target_arch = "x86_64", target_arch = "aarch64")))]
    marks.iter().rev().fold(0, |bits, mark| bits << 1 | u32::from(mark & 1))
}

/// A bit for each byte of some kinds, among 64.
pub struct Marks {
    pub stops: u64,
    pub bars: u64,
    pub line_ends: u64,
    pub spaces: u64,
}

impl Marks {
    #[inline(always)]
    pub fn of(block: &[u8; 96]) -> Self {
        let mut marks = Self { stops: 0, bars: 0, line_ends: 0, spaces: 0 };
        for at in [0, 16, 32, 48] {
            let own = window(block, at);
            marks.stops |= u64::from(stops(own) as u16) << at;
            marks.bars |= u64::from(bytes_where(own, |byte| byte == b'|')) << at;
            marks.line_ends |= u64::from(bytes_where(own, |byte| byte == b'\n')) << at;
            marks.spaces |= u64::from(bytes_where(own, |byte| byte == b' ')) << at;
        }
        marks
    }
}

/// [`stops`] for the 64 bytes from `at`.
#[inline(always)]
pub fn block_stops(block: &[u8; 80], at: usize) -> u64 {
    let quarter = |nth: usize| u64::from(stops(window(block, at + 16 * nth)) as u16) << (16 * nth);
    quarter(0) | quarter(1) | quarter(2) | quarter(3)
}

/// The value of the first `len` bytes, if they are from one to eight digits.
#[inline(always)]
pub fn digits(window: &[u8; 16], len: usize) -> Option<u32> {
    if len.wrapping_sub(1) >= 8 {
        return None;
    }
    let word = (u64::from_le_bytes(window.as_chunks().0[0]) ^ (0x30 * ONES)) << (64 - 8 * len);
    if (word.wrapping_add(0x76 * ONES) | word) & HIGH != 0 {
        return None;
    }
    // Each multiplication joins adjacent numbers: into those of two, four, then eight digits.
    let pairs = word.wrapping_mul(10 << 8 | 1) >> 8 & 0x00ff_00ff_00ff_00ff;
    let fours = pairs.wrapping_mul(100 << 16 | 1) >> 16 & 0x0000_ffff_0000_ffff;
    Some((fours.wrapping_mul(10_000 << 32 | 1) >> 32) as u32)
}

/// [`Hasher::name`] of the first `len` bytes, `0 < len < 16`, none of them a stop.
#[inline(always)]
pub fn hash_short(hasher: Hasher, window: &[u8; 16], len: usize, seed: u32) -> u32 {
    if hasher.all || !window[0].is_ascii_digit() {
        return murmur3_short(window, len, seed);
    }
    match digits(window, len) {
        Some(number) => number.wrapping_add(seed),
        None => hasher.name(&window[..len], seed),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_byte_is_classified_alike_in_every_position() {
        for (byte, at) in (0..=255u8).flat_map(|byte| (0..16).map(move |at| (byte, at))) {
            let mut window = *b"1234567890123456";
            window[at] = byte;
            let expected = u32::from(byte <= b' ' || byte == b':' || byte == b'|') << at | 1 << 16;
            assert_eq!(
                (stops(&window), bytes_where(&window, is_stop) | 1 << 16),
                (expected, expected)
            );
            let text = std::str::from_utf8(&window[..=at]).ok().filter(|_| at < 8 && byte != b'+');
            assert_eq!(digits(&window, at + 1), text.and_then(|text| text.parse().ok()));
        }
    }
}
