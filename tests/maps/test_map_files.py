import json
import shutil
import subprocess

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from rasterio.control import GroundControlPoint
from rasterio.rpc import RPC
from rasterio.transform import RPCTransformer

import texloom
from scenes import CRS, TRANSFORM, write_geotiff
from texloom.maps import texture_map, write_map
from texloom.synthetic import texture

IMAGE = texture("bark", side=90)[:70]


def test_a_geotiff_keeps_its_place_and_loses_its_nodata(cli, tmp_path):
    deep = IMAGE.astype(np.uint16) * 13 + 1
    deep[20:50, 30:60] = 0
    source, output = write_geotiff(tmp_path / "in.tif", deep, nodata=0), tmp_path / "out.tif"
    options = ["-d", "haralick", "-p", "levels=32", "-f", "contrast,entropy", "--bands", "1"]
    done = cli("map", source, *options, "--window", 7, "-o", output)
    assert (done.returncode, done.stdout) == (0, "")
    assert "90 × 70 pixels × 2 features: up to 50.4 kB" in done.stderr

    descriptor = texloom.descriptor("haralick", levels=32, bands=1)
    expected = texture_map(np.ma.masked_equal(deep, 0), descriptor, 7)[..., [1, 8]]
    with rasterio.open(output) as file:
        assert (file.crs, file.transform) == (CRS, TRANSFORM)
        assert file.descriptions == ("contrast_d1", "entropy_d1")
        assert np.isnan(file.nodata)
        assert file.profile["tiled"]
        assert file.profile["compress"] == "deflate"
        np.testing.assert_array_equal(np.moveaxis(file.read(), 0, 2), expected)
    assert np.isnan(expected[23:47, 33:57]).all()
    assert np.isfinite(expected[:20]).all()


@pytest.mark.parametrize(("window", "step"), [(5, 1), (4, 1), (8, 4), (7, 4), (3, 9)])
def test_each_pixels_centre_is_its_windows(tmp_path, window, step):
    # The mean of a ramp is the place of the window's centre.
    rows, columns = np.indices((60, 80), np.uint8)
    source = write_geotiff(tmp_path / "in.tif", np.dstack([rows, columns]))
    output = tmp_path / "out.tif"
    write_map(source, output, "color_stats", window, step, features="mean", part=(11, 6, 40, 40))
    with rasterio.open(source) as before, rasterio.open(output) as after:
        assert after.res == (2 * step, 2 * step)
        assert after.xy(2, 3) == pytest.approx(before.xy(*after.read()[:, 2, 3]), abs=1e-6, rel=0)


def test_control_points_and_sensor_models_follow_the_step(tmp_path):
    points = [GroundControlPoint(y, x, 10 + x, 50 - y) for y, x in ((0, 0), (8, 40), (60, 4))]
    one, east, north = np.eye(20)[:3].tolist()
    rpcs = RPC(0, 1, 50, 0.1, one, north, 35, -35, 10, 0.1, one, east, 45, 45)
    source = write_geotiff(tmp_path / "in.tif", IMAGE, transform=None, gcps=points, rpcs=rpcs)
    write_map(source, tmp_path / "out.tif", "lbp", 8, 4)
    with rasterio.open(tmp_path / "out.tif") as file:
        assert [(p.row, p.col, p.x) for p in file.gcps[0]] == [(0, 0, 10), (2, 10, 50), (15, 1, 14)]
        with RPCTransformer(rpcs) as before, RPCTransformer(file.rpcs) as after:
            assert after.xy(3, 5, offset="ul") == pytest.approx(before.xy(12, 20, offset="ul"))


def test_a_sensor_model_is_kept_beside_a_transform(tmp_path):
    one, east, north = np.eye(20)[:3].tolist()
    rpcs = RPC(0, 1, 50, 0.1, one, north, 35, -35, 10, 0.1, one, east, 45, 45)
    write_map(write_geotiff(tmp_path / "in.tif", IMAGE, rpcs=rpcs), tmp_path / "out.tif", "lbp")
    with rasterio.open(tmp_path / "out.tif") as file:
        assert (file.transform, file.rpcs.line_off) == (TRANSFORM, 35)


@pytest.mark.skipif(not shutil.which("gdalinfo"), reason="GDAL's programs are not installed")
def test_gdalinfo_reads_a_map(tmp_path):
    names = write_map(write_geotiff(tmp_path / "in.tif", IMAGE), tmp_path / "out.tif", "lbp", 9, 3)
    done = subprocess.run(["gdalinfo", "-json", tmp_path / "out.tif"], capture_output=True)
    info = json.loads(done.stdout)
    assert done.stderr == b""
    assert (info["size"], info["geoTransform"]) == ([30, 24], [500_000, 6, 0, 4_100_000, 0, -6])
    assert "UTM zone 33N" in info["coordinateSystem"]["wkt"]
    assert [band["description"] for band in info["bands"]] == names
    assert info["metadata"][""]["DESCRIPTOR"].startswith("LBP(")


