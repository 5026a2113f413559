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
use level::{LEVEL_FEATURES, Level};
use units::{UNITS, Unit};
use view::View;

/// The image is halved for each. Its own resolution is left to the ring networks.
pub const LEVELS: usize = 3;

/// Added to a value before its logarithm is taken, so that noise in the dark is not magnified.
const PEDESTAL: f64 = 8.0;

pub struct JetPyramid {
    layers: usize,
    /// For each axis of hue and each layer, what each value adds.
    hue_terms: [Vec<[f32; 256]>; 2],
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
        let terms = |axis: usize, band: usize| {
            std::array::from_fn(|value| log(value, 1) * hue_weights(band, layers)[axis] as f32)
        };
        Ok(Self {
            layers,
            hue_terms: [0, 1].map(|axis| (0..layers).map(|band| terms(axis, band)).collect()),
            logs_of_sums: (0..=255 * layers).map(|sum| log(sum, layers)).collect(),
            units: units::drawn(),
        })
    }
}

impl Kernel for JetPyramid {
    fn features(&self) -> usize {
        LEVELS * LEVEL_FEATURES + UNITS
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

/// The area of a block that its first level counts, and its features, if it counts any.
#[simd]
fn describe_block<S: Simd>(
    simd: S,
    kernel: &JetPyramid,
    block: &View,
) -> Option<(usize, Vec<f32>)> {
    let logs_of_sums = kernel.logs_of_sums.as_slice();
    let brightness =
        block.plane(|pixel| logs_of_sums[pixel.iter().map(|&v| usize::from(v)).sum::<usize>()]);
    let mut planes = vec![brightness];
    if kernel.layers > 1 {
        for terms in &kernel.hue_terms {
            planes.push(block.plane(|pixel| {
                pixel.iter().zip(terms).map(|(&value, term)| term[usize::from(value)]).sum()
            }));
        }
    }
    let mut valid = block.plane(|_| 1.0);
    let mut levels = Vec::with_capacity(LEVELS);
    let mut pixels = 0;
    while levels.len() < LEVELS {
        let (coarser_valid, halving) = valid.halved_mask();
        let mut coarser = Vec::with_capacity(planes.len());
        for plane in &planes {
            coarser.push(plane.halved(&halving));
        }
        // A block too small or too masked to halve is measured as it is.
        let is_measurable = coarser_valid.inner().1 > 0;
        if is_measurable {
            (planes, valid) = (coarser, coarser_valid);
        } else if !levels.is_empty() {
            break;
        }
        let level = Level::new(simd, &planes, &valid)?;
        if levels.is_empty() {
            pixels = level.pixels * if is_measurable { 4 } else { 1 };
        }
        let responses = units::responses(&kernel.units, &level);
        levels.push((level.features, responses));
    }

    // A level too small or too masked to measure repeats the one before it.
    levels.resize(LEVELS, levels.last()?.clone());
    let pooled = (0..UNITS)
        .map(|unit| levels.iter().map(|level| level.1[unit].sqrt()).sum::<f32>() / LEVELS as f32);
    Some((pixels, levels.iter().flat_map(|level| level.0.iter().copied()).chain(pooled).collect()))
}

/// A band's weights in the two axes of hue: the first two cosines over the bands. For red, green
/// and blue those are red against blue, and green against both.
fn hue_weights(band: usize, layers: usize) -> [f64; 2] {
    let angle = std::f64::consts::PI * (band as f64 + 0.5) / layers as f64;
    let second = if layers > 2 { (2.0 * angle).cos() } else { 0.0 };
    [15.0 * angle.cos() / layers as f64, 45.0 * second / layers as f64]
}
