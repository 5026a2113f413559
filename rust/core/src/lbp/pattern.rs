//! The label of every pixel, for one circle and mapping.

use fearless_simd::{Level, dispatch};

use super::circle::{GROUP, Point, codes, moved, nearest_codes};
use super::mapping::{Mapping, relabel};
use crate::lattice::Offset;
use crate::tiles::{Tile, Tiles};
use crate::{Error, Image, Result};

const LARGEST_RADIUS: f64 = 128.0;

pub struct Pattern {
    circle: Vec<Point>,
    radius: f64,
    mapping: Mapping,
}

/// Buffers that [`Pattern::labels`] keeps from tile to tile.
#[derive(Default)]
pub struct Scratch {
    pixels: Vec<u8>,
    pairs: Vec<u32>,
    labels: Vec<u32>,
    valid: Vec<bool>,
    kept: Vec<bool>,
}

impl Pattern {
    pub fn new(points: usize, radius: f64, mapping: Mapping) -> Result<Self> {
        let most = mapping.most_points();
        if !((2..=most).contains(&points) && radius > 0.0 && radius <= LARGEST_RADIUS) {
            let limits = format!("2 to {most} points, and a radius up to {LARGEST_RADIUS}");
            return Err(Error::Invalid(format!("this mapping takes {limits}")));
        }
        let circle = (0..points).map(|index| Point::new(index, points, radius)).collect();
        Ok(Self { circle, radius, mapping })
    }

    pub fn bins(&self) -> usize {
        self.mapping.bins(self.circle.len())
    }

    /// The width of the border, whose pixels have no label.
    pub fn reach(&self) -> usize {
        self.radius.ceil() as usize
    }

    /// The pixels inside the border, in pieces that stay in the cache.
    pub fn tiles(&self, image: Image) -> Tiles {
        let reach = self.reach();
        let inside = |side: usize| reach..side.saturating_sub(reach);
        let whole = Tile { rows: inside(image.height), columns: inside(image.width) };
        let width = (32 * reach).max(512);
        let height = ((1 << 14) / width.min(image.width)).max(4 * reach);
        Tiles { whole, height, width }
    }

    /// The labels of a tile that lies inside the border, a row at a time. A pixel whose circle
    /// touches the mask gets [`Pattern::bins`].
    pub fn labels<'a>(
        &self,
        image: Image,
        tile: &Tile,
        simd: Level,
        scratch: &'a mut Scratch,
    ) -> impl Iterator<Item = &'a [u32]> + use<'a> {
        let Scratch { pixels, pairs, labels, valid, kept } = scratch;
        let (reach, height, width) = (self.reach(), tile.rows.len(), tile.columns.len());
        let stride = width + 2 * reach;
        let first = reach * stride + reach;
        labels.resize((height * stride).next_multiple_of(GROUP), 0);
        self.copy(image.pixels, image.width, tile, pixels);
        let (line, points) = ((&pixels[..], stride, first), self.circle.len() as u32);
        if points == 8 && self.radius == 1.0 {
            dispatch!(simd, simd => nearest_codes(simd, line, labels));
        } else {
            dispatch!(simd, simd => codes(simd, &self.circle, line, pairs, labels));
        }
        dispatch!(simd, simd => relabel(simd, self.mapping, points, labels));
        if let Some(mask) = image.valid {
            self.copy(mask, image.width, tile, valid);
            kept.clear();
            kept.resize(labels.len(), true);
            for offset in self.support() {
                let valid = &valid[moved(first, offset, stride)..];
                kept.iter_mut().zip(valid).for_each(|(kept, valid)| *kept &= valid);
            }
            let masked = self.bins() as u32;
            for (label, &kept) in labels.iter_mut().zip(&*kept) {
                *label = if kept { *label } else { masked };
            }
        }
        labels.chunks(stride).take(height).map(move |row| &row[..width])
    }

    /// The pixels that must be valid. The border's width along each axis is among them, so that
    /// masking an image down to a rectangle is the same as cropping it.
    fn support(&self) -> Vec<Offset> {
        let reach = self.reach() as isize;
        let cross = [(0, 0), (0, reach), (0, -reach), (reach, 0), (-reach, 0)];
        let mut offsets = cross.map(|(dy, dx)| Offset { dy, dx }).to_vec();
        offsets.extend(self.circle.iter().flat_map(Point::pixels));
        offsets.sort_unstable();
        offsets.dedup();
        offsets
    }

    /// Copies a tile with its border, and pads it for the reads of the last group of codes.
    fn copy<T: Copy + Default>(&self, plane: &[T], width: usize, tile: &Tile, line: &mut Vec<T>) {
        let reach = self.reach();
        let stride = tile.columns.len() + 2 * reach;
        let length = (tile.rows.len() + 2 * reach + 2) * stride + GROUP + 1;
        line.clear();
        line.reserve(length);
        for y in tile.rows.start - reach..tile.rows.end + reach {
            line.extend_from_slice(&plane[y * width + tile.columns.start - reach..][..stride]);
        }
        line.resize(length, T::default());
    }
}
