//! Which of a region's values are measured, and the grey level of each.

use std::borrow::Cow;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::Region;
use super::statistics::Sample;
use crate::{Error, Result};

pub const MAX_LEVELS: usize = (1 << 15) - 1;

/// Leaves voxels out by their values: first by range, then the outliers among the rest.
#[derive(Debug, Clone, Copy, Default)]
pub struct Resegmentation {
    /// The least and greatest value kept. Either may be infinite.
    pub range: Option<[f64; 2]>,
    /// Values further than this many standard deviations from the mean are left out.
    pub outliers: Option<f64>,
}

/// The values that are left: at least one.
pub struct Intensities<'a> {
    pub values: Cow<'a, [f64]>,
    pub least: f64,
    pub greatest: f64,
}

impl<'a> Intensities<'a> {
    pub fn select(region: Region<'a>, rules: Resegmentation, simd: Level) -> Result<Self> {
        let [low, high] = rules.range.unwrap_or([f64::MIN, f64::MAX]);
        let bounds = [low.max(f64::MIN), high.min(f64::MAX)];
        let all = dispatch!(simd, simd => within(simd, region.values, region.mask, bounds))?;
        let Some(deviations) = rules.outliers else { return Ok(all) };
        if all.least == all.greatest {
            return Ok(all);
        }
        let mean = all.values.mean(|value| value);
        let reach = deviations * all.values.mean(|value| (value - mean).powi(2)).sqrt();
        let bounds = [mean - reach, mean + reach];
        let kept = dispatch!(simd, simd => within(simd, &all.values, None, bounds))?;
        Ok(Self { values: Cow::Owned(kept.values.into_owned()), ..kept })
    }
}

#[simd]
fn within<'a, S: Simd>(
    _: S,
    values: &'a [f64],
    mask: Option<&[bool]>,
    [low, high]: [f64; 2],
) -> Result<Intensities<'a>> {
    let inside = |value: f64| (low <= value) & (value <= high);
    let room = match mask {
        Some(mask) => mask.iter().map(|&masked| u32::from(masked)).sum::<u32>(),
        None => values.iter().map(|&value| u32::from(inside(value))).sum(),
    } as usize;
    let values = if mask.is_none() && room == values.len() {
        Cow::Borrowed(values)
    } else {
        let (mut kept, mut count) = (vec![0.0; room + 1], 0);
        for (index, &value) in values.iter().enumerate() {
            kept[count] = value;
            count += usize::from(inside(value) & mask.is_none_or(|mask| mask[index]));
        }
        kept.truncate(count);
        Cow::Owned(kept)
    };
    let first = *values.first().ok_or(Error::NothingToMeasure)?;
    let (mut least, mut greatest) = ([first; 16], [first; 16]);
    let (chunks, rest) = values.as_chunks::<16>();
    for chunk in chunks {
        for lane in 0..16 {
            least[lane] = if chunk[lane] < least[lane] { chunk[lane] } else { least[lane] };
            greatest[lane] =
                if chunk[lane] > greatest[lane] { chunk[lane] } else { greatest[lane] };
        }
    }
    let least = least.iter().chain(rest).copied().fold(first, f64::min);
    let greatest = greatest.iter().chain(rest).copied().fold(first, f64::max);
    Ok(Intensities { values, least, greatest })
}

#[derive(Debug, Clone, Copy)]
pub enum Binning {
    /// This many bins from the region's least value to its greatest.
    Count(usize),
    /// Bins of a width, from `start` or else from the region's least value.
    Width { width: f64, start: Option<f64> },
    /// Bins of a width whose edges are its multiples, from the one that holds the least value.
    Aligned { width: f64 },
}

impl Binning {
    pub(super) fn check(self) -> Result<()> {
        match self {
            Self::Count(1..=MAX_LEVELS) => Ok(()),
            Self::Width { width, .. } | Self::Aligned { width } if width > 0.0 => Ok(()),
            _ => Err(Error::Invalid(format!("give 1 to {MAX_LEVELS} bins, or a positive width"))),
        }
    }

    pub(super) fn bins(self, intensities: &Intensities) -> Result<Bins> {
        let Intensities { least, greatest, .. } = *intensities;
        let (start, times, over) = match self {
            Self::Count(_) if least == greatest => (least, 1.0, 1.0),
            Self::Count(count) => (least, count as f64, greatest - least),
            Self::Width { width, start } => (start.unwrap_or(least), 1.0, width),
            Self::Aligned { width } => (least - least.rem_euclid(width), 1.0, width),
        };
        let count = match self {
            Self::Count(count) if least < greatest => count as f64,
            _ => ((greatest - start) / over).floor().max(0.0) + 1.0,
        };
        if count > MAX_LEVELS as f64 {
            return Err(Error::Invalid(format!(
                "values from {start} to {greatest} need {count} bins of width {over}, \
                 and the limit is {MAX_LEVELS}: give a greater bin_width"
            )));
        }
        Ok(Bins { least, greatest, start, times, over, count })
    }
}

/// The bins of one region.
pub struct Bins {
    least: f64,
    greatest: f64,
    start: f64,
    times: f64,
    over: f64,
    count: f64,
}

impl Bins {
    pub fn count(&self) -> usize {
        self.count as usize
    }

    /// From 1, or 0 for a value that re-segmentation left out.
    #[inline(always)]
    pub fn level(&self, value: f64) -> u16 {
        // Multiplying first puts a whole number that lies on an edge in the upper bin, exactly.
        let level = (self.times * (value - self.start) / self.over).floor() + 1.0;
        let level = if level < self.count { level } else { self.count };
        let level = if level > 1.0 { level } else { 1.0 };
        let level = if (self.least <= value) & (value <= self.greatest) { level } else { 0.0 };
        // Adding 2⁵² leaves a small whole number in the low bits. Unlike `as`, this vectorises.
        (level + (1u64 << 52) as f64).to_bits() as u16
    }
}
