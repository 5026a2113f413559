//! Pixels laid out so that an offset on the lattice is one step along a flat array.

use std::ops::Range;

use fearless_simd::{Level, dispatch, prelude::*, u8x16};
use fearless_simd_macros::simd;

use crate::lattice::Offset;
use crate::{Image, tiles};

/// A tile has a multiple of this many places, so that no vector loop needs a tail.
pub(super) const BLOCK: usize = 256;

/// A layer as two planes. A missing pixel is the highest level in both, so it is
/// never below another, and borders and masks cost the comparisons nothing.
#[derive(Default, Clone)]
pub(super) struct Layer {
    pub upright: Vec<u8>,
    pub inverted: Vec<u8>,
}

impl Layer {
    /// The plane in which a lower level is brighter, or else the one in which it is darker.
    #[inline(always)]
    pub fn plane(&self, brighter: bool) -> &[u8] {
        if brighter { &self.inverted } else { &self.upright }
    }
}

/// A region of an image, or several windows interleaved. Its rows follow each other with gutters
/// between them, and margins before and after. Loading again reuses the memory.
#[derive(Default)]
pub struct Tile {
    pub(super) layers: Vec<Layer>,
    /// 255 where a plane has a pixel, else 0.
    pub(super) present: Vec<u8>,
    /// For each place, 255 if it has no vertex, else 0.
    pub(super) absent: Vec<u8>,
    /// The index, in a plane, of place 0.
    pub(super) origin: usize,
    row_step: usize,
    column_step: usize,
}

impl Tile {
    /// Takes a region's pixels as vertices, whose neighbours may lie up to `reach` outside it.
    pub fn load_region(&mut self, image: Image, region: &tiles::Tile, reach: usize) {
        let (top, height) = (region.rows.start, region.rows.len());
        let (left, width) = (region.columns.start, region.columns.len());
        let gutter = if width == image.width { reach } else { 2 * reach };
        self.clear(image.layers, height, width + gutter, 1, reach);
        let columns = left.saturating_sub(reach)..image.width.min(left + width + reach);
        for y in top.saturating_sub(reach)..image.height.min(top + height + reach) {
            let start = self.origin + y * self.row_step + columns.start - self.place(top, left);
            let pixels = &image.row(y)[columns.start * image.layers..columns.end * image.layers];
            for (index, layer) in self.layers.iter_mut().enumerate() {
                let levels = &mut layer.upright[start..][..columns.len()];
                if image.layers == 1 {
                    levels.copy_from_slice(pixels);
                } else {
                    let pairs = levels.iter_mut().zip(pixels.chunks_exact(image.layers));
                    pairs.for_each(|(to, from)| *to = from[index]);
                }
            }
            let present = &mut self.present[start..][..columns.len()];
            match image.valid_row(y).map(|valid| &valid[columns.clone()]) {
                Some(valid) => {
                    present.iter_mut().zip(valid).for_each(|(to, &v)| *to = u8::MAX * u8::from(v))
                }
                None => present.fill(u8::MAX),
            }
        }
        self.finish(height, width);
    }

    /// Takes square windows, each a network of its own. `corners` are their first pixels, as
    /// `y * image.width + x`. A pixel of window `i` comes `i` places after that of window 0.
    pub fn load_windows(
        &mut self,
        level: Level,
        image: Image,
        corners: &[usize],
        side: usize,
        reach: usize,
    ) {
        self.clear(image.layers, side, side + reach, corners.len(), reach);
        let (groups, rest) = corners.as_chunks();
        for (group, corners) in groups.iter().enumerate() {
            dispatch!(level, simd => interleave(simd, image, corners, side, group * GROUP, self));
        }
        for (window, corner) in (groups.len() * GROUP..).zip(rest) {
            for y in 0..side {
                let start = self.origin + self.place(y, 0) + window;
                let row = &image.pixels[(corner + y * image.width) * image.layers..];
                for (index, layer) in self.layers.iter_mut().enumerate() {
                    for x in 0..side {
                        layer.upright[start + x * corners.len()] = row[x * image.layers + index];
                    }
                }
            }
        }
        for y in 0..side {
            let row = self.row(y, side);
            let present = &mut self.present[self.origin..][row];
            let Some(valid) = image.valid else {
                present.fill(u8::MAX);
                continue;
            };
            for (x, present) in present.chunks_exact_mut(corners.len()).enumerate() {
                let valid = &valid[y * image.width + x..];
                present
                    .iter_mut()
                    .zip(corners)
                    .for_each(|(to, &at)| *to = u8::MAX * u8::from(valid[at]));
            }
        }
        self.finish(side, side);
    }

