//! Counts degrees with one comparison for each bound of each link.
//!
//! A link whose range holds 0 is an edge to any neighbour that is present, unless that is too
//! bright or too dark. Any other link is an edge to a neighbour that is past its near bound, unless
//! that is past the far bound too. So a degree is a sum of gains and losses, each of the form
//! "brighter (or darker) by more than a margin".

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::tile::PLACES_MULTIPLE;
use super::{ABSENT, Link, Tile};
use crate::lattice::Offset;
use crate::{Error, Result};

/// The vectors of degrees that stay in registers while a network's terms go by.
const UNROLL: usize = 4;

/// Finding each block's steepest difference pays when each offset is compared this many times.
const USES_TO_SURVEY: usize = 12;

/// Several networks on the same vertices, as for a series of thresholds.
pub struct Networks {
    networks: Vec<Network>,
    offsets: Vec<Offset>,
    /// Each offset once, if blocks are surveyed.
    surveyed: Range<usize>,
    most_links: usize,
}

/// Its ranges index `Networks::offsets`.
struct Network {
    /// The offsets whose links hold 0 here but not in the network before, and the reverse.
    joined: Range<usize>,
    parted: Range<usize>,
    gains: Vec<Term>,
    losses: Vec<Term>,
}

struct Term {
    test: Test,
    offsets: Range<usize>,
}

/// Ordered by margin, so that those which nothing in a block can pass come last.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Test {
    margin: u8,
    brighter: bool,
}

type Tests = BTreeMap<Test, Vec<Offset>>;

/// Memory that [`Networks::degrees`] reuses from tile to tile.
#[derive(Default)]
pub struct Scratch {
    neighbours: Vec<usize>,
    /// For each block, a bound on the difference across any of its links.
    steepest: Vec<u8>,
    /// For each place, the neighbours present at the offsets whose links hold 0.
    base: Vec<i8>,
    degrees: Vec<u8>,
}

impl Networks {
    /// A network has each offset at most once.
    pub fn new(networks: &[Vec<Link>]) -> Result<Self> {
        let most_links = networks.iter().map(Vec::len).max().unwrap_or(0);
        if most_links >= ABSENT.into() {
            return Err(Error::Invalid(format!("a vertex must have under {ABSENT} neighbours")));
        }
        let mut compiled = Self { networks: vec![], offsets: vec![], surveyed: 0..0, most_links };
        let mut before = vec![];
        for links in networks {
            let (holding_zero, gains, losses) = split(links);
            let network = Network {
                joined: compiled.store(holding_zero.iter().filter(|o| !before.contains(*o))),
                parted: compiled.store(before.iter().filter(|o| !holding_zero.contains(o))),
                gains: compiled.terms(gains),
                losses: compiled.terms(losses),
            };
            compiled.networks.push(network);
            before = holding_zero;
        }
        let distinct: BTreeSet<_> = compiled.offsets.iter().copied().collect();
        if compiled.offsets.len() >= USES_TO_SURVEY * distinct.len() {
            compiled.surveyed = compiled.store(distinct.iter());
        }
        Ok(compiled)
    }

    pub fn count(&self) -> usize {
        self.networks.len()
    }

    /// The length of a degree histogram.
    pub fn bins(&self) -> usize {
        self.most_links + 1
    }

    /// How far a link leads, in rows or columns. A tile must be loaded with at least this.
    pub fn reach(&self) -> usize {
        let reaches = self.offsets.iter().map(|offset| offset.dy.abs().max(offset.dx.abs()));
        reaches.max().unwrap_or(0) as usize
    }

    /// Gives `each` the number of every network in turn, and the degree at each of the tile's
    /// places, or [`ABSENT`], counting the edges from one layer to another (or the same).
    pub fn degrees(
        &self,
        simd: Level,
        tile: &Tile,
        (source, target): (usize, usize),
        scratch: &mut Scratch,
        mut each: impl FnMut(usize, &[u8]),
    ) {
        scratch.neighbours.clear();
        scratch.neighbours.extend(self.offsets.iter().map(|&offset| tile.neighbour(offset)));
        scratch.base.clear();
        scratch.base.resize(tile.absent.len(), 0);
        scratch.degrees.resize(tile.absent.len(), 0);
        self.survey(simd, tile, (source, target), scratch);
        for (index, network) in self.networks.iter().enumerate() {
            network.count(simd, tile, (source, target), scratch);
            each(index, &scratch.degrees);
        }
    }

    fn survey(&self, level: Level, tile: &Tile, layers: (usize, usize), scratch: &mut Scratch) {
        let (neighbours, steepest) =
            (&scratch.neighbours[self.surveyed.clone()], &mut scratch.steepest);
        steepest.clear();
        if !neighbours.is_empty() {
            dispatch!(level, simd => survey(simd, neighbours, tile, layers, steepest));
        }
    }

    fn store<'a>(&mut self, offsets: impl Iterator<Item = &'a Offset>) -> Range<usize> {
        let start = self.offsets.len();
        self.offsets.extend(offsets);
        start..self.offsets.len()
    }

    fn terms(&mut self, tests: Tests) -> Vec<Term> {
        let term = |(test, at): (Test, Vec<Offset>)| Term { test, offsets: self.store(at.iter()) };
        tests.into_iter().map(term).collect()
    }
}

