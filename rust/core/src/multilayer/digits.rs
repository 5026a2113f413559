//! Reads 512 bit-sliced counters: as integers, or as a histogram.

use fearless_simd::{prelude::*, u64x8};
use fearless_simd_macros::simd;

use super::sliced::{BYTES, DIGITS, LANES, Word, any, load, store, zero};

/// How many of the low digits a histogram decodes once, for all values of the high ones.
const LOW: usize = 4;
/// A histogram has a multiple of this many bins.
pub const GROUP: usize = 1 << LOW;

/// Binary digits, the lowest first, without leading zeros.
pub struct Counts {
    digits: [[u8; BYTES]; DIGITS],
    used: usize,
}

impl Counts {
    pub const ZEROS: Self = Self { digits: [[0; BYTES]; DIGITS], used: 0 };

    #[inline(always)]
    pub fn set<S: Simd>(&mut self, digits: &[Word<S>]) {
        self.used = 0;
        for (index, (to, &digit)) in self.digits.iter_mut().zip(digits).enumerate() {
            store(digit, to, 0);
            self.used = if any(digit) { index + 1 } else { self.used };
        }
    }

    pub fn are_zeros(&self) -> bool {
        self.used == 0
    }

    #[inline(always)]
    fn digit<S: Simd>(&self, simd: S, index: usize) -> Word<S> {
        if index < self.used { load(simd, &self.digits[index], 0) } else { zero(simd) }
    }
}

/// The counters as integers, band after band.
#[simd]
pub fn unslice<S: Simd>(simd: S, counts: &Counts, out: &mut [u32; LANES]) {
    for byte in 0..counts.used.div_ceil(8).max(1) {
        let mut rows = [u64x8::splat(simd, 0); 8];
        for (bit, row) in rows.iter_mut().enumerate() {
            *row = counts.digit(simd, 8 * byte + bit).bitcast();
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

/// Adds to each bin the number of counters with that value, as the ones in a word that marks them.
#[simd]
pub fn add_to_histogram<S: Simd>(simd: S, counts: &Counts, bins: &mut [u64]) {
    let mut lows = [!zero::<S, Word<S>>(simd); GROUP];
    for index in 0..LOW {
        let digit = counts.digit(simd, index);
        for low in 0..1 << index {
            (lows[low], lows[low + (1 << index)]) = (lows[low] & !digit, lows[low] & digit);
        }
    }
    let groups = bins.as_chunks_mut::<GROUP>().0.iter_mut().enumerate();
    for (high, bins) in groups.take(1 << counts.used.saturating_sub(LOW)) {
        let mut inside = !zero::<S, Word<S>>(simd);
        for index in LOW..counts.used {
            let other = u8::from(high >> (index - LOW) & 1 == 0).wrapping_neg();
            inside &= counts.digit(simd, index) ^ other;
        }
        if !any(inside) {
            continue;
        }
        // Four numbers of 16 bits share a sum across the word.
        for (bins, lows) in bins.as_chunks_mut::<4>().0.iter_mut().zip(lows.as_chunks::<4>().0) {
            let mut packed = u64x8::splat(simd, 0);
            for (field, &low) in (0..).zip(lows) {
                packed |= (inside & low).bitcast::<u64x8<S>>().count_ones() << (16 * field as u32);
            }
            let sums = packed.reduce_sum();
            for (field, bin) in bins.iter_mut().enumerate() {
                *bin += sums >> (16 * field) & 0xffff;
            }
        }
    }
}
