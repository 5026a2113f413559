//! Least squares in eight windows at once.

use fearless_simd::{f64x8, prelude::*};

use super::PARAMETERS;
use super::sums::{LANES, ONE, PRODUCTS, product};

/// In squared levels. It gives a singular window the least coefficients that fit, and is far
/// below the variance that rounding to 8 bits alone leaves in any other.
pub const RIDGE: f64 = 1e-4;

/// The index of the variable that is predicted, after its four predictors.
const CENTRE: usize = 4;

/// Each parameter times the window's number of pixels, then that number. NaN if it is 0.
#[inline(always)]
pub fn weighted_fit<S: Simd>(
    simd: S,
    sums: &[[i32; LANES]; PRODUCTS],
) -> [f64x8<S>; PARAMETERS + 1] {
    let count = sum(simd, sums, ONE, ONE);
    let ridge = count * count * RIDGE;
    // The lower triangle of count² × covariance, whose integer entries are exact in f64.
    let mut matrix = [[count; CENTRE + 1]; CENTRE + 1];
    scatter_row::<S, 0>(simd, sums, &mut matrix[0]);
    scatter_row::<S, 1>(simd, sums, &mut matrix[1]);
    scatter_row::<S, 2>(simd, sums, &mut matrix[2]);
    scatter_row::<S, 3>(simd, sums, &mut matrix[3]);
    scatter_row::<S, 4>(simd, sums, &mut matrix[4]);
    eliminate::<S, 0>(&mut matrix, ridge);
    eliminate::<S, 1>(&mut matrix, ridge);
    eliminate::<S, 2>(&mut matrix, ridge);
    eliminate::<S, 3>(&mut matrix, ridge);

    let [_, second, third, fourth, last] = matrix;
    let d = last[3];
    let c = last[2] - fourth[2] * d;
    let b = last[1] - fourth[1] * d - third[1] * c;
    let a = last[0] - fourth[0] * d - third[0] * c - second[0] * b;
    // The last pivot is the squared residual plus the ridge's penalty.
    let residual = last[CENTRE] - ridge * (a * a + b * b + c * c + d * d);
    [a * count, b * count, c * count, d * count, residual.max(0.0).sqrt(), count]
}

#[inline(always)]
fn sum<S: Simd>(simd: S, sums: &[[i32; LANES]; PRODUCTS], i: usize, j: usize) -> f64x8<S> {
    f64x8::from_fn(simd, |lane| sums[product(i, j)][lane].into())
}

/// Constant indices unroll these loops, which keeps the matrix out of memory.
#[inline(always)]
fn scatter_row<S: Simd, const I: usize>(
    simd: S,
    sums: &[[i32; LANES]; PRODUCTS],
    row: &mut [f64x8<S>; CENTRE + 1],
) {
    let (count, own) = (sum(simd, sums, ONE, ONE), sum(simd, sums, ONE, I));
    for (j, entry) in row[..=I].iter_mut().enumerate() {
        *entry = count * sum(simd, sums, I, j) - own * sum(simd, sums, ONE, j);
    }
}

/// Step `K` of the LDLᵀ factorisation, which leaves L in column `K`.
#[inline(always)]
fn eliminate<S: Simd, const K: usize>(
    matrix: &mut [[f64x8<S>; CENTRE + 1]; CENTRE + 1],
    ridge: f64x8<S>,
) {
    let inverse = 1.0 / (matrix[K][K] + ridge);
    let column = [matrix[0][K], matrix[1][K], matrix[2][K], matrix[3][K], matrix[4][K]];
    for i in K + 1..=CENTRE {
        let factor = column[i] * inverse;
        matrix[i][K] = factor;
        for (j, &above) in column.iter().enumerate() {
            if K < j && j <= i {
                matrix[i][j] -= factor * above;
            }
        }
    }
}
