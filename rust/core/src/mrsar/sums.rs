//! Exact sums, over each window of a tile, of the products of the regression's variables.
//!
//! The variables are the four sums of opposite neighbours, the pixel itself and the constant 1.
//! Columns are grouped by their remainder modulo the step (their phase), so that neighbouring
//! windows fall in neighbouring SIMD lanes.

use fearless_simd::{i16x16, i32x8, prelude::*};

use super::Tile;
use crate::Image;

pub const LANES: usize = 8;
/// The index of the constant among the variables.
pub const ONE: usize = 5;
pub const PRODUCTS: usize = product(ONE, ONE) + 1;

const STRIDE: usize = 144;
/// Stands for a pixel that is left out: any sum of nine pixels that includes it is negative.
const ABSENT: i16 = -2048;

/// Where the product of variables `i` and `j ≤ i` is kept.
pub const fn product(i: usize, j: usize) -> usize {
    i * (i + 1) / 2 + j
}

/// The most windows in a tile's row, if each covers `whole` steps and perhaps part of another.
pub fn most_across(whole: usize) -> usize {
    (STRIDE - whole) / LANES * LANES
}

/// Each product's sum over a window's height, for each group of `step` columns.
#[derive(Clone)]
#[repr(align(32))]
struct Columns([[i32; STRIDE]; PRODUCTS]);

pub struct WindowSums<'a> {
    tile: &'a Tile,
    /// By row, phase and group. The low half holds a pixel and the high half the one a window
    /// above, so that one dot product adds the row that enters and takes away the one that leaves.
    pixels: Vec<i32>,
    /// The groups in a phase of `pixels`, and those of them that windows reach.
    pitch: usize,
    groups: usize,
    /// Where each of the first columns is in a row of `pixels`.
    places: Vec<usize>,
    rows_added: usize,
    /// Of the phases that a window has in its last, partial group; of the others; and of all.
    columns: Vec<Columns>,
}

impl<'a> WindowSums<'a> {
    #[inline(always)]
    pub fn new<S: Simd>(_: S, image: Image, tile: &'a Tile) -> Self {
        let Tile { distance, window, step, .. } = *tile;
        let groups = (tile.columns.len() + window / step).next_multiple_of(LANES);
        let pitch = groups + (2 * distance).div_ceil(step);
        let height = (tile.rows.len() - 1) * step + window + 2 * distance;
        let (top, left) = (tile.rows.start * step, tile.columns.start * step);
        let right = image.width.min(left + pitch * step);

        let mut pixels = Vec::with_capacity(height * step * pitch);
        let mut line = vec![ABSENT; pitch * step];
        let nothing = vec![i32::from(ABSENT); pitch * step];
        for y in 0..height {
            for (to, &level) in line.iter_mut().zip(&image.row(top + y)[left..right]) {
                *to = level.into();
            }
            if let Some(valid) = image.valid_row(top + y) {
                for (to, &kept) in line.iter_mut().zip(&valid[left..right]) {
                    *to = if kept { *to } else { ABSENT };
                }
            }
            match y.checked_sub(window) {
                Some(above) => {
                    pixels.extend_from_within(above * line.len()..(above + 1) * line.len())
                }
                None => pixels.extend_from_slice(&nothing),
            }
            let row = &mut pixels[y * line.len()..];
            // The default step is worth a loop that the compiler can vectorise.
            if step == 2 { pack(&line, 2, row) } else { pack(&line, step, row) }
        }
        let places = (0..step + 2 * distance).map(|x| x % step * pitch + x / step).collect();
        let columns = vec![Columns([[0; STRIDE]; PRODUCTS]); 3];
        Self { tile, pixels, pitch, groups, places, rows_added: 0, columns }
    }

    /// Moves down to a row of windows.
    #[inline(always)]
    pub fn descend_to<S: Simd>(&mut self, simd: S, row: usize) {
        let Tile { window, step, .. } = *self.tile;
        let end = row * step + window;
        for y in std::mem::replace(&mut self.rows_added, end)..end {
            for phase in 0..step {
                self.add_row(simd, y, phase);
            }
        }
        let [Columns(head), Columns(tail), Columns(all)] = &mut self.columns[..] else {
            unreachable!("there are three")
        };
        for group in (0..self.groups.min(STRIDE - LANES + 1)).step_by(LANES) {
            for k in 0..PRODUCTS {
                let sum = load(simd, &head[k], group) + load(simd, &tail[k], group);
                sum.store_slice(&mut all[k][group..group + LANES]);
            }
        }
    }

