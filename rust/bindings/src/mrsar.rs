//! Multiresolution simultaneous autoregressive models.

use pyo3::prelude::*;
use texloom_core::mrsar::Mrsar;

use crate::kernel::Kernel;

#[pyfunction]
fn mrsar(distances: Vec<usize>, window: usize, step: usize) -> PyResult<Kernel> {
    Kernel::new(Mrsar::new(distances, window, step))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(mrsar, module)?)
}
