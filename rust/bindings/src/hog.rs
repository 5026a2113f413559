//! Histograms of oriented gradients.

use pyo3::prelude::*;
use texloom_core::hog::Hog;

use crate::kernel::Kernel;

#[pyfunction]
fn hog(
    orientations: usize,
    cell: usize,
    block: usize,
    grid: Option<(usize, usize)>,
) -> PyResult<Kernel> {
    Kernel::new(Hog::new(orientations, cell, block, grid))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(hog, module)?)
}
