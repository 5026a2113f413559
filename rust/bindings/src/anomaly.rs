//! Distances of features from the rest of their image.

use numpy::prelude::*;
use numpy::{PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;
use texloom_core::anomaly::{self, Grid, ZONES};
use texloom_core::dispatch;

use crate::filters::{Planes, filled, require};
use crate::stack::c_order;

type Valid<'py> = Option<PyReadonlyArray2<'py, bool>>;

fn grid<'a>(
    planes: &'a PyReadonlyArray3<f32>,
    neighbours: u8,
    border: usize,
    valid: &'a Valid,
) -> PyResult<Grid<'a>> {
    let (_, height, width) = planes.as_array().dim();
    let fits = valid.as_ref().is_none_or(|valid| valid.shape() == [height, width]);
    require(fits && !planes.is_empty(), "a grid needs planes, and a mask of their size")?;
    let valid = valid.as_ref().map(c_order).transpose()?;
    Ok(Grid::new(c_order(planes)?, (height, width), neighbours.into(), border, valid))
}

#[pyfunction]
fn zone_moments<'py>(
    planes: PyReadonlyArray3<'py, f32>,
    valid: Valid,
    neighbours: u8,
    border: usize,
) -> PyResult<Planes<'py>> {
    let grid = grid(&planes, neighbours, border, &valid)?;
    filled(planes.py(), [ZONES, grid.features(), grid.features()], |context, out| {
        dispatch!(context.simd, simd => anomaly::zone_moments(simd, &grid, out));
        Ok(())
    })
}

#[pyfunction]
fn zone_distances<'py>(
    planes: PyReadonlyArray3<'py, f32>,
    valid: Valid,
    neighbours: u8,
    border: usize,
    covariances: PyReadonlyArray3<f32>,
    adaptation: f32,
) -> PyResult<Planes<'py>> {
    let grid = grid(&planes, neighbours, border, &valid)?;
    let fits = covariances.shape() == [ZONES, grid.features(), grid.features()];
    require(fits, "there must be a covariance of the features for each zone")?;
    let covariances = c_order(&covariances)?;
    filled(planes.py(), [1, grid.height, grid.width], |context, out| {
        dispatch!(context.simd, simd => anomaly::distances(simd, &grid, covariances, adaptation, out));
        Ok(())
    })
}

#[pyfunction]
fn sampled_median(plane: PyReadonlyArray3<f32>, valid: Valid) -> PyResult<f32> {
    Ok(anomaly::median(&grid(&plane, 0, 0, &valid)?))
}

#[pyfunction]
fn log_evidence<'py>(
    distances: PyReadonlyArray3<'py, f32>,
    typical: f32,
    weight: f32,
    gains: PyReadonlyArray2<f32>,
) -> PyResult<Planes<'py>> {
    let ((count, height, width), (sides, depth)) =
        (distances.as_array().dim(), gains.as_array().dim());
    require(count == 1 && sides == 4, "give one plane, and gains for four sides")?;
    let (values, gains) = (c_order(&distances)?, c_order(&gains)?);
    let gains = std::array::from_fn(|side| &gains[side * depth..][..depth]);
    filled(distances.py(), [1, height, width], |context, out| {
        out.copy_from_slice(values);
        dispatch!(context.simd, simd => anomaly::evidence(simd, out, width, typical, weight, gains));
        Ok(())
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(zone_moments, module)?)?;
    module.add_function(wrap_pyfunction!(zone_distances, module)?)?;
    module.add_function(wrap_pyfunction!(sampled_median, module)?)?;
    module.add_function(wrap_pyfunction!(log_evidence, module)?)
}
