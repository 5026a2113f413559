//! A tile's edges as bit planes: one for each pair of layers and offset, with a bit for each pixel.
//!
//! An edge is stored once: at its end in the lower layer or, within a layer, at its earlier end.
//!
//! A vertex's edges are read together, so they lie together: memory is a row of slabs, each with a
//! cache line of every plane. Slabs overlap by half, so half a word from any place is in one line.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::logic::logic;
use super::network::Neighbourhood;
use super::sliced::{BANDS, BYTES, HALF, Word, any, load, store, zero};
use super::tile::{Tile, Tiling};

/// The planes of two layers.
pub struct LayerPair {
    pub low: usize,
    pub high: usize,
    /// The index of the first offset that has a plane; all later ones have too.
    pub first: usize,
    /// Where its planes start in a slab.
    pub start: usize,
}

/// Where the planes lie, for one radius and size of tile.
pub struct Planes {
    pub pairs: Vec<LayerPair>,
    /// `Tiling::step` of each offset.
    steps: Vec<usize>,
    /// How far in memory each step leads.
    pub addresses: Vec<usize>,
    /// For each offset, its plane of `sideways`.
    columns: Vec<usize>,
    sideways: Vec<Vec<u8>>,
    /// From one slab to the next: an odd number of cache lines, so that they spread over a cache.
    pub slab: usize,
    pub bytes: usize,
}

impl Planes {
    pub fn new(neighbourhood: &Neighbourhood, tiling: &Tiling) -> Self {
        let (offsets, reach, mut used) = (&neighbourhood.offsets, neighbourhood.reach(), 0);
        let place = |(low, high)| {
            let (first, start) = (if low == high { offsets.len() / 2 + 1 } else { 0 }, used);
            used += (offsets.len() - first) * BYTES;
            LayerPair { low, high, first, start }
        };
        let pairs = neighbourhood.layer_pairs().into_iter().map(place).collect();
        let steps: Vec<_> = offsets.iter().map(|&to| tiling.step(to)).collect();
        let slab = used | BYTES;
        Self {
            pairs,
            addresses: steps.iter().map(|step| step / HALF * slab + step % HALF).collect(),
            steps,
            columns: offsets.iter().map(|to| reach.wrapping_add_signed(to.dx)).collect(),
            sideways: tiling.sideways(),
            slab,
            bytes: (tiling.plane() / HALF + 1) * slab,
        }
    }

    /// Where a pair's planes have the word that starts at `at`.
    #[inline(always)]
    pub fn start(&self, pair: &LayerPair, at: usize) -> usize {
        at / HALF * self.slab + pair.start
    }
}

/// Fills a pair's planes, and says at which offsets they hold any edge.
#[simd]
pub fn link<S: Simd>(
    simd: S,
    (tile, tiling): (&Tile, &Tiling),
    (planes, pair): (&Planes, &LayerPair),
    least_gaps: &[Option<u8>],
    edges: &mut [u8],
) -> Vec<bool> {
    let (band, line, mut seen) = (tiling.band, tiling.line(), vec![false; least_gaps.len()]);
    let offsets = planes.steps[pair.first..].iter().zip(&planes.columns[pair.first..]);
    for at in (0..tiling.plane()).step_by(BYTES) {
        let near = &tile.levels[pair.low * line + tiling.halo + at..][..(BANDS - 1) * band + BYTES];
        let mut own = [zero(simd); BANDS];
        for (index, levels) in own.iter_mut().enumerate() {
            *levels = load(simd, near, index * band);
        }
        let present = load(simd, &tile.present, at + tiling.halo);
        let mut cell = planes.start(pair, at);
        let gaps = least_gaps[pair.first..].iter().zip(&mut seen[pair.first..]);
        for ((&step, &column), (&least, seen)) in offsets.clone().zip(gaps) {
            let mut bits = zero(simd);
            if let Some(least) = least {
                let least = Word::splat(simd, least);
                let far = &tile.levels[pair.high * line + step + at..][..near.len()];
                bits = bit(own[BANDS - 1], far, (BANDS - 1, band), least);
                if at < band {
                    for index in (1..BANDS - 1).step_by(2) {
                        let one = bit(own[index], far, (index, band), least);
                        let other = bit(own[index + 1], far, (index + 1, band), least);
                        bits = logic!(bits, one, other => bits | one | other);
                    }
                    bits |= bit(own[0], far, (0, band), least);
                } else {
                    // Each band runs on into the next, whose bits are known.
                    let known = load(simd, edges, cell - band / HALF * planes.slab);
                    bits |= known + known;
                }
                bits &= present & load(simd, &tile.present, at + step);
                bits &= load(simd, &planes.sideways[column], at);
            }
            *seen = *seen || any(bits);
            let (low, high) = bits.split();
            store(bits, edges, cell);
            high.store_slice(&mut edges[cell + planes.slab..][..HALF]);
            if at > 0 {
                low.store_slice(&mut edges[cell - planes.slab + HALF..][..HALF]);
            }
            cell += BYTES;
        }
    }
    seen
}

/// A band's bit of each byte, where its levels differ from the far ones by at least `least`.
#[inline(always)]
fn bit<S: Simd>(
    own: Word<S>,
    far: &[u8],
    (index, band): (usize, usize),
    least: Word<S>,
) -> Word<S> {
    let far = load(own.simd, far, index * band);
    let linked = (own.max(far) - own.min(far)).simd_ge(least);
    linked.to_vector().bitcast::<Word<S>>() & (0x80 >> index)
}
