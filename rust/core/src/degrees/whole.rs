//! Degrees of a whole image, a tile at a time.

use super::{Networks, Scratch, Tile, tally};
use crate::histogram::merge;
use crate::tiles::{self, Tiles};
use crate::{Context, Image, Result};

/// A tile's degrees, in all networks, should stay in the second-level cache.
const TILE_WIDTH: usize = 256;
const TILE_PIXELS: usize = 1 << 13;

impl Networks {
    /// The degree histogram, of [`Networks::bins`] counts, for each pair of a source and a target
    /// layer and, within that, for each network.
    pub fn histograms(
        &self,
        image: Image,
        pairs: &[(usize, usize)],
        context: &Context,
    ) -> Result<Vec<u64>> {
        let regions = regions(image);
        let (reach, bins) = (self.reach(), self.bins());
        let length = self.count() * bins;
        let empty = || (vec![0; pairs.len() * length], Tile::default(), Scratch::default());
        let parts =
            context.accumulate(regions.count(), empty, |(counts, tile, scratch), index| {
                tile.load_region(image, &regions.get(index), reach);
                for (&pair, counts) in pairs.iter().zip(counts.chunks_mut(length.max(1))) {
                    context.check()?;
                    self.degrees(context.simd, tile, pair, scratch, |network, degrees| {
                        tally(context.simd, degrees, &mut counts[network * bins..][..bins]);
                    });
                }
                Ok(())
            })?;
        Ok(merge(parts.into_iter().map(|(counts, ..)| counts).collect()))
    }

    /// Every pixel's degree, or [`super::ABSENT`], as networks × height × width.
    pub fn maps(&self, image: Image, pair: (usize, usize), context: &Context) -> Result<Vec<u8>> {
        let regions = regions(image);
        let mut maps = vec![0; self.count() * image.height * image.width];
        let (mut tile, mut scratch) = (Tile::default(), Scratch::default());
        for region in (0..regions.count()).map(|index| regions.get(index)) {
            context.check()?;
            tile.load_region(image, &region, self.reach());
            let (left, width) = (region.columns.start, region.columns.len());
            self.degrees(context.simd, &tile, pair, &mut scratch, |network, degrees| {
                for (y, row) in region.rows.clone().enumerate() {
                    let start = (network * image.height + row) * image.width + left;
                    maps[start..][..width].copy_from_slice(&degrees[tile.row(y, width)]);
                }
            });
        }
        Ok(maps)
    }
}

/// The image in regions of about equal width.
fn regions(image: Image) -> Tiles {
    let width = image.width.div_ceil(image.width.div_ceil(TILE_WIDTH));
    let whole = tiles::Tile { rows: 0..image.height, columns: 0..image.width };
    Tiles { whole, height: TILE_PIXELS / width, width }
}
