import json
import shutil
import subprocess
import sys

import numpy as np
import PIL.Image
import pyogrio
import pytest
import rasterio
import rasterio.shutil
import rasterio.warp
import shapely
import tifffile
from scipy import ndimage
from sklearn.metrics import adjusted_rand_score

import texloom
from scenes import CRS, TRANSFORM, write_geotiff
from texloom import TexloomError
from texloom._utils.progress import silent
from texloom.images.annotations import painted
from texloom.images.raster_files import open_raster
from texloom.maps import cluster, segment, train_on_raster, write_segmentation
from texloom.segmentation import examples, segmenter
from texloom.synthetic import texture

NAMES = ["coral", "sand", "straw"]
_Y, _X = np.indices((200, 290))
# The disc leaves slivers that are narrower than any window, so nothing gets all of it right.
TRUTH = np.where(np.hypot(_Y - 90, _X - 70) < 85, 0, np.where(_X + _Y / 4 < 215, 1, 2))
SCENE = np.choose(TRUTH[..., None], [texture(name, 99, 290)[:200] for name in NAMES])
QUICK = texloom.descriptor("lbp", points=8, radius=[1, 2, 3])
BOXES = {  # left, top, right, bottom
    "coral": [(20, 30, 50, 50), (70, 130, 100, 160)],
    "sand": [(165, 5, 190, 30), (140, 170, 160, 195)],
    "straw": [(240, 10, 280, 40), (220, 150, 280, 190)],
}


@pytest.fixture(scope="module")
def model():
    tiles = [texture(name, seed, 48) for name in NAMES for seed in range(12)]
    quickly = {"descriptor": "ring_cn", "augment": "none", "cache": False, "folds": 3}
    return texloom.train(tiles, np.repeat(NAMES, 12), **quickly)


def strokes(values):
    labels = np.zeros((*TRUTH.shape, *np.shape(values)[1:]), np.uint8)
    for value, boxes in zip(values, BOXES.values(), strict=True):
        for left, top, right, bottom in boxes:
            labels[top:bottom, left:right] = value
    return labels


def write_shapes(path, crs=CRS, boxes=BOXES, field="cover", **options):
    def placed(points):
        x, y = TRANSFORM.c + 2 * points[:, 0], TRANSFORM.f - 2 * points[:, 1]
        return np.transpose(rasterio.warp.transform(CRS, crs, x, y))

    names, corners = zip(*((name, box) for name, own in boxes.items() for box in own), strict=True)
    shapes = shapely.to_wkb(shapely.transform(shapely.box(*np.transpose(corners)), placed))
    columns = [np.arange(len(names)), np.array(names, object)]
    pyogrio.raw.write(
        path, shapes, columns, ["id", field], crs=crs, geometry_type="Polygon", **options
    )
    return path


def test_borders_are_drawn_more_finely_than_the_window(model):
    sharp, vague = (segment(model, SCENE, sharpen=choice) for choice in (True, False))
    right = sharp.labels == np.array(NAMES)[TRUTH]
    assert right.mean() > max(0.955, (vague.codes == TRUTH).mean())
    assert sharp.confidence[right].mean() > sharp.confidence[~right].mean() + 0.1
    assert 0 < sharp.confidence.min() <= sharp.confidence.max() <= 1


def test_tiles_join_and_threads_change_nothing(model, monkeypatch):
    monkeypatch.setattr(segmenter, "TILE_CELLS", 32)
    one, three = (segment(model, SCENE, n_jobs=jobs) for jobs in (1, 3))
    np.testing.assert_array_equal(one.codes, three.codes)
    np.testing.assert_array_equal(one.confidence, three.confidence)
    assert (one.codes == TRUTH).mean() > 0.95
    # Tiles that did not look past their edges would meet in a step of confidence.
    plain = segment(model, SCENE, sharpen=False).confidence
    assert np.abs([*plain[128] - plain[127], *plain[:, 128] - plain[:, 127]]).mean() < 0.04
    part = segment(model, SCENE, part=(131, 57, 500, 77))
    assert (part.codes == TRUTH[57:134, 131:]).mean() > 0.96


