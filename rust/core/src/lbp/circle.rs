//! Compares each pixel with the points of a circle round it, exactly.
//!
//! A tile is taken as one line of pixels, in which a neighbour is a fixed gap away.

use std::f64::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use crate::lattice::Offset;

/// Positions are whole numbers of these parts of a pixel, as in scikit-image.
pub const PARTS: i64 = 100_000;
/// Codes are found in whole groups, which every SIMD width divides.
pub const GROUP: usize = 32;

/// A weight reaches `PARTS²`, so it is split into digits that a 16-bit product can take.
const DIGITS: usize = 3;
const DIGIT_BITS: u32 = 15;
const CODES_PER_RUN: usize = 1024;

/// A point of the circle, between the four pixels to the right of and below `corner`.
pub struct Point {
    corner: Offset,
    /// Bilinear, by row and column; they add up to `PARTS²`.
    weights: [[i64; 2]; 2],
}

impl Point {
    /// Points go anticlockwise from the right.
    pub fn new(index: usize, points: usize, radius: f64) -> Self {
        let (sin, cos) = (TAU * index as f64 / points as f64).sin_cos();
        let [y, x] =
            [-sin, cos].map(|unit| (radius * unit * PARTS as f64).round_ties_even() as i64);
        let shares =
            |position: i64| [PARTS - position.rem_euclid(PARTS), position.rem_euclid(PARTS)];
        Self {
            corner: Offset { dy: y.div_euclid(PARTS) as isize, dx: x.div_euclid(PARTS) as isize },
            weights: shares(y).map(|row| shares(x).map(|column| row * column)),
        }
    }

    /// The pixels that have a part in its value.
    pub fn pixels(&self) -> impl Iterator<Item = Offset> {
        let Offset { dy, dx } = self.corner;
        let corners = [(0, 0), (0, 1), (1, 0), (1, 1)].into_iter();
        corners
            .filter(|&(y, x)| self.weights[y][x] > 0)
            .map(move |(y, x)| Offset { dy: dy + y as isize, dx: dx + x as isize })
    }

    /// One digit of a row's two weights, side by side as the pixels of a pair are.
    fn digit(&self, row: usize, place: usize) -> u32 {
        let digit =
            |weight: i64| (weight >> (DIGIT_BITS * place as u32)) as u32 % (1 << DIGIT_BITS);
        digit(self.weights[row][0]) | digit(self.weights[row][1]) << 16
    }
}

/// The place of a pixel's neighbour in a line of rows that are `stride` long.
pub fn moved(place: usize, offset: Offset, stride: usize) -> usize {
    place.wrapping_add_signed(offset.dy * stride as isize + offset.dx)
}

/// Finds the codes of the pixels from `first` on. `pairs` is scratch space.
#[simd]
pub fn codes<S: Simd>(
    simd: S,
    circle: &[Point],
    (pixels, stride, first): (&[u8], usize, usize),
    pairs: &mut Vec<u32>,
    codes: &mut [u32],
) {
    // Each pixel beside the next, as 16-bit halves: one instruction weighs and adds the two.
    pairs.resize(pixels.len() - 1, 0);
    for (pair, (&left, &right)) in pairs.iter_mut().zip(pixels.iter().zip(&pixels[1..])) {
        *pair = u32::from(left) | u32::from(right) << 16;
    }
    let lanes = S::u32s::LEN;
    let mut centres = [0; CODES_PER_RUN];
    for (start, codes) in (first..).step_by(CODES_PER_RUN).zip(codes.chunks_mut(CODES_PER_RUN)) {
        for (centre, &pixel) in centres.iter_mut().zip(&pixels[start..]) {
            *centre = u32::from(pixel) * 0x1_0001;
        }
        codes.fill(0);
        for point in circle.iter().rev() {
            let corner = moved(start, point.corner, stride);
            let centres = codes.chunks_exact_mut(lanes).zip(centres.chunks_exact(lanes));
            let above = centres.zip(pairs[corner..].chunks_exact(lanes));
            if point.weights[0][0] == PARTS * PARTS {
                for ((code, centre), above) in above {
                    let difference = differences(simd, above, centre).bitcast::<S::i32s>() << 16;
                    push_bit(simd, code, difference);
                }
                continue;
            }
            let mut weights = [[S::i16s::splat(simd, 0); 2]; DIGITS];
            for (place, digits) in weights.iter_mut().enumerate() {
                for (row, digit) in digits.iter_mut().enumerate() {
                    *digit = S::u32s::splat(simd, point.digit(row, place)).bitcast();
                }
            }
            let below = pairs[corner + stride..].chunks_exact(lanes);
            for (((code, centre), above), below) in above.zip(below) {
                let above = differences(simd, above, centre);
                let below = differences(simd, below, centre);
                // Each carry rounds down, which keeps the sign of the whole sum.
                let mut sum = S::i32s::splat(simd, 0);
                for [upper, lower] in weights {
                    let digit =
                        above.pairwise_dot_product(upper) + below.pairwise_dot_product(lower);
                    sum = (sum >> DIGIT_BITS) + digit;
                }
                push_bit(simd, code, sum);
            }
        }
    }
}

