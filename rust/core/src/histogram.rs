//! Statistics of a histogram of counts, whose bin `k` stands for the value `k`.

/// A histogram that holds at least one count.
#[derive(Debug, Clone, Copy)]
pub struct Distribution<'a, T = u64> {
    counts: &'a [T],
    total: f64,
}

impl<'a, T: Copy + Into<u64>> Distribution<'a, T> {
    pub fn new(counts: &'a [T]) -> crate::Result<Self> {
        match counts.iter().map(|&count| count.into()).sum::<u64>() {
            0 => Err(crate::Error::NothingToMeasure),
            total => Ok(Self { counts, total: total as f64 }),
        }
    }

    /// `Σ f(k) P(k)`.
    pub fn expectation(&self, f: impl Fn(f64) -> f64) -> f64 {
        self.occupied().map(|(value, count)| f(value) * count).sum::<f64>() / self.total
    }

    pub fn mean(&self) -> f64 {
        self.expectation(|value| value)
    }

    pub fn central_moment(&self, order: i32) -> f64 {
        let mean = self.mean();
        self.expectation(|value| (value - mean).powi(order))
    }

    /// The standard deviation, with divisor n.
    pub fn deviation(&self) -> f64 {
        self.central_moment(2).sqrt()
    }

    /// `Σ P(k)²`.
    pub fn energy(&self) -> f64 {
        self.occupied().map(|(_, count)| count * count).sum::<f64>() / (self.total * self.total)
    }

    /// `−Σ P(k) ln P(k)`.
    pub fn entropy(&self) -> f64 {
        self.occupied().map(|(_, count)| count * (self.total / count).ln()).sum::<f64>()
            / self.total
    }

    fn occupied(&self) -> impl Iterator<Item = (f64, f64)> {
        let bins = self.counts.iter().map(|&count| count.into()).enumerate();
        bins.filter(|&(_, count)| count > 0).map(|(value, count)| (value as f64, count as f64))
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
