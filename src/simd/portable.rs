//! Plain f32, and an array of them that the compiler vectorises for any processor.

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use super::{HALF, Lanes, Mask, Real, WIDTH, Wide};

impl Mask for bool {
    #[inline(always)]
    fn bits(self) -> u32 {
        u32::from(self)
    }
}

impl Real for f32 {
    type Mask = bool;

    #[inline(always)]
    fn highest(self) -> f32 {
        self
    }
    #[inline(always)]
    fn splat(value: f32) -> Self {
        value
    }
    #[inline(always)]
    fn root(self) -> Self {
        self.sqrt()
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        f32::mul_add(self, factor, addend)
    }
    #[inline(always)]
    fn less(self, other: Self) -> bool {
        self < other
    }
    #[inline(always)]
    fn equals(self, other: Self) -> bool {
        self == other
    }
    #[inline(always)]
    fn select(mask: bool, yes: Self, no: Self) -> Self {
        if mask { yes } else { no }
    }
    #[inline(always)]
    fn at_most(self, bound: Self) -> Self {
        if self < bound { self } else { bound }
    }
    #[inline(always)]
    fn at_least(self, bound: Self) -> Self {
        if self > bound { self } else { bound }
    }
    #[inline(always)]
    fn with_bits(self, keep: u32, set: u32) -> Self {
        f32::from_bits(self.to_bits() & keep | set)
    }
    #[inline(always)]
    fn low_bits_as_exponent(self) -> Self {
        f32::from_bits(self.to_bits() << 23)
    }
    #[inline(always)]
    fn exponent_as_low_bits(self) -> Self {
        f32::from_bits(self.to_bits() >> 23)
    }
}

impl Lanes<1> for f32 {
    #[inline(always)]
    fn load(lanes: &[f32; 1]) -> Self {
        lanes[0]
    }
    #[inline(always)]
    fn store(self) -> [f32; 1] {
        [self]
    }
}

#[derive(Clone, Copy)]
pub struct Array<const N: usize>([f32; N]);

/// All ones or all zeros per lane, which is what vector comparisons give.
#[derive(Clone, Copy)]
pub struct ArrayMask<const N: usize>([u32; N]);

macro_rules! each_lane {
    ($lane:ident => $value:expr) => {{
        let mut lanes = [Default::default(); N];
        // No iterator: inlining one for every operation takes the compiler long.
        let mut $lane = 0;
        while $lane < N {
            lanes[$lane] = $value;
            $lane += 1;
        }
        lanes
    }};
}

macro_rules! operators {
    ($type:ident: $($trait:ident $method:ident),*) => {$(
        impl<const N: usize> $trait for $type<N> {
            type Output = Self;
            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(each_lane!(i => self.0[i].$method(other.0[i])))
            }
        }
    )*};
}

/// Defines methods of `Array` that apply the method of `f32` with the same name to each lane.
macro_rules! lanewise {
    ($($method:ident($($other:ident)?)),*) => {$(
        #[inline(always)]
        fn $method(self $(, $other: Self)?) -> Self {
            Self(each_lane!(i => self.0[i].$method($($other.0[i])?)))
        }
    )*};
}

operators!(Array: Add add, Sub sub, Mul mul, Div div);
operators!(ArrayMask: BitAnd bitand, BitOr bitor);

impl<const N: usize> Mask for ArrayMask<N> {
    #[inline(always)]
    fn bits(self) -> u32 {
        self.0.iter().enumerate().fold(0, |bits, (lane, mask)| bits | mask & 1 << lane)
    }
    #[inline(always)]
    fn any(self) -> bool {
        self.0.iter().fold(0, u32::bitor) != 0
    }
}

impl<const N: usize> Real for Array<N> {
    type Mask = ArrayMask<N>;

    #[inline(never)]
    fn out_of_line<R>(work: impl FnOnce() -> R) -> R {
        work()
    }
    #[inline(always)]
    fn highest(self) -> f32 {
        self.0.into_iter().fold(f32::MIN, f32::max)
    }
    #[inline(always)]
    fn splat(value: f32) -> Self {
        Self([value; N])
    }
    #[inline(always)]
    fn mul_add(self, factor: Self, addend: Self) -> Self {
        Self(each_lane!(i => self.0[i].mul_add(factor.0[i], addend.0[i])))
    }
    #[inline(always)]
    fn less(self, other: Self) -> ArrayMask<N> {
        ArrayMask(each_lane!(i => u32::from(self.0[i] < other.0[i]).wrapping_neg()))
    }
    #[inline(always)]
    fn equals(self, other: Self) -> ArrayMask<N> {
        ArrayMask(each_lane!(i => u32::from(self.0[i] == other.0[i]).wrapping_neg()))
    }
    #[inline(always)]
    fn select(ArrayMask(mask): ArrayMask<N>, yes: Self, no: Self) -> Self {
        Self(each_lane!(i => yes.0[i].with_bits(mask[i], no.0[i].to_bits() & !mask[i])))
    }
    #[inline(always)]
    fn with_bits(self, keep: u32, set: u32) -> Self {
        Self(each_lane!(i => self.0[i].with_bits(keep, set)))
    }
    lanewise!(root(), at_most(max), at_least(min), low_bits_as_exponent(), exponent_as_low_bits());
}

impl<const N: usize> Lanes<N> for Array<N> {
    #[inline(always)]
    fn load(lanes: &[f32; N]) -> Self {
        Self(*lanes)
    }
    #[inline(always)]
    fn store(self) -> [f32; N] {
        self.0
    }
}

impl Wide for Array<WIDTH> {
    type Half = Array<HALF>;
}
