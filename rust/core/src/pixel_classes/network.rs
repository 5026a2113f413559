//! A network with one hidden layer, applied at every pixel.
//!
//! The first layer commutes with enlarging, so each level's features are multiplied at their own
//! resolution. Rows stream from the coarsest level to the finest, in strips that stay in cache:
//!
//! ```text
//! level 2   W₂ · features ─┐ doubled
//! level 1   W₁ · features ─+─┐ doubled
//! level 0   W₀ · features ───+─ rectified ─ output layer ─ softmax
//! ```

use std::ops::Range;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{FAR, Features, NEAR, parents};
use crate::filters::weighted_sum;
use crate::{Context, Result};

/// With their margins, the strips of the first three levels just fit runs of 64 values.
const STRIP: usize = 244;
const BAND: usize = 256;

/// Each layer has a row for each of its outputs: a weight for each input, and then the bias.
pub struct Network<'a> {
    pub hidden: &'a [f32],
    pub output: &'a [f32],
    pub units: usize,
}

/// One level's part in a strip.
struct Level<'a> {
    height: usize,
    width: usize,
    columns: Range<usize>,
    planes: Vec<&'a [f32]>,
    /// For each unit, a weight for each plane and then for the two coarser rows.
    taps: Vec<f32>,
    /// One row of each plane, side by side: far apart, they would compete for the same cache lines.
    inputs: Vec<f32>,
    /// Units × columns.
    sums: Vec<f32>,
    /// An even and an odd row of the next level's sums, widened, each with its number.
    coarser: [(Option<usize>, Vec<f32>); 2],
}

impl<'a> Level<'a> {
    fn new(net: &Network, features: &Features<'a>, level: usize, columns: Range<usize>) -> Self {
        let own = features.planes().enumerate().filter(|(_, (own, _))| *own == level);
        let (indices, planes): (Vec<_>, Vec<_>) = own.map(|(at, (_, plane))| (at, plane)).unzip();
        let units = || net.hidden.chunks_exact(net.hidden.len() / net.units);
        let taps = units().flat_map(|row| indices.iter().map(|&at| row[at]).chain([NEAR, FAR]));
        // The coarsest level keeps these, and so adds the biases.
        let biases: Vec<f32> = units()
            .flat_map(|row| std::iter::repeat_n(row[row.len() - 1], columns.len()))
            .collect();
        let (height, width) = features.shape(level);
        Self {
            height,
            width,
            taps: taps.collect(),
            inputs: vec![0.0; planes.len() * columns.len()],
            sums: biases.clone(),
            coarser: [(None, biases.clone()), (None, biases)],
            columns,
            planes,
        }
    }
}

/// Fills the `sums` of the first of `levels` with those of row `y`.
#[simd]
fn sum_row<S: Simd>(simd: S, levels: &mut [Level], y: usize) {
    let (level, above) = levels.split_first_mut().expect("there is a level");
    let length = level.columns.len();
    let (near, far) = above.first().map_or((0, 0), |next| parents(y, next.height));
    for wanted in [near, far] {
        let (held, widened) = &mut level.coarser[wanted % 2];
        if !above.is_empty() && held.replace(wanted) != Some(wanted) {
            sum_row(simd, above, wanted);
            let coarse = above[0].sums.chunks_exact(above[0].columns.len());
            for (coarse, fine) in coarse.zip(widened.chunks_exact_mut(length)) {
                widen(coarse, &above[0], level.columns.start, fine);
            }
        }
    }
    for (input, plane) in level.inputs.chunks_exact_mut(length).zip(&level.planes) {
        input.copy_from_slice(&plane[y * level.width..][level.columns.clone()]);
    }
    let mut rows: Vec<&[f32]> = level.inputs.chunks_exact(length).chain([&[][..]; 2]).collect();
    let count = level.planes.len();
    let units = level.taps.chunks_exact(count + 2).zip(level.sums.chunks_exact_mut(length));
    for (unit, (taps, sums)) in units.enumerate() {
        rows[count] = &level.coarser[near % 2].1[unit * length..];
        rows[count + 1] = &level.coarser[far % 2].1[unit * length..];
        weighted_sum(taps, |tap| rows[tap], sums);
    }
}

