//! Statistics of each layer's histogram.

#[cfg(test)]
mod oracle;
mod slide;
mod statistics;

pub use statistics::{Statistic, Sums};

use crate::histogram::merge;
use crate::sliding::Map;
use crate::{Context, Error, Image, Kernel, Result};

const SAMPLES_PER_JOB: usize = 1 << 18;

pub struct FirstOrder {
    pub statistics: Vec<Statistic>,
    pub layers: usize,
}

impl Kernel for FirstOrder {
    fn features(&self) -> usize {
        self.layers * self.statistics.len()
    }

    fn layers(&self) -> usize {
        self.layers
    }

    fn slide(&self, image: Image, map: &mut Map, context: &Context) -> Result<()> {
        slide::slide(self, image, map, context)
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let histograms = histograms(image, context)?;
        let layers = histograms.as_chunks().0.iter();
        for (histogram, row) in layers.zip(row.chunks_mut(self.statistics.len().max(1))) {
            let sums = Sums::of(histogram);
            if sums.powers[0] == 0 {
                return Err(Error::NothingToMeasure);
            }
            sums.measure(&self.statistics, row);
        }
        Ok(())
    }
}

/// 256 counts for each layer.
pub fn histograms(image: Image, context: &Context) -> Result<Vec<u64>> {
    let (area, layers) = (image.height * image.width, image.layers);
    let step = SAMPLES_PER_JOB.div_ceil(layers);
    let add = |counts: &mut Vec<u64>, job: usize| {
        let run = job * step..area.min((job + 1) * step);
        let pixels = &image.pixels[run.start * layers..run.end * layers];
        let counts = counts.as_chunks_mut().0;
        match image.valid {
            None if 4 % layers == 0 => count::<4>(pixels, counts),
            None if layers == 3 => count::<3>(pixels, counts),
            None => count_kept(pixels, std::iter::repeat(true), counts),
            Some(valid) => count_kept(pixels, valid[run].iter().copied(), counts),
        }
        Ok(())
    };
    Ok(merge(context.accumulate(area.div_ceil(step), || vec![0; 256 * layers], add)?))
}

/// Samples take turns among `LANES` tables, a multiple of the layers, so that in a run of one
/// level an increment does not wait for the last.
fn count<const LANES: usize>(samples: &[u8], counts: &mut [[u64; 256]]) {
    let mut tables = [[0u32; 256]; LANES];
    let mut add = |group: &[u8]| {
        tables.iter_mut().zip(group).for_each(|(table, &level)| table[usize::from(level)] += 1);
    };
    let (groups, rest) = samples.as_chunks::<LANES>();
    groups.iter().for_each(|group| add(group));
    add(rest);
    for (lane, table) in tables.iter().enumerate() {
        let totals = counts[lane % counts.len()].iter_mut();
        totals.zip(table).for_each(|(total, &count)| *total += u64::from(count));
    }
}

fn count_kept(samples: &[u8], kept: impl Iterator<Item = bool> + Clone, counts: &mut [[u64; 256]]) {
    let layers = counts.len();
    for (layer, table) in counts.iter_mut().enumerate() {
        for (pixel, kept) in samples.chunks_exact(layers).zip(kept.clone()) {
            table[usize::from(pixel[layer])] += u64::from(kept);
        }
    }
}
