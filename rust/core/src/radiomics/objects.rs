//! The box, size, centroid and intensities of every object of a label image or volume.

use crate::{Context, Error, Result};

/// Its size, then for slice, row and column its centroid, its box's start, and its box's end.
pub const SHAPE_COLUMNS: usize = 10;
/// The mean, standard deviation, least and greatest of its finite values.
pub const INTENSITY_COLUMNS: usize = 4;

#[derive(Clone, Copy)]
struct Shape {
    size: usize,
    sums: [usize; 3],
    start: [usize; 3],
    end: [usize; 3],
}

/// Sums of the differences from the first value, so that a large mean does not cancel the spread.
#[derive(Clone, Copy, Default)]
struct Intensity {
    count: f64,
    first: f64,
    sum: f64,
    squares: f64,
    least: f64,
    greatest: f64,
}

impl Intensity {
    #[inline(always)]
    fn add(&mut self, value: f64) {
        if self.count == 0.0 {
            (self.first, self.least, self.greatest) = (value, value, value);
        }
        self.count += 1.0;
        self.sum += value - self.first;
        self.squares += (value - self.first).powi(2);
        self.least = if value < self.least { value } else { self.least };
        self.greatest = if value > self.greatest { value } else { self.greatest };
    }
}

/// Takes an image a rectangle at a time. Rectangles may overlap if their objects differ.
pub struct ObjectSums {
    shapes: Vec<Shape>,
    intensities: Vec<Intensity>,
    channels: usize,
}

impl ObjectSums {
    /// For the labels from 1 to `objects`.
    pub fn new(objects: usize, channels: usize) -> Self {
        let empty = Shape { size: 0, sums: [0; 3], start: [usize::MAX; 3], end: [0; 3] };
        let intensities = vec![Intensity::default(); objects * channels];
        Self { shapes: vec![empty; objects], intensities, channels }
    }

    /// Adds a rectangle of one slice, which starts at a `corner` (slice, row, column).
    pub fn add(
        &mut self,
        labels: &[u32],
        values: &[f64],
        width: usize,
        [slice, top, left]: [usize; 3],
        context: &Context,
    ) -> Result<()> {
        context.check()?;
        if width == 0 || values.len() != labels.len() * self.channels {
            return Err(Error::Invalid("each label needs a value in every channel".into()));
        }
        let mut pixel = 0;
        for (row, labels) in (top..).zip(labels.chunks(width)) {
            let mut column = left;
            for run in labels.chunk_by(u32::eq) {
                let values = &values[pixel * self.channels..][..run.len() * self.channels];
                if let Some(object) = (run[0] as usize).checked_sub(1) {
                    self.add_run(object, [slice, row, column], run.len(), values)?;
                }
                (pixel, column) = (pixel + run.len(), column + run.len());
            }
        }
        Ok(())
    }

    fn add_run(&mut self, object: usize, at: [usize; 3], n: usize, values: &[f64]) -> Result<()> {
        let unknown = || Error::Invalid("a label is greater than the number of objects".into());
        let shape = self.shapes.get_mut(object).ok_or_else(unknown)?;
        shape.size += n;
        for (axis, extent) in [1, 1, n].into_iter().enumerate() {
            shape.sums[axis] += n * at[axis] + n * (extent - 1) / 2;
            shape.start[axis] = shape.start[axis].min(at[axis]);
            shape.end[axis] = shape.end[axis].max(at[axis] + extent);
        }
        for channel in 0..self.channels {
            let intensity = &mut self.intensities[object * self.channels + channel];
            let own = values[channel..].iter().step_by(self.channels);
            own.filter(|value| value.is_finite()).for_each(|&value| intensity.add(value));
        }
        Ok(())
    }

    /// Only the size of an object without pixels means anything.
    pub fn shapes(&self) -> Vec<[f64; SHAPE_COLUMNS]> {
        let row = |shape: &Shape| {
            std::array::from_fn(|column| match column {
                0 => shape.size as f64,
                1..=3 => shape.sums[column - 1] as f64 / shape.size as f64,
                4..=6 => shape.start[column - 4] as f64,
                _ => shape.end[column - 7] as f64,
            })
        };
        self.shapes.iter().map(row).collect()
    }

    /// For each object, for each channel; NaN where there is no value.
    pub fn intensities(&self) -> Vec<[f64; INTENSITY_COLUMNS]> {
        let row = |&Intensity { count, first, sum, squares, least, greatest }: &Intensity| {
            let variance = (squares / count - (sum / count).powi(2)).max(0.0);
            let found = [first + sum / count, variance.sqrt(), least, greatest];
            if count > 0.0 { found } else { [f64::NAN; INTENSITY_COLUMNS] }
        };
        self.intensities.iter().map(row).collect()
    }
}

#[cfg(test)]
mod oracle {
    use super::*;
    use crate::testing::contexts;

    #[test]
    fn sums_are_those_of_each_objects_own_pixels() {
        let mut rng = fastrand::Rng::with_seed(0);
        let (depth, height, width, channels) = (3, 5, 9, 2);
        let labels: Vec<u32> = (0..depth * height * width).map(|_| rng.u32(0..4)).collect();
        let value = |_| if rng.u8(0..9) == 0 { f64::NAN } else { 1e9 + rng.f64() };
        let values: Vec<f64> = (0..labels.len() * channels).map(value).collect();
        let mut sums = ObjectSums::new(3, channels);
        let slices = labels.chunks(height * width).zip(values.chunks(height * width * channels));
        for (slice, (labels, values)) in slices.enumerate() {
            sums.add(labels, values, width, [slice, 10, 20], &contexts()[0]).unwrap();
        }
        let summary = |x: Vec<f64>| {
            let mean = x.iter().sum::<f64>() / x.len() as f64;
            let variance = x.iter().map(|x| (x - mean).powi(2)).sum::<f64>() / x.len() as f64;
            let extreme = |pick: fn(f64, f64) -> f64| x.iter().copied().reduce(pick).unwrap();
            [mean, variance.sqrt(), extreme(f64::min), extreme(f64::max)]
        };
        for object in 0..3 {
            let own = (0..labels.len()).filter(|&n| labels[n] == object as u32 + 1);
            let at = |n: usize| [n / width / height, 10 + n / width % height, 20 + n % width];
            let axes = [0, 1, 2].map(|k| summary(own.clone().map(|n| at(n)[k] as f64).collect()));
            let mut expected = vec![own.clone().count() as f64];
            expected.extend([0, 2].into_iter().flat_map(|column| axes.map(|axis| axis[column])));
            expected.extend(axes.map(|axis| axis[3] + 1.0));
            let mut found = sums.shapes()[object].to_vec();
            for channel in 0..channels {
                let all = own.clone().map(|n| values[n * channels + channel]);
                expected.extend(summary(all.filter(|value| value.is_finite()).collect()));
                found.extend(sums.intensities()[object * channels + channel]);
            }
            assert!(found.iter().zip(&expected).all(|(a, b)| (a - b).abs() < 1e-5), "{found:?}");
        }
    }
}
