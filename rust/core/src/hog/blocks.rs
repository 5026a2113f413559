//! L2-Hys normalisation, of all a tile's blocks side by side.
//!
//! A block has the place of its first cell, so one feature of every block is a slice of a plane.
//! Places where a block would run over the tile's right edge have no weight.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::cells::Cells;

const CLIP: f64 = 0.2;
const EPSILON: f64 = 1e-5;
/// Sums run in this many lanes at every SIMD level, so that they round alike.
const LANES: usize = 8;

pub struct Blocks {
    cells: Cells,
    /// Where each feature's slice starts.
    starts: Vec<usize>,
    /// What a block is multiplied by before it is clipped, and after.
    before: Vec<f64>,
    after: Vec<f64>,
    /// The share of a block's pixels that voted.
    weights: Vec<f64>,
}

#[inline(always)]
fn clipped(value: f64) -> f64 {
    if value < CLIP { value } else { CLIP }
}

#[simd]
pub fn normalise<S: Simd>(_: S, mut cells: Cells, block: usize) -> Blocks {
    let (columns, plane) = (cells.columns, cells.rows * cells.columns);
    let places = plane - (block - 1) * (columns + 1);
    let (mut starts, mut weights) = (Vec::new(), vec![0.0; places]);
    for cell in (0..block * block).map(|cell| cell / block * columns + cell % block) {
        starts.extend((cell..cells.planes.len()).step_by(plane));
        for (weight, voters) in weights.iter_mut().zip(&cells.voters[cell..]) {
            *weight += voters / (block * block) as f64;
        }
    }
    weights.chunks_exact_mut(columns).for_each(|row| row[columns + 1 - block..].fill(0.0));
    let padded = places.next_multiple_of(LANES);
    weights.resize(padded, 0.0);
    cells.planes.resize(cells.planes.len() + LANES, 0.0);
    let (mut before, mut after) =
        (vec![EPSILON * EPSILON; padded], vec![EPSILON * EPSILON; padded]);
    for &start in &starts {
        for (squares, value) in before.iter_mut().zip(&cells.planes[start..]) {
            *squares += value * value;
        }
    }
    before.iter_mut().for_each(|squares| *squares = 1.0 / squares.sqrt());
    for &start in &starts {
        for ((squares, scale), value) in after.iter_mut().zip(&before).zip(&cells.planes[start..]) {
            *squares += clipped(value * scale) * clipped(value * scale);
        }
    }
    after.iter_mut().for_each(|squares| *squares = 1.0 / squares.sqrt());
    Blocks { cells, starts, before, after, weights }
}

/// Each feature's sum over the blocks, weighted, and then the sum of the weights.
#[simd]
pub fn weighted_sums<S: Simd>(_: S, blocks: &Blocks) -> Vec<f64> {
    let after: Vec<f64> = blocks.after.iter().zip(&blocks.weights).map(|(a, w)| a * w).collect();
    let mut sums = Vec::with_capacity(blocks.starts.len() + 1);
    for &start in &blocks.starts {
        let values = blocks.cells.planes[start..].as_chunks::<LANES>().0;
        let scales = blocks.before.as_chunks::<LANES>().0.iter().zip(after.as_chunks::<LANES>().0);
        let mut lanes = [0.0; LANES];
        for (values, (before, after)) in values.iter().zip(scales) {
            for lane in 0..LANES {
                lanes[lane] += clipped(values[lane] * before[lane]) * after[lane];
            }
        }
        sums.push(lanes.iter().sum());
    }
    sums.push(blocks.weights.iter().sum());
    sums
}

impl Blocks {
    pub fn any_votes(&self) -> bool {
        self.weights.iter().any(|&weight| weight > 0.0)
    }

    /// Writes a row of blocks, one after another.
    pub fn write_row(&self, y: usize, out: &mut [f64]) {
        for (place, block) in (y * self.cells.columns..).zip(out.chunks_mut(self.starts.len())) {
            let (before, after) = (self.before[place], self.after[place]);
            for (value, start) in block.iter_mut().zip(&self.starts) {
                *value = clipped(self.cells.planes[start + place] * before) * after;
            }
        }
    }
}
