//! Long runs of `index:count`, such as pixels and bags of words, many tokens at a time.
//!
//! A field is an index or a count. One loop copies the bytes that end each field. Another,
//! without branches so that it is vectorised, checks and converts them.

use std::ops::Range;

use memchr::memchr2;

use crate::example::Parsed;
use crate::input::scan::block_stops;

/// The tokens converted in one round of the two loops.
const GROUP: usize = 128;
/// Shorter namespaces are not worth a round.
const LEAST_BYTES: usize = 96;
/// Capacity for a round's fields, and for those of its last stretch of text.
const FIELDS: usize = 2 * GROUP + 128;
const ONES: u32 = u32::from_ne_bytes([1; 4]);
const NO_NUMBER: u32 = u32::MAX;

/// For the digits at the end of four bytes: their value, a mask of the bytes before them, and
/// whether `separator` directly precedes them.
#[inline(always)]
fn last_digits(bytes: u32, separator: u32) -> (u32, u32, bool) {
    let digits = bytes ^ (0x30 * ONES);
    let others = (((digits & (0x7f * ONES)) + 0x76 * ONES) | digits) & (0x80 * ONES);
    let before = others | others >> 8;
    let before = before | before >> 16;
    let before = before | (before - (before >> 7));
    let wrong = (bytes ^ separator) & (before ^ before >> 8);
    let digits = digits & !before;
    let pairs = (digits << 3).wrapping_add(digits << 1).wrapping_add(digits >> 8) & 0x00ff_00ff;
    ((pairs & 0xff) * 100 + (pairs >> 16), before, (wrong == 0) & (before != 0))
}

/// The number that ends `N` blocks of four bytes, if it has at least one digit and `separator`
/// before them. `N` is 1 or 2.
#[inline(always)]
fn field<const N: usize>(blocks: [u32; N], separator: u32) -> u32 {
    let (high, _, long_fits) = last_digits(u32::from_le(blocks[0]), separator);
    let (low, before, short_fits) = last_digits(u32::from_le(blocks[N - 1]), separator);
    let long = if long_fits { high * 10_000 + low } else { NO_NUMBER };
    let short = if short_fits & (before != u32::MAX) { low } else { NO_NUMBER };
    std::hint::select_unpredictable(N > 1 && before == 0, long, short)
}

/// The separator before each field, alternately space and colon, repeated in all four bytes.
static SEPARATORS: [[u32; 2]; FIELDS / 2] = [[b' ' as u32 * ONES, b':' as u32 * ONES]; FIELDS / 2];

/// The mask of stops in the 64 bytes from `base`, up to `end`, and those bytes with 8 on each side.
#[inline(always)]
fn stretch_at(text: &[u8], base: usize, end: usize) -> (u64, &[u8; 80]) {
    let stretch = text[base - 8..base + 72].try_into().expect("the length is 80");
    (block_stops(stretch, 8) & u64::MAX >> (63 - (end - base).min(63)), stretch)
}

/// Parses `index:count` tokens after the space at `at`. Returns the end of the last one parsed.
#[inline(always)]
pub fn whole_number_features(seed: u32, text: &[u8], at: usize, out: &mut Parsed) -> usize {
    let end = at + memchr2(b'|', b'\n', &text[at..]).unwrap_or(0);
    // Numbers of up to three digits, as pixels and their positions are, take half the work.
    let at = tokens::<1>(seed, text, at..end, out);
    tokens::<2>(seed, text, at..end, out)
}

