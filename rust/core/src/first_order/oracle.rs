//! The statistics by their definitions.

use super::{FirstOrder, Statistic::*};
use crate::Image;
use crate::histogram::Distribution;
use crate::testing::{Sample, assert_describes};

fn describe(image: Image) -> Option<Vec<f64>> {
    let mut row = Vec::new();
    for layer in 0..image.layers {
        let mut counts = [0u64; 256];
        for y in 0..image.height {
            for x in (0..image.width).filter(|&x| image.has(y as isize, x as isize)) {
                counts[usize::from(image.at(y, x, layer))] += 1;
            }
        }
        let levels = Distribution::new(&counts).ok()?;
        let [variance, third, fourth] =
            [2, 3, 4].map(|order| levels.expectation(|k| (k - levels.mean()).powi(order)));
        let smoothness = 1.0 - 1.0 / (1.0 + variance / (255.0 * 255.0));
        row.extend([levels.mean(), variance, levels.deviation(), smoothness, third, fourth]);
        row.extend([levels.energy(), levels.entropy()]);
    }
    Some(row)
}

#[test]
fn matches_the_oracle() {
    let all =
        [Mean, Variance, Deviation, Smoothness, ThirdMoment, FourthMoment, Uniformity, Entropy];
    let shapes = [(1, 1, 1), (7, 13, 1), (9, 5, 2), (31, 33, 3), (5, 3, 4), (11, 7, 13)];
    for (seed, (height, width, layers)) in
        (0..).zip([&shapes[..], &[(701, 403, 1), (301, 403, 3)]].concat())
    {
        let kernel = FirstOrder { statistics: all.to_vec(), layers };
        let sample = || Sample::random(seed, height, width, layers);
        for sample in [sample(), sample().masked(4), sample().masked(1)] {
            assert_describes(&kernel, sample.image(), describe(sample.image()).as_deref());
        }
    }
}
