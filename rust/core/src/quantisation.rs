//! Deep values to levels: a linear body between two compressed tails. Python learns the curves.

/// Added before rounding down. With a half, evenly spaced counts would fall on ties, which their
/// unit would then decide.
const TIE: f64 = 0.4937;

/// A rising polyline from (0, 0), level beyond its end.
pub struct Tail {
    /// From the body, in its widths.
    pub distances: Vec<f64>,
    pub levels: Vec<f64>,
    /// The distance up to which the training images had structures.
    pub covers: f64,
}

impl Tail {
    fn room(&self) -> f64 {
        self.levels[self.levels.len() - 1]
    }

    fn at(&self, distance: f64) -> f64 {
        let (xs, ys) = (&self.distances, &self.levels);
        match xs.partition_point(|&knot| knot <= distance) {
            0 => ys[0],
            end if end == xs.len() => self.room(),
            end => {
                let slope = (ys[end] - ys[end - 1]) / (xs[end] - xs[end - 1]);
                slope * (distance - xs[end - 1]) + ys[end - 1]
            }
        }
    }
}

pub struct Curve {
    pub low: f64,
    pub high: f64,
    pub below: Tail,
    pub above: Tail,
}

/// Fills `levels` from one image's `values`, whose bands are interleaved and have a curve each.
/// Returns how many lie outside all that was learned from.
pub fn quantise(values: &[f64], curves: &[Curve], levels: &mut [u8]) -> usize {
    let mut outside = 0;
    let block = curves.len() * 1024;
    for (values, levels) in values.chunks(block).zip(levels.chunks_mut(block)) {
        for (band, Curve { low, high, below, above }) in curves.iter().enumerate() {
            let (first, last) = (below.room(), 255.0 - above.room());
            for at in (band..values.len()).step_by(curves.len()) {
                let position = (values[at] - low) / (high - low);
                let body = |position: f64| position * (last - first) + (first + TIE);
                levels[at] = if position < 0.0 {
                    outside += usize::from(position < -below.covers);
                    body(0.0) - below.at(-position)
                } else if position > 1.0 {
                    outside += usize::from(position > 1.0 + above.covers);
                    body(1.0) + above.at(position - 1.0)
                } else {
                    body(position)
                } as u8;
            }
        }
    }
    outside
}
