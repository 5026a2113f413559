//! Filters over stacks of planes.

use numpy::prelude::*;
use numpy::{PyArray3, PyReadonlyArray1, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::filters::{self, Plane};
use texloom_core::{Context, dispatch};

use crate::run::run;
use crate::stack::c_order;

pub type Planes<'py> = Bound<'py, PyArray3<f32>>;

pub fn require(holds: bool, message: &'static str) -> PyResult<()> {
    if holds { Ok(()) } else { Err(PyValueError::new_err(message)) }
}

/// A new stack of planes, which `fill` writes.
pub fn filled<'py>(
    py: Python<'py>,
    shape: [usize; 3],
    fill: impl FnOnce(&Context, &mut [f32]) -> texloom_core::Result<()> + Send,
) -> PyResult<Planes<'py>> {
    require(!shape.contains(&0), "the planes are empty")?;
    let planes = PyArray3::zeros(py, shape, false);
    let mut borrowed = planes.readwrite();
    let out = borrowed.as_slice_mut()?;
    run(py, 1, |context| fill(context, out))?;
    Ok(planes)
}

/// Filters each plane into a new one of `height` × `width`.
fn each<'py>(
    planes: &PyReadonlyArray3<'py, f32>,
    (height, width): (usize, usize),
    filter: impl Fn(&Context, Plane, &mut [f32]) + Sync,
) -> PyResult<Planes<'py>> {
    require(!planes.is_empty(), "the planes are empty")?;
    let ((count, rows, columns), values) = (planes.as_array().dim(), c_order(planes)?);
    filled(planes.py(), [count, height, width], |context, out| {
        for (values, out) in values.chunks(rows * columns).zip(out.chunks_mut(height * width)) {
            context.check()?;
            filter(context, Plane::new(values, columns), out);
        }
        Ok(())
    })
}

#[pyfunction]
fn separable<'py>(
    planes: PyReadonlyArray3<'py, f32>,
    down: Vec<f32>,
    across: Vec<f32>,
) -> PyResult<Planes<'py>> {
    require(down.len() % 2 == 1 && across.len() % 2 == 1, "taps must be odd in number")?;
    let (_, height, width) = planes.as_array().dim();
    each(
        &planes,
        (height, width),
        |context, plane, out| dispatch!(context.simd, simd => filters::separable(simd, plane, &down, &across, out)),
    )
}

/// A plane for each pair and, within that, each of `planes`.
#[pyfunction]
fn mask_energies<'py>(
    planes: PyReadonlyArray3<'py, f32>,
    vectors: Vec<[f32; 5]>,
    pairs: Vec<[usize; 2]>,
) -> PyResult<Planes<'py>> {
    require(
        pairs.as_flattened().iter().all(|&one| one < vectors.len()),
        "there is no such vector",
    )?;
    let ((count, height, width), values) = (planes.as_array().dim(), c_order(&planes)?);
    filled(planes.py(), [pairs.len() * count, height, width], |context, out| {
        for (index, plane) in values.chunks(height * width).enumerate() {
            context.check()?;
            let (plane, out) = (Plane::new(plane, width), &mut out[index * plane.len()..]);
            dispatch!(context.simd, simd => {
                filters::mask_energies(simd, plane, (&vectors, &pairs), (out, values.len()))
            });
        }
        Ok(())
    })
}

#[pyfunction]
fn power_sums(values: PyReadonlyArray1<f32>) -> PyResult<[f64; 2]> {
    let slice = values.as_slice()?;
    run(values.py(), 1, |context| {
        Ok(dispatch!(context.simd, simd => filters::power_sums(simd, slice)))
    })
}

#[pyfunction]
fn halve<'py>(planes: PyReadonlyArray3<'py, f32>) -> PyResult<Planes<'py>> {
    let (_, height, width) = planes.as_array().dim();
    each(
        &planes,
        (height.div_ceil(2), width.div_ceil(2)),
        |context, plane, out| dispatch!(context.simd, simd => filters::halve(simd, plane, out)),
    )
}

#[pyfunction]
fn enlarge<'py>(
    planes: PyReadonlyArray3<'py, f32>,
    step: usize,
    shape: (usize, usize),
) -> PyResult<Planes<'py>> {
    let (_, height, width) = planes.as_array().dim();
    require(shape.0 <= height * step && shape.1 <= width * step, "the planes are too small")?;
    each(
        &planes,
        shape,
        |context, plane, out| dispatch!(context.simd, simd => filters::enlarge(simd, plane, step, shape.1, out)),
    )
}

#[pyfunction]
fn project<'py>(
    weights: PyReadonlyArray2<f32>,
    planes: PyReadonlyArray3<'py, f32>,
) -> PyResult<Planes<'py>> {
    let ((outputs, inputs), (count, height, width)) =
        (weights.as_array().dim(), planes.as_array().dim());
    require(inputs == count && count > 0, "there must be a column of weights for each plane")?;
    let (weights, values) = (c_order(&weights)?, c_order(&planes)?);
    filled(planes.py(), [outputs, height, width], |_, out| {
        filters::project(weights, inputs, values, out);
        Ok(())
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(separable, module)?)?;
    module.add_function(wrap_pyfunction!(mask_energies, module)?)?;
    module.add_function(wrap_pyfunction!(power_sums, module)?)?;
    module.add_function(wrap_pyfunction!(halve, module)?)?;
    module.add_function(wrap_pyfunction!(enlarge, module)?)?;
    module.add_function(wrap_pyfunction!(project, module)?)
}