def _saved_every_way(folder):
    alpha = np.full((*IMAGE.shape[:2], 1), 255, np.uint8)
    alpha[:30, :20] = 0
    rgba, gray = np.dstack([IMAGE, alpha]), IMAGE[..., 0]
    PIL.Image.fromarray(rgba).save(folder / "alpha.png")
    PIL.Image.fromarray(IMAGE).save(folder / "photo.jpg")
    PIL.Image.fromarray(IMAGE).quantize(50).save(folder / "palette.tif")
    tifffile.imwrite(folder / "alpha.tif", rgba, photometric="rgb", extrasamples=["unassalpha"])
    tifffile.imwrite(folder / "white.tif", gray, photometric="miniswhite")
    tifffile.imwrite(folder / "turned.tif", gray, extratags=[(274, "H", 1, 6)])
    tifffile.imwrite(folder / "pages.tif", np.stack([gray, gray[::-1]]), photometric="minisblack")
    tifffile.imwrite(folder / "float.tif", np.where(gray > 190, np.nan, gray / 7), tile=(16, 16))
    return sorted(folder.iterdir())


@pytest.mark.parametrize("streamed", [False, True])
def test_plain_files_map_as_they_read_whole_or_streamed(tmp_path, monkeypatch, streamed):
    if streamed:
        monkeypatch.setattr("texloom.images.raster_files._MOST_BYTES_READ_WHOLE", 0)
    for path in _saved_every_way(tmp_path):
        write_map(path, tmp_path / "out.tif", "color_stats", 5, 2)
        expected = texture_map(texloom.read_image(path), "color_stats", 5, 2)
        np.testing.assert_array_equal(tifffile.imread(tmp_path / "out.tif"), expected, path.name)


@pytest.mark.parametrize("bands", [1, 3])
def test_a_geotiffs_own_mask_is_heeded_and_its_overviews_are_not(tmp_path, bands):
    image, missing = IMAGE[..., :bands], IMAGE[..., 0] > 170
    source = write_geotiff(tmp_path / "in.tif", image, tiled=True)
    with rasterio.Env(GDAL_TIFF_INTERNAL_MASK=True), rasterio.open(source, "r+") as file:
        file.write_mask(~missing)
        file.build_overviews([2, 4])
    expected = texture_map(np.ma.MaskedArray(image, np.dstack([missing] * bands)), "color_stats")
    np.testing.assert_array_equal(texture_map(source, "color_stats"), expected)


@pytest.mark.parametrize(("name", "driver"), [("in.img", "HFA"), ("in.png", "PNG")])
def test_other_formats_keep_their_place(tmp_path, name, driver):
    source = write_geotiff(tmp_path / name, IMAGE, driver=driver)
    write_map(source, tmp_path / "out.tif", "lbp", 5, features=0)
    with rasterio.open(tmp_path / "out.tif") as file:
        assert file.transform == TRANSFORM
        # Only the PNG says that its bands are red, green and blue.
        lbp = texloom.descriptor("lbp", color_space="rgb" if driver == "PNG" else "none")
        np.testing.assert_array_equal(file.read(1), texture_map(IMAGE, lbp, 5)[..., 0])


@pytest.mark.parametrize("jobs", [1, 2])
def test_an_interrupted_run_leaves_the_old_file_and_nothing_else(tmp_path, jobs):
    def interrupt(stage, done, total):
        if done == 2:
            raise KeyboardInterrupt

    (output := tmp_path / "out.tif").write_bytes(b"old")
    with pytest.raises(KeyboardInterrupt):
        write_map(IMAGE, output, "lbp", force=True, n_jobs=jobs, progress=interrupt)
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("out.tif", b"old")]


def test_a_new_map_drops_the_statistics_of_the_old(tmp_path):
    for suffix in ("aux.xml", "ovr", "msk"):
        (tmp_path / f"out.tif.{suffix}").write_text("of a map that was deleted")
    write_map(IMAGE, tmp_path / "out.tif", "color_stats")
    assert [path.name for path in tmp_path.iterdir()] == ["out.tif"]


def test_mistakes_get_one_message_and_no_file(cli, tmp_path, monkeypatch):
    source = write_geotiff(tmp_path / "in.tif", IMAGE)
    (tmp_path / "cut.tif").write_bytes(source.read_bytes()[:9000])
    (tmp_path / "notes.txt").write_text("no picture")
    before = sorted(tmp_path.iterdir())
    monkeypatch.chdir(tmp_path)

    def refusal(*arguments):
        done = cli("map", "-w", 5, *arguments)
        assert (done.returncode, sorted(tmp_path.iterdir())) == (2, before)
        return done.stderr.splitlines()[-1]

    assert "also an input" in refusal("in.tif", "-o", "in.tif")
    assert "should end in .tif" in refusal("in.tif", "-o", "out.png")
    assert "cut.tif: it cannot be decoded" in refusal("cut.tif", "-o", "out.tif")
    assert "not an image" in refusal("notes.txt", "-o", "out.tif")
    assert "No such file" in refusal("gone.tif", "-o", "out.tif")
    assert "no band 3" in refusal("in.tif", "--bands", "3", "-o", "out.tif")
    assert "x,y,width,height" in refusal("in.tif", "--part", "a", "-o", "out.tif")
    usage = shutil.disk_usage(tmp_path)._replace(free=20_000)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    assert "its disk has 20.0 kB free" in refusal("in.tif", "-o", "out.tif")
