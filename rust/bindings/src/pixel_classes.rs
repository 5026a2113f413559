//! The features of the pyramid bank, and the classifier of pixels.

use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray2, PyReadonlyArray3, PyReadwriteArray3};
use pyo3::prelude::*;
use texloom_core::dispatch;
use texloom_core::filters::{Plane, octave};
use texloom_core::pixel_classes::{self, Features, Maps, Network};

use crate::filters::{Planes, filled, require};
use crate::run::run;
use crate::stack::c_order;

fn plane<'a>(values: &'a PyReadonlyArray2<f32>) -> PyResult<Plane<'a>> {
    require(!values.is_empty(), "the plane is empty")?;
    Ok(Plane::new(c_order(values)?, values.shape()[1]))
}

#[pyfunction]
fn curvatures<'py>(values: PyReadonlyArray2<'py, f32>) -> PyResult<Planes<'py>> {
    let plane = plane(&values)?;
    filled(values.py(), [octave::CURVATURES, plane.height, plane.width], |context, out| {
        dispatch!(context.simd, simd => octave::curvatures(simd, plane, out));
        Ok(())
    })
}

#[pyfunction]
fn extremes<'py>(values: PyReadonlyArray2<'py, f32>) -> PyResult<Planes<'py>> {
    let plane = plane(&values)?;
    filled(values.py(), [2, plane.height, plane.width], |context, out| {
        dispatch!(context.simd, simd => octave::extremes(simd, plane, out));
        Ok(())
    })
}

#[pyfunction]
fn energies<'py>(values: PyReadonlyArray2<'py, f32>) -> PyResult<Planes<'py>> {
    let plane = plane(&values)?;
    let shape = [octave::ENERGIES, plane.height.div_ceil(2), plane.width.div_ceil(2)];
    filled(values.py(), shape, |context, out| {
        dispatch!(context.simd, simd => octave::energies(simd, plane, out));
        Ok(())
    })
}

#[pyfunction]
fn textures<'py>(energies: PyReadonlyArray3<'py, f32>) -> PyResult<Planes<'py>> {
    let ((count, height, width), values) = (energies.as_array().dim(), c_order(&energies)?);
    require(count == octave::ENERGIES, "these are not the planes that `energies` gives")?;
    filled(energies.py(), [octave::TEXTURES, height, width], |context, out| {
        dispatch!(context.simd, simd => octave::textures(simd, values, width, out));
        Ok(())
    })
}

/// Python's `FeatureMaps`: planes and their step.
type Stepped<'py> = (PyReadonlyArray3<'py, f32>, usize);

fn features<'a>(maps: &'a [Stepped], (height, width): (usize, usize)) -> PyResult<Features<'a>> {
    require(height > 0 && width > 0, "the image is empty")?;
    let borrow = |(planes, step): &'a Stepped| {
        require(step.is_power_of_two(), "a filter bank's steps must be powers of two")?;
        let fits = planes.shape()[1..] == [height.div_ceil(*step), width.div_ceil(*step)];
        require(fits, "a filter bank's planes must be the image's size, over their step")?;
        Ok(Maps { level: step.ilog2() as usize, values: c_order(planes)? })
    };
    Ok(Features { height, width, maps: maps.iter().map(borrow).collect::<PyResult<_>>()? })
}

#[pyfunction]
fn sample_maps<'py>(
    maps: Vec<Stepped<'py>>,
    shape: (usize, usize),
    points: PyReadonlyArray2<'py, usize>,
) -> PyResult<Planes<'py>> {
    let (features, pairs) = (features(&maps, shape)?, c_order(&points)?.as_chunks::<2>().0);
    let inside = pairs.iter().all(|&[y, x]| y < shape.0 && x < shape.1);
    require(points.shape()[1] == 2 && inside, "each point is a row and a column of the image")?;
    filled(points.py(), [1, features.planes().count(), pairs.len()], |_, out| {
        pixel_classes::sample(&features, pairs, out);
        Ok(())
    })
}

