import io
import json
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.linear_model import RidgeClassifier
from sklearn.metrics import balanced_accuracy_score

import texloom
from folders import CLASSES, labelled, records, save
from pictures import texture
from texloom import ImageError, TexloomError, synthetic


@pytest.fixture(scope="module")
def images(tmp_path_factory):
    return labelled(tmp_path_factory.mktemp("images"))


@pytest.fixture(scope="module")
def model_file(images, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "m.texloom"
    texloom.train(images, descriptor="lbp", cache=False).save(path)
    return path


def test_with_no_option_a_folder_becomes_predictions(images, tmp_path, cli):
    done = cli("train", images, "-o", tmp_path / "m")
    assert done.returncode == 0
    assert "24 images, 3 classes" in done.stdout
    assert "Balanced accuracy" in done.stdout
    new = labelled(tmp_path / "new", seeds=[50, 51])
    save(new / "white.png", np.full((32, 32, 3), 255, np.uint8))
    assert cli("predict", tmp_path / "m", new, "-o", tmp_path / "p.csv").returncode == 0
    *known, white = rows = records(tmp_path / "p.csv")
    assert list(white)[:5] == ["path", "label", "confidence", "novel", "runner_up"]
    assert [row["label"] for row in known] == np.repeat(CLASSES, 2).tolist()
    assert (white["novel"], float(white["confidence"]) < 0.5) == ("true", True)
    printed = cli("predict", tmp_path / "m", new).stdout.splitlines()
    assert printed[1:] == [",".join(row.values()) for row in rows]


def test_labels_from_a_pattern_a_table_or_a_list_agree(images, model_file, tmp_path):
    paths = texloom.find_images(images)
    names = [path.parent.name for path in paths]
    lines = [f"{path.name};{name}" for path, name in zip(paths, names, strict=True)]
    (tmp_path / "l.csv").write_text("\n".join(["\ufeffMy list", "File;Class", *lines]), "utf-8")
    expected = texloom.load_model(model_file).predict(paths)
    for arguments in ((images, "([a-z]+)_"), (images, tmp_path / "l.csv"), (paths, names)):
        model = texloom.train(*arguments, descriptor="lbp")
        assert_allclose(model.predict(paths).confidence, expected.confidence)
        assert (model.classes.tolist(), model.window) == (list(CLASSES), (32, 32))


def test_the_scores_are_scikit_learns(tmp_path):
    labelled(tmp_path, ["sand"], range(12), 16)
    labelled(tmp_path, ["granite", "moss"], range(5), 16)
    evaluation = texloom.train(tmp_path, descriptor="lbp").evaluation
    truth, predicted = np.divmod(np.repeat(np.arange(9), evaluation.confusion.ravel()), 3)
    assert evaluation.balanced_accuracy == pytest.approx(balanced_accuracy_score(truth, predicted))
    assert evaluation.balanced_accuracy != evaluation.accuracy
    assert set(evaluation.confusions()[0][:2]) == {"sand", "granite"}
    assert "taken for" in evaluation.summary()


def test_crops_of_one_source_do_not_flatter_the_score(tmp_path):
    # The labels mean nothing, but each source has a brightness of its own.
    for source in range(16):
        for crop in range(4):
            pixels = texture(16, 16, seed=4 * source + crop) // 32 + np.uint8(15 * source)
            save(tmp_path / "ab"[source % 2] / f"s{source}_{crop}.png", pixels)
    classifier = texloom.classifier("knn", standardize=False)
    options = {"descriptor": "color_stats", "classifier": classifier}
    assert texloom.train(tmp_path, **options).evaluation.accuracy > 0.9
    assert texloom.train(tmp_path, groups=r"s\d+", **options).evaluation.accuracy < 0.5


@pytest.mark.parametrize("copy", [np.asarray, np.rot90])
def test_copies_do_not_flatter_the_score(tmp_path, copy):
    for seed in range(40):
        save(tmp_path / "ab"[seed % 2] / f"{seed}.png", texture(16, 16, seed=seed))
        save(tmp_path / "ab"[seed % 2] / f"{seed} copy.bmp", copy(texture(16, 16, seed=seed)))
    evaluation = texloom.train(tmp_path, descriptor="lbp", classifier="knn").evaluation
    assert (evaluation.groups, evaluation.accuracy < 0.75) == (40, True)
    assert "held out together" in evaluation.summary()


def test_a_class_of_one_image_is_named_and_learned(tmp_path):
    labelled(labelled(tmp_path, ["moss"]), ["sand"], [0])
    model = texloom.train(tmp_path, descriptor="lbp", classifier="svm")
    assert model.evaluation.recall["sand"] == 0
    assert "never predicted right: sand" in model.evaluation.summary()
    assert model.classes.tolist() == ["moss", "sand"]


def test_with_nothing_to_hold_out_there_is_a_model_but_no_score(tmp_path):
    flat = [np.full((8, 8), level, np.uint8) for level in (2, 2, 5, 5)]
    texloom.train(flat, list("aabb"), descriptor="histogram_stats").save(tmp_path / "m")
    model = texloom.load_model(tmp_path / "m")
    assert model.predict(flat).labels.tolist() == list("aabb")
    assert model.evaluation.balanced_accuracy is None
    assert "There is no score" in model.evaluation.summary()


def test_any_reducer_and_classifier_with_parameters(images, tmp_path, cli):
    options = "-d lbp -p radius=2 -r pca -p pca.n_components=3 -c knn -p classifier.n_neighbors=3"
    assert cli("train", images, *options.split(), "-o", tmp_path / "m").returncode == 0
    model = texloom.load_model(tmp_path / "m")
    assert model.descriptor.radius == 2
    assert (model.pipeline.reducer.n_components_, model.pipeline.classifier.n_neighbors) == (3, 3)


def test_a_model_resizes_as_it_was_trained_to(images, tmp_path):
    texloom.train(images, descriptor="lbp", resize=16).save(tmp_path / "m")
    model = texloom.load_model(tmp_path / "m")
    image = synthetic.texture("moss", 70, 32)
    small = texloom.images.pixels.resized(image, 16)
    assert model.predict_one(image) == model.predict_rows([model.descriptor.describe(small)])[0]
    assert model.window == (16, 16)


def test_masks_apply_in_training_and_predicting(images, tmp_path, cli, monkeypatch):
    keep = np.arange(32 * 32).reshape(32, 32) < 20 * 32
    paths = texloom.find_images(images)
    for path in paths:
        save(tmp_path / "masks" / path.name, keep)
    masks = ["--masks", tmp_path / "masks"]
    cli("train", images, "-d", "lbp", "--augment", "none", *masks, "-o", tmp_path / "m")
    cli("predict", tmp_path / "m", images, *masks, "-o", tmp_path / "p.csv")
    cut = [texloom.read_image(path)[:20] for path in paths]
    expected = (
        texloom.train(cut, np.repeat(CLASSES, 8), descriptor="lbp", augment="none")
        .predict(cut)
        .confidence
    )
    assert_allclose([float(r["confidence"]) for r in records(tmp_path / "p.csv")], expected, 1e-5)
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(bytes(paths[3]))))
    answer = json.loads(cli("predict", tmp_path / "m", "--stream", *masks).stdout)
    assert answer["confidence"] == pytest.approx(expected[3], abs=1e-5)

    for command, given in ("predict", images), ("predict", "--stream"), ("evaluate", images):
        done = cli(command, tmp_path / "m", given)
        assert (done.returncode, done.stdout, "trained with masks" in done.stderr) == (2, "", True)
    for command in "predict", "evaluate":
        assert cli(command, tmp_path / "m", images, "--masks", "none").returncode == 0
    model = texloom.load_model(tmp_path / "m")
    for predict, given in (model.predict, paths[:2]), (model.predict_one, paths[0]):
        with pytest.warns(UserWarning, match="trained with masks"):
            predict(given)


