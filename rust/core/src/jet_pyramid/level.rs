//! One level of the pyramid: its channels at a grid of samples, and their moments.

use fearless_simd::{f32x8, prelude::*};

use super::plane::{Jet, Plane, Taps, smooth};

pub const CHANNELS: usize = 20;
pub const LEVEL_FEATURES: usize = 2 * CHANNELS + 12;

/// Added to a contrast before it divides, so that a flat patch has no shape. About half a level.
pub const FLOOR: f32 = 0.004;

/// Added to a squared gradient or a variance.
pub const TINY: f32 = 1e-6;

/// A level of up to this many pixels samples them all.
pub const DENSE: usize = 1900;

const LANES: usize = 8;

/// A value for each sample. The last vector is filled up with the last sample.
pub type Column<S> = Vec<f32x8<S>>;

pub struct Samples<S: Simd> {
    pub simd: S,
    places: Vec<[u32; LANES]>,
    pub count: usize,
}

/// `column!(samples, |i| value)`: a closure would not be compiled for the SIMD level.
macro_rules! column {
    ($samples:expr, |$i:ident| $value:expr) => {{
        let mut column = Vec::with_capacity($samples.places.len());
        for $i in 0..$samples.places.len() {
            column.push($value);
        }
        column
    }};
}

/// `mean!(samples, |i| value)`, lane by lane.
macro_rules! mean {
    ($samples:expr, |$i:ident| $value:expr) => {{
        let $i = $samples.places.len() - 1;
        let mut sum = $samples.counted($i) * $value;
        for $i in 0..$i {
            sum += $value;
        }
        sum.as_slice().iter().sum::<f32>() / $samples.count as f32
    }};
}

impl<S: Simd> Samples<S> {
    /// Every `step`-th pixel of every `step`-th row, among the inner ones; all of those if that
    /// leaves under a quarter of its share. Rows are staggered, lest they keep step with a weave.
    #[inline(always)]
    fn of(simd: S, inner: &Plane, pixels: usize) -> Self {
        let wide = (1..).find(|step: &usize| DENSE * step.pow(3) >= pixels).unwrap_or(1);
        let mut places = Vec::with_capacity(pixels / (wide * wide) + inner.width + inner.height);
        for step in [wide, 1] {
            places.clear();
            for y in (0..inner.height).step_by(step) {
                let columns = (y / step % step..inner.width).step_by(step);
                let (row, first) = (inner.row(y), inner.index(y, 0));
                places.extend(columns.filter(|&x| row[x] > 0.0).map(|x| (first + x) as u32));
            }
            if 4 * places.len() * step * step >= pixels {
                break;
            }
        }
        let count = places.len();
        places.resize(count.next_multiple_of(LANES), places[count - 1]);
        Self { simd, places: places.as_chunks().0.to_vec(), count }
    }

    /// 1 in the lanes of the `i`-th vector that hold a sample of their own, and 0 in the others.
    #[inline(always)]
    pub fn counted(&self, i: usize) -> f32x8<S> {
        f32x8::from_fn(self.simd, |lane| f32::from(i * LANES + lane < self.count))
    }

    #[inline(always)]
    fn gather(&self, plane: &Plane) -> Column<S> {
        let values = plane.values.as_slice();
        column!(self, |i| f32x8::from_fn(self.simd, |lane| values[self.places[i][lane] as usize]))
    }

    #[inline(always)]
    fn filtered(
        &self,
        (plane, spacing): (&Plane, usize),
        scratch: &mut Plane,
        function: impl Fn(Taps) -> f32,
    ) -> Column<S> {
        plane.filter_into(spacing, scratch, function);
        self.gather(scratch)
    }

    #[inline(always)]
    fn jet(&self, source: (&Plane, usize), scratch: &mut Plane) -> [Column<S>; 5] {
        [
            self.filtered(source, scratch, |taps| Jet::of(taps).x),
            self.filtered(source, scratch, |taps| Jet::of(taps).y),
            self.filtered(source, scratch, |taps| Jet::of(taps).blob),
            self.filtered(source, scratch, |taps| Jet::of(taps).plus),
            self.filtered(source, scratch, |taps| Jet::of(taps).cross),
        ]
    }

