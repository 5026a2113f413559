//! The definition, a pixel at a time, with nothing shared between pixels or with the kernel.

use std::f64::consts::FRAC_PI_4;

use super::*;
use crate::testing::{Sample, assert_describes, contexts};

type Place = (isize, isize);

fn level(value: f64) -> i32 {
    (512.0 * (1.0 + value / 4.0).ln()).round() as i32
}

fn layer(image: Image, (y, x): Place, layer: usize) -> i32 {
    level(image.at(y as usize, x as usize, layer).into())
}

/// One layer's levels, or else brightness, after each number of passes, wherever the filter
/// stays inside the image.
fn pyramid(image: Image, layer: Option<usize>, passes: usize) -> Vec<Vec<i32>> {
    let mean = |pixel: &[u8]| pixel.iter().map(|&v| f64::from(v)).sum::<f64>() / pixel.len() as f64;
    let value = |pixel: &[u8]| layer.map_or_else(|| mean(pixel), |layer| pixel[layer].into());
    let mut planes: Vec<Vec<_>> =
        vec![image.pixels.chunks(image.layers).map(|pixel| level(value(pixel))).collect()];
    for pass in 0..passes {
        let smoothed = (0..planes[0].len() as isize).map(|place| {
            let taps = (-1..=1).flat_map(|dy| (-1..=1).map(move |dx| (dy, dx)));
            let terms = taps.map(|(dy, dx): Place| {
                let other = place + ((dy * image.width as isize + dx) << pass);
                planes[pass].get(other as usize).unwrap_or(&0) * (4 >> (dy.abs() + dx.abs()))
            });
            (terms.sum::<i32>() + 8) / 16
        });
        planes.push(smoothed.collect());
    }
    planes
}

fn vertices(image: Image, margin: isize) -> Vec<Place> {
    let whole = |&(y, x): &Place| {
        (y - margin..=y + margin).all(|y| (x - margin..=x + margin).all(|x| image.has(y, x)))
    };
    let (height, width) = (image.height as isize, image.width as isize);
    (0..height).flat_map(|y| (0..width).map(move |x| (y, x))).filter(whole).collect()
}

fn ring((y, x): Place, radius: usize) -> [Place; 8] {
    std::array::from_fn(|point| {
        let (sin, cos) = (point as f64 * FRAC_PI_4).sin_cos();
        (y + (radius as f64 * sin).round() as isize, x + (radius as f64 * cos).round() as isize)
    })
}

fn shares(values: &[i32], bins: i32) -> Vec<f64> {
    let count = |bin| values.iter().filter(|&&value| value == bin).count();
    (0..bins).map(|bin| count(bin) as f64 / values.len() as f64).collect()
}

fn roots(values: &[i32], bins: i32) -> Vec<f64> {
    shares(values, bins).into_iter().map(f64::sqrt).collect()
}

fn mean_and_deviation(values: &[i32]) -> [f64; 2] {
    let n = values.len() as f64;
    let mean = values.iter().map(|&v| f64::from(v)).sum::<f64>() / n;
    [mean, (values.iter().map(|&v| (f64::from(v) - mean).powi(2)).sum::<f64>() / n).sqrt()]
}

fn tints(image: Image, brightness: &[i32]) -> Vec<f64> {
    let n = image.layers;
    let mut row = vec![];
    for index in (0..n).filter(|_| n > 1) {
        let tints = vertices(image, 0).into_iter().map(|(y, x)| {
            let tint =
                layer(image, (y, x), index) - brightness[y as usize * image.width + x as usize];
            (tint.div_euclid(8) + 160).clamp(0, 254)
        });
        row.extend(mean_and_deviation(&tints.collect::<Vec<_>>()));
    }
    row
}

fn passes_and_margin(radius: usize) -> (usize, isize) {
    let passes = (1..).take_while(|passes| 2 * ((1 << passes) - 1) <= radius).count();
    (passes, radius as isize + (1 << passes) - 1)
}

