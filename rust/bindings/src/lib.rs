//! `texloom._core`: a thin layer over the kernels. Options and their documentation are in Python.

use pyo3::prelude::*;

mod anomaly;
mod color;
mod cooccurrence;
mod edge_region;
mod filters;
mod first_order;
mod fuzzy_entropy;
mod gray_cn;
mod hog;
mod jet_pyramid;
mod kernel;
mod lbp;
mod mrsar;
mod multilayer;
mod multiscale;
mod numbers;
mod pixel_classes;
mod png_file;
mod quantisation;
mod radiomics;
mod ring;
mod run;
mod sgf;
mod stack;
mod surface;

#[pymodule]
fn _core(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("__version__", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<kernel::Kernel>()?;
    anomaly::register(module)?;
    color::register(module)?;
    cooccurrence::register(module)?;
    edge_region::register(module)?;
    filters::register(module)?;
    first_order::register(module)?;
    fuzzy_entropy::register(module)?;
    gray_cn::register(module)?;
    hog::register(module)?;
    jet_pyramid::register(module)?;
    lbp::register(module)?;
    mrsar::register(module)?;
    multilayer::register(module)?;
    multiscale::register(module)?;
    numbers::register(module)?;
    pixel_classes::register(module)?;
    png_file::register(module)?;
    quantisation::register(module)?;
    radiomics::register(module)?;
    ring::register(module)?;
    sgf::register(module)?;
    surface::register(module)?;
    run::register(module)?;
    Ok(())
}
