//! Arithmetic on 512 counters at once. A word holds one bit of each, so that adding is logic.
//!
//! Words are 64 bytes at every SIMD level: narrower processors use several registers for one.

use fearless_simd::{prelude::*, u8x32, u8x64, u64x8};
use fearless_simd_macros::simd;

pub const BYTES: usize = 64;
pub const HALF: usize = BYTES / 2;
/// Each bit of a byte belongs to another band of the tile, the first band to the highest bit.
pub const BANDS: usize = 8;
pub const LANES: usize = BYTES * BANDS;
/// The most binary digits that a counter has. Any counter has a multiple of three.
pub const DIGITS: usize = 24;

pub type Word<S> = u8x64<S>;

#[inline(always)]
pub fn zero<S: Simd>(simd: S) -> Word<S> {
    Word::splat(simd, 0)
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

/// Adds two bits to `digit`, and returns the carry. With AVX-512 it is two instructions.
#[inline(always)]
fn add_two<S: Simd>(a: Word<S>, b: Word<S>, digit: &mut Word<S>) -> Word<S> {
    let carry = a & b | (a ^ b) & *digit;
    *digit ^= a ^ b;
    carry
}

/// Adds four bits to two digits, and returns the carry.
#[inline(always)]
pub fn add_four<S: Simd>(bits: [Word<S>; 4], ones: &mut Word<S>, twos: &mut Word<S>) -> Word<S> {
    add_two(add_two(bits[0], bits[1], ones), add_two(bits[2], bits[3], ones), twos)
}

/// Adds eight bits to three digits, and returns the carry.
#[inline(always)]
pub fn add_eight<S: Simd>([a, b]: [[Word<S>; 4]; 2], digits: &mut [Word<S>; 3]) -> Word<S> {
    let [ones, twos, fours] = digits;
    add_two(add_four(a, ones, twos), add_four(b, ones, twos), fours)
}

/// Adds every word of `ones`, which it uses up, to the counters with these `digits`.
#[simd]
pub fn add_ones<S: Simd>(simd: S, digits: &mut [Word<S>], mut ones: &mut [Word<S>]) {
    for three in digits.as_chunks_mut::<3>().0 {
        let (mut sum, eights) = (*three, ones.len() / 8);
        for index in 0..eights {
            ones[index] = add_eight(ones.as_chunks().0.as_chunks().0[index], &mut sum);
        }
        // Fewer than eight words carry at most once between them.
        let mut last = zero(simd);
        for mut carry in ones[8 * eights..].iter().copied() {
            for digit in &mut sum {
                (*digit, carry) = (*digit ^ carry, *digit & carry);
            }
            last |= carry;
        }
        let carries = ones.len().div_ceil(8);
        ones = &mut ones[..carries];
        if let Some(carry) = ones.get_mut(eights) {
            *carry = last;
        }
        *three = sum;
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

/// The counters as integers, band after band, unless all are 0.
#[simd]
pub fn unslice<'a, S: Simd>(
    simd: S,
    digits: &[Word<S>],
    out: &'a mut [u32; LANES],
) -> Option<&'a [u32; LANES]> {
    let mut used = digits.len();
    while used > 0 && !any(digits[used - 1]) {
        used -= 1;
    }
    for (byte, digits) in digits[..used].chunks(8).enumerate() {
        let mut rows = [u64x8::splat(simd, 0); 8];
        for (row, &digit) in rows.iter_mut().zip(digits) {
            *row = digit.bitcast();
        }
        swap_bits::<S, 1>(&mut rows, 0x5555_5555_5555_5555);
        swap_bits::<S, 2>(&mut rows, 0x3333_3333_3333_3333);
        swap_bits::<S, 4>(&mut rows, 0x0f0f_0f0f_0f0f_0f0f);
        let mut bytes = [0; LANES];
        for (band, row) in rows.iter().rev().enumerate() {
            store(row.bitcast::<Word<S>>(), &mut bytes, band * BYTES);
        }
        for (value, &part) in out.iter_mut().zip(&bytes) {
            *value = if byte == 0 { 0 } else { *value } | u32::from(part) << (8 * byte);
        }
    }
    (used > 0).then_some(out)
}

/// One of the three steps that transpose each 8 × 8 matrix of bits, a byte of each row.
#[inline(always)]
fn swap_bits<S: Simd, const STEP: usize>(rows: &mut [u64x8<S>; 8], mask: u64) {
    for low in 0..8 {
        if low & STEP == 0 {
            let moved = ((rows[low] >> STEP as u32) ^ rows[low + STEP]) & mask;
            rows[low + STEP] ^= moved;
            rows[low] ^= moved << STEP as u32;
        }
    }
}
