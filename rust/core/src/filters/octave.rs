//! The non-linear features of one level of a pyramid.
//!
//! They come from the first and second differences through a pixel along four lines:
//!
//! ```text
//! 1 2 3        first difference   ahead - behind
//! 0 x 0        second difference  ahead + behind - 2 x
//! 3 2 1
//! ```

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{Plane, mirror_margins, separable};

pub const CURVATURES: usize = 3;
pub const ENERGIES: usize = 10;
pub const TEXTURES: usize = 12;

/// Added to every energy, in levels, so that a flat patch has a logarithm and no direction.
const FLOOR: f32 = 0.05;

/// A row with the rows above and below it, each mirrored by one value at both ends.
struct Rows([Vec<f32>; 3]);

impl Rows {
    fn new(width: usize) -> Self {
        Self(std::array::from_fn(|_| vec![0.0; width + 2]))
    }

    #[inline(always)]
    fn load(&mut self, plane: Plane, y: usize) {
        for (offset, row) in (-1..).zip(&mut self.0) {
            row[1..=plane.width].copy_from_slice(plane.row(y as isize + offset));
            mirror_margins(row, 1, plane.width);
        }
    }

    /// Behind, centre and ahead along one of the four lines.
    #[inline(always)]
    fn line(&self, line: usize, width: usize) -> [&[f32]; 3] {
        let (y, x) = [(1, 0), (0, 0), (0, 1), (0, 2)][line];
        [(y, x), (1, 1), (2 - y, 2 - x)].map(|(y, x)| &self.0[y][x..x + width])
    }
}

/// One row of each of the planes that `values` holds.
#[inline(always)]
fn rows_of<const N: usize>(values: &mut [f32], width: usize, y: usize) -> [&mut [f32]; N] {
    let mut planes = values.chunks_exact_mut(values.len() / N);
    std::array::from_fn(|_| &mut planes.next().expect("there are N planes")[y * width..][..width])
}

/// The gradient's length, the Laplacian, and the difference between the Hessian's eigenvalues.
#[simd]
pub fn curvatures<S: Simd>(_: S, plane: Plane, out: &mut [f32]) {
    let (width, mut rows) = (plane.width, Rows::new(plane.width));
    for y in 0..plane.height {
        rows.load(plane, y);
        let [gradient, laplacian, spread] = rows_of::<CURVATURES>(out, width, y);
        let ([west, centre, east], [north, _, south]) = (rows.line(0, width), rows.line(2, width));
        let ([a, _, b], [c, _, d]) = (rows.line(1, width), rows.line(3, width));
        for x in 0..width {
            let (dx, dy) = (east[x] - west[x], south[x] - north[x]);
            gradient[x] = (dx * dx + dy * dy).sqrt();
        }
        for x in 0..width {
            laplacian[x] = west[x] + east[x] + north[x] + south[x] - 4.0 * centre[x];
        }
        for x in 0..width {
            let straight = west[x] + east[x] - north[x] - south[x];
            let slanted = 0.5 * (a[x] + b[x] - c[x] - d[x]);
            spread[x] = (straight * straight + slanted * slanted).sqrt();
        }
    }
}

/// How far each value lies below the highest, and above the lowest, of the 5 × 5 round it.
#[simd]
pub fn extremes<S: Simd>(_: S, plane: Plane, out: &mut [f32]) {
    let (width, mut padded) = (plane.width, vec![0.0; plane.width + 4]);
    for y in 0..plane.height {
        for (sign, out) in [1.0, -1.0].into_iter().zip(rows_of::<2>(out, width, y)) {
            padded.fill(f32::MIN);
            for offset in -2..=2 {
                raise(&mut padded[2..], plane.row(y as isize + offset), sign);
            }
            mirror_margins(&mut padded, 2, width);
            out.fill(f32::MIN);
            (0..5).for_each(|offset| raise(out, &padded[offset..], 1.0));
            out.iter_mut().zip(plane.row(y as isize)).for_each(|(top, own)| *top -= sign * own);
        }
    }
}

#[inline(always)]
fn raise(tops: &mut [f32], values: &[f32], sign: f32) {
    for (top, value) in tops.iter_mut().zip(values) {
        *top = if sign * value > *top { sign * value } else { *top };
    }
}

