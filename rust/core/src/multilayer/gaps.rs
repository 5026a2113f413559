//! The differences along the edges at radius 1, from which thresholds are learned.

use fearless_simd::{dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::tile::split_layers;
use crate::{Context, Image, Result};

/// About how many edges a job counts.
const EDGES_A_JOB: usize = 1 << 20;
/// The bins from 256 up take the edges of masked pixels.
type Counts = [[u64; 4]; 512];

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Gaps {
    /// How many edges have each |Δ|, at distance 0 and at distance 1.
    pub edges: [[u64; 256]; 2],
    pub vertices: u64,
}

pub fn gaps(images: &[Image], context: &Context) -> Result<Gaps> {
    let mut jobs = Vec::new();
    for &image in images {
        let rows = (EDGES_A_JOB / (3 * image.width * image.layers * image.layers)).max(1);
        let tops = (0..image.height).step_by(rows);
        jobs.extend(tops.map(|top| (image, top..image.height.min(top + rows))));
    }
    let empty = || (Box::new([[[0; 4]; 512]; 2]), 0);
    let parts = context.accumulate(jobs.len(), empty, |(counts, vertices), job| {
        let (image, rows) = jobs[job].clone();
        let pixels = rows.start * image.width..rows.end * image.width;
        let kept = |valid: &[bool]| valid[pixels.clone()].iter().filter(|&&has| has).count();
        *vertices += (image.valid.map_or(pixels.len(), kept) * image.layers) as u64;
        dispatch!(context.simd, simd => count_rows(simd, image, rows, context, counts))
    })?;
    let total = |distance: usize, gap: usize| {
        parts.iter().flat_map(|(counts, _)| counts[distance][gap]).sum()
    };
    Ok(Gaps {
        edges: [0, 1].map(|distance| std::array::from_fn(|gap| total(distance, gap))),
        vertices: parts.iter().map(|(_, vertices)| vertices).sum(),
    })
}

/// Counts the edges whose earlier end is in these rows.
#[simd]
fn count_rows<S: Simd>(
    _: S,
    image: Image,
    rows: std::ops::Range<usize>,
    context: &Context,
    counts: &mut [Counts; 2],
) -> Result<()> {
    let Image { width, layers, .. } = image;
    let (start, own) = (rows.start * width, rows.len() * width);
    let seen = (image.height.min(rows.end + 1) - rows.start) * width;
    let mut levels = vec![0; seen * layers];
    split_layers(&image.pixels[start * layers..][..seen * layers], layers, &mut levels, seen);
    let mut bins = vec![0; own];
    for (distance, step, sideways) in [(0, 0, false), (1, 1, true), (1, width, false)] {
        let mut absent = vec![0u16; own.min(seen - step)];
        if let Some(valid) = image.valid {
            let ends = valid[start..].iter().zip(&valid[start + step..]);
            absent.iter_mut().zip(ends).for_each(|(to, (a, b))| *to = u16::from(!(a & b)) << 8);
        }
        if sideways {
            absent.iter_mut().skip(width - 1).step_by(width).for_each(|wraps| *wraps = 256);
        }
        for (from, near) in levels.chunks(seen).enumerate() {
            context.check()?;
            for far in levels.chunks(seen).skip(if distance == 0 { from + 1 } else { 0 }) {
                let edges = near.iter().zip(&far[step..]).zip(&absent);
                for (bin, ((&a, &b), absent)) in bins.iter_mut().zip(edges) {
                    *bin = u16::from(a.abs_diff(b)) | absent;
                }
                let (fours, rest) = bins[..absent.len()].as_chunks::<4>();
                let mut add = |some: &[u16]| {
                    for (copy, &bin) in some.iter().enumerate() {
                        counts[distance][usize::from(bin) % 512][copy] += 1;
                    }
                };
                fours.iter().for_each(|four| add(four));
                add(rest);
            }
        }
    }
    Ok(())
}
