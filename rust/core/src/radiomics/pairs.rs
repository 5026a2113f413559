//! The co-occurrence and run length matrices of one direction, from one count for each voxel.
//!
//! A voxel that differs from the one before it is counted under their two levels. One that
//! repeats it is counted under its level and the number of repeats so far:
//!
//! ```text
//! levels    3   3   3   1   1   3
//! repeats   0   1   2   0   1   0
//! ```
//!
//! The repeats of a level add up to its cell on the diagonal. And as many voxels have `k` repeats
//! as there are runs longer than `k`.

use fearless_simd::{Level, dispatch, mask16x16, prelude::*, u16x16};
use fearless_simd_macros::simd;

use super::grid::{Block, LANES, lanes, widened};
use super::tally::{Entry, Tally, merged};

pub struct Pairs {
    /// Each unordered pair of levels once, with the lower as its index.
    pub cooccurrences: Vec<Entry>,
    pub runs: Vec<Entry>,
}

pub fn count(block: &Block, offset: usize, simd: Level) -> Pairs {
    let bins = block.grid.bins;
    let longest = block.grid.shape.into_iter().max().unwrap_or(0);
    let mut tally = Tally::new(bins, bins + longest + 1, block.voxels);
    dispatch!(simd, simd => add_voxels(simd, block, offset, &mut tally));
    let (mut cooccurrences, mut repeats) = (tally.entries(), Vec::new());
    cooccurrences.retain(|&entry| {
        if entry.index > bins as u32 {
            repeats.push(Entry { index: entry.index - bins as u32, ..entry });
        }
        (1..=bins as u32).contains(&entry.index)
    });
    let repeats = merged(repeats);
    let mut by_level = repeats.chunk_by(|a, b| a.level == b.level).peekable();
    let mut runs = Vec::with_capacity(repeats.len() + bins.min(block.voxels));
    for (level, &voxels) in (0..).zip(&block.histogram).filter(|&(_, &voxels)| voxels > 0) {
        let repeats = by_level.next_if(|entries| entries[0].level == level).unwrap_or(&[]);
        let diagonal: u32 = repeats.iter().map(|entry| entry.count).sum();
        if diagonal > 0 {
            cooccurrences.push(Entry { level, index: level, count: diagonal });
        }
        let mut at_least = voxels - diagonal;
        for (length, longer) in (1..).zip(repeats.iter().map(|entry| entry.count).chain([0])) {
            if at_least > longer {
                runs.push(Entry { level, index: length, count: at_least - longer });
            }
            at_least = longer;
        }
    }
    Pairs { cooccurrences, runs }
}

#[simd]
fn add_voxels<S: Simd>(simd: S, block: &Block, offset: usize, tally: &mut Tally) {
    let extent = block.extent(offset);
    let levels = &block.grid.levels[extent.clone()];
    let (bins, zero) = (u16x16::splat(simd, block.grid.bins as u16), u16x16::splat(simd, 0));
    let mut repeats = vec![0u16; levels.len()];
    for chunk in block.chunks {
        let start = chunk.start - extent.start;
        let (here, before) = (lanes(simd, levels, start), lanes(simd, levels, start - offset));
        let same = here.simd_eq(before) & here.simd_ne(zero);
        let repeated = if offset == 1 {
            along_row(simd, same, repeats[start - 1])
        } else {
            same.select(lanes(simd, &repeats, start - offset) + 1, zero)
        };
        // Lanes past the chunk's end may be wrong. Their own chunk writes them again before use.
        repeated.store_slice(&mut repeats[start..][..LANES]);
        let indices = widened(same.select(bins, here.min(before))) + widened(repeated);
        tally.add_lanes(indices, here.max(before), chunk.length);
    }
}

/// The repeats where each lane's neighbour is the lane before, and the first's has `carried`.
#[inline(always)]
fn along_row<S: Simd>(simd: S, same: mask16x16<S>, carried: u16) -> u16x16<S> {
    let (places, zero) = (u16x16::from_fn(simd, |lane| lane as u16 + 1), u16x16::splat(simd, 0));
    let mut began = same.select(zero, places);
    began = began.max(began.shift_elements_right::<1>(0));
    began = began.max(began.shift_elements_right::<2>(0));
    began = began.max(began.shift_elements_right::<4>(0));
    began = began.max(began.shift_elements_right::<8>(0));
    began.simd_eq(zero).select(places + carried, places - began)
}
