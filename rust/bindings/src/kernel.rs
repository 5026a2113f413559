//! A kernel of any family, as Python holds it. Each family's module only constructs one.

use numpy::prelude::*;
use numpy::{PyArray2, PyArray3};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use texloom_core::sliding::{Map, Span, slide};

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

    /// Some features of each window of one image, on one thread: callers share out the tiles.
    fn slide<'py>(
        &self,
        py: Python<'py>,
        stack: Stack<'py>,
        rows: Vec<[usize; 2]>,
        columns: Vec<[usize; 2]>,
        features: Vec<usize>,
    ) -> PyResult<Bound<'py, PyArray3<f32>>> {
        let [image] = stack.images()?[..] else {
            return Err(PyValueError::new_err("a map is of one image"));
        };
        let spans =
            |ends: Vec<[usize; 2]>| -> Vec<Span> { ends.iter().map(|&[a, b]| a..b).collect() };
        let (rows, columns, features) = (&spans(rows), &spans(columns), &features);
        let table = PyArray3::zeros(py, [rows.len(), columns.len(), features.len()], false);
        let mut borrowed = table.readwrite();
        let map = Map { rows, columns, features, values: borrowed.as_slice_mut()? };
        run(py, 1, |context| slide(&*self.0, image, map, context))?;
        Ok(table)
    }
}
