//! From the counts of vertices to the eight statistics of a network.

use fearless_simd::{Level, dispatch, prelude::*};
use fearless_simd_macros::simd;

use super::count::Block;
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

/// Room for the clustering of a block, in per cent.
pub struct Lanes {
    exact: [f64; LANES],
    /// Only the low byte counts.
    percents: [u64; LANES],
}

impl Lanes {
    pub const EMPTY: Self = Self { exact: [0.0; LANES], percents: [0; LANES] };
}

/// The degrees and clustering of some vertices. Bin 0 of each histogram also takes lanes that are
/// no vertex, and misses blocks of zeros, so it is found last, from the number of vertices.
#[derive(Clone)]
pub struct Tally {
    vertices: u64,
    degrees: [Vec<u32>; COPIES],
    /// Clustering in whole per cent. A bin for every byte spares a bounds check.
    percents: [[u32; 256]; COPIES],
    /// Of the clustering, in per cent, where it is not 0.
    clustered: Moments,
}

impl Tally {
    pub fn new(most: usize) -> Self {
        let (degrees, percents) = (std::array::from_fn(|_| vec![0; most + 1]), [[0; 256]; COPIES]);
        Self { vertices: 0, degrees, percents, clustered: Moments::default() }
    }

    pub fn add(&mut self, level: Level, block: &Block, lanes: &mut Lanes) {
        self.vertices += block.vertices;
        let Some(degrees) = block.degrees else { return };
        match block.triangles {
            None => count(&mut self.degrees.each_mut().map(Vec::as_mut_slice), degrees),
            Some(triangles) => dispatch!(level, simd => add(simd, self, degrees, triangles, lanes)),
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.vertices += other.vertices;
        let mine = self.degrees.iter_mut().flatten().chain(self.percents.as_flattened_mut());
        let theirs = other.degrees.iter().flatten().chain(other.percents.as_flattened());
        mine.zip(theirs).for_each(|(sum, &count)| *sum = sum.wrapping_add(count));
        self.clustered.merge(other.clustered);
    }

    /// Mean, deviation, energy and entropy of the degree, then of the clustering.
    pub fn statistics(&self) -> Result<[f64; 8]> {
        let degrees = self.histogram(&self.degrees);
        let mut percents = self.histogram(&self.percents);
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

    fn histogram(&self, copies: &[impl AsRef<[u32]>; COPIES]) -> Vec<u64> {
        let total = |bin: usize| copies.iter().map(|counts| u64::from(counts.as_ref()[bin])).sum();
        let mut counts: Vec<u64> = (0..copies[0].as_ref().len()).map(total).collect();
        counts[0] = self.vertices - counts[1..].iter().sum::<u64>();
        counts
    }
}

/// Divisions and increments keep different units of a processor busy, so they are interleaved.
#[simd]
fn add<S: Simd>(
    _: S,
    tally: &mut Tally,
    degrees: &[u32; LANES],
    triangles: &[u32; LANES],
    Lanes { exact, percents }: &mut Lanes,
) {
    // Adding 2^52 leaves the nearest integer in the low bits. A quotient is whole, or at least
    // 1 / 4096² from being so: after this nudge, the nearest integer is its floor.
    const NUDGE: f64 = 1e-8 - 0.5;
    const ROUND: f64 = 1.5 * (1u64 << 52) as f64;
    let (mut sums, mut copies) = ([0.0; SUMS], tally.degrees.each_mut().map(Vec::as_mut_slice));
    for first in (0..LANES).step_by(SUMS) {
        for (lane, sum) in (first..first + SUMS).zip(&mut sums) {
            let [degree, closed] = [degrees[lane], triangles[lane]].map(|n| f64::from(n as i32));
            let wedges = degree * (degree - 1.0);
            exact[lane] = 200.0 * closed / if wedges > 1.0 { wedges } else { 1.0 };
            percents[lane] = (exact[lane] + NUDGE + ROUND).to_bits();
            *sum += exact[lane];
        }
        count(&mut copies, &degrees[first..][..SUMS]);
    }
    let clustered = f64::from(triangles.iter().map(|&closed| u32::from(closed > 0)).sum::<u32>());
    let (mean, mut squares) = (sums.iter().sum::<f64>() / clustered, [0.0; SUMS]);
    for (exact, percents) in exact.as_chunks::<SUMS>().0.iter().zip(percents.as_chunks::<SUMS>().0)
    {
        for (sum, &value) in squares.iter_mut().zip(exact) {
            *sum += if value > 0.0 { (value - mean) * (value - mean) } else { 0.0 };
        }
        for (lane, &percent) in percents.iter().enumerate() {
            tally.percents[lane % COPIES][usize::from(percent as u8)] += 1;
        }
    }
    tally.clustered.merge(Moments { count: clustered, mean, squares: squares.iter().sum() });
}

#[inline(always)]
fn count(copies: &mut [&mut [u32]; COPIES], degrees: &[u32]) {
    for some in degrees.as_chunks::<COPIES>().0 {
        for (counts, &degree) in copies.iter_mut().zip(some) {
            counts[degree as usize] += 1;
        }
    }
}
