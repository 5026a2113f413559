//! The ring networks.

use numpy::PyArray1;
use pyo3::prelude::*;
use texloom_core::ring::{Code, RingNetwork};

use crate::kernel::Kernel;
use crate::run::{run, value_error};
use crate::stack::Stack;

#[pyfunction]
fn ring_cn(radii: Vec<usize>, layers: usize) -> PyResult<Kernel> {
    Kernel::new(RingNetwork::new(&radii, layers))
}

/// The first image's degrees, strength, relief and direction at each scale, flattened from
/// scales × 4 × height × width; 255 where a pixel has no code.
#[pyfunction]
fn ring_cn_codes<'py>(
    py: Python<'py>,
    stack: Stack<'py>,
    radii: Vec<usize>,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let image = stack.images()?[0];
    let network = RingNetwork::new(&radii, image.layers).map_err(value_error)?;
    let codes = network.histograms().iter().map(|histogram| histogram.code).enumerate();
    let wanted: Vec<_> = codes
        .filter_map(|(index, code)| Code::OF_BRIGHTNESS.contains(&code).then_some(index))
        .collect();
    Ok(PyArray1::from_vec(py, run(py, 1, |context| network.maps(image, &wanted, context))?))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(ring_cn, module)?)?;
    module.add_function(wrap_pyfunction!(ring_cn_codes, module)?)
}
