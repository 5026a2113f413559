//! Statistics of many small degree histograms at once, a window a lane.

use std::ops::AddAssign;

use fearless_simd::{Level, dispatch, i8x32, prelude::*};
use fearless_simd_macros::simd;

use super::windows::LANES;
use crate::degrees::{BINS_A_PASS, matches};
use crate::{Error, Result};

/// Windows' statistics, each multiplied by the window's number of vertices, added up.
#[derive(Debug, Default, Clone, Copy)]
pub struct Sums {
    vertices: f64,
    mean: f64,
    contrast: f64,
    energy: f64,
    entropy: f64,
}

impl Sums {
    pub fn averages(self) -> Result<[f64; 4]> {
        if self.vertices == 0.0 {
            return Err(Error::NothingToMeasure);
        }
        Ok([self.mean, self.contrast, self.energy, self.entropy].map(|sum| sum / self.vertices))
    }
}

impl AddAssign for Sums {
    fn add_assign(&mut self, other: Self) {
        self.vertices += other.vertices;
        self.mean += other.mean;
        self.contrast += other.contrast;
        self.energy += other.energy;
        self.entropy += other.entropy;
    }
}

/// The degree histograms of a tile's windows, reduced as they are counted. With n vertices, of
/// which c have a degree, n × energy is `Σc² / n`, and n × entropy is `n ln n − Σ c ln c`.
pub struct Histograms<'a> {
    windows: usize,
    n_ln_n: &'a [f64],
    sums: Sums,
    vertices: [u16; LANES],
    squares: [u32; LANES],
    logarithms: [f64; LANES],
}

impl<'a> Histograms<'a> {
    pub fn new(windows: usize, n_ln_n: &'a [f64]) -> Self {
        let (vertices, squares, logarithms) = ([0; LANES], [0; LANES], [0.0; LANES]);
        Self { windows, n_ln_n, sums: Sums::default(), vertices, squares, logarithms }
    }

    /// Counts a tile's places, in which 0 stands for the degree `least`. No degree may come in two
    /// calls.
    pub fn count(&mut self, level: Level, least: usize, degrees: &[u8]) {
        dispatch!(level, simd => count(simd, self, least, degrees));
    }

    pub fn sums(mut self) -> Sums {
        for (window, &n) in self.vertices[..self.windows].iter().enumerate() {
            self.sums.energy += f64::from(self.squares[window]) / f64::from(n.max(1));
            self.sums.entropy += self.n_ln_n[usize::from(n)] - self.logarithms[window];
        }
        self.sums
    }

    /// Takes each lane's count of one degree.
    #[inline(always)]
    fn add(&mut self, degree: usize, counts: &mut [u16; LANES]) {
        let total = f64::from(counts.iter().map(|&count| u32::from(count)).sum::<u32>());
        if total == 0.0 {
            return;
        }
        self.sums.vertices += total;
        self.sums.mean += total * degree as f64;
        self.sums.contrast += total * (degree * degree) as f64;
        for half in [16, 8, 4, 2, 1] {
            if half >= self.windows {
                for lane in 0..half {
                    counts[lane] += std::mem::take(&mut counts[half + lane]);
                }
            }
        }
        for (lane, &count) in counts.iter().enumerate() {
            self.vertices[lane] += count;
            self.squares[lane] += u32::from(count) * u32::from(count);
        }
        for (sum, &count) in self.logarithms.iter_mut().zip(&counts[..self.windows]) {
            *sum += self.n_ln_n[usize::from(count)];
        }
    }
}

#[simd]
fn count<S: Simd>(simd: S, histograms: &mut Histograms, least: usize, degrees: &[u8]) {
    // ABSENT wraps to 0.
    let end = degrees.iter().fold(0, |end: u8, degree| end.max(degree.wrapping_add(1)));
    for first in (0..usize::from(end)).step_by(BINS_A_PASS) {
        let mut counts = [[0_u16; LANES]; BINS_A_PASS];
        // A lane counts to 255 at most.
        for run in degrees.chunks(255 * LANES) {
            let sums = matches::<S, i8x32<S>>(simd, run, first);
            for (counts, sums) in counts.iter_mut().zip(sums) {
                for (count, &sum) in counts.iter_mut().zip(sums.as_slice()) {
                    *count += u16::from(sum as u8);
                }
            }
        }
        for (degree, counts) in (first..end.into()).zip(&mut counts) {
            histograms.add(least + degree, counts);
        }
    }
}
