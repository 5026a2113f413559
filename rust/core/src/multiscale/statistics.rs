//! Statistics of many small degree histograms at once, a window a lane.

use std::ops::AddAssign;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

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

#[derive(Default)]
pub struct Histograms {
    /// Degrees × windows, and then a row for the places without a vertex.
    counts: Vec<u16>,
    windows: usize,
}

impl Histograms {
    /// Each of `rows` has the windows interleaved, and `bins` for a place without a vertex.
    pub fn count<'a>(
        &mut self,
        rows: impl Iterator<Item = &'a [u16]>,
        windows: usize,
        bins: usize,
    ) {
        self.windows = windows;
        self.counts.clear();
        self.counts.resize((bins + 1) * windows, 0);
        let counts = &mut self.counts[..];
        for row in rows {
            for degrees in row.chunks_exact(windows) {
                for (window, &degree) in degrees.iter().enumerate() {
                    counts[usize::from(degree) * windows + window] += 1;
                }
            }
        }
    }

    pub fn sums(&self, level: Level, n_ln_n: &[f64]) -> Sums {
        let counts = &self.counts[..self.counts.len() - self.windows];
        dispatch!(level, simd => sums(simd, counts, self.windows, n_ln_n))
    }
}

/// With n vertices, of which c have a degree: n × energy is `Σc² / n`, and n × entropy is
/// `n ln n − Σ c ln c`.
#[simd]
fn sums<S: Simd>(_: S, counts: &[u16], windows: usize, n_ln_n: &[f64]) -> Sums {
    let mut sums = Sums::default();
    let (mut vertices, mut squares) = (vec![0_u16; windows], vec![0_u32; windows]);
    let mut logarithms = vec![0.0; windows];
    for (degree, counts) in counts.chunks_exact(windows).enumerate() {
        let total: u32 = counts.iter().map(|&count| u32::from(count)).sum();
        if total == 0 {
            continue;
        }
        sums.vertices += f64::from(total);
        sums.mean += f64::from(total) * degree as f64;
        sums.contrast += f64::from(total) * (degree * degree) as f64;
        for ((vertices, squares), &count) in vertices.iter_mut().zip(&mut squares).zip(counts) {
            *vertices += count;
            *squares += u32::from(count) * u32::from(count);
        }
        for (sum, &count) in logarithms.iter_mut().zip(counts) {
            *sum += n_ln_n[usize::from(count)];
        }
    }
    for ((&vertices, &squares), logarithms) in vertices.iter().zip(&squares).zip(logarithms) {
        sums.energy += f64::from(squares) / f64::from(vertices.max(1));
        sums.entropy += n_ln_n[usize::from(vertices)] - logarithms;
    }
    sums
}