fn network(image: Image, radius: usize, pair: [usize; 2], threshold: i32) -> Option<Vec<f64>> {
    let (passes, margin) = passes_and_margin(radius);
    let [source, target] = pair.map(|layer| pyramid(image, Some(layer), passes).remove(passes));
    let place = |(y, x): Place| y as usize * image.width + x as usize;
    let (inner, mut row) = (vertices(image, margin), vec![]);
    for sign in [1, -1] {
        let degree = |&p: &Place| {
            let differences = ring(p, radius).map(|q| target[place(q)] - source[place(p)]);
            differences.iter().filter(|&&d| sign * d > threshold).count() as i32
        };
        let degrees: Vec<_> = inner.iter().map(degree).collect();
        let shares = shares(&degrees, 9);
        row.extend(&mean_and_deviation(&degrees)[usize::from(sign < 0)..]);
        row.push(shares.iter().map(|p| p * p).sum());
        row.push(shares.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum());
    }
    (!inner.is_empty()).then_some(row)
}

fn thresholds(place: usize, [source, target]: [usize; 2]) -> &'static [i32] {
    match (place, source == target) {
        (0..3, true) => &[25],
        (0, false) => &[120],
        (1, false) => &[60, 180],
        (3, false) => &[0],
        _ => &[],
    }
}

fn color(image: Image, radii: &[usize], place: usize) -> Option<Vec<f64>> {
    let n = image.layers;
    let (mut pairs, mut row) = (vec![], vec![]);
    let between = (0..n).flat_map(|a| [[a, (a + 1) % n], [(a + 1) % n, a]]);
    for pair in (0..n).map(|a| [a, a]).chain(between) {
        if n > 1 && !pairs.contains(&pair) {
            pairs.push(pair);
        }
    }
    for pair in pairs {
        let lowest = |k: usize| network(image, radii[k], pair, *thresholds(k, pair).first()?);
        for &threshold in thresholds(place, pair) {
            let own = network(image, radii[place], pair, threshold);
            row.extend(own.or_else(|| (0..place).rev().find_map(lowest))?);
        }
    }
    Some(row)
}

fn scale(image: Image, radius: usize) -> Option<Vec<f64>> {
    let (passes, margin) = passes_and_margin(radius);
    let planes = pyramid(image, None, passes + 1);
    let at = |passes: usize, (y, x): Place| planes[passes][y as usize * image.width + x as usize];
    let pairs: Vec<_> =
        (0..=8).flat_map(|out| (0..=8 - out).map(move |into| (out, into))).collect();
    let side =
        |value: i32, threshold: i32| if value.abs() > threshold { value.signum() } else { 0 };

    let (mut degrees, mut strengths, mut reliefs, mut angles) = (vec![], vec![], vec![], vec![]);
    for p in vertices(image, margin) {
        let differences = ring(p, radius).map(|q| at(passes, q) - at(passes, p));
        let strength: i32 = differences.iter().map(|d| d.abs()).sum();
        let count =
            |sign| differences.iter().filter(|&&d| side(d, strength / 16 + 2) == sign).count();
        degrees.push(pairs.iter().position(|&pair| pair == (count(1), count(-1)))? as i32);
        let passed = (0..11).filter(|&k| f64::from(strength) > 32.0 * 1.5f64.powi(k));
        strengths.push(passed.count() as i32);
        let balance: i32 = differences.iter().map(|d| d.signum()).sum();
        let height = side(at(passes, p) - at(passes + 1, p), 20);
        reliefs.push(3 * (2 + side(balance, 0) + side(balance, 4)) + 1 + height);
        let signs = [0, 1, 2, 3].map(|k| side(differences[k] - differences[k + 4], strength / 8));
        let along = |f: fn(f64) -> f64| -> f64 {
            (0..4).map(|k| f64::from(signs[k]) * f(k as f64 * FRAC_PI_4)).sum()
        };
        angles.extend((signs != [0; 4]).then(|| along(f64::sin).atan2(along(f64::cos))));
    }
    let alignments = [1.0, 2.0, 4.0].map(|harmonic: f64| {
        let unit = f64::from(1 << 30);
        let sum = |f: fn(f64) -> f64| -> f64 {
            angles.iter().map(|angle| (f(harmonic * angle) * unit).round()).sum()
        };
        (sum(f64::cos).hypot(sum(f64::sin)) / unit / degrees.len() as f64).sqrt()
    });
    let moments = mean_and_deviation(&strengths).to_vec();
    let parts = [roots(&degrees, 45), roots(&strengths, 12), moments, roots(&reliefs, 15)];
    (!degrees.is_empty()).then(|| [parts.concat(), alignments.to_vec()].concat())
}