@pytest.mark.parametrize(("augment", "kinds"), [("focus", ["focus"]), ("none", [])])
def test_the_winner_is_augmented_as_its_spec_says(images, tmp_path, augment, kinds):
    spec = {"dataset": str(images), "descriptors": "lbp", "augment": augment}
    summary = texloom.experiment.summary(texloom.run(spec, n_jobs=1))
    (tmp_path / "results.json").write_text(json.dumps(summary))
    model = texloom.train(**texloom.models.winner(tmp_path), folds=2)
    assert list(model.evaluation.alterations) == kinds


def test_auto_is_not_joined_with_other_descriptors(images, tmp_path, cli):
    done = cli("train", images, "-d", "auto", "-d", "lbp", "-o", tmp_path / "m")
    assert (done.returncode, "-d auto chooses" in done.stderr) == (2, True)


def test_the_winner_of_an_experiment(images, tmp_path, cli):
    spec = {
        "dataset": {"path": str(images), "labels": "^(.)", "resize": 24},
        "descriptors": ["color_stats", {"concat": [{"lbp": {"radius": {"tune": [1, 2]}}}]}],
        "classifiers": [{"knn": {"n_neighbors": {"tune": [3, 5]}}}],
        "protocol": {"k_fold": {"folds": 3}},
    }
    summary = texloom.experiment.summary(texloom.run(spec, n_jobs=1))
    (tmp_path / "results.json").write_text(json.dumps(summary))
    done = cli("train", "--from", tmp_path, "-o", tmp_path / "m")
    assert "optimistic" in done.stdout
    model = texloom.load_model(tmp_path / "m")
    choice = [model.descriptor.descriptors[0].radius, model.pipeline.classifier.n_neighbors]
    assert choice in [list(fold.values()) for fold in summary["results"][1]["tuned"]]
    assert (model.classes.tolist(), model.resize) == (["c", "m", "s"], 24)

    other = labelled(tmp_path / "other", ["bark", "straw"])
    done = cli("train", other, "--from", tmp_path, "--result", 1, "-o", tmp_path / "m")
    assert "color_stats" in done.stdout
    assert "optimistic" not in done.stdout
    assert texloom.load_model(tmp_path / "m").classes.tolist() == ["bark", "straw"]
    assert (
        "not a texloom model"
        in cli("train", "--from", tmp_path, "-o", tmp_path / "results.json").stderr
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("train -o m", "name the folder"),
        ("train IN/moss -o m", "no image has a label"),
        ("train IN -c kmn -o m", "did you mean 'knn'"),
        ("train IN -p classifier.rige=1 -o m", "did you mean 'ridge'"),
        ("train IN --folds 1 -o m", "from 2 to"),
        ("train IN --tiles 0 -o m", "from 3 to"),
        ("train IN --from MODEL -o m", "not a results.json"),
        ("train IN -d lbp -p radius=40 -o m", "none of the images"),
        ("train IN -o IN/moss/moss_0.png", "not a texloom model"),
        ("train IN --labels l.csv -o l.csv", "also an input"),
        ("predict MODEL", "name the images"),
        ("predict MODEL IN --stream", "name no files"),
        ("predict gone IN", "No such file"),
        ("predict IN MODEL", "IN"),
        ("predict MODEL IN -o MODEL", "should end in .csv"),
        ("predict MODEL l.csv -o l.csv", "also an input"),
        ("predict MODEL l.csv -o p.csv", "none of the images"),
    ],
)
def test_a_mistake_gets_one_message_and_writes_nothing(
    images, model_file, tmp_path, cli, monkeypatch, options, message
):
    def filled(text):
        return text.replace("IN", str(images)).replace("MODEL", str(model_file))

    monkeypatch.chdir(tmp_path)
    (tmp_path / "l.csv").write_text("kept")
    done = cli(*map(filled, options.split()))
    assert (done.returncode, filled(message) in done.stderr.splitlines()[-1]) == (2, True), done
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("l.csv", "kept")]