/// Doubles a row of `level` into `fine`, whose first column is `start`.
#[inline(always)]
fn widen(coarse: &[f32], level: &Level, start: usize, fine: &mut [f32]) {
    // From an odd column on, two fine values lie between each two coarse ones.
    let lead = 1 - start % 2;
    let between = &coarse[(start + lead) / 2 - level.columns.start..];
    let pairs = fine[lead..].as_chunks_mut::<2>().0;
    let done = lead + 2 * pairs.len().min(between.len() - 1);
    for ((pair, &a), &b) in pairs.iter_mut().zip(between).zip(&between[1..]) {
        *pair = [NEAR * a + FAR * b, NEAR * b + FAR * a];
    }
    for x in (0..lead).chain(done..fine.len()) {
        let (near, far) = parents(start + x, level.width);
        fine[x] =
            NEAR * coarse[near - level.columns.start] + FAR * coarse[far - level.columns.start];
    }
}

/// `out` has, for each class, the rows of a band, of which `columns` start at `left`.
#[simd]
fn strip<S: Simd>(
    simd: S,
    net: &Network,
    features: &Features,
    [rows, columns]: [Range<usize>; 2],
    left: usize,
    out: &mut [&mut [f32]],
) {
    let (length, stride) = (columns.len(), out[0].len() / rows.len());
    let mut levels = vec![Level::new(net, features, 0, columns)];
    for level in 1..features.levels() {
        let (fine, width) = (&levels[level - 1].columns, features.shape(level).1);
        let columns = fine.start.saturating_sub(1) / 2..(fine.end / 2 + 1).min(width);
        levels.push(Level::new(net, features, level, columns));
    }
    let (mut scores, mut scratch) = (vec![0.0; out.len() * length], vec![0.0; length]);
    let mut active = vec![1.0; (net.units + 1) * length];
    for (line, y) in rows.enumerate() {
        sum_row(simd, &mut levels, y);
        for (active, &sum) in active.iter_mut().zip(&levels[0].sums) {
            *active = if sum > 0.0 { sum } else { 0.0 };
        }
        for (taps, row) in net.output.chunks(net.units + 1).zip(scores.chunks_mut(length)) {
            weighted_sum(taps, |unit| &active[unit * length..], row);
        }
        softmax(&mut scores, &mut scratch);
        for (out, row) in out.iter_mut().zip(scores.chunks(length)) {
            out[line * stride + left..][..length].copy_from_slice(row);
        }
    }
}

#[inline(always)]
fn softmax(scores: &mut [f32], scratch: &mut [f32]) {
    let length = scratch.len();
    scratch.fill(f32::MIN);
    for row in scores.chunks(length) {
        scratch
            .iter_mut()
            .zip(row)
            .for_each(|(top, &own)| *top = if own > *top { own } else { *top });
    }
    for row in scores.chunks_mut(length) {
        row.iter_mut().zip(&*scratch).for_each(|(own, top)| *own = exp(*own - top));
    }
    scratch.fill(0.0);
    for row in scores.chunks(length) {
        scratch.iter_mut().zip(row).for_each(|(total, own)| *total += own);
    }
    for row in scores.chunks_mut(length) {
        row.iter_mut().zip(&*scratch).for_each(|(own, total)| *own /= total);
    }
}

/// Of a number that is not positive, within 1e-5, as the 32nd power of a short series. Unlike the
/// system's, it vectorises and is the same everywhere.
#[inline(always)]
fn exp(value: f32) -> f32 {
    let x = if value > -24.0 { value / 32.0 } else { -0.75 };
    let root = 1.0 + x * (1.0 + x * (0.5 + x * (1.0 / 6.0 + x * (1.0 / 24.0))));
    (0..5).fold(root, |power, _| power * power)
}

/// `out` (classes × rows × columns) becomes each class's probability in a part of the image.
pub fn probabilities(
    net: &Network,
    features: &Features,
    [rows, columns]: [Range<usize>; 2],
    context: &Context,
    out: &mut [f32],
) -> Result<()> {
    let mut bands: Vec<_> = rows.clone().step_by(BAND).map(|top| (top, Vec::new())).collect();
    for plane in out.chunks_exact_mut(rows.len() * columns.len()) {
        let pieces = plane.chunks_mut(BAND * columns.len());
        bands.iter_mut().zip(pieces).for_each(|((_, band), piece)| band.push(piece));
    }
    context.map(bands, |(top, mut out)| {
        for left in columns.clone().step_by(STRIP) {
            context.check()?;
            let part = [top..rows.end.min(top + BAND), left..columns.end.min(left + STRIP)];
            let left = left - columns.start;
            dispatch!(context.simd, simd => strip(simd, net, features, part, left, &mut out));
        }
        Ok(())
    })?;
    Ok(())
}
