//! Statistics of a histogram of counts, whose bin `k` stands for the value `k`.

use std::f64::consts::LN_2;

use crate::information::{Logs, to_f64};

/// A histogram that holds at least one count. A sliding window makes dozens for each pixel, so
/// what it asks of them is summed in integers, which vectorises.
#[derive(Debug, Clone, Copy)]
pub struct Distribution<'a, T = u64> {
    counts: &'a [T],
    total: u64,
}

impl<'a, T: Copy + Into<u64>> Distribution<'a, T> {
    #[inline(always)]
    pub fn new(counts: &'a [T]) -> crate::Result<Self> {
        match counts.iter().map(|&count| count.into()).sum::<u64>() {
            0 => Err(crate::Error::NothingToMeasure),
            total => Ok(Self { counts, total }),
        }
    }

    #[inline(always)]
    pub fn total(&self) -> u64 {
        self.total
    }

    /// `Σ f(k) P(k)`.
    pub fn expectation(&self, f: impl Fn(f64) -> f64) -> f64 {
        let bins = self.counts.iter().map(|&count| count.into()).enumerate();
        let occupied = bins.filter(|&(_, count)| count > 0);
        occupied.map(|(k, count)| f(k as f64) * count as f64).sum::<f64>() / self.total as f64
    }

    #[inline(always)]
    pub fn mean(&self) -> f64 {
        self.weighted(|k| k) as f64 / self.total as f64
    }

    /// The standard deviation, with divisor n.
    #[inline(always)]
    pub fn deviation(&self) -> f64 {
        let [total, first, second] =
            [self.total, self.weighted(|k| k), self.weighted(|k| k * k)].map(i128::from);
        to_f64(total * second - first * first).sqrt() / self.total as f64
    }

    /// `Σ P(k)²`.
    #[inline(always)]
    pub fn energy(&self) -> f64 {
        let squares = self.counts.iter().map(|&count| i128::from(count.into()).pow(2));
        to_f64(squares.sum()) / (self.total as f64 * self.total as f64)
    }

    /// `−Σ P(k) ln P(k)`.
    #[inline(always)]
    pub fn entropy(&self) -> f64 {
        let logs = Logs::default();
        logs.entropy(self.total, logs.sum(self.counts)) * LN_2
    }

    /// `Σ f(k) n(k)`.
    #[inline(always)]
    fn weighted(&self, f: impl Fn(u32) -> u32) -> u64 {
        let bins = self.counts.iter().enumerate();
        bins.map(|(k, &count)| u64::from(f(k as u32)) * count.into()).sum()
    }
}

/// Adds up the histograms that `Context::accumulate` returns; empty if there are none.
pub fn merge(histograms: Vec<Vec<u64>>) -> Vec<u64> {
    let add = |mut total: Vec<u64>, part: Vec<u64>| {
        total.iter_mut().zip(part).for_each(|(sum, count)| *sum += count);
        total
    };
    histograms.into_iter().reduce(add).unwrap_or_default()
}
