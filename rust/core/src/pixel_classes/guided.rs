//! Smoothing probabilities along an image's edges, and choosing each pixel's class.
//!
//! This is the fast guided filter of He and Sun: round each place, a probability is fitted as a
//! straight line in the guide's value. What follows the guide stays sharp, and the rest is averaged.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::filters::{Plane, enlarge, separable};

/// The lines are fitted on cells of this many pixels a side.
pub const CELL: usize = 4;

/// Smooths each of `planes` in place. `window` weighs the cells that a line is fitted to, and
/// `blend` those whose lines are averaged. Variance of the guide below `noise` is no edge.
#[simd]
pub fn guided<S: Simd>(
    simd: S,
    guide: Plane,
    [window, blend]: [&[f32]; 2],
    noise: f32,
    planes: &mut [f32],
) {
    let (width, across) = (guide.width, guide.width.div_ceil(CELL));
    let blurred = |cells: &[f32], taps: &[f32]| {
        let mut out = vec![0.0; cells.len()];
        separable(simd, Plane::new(cells, across), taps, taps, &mut out);
        out
    };
    let [mean, square] = cell_means(guide, guide).map(|cells| blurred(&cells, window));
    let mut slopes = vec![0.0; guide.values.len()];
    for plane in planes.chunks_exact_mut(guide.values.len()) {
        let [mut offset, mut slope] =
            cell_means(Plane::new(plane, width), guide).map(|cells| blurred(&cells, window));
        for at in 0..mean.len() {
            let variance = square[at] - mean[at] * mean[at];
            slope[at] = (slope[at] - offset[at] * mean[at]) / (variance + noise);
            offset[at] -= slope[at] * mean[at];
        }
        enlarge(simd, Plane::new(&blurred(&slope, blend), across), CELL, width, &mut slopes);
        enlarge(simd, Plane::new(&blurred(&offset, blend), across), CELL, width, plane);
        for ((own, slope), value) in plane.iter_mut().zip(&slopes).zip(guide.values) {
            let fitted = *own + slope * value;
            *own = if fitted > 0.0 { fitted } else { 0.0 };
        }
    }
}

/// Each cell's mean of `plane`, and of its product with `guide`. Cells at the edge are mirrored.
#[inline(always)]
fn cell_means(plane: Plane, guide: Plane) -> [Vec<f32>; 2] {
    let (width, across) = (plane.width, plane.width.div_ceil(CELL));
    let mut means = [Vec::new(), Vec::new()];
    let mut sums = [vec![0.0; across * CELL], vec![0.0; across * CELL]];
    for top in (0..plane.height).step_by(CELL) {
        let [plain, products] = &mut sums;
        for y in top as isize..(top + CELL) as isize {
            plain.iter_mut().zip(plane.row(y)).for_each(|(sum, own)| *sum += own);
            for ((sum, own), value) in products.iter_mut().zip(plane.row(y)).zip(guide.row(y)) {
                *sum += own * value;
            }
        }
        for (sums, means) in sums.iter_mut().zip(&mut means) {
            crate::filters::mirror_margins(sums, 0, width);
            means.extend(sums.as_chunks().0.iter().map(|[a, b, c, d]| (a + b + (c + d)) / 16.0));
            sums.fill(0.0);
        }
    }
    means
}

/// Scales `planes` to a sum of 1 at each pixel, and gives the first of the highest and its value.
#[simd]
pub fn winners<S: Simd>(_: S, planes: &mut [f32], codes: &mut [i32], best: &mut [f32]) {
    const RUN: usize = 1024;
    let area = codes.len();
    for (run, (codes, best)) in codes.chunks_mut(RUN).zip(best.chunks_mut(RUN)).enumerate() {
        let (span, mut totals) = (run * RUN..run * RUN + codes.len(), [f32::MIN_POSITIVE; RUN]);
        for plane in planes.chunks_exact(area) {
            totals.iter_mut().zip(&plane[span.clone()]).for_each(|(total, own)| *total += own);
        }
        best.fill(-1.0);
        for (code, plane) in (0..).zip(planes.chunks_exact_mut(area)) {
            let plane = &mut plane[span.clone()];
            plane.iter_mut().zip(&totals).for_each(|(own, total)| *own /= total);
            for ((&own, winner), best) in plane.iter().zip(&mut *codes).zip(&mut *best) {
                *winner = if own > *best { code } else { *winner };
                *best = if own > *best { own } else { *best };
            }
        }
    }
}
