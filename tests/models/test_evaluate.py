"""Scoring a saved classifier on a new folder, a given split, and the report."""

import json
import re
import shutil

import pytest

import texloom
from folders import save
from texloom import synthetic

NAMES = ["bark", "<moss>", "sand"]


def fill(folder, seeds, below=""):
    for name in NAMES:
        for seed in seeds:
            pixels = synthetic.texture(name.strip("<>"), seed, 40)
            save(folder / name / below / f"{name.strip('<>')}{seed}.png", pixels)
    return folder


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    root = tmp_path_factory.mktemp("evaluate")
    model = texloom.train(fill(root / "train", range(12)), descriptor="lbp", folds=3, cache=False)
    model.save(root / "m")
    fill(root / "new", range(50, 54))
    (root / "new/bark/bark50.png").rename(root / "new/sand/slipped.png")
    return root


def test_the_scores_are_those_of_the_predictions(root, cli):
    scores = json.loads(cli("evaluate", root / "m", root / "new", "--json").stdout)
    files = texloom.find_images(root / "new")
    labels = texloom.load_model(root / "m").predict(files).labels
    right = [label == file.parent.name for label, file in zip(labels, files, strict=True)]
    assert (scores["images"], scores["accuracy"]) == (12, pytest.approx(sum(right) / 12))
    assert scores["recall"]["sand"] == 0.8
    assert "1  sand taken for bark" in cli("evaluate", root / "m", root / "new").stdout


def test_classes_are_found_at_any_depth_and_unknown_ones_are_named(root, tmp_path, cli):
    for specimen in "ab":
        fill(tmp_path, [60 + ord(specimen), 70], below=specimen)
    save(tmp_path / "marble" / "a.png", synthetic.texture("marble", 0, 40))
    (tmp_path / "sand" / "empty.png").touch()
    done = cli("evaluate", root / "m", tmp_path)
    assert (done.returncode, "empty.png" in done.stderr) == (1, True)
    assert done.stdout.startswith("12 images in 6 groups, 3 classes")
    assert "does not know (marble)" in done.stdout
    assert cli("evaluate", root / "m", tmp_path / "bark").stdout.startswith("4 images")
    assert "model's classes" in cli("evaluate", root / "m", tmp_path / "marble").stderr
    by_name = cli("evaluate", root / "m", tmp_path, "--labels", "^(bark|sand)")
    assert by_name.stdout.startswith("8 images")


def test_the_report_shows_the_mistake_and_its_neighbours_as_text(root, tmp_path, cli):
    line = ["evaluate", root / "m", root / "new", "--report", tmp_path / "r.html"]
    assert cli(*line, "--training", root / "train").returncode == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("<moss>" not in page, "&lt;moss&gt;" in page) == (True, True)
    mislabels, mistakes, examples = re.split('Nearest training images|id="evidence"', page)
    assert "sand/slipped.png" in mislabels.partition("Likely mislabels")[2]
    assert "<b>bark</b>bark/bark" in mistakes
    assert ("slipped" not in examples, examples.count("<img")) == (True, 6)
    (tmp_path / "r.html").write_text("<p>Mine</p>")
    assert "--force" in cli(*line).stderr


def test_copies_of_training_images_are_named(root, tmp_path, cli):
    options = ["--report", tmp_path / "r.html", "--training", root / "train"]
    folder = shutil.copytree(root / "new", tmp_path / "new")
    assert "copies" not in cli("evaluate", root / "m", folder, *options).stdout
    shutil.copy(root / "train/sand/sand3.png", folder / "sand/again.png")
    (folder / "bark/empty.png").touch()
    done = cli("evaluate", root / "m", folder, *options)
    assert "1 of the 13 look like copies of training images: sand/again.png." in done.stdout
    assert done.stderr.count("empty.png") == 1


def test_the_report_keeps_the_lines_of_autos_table(root, tmp_path):
    options = {"descriptor": "auto", "augment": "none", "folds": 2}
    texloom.train(root / "new", report=tmp_path / "r.html", **options)
    assert re.search(r"<pre>auto chose .*\n +held out", (tmp_path / "r.html").read_text("utf-8"))


def test_train_writes_its_report_with_the_model_or_not_at_all(root, tmp_path, cli):
    line = ["train", root / "new", "-d", "lbp", "--folds", 2, "--report", tmp_path / "r.html"]
    assert "cannot hold both" in cli(*line, "-o", tmp_path / "r.html").stderr
    assert not list(tmp_path.iterdir())
    assert cli(*line, "-o", tmp_path / "m").returncode == 0
    page = (tmp_path / "r.html").read_text(encoding="utf-8")
    assert ("these same specimens" in page, "On altered images" in page) == (True, True)


def test_a_given_split_is_learned_from_and_scored_as_given(root, tmp_path):
    shutil.copytree(root / "train", tmp_path / "set/train")
    shutil.copytree(root / "new", tmp_path / "set/test")
    model = texloom.train(tmp_path / "set", descriptor="lbp", folds=3, report=tmp_path / "r.html")
    alone = texloom.load_model(root / "m").evaluate(root / "new")
    assert model.evaluation.confusion.tolist() == alone.confusion.tolist()
    assert "train folder alone" in model.evaluation.summary()
    assert "test/sand/slipped.png" in (tmp_path / "r.html").read_text(encoding="utf-8")
    assert model.evaluate(tmp_path / "set").confusion.sum() == 12
    assert model.evaluation.to_pandas()["images"].tolist() == [4, 3, 5]


@pytest.mark.parametrize(("names", "photos"), [(["bark", "sand"], 2), (["bark"], 1)])
def test_named_crops_are_one_group_and_widen_the_interval(root, tmp_path, names, photos):
    model, found = texloom.load_model(root / "m"), {}
    for word in "crop", "view":
        for name in names:
            for k in range(4 * photos):
                file = tmp_path / word / name / f"{name}{k // 4}_{word}{k % 4}.png"
                save(file, synthetic.texture(name, 80 + k, 40))
        found[word] = model.evaluate(tmp_path / word)
    assert found["crop"].groups == len(names) * photos
    assert found["crop"].interval[0] < found["view"].interval[0]
