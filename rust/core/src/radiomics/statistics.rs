//! Intensity statistics, of the values themselves and of their grey levels.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::UNBOUNDED;
use super::intensities::Intensities;
use crate::information::Logs;

#[rustfmt::skip]
pub const VALUE_TAGS: [&str; 18] = [
    "mean", "var", "skew", "kurt", "median", "min", "p10", "p90", "max", "iqr", "range", "mad",
    "rmad", "medad", "cov", "qcod", "energy", "rms",
];

#[rustfmt::skip]
pub const HISTOGRAM_TAGS: [&str; 23] = [
    "mean", "var", "skew", "kurt", "median", "min", "p10", "p90", "max", "mode", "iqr", "range",
    "mad", "rmad", "medad", "cov", "qcod", "entropy", "uniformity", "max_grad", "max_grad_g",
    "min_grad", "min_grad_g",
];

const PERCENTILES: [usize; 5] = [10, 25, 50, 75, 90];
/// The ranks on either side of each percentile, or their values.
type Ranked<T> = [T; 2 * PERCENTILES.len()];

/// At least one number.
pub trait Sample {
    fn count(&self) -> usize;

    /// `Σ f(x)`, in an order that the sample alone decides.
    fn sum(&self, f: impl Fn(f64) -> f64) -> f64;

    #[inline(always)]
    fn mean(&self, f: impl Fn(f64) -> f64) -> f64 {
        self.sum(f) / self.count() as f64
    }
}

impl Sample for [f64] {
    fn count(&self) -> usize {
        self.len()
    }

    #[inline(always)]
    fn sum(&self, f: impl Fn(f64) -> f64) -> f64 {
        let (chunks, rest) = self.as_chunks::<16>();
        let mut sums = [0.0; 16];
        for chunk in chunks {
            for lane in 0..16 {
                sums[lane] += f(chunk[lane]);
            }
        }
        sums.into_iter().chain(rest.iter().map(|&value| f(value))).sum()
    }
}

/// A histogram: the number of times that each index occurs.
impl Sample for [u32] {
    fn count(&self) -> usize {
        self.iter().sum::<u32>() as usize
    }

    fn sum(&self, f: impl Fn(f64) -> f64) -> f64 {
        (0u32..).zip(self).map(|(level, &count)| f64::from(count) * f(level.into())).sum()
    }
}

pub fn of_values(intensities: &Intensities, simd: Level) -> Vec<f64> {
    dispatch!(simd, simd => values(simd, intensities))
}

#[simd]
fn values<S: Simd>(_: S, intensities: &Intensities) -> Vec<f64> {
    let (values, ends) = (&*intensities.values, [intensities.least, intensities.greatest]);
    let ranked = select(values, ends, ranks(values.len()));
    let energy = values.sum(|value| value * value);
    let mut features = shared(values, ends, ranked).to_vec();
    features.extend([energy, (energy / values.len() as f64).sqrt()]);
    features
}

/// `histogram[0]` is 0, and the others count the levels.
pub fn of_histogram(histogram: &[u32]) -> Vec<f64> {
    let count = histogram.count();
    let ends = locate(histogram, [0, count - 1]).map(|(level, _)| level as f64);
    let ranked = locate(histogram, ranks(count)).map(|(level, _)| level as f64);
    let mut features = shared(histogram, ends, ranked).to_vec();
    features.insert(9, mode(histogram, features[0]));
    let logs = Logs::default();
    features.push(logs.entropy(count as u64, logs.sum(histogram)));
    let squares: u64 = histogram.iter().map(|&count| u64::from(count).pow(2)).sum();
    features.push(squares as f64 / (count as f64).powi(2));
    features.extend(steepest(&histogram[1..]));
    features
}

