//! Entropy from `Σ n log₂ n` over a histogram's counts.
//!
//! The sum is in fixed point, so it is the same in any order, and a window can take a count out of
//! it again without drift.

use std::sync::LazyLock;

/// The fixed-point 1. Sums for up to 2¹⁷ counts fit in 64 bits.
pub const UNIT: u64 = 1 << 42;

const TABULATED: usize = 4096;

/// Gives `n log₂ n` in [`UNIT`]s.
#[derive(Clone, Copy)]
pub struct Logs(&'static [u64; TABULATED]);

impl Default for Logs {
    #[inline]
    fn default() -> Self {
        static TABLE: LazyLock<[u64; TABULATED]> =
            LazyLock::new(|| std::array::from_fn(|count| computed(count as u64) as u64));
        Self(&TABLE)
    }
}

impl Logs {
    #[inline]
    pub fn of(self, count: u64) -> u128 {
        self.0.get(count as usize).map_or_else(|| computed(count), |&known| known.into())
    }

    #[inline(always)]
    pub fn sum<T: Copy + Into<u64>>(self, counts: &[T]) -> u128 {
        let counts = counts.iter().map(|&count| count.into());
        if counts.clone().sum::<u64>() < TABULATED as u64 {
            return counts.map(|count| self.0[count as usize % TABULATED]).sum::<u64>().into();
        }
        counts.map(|count| self.of(count)).sum()
    }

    /// The entropy in bits of `total` counts whose logs add up to `sum`: exactly 0 for one bin.
    #[inline(always)]
    pub fn entropy(self, total: u64, sum: u128) -> f64 {
        to_f64(self.of(total).saturating_sub(sum) as i128) / (total as f64 * UNIT as f64)
    }
}

/// `sum as f64`. Processors convert only 64 bits, which nearly every sum fits in.
#[inline(always)]
pub fn to_f64(sum: i128) -> f64 {
    #[cold]
    #[inline(never)]
    fn wide(sum: i128) -> f64 {
        sum as f64
    }
    i64::try_from(sum).map_or_else(|_| wide(sum), |narrow| narrow as f64)
}

#[cold]
fn computed(count: u64) -> u128 {
    let count = count.max(1) as f64;
    (count * count.log2() * UNIT as f64).round() as u128
}
