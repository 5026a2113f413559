//! The second half of the work: features from the counts of codes.

use std::f64::consts::FRAC_PI_4;
use std::ops::Range;
use std::sync::LazyLock;

use super::vertex::SCALE_BINS;
use super::{Code, Histogram, RingNetwork};
use crate::histogram::Distribution;
use crate::{Error, Result};

const HARMONICS: [f64; 3] = [1.0, 2.0, 4.0];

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

/// The features that come from one histogram.
pub struct Part {
    pub features: Range<usize>,
    histogram: usize,
}

impl RingNetwork {
    pub(super) fn parts(&self) -> impl Iterator<Item = Part> {
        let mut end = 0;
        self.histograms.iter().enumerate().map(move |(histogram, &Histogram { code, bins, .. })| {
            let length = match code {
                Code::Brightness | Code::Degrees | Code::Relief => bins,
                Code::Tint => 2,
                Code::Strength => bins + 2,
                Code::OutDegree(_) => 4,
                Code::InDegree(_) => 3,
                Code::Direction => HARMONICS.len(),
            };
            end += length;
            Part { features: end - length..end, histogram }
        })
    }

    /// A part's histogram, then those that stand in for it if it counted no pixel.
    pub(super) fn sources(&self, part: &Part) -> impl Iterator<Item = usize> {
        std::iter::successors(Some(part.histogram), |&index| self.histograms[index].stand_in)
    }

    pub(super) fn feature_count(&self) -> usize {
        self.parts().last().map_or(0, |last| last.features.end)
    }

    /// Fills `row` from the [`RingNetwork::bins`] counts of an image or a window. A scale that
    /// counted no pixel repeats the one before it; if the first has none, nothing is measured.
    pub fn summarise<T: Copy + Into<u64>>(&self, counts: &[T], row: &mut [f64]) -> Result<()> {
        self.parts().try_for_each(|part| self.summarise_part(&part, counts, row))
    }

    pub(super) fn summarise_part<T: Copy + Into<u64>>(
        &self,
        part: &Part,
        counts: &[T],
        row: &mut [f64],
    ) -> Result<()> {
        let counted = |index: usize| {
            let Histogram { start, bins, .. } = self.histograms[index];
            let counts = &counts[start..][..bins];
            Some((counts, Distribution::new(counts).ok()?))
        };
        let (counts, bins) = self.sources(part).find_map(counted).ok_or(Error::NothingToMeasure)?;
        let out = &mut row[part.features.clone()];
        let spread = || [bins.deviation(), bins.energy(), bins.entropy()];
        match self.histograms[part.histogram].code {
            Code::Brightness | Code::Degrees | Code::Relief => root_shares(counts, out),
            Code::Tint => out.copy_from_slice(&[bins.mean(), bins.deviation()]),
            Code::Strength => {
                root_shares(counts, out);
                out[counts.len()..].copy_from_slice(&[bins.mean(), bins.deviation()]);
            }
            Code::OutDegree(_) => {
                out[0] = bins.mean();
                out[1..].copy_from_slice(&spread());
            }
            // Its mean would count the same edges as the mean out-degree of the reversed pair.
            Code::InDegree(_) => out.copy_from_slice(&spread()),
            Code::Direction => out.copy_from_slice(&alignments(counts)),
        }
        Ok(())
    }
}

/// The root of the length of the mean of exp(ihθ), for each harmonic h.
fn alignments<T: Copy + Into<u64>>(counts: &[T]) -> [f64; HARMONICS.len()] {
    // These hold 2³³ pixels.
    let mut sums = [[0i64; 2]; HARMONICS.len()];
    for (&count, phases) in counts.iter().zip(&*PHASES) {
        for (sum, &part) in sums.as_flattened_mut().iter_mut().zip(phases.as_flattened()) {
            *sum += count.into() as i64 * part;
        }
    }
    let whole = total(counts) * UNIT;
    sums.map(|sum| sum.map(|part| part as f64 / whole)).map(|[x, y]| (x * x + y * y).sqrt().sqrt())
}

fn total<T: Copy + Into<u64>>(counts: &[T]) -> f64 {
    counts.iter().map(|&count| count.into()).sum::<u64>() as f64
}

/// A share's square root varies about as much from sample to sample whatever the share is.
fn root_shares<T: Copy + Into<u64>>(counts: &[T], out: &mut [f64]) {
    let total = total(counts);
    for (to, &count) in out.iter_mut().zip(counts) {
        *to = (count.into() as f64 / total).sqrt();
    }
}
