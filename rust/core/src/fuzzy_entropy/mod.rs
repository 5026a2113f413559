//! Fuzzy metric entropy: how the fuzziness of a run of pixels changes as the run grows.

mod c_means;
#[cfg(test)]
mod oracle;
mod runs;

use fearless_simd::dispatch;

use crate::first_order::histograms;
use crate::tiles::{Tile, Tiles};
use crate::{Context, Error, Image, Kernel, Result};
use runs::{CLUSTERS_AT_ONCE, Grades, UNIT};

pub const MAX_CLUSTERS: usize = 256;
pub const MAX_LENGTH: usize = 4096;

/// About the side of a job, in pixels.
const TILE_SIDE: usize = 256;

/// For each cluster, by rows and then by columns, the slope of the entropy from stop to stop.
pub struct FuzzyEntropy {
    memberships: Memberships,
    /// The increasing numbers of a run's first pixels whose entropy is taken. The last is all.
    stops: Vec<usize>,
}

impl FuzzyEntropy {
    /// Stops `1..=length` give the whole curve. The mean of its last `tail` points telescopes to
    /// the slope between the stops `length − tail` and `length`.
    pub fn new(clusters: usize, stops: Vec<usize>) -> Result<Self> {
        let memberships = Memberships::new(clusters)?;
        let sound = matches!(stops[..], [1..=MAX_LENGTH, .., 2..=MAX_LENGTH])
            && stops.is_sorted_by(|a, b| a < b);
        let refusal = || Error::Invalid(format!("stops must rise from 1 to {MAX_LENGTH}"));
        sound.then_some(Self { memberships, stops }).ok_or_else(refusal)
    }

    /// Fills the features of the clusters in `grades`.
    fn slopes(
        &self,
        image: Image,
        grades: &Grades,
        context: &Context,
        row: &mut [f64],
    ) -> Result<()> {
        let stops = &self.stops[..];
        let side = TILE_SIDE.next_multiple_of(stops[stops.len() - 1]);
        let whole = Tile { rows: 0..image.height, columns: 0..image.width };
        let tiles = Tiles { whole, height: side, width: side };
        let parts = context.accumulate(
            tiles.count(),
            || [(); 2].map(|()| runs::Totals::new(stops.len())),
            |totals, index| {
                let (level, tile) = (context.simd, &tiles.get(index));
                dispatch!(level, simd => runs::add_tile(simd, image, tile, grades, stops, totals));
                Ok(())
            },
        )?;
        for (index, curve) in row.chunks_exact_mut(stops.len() - 1).enumerate() {
            let totals = || parts.iter().map(|part| &part[index % 2]);
            let runs: u64 = totals().map(|part| part.runs).sum();
            if runs == 0 {
                return Err(Error::NothingToMeasure);
            }
            let entropy =
                |stop: usize| totals().map(|part| part.entropy[stop][index / 2]).sum::<i64>();
            for (stop, slope) in curve.iter_mut().enumerate() {
                let pixels = runs as f64 * (stops[stop + 1] - stops[stop]) as f64;
                *slope = (entropy(stop + 1) - entropy(stop)) as f64 * UNIT / pixels;
            }
        }
        Ok(())
    }
}

impl Kernel for FuzzyEntropy {
    fn features(&self) -> usize {
        self.memberships.clusters * 2 * (self.stops.len() - 1)
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let partition = self.memberships.partition(image, context)?;
        let features = row.chunks_mut(CLUSTERS_AT_ONCE * 2 * (self.stops.len() - 1));
        for (memberships, row) in partition.memberships.chunks(CLUSTERS_AT_ONCE).zip(features) {
            self.slopes(image, &Grades::new(&partition.levels, memberships), context, row)?;
        }
        Ok(())
    }
}

/// Each cluster's membership by level, dark to bright; 0 at levels that the image lacks.
pub struct Memberships {
    clusters: usize,
}

impl Memberships {
    pub fn new(clusters: usize) -> Result<Self> {
        let refusal = || Error::Invalid(format!("there must be 2 to {MAX_CLUSTERS} clusters"));
        (2..=MAX_CLUSTERS).contains(&clusters).then_some(Self { clusters }).ok_or_else(refusal)
    }

    fn partition(&self, image: Image, context: &Context) -> Result<c_means::Partition> {
        c_means::partition(&histograms(image, context)?, self.clusters, context)
    }
}

impl Kernel for Memberships {
    fn features(&self) -> usize {
        self.clusters * 256
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let partition = self.partition(image, context)?;
        for (by_level, grades) in row.chunks_exact_mut(256).zip(&partition.memberships) {
            for (&level, &grade) in partition.levels.iter().zip(grades) {
                by_level[usize::from(level)] = grade;
            }
        }
        Ok(())
    }
}
