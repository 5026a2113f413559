//! The inner loop: how many pairs of a vertex's neighbours are linked to each other.

use fearless_simd::prelude::*;
use fearless_simd_macros::simd;

use super::edges::Planes;
use super::network::Neighbourhood;
use super::sliced::{BYTES, Pair, Word, add, add_ones, load, zero};

/// A place in a `Star`, in units that an address can scale by.
type Place = u16;
const UNIT: usize = 8;
/// A word for each offset, which holds the edges from a vertex to one layer; then an empty word.
/// It is seen as so long that no `Place` needs a bounds check.
pub type Star = [u8; STAR_BYTES];
pub const STAR_BYTES: usize = Place::MAX as usize * UNIT + BYTES;

/// How many carries are gathered before they are added up.
pub const CARRIES: usize = 64;

/// Four second neighbours: where their edges to the vertex are, and those to the first neighbour.
#[derive(Clone, Copy)]
struct Quad {
    spokes: [Place; 4],
    rims: [u32; 4],
}

/// Which layer of a pair the first neighbour is in.
#[derive(Clone, Copy)]
pub enum First {
    Only,
    Low,
    High,
}

/// For each first neighbour, the second ones that are within the radius of it.
pub struct Wedges {
    quads: Vec<Quad>,
    starts: Vec<usize>,
}

impl Wedges {
    pub fn new(neighbourhood: &Neighbourhood, planes: &Planes, first: First) -> Self {
        let (offsets, reach) = (&neighbourhood.offsets, neighbourhood.reach() as isize);
        let side = 4 * reach + 1;
        let cell = |dy, dx| ((dy + 2 * reach) * side + dx + 2 * reach) as usize;
        let mut index_of = vec![None; (side * side) as usize];
        for (index, offset) in offsets.iter().enumerate() {
            index_of[cell(offset.dy, offset.dx)] = Some(index);
        }
        let place = |index: usize| (index * BYTES / UNIT) as Place;
        let padding = Quad { spokes: [place(offsets.len()); 4], rims: [0; 4] };
        let (mut quads, mut starts) = (Vec::new(), vec![0]);
        let centre = offsets.len() / 2;
        for (one, from) in offsets.iter().enumerate() {
            let mut count = 0;
            for (other, to) in offsets.iter().enumerate() {
                let Some(rim) = index_of[cell(to.dy - from.dy, to.dx - from.dx)] else { continue };
                let (plane, end) = match first {
                    First::Only if rim <= centre => continue,
                    First::Only => (rim - centre - 1, one),
                    First::Low => (rim, one),
                    First::High => (2 * centre - rim, other),
                };
                if count % 4 == 0 {
                    quads.push(padding);
                }
                let last = quads.len() - 1;
                quads[last].spokes[count % 4] = place(other);
                quads[last].rims[count % 4] = (plane * planes.stride + planes.steps[end]) as u32;
                count += 1;
            }
            starts.push(quads.len());
        }
        Self { quads, starts }
    }
}

/// The edges that make the triangles of a vertex with two layers.
pub struct Sides<'a> {
    /// The offsets at which `first` has any edge.
    pub occupied: &'a [u16],
    pub first: &'a Star,
    pub second: &'a Star,
    /// The planes between the two layers, from the vertex's place on.
    pub rims: &'a [u8],
}

/// Adds the triangles to the counters `digits`. `carries` has room for `CARRIES` words, and one
/// for every eight offsets.
#[simd]
pub fn close<S: Simd>(
    simd: S,
    wedges: &Wedges,
    sides: Sides,
    carries: &mut [Word<S>],
    digits: &mut [Word<S>],
) {
    let Sides { occupied, first, second, rims } = sides;
    let (mut low, mut pending) = ([zero(simd); 3], 0);
    for &one in occupied {
        let one = usize::from(one);
        let spoke = load(simd, first, one * BYTES);
        let (eights, rest) = wedges.quads[wedges.starts[one]..wedges.starts[one + 1]].as_chunks();
        // The first edge is common to these triangles, so it masks their sum and not each of them.
        let [mut ones, mut twos, mut fours] = low;
        for ([a, b], carry) in eights.iter().zip(&mut carries[pending..]) {
            let a = add_quad(a, second, rims, &mut ones);
            let b = add_quad(b, second, rims, &mut ones);
            *carry = a.add_with(b, &mut twos).add_to(&mut fours) & spoke;
        }
        pending += eights.len();
        if let [quad] = rest {
            let four = add_quad(quad, second, rims, &mut ones).add_to(&mut twos);
            carries[pending] = fours & four & spoke;
            fours ^= four;
            pending += 1;
        }
        for (kept, sum) in low.iter_mut().zip([ones, twos, fours]) {
            *kept ^= (*kept ^ sum) & spoke;
        }
        if pending >= CARRIES {
            add_ones(&mut digits[3..], &mut carries[..std::mem::take(&mut pending)]);
        }
    }
    add_ones(&mut digits[3..], &mut carries[..pending]);
    add(simd, digits, &low);
}

#[inline(always)]
fn add_quad<S: Simd>(quad: &Quad, star: &Star, rims: &[u8], ones: &mut Word<S>) -> Pair<S> {
    let simd = ones.simd;
    let a = Pair::of(closed(simd, quad, 0, star, rims), closed(simd, quad, 1, star, rims));
    let b = Pair::of(closed(simd, quad, 2, star, rims), closed(simd, quad, 3, star, rims));
    a.add_with(b, ones)
}

#[inline(always)]
fn closed<S: Simd>(simd: S, quad: &Quad, index: usize, star: &Star, rims: &[u8]) -> Word<S> {
    load(simd, star, usize::from(quad.spokes[index]) * UNIT)
        & load(simd, rims, quad.rims[index] as usize)
}
