//! Statistics of local derivatives (jets) on a pyramid. `oracle.rs` is the readable definition.
//!
//! ```text
//! view.rs    crop to the mask, turn to a standard pose, cut into blocks
//! plane.rs   logarithms of a block, its pyramid, and filters on it
//! level.rs   one level's channels at its samples, and their moments
//! units.rs   rectified sums of three channels, pooled over levels
//! ```
//!
//! Arithmetic is `f32` in eight lanes, without fused operations, so every SIMD level gives the
//! same bits.

mod level;
#[cfg(test)]
mod oracle;
mod plane;
mod units;
mod view;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::{Context, Error, Image, Kernel, Result};
use level::{BAND_FEATURES, LEVEL_FEATURES, Level};
use plane::Plane;
use units::{UNITS, Unit};
use view::View;

pub const LEVELS: usize = 4;

/// The finest levels, over which the units are pooled.
const POOLED: usize = 3;

/// Added to a value before its logarithm is taken, so that noise in the dark is not magnified.
const PEDESTAL: f64 = 8.0;

pub struct JetPyramid {
    layers: usize,
    /// The logarithm of each value.
    logs: [f32; 256],
    /// The logarithm of the mean, for each sum of a pixel's layers.
    logs_of_sums: Vec<f32>,
    units: Vec<Unit>,
}

impl JetPyramid {
    pub fn new(layers: usize) -> Result<Self> {
        if layers == 0 {
            return Err(Error::Invalid("an image has at least one layer".into()));
        }
        let log = |sum: usize, count: usize| (sum as f64 / count as f64 + PEDESTAL).ln() as f32;
        Ok(Self {
            layers,
            logs: std::array::from_fn(|value| log(value, 1)),
            logs_of_sums: (0..=255 * layers).map(|sum| log(sum, layers)).collect(),
            units: units::drawn(),
        })
    }

    /// A single layer has no tint.
    fn tinted(&self) -> usize {
        if self.layers > 1 { self.layers } else { 0 }
    }
}

impl Kernel for JetPyramid {
    fn features(&self) -> usize {
        LEVELS * (LEVEL_FEATURES + self.tinted() * BAND_FEATURES) + UNITS
    }

    fn layers(&self) -> usize {
        self.layers
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let blocks = View::posed(image).ok_or(Error::NothingToMeasure)?.blocks();
        let described = context.map(blocks, |block| {
            Ok(dispatch!(context.simd, simd => describe_block(simd, self, &block)))
        })?;
        let total: usize = described.iter().flatten().map(|(pixels, _)| pixels).sum();
        if total == 0 {
            return Err(Error::NothingToMeasure);
        }
        for (pixels, features) in described.into_iter().flatten() {
            for (mean, feature) in row.iter_mut().zip(features) {
                *mean += f64::from(feature) * (pixels as f64 / total as f64);
            }
        }
        Ok(())
    }
}

/// How many of a block's pixels have all their neighbours, and its features, if any has.
#[simd]
fn describe_block<S: Simd>(
    simd: S,
    kernel: &JetPyramid,
    block: &View,
) -> Option<(usize, Vec<f32>)> {
    let (logs, logs_of_sums) = (&kernel.logs, kernel.logs_of_sums.as_slice());
    let brightness =
        block.plane(|pixel| logs_of_sums[pixel.iter().map(|&v| usize::from(v)).sum::<usize>()]);
    let mut levels: Vec<Level<S>> = Vec::with_capacity(LEVELS);
    let mut halvings = Vec::with_capacity(LEVELS);
    let (mut valid, mut coarser) = (block.plane(|_| 1.0), None::<Plane>);
    while levels.len() < LEVELS {
        let plane = coarser.as_ref().unwrap_or(&brightness);
        let Some(level) = Level::new(simd, plane, &valid) else { break };
        levels.push(level);
        let halving;
        (valid, halving) = valid.halved_mask();
        coarser = Some(plane.halved(&halving));
        halvings.push(halving);
    }
    let pixels = levels.first()?.pixels;

    for band in 0..kernel.tinted() {
        let mut tint = block.plane(|pixel| logs[usize::from(pixel[band])]);
        tint.subtract(&brightness);
        let weights = hue_weights(band, kernel.layers).map(|weight| weight as f32);
        for (level, halving) in levels.iter_mut().zip(&halvings) {
            level.add_band(&tint, weights);
            tint = tint.halved(halving);
        }
    }

    // A level too small or too masked to measure repeats the one before it.
    let measured = |level: usize| level.min(levels.len() - 1);
    let mut features = Vec::with_capacity(kernel.features());
    for level in 0..LEVELS {
        features.extend(&levels[measured(level)].features);
    }
    let mut responses = Vec::with_capacity(POOLED);
    for level in levels.iter().take(POOLED) {
        responses.push(units::responses(&kernel.units, level));
    }
    features.extend((0..UNITS).map(|unit| {
        let roots = (0..POOLED).map(|level| responses[measured(level)][unit].sqrt());
        roots.sum::<f32>() / POOLED as f32
    }));
    Some((pixels, features))
}

/// A band's weights in the two axes of hue: the first two cosines over the bands. For red, green
/// and blue those are red against blue, and green against both.
fn hue_weights(band: usize, layers: usize) -> [f64; 2] {
    let angle = std::f64::consts::PI * (band as f64 + 0.5) / layers as f64;
    let second = if layers > 2 { (2.0 * angle).cos() } else { 0.0 };
    [15.0 * angle.cos() / layers as f64, 45.0 * second / layers as f64]
}
