//! The statistics in a sliding window.

use super::{FirstOrder, Statistic, Sums};
use crate::sliding::{BoxSums, Gains, Map, Tally, Weight};
use crate::{Context, Image, Result};

pub fn slide(kernel: &FirstOrder, image: Image, map: &mut Map, context: &Context) -> Result<()> {
    let count = kernel.statistics.len();
    let needs_counts = |feature: usize| {
        matches!(kernel.statistics[feature % count], Statistic::Uniformity | Statistic::Entropy)
    };
    let counted = map.features.iter().copied().any(needs_counts);
    let gains = counted.then(|| Gains::new(&[Weight::ONE, Weight::NONE], map.largest_area()));
    for layer in 0..image.layers {
        let wanted = map.wanted(layer * count..(layer + 1) * count);
        if wanted.is_empty() {
            continue;
        }
        let level = move |y: usize, x: usize| {
            image.has(y as isize, x as isize).then(|| image.at(y, x, layer))
        };
        let mut tally = gains.as_ref().map(|gains| {
            let weights = (0..=256).map(|code| usize::from(code == 256));
            Tally::new(gains, weights, (image.height, image.width), |x| {
                (0..image.height).map(move |y| [level(y, x).map_or(256, u16::from)])
            })
        });
        let statistics: Vec<_> = wanted.iter().map(|&(_, one)| kernel.statistics[one]).collect();
        let mut powers = BoxSums::new(image.width, 5);
        let (mut sums, mut row) =
            (vec![Sums::default(); map.columns.len()], vec![0.0; wanted.len()]);
        for (index, rows) in map.rows.iter().enumerate() {
            context.check()?;
            powers.descend_by(rows, |y| (0..image.width).map(move |x| powers_of(level(y, x))));
            sums.iter_mut()
                .zip(powers.across(map.columns))
                .for_each(|(to, found)| to.powers = found);
            if let Some(tally) = &mut tally {
                tally.across(rows, map.columns, |x, found| {
                    (sums[x].logs, sums[x].squares) = (found.logs, found.squares.into());
                });
            }
            for (values, sums) in map.row(index).zip(&sums) {
                if sums.powers[0] == 0 {
                    row.fill(f64::NAN)
                } else {
                    sums.measure(&statistics, &mut row)
                }
                wanted
                    .iter()
                    .zip(&row)
                    .for_each(|(&(place, _), &value)| values[place] = value as f32);
            }
        }
    }
    Ok(())
}

#[inline(always)]
fn powers_of(level: Option<u8>) -> [u64; 5] {
    level.map_or([0; 5], |level| [0, 1, 2, 3, 4].map(|order| u64::from(level).pow(order)))
}
