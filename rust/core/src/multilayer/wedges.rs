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

/// A first neighbour, and which of the quads are its second ones.
pub struct Fan {
    pub offset: usize,
    pub quads: Range<usize>,
}

/// The wedges whose rim is between one pair of layers.
#[derive(Default)]
pub struct Wedges {
    pub fans: Vec<Fan>,
    /// Second neighbours, as the places of the spoke and of the rim. Each fan has whole quads.
    seconds: Vec<[Place; 2]>,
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
    pub fn quads(&self, fan: &Fan) -> &[[[Place; 2]; 4]] {
        &self.seconds.as_chunks().0[fan.quads.clone()]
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
        let (reach, mut count) = (neighbourhood.reach() as isize, 0);
        self.fans.clear();
        for (offset, from) in offsets.iter().enumerate().filter(|&(offset, _)| firsts[offset]) {
            let start = count;
            self.seconds.resize(self.seconds.len().max(count + offsets.len() + 4), [0; 2]);
            let (room, first) = (&mut self.seconds[..], pair.first);
            for dy in from.dy.max(0) - reach..=from.dy.min(0) + reach {
                // The part of this row that is within the radius of both the vertex and `from`.
                let (to, rim) =
                    (rows[(dy + reach) as usize], rows[(dy - from.dy + reach) as usize]);
                let stored = pair.first as isize - rim.middle;
                let left = (-to.reach).max(from.dx + stored.max(-rim.reach));
                for dx in left..=to.reach.min(from.dx + rim.reach) {
                    let (second, rim) =
                        ((to.middle + dx) as usize, (rim.middle + dx - from.dx) as usize);
                    room[count] = [place(second), place(rim - first)];
                    count += usize::from(seconds[second] & rims[rim]);
                }
            }
            // A star ends with an empty word, which pads the last quad.
            self.seconds[count..][..3].fill([place(offsets.len()), 0]);
            count = count.next_multiple_of(4);
            if count > start {
                self.fans.push(Fan { offset, quads: start / 4..count / 4 });
            }
        }
    }
}
