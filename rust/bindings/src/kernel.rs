//! A kernel of any family, as Python holds it. Each family's module only constructs one.

use numpy::PyArray2;
use numpy::prelude::*;
use pyo3::prelude::*;

use crate::run::{run, value_error};
use crate::stack::{Stack, images};

#[pyclass(frozen, module = "texloom._core")]
pub struct Kernel(pub Box<dyn texloom_core::Kernel>);

impl Kernel {
    pub fn new(built: texloom_core::Result<impl texloom_core::Kernel + 'static>) -> PyResult<Self> {
        Ok(Self(Box::new(built.map_err(value_error)?)))
    }
}

#[pymethods]
impl Kernel {
    fn describe<'py>(
        &self,
        py: Python<'py>,
        stacks: Vec<Stack<'py>>,
        threads: usize,
    ) -> PyResult<Bound<'py, PyArray2<f64>>> {
        let images = images(&stacks)?;
        let table = PyArray2::zeros(py, [images.len(), self.0.features()], false);
        let mut borrowed = table.readwrite();
        let rows = borrowed.as_slice_mut()?;
        run(py, threads, |context| texloom_core::describe_all(&*self.0, &images, context, rows))?;
        Ok(table)
    }
}
