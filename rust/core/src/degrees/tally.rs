//! Histograms of bytes that take few values.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// The bins that one pass over the values counts.
pub const BINS_A_PASS: usize = 6;

/// Adds to `counts[k]` the number of values that equal `k`. Values past the last bin, such as
/// [`super::ABSENT`], are passed over.
pub fn tally(level: Level, values: &[u8], counts: &mut [u64]) {
    dispatch!(level, simd => by_comparison(simd, values, counts));
}

/// Comparing a whole vector with each bin beats indexing, until bins far outnumber lanes.
#[simd]
fn by_comparison<S: Simd>(simd: S, values: &[u8], counts: &mut [u64]) {
    let lanes = S::u8s::LEN;
    let compared = if counts.len() > 3 * lanes { 0 } else { values.len() / lanes * lanes };
    let (vectors, rest) = values.split_at(compared);
    // A lane counts to 255 at most, and a short run spans fewer bins.
    for run in vectors.chunks(128 * lanes) {
        let (mut least, mut end) = (S::u8s::splat(simd, u8::MAX), S::u8s::splat(simd, 0));
        for vector in run.chunks_exact(lanes) {
            let vector = S::u8s::from_slice(simd, vector);
            // ABSENT wraps to 0, so it widens the span on neither side.
            (least, end) = (least.min(vector), end.max(vector + 1));
        }
        let end = counts.len().min(end.reduce_max().into());
        let least = end.min(least.reduce_min().into());
        for (pass, counts) in counts[least..end].chunks_mut(BINS_A_PASS).enumerate() {
            let sums = matches::<S, S::i8s>(simd, run, least + pass * BINS_A_PASS);
            for (count, sum) in counts.iter_mut().zip(sums) {
                let lanes = sum.cast_unsigned();
                *count += u64::from(lanes.as_slice().iter().map(|&n| u32::from(n)).sum::<u32>());
            }
        }
    }
    for &value in rest {
        if let Some(count) = counts.get_mut(usize::from(value)) {
            *count += 1;
        }
    }
}

/// For the bins from `first` on, how often each lane of up to 255 whole vectors holds the bin's
/// value, as an unsigned byte.
#[inline(always)]
pub fn matches<S, V>(simd: S, run: &[u8], first: usize) -> [V; BINS_A_PASS]
where
    S: Simd,
    V: SimdInt<
            S,
            Element = i8,
            Mask: SimdMask<S, Ints = V>,
            Unsigned: SimdInt<S, Element = u8, Signed = V>,
        >,
{
    let mut sums = [V::splat(simd, 0); BINS_A_PASS];
    let mut bins = sums;
    for (i, bin) in bins.iter_mut().enumerate() {
        *bin = V::splat(simd, (first + i) as i8);
    }
    for vector in run.chunks_exact(V::LEN) {
        let vector = V::Unsigned::from_slice(simd, vector).cast_signed();
        for i in 0..BINS_A_PASS {
            sums[i] -= vector.simd_eq(bins[i]).to_vector();
        }
    }
    sums
}
