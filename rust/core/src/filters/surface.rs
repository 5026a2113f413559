//! The filters of the `surface` bank. Each but the logarithm gives planes of half the height and
//! width, rounded up, whose values are means over squares of 2 × 2.

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use super::{Plane, mirror, weighted_sum};
use crate::Image;

/// Added to a level before its logarithm is taken, so that noise in the dark stays small.
const DARK: f64 = 8.0;

/// The planes that [`energies`] gives: three for each axis.
pub const ENERGIES: usize = 12;
/// The planes that [`lines`] gives: a bright and a dark one for each direction.
pub const LINES: usize = 16;

const AXES: [(isize, isize); 4] = [(0, 1), (1, 1), (1, 0), (1, -1)];
/// From one segment of a line to the next, for directions about 22.5° apart.
const SEGMENTS: [(isize, isize); 8] =
    [(0, 5), (2, 5), (5, 5), (5, 2), (5, 0), (5, -2), (5, -5), (2, -5)];
/// From a line to its flank, for each direction.
const FLANKS: [(isize, isize); 8] =
    [(2, 0), (2, -1), (1, -1), (1, -2), (0, 2), (1, 2), (1, 1), (2, 1)];

/// The logarithm of the mean of some levels, by their sum.
pub struct Logarithm(Vec<f32>);

impl Logarithm {
    pub fn new(count: usize) -> Self {
        Self((0..=255 * count).map(|sum| (sum as f64 / count as f64 + DARK).ln() as f32).collect())
    }

    /// Of the mean of each pixel's layers.
    pub fn brightness(&self, image: Image, out: &mut [f32]) {
        match image.layers {
            1 => self.of_runs(image.pixels.chunks_exact(1), out),
            3 => self.of_runs(image.pixels.chunks_exact(3), out),
            layers => self.of_runs(image.pixels.chunks_exact(layers), out),
        }
    }

    #[inline(always)]
    fn of_runs<'a>(&self, runs: impl Iterator<Item = &'a [u8]>, out: &mut [f32]) {
        for (out, run) in out.iter_mut().zip(runs) {
            *out = self.0[run.iter().map(|&level| level as usize).sum::<usize>()];
        }
    }

    /// Of each layer's mean over each square; the table must be for four levels.
    pub fn layers(&self, image: Image, out: &mut [f32]) {
        let (layers, width) = (image.layers, image.width.div_ceil(2));
        let area = out.len() / layers;
        let mut sums = vec![0; 2 * width * layers];
        for y in 0..image.height.div_ceil(2) {
            let (upper, lower) = (image.row(2 * y), image.row((2 * y + 1).min(image.height - 1)));
            for ((sum, &a), &b) in sums.iter_mut().zip(upper).zip(lower) {
                *sum = a as u16 + b as u16;
            }
            sums.copy_within(upper.len() - layers..upper.len(), (2 * width - 1) * layers);
            for layer in 0..layers {
                let row = &mut out[layer * area + y * width..][..width];
                for (out, square) in row.iter_mut().zip(sums.chunks_exact(2 * layers)) {
                    *out = self.0[(square[layer] + square[layers + layer]) as usize];
                }
            }
        }
    }
}

/// A plane inside a mirrored margin, as flat values in which an offset is one step.
pub struct Padded {
    pub values: Vec<f32>,
    pub stride: usize,
}

impl Padded {
    pub fn new(plane: Plane, margin: usize) -> Self {
        let (width, reach) = (plane.width as isize, margin as isize);
        let stride = plane.width + 2 * margin;
        let mut values = Vec::with_capacity(stride * (plane.height + 2 * margin));
        for y in -reach..plane.height as isize + reach {
            let row = plane.row(y);
            values.extend((-reach..0).map(|x| row[mirror(x, plane.width)]));
            values.extend_from_slice(row);
            values.extend((width..width + reach).map(|x| row[mirror(x, plane.width)]));
        }
        Self { values, stride }
    }

    #[inline(always)]
    fn offset(&self, (dy, dx): (isize, isize)) -> isize {
        dy * self.stride as isize + dx
    }
}

