//! IBSI's definitions, written out with no regard for speed.

use std::collections::{BTreeMap, BTreeSet};

use fastrand::Rng;

use super::*;
use crate::testing::contexts;

type Voxel = [i64; 3];
type Levels = BTreeMap<Voxel, i64>;
type Matrix = BTreeMap<(i64, i64), f64>;

fn step(voxel: Voxel, by: Voxel, times: i64) -> Voxel {
    [0, 1, 2].map(|axis| voxel[axis] + times * by[axis])
}

/// The steps to the 8 or 26 neighbours.
fn around(volumetric: bool) -> Vec<Voxel> {
    let all = (0..27).map(|n| [n / 9 - 1, n / 3 % 3 - 1, n % 3 - 1]);
    all.filter(|&by| by != [0; 3] && (volumetric || by[0] == 0)).collect()
}

fn matrix(cells: impl IntoIterator<Item = (i64, i64)>) -> Matrix {
    let mut matrix = Matrix::new();
    cells.into_iter().for_each(|cell| *matrix.entry(cell).or_default() += 1.0);
    matrix
}

fn cooccurrences(levels: &Levels, directions: &[Voxel]) -> Matrix {
    let both_ways = directions.iter().flat_map(|&by| [(by, 1), (by, -1)]);
    matrix(both_ways.flat_map(|(by, sign)| {
        levels.iter().filter_map(move |(&at, &i)| Some((i, *levels.get(&step(at, by, sign))?)))
    }))
}

fn runs(levels: &Levels, directions: &[Voxel]) -> Matrix {
    matrix(directions.iter().flat_map(|&by| {
        let starts =
            levels.iter().filter(move |&(&at, i)| levels.get(&step(at, by, -1)) != Some(i));
        starts.map(move |(&at, i)| {
            (*i, (1..).find(|&length| levels.get(&step(at, by, length)) != Some(i)).unwrap())
        })
    }))
}

fn zones(levels: &Levels, steps: &[Voxel]) -> Vec<(i64, Vec<Voxel>)> {
    let (mut left, mut zones) = (levels.clone(), Vec::new());
    while let Some((seed, level)) = left.pop_first() {
        let (mut zone, mut done) = (vec![seed], 0);
        while let Some(&at) = zone.get(done) {
            for next in steps.iter().map(|&by| step(at, by, 1)) {
                if left.get(&next) == Some(&level) {
                    left.remove(&next);
                    zone.push(next);
                }
            }
            done += 1;
        }
        zones.push((level, zone));
    }
    zones
}

/// The number of erosions that removes each voxel.
fn erosions(mask: &BTreeSet<Voxel>, steps: &[Voxel]) -> Levels {
    let faces: Vec<_> =
        steps.iter().filter(|by| by.map(i64::abs).iter().sum::<i64>() == 1).collect();
    let (mut left, mut distances) = (mask.clone(), Levels::new());
    for distance in 1..=mask.len() as i64 {
        let before = left.clone();
        distances.extend(before.iter().map(|&at| (at, distance)));
        left.retain(|&at| faces.iter().all(|&&by| before.contains(&step(at, by, 1))));
    }
    distances
}

fn neighbours(levels: &Levels, at: Voxel, steps: &[Voxel]) -> Vec<i64> {
    steps.iter().filter_map(|&by| levels.get(&step(at, by, 1)).copied()).collect()
}

/// `Σ f(i, j) p(i, j)`.
fn expect(matrix: &Matrix, f: impl Fn(f64, f64) -> f64) -> f64 {
    matrix.iter().map(|(&(i, j), n)| f(i as f64, j as f64) * n).sum::<f64>() / total(matrix)
}

fn total(matrix: &Matrix) -> f64 {
    matrix.values().sum()
}

fn variance(matrix: &Matrix, f: impl Fn(f64, f64) -> f64) -> f64 {
    let mean = expect(matrix, &f);
    expect(matrix, |i, j| (f(i, j) - mean).powi(2))
}

/// The probabilities of the values of `f(i, j)`.
fn shares<K: Ord>(matrix: &Matrix, f: impl Fn(i64, i64) -> K) -> BTreeMap<K, f64> {
    let (mut shares, total) = (BTreeMap::new(), total(matrix));
    matrix.iter().for_each(|(&(i, j), n)| *shares.entry(f(i, j)).or_insert(0.0) += n);
    shares.values_mut().for_each(|n| *n /= total);
    shares
}

