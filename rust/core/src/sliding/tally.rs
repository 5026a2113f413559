//! How concentrated each window's histogram is, at a cost that follows its side and not its bins.

use super::{Span, advance};
use crate::information::Logs;

/// Sums over a histogram's counts `n`.
#[derive(Debug, Clone, Copy, Default)]
pub struct Concentration {
    /// `Σ n log₂ n`, from [`Logs`].
    pub logs: u128,
    /// `Σ n²`.
    pub squares: u64,
}

/// What one code stands for: a count of `each`, in `bins` bins that no other code has.
#[derive(Debug, Clone, Copy)]
pub struct Weight {
    pub bins: u64,
    pub each: u64,
}

impl Weight {
    pub const ONE: Self = Self { bins: 1, each: 1 };
    /// Of the code for pixels that are left out.
    pub const NONE: Self = Self { bins: 0, each: 0 };
}

/// For each of some weights, what a code adds to both sums when it comes for the nth time.
pub struct Gains {
    most: usize,
    table: Vec<[u64; 2]>,
}

impl Gains {
    /// For windows that hold at most `most` codes.
    pub fn new(weights: &[Weight], most: usize) -> Self {
        let logs = Logs::default();
        let gains = |&Weight { bins, each }| {
            (0..most as u64).map(move |seen| {
                let (before, after) = (seen * each, (seen + 1) * each);
                let gained = (logs.of(after) - logs.of(before)) as u64;
                [bins * gained, bins * (after * after - before * before)]
            })
        };
        Self { most, table: weights.iter().flat_map(gains).collect() }
    }
}

pub struct Tally<'a> {
    gains: &'a Gains,
    /// For each code, the place in `gains` of its next coming.
    places: Vec<u32>,
    /// A column at a time, as they enter and leave.
    codes: Vec<u16>,
    column_length: usize,
    codes_per_pixel: usize,
}

impl<'a> Tally<'a> {
    /// `weights` has, for each code, its weight's place among those of `gains`. `column` gives
    /// the `N` codes of each pixel in one column of the image.
    pub fn new<const N: usize, Column: Iterator<Item = [u16; N]>>(
        gains: &'a Gains,
        weights: impl Iterator<Item = usize>,
        (height, width): (usize, usize),
        column: impl Fn(usize) -> Column,
    ) -> Self {
        let mut codes = Vec::with_capacity(height * width);
        (0..width).for_each(|x| codes.extend(column(x)));
        Self {
            gains,
            places: weights.map(|weight| (weight * gains.most) as u32).collect(),
            codes: codes.into_flattened(),
            column_length: height * N,
            codes_per_pixel: N,
        }
    }

    /// Hands `keep` the number and sums of each window along some rows.
    #[inline(always)]
    pub fn across(
        &mut self,
        rows: &Span,
        columns: &[Span],
        mut keep: impl FnMut(usize, Concentration),
    ) {
        let (table, places) = (&self.gains.table[..], &mut self.places[..]);
        let (first, length) =
            (rows.start * self.codes_per_pixel, rows.len() * self.codes_per_pixel);
        let column = |x: usize| &self.codes[x * self.column_length + first..][..length];
        let (mut span, mut sums) = (0..0, Concentration::default());
        for (index, next) in columns.iter().enumerate() {
            let (leaving, entering) = advance(&mut span, next);
            for x in leaving {
                let [logs, squares] = pass::<false>(column(x), places, table);
                sums.logs -= u128::from(logs);
                sums.squares -= squares;
            }
            for x in entering {
                let [logs, squares] = pass::<true>(column(x), places, table);
                sums.logs += u128::from(logs);
                sums.squares += squares;
            }
            keep(index, sums);
        }
        span.flat_map(column).for_each(|&code| places[usize::from(code)] -= 1);
    }
}

/// Counts one column in or out, and returns what that is worth.
#[inline(always)]
fn pass<const ENTERS: bool>(codes: &[u16], places: &mut [u32], table: &[[u64; 2]]) -> [u64; 2] {
    let mut sums = [0; 2];
    for &code in codes {
        let place = &mut places[usize::from(code)];
        *place -= u32::from(!ENTERS);
        let gains = table[*place as usize];
        *place += u32::from(ENTERS);
        sums = [sums[0] + gains[0], sums[1] + gains[1]];
    }
    sums
}
