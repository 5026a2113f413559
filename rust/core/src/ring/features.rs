//! The second half of the work: features from the counts of codes.

use std::f64::consts::FRAC_PI_4;
use std::ops::Range;
use std::sync::LazyLock;

use super::vertex::{DEGREE_BINS, SCALE_BINS};
use super::{Code, Histogram, RingNetwork};
use crate::Result;
use crate::histogram::Distribution;

const HARMONICS: [f64; 3] = [1.0, 2.0, 4.0];

/// Phases are fixed-point, so that their sums do not depend on the order of the codes, which a
/// turn or flip of the image changes.
const UNIT: f64 = (1 << 30) as f64;

/// For each harmonic h, cos hθ and sin hθ of each code of direction, or zeros if it has no θ. They
/// are raised by a unit, since products of unsigned numbers vectorise best.
static PHASES: LazyLock<[[[u32; SCALE_BINS[3]]; 2]; HARMONICS.len()]> = LazyLock::new(|| {
    let phase = |harmonic: f64, part: fn(f64) -> f64, code: usize| {
        let (mut x, mut y) = (0.0, 0.0);
        for (axis, place) in [27, 9, 3, 1].into_iter().enumerate() {
            let (sign, angle) = ((code / place % 3) as f64 - 1.0, axis as f64 * FRAC_PI_4);
            (x, y) = (x + sign * angle.cos(), y + sign * angle.sin());
        }
        let length = if code == SCALE_BINS[3] / 2 { 0.0 } else { UNIT };
        ((part(harmonic * f64::atan2(y, x)) * length).round() + UNIT) as u32
    };
    let parts: [fn(f64) -> f64; 2] = [f64::cos, f64::sin];
    HARMONICS.map(|h| parts.map(|part| std::array::from_fn(|code| phase(h, part, code))))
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

    #[inline(always)]
    pub(super) fn summarise_part<T: Copy + Into<u64>>(
        &self,
        part: &Part,
        counts: &[T],
        row: &mut [f64],
    ) -> Result<()> {
        let mut source = &self.histograms[part.histogram];
        let (code, out) = (source.code, &mut row[part.features.clone()]);
        let (counts, bins) = loop {
            let own = &counts[source.start..][..source.bins];
            match Distribution::new(own) {
                Ok(bins) => break (own, bins),
                Err(empty) => source = &self.histograms[source.stand_in.ok_or(empty)?],
            }
        };
        match code {
            Code::Brightness | Code::Degrees | Code::Relief => root_shares(counts, &bins, out),
            Code::Tint => out.copy_from_slice(&[bins.mean(), bins.deviation()]),
            Code::Strength => {
                root_shares(counts, &bins, out);
                out[counts.len()..].copy_from_slice(&[bins.mean(), bins.deviation()]);
            }
            Code::OutDegree(_) | Code::InDegree(_) => {
                // Of a known length, its loops unroll.
                let degrees = Distribution::new(&counts[..DEGREE_BINS])?;
                // The mean in-degree would count the same edges as the reversed pair's out-degree.
                let (mean, spread) = out.split_at_mut(out.len() - 3);
                mean.fill(degrees.mean());
                spread.copy_from_slice(&[degrees.deviation(), degrees.energy(), degrees.entropy()]);
            }
            Code::Direction => alignments(counts, &bins, out),
        }
        Ok(())
    }
}

/// The root of the length of the mean of exp(ihθ), for each harmonic h.
#[inline(always)]
fn alignments<T: Copy + Into<u64>>(counts: &[T], bins: &Distribution<T>, out: &mut [f64]) {
    for (to, phases) in out.iter_mut().zip(&*PHASES) {
        let mut square = 0.0;
        for parts in phases {
            // This holds 2³² pixels.
            let raised: u64 =
                counts.iter().zip(parts).map(|(&n, &p)| n.into() * u64::from(p)).sum();
            let sum = raised as i64 - bins.total() as i64 * UNIT as i64;
            square += (sum as f64 / (bins.total() as f64 * UNIT)).powi(2);
        }
        *to = square.sqrt().sqrt();
    }
}

/// A share's square root varies about as much from sample to sample whatever the share is.
#[inline(always)]
fn root_shares<T: Copy + Into<u64>>(counts: &[T], bins: &Distribution<T>, out: &mut [f64]) {
    for (to, &count) in out.iter_mut().zip(counts) {
        *to = (count.into() as f64 / bins.total() as f64).sqrt();
    }
}
