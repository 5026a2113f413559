"""train --good-only, inspect, evaluate, the demo and the detection protocol."""

import csv
import functools
import io
import json
import shutil
from pathlib import Path

import numpy as np
import PIL.Image
import pytest
import rasterio
import tifffile
from skimage import measure
from sklearn.metrics import roc_auc_score

import texloom
from texloom.inspection import surface
from texloom.inspection.evaluation import DetectionScores, Outcome, pixel_counts, region_overlap


def save(image, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(image).save(path, compress_level=1)


def rows(path):
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def here(tmp_path, monkeypatch, good, detector):
    """A folder with a detector, and a data set in MVTec's layout."""
    monkeypatch.chdir(tmp_path)
    detector.save("model")
    for number, image in enumerate(good[:6]):
        save(image, tmp_path / f"set/train/good/{number}.png")
    for number, kind in enumerate(["good", "good", "hole", "hole", "stain"]):
        image, truth = surface("weave", 100 + number, 128, defect=None if kind == "good" else kind)
        save(image, tmp_path / f"set/test/{kind}/{number % 2}.png")
        if kind != "good":
            save(truth, tmp_path / f"set/ground_truth/{kind}/{number % 2}_mask.png")
    return tmp_path


def test_training_names_a_bad_image_and_keeps_its_name_out_of_the_model(cli, here):
    shutil.copy("set/test/hole/0.png", "set/train/good/secret.png")
    done = cli("train", "set", "--good-only", "--min-area", 9, "-o", "model")
    assert done.returncode == 0, done.stderr
    assert "set aside set/train/good/secret.png" in done.stdout.replace("\\", "/")
    assert "6 good images support a false-alarm rate of 14%" in done.stdout
    assert b"secret" not in (here / "model").read_bytes()
    assert texloom.load_model("model").min_area == 9


def test_inspect_writes_tables_heat_maps_and_a_report(cli, here, detector):
    shutil.copy("set/test/stain/0.png", "set/test/stain/=1+<b>.png")
    for _ in range(2):
        done = cli("inspect", "model", "set/test", "-o", "out")
        assert (done.returncode, done.stdout) == (0, "4 of 6 defective\n"), done.stderr
    results = {row["path"]: row for row in rows("out/results.csv")}
    for path, row in results.items():
        found = detector.inspect(path)
        assert float(row["score"]) == pytest.approx(found.score, abs=1e-6)
        assert row["defective"] == str(found.defective).lower() == str("good" not in path).lower()
        boxes = [r for r in rows("out/regions.csv") if r["path"] == path]
        assert [int(r["x"]) for r in boxes] == [defect.box.x for defect in found.regions]
    hot, cold = (texloom.read_image(f"out/heat/{kind}/0.png") for kind in ("hole", "good"))
    assert (hot[..., 0] > hot[..., 2].astype(int) + 100).any()
    assert (cold[..., 0] <= cold[..., 2]).all()
    page = (here / "out/report.html").read_text(encoding="utf-8")
    assert "=1+&lt;b&gt;" in page
    assert page.index("<b>hole/0") < page.index("<b>good/0")


def test_a_georeferenced_strip_gets_its_heat_and_areas_in_metres(cli, here, detector):
    strip = surface("weave", 5, 700)[0][:64]
    strip = np.hstack([strip, strip[:, ::-1]])
    strip[30:36, 1100:1106] //= 2
    transform = rasterio.Affine(0.5, 0, 1000, 0, -0.5, 2000)
    profile = {"count": 3, "dtype": "uint8", "crs": "EPSG:32633", "transform": transform}
    with rasterio.open("strip.tif", "w", "GTiff", 1400, 64, photometric="RGB", **profile) as file:
        file.write(np.moveaxis(strip, 2, 0))
    assert cli("inspect", "model", "strip.tif", "-o", "out").returncode == 0
    with rasterio.open("out/heat/strip.tif") as file:
        assert file.transform == transform
        np.testing.assert_array_equal(file.read(1), detector.inspect(strip).heat)
    spot = rows("out/regions.csv")[0]
    assert (float(spot["area"]), spot["unit"]) == (int(spot["pixels"]) / 4, "m")
    assert float(spot["map_x"]) == pytest.approx(1000 + 1103 / 2, abs=2)


def test_bad_files_are_skipped_and_foreign_files_are_kept(cli, here):
    (here / "set/test/good/cut.png").write_bytes(b"\x89PNG")
    done = cli("inspect", "model", "set/test/good", "--values", "-o", "out")
    assert done.returncode == 1
    assert "cut.png" in done.stderr
    assert tifffile.imread("out/heat/0.tif").shape == (128, 128)
    (here / "out/results.csv").write_text("mine")
    assert cli("inspect", "model", "set/test/hole", "-o", "out").returncode == 2
    assert (here / "out/results.csv").read_text() == "mine"


def test_a_drifted_batch_gets_a_warning(here, detector, good):
    for number, image in enumerate(good[:5]):
        save(image // 2, here / f"dim/{number}.png")
    with pytest.warns(texloom.DataWarning, match="drifted.*darker"):
        texloom.inspection.inspect_files(detector, "dim", "out")
    assert "has drifted" in (here / "out/report.html").read_text(encoding="utf-8")
    assert detector.drift([detector.inspect(image).conditions for image in good]) is None


def test_a_stream_answers_each_line(cli, here, monkeypatch):
    lines = b"set/test/hole/0.png\nmissing.png\nset/test/good/0.png\n"
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(lines)))
    done = cli("inspect", "model", "--stream")
    hole, missing, fine = map(json.loads, done.stdout.splitlines())
    assert done.returncode == 1
    assert (hole["defective"], len(hole["regions"]), fine["defective"]) == (True, 1, False)
    assert "error" in missing


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("predict model set/test", "use `texloom inspect`"),
        ("train set --good-only -c knn -o m", "--classifier does not go with --good-only"),
        ("train set --false-alarms 0.1 -o m", "goes with --good-only"),
        ("inspect model set --threshold 2 --false-alarms 0.1 -o out", "not both"),
        ("evaluate model set/test/hole", "a folder named good"),
    ],
)
def test_mistakes_get_one_message(cli, here, line, message):
    done = cli(*line.split())
    assert done.returncode == 2
    assert message in done.stderr


