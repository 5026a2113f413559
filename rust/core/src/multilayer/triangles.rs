//! The inner loop: how many pairs of a vertex's neighbours are linked to each other.
//!
//! A triangle is two spokes, from the vertex to a first and a second neighbour, and the rim
//! between those. The vertices of a pixel's layers have their rims in common.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::edges::Planes;
use super::network::Neighbourhood;
use super::sliced::{
    BATCH, BYTES, DIGITS, HALF, Part, Word, add_column, add_four, add_one, add_two, join, zero,
};
use super::stars::Star;
use super::wedges::{Place, Quad, UNIT, Wedges, place};

/// Memory that is seen as so long that no `Place` needs a bounds check.
type Window = [u8; WINDOW_BYTES];
pub const WINDOW_BYTES: usize = Place::MAX as usize * UNIT + BYTES;

/// How many centres are counted together: the low digits of more would not fit in AVX2's registers.
const TOGETHER: usize = 3;
/// The inner loop adds to two digits itself, or to this many with the 32 registers of AVX-512.
const LOW: usize = 3;

/// The vertices of one layer, with their stars to a rim's two layers.
pub struct Centre<'a, S: Simd> {
    pub first: Star<'a>,
    pub second: Star<'a>,
    pub digits: &'a mut [Word<S>],
}

pub struct Scratch<S: Simd> {
    counters: [[Part<S>; DIGITS]; TOGETHER],
    /// Carries out of the low digits, which wait until there is a batch of them.
    waiting: Vec<Part<S>>,
}

impl<S: Simd> Scratch<S> {
    #[inline(always)]
    pub fn new(simd: S, neighbourhood: &Neighbourhood) -> Self {
        let most = BATCH + neighbourhood.offsets.len().div_ceil(4);
        Self {
            counters: [[zero(simd); DIGITS]; TOGETHER],
            waiting: vec![zero(simd); most * TOGETHER],
        }
    }
}

/// Adds to each centre's counters the triangles with a spoke in each of its stars. `rims` starts at
/// the planes between the stars' layers.
#[inline(always)]
pub fn close<'a, S: Simd>(
    simd: S,
    layout: (&Planes, &Wedges),
    rims: &[u8],
    mut centres: impl Iterator<Item = Centre<'a, S>>,
    scratch: &mut Scratch<S>,
) {
    while let Some(a) = centres.next() {
        match (centres.next(), centres.next()) {
            (Some(b), Some(c)) => close_together(simd, layout, rims, [a, b, c], scratch),
            (Some(b), None) => close_together(simd, layout, rims, [a, b], scratch),
            _ => close_together(simd, layout, rims, [a], scratch),
        }
    }
}

