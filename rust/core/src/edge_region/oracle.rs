//! Edge and region statistics, a pixel at a time.

use super::*;
use crate::testing::{Sample, assert_describes};

/// A pixel's label and its window's range.
fn label(image: Image, y: isize, x: isize, threshold: f64) -> Option<(usize, i32)> {
    let level = |dy: isize, dx: isize| {
        image.has(y + dy, x + dx).then(|| i32::from(image.at((y + dy) as _, (x + dx) as _, 0)))
    };
    let window: Vec<i32> = (0..9).map(|i| level(i / 3 - 1, i % 3 - 1)).collect::<Option<_>>()?;
    let sum: i32 = window.iter().sum();
    let deviation: i32 = window.iter().map(|g| (9 * g - sum).abs()).sum();
    let variance = |direction: &usize| {
        let (dy, dx) = [(0, 1), (-1, 1), (1, 0), (1, 1)][*direction];
        let line = [-1, 0, 1].map(|step| level(step * dy, step * dx).unwrap());
        3 * line.iter().map(|g| g * g).sum::<i32>() - line.iter().sum::<i32>().pow(2)
    };
    let is_blank = f64::from(deviation) < 81.0 * threshold;
    let label = if is_blank { 4 } else { (0..4).min_by_key(variance)? };
    Some((label, window.iter().max()? - window.iter().min()?))
}

fn describe(image: Image, threshold: f64) -> Option<Vec<f64>> {
    let (mut pixels, mut ranges, mut around) = ([0.0; 5], [0.0; 5], [[0.0; 5]; 5]);
    for (y, x) in (0..image.pixels.len()).map(|at| (at / image.width, at % image.width)) {
        let (y, x) = (y as isize, x as isize);
        let Some((i, range)) = label(image, y, x, threshold) else { continue };
        pixels[i] += 1.0;
        ranges[i] += f64::from(range) / 255.0;
        for n in (0..9).filter(|&n| n != 4) {
            if let Some((j, _)) = label(image, y + n / 3 - 1, x + n % 3 - 1, threshold) {
                around[i][j] += 1.0;
            }
        }
    }
    let shares = |counts: [f64; 5]| counts.map(|n| n / counts.iter().sum::<f64>().max(1.0));
    let contrasts = std::array::from_fn(|i| ranges[i] / f64::max(pixels[i], 1.0));
    let row = [[shares(pixels), contrasts].concat(), around.map(shares).concat()].concat();
    (around != [[0.0; 5]; 5]).then_some(row)
}

#[test]
fn the_kernel_agrees() {
    let sizes = [(1, 9), (9, 2), (3, 3), (3, 4), (40, 3), (19, 35), (36, 2049)];
    for (seed, (height, width)) in (0..21).zip(sizes.into_iter().cycle()) {
        let sample = Sample::random(seed, height, width, 1);
        let sample = if seed % 2 == 0 { sample } else { sample.masked(15) };
        let threshold = [60.0, 13.5, 1.0][seed as usize % 3];
        let expected = describe(sample.image(), threshold);
        assert_describes(&EdgeRegion::new(threshold), sample.image(), expected.as_deref());
    }
}
