//! Measuring the connected regions of a class map that arrives a tile at a time.
//!
//! Rows are kept as runs of one class. Runs that touch, at a corner too, are of one region, which
//! is given up as soon as a row has none of it. So memory follows the map's width, not its area.

/// Class, pixels; left, top, right, bottom; mean x and y; variance of x, covariance, variance of
/// y; and how often lines of pixels cross the border: across, down, and along the two diagonals.
pub type Measures = [f64; 15];

#[derive(Clone, Copy)]
struct Run {
    start: i64,
    stop: i64,
    code: i32,
    region: usize,
}

#[derive(Clone)]
struct Region {
    /// Its own index, or that of a region which it has joined.
    parent: usize,
    code: i32,
    /// Left, top, and the negatives of right and bottom.
    least: [i64; 4],
    /// Of 1, x, y, x², xy and y²; then pairs of neighbours in the four directions.
    sums: [i128; 10],
}

impl Region {
    fn of(run: Run, y: i64) -> Self {
        let squares = |stop: i128| (stop - 1) * stop * (2 * stop - 1) / 6;
        let (start, stop, row) = (i128::from(run.start), i128::from(run.stop), i128::from(y));
        let (n, x) = (stop - start, (stop - start) * (start + stop - 1) / 2);
        let xx = squares(stop) - squares(start);
        Self {
            parent: run.region,
            code: run.code,
            least: [run.start, y, -run.stop, -y - 1],
            sums: [n, x, n * row, xx, x * row, n * row * row, n - 1, 0, 0, 0],
        }
    }

    fn measures(&self) -> Measures {
        let [n, x, y, xx, xy, yy, pairs @ ..] = self.sums;
        let [left, top, right, bottom] = self.least.map(|side| side.abs() as f64);
        let central =
            |product: i128, a: i128, b: i128| (n * product - a * b) as f64 / (n * n) as f64;
        let (xx, xy, yy) = (central(xx, x, x), central(xy, x, y), central(yy, y, y));
        let [a, b, c, d] = pairs.map(|pairs| 2.0 * (n - pairs) as f64);
        let (n, x, y) = (n as f64, x as f64, y as f64);
        [self.code.into(), n, left, top, right, bottom, x / n, y / n, xx, xy, yy, a, b, c, d]
    }
}

/// Takes tiles in reading order. A negative code is no class.
#[derive(Default)]
pub struct Regions {
    band: Vec<Vec<Run>>,
    above: Vec<Run>,
    open: Vec<Region>,
    y: i64,
}

impl Regions {
    /// Adds a tile of this `width`, whose first column is `left`, to the current band of rows.
    pub fn add(&mut self, codes: &[i32], width: usize, left: usize) {
        self.band.resize(codes.len() / width, Vec::new());
        for (row, runs) in codes.chunks_exact(width).zip(&mut self.band) {
            let mut stop = left as i64;
            for same in row.chunk_by(|a, b| a == b) {
                let (start, code) = (stop, same[0]);
                stop += same.len() as i64;
                match runs.last_mut() {
                    Some(last) if (last.stop, last.code) == (start, code) => last.stop = stop,
                    _ if code >= 0 => runs.push(Run { start, stop, code, region: 0 }),
                    _ => {}
                }
            }
        }
    }

    /// Ends the band, and gives the regions that can grow no more: all, if it is the `last`.
    pub fn end_band(&mut self, last: bool) -> Vec<Measures> {
        let mut finished = Vec::new();
        for runs in std::mem::take(&mut self.band).into_iter().chain(last.then(Vec::new)) {
            self.join(runs, &mut finished);
        }
        finished
    }

    fn join(&mut self, mut runs: Vec<Run>, finished: &mut Vec<Measures>) {
        let (mut regions, mut first) = (std::mem::take(&mut self.open), 0);
        for run in &mut runs {
            run.region = regions.len();
            regions.push(Region::of(*run, self.y));
            first += self.above[first..].iter().take_while(|other| other.stop < run.start).count();
            let touching = self.above[first..].iter().take_while(|other| other.start <= run.stop);
            for other in touching.filter(|other| other.code == run.code) {
                let joined = root(&mut regions, other.region);
                if joined != run.region {
                    regions[joined].parent = run.region;
                    let (Region { least, sums, .. }, own) =
                        (regions[joined].clone(), &mut regions[run.region]);
                    own.least.iter_mut().zip(least).for_each(|(own, its)| *own = its.min(*own));
                    own.sums.iter_mut().zip(sums).for_each(|(own, its)| *own += its);
                }
                for (pairs, shift) in regions[run.region].sums[7..].iter_mut().zip([0, 1, -1]) {
                    let shared =
                        run.stop.min(other.stop + shift) - run.start.max(other.start + shift);
                    *pairs += i128::from(shared.max(0));
                }
            }
        }
        let mut kept = vec![None; regions.len()];
        for run in &mut runs {
            let own = root(&mut regions, run.region);
            run.region = *kept[own].get_or_insert_with(|| {
                self.open.push(Region { parent: self.open.len(), ..regions[own].clone() });
                self.open.len() - 1
            });
        }
        let ended =
            regions.iter().enumerate().filter(|&(at, own)| own.parent == at && kept[at].is_none());
        finished.extend(ended.map(|(_, region)| region.measures()));
        (self.above, self.y) = (runs, self.y + 1);
    }
}

fn root(regions: &mut [Region], mut index: usize) -> usize {
    while regions[index].parent != index {
        regions[index].parent = regions[regions[index].parent].parent;
        index = regions[index].parent;
    }
    index
}
