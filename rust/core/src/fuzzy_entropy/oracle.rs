//! C-means on the pixels themselves, and memberships followed along each run.

use super::FuzzyEntropy;
use super::c_means::{MOST_ITERATIONS, SOFTENING, TOLERANCE};
use crate::Image;
use crate::testing::{Sample, assert_describes};

fn membership(level: f64, centres: &[f64], cluster: usize) -> f64 {
    let distance = |centre: f64| (level - centre).powi(2) + SOFTENING;
    1.0 / centres.iter().map(|&other| distance(centres[cluster]) / distance(other)).sum::<f64>()
}

fn centres(levels: &[f64], clusters: usize) -> Vec<f64> {
    let (count, c) = (levels.len() as f64, clusters as f64);
    let mean = levels.iter().sum::<f64>() / count;
    let width =
        (12.0 * levels.iter().map(|level| (level - mean).powi(2)).sum::<f64>() / count).sqrt();
    let mut centres: Vec<f64> =
        (0..clusters).map(|k| mean + width * ((k as f64 + 0.5) / c - 0.5)).collect();
    for _ in 0..MOST_ITERATIONS {
        let previous = centres.clone();
        for (cluster, centre) in centres.iter_mut().enumerate() {
            let weights = levels.iter().map(|&level| membership(level, &previous, cluster).powi(2));
            let moment: f64 =
                weights.clone().zip(levels).map(|(weight, level)| weight * level).sum();
            *centre = moment / weights.sum::<f64>();
        }
        if centres.iter().zip(previous).all(|(new, old)| (new - old).abs() < TOLERANCE) {
            break;
        }
    }
    centres.sort_by(f64::total_cmp);
    centres
}

fn describe(image: Image, kernel: &FuzzyEntropy) -> Option<Vec<f64>> {
    let at = |y: usize, x: usize| {
        image.has(y as isize, x as isize).then(|| f64::from(image.at(y, x, 0)))
    };
    let positions = || (0..image.height).flat_map(|y| (0..image.width).map(move |x| (y, x)));
    let centres = centres(
        &positions().filter_map(|(y, x)| at(y, x)).collect::<Vec<_>>(),
        kernel.memberships.clusters,
    );
    let length = *kernel.stops.last()?;
    let mut row = Vec::new();
    for cluster in 0..kernel.memberships.clusters {
        for (dy, dx) in [(0, 1), (1, 0)] {
            let grade = |y, x| Some(membership(at(y, x)?, &centres, cluster));
            let runs: Vec<Vec<f64>> = positions()
                .filter(|(y, x)| (y * dy + x * dx) % length == 0)
                .filter_map(|(y, x)| (0..length).map(|m| grade(y + m * dy, x + m * dx)).collect())
                .collect();
            runs.first()?;
            let entropy = |m: usize| {
                let least = runs.iter().map(|run| run[..m].iter().copied().fold(1.0, f64::min));
                let shares = least.flat_map(|u| [u, 1.0 - u]).filter(|&share| share > 0.0);
                shares.map(|share| -share * share.ln()).sum::<f64>() / runs.len() as f64
            };
            let slope =
                |pair: &[usize]| (entropy(pair[1]) - entropy(pair[0])) / (pair[1] - pair[0]) as f64;
            row.extend(kernel.stops.windows(2).map(slope));
        }
    }
    Some(row)
}

#[test]
fn the_kernel_agrees() {
    let cases = [
        (12, 12, 2, vec![2, 12]),
        (37, 53, 3, (1..=7).collect()),
        (45, 31, 2, vec![1, 2]),
        (19, 23, 18, vec![1, 3, 5]),
        (11, 40, 2, vec![2, 12]),
        (275, 301, 2, vec![4, 9]),
    ];
    for (seed, (height, width, clusters, stops)) in (0..).zip(cases) {
        let kernel = FuzzyEntropy::new(clusters, stops).unwrap();
        let random = || Sample::random(seed, height, width, 1);
        for sample in [random(), random().masked(12), random().masked(1)] {
            assert_describes(&kernel, sample.image(), describe(sample.image(), &kernel).as_deref());
        }
    }
}
