"""The one reader of masks, label images and polygons."""

import json

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from numpy.testing import assert_array_equal
from scipy import ndimage

import texloom
from pictures import texture
from scenes import TRANSFORM, write_geotiff
from texloom import DataWarning, ImageError
from texloom.images.annotations import open_annotations
from texloom.images.labels import read_labels, read_mask
from texloom.images.raster_files import open_raster

GRAY = texture(40, 48, None)
LABELS = np.zeros(GRAY.shape, np.uint8)
LABELS[4:20, 4:20], LABELS[20:30, 10:40] = 1, 3


def saved(path, pixels, **options):
    path.parent.mkdir(exist_ok=True)
    PIL.Image.fromarray(pixels).save(path, **options)
    return path


def test_labels_are_the_stored_numbers(tmp_path):
    write_geotiff(tmp_path / "geo.tif", LABELS[..., None], nbits=2)
    write_geotiff(tmp_path / "nodata.tif", np.where(LABELS, LABELS, 9)[..., None], nodata=9)
    write_geotiff(tmp_path / "low.png", LABELS[..., None], driver="PNG", nbits=4)
    (tmp_path / "low.pgm").write_bytes(b"P5 48 40 3\n" + LABELS.tobytes())
    inverted = {"photometric": "miniswhite", "description": "ImageJ=1.54f\n", "metadata": None}
    tifffile.imwrite(tmp_path / "inverted.tif", LABELS, **inverted)
    saved(tmp_path / "clear.png", np.dstack([LABELS | (LABELS == 0), (LABELS > 0) * np.uint8(255)]))
    files = [path for path in tmp_path.iterdir() if path.suffix != ".xml"]
    with open_raster(GRAY) as raster:
        for path in files:
            assert_array_equal(read_labels(path), LABELS, path.name)
            assert_array_equal(read_mask(path), LABELS > 0, path.name)
            with open_annotations(path, raster, exact=True) as marks:
                assert_array_equal(marks.read(raster.whole), LABELS, path.name)


@pytest.mark.parametrize("name", ["a.png", "a.tif", "a.gif"])
def test_under_a_palette_objects_go_by_number_and_masks_by_colour(tmp_path, name):
    image = PIL.Image.fromarray(LABELS)
    image.putpalette([9, 0, 0, 0, 0, 0, 5, 5, 5, 200, 0, 0])
    image.save(tmp_path / name, optimize=False)
    assert_array_equal(read_labels(tmp_path / name), LABELS)
    assert_array_equal(read_mask(tmp_path / name), LABELS != 1)


def test_a_mask_with_pages_is_ambiguous(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", [LABELS] * 5)
    with pytest.raises(ImageError, match="5 pages could be bands or slices"):
        read_mask(tmp_path / "a.tif")


def test_soft_edges_make_no_objects_and_touching_cells_do(tmp_path):
    mask = (LABELS > 0) * np.uint8(255)
    turned = np.asarray(PIL.Image.fromarray(mask).rotate(10, PIL.Image.BICUBIC))
    for soft in (turned, ndimage.gaussian_filter(mask, 1.5)):
        with pytest.raises(ImageError, match="edges are soft"):
            read_labels(saved(tmp_path / "a.png", soft))
    seeds = np.random.default_rng(0).random(GRAY.shape) < 0.06
    nearest = ndimage.distance_transform_edt(~seeds, return_indices=True)[1]
    cells = ndimage.label(seeds)[0][tuple(nearest)].astype(np.uint8)
    assert_array_equal(read_labels(saved(tmp_path / "a.png", cells)), cells)


@pytest.mark.parametrize("ending", ["", "_mask", "_masks", "_cp_masks", "_label"])
def test_names_are_paired(tmp_path, ending):
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in/a.ome.tif", GRAY)
    saved(tmp_path / f"objects/a{ending}.png", LABELS)
    assert texloom.extract(tmp_path / "in", "lbp", objects=tmp_path / "objects").objects == [1, 3]


@pytest.mark.parametrize("is_bare_list", [False, True])
def test_qupaths_shapes_are_masks_objects_and_classes(tmp_path, monkeypatch, is_bare_list):
    features = [
        {
            "type": "Feature",
            "geometry": {
                "type": "Polygon",
                "coordinates": [[[x, y], [r, y], [r, b], [x, b], [x, y]]],
            },
            "properties": {
                "objectType": "annotation",
                "name": f"{x}",
                "classification": {"name": name},
            },
        }
        for name, (x, y, r, b) in (("Tumor", (4, 4, 20, 20)), ("Stroma", (10, 20, 40, 30)))
    ]
    image, file = saved(tmp_path / "in/a.png", GRAY), tmp_path / "a.geojson"
    whole = {"type": "FeatureCollection", "features": features}
    file.write_text(json.dumps(features if is_bare_list else whole))
    assert_array_equal(read_labels(file, image), LABELS.clip(max=2))
    with open_raster(image) as raster, open_annotations(file, raster) as marks:
        assert marks.label(marks.read(raster.whole)[5, 5]) == "Tumor"
    (tmp_path / "shapes").mkdir()
    file.rename(tmp_path / "shapes/a.geojson")
    found = texloom.extract(tmp_path / "in", "lbp", masks=tmp_path / "shapes").features[0]
    assert_array_equal(
        found, texloom.descriptor("lbp").describe(np.ma.MaskedArray(GRAY, LABELS == 0))
    )
    monkeypatch.setattr("texloom.images.polygons.MAX_SHAPES", 1)
    with pytest.raises(ImageError, match="over 1 shapes, the limit"):
        read_mask(tmp_path / "shapes/a.geojson", image)


@pytest.mark.parametrize("option", ["masks", "objects"])
@pytest.mark.parametrize(
    "place", [{"transform": TRANSFORM @ rasterio.Affine.translation(900, 0)}, {"crs": "EPSG:32634"}]
)
def test_labels_that_lie_elsewhere_are_refused(tmp_path, option, place):
    image = write_geotiff(tmp_path / "a.tif", GRAY[..., None])
    labels = write_geotiff(tmp_path / "b.tif", LABELS[..., None], **place)
    with pytest.raises(ImageError, match="lies elsewhere"):
        texloom.extract(image, "lbp", **{option: labels})


def test_a_mask_of_a_turned_photograph_is_upright_and_says_so(tmp_path):
    exif = PIL.Image.Exif()
    exif[274] = 3
    image, mask = saved(tmp_path / "a.png", GRAY, exif=exif), saved(tmp_path / "b.png", LABELS)
    with pytest.warns(DataWarning, match="upright frame"):
        found = texloom.extract(image, "lbp", masks=mask, cache=False).features[0]
    upright = np.ma.MaskedArray(GRAY[::-1, ::-1], LABELS == 0)
    assert_array_equal(found, texloom.descriptor("lbp").describe(upright))


@pytest.mark.parametrize(("dtype", "fill"), [("i2", -9999), ("i2", -32768), ("f4", -3.4028235e38)])
def test_a_fill_that_no_tag_declares_is_background(tmp_path, dtype, fill):
    write_geotiff(tmp_path / "a.tif", np.where(LABELS, LABELS.astype(dtype), fill).astype(dtype))
    assert_array_equal(read_mask(tmp_path / "a.tif"), LABELS > 0)
    assert_array_equal(read_labels(tmp_path / "a.tif"), LABELS)
