//! The patterns' histograms in a sliding window. Bins that are not wanted are counted as one.

use super::{Lbp, label_image};
use crate::sliding::{Counts, Map};
use crate::{Context, Image, Result};

pub fn slide(kernel: &Lbp, image: Image, map: &mut Map, context: &Context) -> Result<()> {
    let (mut labels, mut start) = (vec![0; image.height * image.width], 0);
    for pattern in &kernel.0 {
        let wanted = map.wanted(start..start + pattern.bins());
        start += pattern.bins();
        if wanted.is_empty() {
            continue;
        }
        let mut code_of = vec![wanted.len() as u32; pattern.bins()];
        (0..).zip(&wanted).for_each(|(code, &(_, bin))| code_of[bin] = code);
        let places: Vec<_> =
            wanted.iter().map(|&(place, bin)| (place, code_of[bin] as usize)).collect();
        label_image(pattern, image, context, &mut labels)?;
        let code = |&label| usize::try_from(label).map_or(u32::MAX, |bin| code_of[bin]);
        let (mut all, bins) = (Vec::new(), wanted.len() + 1);
        Counts::push(&mut all, pattern.reach(), 0..bins, labels.iter().map(code).collect());
        Counts::slide(&all, bins, image, map, context, |counts, values| {
            // With nothing to measure this is 0 / 0, which is the NaN that says so.
            let total = f64::from(counts.iter().sum::<u32>());
            for &(place, code) in &places {
                values[place] = (f64::from(counts[code]) / total) as f32;
            }
        })?;
    }
    Ok(())
}
