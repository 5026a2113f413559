//! IBSI's features of a co-occurrence matrix. Twelve are Haralick's, and come from his sums.

use super::tally::Entry;
use crate::cooccurrence::Sums;
use crate::information::Logs;

#[rustfmt::skip]
pub const TAGS: [&str; 25] = [
    "joint_max", "joint_avg", "joint_var", "joint_entr", "diff_avg", "diff_var", "diff_entr",
    "sum_avg", "sum_var", "sum_entr", "energy", "contrast", "dissimilarity", "inv_diff",
    "inv_diff_norm", "inv_diff_mom", "inv_diff_mom_norm", "inv_var", "corr", "auto_corr",
    "clust_tend", "clust_shade", "clust_prom", "info_corr1", "info_corr2",
];

/// `entries` hold each unordered pair of `bins` levels once, the lower as the index.
pub fn features(entries: &[Entry], bins: usize) -> Option<Vec<f64>> {
    if entries.is_empty() {
        return None;
    }
    let logs = Logs::default();
    let mut marginals = vec![0u32; 4 * bins + 3];
    let (levels, rest) = marginals.split_at_mut(bins + 1);
    let (differences, totals) = rest.split_at_mut(bins + 1);
    let (mut sums, mut most) = (Sums::default(), 0);
    for &Entry { level: high, index: low, count } in entries {
        levels[low as usize] += count;
        levels[high as usize] += count;
        differences[(high - low) as usize] += count;
        totals[(high + low) as usize] += count;
        // In the symmetric matrix a count is doubled on the diagonal, and stands twice off it.
        let on_diagonal = u32::from(low == high);
        let (cell, off_diagonal) = (u64::from(count) << on_diagonal, 1 - on_diagonal);
        sums.matrix_squares += (cell * cell) << off_diagonal;
        sums.matrix_logs += logs.of(cell) << off_diagonal;
        most = most.max(cell);
    }
    sums.add_marginals(levels, differences, logs);
    sums.sum_logs = logs.sum(totals);
    let [
        energy,
        contrast,
        correlation,
        variance,
        inverse_difference_moment,
        sum_average,
        sum_variance,
        sum_entropy,
        entropy,
        difference_variance,
        difference_entropy,
        information_1,
        information_2,
    ] = sums.features();
    let (pairs, bins) = (sums.pairs as f64, bins as f64);
    let [inverse, normalised, normalised_moment, inverse_variance] =
        expectations(differences, pairs, |k| {
            let inverse_square = if k > 0.0 { 1.0 / (k * k) } else { 0.0 };
            [
                1.0 / (1.0 + k),
                bins / (bins + k),
                bins * bins / (bins * bins + k * k),
                inverse_square,
            ]
        });
    let [shade, prominence] =
        expectations(totals, pairs, |k| [(k - sum_average).powi(3), (k - sum_average).powi(4)]);
    let dissimilarity = sums.differences as f64 / pairs;
    Some(vec![
        most as f64 / (2.0 * pairs),
        sum_average / 2.0,
        variance,
        entropy,
        dissimilarity,
        difference_variance,
        difference_entropy,
        sum_average,
        sum_variance,
        sum_entropy,
        energy,
        contrast,
        dissimilarity,
        inverse,
        normalised,
        inverse_difference_moment,
        normalised_moment,
        inverse_variance,
        correlation,
        (sums.squared_levels - sums.squared_differences) as f64 / (2.0 * pairs),
        sum_variance,
        shade,
        prominence,
        information_1,
        information_2,
    ])
}

fn expectations<const N: usize>(
    histogram: &[u32],
    total: f64,
    f: impl Fn(f64) -> [f64; N],
) -> [f64; N] {
    let mut sums = [0.0; N];
    for (value, &count) in (0u32..).zip(histogram).filter(|&(_, &count)| count > 0) {
        sums.iter_mut()
            .zip(f(value.into()))
            .for_each(|(sum, term)| *sum += term * f64::from(count));
    }
    sums.map(|sum| sum / total)
}