/// The offsets whose links hold 0, the gains and the losses.
fn split(links: &[Link]) -> (Vec<Offset>, Tests, Tests) {
    let (mut holding_zero, mut gains, mut losses) = (vec![], Tests::new(), Tests::new());
    for Link { offset, differences } in links.iter().filter(|link| !link.differences.is_empty()) {
        let (low, high) = (*differences.start(), *differences.end());
        let add = |tests: &mut Tests, brighter, margin: i16| {
            if let Ok(margin @ ..u8::MAX) = u8::try_from(margin) {
                tests.entry(Test { margin, brighter }).or_default().push(*offset);
            }
        };
        if differences.contains(&0) {
            holding_zero.push(*offset);
        }
        add(&mut gains, true, low.saturating_sub(1));
        add(&mut losses, true, high);
        add(&mut gains, false, !high);
        add(&mut losses, false, low.saturating_neg());
    }
    (holding_zero, gains, losses)
}

impl Network {
    fn count(&self, level: Level, tile: &Tile, layers: (usize, usize), scratch: &mut Scratch) {
        dispatch!(level, simd => count(simd, self, tile, layers, scratch));
    }
}

#[simd]
fn survey<S: Simd>(
    simd: S,
    neighbours: &[usize],
    tile: &Tile,
    (source, target): (usize, usize),
    steepest: &mut Vec<u8>,
) {
    let (sources, targets) = (tile.layers[source].planes(), tile.layers[target].planes());
    for place in (0..tile.absent.len()).step_by(UNROLL * S::i8s::LEN) {
        let mut most = S::u8s::splat(simd, 0);
        for (sources, targets) in sources.into_iter().zip(targets) {
            let levels = load(simd, sources, tile.origin + place);
            let mut lowest = levels;
            for &neighbour in neighbours {
                let around = load(simd, targets, neighbour + place);
                for i in 0..UNROLL {
                    lowest[i] = lowest[i].min(around[i]);
                }
            }
            let absent = load(simd, &tile.absent, place);
            for i in 0..UNROLL {
                most = most.max(((levels[i] - lowest[i]) & !absent[i]).cast_unsigned());
            }
        }
        steepest.push(most.reduce_max());
    }
}

/// A comparison that holds is −1 in its lane, as is a pixel that is present.
#[simd]
fn count<S: Simd>(
    simd: S,
    network: &Network,
    tile: &Tile,
    (source, target): (usize, usize),
    scratch: &mut Scratch,
) {
    let Scratch { neighbours, steepest, base, degrees } = scratch;
    for &neighbour in &neighbours[network.joined.clone()] {
        let pairs = base.iter_mut().zip(&tile.present[neighbour..]);
        pairs.for_each(|(count, &present)| *count = count.wrapping_sub(present));
    }
    for &neighbour in &neighbours[network.parted.clone()] {
        let pairs = base.iter_mut().zip(&tile.present[neighbour..]);
        pairs.for_each(|(count, &present)| *count = count.wrapping_add(present));
    }

    let (sources, targets) = (tile.layers[source].planes(), tile.layers[target].planes());
    const { assert!(PLACES_MULTIPLE.is_multiple_of(UNROLL * S::i8s::LEN)) };
    for (block, out) in degrees.chunks_exact_mut(UNROLL * S::i8s::LEN).enumerate() {
        let place = block * UNROLL * S::i8s::LEN;
        let steepest = steepest.get(block).copied().unwrap_or(u8::MAX);
        let mut sums = load(simd, base, place);
        for (terms, is_gain) in [(&network.gains, true), (&network.losses, false)] {
            let mut holding = [S::i8s::splat(simd, 0); UNROLL];
            for Term { test, offsets } in terms {
                if test.margin >= steepest {
                    break;
                }
                let plane = usize::from(test.brighter);
                // A margin can exceed a signed byte; its halves cannot.
                let half = S::i8s::splat(simd, (test.margin / 2) as i8);
                let rest = S::i8s::splat(simd, (test.margin - test.margin / 2) as i8);
                let mut pivots = load(simd, sources[plane], tile.origin + place);
                for pivot in &mut pivots {
                    *pivot = pivot.saturating_sub(half).saturating_sub(rest);
                }
                for &neighbour in &neighbours[offsets.clone()] {
                    let levels = load(simd, targets[plane], neighbour + place);
                    for i in 0..UNROLL {
                        holding[i] -= pivots[i].simd_gt(levels[i]).to_vector();
                    }
                }
            }
            for i in 0..UNROLL {
                sums[i] = if is_gain { sums[i] + holding[i] } else { sums[i] - holding[i] };
            }
        }
        let absent = load(simd, &tile.absent, place);
        for (i, out) in out.chunks_exact_mut(S::i8s::LEN).enumerate() {
            (sums[i] | absent[i]).cast_unsigned().store_slice(out);
        }
    }
}

#[inline(always)]
fn load<S: Simd>(simd: S, plane: &[i8], start: usize) -> [S::i8s; UNROLL] {
    let mut vectors = [S::i8s::splat(simd, 0); UNROLL];
    let levels = &plane[start..start + UNROLL * S::i8s::LEN];
    for (vector, levels) in vectors.iter_mut().zip(levels.chunks_exact(S::i8s::LEN)) {
        *vector = S::i8s::from_slice(simd, levels);
    }
    vectors
}