def test_images_that_do_not_go_with_the_model_are_named(model_file):
    model = texloom.load_model(model_file)
    with pytest.raises(ImageError, match="image 1: it has 5 bands"):
        model.predict([texture(), texture(bands=5)])
    with pytest.raises(TexloomError, match="ambiguous"):
        model.predict(texture())
    assert_array_equal(model.predict([]).labels, [])


def test_the_stream_answers_each_line_before_the_next_is_sent(images, model_file):
    command = [sys.executable, "-m", "texloom", "predict", model_file, "--stream"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen(command, text=True, **pipes) as process:

        def ask(path):
            print(f"\n{path}\r", file=process.stdin, flush=True)
            return json.loads(process.stdout.readline())

        assert ask(images / "moss/moss_1.png")["label"] == "moss"
        assert ask("gone.png") == {"path": "gone.png", "error": "No such file or directory"}
        assert ask(images / "sand/sand_1.png")["novel"] is False
        process.communicate()
    assert process.returncode == 1


@pytest.mark.parametrize(
    "mistake",
    [{"folds": 2.5}, {"reducer": None}, {"classifier": dict}, {"descriptor": dict}, {"tiles": 2}],
)
def test_a_mistake_in_python_names_its_argument(images, mistake):
    with pytest.raises(TexloomError, match=next(iter(mistake))):
        texloom.train(images, **mistake)


def test_a_plain_estimators_refusal_is_one_message(images):
    with pytest.raises(TexloomError, match=r"RidgeClassifier: .*alpha"):
        texloom.train(images, descriptor="lbp", classifier=RidgeClassifier(-1))