/// For each axis, with a and b the neighbours of c along it: the slope |a - b|, and the positive
/// and negative parts of the curvature a + b - 2c.
#[simd]
pub fn energies<S: Simd>(_: S, plane: Plane, out: &mut [f32]) {
    let padded = Padded::new(plane, 2);
    let (origin, width) = (padded.offset((2, 2)) as usize, plane.width.div_ceil(2));
    for (&axis, out) in AXES.iter().zip(out.chunks_exact_mut(3 * out.len() / ENERGIES)) {
        let step = padded.offset(axis) as usize;
        pooled(&padded.values, origin, padded.stride, step, width, out, |a, c, b| {
            let curvature = a + b - 2.0 * c;
            [(a - b).abs(), positive(curvature), positive(-curvature)]
        });
    }
}

/// A line is made of segments of this many pixels.
const SEGMENT: isize = 5;

/// The pixel that lies `steps` along a digital line through the origin.
fn along(direction: usize, steps: isize) -> (isize, isize) {
    let (dy, dx) = SEGMENTS[direction];
    let nearest = |whole: isize| ((steps * whole) as f32 / SEGMENT as f32).round() as isize;
    (nearest(dy), nearest(dx))
}

/// For each of eight directions, twice the mean along a line of an odd number of `segments`, less
/// the means along its two flanks: the positive part, and the negative.
#[simd]
pub fn lines<S: Simd>(_: S, plane: Plane, segments: usize, out: &mut [f32]) {
    let (half, outer) = (SEGMENT / 2, (segments / 2) as isize * SEGMENT);
    let padded = Padded::new(plane, (half + outer + 3) as usize);
    let (stride, width) = (padded.stride, plane.width.div_ceil(2));
    // Each pass loses a margin, and the means cover the plane and three pixels round it.
    let [short_margin, long_margin] = [half, outer].map(|reach| padded.offset((reach, reach)));
    let mut short = vec![0.0; padded.values.len() - 2 * short_margin as usize];
    let mut means = vec![0.0; short.len() - 2 * long_margin as usize];
    let long_taps = vec![1.0 / (segments * SEGMENT as usize) as f32; segments];
    for (direction, out) in out.chunks_exact_mut(2 * out.len() / LINES).enumerate() {
        let start = |margin, steps| (margin + padded.offset(along(direction, steps))) as usize;
        let shifted: [_; SEGMENT as usize] =
            std::array::from_fn(|tap| &padded.values[start(short_margin, tap as isize - half)..]);
        weighted_sum(&[1.0; SEGMENT as usize], |tap| shifted[tap], &mut short);
        let centres = (-outer..=outer).step_by(SEGMENT as usize);
        let shifted = Vec::from_iter(centres.map(|steps| &short[start(long_margin, steps)..]));
        weighted_sum(&long_taps, |tap| shifted[tap], &mut means);
        let step = padded.offset(FLANKS[direction]) as usize;
        pooled(&means, 3 * stride + 3, stride, step, width, out, |a, c, b| {
            let ridge = 2.0 * c - a - b;
            [positive(ridge), positive(-ridge)]
        });
    }
}

#[inline(always)]
fn positive(value: f32) -> f32 {
    if value > 0.0 { value } else { 0.0 }
}

/// `N` planes of the means of `measure` over squares. It gets a value between its neighbours at
/// `step`.
#[inline(always)]
fn pooled<const N: usize>(
    values: &[f32],
    origin: usize,
    stride: usize,
    step: usize,
    width: usize,
    out: &mut [f32],
    measure: impl Fn(f32, f32, f32) -> [f32; N],
) {
    let (area, length) = (out.len() / N, 2 * width);
    let mut sums = vec![0.0; N * length];
    for y in 0..area / width {
        let (upper, lower) = (origin + 2 * y * stride, origin + (2 * y + 1) * stride);
        let row = |start: usize| &values[start..start + length];
        let rows = [upper, lower].map(|start| [row(start - step), row(start), row(start + step)]);
        match length {
            8.. => column_sums::<N, 8>(rows, &measure, &mut sums),
            _ => column_sums::<N, 1>(rows, &measure, &mut sums),
        }
        for (kind, sums) in sums.chunks_exact(length).enumerate() {
            let out = &mut out[kind * area + y * width..][..width];
            for (out, [left, right]) in out.iter_mut().zip(sums.as_chunks().0) {
                *out = 0.25 * (left + right);
            }
        }
    }
}

