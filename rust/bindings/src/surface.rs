//! The filters of the `surface` bank.

use numpy::PyReadonlyArray2;
use numpy::prelude::*;
use pyo3::prelude::*;
use std::sync::LazyLock;
use texloom_core::dispatch;
use texloom_core::filters::Plane;
use texloom_core::filters::surface::{self, ENERGIES, LINES, Logarithm};

use crate::filters::{Planes, filled, require};
use crate::stack::{Stack, c_order};

/// The tables for one to four levels.
static LOGARITHMS: LazyLock<[Logarithm; 4]> = LazyLock::new(|| [1, 2, 3, 4].map(Logarithm::new));

#[pyfunction]
fn log_brightness<'py>(py: Python<'py>, stack: Stack) -> PyResult<Planes<'py>> {
    let image = stack.images()?[0];
    filled(py, [1, image.height, image.width], |_, out| {
        match LOGARITHMS.get(image.layers - 1) {
            Some(logarithm) => logarithm.brightness(image, out),
            None => Logarithm::new(image.layers).brightness(image, out),
        }
        Ok(())
    })
}

#[pyfunction]
fn log_layers<'py>(py: Python<'py>, stack: Stack) -> PyResult<Planes<'py>> {
    let image = stack.images()?[0];
    filled(py, [image.layers, image.height.div_ceil(2), image.width.div_ceil(2)], |_, out| {
        LOGARITHMS[3].layers(image, out);
        Ok(())
    })
}

fn borrowed<'a>(plane: &'a PyReadonlyArray2<f32>) -> PyResult<Plane<'a>> {
    require(!plane.is_empty(), "the plane is empty")?;
    Ok(Plane::new(c_order(plane)?, plane.shape()[1]))
}

#[pyfunction]
fn surface_energies<'py>(py: Python<'py>, plane: PyReadonlyArray2<f32>) -> PyResult<Planes<'py>> {
    let plane = borrowed(&plane)?;
    filled(py, [ENERGIES, plane.height.div_ceil(2), plane.width.div_ceil(2)], |context, out| {
        dispatch!(context.simd, simd => surface::energies(simd, plane, out));
        Ok(())
    })
}

#[pyfunction]
fn surface_lines<'py>(
    py: Python<'py>,
    plane: PyReadonlyArray2<f32>,
    segments: u8,
) -> PyResult<Planes<'py>> {
    require(segments % 2 == 1, "a line has an odd number of segments")?;
    let plane = borrowed(&plane)?;
    filled(py, [LINES, plane.height.div_ceil(2), plane.width.div_ceil(2)], |context, out| {
        dispatch!(context.simd, simd => surface::lines(simd, plane, segments.into(), out));
        Ok(())
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(log_brightness, module)?)?;
    module.add_function(wrap_pyfunction!(log_layers, module)?)?;
    module.add_function(wrap_pyfunction!(surface_energies, module)?)?;
    module.add_function(wrap_pyfunction!(surface_lines, module)?)
}
