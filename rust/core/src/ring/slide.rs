//! The features in a sliding window. Only the histograms behind the wanted ones are kept.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::features::Part;
use super::{Histogram, RingNetwork};
use crate::sliding::{Counts, Map};
use crate::{Context, Image, Kernel, Result};

pub fn slide(network: &RingNetwork, image: Image, map: &mut Map, context: &Context) -> Result<()> {
    let parts: Vec<_> =
        network.parts().filter(|part| !map.wanted(part.features.clone()).is_empty()).collect();
    let mut used: Vec<_> = parts.iter().flat_map(|part| network.sources(part)).collect();
    used.sort_unstable();
    used.dedup();
    let codes = network.maps(image, &used, context)?;
    let mut all = Vec::new();
    for (&index, codes) in used.iter().zip(codes.chunks(image.height * image.width)) {
        let Histogram { margin, start, bins, .. } = network.histograms()[index];
        Counts::push(&mut all, margin, start..start + bins, codes.to_vec());
    }
    let (features, mut row) = (map.features, vec![0.0; network.features()]);
    Counts::slide(&all, network.bins(), image, map, context, |counts, values| {
        match dispatch!(context.simd, simd => summarise(simd, network, &parts, counts, &mut row)) {
            Ok(()) => values.iter_mut().zip(features).for_each(|(to, &k)| *to = row[k] as f32),
            Err(_) => values.fill(f32::NAN),
        }
    })
}

#[simd]
fn summarise<S: Simd>(
    _: S,
    network: &RingNetwork,
    parts: &[Part],
    counts: &[u32],
    row: &mut [f64],
) -> Result<()> {
    for part in parts {
        network.summarise_part(part, counts, row)?;
    }
    Ok(())
}
