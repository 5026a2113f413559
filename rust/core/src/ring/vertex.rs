//! The codes of a vector of vertices, from the levels of their pixels and their rings.
//!
//! A level is at most 2,135, so no sum here leaves an `i16`.

use fearless_simd::prelude::*;

/// The levels on a ring, in order round it, starting on an axis.
pub type Ring<S> = [<S as Simd>::i16s; 8];

pub const BRIGHTNESS_BINS: usize = 16;
pub const TINT_BINS: usize = 255;
pub const DEGREE_BINS: usize = 9;

/// The bins of a scale's histograms: degrees, strength, relief and direction.
pub const SCALE_BINS: [usize; 4] = [45, STRENGTH_BOUNDS.len() + 1, 15, 81];

/// ⌊32 × 1.5ᵏ⌋.
const STRENGTH_BOUNDS: [i16; 11] = [32, 48, 72, 108, 162, 243, 364, 546, 820, 1230, 1845];

/// A pixel stands out from its surround by more than about 4%.
const RELIEF_THRESHOLD: i16 = 20;

/// How many of the bounds lie below a value.
#[inline(always)]
pub fn rank<S: Simd, const N: usize>(simd: S, value: S::i16s, bounds: [i16; N]) -> S::i16s {
    let mut rank = S::i16s::splat(simd, 0);
    for bound in bounds {
        rank -= value.simd_gt(bound).to_vector();
    }
    rank
}

/// The numbers of a ring's levels that lie more than `threshold` above and below the centre.
#[inline(always)]
pub fn degrees<S: Simd>(
    simd: S,
    centre: S::i16s,
    ring: Ring<S>,
    threshold: S::i16s,
) -> [S::i16s; 2] {
    let (high, low) = (centre + threshold, centre - threshold);
    let [mut above, mut below] = [S::i16s::splat(simd, 0); 2];
    for level in ring {
        above -= level.simd_gt(high).to_vector();
        below -= level.simd_lt(low).to_vector();
    }
    [above, below]
}

#[inline(always)]
pub fn tint<S: Simd>(level: S::i16s, brightness: S::i16s) -> S::i16s {
    (((level - brightness) >> 3) + 160).max(0).min(TINT_BINS as i16 - 1)
}

/// The codes of one scale, in the order of [`SCALE_BINS`]. `surround` is the centre after one
/// more pass of smoothing.
#[inline(always)]
pub fn scale_codes<S: Simd>(
    simd: S,
    centre: S::i16s,
    ring: Ring<S>,
    surround: S::i16s,
) -> [S::i16s; 4] {
    let zero = S::i16s::splat(simd, 0);
    let mut strength = zero;
    for level in ring {
        strength += (level - centre).abs();
    }
    let [outward, inward] = degrees(simd, centre, ring, (strength >> 4) + 2);
    // The 45 pairs whose sum is at most 8, by out-degree and then in-degree.
    let pair = ((outward * (zero + 19 - outward)) >> 1) + inward;

    let [brighter, darker] = degrees(simd, centre, ring, zero);
    let balance = rank(simd, brighter - darker, [-5, -1, 0, 4]);
    let relief = balance * 3 + side::<S>(centre - surround, zero + RELIEF_THRESHOLD);

    let mut direction = zero;
    for axis in 0..4 {
        direction = direction * 3 + side::<S>(ring[axis] - ring[axis + 4], strength >> 3);
    }
    [pair, rank(simd, strength, STRENGTH_BOUNDS), relief, direction]
}

/// 0 below −`threshold`, 2 above `threshold`, else 1.
#[inline(always)]
fn side<S: Simd>(difference: S::i16s, threshold: S::i16s) -> S::i16s {
    // A comparison that holds is −1.
    (difference + threshold).simd_lt(0).to_vector() - difference.simd_gt(threshold).to_vector() + 1
}
