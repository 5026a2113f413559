//! Histograms of per-pixel codes, in every window.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::{BoxSums, Map, Span, inset};
use crate::{Context, Image, Result};

/// Histograms side by side, which count only the pixels at least `margin` inside a window.
pub struct Counts<C> {
    margin: usize,
    /// Where its bins start among those of all histograms.
    start: usize,
    bins: usize,
    /// For each histogram: its bins among these, and a code for every pixel of the image.
    planes: Vec<(Span, Vec<C>)>,
}

impl<C: Copy + Into<u32>> Counts<C> {
    /// Adds a histogram to a list, in which those with one margin and adjoining bins move as one.
    /// A code past the last of its bins is not counted.
    pub fn push(all: &mut Vec<Self>, margin: usize, bins: Span, codes: Vec<C>) {
        if all.last().is_none_or(|last| (last.margin, last.end()) != (margin, bins.start)) {
            all.push(Self { margin, start: bins.start, bins: 0, planes: Vec::new() });
        }
        let last = all.last_mut().expect("there is one by now");
        last.planes.push((last.bins..last.bins + bins.len(), codes));
        last.bins += bins.len();
    }

    /// Hands `summarise` each window's `bins` counts, and its values to fill.
    pub fn slide(
        all: &[Self],
        bins: usize,
        image: Image,
        map: &mut Map,
        context: &Context,
        mut summarise: impl FnMut(&[u32], &mut [f32]),
    ) -> Result<()> {
        let mut moving: Vec<_> = all.iter().map(|counts| Moving::new(counts, image, map)).collect();
        let mut window = vec![0; bins];
        for row in 0..map.rows.len() {
            context.check()?;
            window.fill(0);
            for (counts, moving) in all.iter().zip(&mut moving) {
                moving.span = 0..0;
                moving.sums.descend(&moving.rows[row], |y, enters, sums| {
                    counts.count(y * image.width, &moving.places, enters, sums);
                });
            }
            for (column, values) in map.row(row).enumerate() {
                shift_all(context.simd, &mut moving, column, &mut window);
                summarise(&window, values);
            }
        }
        Ok(())
    }

    fn end(&self) -> usize {
        self.start + self.bins
    }

    /// Counts the row that starts at the pixel `first` in or out of the sums at these `places`.
    fn count(&self, first: usize, places: &[usize], enters: bool, sums: &mut [u32]) {
        let change = if enters { 1 } else { -1 };
        for (bins, codes) in &self.planes {
            let (sums, count) = (&mut sums[bins.start..], bins.len());
            for (&place, &code) in places.iter().zip(&codes[first..]) {
                let code = code.into() as usize;
                if code < count {
                    sums[place + code] = sums[place + code].wrapping_add_signed(change);
                }
            }
        }
    }
}

/// The columns between one window's edge and the next always enter and leave together, so they
/// share their sums as a strip.
struct Moving {
    bins: Span,
    rows: Vec<Span>,
    /// Each window's strips.
    strips: Vec<Span>,
    /// For each column up to the last edge, where its strip's sums start.
    places: Vec<usize>,
    span: Span,
    sums: BoxSums<u32>,
}

impl Moving {
    fn new<C>(&Counts { margin, start, bins, .. }: &Counts<C>, image: Image, map: &Map) -> Self {
        let columns = inset(map.columns, margin, margin, image.width);
        let mut edges: Vec<_> = columns.iter().flat_map(|span| [span.start, span.end]).collect();
        edges.sort_unstable();
        edges.dedup();
        let strip = |x: usize| edges.partition_point(|&edge| edge <= x);
        Self {
            bins: start..start + bins,
            rows: inset(map.rows, margin, margin, image.height),
            strips: columns.iter().map(|span| strip(span.start)..strip(span.end)).collect(),
            places: (0..edges.last().map_or(0, |&last| last)).map(|x| strip(x) * bins).collect(),
            span: 0..0,
            sums: BoxSums::new(edges.len(), bins),
        }
    }
}

fn shift_all(level: Level, moving: &mut [Moving], column: usize, window: &mut [u32]) {
    dispatch!(level, simd => shift(simd, moving, column, window));
}

#[simd]
fn shift<S: Simd>(_: S, moving: &mut [Moving], column: usize, window: &mut [u32]) {
    for Moving { bins, strips, span, sums, .. } in moving {
        sums.shift(span, &strips[column], &mut window[bins.clone()]);
    }
}
