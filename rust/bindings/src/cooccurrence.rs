//! Co-occurrence matrices and Haralick's features.

use pyo3::prelude::*;
use texloom_core::cooccurrence::{Cooccurrence, Summary};

use crate::kernel::Kernel;

#[pyfunction]
fn glcm(levels: usize, distances: Vec<usize>, average: bool) -> PyResult<Kernel> {
    Kernel::new(Cooccurrence::new(Summary::Matrix, levels, distances, average))
}

#[pyfunction]
fn haralick(levels: usize, distances: Vec<usize>, average: bool) -> PyResult<Kernel> {
    Kernel::new(Cooccurrence::new(Summary::Haralick, levels, distances, average))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(glcm, module)?)?;
    module.add_function(wrap_pyfunction!(haralick, module)?)
}
