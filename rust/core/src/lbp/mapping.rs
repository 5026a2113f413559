//! From a pixel's code to its bin.

use std::str::FromStr;

use fearless_simd::Simd;
use fearless_simd_macros::simd;

use crate::{Error, Result};

/// A code is uniform if, round the circle, it changes between 0 and 1 at most twice.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mapping {
    /// The code itself.
    Plain,
    /// A bin for each uniform code, by its ones and then its rotation, and one for the rest.
    Uniform,
    /// A uniform code's number of ones, and one bin for the rest.
    RotationInvariant,
}

impl FromStr for Mapping {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name {
            "plain" => Ok(Self::Plain),
            "u2" => Ok(Self::Uniform),
            "riu2" => Ok(Self::RotationInvariant),
            _ => Err(Error::Invalid(format!("unknown mapping {name:?}"))),
        }
    }
}

impl Mapping {
    pub fn most_points(self) -> usize {
        if self == Self::Plain { 16 } else { 32 }
    }

    pub fn bins(self, points: usize) -> usize {
        match self {
            Self::Plain => 1 << points,
            Self::Uniform => points * (points - 1) + 3,
            Self::RotationInvariant => points + 2,
        }
    }
}

/// Replaces each code by its bin.
#[simd]
pub fn relabel<S: Simd>(_: S, mapping: Mapping, points: u32, codes: &mut [u32]) {
    let rest = mapping.bins(points as usize) as u32 - 1;
    // The bits at which a run of ones begins: a uniform code has at most one.
    let starts = |code: u32| code & !(code << 1 | code >> (points - 1));
    let uniform = |code: u32| starts(code) & starts(code).wrapping_sub(1) == 0;
    match mapping {
        Mapping::Plain => {}
        Mapping::RotationInvariant => {
            for code in codes {
                *code = if uniform(*code) { code.count_ones() } else { rest };
            }
        }
        Mapping::Uniform => {
            for code in codes {
                let start = (starts(*code).saturating_sub(1)).count_ones();
                let rotation = if start == 0 { 0 } else { points - start };
                let bin = (code.count_ones() * points + rotation + 1).saturating_sub(points);
                *code = if uniform(*code) { bin } else { rest };
            }
        }
    }
}
