//! The networks as the paper defines them, a pair of vertices at a time.

use std::collections::BTreeMap;

use super::Network::{self, Between, Whole, Within};
use super::{Multilayer, gaps, vertex_counts};
use crate::Image;
use crate::testing::{Sample, assert_describes, contexts};

/// Row, column and layer.
type Vertex = (usize, usize, usize);
/// Network, radius and threshold.
type Setting = (Network, f64, f64);

const ALL: [Network; 3] = [Whole, Within, Between];

fn vertices_near(image: Image, (y, x, _): Vertex, reach: usize) -> Vec<Vertex> {
    let mut found = Vec::new();
    for y in y.saturating_sub(reach)..image.height.min(y + reach + 1) {
        for x in x.saturating_sub(reach)..image.width.min(x + reach + 1) {
            if image.has(y as isize, x as isize) {
                found.extend((0..image.layers).map(|layer| (y, x, layer)));
            }
        }
    }
    found
}

fn vertices(image: Image) -> Vec<Vertex> {
    vertices_near(image, (0, 0, 0), image.height.max(image.width))
}

fn distance(a: Vertex, b: Vertex) -> f64 {
    ((a.0.abs_diff(b.0).pow(2) + a.1.abs_diff(b.1).pow(2)) as f64).sqrt()
}

fn gap(image: Image, a: Vertex, b: Vertex) -> u8 {
    image.at(a.0, a.1, a.2).abs_diff(image.at(b.0, b.1, b.2))
}

fn linked(image: Image, (network, radius, threshold): Setting, a: Vertex, b: Vertex) -> bool {
    let allowed = match network {
        Whole => a != b,
        Within => a != b && a.2 == b.2,
        Between => a.2 != b.2,
    };
    let d = distance(a, b);
    let weight = || (f64::from(gap(image, a, b)) + 1.0) / 256.0 * ((d + 1.0) / (radius + 1.0));
    allowed && d <= radius && weight() > threshold
}

fn degree_and_triangles(image: Image, setting: Setting, vertex: Vertex) -> [u32; 2] {
    let mut neighbours = vertices_near(image, vertex, setting.1 as usize);
    neighbours.retain(|&other| linked(image, setting, vertex, other));
    let closed_by = |(index, &a): (usize, &Vertex)| {
        neighbours[..index].iter().filter(|&&b| linked(image, setting, a, b)).count()
    };
    [neighbours.len(), neighbours.iter().enumerate().map(closed_by).sum()].map(|count| count as u32)
}

/// Of values, each with its bin.
fn statistics(values: Vec<(f64, u32)>) -> [f64; 4] {
    let count = values.len() as f64;
    let mean = values.iter().map(|(value, _)| value).sum::<f64>() / count;
    let variance = values.iter().map(|(value, _)| (value - mean).powi(2)).sum::<f64>() / count;
    let mut bins = BTreeMap::new();
    values.iter().for_each(|(_, bin)| *bins.entry(bin).or_insert(0.0) += 1.0 / count);
    let energy = bins.values().map(|p| p * p).sum();
    [mean, variance.sqrt(), energy, bins.values().map(|p: &f64| -p * p.ln()).sum()]
}

fn features(counts: &[[u32; 2]], (network, radius, _): Setting) -> Vec<f64> {
    let clustering = |&[k, triangles]: &[u32; 2]| {
        let pairs = (k * k.saturating_sub(1)).max(1);
        (2.0 * f64::from(triangles) / f64::from(pairs), (200 * triangles / pairs).min(99))
    };
    let mut found = statistics(counts.iter().map(|&[k, _]| (k.into(), k)).collect()).to_vec();
    if network != Within || radius * radius >= 2.0 {
        found.extend(statistics(counts.iter().map(clustering).collect()));
    }
    found
}

