//! The inner loop: how many pairs of a vertex's neighbours are linked to each other.
//!
//! A triangle is two spokes, from the vertex to a first and a second neighbour, and the rim
//! between those. The vertices of a pixel's layers have their rims in common.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::edges::Planes;
use super::network::Neighbourhood;
use super::sliced::{BATCH, BYTES, DIGITS, HALF, Part, Word, add_column, add_four, join, zero};
use super::stars::Star;
use super::wedges::{Place, UNIT, Wedges, place};

/// Memory that is seen as so long that no `Place` needs a bounds check.
type Window = [u8; WINDOW_BYTES];
pub const WINDOW_BYTES: usize = Place::MAX as usize * UNIT + BYTES;

/// How many centres are counted together: the low digits of more would not fit in AVX2's registers.
const TOGETHER: usize = 3;

/// The vertices of one layer, with their stars to a rim's two layers.
pub struct Centre<'a, S: Simd> {
    pub first: Star<'a>,
    pub second: Star<'a>,
    pub digits: &'a mut [Word<S>],
}

pub struct Scratch<S: Simd> {
    counters: [[Part<S>; DIGITS]; TOGETHER],
    /// Carries out of the two low digits, which wait until there is a batch of them.
    fours: Vec<Part<S>>,
}

impl<S: Simd> Scratch<S> {
    #[inline(always)]
    pub fn new(simd: S, neighbourhood: &Neighbourhood) -> Self {
        let most = BATCH + neighbourhood.offsets.len().div_ceil(4);
        Self {
            counters: [[zero(simd); DIGITS]; TOGETHER],
            fours: vec![zero(simd); most * TOGETHER],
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
    let (counters, fours) = (&mut scratch.counters, scratch.fours.as_chunks_mut::<N>().0);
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
        let mut pending = 0;
        for fan in &wedges.fans {
            let (quads, start) = (wedges.quads(fan), planes.addresses[fan.offset]);
            let rims = [window(rims, start), window(rims, start + planes.slab * (width / BYTES))];
            // The first spoke is common to these triangles, so it masks their sum and not each one.
            let (mut masks, mut sums) = ([zero(simd); N], [[zero(simd); 2]; N]);
            for c in 0..N {
                masks[c] = spoke(simd, firsts[c], place(fan.offset));
                sums[c] = [counters[c][0], counters[c][1]];
            }
            if masks.iter().fold(masks[0], |all, &mask| all | mask).simd_eq(0).all_true() {
                continue;
            }
            for (quad, fours) in quads.iter().zip(&mut fours[pending..][..quads.len()]) {
                let (mut linked, mut places) = ([zero(simd); 4], [0; 4]);
                for second in 0..4 {
                    linked[second] = rim(simd, rims, quad[second][1]);
                    places[second] = quad[second][0];
                }
                for c in 0..N {
                    let (mut closed, [ones, twos]) = (linked, &mut sums[c]);
                    for second in 0..4 {
                        closed[second] &= spoke(simd, seconds[c], places[second]);
                    }
                    fours[c] = add_four(closed, ones, twos) & masks[c];
                }
            }
            for c in 0..N {
                for (kept, sum) in counters[c].iter_mut().zip(sums[c]) {
                    *kept ^= (*kept ^ sum) & masks[c];
                }
            }
            pending += quads.len();
            if pending >= BATCH {
                for (c, counter) in counters[..N].iter_mut().enumerate() {
                    add_column(simd, &mut counter[2..length], &fours[pending % BATCH..pending], c);
                }
                pending %= BATCH;
            }
        }
        for (c, centre) in centres.iter_mut().enumerate() {
            add_column(simd, &mut counters[c][2..length], &fours[..pending], c);
            for (part, digit) in counters[c].iter().zip(&mut *centre.digits) {
                part.store_slice(&mut digit.as_mut_slice()[byte..][..width]);
            }
        }
    }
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