/// Means over squares of 2 × 2, of: the sizes of the four first differences, those of the four
/// second differences, and the positive and negative parts of the Laplacian.
#[simd]
pub fn energies<S: Simd>(_: S, plane: Plane, out: &mut [f32]) {
    let (width, half) = (plane.width, plane.width.div_ceil(2));
    let (mut upper, mut lower) = (Rows::new(width), Rows::new(width));
    let mut sums = vec![0.0; 2 * half];
    for y in 0..plane.height.div_ceil(2) {
        upper.load(plane, 2 * y);
        lower.load(plane, (2 * y + 1).min(plane.height - 1));
        for (energy, out) in rows_of::<ENERGIES>(out, half, y).into_iter().enumerate() {
            sums.fill(0.0);
            add_energy(&upper, energy, &mut sums[..width]);
            add_energy(&lower, energy, &mut sums[..width]);
            mirror_margins(&mut sums, 0, width);
            for (out, [left, right]) in out.iter_mut().zip(sums.as_chunks::<2>().0) {
                *out = 0.25 * (left + right);
            }
        }
    }
}

#[inline(always)]
fn add_energy(rows: &Rows, energy: usize, sums: &mut [f32]) {
    let width = sums.len();
    let [behind, centre, ahead] = rows.line(energy % 4, width);
    match energy {
        0..4 => (0..width).for_each(|x| sums[x] += (ahead[x] - behind[x]).abs()),
        4..8 => (0..width).for_each(|x| sums[x] += (ahead[x] + behind[x] - 2.0 * centre[x]).abs()),
        _ => {
            let ([west, _, east], [north, _, south]) = (rows.line(0, width), rows.line(2, width));
            let sign = if energy == 8 { 1.0 } else { -1.0 };
            for x in 0..width {
                let signed = sign * (west[x] + east[x] + north[x] + south[x] - 4.0 * centre[x]);
                sums[x] += if signed > 0.0 { signed } else { 0.0 };
            }
        }
    }
}

/// Describes `energies`, after smoothing them by `[1 2 1] / 4`. For the first differences and then
/// the second: the logarithm of their total, their anisotropy, its two components, and the share
/// of the two straight lines. For the Laplacian: the logarithm of its size, and its skew.
#[simd]
pub fn textures<S: Simd>(simd: S, energies: &[f32], width: usize, out: &mut [f32]) {
    let area = energies.len() / ENERGIES;
    let mut pooled = vec![0.0; 4 * area];
    for (energies, out) in energies.chunks(4 * area).zip(out.chunks_mut(5 * area)) {
        for (energy, pooled) in energies.chunks(area).zip(pooled.chunks_mut(area)) {
            const TAPS: [f32; 3] = [0.25, 0.5, 0.25];
            separable(simd, Plane::new(energy, width), &TAPS, &TAPS, pooled);
        }
        let [a, b, c, d] = rows_of::<4>(&mut pooled, area, 0);
        if energies.len() == 4 * area {
            directions([a, b, c, d], rows_of(out, area, 0));
        } else {
            let [size, skew] = rows_of(out, area, 0);
            for x in 0..area {
                let total = a[x] + b[x] + 2.0 * FLOOR;
                (size[x], skew[x]) = (ln(total), (a[x] - b[x]) / total);
            }
        }
    }
}

#[inline(always)]
fn directions(lines: [&[f32]; 4], out: [&mut [f32]; 5]) {
    let ([a, b, c, d], [size, anisotropy, u, v, straight]) = (lines, out);
    let area = a.len();
    for x in 0..area {
        size[x] = a[x] + b[x] + c[x] + d[x] + 4.0 * FLOOR;
    }
    for x in 0..area {
        (u[x], v[x]) = ((a[x] - c[x]) / size[x], (b[x] - d[x]) / size[x]);
    }
    for x in 0..area {
        anisotropy[x] = (u[x] * u[x] + v[x] * v[x]).sqrt();
    }
    for x in 0..area {
        straight[x] = (a[x] + c[x] + 2.0 * FLOOR) / size[x];
    }
    size.iter_mut().for_each(|size| *size = ln(*size));
}