/// Compares every vertex's counts, and the features with and without `per_layer`.
fn compare(sample: &Sample, networks: &[Network], radii: &[f64], thresholds: &[f64]) {
    let image = sample.image();
    let (all, layers) = (vertices(image), image.layers);
    let (mut together, mut apart) = (Vec::new(), Vec::new());
    for &network in networks {
        for setting in radii.iter().flat_map(|&r| thresholds.iter().map(move |&t| (network, r, t)))
        {
            let counts: Vec<_> =
                all.iter().map(|&v| degree_and_triangles(image, setting, v)).collect();
            let mut expected = vec![[0; 2]; image.pixels.len()];
            for (&(y, x, layer), &count) in all.iter().zip(&counts) {
                expected[(y * image.width + x) * layers + layer] = count;
            }
            for context in contexts() {
                let mut found = vec![[0; 2]; expected.len()];
                vertex_counts(image, setting, &context, &mut found).unwrap();
                let wrong = found.iter().zip(&expected).position(|(a, b)| a != b);
                assert_eq!(wrong, None, "{setting:?} on {:?}", (image.height, image.width, layers));
            }
            together.extend(features(&counts, setting));
            for layer in 0..layers {
                let own: Vec<_> = counts.iter().copied().skip(layer).step_by(layers).collect();
                apart.extend(features(&own, setting));
            }
        }
    }
    for (per_layer, expected) in [(false, together), (true, apart)] {
        let kernel = Multilayer::new(layers, radii, thresholds, networks, per_layer).unwrap();
        assert_describes(&kernel, image, Some(&expected));
    }
}

#[test]
fn odd_sizes_masks_and_one_to_five_layers() {
    let sizes = [(1, 1), (1, 70), (67, 1), (2, 3), (9, 13), (23, 25)];
    for (seed, (height, width)) in (0..30).zip(sizes.into_iter().cycle()) {
        let layers = seed as usize % 5 + 1;
        let sample = Sample::random(seed + seed / 6, height, width, layers);
        let sample = if seed % 4 == 1 && height * width > 6 { sample.masked(4) } else { sample };
        // Unsorted, and some are exactly a weight.
        compare(&sample, &ALL, &[1.0, 2.5], &[0.08, 0.0, 2.0 / 256.0, 0.5]);
    }
}

#[test]
fn radii_up_to_ten() {
    for (radius, layers) in [(1.5, 4), (3.0, 5), (4.0, 3), (6.0, 3), (7.3, 2), (10.0, 1)] {
        compare(&Sample::random(0, 13, 15, layers), &ALL, &[radius], &[0.05, 0.3]);
    }
    compare(&Sample::random(1, 7, 12, 5).masked(9), &ALL, &[10.0], &[0.03]);
}

#[test]
fn a_complete_network_fills_the_high_digits() {
    compare(&Sample::random(2, 12, 12, 3), &[Whole], &[10.0], &[0.0]);
}

#[test]
fn offsets_without_edges_differ_from_layer_to_layer() {
    let levels = |y, x| [y % 3 * 90, x * 9, (x + y) % 2 * 40 + y * 11].map(|level| level as u8);
    let sample = Sample::drawn(14, 17, levels);
    compare(&sample, &ALL, &[2.0, 4.5], &[0.0, 0.1, 0.2, 0.3, 0.5]);
}

#[test]
fn any_choice_of_networks() {
    let sample = Sample::random(0, 11, 12, 4).masked(7);
    for networks in [&[Whole][..], &[Within], &[Between], &[Between, Within], &[Within, Whole]] {
        compare(&sample, networks, &[1.0, 2.0], &[0.1, 0.99]);
    }
}

#[test]
fn several_tiles() {
    compare(&Sample::random(0, 131, 259, 1), &[Within], &[3.0], &[0.2]);
    compare(&Sample::random(0, 130, 257, 1).masked(2), &[Within], &[10.0], &[0.6]);
    compare(&Sample::random(1, 131, 259, 3).masked(5), &ALL, &[1.5], &[0.05]);
    compare(&Sample::random(3, 2, 9001, 2), &[Whole], &[2.0], &[0.1]);
}

#[test]
fn gaps_are_those_of_the_edges_at_radius_one() {
    let samples = [
        Sample::random(0, 1, 1, 3),
        Sample::random(1, 9, 1, 1),
        Sample::random(2, 7, 13, 5).masked(3),
        Sample::random(3, 150, 151, 4).masked(8),
    ];
    let images: Vec<_> = samples.iter().map(Sample::image).collect();
    let (mut edges, mut count) = ([[0; 256]; 2], 0);
    for &image in &images {
        for a in vertices(image) {
            count += 1;
            for b in vertices_near(image, a, 1) {
                if a < b && distance(a, b) <= 1.0 {
                    edges[distance(a, b) as usize][usize::from(gap(image, a, b))] += 1;
                }
            }
        }
    }
    for context in contexts() {
        let found = gaps(&images, &context).unwrap();
        assert_eq!((found.edges, found.vertices), (edges, count));
    }
}
