//! Histograms of bytes that take few values.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

/// The bins that one pass over the values counts.
const BINS_A_PASS: usize = 6;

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
    // A lane counts to 255 at most.
    for run in vectors.chunks(255 * lanes) {
        for (pass, counts) in counts.chunks_mut(BINS_A_PASS).enumerate() {
            let mut sums = [S::i8s::splat(simd, 0); BINS_A_PASS];
            let mut bins = [S::i8s::splat(simd, 0); BINS_A_PASS];
            for (i, bin) in bins.iter_mut().enumerate() {
                *bin = S::i8s::splat(simd, (pass * BINS_A_PASS + i) as i8);
            }
            for vector in run.chunks_exact(lanes) {
                let vector = S::u8s::from_slice(simd, vector).cast_signed();
                for i in 0..BINS_A_PASS {
                    sums[i] -= vector.simd_eq(bins[i]).to_vector();
                }
            }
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
