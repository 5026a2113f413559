//! The degree and triangles of every vertex of a tile, 512 vertices at a time.

use std::cell::Cell;

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::digits::Counts;
use super::edges::{Planes, link};
use super::network::{Neighbourhood, Network};
use super::sliced::{
    BYTES, DIGITS, FEWEST_DIGITS, Word, add, add_column, aligned, any, load, zero,
};
use super::stars::{Stars, gather};
use super::tile::{Tile, Tiling};
use super::triangles::{Centre, Scratch, WINDOW_BYTES, close};
use super::wedges::{Wedges, list};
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
    pub degrees: &'a Counts,
    pub triangles: &'a Counts,
}

thread_local! {
    /// Kept from call to call, since fresh pages would cost a small image several per cent.
    static SPARE: Cell<Buffers> = Cell::default();
}
/// A thread keeps its buffers only if the edges take no more than this.
const KEPT_BYTES: usize = 16 << 20;

#[derive(Default)]
struct Buffers {
    tile: Tile,
    edges: Vec<u8>,
    stars: Vec<u8>,
    wedges: Vec<Wedges>,
}

/// How to count the networks of one radius on one image.
pub struct Plan<'a> {
    image: Image<'a>,
    pub neighbourhood: &'a Neighbourhood,
    pub tiling: Tiling,
    planes: Planes,
}

impl<'a> Plan<'a> {
    pub fn new(image: Image<'a>, neighbourhood: &'a Neighbourhood) -> Self {
        let tiling = Tiling::new(image, neighbourhood);
        let planes = Planes::new(neighbourhood, &tiling);
        Self { image, neighbourhood, tiling, planes }
    }

    /// Hands every block of a tile to `sink`, always in the same order.
    pub fn count(
        &self,
        tile: usize,
        least_gaps: &[Option<u8>],
        context: &Context,
        sink: &mut dyn FnMut(Block),
    ) -> Result<()> {
        let mut buffers = SPARE.take();
        let counted = dispatch!(context.simd, simd => {
            count(simd, self, tile, least_gaps, context, &mut buffers, sink)
        });
        if buffers.edges.len() <= KEPT_BYTES {
            SPARE.set(buffers);
        }
        counted
    }
}

/// One layer's counters, indexed by `Network`. Until `total` adds the others to it, that of the
/// whole network holds only the triangles that are in neither of them.
#[derive(Clone, Copy)]
struct Counters<S: Simd> {
    degrees: [[Word<S>; DIGITS]; 3],
    triangles: [[Word<S>; DIGITS]; 3],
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
    let (tile, edges) =
        (&mut buffers.tile, aligned(&mut buffers.edges, planes.bytes + WINDOW_BYTES));
    tile.load(plan.image, tiling, index);
    let mut pairs = Vec::new();
    for pair in &planes.pairs {
        context.check()?;
        let linked = link(simd, (tile, tiling), (planes, pair), least_gaps, edges);
        if linked.contains(&true) {
            pairs.push((pair, linked));
        }
    }
    let wedges = list(neighbourhood, &pairs, &mut buffers.wedges);
    let pairs: Vec<_> = pairs.iter().map(|&(pair, _)| pair).zip(wedges).collect();

    let (layers, most) = (neighbourhood.layers, neighbourhood.most());
    let mut stars = Stars::new(neighbourhood, &mut buffers.stars);
    let digits_of = |most: usize| (most.ilog2() as usize + 1).max(FEWEST_DIGITS);
    let (short, long) = (digits_of(most), digits_of(most * (most - 1) / 2));
    let empty = [[zero(simd); DIGITS]; 3];
    let mut counters = vec![Counters { degrees: empty, triangles: empty }; layers];
    let mut spare = vec![zero(simd); neighbourhood.offsets.len()];
    let mut scratch = Scratch::new(simd, neighbourhood);
    let (mut degrees, mut triangles) = (Counts::ZEROS, Counts::ZEROS);

    for at in (0..tiling.band).step_by(BYTES) {
        let own = load(simd, &tile.own, at + 2 * tiling.halo);
        if !any(own) {
            continue;
        }
        for counters in &mut counters {
            counters.degrees.iter_mut().for_each(|digits| digits[..short].fill(zero(simd)));
            counters.triangles.iter_mut().for_each(|digits| digits[..long].fill(zero(simd)));
        }
        for &(pair, _) in &pairs {
            let (edges, within) = (&edges[planes.start(pair, at)..], pair.low == pair.high);
            let network = if within { Network::Within } else { Network::Between };
            for from in [pair.low, pair.high].into_iter().take(if within { 1 } else { 2 }) {
                if gather(simd, &mut stars, (planes, pair, from), (edges, own), &mut spare) {
                    let digits = &mut counters[from].degrees[network as usize][..short];
                    add_column(simd, digits, spare.as_chunks::<1>().0, 0);
                }
            }
        }
        for &(pair, wedges) in &pairs {
            context.check()?;
            let rims = &edges[planes.start(pair, at)..];
            let centres = counters.iter_mut().enumerate().filter_map(|(layer, counters)| {
                let network = neighbourhood.home([layer, pair.low, pair.high])?;
                let (first, second) = (stars.get(layer, pair.low)?, stars.get(layer, pair.high)?);
                let digits = &mut counters.triangles[network as usize][..long];
                Some(Centre { first, second, digits })
            });
            close(simd, (planes, wedges), rims, centres, &mut scratch);
        }

        let vertices = own.as_slice().iter().map(|bits| u64::from(bits.count_ones())).sum();
        for (layer, counters) in counters.iter_mut().enumerate() {
            if neighbourhood.networks.contains(&Network::Whole) {
                total(simd, &mut counters.degrees, short);
                total(simd, &mut counters.triangles, long);
            }
            for (network, &kind) in neighbourhood.networks.iter().enumerate() {
                let kind = kind as usize;
                degrees.set(&counters.degrees[kind][..short]);
                triangles.set(&counters.triangles[kind][..long]);
                let (degrees, triangles) = (&degrees, &triangles);
                sink(Block { network, layer, at, vertices, degrees, triangles });
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn total<S: Simd>(simd: S, [whole, within, between]: &mut [[Word<S>; DIGITS]; 3], digits: usize) {
    add(simd, &mut whole[..digits], within);
    add(simd, &mut whole[..digits], between);
}
