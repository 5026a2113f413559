//! The filters, a value at a time.

use fastrand::Rng;
use fearless_simd::{Level, dispatch};

use super::pyramid::BINOMIAL;
use super::*;
use crate::simd_levels;

pub const SHAPES: [(usize, usize); 6] = [(1, 1), (2, 7), (9, 3), (17, 33), (6, 64), (21, 151)];

pub fn noise(count: usize) -> Vec<f32> {
    let mut rng = Rng::with_seed(count as u64);
    (0..count).map(|_| rng.f32() - 0.3).collect()
}

pub fn at(plane: Plane, y: isize, x: isize) -> f64 {
    let fold = |mut index: isize, length: usize| {
        while !(0..length as isize).contains(&index) {
            index = if index < 0 { -1 - index } else { 2 * length as isize - 1 - index };
        }
        index as usize
    };
    plane.values[fold(y, plane.height) * plane.width + fold(x, plane.width)].into()
}

/// The sum of the taps' products with the values from (`top`, `left`) on.
pub fn window(plane: Plane, down: &[f32], across: &[f32], top: isize, left: isize) -> f64 {
    let row = |y| (left..).zip(across).map(|(x, &tap)| at(plane, y, x) * tap as f64).sum::<f64>();
    (top..).zip(down).map(|(y, &tap)| row(y) * tap as f64).sum()
}

fn bilinear(plane: Plane, y: f64, x: f64) -> f64 {
    let taps = |at: f64| [1.0 - (at - at.floor()) as f32, (at - at.floor()) as f32];
    window(plane, &taps(y), &taps(x), y.floor() as isize, x.floor() as isize)
}

/// Asserts that `filter` gives the same bits at every SIMD level, within 1e-5 of `expected`.
pub fn assert_filters(
    (height, width): (usize, usize),
    filter: impl Fn(Level, &mut [f32]),
    expected: impl Fn(isize, isize) -> f64,
) {
    let run = |(_, level)| {
        let mut out = vec![f32::NAN; height * width];
        filter(level, &mut out);
        out
    };
    let planes: Vec<_> = simd_levels().into_iter().map(run).collect();
    for (index, &found) in planes[0].iter().enumerate() {
        let wanted = expected((index / width) as isize, (index % width) as isize);
        let close = (found as f64 - wanted).abs() < 1e-5 * wanted.abs().max(1.0);
        assert!(close, "{height} × {width}: value {index} is {found}, not {wanted}");
    }
    assert!(planes.iter().all(|plane| plane == &planes[0]), "SIMD levels disagree");
}

#[test]
fn mask_energies_average_a_mask_and_its_transpose() {
    let (taps, pairs) = (noise(15), [[0, 2], [1, 1], [2, 1]]);
    let vectors = taps.as_chunks().0;
    for (height, width) in SHAPES {
        let values = noise(height * width);
        let plane = Plane::new(&values, width);
        let expected = |y: isize, x: isize| {
            let ([a, b], y) = (pairs[y as usize / height], y % height as isize);
            let response =
                |a: usize, b: usize| window(plane, &vectors[a], &vectors[b], y - 2, x - 2);
            (response(a, b).abs() + response(b, a).abs()) / 2.0
        };
        let filter = |level, out: &mut [f32]| dispatch!(level, simd => mask_energies(simd, plane, (vectors, &pairs), (out, values.len())));
        assert_filters((pairs.len() * height, width), filter, expected);
    }
}

#[test]
fn power_sums_add_every_value() {
    for count in [0, 1, 16, 75] {
        let values: Vec<_> = (1..=count).map(|value| value as f32).collect();
        let n = f64::from(count);
        for (_, level) in simd_levels() {
            let found = dispatch!(level, simd => power_sums(simd, &values));
            assert_eq!(found, [n * (n + 1.0) / 2.0, n * (n + 1.0) * (2.0 * n + 1.0) / 6.0]);
        }
    }
}

#[test]
fn separable_correlates() {
    let (down, across) = (noise(5), gaussian_taps(2.5));
    for (height, width) in SHAPES {
        let values = noise(height * width);
        let plane = Plane::new(&values, width);
        assert_filters(
            (height, width),
            |level, out| dispatch!(level, simd => separable(simd, plane, &down, &across, out)),
            |y, x| window(plane, &down, &across, y - 2, x - 8),
        );
    }
}

#[test]
fn halving_smooths_round_each_square() {
    for (height, width) in SHAPES {
        let values = noise(height * width);
        let plane = Plane::new(&values, width);
        assert_filters(
            (height.div_ceil(2), width.div_ceil(2)),
            |level, out| dispatch!(level, simd => halve(simd, plane, out)),
            |y, x| window(plane, &BINOMIAL, &BINOMIAL, 2 * y - 2, 2 * x - 2),
        );
    }
}

#[test]
fn enlarging_interpolates_between_centres() {
    for ((height, width), step) in SHAPES.into_iter().flat_map(|s| [1, 2, 3, 8].map(|n| (s, n))) {
        let values = noise(height * width);
        let plane = Plane::new(&values, width);
        let fine = (height * step, width * step - step / 2);
        let coarse = |index| (index as f64 + 0.5) / step as f64 - 0.5;
        assert_filters(
            fine,
            |level, out| dispatch!(level, simd => enlarge(simd, plane, step, fine.1, out)),
            |y, x| bilinear(plane, coarse(y), coarse(x)),
        );
    }
}

#[test]
fn projecting_multiplies_matrices() {
    let (weights, planes) = (noise(5 * 11), noise(11 * 37));
    let term = |y: isize, x: isize, k| weights[y as usize * 11 + k] * planes[k * 37 + x as usize];
    assert_filters(
        (5, 37),
        |_, out| project(&weights, 11, &planes, out),
        |y, x| (0..11).map(|k| term(y, x, k) as f64).sum(),
    );
}
