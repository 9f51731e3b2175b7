//! Vectors of f32 for kernels that are written once and give the same bits on every processor.
//!
//! Only operations that IEEE 754 defines exactly are offered. The x86 vector types cannot be
//! named outside this module, so they reach a kernel only through [`Level::run`], after the
//! processor has been checked.
//!
//! Kernels must be `#[inline(always)]` all the way down, closures included, or they are compiled
//! without the vector instructions.
#![allow(unsafe_code)]

use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};
use std::sync::OnceLock;

#[cfg(target_arch = "aarch64")]
mod neon;
mod portable;
#[cfg(target_arch = "x86_64")]
mod x86;

/// The lanes of the widest vector: one cache line, and the learners of a bank.
pub const WIDTH: usize = 16;

/// The numbers of one vector, aligned so that loading them touches one cache line.
#[derive(Clone, Copy, Debug, Default, PartialEq, bytemuck::Pod, bytemuck::Zeroable)]
#[repr(C, align(64))]
pub struct Line(pub [f32; WIDTH]);

/// A truth value per lane.
pub trait Mask: Copy + BitAnd<Output = Self> + BitOr<Output = Self> {
    /// A bit per lane.
    fn bits(self) -> u32;

    #[inline(always)]
    fn any(self) -> bool {
        self.bits() != 0
    }
}

/// Arithmetic on one f32 or on a vector of them, lane by lane.
pub trait Real:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    type Mask: Mask;

    fn splat(value: f32) -> Self;
    /// The correctly rounded square root.
    fn root(self) -> Self;
    /// `self * factor + addend`, rounded once.
    fn mul_add(self, factor: Self, addend: Self) -> Self;
    /// `self < other`.
    fn less(self, other: Self) -> Self::Mask;
    /// `self == other`.
    fn equals(self, other: Self) -> Self::Mask;
    /// `yes` where the mask is set, `no` elsewhere.
    fn select(mask: Self::Mask, yes: Self, no: Self) -> Self;
    /// `self` if it is less than `bound`, else `bound`; so NaN gives `bound`.
    fn at_most(self, bound: Self) -> Self;
    /// `self` if it is greater than `bound`, else `bound`; so NaN gives `bound`.
    fn at_least(self, bound: Self) -> Self;
    /// The bits `self & keep | set`.
    fn with_bits(self, keep: u32, set: u32) -> Self;
    /// The bits shifted left by 23, from the low end into the exponent field.
    fn low_bits_as_exponent(self) -> Self;
    /// The bits shifted right by 23, from the exponent field to the low end.
    fn exponent_as_low_bits(self) -> Self;

    /// `1 / root()`, both steps correctly rounded, for `self` from 2^-100 to 2^127.
    #[inline(always)]
    fn inverse_root(self) -> Self {
        Self::splat(1.0) / self.root()
    }

    /// The largest lane; none may be NaN.
    fn highest(self) -> f32;

    /// Runs an `#[inline(always)]` closure as a function of its own, with the same instructions.
    /// A hot loop then has all registers to itself.
    #[inline(always)]
    fn out_of_line<R>(work: impl FnOnce() -> R) -> R {
        work()
    }

    #[inline(always)]
    fn magnitude(self) -> Self {
        self.with_bits(0x7fff_ffff, 0)
    }
}

/// A [`Real`] of `N` lanes.
pub trait Lanes<const N: usize>: Real {
    fn load(lanes: &[f32; N]) -> Self;
    fn store(self) -> [f32; N];

    /// The sum of the lanes: the upper half is added to the lower, until one is left.
    #[inline(always)]
    fn total(self) -> f32 {
        let (mut lanes, mut half) = (self.store(), N / 2);
        while half > 0 {
            for at in 0..half {
                lanes[at] += lanes[at + half];
            }
            half /= 2;
        }
        lanes[0]
    }
}

pub const HALF: usize = WIDTH / 2;

/// A vector for a whole bank.
pub trait Wide: Lanes<WIDTH> {
    /// The vector of half the width, with the same instructions.
    type Half: Lanes<HALF>;

    /// Converts `WIDTH` signed bytes to floats.
    #[inline(always)]
    fn from_bytes(bytes: &[u8; WIDTH]) -> Self {
        let mut lanes = [0.0; WIDTH];
        for at in 0..WIDTH {
            lanes[at] = f32::from(bytes[at] as i8);
        }
        Self::load(&lanes)
    }

