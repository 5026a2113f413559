//! The one way into the core: it releases the GIL, polls for Ctrl-C and maps errors.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::{Context, Error, simd_levels};

/// An index into `simd_levels()`; past its end means the best.
static SIMD_LEVEL: AtomicUsize = AtomicUsize::new(usize::MAX);

pub fn run<T: Send>(
    py: Python,
    threads: usize,
    work: impl FnOnce(&Context) -> texloom_core::Result<T> + Send,
) -> PyResult<T> {
    let signal = OnceLock::new();
    let interrupted =
        || Python::attach(|py| py.check_signals()).map_err(|raised| signal.set(raised)).is_err();
    let levels = simd_levels();
    let (_, simd) = levels[SIMD_LEVEL.load(Relaxed).min(levels.len() - 1)];
    // Made while the GIL is held, so that Python cannot fork while the pools are locked.
    let context = Context::new(simd, threads, &interrupted).map_err(value_error)?;
    let outcome = py.detach(|| work(&context));
    signal.into_inner().map_or(outcome.map_err(value_error), Err)
}

pub fn value_error(error: Error) -> PyErr {
    PyValueError::new_err(error.to_string())
}

#[pyfunction(name = "simd_levels")]
fn simd_names() -> Vec<&'static str> {
    simd_levels().into_iter().map(|(name, _)| name).collect()
}

#[pyfunction]
fn use_simd_level(name: &str) -> PyResult<()> {
    let index = simd_names().iter().position(|&known| known == name);
    let unknown = || PyValueError::new_err(format!("this processor has no SIMD level {name}"));
    SIMD_LEVEL.store(index.ok_or_else(unknown)?, Relaxed);
    Ok(())
}

/// The cores that this process may use, within its affinity and its container's quota.
#[pyfunction]
fn cores() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(cores, module)?)?;
    module.add_function(wrap_pyfunction!(simd_names, module)?)?;
    module.add_function(wrap_pyfunction!(use_simd_level, module)?)
}
