//! A vector of features at each cell of a grid, read in place.

use std::borrow::Cow;
use std::ops::Range;

use fearless_simd::f32x8;
use fearless_simd::prelude::*;

use super::MIDDLE;
use super::gaussian::{Block, LANES};
use crate::filters::Plane;
use crate::filters::surface::Padded;

/// Cells are loaded in runs of this many along a row.
pub const RUN: usize = 8;

/// Up to `RUN` cells of a row.
pub struct Run {
    start: usize,
    /// The first one's `y * width + x`.
    pub cell: usize,
    pub length: usize,
}

/// Rows and columns.
pub type Zone = (Range<usize>, Range<usize>);

/// Feature k of cell (y, x) is `values[offsets[k] + y * stride + x]`.
pub struct Grid<'a> {
    pub height: usize,
    pub width: usize,
    values: Cow<'a, [f32]>,
    offsets: Vec<usize>,
    stride: usize,
    border: usize,
    valid: Option<&'a [bool]>,
}

impl<'a> Grid<'a> {
    /// A cell's features are its values in `planes`, and those of the cells up to `neighbours`
    /// away, mirrored at the borders. The outer zones are `border` cells wide, or a quarter of the
    /// grid if that is less. Only `valid` cells are sampled.
    pub fn new(
        planes: &'a [f32],
        (height, width): (usize, usize),
        neighbours: usize,
        border: usize,
        valid: Option<&'a [bool]>,
    ) -> Self {
        let (stride, side) = (width + 2 * neighbours, 2 * neighbours + 1);
        let padded = |plane| Padded::new(Plane::new(plane, width), neighbours).values;
        let values = match neighbours {
            0 => Cow::Borrowed(planes),
            _ if planes.len() == height * width => Cow::Owned(padded(planes)),
            _ => Cow::Owned(Vec::from_iter(planes.chunks(height * width).map(padded)).concat()),
        };
        let square = |start| (0..side * side).map(move |k| start + k / side * stride + k % side);
        let starts = (0..values.len()).step_by(stride * (height + 2 * neighbours));
        let offsets = starts.flat_map(square).collect();
        Self { height, width, values, offsets, stride, border, valid }
    }

    pub fn features(&self) -> usize {
        self.offsets.len()
    }

    /// One feature's values, indexed by the numbers that `scatter` gives.
    #[inline(always)]
    pub fn feature(&self, index: usize) -> &[f32] {
        &self.values[self.offsets[index]..]
    }

    pub fn zone(&self, zone: usize) -> Zone {
        let third = |length: usize, part: usize| {
            let border = self.border.min(length / 4);
            let ends = [0, border, length - border, length];
            ends[part]..ends[part + 1]
        };
        (third(self.height, zone / 3), third(self.width, zone % 3))
    }

    /// Cells of the middle zone, or of the whole grid if the mask leaves the middle none.
    pub fn middle(&self, most: usize) -> Vec<usize> {
        let cells = self.scatter(self.zone(MIDDLE), most);
        if cells.is_empty() { self.scatter((0..self.height, 0..self.width), most) } else { cells }
    }

    /// A zone's valid cells, or `most` of them. Those are spread evenly but at no fixed spacing,
    /// which could fall in step with a weave.
    pub fn scatter(&self, (rows, columns): Zone, most: usize) -> Vec<usize> {
        let count = rows.len() * columns.len();
        let cell = |index: usize| {
            let (index, width) = (index as u32, columns.len() as u32);
            (rows.start + (index / width) as usize, columns.start + (index % width) as usize)
        };
        let number = |(y, x)| y * self.stride + x;
        let Some(valid) = self.valid else {
            return spread(count, most).map(cell).map(number).collect();
        };
        let kept = Vec::from_iter((0..count).map(cell).filter(|(y, x)| valid[y * self.width + x]));
        spread(kept.len(), most).map(|index| number(kept[index])).collect()
    }

    pub fn runs(&self, zone: usize) -> Vec<Run> {
        let (rows, columns) = self.zone(zone);
        let mut runs = Vec::with_capacity(rows.len() * columns.len().div_ceil(RUN));
        for y in rows {
            runs.extend(columns.clone().step_by(RUN).map(|x| Run {
                start: y * self.stride + x,
                cell: y * self.width + x,
                length: RUN.min(columns.end - x),
            }));
        }
        runs
    }

    /// Loads runs of cells less the `mean`. A run may reach past its row, into values of no use.
    #[inline(always)]
    pub fn load<S: Simd>(&self, simd: S, runs: &[Run], mean: &[f32], block: &mut Block) {
        let starts: [_; LANES / RUN] = std::array::from_fn(|k| runs[k.min(runs.len() - 1)].start);
        let (first, last) = (starts[0], starts[LANES / RUN - 1]);
        let is_one_run = starts.windows(2).all(|pair| pair[1] - pair[0] == RUN);
        for ((lanes, &offset), &mean) in block.iter_mut().zip(&self.offsets).zip(mean) {
            let (values, lanes) = (&self.values[offset..], lanes.as_chunks_mut::<RUN>().0);
            let centred = |run: &[f32]| f32x8::from_slice(simd, run) - mean;
            if last + RUN > values.len() {
                load_at_end(values, &starts, mean, lanes);
            } else if is_one_run {
                for (lanes, run) in lanes.iter_mut().zip(values[first..][..LANES].chunks_exact(RUN))
                {
                    centred(run).store_slice(lanes);
                }
            } else {
                for (lanes, &start) in lanes.iter_mut().zip(&starts) {
                    centred(&values[start..start + RUN]).store_slice(lanes);
                }
            }
        }
    }
}

#[cold]
fn load_at_end(values: &[f32], starts: &[usize], mean: f32, lanes: &mut [[f32; RUN]]) {
    for (lanes, start) in lanes.iter_mut().zip(starts) {
        *lanes = std::array::from_fn(|lane| values[(start + lane).min(values.len() - 1)] - mean);
    }
}

/// All of `0..count`, or one number from each of `most` equal parts of it.
fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let part = ((count.max(most) as u64) << 16) / most as u64;
    (0..count.min(most) as u64).map(move |index| {
        let scrambled = (index * index).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48;
        ((index * part + ((scrambled * part) >> 16)) >> 16) as usize
    })
}
