//! A tile's levels and its missing pixels, as flat planes in which an offset is one step.

use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::vertex::BRIGHTNESS_BINS;
use crate::Image;
use crate::degrees::ABSENT;
use crate::tiles::Tile;

/// Runs of codes are padded to a multiple of this, so that no vector loop needs a tail.
pub const RUN_MULTIPLE: usize = 64;

/// The level of a value v is 512 ln(1 + v / 4), so a change of exposure shifts all levels alike.
pub struct Logarithm {
    of_value: [i16; 256],
    /// The level of the mean of a pixel's layers, by their sum.
    of_sum: Vec<i16>,
}

impl Logarithm {
    pub fn new(layers: usize) -> Self {
        let level = |sum| (512.0 * (sum as f64 / (4 * layers) as f64).ln_1p()).round() as i16;
        let of_sum: Vec<_> = (0..=255 * layers).map(level).collect();
        Self { of_value: std::array::from_fn(|value| of_sum[value * layers]), of_sum }
    }

    /// The last level of each bin of brightness but the top one.
    pub fn brightness_bounds(&self) -> [i16; BRIGHTNESS_BINS - 1] {
        std::array::from_fn(|bin| self.of_value[(bin + 1) * 256 / BRIGHTNESS_BINS] - 1)
    }
}

/// A tile and the pixels round it. One missing place parts each row from the next.
#[derive(Default)]
pub struct Planes {
    pub stride: usize,
    pub brightness: Vec<i16>,
    /// Empty for a grey image.
    pub layers: Vec<Vec<i16>>,
    /// [`ABSENT`] at each place that gets no code at the present margin, else 0.
    pub absent: Vec<u8>,
    top: usize,
    left: usize,
    margin: usize,
    /// [`ABSENT`] within `margin` of a missing pixel.
    missing: Vec<u8>,
    /// [`ABSENT`] outside the tile.
    outside: Vec<u8>,
}

impl Planes {
    pub fn load(&mut self, image: Image, tile: &Tile, reach: usize, logarithm: &Logarithm) {
        let widened = |range: &Range<usize>, end: usize| {
            range.start.saturating_sub(reach)..end.min(range.end + reach)
        };
        let rows = widened(&tile.rows, image.height);
        let columns = widened(&tile.columns, image.width);
        let (width, layers) = (columns.len(), image.layers);
        (self.top, self.left, self.stride, self.margin) = (rows.start, columns.start, width + 1, 0);

        let length = rows.len() * self.stride + RUN_MULTIPLE;
        self.brightness.resize(length, 0);
        self.layers.resize(if layers > 1 { layers } else { 0 }, vec![]);
        self.layers.iter_mut().for_each(|plane| plane.resize(length, 0));
        for plane in [&mut self.missing, &mut self.outside, &mut self.absent] {
            plane.clear();
            plane.resize(length, ABSENT);
        }
        for y in rows {
            let start = self.place(y, columns.start);
            let pixels = &image.row(y)[columns.start * layers..columns.end * layers];
            self.load_row(pixels, start..start + width, logarithm);
            let missing = &mut self.missing[start..][..width];
            match image.valid_row(y) {
                Some(valid) => (missing.iter_mut().zip(&valid[columns.start..]))
                    .for_each(|(to, &valid)| *to = if valid { 0 } else { ABSENT }),
                None => missing.fill(0),
            }
        }
        for y in tile.rows.clone() {
            let start = self.place(y, tile.columns.start);
            self.outside[start..][..tile.columns.len()].fill(0);
        }
    }

    fn load_row(&mut self, pixels: &[u8], places: Range<usize>, logarithm: &Logarithm) {
        let level = |value: u8| logarithm.of_value[usize::from(value)];
        let brightness = &mut self.brightness[places.clone()];
        match &mut self.layers[..] {
            [] => brightness.iter_mut().zip(pixels).for_each(|(to, &value)| *to = level(value)),
            [red, green, blue] => {
                let [red, green, blue] = [red, green, blue].map(|plane| &mut plane[places.clone()]);
                let targets = brightness.iter_mut().zip(red).zip(green).zip(blue);
                for ((((mean, red), green), blue), &[r, g, b]) in targets.zip(pixels.as_chunks().0)
                {
                    *mean = logarithm.of_sum[usize::from(r) + usize::from(g) + usize::from(b)];
                    (*red, *green, *blue) = (level(r), level(g), level(b));
                }
            }
            layers => {
                let pixels = pixels.chunks_exact(layers.len());
                for (to, pixel) in brightness.iter_mut().zip(pixels.clone()) {
                    *to = logarithm.of_sum[pixel.iter().map(|&v| usize::from(v)).sum::<usize>()];
                }
                for (layer, plane) in layers.iter_mut().enumerate() {
                    let pairs = plane[places.clone()].iter_mut().zip(pixels.clone());
                    pairs.for_each(|(to, pixel)| *to = level(pixel[layer]));
                }
            }
        }
    }

    pub fn place(&self, y: usize, x: usize) -> usize {
        (y - self.top) * self.stride + x - self.left
    }
}

/// Marks as absent the places within `margin` of a missing pixel. The margin may only grow.
#[simd]
pub fn widen<S: Simd>(_: S, planes: &mut Planes, margin: usize) {
    let Planes { missing, absent, outside, .. } = planes;
    while planes.margin < margin {
        // Three taps suffice while they cannot step over the square round a missing pixel.
        let step = (margin - planes.margin).min(2 * planes.margin + 1);
        three_taps(missing, step * planes.stride, absent, ABSENT, |a, b, c| a | b | c);
        three_taps(absent, step, missing, ABSENT, |a, b, c| a | b | c);
        planes.margin += step;
    }
    for ((to, &missing), &outside) in absent.iter_mut().zip(&*missing).zip(&*outside) {
        *to = missing | outside;
    }
}

/// One pass of the filter [1 2 1] × [1 2 1] / 16, its taps `step` apart. It rounds once, after
/// both directions, so that a quarter turn changes nothing.
#[simd]
pub fn smooth<S: Simd>(
    _: S,
    from: &[i16],
    (step, stride): (usize, usize),
    between: &mut Vec<i16>,
    to: &mut Vec<i16>,
) {
    between.resize(from.len(), 0);
    to.resize(from.len(), 0);
    three_taps(from, step * stride, between, 0, |a, b, c| a + 2 * b + c);
    three_taps(between, step, to, 0, |a, b, c| {
        ((a as u16 + 2 * b as u16 + c as u16 + 8) >> 4) as i16
    });
}

/// Combines each place with the two that are `step` away; `end` stands where one is lacking.
#[inline(always)]
fn three_taps<T: Copy>(from: &[T], step: usize, to: &mut [T], end: T, f: impl Fn(T, T, T) -> T) {
    let Some(inner) = from.len().checked_sub(2 * step) else { return to.fill(end) };
    to[..step].fill(end);
    to[step + inner..].fill(end);
    let taps = from.iter().zip(&from[step..]).zip(&from[2 * step..]);
    for (to, ((&a, &b), &c)) in to[step..].iter_mut().zip(taps) {
        *to = f(a, b, c);
    }
}
