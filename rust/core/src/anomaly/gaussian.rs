//! Means, covariances and Mahalanobis distances, on many cells at a time.

use super::Grid;

pub const LANES: usize = 64;

/// For each feature, its values at `LANES` cells.
pub type Block = Vec<[f32; LANES]>;

/// The lower Cholesky factor of a covariance, row after row, with its diagonal inverted.
pub struct Factor(Vec<f32>);

impl Factor {
    /// Of `N` covariances side by side, whose entries `entry(row * features + column)` gives.
    #[inline(always)]
    pub fn several<const N: usize>(
        features: usize,
        entry: impl Fn(usize) -> [f32; N],
    ) -> [Self; N] {
        let mut lower = vec![[0.0; N]; features * (features + 1) / 2];
        for row in 0..features {
            let own = row * (row + 1) / 2;
            for column in 0..=row {
                let (other, whole) = (column * (column + 1) / 2, entry(row * features + column));
                let mut rest = whole;
                for (a, b) in lower[own..own + column].iter().zip(&lower[other..]) {
                    for k in 0..N {
                        rest[k] -= a[k] * b[k];
                    }
                }
                let inverse = lower[other + column];
                // Rounding can leave a feature no variance of its own.
                let pivot = |k: usize| rest[k].max(1e-6 * whole[k]).max(1e-20).sqrt().recip();
                lower[own + column] = match column < row {
                    true => std::array::from_fn(|k| rest[k] * inverse[k]),
                    false => std::array::from_fn(pivot),
                };
            }
        }
        std::array::from_fn(|k| Self(lower.iter().map(|entries| entries[k]).collect()))
    }

    pub fn of(covariance: &[f32]) -> Self {
        let [factor] = Self::several(covariance.len().isqrt(), |index| [covariance[index]]);
        factor
    }

    /// Whitens the block by forward substitution, and returns each cell's mean square.
    #[inline(always)]
    pub fn distances(&self, block: &mut [[f32; LANES]]) -> [f32; LANES] {
        let mut total = [0.0; LANES];
        for feature in 0..block.len() {
            let row = &self.0[feature * (feature + 1) / 2..][..=feature];
            let mut rest = block[feature];
            for (earlier, &weight) in block[..feature].iter().zip(row) {
                for lane in 0..LANES {
                    rest[lane] -= weight * earlier[lane];
                }
            }
            let inverse = row[feature];
            for lane in 0..LANES {
                rest[lane] *= inverse;
                total[lane] += rest[lane] * rest[lane];
            }
            block[feature] = rest;
        }
        let share = 1.0 / block.len() as f32;
        for total in &mut total {
            *total *= share;
        }
        total
    }
}

/// The features of some cells.
pub struct Sample {
    /// A row for each feature, filled up to a multiple of `LANES` with zeros.
    values: Vec<f32>,
    features: usize,
    stride: usize,
    count: usize,
}

impl Sample {
    #[inline(always)]
    pub fn of(grid: &Grid, cells: &[usize]) -> Self {
        let (features, stride) = (grid.features(), cells.len().max(1).next_multiple_of(LANES));
        let mut values = vec![0.0; features * stride];
        for (index, row) in values.chunks_exact_mut(stride).enumerate() {
            let feature = grid.feature(index);
            for (value, &cell) in row.iter_mut().zip(cells) {
                *value = feature[cell];
            }
        }
        Self { values, features, stride, count: cells.len() }
    }

    #[inline(always)]
    pub fn mean(&self) -> Vec<f32> {
        let ones = vec![1.0; self.stride];
        let mut mean = vec![0.0; self.features];
        for (mean, row) in mean.iter_mut().zip(self.values.chunks_exact(self.stride)) {
            *mean = dot(row, &ones) / self.count as f32;
        }
        mean
    }

    #[inline(always)]
    pub fn subtract(&mut self, mean: &[f32]) {
        for (row, mean) in self.values.chunks_exact_mut(self.stride).zip(mean) {
            for value in &mut row[..self.count] {
                *value -= mean;
            }
        }
    }

    /// Drops all but the `share` of the cells that are nearest to the origin. Only `moments` may
    /// follow, as the dropped cells stay in place as zeros.
    #[inline(always)]
    pub fn keep_nearest(&mut self, factor: &Factor, share: f64) {
        let mut block = vec![[0.0; LANES]; self.features];
        let mut distances = Vec::with_capacity(self.stride);
        for start in (0..self.stride).step_by(LANES) {
            for (lanes, row) in block.iter_mut().zip(self.values.chunks_exact(self.stride)) {
                lanes.copy_from_slice(&row[start..start + LANES]);
            }
            distances.extend(factor.distances(&mut block));
        }
        distances.truncate(self.count);
        let rank = (share * self.count as f64) as usize;
        let limit = *distances.clone().select_nth_unstable_by(rank, f32::total_cmp).1;
        for (cell, _) in distances.iter().enumerate().filter(|&(_, &distance)| distance > limit) {
            self.values[cell..].iter_mut().step_by(self.stride).for_each(|value| *value = 0.0);
            self.count -= 1;
        }
    }

    /// The mean product of each pair of features; NaN if there are no cells.
    #[inline(always)]
    pub fn moments(&self) -> Vec<f32> {
        let row = |index: usize| &self.values[index * self.stride..][..self.stride];
        let mut moments = vec![0.0; self.features * self.features];
        for first in 0..self.features {
            for second in 0..=first {
                let moment = dot(row(first), row(second)) / self.count as f32;
                moments[first * self.features + second] = moment;
                moments[second * self.features + first] = moment;
            }
        }
        moments
    }
}

#[inline(always)]
fn dot(first: &[f32], second: &[f32]) -> f32 {
    let mut sums = [0.0; 32];
    for (a, b) in first.as_chunks::<32>().0.iter().zip(second.as_chunks::<32>().0) {
        for lane in 0..32 {
            sums[lane] += a[lane] * b[lane];
        }
    }
    // Without this, the optimiser shapes the loop's vectors after the additions below.
    let sums = std::hint::black_box(sums);
    let eight: [f32; 8] =
        std::array::from_fn(|k| (sums[k] + sums[k + 8]) + (sums[k + 16] + sums[k + 24]));
    eight.iter().sum()
}
