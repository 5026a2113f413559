//! Cuts a rectangle into jobs, so that their memory grows with neither of its sides.

use std::ops::Range;

#[derive(Debug, Clone)]
pub struct Tile {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

pub struct Tiles {
    pub whole: Tile,
    pub height: usize,
    pub width: usize,
}

impl Tiles {
    pub fn count(&self) -> usize {
        self.whole.rows.len().div_ceil(self.height) * self.across()
    }

    pub fn get(&self, index: usize) -> Tile {
        let piece = |whole: &Range<usize>, size: usize, place: usize| {
            whole.start + place * size..whole.end.min(whole.start + (place + 1) * size)
        };
        Tile {
            rows: piece(&self.whole.rows, self.height, index / self.across()),
            columns: piece(&self.whole.columns, self.width, index % self.across()),
        }
    }

    fn across(&self) -> usize {
        self.whole.columns.len().div_ceil(self.width)
    }
}