fn entropy<K>(shares: BTreeMap<K, f64>) -> f64 {
    shares.values().map(|p| -p * p.log2()).sum()
}

fn energy<K>(shares: BTreeMap<K, f64>) -> f64 {
    shares.values().map(|p| p * p).sum()
}

fn cooccurrence_features(m: &Matrix, bins: f64) -> Option<Vec<f64>> {
    let (joint, marginal) = (shares(m, |i, j| (i, j)), shares(m, |i, _| i));
    let most = joint.values().copied().reduce(f64::max)?;
    let (mean, spread) = (expect(m, |i, _| i), variance(m, |i, _| i));
    let (hxy, hx) = (entropy(joint.clone()), entropy(marginal.clone()));
    let hxy1 = expect(m, |i, j| -(marginal[&(i as i64)] * marginal[&(j as i64)]).log2());
    let products = marginal.values().flat_map(|p| marginal.values().map(move |q| p * q));
    let hxy2: f64 = products.map(|p| -p * p.log2()).sum();
    let flat = marginal.len() == 1;
    Some(vec![
        most,
        mean,
        spread,
        hxy,
        expect(m, |i, j| (i - j).abs()),
        variance(m, |i, j| (i - j).abs()),
        entropy(shares(m, |i, j| (i - j).abs())),
        expect(m, |i, j| i + j),
        variance(m, |i, j| i + j),
        entropy(shares(m, |i, j| i + j)),
        energy(joint),
        expect(m, |i, j| (i - j).powi(2)),
        expect(m, |i, j| (i - j).abs()),
        expect(m, |i, j| 1.0 / (1.0 + (i - j).abs())),
        expect(m, |i, j| 1.0 / (1.0 + (i - j).abs() / bins)),
        expect(m, |i, j| 1.0 / (1.0 + (i - j).powi(2))),
        expect(m, |i, j| 1.0 / (1.0 + ((i - j) / bins).powi(2))),
        expect(m, |i, j| if i == j { 0.0 } else { (i - j).powi(-2) }),
        if flat { 1.0 } else { expect(m, |i, j| (i - mean) * (j - mean)) / spread },
        expect(m, |i, j| i * j),
        expect(m, |i, j| (i + j - 2.0 * mean).powi(2)),
        expect(m, |i, j| (i + j - 2.0 * mean).powi(3)),
        expect(m, |i, j| (i + j - 2.0 * mean).powi(4)),
        if flat { 0.0 } else { (hxy - hxy1) / hx },
        (1.0 - (-2.0 * (hxy2 - hxy)).exp()).max(0.0).sqrt(),
    ])
}

fn emphases(m: &Matrix, voxels: usize) -> Option<Vec<f64>> {
    let powers = [(0, -2), (0, 2), (-2, 0), (2, 0), (-2, -2), (2, -2), (-2, 2), (2, 2)];
    let mut features = powers.map(|(a, b)| expect(m, |i, j| i.powi(a) * j.powi(b))).to_vec();
    let (by_level, by_index) = (energy(shares(m, |i, _| i)), energy(shares(m, |_, j| j)));
    features.extend([by_level * total(m), by_level, by_index * total(m), by_index]);
    features.extend([total(m) / voxels as f64, variance(m, |i, _| i), variance(m, |_, j| j)]);
    features.extend([entropy(shares(m, |i, j| (i, j))), energy(shares(m, |i, j| (i, j)))]);
    Some(features)
}

