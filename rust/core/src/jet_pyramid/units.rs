//! Rectified sums of three standardised channels: a soft histogram of how channels go together.

use fearless_simd::{f32x8, prelude::*};

use super::level::{CHANNELS, Level};

pub const UNITS: usize = 192;

/// The inputs are the channels, then brightness, contrast and the two hues, each less its mean.
pub const INPUTS: usize = CHANNELS + 4;

/// The first half of the units draws from every channel. The second draws from these inputs.
const REGIONAL: [usize; 9] = [20, 21, 22, 23, 2, 3, 7, 9, 16];

/// The usual mean and deviation of each channel. Brightness and contrast use the level's own.
pub const USUAL: [(f32, f32); CHANNELS] = [
    (0.0, 0.23),
    (0.0, 0.6),
    (0.49, 0.24),
    (0.0, 0.49),
    (0.41, 0.28),
    (0.45, 0.23),
    (0.0, 0.37),
    (0.2, 0.15),
    (0.32, 0.18),
    (0.0, 0.3),
    (0.25, 0.17),
    (0.27, 0.14),
    (0.0, 0.23),
    (0.14, 0.17),
    (0.07, 0.12),
    (0.07, 0.13),
    (0.12, 0.1),
    (0.9, 0.25),
    (0.0, 0.45),
    (0.03, 0.1),
];

/// Vectors of samples that go through all the units together, so that they stay in cache.
const RUN: usize = 16;

pub struct Unit {
    /// Places among the inputs; from `INPUTS` on, among their negatives.
    pub terms: [usize; 3],
    pub threshold: f32,
}

/// The units are arbitrary but fixed: a linear congruential generator (Knuth's MMIX) draws them.
pub fn drawn() -> Vec<Unit> {
    let mut state = 1u64;
    let mut below = |limit: usize| {
        state = state.wrapping_mul(6364136223846793005).wrapping_add(1442695040888963407);
        (state >> 33) as usize % limit
    };
    let units = (0..UNITS).map(|unit| {
        let is_local = unit < UNITS / 2;
        let mut left: Vec<usize> = if is_local { (0..CHANNELS).collect() } else { REGIONAL.into() };
        let terms = [(); 3].map(|()| left.remove(below(left.len())) + INPUTS * below(2));
        Unit { terms, threshold: below(21) as f32 / 8.0 - if is_local { 0.5 } else { 0.0 } }
    });
    units.collect()
}

/// Each unit's mean over a level's samples of max(0, the sum of its terms − its threshold).
#[inline(always)]
pub fn responses<S: Simd>(units: &[Unit], level: &Level<S>) -> Vec<f32> {
    let (samples, channels) = (&level.samples, &level.channels);
    let mut inputs = Vec::with_capacity(INPUTS);
    for (channel, usual) in channels.iter().zip(USUAL) {
        inputs.push((channel, usual));
    }
    for place in 0..2 {
        let (mean, deviation) = samples.moments(&channels[place]);
        inputs[place].1 = (mean, deviation + USUAL[place].1 / 16.0);
        inputs.push((&channels[place], (mean, USUAL[place].1)));
    }
    for hue in &level.hues {
        inputs.push((hue, (samples.moments(hue).0, 1.0)));
    }

    let zero = f32x8::splat(samples.simd, 0.0);
    let mut sums = vec![zero; units.len()];
    let mut run = [[zero; RUN]; 2 * INPUTS];
    let vectors = channels[0].len();
    for first in (0..vectors).step_by(RUN) {
        let count = RUN.min(vectors - first);
        for (place, (column, (centre, deviation))) in inputs.iter().enumerate() {
            for (i, &value) in column[first..][..count].iter().enumerate() {
                run[place][i] = (value - *centre) * (1.0 / deviation);
                run[place + INPUTS][i] = -run[place][i];
            }
        }
        if first + RUN >= vectors {
            // Lanes without a sample get a value that passes no threshold.
            for i in count - 1..RUN {
                let absent = (samples.counted(first + i) - 1.0) * 1e6;
                for input in &mut run {
                    input[i] += absent;
                }
            }
        }
        for (unit, sum) in units.iter().zip(&mut sums) {
            let (a, b, c) = (&run[unit.terms[0]], &run[unit.terms[1]], &run[unit.terms[2]]);
            let mut parts = [zero; 4];
            for i in 0..RUN {
                parts[i % 4] += (a[i] + b[i] + c[i] - unit.threshold).max(zero);
            }
            *sum += (parts[0] + parts[1]) + (parts[2] + parts[3]);
        }
    }
    sums.iter().map(|sum| sum.as_slice().iter().sum::<f32>() / samples.count as f32).collect()
}