#[pyfunction]
fn pixel_probabilities<'py>(
    maps: Vec<Stepped<'py>>,
    shape: (usize, usize),
    layers: [PyReadonlyArray2<'py, f32>; 2],
    part: (usize, usize, usize, usize),
    threads: usize,
) -> PyResult<Planes<'py>> {
    let (features, [hidden, output]) = (features(&maps, shape)?, &layers);
    let (py, units, classes) = (hidden.py(), hidden.shape()[0], output.shape()[0]);
    let fits = hidden.shape()[1] == features.planes().count() + 1 && output.shape()[1] == units + 1;
    require(fits && units > 0 && classes > 0, "the layers do not fit the features")?;
    let (left, top, width, height) = part;
    let inside = left + width <= shape.1 && top + height <= shape.0;
    require(inside && width > 0 && height > 0, "the part is not in the image")?;
    let net = Network { hidden: c_order(hidden)?, output: c_order(output)?, units };
    let planes = numpy::PyArray3::zeros(py, [classes, height, width], false);
    let mut borrowed = planes.readwrite();
    let (part, out) = ([top..top + height, left..left + width], borrowed.as_slice_mut()?);
    run(py, threads, |context| pixel_classes::probabilities(&net, &features, part, context, out))?;
    Ok(planes)
}

#[pyfunction]
fn guided(
    mut planes: PyReadwriteArray3<f32>,
    guide: PyReadonlyArray2<f32>,
    window: Vec<f32>,
    blend: Vec<f32>,
    noise: f32,
) -> PyResult<()> {
    let fits = planes.is_c_contiguous() && planes.shape()[1..] == *guide.shape();
    require(fits, "the planes must be C-contiguous, and the guide's size")?;
    require(window.len() % 2 == 1 && blend.len() % 2 == 1, "taps must be odd in number")?;
    let (py, guide, planes) = (guide.py(), plane(&guide)?, planes.as_slice_mut()?);
    run(py, 1, |context| {
        let taps = [&window[..], &blend[..]];
        dispatch!(context.simd, simd => pixel_classes::guided(simd, guide, taps, noise, planes));
        Ok(())
    })
}

type Winners<'py> = (Bound<'py, PyArray2<i32>>, Bound<'py, PyArray2<f32>>);

#[pyfunction]
fn winners<'py>(mut planes: PyReadwriteArray3<'py, f32>) -> PyResult<Winners<'py>> {
    require(planes.is_c_contiguous() && !planes.is_empty(), "the planes must be C-contiguous")?;
    let (py, (_, height, width)) = (planes.py(), planes.as_array().dim());
    let found: Winners =
        (PyArray2::zeros(py, [height, width], false), PyArray2::zeros(py, [height, width], false));
    let (mut codes, mut best) = (found.0.readwrite(), found.1.readwrite());
    let (planes, codes, best) =
        (planes.as_slice_mut()?, codes.as_slice_mut()?, best.as_slice_mut()?);
    run(py, 1, |context| {
        dispatch!(context.simd, simd => pixel_classes::winners(simd, planes, codes, best));
        Ok(())
    })?;
    Ok(found)
}

#[pyclass]
struct RegionFinder(pixel_classes::Regions);

#[pymethods]
impl RegionFinder {
    #[new]
    fn new() -> Self {
        Self(pixel_classes::Regions::default())
    }

    fn add(&mut self, codes: PyReadonlyArray2<i32>, left: usize) -> PyResult<()> {
        require(!codes.is_empty(), "the tile is empty")?;
        let (values, width) = (c_order(&codes)?, codes.shape()[1]);
        run(codes.py(), 1, |_| {
            self.0.add(values, width, left);
            Ok(())
        })
    }

    fn end_band<'py>(
        &mut self,
        py: Python<'py>,
        last: bool,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let found = run(py, 1, |_| Ok(self.0.end_band(last)))?;
        let shape = [found.len(), size_of::<pixel_classes::Measures>() / size_of::<f64>()];
        found.into_flattened().into_pyarray(py).reshape(shape)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<RegionFinder>()?;
    module.add_function(wrap_pyfunction!(curvatures, module)?)?;
    module.add_function(wrap_pyfunction!(extremes, module)?)?;
    module.add_function(wrap_pyfunction!(energies, module)?)?;
    module.add_function(wrap_pyfunction!(textures, module)?)?;
    module.add_function(wrap_pyfunction!(sample_maps, module)?)?;
    module.add_function(wrap_pyfunction!(pixel_probabilities, module)?)?;
    module.add_function(wrap_pyfunction!(guided, module)?)?;
    module.add_function(wrap_pyfunction!(winners, module)?)
}
