"""Segmenting folders: the files, the tables, and the measures of regions."""

import csv
import json

import numpy as np
import PIL.Image
import pyogrio
import pytest
import rasterio
import rasterio.warp
import shapely
import skimage.measure
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from rasterio.transform import xy

import texloom
from painted_scenes import brushed, grains, textures
from scenes import CRS, TRANSFORM, write_geotiff
from texloom import _core
from texloom.images.boxes import Box, tiles_of
from texloom.images.pixel_size import PixelSize
from texloom.segmentation import feature_tiles, folders, regions, segment_files


@pytest.fixture(scope="module")
def model():
    image, truth = grains(0)
    return texloom.train_segmenter(image, 10 * brushed(truth), names={30: "=speck"}, score=False)


def rows(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def measured(codes, side, pixel_size=None):
    finder, found = _core.RegionFinder(), []
    for tile in tiles_of(codes.shape, side):
        finder.add(codes[tile.slices].astype(np.int32), tile.x)
        if tile.columns.stop == codes.shape[1]:
            found.append(finder.end_band(tile.rows.stop == codes.shape[0]))
    frame = regions.Frame(Box.whole(codes.shape), pixel_size)
    return regions.describe(np.concatenate(found), frame)


@given(st.integers(0, 999), st.integers(1, 14), st.integers(1, 14), st.integers(1, 9))
def test_regions_are_those_of_scikit_image_whatever_the_tiles(seed, height, width, side):
    codes = np.random.default_rng(seed).integers(-1, 2, (height, width))
    found = measured(codes, side)
    expected = [
        [
            *own.bbox[:2],
            own.area,
            *own.centroid,
            own.perimeter_crofton,
            own.axis_major_length,
            own.axis_minor_length,
        ]
        for own in skimage.measure.regionprops(skimage.measure.label(codes + 1))
    ]
    names = "top", "left", "area", "row", "column", "perimeter", "major_axis", "minor_axis"
    table = np.column_stack([found[name] for name in names]).round(5).tolist()
    assert_allclose(sorted(table), sorted(np.round(expected, 5).tolist()), atol=1e-4)


def test_shapes_are_measured_in_the_world_when_pixels_are_not_square():
    y, x = np.indices((120, 240)) * np.array([0.2, 0.1])[:, None, None] - 12
    disc = measured(np.where(np.hypot(x, y) < 10, 0, -1), 64, PixelSize(0.1, 0.2, "µm"))
    for name, value in {"diameter": 20, "minor_axis": 20, "perimeter": 20 * np.pi}.items():
        assert disc[name] == pytest.approx(value, rel=0.01)
    rising = measured(np.where(np.hypot(x - y, 4 * (x + y)) < 12, 0, -1), 64, PixelSize(1, 2, "m"))
    assert rising["orientation"] == pytest.approx(45, abs=1)


def test_a_folder_gets_classes_fractions_and_regions(model, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in/deep").mkdir(parents=True)
    image = grains(3)[0]
    PIL.Image.fromarray(image).save("in/a.1.png")
    PIL.Image.fromarray(textures(0)[0]).save("in/odd.png")
    write_geotiff("in/deep/a.tif", image)
    size = {"resolution": (4, 4), "metadata": {"unit": "um"}}
    tifffile.imwrite("in/scaled.tif", image, imagej=True, **size)
    (tmp_path / "in/broken.png").write_bytes(b"no picture")
    model.save("model")
    # The second run finds the outputs of the first among its inputs.
    for options in (["--probabilities"], []):
        done = cli("segment", "model", "in", "-o", "in/out", *options)
        assert (done.returncode, done.stderr.count("skipped")) == (1, 1), done.stderr
        assert [line.split()[1] for line in done.stderr.splitlines() if "warning" in line] == [
            "in/odd.png:"
        ]
        out, expected = tmp_path / "in/out", texloom.segment(model, image, probabilities=True)
        if options:
            assert_array_equal(
                tifffile.imread(out / "a.1.probabilities.tif"), expected.probabilities
            )
    assert not list(out.rglob("*probabilities*"))
    assert_array_equal(tifffile.imread(out / "a.1.tif"), expected.labels)
    with rasterio.open(out / "deep/a.tif") as file:
        assert (file.transform, file.tags()["CLASS_30"]) == (TRANSFORM, "=speck")

    specks = expected.labels == 30
    fractions = {r["path"]: r for r in rows(out / "fractions.csv") if r["class"] == "'=speck"}
    assert float(fractions["in/a.1.png"]["fraction"]) == pytest.approx(specks.mean(), abs=1e-6)
    assert float(fractions["in/odd.png"]["unfamiliar"]) > 0.9
    first = skimage.measure.regionprops(skimage.measure.label(specks))
    x, y = np.mean([own.centroid for own in first], axis=0)[::-1] + 0.5
    for path, unit, side, centre in [
        ("in/a.1.png", "px", 1, (x, y)),
        ("in/scaled.tif", "µm", 0.25, (x / 4, y / 4)),
        ("in/deep/a.tif", "m", 2, (500_000 + 2 * x, 4_100_000 - 2 * y)),
    ]:
        own = [r for r in rows(out / "regions.csv") if (r["path"], r["value"]) == (path, "30")]
        assert (len(own), own[0]["unit"], fractions[path]["unit"]) == (len(first), unit, unit)
        assert sum(float(r["area"]) for r in own) == float(fractions[path]["area"])
        assert float(fractions[path]["area"]) == specks.sum() * side**2
        centroids = [[float(r[f"centroid_{axis}"]) for axis in "xy"] for r in own]
        assert_allclose(np.mean(centroids, axis=0), centre, atol=1e-3, rtol=0)


def test_tiles_and_a_cluster_change_no_file(model, tmp_path, monkeypatch):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "in").mkdir()
    write_geotiff(tmp_path / "in/a.tif", grains(1)[0])
    write_geotiff(tmp_path / "in/b.tif", np.tile(grains(2)[0], (1, 3)))
    segment_files(model, tmp_path / "in", tmp_path / "here")
    monkeypatch.setattr(feature_tiles, "TILE", 256)
    monkeypatch.setattr(folders, "_SMALL_VALUES", 100_000)
    options = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    options |= {"processes": False, "n_workers": 1}
    with distributed.Client(**options) as client, texloom.on_cluster(client):
        segment_files(model, tmp_path / "in", tmp_path / "there")
        assert client.cluster.workers[0].state.executed_count >= 3
    for name in ("a.tif", "b.tif", "b.confidence.tif"):
        assert_array_equal(*(tifffile.imread(tmp_path / own / name) for own in ("here", "there")))
    assert rows(tmp_path / "here/regions.csv") == rows(tmp_path / "there/regions.csv")


def test_a_folder_of_outputs_loses_nothing(model, tmp_path):
    for name in ("a.png", "a.bmp", "b.tif"):
        PIL.Image.fromarray(grains(1)[0][:40, :40]).save(tmp_path / name)
    with pytest.raises(texloom.TexloomError, match="also an input"):
        segment_files(model, tmp_path, tmp_path, force=True)
    out = tmp_path / "out"
    out.mkdir()
    (out / "regions.csv").write_text("mine")
    with pytest.raises(texloom.TexloomError, match="--force"):
        segment_files(model, tmp_path, out)

    def interrupt(stage, done, total):
        if done == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        segment_files(model, tmp_path, out, force=True, progress=interrupt)
    assert [(path.name, path.read_text()) for path in out.iterdir()] == [("regions.csv", "mine")]
    segment_files(model, tmp_path, out, force=True)
    assert {"a.png.tif", "a.bmp.tif", "b.tif"} < {path.name for path in out.iterdir()}


def test_polygons_keep_their_numbers_and_points_score_the_map(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    truth = np.repeat([[7, 3]] * 64, 32, axis=1)
    noise = np.random.default_rng(0).normal(0, 1, (64, 64, 4))
    write_geotiff("in.tif", (truth[..., None] * [1, 2, 3, 4] + noise).astype(np.float32))
    boxes = [shapely.box(*xy(TRANSFORM, 5, x), *xy(TRANSFORM, 50, x + 9)) for x in (5, 45)]
    columns = [np.array(["forest", "water"], object), np.array([311, 3])]
    options = {"crs": CRS, "geometry_type": "Polygon"}
    pyogrio.raw.write("a.gpkg", shapely.to_wkb(boxes), columns, ["label", "id"], **options)
    done = cli("segment", "in.tif", "--labels", "a.gpkg", "--save-model", "model", "-o", "out.tif")
    assert "There is no score" in done.stdout, done.stderr
    assert (tifffile.imread("out.tif") == np.where(truth == 7, 311, 3)).mean() > 0.98

    x, y = np.transpose([xy(TRANSFORM, 60, column) for column in (3, 20, 40, 60)])
    for header, points, classes in [
        ("x,y,class", (x, y), ["forest", "forest", "forest", "water"]),
        ("lon,lat,class", rasterio.warp.transform(CRS, "EPSG:4326", x, y), [311, 311, 311, 3]),
    ]:
        lines = [",".join(map(str, row)) for row in zip(*points, classes, strict=True)]
        (tmp_path / "points.csv").write_text("\n".join([header, *lines]))
        done = cli("evaluate", "model", "in.tif", "--truth", "points.csv", "--json")
        assert json.loads(done.stdout or done.stderr)["confusion"] == [[2, 1], [0, 1]]


def test_an_image_with_no_pixels_is_skipped_by_name(model, tmp_path):
    (tmp_path / "in").mkdir()
    tifffile.imwrite(tmp_path / "in" / "a.tif", np.full((32, 32), np.nan, "f4"))
    tifffile.imwrite(tmp_path / "in" / "b.tif", grains(1)[0][:32, :32])
    skipped = []
    segment_files(model, tmp_path / "in", tmp_path / "out", on_error=skipped.append)
    assert list(map(str, skipped)) == [f"{tmp_path / 'in' / 'a.tif'}: every pixel is masked"]
    assert (tmp_path / "out" / "b.tif").is_file()


def test_a_range_that_leaves_one_level_is_named():
    image, truth = (part[:64, :64] for part in grains(0))
    bank = texloom.filter_bank("gaussian", value_range=(0, 1e7))
    with pytest.warns(texloom.RangeWarning, match="image 0: the value range leaves"):
        bank.fit([image])
    bank = texloom.filter_bank("gaussian", value_range=(0, 1e7))
    strokes = np.zeros_like(truth)
    strokes[5, 5:40], strokes[50, 5:40] = 1, 2
    with pytest.warns(texloom.RangeWarning, match="image 0: the value range leaves"):
        texloom.train_segmenter(image, strokes, bank=bank, score=False)