/// Parses tokens as long as their fields, each with its separator, fit `N` blocks of four bytes.
#[inline(always)]
fn tokens<const N: usize>(seed: u32, text: &[u8], range: Range<usize>, out: &mut Parsed) -> usize {
    let Range { start: mut at, end } = range;
    if end < at + LEAST_BYTES || at < 8 {
        return at;
    }
    let (mut fields, mut numbers) = ([[0u32; N]; FIELDS], [0u32; FIELDS]);
    // A short first round, since the values may turn out to be fractions.
    let mut wanted = 16;
    loop {
        let (mut base, mut count) = (at + 1, 0);
        while count < wanted && base <= end {
            let (mut mask, stretch) = stretch_at(text, base, end);
            let mut first = count;
            (base, count) = (base + 64, count + mask.count_ones() as usize);
            // Always twenty at a time: surplus ones are overwritten, and the branch is predictable.
            while mask != 0 {
                for field in &mut fields[first..][..20] {
                    let blocks =
                        stretch[mask.trailing_zeros() as usize + 8 - 4 * N..].as_chunks().0;
                    *field = std::array::from_fn(|nth| u32::from_ne_bytes(blocks[nth]));
                    mask &= mask.wrapping_sub(1);
                }
                first += 20;
            }
        }
        // Whole vectors, so that no scalar loop follows.
        let padded = count.next_multiple_of(16);
        let separators = SEPARATORS.as_flattened();
        for ((number, blocks), separator) in
            numbers[..padded].iter_mut().zip(&fields).zip(separators)
        {
            *number = field(*blocks, *separator);
        }
        let tokens = &numbers.as_chunks::<2>().0[..count / 2];
        // A zero also ends the run: that feature has to be dropped.
        let is_good = |&[index, value]: &[u32; 2]| (index | value.wrapping_sub(1)) < 1 << 31;
        let mut taken = match tokens.iter().fold(true, |good, token| good & is_good(token)) {
            true => tokens.len(),
            false => tokens.iter().take_while(|token| is_good(token)).count(),
        };
        // Counting back from the end of the round, since nearly always all of it is taken.
        let mut end_of = |taken: usize| loop {
            let mut mask = stretch_at(text, base - 64, end).0;
            let before = count - mask.count_ones() as usize;
            if before < 2 * taken {
                (2 * taken..count).for_each(|_| mask ^= 1 << mask.ilog2());
                return base - 64 + mask.ilog2() as usize;
            }
            (base, count) = (base - 64, before);
        };
        // Each field checks only the separator before it, so check the one after the last token.
        if taken > 0 && !matches!(text[end_of(taken)], b' ' | b'\n') {
            taken -= 1;
        }
        if taken == 0 {
            return at;
        }
        out.hashes.extend(tokens[..taken].iter().map(|[index, _]| index.wrapping_add(seed)));
        out.values.extend(tokens[..taken].iter().map(|&[_, value]| value as i32 as f32));
        (at, wanted) = (end_of(taken), 2 * GROUP);
        if taken < tokens.len() || at == end {
            return at;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Dialect, LabelKind, parse};
    use crate::example::FeatureOptions;
    use crate::random::mix;

    /// With names kept, every token takes the general path.
    #[test]
    fn the_fast_paths_agree_with_the_general_one() {
        let odd = [
            "7:0",
            "a:1",
            "3:1.5",
            "12345678:1",
            "1:12345678",
            "5",
            "4:2:1",
            ":3",
            "",
            "|",
            "1:2\t",
            "9:-1",
            "é1:2",
            "1:2|n",
            "1a:2",
            "00:007",
            "sixteen_letters_",
            "seventeen_letters",
            "|ignored words",
            "x:inf",
        ];
        let mut text = Vec::new();
        for line in 0..3000u64 {
            text.extend(b"1 |pixels");
            for token in 0..mix(line) % 400 {
                let draw = mix(mix(line) ^ token);
                let size = |shift: u32| {
                    (draw >> 32) % 10u64.pow(1 + (draw >> shift) as u32 % (1 + line as u32 % 7))
                };
                match odd.get((draw % 2000) as usize) {
                    Some(token) => text.extend(format!(" {token}").bytes()),
                    None if line % 5 == 4 => {
                        let name = ["a", "b", "", "ignored", "thirteen_long", "fourteen_chars"]
                            [token as usize % (2 + line as usize % 7).min(6)];
                        text.extend(
                            format!(
                                "{}|{name} {}{}",
                                &" "[..(draw >> 9) as usize % 2],
                                &"sixteen_letters_"[..(draw >> 11) as usize % 16],
                                size(12)
                            )
                            .bytes(),
                        );
                    }
                    None if line % 4 == 3 => text.extend(format!(" w{}", size(12)).bytes()),
                    None => text.extend(format!(" {}:{}", size(12), 1 + size(20)).bytes()),
                }
            }
            text.extend([&b"\n"[..], b" \n", b"\r\n"][line as usize % 3]);
        }
        let [fast, general] = [false, true].map(|keep_names| {
            let features = FeatureOptions { ignore: vec![b'i'], ..Default::default() };
            let label_kind = LabelKind::Number;
            let dialect = Dialect {
                keep_labels: false,
                label_kind,
                named_classes: false,
                minus_one_is_class: false,
                features,
                keep_names,
            };
            crate::example::Parsed { names: None, ..parse(&dialect, &text, 1) }
        });
        assert!(!fast.faults.is_empty() && fast.hashes.len() > 400_000);
        assert!(fast == general);
    }
}
