//! Sums over windows, from sums over their columns.

use std::ops::{AddAssign, SubAssign};

use super::{Span, advance};

/// Keeps `length` sums for each column of the image, over the rows of the present windows.
pub struct BoxSums<T> {
    length: usize,
    rows: Span,
    columns: Vec<T>,
}

impl<T: Copy + Default + AddAssign + SubAssign> BoxSums<T> {
    pub fn new(width: usize, length: usize) -> Self {
        Self { length, rows: 0..0, columns: vec![T::default(); width * length] }
    }

    /// Moves down to `rows`. `change` gets a row's number, whether it enters or leaves, and the
    /// columns' sums to add it to or take it from.
    #[inline(always)]
    pub fn descend(&mut self, rows: &Span, mut change: impl FnMut(usize, bool, &mut [T])) {
        let (leaving, entering) = advance(&mut self.rows, rows);
        leaving.for_each(|y| change(y, false, &mut self.columns));
        entering.for_each(|y| change(y, true, &mut self.columns));
    }

    /// Moves `sums`, which are those of the columns `span`, right to the columns `next`.
    #[inline(always)]
    pub fn shift(&self, span: &mut Span, next: &Span, sums: &mut [T]) {
        debug_assert_eq!(sums.len(), self.length);
        let (length, (leaving, entering)) = (sums.len(), advance(span, next));
        let column = |x: usize| &self.columns[x * length..][..length];
        for x in leaving {
            sums.iter_mut().zip(column(x)).for_each(|(sum, &part)| *sum -= part);
        }
        for x in entering {
            sums.iter_mut().zip(column(x)).for_each(|(sum, &part)| *sum += part);
        }
    }

    /// [`BoxSums::descend`], for pixels that each have a term in every sum. `terms` gives a row's.
    #[inline(always)]
    pub fn descend_by<const N: usize, Row: Iterator<Item = [T; N]>>(
        &mut self,
        rows: &Span,
        terms: impl Fn(usize) -> Row,
    ) {
        self.descend(rows, |y, enters, columns| {
            for (sums, terms) in columns.as_chunks_mut::<N>().0.iter_mut().zip(terms(y)) {
                for (sum, term) in sums.iter_mut().zip(terms) {
                    if enters { *sum += term } else { *sum -= term }
                }
            }
        });
    }

    /// The sums of each window along the present rows.
    #[inline(always)]
    pub fn across<const N: usize>(&self, columns: &[Span]) -> impl Iterator<Item = [T; N]> {
        let (mut span, mut sums) = (0..0, [T::default(); N]);
        columns.iter().map(move |next| {
            self.shift(&mut span, next, &mut sums);
            sums
        })
    }
}
