//! Cuts an image into tiles, and lays each out as one line.
//!
//! A tile's rows follow one another, margins between them, so a step in any direction is a fixed
//! distance along the line. The line is cut into eight bands, one for each bit of a byte.

use std::ops::Range;

use super::network::Neighbourhood;
use super::sliced::{BANDS, BYTES, LANES};
use crate::Image;
use crate::lattice::Offset;

/// Heights and widths, the best first: margins cost a small tile more.
const SIZES: [(usize, usize); 4] = [(128, 256), (128, 128), (64, 64), (32, 32)];
/// What the edges of a tile may take, unless it is of the smallest size.
const EDGE_BYTES: usize = 48 << 20;

#[derive(Debug, Clone, Copy)]
pub struct Tiling {
    pub height: usize,
    pub width: usize,
    pub down: usize,
    pub across: usize,
    reach: usize,
    /// From one row to the next.
    pub pitch: usize,
    /// The length of a band, in whole words.
    pub band: usize,
    /// No neighbour is further along the line; in whole words.
    pub halo: usize,
}

impl Tiling {
    pub fn new(image: Image, neighbourhood: &Neighbourhood) -> Self {
        let reach = neighbourhood.reach();
        let tilings = SIZES.map(|(tallest, widest)| {
            let (down, across) = (image.height.div_ceil(tallest), image.width.div_ceil(widest));
            let (height, width) = (image.height.div_ceil(down), image.width.div_ceil(across));
            // Margins that lie outside the image are empty, so two rows can share one.
            let pitch = width + reach * across.min(2);
            let band = (height * pitch).next_multiple_of(LANES) / BANDS;
            let halo = (reach * pitch + reach).next_multiple_of(BYTES);
            Self { height, width, down, across, reach, pitch, band, halo }
        });
        let planes = neighbourhood.layers * neighbourhood.most() / 2;
        let fits = |tiling: &Self| planes * tiling.plane() <= EDGE_BYTES;
        tilings.into_iter().find(fits).unwrap_or(tilings[SIZES.len() - 1])
    }

    pub fn count(&self) -> usize {
        self.down * self.across
    }

    /// A tile's first row and column.
    pub fn corner(&self, tile: usize) -> (usize, usize) {
        (tile / self.across * self.height, tile % self.across * self.width)
    }

    /// A band with a halo at each end.
    pub fn plane(&self) -> usize {
        self.band + 2 * self.halo
    }

    /// How far along the line an offset leads, plus the halo, which makes it positive.
    pub fn step(&self, offset: Offset) -> usize {
        self.halo.wrapping_add_signed(offset.dy * self.pitch as isize + offset.dx)
    }

    /// All the bands, with two halos at each end: one for neighbours, one for theirs.
    pub fn line(&self) -> usize {
        BANDS * self.band + 4 * self.halo
    }

    /// The image's rows and columns within `margin` of a tile, and where on the line each row is.
    fn rows(
        self,
        image: Image,
        tile: usize,
        margin: usize,
    ) -> impl Iterator<Item = (usize, Range<usize>, usize)> {
        let (top, left) = self.corner(tile);
        let xs = left.saturating_sub(margin)..image.width.min(left + self.width + margin);
        let ys = top.saturating_sub(margin)..image.height.min(top + self.height + margin);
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
            folded.clear();
            folded.resize(tiling.band + 4 * tiling.halo, 0);
            for band in 0..BANDS {
                for (bits, flag) in folded.iter_mut().zip(&self.unfolded[band * tiling.band..]) {
                    *bits = *bits << 1 | flag;
                }
            }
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
