//! IBSI's features, of regions of raw values.

mod objects;

use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::radiomics::{self, Binning, Region, Resegmentation};

use crate::run::{run, value_error};
use crate::stack::c_order;

/// Values by slice, row and column, and their mask.
type Arrays<'py> = (PyReadonlyArray3<'py, f64>, Option<PyReadonlyArray3<'py, bool>>);

#[pyclass(frozen, module = "texloom._core")]
struct Radiomics(radiomics::Radiomics);

#[pymethods]
impl Radiomics {
    /// `width` is a bin's width, the first bin's start, and whether edges are multiples of the
    /// width instead. Without it there are `bins` bins.
    #[new]
    fn new(
        families: Vec<String>,
        aggregations: Vec<String>,
        bins: usize,
        width: Option<(f64, Option<f64>, bool)>,
        range: Option<[f64; 2]>,
        outliers: Option<f64>,
    ) -> PyResult<Self> {
        let binning = match width {
            None => Binning::Count(bins),
            Some((width, _, true)) => Binning::Aligned { width },
            Some((width, start, false)) => Binning::Width { width, start },
        };
        let (families, aggregations) = (parsed(&families)?, parsed(&aggregations)?);
        let rules = Resegmentation { range, outliers };
        let kernel = radiomics::Radiomics::new(&families, &aggregations, binning, rules);
        Ok(Self(kernel.map_err(value_error)?))
    }

    fn names(&self) -> Vec<String> {
        self.0.names()
    }

    fn describe<'py>(
        &self,
        py: Python<'py>,
        regions: Vec<Arrays<'py>>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let regions = regions.iter().map(region).collect::<PyResult<Vec<_>>>()?;
        let table = PyArray2::zeros(py, [regions.len(), self.0.features()], false);
        let mut borrowed = table.readwrite();
        let rows = borrowed.as_slice_mut()?;
        run(py, threads, |context| self.0.describe_all(&regions, context, rows))?;
        Ok(table)
    }
}

fn parsed<T: std::str::FromStr<Err = texloom_core::Error>>(names: &[String]) -> PyResult<Vec<T>> {
    names.iter().map(|name| name.parse().map_err(value_error)).collect()
}

fn region<'a>((values, mask): &'a Arrays) -> PyResult<Region<'a>> {
    if mask.as_ref().is_some_and(|mask| mask.shape() != values.shape()) {
        return Err(PyValueError::new_err("a region's mask must have the shape of its values"));
    }
    let mask = mask.as_ref().map(c_order).transpose()?;
    Ok(Region { shape: values.as_array().dim().into(), values: c_order(values)?, mask })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add("MAX_GREY_LEVELS", radiomics::MAX_LEVELS)?;
    module.add("MAX_REGION_VOXELS", radiomics::MAX_VOXELS)?;
    objects::register(module)?;
    module.add_class::<Radiomics>()
}