    /// The sums of a plane's inner pixels over the near and the wide surround. The plane becomes
    /// the near ones.
    #[inline(always)]
    fn surrounds(&self, plane: &mut Plane, inner: &Plane, scratch: &mut Plane) -> [Column<S>; 2] {
        plane.multiply(inner);
        scratch.values.fill(0.0);
        plane.blur(scratch);
        [self.gather(plane), self.filtered((plane, 3), scratch, smooth)]
    }

    /// The mean and the deviation.
    #[inline(always)]
    pub fn moments(&self, column: &[f32x8<S>]) -> (f32, f32) {
        // About the first sample, so that a constant column has exactly that mean.
        let first = column[0][0];
        let mean = first + mean!(self, |i| column[i] - first);
        (mean, (mean!(self, |i| (column[i] - mean) * (column[i] - mean)) + TINY).sqrt())
    }
}

pub struct Level<S: Simd> {
    /// How many are inner: valid, with eight valid neighbours.
    pub pixels: usize,
    pub samples: Samples<S>,
    pub channels: [Column<S>; CHANNELS],
    pub hues: [Column<S>; 2],
    pub features: Vec<f32>,
}

impl<S: Simd> Level<S> {
    /// `planes` are brightness and, if there are several layers, the two hues.
    #[inline(always)]
    pub fn new(simd: S, planes: &[Plane], valid: &Plane) -> Option<Self> {
        let (brightness, (inner, pixels)) = (&planes[0], valid.inner());
        if pixels == 0 {
            return None;
        }
        let samples = Samples::of(simd, &inner, pixels);
        let (fine, mut scratch) = ((brightness, 1), Plane::zeros(inner.height, inner.width));
        let [gx, gy, blob, plus, cross] = samples.jet(fine, &mut scratch);
        let value = samples.gather(brightness);

        let mut weights = inner.filtered(0, |taps| taps[1][1]);
        let [near_weight, wide_weight] = samples.surrounds(&mut weights, &inner, &mut scratch);
        let mut plane = brightness.filtered(0, |taps| taps[1][1]);
        let [_, wide_value] = samples.surrounds(&mut plane, &inner, &mut scratch);
        plane.divide(&weights);
        let [hx, hy, blob2, plus2, cross2] = samples.jet((&plane, 2), &mut scratch);
        brightness.filter_into(1, &mut plane, |taps| {
            let Jet { x, y, blob, plus, cross } = Jet::of(taps);
            (x * x + y * y) + blob * blob + (plus * plus + cross * cross)
        });
        let [near_energy, wide_energy] = samples.surrounds(&mut plane, &inner, &mut scratch);
        brightness.filter_into(1, &mut plane, |taps| {
            let Jet { x, y, .. } = Jet::of(taps);
            x * x - y * y
        });
        let [near_cos, wide_cos] = samples.surrounds(&mut plane, &inner, &mut scratch);
        brightness.filter_into(1, &mut plane, |taps| 2.0 * Jet::of(taps).x * Jet::of(taps).y);
        let [near_sin, wide_sin] = samples.surrounds(&mut plane, &inner, &mut scratch);

        let (zero, one) = (f32x8::splat(simd, 0.0), f32x8::splat(simd, 1.0));
        let mut channels: [Column<S>; CHANNELS] = std::array::from_fn(|_| value.clone());
        // Four harmonics of the gradient's direction and two of the curvature's, as complex
        // numbers; then the structure tensor and its trace.
        let mut turns = [zero; 15];
        for i in 0..value.len() {
            let (near, wide) = (one / near_weight[i], one / wide_weight[i]);
            let (energy, (x, y)) = (near_energy[i] * near, (gx[i], gy[i]));
            let contrast = energy.sqrt() + FLOOR;
            let (e, square) = (one / contrast, x * x + y * y);
            let (slope, inverse) = (square.sqrt() * e, one / (square + TINY));
            let (cos, sin) = ((x * x - y * y) * inverse, x * y * 2.0 * inverse);
            let (p, q) = (plus[i] * e, cross[i] * e);

            let (square2, bend2) = (norm2(hx[i], hy[i]), norm2(plus2[i], cross2[i]));
            let e2 = one / ((square2 + blob2[i] * blob2[i] + bend2 + energy).sqrt() + FLOOR);
            let along2 =
                plus2[i] * (hx[i] * hx[i] - hy[i] * hy[i]) + cross2[i] * hx[i] * hy[i] * 2.0;

            let wide_contrast = (wide_energy[i] * wide).sqrt() + FLOOR;
            let (e3, height) = (one / wide_contrast, value[i] - wide_value[i] * wide);
            let values = [
                value[i],
                ln(contrast),
                slope,
                blob[i] * e,
                blob[i].abs() * e,
                norm2(p, q).sqrt(),
                p * cos + q * sin,
                norm2(near_cos[i], near_sin[i]).sqrt() * near * e * e,
                square2.sqrt() * e2,
                blob2[i] * e2,
                blob2[i].abs() * e2,
                bend2.sqrt() * e2,
                along2 / (square2 + TINY) * e2,
                (x * hx[i] + y * hy[i]) * e * e2,
                (p * plus2[i] + q * cross2[i]) * e2,
                blob[i] * blob2[i] * e * e2,
                norm2(wide_cos[i], wide_sin[i]).sqrt() * wide * e3 * e3,
                contrast * e3,
                height / (wide_contrast + height.abs()),
                (cos * wide_cos[i] + sin * wide_sin[i]) * wide * e3 * e3,
            ];
            for (channel, value) in channels.iter_mut().zip(&values) {
                channel[i] = *value;
            }

            let counted = samples.counted(i);
            let mut power = (slope * counted, zero);
            for harmonic in 0..4 {
                power = (power.0 * cos - power.1 * sin, power.0 * sin + power.1 * cos);
                turns[2 * harmonic] += power.0;
                turns[2 * harmonic + 1] += power.1;
            }
            let others = [p, q, p * p - q * q, p * q * 2.0, x * x - y * y, x * y * 2.0, square];
            for (sum, term) in turns[8..].iter_mut().zip(&others) {
                *sum += *term * counted;
            }
        }

        let mut features = Vec::with_capacity(LEVEL_FEATURES);
        let mut scores = Vec::with_capacity(2);
        for channel in &channels {
            let (mean, deviation) = samples.moments(channel);
            features.extend([mean, ln_of(deviation)]);
            if scores.len() < 2 {
                scores.push(column!(samples, |i| (channel[i] - mean) * (1.0 / deviation)));
            }
        }
        for z in &scores {
            features
                .extend([mean!(samples, |i| z[i] * z[i].abs()), mean!(samples, |i| z[i].abs())]);
        }
        features.push(mean!(samples, |i| scores[0][i] * scores[1][i]));
        let turns = turns.map(|sum| sum.as_slice().iter().sum::<f32>() / samples.count as f32);
        for (place, [real, imaginary]) in turns.as_chunks().0.iter().enumerate() {
            let whole = if place < 6 { 1.0 } else { turns[14] + TINY };
            features.push(((real * real + imaginary * imaginary).sqrt() / whole).sqrt());
        }
        let mut hues = [vec![zero; value.len()], vec![zero; value.len()]];
        for (hue, plane) in hues.iter_mut().zip(&planes[1..]) {
            *hue = samples.gather(plane);
        }
        Some(Self { pixels, samples, channels, hues, features })
    }
}

#[inline(always)]
fn norm2<S: Simd>(x: f32x8<S>, y: f32x8<S>) -> f32x8<S> {
    x * x + y * y
}

#[inline(always)]
fn ln<S: Simd>(x: f32x8<S>) -> f32x8<S> {
    let mut logs = x;
    for value in logs.as_mut_slice() {
        *value = ln_of(*value);
    }
    logs
}

/// The logarithm of a positive number to about 1e-6, with the same bits on every platform.
#[inline(always)]
fn ln_of(x: f32) -> f32 {
    // Splits x into 2ⁿ m, with m from √½ to √2.
    let exponent = (x.to_bits() as i32 - std::f32::consts::FRAC_1_SQRT_2.to_bits() as i32) >> 23;
    let mantissa = f32::from_bits((x.to_bits() as i32 - (exponent << 23)) as u32);
    let z = (mantissa - 1.0) / (mantissa + 1.0);
    let series = 2.0 + z * z * (2.0 / 3.0 + z * z * (2.0 / 5.0 + z * z * (2.0 / 7.0)));
    exponent as f32 * std::f32::consts::LN_2 + z * series
}
