//! Grey-level co-occurrence matrices, and Haralick's features of them.

mod haralick;
mod matrix;
#[cfg(test)]
mod oracle;
mod slide;

pub use haralick::{FEATURES, Sums, closeness};
pub use matrix::quantise;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::lattice::Offset;
use crate::sliding::Map;
use crate::{Context, Error, Image, Kernel, Result};
use haralick::Marginals;
use matrix::Matrix;

/// What is kept of a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Summary {
    Matrix,
    Haralick,
}

pub struct Cooccurrence {
    summary: Summary,
    levels: usize,
    distances: Vec<usize>,
    average: bool,
}

/// The offsets at 0°, 45°, 90° and 135°, anticlockwise from the right. Pairs are unordered, so
/// each is given as the one that leads forward.
pub fn directions(distance: usize) -> [Offset; 4] {
    let step = distance as isize;
    [(0, 1), (1, -1), (1, 0), (1, 1)].map(|(dy, dx)| Offset { dy: dy * step, dx: dx * step })
}

impl Cooccurrence {
    pub fn new(
        summary: Summary,
        levels: usize,
        distances: Vec<usize>,
        average: bool,
    ) -> Result<Self> {
        if !(2..=256).contains(&levels) || distances.contains(&0) {
            return Err(Error::Invalid("levels must be 2 to 256, and distances positive".into()));
        }
        Ok(Self { summary, levels, distances, average })
    }

    fn features_per_matrix(&self) -> usize {
        match self.summary {
            Summary::Matrix => self.levels * self.levels,
            Summary::Haralick => FEATURES,
        }
    }

    fn rows_per_distance(&self) -> usize {
        if self.average { 1 } else { 4 }
    }

    /// Empties the matrix, and adds `weight` times its summary to `row`.
    fn summarise(&self, matrix: &mut Matrix, weight: f64, simd: Level, row: &mut [f64]) {
        match self.summary {
            Summary::Matrix => {
                let share = weight / (2 * matrix.pairs()) as f64;
                matrix.drain(|difference, first, counts| {
                    for (low, &count) in (first..).zip(counts) {
                        let high = low + difference;
                        row[low * self.levels + high] += share * f64::from(count);
                        row[high * self.levels + low] += share * f64::from(count);
                    }
                });
            }
            Summary::Haralick => {
                let features = dispatch!(simd, simd => sums(simd, matrix, self.levels)).features();
                row.iter_mut().zip(features).for_each(|(sum, value)| *sum += weight * value);
            }
        }
    }
}

#[simd]
fn sums<S: Simd>(_: S, matrix: &mut Matrix, levels: usize) -> Sums {
    let mut marginals = Marginals::default();
    matrix.drain(
        #[inline(always)]
        |difference, first, counts| marginals.add(difference, first, counts),
    );
    marginals.sums(levels)
}

impl Kernel for Cooccurrence {
    fn features(&self) -> usize {
        self.distances.len() * self.rows_per_distance() * self.features_per_matrix()
    }

    fn slide(&self, image: Image, map: &mut Map, context: &Context) -> Result<()> {
        match self.summary {
            Summary::Haralick => slide::slide(self, image, map, context),
            Summary::Matrix => Err(Error::Invalid("whole matrices do not slide".into())),
        }
    }

    /// A direction without pairs is left out of the mean, or else its features are NaN.
    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let (length, rows) = (self.features_per_matrix(), self.rows_per_distance());
        let mut matrix = Matrix::take(self.levels);
        for (&distance, row) in self.distances.iter().zip(row.chunks_mut(rows * length)) {
            let mut counted = 0;
            for (direction, offset) in directions(distance).into_iter().enumerate() {
                let row = &mut row[direction % rows * length..][..length];
                match matrix.count(image, offset, context) {
                    Ok(()) => {
                        counted += 1;
                        self.summarise(&mut matrix, rows as f64 / 4.0, context.simd, row);
                    }
                    Err(Error::NothingToMeasure) if self.average => {}
                    Err(Error::NothingToMeasure) => row.fill(f64::NAN),
                    Err(error) => return Err(error),
                }
            }
            if self.average && counted < 4 {
                // With no direction at all, this makes the zeros NaN.
                row.iter_mut().for_each(|value| *value *= 4.0 / f64::from(counted));
            }
        }
        matrix.release();
        Ok(())
    }
}
