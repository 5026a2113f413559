//! The definition, pixel by pixel in `f64`.

use super::level::{CHANNELS, DENSE, FLOOR, TINY};
use super::units::{INPUTS, UNITS, USUAL, drawn};
use super::view::BLOCK;
use super::{JetPyramid, LEVELS, PEDESTAL, hue_weights};
use crate::testing::{Sample, contexts};
use crate::{Image, Kernel, describe_all};

/// Rows of pixels; `None` where there is no value.
type Grid<T = f64> = Vec<Vec<Option<T>>>;
type Point = (isize, isize);

const NEAR: [f64; 5] = [1.0, 4.0, 6.0, 4.0, 1.0];
/// `NEAR`, then [1 2 1] with its taps three apart.
const WIDE: [f64; 11] = [1.0, 4.0, 6.0, 6.0, 9.0, 12.0, 9.0, 6.0, 6.0, 4.0, 1.0];

fn at(grid: &Grid, (y, x): Point) -> Option<f64> {
    *grid.get(y as usize)?.get(x as usize)?
}

fn build<T>(height: usize, width: usize, value: impl Fn(Point) -> Option<T>) -> Grid<T> {
    (0..height as isize).map(|y| (0..width as isize).map(|x| value((y, x))).collect()).collect()
}

fn like(grid: &Grid, value: impl Fn(Point) -> Option<f64>) -> Grid {
    build(grid.len(), grid.first().map_or(0, Vec::len), value)
}

/// The weighted mean of the values that there are, and their share of the weight.
fn average(grid: &Grid, (top, left): Point, taps: &[f64]) -> (f64, f64) {
    let (mut sum, mut weight) = (0.0, 0.0);
    for (y, a) in (top..).zip(taps) {
        for (x, b) in (left..).zip(taps) {
            if let Some(value) = at(grid, (y, x)) {
                (sum, weight) = (sum + a * b * value, weight + a * b);
            }
        }
    }
    (sum / weight, weight / taps.iter().sum::<f64>().powi(2))
}

fn around(grid: &Grid, (y, x): Point, taps: &[f64]) -> f64 {
    let reach = taps.len() as isize / 2;
    average(grid, (y - reach, x - reach), taps).0
}

fn halved(grid: &Grid) -> Grid {
    build(grid.len() / 2, grid[0].len() / 2, |(y, x)| {
        let (mean, share) = average(grid, (2 * y - 1, 2 * x - 1), &[1.0, 3.0, 3.0, 1.0]);
        (share >= 0.5).then_some(mean)
    })
}

/// x, y, (xx + yy) / 2, (xx − yy) / 2 and xy, if all nine taps have a value.
fn jet(grid: &Grid, (y, x): Point, spacing: isize) -> Option<[f64; 5]> {
    let (smooth, first, second) = ([0.25, 0.5, 0.25], [-0.5, 0.0, 0.5], [1.0, -2.0, 1.0]);
    let filter = |down: [f64; 3], across: [f64; 3]| -> Option<f64> {
        let tap = |k: isize| at(grid, (y + (k / 3 - 1) * spacing, x + (k % 3 - 1) * spacing));
        (0..9).map(|k| Some(down[k / 3] * across[k % 3] * tap(k as isize)?)).sum()
    };
    let (xx, yy) = (filter(smooth, second)?, filter(second, smooth)?);
    let (x, y, xy) = (filter(smooth, first)?, filter(first, smooth)?, filter(first, first)?);
    Some([x, y, (xx + yy) / 2.0, (xx - yy) / 2.0, xy])
}

fn mean(values: impl ExactSizeIterator<Item = f64>) -> f64 {
    let count = values.len() as f64;
    values.sum::<f64>() / count
}

fn moments<const N: usize>(samples: &[[f64; N]], channel: usize) -> (f64, f64) {
    let centre = mean(samples.iter().map(|s| s[channel]));
    (centre, (mean(samples.iter().map(|s| (s[channel] - centre).powi(2))) + f64::from(TINY)).sqrt())
}

