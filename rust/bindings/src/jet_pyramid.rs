//! Statistics of jets on a pyramid.

use pyo3::prelude::*;
use texloom_core::jet_pyramid::JetPyramid;

use crate::kernel::Kernel;

#[pyfunction]
fn jet_pyramid(layers: usize) -> PyResult<Kernel> {
    Kernel::new(JetPyramid::new(layers))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(jet_pyramid, module)?)
}
