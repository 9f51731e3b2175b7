//! Sixteen lanes as two AVX2 registers or one AVX-512 register, and eight as one of AVX2.

use std::arch::x86_64::*;
use std::mem::transmute;
use std::ops::{Add, BitAnd, BitOr, Div, Mul, Sub};

use super::{HALF, Kernel, Lanes, Mask, Real, WIDTH, Wide};

pub fn has_avx2() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has!("avx2") && has!("fma") && has!("bmi1") && has!("bmi2") && has!("popcnt")
}

pub fn has_avx512() -> bool {
    use std::arch::is_x86_feature_detected as has;
    has_avx2() && has!("avx512f") && has!("avx512bw") && has!("avx512dq") && has!("avx512vl")
}

#[target_feature(enable = "avx2,fma,bmi1,bmi2,popcnt")]
#[inline(never)]
fn with_avx2<R>(work: impl FnOnce() -> R) -> R {
    work()
}

#[target_feature(enable = "avx512f,avx512bw,avx512dq,avx512vl,bmi1,bmi2,popcnt")]
#[inline(never)]
fn with_avx512<R>(work: impl FnOnce() -> R) -> R {
    work()
}

/// # Safety
/// [`has_avx2`] must hold.
#[inline(always)]
pub unsafe fn run_avx2<K: Kernel>(kernel: K) -> K::Output {
    Avx2::<2>::out_of_line(
        #[inline(always)]
        || kernel.run::<Avx2<2>>(),
    )
}

/// # Safety
/// [`has_avx512`] must hold.
#[inline(always)]
pub unsafe fn run_avx512<K: Kernel>(kernel: K) -> K::Output {
    Avx512::out_of_line(
        #[inline(always)]
        || kernel.run::<Avx512>(),
    )
}

/// Defines methods whose bodies are intrinsics.
macro_rules! intrinsics {
    ($(fn $name:ident $(<$generic:ident>)? ($($parameters:tt)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name $(<$generic>)? ($($parameters)*) -> $result {
            // SAFETY: these types are private and only the two functions above instantiate them,
            // each with the instructions that its type needs. Nothing here reads a pointer, and
            // the transmutes are between plain floats of the same total size.
            unsafe { $body }
        }
    )*};
}

macro_rules! each_register {
    ($at:ident => $value:expr) => {{
        let mut registers = [{
            let $at = 0;
            $value
        }; R];
        if R > 1 {
            registers[R - 1] = {
                let $at = R - 1;
                $value
            };
        }
        Self(registers)
    }};
}

/// One or two registers, holding either numbers or the mask from a comparison.
#[derive(Clone, Copy)]
struct Avx2<const R: usize>([__m256; R]);

#[derive(Clone, Copy)]
struct Avx512(__m512);

macro_rules! operators {
    ($($trait:ident $method:ident $narrow:ident $($wide:ident)?;)*) => {$(
        impl<const R: usize> $trait for Avx2<R> {
            type Output = Self;
            intrinsics! {
                fn $method(self, other: Self) -> Self { each_register!(h => $narrow(self.0[h], other.0[h])) }
            }
        }
        $(impl $trait for Avx512 {
            type Output = Self;
            intrinsics! { fn $method(self, other: Self) -> Self { Self($wide(self.0, other.0)) } }
        })?
    )*};
}

operators! {
    Add add _mm256_add_ps _mm512_add_ps;
    Sub sub _mm256_sub_ps _mm512_sub_ps;
    Mul mul _mm256_mul_ps _mm512_mul_ps;
    Div div _mm256_div_ps _mm512_div_ps;
    BitAnd bitand _mm256_and_ps;
    BitOr bitor _mm256_or_ps;
}

impl<const R: usize> Mask for Avx2<R> {
    intrinsics! {
        fn bits(self) -> u32 { (_mm256_movemask_ps(self.0[0]) | _mm256_movemask_ps(self.0[R - 1]) << (8 * (R - 1))) as u32 }
        fn any(self) -> bool { _mm256_movemask_ps(_mm256_or_ps(self.0[0], self.0[R - 1])) != 0 }
    }
}

impl<const R: usize> Real for Avx2<R> {
    type Mask = Self;

    intrinsics! {
        fn out_of_line<T>(work: impl FnOnce() -> T) -> T { with_avx2(work) }
        fn highest(self) -> f32 {
            let eight = _mm256_max_ps(self.0[0], self.0[R - 1]);
            let four = _mm_max_ps(_mm256_castps256_ps128(eight), _mm256_extractf128_ps::<1>(eight));
            let two = _mm_max_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)))
        }
        fn splat(value: f32) -> Self { Self([_mm256_set1_ps(value); R]) }
        fn root(self) -> Self { each_register!(h => _mm256_sqrt_ps(self.0[h])) }
        fn mul_add(self, factor: Self, addend: Self) -> Self {
            each_register!(h => _mm256_fmadd_ps(self.0[h], factor.0[h], addend.0[h]))
        }
        fn less(self, other: Self) -> Self {
            each_register!(h => _mm256_cmp_ps::<_CMP_LT_OQ>(self.0[h], other.0[h]))
        }
        fn equals(self, other: Self) -> Self {
            each_register!(h => _mm256_cmp_ps::<_CMP_EQ_OQ>(self.0[h], other.0[h]))
        }
        fn select(mask: Self, yes: Self, no: Self) -> Self {
            each_register!(h => _mm256_blendv_ps(no.0[h], yes.0[h], mask.0[h]))
        }
        fn at_most(self, bound: Self) -> Self { each_register!(h => _mm256_min_ps(self.0[h], bound.0[h])) }
        fn at_least(self, bound: Self) -> Self { each_register!(h => _mm256_max_ps(self.0[h], bound.0[h])) }
        fn low_bits_as_exponent(self) -> Self {
            each_register!(h => _mm256_castsi256_ps(_mm256_slli_epi32::<23>(_mm256_castps_si256(self.0[h]))))
        }
        fn exponent_as_low_bits(self) -> Self {
            each_register!(h => _mm256_castsi256_ps(_mm256_srli_epi32::<23>(_mm256_castps_si256(self.0[h]))))
        }
    }

    #[inline(always)]
    fn with_bits(self, keep: u32, set: u32) -> Self {
        self & Self::splat(f32::from_bits(keep)) | Self::splat(f32::from_bits(set))
    }
}

