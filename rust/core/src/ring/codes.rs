//! The first half of the work: every pixel's codes, a histogram at a time.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::RingNetwork;
use super::planes::{Planes, RUN_MULTIPLE, smooth, widen};
use super::vertex::{self, BRIGHTNESS_BINS, COLOR_THRESHOLDS, Ring};
use crate::Image;
use crate::tiles::Tile;

/// One histogram's codes in a tile.
pub struct Codes<'a> {
    /// The part of the tile that is at least the histogram's margin from the image's edges.
    pub tile: &'a Tile,
    /// Its rows, `stride` apart. Pixels too near the mask, and every place between or after the
    /// rows, are [`crate::degrees::ABSENT`].
    pub values: &'a [u8],
    pub stride: usize,
}

impl Codes<'_> {
    /// Each row's number in the image, and its codes.
    pub fn rows(&self) -> impl Iterator<Item = (usize, &[u8])> {
        let rows = self.values.chunks(self.stride).map(|row| &row[..self.tile.columns.len()]);
        self.tile.rows.clone().zip(rows)
    }
}

/// Memory that one tile hands on to the next.
#[derive(Default)]
pub struct Scratch {
    planes: Planes,
    surround: Vec<i16>,
    between: Vec<i16>,
    codes: [Vec<u8>; 4],
}

impl RingNetwork {
    /// Hands `visit` the index and codes of each histogram, in order. It stops at the first whose
    /// margin leaves nothing of the tile. The tile must lie in the image, which must have this
    /// network's number of layers.
    pub fn codes(
        &self,
        image: Image,
        tile: &Tile,
        level: Level,
        scratch: &mut Scratch,
        visit: &mut dyn FnMut(usize, Codes),
    ) {
        let Scratch { planes, surround, between, codes } = scratch;
        let reach = self.histograms.last().map_or(0, |widest| widest.margin);
        planes.load(image, tile, reach, &self.logarithm);
        codes.iter_mut().for_each(|codes| codes.resize(planes.brightness.len(), 0));
        let (stride, mut index) = (planes.stride, 0);
        let mut emit = |run: &Run, made: &[Vec<u8>]| {
            for values in made {
                visit(
                    index,
                    Codes { tile: &run.tile, values: &values[..run.places.len()], stride },
                );
                index += 1;
            }
        };
        let begin = |planes: &mut Planes, margin| {
            let run = Run::new(image, tile, planes, margin)?;
            dispatch!(level, simd => widen(simd, planes, margin));
            Some(run)
        };

        let Some(run) = begin(planes, 0) else { return };
        let bounds = self.logarithm.brightness_bounds();
        dispatch!(level, simd => brightness(simd, planes, &run, bounds, &mut codes[0]));
        emit(&run, &codes[..1]);
        for layer in &planes.layers {
            dispatch!(level, simd => tint(simd, planes, &run, layer, &mut codes[0]));
            emit(&run, &codes[..1]);
        }

        let Some(run) = begin(planes, 1) else { return };
        for &pair in &self.pairs {
            let [a, b, c, d] = codes;
            dispatch!(level, simd => between_layers(simd, planes, &run, pair, a, b, c, d));
            emit(&run, codes);
        }

        // From here on `planes.brightness` has had `passes` of smoothing, and `surround` one more.
        let mut passes = 0;
        dispatch!(level, simd => smooth(simd, &planes.brightness, (1, stride), between, surround));
        for scale in &self.scales {
            let Some(run) = begin(planes, scale.margin()) else { return };
            while passes < scale.passes {
                passes += 1;
                std::mem::swap(&mut planes.brightness, surround);
                let (from, steps) = (&planes.brightness, (1 << passes, stride));
                dispatch!(level, simd => smooth(simd, from, steps, between, surround));
            }
            let ([a, b, c, d], radius) = (&mut *codes, scale.radius);
            dispatch!(level, simd => within_brightness(simd, planes, &run, radius, surround, a, b, c, d));
            emit(&run, codes);
        }
    }
}

/// The stretch of the planes that holds every pixel which may get a code at one margin.
struct Run {
    tile: Tile,
    places: Range<usize>,
    stride: isize,
}

impl Run {
    fn new(image: Image, tile: &Tile, planes: &Planes, margin: usize) -> Option<Self> {
        let inside = |range: &Range<usize>, size: usize| {
            let range = range.start.max(margin)..range.end.min(size.saturating_sub(margin));
            (!range.is_empty()).then_some(range)
        };
        let (rows, columns) =
            (inside(&tile.rows, image.height)?, inside(&tile.columns, image.width)?);
        let start = planes.place(rows.start, columns.start);
        let length =
            (planes.place(rows.end - 1, columns.end) - start).next_multiple_of(RUN_MULTIPLE);
        let stride = planes.stride as isize;
        Some(Self { tile: Tile { rows, columns }, places: start..start + length, stride })
    }

