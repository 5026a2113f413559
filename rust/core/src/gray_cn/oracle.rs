//! The network as the paper builds it: a list of weighted edges, cut at each threshold.

use super::*;
use crate::lattice::disc;
use crate::testing::{Sample, assert_describes};

fn describe(image: Image, r: f64, thresholds: &[f64], signed: bool) -> Option<Vec<f64>> {
    let position = |p: usize| ((p / image.width) as isize, (p % image.width) as isize);
    let vertices: Vec<_> =
        (0..image.pixels.len()).filter(|&p| image.has(position(p).0, position(p).1)).collect();
    let mut edges = vec![];
    for &p in &vertices {
        let (y, x) = position(p);
        for Offset { dy, dx } in disc(r) {
            if (dy, dx) > (0, 0) && image.has(y + dy, x + dx) {
                let q = (y + dy) as usize * image.width + (x + dx) as usize;
                let delta = f64::from(image.pixels[p]) - f64::from(image.pixels[q]);
                let delta = if signed { delta } else { delta.abs() };
                let weight = ((dy * dy + dx * dx) as f64 + r * r * delta / 255.0) / (2.0 * r * r);
                edges.push((p, q, weight));
            }
        }
    }
    let mut row = vec![];
    for &threshold in thresholds {
        let mut degrees = vec![0; image.pixels.len()];
        for &(p, q, _) in edges.iter().filter(|edge| edge.2 < threshold) {
            degrees[p] += 1;
            degrees[q] += 1;
        }
        let mut shares = [0.0; 256];
        vertices.iter().for_each(|&p| shares[degrees[p]] += 1.0 / vertices.len() as f64);
        row.push(shares.iter().map(|p| p * p).sum());
        row.push(shares.iter().filter(|&&p| p > 0.0).map(|p| -p * p.ln()).sum());
        row.push(shares.iter().zip(1..).map(|(p, k)| p * f64::from(k * k)).sum());
    }
    (!vertices.is_empty()).then_some(row)
}

#[test]
fn the_kernel_agrees() {
    let thresholds = [0.005, 0.5, 0.065, 0.125, 0.29, 1.0, 0.0];
    let cases = [(1, 1, 3.0), (5, 33, 1.0), (31, 17, 3.0), (20, 21, 9.0), (45, 530, 2.5)];
    for (seed, (height, width, radius)) in (0..20).zip(cases.into_iter().cycle()) {
        let sample = Sample::random(seed, height, width, 1);
        let sample = if seed < 10 { sample } else { sample.masked(seed as usize - 9) };
        let signed = seed % 2 == 0;
        let kernel = GrayNetwork::new(radius, &thresholds, signed).unwrap();
        let expected = describe(sample.image(), radius, &thresholds, signed);
        assert_describes(&kernel, sample.image(), expected.as_deref());
    }
}
