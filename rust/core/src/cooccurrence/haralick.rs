//! Haralick's features, as a function of integer sums that a sliding window can keep up to date.

use crate::information::{Logs, UNIT, to_f64};

pub const FEATURES: usize = 13;

/// Sums over the unordered pairs `(i, j)`, and over the counts `n` of four histograms of them.
///
/// A pair counts once in the histograms of `i + j` and `|i − j|`. It counts twice in that of the
/// levels (at `i` and at `j`) and in the matrix (at `(i, j)` and at `(j, i)`).
#[derive(Debug, Clone, Default)]
pub struct Sums {
    pub pairs: u64,
    /// `Σ (i + j)`.
    pub levels: u64,
    /// `Σ (i² + j²)`.
    pub squared_levels: u64,
    /// `Σ |i − j|`.
    pub differences: u64,
    /// `Σ (i − j)²`.
    pub squared_differences: u64,
    /// The sum of [`closeness`].
    pub closeness: u128,
    /// `Σ n²` over the matrix.
    pub matrix_squares: u64,
    /// `Σ n log₂ n`, from [`Logs`], over each histogram.
    pub matrix_logs: u128,
    pub level_logs: u128,
    pub sum_logs: u128,
    pub difference_logs: u128,
}

/// `1 / (1 + difference²)`, in [`UNIT`]s.
pub fn closeness(difference: u8) -> u64 {
    static TABLE: [u64; 256] = {
        let (mut table, mut difference) = ([0; 256], 0);
        while difference < 256 {
            table[difference] = UNIT / (1 + difference * difference) as u64;
            difference += 1;
        }
        table
    };
    TABLE[usize::from(difference)]
}

/// The histograms whose counts [`Sums`] goes over.
#[derive(Debug, Clone, Copy)]
pub enum Histogram {
    Matrix,
    Levels,
    Sums,
    Differences,
}

impl Sums {
    /// Adds what follows from the histograms of the levels and the differences, of one length.
    #[inline(always)]
    pub fn add_marginals(&mut self, levels: &[u32], differences: &[u32], logs: Logs) {
        self.level_logs += logs.sum(levels);
        self.difference_logs += logs.sum(differences);
        for (value, (&at, &apart)) in (0u64..).zip(levels.iter().zip(differences)) {
            let (at, apart) = (u64::from(at), u64::from(apart));
            let near = u8::try_from(value).map_or_else(|_| UNIT / (1 + value * value), closeness);
            self.pairs += apart;
            self.levels += at * value;
            self.squared_levels += at * value * value;
            self.differences += apart * value;
            self.squared_differences += apart * value * value;
            self.closeness += u128::from(apart) * u128::from(near);
        }
    }

    /// In Haralick's order. There must be at least one pair.
    pub fn features(&self) -> [f64; FEATURES] {
        std::array::from_fn(|index| self.feature(index, Logs::default()))
    }

    /// Whether a feature depends on the sums over a histogram.
    pub fn uses(feature: usize, histogram: Histogram) -> bool {
        match histogram {
            Histogram::Matrix => matches!(feature, 0 | 8 | 11 | 12),
            Histogram::Levels => matches!(feature, 11 | 12),
            Histogram::Sums => feature == 7,
            Histogram::Differences => feature == 10,
        }
    }

    /// One of [`Sums::features`].
    #[inline(always)]
    pub fn feature(&self, index: usize, logs: Logs) -> f64 {
        let real = |sum: u64| to_f64(sum.into());
        let (pairs, total) = (real(self.pairs), 2.0 * real(self.pairs));
        // Variances are formed in integers, times the square of their total, so nothing cancels.
        let product = |first: u64, second: u64| i128::from(first) * i128::from(second);
        let variance =
            || product(2 * self.pairs, self.squared_levels) - product(self.levels, self.levels);
        let spread = || product(self.pairs, self.squared_differences);
        let entropy = || logs.entropy(2 * self.pairs, self.matrix_logs);
        let level_entropy = || logs.entropy(2 * self.pairs, self.level_logs);
        // The matrix is symmetric, so Haralick's HXY1 and HXY2 are both twice HX.
        let information = || (2.0 * level_entropy() - entropy()).max(0.0);
        match index {
            0 => real(self.matrix_squares) / (total * total),
            1 => real(self.squared_differences) / pairs,
            2 if variance() == 0 => 1.0,
            2 => to_f64(variance() - 2 * spread()) / to_f64(variance()),
            3 => to_f64(variance()) / (total * total),
            4 => to_f64(self.closeness as i128) / (pairs * UNIT as f64),
            5 => real(self.levels) / pairs,
            6 => to_f64(variance() - spread()) / (pairs * pairs),
            7 => logs.entropy(self.pairs, self.sum_logs),
            8 => entropy(),
            9 => to_f64(spread() - product(self.differences, self.differences)) / (pairs * pairs),
            10 => logs.entropy(self.pairs, self.difference_logs),
            11 if variance() == 0 => 0.0,
            11 => -information() / level_entropy(),
            _ => (-(-2.0 * information()).exp_m1()).sqrt(),
        }
    }
}

/// Gathers a whole matrix into [`Sums`].
pub struct Marginals {
    logs: Logs,
    levels: [u32; 256],
    /// The even sums, then the odd ones, so that a diagonal adds to consecutive bins.
    sums: [[u32; 256]; 2],
    differences: [u32; 256],
    matrix_squares: u64,
    matrix_logs: u128,
}

impl Default for Marginals {
    fn default() -> Self {
        Self {
            logs: Logs::default(),
            levels: [0; 256],
            sums: [[0; 256]; 2],
            differences: [0; 256],
            matrix_squares: 0,
            matrix_logs: 0,
        }
    }
}

impl Marginals {
    /// Adds the pairs `(low, low + difference)`, for `low` from `first` on.
    #[inline(always)]
    pub fn add(&mut self, difference: usize, first: usize, counts: &[u32]) {
        let add_to = |bins: &mut [u32]| {
            bins[..counts.len()].iter_mut().zip(counts).for_each(|(bin, count)| *bin += count);
        };
        add_to(&mut self.levels[first..]);
        add_to(&mut self.levels[first + difference..]);
        add_to(&mut self.sums[difference % 2][first + difference / 2..]);
        self.differences[difference] += counts.iter().sum::<u32>();
        let squares: u64 = counts.iter().map(|&count| u64::from(count).pow(2)).sum();
        // In the symmetric matrix a count is doubled on the diagonal, and stands twice off it.
        if difference == 0 {
            self.matrix_squares += 4 * squares;
            self.matrix_logs +=
                counts.iter().map(|&count| self.logs.of(2 * u64::from(count))).sum::<u128>();
        } else {
            self.matrix_squares += 2 * squares;
            self.matrix_logs += 2 * self.logs.sum(counts);
        }
    }

    #[inline(always)]
    pub fn sums(&self, levels: usize) -> Sums {
        let mut sums = Sums {
            matrix_squares: self.matrix_squares,
            matrix_logs: self.matrix_logs,
            sum_logs: self.sums.iter().map(|half| self.logs.sum(&half[..levels])).sum(),
            ..Sums::default()
        };
        sums.add_marginals(&self.levels[..levels], &self.differences[..levels], self.logs);
        sums
    }
}