def test_every_pixel_with_data_has_a_class_and_nodata_has_no_say(model):
    missing = (_X < 60) | (_Y < 20)
    missing[100, 5] = False
    results = [
        segment(model, np.ma.MaskedArray(np.where(mask, fill, SCENE), mask))
        for mask in [np.dstack([missing] * 3)]
        for fill in (0, 255)
    ]
    np.testing.assert_array_equal(results[0].codes, results[1].codes)
    np.testing.assert_array_equal(results[0].labels.mask, missing)
    assert (results[0].codes == TRUTH)[~missing].mean() > 0.93


def test_an_image_smaller_than_the_window_is_one_window(model):
    assert (segment(model, SCENE[70:101, 50:87]).labels == "coral").all()
    with pytest.raises(TexloomError, match="at least 3 × 3"):
        segment(model, SCENE[:2])


def test_the_command_writes_classes_confidence_and_a_preview(model, cli, tmp_path):
    model.save(tmp_path / "model")
    scene = SCENE.clip(1)
    scene[:10] = 0
    source = write_geotiff(tmp_path / "in.tif", scene, nodata=0)
    done = cli("segment", tmp_path / "model", source, "-o", tmp_path / "out.tif")
    assert done.returncode == 0, done.stderr
    expected = segment(model, source)
    assert done.stdout.splitlines()[2].split() == [
        "2",
        f"{(expected.codes[10:] == 1).mean():.1%}",
        "sand",
    ]
    with rasterio.open(tmp_path / "out.tif") as file:
        assert (file.crs, file.transform, file.nodata) == (CRS, TRANSFORM, 0)
        assert file.tags()["CLASS_3"] == "straw"
        assert file.colormap(1)[1] == (31, 119, 180, 255)
        np.testing.assert_array_equal(file.read(1), expected.codes + 1)
    with rasterio.open(tmp_path / "out.confidence.tif") as file:
        percents = file.read(1, masked=True)
    np.testing.assert_array_equal(percents.mask, expected.codes < 0)
    np.testing.assert_allclose(percents.filled(0), 100 * expected.confidence, atol=0.501)
    assert texloom.read_image(tmp_path / "out.preview.png").shape[1] > 1000
    if shutil.which("gdalinfo"):
        info = json.loads(subprocess.check_output(["gdalinfo", "-json", tmp_path / "out.tif"]))
        assert info["bands"][0]["categories"] == ["", *NAMES]


def test_an_interrupted_run_leaves_nothing(model, tmp_path):
    def interrupt(stage, done, total):
        if done:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_segmentation(model, SCENE, tmp_path / "out.tif", progress=interrupt)
    assert not list(tmp_path.iterdir())


