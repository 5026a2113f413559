//! The codes of one vertex, from the levels of its pixel and its ring.
//!
//! These are inlined into loops over a plane, and written without branches so that those loops
//! become vector code. A level is at most 2,135, so no sum here leaves an `i16`.

/// The levels on a ring, in order round it, starting on an axis.
pub type Ring = [i16; 8];

pub const BRIGHTNESS_BINS: usize = 16;
pub const TINT_BINS: usize = 255;
pub const DEGREE_BINS: usize = 9;

/// The bins of a scale's histograms: degrees, strength, relief and direction.
pub const SCALE_BINS: [usize; 4] = [45, STRENGTH_BOUNDS.len() + 1, 15, 81];

/// Layers are linked where their ratio passes about 1.12 and 1.26.
pub const COLOR_THRESHOLDS: [i16; 2] = [60, 120];

/// ⌊32 × 1.5ᵏ⌋.
const STRENGTH_BOUNDS: [i16; 11] = [32, 48, 72, 108, 162, 243, 364, 546, 820, 1230, 1845];

/// A pixel stands out from its surround by more than about 4%.
const RELIEF_THRESHOLD: i16 = 20;

/// How many of the bounds lie below a value.
#[inline(always)]
pub fn rank<const N: usize>(value: i16, bounds: [i16; N]) -> i16 {
    let mut rank = 0;
    for bound in bounds {
        rank += i16::from(bound < value);
    }
    rank
}

/// The numbers of a ring's levels that lie more than `threshold` above and below the centre.
#[inline(always)]
pub fn degrees(centre: i16, ring: Ring, threshold: i16) -> (i16, i16) {
    let (high, low) = (centre + threshold, centre - threshold);
    let (mut above, mut below) = (0, 0);
    for level in ring {
        above += i16::from(level > high);
        below += i16::from(level < low);
    }
    (above, below)
}

#[inline(always)]
pub fn tint(level: i16, brightness: i16) -> u8 {
    (((level - brightness) >> 3) + 160).clamp(0, TINT_BINS as i16 - 1) as u8
}

/// The codes of one scale, in the order of [`SCALE_BINS`]. `surround` is the centre after one
/// more pass of smoothing.
#[inline(always)]
pub fn scale_codes(centre: i16, ring: Ring, surround: i16) -> [u8; 4] {
    let mut strength = 0;
    for level in ring {
        strength += (level - centre).abs();
    }
    let (outward, inward) = degrees(centre, ring, (strength >> 4) + 2);
    // The 45 pairs whose sum is at most 8, by out-degree and then in-degree.
    let pair = ((outward * (19 - outward)) >> 1) + inward;

    let (brighter, darker) = degrees(centre, ring, 0);
    let balance = rank(brighter - darker, [-5, -1, 0, 4]);
    let relief = 3 * balance + side(centre - surround, RELIEF_THRESHOLD);

    let mut direction = 0;
    for axis in 0..4 {
        direction = 3 * direction + side(ring[axis] - ring[axis + 4], strength >> 3);
    }
    [pair as u8, rank(strength, STRENGTH_BOUNDS) as u8, relief as u8, direction as u8]
}

/// 0 below −`threshold`, 2 above `threshold`, else 1.
#[inline(always)]
fn side(difference: i16, threshold: i16) -> i16 {
    1 + i16::from(difference > threshold) - i16::from(difference < -threshold)
}
