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

/// The degrees and clustering of some vertices. Bin 0 of each histogram also takes lanes that are
/// no vertex, and misses blocks of zeros, so it is found last, from the number of vertices.
#[derive(Clone)]
pub struct Tally {
    vertices: u64,
    degrees: Vec<[u32; COPIES]>,
    /// Clustering in whole per cent; a power of two long, which spares a bounds check.
    percents: [[u32; COPIES]; 128],
    /// Of the clustering, in per cent, where it is not 0.
    clustered: Moments,
}

impl Tally {
    pub fn new(most: usize) -> Self {
        let degrees = vec![[0; COPIES]; most + 1];
        Self { vertices: 0, degrees, percents: [[0; COPIES]; 128], clustered: Moments::default() }
    }

    pub fn add(&mut self, level: Level, block: &Block) {
        self.vertices += block.vertices;
        let Some(degrees) = block.degrees else { return };
        let counts = self.degrees.as_mut_slice();
        for some in degrees.as_chunks::<COPIES>().0 {
            for (copy, &degree) in some.iter().enumerate() {
                counts[degree as usize][copy] += 1;
            }
        }
        let Some(triangles) = block.triangles else { return };
        let mut percents = [0; LANES];
        let moments = dispatch!(level, simd => clustering(simd, degrees, triangles, &mut percents));
        self.clustered.merge(moments);
        for some in percents.as_chunks::<COPIES>().0 {
            for (copy, &percent) in some.iter().enumerate() {
                self.percents[percent as usize % 128][copy] += 1;
            }
        }
    }

    pub fn merge(&mut self, other: &Self) {
        self.vertices += other.vertices;
        let mine = self.degrees.iter_mut().chain(&mut self.percents).flatten();
        let theirs = other.degrees.iter().chain(&other.percents).flatten();
        mine.zip(theirs).for_each(|(sum, &count)| *sum = sum.wrapping_add(count));
        self.clustered.merge(other.clustered);
    }

    /// Mean, deviation, energy and entropy of the degree, then of the clustering.
    pub fn statistics(&self) -> Result<[f64; 8]> {
        let degrees = self.histogram(&self.degrees);
        let mut percents = self.histogram(&self.percents[..=BINS]);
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

    fn histogram(&self, copies: &[[u32; COPIES]]) -> Vec<u64> {
        let mut counts: Vec<u64> =
            copies.iter().map(|bin| bin.map(u64::from).iter().sum()).collect();
        counts[0] = self.vertices - counts[1..].iter().sum::<u64>();
        counts
    }
}

/// Writes each lane's clustering in whole per cent, and returns the moments of those above 0.
#[simd]
fn clustering<S: Simd>(
    _: S,
    degrees: &[u32; LANES],
    triangles: &[u32; LANES],
    percents: &mut [u32; LANES],
) -> Moments {
    // Adding 2^52 leaves the nearest integer in the low bits. A quotient is whole, or at least
    // 1 / 4096² from being so: after this nudge, the nearest integer is its floor.
    const NUDGE: f64 = 1e-8 - 0.5;
    const ROUND: f64 = 1.5 * (1u64 << 52) as f64;
    let (mut exact, mut count) = ([0.0; LANES], 0u32);
    for lane in 0..LANES {
        let (degree, closed) = (degrees[lane] as i32, triangles[lane] as i32);
        exact[lane] = 200.0 * f64::from(closed) / f64::from((degree * (degree - 1)).max(1));
        percents[lane] = (exact[lane] + NUDGE + ROUND).to_bits() as u32;
        count += u32::from(closed > 0);
    }
    let mean = sum(&exact, |value| value) / f64::from(count);
    let squares =
        sum(&exact, |value| if value > 0.0 { (value - mean) * (value - mean) } else { 0.0 });
    Moments { count: count.into(), mean, squares }
}

#[inline(always)]
fn sum(values: &[f64; LANES], term: impl Fn(f64) -> f64) -> f64 {
    let mut sums = [0.0; SUMS];
    for some in values.as_chunks::<SUMS>().0 {
        for (sum, &value) in sums.iter_mut().zip(some) {
            *sum += term(value);
        }
    }
    sums.iter().sum()
}
