//! Each voxel's number of steps, along the axes, to the nearest one outside the region.

use fearless_simd::{Level, Simd, dispatch};
use fearless_simd_macros::simd;

use super::Region;
use super::grid::Grid;

/// Laid out as the grid's levels. It is measured in the region as given: the holes that
/// re-segmentation makes are not outside.
pub fn distances(region: Region, grid: &Grid, volumetric: bool, simd: Level) -> Vec<u16> {
    dispatch!(simd, simd => transform(simd, region, grid, volumetric))
}

#[simd]
fn transform<S: Simd>(_: S, region: Region, grid: &Grid, volumetric: bool) -> Vec<u16> {
    let width = region.shape[2];
    let mut line = vec![0u16; grid.levels.len()];
    for (row, values) in region.values.chunks_exact(width).enumerate() {
        let steps = &mut line[grid.start_of(row)..][..width];
        for ((step, value), column) in steps.iter_mut().zip(values).zip(0..width as u16) {
            *step = if value.is_finite() { (column + 1).min(width as u16 - column) } else { 0 };
        }
        if let Some(mask) = region.mask {
            for (step, &inside) in steps.iter_mut().zip(&mask[row * width..]) {
                *step *= u16::from(inside);
            }
        }
        if steps.iter().fold(false, |any, &step| any | (step == 0)) {
            sweep_row(steps.iter_mut());
            sweep_row(steps.iter_mut().rev());
        }
    }
    for &stride in &[grid.row, grid.plane][..1 + usize::from(volumetric)] {
        // A row is no longer than either stride, so it depends only on finished ones.
        let starts = (0..region.shape[0] * region.shape[1]).map(|row| grid.start_of(row));
        for start in starts.clone() {
            let (before, steps) = line.split_at_mut(start);
            step_from(&before[start - stride..], &mut steps[..width]);
        }
        for start in starts.rev() {
            let (steps, after) = line.split_at_mut(start + stride);
            step_from(after, &mut steps[start..][..width]);
        }
    }
    line
}

#[inline(always)]
fn sweep_row<'a>(steps: impl Iterator<Item = &'a mut u16>) {
    let mut last = 0;
    for step in steps {
        last = (last + 1).min(u32::from(*step));
        *step = last as u16;
    }
}

#[inline(always)]
fn step_from(neighbours: &[u16], steps: &mut [u16]) {
    steps.iter_mut().zip(neighbours).for_each(|(step, &other)| *step = (*step).min(other + 1));
}
