//! Which networks there are, and the order of their histograms.

use std::collections::HashMap;

use super::vertex::{BRIGHTNESS_BINS, DEGREE_BINS, SCALE_BINS, TINT_BINS};

/// For each of the first scales, the thresholds of its networks within a layer and between
/// layers. They were found by search; 25, 60, 120 and 180 are ratios of 1.05, 1.12, 1.26 and 1.42.
const THRESHOLDS: [[&[i16]; 2]; 4] =
    [[&[25], &[120]], [&[25], &[60, 180]], [&[25], &[]], [&[], &[0]]];

/// The layer of a vertex, and that of its ring.
pub type Pair = (usize, usize);

/// What a histogram counts.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub enum Code {
    Brightness,
    Tint,
    OutDegree(Pair),
    InDegree(Pair),
    Degrees,
    Strength,
    Relief,
    Direction,
}

impl Code {
    /// Those of the network on brightness, which every scale has.
    pub const OF_BRIGHTNESS: [Self; 4] =
        [Self::Degrees, Self::Strength, Self::Relief, Self::Direction];

    fn bins(self) -> usize {
        match self {
            Self::Brightness => BRIGHTNESS_BINS,
            Self::Tint => TINT_BINS,
            Self::OutDegree(_) | Self::InDegree(_) => DEGREE_BINS,
            Self::Degrees => SCALE_BINS[0],
            Self::Strength => SCALE_BINS[1],
            Self::Relief => SCALE_BINS[2],
            Self::Direction => SCALE_BINS[3],
        }
    }
}

/// It counts a pixel only if the square of side `2 * margin + 1` round it has no missing pixel.
#[derive(Debug, Clone, Copy)]
pub struct Histogram {
    pub code: Code,
    pub margin: usize,
    /// Where its bins start, among the counts of all histograms.
    pub start: usize,
    pub bins: usize,
    /// The histogram of a narrower scale that stands in for it if it counted no pixel.
    pub stand_in: Option<usize>,
}

pub struct Scale {
    pub radius: usize,
    /// The passes of smoothing: as many as reach no further than half the radius.
    pub passes: usize,
    /// Its networks of colour, each with its threshold.
    pub networks: Vec<(Pair, i16)>,
}

impl Scale {
    pub fn new(place: usize, radius: usize, layers: usize) -> Self {
        let within = (0..colors(layers)).map(|layer| (layer, layer));
        // The layers form a cycle, so that the pairs grow in step with them.
        let between = (0..if layers > 2 { layers } else { layers - 1 })
            .map(|layer| (layer, (layer + 1) % layers))
            .flat_map(|(a, b)| [(a, b), (b, a)]);
        let thresholds = THRESHOLDS.get(place).copied().unwrap_or_default();
        let networks = within.chain(between).flat_map(|pair| {
            thresholds[usize::from(pair.0 != pair.1)].iter().map(move |&t| (pair, t))
        });
        Self { radius, passes: (radius / 2 + 1).ilog2() as usize, networks: networks.collect() }
    }

    pub fn margin(&self) -> usize {
        self.radius + (1 << self.passes) - 1
    }

    fn codes(&self) -> Vec<Code> {
        let pairs = self.networks.iter().map(|&(pair, _)| pair);
        let color = pairs.flat_map(|pair| [Code::OutDegree(pair), Code::InDegree(pair)]);
        Code::OF_BRIGHTNESS.into_iter().chain(color).collect()
    }
}

fn colors(layers: usize) -> usize {
    if layers > 1 { layers } else { 0 }
}

/// Brightness and each layer's tint, then the histograms of each scale. Margins never fall.
pub fn histograms(scales: &[Scale], layers: usize) -> Vec<Histogram> {
    let of_pixels = [vec![Code::Brightness], vec![Code::Tint; colors(layers)]].concat();
    let of_scales = scales.iter().map(|scale| (scale.margin(), scale.codes()));
    let (mut all, mut narrower, mut start) = (Vec::new(), HashMap::new(), 0);
    for (margin, codes) in std::iter::once((0, of_pixels)).chain(of_scales) {
        let first = all.len();
        for &code in &codes {
            let (bins, stand_in) = (code.bins(), narrower.get(&code).copied());
            all.push(Histogram { code, margin, start, bins, stand_in });
            start += bins;
        }
        // Backwards, so that of a pair's thresholds the lowest remains.
        narrower.extend(codes.into_iter().zip(first..all.len()).rev());
    }
    all
}
