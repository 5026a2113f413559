//! A pixel and a point at a time, in 64-bit integers.

use super::circle::{PARTS, diagonal};
use super::{Lbp, Mapping, Pattern};
use crate::Image;
use crate::testing::{Sample, assert_describes};

fn bits(image: Image, y: isize, x: isize, points: usize, radius: f64) -> Option<Vec<bool>> {
    let at = |y, x| image.has(y, x).then(|| i64::from(image.at(y as usize, x as usize, 0)));
    let reach = radius.ceil() as isize;
    at(y - reach, x).and(at(y + reach, x)).and(at(y, x - reach)).and(at(y, x + reach))?;
    let bit = |index: usize| {
        let angle = std::f64::consts::TAU * index as f64 / points as f64;
        let [dy, dx] = [-angle.sin(), angle.cos()].map(|unit| (radius * unit * 1e5).round() as i64);
        let mut value = 0;
        for row in [dy.div_euclid(PARTS), dy.div_euclid(PARTS) + 1] {
            for column in [dx.div_euclid(PARTS), dx.div_euclid(PARTS) + 1] {
                let weight =
                    (PARTS - (row * PARTS - dy).abs()) * (PARTS - (column * PARTS - dx).abs());
                if weight > 0 {
                    value += weight * at(y + row as isize, x + column as isize)?;
                }
            }
        }
        Some(value >= at(y, x)? * PARTS * PARTS)
    };
    (0..points).map(bit).collect()
}

fn label(bits: &[bool], mapping: Mapping) -> usize {
    let points = bits.len();
    let ones = bits.iter().filter(|&&bit| bit).count();
    let changes = (0..points).filter(|&index| bits[index] != bits[(index + 1) % points]).count();
    match mapping {
        Mapping::Plain => (0..points).map(|index| usize::from(bits[index]) << index).sum(),
        _ if changes > 2 => mapping.bins(points) - 1,
        Mapping::RotationInvariant => ones,
        Mapping::Uniform if ones == 0 => 0,
        Mapping::Uniform => {
            let leads =
                |&turn: &usize| (0..ones).all(|index| bits[(index + points - turn) % points]);
            1 + (ones - 1) * points + (0..points).find(leads).unwrap()
        }
    }
}

fn describe(image: Image, points: usize, radius: f64, mapping: Mapping) -> Option<Vec<f64>> {
    let mut counts = vec![0.0; mapping.bins(points)];
    for y in 0..image.height as isize {
        for bits in (0..image.width as isize).filter_map(|x| bits(image, y, x, points, radius)) {
            counts[label(&bits, mapping)] += 1.0;
        }
    }
    let total: f64 = counts.iter().sum();
    (total > 0.0).then(|| counts.iter().map(|count| count / total).collect())
}

#[test]
fn matches_the_oracle() {
    let shapes = [(3, 3), (2, 40), (23, 19), (37, 41), (9, 7), (43, 531), (40, 520)];
    for (seed, (height, width)) in (0..).zip(shapes) {
        let sample = || Sample::random(seed, height, width, 1);
        for sample in [sample(), sample().masked(40)] {
            for (points, radius, mapping) in [
                (8, 1.0, Mapping::Plain),
                (8, 1.0, Mapping::Uniform),
                (8, 2.0, Mapping::RotationInvariant),
                (12, 1.5, Mapping::Plain),
                (2, 0.5, Mapping::Uniform),
                (5, 2.2, Mapping::Uniform),
                (24, 3.0, Mapping::RotationInvariant),
                (32, 4.0, Mapping::Uniform),
            ] {
                let kernel = Lbp(vec![Pattern::new(points, radius, mapping).unwrap()]);
                let expected = describe(sample.image(), points, radius, mapping);
                assert_describes(&kernel, sample.image(), expected.as_deref());
            }
        }
    }
}

#[test]
fn the_short_diagonal_weights_always_give_the_exact_sign() {
    for corner in -255..=255 {
        for sides in -510..=510 {
            let exact = 70711 * i32::from(corner) + 29289 * i32::from(sides);
            assert_eq!(i32::from(diagonal(corner, sides).signum()), exact.signum());
        }
    }
}