fn all_moments<const N: usize>(samples: &[[f64; N]]) -> impl Iterator<Item = f64> {
    (0..N).map(|channel| moments(samples, channel)).flat_map(|(mean, spread)| [mean, spread.ln()])
}

/// A level's count of inner pixels, its features and its units' responses.
fn level(brightness: &Grid, hues: &[Grid]) -> Option<(usize, Vec<f64>, Vec<f64>)> {
    let (floor, tiny) = (f64::from(FLOOR), f64::from(TINY));
    let of_jet = |f: &dyn Fn([f64; 5]) -> f64| like(brightness, |p| jet(brightness, p, 1).map(f));
    let inner = like(brightness, |p| jet(brightness, p, 1).and(at(brightness, p)));
    let energy = of_jet(&|jet| jet.iter().map(|part| part * part).sum());
    let (cosines, sines) = (of_jet(&|[x, y, ..]| x * x - y * y), of_jet(&|[x, y, ..]| 2.0 * x * y));

    let everywhere =
        (0..).zip(&inner).flat_map(|(y, row)| (0..row.len() as isize).map(move |x| (y, x)));
    let all: Vec<Point> = everywhere.filter(|&p| at(&inner, p).is_some()).collect();
    let step = (1..).find(|step: &isize| DENSE * step.pow(3) as usize >= all.len())?;
    let on_grid = |&(y, x): &Point| y % step == 0 && x % step == y / step % step;
    let some: Vec<Point> = all.iter().copied().filter(on_grid).collect();
    let points = if 4 * some.len() * (step * step) as usize >= all.len() { &some } else { &all };
    points.first()?;

    let mut samples = Vec::new();
    let mut turns = Vec::new();
    for &p in points {
        let [x, y, blob, plus, cross] = jet(brightness, p, 1)?;
        let smoothed =
            build(5, 5, |(y, x)| Some(around(&inner, (p.0 + y - 2, p.1 + x - 2), &NEAR)));
        let coarse @ [x2, y2, blob2, plus2, cross2] = jet(&smoothed, (2, 2), 2)?;
        let near = around(&energy, p, &NEAR);
        let e = near.sqrt() + floor;
        let e2 = (near + coarse.iter().map(|part| part * part).sum::<f64>()).sqrt() + floor;
        let e3 = around(&energy, p, &WIDE).sqrt() + floor;
        let doubled =
            |x: f64, y: f64| [x * x - y * y, 2.0 * x * y].map(|v| v / (x * x + y * y + tiny));
        let ([cos, sin], [cos2, sin2]) = (doubled(x, y), doubled(x2, y2));
        let tensor = |taps: &[f64]| [around(&cosines, p, taps), around(&sines, p, taps)];
        let ([near_cos, near_sin], [wide_cos, wide_sin]) = (tensor(&NEAR), tensor(&WIDE));
        let value = at(brightness, p)?;
        let height = value - around(&inner, p, &WIDE);
        samples.push([
            value,
            e.ln(),
            x.hypot(y) / e,
            blob / e,
            blob.abs() / e,
            plus.hypot(cross) / e,
            (plus * cos + cross * sin) / e,
            near_cos.hypot(near_sin) / (e * e),
            x2.hypot(y2) / e2,
            blob2 / e2,
            blob2.abs() / e2,
            plus2.hypot(cross2) / e2,
            (plus2 * cos2 + cross2 * sin2) / e2,
            (x * x2 + y * y2) / (e * e2),
            (plus * plus2 + cross * cross2) / (e * e2),
            blob * blob2 / (e * e2),
            wide_cos.hypot(wide_sin) / (e3 * e3),
            e / e3,
            height / (e3 + height.abs()),
            (cos * wide_cos + sin * wide_sin) / (e3 * e3),
        ]);
        // Complex numbers, as a length and an angle.
        let (slope, angle) = (x.hypot(y), sin.atan2(cos));
        let (ridge, bend) = (plus.hypot(cross) / e, cross.atan2(plus));
        let [a, b, c, d] =
            [1, 2, 3, 4].map(|n| (slope / e * cos.hypot(sin).powi(n), angle * f64::from(n)));
        turns.push([
            a,
            b,
            c,
            d,
            (ridge, bend),
            (ridge * ridge, 2.0 * bend),
            (slope * slope, angle),
        ]);
    }

    let mut features: Vec<f64> = all_moments(&samples).collect();
    let own = [0, 1].map(|channel| moments(&samples, channel));
    let scores = |c: usize| samples.iter().map(move |s| (s[c] - own[c].0) / own[c].1);
    for c in 0..2 {
        features.extend([mean(scores(c).map(|z| z * z.abs())), mean(scores(c).map(f64::abs))]);
    }
    features.push(mean(scores(0).zip(scores(1)).map(|(a, b)| a * b)));
    for k in 0..7 {
        let part = |f: fn(f64) -> f64| mean(turns.iter().map(|t| t[k].0 * f(t[k].1)));
        let whole = if k < 6 { 1.0 } else { mean(turns.iter().map(|t| t[k].0)) + tiny };
        features.push((part(f64::cos).hypot(part(f64::sin)) / whole).sqrt());
    }

    let hue_means: Vec<f64> =
        hues.iter().map(|hue| mean(points.iter().map(|&p| at(hue, p).unwrap()))).collect();
    let input = |i: usize, place: usize| {
        let usual = |c: usize| (f64::from(USUAL[c].0), f64::from(USUAL[c].1));
        match (place, place.wrapping_sub(CHANNELS)) {
            (c @ 0..2, _) => (samples[i][c] - own[c].0) / (own[c].1 + usual(c).1 / 16.0),
            (c @ 2..CHANNELS, _) => (samples[i][c] - usual(c).0) / usual(c).1,
            (_, c @ 0..2) => (samples[i][c] - own[c].0) / usual(c).1,
            (_, c) => at(&hues[c - 2], points[i]).unwrap() - hue_means[c - 2],
        }
    };
    let signed = |i: usize, t: usize| if t < INPUTS { input(i, t) } else { -input(i, t - INPUTS) };
    let responses = drawn().into_iter().map(|unit| {
        let sum = |i: usize| unit.terms.iter().map(|&term| signed(i, term)).sum::<f64>();
        mean((0..samples.len()).map(|i| (sum(i) - f64::from(unit.threshold)).max(0.0)))
    });
    Some((all.len(), features, responses.collect()))
}

