//! Statistical geometrical features, and the curves that they summarise.

use pyo3::prelude::*;
use texloom_core::sgf::{Curves, Sgf};

use crate::kernel::Kernel;

#[pyfunction]
fn sgf(per_pixel: bool) -> PyResult<Kernel> {
    Kernel::new(Ok(Sgf(Curves { per_pixel })))
}

#[pyfunction]
fn sgf_curves(per_pixel: bool) -> PyResult<Kernel> {
    Kernel::new(Ok(Curves { per_pixel }))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(sgf, module)?)?;
    module.add_function(wrap_pyfunction!(sgf_curves, module)?)
}
