//! Backes et al.'s network of a grey image: statistics of the degrees at a series of thresholds.

use crate::degrees::{Link, Networks, largest_difference, neighbourhood};
use crate::histogram::Distribution;
use crate::lattice::Offset;
use crate::{Context, Image, Kernel, Result};

pub struct GrayNetwork {
    pub networks: Networks,
}

impl GrayNetwork {
    /// With `signed`, a weight takes the earlier pixel's level minus the later's, in raster order.
    pub fn new(radius: f64, thresholds: &[f64], signed: bool) -> Result<Self> {
        let squared = radius * radius;
        let link = |offset: Offset, threshold: f64| {
            let length = offset.squared_length() as f64;
            let weight =
                |difference: f64| (length + squared * difference / 255.0) / (2.0 * squared);
            let bound = largest_difference(|difference| weight(difference) < threshold);
            let differences = match (signed, offset.is_forward()) {
                (false, _) => -bound..=bound,
                (true, true) => -bound..=255,
                (true, false) => -255..=bound,
            };
            Link { offset, differences }
        };
        let mut offsets = neighbourhood(radius)?;
        offsets.retain(|offset| offset.squared_length() > 0);
        let links = |&threshold| offsets.iter().map(|&offset| link(offset, threshold)).collect();
        Ok(Self { networks: Networks::new(&thresholds.iter().map(links).collect::<Vec<_>>())? })
    }
}

impl Kernel for GrayNetwork {
    fn features(&self) -> usize {
        3 * self.networks.count()
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let histograms = self.networks.histograms(image, &[(0, 0)], context)?;
        for (counts, out) in histograms.chunks(self.networks.bins()).zip(row.as_chunks_mut().0) {
            let degrees = Distribution::new(counts)?;
            let contrast = degrees.expectation(|k| (k + 1.0) * (k + 1.0));
            *out = [degrees.energy(), degrees.entropy(), contrast];
        }
        Ok(())
    }
}

#[cfg(test)]
mod oracle;
