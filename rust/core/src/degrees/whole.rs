//! Degrees of a whole image, a tile at a time.

use super::{Networks, Region, Scratch, Tile, tally};
use crate::histogram::merge;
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
        let (count, region) = tiling(image);
        let (reach, bins) = (self.reach(), self.bins());
        let length = self.count() * bins;
        let empty = || (vec![0; pairs.len() * length], Tile::default(), Scratch::default());
        let parts = context.accumulate(count, empty, |(counts, tile, scratch), index| {
            tile.load_region(image, region(index), reach);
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
        let (count, region) = tiling(image);
        let mut maps = vec![0; self.count() * image.height * image.width];
        let (mut tile, mut scratch) = (Tile::default(), Scratch::default());
        for region @ Region { top, left, height, width } in (0..count).map(region) {
            context.check()?;
            tile.load_region(image, region, self.reach());
            self.degrees(context.simd, &tile, pair, &mut scratch, |network, degrees| {
                for y in 0..height {
                    let start = (network * image.height + top + y) * image.width + left;
                    maps[start..][..width].copy_from_slice(&degrees[tile.row(y, width)]);
                }
            });
        }
        Ok(maps)
    }
}

/// The number of tiles, and each one's region.
fn tiling(image: Image) -> (usize, impl Fn(usize) -> Region + Sync) {
    let across = image.width.div_ceil(TILE_WIDTH);
    let width = image.width.div_ceil(across);
    let height = TILE_PIXELS / width;
    let across = image.width.div_ceil(width);
    let region = move |index: usize| {
        let (top, left) = (index / across * height, index % across * width);
        let (height, width) = (height.min(image.height - top), width.min(image.width - left));
        Region { top, left, height, width }
    };
    (across * image.height.div_ceil(height), region)
}
