//! A vector of features at each cell of a grid, read in place.

use std::borrow::Cow;
use std::ops::Range;

use super::MIDDLE;
use super::gaussian::Block;
use crate::filters::Plane;
use crate::filters::surface::Padded;

/// Cells are loaded in runs of this many along a row.
pub const RUN: usize = 8;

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

    /// Loads runs of cells less the `mean`. A run may reach past its row, into values of no use.
    #[inline(always)]
    pub fn load(&self, runs: &[(usize, usize)], mean: &[f32], block: &mut Block) {
        let values = &self.values[..];
        for (run, &(y, x)) in runs.iter().enumerate() {
            let start = y * self.stride + x;
            for ((lanes, &offset), &mean) in block.iter_mut().zip(&self.offsets).zip(mean) {
                let found = match values.get(start + offset..start + offset + RUN) {
                    Some(whole) => whole.try_into().expect("it has a run's length"),
                    None => last_run(&values[start + offset..]),
                };
                lanes.as_chunks_mut::<RUN>().0[run] = std::array::from_fn(|k| found[k] - mean);
            }
        }
    }
}

#[cold]
fn last_run(values: &[f32]) -> [f32; RUN] {
    std::array::from_fn(|lane| values[lane.min(values.len() - 1)])
}

/// All of `0..count`, or one number from each of `most` equal parts of it.
fn spread(count: usize, most: usize) -> impl Iterator<Item = usize> {
    let part = ((count.max(most) as u64) << 16) / most as u64;
    (0..count.min(most) as u64).map(move |index| {
        let scrambled = (index * index).wrapping_mul(0x9E37_79B9_7F4A_7C15) >> 48;
        ((index * part + ((scrambled * part) >> 16)) >> 16) as usize
    })
}