def test_evaluate_agrees_with_scikit_learn(cli, here, detector):
    told = json.loads(cli("evaluate", "model", "set", "--json").stdout)
    paths = texloom.find_images("set/test")
    heat = np.array([detector.inspect(path).heat for path in paths])
    truth = np.zeros(heat.shape, bool)
    truth[2:] = [np.array(PIL.Image.open(p)) for p in texloom.find_images("set/ground_truth")]
    assert told["auroc"] == roc_auc_score(truth.any(axis=(1, 2)), heat.max(axis=(1, 2)))
    assert told["pixel_auroc"] == pytest.approx(roc_auc_score(truth.flat, heat.flat), abs=1e-4)
    assert (told["found"], told["false_alarms"], told["kinds"]["hole"]["images"]) == (3, 0, 2)
    assert json.loads(cli("evaluate", "model", "set/test", "--json").stdout) == told
    shutil.rmtree("set/ground_truth")
    assert "overlap" not in cli("evaluate", "model", "set").stdout


def test_evaluate_takes_masks_of_the_part(cli, here):
    for path in Path("set/test").rglob("*.png"):
        image = texloom.read_image(path).copy()
        image[:, :12] = 0
        save(image, path)
    save(np.tile(np.arange(128) >= 12, (128, 1)), here / "part.png")
    whole, part = (
        json.loads(cli("evaluate", "model", "set", "--json", *options).stdout)
        for options in ([], ["--masks", "part.png"])
    )
    assert (whole["false_alarms"], part["false_alarms"], part["found"]) == (2, 0, 3)
    assert part["pixel_auroc"] > whole["pixel_auroc"]


def test_a_printed_threshold_keeps_its_rate():
    outcomes = [Outcome("", "good", 1.2344, False, 0, 0), Outcome("", "hole", 3, True, 0, 0)]
    assert DetectionScores(outcomes, "2").summary().endswith("1.235")


def test_even_images_can_be_inspected_at_any_rate(cli, here):
    for number in range(4):
        save(np.full((40, 40), 90, np.uint8), here / f"even/{number}.png")
    assert cli("train", "even", "--good-only", "--false-alarms", 0.2, "-o", "model").returncode == 0
    assert cli("inspect", "model", "even", "-o", "out").stdout == "0 of 4 defective\n"


def test_earlier_heat_maps_are_not_inspected(cli, here):
    for output in "set/test/good/first", "second":
        assert cli("inspect", "model", "set/test/good", "-o", output).stdout == "0 of 2 defective\n"


def test_region_overlap_follows_its_definition():
    rng = np.random.default_rng(0)
    truth = np.zeros((60, 60), bool)
    truth[5:25, 5:30] = truth[40:43, 50:52] = True
    heat = rng.random(truth.shape) + 0.3 * truth
    heat[40:43, 50:52] += 0.4
    regions = [heat[tuple(region.coords.T)] for region in measure.regionprops(measure.label(truth))]
    thresholds = np.sort(heat[~truth])[::-1][: int(0.3 * (~truth).sum())]
    expected = np.mean([(region > t).mean() for region in regions for t in thresholds])
    assert region_overlap(pixel_counts(heat, truth)) == pytest.approx(expected, abs=2e-3)


def test_the_detection_protocol_compares_banks(cli, here):
    banks = "filter_banks: [{surface: {levels: {grid: [2, 3]}}}]"
    (here / "spec.yaml").write_text(f"dataset: set\n{banks}\nprotocol: detection\n")
    done = cli("run", "spec.yaml", "-o", "out")
    assert done.returncode == 0, done.stderr
    expected = texloom.train_detector("set").evaluate("set")
    assert float(rows("out/results.csv")[1]["region_overlap"]) == expected.region_overlap
    assert len(rows("out/predictions.csv")) == 10
    page = (here / "out/report.html").read_text(encoding="utf-8")
    assert "image AUROC with surface(levels=" in page
    assert page.count("6 good images support") == 1
    texloom.experiment.spec.read_spec(json.loads((here / "out/results.json").read_text())["spec"])
    for spec, message in [
        ({"descriptors": "lbp", "protocol": "detection"}, "uses no descriptors"),
        ({"filter_banks": "surface"}, "need protocol: detection"),
    ]:
        with pytest.raises(texloom.TexloomError, match=message):
            texloom.run({"dataset": "set", **spec})


def test_the_demo_finds_its_defects(cli, tmp_path, monkeypatch):
    fewer = functools.partial(texloom.inspection.write_surfaces, good=6, each=1)
    monkeypatch.setattr("texloom.inspection.demo.write_surfaces", fewer)
    done = cli("demo", "--defects", "-j", 1, "-o", tmp_path)
    assert done.returncode == 0, done.stderr
    assert "4 of 4" in done.stdout
    assert (tmp_path / "inspection/report.html").exists()
