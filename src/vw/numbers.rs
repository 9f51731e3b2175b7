//! Numbers as VW prints them. `format!` would take longer than predicting does.

use std::io::Write;

const POWERS: [f64; 10] = [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7, 1e8, 1e9];

/// Appends `digits` / 10^`decimals`.
fn push_decimal(out: &mut Vec<u8>, negative: bool, mut digits: u64, decimals: usize) {
    let (mut text, mut start) = ([0; 32], 32);
    let mut put = |byte: u8| {
        start -= 1;
        text[start] = byte;
    };
    for place in 0.. {
        put(b'0' + (digits % 10) as u8);
        digits /= 10;
        if place + 1 == decimals {
            put(b'.');
        } else if digits == 0 && place >= decimals {
            break;
        }
    }
    if negative {
        put(b'-');
    }
    out.extend_from_slice(&text[start..]);
}

/// Appends `value` rounded to `decimals`, without trailing zeros.
fn push_trimmed(out: &mut Vec<u8>, value: f64, mut decimals: usize) {
    let mut digits = (value.abs() * POWERS[decimals]).round_ties_even() as u64;
    while decimals > 0 && digits.is_multiple_of(10) {
        (digits, decimals) = (digits / 10, decimals - 1);
    }
    push_decimal(out, value < 0.0, digits, decimals);
}

pub fn push_integer(out: &mut Vec<u8>, value: i64) {
    push_decimal(out, value < 0, value.unsigned_abs(), 0);
}

/// Appends a whole number without decimals, and any other with six.
pub fn push_fixed(out: &mut Vec<u8>, value: f32) {
    let value = f64::from(value);
    if !value.is_finite() || value.abs() >= 1e18 {
        let _ = write!(out, "{value:.0}");
    } else if value.fract() == 0.0 {
        push_integer(out, value as i64);
    } else {
        // An f32 times a million is exact in f64, so this rounds as printf does.
        push_decimal(out, value < 0.0, (value.abs() * 1e6).round_ties_even() as u64, 6);
    }
}

/// Appends up to six decimals, without trailing zeros.
pub fn push_short(out: &mut Vec<u8>, value: f32) {
    if value.abs() < 1e9 { push_trimmed(out, f64::from(value), 6) } else { push_fixed(out, value) }
}

/// Appends six significant digits, as C's `%g` does.
pub fn push_general(out: &mut Vec<u8>, value: f64) {
    let size = value.abs();
    if size == 0.0 || (9.999_995e-5..999_999.5).contains(&size) {
        let decimals = POWERS.iter().position(|power| size * power >= 1e5).unwrap_or(9);
        return push_trimmed(out, value, decimals);
    }
    let text = format!("{value:.5e}").to_lowercase();
    // Infinity and NaN have no exponent.
    let Some((digits, power)) = text.split_once('e') else { return out.extend(text.bytes()) };
    let power: i32 = power.parse().unwrap_or_default();
    let _ = write!(out, "{}e{power:+03}", digits.trim_end_matches('0').trim_end_matches('.'));
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text<T>(push: fn(&mut Vec<u8>, T), value: T) -> String {
        let mut out = Vec::new();
        push(&mut out, value);
        String::from_utf8(out).unwrap()
    }

    #[test]
    fn fixed_agrees_with_the_standard_library() {
        for draw in 0..20_000 {
            let value = (crate::random::uniform(1, draw) - 0.5) * 10f32.powi(draw as i32 % 12 - 7);
            assert_eq!(text(push_fixed, value), format!("{value:.6}"));
        }
        assert_eq!(
            [-3.0, 0.0, 1e10].map(|value| text(push_fixed, value)),
            ["-3", "0", "10000000000"]
        );
    }

    #[test]
    fn general_is_printf_g() {
        let cases = [
            (0.0, "0"),
            (-0.393_469_33, "-0.393469"),
            (0.999_999_9, "1"),
            (123_456.7, "123457"),
            (1_234_567.0, "1.23457e+06"),
            (0.000_123_456_7, "0.000123457"),
            (-1.5e-5, "-1.5e-05"),
        ];
        cases.iter().for_each(|&(value, expected)| assert_eq!(text(push_general, value), expected));
    }
}
