//! The windows of one size, dealt into tiles and jobs by the image's size alone, so that sums of
//! floats do not depend on the number of threads.

use crate::degrees::Tile;
use crate::{Context, Error, Image, Result};

/// The pixels of a window fit in 16 bits, and its table of logarithms stays small.
const MAX_SIDE: usize = 127;
const PIXELS_A_TILE: usize = 1 << 13;
const LEAST_WINDOWS_A_TILE: usize = 16;
const LEAST_TILES_A_JOB: usize = 8;
const MOST_JOBS: usize = 512;

/// Square windows, from the top left corner on, that lie wholly inside an image.
#[derive(Debug, Clone, Copy)]
pub struct Windows {
    pub(super) side: usize,
    step: usize,
}

impl Windows {
    pub fn new(side: usize, step: usize) -> Result<Self> {
        if !(1..=MAX_SIDE).contains(&side) || step == 0 {
            let message = format!("a window's side must be 1 to {MAX_SIDE}, and its step not 0");
            return Err(Error::Invalid(message));
        }
        Ok(Self { side, step })
    }

    /// Gives `add` each tile and its windows' corners, and returns each job's total, in order.
    /// A job has working memory of its own, `W`.
    pub(super) fn fold<W: Default, T: Send>(
        self,
        image: Image,
        reach: usize,
        context: &Context,
        empty: impl Fn() -> T + Sync,
        add: impl Fn(&mut T, &mut W, &Tile, &[usize]) -> Result<()> + Sync,
    ) -> Result<Vec<T>> {
        let along = |length: usize| (length + 1).saturating_sub(self.side).div_ceil(self.step);
        let (across, count) = (along(image.width), along(image.width) * along(image.height));
        let corner = |index: usize| (index / across * image.width + index % across) * self.step;
        let a_tile = LEAST_WINDOWS_A_TILE.max(PIXELS_A_TILE / (self.side * self.side));
        let a_job = a_tile * LEAST_TILES_A_JOB.max(count.div_ceil(a_tile * MOST_JOBS));
        context.map((0..count).step_by(a_job).collect(), |start| {
            let (mut total, mut work, mut tile) = (empty(), W::default(), Tile::default());
            for first in (start..count.min(start + a_job)).step_by(a_tile) {
                context.check()?;
                let corners: Vec<_> = (first..count.min(first + a_tile)).map(corner).collect();
                tile.load_windows(image, &corners, self.side, reach);
                add(&mut total, &mut work, &tile, &corners)?;
            }
            Ok(total)
        })
    }
}
