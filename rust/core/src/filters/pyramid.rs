//! Between a plane and coarser ones. A coarse value lies at the centre of the square it stands for:
//!
//! ```text
//! fine     0   1   2   3   4   5
//! coarse     0       1       2
//! ```

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{Plane, mirror_margins, weighted_sum};

pub(super) const BINOMIAL: [f32; 6] = [0.03125, 0.15625, 0.3125, 0.3125, 0.15625, 0.03125];

/// Smooths by `[1 5 10 10 5 1] / 32` each way, into half the height and width, rounded up.
#[simd]
pub fn halve<S: Simd>(_: S, plane: Plane, out: &mut [f32]) {
    let half = plane.width.div_ceil(2);
    let mut padded = vec![0.0; 2 * half + 4];
    let (mut even, mut odd) = (vec![0.0; half + 2], vec![0.0; half + 2]);
    for (y, out) in out.chunks_exact_mut(half).enumerate() {
        let rows: [_; 6] = std::array::from_fn(|tap| plane.row((2 * y + tap) as isize - 2));
        weighted_sum(&BINOMIAL, |tap| rows[tap], &mut padded[2..2 + plane.width]);
        mirror_margins(&mut padded, 2, plane.width);
        for ((even, odd), pair) in even.iter_mut().zip(&mut odd).zip(padded.as_chunks::<2>().0) {
            [*even, *odd] = *pair;
        }
        let phases = [&even[..], &odd[..]];
        weighted_sum(&BINOMIAL, |tap| &phases[tap % 2][tap / 2..], out);
    }
}

/// Bilinear enlargement by a whole `step`, into rows of `width`. `out` may stop short of the
/// enlarged plane's bottom and right.
#[simd]
pub fn enlarge<S: Simd>(_: S, plane: Plane, step: usize, width: usize, out: &mut [f32]) {
    // A fine value lies between two coarse ones; the first `lead` lie before the first centre.
    let lead = step / 2;
    let shares: Vec<f32> = (0..step)
        .map(|phase| (phase as f32 + if step % 2 == 0 { 0.5 } else { 0.0 }) / step as f32)
        .collect();
    let skipped = step - lead;
    let mut padded = vec![0.0; plane.width + 2];
    let mut above = vec![0.0; (plane.width + 1) * step];
    let mut below = above.clone();
    let mut rows = out.chunks_exact_mut(width);
    for y in -1..=plane.height as isize {
        std::mem::swap(&mut above, &mut below);
        padded[1..=plane.width].copy_from_slice(plane.row(y));
        mirror_margins(&mut padded, 1, plane.width);
        match step {
            2 => widen(&padded, &shares[..2], &mut below),
            4 => widen(&padded, &shares[..4], &mut below),
            8 => widen(&padded, &shares[..8], &mut below),
            _ => widen(&padded, &shares, &mut below),
        }
        let phases = match y {
            -1 => continue,
            0 => &shares[skipped..],
            _ => &shares[..],
        };
        for (&share, out) in phases.iter().zip(&mut rows) {
            for ((out, &a), &b) in out.iter_mut().zip(&above[skipped..]).zip(&below[skipped..]) {
                *out = a + share * (b - a);
            }
        }
    }
}

#[inline(always)]
fn widen(row: &[f32], shares: &[f32], out: &mut [f32]) {
    for ((out, &a), &b) in out.chunks_exact_mut(shares.len()).zip(row).zip(&row[1..]) {
        for (out, &share) in out.iter_mut().zip(shares) {
            *out = a + share * (b - a);
        }
    }
}