fn grey_tones(levels: &Levels, steps: &[Voxel]) -> Option<Vec<f64>> {
    let mut tones = BTreeMap::<i64, (f64, f64)>::new();
    for (&at, &level) in levels {
        let others = neighbours(levels, at, steps);
        if !others.is_empty() {
            let (n, s) = tones.entry(level).or_default();
            *n += 1.0;
            *s += (level as f64 - others.iter().sum::<i64>() as f64 / others.len() as f64).abs();
        }
    }
    let voxels = tones.values().map(|tone| tone.0).reduce(|a, b| a + b)?;
    let tones: Vec<_> = tones.iter().map(|(&i, &(n, s))| [i as f64, n / voxels, s]).collect();
    let over_pairs = |f: fn([f64; 3], [f64; 3]) -> f64| -> f64 {
        tones.iter().flat_map(|&a| tones.iter().map(move |&b| f(a, b))).sum()
    };
    let weighted: f64 = tones.iter().map(|[_, p, s]| p * s).sum();
    let (all, present) = (tones.iter().map(|[_, _, s]| s).sum::<f64>(), tones.len() as f64);
    let ratio = |above: f64, below: f64| if below > 1e-12 { above / below } else { 0.0 };
    let contrast = over_pairs(|[i, p, _], [j, q, _]| p * q * (i - j).powi(2));
    Some(vec![
        if weighted > 0.0 { 1.0 / weighted } else { 1e6 },
        ratio(contrast, present * (present - 1.0)) * all / voxels,
        ratio(weighted, over_pairs(|[i, p, _], [j, q, _]| (i * p - j * q).abs())),
        over_pairs(|[i, p, s], [j, q, t]| (i - j).abs() * (p * s + q * t) / (p + q)) / voxels,
        ratio(over_pairs(|[i, p, _], [j, q, _]| (p + q) * (i - j).powi(2)), all),
    ])
}

fn mean(values: impl IntoIterator<Item = f64>) -> f64 {
    let values: Vec<f64> = values.into_iter().collect();
    values.iter().sum::<f64>() / values.len() as f64
}

fn statistics(mut x: Vec<f64>) -> Vec<f64> {
    x.sort_by(f64::total_cmp);
    let [least, p10, p25, median, p75, p90, greatest] = [0, 10, 25, 50, 75, 90, 100].map(|p| {
        let rank = ((x.len() - 1) * p) as f64 / 100.0;
        x[rank as usize] + rank.fract() * (x[rank.ceil() as usize] - x[rank as usize])
    });
    let deviation = |x: &[f64], centre: f64| mean(x.iter().map(|x| (x - centre).abs()));
    let robust: Vec<f64> = x.iter().copied().filter(|x| (p10..=p90).contains(x)).collect();
    let centre = mean(x.clone());
    let moment = |order| mean(x.iter().map(|x| (x - centre).powi(order)));
    let flat = least == greatest;
    let energy: f64 = x.iter().map(|x| x * x).sum();
    vec![
        centre,
        moment(2),
        if flat { 0.0 } else { moment(3) / moment(2).powf(1.5) },
        if flat { 0.0 } else { moment(4) / moment(2).powi(2) - 3.0 },
        median,
        least,
        p10,
        p90,
        greatest,
        p75 - p25,
        greatest - least,
        deviation(&x, centre),
        if robust.is_empty() { 0.0 } else { deviation(&robust, mean(robust.clone())) },
        deviation(&x, median),
        moment(2).sqrt() / centre,
        (p75 - p25) / (p75 + p25),
        energy,
        (energy / x.len() as f64).sqrt(),
    ]
}

fn histogram(levels: &Levels, bins: i64) -> Vec<f64> {
    let mut features = statistics(levels.values().map(|&level| level as f64).collect());
    features.truncate(16);
    let counts = matrix(levels.values().map(|&level| (level, 0)));
    let n = |level| counts.get(&(level, 0)).copied().unwrap_or(0.0);
    let gradient = |level| match level {
        _ if bins == 1 => 0.0,
        1 => n(2) - n(1),
        _ if level == bins => n(bins) - n(bins - 1),
        _ => (n(level + 1) - n(level - 1)) / 2.0,
    };
    let first_least = |key: &dyn Fn(i64) -> [f64; 2]| {
        (1..=bins).min_by(|&a, &b| key(a).partial_cmp(&key(b)).unwrap()).unwrap()
    };
    features.insert(9, first_least(&|i| [-n(i), (i as f64 - features[0]).abs()]) as f64);
    features.extend([entropy(shares(&counts, |i, _| i)), energy(shares(&counts, |i, _| i))]);
    for sign in [-1.0, 1.0] {
        let level = first_least(&|i| [sign * gradient(i), 0.0]);
        features.extend([gradient(level), level as f64]);
    }
    features
}

