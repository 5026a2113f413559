//! Colour conversion.

use numpy::prelude::*;
use numpy::{PyArray4, PyReadonlyArray4};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::color::{Space, convert};

use crate::run::run;
use crate::stack::c_order;

#[pyfunction]
fn convert_color<'py>(
    py: Python<'py>,
    rgb: PyReadonlyArray4<u8>,
    space: &str,
    threads: usize,
) -> PyResult<Bound<'py, PyArray4<u8>>> {
    let (count, height, width, layers) = rgb.as_array().dim();
    let space = match (layers, space) {
        (3, "gray") => Space::Gray,
        (3, "hsv") => Space::Hsv,
        (3, "lab") => Space::Lab,
        (3, "opponent") => Space::Opponent,
        _ => return Err(PyValueError::new_err(format!("cannot turn {layers} bands to {space}"))),
    };
    let converted = PyArray4::zeros(py, [count, height, width, space.layers()], false);
    let mut borrowed = converted.readwrite();
    let (rgb, out) = (c_order(&rgb)?, borrowed.as_slice_mut()?);
    run(py, threads, |context| convert(rgb, space, context, out))?;
    Ok(converted)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(convert_color, module)?)
}
