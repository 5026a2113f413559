//! The multilayer network of Scabini et al.: statistics of its vertices' degree and clustering.
//!
//! The graph is a lattice, so it is never stored as lists. A `tile` of the image becomes bit planes
//! of `edges`. For 512 pixels at once, `count` gathers their `stars` of edges, and adds up these and
//! the `wedges` that are `triangles` with `sliced` adders. A `tally` turns their `digits` into
//! features.

mod count;
mod digits;
mod edges;
mod gaps;
mod logic;
mod network;
#[cfg(test)]
mod oracle;
mod sliced;
mod stars;
mod tally;
mod tile;
mod triangles;
mod wedges;

use fearless_simd::dispatch;

use count::{Block, Plan};
use digits::unslice;
pub use gaps::{Gaps, gaps};
use network::Neighbourhood;
pub use network::Network;
use sliced::{BYTES, LANES};
use tally::{Lanes, Tally};

use crate::{Context, Image, Kernel, Result};

/// The most jobs that one network of an image is split into. They depend on the image's size
/// alone, so floats are added in one order on any number of threads.
const RUNS: usize = 32;

/// Features by network, radius, threshold and, if `per_layer`, layer.
pub struct Multilayer {
    neighbourhoods: Vec<Neighbourhood>,
    thresholds: Vec<f64>,
    networks: Vec<Network>,
    layers: usize,
    /// How many tallies a network has: one, or one for each layer.
    groups: usize,
}

impl Multilayer {
    pub fn new(
        layers: usize,
        radii: &[f64],
        thresholds: &[f64],
        networks: &[Network],
        per_layer: bool,
    ) -> Result<Self> {
        let neighbourhoods =
            radii.iter().map(|&radius| Neighbourhood::new(radius, layers, networks));
        Ok(Self {
            neighbourhoods: neighbourhoods.collect::<Result<_>>()?,
            thresholds: thresholds.to_vec(),
            networks: networks.to_vec(),
            layers,
            groups: if per_layer { layers } else { 1 },
        })
    }

    /// The statistics of each network and group, at one radius and threshold.
    fn statistics(&self, plan: &Plan, threshold: f64, context: &Context) -> Result<Vec<[f64; 8]>> {
        let (least_gaps, tiles) =
            (plan.neighbourhood.least_gaps(threshold), plan.tiling.tiles.count());
        let runs = context.map((0..tiles.min(RUNS)).collect(), |first| {
            let empty = Tally::new(plan.neighbourhood.most());
            let mut tallies = vec![empty; self.networks.len() * self.groups];
            let mut lanes = Lanes::EMPTY;
            for tile in (first..tiles).step_by(RUNS) {
                plan.count(tile, &least_gaps, context, &mut |block| {
                    let group = block.network * self.groups + block.layer % self.groups;
                    tallies[group].add(context.simd, &block, &mut lanes);
                })?;
            }
            Ok(tallies)
        })?;
        let merge = |mut all: Vec<Tally>, run: Vec<Tally>| {
            all.iter_mut().zip(&run).for_each(|(all, part)| all.merge(part));
            all
        };
        runs.into_iter().reduce(merge).iter().flatten().map(Tally::statistics).collect()
    }
}

/// How many of the eight statistics are features.
fn kept(network: Network, radius: f64) -> usize {
    if network.has_clustering(radius) { 8 } else { 4 }
}

impl Kernel for Multilayer {
    fn features(&self) -> usize {
        let of = |&network| self.neighbourhoods.iter().map(move |near| kept(network, near.radius));
        self.networks.iter().flat_map(of).sum::<usize>() * self.thresholds.len() * self.groups
    }

    fn layers(&self) -> usize {
        self.layers
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        let radii = self.neighbourhoods.iter().collect();
        let measured = context.map(radii, |neighbourhood| {
            let plan = Plan::new(image, neighbourhood);
            context.map(self.thresholds.clone(), |t| self.statistics(&plan, t, context))
        })?;
        let mut features = Vec::with_capacity(row.len());
        for (index, &network) in self.networks.iter().enumerate() {
            for (neighbourhood, by_threshold) in self.neighbourhoods.iter().zip(&measured) {
                let groups = index * self.groups..(index + 1) * self.groups;
                for statistics in by_threshold.iter().flat_map(|all| &all[groups.clone()]) {
                    features.extend(&statistics[..kept(network, neighbourhood.radius)]);
                }
            }
        }
        row.copy_from_slice(&features);
        Ok(())
    }
}

/// Writes each vertex's degree and triangles into `counts`, which is laid out as the image's
/// pixels and starts as zeros.
pub fn vertex_counts(
    image: Image,
    (network, radius, threshold): (Network, f64, f64),
    context: &Context,
    counts: &mut [[u32; 2]],
) -> Result<()> {
    let neighbourhood = Neighbourhood::new(radius, image.layers, &[network])?;
    let plan = Plan::new(image, &neighbourhood);
    let (tiling, least_gaps) = (&plan.tiling, neighbourhood.least_gaps(threshold));
    let across = image.width.div_ceil(tiling.tiles.width);
    let strips = counts.chunks_mut(tiling.tiles.height * image.width * image.layers).enumerate();
    context.map(strips.collect(), |(strip, counts)| {
        for tile in strip * across..(strip + 1) * across {
            let left = tiling.tiles.get(tile).columns.start;
            plan.count(tile, &least_gaps, context, &mut |block: Block| {
                let (mut degrees, mut triangles) = ([0; LANES], [0; LANES]);
                dispatch!(context.simd, simd => {
                    unslice(simd, block.degrees, &mut degrees);
                    unslice(simd, block.triangles, &mut triangles);
                });
                for (lane, &degree) in degrees.iter().enumerate().filter(|&(_, &k)| k > 0) {
                    let at = block.at + lane / BYTES * tiling.band + lane % BYTES;
                    let pixel = at / tiling.pitch * image.width + left + at % tiling.pitch;
                    counts[pixel * image.layers + block.layer] = [degree, triangles[lane]];
                }
            })?;
        }
        Ok(())
    })?;
    Ok(())
}
