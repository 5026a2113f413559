import json
from pathlib import Path

import numpy as np
import pandas
import pyogrio
import pytest
import rasterio
import rasterio.warp
import shapely
import tifffile
from pyarrow import parquet
from skimage.measure import regionprops

import texloom
from texloom.errors import DataWarning

RNG = np.random.default_rng(0)
IMAGE = RNG.poisson([900, 30], (40, 50, 2)).astype(np.uint16)
LABELS = np.zeros((40, 50), np.uint16)
LABELS[2:14, 3:20], LABELS[2:6, 3:9], LABELS[20:38, 25:45], LABELS[0, 49] = 3, 0, 700, 701
PLACE = rasterio.Affine(10, 0, 500_000, 0, -10, 4_000_000)


@pytest.fixture(autouse=True)
def _in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def cells():
    metadata = {"axes": "CYX", "Channel": {"Name": ["DAPI", "GFP"]}, "PhysicalSizeX": 0.5}
    tifffile.imwrite("cells.ome.tif", np.moveaxis(IMAGE, 2, 0), metadata=metadata)
    tifffile.imwrite("labels.tif", LABELS)
    return "extract", "cells.ome.tif", "--objects", "labels.tif", "-d", "radiomics"


@pytest.fixture
def fields():
    """Two that overlap, one off the raster, and one that holds no pixel's centre."""
    options = {"crs": "EPSG:32633", "transform": PLACE, "dtype": "uint16"}
    with rasterio.open("scene.tif", "w", "GTiff", 50, 40, 1, **options) as scene:
        scene.write(IMAGE[..., 0], 1)
    boxes = [(2, 3, 22, 13), (12, 3, 60, 23), (90, 0, 99, 9), (5.1, 5.1, 5.3, 5.3)]

    def in_degrees(points):
        ground = [500_000, 4_000_000] + points * [10, -10]
        return np.transpose(rasterio.warp.transform("EPSG:32633", "EPSG:4326", *ground.T))

    wkb = shapely.to_wkb(shapely.transform([shapely.box(*box) for box in boxes], in_degrees))
    columns = [np.array(["=1+1", "007", "c", "d"], object), np.array([1.5, np.nan, 3, 4])]
    options = {"crs": "EPSG:4326", "geometry_type": "Polygon"}
    pyogrio.raw.write("fields.gpkg", wkb, columns, ["crop", "Area"], **options)
    return wkb


@pytest.mark.parametrize("shape", [(40, 50), (4, 10, 50)])
def test_size_centroid_and_intensity_are_scikit_images(shape):
    image, labels = IMAGE.reshape(*shape, 2), LABELS.reshape(shape)
    spacing, is_flat = (3, 0.5, 2)[-len(shape) :], len(shape) == 2
    frame = texloom.measure(image, labels, spacing=spacing, channels=["DAPI", "GFP"])
    assert frame.index.tolist() == [3, 700, 701]
    for region in regionprops(labels, image):
        row = frame.loc[region.label]
        assert row["pixels" if is_flat else "voxels"] == region.num_pixels
        assert row["area" if is_flat else "volume"] == region.num_pixels * np.prod(spacing)
        centroid = row.filter(like="centroid").tolist()
        assert centroid[::-1] == pytest.approx(region.centroid)
        for name in "mean", "std", "min", "max":
            expected = getattr(region, f"intensity_{name}")[1]
            assert row[f"intensity_{name}_GFP"] == pytest.approx(expected)
        assert row["DAPI_stat_mean"] == pytest.approx(region.intensity_mean[0])


@pytest.mark.parametrize("spacing", [None, 0.8])
def test_an_object_has_the_features_of_its_mask(spacing):
    volume = texloom.Volume(IMAGE[..., 0].reshape(4, 10, 50), (2, 1, 1))
    labels = LABELS.reshape(volume.shape).astype(np.int64) << 30
    radiomics = texloom.descriptor("radiomics", spacing=spacing)
    row = texloom.measure(volume, labels, radiomics).loc[700 << 30]
    alone = radiomics.describe(volume.with_mask(labels == 700 << 30))
    np.testing.assert_array_equal(row.iloc[-len(alone) :], alone)


def test_any_descriptor_gives_raw_intensities():
    with pytest.warns(DataWarning, match="1 left out, such as the image, object 701"):
        frame = texloom.measure(IMAGE[..., 0], LABELS, "haralick")
    assert frame.loc[3, "intensity_mean"] == pytest.approx(IMAGE[LABELS == 3, 0].mean())
    assert list(frame.attrs["texloom"]["descriptor"]) == ["haralick"]


@pytest.mark.parametrize(
    ("labels", "message"),
    [(LABELS[1:], "shape"), (LABELS * 0, "no objects"), (LABELS / 2, "whole numbers")],
)
def test_bad_labels_get_a_message(labels, message):
    with pytest.raises(texloom.TexloomError, match=message):
        texloom.measure(IMAGE[..., 0], labels)


@pytest.mark.parametrize("channels", [["GFP", "GFP"], ["GFP"], "ab"])
def test_each_channel_needs_a_name_of_its_own(channels):
    with pytest.raises(texloom.TexloomError, match="a different name for each"):
        texloom.measure(IMAGE, LABELS, channels=channels)


