//! Numbers in text. A token is a number only if all of it is one.

/// The token's value, correctly rounded. It may be NaN or infinite.
#[inline]
pub fn parse_number(token: &[u8]) -> Option<f32> {
    match token {
        // The commonest labels.
        b"1" => Some(1.0),
        b"-1" => Some(-1.0),
        _ => short_decimal(token).or_else(|| any_number(token)),
    }
}

/// Up to seven digits and a power of ten are both exact in f32, so one division rounds correctly.
#[inline]
fn short_decimal(token: &[u8]) -> Option<f32> {
    let (sign, token) = if let [b'-', rest @ ..] = token { (-1.0, rest) } else { (1.0, token) };
    if token.is_empty() || token.len() > 8 {
        return None;
    }
    let (mut digits, mut point) = (0u32, None);
    for (at, &byte) in token.iter().enumerate() {
        match byte {
            b'0'..=b'9' => digits = digits * 10 + u32::from(byte - b'0'),
            b'.' if point.is_none() && token.len() > 1 => point = Some(token.len() - at - 1),
            _ => return None,
        }
    }
    Some(sign * digits as f32 / [1.0, 1e1, 1e2, 1e3, 1e4, 1e5, 1e6, 1e7][point.unwrap_or(0)])
}

fn any_number(token: &[u8]) -> Option<f32> {
    fast_float2::parse(token).ok().or_else(|| {
        let text = std::str::from_utf8(token).ok()?;
        let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
        let hex = unsigned.strip_prefix("0x").or(unsigned.strip_prefix("0X"))?;
        let value = u128::from_str_radix(hex, 16).ok().filter(|_| !hex.starts_with('+'))? as f32;
        Some(if text.starts_with('-') { -value } else { value })
    })
}

/// A whole number, also as data frames write one: `3.0`, `1e3`.
#[inline]
pub fn parse_whole(token: &[u8]) -> Option<i64> {
    if (1..=18).contains(&token.len()) && token.iter().all(u8::is_ascii_digit) {
        return Some(token.iter().fold(0, |number, &digit| number * 10 + i64::from(digit - b'0')));
    }
    std::str::from_utf8(token).ok()?.parse().ok().or_else(|| {
        let value: f64 = fast_float2::parse(token).ok()?;
        (value.fract() == 0.0 && value.abs() <= 2f64.powi(53)).then_some(value as i64)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_whole_tokens_are_numbers() {
        for (text, value) in
            [("+2", 2.0), ("1e+2", 100.0), ("0x10", 16.0), (".5", 0.5), ("-5.", -5.0)]
        {
            assert_eq!(parse_number(text.as_bytes()), Some(value), "{text}");
        }
        for text in ["", "-", ".", "1x", "e5", "infra", "12:30", "1,5", "1.2.3", "0x"] {
            assert_eq!(parse_number(text.as_bytes()), None, "{text}");
        }
        assert_eq!(parse_number(b"1e256"), Some(f32::INFINITY));
        assert_eq!(
            ["3.0", "-1", "1.5"].map(|t| parse_whole(t.as_bytes())),
            [Some(3), Some(-1), None]
        );
    }

    #[test]
    fn the_short_path_rounds_correctly() {
        for draw in 0..50_000u64 {
            let mut text = (crate::random::mix(draw) % 10_000_000).to_string();
            text.insert(draw as usize % (text.len() + 1), '.');
            assert_eq!(short_decimal(text.as_bytes()), text.parse().ok(), "{text}");
        }
    }
}