def test_painted_numbers_are_kept_and_the_model_remembers_its_settings(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setitem(sys.modules, "rasterio", None)
    PIL.Image.fromarray(SCENE).save("scene.png")
    PIL.Image.fromarray(strokes([7, 2, 255])).save("labels.png")
    options = ["--labels", "labels.png", "--bands", "0,1", "-w", 24, "--save-model", "model"]
    done = cli("segment", "scene.png", *options, "-o", "scene.tif")
    assert "windows in 6 groups, 3 classes" in done.stdout, done.stderr
    assert "image" not in done.stdout.lower()
    assert (tifffile.imread("scene.tif") == np.array([7, 2, 255])[TRUTH]).mean() > 0.93
    saved = texloom.load_model("model")
    assert (saved.window, saved.descriptor.bands) == ((24, 24), [0, 1])
    assert saved.evaluation.summary() in done.stdout


def test_the_summary_says_what_a_single_region_does_to_the_score():
    labels = strokes([1, 2, 3])
    some, none = (
        train_on_raster(SCENE, labels * kept, descriptor=QUICK, window=20).evaluation
        for kept in ((_Y < 100) | (labels < 3), _Y < 100)
    )
    assert some.recall[3] == 0
    assert "scored as all wrong: 3." in some.summary()
    assert none.summary().startswith("There is no score")
    assert "image" not in none.summary()


def test_a_soft_brush_paints_no_further_classes():
    colors = ndimage.gaussian_filter(strokes([(255, 0, 0), (0, 200, 0), (0, 0, 255)]), (1, 1, 0))
    trained = train_on_raster(SCENE, colors, descriptor=QUICK, window=20)
    assert trained.classes.tolist() == ["#0000ff", "#00c800", "#ff0000"]


@pytest.mark.parametrize(
    ("name", "crs"), [("a.gpkg", "EPSG:3857"), ("a.shp", CRS), ("a.geojson", "EPSG:4326")]
)
def test_polygons_are_reprojected_onto_the_pixels_that_were_drawn(tmp_path, name, crs):
    from texloom.images.annotations import drawn

    boxes = {**BOXES, "sand ": [(40, 40, 60, 60)], None: [(0, 0, 9, 9)], "far": [(-50, 0, -9, 9)]}
    shapes = write_shapes(tmp_path / name, crs, boxes)
    with open_raster(write_geotiff(tmp_path / "in.tif", SCENE)) as raster:
        marks = drawn(shapes, raster, None, None)
        found = marks.read(raster.whole)
    expected = strokes([1, 2, 3])
    expected[40:60, 40:60] = 2
    expected[40:50, 40:50] = 0  # Two classes claim these.
    numbers = [0, *(["far", *NAMES].index(marks.label(k)) for k in range(1, found.max() + 1))]
    np.testing.assert_array_equal(np.take(numbers, found), expected)
    assert len(marks.notes) == 2


def test_polygons_train_a_model_for_a_deep_raster(tmp_path):
    source = write_geotiff(tmp_path / "in.tif", SCENE.astype(np.int16) * 11 - 300)
    boxes = {**BOXES, "far": [(-50, 0, -9, 9)]}
    trained = train_on_raster(
        source, write_shapes(tmp_path / "a.gpkg", boxes=boxes), descriptor=QUICK, window=20
    )
    assert (trained.evaluation.groups, trained.classes.tolist()) == (6, NAMES)
    assert "can be measured: far" in trained.evaluation.summary()
    assert (segment(trained, source).codes == TRUTH).mean() > 0.9
    trained.save(tmp_path / "model")
    notes = texloom.load_model(tmp_path / "model").evaluation.summary()
    assert "off the raster: 1" in notes
    assert "a.gpkg" not in notes


def test_windows_that_overlap_are_never_in_different_groups_of_a_class():
    labels = np.zeros((1200, 1100), np.uint8)
    random = np.random.default_rng(1)
    for y, x in random.integers(0, 1090, (150, 2)):
        labels[y, x : x + 30] = random.integers(1, 3)
    with open_raster(labels) as raster, painted(labels, raster) as marks:
        centres, classes, groups = examples.choose(marks, raster, 32, silent)
    np.testing.assert_array_equal(labels[tuple(centres.T)], classes)
    overlap = np.abs(centres[:, None] - centres).max(axis=2) < 32
    assert not (overlap & (classes[:, None] == classes) & (groups[:, None] != groups)).any()
    assert len(set(groups.tolist())) > 40


def test_the_score_is_not_flattered_by_neighbouring_windows():
    # Regions differ from each other, but their labels mean nothing.
    random = np.random.default_rng(0)
    image = np.kron(random.integers(0, 250, (8, 8)), np.ones((64, 64), int)).astype(np.uint8)
    labels = np.kron(random.integers(1, 3, (8, 8)), np.pad(np.ones((16, 16), int), 24))
    trained = train_on_raster(image, labels, descriptor="color_stats", classifier="knn", window=8)
    assert trained.evaluation.groups == 64
    assert trained.evaluation.accuracy < 0.7


def test_clusters_find_the_textures():
    found = segment(cluster(SCENE, 3, descriptor=QUICK, window=24), SCENE)
    assert found.classes.tolist() == [1, 2, 3]
    assert adjusted_rand_score(found.codes.ravel(), TRUTH.ravel()) > 0.8


def test_clusters_learn_from_enough_windows_where_most_is_nodata():
    sparse = np.ma.masked_equal(np.pad(SCENE[..., 0].clip(1), 250), 0)
    trained = cluster(sparse, 3, descriptor=QUICK, window=24)
    assert trained.evaluation.confusion.sum() > 500
    assert adjusted_rand_score(segment(trained, SCENE[..., 0]).codes.ravel(), TRUTH.ravel()) > 0.8


def test_a_piece_of_a_virtual_raster_is_not_overwritten(model, tmp_path):
    piece = write_geotiff(tmp_path / "piece.tif", SCENE)
    rasterio.shutil.copy(piece, tmp_path / "all.vrt", driver="VRT")
    with pytest.raises(TexloomError, match="also an input"):
        write_segmentation(model, tmp_path / "all.vrt", piece)
    with pytest.raises(TexloomError, match="also an input"):
        texloom.maps.write_map(tmp_path / "all.vrt", piece, "lbp")


def test_mistakes_get_one_message_and_no_file(model, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model.save("model")
    write_geotiff("in.tif", SCENE)
    write_geotiff("flat.tif", 0 * SCENE[:40, :40])
    write_geotiff("five.tif", SCENE[..., [0, 1, 2, 0, 1]])
    write_geotiff("moved.tif", strokes([1, 2, 3]), transform=rasterio.Affine(2, 0, 0, 0, -2, 9))
    write_geotiff("empty.tif", strokes([0, 0, 0]))
    PIL.Image.fromarray(SCENE).save("plain.png")
    marked = strokes([1, 2, 3])
    PIL.Image.fromarray(np.where(marked, marked, SCENE[..., 0])).save("over.png")
    PIL.Image.fromarray(np.where(marked, marked, 255)).save("white.png")
    PIL.Image.fromarray(strokes([255, 0, 0])).save("binary.png")
    write_shapes("degrees.gpkg", "EPSG:4326")
    write_shapes("far.gpkg", boxes={"a": [(900, 0, 950, 9)]})
    for layer in ("old", "new"):
        write_shapes("two.gpkg", layer=layer)
    before = sorted(tmp_path.iterdir())
    for arguments, message in [
        ("in.tif", "give MODEL IMAGE"),
        ("model in.tif --clusters 2", "give MODEL IMAGE"),
        ("model in.tif -d lbp", "a model has its own"),
        ("model five.tif", "five.tif: it has 5 bands"),
        ("model in.tif --step 0", "step=0"),
        ("in.tif --clusters 1", "from 2 to 255"),
        ("flat.tif --clusters 2 -d lbp", "fewer than 2 windows that differ"),
        ("in.tif --clusters 2 --save-model in.tif", "also an input"),
        ("in.tif --labels flat.tif", "must be the raster's size"),
        ("in.tif --labels moved.tif", "lies elsewhere"),
        ("in.tif --labels empty.tif", "no pixel of the raster has a label"),
        ("in.tif --labels over.png", "looks like a picture"),
        ("in.tif --labels white.png", "most of it is 255"),
        ("in.tif --labels binary.png -d lbp", "mark the background too"),
        ("plain.png --labels degrees.gpkg", "plain.png has no coordinates"),
        ("in.tif --clusters 2 --save-model new --part 900,0,9,9", "not in the raster"),
        ("in.tif --labels far.gpkg", "nothing in far.gpkg lies on in.tif"),
        ("in.tif --labels two.gpkg", "--layer, from"),
        ("in.tif --labels two.gpkg --layer new --field covr", "did you mean 'cover'"),
    ]:
        done = cli("segment", *arguments.split(), "-o", "out.tif")
        assert (done.returncode, sorted(tmp_path.iterdir())) == (2, before), arguments
        assert message in done.stderr


@pytest.mark.parametrize("cut", [0, 7])
def test_a_region_as_large_as_the_window_does_not_vanish(model, cut):
    scene = texture("sand", 50, 144)
    scene[48:96, 48:96] = texture("coral", 51, 48)
    found = segment(model, scene[cut:, cut:], probabilities=True)
    inside = np.pad(np.ones((48, 48), bool), 48)[cut:, cut:]
    assert (found.labels[inside] == "coral").mean() > 0.7
    assert (found.labels[~inside] == "sand").mean() > 0.95
    np.testing.assert_array_equal(found.probabilities.argmax(axis=2), found.codes)


def test_a_classifier_of_images_is_scored_against_a_reference_raster(model, cli, tmp_path):
    model.save(tmp_path / "model")
    image = write_geotiff(tmp_path / "in.tif", SCENE[60:160, 100:200])
    truth = write_geotiff(tmp_path / "truth.tif", np.uint8(TRUTH[60:160, 100:200] + 1))
    done = cli("evaluate", tmp_path / "model", image, "--truth", truth, "--json")
    expected = (segment(model, image).codes == TRUTH[60:160, 100:200]).mean()
    assert json.loads(done.stdout)["accuracy"] == pytest.approx(expected)