fn block(pixels: &Grid<Vec<f64>>) -> Option<(usize, Vec<f64>)> {
    let plane = |f: &dyn Fn(&[f64]) -> f64| -> Grid {
        pixels.iter().map(|row| row.iter().map(|p| p.as_deref().map(f)).collect()).collect()
    };
    let bright = |p: &[f64]| (mean(p.iter().copied()) + PEDESTAL).ln();
    let layers = pixels.iter().flatten().flatten().next()?.len();
    let hue = |axis: usize, p: &[f64]| -> f64 {
        let terms = (0..layers).map(|b| (p[b] + PEDESTAL).ln() * hue_weights(b, layers)[axis]);
        if layers > 1 { terms.sum() } else { 0.0 }
    };
    let whole = [plane(&bright), plane(&|p| hue(0, p)), plane(&|p| hue(1, p))];
    let measure = |planes: &[Grid; 3]| level(&planes[0], &planes[1..]);
    let mut planes = whole.clone();
    let mut levels = Vec::new();
    while levels.len() < LEVELS {
        planes = planes.each_ref().map(halved);
        let Some(found) = measure(&planes) else { break };
        levels.push(found);
    }
    let area = if levels.is_empty() { 1 } else { 4 };
    if levels.is_empty() {
        levels.push(measure(&whole)?);
    }
    levels.resize(LEVELS, levels.last()?.clone());
    let pooled = (0..UNITS).map(|unit| mean(levels.iter().map(|level| level.2[unit].sqrt())));
    let features = levels.iter().flat_map(|level| level.1.clone()).chain(pooled);
    Some((area * levels[0].0, features.collect()))
}

