//! The full matrix, and Haralick's formulas as he gives them.

use super::{Cooccurrence, Summary};
use crate::Image;
use crate::testing::{Sample, assert_describes};

fn matrix(image: Image, levels: usize, dy: isize, dx: isize) -> Option<Vec<f64>> {
    let level = |y, x| usize::from(image.at(y as usize, x as usize, 0)) * levels / 256;
    let mut counts = vec![0.0; levels * levels];
    for y in 0..image.height as isize {
        for x in (0..image.width as isize).filter(|&x| image.has(y, x) && image.has(y + dy, x + dx))
        {
            let (i, j) = (level(y, x), level(y + dy, x + dx));
            counts[i * levels + j] += 1.0;
            counts[j * levels + i] += 1.0;
        }
    }
    let total: f64 = counts.iter().sum();
    (total > 0.0).then(|| counts.iter().map(|count| count / total).collect())
}

fn haralick(matrix: &[f64], levels: usize) -> Vec<f64> {
    let cells = || (0..levels * levels).map(|cell| (cell / levels, cell % levels, matrix[cell]));
    let expect = |f: &dyn Fn(f64, f64) -> f64| -> f64 {
        cells().map(|(i, j, p)| p * f(i as f64, j as f64)).sum()
    };
    let marginal = |bin: fn(usize, usize) -> usize| {
        let mut shares = vec![0.0; 2 * levels];
        cells().for_each(|(i, j, p)| shares[bin(i, j)] += p);
        shares
    };
    let log = |p: f64| if p > 0.0 { p.log2() } else { 0.0 };
    let entropy = |shares: &[f64]| -shares.iter().map(|&p| p * log(p)).sum::<f64>();
    let px = marginal(|i, _| i);
    let (mean, gap) = (expect(&|i, _| i), expect(&|i, j| (i - j).abs()));
    let variance = expect(&|i, _| (i - mean).powi(2));
    let (hx, hxy) = (entropy(&px), entropy(matrix));
    let hxy1 = -cells().map(|(i, j, p)| p * log(px[i] * px[j])).sum::<f64>();
    let hxy2 = -cells().map(|(i, j, _)| px[i] * px[j] * log(px[i] * px[j])).sum::<f64>();
    vec![
        matrix.iter().map(|p| p * p).sum(),
        expect(&|i, j| (i - j).powi(2)),
        if hx == 0.0 { 1.0 } else { expect(&|i, j| (i - mean) * (j - mean)) / variance },
        variance,
        expect(&|i, j| 1.0 / (1.0 + (i - j).powi(2))),
        expect(&|i, j| i + j),
        expect(&|i, j| (i + j - 2.0 * mean).powi(2)),
        entropy(&marginal(|i, j| i + j)),
        hxy,
        expect(&|i, j| ((i - j).abs() - gap).powi(2)),
        entropy(&marginal(usize::abs_diff)),
        if hx == 0.0 { 0.0 } else { (hxy - hxy1) / hx },
        (1.0 - (-2.0 * (hxy2 - hxy)).exp()).max(0.0).sqrt(),
    ]
}

fn describe(kernel: &Cooccurrence, image: Image) -> Vec<f64> {
    let (mut row, length) = (Vec::new(), kernel.features_per_matrix());
    for d in kernel.distances.iter().map(|&distance| distance as isize) {
        let each = [(0, d), (-d, d), (-d, 0), (-d, -d)].map(|(dy, dx)| {
            matrix(image, kernel.levels, dy, dx).map(|matrix| match kernel.summary {
                Summary::Matrix => matrix,
                Summary::Haralick => haralick(&matrix, kernel.levels),
            })
        });
        if kernel.average {
            let found: Vec<_> = each.into_iter().flatten().collect();
            let mean = |k: usize| found.iter().map(|one| one[k]).sum::<f64>() / found.len() as f64;
            row.extend((0..length).map(mean));
        } else {
            row.extend(each.into_iter().flat_map(|one| one.unwrap_or(vec![f64::NAN; length])));
        }
    }
    row
}

#[test]
fn matches_the_oracle() {
    let shapes = [(1, 9), (3, 9), (4, 4), (17, 13), (33, 31), (131, 67), (5, 4201), (523, 517)];
    for (seed, (height, width)) in (0..).zip(shapes) {
        let sample = || Sample::random(seed, height, width, 1);
        for sample in [sample(), sample().masked(5), sample().masked(1)] {
            for (summary, levels, average) in [
                (Summary::Haralick, 256, true),
                (Summary::Haralick, 100, false),
                (Summary::Haralick, 32, true),
                (Summary::Matrix, 2, true),
                (Summary::Matrix, 7, false),
                (Summary::Matrix, 200, true),
            ] {
                let kernel = Cooccurrence::new(summary, levels, vec![1, 3], average).unwrap();
                let expected = describe(&kernel, sample.image());
                assert_describes(&kernel, sample.image(), Some(&expected));
            }
        }
    }
}
