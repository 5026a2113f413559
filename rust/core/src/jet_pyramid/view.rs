//! The part of an image that is measured, in a pose that its flips and quarter turns share.

use super::plane::Plane;
use crate::Image;

/// The longest side of a block.
pub const BLOCK: usize = 320;

#[derive(Clone, Copy)]
pub struct View<'a> {
    image: Image<'a>,
    /// The index, among the image's pixels, of the view's first.
    origin: isize,
    down: Axis,
    across: Axis,
}

#[derive(Clone, Copy)]
struct Axis {
    length: usize,
    step: isize,
}

impl<'a> View<'a> {
    /// The box around the valid pixels, flipped so that their first moments about its middle are
    /// not negative, and transposed so that the larger moment lies across.
    pub fn posed(image: Image<'a>) -> Option<Self> {
        let (rows, columns) = profiles(image);
        let (top, down, down_moment) = Axis::posed(&rows, image.width as isize)?;
        let (left, across, across_moment) = Axis::posed(&columns, 1)?;
        let is_upright = (across_moment, across.length) >= (down_moment, down.length);
        let (down, across) = if is_upright { (down, across) } else { (across, down) };
        Some(Self { image, origin: top + left, down, across })
    }

    /// The fewest blocks, of about one size, in raster order.
    pub fn blocks(&self) -> Vec<Self> {
        let pairs = self.down.parts().flat_map(|down| self.across.parts().map(move |a| (down, a)));
        pairs
            .map(|((top, down), (left, across))| Self {
                origin: self.origin + top + left,
                down,
                across,
                ..*self
            })
            .collect()
    }

    /// A value for each valid pixel, from its layers, and 0 for the others.
    #[inline(always)]
    pub fn plane(&self, value: impl Fn(&[u8]) -> f32) -> Plane {
        let Image { pixels, layers, valid, .. } = self.image;
        // The usual numbers of layers are constants, which takes the checks out of the loop.
        let mut plane = match layers {
            1 => self.collect(pixels.as_chunks::<1>().0, |pixel| value(pixel)),
            3 => self.collect(pixels.as_chunks::<3>().0, |pixel| value(pixel)),
            _ => self.by_index(|index| value(&pixels[index * layers..][..layers])),
        };
        if let Some(valid) = valid {
            plane.multiply(&self.collect(valid, |&valid| f32::from(valid)));
        }
        plane
    }

    #[inline(always)]
    fn collect<T>(&self, pixels: &[T], value: impl Fn(&T) -> f32) -> Plane {
        self.by_index(|index| value(&pixels[index]))
    }

    #[inline(always)]
    fn by_index(&self, value: impl Fn(usize) -> f32) -> Plane {
        let mut plane = Plane::zeros(self.down.length, self.across.length);
        let step = self.across.step;
        for y in 0..self.down.length {
            let first = self.origin + y as isize * self.down.step;
            for (x, out) in plane.row_mut(y).iter_mut().enumerate() {
                *out = value((first + x as isize * step) as usize);
            }
        }
        plane
    }
}

impl Axis {
    /// The offset of its first pixel, the axis, and the size of the moment along it.
    fn posed(profile: &[u64], step: isize) -> Option<(isize, Self, u128)> {
        let first = profile.iter().position(|&sum| sum > 0)?;
        let last = profile.iter().rposition(|&sum| sum > 0)?;
        let arm = |place: usize| 2 * place as i128 - (first + last) as i128;
        let moment: i128 = (first..=last).map(|place| arm(place) * profile[place] as i128).sum();
        let (start, signed) = if moment < 0 { (last, -step) } else { (first, step) };
        let axis = Self { length: last + 1 - first, step: signed };
        Some((start as isize * step, axis, moment.unsigned_abs()))
    }

    fn parts(self) -> impl Iterator<Item = (isize, Self)> {
        let count = self.length.div_ceil(BLOCK);
        (0..count).map(move |part| {
            let [start, end] = [part, part + 1].map(|edge| edge * self.length / count);
            (start as isize * self.step, Self { length: end - start, ..self })
        })
    }
}

/// The sums of each row and of each column. A valid value counts as one more, so none is lost.
fn profiles(image: Image) -> (Vec<u64>, Vec<u64>) {
    let mut columns = vec![0u64; image.width * image.layers];
    let mut values = vec![0u16; columns.len()];
    let mut rows = Vec::with_capacity(image.height);
    for y in 0..image.height {
        values.iter_mut().zip(image.row(y)).for_each(|(value, &v)| *value = u16::from(v) + 1);
        let pixels = values.chunks_exact_mut(image.layers).zip(image.valid_row(y).unwrap_or(&[]));
        pixels.filter(|(_, valid)| !**valid).for_each(|(pixel, _)| pixel.fill(0));
        columns.iter_mut().zip(&values).for_each(|(sum, &value)| *sum += u64::from(value));
        rows.push(values.iter().map(|&value| u64::from(value)).sum());
    }
    (rows, columns.chunks_exact(image.layers).map(|sums| sums.iter().sum()).collect())
}
