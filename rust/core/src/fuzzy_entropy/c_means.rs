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

pub fn partition(histogram: &[u64; 256], clusters: usize, context: &Context) -> Result<Partition> {
    let distribution = Distribution::new(histogram)?;
    // The middles of equal parts of the uniform distribution with the image's mean and deviation.
    let (mean, half_width) = (distribution.mean(), distribution.deviation() * 3f64.sqrt());
    let middle = |k: usize| (2 * k + 1) as f64 / clusters as f64 - 1.0;
    let mut centres: Vec<f64> = (0..clusters).map(|k| mean + half_width * middle(k)).collect();

    let levels: Vec<u8> = (0..=255).filter(|&level| histogram[usize::from(level)] > 0).collect();
    let mut bins = vec![[[0.0; LANES]; 2]; levels.len().div_ceil(LANES)];
    for (index, &level) in levels.iter().enumerate() {
        let [values, counts] = &mut bins[index / LANES];
        values[index % LANES] = level.into();
        counts[index % LANES] = histogram[usize::from(level)] as f64;
    }
    let memberships = dispatch!(context.simd, simd => converge(simd, &bins, &mut centres));
    let memberships = memberships.chunks_exact(bins.len());
    let memberships =
        memberships.map(|grades| grades.as_flattened()[..levels.len()].to_vec()).collect();
    Ok(Partition { levels, memberships })
}

/// Moves and sorts the centres, and returns the memberships by cluster and bin.
#[simd]
fn converge<S: Simd>(simd: S, bins: &[[Lanes; 2]], centres: &mut [f64]) -> Vec<Lanes> {
    let mut memberships = vec![[0.0; LANES]; centres.len() * bins.len()];
    let mut totals = vec![[0.0; LANES]; bins.len()];
    for _ in 0..MOST_ITERATIONS {
        assign(simd, bins, centres, &mut totals, &mut memberships);
        let mut moved: f64 = 0.0;
        for (centre, grades) in centres.iter_mut().zip(memberships.chunks_exact(bins.len())) {
            let [mut mass, mut moment] = [f64x4::splat(simd, 0.0); 2];
            for (&[levels, counts], &grade) in bins.iter().zip(grades) {
                let grade = f64x4::load_array(simd, grade);
                let weight = grade * grade * f64x4::load_array(simd, counts);
                mass += weight;
                moment += weight * f64x4::load_array(simd, levels);
            }
            // Lane by lane, so that the order of additions is the same at every SIMD level.
            let mean = moment.as_slice().iter().sum::<f64>() / mass.as_slice().iter().sum::<f64>();
            moved = moved.max((mean - *centre).abs());
            *centre = mean;
        }
        if moved < TOLERANCE {
            break;
        }
    }
    centres.sort_by(f64::total_cmp);
    assign(simd, bins, centres, &mut totals, &mut memberships);
    memberships
}

#[inline(always)]
fn assign<S: Simd>(
    simd: S,
    bins: &[[Lanes; 2]],
    centres: &[f64],
    totals: &mut [Lanes],
    memberships: &mut [Lanes],
) {
    totals.fill([0.0; LANES]);
    for (&centre, grades) in centres.iter().zip(memberships.chunks_exact_mut(bins.len())) {
        for ((&[levels, _], grade), total) in bins.iter().zip(grades).zip(&mut *totals) {
            let offset = f64x4::load_array(simd, levels) - centre;
            let closeness = 1.0 / (offset * offset + SOFTENING);
            closeness.store_array(grade);
            (f64x4::load_array(simd, *total) + closeness).store_array(total);
        }
    }
    for grades in memberships.chunks_exact_mut(bins.len()) {
        for (grade, &total) in grades.iter_mut().zip(&*totals) {
            (f64x4::load_array(simd, *grade) / f64x4::load_array(simd, total)).store_array(grade);
        }
    }
}
