//! A region's grey levels as one line, in which each neighbour lies at a fixed offset.
//!
//! Level 0 is outside the region. It also pads every row and slice, so no pass tests for an edge:
//!
//! ```text
//! 0 0 0 0 0 0      Only the stretch of a row from its first voxel to its last is visited,
//! 0 3 3 1 0 0      in chunks of up to LANES voxels.
//! 2 3 0 1 1 0
//! 0 0 0 0 0 0
//! ```

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u16x16, u32x16};
use fearless_simd_macros::simd;

use super::Region;
use super::intensities::Bins;

pub const LANES: usize = 16;

/// The steps in slice, row and column to the neighbours that come later in the line. The first
/// [`IN_PLANE`] stay in the slice. Those that come earlier are their opposites.
#[rustfmt::skip]
pub const DIRECTIONS: [[isize; 3]; 13] = [
    [0, 0, 1], [0, 1, -1], [0, 1, 0], [0, 1, 1],
    [1, -1, -1], [1, -1, 0], [1, -1, 1], [1, 0, -1], [1, 0, 0], [1, 0, 1],
    [1, 1, -1], [1, 1, 0], [1, 1, 1],
];
pub const IN_PLANE: usize = 4;

/// Consecutive voxels of a row. A whole [`LANES`] can be read at it and at its neighbours.
#[derive(Debug, Clone, Copy)]
pub struct Chunk {
    pub start: usize,
    pub length: usize,
}

pub struct Grid {
    pub levels: Vec<u16>,
    /// The number of grey levels, with the empty ones.
    pub bins: usize,
    pub shape: [usize; 3],
    /// From one row to the next: over [`LANES`], so a chunk never holds its own upper neighbour.
    pub row: usize,
    /// From one slice to the next.
    pub plane: usize,
    /// The padding at either end, which is the greatest offset.
    margin: usize,
    chunks: Vec<Chunk>,
    /// The chunks of each slice that has any.
    slices: Vec<Range<usize>>,
}

impl Grid {
    /// Unless it is `volumetric`, only neighbours within a slice can be read.
    pub fn new(region: Region, bins: &Bins, volumetric: bool, simd: Level) -> Self {
        let [depth, height, width] = region.shape;
        let row = width.max(LANES) + 1;
        let plane = (height + 1) * row;
        let margin = usize::from(volumetric) * plane + row + 1;
        let mut grid = Self {
            levels: vec![0; depth * plane + 2 * margin + LANES],
            bins: bins.count(),
            shape: region.shape,
            row,
            plane,
            margin,
            chunks: Vec::new(),
            slices: Vec::new(),
        };
        dispatch!(simd, simd => fill(simd, &mut grid, region, bins));
        grid
    }

    /// Where a row of the region starts; rows are counted through all slices.
    pub fn start_of(&self, row: usize) -> usize {
        self.margin + row / self.shape[1] * self.plane + row % self.shape[1] * self.row
    }

    /// How far away the neighbour in each direction is.
    pub fn offsets(&self, volumetric: bool) -> Vec<usize> {
        let offset = |&[slice, row, column]: &[isize; 3]| {
            (slice * self.plane as isize + row * self.row as isize + column) as usize
        };
        DIRECTIONS[..if volumetric { 13 } else { IN_PLANE }].iter().map(offset).collect()
    }

    pub fn whole(&self) -> Block<'_> {
        Block::new(self, &self.chunks)
    }

    pub fn slice_count(&self) -> usize {
        self.slices.len()
    }

    /// Slices without voxels are not counted.
    pub fn slice(&self, index: usize) -> Block<'_> {
        Block::new(self, &self.chunks[self.slices[index].clone()])
    }
}

#[simd]
fn fill<S: Simd>(_: S, grid: &mut Grid, region: Region, bins: &Bins) {
    let [depth, height, width] = region.shape;
    for slice in 0..depth {
        let first_chunk = grid.chunks.len();
        for row in slice * height..(slice + 1) * height {
            let start = grid.start_of(row);
            let levels = &mut grid.levels[start..][..width];
            for (level, &value) in levels.iter_mut().zip(&region.values[row * width..]) {
                *level = bins.level(value);
            }
            if let Some(mask) = region.mask {
                for (level, &inside) in levels.iter_mut().zip(&mask[row * width..]) {
                    *level *= u16::from(inside);
                }
            }
            let Some(last) = levels.iter().rposition(|&level| level > 0) else { continue };
            let mut column = 0;
            while let Some(gap) = levels[column..=last].iter().position(|&level| level > 0) {
                let length = LANES.min(last + 1 - column - gap);
                grid.chunks.push(Chunk { start: start + column + gap, length });
                column += gap + length;
            }
        }
        if grid.chunks.len() > first_chunk {
            grid.slices.push(first_chunk..grid.chunks.len());
        }
    }
}

/// The voxels that share a matrix: one slice, or all.
pub struct Block<'a> {
    pub grid: &'a Grid,
    pub chunks: &'a [Chunk],
    /// The number of voxels at each level, and 0 at index 0.
    pub histogram: Vec<u32>,
    pub voxels: usize,
}

impl<'a> Block<'a> {
    fn new(grid: &'a Grid, chunks: &'a [Chunk]) -> Self {
        // Neighbours often share a level, so they take turns between two counts.
        let mut counts = vec![[0u32; 2]; grid.bins + 1];
        for chunk in chunks {
            for (lane, &level) in grid.levels[chunk.start..][..chunk.length].iter().enumerate() {
                counts[usize::from(level)][lane % 2] += 1;
            }
        }
        let mut histogram: Vec<u32> = counts.iter().map(|[even, odd]| even + odd).collect();
        histogram[0] = 0;
        let voxels = histogram.iter().sum::<u32>() as usize;
        Self { grid, chunks, histogram, voxels }
    }

    /// The part of the line that holds the chunks, and the voxels up to `reach` before them.
    pub fn extent(&self, reach: usize) -> Range<usize> {
        self.chunks[0].start - reach..self.chunks[self.chunks.len() - 1].start + LANES
    }
}

/// The [`LANES`] values of a line from `start` on.
#[inline(always)]
pub fn lanes<S: Simd>(simd: S, line: &[u16], start: usize) -> u16x16<S> {
    u16x16::from_slice(simd, &line[start..][..LANES])
}

#[inline(always)]
pub fn widened<S: Simd>(narrow: u16x16<S>) -> u32x16<S> {
    let (low, high) = narrow.widen();
    low.combine(high)
}
