//! Arithmetic on 512 counters at once. A word holds one bit of each, so that adding is logic.
//!
//! Words are 64 bytes at every SIMD level: narrower processors use several registers for one, each
//! of which holds a `Part`.

use fearless_simd::{prelude::*, u8x32, u8x64};
use fearless_simd_macros::simd;

use super::logic::logic;

pub const BYTES: usize = 64;
pub const HALF: usize = BYTES / 2;
/// Each bit of a byte belongs to another band of the tile, the first band to the highest bit.
pub const BANDS: usize = 8;
pub const LANES: usize = BYTES * BANDS;
/// How many binary digits a counter has, at least and at most.
pub const FEWEST_DIGITS: usize = 9;
pub const DIGITS: usize = 24;
/// `add_column` is fastest for a multiple of this many bits.
pub const BATCH: usize = 64;

pub type Word<S> = u8x64<S>;
pub type Part<S> = <S as Simd>::u8s;

/// A word, or a part of one.
pub trait Bits<S: Simd>: SimdInt<S, Element = u8> {}
impl<S: Simd, V: SimdInt<S, Element = u8>> Bits<S> for V {}

#[inline(always)]
pub fn zero<S: Simd, V: Bits<S>>(simd: S) -> V {
    V::splat(simd, 0)
}

#[inline(always)]
pub fn load<S: Simd>(simd: S, bytes: &[u8], at: usize) -> Word<S> {
    Word::from_slice(simd, &bytes[at..at + BYTES])
}

/// A word whose halves lie apart, at the same place of two slices.
#[inline(always)]
pub fn join<S: Simd>(simd: S, [low, high]: [&[u8]; 2], at: usize) -> Word<S> {
    u8x32::from_slice(simd, &low[at..at + HALF])
        .combine(u8x32::from_slice(simd, &high[at..at + HALF]))
}

#[inline(always)]
pub fn store<S: Simd>(word: Word<S>, bytes: &mut [u8], at: usize) {
    word.store_slice(&mut bytes[at..at + BYTES]);
}

#[inline(always)]
pub fn any<S: Simd>(word: Word<S>) -> bool {
    let (low, high) = word.split();
    (low | high).simd_eq(0).any_false()
}

/// `length` bytes of `buffer` that start on a cache line, and hold whatever was left there.
pub fn aligned(buffer: &mut Vec<u8>, length: usize) -> &mut [u8] {
    if buffer.len() < length + BYTES {
        *buffer = vec![0; length + BYTES];
    }
    let start = buffer.as_ptr().addr().wrapping_neg() % BYTES;
    &mut buffer[start..start + length]
}

/// Adds two bits to `digit`, and returns the carry.
#[inline(always)]
pub fn add_two<S: Simd, V: Bits<S>>(a: V, b: V, digit: &mut V) -> V {
    let old = *digit;
    let sum = logic!(old, a, b => old ^ (a ^ b));
    *digit = sum;
    // An instruction overwrites one of its inputs, so a second use of `old` would need a copy.
    logic!(a, b, sum => a & b | (a ^ b) & !sum)
}

/// Adds four bits to two digits, and returns the carry.
#[inline(always)]
pub fn add_four<S: Simd, V: Bits<S>>([a, b, c, d]: [V; 4], ones: &mut V, twos: &mut V) -> V {
    if Part::<S>::LEN != HALF {
        return add_two(add_two(a, b, ones), add_two(c, d, ones), twos);
    }
    // AVX2 has no logic of three inputs, so it gains from the double full adder of Demenkov et al.
    // (2010), which gives two carries as the first and whether they differ.
    let (mixed, sum) = ((a ^ b) | (a ^ *ones), a ^ b ^ *ones);
    let (first, differ) = (mixed ^ sum, mixed ^ ((c ^ sum) & !(c ^ d)));
    let carry = (differ & *twos) | (!differ & first);
    *ones = sum ^ (c ^ d);
    *twos ^= differ;
    carry
}

/// Adds one bit to some digits, and returns the carry.
#[inline(always)]
pub fn add_one<S: Simd, V: Bits<S>>(mut carry: V, digits: &mut [V]) -> V {
    for digit in digits {
        (*digit, carry) = (*digit ^ carry, *digit & carry);
    }
    carry
}

/// Adds one column of `bits` to the counters with these `digits`, of which there are six or more.
#[simd]
#[inline(never)]
pub fn add_column<S: Simd, V: Bits<S>, const N: usize>(
    simd: S,
    digits: &mut [V],
    bits: &[[V; N]],
    column: usize,
) {
    let (low, high) = digits.split_first_chunk_mut().expect("a counter has six digits");
    let [mut a, mut b, mut c, mut d, mut e, mut f] = *low;
    let (batches, rest) = bits.as_chunks::<BATCH>();
    for batch in batches {
        let mut sixteens = [zero(simd); 4];
        for (sixteen, some) in sixteens.iter_mut().zip(batch.as_chunks::<16>().0) {
            let mut fours = [zero(simd); 4];
            for (four, [w, x, y, z]) in fours.iter_mut().zip(some.as_chunks().0) {
                *four = add_four([w[column], x[column], y[column], z[column]], &mut a, &mut b);
            }
            *sixteen = add_four(fours, &mut c, &mut d);
        }
        add_one(add_four(sixteens, &mut e, &mut f), high);
    }
    *low = [a, b, c, d, e, f];
    if !rest.is_empty() {
        // Less than a batch carries out of six digits at most once.
        let (mut sum, mut carry, (fours, ones)) = (*low, zero(simd), rest.as_chunks());
        for [w, x, y, z] in fours {
            let [a, b, above @ ..] = &mut sum;
            carry |= add_one(add_four([w[column], x[column], y[column], z[column]], a, b), above);
        }
        for one in ones {
            carry |= add_one(one[column], &mut sum);
        }
        *low = sum;
        add_one(carry, high);
    }
}

/// Adds the counters `other`.
#[inline(always)]
pub fn add<S: Simd>(simd: S, digits: &mut [Word<S>], other: &[Word<S>]) {
    let mut carry = zero(simd);
    for (digit, &other) in digits.iter_mut().zip(other) {
        carry = add_two(carry, other, digit);
    }
}
