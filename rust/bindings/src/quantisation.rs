//! Deep values to levels.

use numpy::prelude::*;
use numpy::{PyArray4, PyReadonlyArray4};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::quantisation::{self, Curve, Tail};

use crate::run::run;
use crate::stack::c_order;

type GivenTail = (Vec<f64>, Vec<f64>, f64);

fn tail((distances, levels, covers): GivenTail) -> PyResult<Tail> {
    if levels.is_empty() || levels.len() != distances.len() {
        return Err(PyValueError::new_err("a tail needs a level for each of its distances"));
    }
    Ok(Tail { distances, levels, covers })
}

/// The levels, and how many of each image's values lie outside what the curves learned from.
#[pyfunction]
fn quantise<'py>(
    py: Python<'py>,
    values: PyReadonlyArray4<f64>,
    curves: Vec<(f64, f64, GivenTail, GivenTail)>,
) -> PyResult<(Bound<'py, PyArray4<u8>>, Vec<usize>)> {
    let (count, height, width, bands) = values.as_array().dim();
    if values.is_empty() || curves.len() != bands {
        return Err(PyValueError::new_err("there must be values, and a curve for each band"));
    }
    let curve = |(low, high, below, above)| {
        Ok(Curve { low, high, below: tail(below)?, above: tail(above)? })
    };
    let curves = curves.into_iter().map(curve).collect::<PyResult<Vec<_>>>()?;
    let levels = PyArray4::zeros(py, [count, height, width, bands], false);
    let (mut borrowed, size) = (levels.readwrite(), height * width * bands);
    let images = c_order(&values)?.chunks(size).zip(borrowed.as_slice_mut()?.chunks_mut(size));
    let outside = run(py, 1, |_| {
        Ok(images.map(|(values, out)| quantisation::quantise(values, &curves, out)).collect())
    })?;
    Ok((levels, outside))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(quantise, module)?)
}
