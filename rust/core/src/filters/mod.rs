//! Filters over planes of `f32`, of which filter banks are built.
//!
//! A plane is mirrored at its borders (`c b a | a b c`). An output value is one fixed sequence of
//! multiplications and additions, so neither the SIMD level nor its place in a tile changes a bit.
//! The exception is [`project`], whose last bits depend on the processor. `oracle.rs` has the
//! readable definitions.

mod energy;
pub mod octave;
#[cfg(test)]
pub(crate) mod oracle;
mod product;
mod pyramid;
mod separable;
pub mod surface;

pub use energy::{mask_energies, power_sums};
pub use product::project;
pub use pyramid::{enlarge, halve};
pub use separable::{gaussian_taps, separable, weighted_sum};

/// A borrowed plane of at least one value, indexed by `y * width + x`.
#[derive(Debug, Clone, Copy)]
pub struct Plane<'a> {
    pub height: usize,
    pub width: usize,
    pub values: &'a [f32],
}

impl<'a> Plane<'a> {
    pub fn new(values: &'a [f32], width: usize) -> Self {
        Self { height: values.len() / width, width, values }
    }

    /// A row, which may lie above or below the plane.
    #[inline(always)]
    pub fn row(&self, y: isize) -> &'a [f32] {
        &self.values[mirror(y, self.height) * self.width..][..self.width]
    }
}

/// The index in `0..length` that any index is a mirror image of.
#[inline(always)]
pub fn mirror(index: isize, length: usize) -> usize {
    if (index as usize) < length {
        return index as usize;
    }
    let folded = index.rem_euclid(2 * length as isize) as usize;
    folded.min(2 * length - 1 - folded)
}

/// Mirrors the `width` values that start at `left` into the rest of `row`.
#[inline(always)]
pub fn mirror_margins(row: &mut [f32], left: usize, width: usize) {
    for index in (0..left).chain(left + width..row.len()) {
        row[index] = row[left + mirror(index as isize - left as isize, width)];
    }
}
