//! Multiresolution simultaneous autoregressive models, fitted by least squares in sliding windows.

mod fit;
#[cfg(test)]
mod oracle;
mod sums;

use std::ops::Range;

use fearless_simd::{dispatch, f64x8, prelude::*};
use fearless_simd_macros::simd;

use crate::tiles::{self, Tiles};
use crate::{Context, Error, Image, Kernel, Result};
use sums::{LANES, WindowSums};

/// Keeps a window's sum of products within `i32`.
pub const MAX_WINDOW: usize = 63;
pub const MAX_DISTANCE: usize = 64;

/// Four coefficients and the residual's deviation.
const PARAMETERS: usize = 5;
/// About the most pixels that a tile's windows travel, down or across.
const TILE_SIDE: usize = 256;

pub struct Mrsar {
    distances: Vec<usize>,
    window: usize,
    step: usize,
}

/// A block of the windows of one distance, counted in windows.
struct Tile {
    distance: usize,
    window: usize,
    step: usize,
    rows: Range<usize>,
    columns: Range<usize>,
}

impl Mrsar {
    pub fn new(distances: Vec<usize>, window: usize, step: usize) -> Result<Self> {
        let sound = distances.iter().all(|distance| (1..=MAX_DISTANCE).contains(distance))
            && (3..=MAX_WINDOW).contains(&window)
            && (1..=window).contains(&step);
        let refusal = || Error::Invalid("mrsar: a distance, window or step is out of range".into());
        sound.then_some(Self { distances, window, step }).ok_or_else(refusal)
    }

    fn tiles(&self, image: Image, distance: usize) -> Vec<Tile> {
        let Self { window, step, .. } = *self;
        let along =
            |side: usize| 0..(side + 1).saturating_sub(window + 2 * distance).div_ceil(step);
        let whole = tiles::Tile { rows: along(image.height), columns: along(image.width) };
        let height = TILE_SIDE / step;
        let width = height.next_multiple_of(LANES).min(sums::most_across(window / step));
        let blocks = Tiles { whole, height, width };
        let tile = |tiles::Tile { rows, columns }| Tile { distance, window, step, rows, columns };
        (0..blocks.count()).map(|index| tile(blocks.get(index))).collect()
    }
}

impl Kernel for Mrsar {
    fn features(&self) -> usize {
        PARAMETERS * self.distances.len()
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        for (&distance, means) in self.distances.iter().zip(row.chunks_exact_mut(PARAMETERS)) {
            let tiles = context.map(self.tiles(image, distance), |tile| {
                Ok(dispatch!(context.simd, simd => fit_tile(simd, image, &tile)))
            })?;
            let total = |index: usize| tiles.iter().map(|totals| totals[index]).sum::<f64>();
            let weight = total(PARAMETERS);
            if weight == 0.0 {
                return Err(Error::NothingToMeasure);
            }
            for (index, mean) in means.iter_mut().enumerate() {
                *mean = total(index) / weight;
            }
        }
        Ok(())
    }
}

/// The weighted sum of each parameter over a tile's windows, then the sum of the weights.
#[simd]
fn fit_tile<S: Simd>(simd: S, image: Image, tile: &Tile) -> [f64; PARAMETERS + 1] {
    let zero = f64x8::splat(simd, 0.0);
    let lanes = f64x8::from_fn(simd, |lane| lane as f64);
    let mut totals = [zero; PARAMETERS + 1];
    let mut sums = WindowSums::new(simd, image, tile);
    for row in 0..tile.rows.len() {
        sums.descend_to(simd, row);
        for first in (0..tile.columns.len()).step_by(LANES) {
            let fitted = fit::weighted_fit(simd, &sums.windows(simd, first));
            let kept = fitted[PARAMETERS].simd_ge((2 * tile.window) as f64)
                & lanes.simd_lt((tile.columns.len() - first) as f64);
            for (total, value) in totals.iter_mut().zip(fitted) {
                *total += kept.select(value, zero);
            }
        }
    }
    // Lane by lane, so that the order of additions is the same at every SIMD level.
    totals.map(|total| total.as_slice().iter().sum())
}
