//! The offsets at which a network's vertex has neighbours.

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Offset {
    pub dy: isize,
    pub dx: isize,
}

impl Offset {
    pub fn squared_length(self) -> usize {
        (self.dy * self.dy + self.dx * self.dx) as usize
    }

    /// Whether it leads to a pixel that is later in raster order.
    pub fn is_forward(self) -> bool {
        (self.dy, self.dx) > (0, 0)
    }
}

/// The offsets no longer than `radius`, the centre among them, in raster order.
pub fn disc(radius: f64) -> Vec<Offset> {
    let reach = radius as isize;
    let square = (-reach..=reach).flat_map(|dy| (-reach..=reach).map(move |dx| Offset { dy, dx }));
    square.filter(|offset| (offset.squared_length() as f64).sqrt() <= radius).collect()
}
