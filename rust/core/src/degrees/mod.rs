//! Degrees in networks on the pixel lattice, where an edge is a bound on a difference of levels.
//!
//! A descriptor states its networks as lists of [`Link`]s and compiles them into [`Networks`].
//! Those count the degrees of a [`Tile`], or the degree histograms of a whole image. A network
//! stops at the image's border, and a masked pixel has no vertex.

mod count;
mod networks;
mod tally;
mod tile;
mod whole;

use std::ops::RangeInclusive;

pub use count::Scratch;
pub use networks::Networks;
pub use tally::{BINS_A_PASS, matches, tally};
pub use tile::Tile;

use crate::lattice::{Offset, disc};
use crate::{Error, Result};

/// Stands, among degrees, for a place that has no vertex. Every degree is smaller.
pub const ABSENT: u8 = u8::MAX;

/// The largest radius whose disc has fewer than [`ABSENT`] offsets.
pub const MAX_RADIUS: f64 = 9.0;

/// A vertex of the source layer has an edge to the target layer's vertex at `offset` when the
/// target's level minus the source's lies in `differences`.
#[derive(Debug, Clone)]
pub struct Link {
    pub offset: Offset,
    pub differences: RangeInclusive<i16>,
}

/// The offsets within a radius that degrees can be counted for, the centre among them.
pub fn neighbourhood(radius: f64) -> Result<Vec<Offset>> {
    if !(1.0..=MAX_RADIUS).contains(&radius) {
        return Err(Error::Invalid(format!("the radius must be from 1 to {MAX_RADIUS}")));
    }
    Ok(disc(radius))
}

/// The largest difference of levels that passes a test which all smaller ones pass too, or −256.
/// It turns a test on real weights into an integer bound without rounding it differently.
pub fn largest_difference(passes: impl Fn(f64) -> bool) -> i16 {
    let larger = |found: i16, bit: i32| found + (1 << bit);
    (0..9).rev().fold(-256, |found, bit| match larger(found, bit) {
        candidate if passes(candidate.into()) => candidate,
        _ => found,
    })
}

#[cfg(test)]
mod oracle;
