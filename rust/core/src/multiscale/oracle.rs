//! Each window's network, from all pairs of its vertices.

use super::*;
use crate::testing::{Sample, assert_describes, contexts};

type Vertex = [usize; 3];

/// The vertices of each window.
fn windows(image: Image, side: usize, step: usize) -> Vec<Vec<Vertex>> {
    let starts = |length| (0..length).step_by(step).filter(move |start| start + side <= length);
    let window = |top: usize, left: usize| {
        let all = (0..side * side * image.layers).map(|i| (i / image.layers, i % image.layers));
        let all = all.map(|(at, layer)| [top + at / side, left + at % side, layer]);
        all.filter(|&[y, x, _]| image.has(y as isize, x as isize)).collect()
    };
    starts(image.height).flat_map(|y| starts(image.width).map(move |x| window(y, x))).collect()
}

/// d²Δ of each edge that leaves a vertex.
fn edges(image: Image, from: Vertex, window: &[Vertex], r: f64, multilayer: bool) -> Vec<usize> {
    let level = |[y, x, layer]: Vertex| usize::from(image.at(y, x, layer));
    let edge = |&to: &Vertex| {
        let squared = from[0].abs_diff(to[0]).pow(2) + from[1].abs_diff(to[1]).pow(2);
        let is_near = squared as f64 <= r * r && (multilayer || from[2] == to[2]);
        (is_near && level(to) > level(from)).then(|| squared * (level(to) - level(from)))
    };
    window.iter().filter_map(edge).collect()
}

fn describe(
    image: Image,
    all: &[Vec<Vertex>],
    layer: usize,
    r: f64,
    t: f64,
    multilayer: bool,
) -> Option<[f64; 4]> {
    let (mut sums, mut vertices) = ([0.0; 4], 0.0);
    for window in all {
        let mut counts = std::collections::BTreeMap::new();
        for &from in window.iter().filter(|vertex| vertex[2] == layer) {
            let is_kept = |&key: &usize| key as f64 / (2.0 * r * r * 255.0) <= t;
            let degree = edges(image, from, window, r, multilayer).into_iter().filter(is_kept);
            *counts.entry(degree.count()).or_insert(0.0) += 1.0;
        }
        let n: f64 = counts.values().sum();
        vertices += n;
        for (k, p) in counts.into_iter().map(|(k, count)| (k as f64, count / n)) {
            let terms = [k * p, k * k * p, p * p, -p * p.ln()];
            sums.iter_mut().zip(terms).for_each(|(sum, term)| *sum += n * term);
        }
    }
    (vertices > 0.0).then(|| sums.map(|sum| sum / vertices))
}

#[test]
fn the_kernel_and_the_weights_agree() {
    let scales = [(11, 11, 0.04), (4, 3, 0.003)];
    let cases = [(10, 30, 1, 3.0), (11, 11, 3, 9.0), (25, 37, 3, 3.0), (171, 250, 1, 1.5)];
    for (seed, (height, width, layers, r)) in (0..16).zip(cases.into_iter().cycle()) {
        let sample = Sample::random(seed, height, width, layers);
        let sample = if seed < 8 { sample } else { sample.masked(3) };
        let (image, multilayer) = (sample.image(), seed / 4 % 2 == 1);
        let all = scales.map(|(side, step, _)| windows(image, side, step));
        let built = scales.map(|(side, step, t)| (Windows::new(side, step).unwrap(), t));
        let neighbourhood = Neighbourhood::new(r, layers, multilayer).unwrap();

        let mut weights = vec![0; 255 * (r * r) as usize + 1];
        for window in &all[1] {
            let keys = window.iter().flat_map(|&from| edges(image, from, window, r, multilayer));
            keys.for_each(|key| weights[key] += 1);
        }
        for context in contexts() {
            assert!(neighbourhood.weights(image, built[1].0, &context).unwrap() == weights);
        }

        let expected: Option<Vec<_>> = (0..2 * layers)
            .map(|i| describe(image, &all[i % 2], i / 2, r, scales[i % 2].2, multilayer))
            .collect();
        let kernel = Multiscale::new(neighbourhood, &built).unwrap();
        assert_describes(&kernel, image, expected.as_deref().map(<[_]>::as_flattened));
    }
}
