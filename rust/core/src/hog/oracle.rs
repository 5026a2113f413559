//! A pixel, a cell and a block at a time, with angles from `atan2`.

use super::cells::{PARTS, bounds};
use super::{Hog, MOST_ORIENTATIONS};
use crate::Image;
use crate::testing::{Sample, assert_describes};

/// A gradient's unsigned angle as a share of 180°, nudged so that a bound is in the bin above it.
fn turn(dx: f64, dy: f64) -> f64 {
    (dy.atan2(dx) / std::f64::consts::PI + 1e-13).rem_euclid(1.0)
}

fn gradient(image: Image, y: isize, x: isize) -> Option<(f64, f64)> {
    let whole = Image { valid: None, ..image };
    let cross = [(y, x), (y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)];
    let at = |y, x| whole.has(y, x).then(|| f64::from(image.at(y as usize, x as usize, 0)));
    let rise = |dy, dx| at(y + dy, x + dx).zip(at(y - dy, x - dx)).map_or(0.0, |(a, b)| a - b);
    cross.iter().all(|&(y, x)| image.has(y, x) == whole.has(y, x)).then(|| (rise(0, 1), rise(1, 0)))
}

/// A block's features, and the number of its pixels that voted.
fn block(hog: &Hog, image: Image, top: usize, left: usize) -> (Vec<f64>, f64) {
    let (mut values, mut voters) = (vec![0.0; hog.block_length()], 0.0);
    let (side, bins) = (hog.block * hog.cell, hog.orientations());
    for (y, x) in (0..side * side).map(|pixel| (pixel / side, pixel % side)) {
        if let Some((dx, dy)) = gradient(image, (top + y) as isize, (left + x) as isize) {
            let length = (dx.hypot(dy) as f32 * PARTS).floor() / PARTS;
            let cell = y / hog.cell * hog.block + x / hog.cell;
            values[cell * bins + (turn(dx, dy) * bins as f64) as usize] +=
                f64::from(length) / (hog.cell * hog.cell) as f64;
            voters += 1.0;
        }
    }
    for clip in [0.2, f64::INFINITY] {
        let norm = (values.iter().map(|value| value * value).sum::<f64>() + 1e-10).sqrt();
        values.iter_mut().for_each(|value| *value = (*value / norm).min(clip));
    }
    (values, voters)
}

fn describe(hog: &Hog, image: Image) -> Option<Vec<f64>> {
    let starts = |side: usize| {
        (0..side).step_by(hog.cell).filter(move |at| at + hog.block * hog.cell <= side)
    };
    let corners =
        starts(image.height).flat_map(|top| starts(image.width).map(move |left| (top, left)));
    let blocks: Vec<_> = corners.map(|(top, left)| block(hog, image, top, left)).collect();
    let total: f64 = blocks.iter().map(|(_, voters)| voters).sum();
    let mean = |k: usize| blocks.iter().map(|(values, voters)| values[k] * voters / total).sum();
    (total > 0.0).then(|| match hog.grid {
        Some(_) => blocks.iter().flat_map(|(values, _)| values.clone()).collect(),
        None => (0..hog.block_length()).map(mean).collect(),
    })
}

#[test]
fn matches_the_oracle() {
    let shapes =
        [(1, 1), (1, 9), (9, 1), (16, 16), (37, 53), (15, 40), (283, 21), (17, 547), (75, 150)];
    for (seed, (height, width)) in (0..).zip(shapes) {
        let sample = || Sample::random(seed, height, width, 1);
        for sample in [sample(), sample().masked(9), sample().masked(1)] {
            for (orientations, cell, block) in [(9, 8, 2), (4, 2, 3), (12, 5, 1), (1, 1, 1)] {
                let mean = Hog::new(orientations, cell, block, None).unwrap();
                let (rows, columns) = mean.grid_of(sample.image());
                let grid = Some((rows.max(1), columns.max(1)));
                for hog in [mean, Hog::new(orientations, cell, block, grid).unwrap()] {
                    assert_describes(
                        &hog,
                        sample.image(),
                        describe(&hog, sample.image()).as_deref(),
                    );
                }
            }
        }
    }
}

#[test]
fn single_precision_puts_every_gradient_in_its_bin() {
    let all: Vec<_> = (1..=MOST_ORIENTATIONS).map(bounds).collect();
    for (dx, dy) in (-255i16..=255).flat_map(|dx| (1i16..=255).map(move |dy| (dx, dy))) {
        let (cotangent, turn) = (f32::from(dx) / f32::from(dy), turn(dx.into(), dy.into()));
        for bounds in &all {
            let bin = bounds.partition_point(|&bound| cotangent <= bound);
            assert_eq!(bin, (turn * (bounds.len() + 1) as f64) as usize, "{dx}, {dy}");
        }
    }
}
