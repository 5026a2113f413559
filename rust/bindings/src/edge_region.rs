//! Edge and region statistics, and their distance.

use numpy::prelude::*;
use numpy::{PyArray1, PyArray2, PyReadonlyArray2};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::edge_region::{EdgeRegion, FEATURES, distances};

use crate::kernel::Kernel;
use crate::run::run;
use crate::stack::{Stack, c_order};

#[pyfunction]
fn edge_region(threshold: f64) -> PyResult<Kernel> {
    Kernel::new(Ok(EdgeRegion::new(threshold)))
}

/// The labels of the first image, which has one layer, flattened.
#[pyfunction]
fn edge_region_labels<'py>(
    py: Python<'py>,
    stack: Stack<'py>,
    threshold: f64,
) -> PyResult<Bound<'py, PyArray1<u8>>> {
    let image = stack.images()?[0];
    let labels = run(py, 1, |context| EdgeRegion::new(threshold).labels(image, context))?;
    Ok(PyArray1::from_vec(py, labels))
}

#[pyfunction]
fn edge_region_distances<'py>(
    py: Python<'py>,
    first: PyReadonlyArray2<f64>,
    second: PyReadonlyArray2<f64>,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<f64>>> {
    let ((rows, columns), (others, their_columns)) =
        (first.as_array().dim(), second.as_array().dim());
    if columns != their_columns || !columns.is_multiple_of(FEATURES) {
        return Err(PyValueError::new_err("these are not two tables of edge-region features"));
    }
    let matrix = PyArray2::zeros(py, [rows, others], false);
    let mut borrowed = matrix.readwrite();
    let (first, second, out) = (c_order(&first)?, c_order(&second)?, borrowed.as_slice_mut()?);
    run(py, threads, |context| distances(first, second, columns / FEATURES, context, out))?;
    Ok(matrix)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(edge_region, module)?)?;
    module.add_function(wrap_pyfunction!(edge_region_labels, module)?)?;
    module.add_function(wrap_pyfunction!(edge_region_distances, module)?)
}
