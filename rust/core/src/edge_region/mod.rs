//! Kuan and Lewis's edge and region statistics.

mod distance;
mod labels;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

pub use distance::distances;
use labels::Labelled;

use crate::degrees::{ABSENT, tally};
use crate::histogram::merge;
use crate::tiles::{Tile, Tiles};
use crate::{Context, Error, Image, Kernel, Result};

/// Four directions, then blank.
const LABELS: usize = 5;
/// The unordered pairs of labels.
const PAIRS: usize = LABELS * (LABELS + 1) / 2;
/// Each label's ratio, each label's contrast, and the conditional probabilities by rows.
pub const FEATURES: usize = LABELS * (2 + LABELS);

const PIXELS_A_STRIP: usize = 1 << 15;
/// A strip labels one row of the next again, which should be a small part of its work.
const LEAST_ROWS_A_STRIP: usize = 16;

pub struct EdgeRegion {
    /// A window is blank when `Σ|9g − Σg|` is below this.
    blank_below: i16,
}

impl EdgeRegion {
    /// A window is blank when its mean absolute deviation is below `threshold`.
    pub fn new(threshold: f64) -> Self {
        Self { blank_below: (81.0 * threshold).ceil() as i16 }
    }

    /// The label of each interior pixel, or [`ABSENT`], as rows of the image's width.
    pub fn labels(&self, image: Image, context: &Context) -> Result<Vec<u8>> {
        let (mut all, mut strip) = (vec![ABSENT; image.pixels.len()], Labelled::default());
        let strips = strips(image);
        for rows in (0..strips.count()).map(|index| strips.get(index).rows) {
            context.check()?;
            strip.label(context.simd, image, rows.clone(), self.blank_below);
            let length = rows.len() * image.width;
            all[rows.start * image.width..][..length].copy_from_slice(&strip.labels[..length]);
        }
        Ok(all)
    }
}

impl Kernel for EdgeRegion {
    fn features(&self) -> usize {
        FEATURES
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let strips = strips(image);
        let empty = || (vec![0; 2 * LABELS + PAIRS], Labelled::default());
        let parts = context.accumulate(strips.count(), empty, |(counts, strip), index| {
            let rows = strips.get(index).rows;
            strip.label(context.simd, image, rows.start..rows.end + 1, self.blank_below);
            let (level, length) = (context.simd, rows.len() * image.width);
            dispatch!(level, simd => add(simd, level, strip, image.width, length, counts));
            Ok(())
        })?;
        let counts = merge(parts.into_iter().map(|(counts, _)| counts).collect());
        if counts.iter().skip(2 * LABELS).all(|&pairs| pairs == 0) {
            return Err(Error::NothingToMeasure);
        }

        let (pixels, rest) = counts.split_at(LABELS);
        let (ranges, pairs) = rest.split_at(LABELS);
        let share = |part: u64, whole: u64| part as f64 / whole.max(1) as f64;
        for i in 0..LABELS {
            row[i] = share(pixels[i], pixels.iter().sum());
            row[LABELS + i] = share(ranges[i], 255 * pixels[i]);
            // A pair of equal labels is seen from both its ends.
            let around: [u64; LABELS] = std::array::from_fn(|j| {
                pairs[usize::from(pair(i as u8, j as u8))] * if i == j { 2 } else { 1 }
            });
            for (j, &count) in around.iter().enumerate() {
                row[(2 + i) * LABELS + j] = share(count, around.iter().sum());
            }
        }
        Ok(())
    }
}

/// The interior pixels, in strips of whole rows.
fn strips(image: Image) -> Tiles {
    let interior = |side: usize| 1..side.saturating_sub(1);
    let whole = Tile { rows: interior(image.height), columns: interior(image.width) };
    let height = LEAST_ROWS_A_STRIP.max(PIXELS_A_STRIP / image.width);
    Tiles { whole, height, width: image.width }
}

/// The number of an unordered pair of labels; past the last if either is [`ABSENT`].
#[inline(always)]
fn pair(first: u8, second: u8) -> u8 {
    let (low, high) = (first.min(second), first.max(second));
    // The triangular number of a label, in steps that need no multiplication of bytes.
    let (over_one, over_two) = (high.saturating_sub(1), high.saturating_sub(2));
    let terms = [over_one, over_two, high.saturating_sub(3), low];
    terms.into_iter().fold(high, u8::saturating_add)
}

/// Adds the first `length` places of a strip to the counts of pixels, sums of ranges and counts of
/// pairs. Each pair is counted at its earlier pixel.
#[simd]
fn add<S: Simd>(
    _: S,
    level: Level,
    strip: &Labelled,
    width: usize,
    length: usize,
    counts: &mut [u64],
) {
    const RUN: usize = 4096;
    let (pixels, rest) = counts.split_at_mut(LABELS);
    let (ranges, pairs) = rest.split_at_mut(LABELS);
    let mut codes = [0; RUN];
    for (run, labels) in strip.labels[..length].chunks(RUN).enumerate() {
        let (start, codes) = (run * RUN, &mut codes[..labels.len()]);
        tally(level, labels, pixels);
        for (wanted, sum) in (0..).zip(&mut *ranges) {
            let places = codes.iter_mut().zip(labels).zip(&strip.ranges[start..]);
            places.for_each(|((to, &label), &range)| *to = if label == wanted { range } else { 0 });
            // 256 ranges fit in 16 bits.
            for part in codes.chunks(256) {
                *sum += u64::from(part.iter().map(|&range| u16::from(range)).sum::<u16>());
            }
        }
        for step in [1, width - 1, width, width + 1] {
            let places = codes.iter_mut().zip(labels).zip(&strip.labels[start + step..]);
            places.for_each(|((code, &first), &second)| *code = pair(first, second));
            tally(level, codes, pairs);
        }
    }
}

#[cfg(test)]
mod oracle;
