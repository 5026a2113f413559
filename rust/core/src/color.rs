//! RGB to grey and to other colour spaces, each scaled to 8-bit levels.

use std::sync::LazyLock;

use fearless_simd::{Simd, dispatch};
use fearless_simd_macros::simd;

use crate::{Context, Result};

const PIXELS_PER_JOB: usize = 1 << 17;

#[derive(Debug, Clone, Copy)]
pub enum Space {
    Gray,
    Hsv,
    Lab,
    Opponent,
}

impl Space {
    pub fn layers(self) -> usize {
        if matches!(self, Self::Gray) { 1 } else { 3 }
    }
}

/// Converts interleaved RGB pixels into `out`, which has `space.layers()` values for each.
pub fn convert(rgb: &[u8], space: Space, context: &Context, out: &mut [u8]) -> Result<()> {
    let pixels = rgb.as_chunks().0.chunks(PIXELS_PER_JOB);
    let jobs = pixels.zip(out.chunks_mut(PIXELS_PER_JOB * space.layers())).collect();
    context.map(jobs, |(rgb, out)| {
        dispatch!(context.simd, simd => convert_run(simd, rgb, space, out));
        Ok(())
    })?;
    Ok(())
}

#[simd]
fn convert_run<S: Simd>(_: S, rgb: &[[u8; 3]], space: Space, out: &mut [u8]) {
    match space {
        Space::Gray => each(rgb, out, gray),
        Space::Hsv => each(rgb, out, hsv),
        Space::Lab => each(rgb, out, lab),
        Space::Opponent => each(rgb, out, opponent),
    }
}

#[inline(always)]
fn each<const N: usize>(rgb: &[[u8; 3]], out: &mut [u8], convert: impl Fn([u8; 3]) -> [u8; N]) {
    for (to, &from) in out.as_chunks_mut().0.iter_mut().zip(rgb) {
        *to = convert(from);
    }
}

/// ITU-R 601 luma in 16-bit fixed point, which is Pillow's mode `L`.
#[inline(always)]
fn gray(rgb: [u8; 3]) -> [u8; 1] {
    let [r, g, b] = rgb.map(u32::from);
    [((r * 19595 + g * 38470 + b * 7471 + 0x8000) >> 16) as u8]
}

/// Hue as a share of a turn from red, saturation and value. Grey has hue 0.
#[inline(always)]
fn hsv(rgb: [u8; 3]) -> [u8; 3] {
    let [r, g, b] = rgb.map(f32::from);
    let value = r.max(g).max(b);
    let chroma = value - r.min(g).min(b);
    let turned = match value {
        _ if value == r && g >= b => g - b,
        _ if value == r => g - b + 6.0 * chroma,
        _ if value == g => b - r + 2.0 * chroma,
        _ => r - g + 4.0 * chroma,
    };
    [42.5 * turned / chroma.max(1.0), 255.0 * chroma / value.max(1.0), value]
        .map(|level| (level + 0.5) as u8)
}

/// CIE L*a*b* of sRGB under D65, as 2.55 L*, a* + 128 and b* + 128.
#[inline(always)]
fn lab(rgb: [u8; 3]) -> [u8; 3] {
    static LINEAR: LazyLock<[f64; 256]> = LazyLock::new(|| {
        std::array::from_fn(|level| match level as f64 / 255.0 {
            dark @ ..=0.04045 => dark / 12.92,
            light => ((light + 0.055) / 1.055).powf(2.4),
        })
    });
    const XYZ: [[f64; 3]; 3] = [
        [0.412453, 0.357580, 0.180423],
        [0.212671, 0.715160, 0.072169],
        [0.019334, 0.119193, 0.950227],
    ];
    let [r, g, b] = rgb.map(|level| LINEAR[usize::from(level)]);
    let [x, y, z] = XYZ.map(|[p, q, s]| match (p * r + q * g + s * b) / (p + q + s) {
        dark @ ..=0.008856 => 7.787 * dark + 16.0 / 116.0,
        light => light.cbrt(),
    });
    [2.55 * (116.0 * y - 16.0), 500.0 * (x - y) + 128.0, 200.0 * (y - z) + 128.0]
        .map(|level| (level + 0.5) as u8)
}

/// Intensity, red against green and yellow against blue; grey is 128 on the last two.
#[inline(always)]
fn opponent(rgb: [u8; 3]) -> [u8; 3] {
    let [r, g, b] = rgb.map(u16::from);
    [(r + g + b + 1) / 3, (256 + r - g) / 2, (512 + r + g - 2 * b) / 4].map(|level| level as u8)
}
