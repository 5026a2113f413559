//! Texture energies: the absolute responses to pairs of masks, and the moments of any response.

use fearless_simd::{f64x8, prelude::*};
use fearless_simd_macros::simd;

use super::{Plane, mirror_margins, weighted_sum};

/// For each pair of `vectors`, the mean absolute response to their product and to its transpose.
///
/// A vector is applied down the columns once, however many pairs it is in. `out` takes a plane for
/// each pair, `stride` after the last.
#[simd]
pub fn mask_energies<S: Simd>(
    _: S,
    plane: Plane,
    (vectors, pairs): (&[[f32; 5]], &[[usize; 2]]),
    (out, stride): (&mut [f32], usize),
) {
    let width = plane.width;
    let (mut columns, mut other) = (vec![vec![0.0; width + 4]; vectors.len()], vec![0.0; width]);
    for y in 0..plane.height {
        let rows = [-2, -1, 0, 1, 2].map(|dy| plane.row(y as isize + dy));
        for (padded, down) in columns.iter_mut().zip(vectors) {
            weighted_sum(down, |tap| rows[tap], &mut padded[2..2 + width]);
            mirror_margins(padded, 2, width);
        }
        for (index, &[a, b]) in pairs.iter().enumerate() {
            let out = &mut out[index * stride + y * width..][..width];
            weighted_sum(&vectors[b], |tap| &columns[a][tap..], out);
            if a == b {
                other.copy_from_slice(out);
            } else {
                weighted_sum(&vectors[a], |tap| &columns[b][tap..], &mut other);
            }
            for (one, other) in out.iter_mut().zip(&other) {
                *one = (one.abs() + other.abs()) / 2.0;
            }
        }
    }
}

/// The sum of the values, and of their squares, in one order at every SIMD level.
#[simd]
pub fn power_sums<S: Simd>(simd: S, values: &[f32]) -> [f64; 2] {
    let ((runs, rest), mut last) = (values.as_chunks::<8>(), [0.0; 8]);
    last[..rest.len()].copy_from_slice(rest);
    let [mut sums, mut squares] = [f64x8::splat(simd, 0.0); 2];
    for runs in [runs, &[last]] {
        for run in runs {
            let wide = f64x8::from_slice(simd, &run.map(f64::from));
            (sums, squares) = (sums + wide, squares + wide * wide);
        }
    }
    [sums.iter().sum(), squares.iter().sum()]
}