    /// The sums of eight windows of the current row.
    #[inline(always)]
    pub fn windows<S: Simd>(&self, simd: S, first: usize) -> [[i32; LANES]; PRODUCTS] {
        // As many running sums as stay in registers.
        const HELD: usize = 7;
        let end = first + self.tile.window / self.tile.step;
        let mut sums = [[0; LANES]; PRODUCTS];
        let heads = self.columns[0].0.as_chunks::<HELD>().0;
        let alls = self.columns[2].0.as_chunks::<HELD>().0;
        for ((sums, head), all) in sums.chunks_exact_mut(HELD).zip(heads).zip(alls) {
            let mut held = [i32x8::splat(simd, 0); HELD];
            for group in first..end {
                for (sum, columns) in held.iter_mut().zip(all) {
                    *sum += load(simd, columns, group);
                }
            }
            for k in 0..HELD {
                (held[k] + load(simd, &head[k], end)).store_array(&mut sums[k]);
            }
        }
        sums
    }

    #[inline(always)]
    fn add_row<S: Simd>(&mut self, simd: S, y: usize, phase: usize) {
        let Tile { distance, window, step, .. } = *self.tile;
        let columns = &mut self.columns[usize::from(phase >= window % step)];
        let mut lines = [&[][..]; 9];
        for (index, line) in lines.iter_mut().enumerate() {
            let row = (y + index / 3 * distance) * step * self.pitch;
            let start = row + self.places[phase + index % 3 * distance];
            *line = self.pixels[start..][..self.groups].as_chunks::<LANES>().0;
        }
        let zero = i16x16::splat(simd, 0);
        for chunk in 0..(self.groups / LANES).min(STRIDE / LANES) {
            let mut square = [zero; 9];
            for (pixel, line) in square.iter_mut().zip(lines) {
                *pixel = i32x8::load_array_ref(simd, &line[chunk]).bitcast();
            }
            let [nw, n, ne, w, centre, e, sw, s, se] = square;
            let mut variables = [w + e, ne + sw, n + s, nw + se, centre, i16x16::splat(simd, 1)];
            let whole = (variables[0] + variables[1] + variables[2] + variables[3] + centre)
                .simd_ge(zero)
                .to_vector();
            for variable in &mut variables {
                *variable &= whole;
            }
            add_products::<S, 0>(simd, &variables, columns, chunk);
            add_products::<S, 1>(simd, &variables, columns, chunk);
            add_products::<S, 2>(simd, &variables, columns, chunk);
            add_products::<S, 3>(simd, &variables, columns, chunk);
            add_products::<S, 4>(simd, &variables, columns, chunk);
            add_products::<S, ONE>(simd, &variables, columns, chunk);
        }
    }
}

/// Those of variable `I` with itself and the ones before it.
#[inline(always)]
fn add_products<S: Simd, const I: usize>(
    simd: S,
    variables: &[i16x16<S>; ONE + 1],
    columns: &mut Columns,
    chunk: usize,
) {
    let signs: i16x16<S> = i32x8::splat(simd, -1 << 16 | 1).bitcast();
    let signed = variables[I] * signs;
    for (j, &other) in variables[..=I].iter().enumerate() {
        let sums = &mut columns.0[product(I, j)].as_chunks_mut().0[chunk];
        (i32x8::load_array_ref(simd, sums) + signed.pairwise_dot_product(other)).store_array(sums);
    }
}

/// Shifts a line, by phase, into the low halves of `row`.
#[inline(always)]
fn pack(line: &[i16], step: usize, row: &mut [i32]) {
    for (phase, groups) in row.chunks_exact_mut(line.len() / step).enumerate().take(step) {
        for (pair, group) in groups.iter_mut().zip(line.chunks_exact(step)) {
            *pair = *pair << 16 | i32::from(group[phase] as u16);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, columns: &[i32; STRIDE], first: usize) -> i32x8<S> {
    i32x8::from_slice(simd, &columns[first..first + LANES])
}
