//! The least membership along runs of pixels, taken on ranks: a byte for each cluster.

use std::ops::Range;

use fearless_simd::{prelude::*, u8x16};
use fearless_simd_macros::simd;

use crate::Image;

pub const CLUSTERS_AT_ONCE: usize = 16;
/// Entropies are integer multiples of this, so that sums are exact; 2²⁹ of them fit in `i64`.
pub const UNIT: f64 = 1.0 / (1u64 << 34) as f64;

const RUNS_AT_ONCE: usize = 8;

pub struct Grades {
    /// By level and cluster: its place in the order of membership.
    ranks: [[u8; CLUSTERS_AT_ONCE]; 256],
    /// By cluster and rank.
    entropy: Vec<[i64; 256]>,
}

impl Grades {
    pub fn new(levels: &[u8], memberships: &[Vec<f64>]) -> Self {
        let mut ranks = [[0; CLUSTERS_AT_ONCE]; 256];
        let mut entropy = vec![[0; 256]; memberships.len()];
        for (cluster, grades) in memberships.iter().enumerate() {
            let mut order: Vec<_> = grades.iter().zip(levels).collect();
            // The stable sort is quick on memberships, which rise and fall in a few long stretches.
            order.sort_by_key(|(grade, _)| grade.to_bits());
            for (rank, (&grade, &level)) in order.into_iter().enumerate() {
                ranks[usize::from(level)][cluster] = rank as u8;
                let term = |share: f64| if share > 0.0 { -share * share.ln() } else { 0.0 };
                entropy[cluster][rank] = ((term(grade) + term(1.0 - grade)) / UNIT + 0.5) as i64;
            }
        }
        Self { ranks, entropy }
    }
}

/// Over the runs of one direction.
pub struct Totals {
    pub runs: u64,
    /// By stop and cluster.
    pub entropy: Vec<[i64; CLUSTERS_AT_ONCE]>,
}

impl Totals {
    pub fn new(stops: usize) -> Self {
        Self { runs: 0, entropy: vec![[0; CLUSTERS_AT_ONCE]; stops] }
    }
}

/// A rectangle whose first row and column are multiples of the runs' length.
pub struct Tile<'a> {
    pub image: Image<'a>,
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// Adds the tile's unmasked runs along rows, and then along columns.
#[simd]
pub fn add_tile<S: Simd>(
    simd: S,
    tile: &Tile,
    grades: &Grades,
    stops: &[usize],
    totals: &mut [Totals; 2],
) {
    let (image, length) = (tile.image, stops[stops.len() - 1]);
    let directions = [(1, length, 1), (length, 1, image.width)];
    let mut starts = Vec::new();
    for ((down, across, stride), totals) in directions.into_iter().zip(totals) {
        for y in (0..tile.rows.len() / down).map(|index| tile.rows.start + index * down) {
            let (first, kept) = (y * image.width + tile.columns.start, starts.len());
            let line = (0..tile.columns.len() / across).map(|index| first + index * across);
            match image.valid {
                None => starts.extend(line),
                Some(valid) => {
                    starts.extend(
                        line.filter(|start| (0..length).all(|m| valid[start + m * stride])),
                    );
                }
            }
            totals.runs += (starts.len() - kept) as u64;
        }
        for starts in starts.chunks(RUNS_AT_ONCE) {
            add_runs(simd, image.pixels, starts, stride, grades, stops, totals);
        }
        starts.clear();
    }
}

#[inline(always)]
fn add_runs<S: Simd>(
    simd: S,
    pixels: &[u8],
    starts: &[usize],
    stride: usize,
    grades: &Grades,
    stops: &[usize],
    totals: &mut Totals,
) {
    // Slices of one length share a bounds check. Spare places repeat the last run, uncounted.
    let span = (stops[stops.len() - 1] - 1) * stride + 1;
    let mut runs = [&[][..]; RUNS_AT_ONCE];
    for (index, run) in runs.iter_mut().enumerate() {
        *run = &pixels[starts[index.min(starts.len() - 1)]..][..span];
    }
    let mut least = [u8x16::splat(simd, u8::MAX); RUNS_AT_ONCE];
    let mut at = 0;
    for (&stop, sums) in stops.iter().zip(&mut totals.entropy) {
        while at < stop * stride {
            for (least, run) in least.iter_mut().zip(runs) {
                *least =
                    least.min(u8x16::load_array_ref(simd, &grades.ranks[usize::from(run[at])]));
            }
            at += stride;
        }
        let mut ranks = [[0; CLUSTERS_AT_ONCE]; RUNS_AT_ONCE];
        least.iter().zip(&mut ranks).for_each(|(least, ranks)| least.store_array(ranks));
        for (cluster, (sum, entropy)) in sums.iter_mut().zip(&grades.entropy).enumerate() {
            let counted = ranks.iter().take(starts.len());
            *sum += counted.map(|ranks| entropy[usize::from(ranks[cluster])]).sum::<i64>();
        }
    }
}
