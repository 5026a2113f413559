//! How many unmasked pixels of a one-layer image have each level.

use crate::{Context, Image, Result};

const PIXELS_PER_JOB: usize = 1 << 18;

pub fn count(image: Image, context: &Context) -> Result<[u64; 256]> {
    // Neighbours often share a level; tables of their own keep them from waiting for each other.
    const TABLES: usize = 4;
    let jobs = image.pixels.len().div_ceil(PIXELS_PER_JOB);
    let parts = context.accumulate(
        jobs,
        || [[0u32; 256]; TABLES],
        |tables, job| {
            let range = job * PIXELS_PER_JOB..image.pixels.len().min((job + 1) * PIXELS_PER_JOB);
            let pixels = &image.pixels[range.clone()];
            if let Some(valid) = image.valid {
                for (index, (&level, &kept)) in pixels.iter().zip(&valid[range]).enumerate() {
                    tables[index % TABLES][usize::from(level)] += u32::from(kept);
                }
                return Ok(());
            }
            let (groups, rest) = pixels.as_chunks::<TABLES>();
            for group in groups {
                tables
                    .iter_mut()
                    .zip(group)
                    .for_each(|(table, &level)| table[usize::from(level)] += 1);
            }
            rest.iter().for_each(|&level| tables[0][usize::from(level)] += 1);
            Ok(())
        },
    )?;
    let mut counts = [0; 256];
    for table in parts.as_flattened() {
        counts.iter_mut().zip(table).for_each(|(sum, &count)| *sum += u64::from(count));
    }
    Ok(counts)
}
