//! Local binary patterns.

use numpy::PyArray2;
use numpy::prelude::*;
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::lbp::{Lbp, Pattern, label_image};

use crate::kernel::Kernel;
use crate::run::{run, value_error};
use crate::stack::Stack;

fn pattern((points, radius): (usize, f64), mapping: &str) -> texloom_core::Result<Pattern> {
    Pattern::new(points, radius, mapping.parse()?)
}

#[pyfunction]
fn lbp(circles: Vec<(usize, f64)>, mapping: &str) -> PyResult<Kernel> {
    let patterns: Result<_, _> =
        circles.into_iter().map(|circle| pattern(circle, mapping)).collect();
    Kernel::new(patterns.map(Lbp))
}

#[pyfunction]
fn lbp_labels<'py>(
    py: Python<'py>,
    stack: Stack<'py>,
    circle: (usize, f64),
    mapping: &str,
    threads: usize,
) -> PyResult<Bound<'py, PyArray2<i32>>> {
    let pattern = pattern(circle, mapping).map_err(value_error)?;
    let [image @ texloom_core::Image { layers: 1, .. }] = stack.images()?[..] else {
        return Err(PyValueError::new_err("labels are of one image of one layer"));
    };
    let labels = PyArray2::zeros(py, [image.height, image.width], false);
    let mut borrowed = labels.readwrite();
    let out = borrowed.as_slice_mut()?;
    run(py, threads, |context| label_image(&pattern, image, context, out))?;
    Ok(labels)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(lbp, module)?)?;
    module.add_function(wrap_pyfunction!(lbp_labels, module)?)
}
