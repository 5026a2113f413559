//! Every region of every level in one pass, by flooding the image as a relief.
//!
//! Water always moves to the lowest pixel on its shore, and so visits the tree of regions depth
//! first: only the regions on one path from the root are open at a time, 255 at most.

use std::ops::Range;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{THRESHOLDS, region::Region};
use crate::{Context, Image, Result};

/// No threshold is above level 255, so it also marks what is masked, outside or already reached.
const WALL: u8 = 255;
const PIXELS_BETWEEN_CHECKS: u32 = 1 << 16;

/// Of the regions at or below each level, as changes from the level before. They are integers, so
/// that the order in which regions are met, which depends on the bands, does not matter.
pub struct Totals {
    regions: [i64; 256],
    irregularity: [i64; 256],
    area: [u64; 256],
    /// The units of `irregularity` in 1.
    scale: f64,
}

impl Totals {
    /// The number of regions and their area-weighted irregularity.
    pub fn by_level(&self) -> impl Iterator<Item = (f64, f64)> {
        let (mut regions, mut irregularity, mut area) = (0, 0, 0);
        (0..THRESHOLDS).map(move |level| {
            regions += self.regions[level];
            irregularity += self.irregularity[level];
            area += self.area[level];
            (regions as f64, irregularity as f64 / (self.scale * area.max(1) as f64))
        })
    }
}

pub struct Relief {
    /// Rows of `stride` levels, the last of which is a wall, between two rows of wall.
    cells: Vec<u8>,
    stride: usize,
    shore: Shore,
    totals: Totals,
}

impl Relief {
    /// `histogram` counts the levels after any inversion. Only the levels in `band` are told apart.
    pub fn new(
        image: Image,
        inverted: bool,
        histogram: &[u64],
        band: Range<usize>,
        context: &Context,
    ) -> Result<Self> {
        let (flip, lowest, end) =
            (if inverted { 255 } else { 0 }, band.start as u8, band.end as u8);
        let cell = |level: u8| if level ^ flip < end { (level ^ flip).max(lowest) } else { WALL };
        // An open region takes memory by the row, so a tall strip is laid on its side.
        let turned = image.height > 8 * image.width;
        let (height, stride) =
            if turned { (image.width, image.height + 1) } else { (image.height, image.width + 1) };
        let mut cells = vec![WALL; (height + 2) * stride];
        let rows_between_checks = (PIXELS_BETWEEN_CHECKS as usize).div_ceil(image.width);
        let mut next_check = rows_between_checks;
        for y in 0..image.height {
            if y == next_check {
                context.check()?;
                next_check += rows_between_checks;
            }
            if turned {
                for x in (0..image.width).filter(|&x| image.has(y as isize, x as isize)) {
                    cells[(x + 1) * stride + y] = cell(image.at(y, x, 0));
                }
                continue;
            }
            let row = &mut cells[(y + 1) * stride..];
            row.iter_mut().zip(image.row(y)).for_each(|(to, &level)| *to = cell(level));
            for (to, &kept) in row.iter_mut().zip(image.valid_row(y).unwrap_or_default()) {
                *to = if kept { *to } else { WALL };
            }
        }

        let mut area = [0; 256];
        for level in 0..band.end {
            area[level.max(band.start)] += histogram[level];
        }
        // No region is wider than its area, so a sum of area × irregularity is under 2 pixels^1.5.
        let pixels = (image.height * image.width) as f64;
        let scale = (1u64 << 60) as f64 / (pixels * pixels.sqrt());
        let totals = Totals { regions: [0; 256], irregularity: [0; 256], area, scale };
        Ok(Self { cells, stride, shore: Shore::new(&area), totals })
    }
}

