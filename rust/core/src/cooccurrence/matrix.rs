//! Counts the unordered pairs of levels at one offset.

use std::cell::Cell;
use std::ops::Range;

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use crate::lattice::Offset;
use crate::{Context, Error, Image, Result};

const PAIRS_PER_RUN: usize = 1 << 12;
const PAIRS_PER_JOB: usize = 1 << 18;
const COPIES: usize = 4;
const MOST_COPIED: usize = 64 * 64;
/// Keeps a cell's copies from lying whole pages apart, which processors mistake for one address.
const STAGGER: usize = 200;
/// Any `u16` in any copy is a cell, so counting needs no bounds check.
const LENGTH: usize = (1 << 16) + COPIES * (MOST_COPIED + STAGGER);

thread_local! {
    /// An empty matrix, kept because clearing one costs more than counting a small image.
    static SPARE: Cell<Option<Matrix>> = const { Cell::new(None) };
}

/// The level, out of `levels`, of an 8-bit value.
#[inline(always)]
pub fn quantise(value: u8, levels: u16) -> u16 {
    (u16::from(value) * levels) >> 8
}

/// A pair's cell is `difference * stride + lower level`: the diagonals, where the pairs of real
/// images gather, lie together in memory.
pub struct Matrix {
    levels: usize,
    counts: Box<[u32; LENGTH]>,
    /// The cells of the latest run of pairs.
    run: Vec<u16>,
    /// Whether `run` lists every pair, and is quicker to go through than the cells.
    sparse: bool,
    pairs: usize,
}

impl Matrix {
    /// An empty matrix.
    pub fn take(levels: usize) -> Self {
        let spare = SPARE.take().unwrap_or_else(|| {
            let counts = vec![0; LENGTH].try_into().expect("the length is LENGTH");
            Self { levels, counts, run: Vec::new(), sparse: false, pairs: 0 }
        });
        Self { levels, ..spare }
    }

    /// Keeps a drained matrix for this thread's next image.
    pub fn release(self) {
        SPARE.set(Some(self));
    }

    pub fn pairs(&self) -> usize {
        self.pairs
    }

    /// Fills an empty matrix. The image is taken as one line, in which the offset is a fixed gap.
    pub fn count(&mut self, image: Image, offset: Offset, context: &Context) -> Result<()> {
        let area = image.height * image.width;
        if area > i32::MAX as usize {
            return Err(Error::Invalid("a co-occurrence matrix holds under 2³¹ pixels".into()));
        }
        if offset.dy as usize >= image.height || offset.dx.unsigned_abs() >= image.width {
            return Err(Error::NothingToMeasure);
        }
        let starts = area - gap(image, offset);
        if starts <= PAIRS_PER_JOB {
            context.check()?;
            self.add(image, offset, 0..starts, context.simd);
        } else {
            let add = |part: &mut Self, job: usize| {
                let run = job * PAIRS_PER_JOB..starts.min((job + 1) * PAIRS_PER_JOB);
                part.add(image, offset, run, context.simd);
                Ok(())
            };
            let (levels, jobs) = (self.levels, starts.div_ceil(PAIRS_PER_JOB));
            for mut part in context.accumulate(jobs, || Self::take(levels), add)? {
                let cells = self.cells();
                move_counts(&mut part.counts[..cells], &mut self.counts[..cells]);
                part.release();
            }
        }
        self.sparse = starts <= PAIRS_PER_RUN.min(self.cells() / 16);
        self.pairs = starts - std::mem::take(&mut self.counts[self.void()]) as usize;
        if self.pairs == 0 { Err(Error::NothingToMeasure) } else { Ok(()) }
    }