fn posed(image: Image) -> Option<Grid<Vec<f64>>> {
    let points =
        (0..image.height as isize).flat_map(|y| (0..image.width as isize).map(move |x| [y, x]));
    let valid: Vec<[isize; 2]> = points.filter(|&[y, x]| image.has(y, x)).collect();
    let pixel = |[y, x]: [isize; 2]| -> Vec<f64> {
        (0..image.layers).map(|layer| image.at(y as usize, x as usize, layer).into()).collect()
    };
    let axis = |k: usize| {
        let (first, last) = (valid.iter().map(|p| p[k]).min()?, valid.iter().map(|p| p[k]).max()?);
        let mass = |p: [isize; 2]| pixel(p).iter().map(|&value| value as isize + 1).sum::<isize>();
        let moment: isize = valid.iter().map(|&p| (2 * p[k] - first - last) * mass(p)).sum();
        let places: Vec<isize> =
            if moment < 0 { (first..=last).rev().collect() } else { (first..=last).collect() };
        Some(((moment.abs(), places.len()), places))
    };
    let ((down, rows), (across, columns)) = (axis(0)?, axis(1)?);
    let get = |y: isize, x: isize| {
        let [y, x] = [rows[y as usize], columns[x as usize]];
        image.has(y, x).then(|| pixel([y, x]))
    };
    Some(if across >= down {
        build(rows.len(), columns.len(), |(y, x)| get(y, x))
    } else {
        build(columns.len(), rows.len(), |(x, y)| get(y, x))
    })
}

fn describe(image: Image) -> Option<Vec<f64>> {
    let pixels = posed(image)?;
    let parts = |length: usize| {
        let count = length.div_ceil(BLOCK);
        (0..count).map(move |part| part * length / count..(part + 1) * length / count)
    };
    let mut blocks = Vec::new();
    for rows in parts(pixels.len()) {
        for columns in parts(pixels[0].len()) {
            let cut = pixels[rows.clone()].iter().map(|row| row[columns.clone()].to_vec());
            blocks.extend(block(&cut.collect()));
        }
    }
    let total: f64 = blocks.iter().map(|block| block.0 as f64).sum();
    let weighted = |k: usize| blocks.iter().map(|(n, row)| *n as f64 * row[k]).sum::<f64>() / total;
    Some((0..blocks.first()?.1.len()).map(weighted).collect())
}

#[test]
fn the_kernel_agrees() {
    let cases =
        [(3, 3, 1), (2, 9, 3), (13, 7, 2), (37, 53, 3), (104, 99, 1), (26, 30, 5), (330, 14, 3)];
    for (seed, (height, width, layers)) in (0..).zip(cases).chain([(1, (258, 250, 1))]) {
        let kernel = JetPyramid::new(layers).unwrap();
        let random = || Sample::random(seed, height, width, layers);
        for sample in [random(), random().masked(30), random().masked(3)] {
            let mut rows = contexts().into_iter().map(|context| {
                let mut row = vec![0.0; kernel.features()];
                describe_all(&kernel, &[sample.image()], &context, &mut row).unwrap();
                row
            });
            let found = rows.next().unwrap();
            let Some(expected) = describe(sample.image()) else {
                assert!(found.iter().all(|value| value.is_nan()));
                continue;
            };
            assert!(rows.all(|row| row == found), "{height} × {width}: contexts disagree");
            assert_eq!(found.len(), expected.len());
            for (index, (found, wanted)) in found.iter().zip(expected).enumerate() {
                let close = (found - wanted).abs() < 5e-3;
                assert!(close, "{height} × {width}: feature {index} is {found}, not {wanted}");
            }
        }
    }
}
