//! Local binary patterns.

mod circle;
mod mapping;
#[cfg(test)]
mod oracle;
mod pattern;
mod slide;

pub use mapping::Mapping;
pub use pattern::{Pattern, Scratch};

use crate::sliding::Map;
use crate::tiles::{Tile, Tiles};
use crate::{Context, Error, Image, Kernel, Result};

/// Neighbours often share a label, so they take turns among copies of the histogram.
const COPIES: usize = 4;

/// The histograms of several patterns, joined.
pub struct Lbp(pub Vec<Pattern>);

impl Kernel for Lbp {
    fn features(&self) -> usize {
        self.0.iter().map(Pattern::bins).sum()
    }

    fn slide(&self, image: Image, map: &mut Map, context: &Context) -> Result<()> {
        slide::slide(self, image, map, context)
    }

    fn describe(&self, image: Image, context: &Context, mut row: &mut [f64]) -> Result<()> {
        for pattern in &self.0 {
            let shares;
            (shares, row) = row.split_at_mut(pattern.bins());
            histogram(pattern, image, context, shares)?;
        }
        Ok(())
    }
}

fn histogram(pattern: &Pattern, image: Image, context: &Context, shares: &mut [f64]) -> Result<()> {
    let tiles = pattern.tiles(image);
    let empty = || (vec![[0u64; COPIES]; pattern.bins() + 1], Scratch::default());
    let parts = context.accumulate(tiles.count(), empty, |(counts, scratch), job| {
        let counts = &mut counts[..];
        for labels in pattern.labels(image, &tiles.get(job), context.simd, scratch) {
            let (groups, rest) = labels.as_chunks::<COPIES>();
            for group in groups {
                (0..COPIES).for_each(|copy| counts[group[copy] as usize][copy] += 1);
            }
            rest.iter().for_each(|&label| counts[label as usize][0] += 1);
        }
        Ok(())
    })?;
    // Whole numbers add exactly, in any order. The last bin, of masked pixels, is dropped.
    for (counts, _) in parts {
        for (share, copies) in shares.iter_mut().zip(counts) {
            *share += copies.iter().sum::<u64>() as f64;
        }
    }
    let total: f64 = shares.iter().sum();
    if total == 0.0 {
        return Err(Error::NothingToMeasure);
    }
    shares.iter_mut().for_each(|share| *share /= total);
    Ok(())
}

/// Writes each pixel's label, or −1 on the border and where its circle touches the mask.
pub fn label_image(
    pattern: &Pattern,
    image: Image,
    context: &Context,
    out: &mut [i32],
) -> Result<()> {
    out.fill(-1);
    let Tiles { whole, height, width } = pattern.tiles(image);
    let bands = out.chunks_mut(height * image.width).zip((0..).step_by(height)).collect();
    context.map(bands, |(band, top)| {
        let rows = whole.rows.start.max(top)..whole.rows.end.min(top + height);
        let tiles = Tiles { whole: Tile { rows, columns: whole.columns.clone() }, height, width };
        let (mut scratch, masked) = (Scratch::default(), pattern.bins() as u32);
        for tile in (0..tiles.count()).map(|index| tiles.get(index)) {
            let rows = pattern.labels(image, &tile, context.simd, &mut scratch);
            for (y, labels) in tile.rows.clone().zip(rows) {
                let out = &mut band[(y - top) * image.width + tile.columns.start..];
                for (out, &label) in out.iter_mut().zip(labels) {
                    *out = if label == masked { -1 } else { label as i32 };
                }
            }
        }
        Ok(())
    })?;
    Ok(())
}