/// The sixteen statistics that both families have, in the order of [`VALUE_TAGS`].
#[inline(always)]
fn shared<T: Sample + ?Sized>(sample: &T, ends: [f64; 2], ranked: Ranked<f64>) -> [f64; 16] {
    let [least, greatest] = ends;
    let [p10, p25, median, p75, p90] = std::array::from_fn(|index| {
        let share = ((sample.count() - 1) * PERCENTILES[index] % 100) as f64 / 100.0;
        ranked[2 * index] + share * (ranked[2 * index + 1] - ranked[2 * index])
    });
    let mean = if least == greatest { least } else { sample.mean(|x| x) };
    let variance = sample.mean(|x| (x - mean).powi(2));
    let (skewness, kurtosis) = if variance > 0.0 {
        let third = sample.mean(|x| (x - mean).powi(2) * (x - mean));
        let fourth = sample.mean(|x| (x - mean).powi(2).powi(2));
        (third / (variance * variance.sqrt()), fourth / (variance * variance) - 3.0)
    } else {
        (0.0, 0.0)
    };
    let if_robust = |x: f64, term: f64| if (p10 <= x) & (x <= p90) { term } else { 0.0 };
    // Only of two distinct values does none lie between the percentiles.
    let robust = sample.sum(|x| if_robust(x, 1.0)).max(1.0);
    let robust_mean = median + sample.sum(|x| if_robust(x, x - median)) / robust;
    let relative = |spread: f64, centre: f64| match (spread, centre) {
        (0.0, _) => 0.0,
        (_, 0.0) => UNBOUNDED,
        _ => spread / centre,
    };
    [
        mean,
        variance,
        skewness,
        kurtosis,
        median,
        least,
        p10,
        p90,
        greatest,
        p75 - p25,
        greatest - least,
        sample.mean(|x| (x - mean).abs()),
        sample.sum(|x| if_robust(x, (x - robust_mean).abs())) / robust,
        sample.mean(|x| (x - median).abs()),
        relative(variance.sqrt(), mean),
        relative(p75 - p25, p75 + p25),
    ]
}

fn ranks(count: usize) -> Ranked<usize> {
    let below = |index: usize| (count - 1) * PERCENTILES[index / 2] / 100;
    std::array::from_fn(|index| (below(index) + index % 2).min(count - 1))
}

/// For each rank, the bin that holds it and its rank within that bin.
fn locate<const N: usize>(histogram: &[u32], ranks: [usize; N]) -> [(usize, usize); N] {
    let (mut bin, mut before) = (0, 0);
    ranks.map(|rank| {
        if rank < before {
            (bin, before) = (0, 0);
        }
        while before + histogram[bin] as usize <= rank {
            before += histogram[bin] as usize;
            bin += 1;
        }
        (bin, rank - before)
    })
}

/// The values at some ranks. A histogram narrows the search to the few bins that hold them.
#[inline(always)]
fn select(values: &[f64], [least, greatest]: [f64; 2], ranks: Ranked<usize>) -> Ranked<f64> {
    const BINS: usize = 1 << 12;
    let scale = (BINS - 1) as f64 / (greatest - least);
    if values.len() < BINS / 4 || !scale.is_normal() {
        let mut sorted = values.to_vec();
        sorted.sort_unstable_by(f64::total_cmp);
        return ranks.map(|rank| sorted[rank]);
    }
    let mut bins = vec![0u16; values.len()];
    for (bin, value) in bins.iter_mut().zip(values) {
        *bin = ((value - least) * scale + (1u64 << 52) as f64).to_bits() as u16;
    }
    let mut histogram = [0u32; BINS];
    bins.iter().for_each(|&bin| histogram[usize::from(bin) % BINS] += 1);
    let places = locate(&histogram, ranks);
    let mut wanted = [false; BINS];
    places.iter().for_each(|&(bin, _)| wanted[bin] = true);
    let wanted_below = |end: usize| -> usize {
        histogram[..end].iter().zip(&wanted).map(|(&n, &is)| n * u32::from(is)).sum::<u32>()
            as usize
    };
    let mut kept = Vec::with_capacity(wanted_below(BINS));
    for (&bin, &value) in bins.iter().zip(values) {
        if wanted[usize::from(bin) % BINS] {
            kept.push(value);
        }
    }
    places
        .map(|(bin, rank)| *kept.select_nth_unstable_by(wanted_below(bin) + rank, f64::total_cmp).1)
}

/// The commonest level; of several, the one nearest the mean, and then the lower.
fn mode(histogram: &[u32], mean: f64) -> f64 {
    let most = histogram.iter().max();
    let modes = (0u32..).zip(histogram).filter(|&(_, count)| Some(count) == most);
    let nearer = |a: &f64, b: &f64| (a - mean).abs().total_cmp(&(b - mean).abs());
    modes.map(|(level, _)| f64::from(level)).min_by(nearer).expect("there is a level")
}

/// The greatest gradient and its first level, then the least and its. One bin has gradient 0.
fn steepest(counts: &[u32]) -> [f64; 4] {
    let mut found = [f64::MIN, 0.0, f64::MAX, 0.0];
    for bin in 0..counts.len() {
        let (before, after) = (bin.saturating_sub(1), (bin + 1).min(counts.len() - 1));
        let rise = f64::from(counts[after]) - f64::from(counts[before]);
        let gradient = rise / (after - before).max(1) as f64;
        if gradient > found[0] {
            (found[0], found[1]) = (gradient, (bin + 1) as f64);
        }
        if gradient < found[2] {
            (found[2], found[3]) = (gradient, (bin + 1) as f64);
        }
    }
    found
}