/// Of a positive number, within 1e-5. Unlike the system's, it vectorises and is the same everywhere.
#[inline(always)]
fn ln(value: f32) -> f32 {
    let exponent =
        (value.to_bits() as i32 - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((value.to_bits() as i32 - (exponent << 23)) as u32);
    let t = (mantissa - 1.0) / (mantissa + 1.0);
    exponent as f32 * std::f32::consts::LN_2 + t * (2.0 + t * t * (2.0 / 3.0 + 0.4 * t * t))
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::*;
    use crate::filters::mirror;
    use crate::testing::contexts;

    /// The features of `curvatures`, `extremes` and, before their means, `energies` at one pixel.
    fn oracle(plane: Plane, y: usize, x: usize) -> Vec<f32> {
        let at = |dy, dx| plane.row(y as isize + dy)[mirror(x as isize + dx, plane.width)];
        let lines = [(0, 1), (1, 1), (1, 0), (1, -1)];
        let first = lines.map(|(dy, dx)| at(dy, dx) - at(-dy, -dx));
        let second = lines.map(|(dy, dx)| at(dy, dx) + at(-dy, -dx) - 2.0 * at(0, 0));
        let laplacian = second[0] + second[2];
        let spread = (second[0] - second[2]).hypot((second[1] - second[3]) / 2.0);
        let round = || (0..25).map(|k| at(k / 5 - 2, k % 5 - 2) - at(0, 0));
        let mut features = vec![first[0].hypot(first[2]), laplacian, spread];
        features.extend([round().fold(0.0, f32::max), -round().fold(0.0, f32::min)]);
        features.extend(first.iter().chain(&second).map(|difference| difference.abs()));
        features.extend([laplacian.max(0.0), (-laplacian).max(0.0)]);
        features
    }

    fn texture_oracle(energies: &[f32], width: usize, y: usize, x: usize) -> Vec<f32> {
        let pooled = |values| {
            let plane = Plane::new(values, width);
            let weighed = |(dy, dx): (isize, isize)| {
                let value = plane.row(y as isize + dy)[mirror(x as isize + dx, width)];
                value * ((2 - dy.abs()) * (2 - dx.abs())) as f32 / 16.0
            };
            FLOOR + (0..9).map(|k| weighed((k / 3 - 1, k % 3 - 1))).sum::<f32>()
        };
        let pooled: Vec<f32> = energies.chunks(energies.len() / ENERGIES).map(pooled).collect();
        let describe = |e: &[f32]| {
            let total: f32 = e.iter().sum();
            if e.len() == 2 {
                return vec![total.ln(), (e[0] - e[1]) / total];
            }
            let (u, v) = ((e[0] - e[2]) / total, (e[1] - e[3]) / total);
            vec![total.ln(), u.hypot(v), u, v, (e[0] + e[2]) / total]
        };
        pooled.chunks(4).flat_map(describe).collect()
    }

    #[test]
    fn the_features_are_those_of_their_definitions() {
        for (height, width) in [(1usize, 1usize), (2, 7), (9, 70), (6, 33)] {
            let mut rng = fastrand::Rng::with_seed(width as u64);
            let values: Vec<f32> = (0..height * width).map(|_| 255.0 * rng.f32()).collect();
            let (plane, half) = (Plane::new(&values, width), width.div_ceil(2));
            let (area, quarter) = (values.len(), height.div_ceil(2) * half);
            let mut results = contexts().into_iter().map(|context| {
                let mut local = vec![0.0; 5 * area];
                let mut pooled = vec![0.0; ENERGIES * quarter];
                let mut described = vec![0.0; TEXTURES * quarter];
                dispatch!(context.simd, simd => {
                    curvatures(simd, plane, &mut local[..3 * area]);
                    extremes(simd, plane, &mut local[3 * area..]);
                    energies(simd, plane, &mut pooled);
                    textures(simd, &pooled, half, &mut described);
                });
                [local, pooled, described]
            });
            let found = results.next().unwrap();
            assert!(results.all(|other| other == found));
            let close = |a: f32, b: f32| assert!((a - b).abs() < 1e-3, "{a} is not {b}");
            for (at, &value) in found[0].iter().enumerate() {
                close(value, oracle(plane, at % area / width, at % width)[at / area]);
            }
            for (at, &value) in found[1].iter().enumerate() {
                let (y, x) = (2 * (at % quarter / half), 2 * (at % half));
                let square =
                    (0..4).map(|k| ((y + k / 2).min(height - 1), (x + k % 2).min(width - 1)));
                close(
                    value,
                    square.map(|(y, x)| oracle(plane, y, x)[5 + at / quarter] / 4.0).sum(),
                );
            }
            for (at, &value) in found[2].iter().enumerate() {
                let expected = texture_oracle(&found[1], half, at % quarter / half, at % half);
                close(value, expected[at / quarter]);
            }
        }
    }
}
