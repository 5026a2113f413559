//! Labels a pixel from its 3 × 3 window, in exact 16-bit arithmetic.

use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::Image;
use crate::degrees::ABSENT;

const BLANK: u16 = 4;

/// Rows of an image, end to end, and one spare place.
#[derive(Default)]
pub struct Labelled {
    /// [`ABSENT`] where the window is not whole.
    pub labels: Vec<u8>,
    /// Each window's maximum minus its minimum.
    pub ranges: Vec<u8>,
}

impl Labelled {
    /// The first of `rows` must be an interior one, and the image at least 3 wide.
    pub fn label(&mut self, level: Level, image: Image, rows: Range<usize>, blank_below: i16) {
        let width = image.width;
        self.labels.clear();
        self.labels.resize(rows.len() * width + 1, ABSENT);
        self.ranges.resize(self.labels.len(), 0);
        // The rows are treated as one long row; the windows that straddle two are struck out below.
        let centres = 1..(rows.end.min(image.height - 1) - rows.start) * width - 1;
        let (labels, ranges) = (&mut self.labels[centres.clone()], &mut self.ranges[centres]);
        let corner = (rows.start - 1) * width;
        let pixels = &image.pixels[corner..];
        dispatch!(level, simd => label_run(simd, pixels, width, blank_below, labels, ranges));
        if let Some(valid) = image.valid {
            for valid in window(&valid[corner..], width, labels.len()) {
                for (label, &valid) in labels.iter_mut().zip(valid) {
                    *label |= if valid { 0 } else { ABSENT };
                }
            }
        }
        for row in self.labels.chunks_exact_mut(width) {
            (row[0], row[width - 1]) = (ABSENT, ABSENT);
        }
    }
}

/// For each pixel of the window, in raster order, its values along a run.
#[inline(always)]
fn window<T>(from_corner: &[T], width: usize, length: usize) -> [&[T]; 9] {
    let run = |y: usize, x: usize| &from_corner[y * width + x..][..length];
    let (a, b, c, d, e) = (run(0, 0), run(0, 1), run(0, 2), run(1, 0), run(1, 1));
    [a, b, c, d, e, run(1, 2), run(2, 0), run(2, 1), run(2, 2)]
}

#[simd]
fn label_run<S: Simd>(
    _: S,
    pixels: &[u8],
    width: usize,
    blank_below: i16,
    labels: &mut [u8],
    ranges: &mut [u8],
) {
    let length = labels.len();
    let (runs, ranges) = (window(pixels, width, length), &mut ranges[..length]);
    for at in 0..length {
        let (mut g, mut sum, mut least, mut most) = ([0; 9], 0, u8::MAX, 0);
        for i in 0..9 {
            let level = runs[i][at];
            g[i] = i16::from(level);
            (sum, least, most) = (sum + g[i], least.min(level), most.max(level));
        }
        let deviation: i16 = g.iter().map(|level| (9 * level - sum).abs()).sum();
        let (mut label, mut smallest) = (0, spread(g[3], g[4], g[5]));
        for (direction, end) in [(1, 2), (2, 1), (3, 0)] {
            let along = spread(g[end], g[4], g[8 - end]);
            label = if along < smallest { direction } else { label };
            smallest = smallest.min(along);
        }
        labels[at] = if deviation < blank_below { BLANK } else { label } as u8;
        ranges[at] = most - least;
    }
}

/// 4.5 times the variance of three levels. It is at most 255², so wrapping loses nothing.
#[inline(always)]
fn spread(first: i16, centre: i16, last: i16) -> u16 {
    let across = first - last;
    across.wrapping_mul(across).wrapping_add((first - centre).wrapping_mul(last - centre)) as u16
}
