//! Each pixel's vote for an orientation, summed over its cell.

use std::f64::consts::PI;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::Hog;
use crate::Image;
use crate::tiles::Tile;

/// Votes are whole numbers of these parts of a level; the longest gradient fits an `i32`.
pub const PARTS: f32 = (1 << 22) as f32;
/// Rows are padded to a multiple of every SIMD width.
const GROUP: usize = 16;

/// The histograms of a tile of cells.
pub struct Cells {
    pub rows: usize,
    pub columns: usize,
    /// A plane of cells for each orientation: the mean of its pixels' votes.
    pub planes: Vec<f64>,
    /// The share of each cell's pixels that voted.
    pub voters: Vec<f64>,
}

/// A gradient is past a bound when `dx / dy` is at most its cotangent. Single precision decides
/// that rightly for every 8-bit gradient, which the tests go through.
pub fn bounds(orientations: usize) -> Vec<f32> {
    // As the tangent of the angle's complement, 90° gives exactly 0.
    let bound = |bin| (PI * (0.5 - bin as f64 / orientations as f64)).tan() as f32;
    (1..orientations).map(bound).collect()
}

#[simd]
pub fn vote<S: Simd>(simd: S, hog: &Hog, image: Image, cells: &Tile) -> Cells {
    let (cell, rows, columns) = (hog.cell, cells.rows.len(), cells.columns.len());
    let (left, width, plane) = (cells.columns.start * cell, columns * cell, rows * columns);
    let padded = width.next_multiple_of(GROUP);
    let mut homes = vec![0; padded];
    (0..).zip(homes[..width].chunks_mut(cell)).for_each(|(column, homes)| homes.fill(column));
    let (mut dx, mut dy) = (vec![0.0; padded], vec![0.0; padded]);
    let (mut places, mut votes) = (vec![0; padded], vec![0; padded]);
    let masked = if image.valid.is_some() { width } else { 0 };
    let (mut voting, mut absent) = (vec![true; masked], vec![0; masked]);
    let mut sums = vec![0i64; hog.orientations() * plane];
    let mut voters = vec![(cell * cell) as f64; plane];
    for line in 0..rows * cell {
        let (y, first) = (cells.rows.start * cell + line, line / cell * columns);
        gradients(image, y, left, &mut dx[..width], &mut dy[..width]);
        if let Some(valid) = image.valid {
            find_voters(valid, image, y, left, &mut voting);
            for (((dx, dy), absent), &votes) in
                dx.iter_mut().zip(&mut dy).zip(&mut absent).zip(&voting)
            {
                (*dx, *dy) = if votes { (*dx, *dy) } else { (0.0, 0.0) };
                *absent += u32::from(!votes);
            }
            if (line + 1) % cell == 0 {
                for (voters, absent) in voters[first..].iter_mut().zip(absent.chunks(cell)) {
                    *voters -= f64::from(absent.iter().sum::<u32>());
                }
                absent.fill(0);
            }
        }
        let lanes = S::f32s::LEN;
        let slopes =
            dx.chunks_exact(lanes).zip(dy.chunks_exact(lanes)).zip(homes.chunks_exact(lanes));
        let ballots = places.chunks_exact_mut(lanes).zip(votes.chunks_exact_mut(lanes));
        for (((dx, dy), home), (place, vote)) in slopes.zip(ballots) {
            let (dx, dy) = (S::f32s::from_slice(simd, dx), S::f32s::from_slice(simd, dy));
            ((dx * dx + dy * dy).sqrt() * PARTS).to_int::<S::i32s>().store_slice(vote);
            // A level gradient is at 0°, whichever way it points.
            let cotangent = dy.simd_eq(0.0).select(S::f32s::splat(simd, f32::MAX), dx / dy);
            let mut bin = S::i32s::splat(simd, 0);
            for &bound in &hog.bounds {
                bin -= cotangent.simd_le(bound).to_vector();
            }
            (bin * plane as i32 + S::i32s::from_slice(simd, home)).store_slice(place);
        }
        add_votes(&places, &votes, &mut sums[first..]);
    }
    let area = (cell * cell) as f64;
    let scale = 1.0 / (f64::from(PARTS) * area);
    voters.iter_mut().for_each(|voters| *voters /= area);
    Cells {
        rows,
        columns,
        planes: sums.into_iter().map(|sum| sum as f64 * scale).collect(),
        voters,
    }
}

/// Neighbours often vote alike, and each would wait for the last, so the row's quarters take turns.
fn add_votes(places: &[i32], votes: &[i32], sums: &mut [i64]) {
    let quarter = places.len() / 4;
    let part = |index: usize| {
        places[index * quarter..][..quarter].iter().zip(&votes[index * quarter..][..quarter])
    };
    for ((a, b), (c, d)) in part(0).zip(part(1)).zip(part(2).zip(part(3))) {
        for (&place, &vote) in [a, b, c, d] {
            sums[place as usize] += i64::from(vote);
        }
    }
}

/// Central differences from column `left` on; 0 across the image's edge.
#[inline(always)]
fn gradients(image: Image, y: usize, left: usize, dx: &mut [f32], dy: &mut [f32]) {
    if y == 0 || y + 1 == image.height {
        dy.fill(0.0);
    } else {
        subtract(&image.row(y + 1)[left..], &image.row(y - 1)[left..], dy);
    }
    // The row's ends read into the neighbouring rows, and are then put right.
    let start = y * image.width + left;
    let skip = usize::from(start == 0);
    if let Some(after) = image.pixels.get(start + skip + 1..) {
        subtract(after, &image.pixels[start + skip - 1..], &mut dx[skip..]);
    }
    if left == 0 {
        dx[0] = 0.0;
    }
    if let Some(last) = dx.get_mut(image.width - 1 - left) {
        *last = 0.0;
    }
}

#[inline(always)]
fn subtract(after: &[u8], before: &[u8], rises: &mut [f32]) {
    for (rise, (&after, &before)) in rises.iter_mut().zip(after.iter().zip(before)) {
        *rise = (i32::from(after) - i32::from(before)) as f32;
    }
}

/// A pixel votes unless it, or one of its four neighbours, is masked.
fn find_voters(valid: &[bool], image: Image, y: usize, left: usize, voting: &mut [bool]) {
    let row = |y: usize| &valid[y * image.width..][..image.width];
    let require = |voting: &mut [bool], valid: &[bool]| {
        voting.iter_mut().zip(valid).for_each(|(votes, valid)| *votes &= valid);
    };
    voting.fill(true);
    for y in y.saturating_sub(1)..image.height.min(y + 2) {
        require(voting, &row(y)[left..]);
    }
    let skip = usize::from(left == 0);
    require(&mut voting[skip..], &row(y)[left + skip - 1..]);
    require(voting, &row(y)[left + 1..]);
}
