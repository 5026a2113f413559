//! Borrows Python's `Stack` as the core's images.

use numpy::ndarray::Dimension;
use numpy::prelude::*;
use numpy::{Element, PyReadonlyArray, PyReadonlyArray3, PyReadonlyArray4};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::Image;

/// Prepared images of one size.
#[derive(FromPyObject)]
pub struct Stack<'py> {
    pixels: PyReadonlyArray4<'py, u8>,
    valid: Option<PyReadonlyArray3<'py, bool>>,
}

impl Stack<'_> {
    pub fn images(&self) -> PyResult<Vec<Image<'_>>> {
        let (count, height, width, layers) = self.pixels.as_array().dim();
        let fits = self.valid.as_ref().is_none_or(|valid| valid.shape() == [count, height, width]);
        if !fits || self.pixels.is_empty() {
            return Err(PyValueError::new_err("a stack needs pixels, and a mask of their size"));
        }
        let pixels = c_order(&self.pixels)?;
        let valid = self.valid.as_ref().map(c_order).transpose()?;
        let area = height * width;
        let image = |index: usize| Image {
            height,
            width,
            layers,
            pixels: &pixels[index * area * layers..][..area * layers],
            valid: valid.map(|valid| &valid[index * area..][..area]),
        };
        Ok((0..count).map(image).collect())
    }
}

/// The images of several stacks, in order.
pub fn images<'a>(stacks: &'a [Stack]) -> PyResult<Vec<Image<'a>>> {
    Ok(stacks.iter().map(Stack::images).collect::<PyResult<Vec<_>>>()?.concat())
}

/// `as_slice` alone would accept Fortran order too, and so transpose the image.
pub fn c_order<'a, T: Element, D: Dimension>(
    array: &'a PyReadonlyArray<T, D>,
) -> PyResult<&'a [T]> {
    if !array.is_c_contiguous() {
        return Err(PyValueError::new_err("the array must be C-contiguous"));
    }
    Ok(array.as_slice()?)
}
