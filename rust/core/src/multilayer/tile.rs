//! Cuts an image into tiles, and lays each out as one line.
//!
//! A tile's rows follow one another, with any margins, so a step in any direction is a fixed
//! distance along the line. The line is cut into eight bands, one for each bit of a byte.

use std::ops::Range;

use super::network::Neighbourhood;
use super::sliced::{BANDS, BYTES, HALF, LANES};
use crate::Image;
use crate::lattice::Offset;
use crate::tiles::{self, Tiles};

/// Heights and widths, the best first: margins cost a small tile more.
const SIZES: [(usize, usize); 4] = [(128, 256), (128, 128), (64, 64), (32, 32)];
/// What the edges of a tile may take, unless it is of the smallest size.
const EDGE_BYTES: usize = 48 << 20;

pub struct Tiling {
    pub tiles: Tiles,
    reach: usize,
    /// From one row to the next.
    pub pitch: usize,
    /// The length of a band, in whole words.
    pub band: usize,
    /// No neighbour is further along the line. It ends in the middle of a slab, so that steps to
    /// either side tend to stay in that slab.
    pub halo: usize,
}

impl Tiling {
    pub fn new(image: Image, neighbourhood: &Neighbourhood) -> Self {
        let reach = neighbourhood.reach();
        let of_size = |(tallest, widest): (usize, usize)| {
            let (down, across) = (image.height.div_ceil(tallest), image.width.div_ceil(widest));
            let (height, width) = (image.height.div_ceil(down), image.width.div_ceil(across));
            let pitch = if across == 1 { width } else { width + 2 * reach };
            let band = (height * pitch).next_multiple_of(LANES) / BANDS;
            let halo = (reach * pitch + reach).next_multiple_of(HALF) + HALF / 2;
            let whole = tiles::Tile { rows: 0..image.height, columns: 0..image.width };
            Self { tiles: Tiles { whole, height, width }, reach, pitch, band, halo }
        };
        // Slabs overlap, so they hold each plane twice.
        let copies = neighbourhood.layers * neighbourhood.most();
        let fits = |tiling: &Self| copies * tiling.plane() <= EDGE_BYTES;
        SIZES.into_iter().map(of_size).find(fits).unwrap_or_else(|| of_size(SIZES[SIZES.len() - 1]))
    }

    /// A band with a halo at each end, in whole words.
    pub fn plane(&self) -> usize {
        (self.band + 2 * self.halo).next_multiple_of(BYTES)
    }

    /// How far along the line an offset leads, plus the halo, which makes it positive.
    pub fn step(&self, offset: Offset) -> usize {
        self.halo.wrapping_add_signed(offset.dy * self.pitch as isize + offset.dx)
    }

    /// All the bands, with two halos at each end: one for neighbours, one for theirs.
    pub fn line(&self) -> usize {
        (BANDS - 1) * self.band + self.plane() + 2 * self.halo
    }

    /// For each sideways step from `-reach` up, a plane of the places from which it does not wrap
    /// round to another row. Only rows without margins need that.
    pub fn sideways(&self) -> Vec<Vec<u8>> {
        let mut planes = vec![vec![u8::MAX; self.plane()]; 2 * self.reach + 1];
        if self.pitch == self.tiles.width {
            let (mut flags, mut starts) = (vec![0; self.line()], Vec::new());
            flags
                .iter_mut()
                .skip(2 * self.halo % self.pitch)
                .step_by(self.pitch)
                .for_each(|flag| *flag = 1);
            fold(&flags, self.band, &mut starts);
            for (step, plane) in planes.iter_mut().enumerate() {
                for passed in step.min(self.reach)..step.max(self.reach) {
                    let starts = &starts[self.halo + passed + 1 - self.reach..];
                    plane.iter_mut().zip(starts).for_each(|(stays, start)| *stays &= !start);
                }
            }
        }
        planes
    }

    /// The image's rows and columns within `margin` of a tile, and where on the line each row is.
    fn rows(
        &self,
        image: Image,
        tile: usize,
        margin: usize,
    ) -> impl Iterator<Item = (usize, Range<usize>, usize)> {
        let tiles::Tile { rows, columns } = self.tiles.get(tile);
        let (top, left) = (rows.start, columns.start);
        let xs = left.saturating_sub(margin)..image.width.min(columns.end + margin);
        let ys = top.saturating_sub(margin)..image.height.min(rows.end + margin);
        ys.map(move |y| {
            (y, xs.clone(), 2 * self.halo + y * self.pitch + xs.start - top * self.pitch - left)
        })
    }
}

/// One tile's pixels.
#[derive(Default)]
pub struct Tile {
    /// A line for each layer. Where there is no vertex it holds anything.
    pub levels: Vec<u8>,
    /// A bit for each vertex of the tile and its margins, the bands folded onto one another.
    pub present: Vec<u8>,
    /// The same without the margins.
    pub own: Vec<u8>,
    unfolded: Vec<u8>,
}

impl Tile {
    #[inline(always)]
    pub fn load(&mut self, image: Image, tiling: &Tiling, tile: usize) {
        let line = tiling.line();
        self.levels.resize(image.layers * line, 0);
        for (y, xs, at) in tiling.rows(image, tile, tiling.reach) {
            let row = &image.row(y)[xs.start * image.layers..xs.end * image.layers];
            split_layers(row, image.layers, &mut self.levels[at..], line);
        }
        for (folded, margin) in [(&mut self.present, tiling.reach), (&mut self.own, 0)] {
            self.unfolded.clear();
            self.unfolded.resize(line, 0);
            for (y, xs, at) in tiling.rows(image, tile, margin) {
                let flags = &mut self.unfolded[at..at + xs.len()];
                match image.valid_row(y) {
                    None => flags.fill(1),
                    Some(valid) => {
                        flags.iter_mut().zip(&valid[xs]).for_each(|(to, &has)| *to = has.into());
                    }
                }
            }
            fold(&self.unfolded, tiling.band, folded);
        }
    }
}

/// Turns a line of flags into a bit for each band.
#[inline(always)]
fn fold(flags: &[u8], band: usize, folded: &mut Vec<u8>) {
    folded.clear();
    folded.resize(flags.len() - (BANDS - 1) * band, 0);
    for index in 0..BANDS {
        for (bits, flag) in folded.iter_mut().zip(&flags[index * band..]) {
            *bits = *bits << 1 | flag;
        }
    }
}

/// Copies each layer of interleaved pixels to its own place in `out`, `stride` after the last.
#[inline(always)]
pub fn split_layers(pixels: &[u8], layers: usize, out: &mut [u8], stride: usize) {
    match layers {
        1 => out[..pixels.len()].copy_from_slice(pixels),
        3 => {
            let (red, rest) = out.split_at_mut(stride);
            let (green, blue) = rest.split_at_mut(stride);
            for (((r, g), b), pixel) in
                red.iter_mut().zip(green).zip(blue).zip(pixels.as_chunks().0)
            {
                [*r, *g, *b] = *pixel;
            }
        }
        _ => {
            for (layer, line) in out.chunks_mut(stride).take(layers).enumerate() {
                let levels = pixels.chunks_exact(layers).map(|pixel| pixel[layer]);
                line.iter_mut().zip(levels).for_each(|(to, level)| *to = level);
            }
        }
    }
}
