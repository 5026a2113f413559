//! Correlation with a column of taps and then a row of taps.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{Plane, mirror_margins};

/// A Gaussian of unit sum, cut at three deviations.
pub fn gaussian_taps(sigma: f64) -> Vec<f32> {
    let reach = (3.0 * sigma).ceil() as isize;
    let bell = (-reach..=reach).map(|x| (-0.5 * (x as f64 / sigma).powi(2)).exp());
    let total: f64 = bell.clone().sum();
    bell.map(|value| (value / total) as f32).collect()
}

/// Correlates with `down` along columns, then `across` along rows. Both have an odd length.
#[simd]
pub fn separable<S: Simd>(_: S, plane: Plane, down: &[f32], across: &[f32], out: &mut [f32]) {
    let (width, left, top) = (plane.width, across.len() / 2, down.len() / 2);
    let mut padded = vec![0.0; width + 2 * left];
    let mut rows = vec![plane.row(0); down.len()];
    for (y, out) in out.chunks_exact_mut(width).enumerate() {
        for (tap, row) in rows.iter_mut().enumerate() {
            *row = plane.row((y + tap) as isize - top as isize);
        }
        weighted_sum(down, |tap| rows[tap], &mut padded[left..left + width]);
        mirror_margins(&mut padded, left, width);
        weighted_sum(across, |tap| &padded[tap..], out);
    }
}

/// `out[x]` becomes the sum of `taps[k] * row(k)[x]`, in the order of k. Call it from a `#[simd]`
/// function.
#[inline(always)]
pub fn weighted_sum<'a>(taps: &[f32], row: impl Fn(usize) -> &'a [f32], out: &mut [f32]) {
    match out.len() {
        64.. => in_runs::<64>(taps, row, out),
        32.. => in_runs::<32>(taps, row, out),
        8.. => in_runs::<8>(taps, row, out),
        _ => in_runs::<1>(taps, row, out),
    }
}

/// The sums of a run stay in registers. The last run overlaps the one before it.
#[inline(always)]
fn in_runs<'a, const N: usize>(taps: &[f32], row: impl Fn(usize) -> &'a [f32], out: &mut [f32]) {
    for run in 0..out.len().div_ceil(N) {
        let start = (run * N).min(out.len() - N);
        let mut sums = [0.0; N];
        for (index, &tap) in taps.iter().enumerate() {
            let values = &row(index)[start..start + N];
            for lane in 0..N {
                sums[lane] += tap * values[lane];
            }
        }
        out[start..start + N].copy_from_slice(&sums);
    }
}
