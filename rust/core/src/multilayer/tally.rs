//! From the counts of vertices to the eight statistics of a network.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::count::Block;
use super::digits::{GROUP, add_to_histogram, unslice};
use super::sliced::LANES;
use crate::Result;
use crate::histogram::Distribution;

const BINS: usize = 100;
/// Neighbouring vertices often share a bin, and would wait for each other on a single count.
const COPIES: usize = 4;
/// Partial sums of floats. Their number and order are the same at every SIMD level.
const SUMS: usize = 16;

/// How many values there are, their mean, and the sum of their squared deviations.
#[derive(Debug, Clone, Copy, Default)]
struct Moments {
    count: f64,
    mean: f64,
    squares: f64,
}

impl Moments {
    fn merge(&mut self, other: Self) {
        if other.count > 0.0 {
            let share = other.count / (self.count + other.count);
            let gap = other.mean - self.mean;
            self.squares += other.squares + gap * gap * self.count * share;
            self.mean += gap * share;
            self.count += other.count;
        }
    }
}

/// Room for the counts of a block, and its clustering in per cent.
pub struct Lanes {
    degrees: [u32; LANES],
    triangles: [u32; LANES],
    exact: [f64; LANES],
    /// Only the low byte counts.
    percents: [u64; LANES],
}

impl Lanes {
    pub const EMPTY: Self = Self {
        degrees: [0; LANES],
        triangles: [0; LANES],
        exact: [0.0; LANES],
        percents: [0; LANES],
    };
}

/// The degrees and clustering of some vertices. Bin 0 of each histogram also takes lanes that are
/// no vertex, and misses blocks of zeros, so it is found last, from the number of vertices.
#[derive(Clone)]
pub struct Tally {
    vertices: u64,
    degrees: Vec<u64>,
    /// Clustering in whole per cent. A bin for every byte spares a bounds check.
    percents: [[u32; 256]; COPIES],
    /// Of the clustering, in per cent, where it is not 0.
    clustered: Moments,
}

impl Tally {
    pub fn new(most: usize) -> Self {
        let (degrees, percents) = (vec![0; (most + 1).next_multiple_of(GROUP)], [[0; 256]; COPIES]);
        Self { vertices: 0, degrees, percents, clustered: Moments::default() }
    }

    pub fn add(&mut self, level: Level, block: &Block, lanes: &mut Lanes) {
        self.vertices += block.vertices;
        dispatch!(level, simd => {
            if !block.degrees.are_zeros() {
                add_to_histogram(simd, block.degrees, &mut self.degrees);
            }
            if !block.triangles.are_zeros() {
                unslice(simd, block.degrees, &mut lanes.degrees);
                unslice(simd, block.triangles, &mut lanes.triangles);
                add_clustering(simd, self, lanes);
            }
        });
    }

    pub fn merge(&mut self, other: &Self) {
        self.vertices += other.vertices;
        self.degrees.iter_mut().zip(&other.degrees).for_each(|(sum, count)| *sum += count);
        let percents =
            self.percents.as_flattened_mut().iter_mut().zip(other.percents.as_flattened());
        percents.for_each(|(sum, &count)| *sum = sum.wrapping_add(count));
        self.clustered.merge(other.clustered);
    }

    /// Mean, deviation, energy and entropy of the degree, then of the clustering.
    pub fn statistics(&self) -> Result<[f64; 8]> {
        let total = |bin: usize| self.percents.iter().map(|counts| u64::from(counts[bin])).sum();
        let degrees = self.with_zeros(self.degrees.clone());
        let mut percents = self.with_zeros((0..=BINS).map(total).collect());
        percents[BINS - 1] += percents[BINS];
        let (k, c) = (Distribution::new(&degrees)?, Distribution::new(&percents[..BINS])?);
        let mut all = self.clustered;
        all.merge(Moments { count: self.vertices as f64 - all.count, ..Moments::default() });
        let (mean, deviation) = (all.mean / 100.0, (all.squares / all.count).sqrt() / 100.0);
        Ok([
            k.mean(),
            k.deviation(),
            k.energy(),
            k.entropy(),
            mean,
            deviation,
            c.energy(),
            c.entropy(),
        ])
    }

    fn with_zeros(&self, mut counts: Vec<u64>) -> Vec<u64> {
        counts[0] = self.vertices - counts[1..].iter().sum::<u64>();
        counts
    }
}

/// Divisions and increments keep different units of a processor busy, so they are interleaved.
#[simd]
#[inline(never)]
fn add_clustering<S: Simd>(
    _: S,
    tally: &mut Tally,
    Lanes { degrees, triangles, exact, percents }: &mut Lanes,
) {
    // Adding 2^52 leaves the nearest integer in the low bits. A quotient is whole, or at least
    // 1 / 4096² from being so: after this nudge, the nearest integer is its floor.
    const NUDGE: f64 = 1e-8 - 0.5;
    const ROUND: f64 = 1.5 * (1u64 << 52) as f64;
    // The increments follow this far behind, so that they never wait for a division.
    const LAG: usize = 4 * SUMS;
    let mut sums = [0.0; SUMS];
    for first in (0..LANES).step_by(SUMS) {
        for (lane, sum) in (first..first + SUMS).zip(&mut sums) {
            let [degree, closed] = [degrees[lane], triangles[lane]].map(|n| f64::from(n as i32));
            let wedges = degree * (degree - 1.0);
            exact[lane] = 200.0 * closed / if wedges > 1.0 { wedges } else { 1.0 };
            percents[lane] = (exact[lane] + NUDGE + ROUND).to_bits();
            *sum += exact[lane];
        }
        if first >= LAG {
            count(&mut tally.percents, &percents[first - LAG..][..SUMS]);
        }
    }
    count(&mut tally.percents, &percents[LANES - LAG..]);
    let clustered = f64::from(triangles.iter().map(|&closed| u32::from(closed > 0)).sum::<u32>());
    let (mean, mut squares) = (sums.iter().sum::<f64>() / clustered, [0.0; SUMS]);
    for exact in exact.as_chunks::<SUMS>().0 {
        for (sum, &value) in squares.iter_mut().zip(exact) {
            *sum += if value > 0.0 { (value - mean) * (value - mean) } else { 0.0 };
        }
    }
    tally.clustered.merge(Moments { count: clustered, mean, squares: squares.iter().sum() });
}

#[inline(always)]
fn count(copies: &mut [[u32; 256]; COPIES], percents: &[u64]) {
    for (lane, &percent) in percents.iter().enumerate() {
        copies[lane % COPIES][usize::from(percent as u8)] += 1;
    }
}
