//! The boxes, sizes, centroids and intensities of labelled objects.

use numpy::ndarray::Array2;
use numpy::prelude::*;
use numpy::{PyArray2, PyReadonlyArray2, PyReadonlyArray3};
use pyo3::prelude::*;
use texloom_core::radiomics::objects;

use crate::run::run;
use crate::stack::c_order;

#[pyclass(module = "texloom._core")]
struct ObjectSums(objects::ObjectSums);

#[pymethods]
impl ObjectSums {
    #[new]
    fn new(objects: usize, channels: usize) -> Self {
        Self(objects::ObjectSums::new(objects, channels))
    }

    fn add(
        &mut self,
        py: Python,
        labels: PyReadonlyArray2<u32>,
        values: PyReadonlyArray3<f64>,
        corner: [usize; 3],
    ) -> PyResult<()> {
        let (width, labels, values) = (labels.shape()[1], c_order(&labels)?, c_order(&values)?);
        run(py, 1, |context| self.0.add(labels, values, width, corner, context))
    }

    fn shapes<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        Array2::from(self.0.shapes()).into_pyarray(py)
    }

    fn intensities<'py>(&self, py: Python<'py>) -> Bound<'py, PyArray2<f64>> {
        Array2::from(self.0.intensities()).into_pyarray(py)
    }
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_class::<ObjectSums>()
}