fn texture(group: Group, levels: &Levels, mask: &BTreeSet<Voxel>, bins: i64) -> Vec<f64> {
    let Aggregation { scope, merged } = group.aggregation;
    let steps = around(scope == Scope::Volume);
    let directions: Vec<Voxel> = steps.iter().copied().filter(|&by| by > [0; 3]).collect();
    let together = if merged || !group.family.is_directional() { directions.len() } else { 1 };
    let mut blocks = BTreeMap::<i64, Levels>::new();
    for (&at, &level) in levels {
        blocks.entry(if scope == Scope::Slices { at[0] } else { 0 }).or_default().insert(at, level);
    }
    let distances = (group.family == Family::DistanceZone).then(|| erosions(mask, &steps));
    let by_zone = |block: &Levels, index: &dyn Fn(Vec<Voxel>) -> i64| {
        let cells = zones(block, &steps).into_iter().map(|(level, zone)| (level, index(zone)));
        emphases(&matrix(cells), block.len())
    };
    let features = |block: &Levels, ways: &[Voxel]| match group.family {
        Family::Cooccurrence => cooccurrence_features(&cooccurrences(block, ways), bins as f64),
        Family::RunLength => emphases(&runs(block, ways), block.len() * ways.len()),
        Family::SizeZone => by_zone(block, &|zone| zone.len() as i64),
        Family::DistanceZone => by_zone(block, &|zone| {
            zone.iter().map(|at| distances.as_ref().unwrap()[at]).min().unwrap()
        }),
        Family::GreyTone => grey_tones(block, &steps),
        _ => {
            let equal = |at, i| neighbours(block, at, &steps).iter().filter(|&&j| j == i).count();
            let cells = block.iter().map(|(&at, &i)| (i, 1 + equal(at, i) as i64));
            emphases(&matrix(cells), block.len())
        }
    };
    let rows: Vec<Vec<f64>> = blocks
        .values()
        .flat_map(|block| directions.chunks(together).filter_map(|ways| features(block, ways)))
        .collect();
    (0..group.family.tags().len()).map(|column| mean(rows.iter().map(|row| row[column]))).collect()
}

fn describe(kernel: &Radiomics, region: Region) -> Vec<f64> {
    let [_, height, width] = region.shape;
    let mut values: BTreeMap<Voxel, f64> = (0..region.values.len())
        .filter(|&n| region.mask.is_none_or(|mask| mask[n]) && region.values[n].is_finite())
        .map(|n| ([n / width / height, n / width % height, n % width], region.values[n]))
        .map(|(at, value)| (at.map(|place| place as i64), value))
        .collect();
    let mask: BTreeSet<Voxel> = values.keys().copied().collect();
    if let Some([low, high]) = kernel.resegmentation.range {
        values.retain(|_, x| (low..=high).contains(x));
    }
    if let Some(deviations) = kernel.resegmentation.outliers {
        let centre = mean(values.values().copied());
        let deviation = mean(values.values().map(|x| (x - centre).powi(2))).sqrt();
        values.retain(|_, x| (*x - centre).abs() <= deviations * deviation);
    }
    let Some(least) = values.values().copied().reduce(f64::min) else {
        return vec![f64::NAN; kernel.features()];
    };
    let greatest = values.values().copied().fold(least, f64::max);
    let level = |x: f64| match kernel.binning {
        Binning::Count(_) if least == greatest => 1,
        Binning::Count(bins) if x == greatest => bins as i64,
        Binning::Count(bins) => (bins as f64 * (x - least) / (greatest - least)) as i64 + 1,
        Binning::Width { width, start } => ((x - start.unwrap_or(least)) / width) as i64 + 1,
        Binning::Aligned { width } => ((x / width).floor() - (least / width).floor()) as i64 + 1,
    };
    let levels: Levels = values.iter().map(|(&at, &x)| (at, level(x))).collect();
    let of_group = |&group: &Group| match group.family {
        Family::Statistics => statistics(values.values().copied().collect()),
        Family::Histogram => histogram(&levels, level(greatest)),
        _ => texture(group, &levels, &mask, level(greatest)),
    };
    kernel.groups.iter().flat_map(of_group).collect()
}

fn kernel(
    families: &str,
    aggregations: &str,
    binning: Binning,
    rules: Resegmentation,
) -> Radiomics {
    let families: Vec<_> = families.split(' ').map(|name| name.parse().unwrap()).collect();
    let aggregations: Vec<_> = aggregations.split(' ').map(|name| name.parse().unwrap()).collect();
    Radiomics::new(&families, &aggregations, binning, rules).unwrap()
}

const FAMILIES: &str = "stat ih cm rlm szm dzm ngt ngl";
const AGGREGATIONS: &str = "2D_avg 2D_comb 2_5D_avg 2_5D_comb 3D_avg 3D_comb";

