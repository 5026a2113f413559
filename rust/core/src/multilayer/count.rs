//! The degree and triangles of every vertex of a tile, 512 vertices at a time.

use std::sync::{Mutex, PoisonError};

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::edges::{Planes, link};
use super::network::{Neighbourhood, Network};
use super::sliced::{BYTES, DIGITS, LANES, Word, add, add_ones, aligned, any, load, store};
use super::sliced::{unslice, zero};
use super::tile::{Tile, Tiling};
use super::triangles::{CARRIES, First, STAR_BYTES, Sides, Star, Wedges, close};
use crate::{Context, Image, Result};

/// The counts of 512 places of a tile's line, in one layer of one network. Lane `n` is at
/// `at + n / 64 * band + n % 64`. Lanes that are no vertex of the tile hold 0.
pub struct Block<'a> {
    /// An index into the neighbourhood's networks.
    pub network: usize,
    pub layer: usize,
    pub at: usize,
    /// How many lanes are vertices.
    pub vertices: u64,
    /// `None` stands for zeros.
    pub degrees: Option<&'a [u32; LANES]>,
    pub triangles: Option<&'a [u32; LANES]>,
}

/// Buffers that pass from job to job, so that there is one set for each busy thread.
#[derive(Default)]
pub struct Spare(Mutex<Vec<Buffers>>);

#[derive(Default)]
struct Buffers {
    tile: Tile,
    edges: Vec<u8>,
    stars: Vec<u8>,
}

/// How to count the networks of one radius on one image.
pub struct Plan<'a> {
    image: Image<'a>,
    pub neighbourhood: &'a Neighbourhood,
    pub tiling: Tiling,
    planes: Planes,
    /// Indexed by `First`.
    wedges: Vec<Wedges>,
}

impl<'a> Plan<'a> {
    pub fn new(image: Image<'a>, neighbourhood: &'a Neighbourhood) -> Self {
        let tiling = Tiling::new(image, neighbourhood);
        let planes = Planes::new(neighbourhood, &tiling);
        let kinds = if neighbourhood.layers_reached() == 1 { 1 } else { 3 };
        let firsts = [First::Only, First::Low, First::High].into_iter().take(kinds);
        let wedges = firsts.map(|first| Wedges::new(neighbourhood, &planes, first)).collect();
        Self { image, neighbourhood, tiling, planes, wedges }
    }

    /// Hands every block of a tile to `sink`, always in the same order.
    pub fn count(
        &self,
        tile: usize,
        least_gaps: &[Option<u8>],
        (context, spare): (&Context, &Spare),
        sink: &mut dyn FnMut(Block),
    ) -> Result<()> {
        let spare = || spare.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut buffers = spare().pop().unwrap_or_default();
        let counted = dispatch!(context.simd, simd => {
            count(simd, self, tile, least_gaps, context, &mut buffers, sink)
        });
        spare().push(buffers);
        counted
    }

    /// The index of the star from one layer to another.
    fn star(&self, from: usize, to: usize) -> usize {
        let reached = self.neighbourhood.layers_reached();
        from * reached + if reached == 1 { 0 } else { to }
    }

    fn star_bytes(&self) -> usize {
        (self.planes.steps.len() + 1) * BYTES
    }
}

/// One layer's counters, indexed by `Network`. Until `total` adds the others to it, that of the
/// whole network holds only the triangles that are in neither of them.
#[derive(Clone, Copy)]
struct Counters<S: Simd> {
    degrees: [[Word<S>; DIGITS]; 3],
    triangles: [[Word<S>; DIGITS]; 3],
}

/// The edges at 512 pixels, copied out of the planes.
struct Stars<'a> {
    words: &'a mut [u8],
    /// For each star, the offsets at which it has any edge.
    occupied: Vec<Vec<u16>>,
}

