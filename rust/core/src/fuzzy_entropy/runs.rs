//! The least membership along runs of pixels, taken on ranks: a byte for each cluster.

use fearless_simd::{prelude::*, u8x16};
use fearless_simd_macros::simd;

use crate::Image;
use crate::tiles::Tile;

pub const CLUSTERS_AT_ONCE: usize = 16;
/// Entropies are integer multiples of this, so that sums are exact; 2²⁹ of them fit in `i64`.
pub const UNIT: f64 = 1.0 / (1u64 << 34) as f64;

const RUNS_AT_ONCE: usize = 6;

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
            // A key is a membership, which sorts as its bits do, with the index as its last byte.
            let keys = grades.iter().zip(0..).map(|(grade, index)| grade.to_bits() & !0xff | index);
            let mut order: Vec<u64> = keys.collect();
            order.sort_unstable();
            for (rank, index) in order.into_iter().map(|key| usize::from(key as u8)).enumerate() {
                let (level, grade) = (levels[index], grades[index]);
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

/// Adds the tile's unmasked runs along rows, and then along columns. Its first row and column
/// must be multiples of the runs' length.
#[simd]
pub fn add_tile<S: Simd>(
    simd: S,
    image: Image,
    tile: &Tile,
    grades: &Grades,
    stops: &[usize],
    totals: &mut [Totals; 2],
) {
    let length = stops[stops.len() - 1];
    let directions = [(1, length, 1), (length, 1, image.width)];
    let mut starts = Vec::with_capacity(tile.rows.len() * tile.columns.len() / length);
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
        let (groups, rest) = starts.as_chunks::<RUNS_AT_ONCE>();
        for starts in groups {
            add_runs(simd, image.pixels, starts, stride, grades, stops, totals);
        }
        for &start in rest {
            add_runs(simd, image.pixels, &[start], stride, grades, stops, totals);
        }
        starts.clear();
    }
}

#[inline(always)]
fn add_runs<S: Simd, const RUNS: usize>(
    simd: S,
    pixels: &[u8],
    starts: &[usize; RUNS],
    stride: usize,
    grades: &Grades,
    stops: &[usize],
    totals: &mut Totals,
) {
    // Slices of one length share a bounds check.
    let span = (stops[stops.len() - 1] - 1) * stride + 1;
    let mut runs = [&[][..]; RUNS];
    for (run, &start) in runs.iter_mut().zip(starts) {
        *run = &pixels[start..][..span];
    }
    let mut least = [u8x16::splat(simd, u8::MAX); RUNS];
    let mut at = 0;
    for (&stop, sums) in stops.iter().zip(&mut totals.entropy) {
        while at < stop * stride {
            for (least, run) in least.iter_mut().zip(runs) {
                *least =
                    least.min(u8x16::load_array_ref(simd, &grades.ranks[usize::from(run[at])]));
            }
            at += stride;
        }
        let mut ranks = [[0; CLUSTERS_AT_ONCE]; RUNS];
        least.iter().zip(&mut ranks).for_each(|(least, ranks)| least.store_array(ranks));
        for (cluster, (sum, entropy)) in sums.iter_mut().zip(&grades.entropy).enumerate() {
            *sum += ranks.iter().map(|ranks| entropy[usize::from(ranks[cluster])]).sum::<i64>();
        }
    }
}
