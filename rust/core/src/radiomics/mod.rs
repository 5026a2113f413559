//! The features of the Image Biomarker Standardisation Initiative (IBSI), in 2-D and 3-D.
//!
//! An image is a volume of one slice. The readable definitions are in `oracle.rs`.
//!
//! ```text
//! Region ─ intensities ─┬─ statistics
//!                       └─ Grid of levels ─┬─ statistics (of the histogram)
//!                                          ├─ pairs ───────── cooccurrence, emphasis (runs)
//!                                          ├─ zones ───────── emphasis (sizes, distances)
//!                                          └─ neighbourhood ─ grey tones, emphasis (dependence)
//! ```

mod columns;
mod cooccurrence;
mod distance;
mod emphasis;
mod grid;
mod intensities;
mod neighbourhood;
pub mod objects;
#[cfg(test)]
mod oracle;
mod pairs;
mod statistics;
mod tally;
mod texture;
mod zones;

pub use columns::{Aggregation, Family, Scope};
pub use intensities::{Binning, MAX_LEVELS, Resegmentation};

use crate::{Context, Error, Result};
use columns::Group;
use grid::Grid;
use intensities::Intensities;
use texture::Matrices;

/// Run lengths and distances are held in 16 bits.
pub const MAX_SIDE: usize = u16::MAX as usize;
/// Counts are held in 32 bits, and a merged matrix has up to 26 for each voxel.
pub const MAX_VOXELS: usize = 1 << 27;

/// Stands for a ratio whose denominator is 0, as IBSI prescribes for a flat region's coarseness.
const UNBOUNDED: f64 = 1e6;

/// A box of voxels, of which the finite ones inside the mask are measured.
#[derive(Debug, Clone, Copy)]
pub struct Region<'a> {
    /// Slices, rows and columns.
    pub shape: [usize; 3],
    pub values: &'a [f64],
    pub mask: Option<&'a [bool]>,
}

pub struct Radiomics {
    groups: Vec<Group>,
    binning: Binning,
    resegmentation: Resegmentation,
}

impl Radiomics {
    pub fn new(
        families: &[Family],
        aggregations: &[Aggregation],
        binning: Binning,
        resegmentation: Resegmentation,
    ) -> Result<Self> {
        binning.check()?;
        Ok(Self { groups: columns::groups(families, aggregations), binning, resegmentation })
    }

    /// IBSI's tag for each feature.
    pub fn names(&self) -> Vec<String> {
        self.groups.iter().flat_map(Group::names).collect()
    }

    /// The length of a row.
    pub fn features(&self) -> usize {
        self.groups.iter().map(|group| group.family.tags().len()).sum()
    }

    /// Fills a row for each region, in parallel. A feature that a region is too small for is NaN,
    /// and so is the whole row of a region without voxels.
    pub fn describe_all(
        &self,
        regions: &[Region],
        context: &Context,
        rows: &mut [f64],
    ) -> Result<()> {
        let jobs = regions.iter().zip(rows.chunks_exact_mut(self.features().max(1))).collect();
        context.map(jobs, |(&region, row)| {
            match self.describe(region, context) {
                Err(Error::NothingToMeasure) => row.fill(f64::NAN),
                outcome => row.copy_from_slice(&outcome?),
            }
            Ok(())
        })?;
        Ok(())
    }

    fn describe(&self, region: Region, context: &Context) -> Result<Vec<f64>> {
        if region.values.len() > MAX_VOXELS || region.shape.iter().any(|&side| side > MAX_SIDE) {
            return Err(Error::Invalid(format!(
                "a region's box may hold at most {MAX_VOXELS} voxels, and {MAX_SIDE} along a side"
            )));
        }
        let intensities = Intensities::select(region, self.resegmentation, context.simd)?;
        let mut row = Vec::with_capacity(self.features());
        let mut groups = self.groups.iter().peekable();
        if groups.next_if(|group| group.family == Family::Statistics).is_some() {
            row.extend(statistics::of_values(&intensities, context.simd));
        }
        if groups.peek().is_none() {
            return Ok(row);
        }
        let bins = self.binning.bins(&intensities)?;
        drop(intensities);
        let volumetric = self.groups.iter().any(|group| group.aggregation.scope == Scope::Volume);
        let grid = Grid::new(region, &bins, volumetric, context.simd);
        let whole = grid.whole();
        if groups.next_if(|group| group.family == Family::Histogram).is_some() {
            row.extend(statistics::of_histogram(&whole.histogram));
        }
        let groups: Vec<Group> = groups.copied().collect();
        let mut features = vec![Vec::new(); groups.len()];
        for scope in [Scope::Slices, Scope::MergedSlices, Scope::Volume] {
            let in_scope = |group: &Group| group.aggregation.scope == scope;
            let wanted: Vec<Group> = groups.iter().copied().filter(in_scope).collect();
            if !wanted.is_empty() {
                let found = Matrices::new(region, &grid, &wanted, context).features(&whole)?;
                let places = features.iter_mut().zip(&groups).filter(|(_, group)| in_scope(group));
                places.zip(found).for_each(|((place, _), values)| *place = values);
            }
        }
        row.extend(features.concat());
        Ok(row)
    }
}
