//! A kernel's features for each of a grid of windows, by updating counts as the window moves.
//!
//! [`BoxSums`] keeps whatever adds up over pixels, at a cost that does not depend on the window.
//! [`Counts`] is that for histograms of per-pixel codes. [`Tally`] keeps a histogram's `Σ n log n`
//! and `Σ n²` without going through its bins. All are in integers, so a window's value does not
//! depend on the windows before it.

mod box_sums;
mod counts;
mod tally;
#[cfg(test)]
mod tests;

pub use box_sums::BoxSums;
pub use counts::Counts;
pub use tally::{Concentration, Gains, Tally, Weight};

use std::ops::Range;

use crate::{Context, Error, Image, Kernel, Result};

/// No sum overflows up to this side.
pub const MAX_WINDOW: usize = 1024;

/// The rows, or the columns, of a window.
pub type Span = Range<usize>;

/// A map in the making. Window `(i, j)` is `rows[i]` by `columns[j]`.
pub struct Map<'a> {
    pub rows: &'a [Span],
    pub columns: &'a [Span],
    /// The places, in the kernel's row, of the features that are wanted.
    pub features: &'a [usize],
    /// Rows × columns × features.
    pub values: &'a mut [f32],
}

impl Map<'_> {
    /// The most pixels that a window has.
    pub fn largest_area(&self) -> usize {
        longest(self.rows) * longest(self.columns)
    }

    /// The wanted features among `range`: each one's place in a window's values, and in `range`.
    pub fn wanted(&self, range: Range<usize>) -> Vec<(usize, usize)> {
        let features = self.features.iter().enumerate();
        let inside = features.filter(|(_, feature)| range.contains(feature));
        inside.map(|(place, feature)| (place, feature - range.start)).collect()
    }

    /// The values of each window in a row.
    pub fn row(&mut self, index: usize) -> std::slice::ChunksExactMut<'_, f32> {
        let length = self.columns.len() * self.features.len();
        self.values[index * length..][..length].chunks_exact_mut(self.features.len())
    }
}

/// Fills the map. A window in which a wanted feature has nothing to measure is all NaN.
pub fn slide(kernel: &dyn Kernel, image: Image, mut map: Map, context: &Context) -> Result<()> {
    let fit = |spans: &[Span], size| {
        spans.iter().all(|span| span.start <= span.end && span.end <= size)
            && spans.is_sorted_by(|a, b| a.start <= b.start && a.end <= b.end)
            && longest(spans) <= MAX_WINDOW
    };
    if !fit(map.rows, image.height) || !fit(map.columns, image.width) {
        let rule = format!("lie in the image, in order, with sides of up to {MAX_WINDOW}");
        return Err(Error::Invalid(format!("windows must {rule}")));
    }
    if image.layers != kernel.layers() || map.features.iter().any(|&one| one >= kernel.features()) {
        return Err(Error::Invalid("this kernel has other layers or features".into()));
    }
    if map.values.is_empty() {
        return Ok(());
    }
    kernel.slide(image, &mut map, context)?;
    for window in map.values.chunks_exact_mut(map.features.len()) {
        if window.iter().fold(false, |found, value| found | value.is_nan()) {
            window.fill(f32::NAN);
        }
    }
    Ok(())
}

/// The spans without their first `before` and last `after` pixels, kept within `size`.
pub fn inset(spans: &[Span], before: usize, after: usize, size: usize) -> Vec<Span> {
    let inner = |span: &Span| {
        let start = size.min(span.start + before);
        start..span.end.saturating_sub(after).clamp(start, size)
    };
    spans.iter().map(inner).collect()
}

fn longest(spans: &[Span]) -> usize {
    spans.iter().map(Span::len).max().unwrap_or(0)
}

/// Moves `span` forward to `next`, and returns what leaves it and what enters it.
#[inline(always)]
fn advance(span: &mut Span, next: &Span) -> (Span, Span) {
    let last = std::mem::replace(span, next.clone());
    (last.start..last.end.min(next.start), last.end.max(next.start)..next.end)
}
