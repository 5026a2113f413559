//! The grey tone difference and dependence matrices, which compare a voxel with all around it.

use fearless_simd::{dispatch, prelude::*, u16x16, u32x16};
use fearless_simd_macros::simd;

use super::UNBOUNDED;
use super::grid::{Block, lanes, widened};
use super::tally::{Entry, Tally};
use crate::{Context, Result};

pub const GREY_TONE_TAGS: [&str; 5] =
    ["coarseness", "contrast", "busyness", "complexity", "strength"];

/// The voxels of one level that have a neighbour.
#[derive(Clone, Copy, Default)]
struct Tone {
    voxels: f64,
    /// The sum of their differences from their neighbours' mean.
    difference: f64,
}

pub struct Neighbourhoods {
    tones: Vec<Tone>,
    /// Indexed by 1 plus the number of neighbours of the same level.
    pub dependence: Vec<Entry>,
}

impl Neighbourhoods {
    pub fn count(block: &Block, offsets: &[usize], context: &Context) -> Result<Self> {
        dispatch!(context.simd, simd => count(simd, block, offsets, context))
    }

    /// In the order of [`GREY_TONE_TAGS`], if any voxel has a neighbour.
    pub fn grey_tone_features(&self, context: &Context) -> Result<Option<Vec<f64>>> {
        let voxels: f64 = self.tones.iter().map(|tone| tone.voxels).sum();
        let present = (0u32..).zip(&self.tones).filter(|(_, tone)| tone.voxels > 0.0);
        let present: Vec<[f64; 4]> = present
            .map(|(level, tone)| [level.into(), tone.voxels, tone.voxels / voxels, tone.difference])
            .collect();
        if present.is_empty() {
            return Ok(None);
        }
        let differences: f64 = present.iter().map(|[.., s]| s).sum();
        let weighted: f64 = present.iter().map(|[.., p, s]| p * s).sum();
        let [mut contrast, mut busyness, mut complexity, mut strength] = [0.0; 4];
        for (done, &[i, n, p, s]) in present.iter().enumerate() {
            if done % 256 == 255 {
                context.check()?;
            }
            for &[j, m, q, t] in &present[..done] {
                contrast += p * q * (i - j).powi(2);
                // In whole counts, so that equal products cancel exactly.
                busyness += (i * n - j * m).abs();
                complexity += (i - j) * (p * s + q * t) / (p + q);
                strength += (p + q) * (i - j).powi(2);
            }
        }
        let levels = present.len() as f64;
        let ratio = |above: f64, below: f64| if below > 0.0 { above / below } else { 0.0 };
        // The loop took each pair of levels once, where the definitions take it both ways round.
        Ok(Some(vec![
            if weighted > 0.0 { 1.0 / weighted } else { UNBOUNDED },
            ratio(2.0 * contrast, levels * (levels - 1.0)) * differences / voxels,
            ratio(weighted, 2.0 * busyness / voxels),
            2.0 * complexity / voxels,
            ratio(2.0 * strength, differences),
        ]))
    }
}

#[simd]
fn count<S: Simd>(
    simd: S,
    block: &Block,
    offsets: &[usize],
    context: &Context,
) -> Result<Neighbourhoods> {
    let levels = &block.grid.levels[..];
    let mut tally = Tally::new(block.grid.bins, 2 * offsets.len() + 2, block.voxels);
    let mut tones: Vec<Tone> =
        block.histogram.iter().map(|&n| Tone { voxels: n.into(), difference: 0.0 }).collect();
    let shares: [f64; 32] = std::array::from_fn(|count| 1.0 / count.max(1) as f64);
    for (done, chunk) in block.chunks.iter().enumerate() {
        if done % (1 << 17) == (1 << 17) - 1 {
            context.check()?;
        }
        let (here, zero) = (lanes(simd, levels, chunk.start), u16x16::splat(simd, 0));
        let (mut sums, mut present, mut equal) = (u32x16::splat(simd, 0), zero, zero + 1);
        for offset in offsets {
            let before = lanes(simd, levels, chunk.start - offset);
            let after = lanes(simd, levels, chunk.start + offset);
            sums += widened(before + after);
            for neighbour in [before, after] {
                present += neighbour.min(1);
                equal += here.simd_eq(neighbour).select(zero + 1, zero);
            }
        }
        tally.add_lanes(widened(equal), here, chunk.length);
        let expected = widened(here) * widened(present);
        let excess = (expected.max(sums) - expected.min(sums)).to_array();
        let alone = (present.simd_eq(zero) & here.simd_ne(zero)).to_bitmask();
        let (here, present) = (&levels[chunk.start..][..chunk.length], present.to_array());
        for ((&level, excess), count) in here.iter().zip(excess).zip(present) {
            tones[usize::from(level)].difference +=
                f64::from(excess) * shares[usize::from(count) % 32];
        }
        if alone != 0 {
            for (_, &level) in (0..).zip(here).filter(|(lane, _)| alone >> lane & 1 == 1) {
                tones[usize::from(level)].voxels -= 1.0;
            }
        }
    }
    tones[0] = Tone::default();
    Ok(Neighbourhoods { tones, dependence: tally.entries() })
}