impl Lanes<WIDTH> for Avx2<2> {
    intrinsics! {
        fn load(lanes: &[f32; WIDTH]) -> Self { Self(transmute::<[f32; WIDTH], [__m256; 2]>(*lanes)) }
        fn store(self) -> [f32; WIDTH] { transmute::<[__m256; 2], [f32; WIDTH]>(self.0) }
    }
}

impl Lanes<HALF> for Avx2<1> {
    intrinsics! {
        fn load(lanes: &[f32; HALF]) -> Self { Self(transmute::<[f32; HALF], [__m256; 1]>(*lanes)) }
        fn store(self) -> [f32; HALF] { transmute::<[__m256; 1], [f32; HALF]>(self.0) }
    }
}

impl Wide for Avx2<2> {
    type Half = Avx2<1>;

    intrinsics! {
        fn half(self, first: usize) -> Avx2<1> {
            let lanes = _mm256_add_epi32(_mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7), _mm256_set1_epi32(first as i32));
            let (low, high) = (_mm256_permutevar8x32_ps(self.0[0], lanes), _mm256_permutevar8x32_ps(self.0[1], lanes));
            Avx2([_mm256_blendv_ps(low, high, _mm256_castsi256_ps(_mm256_slli_epi32::<28>(lanes)))])
        }
    }
}

impl Wide for Avx512 {
    type Half = Avx2<1>;
}

impl Mask for __mmask16 {
    #[inline(always)]
    fn bits(self) -> u32 {
        u32::from(self)
    }
}

impl Real for Avx512 {
    type Mask = __mmask16;

    intrinsics! {
        fn out_of_line<R>(work: impl FnOnce() -> R) -> R { with_avx512(work) }
        fn highest(self) -> f32 { _mm512_reduce_max_ps(self.0) }
        fn splat(value: f32) -> Self { Self(_mm512_set1_ps(value)) }
        fn root(self) -> Self { Self(_mm512_sqrt_ps(self.0)) }
        fn mul_add(self, factor: Self, addend: Self) -> Self { Self(_mm512_fmadd_ps(self.0, factor.0, addend.0)) }
        fn inverse_root(self) -> Self {
            // The divider takes 31 cycles for both steps. Markstein's iteration gives the correctly
            // rounded root without it; a test checks that for every mantissa.
            let (x, half) = (self.0, _mm512_set1_ps(0.5));
            let estimate = _mm512_rsqrt14_ps(x);
            let (root, slope) = (_mm512_mul_ps(x, estimate), _mm512_mul_ps(half, estimate));
            let error = _mm512_fnmadd_ps(root, slope, half);
            let (root, slope) = (_mm512_fmadd_ps(root, error, root), _mm512_fmadd_ps(slope, error, slope));
            let root = _mm512_fmadd_ps(_mm512_fnmadd_ps(root, root, x), slope, root);
            Self(_mm512_div_ps(_mm512_set1_ps(1.0), root))
        }
        fn less(self, other: Self) -> __mmask16 { _mm512_cmp_ps_mask::<_CMP_LT_OQ>(self.0, other.0) }
        fn equals(self, other: Self) -> __mmask16 {
            _mm512_cmp_ps_mask::<_CMP_EQ_OQ>(self.0, other.0)
        }
        fn select(mask: __mmask16, yes: Self, no: Self) -> Self {
            Self(_mm512_mask_blend_ps(mask, no.0, yes.0))
        }
        fn at_most(self, bound: Self) -> Self { Self(_mm512_min_ps(self.0, bound.0)) }
        fn at_least(self, bound: Self) -> Self { Self(_mm512_max_ps(self.0, bound.0)) }
        fn with_bits(self, keep: u32, set: u32) -> Self {
            let kept = _mm512_and_si512(_mm512_castps_si512(self.0), _mm512_set1_epi32(keep as i32));
            Self(_mm512_castsi512_ps(_mm512_or_si512(kept, _mm512_set1_epi32(set as i32))))
        }
        fn low_bits_as_exponent(self) -> Self {
            Self(_mm512_castsi512_ps(_mm512_slli_epi32::<23>(_mm512_castps_si512(self.0))))
        }
        fn exponent_as_low_bits(self) -> Self {
            Self(_mm512_castsi512_ps(_mm512_srli_epi32::<23>(_mm512_castps_si512(self.0))))
        }
    }
}

impl Lanes<WIDTH> for Avx512 {
    intrinsics! {
        fn load(lanes: &[f32; WIDTH]) -> Self { Self(transmute::<[f32; WIDTH], __m512>(*lanes)) }
        fn store(self) -> [f32; WIDTH] { transmute::<__m512, [f32; WIDTH]>(self.0) }
    }
}
