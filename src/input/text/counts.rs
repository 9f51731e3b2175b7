//! Long runs of `index:count`, such as pixels and bags of words, many tokens at a time.
//!
//! One loop copies out the eight bytes before each space or colon. Another, free of branches so
//! that it becomes vector code, checks and converts them.

use memchr::memchr2;

use crate::example::Parsed;
use crate::input::scan::block_stops;

/// Tokens per round.
const GROUP: usize = 128;
/// Shorter namespaces are not worth a round.
const LEAST_BYTES: usize = 96;
const ONES: u64 = u64::from_ne_bytes([1; 8]);

/// The number that ends `bytes`, and whether it has from one to seven digits after `separator`.
#[inline(always)]
fn field(bytes: u64, separator: u8) -> (u32, bool) {
    let digits = bytes ^ (0x30 * ONES);
    let others = (((digits & (0x7f * ONES)) + 0x76 * ONES) | digits) & (0x80 * ONES);
    // The last byte that is no digit, and all before it.
    let before = others | others >> 8;
    let before = before | before >> 16;
    let before = before | before >> 32;
    let before = before | (before - (before >> 7));
    let wrong = (bytes ^ (u64::from(separator) * ONES)) & (before ^ before >> 8);
    let digits = digits & !before;
    let pairs = ((digits << 3) + (digits << 1) + (digits >> 8)) & 0x00ff_00ff_00ff_00ff;
    let four = |pairs: u32| (pairs & 0xff) * 100 + (pairs >> 16);
    let number = four(pairs as u32) * 10_000 + four((pairs >> 32) as u32);
    (number, (wrong == 0) & (before.wrapping_sub(1) < 1 << 56))
}

/// Takes such tokens after the space at `at`. Gives the position after the last one taken.
#[inline(always)]
pub fn whole_number_features(seed: u32, text: &[u8], mut at: usize, out: &mut Parsed) -> usize {
    let end = at + memchr2(b'|', b'\n', &text[at..]).unwrap_or(0);
    if end < at + LEAST_BYTES || at < 8 {
        return at;
    }
    let (mut fields, mut ends) = ([[0u64; 2]; GROUP + 64], [0u32; 2 * GROUP + 128]);
    let (mut hashes, mut values) = ([0; GROUP + 64], [0.0; GROUP + 64]);
    // A short first round, since the values may turn out to be fractions.
    let mut wanted = 16;
    loop {
        let (mut base, mut count) = (at + 1, 0);
        while count < wanted && base <= end {
            let stretch: &[u8; 80] =
                text[base - 8..base + 72].try_into().expect("the length is 80");
            let mut mask = block_stops(stretch, 8);
            mask &= u64::MAX >> (63 - (end - base).min(63));
            let found = mask.count_ones() as usize;
            // Always twenty at a time: surplus ones are overwritten, and the branch is predictable.
            for first in (count..count + found).step_by(20) {
                let (fields, ends) =
                    (&mut fields.as_flattened_mut()[first..][..20], &mut ends[first..][..20]);
                for (field, position) in fields.iter_mut().zip(ends) {
                    let stop = mask.trailing_zeros() as usize;
                    *field = u64::from_le_bytes(stretch[stop..].as_chunks().0[0]);
                    *position = (base + stop) as u32;
                    mask &= mask.wrapping_sub(1);
                }
            }
            (base, count) = (base + 64, count + found);
        }
        let tokens = count / 2;
        // Whole vectors, so that no scalar loop follows.
        let padded = tokens.next_multiple_of(16);
        for (([name, value], hash), number) in
            fields[..padded].iter().zip(&mut hashes).zip(&mut values)
        {
            let ((index, is_index), (count, is_count)) = (field(*name, b' '), field(*value, b':'));
            *hash = index.wrapping_add(seed);
            *number = if is_index & is_count { count as i32 as f32 } else { 0.0 };
        }
        // A zero also ends the run: that feature has to be dropped.
        let all_good = values[..tokens].iter().fold(true, |good, &value| good & (value != 0.0));
        let mut taken = if all_good {
            tokens
        } else {
            values.iter().take_while(|&&value| value != 0.0).count()
        };
        // Only the next token's check shows that a space ended this one.
        if taken > 0 && !matches!(text[ends[2 * taken - 1] as usize], b' ' | b'\n') {
            taken -= 1;
        }
        if taken == 0 {
            return at;
        }
        out.hashes.extend_from_slice(&hashes[..taken]);
        out.values.extend_from_slice(&values[..taken]);
        (at, wanted) = (ends[2 * taken - 1] as usize, 2 * GROUP);
        if taken < tokens || at == end {
            return at;
        }
    }
}

#[cfg(test)]
mod tests {
    use super::super::{Dialect, Grammar, parse};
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
                    None if line % 4 == 3 => text.extend(format!(" w{}", size(12)).bytes()),
                    None => text.extend(format!(" {}:{}", size(12), 1 + size(20)).bytes()),
                }
            }
            text.extend([&b"\n"[..], b" \n", b"\r\n"][line as usize % 3]);
        }
        let [fast, general] = [false, true].map(|keep_names| {
            let features = FeatureOptions { ignore: vec![b'i'], ..Default::default() };
            let grammar = Grammar::Number;
            let dialect = Dialect {
                grammar,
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
