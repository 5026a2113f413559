//! Haralick's features in a sliding window. Only the sums that the wanted features use are kept.

use super::haralick::{FEATURES, Histogram, Sums, closeness};
use super::{Cooccurrence, directions, quantise};
use crate::information::Logs;
use crate::lattice::Offset;
use crate::sliding::{BoxSums, Gains, Map, Span, Tally, Weight, inset};
use crate::{Context, Image, Result};

/// The level of a masked pixel.
const MASKED: u16 = 256;

/// Of the code for masked pairs, and of a cell off and on the symmetric matrix's diagonal.
const CELL_WEIGHTS: [Weight; 3] =
    [Weight::NONE, Weight { bins: 2, each: 1 }, Weight { bins: 1, each: 2 }];

pub fn slide(kernel: &Cooccurrence, image: Image, map: &mut Map, context: &Context) -> Result<()> {
    let used = |histogram| map.features.iter().any(|k| Sums::uses(k % FEATURES, histogram));
    let room = |wanted: bool| if wanted { map.largest_area() } else { 0 };
    let marginals = [Histogram::Levels, Histogram::Sums, Histogram::Differences];
    let shared = Shared {
        levels: kernel.levels as u16,
        planes: Planes::new(image, kernel.levels as u16),
        cells: Gains::new(&CELL_WEIGHTS, room(used(Histogram::Matrix))),
        marginals: Gains::new(
            &[Weight::NONE, Weight::ONE],
            2 * room(marginals.map(used) != [false; 3]),
        ),
    };
    let offsets: Vec<_> = kernel.distances.iter().flat_map(|&one| directions(one)).collect();
    for (index, averaged) in offsets.chunks(4 / kernel.rows_per_distance()).enumerate() {
        let wanted = map.wanted(index * FEATURES..(index + 1) * FEATURES);
        if !wanted.is_empty() {
            let all = averaged.iter().map(|&offset| Pairs::new(&shared, offset, map, &wanted));
            fill(all.collect(), &wanted, map, context)?;
        }
    }
    Ok(())
}

/// Writes each wanted feature's mean over those of some directions that have pairs.
fn fill(
    mut directions: Vec<Pairs>,
    wanted: &[(usize, usize)],
    map: &mut Map,
    context: &Context,
) -> Result<()> {
    let (width, weight) = (map.columns.len(), 1.0 / directions.len() as f64);
    let (mut sums, mut means) = (vec![Sums::default(); width], vec![0.0; wanted.len() * width]);
    let mut shares = vec![0.0; width];
    for row in 0..map.rows.len() {
        context.check()?;
        means.fill(0.0);
        shares.fill(0.0);
        for pairs in &mut directions {
            pairs.across(row, &mut sums);
            for (share, sums) in shares.iter_mut().zip(&sums) {
                *share += if sums.pairs == 0 { 0.0 } else { weight };
            }
            for (means, &(_, feature)) in means.chunks_exact_mut(width).zip(wanted) {
                add_feature(feature, weight, &sums, means);
            }
        }
        for (x, &share) in shares.iter().enumerate().filter(|&(_, &share)| share < 1.0) {
            means[x..].iter_mut().step_by(width).for_each(|mean| *mean /= share);
        }
        for (means, &(place, _)) in means.chunks_exact(width).zip(wanted) {
            map.row(row).zip(means).for_each(|(values, &mean)| values[place] = mean as f32);
        }
    }
    Ok(())
}

fn add_feature(feature: usize, weight: f64, sums: &[Sums], means: &mut [f64]) {
    let logs = Logs::default();
    for (mean, sums) in means.iter_mut().zip(sums) {
        *mean += if sums.pairs == 0 { 0.0 } else { weight * sums.feature(feature, logs) };
    }
}

struct Shared {
    levels: u16,
    planes: Planes,
    cells: Gains,
    marginals: Gains,
}

/// The image's levels, a row at a time and a column at a time.
struct Planes {
    height: usize,
    width: usize,
    rows: Vec<u16>,
    columns: Vec<u16>,
}

impl Planes {
    fn new(image: Image, levels: u16) -> Self {
        let Image { height, width, .. } = image;
        let mut rows: Vec<_> = image.pixels.iter().map(|&value| quantise(value, levels)).collect();
        for (level, &valid) in rows.iter_mut().zip(image.valid.unwrap_or_default()) {
            *level = if valid { *level } else { MASKED };
        }
        let mut columns = Vec::with_capacity(rows.len());
        (0..width).for_each(|x| columns.extend(rows[x..].iter().step_by(width)));
        Self { height, width, rows, columns }
    }
}

/// The pairs at one offset. Each stands at the top left corner of the box round its two pixels.
#[derive(Clone, Copy)]
struct Grid<'a> {
    planes: &'a Planes,
    height: usize,
    width: usize,
    /// From that corner to each pixel, down and right.
    ends: [(usize, usize); 2],
}

