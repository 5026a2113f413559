//! Arithmetic on 512 counters at once. A word holds one bit of each, so that adding is logic.
//!
//! Words are 64 bytes at every SIMD level: narrower processors use several registers for one.

use fearless_simd::{prelude::*, u8x64, u64x8};
use fearless_simd_macros::simd;

pub const BYTES: usize = 64;
/// Each bit of a byte belongs to another band of the tile, the first band to the highest bit.
pub const BANDS: usize = 8;
pub const LANES: usize = BYTES * BANDS;
/// The most binary digits that a counter has.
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

/// Two bits of one weight, as the first and whether they differ. In this form a full adder takes
/// four operations, not five (Demenkov, Kojevnikov, Kulikov and Yaroslavtsev, "New upper bounds
/// on the Boolean circuit complexity of symmetric functions").
#[derive(Clone, Copy)]
pub struct Pair<S: Simd> {
    first: Word<S>,
    differ: Word<S>,
}

impl<S: Simd> Pair<S> {
    #[inline(always)]
    pub fn of(first: Word<S>, second: Word<S>) -> Self {
        Self { first, differ: first ^ second }
    }

    /// Adds both bits to `digit`, and returns the carry.
    #[inline(always)]
    pub fn add_to(self, digit: &mut Word<S>) -> Word<S> {
        let mixed = self.differ | (self.first ^ *digit);
        *digit ^= self.differ;
        mixed ^ *digit
    }

    /// Adds this pair and another to `digit`, and returns the two carries.
    #[inline(always)]
    pub fn add_with(self, other: Self, digit: &mut Word<S>) -> Self {
        let mixed = self.differ | (self.first ^ *digit);
        let between = *digit ^ self.differ;
        *digit = between ^ other.differ;
        Self { first: mixed ^ between, differ: mixed ^ (!other.differ & (other.first ^ between)) }
    }
}

/// Adds every word of `ones`, which it uses up, to the counters with these `digits`.
#[inline(always)]
pub fn add_ones<S: Simd>(digits: &mut [Word<S>], mut ones: &mut [Word<S>]) {
    for digit in digits {
        let (mut sum, pairs) = (*digit, ones.len() / 2);
        for index in 0..pairs {
            ones[index] = Pair::of(ones[2 * index], ones[2 * index + 1]).add_to(&mut sum);
        }
        if let Some(&odd) = ones.get(2 * pairs) {
            ones[pairs] = sum & odd;
            sum ^= odd;
        }
        *digit = sum;
        let carries = ones.len() - pairs;
        ones = &mut ones[..carries];
    }
}

/// Adds the counters `other`, which may have fewer digits.
#[inline(always)]
pub fn add<S: Simd>(simd: S, digits: &mut [Word<S>], other: &[Word<S>]) {
    let mut carry = zero(simd);
    for (place, digit) in digits.iter_mut().enumerate() {
        carry = Pair::of(carry, other.get(place).copied().unwrap_or(zero(simd))).add_to(digit);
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
