//! The image labelled afresh at every threshold.

use std::f64::consts::PI;

use fearless_simd::Level;

use super::{Curves, THRESHOLDS};
use crate::testing::{Sample, assert_describes};
use crate::{Context, Image, Kernel};

fn curves(image: Image) -> Option<Vec<f64>> {
    let mut row = vec![0.0; 4 * THRESHOLDS];
    for (kind, bit) in [true, false].into_iter().enumerate() {
        for index in 0..THRESHOLDS {
            let regions = regions(image, |level| (usize::from(level) > index) == bit);
            let area: usize = regions.iter().map(Vec::len).sum();
            let weighted = regions.iter().map(|region| region.len() as f64 * irregularity(region));
            row[kind * THRESHOLDS + index] = regions.len() as f64;
            row[(kind + 2) * THRESHOLDS + index] = weighted.sum::<f64>() / area.max(1) as f64;
        }
    }
    image.valid.is_none_or(|valid| valid.contains(&true)).then_some(row)
}

fn regions(image: Image, inside: impl Fn(u8) -> bool) -> Vec<Vec<(isize, isize)>> {
    let mut seen = vec![false; image.pixels.len()];
    let mut regions = Vec::new();
    for start in 0..seen.len() {
        let mut region = Vec::new();
        let mut open = vec![((start / image.width) as isize, (start % image.width) as isize)];
        while let Some((y, x)) = open.pop() {
            let at = (y * image.width as isize + x) as usize;
            if image.has(y, x) && inside(image.pixels[at]) && !seen[at] {
                seen[at] = true;
                region.push((y, x));
                open.extend([(y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)]);
            }
        }
        regions.extend((!region.is_empty()).then_some(region));
    }
    regions
}

fn irregularity(region: &[(isize, isize)]) -> f64 {
    let area = region.len() as f64;
    let cy = region.iter().map(|&(y, _)| y as f64).sum::<f64>() / area;
    let cx = region.iter().map(|&(_, x)| x as f64).sum::<f64>() / area;
    let distances = region.iter().map(|&(y, x)| (y as f64 - cy).hypot(x as f64 - cx));
    (1.0 + PI.sqrt() * distances.fold(0.0, f64::max)) / area.sqrt() - 1.0
}

#[test]
fn the_kernel_agrees() {
    let sizes = [(1, 1), (1, 37), (41, 1), (2, 2), (75, 3), (19, 23), (33, 47), (50, 31), (17, 64)];
    for (seed, (height, width)) in (0..).zip(sizes) {
        let random = || Sample::random(seed, height, width, 1);
        for sample in [random(), random().masked(3), random().masked(1)] {
            let expected = curves(sample.image());
            assert_describes(&Curves { per_pixel: false }, sample.image(), expected.as_deref());
        }
    }
}

#[test]
fn bands_of_levels_change_no_bit() {
    for seed in 0..3 {
        let sample = Sample::random(seed, 700, 801, 1).masked(50);
        let rows = [1, 4, 8].map(|threads| {
            let context = Context::new(Level::new(), threads, &|| false).unwrap();
            let mut row = vec![0.0; 4 * THRESHOLDS];
            Curves { per_pixel: false }.describe(sample.image(), &context, &mut row).unwrap();
            row
        });
        assert!(rows[0] == rows[1] && rows[0] == rows[2], "seed {seed}");
    }
}