fn describe(image: Image, radii: &[usize]) -> Option<Vec<f64>> {
    let brightness = &pyramid(image, None, 0)[0];
    let bins = vertices(image, 0).into_iter().map(|(y, x)| {
        let own = brightness[y as usize * image.width + x as usize];
        (1..16).filter(|&bin| own >= level(f64::from(16 * bin))).count() as i32
    });
    let mut row = roots(&bins.collect::<Vec<_>>(), 16);
    row.extend(tints(image, brightness));
    let mut widest = None;
    for (place, &radius) in radii.iter().enumerate() {
        widest = scale(image, radius).or(widest);
        row.extend(widest.as_ref()?);
        row.extend(color(image, radii, place)?);
    }
    Some(row)
}

fn check(sample: &Sample, radii: &[usize]) {
    let image = sample.image();
    let kernel = RingNetwork::new(radii, image.layers).unwrap();
    assert_describes(&kernel, image, describe(image, radii).as_deref());
}

#[test]
fn small_images_match_the_oracle() {
    let sizes = [(1, 9), (2, 2), (3, 3), (3, 70), (7, 5), (16, 16), (21, 21), (45, 23), (37, 64)];
    for (seed, (height, width)) in (0..).zip(sizes) {
        for layers in [1, 2, 3, 5] {
            let sample = || Sample::random(seed + layers as u64, height, width, layers);
            for sample in [sample(), sample().masked(4), sample().masked(300)] {
                check(&sample, &[1, 2, 4, 7]);
                check(&sample, &[3, 6]);
            }
        }
    }
}

#[test]
fn the_widest_rings_match_the_oracle() {
    check(&Sample::random(0, 99, 103, 1), &[5, 13, 14, 29, 30, 32]);
    check(&Sample::random(1, 70, 90, 3).masked(3000), &[1, 2, 5, 14, 16]);
}

#[test]
fn an_image_of_several_tiles_matches_the_oracle() {
    check(&Sample::random(0, 257, 260, 2), &[1, 7]);
    check(&Sample::random(1, 290, 257, 1).masked(500), &[2, 7]);
}

#[test]
fn the_codes_of_a_window_give_the_features_of_its_crop() {
    let sample = Sample::random(1, 40, 270, 3).masked(900);
    let (image, context) = (sample.image(), &contexts()[0]);
    let network = RingNetwork::new(&[1, 2, 4, 7], 3).unwrap();
    let all: Vec<_> = (0..network.histograms().len()).collect();
    let maps = network.maps(image, &all, context).unwrap();
    for (top, left, side) in [(0, 0, 16), (3, 120, 33), (19, 249, 21)] {
        let square = |margin: usize| {
            let columns = left + margin..left + side - margin;
            (top + margin..top + side - margin)
                .flat_map(move |y| columns.clone().map(move |x| y * image.width + x))
        };
        let mut counts = vec![0u32; network.bins()];
        for (histogram, map) in network.histograms().iter().zip(maps.chunks(40 * 270)) {
            for code in square(histogram.margin).map(|p| map[p]).filter(|&code| code != ABSENT) {
                counts[histogram.start + usize::from(code)] += 1;
            }
        }
        let mut row = vec![0.0; network.features()];
        network.summarise(&counts, &mut row).unwrap();

        let pixels: Vec<_> = square(0).flat_map(|p| image.pixels[3 * p..][..3].to_vec()).collect();
        let valid: Vec<_> = square(0).map(|p| image.valid.unwrap()[p]).collect();
        let crop =
            Image { height: side, width: side, layers: 3, pixels: &pixels, valid: Some(&valid) };
        assert_describes(&network, crop, Some(&row));
    }
}

#[test]
fn bad_radii_and_layers_are_refused() {
    for radii in [&[][..], &[0, 1], &[2, 1], &[2, 2], &[1, MAX_RADIUS + 1]] {
        assert!(RingNetwork::new(radii, 3).is_err(), "{radii:?}");
    }
    assert!(RingNetwork::new(&[1], 0).is_err());
}
