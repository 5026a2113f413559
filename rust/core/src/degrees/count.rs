//! Counts a tile's degrees a block at a time: its slopes once, then every network's terms.

use fearless_simd::{Level, dispatch, i8x64, prelude::*, u8x64};
use fearless_simd_macros::simd;

use super::networks::{Ascent, Term};
use super::tile::BLOCK;
use super::{Networks, Tile};

/// A block's vectors, which stay in registers while a network's terms go by.
const VECTORS: usize = BLOCK / 64;

#[derive(Clone, Copy)]
#[repr(align(64))]
struct Slopes([[i8; 64]; VECTORS]);

/// Memory that [`Networks::degrees`] reuses from tile to tile.
#[derive(Default)]
pub struct Scratch {
    slopes: Vec<Slopes>,
    /// Networks × places.
    degrees: Vec<u8>,
}

impl Networks {
    /// Gives `each` the number of every network in turn, and the degree at each of the tile's
    /// places, or [`super::ABSENT`], counting the edges from one layer to another (or the same).
    pub fn degrees(
        &self,
        level: Level,
        tile: &Tile,
        (source, target): (usize, usize),
        scratch: &mut Scratch,
        mut each: impl FnMut(usize, &[u8]),
    ) {
        self.fill(level, tile, (source, target), scratch);
        for (network, degrees) in scratch.degrees.chunks(tile.absent.len()).enumerate() {
            each(network, degrees);
        }
    }

    fn fill(&self, level: Level, tile: &Tile, layers: (usize, usize), scratch: &mut Scratch) {
        scratch.degrees.resize(self.count() * tile.absent.len(), 0);
        if let Some(ascents) = &self.ascents {
            let degrees = &mut scratch.degrees;
            return dispatch!(level, simd => count_ascents(simd, ascents, tile, layers, degrees));
        }
        scratch.slopes.resize(self.slopes.len(), Slopes([[0; 64]; VECTORS]));
        dispatch!(level, simd => count(simd, self, tile, layers, scratch));
    }
}

/// A comparison that holds is −1 in its lane, as is a pixel that is present.
#[simd]
fn count<S: Simd>(
    simd: S,
    networks: &Networks,
    tile: &Tile,
    layers: (usize, usize),
    Scratch { slopes, degrees }: &mut Scratch,
) {
    let slopes = &mut slopes[..];
    for place in (0..tile.absent.len()).step_by(BLOCK) {
        let steepest = measure_slopes(simd, networks, tile, layers, place, slopes);
        // The neighbours present at the offsets whose links hold 0.
        let mut base = [0_u8; BLOCK];
        for (network, out) in networks.networks.iter().zip(degrees.chunks_mut(tile.absent.len())) {
            for &offset in &network.joined {
                let pairs =
                    base.iter_mut().zip(block(&tile.present, tile.neighbour(offset) + place));
                pairs.for_each(|(count, &present)| *count = count.wrapping_sub(present));
            }
            for &offset in &network.parted {
                let pairs =
                    base.iter_mut().zip(block(&tile.present, tile.neighbour(offset) + place));
                pairs.for_each(|(count, &present)| *count = count.wrapping_add(present));
            }
            let mut sums = [i8x64::splat(simd, 0); VECTORS];
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = vector(simd, &base, i).cast_signed();
            }
            add_terms::<S, true>(simd, &network.gains, slopes, steepest, &mut sums);
            add_terms::<S, false>(simd, &network.losses, slopes, steepest, &mut sums);
            store(simd, sums, block(&tile.absent, place), &mut out[place..][..BLOCK]);
        }
    }
}

#[simd]
fn count_ascents<S: Simd>(
    simd: S,
    ascents: &[Ascent],
    tile: &Tile,
    (source, target): (usize, usize),
    degrees: &mut [u8],
) {
    let (sources, targets) = (tile.layers[source].plane(true), tile.layers[target].plane(true));
    let neighbour = |ascent: &Ascent| &targets[tile.neighbour(ascent.offset)..][..degrees.len()];
    let neighbours: Vec<_> = ascents.iter().map(neighbour).collect();
    for (place, out) in (0..).step_by(BLOCK).zip(degrees.chunks_exact_mut(BLOCK)) {
        let levels = block(sources, tile.origin + place);
        let mut sums = [i8x64::splat(simd, 0); VECTORS];
        for (ascent, neighbours) in ascents.iter().zip(&neighbours) {
            // Wrapping moves the band to the lowest signed bytes, where one comparison finds it.
            let start = u8x64::splat(simd, ascent.least ^ 0x80);
            let end = i8x64::splat(simd, (ascent.span ^ 0x80) as i8);
            let around = block(neighbours, place);
            for (i, sum) in sums.iter_mut().enumerate() {
                let rise = vector(simd, levels, i).saturating_sub(vector(simd, around, i));
                *sum -= end.simd_gt((rise - start).cast_signed()).to_vector();
            }
        }
        store(simd, sums, block(&tile.absent, place), out);
    }
}

/// Fills `slopes` for the block at `place`, and returns the steepest.
#[inline(always)]
fn measure_slopes<S: Simd>(
    simd: S,
    networks: &Networks,
    tile: &Tile,
    (source, target): (usize, usize),
    place: usize,
    slopes: &mut [Slopes],
) -> i8 {
    let mut steepest = u8x64::splat(simd, 0);
    for brighter in [false, true] {
        let sources = block(tile.layers[source].plane(brighter), tile.origin + place);
        let targets = tile.layers[target].plane(brighter);
        let mut levels = [u8x64::splat(simd, 0); VECTORS];
        for (i, level) in levels.iter_mut().enumerate() {
            *level = vector(simd, sources, i) & !vector(simd, block(&tile.absent, place), i);
        }
        for (slope, Slopes(out)) in networks.slopes.iter().zip(&mut *slopes) {
            if slope.brighter == brighter {
                let around = block(targets, tile.neighbour(slope.offset) + place);
                for i in 0..VECTORS {
                    let excess = levels[i].saturating_sub(vector(simd, around, i));
                    steepest = steepest.max(excess);
                    (excess ^ 0x7f).cast_signed().store_slice(&mut out[i]);
                }
            }
        }
    }
    (steepest.reduce_max() ^ 0x7f) as i8
}

#[inline(always)]
fn add_terms<S: Simd, const GAIN: bool>(
    simd: S,
    terms: &[Term],
    slopes: &[Slopes],
    steepest: i8,
    sums: &mut [i8x64<S>; VECTORS],
) {
    for term in terms {
        if term.margin <= steepest {
            break;
        }
        let margin = i8x64::splat(simd, term.margin);
        for (sum, slope) in sums.iter_mut().zip(&slopes[term.slope].0) {
            let holds = margin.simd_gt(i8x64::from_slice(simd, slope)).to_vector();
            *sum = if GAIN { *sum - holds } else { *sum + holds };
        }
    }
}

#[inline(always)]
fn store<S: Simd>(simd: S, sums: [i8x64<S>; VECTORS], absent: &[u8], out: &mut [u8]) {
    for (i, sum) in sums.into_iter().enumerate() {
        (sum.cast_unsigned() | vector(simd, absent, i)).store_slice(&mut out[64 * i..][..64]);
    }
}

#[inline(always)]
fn block(plane: &[u8], start: usize) -> &[u8] {
    &plane[start..][..BLOCK]
}

#[inline(always)]
fn vector<S: Simd>(simd: S, block: &[u8], index: usize) -> u8x64<S> {
    u8x64::from_slice(simd, &block[64 * index..][..64])
}
