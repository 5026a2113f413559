//! Degrees one edge at a time.

use fastrand::Rng;

use super::*;
use crate::Image;
use crate::testing::{Sample, contexts};

fn degrees(image: Image, links: &[Link], (source, target): (usize, usize)) -> Vec<u8> {
    let degree = |y: usize, x: usize| {
        let is_edge = |Link { offset, differences }: &&Link| {
            let (v, u) = (y as isize + offset.dy, x as isize + offset.dx);
            let level = |y, x, layer| i16::from(image.at(y, x, layer));
            image.has(v, u)
                && differences.contains(&(level(v as _, u as _, target) - level(y, x, source)))
        };
        if image.has(y as _, x as _) { links.iter().filter(is_edge).count() as u8 } else { ABSENT }
    };
    (0..image.height * image.width).map(|at| degree(at / image.width, at % image.width)).collect()
}

#[test]
fn any_bounds_give_the_naive_degrees() {
    let cases = [(1, 1, 2.0), (2, 37, 3.0), (41, 3, 1.5), (23, 29, MAX_RADIUS), (70, 601, 1.5)];
    for (seed, (height, width, radius)) in (0..15).zip(cases.into_iter().cycle()) {
        let mut rng = Rng::with_seed(seed);
        let mut bound = || match rng.bool() {
            true => [-256, -255, -254, -1, 0, 1, 254, 255, 256][rng.usize(..9)],
            false => rng.i16(-140..140),
        };
        let mut link = |offset| Link { offset, differences: bound()..=bound() };
        let mut links: Vec<Vec<_>> =
            (0..3).map(|_| disc(radius).into_iter().map(&mut link).collect()).collect();
        let whole = |offset| Link { offset, differences: -255..=255 };
        links.push(disc(radius).into_iter().map(whole).collect());
        if seed % 2 == 1 && width < 100 {
            // Margins on both sides of a block's steepest slope.
            let band = |bound: i16| {
                let link = |offset| Link { offset, differences: -bound..=bound + 1 };
                disc(radius).into_iter().map(link).collect()
            };
            links.extend((0..255).step_by(17).map(band));
        }
        if seed % 4 == 0 {
            // A lone network of ascents.
            links.truncate(1);
            for Link { differences, .. } in &mut links[0] {
                *differences = *differences.start().clamp(&1, &255)..=*differences.end();
            }
        }
        let networks = Networks::new(&links).unwrap();
        let sample = Sample::random(seed, height, width, 1 + seed as usize % 2);
        let sample = if seed % 4 < 2 { sample.masked(5) } else { sample };
        let (image, pair) = (sample.image(), (0, seed as usize % 2));

        let maps: Vec<_> = links.iter().map(|links| degrees(image, links, pair)).collect();
        let count = |map: &[u8], k| map.iter().filter(|&&d| usize::from(d) == k).count() as u64;
        let histograms: Vec<_> =
            maps.iter().flat_map(|map| (0..networks.bins()).map(move |k| count(map, k))).collect();
        for context in contexts() {
            assert!(networks.maps(image, pair, &context).unwrap() == maps.concat(), "{seed}");
            assert_eq!(networks.histograms(image, &[pair], &context).unwrap(), histograms);
        }
    }
}

#[test]
fn a_bound_is_the_last_difference_that_passes() {
    for bound in -256..=255 {
        assert_eq!(largest_difference(|difference| difference <= f64::from(bound)), bound);
    }
}
