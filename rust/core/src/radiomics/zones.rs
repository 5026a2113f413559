//! Zones: connected voxels of one level, found by union-find in one pass.
//!
//! A voxel takes the label of an earlier neighbour of its level. Two such neighbours that touch
//! are joined already, so only those that do not touch cost a union.

use std::sync::LazyLock;

use fearless_simd::{dispatch, prelude::*, u16x16};
use fearless_simd_macros::simd;

use super::grid::{Block, DIRECTIONS, LANES, lanes};
use super::tally::{Entry, Tally, merged};
use crate::{Context, Result};

/// Larger zones are few, and are sorted instead of tallied.
const LARGEST_TALLIED: u32 = 32;
const CHUNKS_AT_ONCE: usize = 32;

/// For each set of earlier neighbours, as bits, one from each group of those that touch.
static REPRESENTATIVES: LazyLock<[u16; 1 << 13]> = LazyLock::new(|| {
    let touching = DIRECTIONS.map(|one| {
        let touches = |other: &[isize; 3]| (0..3).all(|axis| one[axis].abs_diff(other[axis]) < 2);
        (0..).zip(&DIRECTIONS).map(|(bit, other)| usize::from(touches(other)) << bit).sum::<usize>()
    });
    let mut table = [0; 1 << 13];
    for set in 1..table.len() {
        let first = 1 << set.trailing_zeros();
        let (mut left, mut reached) = (set ^ first, first);
        while reached != 0 {
            let more = left & touching[reached.trailing_zeros() as usize];
            (left, reached) = (left ^ more, reached & (reached - 1) | more);
        }
        table[set] = first as u16 | table[left];
    }
    table
});

#[derive(Clone, Copy)]
struct Zone {
    /// An earlier label of the same zone, or its own.
    parent: u32,
    size: u32,
    level: u16,
    distance: u16,
}

pub struct Zones {
    zones: Vec<Zone>,
    bins: usize,
}

impl Zones {
    /// `distances` is laid out as the grid.
    pub fn find(
        block: &Block,
        offsets: &[usize],
        distances: &[u16],
        context: &Context,
    ) -> Result<Self> {
        let mut zones =
            dispatch!(context.simd, simd => label(simd, block, offsets, distances, context))?;
        for label in (0..zones.len()).rev() {
            let Zone { parent, size, distance, .. } = zones[label];
            let joined = parent as usize != label;
            let parent = &mut zones[parent as usize];
            parent.size += size * u32::from(joined);
            parent.distance = parent.distance.min(distance);
            // Tallies pass over level 0.
            zones[label].level *= u16::from(!joined);
        }
        Ok(Self { zones, bins: block.grid.bins })
    }

    pub fn by_size(&self) -> Vec<Entry> {
        let mut tally = Tally::new(self.bins, LARGEST_TALLIED as usize + 1, self.zones.len());
        let mut large = Vec::new();
        for &Zone { level, size, .. } in &self.zones {
            if size <= LARGEST_TALLIED {
                tally.add(size, level);
            } else if level > 0 {
                large.push(Entry { level: level.into(), index: size, count: 1 });
            }
        }
        [tally.entries(), merged(large)].concat()
    }

    pub fn by_distance(&self) -> Vec<Entry> {
        let furthest = self.zones.iter().map(|zone| zone.distance).max().unwrap_or(0);
        let mut tally = Tally::new(self.bins, usize::from(furthest) + 1, self.zones.len());
        for &Zone { level, distance, .. } in &self.zones {
            tally.add(distance.into(), level);
        }
        tally.entries()
    }
}

#[simd]
fn label<S: Simd>(
    simd: S,
    block: &Block,
    offsets: &[usize],
    distances: &[u16],
    context: &Context,
) -> Result<Vec<Zone>> {
    let extent = block.extent(offsets[offsets.len() - 1]);
    let (levels, distances) = (&block.grid.levels[extent.clone()], &distances[extent.clone()]);
    let representatives = &*REPRESENTATIVES;
    // With no neighbour the lowest bit is number 16, which leads to the voxel's own new label.
    let mut back = [0; 17];
    back[..offsets.len()].copy_from_slice(offsets);
    let mut labels = vec![0u32; levels.len()];
    let (mut zones, mut next) = (Vec::new(), 0u32);
    let mut unions = [(0, 0u16); CHUNKS_AT_ONCE * LANES];
    for (batch, chunks) in block.chunks.chunks(CHUNKS_AT_ONCE).enumerate() {
        if batch % 4096 == 4095 {
            context.check()?;
        }
        let room = next + chunks.iter().map(|chunk| chunk.length as u32).sum::<u32>();
        let fresh = |parent| Zone { parent, size: 0, level: 0, distance: u16::MAX };
        zones.extend((zones.len() as u32..room).map(fresh));
        let mut waiting = 0;
        for chunk in chunks {
            let start = chunk.start - extent.start;
            let (here, zero) = (lanes(simd, levels, start), u16x16::splat(simd, 0));
            let mut equal = zero;
            for offset in offsets.iter().rev() {
                let same = here.simd_eq(lanes(simd, levels, start - offset));
                equal = equal + equal + same.select(zero + 1, zero);
            }
            let equal = here.simd_eq(zero).select(zero, equal).to_array();
            let (here, steps) = (&levels[start..][..LANES], &distances[start..][..LANES]);
            for lane in 0..chunk.length.min(LANES) {
                let (place, links) =
                    (start + lane, representatives[usize::from(equal[lane]) % 8192]);
                let linked = labels[place - back[links.trailing_zeros() as usize]];
                let label = std::hint::select_unpredictable(links == 0, next, linked);
                labels[place] = label;
                next += u32::from(links == 0);
                let zone = &mut zones[label as usize];
                zone.size += 1;
                zone.level = here[lane];
                zone.distance = zone.distance.min(steps[lane]);
                let others = links & links.wrapping_sub(1);
                unions[waiting % unions.len()] = (place, others);
                waiting += usize::from(others != 0);
            }
        }
        for &(place, mut others) in &unions[..waiting] {
            while others != 0 {
                let other = place - back[others.trailing_zeros() as usize];
                join(&mut zones, labels[place], labels[other]);
                others &= others - 1;
            }
        }
    }
    zones.truncate(next as usize);
    Ok(zones)
}

#[inline(always)]
fn join(zones: &mut [Zone], one: u32, other: u32) {
    let (one, other) = (root(zones, one), root(zones, other));
    zones[one.max(other) as usize].parent = one.min(other);
}

/// Halves the path as it goes.
#[inline(always)]
fn root(zones: &mut [Zone], mut label: u32) -> u32 {
    loop {
        let grandparent = zones[zones[label as usize].parent as usize].parent;
        zones[label as usize].parent = grandparent;
        label = grandparent;
        if zones[label as usize].parent == label {
            return label;
        }
    }
}
