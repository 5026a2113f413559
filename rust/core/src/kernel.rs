//! What a descriptor's kernel offers, and how a batch goes through one.

use crate::sliding::Map;
use crate::{Context, Error, Image, Result};

/// Turns an image into a row of features. It is built once for a batch, for a number of layers.
pub trait Kernel: Send + Sync {
    /// The length of a row.
    fn features(&self) -> usize;

    /// The number of layers that an image must have.
    fn layers(&self) -> usize {
        1
    }

    /// Fills `row`, which starts as zeros.
    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()>;

    /// Gives each window of a map what `describe` would, or NaN. See [`crate::sliding::slide`].
    fn slide(&self, _: Image, _: &mut Map, _: &Context) -> Result<()> {
        Err(Error::Invalid("this kernel does not slide".into()))
    }
}

/// Fills a row for each image, in parallel. An image with nothing to measure gets a row of NaN.
pub fn describe_all(
    kernel: &dyn Kernel,
    images: &[Image],
    context: &Context,
    rows: &mut [f64],
) -> Result<()> {
    if images.iter().any(|image| image.layers != kernel.layers()) {
        return Err(Error::Invalid(format!("this kernel takes {} layers", kernel.layers())));
    }
    let jobs = images.iter().zip(rows.chunks_exact_mut(kernel.features().max(1))).collect();
    context.map(jobs, |(&image, row)| match kernel.describe(image, context, row) {
        Err(Error::NothingToMeasure) => {
            row.fill(f64::NAN);
            Ok(())
        }
        outcome => outcome,
    })?;
    Ok(())
}
