//! The definitions, a pixel at a time, and the tests of the kernels against them.

use fastrand::Rng;
use fearless_simd::dispatch;

use super::*;
use crate::filters::{Plane, mirror};
use crate::testing::contexts;

/// The value of a plane with `size` rows and columns, between its centres.
fn bilinear(value: &dyn Fn(usize, usize) -> f64, size: (usize, usize), y: f64, x: f64) -> f64 {
    let sides = |at: f64, length| {
        let (low, share) = (at.floor() as isize, at - at.floor());
        [(mirror(low, length), 1.0 - share), (mirror(low + 1, length), share)]
    };
    let row = |y| sides(x, size.1).iter().map(|&(x, share)| share * value(y, x)).sum::<f64>();
    sides(y, size.0).iter().map(|&(y, share)| share * row(y)).sum()
}

/// A plane of level `own`, doubled until it is of `level`.
fn doubled(
    features: &Features,
    own: usize,
    plane: &[f32],
    level: usize,
    y: usize,
    x: usize,
) -> f64 {
    if level == own {
        return plane[y * features.shape(own).1 + x].into();
    }
    let coarser = |y, x| doubled(features, own, plane, level + 1, y, x);
    bilinear(&coarser, features.shape(level + 1), y as f64 / 2.0 - 0.25, x as f64 / 2.0 - 0.25)
}

fn row(features: &Features, y: usize, x: usize) -> Vec<f64> {
    features.planes().map(|(own, plane)| doubled(features, own, plane, 0, y, x)).collect()
}

fn layer(weights: &[f32], inputs: &[f64]) -> Vec<f64> {
    let dot =
        |row: &[f32]| row.iter().zip(inputs.iter().chain(&[1.0])).map(|(&w, x)| w as f64 * x).sum();
    weights.chunks(inputs.len() + 1).map(dot).collect()
}

fn classify(net: &Network, row: &[f64]) -> Vec<f64> {
    let active: Vec<f64> = layer(net.hidden, row).iter().map(|sum| sum.max(0.0)).collect();
    let odds: Vec<f64> = layer(net.output, &active).iter().map(|score| score.exp()).collect();
    odds.iter().map(|own| own / odds.iter().sum::<f64>()).collect()
}

/// The guided filter with three equal taps in the window, and no blending.
fn smoothed(plane: Plane, guide: Plane, noise: f64, y: usize, x: usize) -> f64 {
    let cells = (plane.height.div_ceil(CELL), plane.width.div_ceil(CELL));
    let value = f64::from(guide.values[y * guide.width + x]);
    let line = |down: usize, across: usize| {
        let pixels = |cell: usize, length| {
            (-1..=1).flat_map(move |k| {
                (0..CELL).map(move |i| CELL * mirror(cell as isize + k, length) + i)
            })
        };
        let mut sums = [0.0; 4];
        for (y, x) in
            pixels(down, cells.0).flat_map(|y| pixels(across, cells.1).map(move |x| (y, x)))
        {
            let [p, g] = [plane, guide]
                .map(|one| f64::from(one.row(y as isize)[mirror(x as isize, one.width)]));
            sums.iter_mut().zip([p, g, p * g, g * g]).for_each(|(sum, term)| *sum += term / 144.0);
        }
        let [p, g, pg, gg] = sums;
        p + (pg - p * g) / (gg - g * g + noise) * (value - g)
    };
    bilinear(&line, cells, (y as f64 - 1.5) / 4.0, (x as f64 - 1.5) / 4.0).max(0.0)
}

fn random(rng: &mut Rng, count: usize) -> Vec<f32> {
    (0..count).map(|_| 2.0 * rng.f32() - 1.0).collect()
}

#[test]
fn the_network_and_the_samples_see_the_doubled_features() {
    for (height, width, top, left) in
        [(1usize, 1usize, 0, 0), (5, 2, 1, 1), (270, 9, 3, 0), (7, 521, 2, 5)]
    {
        let mut rng = Rng::with_seed(width as u64);
        let planes = [0, 3, 1, 0].map(|level| {
            (level, random(&mut rng, 2 * height.div_ceil(1 << level) * width.div_ceil(1 << level)))
        });
        let maps = planes.iter().map(|(level, values)| Maps { level: *level, values }).collect();
        let features = Features { height, width, maps };
        let (hidden, output) = (random(&mut rng, 5 * 9), random(&mut rng, 3 * 6));
        let net = Network { hidden: &hidden, output: &output, units: 5 };
        let points: Vec<_> =
            (top..height).flat_map(|y| (left..width).map(move |x| [y, x])).collect();

        let mut sampled = vec![0.0; 8 * points.len()];
        sample(&features, &points, &mut sampled);
        let mut results = contexts().into_iter().map(|context| {
            let mut out = vec![0.0; 3 * points.len()];
            probabilities(&net, &features, [top..height, left..width], &context, &mut out).unwrap();
            out
        });
        let found = results.next().unwrap();
        assert!(results.all(|other| other == found));
        for (at, &[y, x]) in points.iter().enumerate() {
            let row = row(&features, y, x);
            for (planes, expected) in [(&found, &classify(&net, &row)), (&sampled, &row)] {
                for (plane, wanted) in planes.chunks(points.len()).zip(expected) {
                    assert!((f64::from(plane[at]) - wanted).abs() < 1e-4, "at {y}, {x}");
                }
            }
        }
    }
}

#[test]
fn smoothing_fits_lines_and_the_highest_class_wins() {
    for (height, width) in [(1, 1), (6, 13), (17, 70)] {
        let (mut rng, area) = (Rng::with_seed(width as u64), height * width);
        let values = random(&mut rng, area);
        let guide = Plane::new(&values, width);
        let planes: Vec<f32> = random(&mut rng, 3 * area).iter().map(|value| value.abs()).collect();
        let mut results = contexts().into_iter().map(|context| {
            let (mut out, mut codes, mut best) = (planes.clone(), vec![0; area], vec![0.0; area]);
            dispatch!(context.simd, simd => {
                guided(simd, guide, [&[1.0 / 3.0; 3], &[1.0]], 0.1, &mut out);
                winners(simd, &mut out, &mut codes, &mut best);
            });
            (out, codes, best)
        });
        let found = results.next().unwrap();
        assert!(results.all(|other| other == found));
        for at in 0..area {
            let smooth =
                |plane| smoothed(Plane::new(plane, width), guide, 0.1, at / width, at % width);
            let expected: Vec<f64> = planes.chunks(area).map(smooth).collect();
            for (plane, own) in found.0.chunks(area).zip(&expected) {
                assert!((f64::from(plane[at]) - own / expected.iter().sum::<f64>()).abs() < 1e-4);
                assert!(plane[at] <= found.2[at]);
            }
            assert_eq!(found.0[found.1[at] as usize * area + at], found.2[at]);
        }
    }
}
