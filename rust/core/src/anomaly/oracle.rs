//! The distances and the evidence, a cell at a time, on grids that are sampled whole.

use fearless_simd::dispatch;

use super::*;
use crate::filters::Plane;
use crate::filters::oracle::{assert_filters, at, noise};

type Vector = Vec<f64>;

fn moments(vectors: &[Vector]) -> Vector {
    let size = vectors[0].len();
    let moment = |k| vectors.iter().map(|v| v[k / size] * v[k % size]).sum::<f64>();
    (0..size * size).map(|k| moment(k) / vectors.len() as f64).collect()
}

/// By eliminating one feature after another.
fn mahalanobis(vector: &[f64], covariance: &[f64]) -> f64 {
    let (mut vector, mut matrix, size) = (vector.to_vec(), covariance.to_vec(), vector.len());
    let mut total = 0.0;
    for pivot in 0..size {
        total += vector[pivot].powi(2) / matrix[pivot * size + pivot];
        for row in pivot + 1..size {
            let ratio = matrix[row * size + pivot] / matrix[pivot * size + pivot];
            vector[row] -= ratio * vector[pivot];
            (0..size).for_each(|k| matrix[row * size + k] -= ratio * matrix[pivot * size + k]);
        }
    }
    total / size as f64
}

#[test]
fn distances_follow_their_definition() {
    for (count, neighbours, height, width, masked) in
        [(5, 0, 13, 21, false), (1, 1, 20, 27, true), (2, 1, 16, 12, false), (3, 0, 3, 5, true)]
    {
        let values = noise(count * height * width);
        let valid: Vec<_> = (0..height * width).map(|cell| !masked || cell % 5 > 0).collect();
        let grid = Grid::new(&values, (height, width), neighbours, 3, masked.then_some(&valid[..]));
        let (size, reach) = (grid.features(), neighbours as isize);
        let raw = |y: isize, x: isize| -> Vector {
            let square = || (-reach..=reach).flat_map(|v| (-reach..=reach).map(move |u| (v, u)));
            let planes = values.chunks(height * width).map(|plane| Plane::new(plane, width));
            planes.flat_map(|plane| square().map(move |(v, u)| at(plane, y + v, x + u))).collect()
        };
        let third = |at: isize, length: usize| {
            let border = 3.min(length as isize / 4);
            (at >= border) as usize + (at >= length as isize - border) as usize
        };
        let zone = |y, x| 3 * third(y, height) + third(x, width);
        let cells = |wanted| {
            let kept = (0..height * width).filter(|&cell| valid[cell]);
            let places = kept.map(|cell| ((cell / width) as isize, (cell % width) as isize));
            Vec::from_iter(places.filter(|&(y, x)| zone(y, x) == wanted))
        };
        let middle = cells(MIDDLE);
        let sum = |k: usize| middle.iter().map(|&(y, x)| raw(y, x)[k]).sum::<f64>();
        let mean: Vector = (0..size).map(|k| sum(k) / middle.len() as f64).collect();
        let centred = |y, x| Vec::from_iter(raw(y, x).iter().zip(&mean).map(|(v, mean)| v - mean));
        let vectors = |zone| Vec::from_iter(cells(zone).into_iter().map(|(y, x)| centred(y, x)));

        if height >= 4 {
            assert_filters(
                (ZONES, size * size),
                |level, out| dispatch!(level, simd => zone_moments(simd, &grid, out)),
                |zone, entry| moments(&vectors(zone as usize))[entry as usize],
            );
        }

        let stored = |zone: usize, k: usize| {
            (zone + 1) as f64 / if k.is_multiple_of(size + 1) { 32.0 } else { 128.0 }
        };
        let prior: Vector = (0..size * size).map(|k| stored(MIDDLE, k)).collect();
        let mut nearest = vectors(MIDDLE);
        nearest.sort_by(|a, b| mahalanobis(a, &prior).total_cmp(&mahalanobis(b, &prior)));
        let own = moments(&nearest[..=(KEPT * nearest.len() as f64) as usize]);
        let all = (0..ZONES * size * size).map(|k| stored(k / (size * size), k % (size * size)));
        let all: Vec<_> = all.map(|value| value as f32).collect();
        assert_filters(
            (height, width),
            |level, out| dispatch!(level, simd => distances(simd, &grid, &all, 0.75, out)),
            |y, x| {
                let added = |k| if zone(y, x) == MIDDLE { 0.0 } else { stored(zone(y, x), k) };
                let blend = (0..size * size).map(|k| 0.25 * prior[k] + 0.75 * own[k] + added(k));
                mahalanobis(&centred(y, x), &Vec::from_iter(blend))
            },
        );
    }
}

#[test]
fn samples_are_spread_over_the_whole_grid() {
    let ramp: Vec<_> = (0..300 * 200).map(|cell| cell as f32).collect();
    let grid = Grid::new(&ramp, (300, 200), 0, 0, None);
    assert!((median(&grid) - 30_000.0).abs() < 100.0);
    let even = grid.middle(SAMPLES).iter().filter(|&cell| cell % 2 == 0).count();
    assert!(even.abs_diff(SAMPLES / 2) < SAMPLES / 10);
}

#[test]
fn evidence_is_a_weighted_logarithm() {
    let values: Vec<_> = noise(7 * 19).iter().map(|value| (20.0 * value).exp()).collect();
    let gains: [&[f32]; 4] = [&[0.5], &[], &[0.25, 0.75], &[0.125]];
    assert_filters(
        (7, 19),
        |level, out| {
            out.copy_from_slice(&values);
            dispatch!(level, simd => evidence(simd, out, 19, 2.0, 3.0, gains));
        },
        |y, x| {
            let sides = [(y == 0, 0.5), (x == 0, 0.25), (x == 1, 0.75), (x == 18, 0.125)];
            let gain: f64 = sides.iter().filter(|side| side.0).map(|side| side.1).product();
            let ratio = (values[(y * 19 + x) as usize] as f64 / 2.0 + 0.3) / 1.3;
            (3.0 * gain * ratio.ln().max(0.0)).powi(2)
        },
    );
}
