//! The windows of one size, dealt into tiles and jobs by the image's size alone, so that sums of
//! floats do not depend on the number of threads.

use crate::degrees::Tile;
use crate::{Context, Error, Image, Result};

/// The pixels of a window fit in 16 bits, and its table of logarithms stays small.
const MAX_SIDE: usize = 127;
/// The most windows in a tile. A tile has a power of two, so that a vector's lane is one window's.
pub const LANES: usize = 32;
const LEAST_PIXELS_A_JOB: usize = 1 << 16;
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
        let least = LEAST_PIXELS_A_JOB / (self.side * self.side);
        let a_job = least.max(count.div_ceil(MOST_JOBS)).next_multiple_of(LANES);
        context.map((0..count).step_by(a_job).collect(), |start| {
            let (mut total, mut work, mut tile) = (empty(), W::default(), Tile::default());
            let mut left = start..count.min(start + a_job);
            while let Some(power) = left.len().min(LANES).checked_ilog2() {
                context.check()?;
                let corners: Vec<_> = left.by_ref().take(1 << power).map(corner).collect();
                tile.load_windows(context.simd, image, &corners, self.side, reach);
                add(&mut total, &mut work, &tile, &corners)?;
            }
            Ok(total)
        })
    }
}
