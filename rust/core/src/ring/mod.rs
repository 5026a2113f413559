//! Directed networks that link each pixel to a ring of eight others, at several scales.
//!
//! The work has two halves, and a sliding window can use both. [`RingNetwork::codes`] gives each
//! pixel a code for every [`Histogram`], and [`RingNetwork::summarise`] turns the counts of those
//! codes into features. A code depends only on the pixels within its histogram's margin.

mod codes;
mod features;
mod layout;
#[cfg(test)]
mod oracle;
mod planes;
mod slide;
mod vertex;

pub use codes::{Codes, Scratch};
pub use layout::{Code, Histogram};

use crate::degrees::{ABSENT, tally};
use crate::histogram::merge;
use crate::sliding::Map;
use crate::tiles::{Tile, Tiles};
use crate::{Context, Error, Image, Kernel, Result};
use layout::Scale;
use planes::Logarithm;

pub const MAX_RADIUS: usize = 32;

/// The planes of a tile should stay in the second cache.
const TILE_WIDTH: usize = 256;
const TILE_PIXELS: usize = 1 << 15;

pub struct RingNetwork {
    scales: Vec<Scale>,
    layers: usize,
    logarithm: Logarithm,
    histograms: Vec<Histogram>,
}

impl RingNetwork {
    pub fn new(radii: &[usize], layers: usize) -> Result<Self> {
        let in_range = radii.iter().all(|radius| (1..=MAX_RADIUS).contains(radius));
        if radii.is_empty() || !in_range || !radii.is_sorted_by(|a, b| a < b) {
            return Err(Error::Invalid(format!("radii must rise, from 1 to {MAX_RADIUS}")));
        }
        if !(1..=256).contains(&layers) {
            return Err(Error::Invalid("an image must have 1 to 256 layers".into()));
        }
        let scale = |(place, &radius)| Scale::new(place, radius, layers);
        let scales: Vec<_> = radii.iter().enumerate().map(scale).collect();
        let histograms = layout::histograms(&scales, layers);
        Ok(Self { scales, layers, logarithm: Logarithm::new(layers), histograms })
    }

    pub fn histograms(&self) -> &[Histogram] {
        &self.histograms
    }

    /// The bins of all histograms together.
    pub fn bins(&self) -> usize {
        self.histograms.last().map_or(0, |last| last.start + last.bins)
    }

    /// Each pixel's code, or [`ABSENT`], for some histograms, as histograms × height × width.
    pub fn maps(&self, image: Image, wanted: &[usize], context: &Context) -> Result<Vec<u8>> {
        if image.layers != self.layers {
            return Err(Error::Invalid(format!("this network takes {} layers", self.layers)));
        }
        let area = image.height * image.width;
        let (mut maps, mut scratch) = (vec![ABSENT; wanted.len() * area], Scratch::default());
        let tiles = tiles(image);
        for job in 0..tiles.count() {
            context.check()?;
            self.codes(image, &tiles.get(job), context.simd, &mut scratch, &mut |index, codes| {
                let Some(place) = wanted.iter().position(|&one| one == index) else { return };
                for (y, row) in codes.rows() {
                    let start = place * area + y * image.width + codes.tile.columns.start;
                    maps[start..][..row.len()].copy_from_slice(row);
                }
            });
        }
        Ok(maps)
    }
}

impl Kernel for RingNetwork {
    fn features(&self) -> usize {
        self.feature_count()
    }

    fn layers(&self) -> usize {
        self.layers
    }

    fn slide(&self, image: Image, map: &mut Map, context: &Context) -> Result<()> {
        slide::slide(self, image, map, context)
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let tiles = tiles(image);
        let empty = || (vec![0; self.bins()], Scratch::default());
        let parts = context.accumulate(tiles.count(), empty, |(counts, scratch), job| {
            self.codes(image, &tiles.get(job), context.simd, scratch, &mut |index, codes| {
                let Histogram { start, bins, .. } = self.histograms[index];
                tally(context.simd, codes.values, &mut counts[start..][..bins]);
            });
            Ok(())
        })?;
        self.summarise(&merge(parts.into_iter().map(|(counts, _)| counts).collect()), row)
    }
}

fn tiles(image: Image) -> Tiles {
    let width = image.width.div_ceil(image.width.div_ceil(TILE_WIDTH));
    let whole = Tile { rows: 0..image.height, columns: 0..image.width };
    Tiles { whole, height: TILE_PIXELS / width, width }
}
