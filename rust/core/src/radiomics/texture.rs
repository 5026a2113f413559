//! Counts the matrices of one scope, and aggregates their features.

use super::columns::{Family, Group, Scope};
use super::grid::{Block, Grid};
use super::neighbourhood::Neighbourhoods;
use super::pairs::{self, Pairs};
use super::tally::{Entry, merged};
use super::zones::Zones;
use super::{Region, cooccurrence, distance, emphasis};
use crate::{Context, Result};

/// A smaller block is not worth sharing among threads.
const PARALLEL_VOXELS: usize = 1 << 14;

/// One pass over a block's voxels.
#[derive(Clone, Copy)]
enum Pass {
    Zones,
    Neighbourhoods,
    Pairs { offset: usize },
}

/// What passes have found.
#[derive(Default)]
struct Found {
    /// The features of each matrix, and the number of the group that averages them.
    features: Vec<(usize, Vec<f64>)>,
    /// The directions' matrices, if a group merges them.
    pairs: Vec<Pairs>,
}

pub struct Matrices<'a> {
    grid: &'a Grid,
    groups: &'a [Group],
    offsets: Vec<usize>,
    distances: Option<Vec<u16>>,
    context: &'a Context<'a>,
}

impl<'a> Matrices<'a> {
    /// The groups must be of texture families, and of one scope.
    pub fn new(region: Region, grid: &'a Grid, groups: &'a [Group], context: &'a Context) -> Self {
        let volumetric = groups[0].aggregation.scope == Scope::Volume;
        let wanted = groups.iter().any(|group| group.family == Family::DistanceZone);
        let distances = wanted.then(|| distance::distances(region, grid, volumetric, context.simd));
        Self { grid, groups, offsets: grid.offsets(volumetric), distances, context }
    }

    /// Each group's features: the mean over its matrices that are not empty, or NaN.
    pub fn features(&self, whole: &Block) -> Result<Vec<Vec<f64>>> {
        let slices = self.grid.slice_count();
        let blocks = if self.groups[0].aggregation.scope == Scope::Slices && slices > 1 {
            self.context
                .map((0..slices).collect(), |slice| self.of_block(&self.grid.slice(slice)))?
        } else {
            vec![self.of_block(whole)?]
        };
        let mut totals: Vec<_> =
            self.groups.iter().map(|group| (vec![0.0; group.family.tags().len()], 0.0)).collect();
        for (group, features) in blocks.iter().flatten() {
            let (sums, count) = &mut totals[*group];
            sums.iter_mut().zip(features).for_each(|(sum, value)| *sum += value);
            *count += 1.0;
        }
        let mean = |(sums, count): (Vec<f64>, f64)| sums.into_iter().map(|s| s / count).collect();
        Ok(totals.into_iter().map(mean).collect())
    }

    fn of_block(&self, block: &Block) -> Result<Vec<(usize, Vec<f64>)>> {
        let wants =
            |families: [Family; 2]| self.groups.iter().any(|g| families.contains(&g.family));
        let mut passes = Vec::new();
        passes.extend(wants([Family::SizeZone, Family::DistanceZone]).then_some(Pass::Zones));
        passes
            .extend(wants([Family::GreyTone, Family::Dependence]).then_some(Pass::Neighbourhoods));
        if wants([Family::Cooccurrence, Family::RunLength]) {
            passes.extend(self.offsets.iter().map(|&offset| Pass::Pairs { offset }));
        }
        let mut all = Found::default();
        if block.voxels < PARALLEL_VOXELS {
            passes.into_iter().try_for_each(|pass| self.run(pass, block, &mut all))?;
        } else {
            let alone = |pass| {
                let mut found = Found::default();
                self.run(pass, block, &mut found).map(|()| found)
            };
            for found in self.context.map(passes, alone)? {
                all.features.extend(found.features);
                all.pairs.extend(found.pairs);
            }
        }
        let pairs = std::mem::take(&mut all.pairs);
        let sum = |of: fn(&Pairs) -> &[Entry]| merged(pairs.iter().flat_map(of).copied().collect());
        self.note(&mut all, Family::Cooccurrence, true, || {
            cooccurrence::features(&sum(|pairs| &pairs.cooccurrences), self.grid.bins)
        });
        self.note(&mut all, Family::RunLength, true, || {
            Some(emphasis::features(&sum(|pairs| &pairs.runs), block.voxels * pairs.len()))
        });
        Ok(all.features)
    }

    fn run(&self, pass: Pass, block: &Block, found: &mut Found) -> Result<()> {
        let emphases = |entries: &[Entry]| Some(emphasis::features(entries, block.voxels));
        match pass {
            Pass::Zones => {
                // If distances are not wanted, any line of the grid's length will do.
                let distances = self.distances.as_ref().unwrap_or(&self.grid.levels);
                let zones = Zones::find(block, &self.offsets, distances, self.context)?;
                self.note(found, Family::SizeZone, false, || emphases(&zones.by_size()));
                self.note(found, Family::DistanceZone, false, || emphases(&zones.by_distance()));
            }
            Pass::Neighbourhoods => {
                let around = Neighbourhoods::count(block, &self.offsets, self.context)?;
                self.note(found, Family::Dependence, false, || emphases(&around.dependence));
                if self.group(Family::GreyTone, false).is_some() {
                    let features = around.grey_tone_features(self.context)?;
                    self.note(found, Family::GreyTone, false, || features);
                }
            }
            Pass::Pairs { offset } => {
                let pairs = pairs::count(block, offset, self.context.simd);
                self.note(found, Family::Cooccurrence, false, || {
                    cooccurrence::features(&pairs.cooccurrences, self.grid.bins)
                });
                self.note(found, Family::RunLength, false, || emphases(&pairs.runs));
                if self.groups.iter().any(|group| group.aggregation.merged) {
                    found.pairs.push(pairs);
                }
            }
        }
        Ok(())
    }

    /// Computes and keeps a matrix's features, if a group wants them.
    fn note(
        &self,
        found: &mut Found,
        family: Family,
        merged: bool,
        features: impl FnOnce() -> Option<Vec<f64>>,
    ) {
        found.features.extend(self.group(family, merged).and_then(|g| Some((g, features()?))));
    }

    fn group(&self, family: Family, merged: bool) -> Option<usize> {
        self.groups.iter().position(|g| (g.family, g.aggregation.merged) == (family, merged))
    }
}
