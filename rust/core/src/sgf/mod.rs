//! Statistical geometrical features: the regions of an image binarised at every level.

mod flood;
#[cfg(test)]
mod oracle;
mod region;

use std::ops::Range;

use fearless_simd::dispatch;

use crate::first_order::histograms;
use crate::{Context, Error, Image, Kernel, Result};
use flood::{Relief, flood};

/// Levels 1 to 255: a pixel is a one if it is at least as bright.
pub const THRESHOLDS: usize = 255;

/// A band of thresholds floods all the pixels below it again, so more would gain little.
const MOST_BANDS: usize = 4;
const PIXELS_PER_BAND: usize = 1 << 17;

/// The regions of ones, the regions of zeros, and the irregularity of each, by threshold.
pub struct Curves {
    /// Whether counts are divided by the number of pixels.
    pub per_pixel: bool,
}

/// The maximum, average, centroid and spread of each of the curves.
pub struct Sgf(pub Curves);

impl Kernel for Curves {
    fn features(&self) -> usize {
        4 * THRESHOLDS
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let zeros = histograms(image, context)?;
        let pixels: u64 = zeros.iter().sum();
        if pixels == 0 {
            return Err(Error::NothingToMeasure);
        }
        let mut ones = zeros.clone();
        ones.reverse();

        let count = (context.threads() / 2).min(pixels as usize / PIXELS_PER_BAND);
        let jobs = |inverted, histogram| {
            let bands = bands(histogram, count.clamp(1, MOST_BANDS)).into_iter();
            bands.map(move |band| (inverted, histogram, band))
        };
        let jobs = jobs(true, &ones).chain(jobs(false, &zeros)).collect();
        let floods = context.map(jobs, |(inverted, histogram, band)| {
            let relief = Relief::new(image, inverted, histogram, band.clone(), context)?;
            let totals = dispatch!(context.simd, simd => flood(simd, relief, context))?;
            Ok((inverted, band, totals))
        })?;

        let divisor = if self.per_pixel { pixels as f64 } else { 1.0 };
        for (inverted, band, totals) in floods {
            for (level, (regions, irregularity)) in totals.by_level().enumerate() {
                if band.contains(&level) {
                    let at = if inverted { THRESHOLDS - 1 - level } else { THRESHOLDS + level };
                    row[at] = regions / divisor;
                    row[2 * THRESHOLDS + at] = irregularity;
                }
            }
        }
        Ok(())
    }
}

/// Cuts the levels into ranges that hold about equally many pixels.
fn bands(histogram: &[u64], count: usize) -> Vec<Range<usize>> {
    let total: u64 = histogram.iter().sum();
    let (mut bands, mut start, mut below) = (Vec::new(), 0, 0);
    for end in 1..=THRESHOLDS {
        below += histogram[end - 1];
        let filled =
            bands.len() + 1 < count && below * count as u64 >= total * (bands.len() as u64 + 1);
        if filled || end == THRESHOLDS {
            bands.push(std::mem::replace(&mut start, end)..end);
        }
    }
    bands
}

impl Kernel for Sgf {
    fn features(&self) -> usize {
        16
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let mut curves = [0.0; 4 * THRESHOLDS];
        self.0.describe(image, context, &mut curves)?;
        for (curve, features) in curves.chunks_exact(THRESHOLDS).zip(row.chunks_exact_mut(4)) {
            let total: f64 = curve.iter().sum();
            if total > 0.0 {
                let points = || (1..).map(f64::from).zip(curve);
                let centroid = points().map(|(level, value)| level * value).sum::<f64>() / total;
                let moment: f64 =
                    points().map(|(level, value)| (level - centroid).powi(2) * value).sum();
                let maximum = curve.iter().copied().fold(0.0, f64::max);
                let average = total / THRESHOLDS as f64;
                features.copy_from_slice(&[maximum, average, centroid, (moment / total).sqrt()]);
            }
        }
        Ok(())
    }
}