    /// Empties the matrix. `visit` gets pieces of diagonals, as the levels' difference, the first
    /// lower level, and the counts. A cell may come again, with a count of 0.
    #[inline(always)]
    pub fn drain(&mut self, mut visit: impl FnMut(usize, usize, &[u32])) {
        let (stride, void) = (self.stride(), self.void());
        if self.sparse {
            for cell in self.run.iter().map(|&cell| usize::from(cell)).filter(|&cell| cell != void)
            {
                let count = std::mem::take(&mut self.counts[cell]);
                visit(cell >> stride.trailing_zeros(), cell & (stride - 1), &[count]);
            }
            return;
        }
        let mut left = self.pairs;
        for (difference, diagonal) in self.counts.chunks_mut(stride).enumerate() {
            if left == 0 {
                break;
            }
            let diagonal = &mut diagonal[..self.levels - difference];
            let pairs = diagonal.iter().sum::<u32>() as usize;
            if pairs > 0 {
                visit(difference, 0, diagonal);
                diagonal.fill(0);
                left -= pairs;
            }
        }
    }

    fn stride(&self) -> usize {
        self.levels.next_power_of_two()
    }

    fn cells(&self) -> usize {
        self.levels * self.stride()
    }

    /// Where masked pairs go, and those that wrap round a row's end: no real pair has this cell.
    fn void(&self) -> usize {
        self.cells() - 1
    }

    /// Adds the pairs whose first pixels are at `starts`.
    fn add(&mut self, image: Image, offset: Offset, starts: Range<usize>, simd: Level) {
        // With few levels neighbours often share a cell, and each increment would wait for the
        // last, so they take turns among copies of the matrix.
        let cells = self.cells();
        let copied = cells <= MOST_COPIED && starts.len() >= 4 * cells;
        let spacing = cells + STAGGER;
        for start in starts.clone().step_by(PAIRS_PER_RUN) {
            self.run.resize(PAIRS_PER_RUN.min(starts.end - start), 0);
            dispatch!(simd, simd => find_cells(simd, self, image, offset, start));
            tally(&self.run, if copied { spacing } else { 0 }, &mut self.counts);
        }
        if copied {
            let (first, others) = self.counts[..COPIES * spacing].split_at_mut(spacing);
            others.chunks_mut(spacing).for_each(|copy| move_counts(copy, first));
        }
    }
}

#[inline(never)]
fn tally(run: &[u16], spacing: usize, counts: &mut [u32; LENGTH]) {
    let spacing = spacing.min(MOST_COPIED + STAGGER);
    let (groups, rest) = run.as_chunks::<{ 2 * COPIES }>();
    for group in groups {
        for (place, &cell) in group.iter().enumerate() {
            counts[usize::from(cell) + place % COPIES * spacing] += 1;
        }
    }
    rest.iter().for_each(|&cell| counts[usize::from(cell)] += 1);
}

fn gap(image: Image, offset: Offset) -> usize {
    (offset.dy * image.width as isize + offset.dx) as usize
}

fn move_counts(from: &mut [u32], to: &mut [u32]) {
    to.iter_mut().zip(from).for_each(|(total, count)| *total += std::mem::take(count));
}

/// Fills the matrix's run with the cells of the pairs from `start` on.
#[simd]
fn find_cells<S: Simd>(_: S, matrix: &mut Matrix, image: Image, offset: Offset, start: usize) {
    let (levels, stride, void) =
        (matrix.levels as u16, matrix.stride() as u16, matrix.void() as u16);
    let (run, partner) = (&mut matrix.run[..], start + gap(image, offset));
    let pairs = image.pixels[start..].iter().zip(&image.pixels[partner..]);
    for (cell, (&first, &second)) in run.iter_mut().zip(pairs) {
        let (low, high) =
            (quantise(first.min(second), levels), quantise(first.max(second), levels));
        *cell = (high - low) * stride + low;
    }
    if let Some(valid) = image.valid {
        let pairs = valid[start..].iter().zip(&valid[partner..]);
        for (cell, (&first, &second)) in run.iter_mut().zip(pairs) {
            *cell = if first & second { *cell } else { void };
        }
    }
    let (wrapping, end) = (offset.dx.unsigned_abs(), start + run.len());
    let column = if offset.dx > 0 { image.width - wrapping } else { 0 };
    for first in (start - start % image.width + column..end).step_by(image.width) {
        for index in first.max(start)..end.min(first + wrapping) {
            run[index - start] = void;
        }
    }
}
