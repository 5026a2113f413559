//! A linear layer applied at every pixel.

use ndarray::linalg::general_mat_mul;
use ndarray::{ArrayView2, ArrayViewMut2};

/// `out` (outputs × pixels) becomes `weights` (outputs × inputs) times `planes` (inputs × pixels).
pub fn project(weights: &[f32], inputs: usize, planes: &[f32], out: &mut [f32]) {
    let (outputs, pixels) = (weights.len() / inputs, planes.len() / inputs);
    let whole = "the slices hold whole matrices";
    let weights = ArrayView2::from_shape((outputs, inputs), weights).expect(whole);
    let planes = ArrayView2::from_shape((inputs, pixels), planes).expect(whole);
    let mut out = ArrayViewMut2::from_shape((outputs, pixels), out).expect(whole);
    general_mat_mul(1.0, &weights, &planes, 0.0, &mut out);
}
