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
use crate::{Context, Result};

/// Sums are made a run of columns at a time, which stays in registers.
const RUN: usize = 32;
/// With their margins, the strips of the first three levels just fit whole runs.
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
    /// For each unit, a weight for each plane.
    weights: Vec<f32>,
    /// One row of the planes, as runs × planes.
    inputs: Vec<Run>,
    /// Units × columns. Here and below, a row is padded to whole runs.
    sums: Vec<f32>,
    /// An even and an odd row of the next level's sums, widened, each with its number.
    coarser: [(Option<usize>, Vec<f32>); 2],
}

type Run = [f32; RUN];

impl<'a> Level<'a> {
    fn new(net: &Network, features: &Features<'a>, level: usize, columns: Range<usize>) -> Self {
        let own = features.planes().enumerate().filter(|(_, (own, _))| *own == level);
        let (indices, planes): (Vec<_>, Vec<_>) = own.map(|(at, (_, plane))| (at, plane)).unzip();
        let units = || net.hidden.chunks_exact(net.hidden.len() / net.units);
        let weights = units().flat_map(|row| indices.iter().map(|&at| row[at])).collect();
        // The coarsest level keeps these, and so adds the biases.
        let padded = columns.len().next_multiple_of(RUN);
        let biases: Vec<f32> =
            units().flat_map(|row| std::iter::repeat_n(row[row.len() - 1], padded)).collect();
        let (height, width) = features.shape(level);
        Self {
            height,
            width,
            weights,
            inputs: vec![[0.0; RUN]; planes.len() * padded / RUN],
            sums: biases.clone(),
            coarser: [(None, biases.clone()), (None, biases)],
            columns,
            planes,
        }
    }

    fn runs(&self) -> usize {
        self.columns.len().div_ceil(RUN)
    }

    /// One unit's sums over one run of the row that `load` readied. `rows` are what that gave.
    #[inline(always)]
    fn sum(&self, rows: [usize; 2], unit: usize, run: usize) -> Run {
        let (at, count) = (unit * self.runs() + run, self.planes.len());
        let near: &Run = &self.coarser[rows[0]].1.as_chunks().0[at];
        let far: &Run = &self.coarser[rows[1]].1.as_chunks().0[at];
        let mut sums = [0.0; RUN];
        for lane in 0..RUN {
            sums[lane] = NEAR * near[lane] + FAR * far[lane];
        }
        add(sums, &self.weights[unit * count..][..count], &self.inputs[run * count..])
    }
}

#[inline(always)]
fn add(mut sums: Run, weights: &[f32], inputs: &[Run]) -> Run {
    for (weight, input) in weights.iter().zip(inputs) {
        for lane in 0..RUN {
            sums[lane] += weight * input[lane];
        }
    }
    sums
}

/// Readies the first of `levels` for row `y`, and says which coarser row is near and which far.
#[simd]
fn load<S: Simd>(simd: S, levels: &mut [Level], y: usize) -> [usize; 2] {
    let (level, above) = levels.split_first_mut().expect("there is a level");
    let (length, padded) = (level.columns.len(), level.runs() * RUN);
    let (near, far) = above.first().map_or((0, 0), |next| parents(y, next.height));
    for wanted in [near, far] {
        let (held, widened) = &mut level.coarser[wanted % 2];
        if !above.is_empty() && held.replace(wanted) != Some(wanted) {
            let (rows, next) = (load(simd, above, wanted), &mut above[0]);
            let (mut sums, runs) = (std::mem::take(&mut next.sums), next.runs());
            for run in 0..runs {
                for (unit, row) in sums.as_chunks_mut().0.chunks_exact_mut(runs).enumerate() {
                    row[run] = next.sum(rows, unit, run);
                }
            }
            for (coarse, fine) in sums.chunks(runs * RUN).zip(widened.chunks_mut(padded)) {
                widen(
                    &coarse[..next.columns.len()],
                    next,
                    level.columns.start,
                    &mut fine[..length],
                );
            }
            next.sums = sums;
        }
    }
    for (index, plane) in level.planes.iter().enumerate() {
        let (runs, rest) = plane[y * level.width..][level.columns.clone()].as_chunks::<RUN>();
        let mut inputs = level.inputs[index..].iter_mut().step_by(level.planes.len());
        runs.iter().zip(&mut inputs).for_each(|(run, input)| *input = *run);
        inputs.for_each(|input| input[..rest.len()].copy_from_slice(rest));
    }
    [near % 2, far % 2]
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
    let (mut active, mut scores) = (vec![[0.0; RUN]; net.units], vec![[0.0; RUN]; out.len()]);
    for (line, y) in rows.enumerate() {
        let (coarser, level) = (load(simd, &mut levels, y), &levels[0]);
        for run in 0..level.runs() {
            for (unit, active) in active.iter_mut().enumerate() {
                let sums = level.sum(coarser, unit, run);
                for lane in 0..RUN {
                    active[lane] = if sums[lane] > 0.0 { sums[lane] } else { 0.0 };
                }
            }
            for (weights, score) in net.output.chunks(net.units + 1).zip(&mut scores) {
                *score = add([weights[net.units]; RUN], weights, &active);
            }
            softmax(&mut scores);
            let (start, count) = (line * stride + left + run * RUN, RUN.min(length - run * RUN));
            for (out, score) in out.iter_mut().zip(&scores) {
                out[start..start + count].copy_from_slice(&score[..count]);
            }
        }
    }
}

#[inline(always)]
fn softmax(scores: &mut [Run]) {
    let (mut top, mut total) = ([f32::MIN; RUN], [0.0; RUN]);
    for score in scores.iter() {
        for lane in 0..RUN {
            top[lane] = if score[lane] > top[lane] { score[lane] } else { top[lane] };
        }
    }
    for score in scores.iter_mut() {
        for lane in 0..RUN {
            score[lane] = exp(score[lane] - top[lane]);
            total[lane] += score[lane];
        }
    }
    for score in scores {
        for lane in 0..RUN {
            score[lane] /= total[lane];
        }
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
