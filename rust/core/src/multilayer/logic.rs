//! Logic of three inputs, which is one instruction with AVX-512.
//!
//! Given plain operators, the compiler shares terms between the outputs of an adder, and so takes
//! twice as many instructions.

use fearless_simd::prelude::*;

use super::sliced::Bits;

/// `logic!(a, b, c => a ^ b & c)` is the value of the expression.
macro_rules! logic {
    ($a:ident, $b:ident, $c:ident => $value:expr) => {{
        const TABLE: u8 = {
            let [$a, $b, $c] = [0b1111_0000, 0b1100_1100, 0b1010_1010];
            $value
        };
        $crate::multilayer::logic::look_up::<_, _, { TABLE as i32 }>([$a, $b, $c]).unwrap_or($value)
    }};
}
pub(super) use logic;

/// Applies a truth table to each bit, if the processor can.
#[inline(always)]
#[cfg_attr(not(target_arch = "x86_64"), expect(unused_variables))]
pub fn look_up<S: Simd, V: Bits<S>, const TABLE: i32>([a, b, c]: [V; 3]) -> Option<V> {
    #[cfg(target_arch = "x86_64")]
    if let Some(avx512) = a.token().level().as_avx512() {
        let found = ternary::<TABLE>(avx512, a.as_slice(), b.as_slice(), c.as_slice());
        return Some(V::from_slice(a.token(), &found));
    }
    None
}

#[cfg(target_arch = "x86_64")]
fearless_simd::kernel!(
    #[inline(always)]
    fn ternary<const TABLE: i32>(avx512: Avx512, a: &[u8], b: &[u8], c: &[u8]) -> [u8; 64] {
        let word = |bytes| fearless_simd::u8x64::from_slice(avx512, bytes).into();
        let found =
            std::arch::x86_64::_mm512_ternarylogic_epi64::<TABLE>(word(a), word(b), word(c));
        fearless_simd::u8x64::simd_from(avx512, found).into()
    }
);
