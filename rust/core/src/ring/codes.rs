//! The first half of the work: every pixel's codes, a histogram at a time.

use std::f64::consts::FRAC_1_SQRT_2;
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::RingNetwork;
use super::layout::Pair;
use super::planes::{Planes, RUN_MULTIPLE, smooth, widen};
use super::vertex::{self, BRIGHTNESS_BINS, Ring};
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
    spare: Vec<i16>,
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
        let Scratch { planes, surround, between, spare, codes } = scratch;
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
        dispatch!(level, simd => brightness(simd, planes, &run, bounds, codes));
        emit(&run, &codes[..1]);
        for layer in &planes.layers {
            dispatch!(level, simd => tint(simd, planes, &run, layer, codes));
            emit(&run, &codes[..1]);
        }

        // From here on the planes have had `passes` of smoothing, and `surround` one more.
        let mut passes = 0;
        dispatch!(level, simd => smooth(simd, &planes.brightness, (1, stride), between, surround));
        for scale in &self.scales {
            let Some(run) = begin(planes, scale.margin()) else { return };
            while passes < scale.passes {
                for layer in &mut planes.layers {
                    let steps = (1 << passes, stride);
                    dispatch!(level, simd => smooth(simd, layer, steps, between, spare));
                    std::mem::swap(layer, spare);
                }
                passes += 1;
                std::mem::swap(&mut planes.brightness, surround);
                let (from, steps) = (&planes.brightness, (1 << passes, stride));
                dispatch!(level, simd => smooth(simd, from, steps, between, surround));
            }
            dispatch!(level, simd => within_brightness(simd, planes, &run, scale.radius, surround, codes));
            emit(&run, codes);
            for &network in &scale.networks {
                dispatch!(level, simd => color(simd, planes, &run, scale.radius, network, codes));
                emit(&run, &codes[..2]);
            }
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
fn load<S: Simd>(simd: S, levels: &[i16], place: usize) -> S::i16s {
    S::i16s::from_slice(simd, &levels[place..place + S::i16s::LEN])
}

#[inline(always)]
fn load_ring<S: Simd>(simd: S, points: [&[i16]; 8], place: usize) -> Ring<S> {
    let mut ring = [S::i16s::splat(simd, 0); 8];
    for (levels, point) in ring.iter_mut().zip(points) {
        *levels = load(simd, point, place);
    }
    ring
}

/// Stores, as bytes, the `N` codes that `code` gives for a vector of places along the run.
#[inline(always)]
fn store<S: Simd, const N: usize>(
    simd: S,
    absent: &[u8],
    codes: &mut [Vec<u8>],
    code: impl Fn(usize) -> [S::i16s; N],
) {
    let lanes = S::u8s::LEN;
    for (step, absent) in absent.chunks_exact(lanes).enumerate() {
        let (place, absent) = (step * lanes, S::u8s::from_slice(simd, absent));
        let (first, second) = (code(place), code(place + lanes / 2));
        for index in 0..N {
            let bytes = first[index].cast_unsigned().relaxed_narrow(second[index].cast_unsigned());
            (bytes | absent).store_slice(&mut codes[index][place..place + lanes]);
        }
    }
}

#[simd]
fn brightness<S: Simd>(
    simd: S,
    planes: &Planes,
    run: &Run,
    bounds: [i16; BRIGHTNESS_BINS - 1],
    codes: &mut [Vec<u8>],
) {
    let levels = run.of(&planes.brightness, 0);
    store(
        simd,
        run.of(&planes.absent, 0),
        codes,
        #[inline(always)]
        |place| [vertex::rank(simd, load(simd, levels, place), bounds)],
    );
}

#[simd]
fn tint<S: Simd>(simd: S, planes: &Planes, run: &Run, layer: &[i16], codes: &mut [Vec<u8>]) {
    let (levels, means) = (run.of(layer, 0), run.of(&planes.brightness, 0));
    store(
        simd,
        run.of(&planes.absent, 0),
        codes,
        #[inline(always)]
        |place| [vertex::tint::<S>(load(simd, levels, place), load(simd, means, place))],
    );
}

#[simd]
fn color<S: Simd>(
    simd: S,
    planes: &Planes,
    run: &Run,
    radius: usize,
    ((source, target), threshold): (Pair, i16),
    codes: &mut [Vec<u8>],
) {
    let centres = run.of(&planes.layers[source], 0);
    let ring = run.ring(&planes.layers[target], radius);
    let threshold = S::i16s::splat(simd, threshold);
    store(
        simd,
        run.of(&planes.absent, 0),
        codes,
        #[inline(always)]
        |place| {
            vertex::degrees(
                simd,
                load(simd, centres, place),
                load_ring(simd, ring, place),
                threshold,
            )
        },
    );
}

#[simd]
fn within_brightness<S: Simd>(
    simd: S,
    planes: &Planes,
    run: &Run,
    radius: usize,
    surround: &[i16],
    codes: &mut [Vec<u8>],
) {
    let (centres, ring) = (run.of(&planes.brightness, 0), run.ring(&planes.brightness, radius));
    let surround = run.of(surround, 0);
    store(
        simd,
        run.of(&planes.absent, 0),
        codes,
        #[inline(always)]
        |place| {
            let (centre, surround) = (load(simd, centres, place), load(simd, surround, place));
            vertex::scale_codes(simd, centre, load_ring(simd, ring, place), surround)
        },
    );
}
