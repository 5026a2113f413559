//! Fuzzy c-means with exponent 2, on a histogram of levels.

use fearless_simd::{dispatch, f64x4, prelude::*};
use fearless_simd_macros::simd;

use crate::histogram::Distribution;
use crate::{Context, Result};

/// Added to squared distances, so that a level on a centre belongs to it without dividing by 0.
pub const SOFTENING: f64 = 1e-9;
/// The search ends once no centre moves this many levels.
pub const TOLERANCE: f64 = 1e-6;
pub const MOST_ITERATIONS: usize = 1000;

const LANES: usize = 4;
type Lanes = [f64; LANES];

pub struct Partition {
    /// Those that occur.
    pub levels: Vec<u8>,
    /// For each cluster, dark to bright, the membership of each of `levels`.
    pub memberships: Vec<Vec<f64>>,
}

pub fn partition(histogram: &[u64], clusters: usize, context: &Context) -> Result<Partition> {
    let distribution = Distribution::new(histogram)?;
    // The middles of equal parts of the uniform distribution with the image's mean and deviation.
    let (mean, half_width) = (distribution.mean(), distribution.deviation() * 3f64.sqrt());
    let middle = |k: usize| (2 * k + 1) as f64 / clusters as f64 - 1.0;
    let mut centres: Vec<f64> = (0..clusters).map(|k| mean + half_width * middle(k)).collect();

    let levels: Vec<u8> = (0..=255).filter(|&level| histogram[usize::from(level)] > 0).collect();
    let mut bins = vec![Bin::default(); levels.len().div_ceil(LANES)];
    for (index, &level) in levels.iter().enumerate() {
        let bin = &mut bins[index / LANES];
        bin.levels[index % LANES] = level.into();
        bin.counts[index % LANES] = histogram[usize::from(level)] as f64;
    }
    let memberships = dispatch!(context.simd, simd => converge(simd, &bins, &mut centres));
    let memberships = memberships.chunks_exact(bins.len());
    let memberships =
        memberships.map(|grades| grades.as_flattened()[..levels.len()].to_vec()).collect();
    Ok(Partition { levels, memberships })
}

/// Moves and sorts the centres, and returns the memberships by cluster and bin.
#[simd]
fn converge<S: Simd>(simd: S, bins: &[Bin], centres: &mut [f64]) -> Vec<Lanes> {
    let mut memberships = vec![[0.0; LANES]; centres.len() * bins.len()];
    for _ in 0..MOST_ITERATIONS {
        let mut moved: f64 = 0.0;
        if let [dark, bright] = centres {
            // Two clusters need one division a level, and nothing kept in between.
            let mut means = [Mean::new(simd), Mean::new(simd)];
            for bin in bins {
                let squares =
                    [bin.squared_distance(simd, *dark), bin.squared_distance(simd, *bright)];
                let inverse = 1.0 / (squares[0] + squares[1]);
                means[0].add(simd, bin, squares[1] * inverse);
                means[1].add(simd, bin, squares[0] * inverse);
            }
            moved = means[0].replace(dark).max(means[1].replace(bright));
        } else {
            assign(simd, bins, centres, &mut memberships);
            for (centre, grades) in centres.iter_mut().zip(memberships.chunks_exact(bins.len())) {
                let mut mean = Mean::new(simd);
                for (bin, &grade) in bins.iter().zip(grades) {
                    mean.add(simd, bin, f64x4::load_array(simd, grade));
                }
                moved = moved.max(mean.replace(centre));
            }
        }
        if moved < TOLERANCE {
            break;
        }
    }
    centres.sort_by(f64::total_cmp);
    assign(simd, bins, centres, &mut memberships);
    memberships
}

#[inline(always)]
fn assign<S: Simd>(simd: S, bins: &[Bin], centres: &[f64], memberships: &mut [Lanes]) {
    let mut totals = [f64x4::splat(simd, 0.0); 256 / LANES];
    for (&centre, grades) in centres.iter().zip(memberships.chunks_exact_mut(bins.len())) {
        for ((bin, grade), total) in bins.iter().zip(grades).zip(&mut totals) {
            let closeness = 1.0 / bin.squared_distance(simd, centre);
            closeness.store_array(grade);
            *total += closeness;
        }
    }
    for grades in memberships.chunks_exact_mut(bins.len()) {
        for (grade, &total) in grades.iter_mut().zip(&totals) {
            (f64x4::load_array(simd, *grade) / total).store_array(grade);
        }
    }
}

/// Some levels and their counts; spare lanes count 0.
#[derive(Clone, Default)]
struct Bin {
    levels: Lanes,
    counts: Lanes,
}

impl Bin {
    #[inline(always)]
    fn squared_distance<S: Simd>(&self, simd: S, centre: f64) -> f64x4<S> {
        let offset = f64x4::load_array(simd, self.levels) - centre;
        offset * offset + SOFTENING
    }
}

/// The mean level, weighted by squared membership.
struct Mean<S: Simd> {
    mass: f64x4<S>,
    moment: f64x4<S>,
}

impl<S: Simd> Mean<S> {
    #[inline(always)]
    fn new(simd: S) -> Self {
        Self { mass: f64x4::splat(simd, 0.0), moment: f64x4::splat(simd, 0.0) }
    }

    #[inline(always)]
    fn add(&mut self, simd: S, bin: &Bin, grade: f64x4<S>) {
        let weight = grade * grade * f64x4::load_array(simd, bin.counts);
        self.mass += weight;
        self.moment += weight * f64x4::load_array(simd, bin.levels);
    }

    /// Puts `centre` at the mean, and returns how far it moved.
    #[inline(always)]
    fn replace(&self, centre: &mut f64) -> f64 {
        // Lane by lane, so that the order of additions is the same at every SIMD level.
        let mean =
            self.moment.as_slice().iter().sum::<f64>() / self.mass.as_slice().iter().sum::<f64>();
        (std::mem::replace(centre, mean) - mean).abs()
    }
}
