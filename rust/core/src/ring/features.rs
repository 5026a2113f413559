//! The second half of the work: features from the counts of codes.

use std::f64::consts::FRAC_PI_4;
use std::sync::LazyLock;

use super::vertex::{BRIGHTNESS_BINS, COLOR_THRESHOLDS, SCALE_BINS};
use super::{Histogram, RingNetwork};
use crate::histogram::Distribution;
use crate::{Error, Result};

const HARMONICS: [f64; 3] = [1.0, 2.0, 4.0];
const SCALE_FEATURES: usize = SCALE_BINS[0] + SCALE_BINS[1] + 2 + SCALE_BINS[2] + HARMONICS.len();

/// Phases are fixed-point, so that their sums do not depend on the order of the codes, which a
/// turn or flip of the image changes.
const UNIT: f64 = (1 << 30) as f64;

/// For each code of direction and each harmonic h: cos hθ and sin hθ, or zeros if it has no θ.
static PHASES: LazyLock<[[[i64; 2]; HARMONICS.len()]; SCALE_BINS[3]]> = LazyLock::new(|| {
    std::array::from_fn(|code| {
        let (mut x, mut y) = (0.0, 0.0);
        for (axis, place) in [27, 9, 3, 1].into_iter().enumerate() {
            let (sign, angle) = ((code / place % 3) as f64 - 1.0, axis as f64 * FRAC_PI_4);
            (x, y) = (x + sign * angle.cos(), y + sign * angle.sin());
        }
        let length = if code == SCALE_BINS[3] / 2 { 0.0 } else { UNIT };
        let angles = HARMONICS.map(|harmonic| harmonic * f64::atan2(y, x));
        angles.map(|angle| [angle.cos(), angle.sin()].map(|part| (part * length).round() as i64))
    })
});

impl RingNetwork {
    fn tints(&self) -> usize {
        if self.layers > 1 { self.layers } else { 0 }
    }

    fn degrees_between_layers(&self) -> usize {
        self.pairs.len() * COLOR_THRESHOLDS.len() * 2
    }

    pub(super) fn feature_count(&self) -> usize {
        let color = 2 * self.tints() + 4 * self.degrees_between_layers();
        BRIGHTNESS_BINS + color + self.scales.len() * SCALE_FEATURES
    }

    /// Fills `row` from the [`RingNetwork::bins`] counts of an image or a window. A scale that
    /// counted no pixel repeats the one before it; if the first has none, nothing is measured.
    pub fn summarise<T: Copy + Into<u64>>(&self, counts: &[T], row: &mut [f64]) -> Result<()> {
        let of = |&Histogram { start, bins, .. }: &Histogram| &counts[start..][..bins];
        let (tints, rest) = self.histograms[1..].split_at(self.tints());
        let (between, scales) = rest.split_at(self.degrees_between_layers());
        let mut row = Writer { row, filled: 0 };

        row.root_shares(of(&self.histograms[0]));
        for tint in tints {
            let tint = Distribution::new(of(tint))?;
            row.put([tint.mean(), tint.deviation()]);
        }
        for degree in between {
            let degree = Distribution::new(of(degree))?;
            row.put([degree.mean(), degree.deviation(), degree.energy(), degree.entropy()]);
        }
        for (place, [degrees, strength, relief, direction]) in
            scales.as_chunks().0.iter().enumerate()
        {
            match Distribution::new(of(strength)) {
                Ok(bins) => {
                    row.root_shares(of(degrees));
                    row.root_shares(of(strength));
                    row.put([bins.mean(), bins.deviation()]);
                    row.root_shares(of(relief));
                    row.put(alignments(of(direction)));
                }
                Err(_) if place > 0 => row.repeat(SCALE_FEATURES),
                Err(_) => return Err(Error::NothingToMeasure),
            }
        }
        Ok(())
    }
}

/// The root of the length of the mean of exp(ihθ), for each harmonic h.
fn alignments<T: Copy + Into<u64>>(counts: &[T]) -> [f64; HARMONICS.len()] {
    let mut sums = [[0i128; 2]; HARMONICS.len()];
    for (&count, phases) in counts.iter().zip(&*PHASES) {
        for (sum, &part) in sums.as_flattened_mut().iter_mut().zip(phases.as_flattened()) {
            *sum += i128::from(count.into()) * i128::from(part);
        }
    }
    let whole = total(counts) * UNIT;
    sums.map(|sum| sum.map(|part| part as f64 / whole)).map(|[x, y]| (x * x + y * y).sqrt().sqrt())
}

fn total<T: Copy + Into<u64>>(counts: &[T]) -> f64 {
    counts.iter().map(|&count| count.into()).sum::<u64>() as f64
}

struct Writer<'a> {
    row: &'a mut [f64],
    filled: usize,
}

impl Writer<'_> {
    fn next(&mut self, count: usize) -> &mut [f64] {
        self.filled += count;
        &mut self.row[self.filled - count..self.filled]
    }

    fn put<const N: usize>(&mut self, values: [f64; N]) {
        self.next(N).copy_from_slice(&values);
    }

    /// A share's square root varies about as much from sample to sample whatever the share is.
    fn root_shares<T: Copy + Into<u64>>(&mut self, counts: &[T]) {
        let total = total(counts);
        for (to, &count) in self.next(counts.len()).iter_mut().zip(counts) {
            *to = (count.into() as f64 / total).sqrt();
        }
    }

    fn repeat(&mut self, count: usize) {
        self.row.copy_within(self.filled - count..self.filled, self.filled);
        self.filled += count;
    }
}
