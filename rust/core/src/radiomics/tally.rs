//! Counts into a matrix of grey levels by something else, and lists the cells that are not 0.
//!
//! The cost follows the number of voxels, however many cells the matrix has.

use std::cell::Cell;

use fearless_simd::{prelude::*, u16x16, u32x16};

use super::grid::{LANES, widened};

const KEYS_AT_ONCE: usize = 1 << 10;
const MOST_CELLS: usize = 1 << 22;

thread_local! {
    /// A table of zeros and room for keys, kept because clearing costs more than a small region.
    static SPARE: Cell<(Vec<u32>, Vec<u32>)> = const { Cell::new((Vec::new(), Vec::new())) };
}

/// A cell of a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Entry {
    pub level: u32,
    /// The other level, run length, zone size, distance or dependence.
    pub index: u32,
    pub count: u32,
}

/// Adds up the entries of one cell, and sorts them.
pub fn merged(mut entries: Vec<Entry>) -> Vec<Entry> {
    entries.sort_unstable_by_key(|entry| u64::from(entry.level) << 32 | u64::from(entry.index));
    entries.dedup_by(|next, kept| {
        let same = (next.level, next.index) == (kept.level, kept.index);
        kept.count += if same { next.count } else { 0 };
        same
    });
    entries
}

#[derive(PartialEq)]
enum Method {
    /// Count as the keys come, and then look through the table.
    Scan,
    /// Keep the keys, which are fewer than the cells, and look up only those.
    Revisit,
    /// Sort the keys, since the table would be too large.
    Sort,
}

/// A cell's key is `index << shift | level`. Level 0 is not counted.
pub struct Tally {
    shift: u32,
    bins: usize,
    cells: usize,
    method: Method,
    table: Vec<u32>,
    keys: Vec<u32>,
    filled: usize,
}

impl Tally {
    /// For levels up to `bins`, indices below `indices`, and about `expected` keys.
    pub fn new(bins: usize, indices: usize, expected: usize) -> Self {
        let shift = (bins + 1).next_power_of_two().trailing_zeros();
        let cells = indices << shift;
        let method = match cells {
            _ if cells <= 4 * expected => Method::Scan,
            ..=MOST_CELLS => Method::Revisit,
            _ => Method::Sort,
        };
        let (mut table, mut keys) = SPARE.take();
        if method != Method::Sort && table.len() < cells {
            table = vec![0; cells];
        }
        keys.resize(KEYS_AT_ONCE, 0);
        Self { shift, bins, cells, method, table, keys, filled: 0 }
    }

    #[inline(always)]
    pub fn add(&mut self, index: u32, level: u16) {
        self.keys[self.filled] = index << self.shift | u32::from(level);
        self.advance(1);
    }

    /// Counts the first `length` lanes.
    #[inline(always)]
    pub fn add_lanes<S: Simd>(&mut self, indices: u32x16<S>, levels: u16x16<S>, length: usize) {
        let keys = (indices << self.shift) | widened(levels);
        keys.store_slice(&mut self.keys[self.filled..][..LANES]);
        self.advance(length);
    }

    #[inline(always)]
    fn advance(&mut self, keys: usize) {
        self.filled += keys;
        if self.filled + LANES > self.keys.len() {
            self.make_room();
        }
    }

    #[inline(never)]
    fn make_room(&mut self) {
        if self.method == Method::Scan {
            self.count();
            self.filled = 0;
        } else {
            self.keys.resize(2 * self.keys.len(), 0);
        }
    }

    fn count(&mut self) {
        let (groups, rest) = self.keys[..self.filled].as_chunks::<8>();
        let table = &mut self.table[..];
        for group in groups {
            group.iter().for_each(|&key| table[key as usize] += 1);
        }
        rest.iter().for_each(|&key| table[key as usize] += 1);
    }

    pub fn entries(mut self) -> Vec<Entry> {
        let shift = self.shift;
        let entry =
            |key: u32, count| Entry { level: key % (1 << shift), index: key >> shift, count };
        let mut entries = Vec::new();
        match self.method {
            Method::Scan => {
                self.count();
                for (index, row) in (0..).zip(self.table[..self.cells].chunks_mut(1 << shift)) {
                    let row = &mut row[..=self.bins];
                    if row.iter().fold(0, |any, count| any | count) > 0 {
                        let cells = (0..).zip(&*row).skip(1).filter(|&(_, &count)| count > 0);
                        entries.extend(cells.map(|(level, &count)| Entry { level, index, count }));
                        row.fill(0);
                    }
                }
            }
            Method::Revisit => {
                self.count();
                entries.resize(self.filled, entry(0, 0));
                let mut found = 0;
                for &key in &self.keys[..self.filled] {
                    let next = entry(key, std::mem::take(&mut self.table[key as usize]));
                    entries[found] = next;
                    found += usize::from((next.count > 0) & (next.level > 0));
                }
                entries.truncate(found);
            }
            Method::Sort => {
                let keys = &mut self.keys[..self.filled];
                keys.sort_unstable();
                let runs = keys.chunk_by(u32::eq).map(|run| entry(run[0], run.len() as u32));
                entries.extend(runs.filter(|entry| entry.level > 0));
            }
        }
        if self.table.len().max(self.keys.capacity()) <= MOST_CELLS {
            SPARE.set((self.table, self.keys));
        }
        entries
    }
}
