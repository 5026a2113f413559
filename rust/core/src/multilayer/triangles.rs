//! The inner loop: how many pairs of a vertex's neighbours are linked to each other.
//!
//! A triangle is two spokes, from the vertex to a first and a second neighbour, and the rim
//! between those.

use std::cmp::Reverse;
use std::ops::Range;

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::edges::Planes;
use super::network::Neighbourhood;
use super::sliced::{BYTES, Word, add_eight, add_four, add_ones, join, load, zero};
use super::stars::Star;

/// Where a word is in a `Window`, in units that an address can scale by.
type Place = u16;
const UNIT: usize = 8;
/// Memory that is seen as so long that no `Place` needs a bounds check.
type Window = [u8; WINDOW_BYTES];
pub const WINDOW_BYTES: usize = Place::MAX as usize * UNIT + BYTES;

/// How many carries are gathered before they are added up.
pub const CARRIES: usize = 64;

/// Four second neighbours.
#[derive(Clone, Copy)]
struct Quad {
    spokes: [Place; 4],
    rims: [Place; 4],
}

/// For each first neighbour, the second ones that are within the radius of it, the outermost first.
///
/// Short edges weigh least, so a threshold empties a star from its centre outwards, and what is
/// left of each list is its start.
pub struct Wedges {
    quads: Vec<Quad>,
    /// By ring, then first neighbour: the quads whose second neighbours reach in to that ring.
    lists: Vec<Vec<Range<u32>>>,
}

impl Wedges {
    /// For a pair of layers whose planes start at the offset `first`.
    pub fn new(neighbourhood: &Neighbourhood, first: usize) -> Self {
        let Neighbourhood { offsets, rings, .. } = neighbourhood;
        let reach = neighbourhood.reach() as isize;
        let side = 4 * reach + 1;
        let cell = |dy, dx| ((dy + 2 * reach) * side + dx + 2 * reach) as usize;
        let place = |index: usize| (index * BYTES / UNIT) as Place;
        let mut rim_at = vec![None; (side * side) as usize];
        for (plane, offset) in offsets[first..].iter().enumerate() {
            rim_at[cell(offset.dy, offset.dx)] = Some(place(plane));
        }
        let mut inwards: Vec<_> = (0..offsets.len()).collect();
        inwards.sort_by_key(|&index| Reverse(rings[index]));
        let mut lists = vec![Vec::new(); usize::from(rings[inwards[0]]) + 1];
        let padding = Quad { spokes: [place(offsets.len()); 4], rims: [0; 4] };
        let mut quads = Vec::new();
        for from in offsets {
            let (start, mut count) = (quads.len(), 0);
            for ring in inwards.chunk_by(|&a, &b| rings[a] == rings[b]) {
                for &second in ring {
                    let to = offsets[second];
                    let Some(rim) = rim_at[cell(to.dy - from.dy, to.dx - from.dx)] else {
                        continue;
                    };
                    if count % 4 == 0 {
                        quads.push(padding);
                    }
                    let quad = &mut quads[start + count / 4];
                    (quad.spokes[count % 4], quad.rims[count % 4]) = (place(second), rim);
                    count += 1;
                }
                lists[usize::from(rings[ring[0]])].push(start as u32..quads.len() as u32);
            }
        }
        Self { quads, lists }
    }
}

/// Adds the triangles with a spoke in each star to the counters `digits`. `rims` starts at the
/// planes between the stars' layers. `carries` has room for `CARRIES` words and one for each offset.
#[simd]
#[inline(never)] // Inside `count`, its loop runs out of registers.
pub fn close<S: Simd>(
    simd: S,
    (planes, wedges): (&Planes, &Wedges),
    (first, second, rims): (Star, Star, &[u8]),
    carries: &mut [Word<S>],
    digits: &mut [Word<S>],
) {
    let (low, high) = digits.split_first_chunk_mut::<3>().expect("a counter has three digits");
    let (lists, spokes, mut pending) = (&wedges.lists[second.ring][..], window(second.words, 0), 0);
    let (addresses, quads, later) =
        (&planes.addresses[..lists.len()], &wedges.quads[..], &rims[planes.slab..]);
    let rims = &rims[..later.len()];
    for &one in first.occupied {
        let one = usize::from(one);
        let (list, at) = (&lists[one], addresses[one]);
        if list.is_empty() {
            continue;
        }
        let rims = [window(rims, at), window(later, at)];
        let spoke = load(simd, first.words, one * BYTES);
        let (eights, rest) = quads[list.start as usize..list.end as usize].as_chunks();
        // The first spoke is common to these triangles, so it masks their sum and not each of them.
        let mut sum = *low;
        for ([a, b], carry) in eights.iter().zip(&mut carries[pending..]) {
            let bits = [closed(simd, a, spokes, rims), closed(simd, b, spokes, rims)];
            *carry = add_eight(bits, &mut sum) & spoke;
        }
        pending += eights.len();
        if let [quad] = rest {
            let [ones, twos, fours] = &mut sum;
            let four = add_four(closed(simd, quad, spokes, rims), ones, twos);
            carries[pending] = *fours & four & spoke;
            *fours ^= four;
            pending += 1;
        }
        for (kept, sum) in low.iter_mut().zip(sum) {
            *kept ^= (*kept ^ sum) & spoke;
        }
        if pending >= CARRIES {
            add_ones(simd, high, &mut carries[..std::mem::take(&mut pending)]);
        }
    }
    add_ones(simd, high, &mut carries[..pending]);
}

/// Where each second neighbour is linked to both the vertex and the first neighbour.
#[inline(always)]
fn closed<S: Simd>(simd: S, quad: &Quad, spokes: &Window, rims: [&Window; 2]) -> [Word<S>; 4] {
    let mut words = [zero(simd); 4];
    // Indexing these arrays instead makes the compiler move the places through vector registers.
    for ((word, spoke), rim) in words.iter_mut().zip(quad.spokes).zip(quad.rims) {
        *word = load(simd, spokes, usize::from(spoke) * UNIT)
            & join(simd, [rims[0], rims[1]], usize::from(rim) * UNIT);
    }
    words
}

#[inline(always)]
fn window(bytes: &[u8], at: usize) -> &Window {
    bytes[at..].first_chunk().expect("buffers end with a window to spare")
}
