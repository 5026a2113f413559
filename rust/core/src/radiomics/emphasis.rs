//! The features that the run length, size zone, distance zone and dependence matrices share.

use super::tally::Entry;
use crate::information::Logs;

#[rustfmt::skip]
pub const RUN_TAGS: [&str; 16] = [
    "sre", "lre", "lgre", "hgre", "srlge", "srhge", "lrlge", "lrhge",
    "glnu", "glnu_norm", "rlnu", "rlnu_norm", "r_perc", "gl_var", "rl_var", "rl_entr",
];
#[rustfmt::skip]
pub const SIZE_TAGS: [&str; 16] = [
    "sze", "lze", "lgze", "hgze", "szlge", "szhge", "lzlge", "lzhge",
    "glnu", "glnu_norm", "zsnu", "zsnu_norm", "z_perc", "gl_var", "zs_var", "zs_entr",
];
#[rustfmt::skip]
pub const DISTANCE_TAGS: [&str; 16] = [
    "sde", "lde", "lgze", "hgze", "sdlge", "sdhge", "ldlge", "ldhge",
    "glnu", "glnu_norm", "zdnu", "zdnu_norm", "z_perc", "gl_var", "zd_var", "zd_entr",
];
#[rustfmt::skip]
pub const DEPENDENCE_TAGS: [&str; 17] = [
    "lde", "hde", "lgce", "hgce", "ldlge", "ldhge", "hdlge", "hdhge",
    "glnu", "glnu_norm", "dcnu", "dcnu_norm", "dc_perc", "gl_var", "dc_var", "dc_entr", "dc_energy",
];

/// In the order of [`DEPENDENCE_TAGS`]; the other families leave out the last. The matrix was
/// counted over `voxels`, and has at least one entry.
pub fn features(entries: &[Entry], voxels: usize) -> Vec<f64> {
    let greatest = |of: fn(&Entry) -> u32| entries.iter().map(of).max().unwrap_or(0) as usize;
    let mut by_level = Marginal::new(greatest(|entry| entry.level));
    let mut by_index = Marginal::new(greatest(|entry| entry.index));
    let logs = Logs::default();
    let (mut emphases, mut total, mut squares, mut log_sum) = ([0.0; 8], 0, 0, 0);
    for &Entry { level, index, count } in entries {
        let (high, long) = (f64::from(level).powi(2), f64::from(index).powi(2));
        let (low, short) = (1.0 / high, 1.0 / long);
        let terms = [short, long, low, high, short * low, short * high, long * low, long * high];
        emphases.iter_mut().zip(terms).for_each(|(sum, term)| *sum += term * f64::from(count));
        by_level.add(level, count);
        by_index.add(index, count);
        total += u64::from(count);
        squares += u64::from(count).pow(2);
        log_sum += logs.of(count.into());
    }
    let count = total as f64;
    let mut features = Vec::with_capacity(DEPENDENCE_TAGS.len());
    features.extend(emphases.map(|sum| sum / count));
    features.extend([
        by_level.squared_counts as f64 / count,
        by_level.squared_counts as f64 / (count * count),
        by_index.squared_counts as f64 / count,
        by_index.squared_counts as f64 / (count * count),
        count / voxels as f64,
        by_level.variance(total),
        by_index.variance(total),
        logs.entropy(total, log_sum),
        squares as f64 / (count * count),
    ]);
    features
}

/// The matrix summed over one of its axes.
struct Marginal {
    counts: Vec<u32>,
    squared_counts: u64,
    values: u64,
    squared_values: u64,
}

impl Marginal {
    fn new(greatest: usize) -> Self {
        Self { counts: vec![0; greatest + 1], squared_counts: 0, values: 0, squared_values: 0 }
    }

    #[inline(always)]
    fn add(&mut self, value: u32, count: u32) {
        let before = u64::from(self.counts[value as usize]);
        self.counts[value as usize] += count;
        let (value, count) = (u64::from(value), u64::from(count));
        self.squared_counts += (2 * before + count) * count;
        self.values += count * value;
        self.squared_values += count * value * value;
    }

    /// Formed in integers, so nothing cancels.
    fn variance(&self, total: u64) -> f64 {
        let product = |first: u64, second: u64| i128::from(first) * i128::from(second);
        let spread = product(total, self.squared_values) - product(self.values, self.values);
        crate::information::to_f64(spread) / (total as f64).powi(2)
    }
}
