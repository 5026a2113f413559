import struct
import zlib

import imagecodecs
import numpy as np
import PIL.Image
import PIL.ImageOps
import pytest
import tifffile
from numpy.testing import assert_array_equal

from pictures import texture
from texloom import ImageError, read_image

RGB = texture()
DEEP = np.random.default_rng(0).integers(0, 65536, (20, 30, 3), dtype=np.uint16)
OPAQUE = np.dstack([RGB, np.full(RGB.shape[:2], 255, np.uint8)])


def pillow(pixels, **options):
    return lambda path: PIL.Image.fromarray(pixels).save(path, **options)


def tiff(pixels, **options):
    return lambda path: tifffile.imwrite(path, pixels, **options)


def png(pixels):
    return lambda path: path.write_bytes(imagecodecs.png_encode(np.ascontiguousarray(pixels)))


@pytest.mark.parametrize(
    ("name", "write"),
    [
        ("a.png", pillow(RGB)),
        ("é 1.PNG", pillow(RGB)),
        ("a.bmp", pillow(RGB)),
        ("a.ppm", pillow(RGB)),
        ("a.webp", pillow(RGB, lossless=True)),
        ("really-a-png.jpg", pillow(RGB, format="PNG")),
        ("alpha.png", pillow(OPAQUE)),
        ("alpha.tif", pillow(OPAQUE)),
        ("lzw.tif", pillow(RGB, compression="tiff_lzw")),
        ("tiled.tif", tiff(RGB, tile=(16, 16), compression="zlib")),
        ("big.tif", tiff(RGB, bigtiff=True, byteorder=">")),
        ("planar.tif", tiff(RGB.transpose(2, 0, 1), photometric="rgb", planarconfig="separate")),
    ],
)
def test_every_format_gives_the_same_picture(tmp_path, name, write):
    write(tmp_path / name)
    found = read_image(tmp_path / name)
    assert type(found) is np.ndarray
    assert found.flags.writeable
    assert_array_equal(found, RGB, strict=True)


@pytest.mark.parametrize("suffix", ["png", "gif", "bmp", "tif"])
@pytest.mark.parametrize("gray", [False, True])
def test_a_palette_is_applied(tmp_path, suffix, gray):
    indexed = PIL.Image.fromarray(texture(bands=None) if gray else RGB).quantize(40)
    indexed.save(tmp_path / f"a.{suffix}")
    assert_array_equal(
        read_image(tmp_path / f"a.{suffix}"), indexed.convert("L" if gray else "RGB")
    )


@pytest.mark.parametrize("pixels", [DEEP, DEEP[..., 0]], ids=["rgb", "gray"])
@pytest.mark.parametrize("writer", [png, tiff])
def test_every_bit_is_read(tmp_path, writer, pixels):
    writer(pixels)(tmp_path / "deep")
    assert_array_equal(read_image(tmp_path / "deep"), pixels, strict=True)


def test_every_bit_of_a_ppm_is_read(tmp_path):
    (tmp_path / "a.ppm").write_bytes(b"P6 30 20 65535\n" + DEEP.astype(">u2").tobytes())
    assert_array_equal(read_image(tmp_path / "a.ppm"), DEEP, strict=True)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_is_as_a_viewer_shows_it(tmp_path, suffix, orientation):
    exif = PIL.Image.Exif()
    exif[0x0112] = orientation
    path = tmp_path / f"a.{suffix}"
    PIL.Image.fromarray(RGB).save(path, exif=exif)
    with PIL.Image.open(path) as image:
        assert_array_equal(read_image(path), PIL.ImageOps.exif_transpose(image))


@pytest.mark.parametrize(("suffix", "options"), [("jpg", {"quality": 100}), ("tif", {})])
def test_cmyk_becomes_rgb(tmp_path, suffix, options):
    PIL.Image.fromarray(RGB).convert("CMYK").save(tmp_path / f"a.{suffix}", **options)
    assert np.abs(read_image(tmp_path / f"a.{suffix}") - RGB.astype(int)).max() <= 3


@pytest.mark.parametrize("bands", [2, 4, 13])
@pytest.mark.parametrize("layout", ["contig", "separate", "pages"])
def test_a_band_is_alpha_only_where_the_file_says_so(tmp_path, bands, layout):
    pixels = texture(bands=bands)
    pixels[0, 0] = 0
    stored = pixels if layout == "contig" else pixels.transpose(2, 0, 1)
    planar = None if layout == "pages" else layout
    tifffile.imwrite(tmp_path / "a.tif", stored, photometric="minisblack", planarconfig=planar)
    found = read_image(tmp_path / "a.tif")
    assert type(found) is np.ndarray
    assert_array_equal(found, pixels)


def test_white_is_zero_is_inverted(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", RGB[..., 0], photometric="miniswhite")
    assert_array_equal(read_image(tmp_path / "a.tif"), 255 - RGB[..., 0])


@pytest.mark.parametrize("suffix", ["png", "tif", "webp"])
def test_transparent_pixels_are_masked(tmp_path, suffix):
    pixels = OPAQUE.copy()
    pixels[:5, :, 3], pixels[5, :, 3] = 0, 100
    pillow(pixels, lossless=True)(tmp_path / f"a.{suffix}")
    found = read_image(tmp_path / f"a.{suffix}")
    assert_array_equal(found.mask.all(axis=2), pixels[..., 3] == 0)
    assert_array_equal(found[5:], RGB[5:])


@pytest.mark.parametrize("nodata", [0, -9999])
def test_nodata_is_masked(tmp_path, nodata):
    pixels = np.array([[0, 5], [-9999, 7]], np.int16)
    tifffile.imwrite(tmp_path / "a.tif", pixels, extratags=[(42113, "s", 0, str(nodata))])
    assert_array_equal(read_image(tmp_path / "a.tif").mask, pixels == nodata)


def test_a_focal_stack_is_not_taken_for_bands(tmp_path):
    tifffile.imwrite(tmp_path / "z.tif", DEEP.T, imagej=True, metadata={"axes": "ZYX"})
    with pytest.raises(ImageError, match="stack of images"):
        read_image(tmp_path / "z.tif")


@pytest.mark.parametrize("suffix", ["png", "jpg", "tif", "bmp", "ppm", "gif", "webp"])
@pytest.mark.parametrize("share", [0, 0.003, 0.6])
def test_a_truncated_file_is_named(tmp_path, suffix, share):
    path = tmp_path / f"cut.{suffix}"
    pillow(RGB)(path)
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    with pytest.raises(ImageError, match=f"cut.{suffix}"):
        read_image(path)


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(ImageError, match=r"gone\.png: No such file"):
        read_image(tmp_path / "gone.png")


def test_an_enormous_image_is_refused_from_its_header(tmp_path):
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    chunk = struct.pack(">I", 13) + header + struct.pack(">I", zlib.crc32(header))
    (tmp_path / "a.png").write_bytes(b"\x89PNG\r\n\x1a\n" + chunk)
    with pytest.raises(ImageError, match="too large"):
        read_image(tmp_path / "a.png")
