//! A plane of floats with a margin of zeros, so that a filter is one loop over all its rows.

use std::ops::Range;

/// No filter reaches further.
const MARGIN: usize = 3;

/// Keeps a division by a weight of 0 finite.
const NO_WEIGHT: f32 = 1e-6;

/// A pixel's neighbourhood, as rows.
pub type Taps = [[f32; 3]; 3];

pub struct Plane {
    pub height: usize,
    pub width: usize,
    pub values: Vec<f32>,
}

/// For each pixel of the next level, the inverse of the weight of its valid taps; 0 if under half.
pub struct Halving(Plane);

impl Plane {
    #[inline(always)]
    pub fn zeros(height: usize, width: usize) -> Self {
        Self { height, width, values: vec![0.0; (height + 2 * MARGIN + 2) * (width + 2 * MARGIN)] }
    }

    #[inline(always)]
    pub fn index(&self, y: usize, x: usize) -> usize {
        (y + MARGIN + 1) * self.stride() + MARGIN + x
    }

    #[inline(always)]
    pub fn row(&self, y: usize) -> &[f32] {
        &self.values[self.index(y, 0)..][..self.width]
    }

    #[inline(always)]
    pub fn row_mut(&mut self, y: usize) -> &mut [f32] {
        let first = self.index(y, 0);
        &mut self.values[first..][..self.width]
    }

    #[inline(always)]
    pub fn multiply(&mut self, other: &Self) {
        for (value, other) in self.values.iter_mut().zip(&other.values) {
            *value *= other;
        }
    }

    #[inline(always)]
    pub fn divide(&mut self, weights: &Self) {
        for (value, weight) in self.values.iter_mut().zip(&weights.values) {
            *value /= weight.max(NO_WEIGHT);
        }
    }

    /// Writes a function of each 3 × 3 neighbourhood, whose taps are `spacing` apart, for every
    /// pixel and for the margin as far as the taps stay in it.
    #[inline(always)]
    pub fn filter_into(&self, spacing: usize, out: &mut Self, function: impl Fn(Taps) -> f32) {
        let span = self.span(spacing);
        let (first, count, down) = (span.start, span.len(), spacing * self.stride());
        let line = |start: usize| {
            let at = |offset: usize| &self.values[offset..][..count];
            [at(start - spacing), at(start), at(start + spacing)]
        };
        let ([a, b, c], [d, e, f], [g, h, k]) =
            (line(first - down), line(first), line(first + down));
        let out = &mut out.values[first..][..count];
        for i in 0..count {
            out[i] = function([[a[i], b[i], c[i]], [d[i], e[i], f[i]], [g[i], h[i], k[i]]]);
        }
    }

    #[inline(always)]
    pub fn filtered(&self, spacing: usize, function: impl Fn(Taps) -> f32) -> Self {
        let mut out = Self::zeros(self.height, self.width);
        self.filter_into(spacing, &mut out, function);
        out
    }

    /// Applies [1 4 6 4 1] / 16 each way, to a plane whose margin is 0.
    #[inline(always)]
    pub fn blur(&mut self, scratch: &mut Self) {
        self.filter_into(1, scratch, smooth);
        scratch.filter_into(1, self, smooth);
    }

    /// Of a plane of ones and zeros, the ones with eight such neighbours, and their count.
    #[inline(always)]
    pub fn inner(&self) -> (Self, usize) {
        let inner = self.filtered(1, |taps| f32::from(smooth(taps) == 1.0));
        let count = inner.values.iter().filter(|&&value| value > 0.0).count();
        (inner, count)
    }

    /// The next level of a plane of ones and zeros, and how other planes get there.
    #[inline(always)]
    pub fn halved_mask(&self) -> (Self, Halving) {
        let mut valid = self.reduced();
        let mut inverse = Self::zeros(valid.height, valid.width);
        for (weight, inverse) in valid.values.iter_mut().zip(&mut inverse.values) {
            (*weight, *inverse) = if *weight >= 0.5 { (1.0, 1.0 / *weight) } else { (0.0, 0.0) };
        }
        (valid, Halving(inverse))
    }

    #[inline(always)]
    pub fn halved(&self, halving: &Halving) -> Self {
        let mut half = self.reduced();
        half.multiply(&halving.0);
        half
    }

    /// [1 3 3 1] / 8 each way, at every second pixel.
    #[inline(always)]
    fn reduced(&self) -> Self {
        let mut half = Self::zeros(self.height / 2, self.width / 2);
        let count = 2 * half.width + 2;
        let mut sums = vec![0.0; count];
        for y in 0..half.height {
            let first = self.index(2 * y, 0) - self.stride() - 1;
            let line = |row: usize| &self.values[first + row * self.stride()..][..count];
            let (a, b, c, d) = (line(0), line(1), line(2), line(3));
            for (i, sum) in sums.iter_mut().enumerate() {
                *sum = (a[i] + d[i]) + 3.0 * (b[i] + c[i]);
            }
            let pairs = sums.as_chunks::<2>().0;
            for (out, (left, right)) in
                half.row_mut(y).iter_mut().zip(pairs.iter().zip(&pairs[1..]))
            {
                *out = ((left[0] + right[1]) + 3.0 * (left[1] + right[0])) / 64.0;
            }
        }
        half
    }

    #[inline(always)]
    fn stride(&self) -> usize {
        self.width + 2 * MARGIN
    }

    #[inline(always)]
    fn span(&self, spacing: usize) -> Range<usize> {
        let reach = spacing * (self.stride() + 1);
        reach..self.values.len() - reach
    }
}

/// [1 2 1] / 4 each way.
#[inline(always)]
pub fn smooth([[a, b, c], [d, e, f], [g, h, k]]: Taps) -> f32 {
    (((a + c) + (g + k)) + 2.0 * ((b + h) + (d + f)) + 4.0 * e) / 16.0
}

/// The first and second derivatives of a neighbourhood, each smoothed by [1 2 1] / 4 sideways.
pub struct Jet {
    pub x: f32,
    pub y: f32,
    /// (xx + yy) / 2.
    pub blob: f32,
    /// (xx − yy) / 2.
    pub plus: f32,
    /// xy.
    pub cross: f32,
}

impl Jet {
    #[inline(always)]
    pub fn of([[a, b, c], [d, e, f], [g, h, k]]: Taps) -> Self {
        Self {
            x: ((c - a) + (k - g) + 2.0 * (f - d)) / 8.0,
            y: ((g - a) + (k - c) + 2.0 * (h - b)) / 8.0,
            blob: ((a + k) + (c + g)) / 4.0 - e,
            plus: ((d + f) - (b + h)) / 2.0,
            cross: ((a + k) - (c + g)) / 4.0,
        }
    }
}
