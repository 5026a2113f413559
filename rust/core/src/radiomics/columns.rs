//! Which features a row holds, in which order, and what IBSI calls them.

use std::str::FromStr;

use super::{cooccurrence, emphasis, neighbourhood, statistics};
use crate::{Error, Result};

/// In the order of the columns.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Family {
    Statistics,
    Histogram,
    Cooccurrence,
    RunLength,
    SizeZone,
    DistanceZone,
    GreyTone,
    Dependence,
}

const PREFIXES: [(Family, &str); 8] = [
    (Family::Statistics, "stat"),
    (Family::Histogram, "ih"),
    (Family::Cooccurrence, "cm"),
    (Family::RunLength, "rlm"),
    (Family::SizeZone, "szm"),
    (Family::DistanceZone, "dzm"),
    (Family::GreyTone, "ngt"),
    (Family::Dependence, "ngl"),
];

impl FromStr for Family {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        let found = PREFIXES.iter().find(|(_, prefix)| *prefix == name).map(|pair| pair.0);
        found.ok_or_else(|| Error::Invalid(format!("unknown family {name:?}")))
    }
}

impl Family {
    pub(super) fn tags(self) -> &'static [&'static str] {
        match self {
            Self::Statistics => &statistics::VALUE_TAGS,
            Self::Histogram => &statistics::HISTOGRAM_TAGS,
            Self::Cooccurrence => &cooccurrence::TAGS,
            Self::RunLength => &emphasis::RUN_TAGS,
            Self::SizeZone => &emphasis::SIZE_TAGS,
            Self::DistanceZone => &emphasis::DISTANCE_TAGS,
            Self::GreyTone => &neighbourhood::GREY_TONE_TAGS,
            Self::Dependence => &emphasis::DEPENDENCE_TAGS,
        }
    }

    /// Whether it has a matrix for each direction.
    pub(super) fn is_directional(self) -> bool {
        matches!(self, Self::Cooccurrence | Self::RunLength)
    }

    fn is_texture(self) -> bool {
        self > Self::Histogram
    }
}

/// Which voxels are neighbours, and which share a matrix.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// 2-D: matrices for each slice, whose features are averaged.
    Slices,
    /// 2.5-D: neighbours within a slice, and matrices for all slices together.
    MergedSlices,
    /// 3-D: 26 neighbours.
    Volume,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Aggregation {
    pub scope: Scope,
    /// Whether the directions' matrices are added up. If not, their features are averaged.
    pub merged: bool,
}

const SCOPES: [(Scope, &str); 3] =
    [(Scope::Slices, "2D"), (Scope::MergedSlices, "2_5D"), (Scope::Volume, "3D")];

impl FromStr for Aggregation {
    type Err = Error;

    /// From the end of a tag, such as `2_5D_comb`.
    fn from_str(name: &str) -> Result<Self> {
        let unknown = || Error::Invalid(format!("unknown aggregation {name:?}"));
        let (scope, way) = name.rsplit_once('_').ok_or_else(unknown)?;
        let scope = SCOPES.iter().find(|(_, tag)| *tag == scope).ok_or_else(unknown)?.0;
        match way {
            "avg" | "comb" => Ok(Self { scope, merged: way == "comb" }),
            _ => Err(unknown()),
        }
    }
}

/// The columns of one family under one aggregation.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Group {
    pub family: Family,
    pub aggregation: Aggregation,
}

impl Group {
    pub fn names(&self) -> impl Iterator<Item = String> {
        let Self { family, aggregation: Aggregation { scope, merged } } = *self;
        let (prefix, scope) = (PREFIXES[family as usize].1, SCOPES[scope as usize].1);
        let suffix = match (family.is_texture(), family.is_directional(), merged) {
            (false, _, _) => String::new(),
            (_, false, _) => format!("_{scope}"),
            (_, _, false) => format!("_{scope}_avg"),
            (_, _, true) => format!("_{scope}_comb"),
        };
        family.tags().iter().map(move |tag| format!("{prefix}_{tag}{suffix}"))
    }
}

/// The distinct groups, in IBSI's order. A family ignores what does not apply to it.
pub fn groups(families: &[Family], aggregations: &[Aggregation]) -> Vec<Group> {
    let mut groups = Vec::new();
    for &family in families {
        for &Aggregation { scope, merged } in aggregations {
            let scope = if family.is_texture() { scope } else { Scope::Slices };
            let merged = merged && family.is_directional();
            groups.push(Group { family, aggregation: Aggregation { scope, merged } });
        }
    }
    groups.sort();
    groups.dedup();
    groups
}
