//! The one form in which kernels see pixels.

/// A borrowed image of 8-bit levels, with at least one pixel and one layer.
#[derive(Debug, Clone, Copy)]
pub struct Image<'a> {
    pub height: usize,
    pub width: usize,
    pub layers: usize,
    /// Indexed by `(y * width + x) * layers + layer`.
    pub pixels: &'a [u8],
    /// Indexed by `y * width + x`: false where the pixel is left out. `None` keeps them all.
    pub valid: Option<&'a [bool]>,
}

impl<'a> Image<'a> {
    #[inline(always)]
    pub fn at(&self, y: usize, x: usize, layer: usize) -> u8 {
        self.pixels[(y * self.width + x) * self.layers + layer]
    }

    /// Whether a position is inside the image and not masked.
    #[inline(always)]
    pub fn has(&self, y: isize, x: isize) -> bool {
        (y as usize) < self.height
            && (x as usize) < self.width
            && self.valid.is_none_or(|valid| valid[y as usize * self.width + x as usize])
    }

    /// A row's pixels, layers interleaved.
    #[inline(always)]
    pub fn row(&self, y: usize) -> &'a [u8] {
        &self.pixels[y * self.width * self.layers..][..self.width * self.layers]
    }

    /// A row of the mask.
    #[inline(always)]
    pub fn valid_row(&self, y: usize) -> Option<&'a [bool]> {
        self.valid.map(|valid| &valid[y * self.width..][..self.width])
    }
}