/// For each kind, a row of the sums of `measure` over two rows. The last run overlaps the one before.
#[inline(always)]
fn column_sums<const N: usize, const RUN: usize>(
    [upper, lower]: [[&[f32]; 3]; 2],
    measure: &impl Fn(f32, f32, f32) -> [f32; N],
    sums: &mut [f32],
) {
    let length = sums.len() / N;
    for run in 0..length.div_ceil(RUN) {
        let start = (run * RUN).min(length - RUN);
        let part = |row: &[f32]| -> [f32; RUN] {
            row[start..start + RUN].try_into().expect("it has a run's length")
        };
        let (a, b, c) = (part(upper[0]), part(upper[1]), part(upper[2]));
        let (d, e, f) = (part(lower[0]), part(lower[1]), part(lower[2]));
        for kind in 0..N {
            let mut found = [0.0; RUN];
            for x in 0..RUN {
                found[x] = measure(a[x], b[x], c[x])[kind] + measure(d[x], e[x], f[x])[kind];
            }
            sums[kind * length + start..][..RUN].copy_from_slice(&found);
        }
    }
}

#[cfg(test)]
mod tests {
    use fearless_simd::dispatch;

    use super::super::oracle::{SHAPES, assert_filters, at, noise};
    use super::*;
    use crate::testing::Sample;

    /// Planes stacked top to bottom, of the means of `measure(plane, y, x)` over squares.
    fn squares(
        height: usize,
        measure: impl Fn(usize, isize, isize) -> f64,
    ) -> impl Fn(isize, isize) -> f64 {
        let rows = height.div_ceil(2) as isize;
        move |y, x| {
            let one =
                |k: isize| measure((y / rows) as usize, 2 * (y % rows) + k / 2, 2 * x + k % 2);
            (0..4).map(one).sum::<f64>() / 4.0
        }
    }

    #[test]
    fn energies_are_slopes_and_curvatures() {
        for (height, width) in SHAPES {
            let values = noise(height * width);
            let plane = Plane::new(&values, width);
            assert_filters(
                (ENERGIES * height.div_ceil(2), width.div_ceil(2)),
                |level, out| dispatch!(level, simd => energies(simd, plane, out)),
                squares(height, |index, y, x| {
                    let (dy, dx) = AXES[index / 3];
                    let [a, c, b] = [-1, 0, 1].map(|k| at(plane, y + k * dy, x + k * dx));
                    [(a - b).abs(), a + b - 2.0 * c, 2.0 * c - a - b][index % 3].max(0.0)
                }),
            );
        }
    }

    #[test]
    fn lines_stand_out_from_their_flanks() {
        for (height, width) in SHAPES {
            let values = noise(height * width);
            let plane = Plane::new(&values, width);
            assert_filters(
                (LINES * height.div_ceil(2), width.div_ceil(2)),
                |level, out| dispatch!(level, simd => lines(simd, plane, 3, out)),
                squares(height, |index, y, x| {
                    let (dy, dx) = FLANKS[index / 2];
                    let [a, c, b] = [-1, 0, 1].map(|k| {
                        let one = |(v, u)| at(plane, y + k * dy + v, x + k * dx + u);
                        (-7..=7).map(|steps| one(along(index / 2, steps))).sum::<f64>() / 15.0
                    });
                    ([1.0, -1.0][index % 2] * (2.0 * c - a - b)).max(0.0)
                }),
            );
        }
    }

    #[test]
    fn logarithms_are_of_means() {
        for ((height, width), layers) in SHAPES.into_iter().zip([1, 3, 2, 3, 1, 5]) {
            let sample = Sample::random(0, height, width, layers);
            let image = sample.image();
            let level = |layer, y: isize, x: isize| {
                image.at((y as usize).min(height - 1), (x as usize).min(width - 1), layer) as f64
            };
            let total = |y, x| (0..layers).map(|layer| level(layer, y, x)).sum::<f64>();
            assert_filters(
                (height, width),
                |_, out| Logarithm::new(layers).brightness(image, out),
                |y, x| (total(y, x) / layers as f64 + DARK).ln(),
            );
            assert_filters(
                (layers * height.div_ceil(2), width.div_ceil(2)),
                |_, out| Logarithm::new(4).layers(image, out),
                |y, x| (squares(height, level)(y, x) + DARK).ln(),
            );
        }
    }
}
