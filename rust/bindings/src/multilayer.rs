//! The multilayer network: its kernel, its vertices, and what thresholds are learned from.

use numpy::PyArray4;
use numpy::prelude::*;
use pyo3::prelude::*;
use texloom_core::multilayer::{Multilayer, Network, gaps, vertex_counts};

use crate::kernel::Kernel;
use crate::run::{run, value_error};
use crate::stack::{Stack, images};

#[pyfunction]
fn multilayer_kernel(
    layers: usize,
    radii: Vec<f64>,
    thresholds: Vec<f64>,
    networks: Vec<char>,
    per_layer: bool,
) -> PyResult<Kernel> {
    let networks: Result<Vec<_>, _> = networks.into_iter().map(Network::named).collect();
    let networks = networks.map_err(value_error)?;
    Kernel::new(Multilayer::new(layers, &radii, &thresholds, &networks, per_layer))
}

/// Height × width × layers × (degree, triangles), of the stack's first image.
#[pyfunction]
fn multilayer_counts<'py>(
    py: Python<'py>,
    stack: Stack<'py>,
    network: char,
    radius: f64,
    threshold: f64,
    threads: usize,
) -> PyResult<Bound<'py, PyArray4<u32>>> {
    let image = stack.images()?[0];
    let setting = (Network::named(network).map_err(value_error)?, radius, threshold);
    let counts = PyArray4::zeros(py, [image.height, image.width, image.layers, 2], false);
    let mut borrowed = counts.readwrite();
    let (out, _) = borrowed.as_slice_mut()?.as_chunks_mut();
    run(py, threads, |context| vertex_counts(image, setting, context, out))?;
    Ok(counts)
}

/// How many edges of radius 1 have each |Δ|, at distances 0 and 1; and the number of vertices.
#[pyfunction]
fn multilayer_gaps(
    py: Python,
    stacks: Vec<Stack>,
    threads: usize,
) -> PyResult<([[u64; 256]; 2], u64)> {
    let images = images(&stacks)?;
    let found = run(py, threads, |context| gaps(&images, context))?;
    Ok((found.edges, found.vertices))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(multilayer_kernel, module)?)?;
    module.add_function(wrap_pyfunction!(multilayer_counts, module)?)?;
    module.add_function(wrap_pyfunction!(multilayer_gaps, module)?)
}