def test_every_format_holds_the_same_table_and_its_settings(cli, cells):
    for suffix in ("csv", "parquet", "npz") * 2:
        assert cli(*cells, "-p", "bins=16", "-o", f"t.{suffix}").returncode == 0
    frame = pandas.read_csv("t.csv")
    pandas.testing.assert_frame_equal(frame, pandas.read_parquet("t.parquet"))
    assert frame[["area", "unit"]].iloc[1].tolist() == [90, "µm"]
    assert frame["GFP_cm_contrast_2D_avg"].isna().tolist() == [False, False, True]
    assert "nan" not in Path("t.csv").read_text("utf-8").lower()
    settings = json.loads(Path("t.csv.json").read_text())
    assert settings["descriptor"]["radiomics"]["bins"] == 16
    assert settings["versions"]["texloom"] == texloom.__version__
    assert json.loads(parquet.read_schema("t.parquet").metadata[b"texloom"]) == settings
    with np.load("t.npz") as archive:
        assert json.loads(archive["settings"].item()) == settings
        assert archive["properties"]["centroid_x"].tolist() == frame["centroid_x"].tolist()


def test_a_picture_is_resampled_by_its_pixel_size(cli, cells):
    assert cli(*cells, "-p", "spacing=0.25", "-o", "t.csv").returncode == 0
    radiomics = texloom.descriptor("radiomics", spacing=0.25)
    expected = texloom.measure(IMAGE, LABELS, radiomics, spacing=0.5, channels=["DAPI", "GFP"])
    column = "DAPI_stat_energy"
    assert pandas.read_csv("t.csv")[column].tolist() == pytest.approx(expected[column].tolist())


@pytest.mark.filterwarnings("default::texloom.errors.DataWarning")
@pytest.mark.parametrize("descriptor", ["radiomics", "haralick"])
def test_polygons_go_back_to_a_geopackage(cli, fields, descriptor):
    for _ in range(2):
        done = cli(
            "extract", "scene.tif", "--objects", "fields.gpkg", "-d", descriptor, "-o", "t.gpkg"
        )
        assert done.returncode == 1, done.stderr
    assert "1 of the shapes" in done.stderr
    assert "object 4" in done.stderr
    meta, _, wkb, columns = pyogrio.raw.read("t.gpkg")
    table = dict(zip(meta["fields"], (column.tolist() for column in columns), strict=True))
    assert (meta["crs"], wkb.tolist()) == ("EPSG:4326", fields[:2].tolist())
    assert (table["crop"], table["Area_attribute"][0]) == (["=1+1", "007"], 1.5)
    assert (table["pixels"], table["area"]) == ([200, 760], [20_000, 76_000])
    assert (table["position_x"][0], table["position_y"][0]) == (500_120, 3_999_920)
    assert table["intensity_mean"][0] == pytest.approx(IMAGE[3:13, 2:22, 0].mean())
    assert descriptor in pyogrio.read_info("t.gpkg")["layer_metadata"]["texloom"]


@pytest.mark.filterwarnings("default::texloom.errors.DataWarning")
def test_attributes_stay_text_in_a_spreadsheet(cli, fields):
    for _ in range(2):
        assert (
            cli("extract", "scene.tif", "--objects", "fields.gpkg", "-o", "t.csv").returncode == 1
        )
    assert pandas.read_csv("t.csv", dtype=str)["crop"].tolist() == ["'=1+1", "007"]


def test_a_geopackages_primary_key_is_kept(fields):
    options = {"crs": "EPSG:4326", "geometry_type": "Polygon", "layer_options": {"FID": "parcel"}}
    pyogrio.raw.write("keyed.gpkg", fields[:2], [np.array([17, 40])], ["parcel"], **options)
    table = texloom.extract("scene.tif", "radiomics", objects="keyed.gpkg").to_pandas()
    assert table["parcel"].tolist() == [17, 40]


def test_a_geopackage_needs_polygons_and_replaces_no_others(cli, cells, fields):
    assert "needs polygons" in cli(*cells, "-o", "t.gpkg").stderr
    Path("mine.gpkg").write_bytes(Path("fields.gpkg").read_bytes())
    done = cli("extract", "scene.tif", "--objects", "fields.gpkg", "-o", "mine.gpkg")
    assert done.returncode == 2
    assert "--force" in done.stderr


def test_each_files_attributes_are_kept():
    for name, attributes in ("a", {"grade": 2}), ("b", {"grade": "high", "note": "edge"}):
        Path("drawn").mkdir(exist_ok=True)
        tifffile.imwrite(f"{name}.tif", IMAGE[..., 0])
        shape = shapely.geometry.mapping(shapely.box(5, 5, 20, 20))
        feature = {"type": "Feature", "geometry": shape, "properties": attributes}
        Path(f"drawn/{name}.geojson").write_text(json.dumps([feature]))
    texloom.extract("*.tif", "radiomics", objects="drawn", output="t.parquet")
    table = parquet.read_table("t.parquet").to_pydict()
    assert (table["grade"], table["note"]) == (["2", "high"], [None, "edge"])