#[inline(always)]
fn differences<S: Simd>(simd: S, pairs: &[u32], centres: &[u32]) -> S::i16s {
    let pairs: S::i16s = S::u32s::from_slice(simd, pairs).bitcast();
    pairs - S::u32s::from_slice(simd, centres).bitcast::<S::i16s>()
}

/// Shifts in a 1 where the difference is not negative.
#[inline(always)]
fn push_bit<S: Simd>(simd: S, codes: &mut [u32], difference: S::i32s) {
    let bit = !difference.bitcast::<S::u32s>() >> 31;
    ((S::u32s::from_slice(simd, codes) << 1) | bit).store_slice(codes);
}

/// [`codes`] for 8 points at radius 1, the usual circle, all in 16 bits.
#[simd]
pub fn nearest_codes<S: Simd>(
    _: S,
    (pixels, stride, first): (&[u8], usize, usize),
    codes: &mut [u32],
) {
    // Widening in a loop of its own lets the compiler take more pixels at a time in the other.
    let mut bytes = [0; CODES_PER_RUN];
    for (start, codes) in (first..).step_by(CODES_PER_RUN).zip(codes.chunks_mut(CODES_PER_RUN)) {
        nearest_bytes(pixels, stride, start, &mut bytes[..codes.len()]);
        codes.iter_mut().zip(&bytes).for_each(|(code, &byte)| *code = byte.into());
    }
}

#[inline(always)]
fn nearest_bytes(pixels: &[u8], stride: usize, first: usize, codes: &mut [u8]) {
    let length = codes.len();
    let line = |dy, dx| &pixels[moved(first, Offset { dy, dx }, stride)..][..length];
    let (north_west, north, north_east) = (line(-1, -1), line(-1, 0), line(-1, 1));
    let (west, centre, east) = (line(0, -1), line(0, 0), line(0, 1));
    let (south_west, south, south_east) = (line(1, -1), line(1, 0), line(1, 1));
    for x in 0..length {
        let rise = |line: &[u8]| i16::from(line[x]) - i16::from(centre[x]);
        let (e, n, w, s) = (rise(east), rise(north), rise(west), rise(south));
        let bit = |rise: i16, place: u32| u8::from(rise >= 0) << place;
        let sides = bit(e, 0) | bit(n, 2) | bit(w, 4) | bit(s, 6);
        let corners = bit(diagonal(rise(north_east), n + e), 1)
            | bit(diagonal(rise(north_west), n + w), 3)
            | bit(diagonal(rise(south_west), s + w), 5)
            | bit(diagonal(rise(south_east), s + e), 7);
        codes[x] = sides | corners;
    }
}

/// Has the sign of a diagonal point's rise over the centre, `70711 corner + 29289 sides`.
///
/// No ratio of 8-bit rises lies between 70711 / 29289 and 577 / 239, so those weights do as well.
/// Past the clamp, the first term decides alone.
#[inline(always)]
pub fn diagonal(corner: i16, sides: i16) -> i16 {
    (239 * (sides + 2 * corner).clamp(-128, 128)).saturating_add(99 * corner)
}
