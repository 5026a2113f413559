//! PNG files, through the `png` crate: it is twice as fast as libpng, and the whole read needs
//! only one release of the GIL, which is what lets threads share a folder of small files.

use std::fs::File;
use std::io::{BufRead, BufReader};
use std::path::{Path, PathBuf};

use numpy::{PyArray1, PyReadonlyArray3};
use png::{
    ColorType, Compression, Decoder, DecodingError, Encoder, EncodingError, Transformations,
};
use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;

use crate::stack::c_order;

/// What the file says of its samples, after a palette and transparency have been expanded.
#[pyclass(frozen, get_all)]
struct PngInfo {
    height: u32,
    width: u32,
    bits: u8,
    has_palette: bool,
    exif: Option<Vec<u8>>,
}

/// The samples as big-endian bytes; none if there are over `most_pixels`. `None` if the file
/// cannot be opened, or is not a PNG.
#[pyfunction]
fn read_png(
    py: Python<'_>,
    path: PathBuf,
    most_pixels: u64,
) -> PyResult<Option<(PngInfo, Bound<'_, PyArray1<u8>>)>> {
    let read = py
        .detach(|| open(&path).map(|file| decode(file, most_pixels)).transpose())
        .map_err(|error| PyValueError::new_err(error.to_string()))?;
    Ok(read.map(|(info, bytes)| (info, PyArray1::from_vec(py, bytes))))
}

fn open(path: &Path) -> Option<BufReader<File>> {
    let mut file = BufReader::with_capacity(1 << 16, File::open(path).ok()?);
    file.fill_buf().ok()?.starts_with(b"\x89PNG").then_some(file)
}

fn decode(file: BufReader<File>, most_pixels: u64) -> Result<(PngInfo, Vec<u8>), DecodingError> {
    let mut decoder = Decoder::new(file);
    decoder.set_transformations(Transformations::EXPAND);
    decoder.set_ignore_text_chunk(true);
    decoder.set_ignore_iccp_chunk(true);
    let header = decoder.read_header_info()?;
    let (width, height) = header.size();
    let has_palette = header.color_type == ColorType::Indexed;
    let mut info = PngInfo { height, width, bits: header.bit_depth as u8, has_palette, exif: None };
    if u64::from(width) * u64::from(height) > most_pixels {
        return Ok((info, Vec::new()));
    }
    let mut reader = decoder.read_info()?;
    let mut bytes = vec![0; reader.output_buffer_size().ok_or(DecodingError::LimitsExceeded)?];
    reader.next_frame(&mut bytes)?;
    // EXIF may follow the pixels. They are whole by now, so damage past them harms nothing.
    let _ = reader.finish();
    info.exif = reader.info().exif_metadata.as_deref().map(<[u8]>::to_vec);
    Ok((info, bytes))
}

/// The file for height × width × 3 levels, several times as fast as zlib would make it.
#[pyfunction]
fn encode_png(py: Python, pixels: PyReadonlyArray3<u8>, software: String) -> PyResult<Vec<u8>> {
    let ((height, width, _), levels) = (pixels.as_array().dim(), c_order(&pixels)?);
    let encode = || -> Result<Vec<u8>, EncodingError> {
        let mut file = Vec::new();
        let mut encoder = Encoder::new(&mut file, width as u32, height as u32);
        encoder.set_color(ColorType::Rgb);
        encoder.set_compression(Compression::Fast);
        encoder.add_text_chunk("Software".into(), software)?;
        let mut writer = encoder.write_header()?;
        writer.write_image_data(levels)?;
        writer.finish()?;
        Ok(file)
    };
    py.detach(encode).map_err(|error| PyValueError::new_err(error.to_string()))
}

pub fn register(module: &Bound<PyModule>) -> PyResult<()> {
    module.add_function(wrap_pyfunction!(encode_png, module)?)?;
    module.add_function(wrap_pyfunction!(read_png, module)?)
}
