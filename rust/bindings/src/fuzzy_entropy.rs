//! Fuzzy metric entropy, and the memberships that it follows.

use pyo3::prelude::*;
use texloom_core::fuzzy_entropy::{FuzzyEntropy, Memberships};

use crate::kernel::Kernel;

#[pyfunction]
fn fuzzy_entropy(clusters: usize, stops: Vec<usize>) -> PyResult<Kernel> {
    Kernel::new(FuzzyEntropy::new(clusters, stops))
}

#[pyfunction]
fn fuzzy_memberships(clusters: usize) -> PyResult<Kernel> {
    Kernel::new(Memberships::new(clusters))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(fuzzy_entropy, module)?)?;
    module.add_function(wrap_pyfunction!(fuzzy_memberships, module)?)
}
