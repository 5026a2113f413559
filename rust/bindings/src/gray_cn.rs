//! The network of a grey image.

use numpy::PyArray1;
use pyo3::prelude::*;
use texloom_core::gray_cn::GrayNetwork;

use crate::kernel::Kernel;
use crate::run::{run, value_error};
use crate::stack::Stack;

#[pyfunction]
fn gray_cn(radius: f64, thresholds: Vec<f64>, signed: bool) -> PyResult<Kernel> {
    Kernel::new(GrayNetwork::new(radius, &thresholds, signed))
}

/// The first image's degrees, flattened from thresholds × height × width.
#[pyfunction]
fn gray_cn_degrees<'py>(
    py: Python<'py>,
    stack: Stack<'py>,
    radius: f64,
    thresholds: Vec<f64>,
    signed: bool,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let networks = GrayNetwork::new(radius, &thresholds, signed).map_err(value_error)?.networks;
    let image = stack.images()?[0];
    Ok(PyArray1::from_vec(py, run(py, 1, |context| networks.maps(image, (0, 0), context))?))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(gray_cn, module)?)?;
    module.add_function(wrap_pyfunction!(gray_cn_degrees, module)?)
}