    /// The run of a plane, moved by a number of places.
    #[inline(always)]
    fn of<'a, T>(&self, plane: &'a [T], shift: isize) -> &'a [T] {
        &plane[self.places.start.wrapping_add_signed(shift)..][..self.places.len()]
    }

    /// The runs of a plane at the eight points of a ring, clockwise from the right.
    #[inline(always)]
    fn ring<'a>(&self, plane: &'a [i16], radius: usize) -> [&'a [i16]; 8] {
        let (r, d) = (radius as isize, (radius as f64 * FRAC_1_SQRT_2).round() as isize);
        let [a, b, c, d] = [r, d * self.stride + d, r * self.stride, d * self.stride - d];
        let at = |shift| self.of(plane, shift);
        [at(a), at(b), at(c), at(d), at(-a), at(-b), at(-c), at(-d)]
    }
}

#[inline(always)]
fn ring_at([a, b, c, d, e, f, g, h]: [&[i16]; 8], i: usize) -> Ring {
    [a[i], b[i], c[i], d[i], e[i], f[i], g[i], h[i]]
}

#[simd]
fn brightness<S: Simd>(
    _: S,
    planes: &Planes,
    run: &Run,
    bounds: [i16; BRIGHTNESS_BINS - 1],
    codes: &mut [u8],
) {
    let places = run.of(&planes.brightness, 0).iter().zip(run.of(&planes.absent, 0));
    for (code, (&level, &absent)) in codes.iter_mut().zip(places) {
        *code = vertex::rank(level, bounds) as u8 | absent;
    }
}

#[simd]
fn tint<S: Simd>(_: S, planes: &Planes, run: &Run, layer: &[i16], codes: &mut [u8]) {
    let places = run.of(&planes.brightness, 0).iter().zip(run.of(&planes.absent, 0));
    for ((code, &level), (&mean, &absent)) in codes.iter_mut().zip(run.of(layer, 0)).zip(places) {
        *code = vertex::tint(level, mean) | absent;
    }
}

// In the two loops below, each output is a parameter of its own, which is what tells the compiler
// that none overlaps an input.

#[simd]
#[allow(clippy::too_many_arguments)]
fn between_layers<S: Simd>(
    _: S,
    planes: &Planes,
    run: &Run,
    (source, target): (usize, usize),
    low_out: &mut [u8],
    low_in: &mut [u8],
    high_out: &mut [u8],
    high_in: &mut [u8],
) {
    let (centres, absent) = (run.of(&planes.layers[source], 0), run.of(&planes.absent, 0));
    let rings = run.ring(&planes.layers[target], 1);
    let n = centres.len();
    let (low_out, low_in) = (&mut low_out[..n], &mut low_in[..n]);
    let (high_out, high_in) = (&mut high_out[..n], &mut high_in[..n]);
    for i in 0..n {
        let low = vertex::degrees(centres[i], ring_at(rings, i), COLOR_THRESHOLDS[0]);
        let high = vertex::degrees(centres[i], ring_at(rings, i), COLOR_THRESHOLDS[1]);
        (low_out[i], low_in[i]) = (low.0 as u8 | absent[i], low.1 as u8 | absent[i]);
        (high_out[i], high_in[i]) = (high.0 as u8 | absent[i], high.1 as u8 | absent[i]);
    }
}

#[simd]
#[allow(clippy::too_many_arguments)]
fn within_brightness<S: Simd>(
    _: S,
    planes: &Planes,
    run: &Run,
    radius: usize,
    surround: &[i16],
    degrees: &mut [u8],
    strength: &mut [u8],
    relief: &mut [u8],
    direction: &mut [u8],
) {
    let (centres, absent) = (run.of(&planes.brightness, 0), run.of(&planes.absent, 0));
    let (rings, surround) = (run.ring(&planes.brightness, radius), run.of(surround, 0));
    let n = centres.len();
    let (degrees, strength) = (&mut degrees[..n], &mut strength[..n]);
    let (relief, direction) = (&mut relief[..n], &mut direction[..n]);
    for i in 0..n {
        let [a, b, c, d] = vertex::scale_codes(centres[i], ring_at(rings, i), surround[i]);
        (degrees[i], strength[i]) = (a | absent[i], b | absent[i]);
        (relief[i], direction[i]) = (c | absent[i], d | absent[i]);
    }
}