#[simd]
fn count<S: Simd>(
    simd: S,
    plan: &Plan,
    index: usize,
    least_gaps: &[Option<u8>],
    context: &Context,
    buffers: &mut Buffers,
    sink: &mut dyn FnMut(Block),
) -> Result<()> {
    let Plan { neighbourhood, tiling, planes, .. } = plan;
    let (tile, edges) = (&mut buffers.tile, aligned(&mut buffers.edges, planes.bytes));
    tile.load(plan.image, tiling, index);
    let fill = |pair| link(simd, (tile, tiling), (planes, pair), least_gaps, edges);
    let linked: Vec<bool> = planes.pairs.iter().map(fill).collect();

    let (layers, offsets, most) = (neighbourhood.layers, planes.steps.len(), neighbourhood.most());
    let star_count = layers * neighbourhood.layers_reached();
    let words = aligned(&mut buffers.stars, star_count * plan.star_bytes() + STAR_BYTES);
    let mut stars = Stars { words, occupied: vec![Vec::new(); star_count] };
    let digits_of = |most: usize| most.ilog2() as usize + 1;
    let (short, long) = (digits_of(most), digits_of(most * (most - 1) / 2));
    let empty = [[zero(simd); DIGITS]; 3];
    let mut counters = vec![Counters { degrees: empty, triangles: empty }; layers];
    let mut spare = vec![zero(simd); CARRIES + offsets];
    let (mut degrees, mut triangles) = ([0; LANES], [0; LANES]);

    for at in (0..tiling.band).step_by(BYTES) {
        context.check()?;
        let own = load(simd, &tile.own, at + 2 * tiling.halo);
        if !any(own) {
            continue;
        }
        for counters in &mut counters {
            counters.degrees.iter_mut().for_each(|digits| digits[..short].fill(zero(simd)));
            counters.triangles.iter_mut().for_each(|digits| digits[..long].fill(zero(simd)));
        }
        stars.occupied.iter_mut().for_each(Vec::clear);
        let pairs = planes.pairs.iter().zip(&linked).filter(|(_, any)| **any).map(|(pair, _)| pair);

        for pair in pairs.clone() {
            let (edges, within) = (&edges[pair.start + at..], pair.low == pair.high);
            let ends = [(pair.low, pair.high), (pair.high, pair.low)];
            for (from, to) in ends.into_iter().take(if within { 1 } else { 2 }) {
                let star = plan.star(from, to);
                let words = &mut stars.words[star * plan.star_bytes()..][..plan.star_bytes()];
                let occupied = &mut stars.occupied[star];
                occupied.resize(offsets, 0);
                let mut found = 0;
                for (offset, &step) in planes.steps.iter().enumerate() {
                    let opposite = offsets - 1 - offset;
                    let word = if from == pair.low && offset >= pair.first {
                        load(simd, edges, (offset - pair.first) * planes.stride + tiling.halo)
                    } else if opposite >= pair.first {
                        load(simd, edges, (opposite - pair.first) * planes.stride + step)
                    } else {
                        zero(simd)
                    } & own;
                    store(word, words, offset * BYTES);
                    (spare[found], occupied[found]) = (word, offset as u16);
                    found += usize::from(any(word));
                }
                store(zero(simd), words, offsets * BYTES);
                occupied.truncate(found);
                let network = if within { Network::Within } else { Network::Between };
                add_ones(
                    &mut counters[from].degrees[network as usize][..short],
                    &mut spare[..found],
                );
            }
        }

        for pair in pairs {
            for (layer, counters) in counters.iter_mut().enumerate() {
                let Some(network) = plan.home(layer, pair.low, pair.high) else { continue };
                let (low, high) = (plan.star(layer, pair.low), plan.star(layer, pair.high));
                // Work is in proportion to the first star's occupied offsets.
                let (kind, first, second) = if low == high {
                    (First::Only, low, high)
                } else if stars.occupied[low].len() <= stars.occupied[high].len() {
                    (First::Low, low, high)
                } else {
                    (First::High, high, low)
                };
                if stars.occupied[first].is_empty() {
                    continue;
                }
                let sides = Sides {
                    occupied: &stars.occupied[first],
                    first: stars.at(first * plan.star_bytes()),
                    second: stars.at(second * plan.star_bytes()),
                    rims: &edges[pair.start + at..],
                };
                let digits = &mut counters.triangles[network as usize][..long];
                close(simd, &plan.wedges[kind as usize], sides, &mut spare, digits);
            }
        }

        let vertices = own.as_slice().iter().map(|bits| u64::from(bits.count_ones())).sum();
        for (layer, counters) in counters.iter_mut().enumerate() {
            if neighbourhood.networks.contains(&Network::Whole) {
                total(simd, &mut counters.degrees, short);
                total(simd, &mut counters.triangles, long);
            }
            for (network, &kind) in neighbourhood.networks.iter().enumerate() {
                let kind = kind as usize;
                let degrees = unslice(simd, &counters.degrees[kind][..short], &mut degrees);
                let triangles = unslice(simd, &counters.triangles[kind][..long], &mut triangles);
                sink(Block { network, layer, at, vertices, degrees, triangles });
            }
        }
    }
    Ok(())
}

impl Plan<'_> {
    /// The counter for triangles across these three layers, if any chosen network has them.
    fn home(&self, layer: usize, low: usize, high: usize) -> Option<Network> {
        let home = if layer == low && low == high {
            Network::Within
        } else if layer != low && low != high && high != layer {
            Network::Between
        } else {
            Network::Whole
        };
        let chosen = &self.neighbourhood.networks;
        (chosen.contains(&home) || chosen.contains(&Network::Whole)).then_some(home)
    }
}

impl Stars<'_> {
    fn at(&self, start: usize) -> &Star {
        self.words[start..].first_chunk().expect("the buffer ends with a star's length to spare")
    }
}

#[inline(always)]
fn total<S: Simd>(simd: S, [whole, within, between]: &mut [[Word<S>; DIGITS]; 3], digits: usize) {
    add(simd, &mut whole[..digits], within);
    add(simd, &mut whole[..digits], between);
}
