//! How unusual each cell of a grid of features is, beside the rest of its own image.
//!
//! The features are taken as Gaussian. Their mean is the image's own, and their covariance a blend
//! of the image's and the good images'. Borders show things that the middle does not, such as a
//! part's edge or a mirrored weave, so each of nine zones adds a covariance of its own:
//!
//! ```text
//! 0 |  1  | 2
//! --+-----+--
//! 3 |  4  | 5
//! --+-----+--
//! 6 |  7  | 8
//! ```
//!
//! Samples are taken at places that the grid's size and mask alone decide, and sums are added in a
//! fixed order, so the SIMD level changes no bit. `oracle.rs` has the readable definition.

mod gaussian;
mod grid;
#[cfg(test)]
mod oracle;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use gaussian::{Block, Factor, LANES, Sample};
pub use grid::Grid;
use grid::RUN;

pub const ZONES: usize = 9;
const MIDDLE: usize = 4;
const SAMPLES: usize = 768;
const BORDER_SAMPLES: usize = 192;
/// The share of an image's samples that its covariance is taken from; the rest may be a defect.
const KEPT: f64 = 0.95;

/// Each zone's second moments about the middle's mean, in `out`: NaN for a zone without cells.
#[simd]
pub fn zone_moments<S: Simd>(_: S, grid: &Grid, out: &mut [f32]) {
    let mean = Sample::of(grid, &grid.middle(SAMPLES)).mean();
    for (zone, out) in out.chunks_exact_mut(out.len() / ZONES).enumerate() {
        let cells = match zone {
            MIDDLE => grid.middle(SAMPLES),
            _ => grid.scatter(grid.zone(zone), BORDER_SAMPLES),
        };
        let mut sample = Sample::of(grid, &cells);
        sample.subtract(&mean);
        out.copy_from_slice(&sample.moments());
    }
}

/// Each cell's squared Mahalanobis distance, over the number of features.
///
/// `covariances` has the good images' covariance for the middle, and for each other zone what it
/// adds. `adaptation` is the share of the image's own covariance in the blend.
#[simd]
pub fn distances<S: Simd>(
    simd: S,
    grid: &Grid,
    covariances: &[f32],
    adaptation: f32,
    out: &mut [f32],
) {
    let features = grid.features();
    let covariance =
        |zone: usize| &covariances[zone * features * features..][..features * features];
    let cells = grid.middle(SAMPLES);
    if cells.is_empty() {
        return out.fill(0.0);
    }
    let mut sample = Sample::of(grid, &cells);
    let mean = sample.mean();
    sample.subtract(&mean);
    let mut blend = covariance(MIDDLE).to_vec();
    if adaptation > 0.0 {
        sample.keep_nearest(&Factor::of(&blend), KEPT);
        for (blend, own) in blend.iter_mut().zip(sample.moments()) {
            *blend += adaptation * (own - *blend);
        }
    }

    let borders: [_; ZONES - 1] = std::array::from_fn(|k| k + usize::from(k >= MIDDLE));
    let added = borders.map(covariance);
    let factors = Factor::several(features, |index| added.map(|added| blend[index] + added[index]));
    for (zone, factor) in borders.into_iter().zip(&factors) {
        measure(simd, grid, zone, &mean, factor, out);
    }
    measure(simd, grid, MIDDLE, &mean, &Factor::of(&blend), out);
}

#[simd]
fn measure<S: Simd>(
    simd: S,
    grid: &Grid,
    zone: usize,
    mean: &[f32],
    factor: &Factor,
    out: &mut [f32],
) {
    let mut block: Block = vec![[0.0; LANES]; mean.len()];
    for runs in grid.runs(zone).chunks(LANES / RUN) {
        grid.load(simd, runs, mean, &mut block);
        let found = factor.distances(&mut block);
        for (run, found) in runs.iter().zip(found.as_chunks::<RUN>().0) {
            match run.length {
                RUN => out[run.cell..run.cell + RUN].copy_from_slice(found),
                fewer => out[run.cell..run.cell + fewer].copy_from_slice(&found[..fewer]),
            }
        }
    }
}

/// The median of a sample of a one-feature grid's valid cells, or 0 if it has none.
pub fn median(grid: &Grid) -> f32 {
    let cells = grid.scatter((0..grid.height, 0..grid.width), SAMPLES);
    let mut values: Vec<_> = cells.iter().map(|&cell| grid.feature(0)[cell]).collect();
    let half = values.len() / 2;
    if values.is_empty() { 0.0 } else { *values.select_nth_unstable_by(half, f32::total_cmp).1 }
}

/// Below this share of the typical distance, the evidence levels off.
const FLOOR: f32 = 0.3;

/// Turns distances into squared evidence. That is the logarithm of their ratio to the `typical` one
/// where it is positive, times a `weight`, and times the `gains` of the lines along the top, bottom,
/// left and right, outermost first.
#[simd]
pub fn evidence<S: Simd>(
    _: S,
    values: &mut [f32],
    width: usize,
    typical: f32,
    weight: f32,
    gains: [&[f32]; 4],
) {
    let profile = |length: usize, first: &[f32], last: &[f32]| {
        let gain = |side: &[f32], depth: usize| side.get(depth).copied().unwrap_or(1.0);
        Vec::from_iter((0..length).map(|at| gain(first, at) * gain(last, length - 1 - at)))
    };
    let down = profile(values.len() / width, gains[0], gains[1]);
    let across = profile(width, gains[2], gains[3]);
    let (scale, shift) = (1.0 / (typical * (1.0 + FLOOR)), FLOOR / (1.0 + FLOOR));
    for (row, down) in values.chunks_exact_mut(width).zip(down) {
        for (value, across) in row.iter_mut().zip(&across) {
            let evidence = ln(*value * scale + shift) * (weight * down * across);
            *value = if evidence > 0.0 { evidence * evidence } else { 0.0 };
        }
    }
}

/// The natural logarithm of a positive, normal number, to 2e-6, in a form that vectorises.
#[inline(always)]
fn ln(value: f32) -> f32 {
    let exponent =
        (value.to_bits() as i32 - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((value.to_bits() as i32 - (exponent << 23)) as u32);
    let ratio = (mantissa - 1.0) / (mantissa + 1.0);
    let square = ratio * ratio;
    exponent as f32 * std::f32::consts::LN_2 + ratio * (2.0 + square * (2.0 / 3.0 + square * 0.4))
}
