//! The weighted distance, between all pairs of rows. It is summed term by term, not expanded into
//! matrix products, so that equal rows are exactly 0 apart and no distance is negative.

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use super::{FEATURES, LABELS};
use crate::{Context, Result};

/// The rows of the second table that are compared at once, a lane each.
const LANES: usize = 16;
/// The rows of the first table that share one transposition of the second.
const ROWS_A_JOB: usize = 128;
const BLOCKS_A_CHECK: usize = 1024;

/// Fills `out`, by rows of `first`. A row holds the features of `layers` layers, whose distances
/// are added up.
pub fn distances(
    first: &[f64],
    second: &[f64],
    layers: usize,
    context: &Context,
    out: &mut [f64],
) -> Result<()> {
    let columns = layers * FEATURES;
    if out.is_empty() || columns == 0 {
        return Ok(());
    }
    let others = second.len() / columns;
    let jobs = first.chunks(ROWS_A_JOB * columns).zip(out.chunks_mut(ROWS_A_JOB * others));
    context.map(jobs.collect(), |(rows, out)| {
        let mut block = vec![[0.0; LANES]; columns];
        for (index, part) in second.chunks(LANES * columns).enumerate() {
            if index % BLOCKS_A_CHECK == 0 {
                context.check()?;
            }
            for (lane, row) in part.chunks_exact(columns).enumerate() {
                block.iter_mut().zip(row).for_each(|(lanes, &value)| lanes[lane] = value);
            }
            let out = &mut out[index * LANES..];
            let filled = part.len() / columns;
            dispatch!(context.simd, simd => to_block(simd, rows, &block, filled, others, out));
        }
        Ok(())
    })?;
    Ok(())
}

#[simd]
fn to_block<S: Simd>(
    _: S,
    rows: &[f64],
    block: &[[f64; LANES]],
    filled: usize,
    stride: usize,
    out: &mut [f64],
) {
    for (row, out) in rows.chunks_exact(block.len()).zip(out.chunks_mut(stride)) {
        let mut total = [0.0; LANES];
        for (a, b) in row.as_chunks::<FEATURES>().0.iter().zip(block.as_chunks::<FEATURES>().0) {
            for label in 0..LABELS {
                let mut squares = [0.0; LANES];
                for term in 0..=LABELS {
                    let column =
                        if term < LABELS { (2 + label) * LABELS + term } else { LABELS + label };
                    for lane in 0..LANES {
                        let difference = a[column] - b[column][lane];
                        squares[lane] += difference * difference;
                    }
                }
                for lane in 0..LANES {
                    total[lane] += 0.5 * (a[label] + b[label][lane]) * squares[lane];
                }
            }
        }
        match out.first_chunk_mut() {
            Some(whole) if filled == LANES => *whole = total,
            _ => out[..filled].copy_from_slice(&total[..filled]),
        }
    }
}
