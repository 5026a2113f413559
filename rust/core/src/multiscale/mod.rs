//! Favorskaya and Zhukovskaya's directed networks, one for each window of several sizes.

mod statistics;
mod windows;

use std::ops::Range;

use statistics::{Histograms, Sums};
pub use windows::Windows;

use crate::degrees::{ABSENT, Link, Networks, Scratch, Tile, largest_difference, neighbourhood};
use crate::histogram::merge;
use crate::lattice::Offset;
use crate::{Context, Error, Image, Kernel, Result};

/// Work grows with the square of the layers that are linked.
const MAX_LINKED_LAYERS: usize = 32;

/// Which vertices an edge can join, whatever its weight.
pub struct Neighbourhood {
    radius: f64,
    offsets: Vec<Offset>,
    layers: usize,
    multilayer: bool,
}

impl Neighbourhood {
    pub fn new(radius: f64, layers: usize, multilayer: bool) -> Result<Self> {
        if multilayer && layers > MAX_LINKED_LAYERS {
            return Err(Error::Invalid(format!(
                "at most {MAX_LINKED_LAYERS} layers can be linked"
            )));
        }
        let mut offsets = neighbourhood(radius)?;
        offsets.retain(|offset| multilayer || offset.squared_length() > 0);
        Ok(Self { radius, offsets, layers, multilayer })
    }

    /// The number of edges of the windows, before any threshold, for each value of d²Δ.
    pub fn weights(&self, image: Image, windows: Windows, context: &Context) -> Result<Vec<u64>> {
        let empty = || {
            vec![0; self.offsets.iter().map(|o| 255 * o.squared_length()).max().unwrap_or(0) + 1]
        };
        let add = |counts: &mut Vec<u64>, differences: &mut Vec<u8>, tile: &Tile, _: &[usize]| {
            // Two vertices that differ have one edge, so each pair is visited from one end.
            for &offset in self.offsets.iter().filter(|o| o.is_forward() || o.squared_length() == 0)
            {
                // Equal differences often follow each other; apart, they do not wait on one count.
                let mut apart = [[0_u32; 256]; 4];
                for source in 0..self.layers {
                    context.check()?;
                    for target in
                        self.targets(source).filter(|&t| offset.is_forward() || t > source)
                    {
                        tile.differences((source, target), offset, differences);
                        for four in differences.as_chunks::<4>().0 {
                            (0..4).for_each(|i| apart[i][usize::from(four[i])] += 1);
                        }
                    }
                }
                for difference in 1..256 {
                    let count: u32 = apart.iter().map(|part| part[difference]).sum();
                    counts[offset.squared_length() * difference] += u64::from(count);
                }
            }
            Ok(())
        };
        let mut parts = windows.fold(image, self.radius as usize, context, empty, add)?;
        parts.push(empty());
        Ok(merge(parts))
    }

    fn targets(&self, source: usize) -> Range<usize> {
        if self.multilayer { 0..self.layers } else { source..source + 1 }
    }

    fn networks(&self, threshold: f64) -> Result<Networks> {
        let heaviest = 2.0 * self.radius * self.radius * 255.0;
        let link = |&offset: &Offset| {
            let length = offset.squared_length() as f64;
            let bound =
                largest_difference(|difference| length * difference / heaviest <= threshold);
            Link { offset, differences: 1..=bound }
        };
        Networks::new(&[self.offsets.iter().map(link).collect()])
    }
}

pub struct Multiscale {
    neighbourhood: Neighbourhood,
    scales: Vec<(Windows, Networks)>,
    /// `n ln n`, up to the pixels of the largest window.
    n_ln_n: Vec<f64>,
}

#[derive(Default)]
struct Work {
    scratch: Scratch,
    totals: Vec<u16>,
    page: Vec<u8>,
}

impl Multiscale {
    /// Each scale is its windows and its threshold.
    pub fn new(neighbourhood: Neighbourhood, scales: &[(Windows, f64)]) -> Result<Self> {
        let most = scales.iter().map(|(windows, _)| windows.side.pow(2)).max().unwrap_or(0);
        let n_ln_n = (0..=most).map(|n| n as f64 * (n.max(1) as f64).ln()).collect();
        let scale = |&(windows, threshold)| Ok((windows, neighbourhood.networks(threshold)?));
        let scales = scales.iter().map(scale).collect::<Result<_>>()?;
        Ok(Self { neighbourhood, scales, n_ln_n })
    }

