//! What defines the networks: their kinds, their reach, and the test that an edge must pass.

use crate::lattice::{Offset, disc};
use crate::{Error, Result};

pub const MAX_RADIUS: f64 = 32.0;
/// Of a vertex. It keeps a count of triangles within 24 bits.
pub const MAX_NEIGHBOURS: usize = 4096;
/// Layers times neighbours, which memory is in proportion to.
pub const MAX_NEIGHBOURS_A_PIXEL: usize = 150_000;

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Network {
    /// N, with every edge.
    Whole,
    /// W, with the edges within a layer.
    Within,
    /// B, with the edges between layers.
    Between,
}

impl Network {
    pub fn named(letter: char) -> Result<Self> {
        match letter {
            'N' => Ok(Self::Whole),
            'W' => Ok(Self::Within),
            'B' => Ok(Self::Between),
            _ => Err(Error::Invalid(format!("there is no network {letter}"))),
        }
    }

    /// Whether it has edges from one layer to the other.
    pub fn links(self, from: usize, to: usize) -> bool {
        self == Self::Whole || (self == Self::Within) == (from == to)
    }

    /// Within a layer, a triangle needs a diagonal.
    pub fn has_clustering(self, radius: f64) -> bool {
        self != Self::Within || radius >= std::f64::consts::SQRT_2
    }
}

#[derive(Clone, Copy)]
pub struct Row {
    /// The index of the offset that is straight above or below the centre.
    pub middle: isize,
    /// How many there are on each side of it.
    pub reach: isize,
}

/// Some networks of one radius, over a number of layers.
pub struct Neighbourhood {
    pub radius: f64,
    pub layers: usize,
    pub networks: Vec<Network>,
    /// In raster order, so the centre is in the middle and opposite offsets mirror each other.
    pub offsets: Vec<Offset>,
    /// The rows of `offsets`, from the top.
    pub rows: Vec<Row>,
}

impl Neighbourhood {
    pub fn new(radius: f64, layers: usize, networks: &[Network]) -> Result<Self> {
        if !(1.0..=MAX_RADIUS).contains(&radius) || layers == 0 {
            return Err(Error::Invalid(format!("a radius must be from 1 to {MAX_RADIUS}")));
        }
        let offsets = disc(radius);
        let row = |(middle, to): (isize, &Offset)| {
            let length = offsets.iter().filter(|other| other.dy == to.dy).count();
            Row { middle, reach: length as isize / 2 }
        };
        let rows = (0..).zip(&offsets).filter(|(_, to)| to.dx == 0).map(row).collect();
        let built = Self { radius, layers, networks: networks.to_vec(), offsets, rows };
        let (found, limit) = (built.most(), MAX_NEIGHBOURS.min(MAX_NEIGHBOURS_A_PIXEL / layers));
        if found > limit {
            return Err(Error::Invalid(format!(
                "radius {radius} over {layers} layers gives a vertex {found} neighbours, and the \
                 limit for that many layers is {limit}"
            )));
        }
        Ok(built)
    }

    /// The largest step along an axis.
    pub fn reach(&self) -> usize {
        self.radius as usize
    }

    /// How many layers a vertex has neighbours in.
    pub fn layers_reached(&self) -> usize {
        if self.networks == [Network::Within] { 1 } else { self.layers }
    }

    /// No degree is larger.
    pub fn most(&self) -> usize {
        self.offsets.len() * self.layers_reached() - 1
    }

    /// The narrowest network that has the triangles across these layers, if they are to be counted.
    pub fn home(&self, [a, b, c]: [usize; 3]) -> Option<Network> {
        let has = |net: &Network| net.links(a, b) && net.links(b, c) && net.links(c, a);
        let home = [Network::Within, Network::Between, Network::Whole].into_iter().find(has);
        home.filter(|_| self.networks.iter().any(has))
    }

    /// The pairs of layers that some network links, the lower first.
    pub fn layer_pairs(&self) -> Vec<(usize, usize)> {
        let all = (0..self.layers).flat_map(|low| (low..self.layers).map(move |high| (low, high)));
        all.filter(|&(low, high)| self.networks.iter().any(|net| net.links(low, high))).collect()
    }

    /// For each offset, the least |Δ| whose weight is above the threshold, if there is one.
    pub fn least_gaps(&self, threshold: f64) -> Vec<Option<u8>> {
        let gaps: [u8; 256] = std::array::from_fn(|gap| gap as u8);
        let least = |offset: &Offset| {
            let distance = ((offset.squared_length() as f64).sqrt() + 1.0) / (self.radius + 1.0);
            let cut = |&gap: &u8| (f64::from(gap) + 1.0) / 256.0 * distance <= threshold;
            u8::try_from(gaps.partition_point(cut)).ok()
        };
        self.offsets.iter().map(least).collect()
    }
}
