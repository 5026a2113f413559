//! The multiscale networks. A scale is a window's side, its step and its threshold.

use numpy::PyArray1;
use pyo3::prelude::*;
use texloom_core::Result;
use texloom_core::histogram::merge;
use texloom_core::multiscale::{Multiscale, Neighbourhood, Windows};

use crate::kernel::Kernel;
use crate::run::run;
use crate::stack::{Stack, images};

type Scale = (usize, usize, f64);

/// The images whose weights are held before they are added up.
const IMAGES_AT_ONCE: usize = 64;

fn build(layers: usize, radius: f64, multilayer: bool, scales: Vec<Scale>) -> Result<Multiscale> {
    let scale = |(side, step, threshold)| Ok((Windows::new(side, step)?, threshold));
    let scales = scales.into_iter().map(scale).collect::<Result<Vec<_>>>()?;
    Multiscale::new(Neighbourhood::new(radius, layers, multilayer)?, &scales)
}

#[pyfunction]
fn multiscale_cn(
    layers: usize,
    radius: f64,
    multilayer: bool,
    scales: Vec<Scale>,
) -> PyResult<Kernel> {
    Kernel::new(build(layers, radius, multilayer, scales))
}

/// The first image's out-degrees, flattened from scales × height × width × layers.
#[pyfunction]
fn multiscale_cn_degrees<'py>(
    py: Python<'py>,
    stack: Stack<'py>,
    radius: f64,
    multilayer: bool,
    scales: Vec<Scale>,
) -> PyResult<Bound<'py, PyArray1<f32>>> {
    let image = stack.images()?[0];
    let maps = run(py, 1, |context| {
        build(image.layers, radius, multilayer, scales)?.maps(image, context)
    })?;
    Ok(PyArray1::from_vec(py, maps))
}

/// The number of edges for each value of d²Δ, in the windows of one side that tile the images.
#[pyfunction]
fn multiscale_cn_weights<'py>(
    py: Python<'py>,
    stacks: Vec<Stack<'py>>,
    radius: f64,
    multilayer: bool,
    side: usize,
    threads: usize,
) -> PyResult<Bound<'py, PyArray1<u64>>> {
    let images = images(&stacks)?;
    let counts = run(py, threads, |context| {
        let windows = Windows::new(side, side)?;
        images.chunks(IMAGES_AT_ONCE).try_fold(vec![], |total, images| {
            let mut parts = context.map(images.to_vec(), |image| {
                Neighbourhood::new(radius, image.layers, multilayer)?
                    .weights(image, windows, context)
            })?;
            parts.push(total);
            Ok(merge(parts))
        })
    })?;
    Ok(PyArray1::from_vec(py, counts))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(multiscale_cn, module)?)?;
    module.add_function(wrap_pyfunction!(multiscale_cn_degrees, module)?)?;
    module.add_function(wrap_pyfunction!(multiscale_cn_weights, module)?)
}
