//! Our own exponential and logarithm. The system's differ between platforms and do not vectorise.
//!
//! For f64, the `libm` crate gives the same bits everywhere. `.clippy.toml` bans the system's.

use std::f32::consts::{LOG2_E, SQRT_2};

use crate::simd::Real;

/// ln 2 in two parts; the first has so few bits that its multiples are exact.
const LN_2_HIGH: f32 = 355.0 / 512.0;
const LN_2_LOW: f32 = -2.121_944_4e-4;

/// e^x to about an ulp. `x` is held within [-87, 88], so the result is normal and finite.
#[inline(always)]
pub fn exp<V: Real>(x: V) -> V {
    let c = V::splat;
    let x = x.at_least(c(-87.0)).at_most(c(88.0));
    // Adding 1.5 × 2^23 rounds to an integer n, and leaves n + 127 in the low bits.
    let shift = c(12_582_912.0 + 127.0);
    let shifted = x * c(LOG2_E) + shift;
    let n = shifted - shift;
    let r = x - n * c(LN_2_HIGH) - n * c(LN_2_LOW);
    // e^x = 2^n e^r. Taylor's series for e^r is summed in pairs (Estrin), for shorter latency.
    let r2 = r * r;
    let low = c(1.0 / 2.0) + r * c(1.0 / 6.0);
    let middle = c(1.0 / 24.0) + r * c(1.0 / 120.0);
    let high = c(1.0 / 720.0) + r * c(1.0 / 5040.0);
    let rest = r2 * low + (r2 * r2) * (middle + r2 * high);
    (c(1.0) + (r + rest)) * shifted.low_bits_as_exponent()
}

/// ln x for normal, positive `x`.
#[inline(always)]
pub fn ln<V: Real>(x: V) -> V {
    let c = V::splat;
    // x = 2^exponent × mantissa. 0x4b00_0000 is 2^23, whose low bits then hold the biased exponent.
    let exponent = x.exponent_as_low_bits().with_bits(0xff, 0x4b00_0000) - c(8_388_608.0 + 127.0);
    let mantissa = x.with_bits(0x007f_ffff, 0x3f80_0000);
    // This is arithmetic rather than a choice, which for one number would be a mispredicted branch.
    let large = V::select(c(SQRT_2).less(mantissa), c(1.0), c(0.0));
    let (exponent, mantissa) = (exponent + large, mantissa - large * (mantissa * c(0.5)));
    // ln(mantissa) = 2 artanh(s) = 2 (s + s³/3 + s⁵/5 + ...)
    let s = (mantissa - c(1.0)) / (mantissa + c(1.0));
    let s2 = s * s;
    let series =
        (c(2.0 / 3.0) + s2 * c(2.0 / 5.0)) + (s2 * s2) * (c(2.0 / 7.0) + s2 * c(2.0 / 9.0));
    exponent * c(LN_2_HIGH) + ((s + s) + ((s * s2) * series + exponent * c(LN_2_LOW)))
}

/// `x` to the power `power`, for positive `x`.
#[inline(always)]
pub fn pow<V: Real>(x: V, power: f32) -> V {
    if power == 0.5 {
        x.root()
    } else if power == -0.5 {
        V::splat(1.0) / x.root()
    } else if power == 1.0 {
        x
    } else {
        // Not inlined, or the compiler makes a copy of the calling loop for each case.
        V::out_of_line(
            #[inline(always)]
            move || if power == 2.0 { x * x } else { exp(V::splat(power) * ln(x)) },
        )
    }
}

/// 1 / (1 + e^-x).
pub fn sigmoid(x: f32) -> f32 {
    1.0 / (1.0 + exp(-x))
}

/// `x` clamped to the bounds; NaN counts as 0.
#[inline(always)]
pub fn clip<V: Real>(x: V, low: V, high: V) -> V {
    V::select(x.equals(x), x, V::splat(0.0)).at_least(low).at_most(high)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exp_and_ln_are_within_two_ulps() {
        for step in -87_000..88_000 {
            let x = step as f32 / 1000.0;
            let exact = libm::exp(x.into());
            assert!((f64::from(exp(x)) / exact - 1.0).abs() < 2.4e-7, "exp({x})");
            let (y, exact) = (exact as f32, libm::log(f64::from(exact as f32)));
            assert!((f64::from(ln(y)) - exact).abs() <= 2.4e-7 * exact.abs(), "ln({y})");
        }
    }
}
