//! Histograms of oriented gradients.

mod blocks;
mod cells;
#[cfg(test)]
mod oracle;

use std::sync::{Mutex, PoisonError};

use fearless_simd::dispatch;

use crate::histogram::merge;
use crate::tiles::{Tile, Tiles};
use crate::{Context, Error, Image, Kernel, Result};
use blocks::Blocks;
use cells::{Cells, bounds, vote};

const MOST_ORIENTATIONS: usize = 64;

pub struct Hog {
    /// The cotangents of the angles between one bin and the next.
    bounds: Vec<f32>,
    cell: usize,
    block: usize,
    /// The rows and columns of blocks to concatenate; `None` averages however many there are.
    grid: Option<(usize, usize)>,
}

impl Hog {
    pub fn new(
        orientations: usize,
        cell: usize,
        block: usize,
        grid: Option<(usize, usize)>,
    ) -> Result<Self> {
        let limits = [(orientations, MOST_ORIENTATIONS), (cell, 256), (block, 8)];
        if limits.iter().any(|&(value, most)| !(1..=most).contains(&value)) {
            return Err(Error::Invalid("orientations, cell or block is out of range".into()));
        }
        Ok(Self { bounds: bounds(orientations), cell, block, grid })
    }

    fn orientations(&self) -> usize {
        self.bounds.len() + 1
    }

    fn block_length(&self) -> usize {
        self.block * self.block * self.orientations()
    }

    /// Calls `finish` with each tile of blocks and an accumulator, and returns the accumulators.
    fn for_each_tile<A: Send>(
        &self,
        image: Image,
        context: &Context,
        empty: impl Fn() -> A + Sync,
        finish: impl Fn(&mut A, &Tile, &Blocks) + Sync,
    ) -> Result<Vec<A>> {
        let (rows, columns) = self.grid_of(image);
        let side = (256 / self.cell).clamp(self.block, 32);
        let whole = Tile { rows: 0..rows, columns: 0..columns };
        let tiles = Tiles { whole, height: side, width: 2 * side };
        context.accumulate(tiles.count(), empty, |total, job| {
            let tile = tiles.get(job);
            let cells = Tile {
                rows: tile.rows.start..tile.rows.end + self.block - 1,
                columns: tile.columns.start..tile.columns.end + self.block - 1,
            };
            let cells: Cells = dispatch!(context.simd, simd => vote(simd, self, image, &cells));
            let blocks =
                dispatch!(context.simd, simd => blocks::normalise(simd, cells, self.block));
            finish(total, &tile, &blocks);
            Ok(())
        })
    }

    fn grid_of(&self, image: Image) -> (usize, usize) {
        let blocks = |side: usize| (side / self.cell + 1).saturating_sub(self.block);
        (blocks(image.height), blocks(image.width))
    }

    fn average(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        // Tiles' sums are added in fixed point, so that their order does not matter. The last
        // sum is that of the weights, and none exceeds the number of blocks.
        let (rows, columns) = self.grid_of(image);
        let unit = (1u64 << 62) as f64 / (rows * columns) as f64;
        let add = |totals: &mut Vec<u64>, _: &Tile, blocks: &Blocks| {
            let sums = dispatch!(context.simd, simd => blocks::weighted_sums(simd, blocks));
            totals.iter_mut().zip(sums).for_each(|(total, sum)| *total += (sum * unit) as u64);
        };
        let totals = merge(self.for_each_tile(image, context, || vec![0; row.len() + 1], add)?);
        let weight = totals.last().filter(|&&weight| weight > 0).ok_or(Error::NothingToMeasure)?;
        row.iter_mut()
            .zip(&totals)
            .for_each(|(mean, &total)| *mean = total as f64 / *weight as f64);
        Ok(())
    }

    fn concatenate(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let (length, (_, columns)) = (self.block_length(), self.grid_of(image));
        let rows: Vec<_> = row.chunks_mut(columns * length).map(Mutex::new).collect();
        let write = |measured: &mut bool, tile: &Tile, blocks: &Blocks| {
            *measured |= blocks.any_votes();
            for (y, row) in rows[tile.rows.clone()].iter().enumerate() {
                let mut row = row.lock().unwrap_or_else(PoisonError::into_inner);
                blocks
                    .write_row(y, &mut row[tile.columns.start * length..tile.columns.end * length]);
            }
        };
        let measured = self.for_each_tile(image, context, || false, write)?;
        if measured.contains(&true) { Ok(()) } else { Err(Error::NothingToMeasure) }
    }
}

impl Kernel for Hog {
    fn features(&self) -> usize {
        self.grid.map_or(1, |(rows, columns)| rows * columns) * self.block_length()
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        match (self.grid, self.grid_of(image)) {
            (_, (0, _) | (_, 0)) => Err(Error::NothingToMeasure),
            (None, _) => self.average(image, context, row),
            (Some(grid), found) if grid == found => self.concatenate(image, context, row),
            _ => Err(Error::Invalid("concatenated blocks need images of one size".into())),
        }
    }
}
