//! Random images, and the comparison of a kernel with its oracle.

use fastrand::Rng;

use crate::{Context, Image, Kernel, describe_all, simd_levels};

/// Every SIMD level of this processor, on one thread and on several.
pub fn contexts() -> Vec<Context<'static>> {
    let pairs = simd_levels().into_iter().flat_map(|(_, level)| [(level, 1), (level, 3)]);
    pairs.map(|(level, threads)| Context::new(level, threads, &|| false).unwrap()).collect()
}

/// An image that owns its pixels.
pub struct Sample {
    shape: [usize; 3],
    pixels: Vec<u8>,
    valid: Option<Vec<bool>>,
}

impl Sample {
    /// Noise whose spread changes from seed to seed, so that ties and extremes both occur.
    pub fn random(seed: u64, height: usize, width: usize, layers: usize) -> Self {
        let mut rng = Rng::with_seed(seed);
        let spread = [255, 60, 3][seed as usize % 3];
        let lowest = rng.u8(0..=255 - spread);
        let pixels = (0..height * width * layers).map(|_| lowest + rng.u8(0..=spread)).collect();
        Self { shape: [height, width, layers], pixels, valid: None }
    }

    /// An image whose levels are a function of the row and the column.
    pub fn drawn(height: usize, width: usize, levels: impl Fn(usize, usize) -> [u8; 3]) -> Self {
        let pixels = (0..height * width).flat_map(|at| levels(at / width, at % width)).collect();
        Self { shape: [height, width, 3], pixels, valid: None }
    }

    /// The same image with about one pixel in `every` left out.
    pub fn masked(self, every: usize) -> Self {
        let mut rng = Rng::with_seed(self.pixels.len() as u64);
        let valid = (0..self.shape[0] * self.shape[1]).map(|_| rng.usize(0..every) > 0).collect();
        Self { valid: Some(valid), ..self }
    }

    pub fn image(&self) -> Image<'_> {
        let [height, width, layers] = self.shape;
        Image { height, width, layers, pixels: &self.pixels, valid: self.valid.as_deref() }
    }
}

/// Asserts that the kernel gives the same bits in every context, within 1e-9 of `expected`,
/// which is `None` if there is nothing to measure.
pub fn assert_describes(kernel: &dyn Kernel, image: Image, expected: Option<&[f64]>) {
    let rows: Vec<Vec<f64>> = contexts()
        .iter()
        .map(|context| {
            let mut row = vec![0.0; kernel.features()];
            describe_all(kernel, &[image], context, &mut row).unwrap();
            row
        })
        .collect();
    let shape = (image.height, image.width, image.layers, image.valid.is_some());
    let Some(expected) = expected else {
        return assert!(rows.concat().iter().all(|value| value.is_nan()), "{shape:?}: measured");
    };
    assert_eq!(rows[0].len(), expected.len());
    for (index, (found, wanted)) in rows[0].iter().zip(expected).enumerate() {
        let close = (found - wanted).abs() <= 1e-9 * wanted.abs().max(1.0);
        let close = close || (found.is_nan() && wanted.is_nan());
        assert!(close, "{shape:?}: feature {index} is {found}, not {wanted}");
    }
    let same = |(a, b): (&f64, &f64)| a == b || (a.is_nan() && b.is_nan());
    assert!(
        rows.iter().all(|row| row.iter().zip(&rows[0]).all(same)),
        "{shape:?}: contexts disagree"
    );
}
