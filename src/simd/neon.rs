//! Sixteen lanes as four NEON registers, and eight as two.
//!
//! Left to itself, the compiler splits the portable arrays into half registers and single numbers.

use std::arch::aarch64::*;
use std::mem::transmute;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use super::{HALF, Lanes, Mask, Real, WIDTH, Wide};

#[derive(Clone, Copy)]
pub struct Neon<const R: usize>([float32x4_t; R]);

/// All ones or all zeros per lane.
#[derive(Clone, Copy)]
pub struct NeonMask<const R: usize>([uint32x4_t; R]);

/// Defines methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident ($($parameters:tt)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $result {
            // SAFETY: every 64-bit Arm processor has NEON. Nothing here reads a pointer, and the
            // transmutes are between plain numbers of the same total size.
            unsafe { $body }
        }
    )*};
}

macro_rules! each_register {
    ($at:ident => $value:expr) => {{
        let mut $at = 0;
        let mut registers = [$value; R];
        while $at + 1 < R {
            $at += 1;
            registers[$at] = $value;
        }
        registers
    }};
}

macro_rules! operators {
    ($($type:ident $trait:ident $method:ident $intrinsic:ident;)*) => {$(
        impl<const R: usize> $trait for $type<R> {
            type Output = Self;
            intrinsics! {
                fn $method(self, other: Self) -> Self {
                    Self(each_register!(r => $intrinsic(self.0[r], other.0[r])))
                }
            }
        }
    )*};
}

operators! {
    Neon Add add vaddq_f32;
    Neon Sub sub vsubq_f32;
    Neon Mul mul vmulq_f32;
    Neon Div div vdivq_f32;
    NeonMask BitAnd bitand vandq_u32;
    NeonMask BitOr bitor vorrq_u32;
}

impl<const R: usize> Mask for NeonMask<R> {
    intrinsics! {
        fn bits(self) -> u32 {
            // Each lane keeps the bit of its place, and the lanes are added up.
            let (mut places, mut all) = (transmute::<[u32; 4], uint32x4_t>([1, 2, 4, 8]), vdupq_n_u32(0));
            for register in self.0 {
                (all, places) = (vorrq_u32(all, vandq_u32(register, places)), vshlq_n_u32::<4>(places));
            }
            vaddvq_u32(all)
        }
        fn any(self) -> bool {
            let ends = vorrq_u32(self.0[0], self.0[R - 1]);
            vmaxvq_u32(vorrq_u32(ends, vorrq_u32(self.0[1], self.0[R - 2]))) != 0
        }
    }
}

impl<const R: usize> Real for Neon<R> {
    type Mask = NeonMask<R>;

    #[inline(never)]
    fn out_of_line<T>(work: impl FnOnce() -> T) -> T {
        work()
    }

    // NEON's own minimum and maximum treat NaN and -0 otherwise than x86's.
    #[inline(always)]
    fn at_most(self, bound: Self) -> Self {
        Self::select(self.less(bound), self, bound)
    }

    #[inline(always)]
    fn at_least(self, bound: Self) -> Self {
        Self::select(bound.less(self), self, bound)
    }

    intrinsics! {
        fn highest(self) -> f32 {
            let ends = vmaxq_f32(self.0[0], self.0[R - 1]);
            vmaxvq_f32(vmaxq_f32(ends, vmaxq_f32(self.0[1], self.0[R - 2])))
        }
        fn splat(value: f32) -> Self { Self([vdupq_n_f32(value); R]) }
        fn root(self) -> Self { Self(each_register!(r => vsqrtq_f32(self.0[r]))) }
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            Self(each_register!(r => vfmaq_f32(addend.0[r], self.0[r], factor.0[r])))
        }
        fn less(self, other: Self) -> NeonMask<R> {
            NeonMask(each_register!(r => vcltq_f32(self.0[r], other.0[r])))
        }
        fn equals(self, other: Self) -> NeonMask<R> {
            NeonMask(each_register!(r => vceqq_f32(self.0[r], other.0[r])))
        }
        fn select(mask: NeonMask<R>, yes: Self, no: Self) -> Self {
            Self(each_register!(r => vbslq_f32(mask.0[r], yes.0[r], no.0[r])))
        }
        fn with_bits(self, keep: u32, set: u32) -> Self {
            let (keep, set) = (vdupq_n_u32(keep), vdupq_n_u32(set));
            let kept = each_register!(r => vandq_u32(vreinterpretq_u32_f32(self.0[r]), keep));
            Self(each_register!(r => vreinterpretq_f32_u32(vorrq_u32(kept[r], set))))
        }
        fn low_bits_as_exponent(self) -> Self {
            Self(each_register!(r => vreinterpretq_f32_u32(vshlq_n_u32::<23>(vreinterpretq_u32_f32(self.0[r])))))
        }
        fn exponent_as_low_bits(self) -> Self {
            Self(each_register!(r => vreinterpretq_f32_u32(vshrq_n_u32::<23>(vreinterpretq_u32_f32(self.0[r])))))
        }
    }
}

impl Lanes<HALF> for Neon<2> {
    intrinsics! {
        fn load(lanes: &[f32; HALF]) -> Self { Self(transmute::<[f32; HALF], [float32x4_t; 2]>(*lanes)) }
        fn store(self) -> [f32; HALF] { transmute::<[float32x4_t; 2], [f32; HALF]>(self.0) }
        fn total(self) -> f32 {
            let four = vaddq_f32(self.0[0], self.0[1]);
            vaddv_f32(vadd_f32(vget_low_f32(four), vget_high_f32(four)))
        }
    }
}

impl Lanes<WIDTH> for Neon<4> {
    intrinsics! {
        fn load(lanes: &[f32; WIDTH]) -> Self { Self(transmute::<[f32; WIDTH], [float32x4_t; 4]>(*lanes)) }
        fn store(self) -> [f32; WIDTH] { transmute::<[float32x4_t; 4], [f32; WIDTH]>(self.0) }
    }

    #[inline(always)]
    fn total(self) -> f32 {
        let [a, b, c, d] = self.0;
        (Neon([a, b]) + Neon([c, d])).total()
    }
}

impl Wide for Neon<4> {
    type Half = Neon<2>;
}
