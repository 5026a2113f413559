//! Which pairs of a vertex's neighbours may be linked, and where their three edges are.
//!
//! Short edges weigh least, so under a high threshold a tile has none at some offsets. The lists
//! are made for each tile, and leave those out.

use std::ops::Range;

use super::edges::LayerPair;
use super::network::Neighbourhood;
use super::sliced::BYTES;

/// Where a word is, in units that an address can scale by.
pub type Place = u16;
pub const UNIT: usize = 8;

#[inline(always)]
pub fn place(word: usize) -> Place {
    (word * BYTES / UNIT) as Place
}

/// The places of four spokes, and of their rims.
pub struct Quad([[u8; 8]; 2]);

impl Quad {
    fn new((spokes, rims): (&[Place; 4], &[Place; 4])) -> Self {
        let pack =
            |places: &[Place; 4]| places.iter().rfold(0, |all, &one| all << 16 | u64::from(one));
        Self([pack(spokes).to_le_bytes(), pack(rims).to_le_bytes()])
    }

    /// One load for four places takes more instructions, but pays where loads are what is scarce.
    #[inline(always)]
    pub fn places(&self, side: usize, in_one_load: bool) -> [Place; 4] {
        let (bytes, all) = (self.0[side].as_chunks().0, u64::from_le_bytes(self.0[side]));
        std::array::from_fn(|n| {
            if in_one_load { (all >> (16 * n)) as Place } else { Place::from_le_bytes(bytes[n]) }
        })
    }
}

/// A first neighbour, and which of the quads are its second ones.
pub struct Fan {
    pub offset: usize,
    pub quads: Range<usize>,
}

/// The wedges whose rim is between one pair of layers.
#[derive(Default)]
pub struct Wedges {
    pub fans: Vec<Fan>,
    quads: Vec<Quad>,
    /// What they were listed for. The next tile or threshold often has the same.
    made_for: (usize, Vec<bool>),
}

/// The wedges of each pair of layers, given the offsets at which its planes have edges.
pub fn list<'a>(
    neighbourhood: &Neighbourhood,
    pairs: &[(&LayerPair, Vec<bool>)],
    lists: &'a mut Vec<Wedges>,
) -> &'a [Wedges] {
    let mut spokes = vec![vec![false; neighbourhood.offsets.len()]; neighbourhood.layers];
    for (pair, linked) in pairs {
        spokes[pair.high].iter_mut().zip(linked).for_each(|(reached, now)| *reached |= now);
        spokes[pair.low].iter_mut().rev().zip(linked).for_each(|(reached, now)| *reached |= now);
    }
    lists.resize_with(pairs.len(), Wedges::default);
    for (wedges, (pair, linked)) in lists.iter_mut().zip(pairs) {
        wedges.fill(neighbourhood, pair, [&spokes[pair.low], &spokes[pair.high], linked]);
    }
    lists
}

impl Wedges {
    #[inline(always)]
    pub fn quads(&self, fan: &Fan) -> &[Quad] {
        &self.quads[fan.quads.clone()]
    }

    /// Lists the wedges of those offsets at which there are first spokes, second spokes and rims.
    fn fill(
        &mut self,
        neighbourhood: &Neighbourhood,
        pair: &LayerPair,
        [firsts, seconds, rims]: [&[bool]; 3],
    ) {
        let wanted = (pair.first, [firsts, seconds, rims].concat());
        if self.made_for == wanted {
            return;
        }
        self.made_for = wanted;
        let Neighbourhood { offsets, rows, .. } = neighbourhood;
        let (reach, first) = (neighbourhood.reach() as isize, pair.first);
        let [mut to_seconds, mut to_rims] = [(); 2].map(|()| vec![0; offsets.len() + 4]);
        self.fans.clear();
        self.quads.clear();
        for (offset, from) in offsets.iter().enumerate().filter(|&(offset, _)| firsts[offset]) {
            let (start, mut count) = (self.quads.len(), 0);
            for dy in from.dy.max(0) - reach..=from.dy.min(0) + reach {
                // The part of this row that is within the radius of both the vertex and `from`.
                let (to, rim) =
                    (rows[(dy + reach) as usize], rows[(dy - from.dy + reach) as usize]);
                let stored = pair.first as isize - rim.middle;
                let left = (-to.reach).max(from.dx + stored.max(-rim.reach));
                for dx in left..=to.reach.min(from.dx + rim.reach) {
                    let (second, rim) =
                        ((to.middle + dx) as usize, (rim.middle + dx - from.dx) as usize);
                    (to_seconds[count], to_rims[count]) = (place(second), place(rim - first));
                    count += usize::from(seconds[second] & rims[rim]);
                }
            }
            // A star ends with an empty word, which pads the last quad.
            to_seconds[count..][..3].fill(place(offsets.len()));
            let quads = to_seconds[..count + 3].as_chunks().0.iter().zip(to_rims.as_chunks().0);
            self.quads.extend(quads.map(Quad::new));
            if count > 0 {
                self.fans.push(Fan { offset, quads: start..self.quads.len() });
            }
        }
    }
}
