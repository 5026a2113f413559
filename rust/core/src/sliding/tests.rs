//! Every sliding kernel against its own whole-image path, on cropped windows.

use super::{Map, Span, slide};
use crate::cooccurrence::{Cooccurrence, Summary};
use crate::first_order::{FirstOrder, Statistic::*};
use crate::lbp::{Lbp, Mapping, Pattern};
use crate::ring::RingNetwork;
use crate::testing::{Sample, contexts};
use crate::{Image, Kernel, describe_all};

/// Cropped at both ends, the last of them to nothing.
fn spans(size: usize, window: usize, step: usize) -> Vec<Span> {
    let ends = (1..size + window + step).step_by(step);
    ends.map(|end| end.saturating_sub(window).min(size)..end.min(size)).collect()
}

fn describe_cropped(kernel: &dyn Kernel, image: Image, rows: &Span, columns: &Span) -> Vec<f64> {
    if rows.is_empty() || columns.is_empty() {
        return vec![f64::NAN; kernel.features()];
    }
    let samples = columns.start * image.layers..columns.end * image.layers;
    let pixels: Vec<_> =
        rows.clone().flat_map(|y| &image.row(y)[samples.clone()]).copied().collect();
    let has = |y| columns.clone().map(move |x| image.has(y as isize, x as isize));
    let valid: Vec<_> = rows.clone().flat_map(has).collect();
    let (height, width) = (rows.len(), columns.len());
    let crop = Image { height, width, pixels: &pixels, valid: Some(&valid), ..image };
    let mut row = vec![0.0; kernel.features()];
    describe_all(kernel, &[crop], &contexts()[0], &mut row).unwrap();
    row
}

fn assert_slides(kernel: &dyn Kernel) {
    let all: Vec<_> = (0..kernel.features()).collect();
    for (seed, (window, step)) in (0..).zip([(7, 2), (4, 5), (12, 3), (30, 9), (1, 4), (9, 4)]) {
        let sample = Sample::random(seed, 19, 23, kernel.layers());
        let sample = if seed % 2 == 0 { sample } else { sample.masked(30) };
        let (rows, columns) = (&spans(19, window, step)[..], &spans(23, window + 1, step)[..]);
        let windows = rows.iter().flat_map(|y| columns.iter().map(move |x| (y, x)));
        let expected: Vec<_> =
            windows.map(|(y, x)| describe_cropped(kernel, sample.image(), y, x)).collect();
        let few: Vec<_> = all.iter().copied().rev().skip(seed as usize).step_by(29).collect();
        for (features, context) in [&all, &few].into_iter().cycle().zip(contexts()) {
            let mut values = vec![0.0; expected.len() * features.len()];
            let map = Map { rows, columns, features, values: &mut values };
            slide(kernel, sample.image(), map, &context).unwrap();
            for (found, row) in values.chunks(features.len().max(1)).zip(&expected) {
                if !row.iter().any(|value| value.is_nan()) {
                    assert_eq!(found, features.iter().map(|&k| row[k] as f32).collect::<Vec<_>>());
                } else if features == &all {
                    assert!(found.iter().all(|value| value.is_nan()));
                }
            }
        }
    }
}

#[test]
fn haralick_slides() {
    for (levels, distances, average) in [(256, vec![1], true), (5, vec![3, 1], false)] {
        assert_slides(&Cooccurrence::new(Summary::Haralick, levels, distances, average).unwrap());
    }
}

#[test]
fn first_order_slides() {
    let statistics = vec![Mean, Deviation, Smoothness, FourthMoment, Uniformity, Entropy];
    assert_slides(&FirstOrder { statistics, layers: 2 });
}

#[test]
fn lbp_slides() {
    let circles =
        [(8, 1.0, Mapping::Plain), (6, 0.5, Mapping::Uniform), (9, 2.5, Mapping::Uniform)];
    assert_slides(&Lbp(circles.map(|(p, r, mapping)| Pattern::new(p, r, mapping).unwrap()).into()));
}

#[test]
fn ring_slides() {
    for layers in [1, 3] {
        assert_slides(&RingNetwork::new(&[1, 2, 4], layers).unwrap());
    }
}