    /// Where, among the tile's degrees, the vertex at a row and column stands.
    pub fn place(&self, y: usize, x: usize) -> usize {
        y * self.row_step + x * self.column_step
    }

    /// The places of the first `width` columns of a row.
    pub fn row(&self, y: usize, width: usize) -> Range<usize> {
        self.place(y, 0)..self.place(y, width)
    }

    /// For each place, the absolute difference between the source layer there and the target layer
    /// at `offset`; 0 if either pixel is missing.
    pub fn differences(&self, (source, target): (usize, usize), offset: Offset, out: &mut Vec<u8>) {
        let neighbour = self.neighbour(offset);
        let sources = self.layers[source].upright[self.origin..].iter().zip(&self.absent);
        let targets =
            self.layers[target].upright[neighbour..].iter().zip(&self.present[neighbour..]);
        out.clear();
        out.extend(
            sources
                .zip(targets)
                .map(|((&from, &absent), (&to, &present))| from.abs_diff(to) & present & !absent),
        );
    }

    /// The index, in a plane, of place 0's neighbour.
    #[inline(always)]
    pub(super) fn neighbour(&self, Offset { dy, dx }: Offset) -> usize {
        let step = dy * self.row_step as isize + dx * self.column_step as isize;
        self.origin.wrapping_add_signed(step)
    }

    fn clear(&mut self, layers: usize, rows: usize, columns: usize, depth: usize, reach: usize) {
        (self.row_step, self.column_step) = (columns * depth, depth);
        self.origin = self.place(reach, reach);
        let places = self.place(rows, 0).next_multiple_of(BLOCK);
        let length = places + 2 * self.origin;
        self.absent.clear();
        self.absent.resize(places, u8::MAX);
        self.present.clear();
        self.present.resize(length, 0);
        self.layers.resize(layers, Layer::default());
        for layer in &mut self.layers {
            layer.upright.resize(length, 0);
            layer.inverted.resize(length, 0);
        }
    }

    /// Turns the raw levels in the upright planes into both planes, and marks the vertices.
    fn finish(&mut self, height: usize, width: usize) {
        for Layer { upright, inverted } in &mut self.layers {
            for ((upright, inverted), &present) in
                upright.iter_mut().zip(inverted).zip(&self.present)
            {
                *inverted = !(*upright & present);
                *upright |= !present;
            }
        }
        for y in 0..height {
            let row = self.row(y, width);
            let present = &self.present[self.origin + row.start..];
            self.absent[row].iter_mut().zip(present).for_each(|(to, &from)| *to = !from);
        }
    }
}

/// The windows that one transposition of 16 × 16 bytes interleaves.
const GROUP: usize = 16;

/// Copies a group of windows, the first of which is number `first`, into the upright planes.
#[simd]
fn interleave<S: Simd>(
    simd: S,
    image: Image,
    corners: &[usize; GROUP],
    side: usize,
    first: usize,
    tile: &mut Tile,
) {
    let length = side * image.layers;
    for y in 0..side {
        let (mut place, mut layer) = (tile.origin + tile.place(y, 0) + first, 0);
        for start in (0..length).step_by(GROUP) {
            let mut rows = [u8x16::splat(simd, 0); GROUP];
            for (row, corner) in rows.iter_mut().zip(corners) {
                let from = &image.pixels[(corner + y * image.width) * image.layers + start..];
                match from.get(..GROUP) {
                    Some(whole) => *row = u8x16::from_slice(simd, whole),
                    None => *row = u8x16::from_slice(simd, &padded(from)),
                }
            }
            let columns = shuffle(shuffle(shuffle(shuffle(rows))));
            for column in &columns[..GROUP.min(length - start)] {
                column.store_slice(&mut tile.layers[layer].upright[place..][..GROUP]);
                layer += 1;
                if layer == image.layers {
                    (place, layer) = (place + tile.column_step, 0);
                }
            }
        }
    }
}

/// A perfect shuffle of 256 bytes. Four of them make a transposition.
#[inline(always)]
fn shuffle<S: Simd>(rows: [u8x16<S>; GROUP]) -> [u8x16<S>; GROUP] {
    let mut shuffled = rows;
    for i in 0..GROUP / 2 {
        (shuffled[2 * i], shuffled[2 * i + 1]) = rows[i].interleave(rows[i + GROUP / 2]);
    }
    shuffled
}

#[cold]
fn padded(last: &[u8]) -> [u8; GROUP] {
    std::array::from_fn(|i| last.get(i).copied().unwrap_or(0))
}
