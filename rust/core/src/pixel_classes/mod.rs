//! Classifying every pixel from features that lie on the levels of a pyramid.
//!
//! A coarse feature reaches a pixel by doubling its plane again and again, bilinearly. As in
//! [`crate::filters`], neither the SIMD level, the threads nor a pixel's place in a tile changes a
//! bit. `oracle.rs` has the readable definitions.

mod guided;
mod network;
#[cfg(test)]
mod oracle;
mod regions;
mod sample;

pub use guided::{CELL, guided, winners};
pub use network::{Network, probabilities};
pub use regions::{Measures, Regions};
pub use sample::sample;

/// Features × ⌈height / 2^level⌉ × ⌈width / 2^level⌉.
#[derive(Debug, Clone, Copy)]
pub struct Maps<'a> {
    pub level: usize,
    pub values: &'a [f32],
}

/// The features of an image, in the order of the network's inputs.
pub struct Features<'a> {
    pub height: usize,
    pub width: usize,
    pub maps: Vec<Maps<'a>>,
}

impl<'a> Features<'a> {
    pub fn shape(&self, level: usize) -> (usize, usize) {
        (self.height.div_ceil(1 << level), self.width.div_ceil(1 << level))
    }

    /// Each feature's level and values.
    pub fn planes(&self) -> impl Iterator<Item = (usize, &'a [f32])> {
        self.maps.iter().flat_map(|maps| {
            let (height, width) = self.shape(maps.level);
            maps.values.chunks_exact(height * width).map(|plane| (maps.level, plane))
        })
    }

    fn levels(&self) -> usize {
        self.maps.iter().map(|maps| maps.level + 1).max().unwrap_or(1)
    }
}

/// The weights of the two coarse values that a fine one lies between.
const NEAR: f32 = 0.75;
const FAR: f32 = 0.25;

/// The nearer and the farther of those, on a coarse axis of this `length`.
#[inline(always)]
fn parents(index: usize, length: usize) -> (usize, usize) {
    let near = index / 2;
    (near, if index % 2 == 1 { (near + 1).min(length - 1) } else { near.saturating_sub(1) })
}
