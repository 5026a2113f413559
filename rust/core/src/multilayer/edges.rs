//! A tile's edges as bit planes: one for each pair of layers and offset, with a bit for each pixel.
//!
//! An edge is stored once: at its end in the lower layer or, within a layer, at its earlier end.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::network::Neighbourhood;
use super::sliced::{BANDS, BYTES, Word, any, load, store, zero};
use super::tile::{Tile, Tiling};

/// The planes of two layers.
pub struct LayerPair {
    pub low: usize,
    pub high: usize,
    /// The index of the first offset that has a plane; all later ones have too.
    pub first: usize,
    /// Where its planes start.
    pub start: usize,
}

/// Where the planes lie, for one radius and size of tile.
pub struct Planes {
    pub pairs: Vec<LayerPair>,
    /// `Tiling::step` of each offset.
    pub steps: Vec<usize>,
    /// From one plane to the next: an odd number of cache lines, so that they spread over a cache.
    pub stride: usize,
    pub bytes: usize,
}

impl Planes {
    pub fn new(neighbourhood: &Neighbourhood, tiling: &Tiling) -> Self {
        let steps: Vec<_> = neighbourhood.offsets.iter().map(|&to| tiling.step(to)).collect();
        let (stride, mut bytes) = (tiling.plane() | BYTES, 0);
        let place = |(low, high)| {
            let (first, start) = (if low == high { steps.len() / 2 + 1 } else { 0 }, bytes);
            bytes += (steps.len() - first) * stride;
            LayerPair { low, high, first, start }
        };
        let pairs = neighbourhood.layer_pairs().into_iter().map(place).collect();
        Self { pairs, steps, stride, bytes }
    }
}

/// Fills a pair's planes, and says whether they hold any edge.
#[simd]
pub fn link<S: Simd>(
    simd: S,
    (tile, tiling): (&Tile, &Tiling),
    (planes, pair): (&Planes, &LayerPair),
    least_gaps: &[Option<u8>],
    edges: &mut [u8],
) -> bool {
    let (band, length, line) = (tiling.band, tiling.plane(), tiling.line());
    let mut seen = zero(simd);
    let offsets = planes.steps.iter().zip(least_gaps).skip(pair.first);
    for ((&step, &least), plane) in offsets.zip(edges[pair.start..].chunks_mut(planes.stride)) {
        let Some(least) = least else {
            plane.fill(0);
            continue;
        };
        let least = Word::splat(simd, least);
        let near = &tile.levels[pair.low * line + tiling.halo..][..line - 2 * tiling.halo];
        let far = &tile.levels[pair.high * line + step..][..near.len()];
        for at in (0..length).step_by(BYTES) {
            let mut bits = zero(simd);
            if at < band {
                for index in 0..BANDS {
                    bits = shift_in(bits, near, far, at + index * band, least);
                }
            } else {
                // Each band runs on into the next, whose bits are known.
                bits = load(simd, plane, at - band);
                bits = shift_in(bits, near, far, at + (BANDS - 1) * band, least);
            }
            bits &= load(simd, &tile.present, at + tiling.halo);
            bits &= load(simd, &tile.present, at + step);
            seen |= bits;
            store(bits, plane, at);
        }
    }
    any(seen)
}

/// Appends to each byte of `bits` whether two levels differ by at least `least`.
#[inline(always)]
fn shift_in<S: Simd>(bits: Word<S>, near: &[u8], far: &[u8], at: usize, least: Word<S>) -> Word<S> {
    let (a, b) = (load(bits.simd, near, at), load(bits.simd, far, at));
    let linked = (a.max(b) - a.min(b)).simd_ge(least);
    bits + bits - linked.to_vector().bitcast::<Word<S>>()
}
