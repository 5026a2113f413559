//! The edges at 512 pixels, copied out of the planes so that each is one aligned word.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::edges::{LayerPair, Planes};
use super::network::Neighbourhood;
use super::sliced::{BYTES, Word, aligned, any, join, store, zero};
use super::triangles::WINDOW_BYTES;

/// The edges from the vertices of one layer to those of another.
#[derive(Clone, Copy)]
pub struct Star<'a> {
    /// A word for each offset, then an empty one.
    pub words: &'a [u8],
    /// The offsets at which there is any edge.
    pub occupied: &'a [u16],
    /// The innermost ring of those.
    pub ring: usize,
}

pub struct Stars<'a> {
    neighbourhood: &'a Neighbourhood,
    words: &'a mut [u8],
    /// The bytes of one star.
    length: usize,
    occupied: Vec<Vec<u16>>,
    rings: Vec<u8>,
}

impl<'a> Stars<'a> {
    /// Stars that are all empty.
    pub fn new(neighbourhood: &'a Neighbourhood, buffer: &'a mut Vec<u8>) -> Self {
        let count = neighbourhood.layers * neighbourhood.layers_reached();
        let length = (neighbourhood.offsets.len() + 1) * BYTES;
        let words = aligned(buffer, count * length + WINDOW_BYTES);
        let (occupied, rings) = (vec![Vec::new(); count], vec![0; count]);
        Self { neighbourhood, words, length, occupied, rings }
    }

    /// The star from one layer to another, unless it is empty.
    #[inline(always)]
    pub fn get(&self, from: usize, to: usize) -> Option<Star<'_>> {
        let index = self.index(from, to);
        let (words, occupied) = (&self.words[index * self.length..], &self.occupied[index]);
        (!occupied.is_empty()).then_some(Star { words, occupied, ring: self.rings[index].into() })
    }

    fn index(&self, from: usize, to: usize) -> usize {
        let reached = self.neighbourhood.layers_reached();
        from * reached + if reached == 1 { 0 } else { to }
    }
}

/// Fills the star from one layer of a pair to the other, for the lanes `own`. `edges` starts at the
/// pair's planes. Returns how many words are not empty, and copies those to `found`.
#[simd]
pub fn gather<S: Simd>(
    simd: S,
    stars: &mut Stars,
    (planes, pair, from): (&Planes, &LayerPair, usize),
    (edges, own): (&[u8], Word<S>),
    found: &mut [Word<S>],
) -> usize {
    let (index, offsets) = (stars.index(from, pair.low + pair.high - from), planes.addresses.len());
    let words = &mut stars.words[index * stars.length..][..stars.length];
    let (occupied, halves) = (&mut stars.occupied[index], [edges, &edges[planes.slab..]]);
    occupied.resize(offsets, 0);
    let (mut count, here) = (0, planes.addresses[offsets / 2]);
    for (offset, &there) in planes.addresses.iter().enumerate() {
        let opposite = offsets - 1 - offset;
        let word = if from == pair.low && offset >= pair.first {
            join(simd, halves, here + (offset - pair.first) * BYTES)
        } else if opposite >= pair.first {
            join(simd, halves, there + (opposite - pair.first) * BYTES)
        } else {
            zero(simd)
        } & own;
        store(word, words, offset * BYTES);
        (found[count], occupied[count]) = (word, offset as u16);
        count += usize::from(any(word));
    }
    store(zero(simd), words, offsets * BYTES);
    occupied.truncate(count);
    let rings = occupied.iter().map(|&offset| stars.neighbourhood.rings[usize::from(offset)]);
    stars.rings[index] = rings.min().unwrap_or(0);
    count
}