#[simd]
pub fn flood<S: Simd>(simd: S, relief: Relief, context: &Context) -> Result<Totals> {
    let Relief { mut cells, stride, mut shore, mut totals } = relief;
    let height = cells.len() / stride - 2;
    // Multiplying by it divides any u32 by the stride.
    let reciprocal = u128::from(u64::MAX / stride as u64 + 1);
    // The open regions, and the level at which each joins the one before it.
    let mut regions = vec![Region::empty(height)];
    let mut outlets = [WALL; 256];
    let (mut depth, mut flooded) = (0, 0u32);

    let mut searched = 0;
    while let Some(skipped) = cells[searched..].iter().position(|&cell| cell != WALL) {
        searched += skipped;
        let mut at = searched;
        let mut level = std::mem::replace(&mut cells[at], WALL);
        loop {
            let around = [at - stride, at + stride, at + 1, at - 1];
            let levels = [cells[around[0]], cells[around[1]], cells[around[2]], cells[around[3]]];
            let key = |side: usize| u64::from(levels[side]) << 32 | around[side] as u64;
            let lowest = key(0).min(key(1)).min(key(2).min(key(3)));
            if ((lowest >> 32) as u8) < level {
                // Two lower neighbours may lie in different basins, so follow one and come back.
                shore.push(level, at);
                // An empty region needs no place: the basin will rise to this level and become it.
                let opens = regions[depth].extent.area > 0;
                outlets[depth + 1] = level;
                depth += usize::from(opens);
                if depth == regions.len() {
                    regions.push(Region::empty(height));
                }
                (level, at) = ((lowest >> 32) as u8, lowest as u32 as usize);
                cells[at] = WALL;
                continue;
            }
            for side in 0..4 {
                shore.push(levels[side], around[side]);
                cells[around[side]] = WALL;
            }
            let row = ((at as u128 * reciprocal) >> 64) as usize;
            regions[depth].add(row as u32 - 1, (at - row * stride) as u32);
            flooded += 1;
            if flooded.is_multiple_of(PIXELS_BETWEEN_CHECKS) {
                context.check()?;
            }

            if shore.is_empty(level) {
                let next = shore.next_level(level);
                let irregularity =
                    (regions[depth].weighted_irregularity(simd) * totals.scale) as i64;
                totals.regions[usize::from(level)] += 1;
                totals.regions[usize::from(next)] -= 1;
                totals.irregularity[usize::from(level)] += irregularity;
                totals.irregularity[usize::from(next)] -= irregularity;
                if next == outlets[depth] {
                    let [.., outer, inner] = &mut regions[..=depth] else { break };
                    outer.absorb(simd, inner);
                    depth -= 1;
                }
                level = next;
            }
            at = shore.pop(level);
        }
        regions[0].clear();
    }
    Ok(totals)
}

/// The pixels that the water touches and has not yet covered: a stack for each level.
struct Shore {
    pixels: Vec<u32>,
    bottoms: [u32; 256],
    tops: [u32; 256],
    /// A bit for each level whose stack may hold pixels. The wall's is always set.
    occupied: [u64; 4],
}

impl Shore {
    fn new(area: &[u64; 256]) -> Self {
        let mut end = 0;
        let bottoms = area.map(|count| {
            end += count as u32;
            end - count as u32
        });
        let pixels = vec![0; end as usize + 1];
        Self { pixels, bottoms, tops: bottoms, occupied: [0, 0, 0, 1 << 63] }
    }

    /// Walls go to one spare slot, which is cheaper than an unpredictable branch.
    #[inline(always)]
    fn push(&mut self, level: u8, at: usize) {
        let top = &mut self.tops[usize::from(level)];
        self.pixels[*top as usize] = at as u32;
        *top += u32::from(level != WALL);
        self.occupied[usize::from(level / 64)] |= 1 << (level % 64);
    }

    #[inline(always)]
    fn pop(&mut self, level: u8) -> usize {
        let top = &mut self.tops[usize::from(level)];
        *top -= 1;
        self.pixels[*top as usize] as usize
    }

    #[inline(always)]
    fn is_empty(&self, level: u8) -> bool {
        self.tops[usize::from(level)] == self.bottoms[usize::from(level)]
    }

    /// Leaves the lowest level, which has run dry, for the next that has pixels.
    #[inline(always)]
    fn next_level(&mut self, dry: u8) -> u8 {
        let mut word = usize::from(dry / 64);
        self.occupied[word] &= !(1 << (dry % 64));
        while self.occupied[word] == 0 {
            word += 1;
        }
        (64 * word as u32 + self.occupied[word].trailing_zeros()) as u8
    }
}
