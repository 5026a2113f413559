//! Floats as text, through the `zmij` crate: `repr` would take longer than most descriptors.

use numpy::PyReadonlyArray2;
use pyo3::prelude::*;

/// Each row, with commas, in the shortest digits that read back exactly. What is not finite is
/// left blank.
#[pyfunction]
fn csv_rows(py: Python, table: PyReadonlyArray2<f64>) -> Vec<String> {
    let (table, mut digits) = (table.as_array(), zmij::Buffer::new());
    py.detach(|| {
        let lines = table.rows().into_iter().map(|row| {
            let mut line = String::with_capacity(24 * row.len());
            for &value in row {
                line.push_str(if value.is_finite() { digits.format_finite(value) } else { "" });
                line.push(',');
            }
            line.pop();
            line
        });
        lines.collect()
    })
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(csv_rows, module)?)
}
