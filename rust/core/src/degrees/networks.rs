//! Compiles links into comparisons.
//!
//! A link whose range holds 0 is an edge to any neighbour that is present, unless that is too
//! bright or too dark. Any other link is an edge to a neighbour that is past its near bound, unless
//! that is past the far bound too. So a degree is a sum of gains and losses, each of the form
//! "the neighbour is brighter (or darker) by more than a margin".

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use super::{ABSENT, Link};
use crate::lattice::Offset;
use crate::{Error, Result};

/// Several networks on the same vertices, as for a series of thresholds.
pub struct Networks {
    pub(super) networks: Vec<Network>,
    /// What the networks' terms compare, each once.
    pub(super) slopes: Vec<Slope>,
    /// The links of a lone network whose edges all lead to brighter vertices. It shares its slopes
    /// with no other, and is counted faster without storing them.
    pub(super) ascents: Option<Vec<Ascent>>,
    reach: usize,
    most_links: usize,
}

pub(super) struct Network {
    /// The offsets whose links hold 0 here but not in the network before, and the reverse.
    pub joined: Vec<Offset>,
    pub parted: Vec<Offset>,
    /// Both by rising margin, so that the terms which nothing in a block can pass come last.
    pub gains: Vec<Term>,
    pub losses: Vec<Term>,
}

/// How much brighter, or darker, a neighbour is; 0 if it is not, or is missing.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Slope {
    pub brighter: bool,
    pub offset: Offset,
}

/// Holds where a slope exceeds a margin.
pub(super) struct Term {
    /// Held as 127 minus its value, as are slopes: x86 compares only signed bytes, and can read
    /// only the smaller side from memory.
    pub margin: i8,
    pub slope: usize,
}

/// Holds where a neighbour is brighter by `least` or more, and by less than `least + span`.
pub(super) struct Ascent {
    pub offset: Offset,
    pub least: u8,
    pub span: u8,
}

impl Ascent {
    fn of(Link { offset, differences }: &Link) -> Option<Self> {
        let least = u8::try_from(*differences.start()).ok().filter(|&least| least > 0)?;
        let span = differences.end().clamp(&0, &255) + 1 - i16::from(least);
        Some(Self { offset: *offset, least, span: span.max(0) as u8 })
    }
}

impl Networks {
    /// A network has each offset at most once.
    pub fn new(networks: &[Vec<Link>]) -> Result<Self> {
        let most_links = networks.iter().map(Vec::len).max().unwrap_or(0);
        if most_links >= ABSENT.into() {
            return Err(Error::Invalid(format!("a vertex must have under {ABSENT} neighbours")));
        }
        let offsets = networks.iter().flatten().map(|link| link.offset);
        let reach = offsets.map(|Offset { dy, dx }| dy.abs().max(dx.abs())).max().unwrap_or(0);

        let (mut slopes, mut numbers) = (vec![], BTreeMap::new());
        let mut terms = |links: &[Link], margins: fn(i16, i16) -> [i16; 2]| {
            let mut terms = vec![];
            for Link { offset, differences } in links.iter().filter(|l| !l.differences.is_empty()) {
                let margins = margins(*differences.start(), *differences.end());
                for (brighter, margin) in [true, false].into_iter().zip(margins) {
                    if (0..255).contains(&margin) {
                        let slope = Slope { brighter, offset: *offset };
                        let slope = *numbers.entry(slope).or_insert_with(|| {
                            slopes.push(slope);
                            slopes.len() - 1
                        });
                        terms.push(Term { margin: (127 - margin) as i8, slope });
                    }
                }
            }
            terms.sort_by_key(|term| Reverse(term.margin));
            terms
        };
        let mut before = BTreeSet::new();
        let compile = |links: &Vec<Link>| {
            let holding_zero = links.iter().filter(|link| link.differences.contains(&0));
            let now: BTreeSet<_> = holding_zero.map(|link| link.offset).collect();
            let network = Network {
                joined: now.difference(&before).copied().collect(),
                parted: before.difference(&now).copied().collect(),
                gains: terms(links, |low, high| [low.saturating_sub(1), -1 - high]),
                losses: terms(links, |low, high| [high, low.saturating_neg()]),
            };
            before = now;
            network
        };
        let ascents = match networks {
            [links] => links.iter().filter(|l| !l.differences.is_empty()).map(Ascent::of).collect(),
            _ => None,
        };
        let networks = networks.iter().map(compile).collect();
        Ok(Self { networks, slopes, ascents, reach: reach as usize, most_links })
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
        self.reach
    }
}
