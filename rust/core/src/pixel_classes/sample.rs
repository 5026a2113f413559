//! The features of chosen pixels.

use super::{FAR, Features, NEAR, parents};

/// The three neighbouring values of a coarse axis that make up one pixel, with their weights.
#[derive(Clone, Copy)]
struct Taps {
    indices: [usize; 3],
    weights: [f32; 3],
}

impl Taps {
    fn at(index: usize) -> Self {
        Self { indices: [index; 3], weights: [1.0, 0.0, 0.0] }
    }

    /// The same pixel, on the next level, whose axis has this `length`.
    fn coarser(self, length: usize) -> Self {
        let (near, far) = parents(self.indices[0], length);
        let first = near.min(far);
        let mut weights = [0.0; 3];
        for (index, weight) in self.indices.into_iter().zip(self.weights) {
            let (near, far) = parents(index, length);
            weights[near - first] += NEAR * weight;
            weights[far - first] += FAR * weight;
        }
        Self { indices: [0, 1, 2].map(|tap| (first + tap).min(length - 1)), weights }
    }
}

/// `out` (features × points) becomes the features at `points`, each a row and a column.
pub fn sample(features: &Features, points: &[[usize; 2]], out: &mut [f32]) {
    let mut taps: Vec<[Taps; 2]> = points.iter().map(|point| point.map(Taps::at)).collect();
    for level in 0..features.levels() {
        let (height, width) = features.shape(level);
        if level > 0 {
            taps.iter_mut().for_each(|[y, x]| (*y, *x) = (y.coarser(height), x.coarser(width)));
        }
        let planes = features.planes().zip(out.chunks_exact_mut(points.len()));
        for ((_, plane), out) in planes.filter(|((own, _), _)| *own == level) {
            for ([down, across], out) in taps.iter().zip(out) {
                let along = |y: usize| {
                    let [a, b, c] = across.indices.map(|x| plane[y * width + x]);
                    a * across.weights[0] + b * across.weights[1] + c * across.weights[2]
                };
                let [a, b, c] = down.indices.map(along);
                *out = a * down.weights[0] + b * down.weights[1] + c * down.weights[2];
            }
        }
    }
}