/// Positive values that repeat a neighbour's often or seldom, with some NaN and a mask.
fn random(seed: u64, shape: [usize; 3]) -> (Vec<f64>, Option<Vec<bool>>) {
    let mut rng = Rng::with_seed(seed);
    let (repeating, spread) = ([0, 5, 9][seed as usize % 3], [3, 200][seed as usize / 3 % 2]);
    let mut values: Vec<f64> = Vec::new();
    for place in 0..shape.iter().product::<usize>() {
        let earlier = place.checked_sub([1, shape[2], shape[1] * shape[2]][rng.usize(0..3)]);
        let repeated = earlier.filter(|_| rng.usize(0..10) < repeating).map(|place| values[place]);
        values.push(repeated.unwrap_or_else(|| f64::from(rng.u32(40..40 + spread)) / 4.0));
    }
    if seed % 5 == 4 {
        values.iter_mut().filter(|_| rng.usize(0..30) == 0).for_each(|value| *value = f64::NAN);
    }
    let kept = [100, 98, 70, 8][seed as usize % 4];
    let mask = (kept < 100).then(|| values.iter().map(|_| rng.usize(0..100) < kept).collect());
    (values, mask)
}

fn assert_agrees(kernel: &Radiomics, seed: u64, shape: [usize; 3]) {
    let (values, mask) = random(seed, shape);
    let region = Region { shape, values: &values, mask: mask.as_deref() };
    let rows: Vec<Vec<u64>> = (contexts().iter())
        .map(|context| {
            let mut row = vec![0.0; kernel.features()];
            kernel.describe_all(&[region], context, &mut row).unwrap();
            row.iter()
                .map(|value| if value.is_nan() { u64::MAX } else { value.to_bits() })
                .collect()
        })
        .collect();
    assert!(rows.iter().all(|row| row == &rows[0]), "seed {seed}, {shape:?}: contexts disagree");
    let expected = describe(kernel, region);
    assert_eq!(expected.len(), kernel.features());
    for ((name, &bits), wanted) in kernel.names().iter().zip(&rows[0]).zip(expected) {
        let found = f64::from_bits(bits);
        // A square root magnifies the rounding of an information near 0, and cubes cancel.
        let loose = name.contains("info_corr2") || name.contains("shade");
        let close =
            (found - wanted).abs() <= if loose { 1e-5 } else { 1e-9 } * wanted.abs().max(1.0);
        let both_nan = found.is_nan() && wanted.is_nan();
        assert!(close || both_nan, "seed {seed}, {shape:?}: {name} is {found}, not {wanted}");
    }
}

#[test]
fn every_family_and_aggregation_follows_its_definition() {
    let shapes = [[1, 1, 1], [1, 1, 2], [3, 1, 1], [1, 9, 37], [4, 5, 6], [5, 6, 17], [2, 19, 16]];
    let binnings = [
        Binning::Count(8),
        Binning::Width { width: 0.5, start: Some(9.0) },
        Binning::Count(32),
        Binning::Aligned { width: 4.0 },
        Binning::Width { width: 2.0, start: None },
    ];
    for seed in 0..84 {
        let rules = Resegmentation {
            range: (seed % 11 < 3).then_some([10.25, 40.0]),
            outliers: (seed % 13 < 4).then_some(1.45),
        };
        let kernel = kernel(FAMILIES, AGGREGATIONS, binnings[seed as usize % 5], rules);
        assert_agrees(&kernel, seed, shapes[seed as usize % 7]);
    }
}

#[test]
fn thousands_of_levels_are_counted_like_few() {
    for (seed, bins) in [(3, 300), (4, 3000), (5, MAX_LEVELS)] {
        let kernel = kernel(FAMILIES, "2D_avg 3D_comb", Binning::Count(bins), Default::default());
        assert_agrees(&kernel, seed, [3, 8, 20]);
    }
}

#[test]
fn a_region_shared_among_threads_is_described_alike() {
    let kernel = kernel(FAMILIES, "3D_comb", Binning::Count(16), Default::default());
    assert_agrees(&kernel, 5, [12, 35, 41]);
}

#[test]
fn each_family_can_be_had_alone() {
    for family in FAMILIES.split(' ') {
        let kernel = kernel(family, "2_5D_comb", Binning::Count(6), Default::default());
        assert_agrees(&kernel, 10, [3, 7, 9]);
    }
}