    /// The lanes from `first` on, `first <= HALF`.
    #[inline(always)]
    fn half(self, first: usize) -> Self::Half {
        Self::Half::load(&self.store()[first.min(HALF)..].as_chunks().0[0])
    }
}

/// Work to be compiled for each kind of vector.
pub trait Kernel {
    type Output;

    fn run<V: Wide>(self) -> Self::Output;
}

/// A set of vector instructions that this processor is known to have.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Level(Instructions);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Instructions {
    Portable,
    #[cfg(target_arch = "x86_64")]
    Avx2,
    #[cfg(target_arch = "x86_64")]
    Avx512,
    #[cfg(target_arch = "aarch64")]
    Neon,
}

impl Level {
    /// Every level that this processor has, the fastest last.
    pub fn available() -> Vec<Self> {
        let levels = [
            Some(Instructions::Portable),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx2().then_some(Instructions::Avx2),
            #[cfg(target_arch = "x86_64")]
            x86::has_avx512().then_some(Instructions::Avx512),
            #[cfg(target_arch = "aarch64")]
            Some(Instructions::Neon),
        ];
        levels.into_iter().flatten().map(Self).collect()
    }

    /// The level that `LEVERET_SIMD` names, or without it the fastest.
    pub fn requested() -> crate::Result<Self> {
        let (levels, wanted) =
            (Self::available(), std::env::var("LEVERET_SIMD").unwrap_or_default());
        let level = levels.iter().rfind(|level| wanted.is_empty() || level.name() == wanted);
        level.copied().ok_or_else(|| {
            let names = levels.iter().map(|level| level.name()).collect::<Vec<_>>().join(", ");
            crate::Error::Options(format!("LEVERET_SIMD is '{wanted}'; this processor has {names}"))
        })
    }

    /// The [`requested`](Self::requested) level, which a program checks when it starts.
    pub fn chosen() -> Self {
        static CHOSEN: OnceLock<Level> = OnceLock::new();
        *CHOSEN.get_or_init(|| Self::requested().unwrap_or(Self(Instructions::Portable)))
    }

    /// `portable`, `avx2`, `avx512` or `neon`.
    pub fn name(self) -> String {
        format!("{:?}", self.0).to_lowercase()
    }

    pub fn run<K: Kernel>(self, kernel: K) -> K::Output {
        match self.0 {
            Instructions::Portable => kernel.run::<portable::Array<WIDTH>>(),
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `available` makes this level, after detecting its instructions.
            Instructions::Avx2 => unsafe { x86::run_avx2(kernel) },
            #[cfg(target_arch = "x86_64")]
            // SAFETY: only `available` makes this level, after detecting its instructions.
            Instructions::Avx512 => unsafe { x86::run_avx512(kernel) },
            #[cfg(target_arch = "aarch64")]
            Instructions::Neon => kernel.run::<neon::Neon<4>>(),
        }
    }
}

/// Starts loading `items[at]` into the cache. Any `at` is harmless.
///
/// Small items go to the L2 cache, which can have twice as many loads in flight as L1.
#[inline(always)]
pub fn prefetch<T>(items: &[T], at: usize) {
    let address = items.as_ptr().wrapping_add(at).cast::<i8>();
    for line in 0..size_of::<T>().div_ceil(64) {
        let address = address.wrapping_add(64 * line);
        #[cfg(target_arch = "x86_64")]
        // SAFETY: SSE is part of x86-64, and a prefetch never faults or changes memory.
        unsafe {
            use std::arch::x86_64::{_MM_HINT_T0, _MM_HINT_T1, _mm_prefetch};
            if size_of::<T>() < 64 {
                _mm_prefetch::<_MM_HINT_T1>(address)
            } else {
                _mm_prefetch::<_MM_HINT_T0>(address)
            }
        }
        #[cfg(target_arch = "aarch64")]
        // SAFETY: a prefetch never faults or changes memory.
        unsafe {
            std::arch::asm!("prfm pldl1keep, [{0}]", in(reg) address, options(nostack, readonly));
        }
        let _ = address;
    }
}
