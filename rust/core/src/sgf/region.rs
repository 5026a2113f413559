//! A growing region: enough of it to find its centroid, and the pixel farthest from that.

use std::f64::consts::PI;

use fearless_simd::{f64x4, prelude::*};

const ROWS: usize = 4;

/// The farthest pixel from any point is the first or the last of its row. The first is kept
/// negated, so that both grow by `max`, and a row without pixels is infinitely near.
#[derive(Clone, Copy)]
#[repr(align(64))]
struct Ends {
    first: [f64; ROWS],
    last: [f64; ROWS],
}

const NO_ENDS: Ends = Ends { first: [f64::NEG_INFINITY; ROWS], last: [f64::NEG_INFINITY; ROWS] };

#[derive(Clone, Copy)]
pub struct Extent {
    pub area: u64,
    sum_y: u64,
    sum_x: u64,
    /// The range of `ends` that is in use.
    top: usize,
    bottom: usize,
}

const NO_EXTENT: Extent = Extent { area: 0, sum_y: 0, sum_x: 0, top: usize::MAX, bottom: 0 };

pub struct Region {
    pub extent: Extent,
    ends: Vec<Ends>,
}

impl Region {
    pub fn empty(height: usize) -> Self {
        Self { extent: NO_EXTENT, ends: vec![NO_ENDS; height.div_ceil(ROWS)] }
    }

    #[inline(always)]
    pub fn add(&mut self, y: u32, x: u32) {
        let (extent, block, row) = (&mut self.extent, y as usize / ROWS, y as usize % ROWS);
        extent.area += 1;
        extent.sum_y += u64::from(y);
        extent.sum_x += u64::from(x);
        extent.top = extent.top.min(block);
        extent.bottom = extent.bottom.max(block + 1);
        let ends = &mut self.ends[block];
        for (end, x) in [(&mut ends.first[row], -f64::from(x)), (&mut ends.last[row], x.into())] {
            *end = if *end > x { *end } else { x };
        }
    }

    /// Takes the pixels of `other`, which has some, and leaves it empty.
    #[inline(always)]
    pub fn absorb<S: Simd>(&mut self, simd: S, other: &mut Self) {
        let (extent, taken) = (&mut self.extent, std::mem::replace(&mut other.extent, NO_EXTENT));
        extent.area += taken.area;
        extent.sum_y += taken.sum_y;
        extent.sum_x += taken.sum_x;
        extent.top = extent.top.min(taken.top);
        extent.bottom = extent.bottom.max(taken.bottom);
        let blocks = taken.top..taken.bottom;
        for (own, given) in self.ends[blocks.clone()].iter_mut().zip(&mut other.ends[blocks]) {
            f64x4::load_array(simd, own.first).max(given.first).store_array(&mut own.first);
            f64x4::load_array(simd, own.last).max(given.last).store_array(&mut own.last);
            *given = NO_ENDS;
        }
    }

    /// Empties a region that has pixels.
    pub fn clear(&mut self) {
        self.ends[self.extent.top..self.extent.bottom].fill(NO_ENDS);
        self.extent = NO_EXTENT;
    }

    /// Area times irregularity, of a region that has pixels.
    #[inline(always)]
    pub fn weighted_irregularity<S: Simd>(&self, simd: S) -> f64 {
        let Extent { area, sum_y, sum_x, top, bottom } = self.extent;
        // Signed integers convert to floats in one instruction.
        let area = area as i64 as f64;
        let (y, x) = (sum_y as i64 as f64 / area, sum_x as i64 as f64 / area);
        let mut dy = f64x4::from_fn(simd, |row| row as f64) + ((top * ROWS) as i64 as f64 - y);
        let zero = f64x4::splat(simd, 0.0);
        let mut farthest = zero;
        for ends in &self.ends[top..bottom] {
            let (first, last) =
                (f64x4::load_array(simd, ends.first), f64x4::load_array(simd, ends.last));
            let dx = (first + x).max(last - x);
            farthest = farthest.max(dx.simd_ge(zero).select(dx * dx + dy * dy, zero));
            dy += ROWS as f64;
        }
        area.sqrt() * (1.0 + (PI * farthest.reduce_max()).sqrt()) - area
    }
}
