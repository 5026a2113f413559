//! Each window fitted on its own, from its pixels.

use super::{Mrsar, fit::RIDGE};
use crate::Image;
use crate::testing::{Sample, assert_describes};

fn describe(image: Image, kernel: &Mrsar) -> Option<Vec<f64>> {
    let models = kernel.distances.iter().map(|&d| model(image, d, kernel.window, kernel.step));
    Some(models.collect::<Option<Vec<_>>>()?.concat())
}

fn model(image: Image, d: usize, window: usize, step: usize) -> Option<[f64; 5]> {
    let starts = |side: usize| (d..(side + 1).saturating_sub(window + d)).step_by(step);
    let (mut totals, mut weight) = ([0.0; 5], 0.0);
    for top in starts(image.height) {
        for left in starts(image.width) {
            let pixels =
                (top..top + window).flat_map(|y| (left..left + window).map(move |x| (y, x)));
            let samples: Vec<_> = pixels.filter_map(|(y, x)| sample(image, y, x, d)).collect();
            if samples.len() >= 2 * window {
                let count = samples.len() as f64;
                totals.iter_mut().zip(fit(&samples)).for_each(|(sum, value)| *sum += count * value);
                weight += count;
            }
        }
    }
    (weight > 0.0).then(|| totals.map(|total| total / weight))
}

fn sample(image: Image, y: usize, x: usize, d: usize) -> Option<[f64; 5]> {
    let at = |y: usize, x: usize| {
        image.has(y as isize, x as isize).then(|| f64::from(image.at(y, x, 0)))
    };
    Some([
        at(y, x + d)? + at(y, x - d)?,
        at(y - d, x + d)? + at(y + d, x - d)?,
        at(y + d, x)? + at(y - d, x)?,
        at(y + d, x + d)? + at(y - d, x - d)?,
        at(y, x)?,
    ])
}

fn fit(samples: &[[f64; 5]]) -> [f64; 5] {
    let mean =
        |f: &dyn Fn(&[f64; 5]) -> f64| samples.iter().map(f).sum::<f64>() / samples.len() as f64;
    let means = [0, 1, 2, 3, 4].map(|i| mean(&|sample| sample[i]));
    let mut system = [0, 1, 2, 3].map(|i| {
        let mut row = [0, 1, 2, 3, 4].map(|j| mean(&|s| (s[i] - means[i]) * (s[j] - means[j])));
        row[i] += RIDGE;
        row
    });
    for k in 0..4 {
        let pivot = system[k].map(|entry| entry / system[k][k]);
        system = system.map(|row| [0, 1, 2, 3, 4].map(|j| row[j] - row[k] * pivot[j]));
        system[k] = pivot;
    }
    let [a, b, c, d] = system.map(|row| row[4]);
    let weights = [-a, -b, -c, -d, 1.0];
    let error = |s: &[f64; 5]| (0..5).map(|i| weights[i] * (s[i] - means[i])).sum::<f64>();
    [a, b, c, d, mean(&|sample| error(sample).powi(2)).sqrt()]
}

#[test]
fn the_kernel_agrees() {
    let cases = [
        (29, 29, vec![2, 3, 4], 21, 2),
        (28, 40, vec![2, 4], 21, 2),
        (37, 53, vec![1, 3], 9, 1),
        (45, 70, vec![5], 12, 4),
        (60, 47, vec![2], 11, 3),
        (70, 610, vec![2], 63, 63),
        (65, 160, vec![1], 63, 1),
        (275, 301, vec![2], 7, 2),
    ];
    for (seed, (height, width, distances, window, step)) in (0..).zip(cases) {
        let kernel = Mrsar::new(distances, window, step).unwrap();
        let random = || Sample::random(seed, height, width, 1);
        for sample in [random(), random().masked(12), random().masked(2)] {
            assert_describes(&kernel, sample.image(), describe(sample.image(), &kernel).as_deref());
        }
    }
}
