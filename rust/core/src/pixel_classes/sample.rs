//! The features of chosen pixels.

use super::{FAR, Features, NEAR, parents};

/// The weights of the three values of a coarse axis, from `first` on, that make up one pixel.
#[derive(Clone, Copy)]
struct Taps {
    first: usize,
    weights: [f32; 3],
}

impl Taps {
    /// The same pixel on the next level, whose axis has this `length`. The three values lie on the
    /// axis if they can; any past its end weigh nothing.
    fn coarser(self, length: usize) -> Self {
        let (near, far) = parents(self.first, length);
        let (first, mut weights) = (near.min(far).min(length.saturating_sub(3)), [0.0; 3]);
        for (index, weight) in (self.first..).zip(self.weights).filter(|&(_, weight)| weight > 0.0)
        {
            let (near, far) = parents(index, length);
            weights[near - first] += NEAR * weight;
            weights[far - first] += FAR * weight;
        }
        Self { first, weights }
    }

    #[inline(always)]
    fn weigh(self, value: impl Fn(usize) -> f32) -> f32 {
        self.weights[0] * value(0) + self.weights[1] * value(1) + self.weights[2] * value(2)
    }
}

/// `out` (features × points) becomes the features at `points`, each a row and a column.
pub fn sample(features: &Features, points: &[[usize; 2]], out: &mut [f32]) {
    let exactly = |first| Taps { first, weights: [1.0, 0.0, 0.0] };
    let mut taps: Vec<[Taps; 2]> = points.iter().map(|point| point.map(exactly)).collect();
    for level in 0..features.levels() {
        let (height, width) = features.shape(level);
        if level > 0 {
            taps.iter_mut().for_each(|[y, x]| (*y, *x) = (y.coarser(height), x.coarser(width)));
        }
        let planes = features.planes().zip(out.chunks_exact_mut(points.len()));
        for ((_, plane), out) in planes.filter(|((own, _), _)| *own == level) {
            for ([down, across], out) in taps.iter().zip(out) {
                let rest = &plane[down.first * width + across.first..];
                *out = if level == 0 {
                    rest[0]
                } else if height >= 3 && width >= 3 {
                    let rows = [0, 1, 2].map(|y| &rest[y * width..][..3]);
                    down.weigh(|y| across.weigh(|x| rows[y][x]))
                } else {
                    down.weigh(|y| across.weigh(|x| *rest.get(y * width + x).unwrap_or(&0.0)))
                };
            }
        }
    }
}