/// It takes one part of the words at a time, so that every centre's low digits stay in registers.
#[simd]
#[inline(never)] // Inside `count`, its loop runs out of registers.
fn close_together<S: Simd, const N: usize>(
    simd: S,
    (planes, wedges): (&Planes, &Wedges),
    rims: &[u8],
    mut centres: [Centre<S>; N],
    scratch: &mut Scratch<S>,
) {
    let (width, length) = (Part::<S>::LEN, centres[0].digits.len());
    let low = if width == BYTES { LOW } else { 2 };
    let (counters, waiting) = (&mut scratch.counters, scratch.waiting.as_chunks_mut::<N>().0);
    for byte in (0..BYTES).step_by(width) {
        let rims = &rims[byte / HALF * planes.slab + byte % HALF..];
        let (mut firsts, mut seconds) = ([window(rims, 0); N], [window(rims, 0); N]);
        for (c, centre) in centres.iter().enumerate() {
            firsts[c] = window(centre.first.parts(byte), 0);
            seconds[c] = window(centre.second.parts(byte), 0);
            for (part, digit) in counters[c].iter_mut().zip(&*centre.digits) {
                *part = first_part(simd, &digit.as_slice()[byte..]);
            }
        }
        let (mut pending, mut lows) = (0, [[zero(simd); LOW]; N]);
        for c in 0..N {
            lows[c][..low].copy_from_slice(&counters[c][..low]);
        }
        for fan in &wedges.fans {
            // The first spoke is common to these triangles, so it masks their sum and not each one.
            let (mut masks, mut sums) = ([zero(simd); N], lows);
            for c in 0..N {
                masks[c] = spoke(simd, firsts[c], place(fan.offset));
            }
            if masks.iter().fold(masks[0], |all, &mask| all | mask).simd_eq(0).all_true() {
                continue;
            }
            let start = planes.addresses[fan.offset];
            let rims = [window(rims, start), window(rims, start + planes.slab * (width / BYTES))];
            let quads = wedges.quads(fan);
            let (pairs, rest) = if low == LOW { quads.as_chunks() } else { (&[][..], quads) };
            let carries = &mut waiting[pending..][..pairs.len() + rest.len()];
            for ([one, other], carry) in pairs.iter().zip(&mut *carries) {
                let one = add_quad(simd, one, rims, seconds, &mut sums);
                let other = add_quad(simd, other, rims, seconds, &mut sums);
                for c in 0..N {
                    carry[c] = add_two(one[c], other[c], &mut sums[c][2]) & masks[c];
                }
            }
            for (quad, carry) in rest.iter().zip(&mut carries[pairs.len()..]) {
                let fours = add_quad(simd, quad, rims, seconds, &mut sums);
                for c in 0..N {
                    carry[c] = add_one(fours[c], &mut sums[c][2..low]) & masks[c];
                }
            }
            for c in 0..N {
                for (kept, sum) in lows[c][..low].iter_mut().zip(sums[c]) {
                    *kept ^= (*kept ^ sum) & masks[c];
                }
            }
            pending += carries.len();
            if pending >= BATCH {
                let batches = &waiting[pending % BATCH..pending];
                for (c, counter) in counters[..N].iter_mut().enumerate() {
                    add_column(simd, &mut counter[low..length], batches, c);
                }
                pending %= BATCH;
            }
        }
        for (c, centre) in centres.iter_mut().enumerate() {
            counters[c][..low].copy_from_slice(&lows[c][..low]);
            add_column(simd, &mut counters[c][low..length], &waiting[..pending], c);
            for (part, digit) in counters[c].iter().zip(&mut *centre.digits) {
                part.store_slice(&mut digit.as_mut_slice()[byte..][..width]);
            }
        }
    }
}

/// Adds the closed wedges of four second neighbours to each centre's two lowest digits, and returns
/// the carries.
#[inline(always)]
fn add_quad<S: Simd, const N: usize>(
    simd: S,
    quad: &Quad,
    rims: [&Window; 2],
    stars: [&Window; N],
    sums: &mut [[Part<S>; LOW]; N],
) -> [Part<S>; N] {
    let wide = Part::<S>::LEN == BYTES;
    let (places, rim_places) = (quad.places(0, wide), quad.places(1, wide));
    let (mut linked, mut carries) = ([zero(simd); 4], [zero(simd); N]);
    for second in 0..4 {
        linked[second] = rim(simd, rims, rim_places[second]);
    }
    for c in 0..N {
        let (mut closed, [ones, twos, _]) = (linked, &mut sums[c]);
        for second in 0..4 {
            closed[second] &= spoke(simd, stars[c], places[second]);
        }
        carries[c] = add_four(closed, ones, twos);
    }
    carries
}

/// Only a part that is a whole word reads the second slab.
#[inline(always)]
fn rim<S: Simd>(simd: S, [low, high]: [&Window; 2], place: Place) -> Part<S> {
    first_part(simd, join(simd, [at::<UNIT>(low, place), at::<UNIT>(high, place)], 0).as_slice())
}

#[inline(always)]
fn spoke<S: Simd>(simd: S, star: &Window, place: Place) -> Part<S> {
    let bytes = match Part::<S>::LEN {
        BYTES => at::<UNIT>(star, place),
        HALF => at::<{ UNIT / 2 }>(star, place),
        _ => at::<{ UNIT / 4 }>(star, place),
    };
    first_part(simd, bytes)
}

/// Multiplying the place instead makes the compiler move places through vector registers.
#[inline(always)]
fn at<const SCALE: usize>(window: &Window, place: Place) -> &[u8] {
    window.as_chunks::<SCALE>().0[place.into()..].as_flattened()
}

#[inline(always)]
fn first_part<S: Simd>(simd: S, bytes: &[u8]) -> Part<S> {
    Part::<S>::from_slice(simd, &bytes[..Part::<S>::LEN])
}

#[inline(always)]
fn window(bytes: &[u8], at: usize) -> &Window {
    bytes[at..].first_chunk().expect("buffers end with a window to spare")
}
