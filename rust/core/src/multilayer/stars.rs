//! The edges at 512 pixels, copied out of the planes so that each is one aligned word.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::edges::{LayerPair, Planes};
use super::network::Neighbourhood;
use super::sliced::{BYTES, Part, Word, aligned, any, join, zero};
use super::triangles::WINDOW_BYTES;

/// The edges from the vertices of one layer to those of another.
#[derive(Clone, Copy)]
pub struct Star<'a> {
    /// A word for each offset, then an empty one: the first part of each, then the next part.
    words: &'a [u8],
    count: usize,
}

impl<'a> Star<'a> {
    /// The parts that start at this byte of each word.
    #[inline(always)]
    pub fn parts(&self, byte: usize) -> &'a [u8] {
        &self.words[byte * self.count..]
    }
}

pub struct Stars<'a> {
    neighbourhood: &'a Neighbourhood,
    words: &'a mut [u8],
    /// The words of one star.
    count: usize,
    occupied: Vec<bool>,
}

impl<'a> Stars<'a> {
    /// Stars that are all empty.
    pub fn new(neighbourhood: &'a Neighbourhood, buffer: &'a mut Vec<u8>) -> Self {
        let stars = neighbourhood.layers * neighbourhood.layers_reached();
        let count = neighbourhood.offsets.len() + 1;
        let words = aligned(buffer, stars * count * BYTES + WINDOW_BYTES);
        Self { neighbourhood, words, count, occupied: vec![false; stars] }
    }

    /// The star from one layer to another, unless it is empty.
    #[inline(always)]
    pub fn get(&self, from: usize, to: usize) -> Option<Star<'_>> {
        let (index, count) = (self.index(from, to), self.count);
        self.occupied[index].then(|| Star { words: &self.words[index * count * BYTES..], count })
    }

    fn index(&self, from: usize, to: usize) -> usize {
        let reached = self.neighbourhood.layers_reached();
        from * reached + if reached == 1 { 0 } else { to }
    }
}

/// Fills the star from one layer of a pair to the other, for the lanes `own`, and copies its words
/// to `found`. `edges` starts at the pair's planes. Says whether there is any edge.
#[simd]
pub fn gather<S: Simd>(
    simd: S,
    stars: &mut Stars,
    (planes, pair, from): (&Planes, &LayerPair, usize),
    (edges, own): (&[u8], Word<S>),
    found: &mut [Word<S>],
) -> bool {
    let (index, offsets) = (stars.index(from, pair.low + pair.high - from), planes.addresses.len());
    let words = &mut stars.words[index * stars.count * BYTES..][..stars.count * BYTES];
    let (halves, here) = ([edges, &edges[planes.slab..]], planes.addresses[offsets / 2]);
    let (first, is_low, mut seen) = (pair.first, from == pair.low, zero(simd));
    for (offset, (&there, found)) in planes.addresses.iter().zip(found).enumerate() {
        let opposite = offsets - 1 - offset;
        *found = if is_low && offset >= first {
            join(simd, halves, here + (offset - first) * BYTES)
        } else if opposite >= first {
            join(simd, halves, there + (opposite - first) * BYTES)
        } else {
            zero(simd)
        } & own;
        store_parts(*found, words, offset, offsets + 1);
        seen |= *found;
    }
    store_parts(zero(simd), words, offsets, offsets + 1);
    stars.occupied[index] = any(seen);
    stars.occupied[index]
}

#[inline(always)]
fn store_parts<S: Simd>(word: Word<S>, words: &mut [u8], offset: usize, length: usize) {
    let width = Part::<S>::LEN;
    for (index, part) in word.as_slice().chunks_exact(width).enumerate() {
        words[(index * length + offset) * width..][..width].copy_from_slice(part);
    }
}
