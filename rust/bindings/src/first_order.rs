//! Statistics of each layer's histogram.

use pyo3::prelude::*;
use texloom_core::first_order::FirstOrder;

use crate::kernel::Kernel;

#[pyfunction]
fn first_order(statistics: Vec<String>, layers: usize) -> PyResult<Kernel> {
    let statistics: Result<_, _> = statistics.iter().map(|name| name.parse()).collect();
    Kernel::new(statistics.map(|statistics| FirstOrder { statistics, layers }))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(first_order, module)?)
}
