"""TIFF files as GDAL, ImageJ and scanners write them."""

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_array_equal

from pictures import texture
from texloom import ImageError, read_image

RGB = texture()
VALID = np.indices(RGB.shape[:2])[0] > 6


def assert_masked(pixels, expected):
    pixels = np.ma.atleast_3d(pixels)
    assert_array_equal(pixels.data, expected)
    assert_array_equal(pixels.mask.all(axis=2), ~VALID)


@pytest.mark.filterwarnings("ignore:Dataset has no geotransform")
@pytest.mark.parametrize("bands", [1, 3])
@pytest.mark.parametrize("internal", [True, False])
def test_gdals_mask_band_leaves_pixels_out(tmp_path, bands, internal):
    rasterio = pytest.importorskip("rasterio")
    profile = {"height": len(RGB), "width": RGB.shape[1], "count": bands, "dtype": "uint8"}
    with (
        rasterio.Env(GDAL_TIFF_INTERNAL_MASK=internal),
        rasterio.open(tmp_path / "a.tif", "w", **profile) as file,
    ):
        file.write(np.moveaxis(RGB, 2, 0)[:bands])
        file.write_mask(VALID)
        file.build_overviews([2])
    assert_masked(read_image(tmp_path / "a.tif"), RGB[..., :bands])


def test_alpha_need_not_be_the_last_band(tmp_path):
    pixels = np.dstack([RGB, VALID * np.uint8(255), RGB[..., 0]])
    tifffile.imwrite(tmp_path / "a.tif", pixels, photometric="rgb", extrasamples=[2, 0])
    assert_masked(read_image(tmp_path / "a.tif"), pixels[..., [0, 1, 2, 4]])


def test_a_thumbnail_that_comes_first_is_not_taken_for_the_picture(tmp_path):
    for name, kind in (("marked.tif", 1), ("unmarked.tif", 0)):
        with tifffile.TiffWriter(tmp_path / name) as file:
            file.write(RGB[::4, ::4], subfiletype=kind, metadata=None)
            file.write(RGB, metadata=None)
    assert_array_equal(read_image(tmp_path / "marked.tif"), RGB)
    assert_array_equal(read_image(tmp_path / "unmarked.tif"), RGB)


def test_16_bit_cmyk_keeps_every_bit(tmp_path):
    deep = np.random.default_rng(0).integers(0, 65536, (8, 9, 3), dtype=np.uint16)
    black = np.zeros((8, 9), np.uint16)
    black[0] = 65535
    tifffile.imwrite(tmp_path / "a.tif", np.dstack([~deep, black]), photometric="separated")
    deep[0] = 0
    assert_array_equal(read_image(tmp_path / "a.tif"), deep)


def test_missing_channels_are_not_passed_over(tmp_path):
    planes, path = np.moveaxis(RGB, 2, 0)[:2], tmp_path / "a.tif"
    tifffile.imwrite(path, planes, imagej=True, metadata={"axes": "CYX"})
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 3 // 4])
    with pytest.raises(ImageError, match="missing"):
        read_image(path)
    tifffile.imwrite(path, planes, ome=True, metadata={"axes": "CYX"})
    path.write_bytes(path.read_bytes().replace(b'SizeC="2"', b'SizeC="3"'))
    with pytest.raises(ImageError, match="missing"):
        read_image(path)
