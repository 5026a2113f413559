//! The per-pixel work of texloom: a module for each family of descriptors.
//!
//! Every kernel implements [`Kernel`] and is tested against a naive oracle that stands beside it.
//! Kernels count in integers, so a result depends on neither the SIMD level nor the thread count.

mod context;
mod error;
mod image;
mod kernel;
#[cfg(test)]
mod testing;

pub mod anomaly;
pub mod color;
pub mod cooccurrence;
pub mod degrees;
pub mod edge_region;
pub mod filters;
pub mod first_order;
pub mod fuzzy_entropy;
pub mod gray_cn;
pub mod histogram;
pub mod hog;
pub mod information;
pub mod jet_pyramid;
pub mod lattice;
pub mod lbp;
pub mod mrsar;
pub mod multilayer;
pub mod multiscale;
pub mod pixel_classes;
pub mod quantisation;
pub mod radiomics;
pub mod ring;
pub mod sgf;
pub mod sliding;
pub mod tiles;

pub use context::{Context, simd_levels};
pub use error::{Error, Result};
pub use fearless_simd::dispatch;
pub use image::Image;
pub use kernel::{Kernel, describe_all};