impl<'a> Grid<'a> {
    fn new(planes: &'a Planes, Offset { dy, dx }: Offset) -> Self {
        let (down, across) = (dy as usize, dx.unsigned_abs());
        let ends = if dx < 0 { [(0, across), (down, 0)] } else { [(0, 0), (down, across)] };
        let fits = down < planes.height && across < planes.width;
        let (height, width) =
            if fits { (planes.height - down, planes.width - across) } else { (0, 0) };
        Self { planes, height, width, ends }
    }

    /// The lower and the higher level of each pair in a row.
    #[inline(always)]
    fn row(self, y: usize) -> impl Iterator<Item = (u16, u16)> + use<'a> {
        let Planes { rows, width, .. } = self.planes;
        ordered(self.ends.map(|(dy, dx)| &rows[(y + dy) * width + dx..][..self.width]))
    }

    /// `code` takes the lower and the higher level of a pair, and `weights` has one for each code.
    fn tally<const N: usize>(
        self,
        gains: &'a Gains,
        weights: impl Iterator<Item = usize>,
        code: impl Fn(u16, u16) -> [u16; N] + Copy,
    ) -> Tally<'a> {
        let Planes { columns, height, .. } = self.planes;
        // Code 0 is for masked pairs.
        let weights = std::iter::once(0).chain(weights);
        Tally::new(gains, weights, (self.height, self.width), |x| {
            ordered(self.ends.map(|(dy, dx)| &columns[(x + dx) * height + dy..][..self.height]))
                .map(
                    move |(low, high)| {
                        if high == MASKED { [0; N] } else { code(low, high).map(|code| code + 1) }
                    },
                )
        })
    }
}

#[inline(always)]
fn ordered([first, second]: [&[u16]; 2]) -> impl Iterator<Item = (u16, u16)> {
    first.iter().zip(second).map(|(&a, &b)| (a.min(b), a.max(b)))
}

/// The running sums of one direction.
struct Pairs<'a> {
    grid: Grid<'a>,
    rows: Vec<Span>,
    columns: Vec<Span>,
    moments: BoxSums<u64>,
    matrix: Option<Tally<'a>>,
    levels: Option<Tally<'a>>,
    sums: Option<Tally<'a>>,
    differences: Option<Tally<'a>>,
}

impl<'a> Pairs<'a> {
    fn new(shared: &'a Shared, offset: Offset, map: &Map, wanted: &[(usize, usize)]) -> Self {
        let (grid, levels) = (Grid::new(&shared.planes, offset), shared.levels);
        let used = |histogram| wanted.iter().any(|&(_, feature)| Sums::uses(feature, histogram));
        let triangle =
            (0..levels).flat_map(|high| (0..=high).map(move |low| 1 + usize::from(low == high)));
        let (gains, plain) =
            (&shared.marginals, || std::iter::repeat_n(1, 2 * usize::from(levels)));
        Self {
            grid,
            rows: inset(map.rows, 0, offset.dy as usize, grid.height),
            columns: inset(map.columns, 0, offset.dx.unsigned_abs(), grid.width),
            moments: BoxSums::new(grid.width, 6),
            matrix: used(Histogram::Matrix).then(|| {
                grid.tally(&shared.cells, triangle, |low, high| [high * (high + 1) / 2 + low])
            }),
            levels: used(Histogram::Levels).then(|| grid.tally(gains, plain(), |a, b| [a, b])),
            sums: used(Histogram::Sums).then(|| grid.tally(gains, plain(), |a, b| [a + b])),
            differences: used(Histogram::Differences)
                .then(|| grid.tally(gains, plain(), |low, high| [high - low])),
        }
    }

    /// Moves down to a row of windows, and writes each one's sums.
    fn across(&mut self, row: usize, out: &mut [Sums]) {
        let (grid, rows, columns) = (self.grid, &self.rows[row], &self.columns[..]);
        self.moments.descend_by(rows, |y| grid.row(y).map(moments));
        for (sums, moments) in out.iter_mut().zip(self.moments.across::<6>(columns)) {
            [
                sums.pairs,
                sums.levels,
                sums.squared_levels,
                sums.differences,
                sums.squared_differences,
                _,
            ] = moments;
            sums.closeness = moments[5].into();
        }
        if let Some(tally) = &mut self.matrix {
            tally.across(rows, columns, |x, found| {
                (out[x].matrix_logs, out[x].matrix_squares) = (found.logs, found.squares);
            });
        }
        if let Some(tally) = &mut self.levels {
            tally.across(rows, columns, |x, found| out[x].level_logs = found.logs);
        }
        if let Some(tally) = &mut self.sums {
            tally.across(rows, columns, |x, found| out[x].sum_logs = found.logs);
        }
        if let Some(tally) = &mut self.differences {
            tally.across(rows, columns, |x, found| out[x].difference_logs = found.logs);
        }
    }
}

/// A pair's terms in the first six of [`Sums`].
#[inline(always)]
fn moments((low, high): (u16, u16)) -> [u64; 6] {
    if high == MASKED {
        return [0; 6];
    }
    let (i, j) = (u64::from(low), u64::from(high));
    [1, i + j, i * i + j * j, j - i, (j - i) * (j - i), closeness((j - i) as u8)]
}
