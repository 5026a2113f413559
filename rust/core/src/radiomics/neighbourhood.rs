//! The grey tone difference and dependence matrices, which compare a voxel with all around it.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::grid::{Block, LANES, lanes};
use super::tally::{Entry, Tally};
use crate::{Context, Result};

pub const GREY_TONE_TAGS: [&str; 5] =
    ["coarseness", "contrast", "busyness", "complexity", "strength"];

/// What IBSI gives the coarseness of a flat region.
const FLAT_COARSENESS: f64 = 1e6;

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
        let present: Vec<[f64; 3]> = present
            .map(|(level, tone)| [level.into(), tone.voxels / voxels, tone.difference])
            .collect();
        if present.is_empty() {
            return Ok(None);
        }
        let differences: f64 = present.iter().map(|[_, _, s]| s).sum();
        let weighted: f64 = present.iter().map(|[_, p, s]| p * s).sum();
        let [mut contrast, mut busyness, mut complexity, mut strength] = [0.0; 4];
        for (done, &[i, p, s]) in present.iter().enumerate() {
            if done % 256 == 255 {
                context.check()?;
            }
            for &[j, q, t] in &present[..done] {
                contrast += p * q * (i - j).powi(2);
                // In whole counts, so that equal products cancel exactly.
                busyness +=
                    (i * self.tones[i as usize].voxels - j * self.tones[j as usize].voxels).abs();
                complexity += (i - j) * (p * s + q * t) / (p + q);
                strength += (p + q) * (i - j).powi(2);
            }
        }
        let levels = present.len() as f64;
        let ratio = |above: f64, below: f64| if below > 0.0 { above / below } else { 0.0 };
        // The loop took each pair of levels once, where the definitions take it both ways round.
        Ok(Some(vec![
            if weighted > 0.0 { 1.0 / weighted } else { FLAT_COARSENESS },
            ratio(2.0 * contrast, levels * (levels - 1.0)) * differences / voxels,
            ratio(weighted, 2.0 * busyness / voxels),
            2.0 * complexity / voxels,
            ratio(2.0 * strength, differences),
        ]))
    }
}

#[simd]
fn count<S: Simd>(
    _: S,
    block: &Block,
    offsets: &[usize],
    context: &Context,
) -> Result<Neighbourhoods> {
    let levels = &block.grid.levels[..];
    let mut tally = Tally::new(block.grid.bins, 2 * offsets.len() + 2, block.voxels);
    let mut tones: Vec<Tone> =
        block.histogram.iter().map(|&n| Tone { voxels: n.into(), difference: 0.0 }).collect();
    for (done, chunk) in block.chunks.iter().enumerate() {
        if done % (1 << 17) == (1 << 17) - 1 {
            context.check()?;
        }
        let here = lanes(levels, chunk.start);
        let (mut sums, mut present, mut equal) = ([0i32; LANES], [0u16; LANES], [1u16; LANES]);
        for offset in offsets {
            let before = lanes(levels, chunk.start - offset);
            let after = lanes(levels, chunk.start + offset);
            for lane in 0..LANES {
                let (before, after) = (before[lane], after[lane]);
                sums[lane] += i32::from(before + after);
                present[lane] += before.min(1) + after.min(1);
                equal[lane] += u16::from(before == here[lane]) + u16::from(after == here[lane]);
            }
        }
        let (mut keys, mut differences, mut alone) = ([0; LANES], [0.0; LANES], false);
        for lane in 0..LANES {
            keys[lane] = u32::from(equal[lane]) << tally.shift | u32::from(here[lane]);
            let excess = i32::from(here[lane]) * i32::from(present[lane]) - sums[lane];
            differences[lane] = f64::from(excess.abs()) / f64::from(present[lane].max(1));
            alone |= (present[lane] == 0) & (here[lane] > 0);
        }
        tally.add(keys, chunk.length);
        for lane in 0..chunk.length.min(LANES) {
            tones[usize::from(here[lane])].difference += differences[lane];
        }
        if alone {
            for lane in (0..chunk.length).filter(|&lane| present[lane] == 0) {
                tones[usize::from(here[lane])].voxels -= 1.0;
            }
        }
    }
    tones[0] = Tone::default();
    Ok(Neighbourhoods { tones, dependence: tally.entries() })
}