    /// Out-degrees as scales × height × width × layers, and NaN where there is no vertex. The
    /// windows should not overlap.
    pub fn maps(&self, image: Image, context: &Context) -> Result<Vec<f32>> {
        let mut maps = vec![f32::NAN; self.scales.len() * image.pixels.len()];
        for ((windows, networks), map) in
            self.scales.iter().zip(maps.chunks_mut(image.pixels.len()))
        {
            let map = std::sync::Mutex::new(map);
            let paint = |_: &mut (), work: &mut Work, tile: &Tile, corners: &[usize]| {
                let mut map = map.lock().unwrap_or_else(std::sync::PoisonError::into_inner);
                for layer in 0..image.layers {
                    self.out_degrees(networks, tile, layer, context, work, |least, degrees| {
                        for at in 0..windows.side * windows.side {
                            let (y, x) = (at / windows.side, at % windows.side);
                            let places = corners.iter().zip(&degrees[tile.place(y, x)..]);
                            for (corner, &degree) in places.filter(|&(_, &k)| k != ABSENT) {
                                let pixel = corner + y * image.width + x;
                                map[pixel * image.layers + layer] =
                                    least as f32 + f32::from(degree);
                            }
                        }
                    })?;
                }
                Ok(())
            };
            windows.fold(image, networks.reach(), context, || (), paint)?;
        }
        Ok(maps)
    }

    /// Gives `each` a layer's out-degrees as bytes. Between layers they can outgrow a byte, so they
    /// come in pages: a least degree, and each place's excess over it, or [`ABSENT`] if the place
    /// is not on the page.
    fn out_degrees(
        &self,
        networks: &Networks,
        tile: &Tile,
        source: usize,
        context: &Context,
        Work { scratch, totals, page }: &mut Work,
        mut each: impl FnMut(usize, &[u8]),
    ) -> Result<()> {
        let targets = self.neighbourhood.targets(source);
        if targets.len() == 1 {
            networks.degrees(context.simd, tile, (source, source), scratch, |_, k| each(0, k));
            return Ok(());
        }
        context.check()?;
        // Places without a vertex add up to this or more, which no degree reaches.
        let end = targets.len() * networks.bins();
        totals.clear();
        for target in targets {
            networks.degrees(context.simd, tile, (source, target), scratch, |_, degrees| {
                totals.resize(degrees.len(), 0);
                totals.iter_mut().zip(degrees).for_each(|(total, &k)| *total += u16::from(k));
            });
        }
        for least in (0..end as u16).step_by(ABSENT.into()) {
            let span = (end as u16 - least).min(ABSENT.into());
            let excesses = totals.iter().map(|total| total.wrapping_sub(least));
            page.clear();
            page.extend(excesses.map(|excess| if excess < span { excess as u8 } else { ABSENT }));
            each(least.into(), page);
        }
        Ok(())
    }
}

impl Kernel for Multiscale {
    fn features(&self) -> usize {
        4 * self.layers() * self.scales.len()
    }

    fn layers(&self) -> usize {
        self.neighbourhood.layers
    }

    fn describe(&self, image: Image, context: &Context, row: &mut [f64]) -> Result<()> {
        for (scale, (windows, networks)) in self.scales.iter().enumerate() {
            let add = |sums: &mut Vec<Sums>, work: &mut Work, tile: &Tile, corners: &[usize]| {
                for (layer, sums) in sums.iter_mut().enumerate() {
                    let mut histograms = Histograms::new(corners.len(), &self.n_ln_n);
                    self.out_degrees(networks, tile, layer, context, work, |least, degrees| {
                        histograms.count(context.simd, least, degrees);
                    })?;
                    *sums += histograms.sums();
                }
                Ok(())
            };
            let empty = || vec![Sums::default(); image.layers];
            let jobs = windows.fold(image, networks.reach(), context, empty, add)?;
            for layer in 0..image.layers {
                let mut sums = Sums::default();
                jobs.iter().for_each(|job| sums += job[layer]);
                row.as_chunks_mut().0[layer * self.scales.len() + scale] = sums.averages()?;
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod oracle;
