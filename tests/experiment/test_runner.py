import csv
import json
import os

import numpy as np
import pytest
from sklearn.model_selection import cross_val_predict
from sklearn.pipeline import Pipeline

import texloom
import toys
from pictures import texture
from texloom import experiment
from texloom.parallel import processes
from texloom.plugins import registry
from toys import Steps, plugin, save, save_classes  # noqa: F401

pytestmark = pytest.mark.usefixtures("plugin")

THREE_FOLDS = {"k_fold": {"folds": 3}}


@pytest.fixture
def root(tmp_path):
    """So small that the pictures are often mistaken."""
    return save_classes(tmp_path / "set", side=4)


def run(root, n_jobs=1, **spec):
    return experiment.run({"dataset": root, "descriptors": "steps", **spec}, n_jobs=n_jobs).results


def predictions(results):
    return [result.predicted.tolist() for result in results]


@pytest.mark.parametrize(
    ("name", "protocol"), [("steps", "leave_one_out"), ("centred", THREE_FOLDS)]
)
def test_predictions_are_those_of_a_scikit_learn_pipeline(root, name, protocol):
    results = run(
        root,
        descriptors=name,
        reducers={"pca": {"n_components": {"grid": [1, 3]}}},
        classifiers=["lda", {"plain_knn": {"n_neighbors": 3}}],
        protocol=protocol,
    )
    assert [r.grid["reducer.n_components"] for r in results] == [1, 1, 3, 3]
    for result in results:
        pipeline = Pipeline(
            [
                (kind, registry.create(kind, s.name, s.parameters))
                for kind, s in result.settings.items()
            ]
        )
        images = [texloom.read_image(root / file) for file in result.data.names]
        splits = [(np.delete(np.arange(18), fold.test), fold.test) for fold in result.folds]
        right = cross_val_predict(pipeline, images, result.data.labels, cv=splits)
        assert result.predicted.tolist() == right[result.tested].tolist()
    assert min(result.accuracy for result in results) < 1


def test_a_grid_is_measured_once_and_scores_as_its_members_do_alone(root):
    grid = [[1], [3, 1], [2, 3]]
    together = run(root, descriptors={"steps": {"lags": {"grid": grid}}}, protocol=THREE_FOLDS)
    assert len(toys.measured) == 18
    for lags, result in zip(grid, together, strict=True):
        (alone,) = run(root, descriptors={"steps": {"lags": lags}}, protocol=THREE_FOLDS)
        assert np.array_equal(result.features(), alone.features())
        assert predictions([result]) == predictions([alone])


def test_classifiers_share_a_reducers_fit(root):
    classifiers = ["lda", {"plain_knn": {"n_neighbors": {"grid": [1, 2, 3]}}}]
    assert len(run(root, reducers="watcher", classifiers=classifiers, protocol=THREE_FOLDS)) == 4
    assert len(toys.fits) == 3


def test_an_interrupted_run_goes_on_from_its_cache(root):
    def interrupt(stage, done, total):
        if "describing" in stage and len(toys.measured) == 36:
            raise KeyboardInterrupt

    spec = {"dataset": root, "descriptors": "centred", "protocol": THREE_FOLDS}
    with pytest.raises(KeyboardInterrupt):
        experiment.run(spec, progress=interrupt)
    experiment.run(spec)
    assert len(toys.measured) == 3 * 18
    experiment.run(spec, cache=False)
    assert len(toys.measured) == 6 * 18


@pytest.mark.parametrize("protocol", [THREE_FOLDS, {"retrieval": {"indexed": 2, "top": 3}}])
def test_an_interrupted_run_does_not_fit_again_unless_the_data_changed(root, protocol):
    def interrupt(stage, done, total):
        if len(toys.fits) == 2:
            raise KeyboardInterrupt

    def fits_after_an_interruption(meanwhile):
        toys.fits.clear()
        with pytest.raises(KeyboardInterrupt):
            experiment.run(spec, progress=interrupt)
        meanwhile()
        return experiment.run(spec).results, len(toys.fits) - 2

    spec = {"dataset": root, "descriptors": "steps", "reducers": "watcher", "protocol": protocol}
    resumed, fits = fits_after_an_interruption(lambda: None)
    assert fits == 1
    repeated = experiment.run(spec).results
    assert len(toys.fits) == 3 + 3
    assert (predictions(resumed), resumed[0].score) == (predictions(repeated), repeated[0].score)
    assert fits_after_an_interruption(lambda: save(root / "fine/fine_0.png", texture()))[1] == 3


def test_tuning_finds_the_useful_value(tmp_path):
    (result,) = run(
        save_classes(tmp_path / "set"),
        descriptors={"steps": {"power": {"tune": [0, 1]}}},
        classifiers={"plain_knn": {"n_neighbors": {"tune": [50, 1]}}},
        protocol=THREE_FOLDS,
    )
    chosen = {"descriptor.power": 1, "classifier.n_neighbors": 1}
    assert [fold.tuned for fold in result.folds] == [chosen] * 3
    assert result.accuracy == 1


def test_a_descriptors_own_distance_is_used_only_on_its_own_features(root):
    spec = {"reducers": ["none", "watcher"], "classifiers": {"knn": {"n_neighbors": 1}}}
    plain, backwards = (run(root, descriptors=name, **spec) for name in ("steps", "backwards"))
    assert backwards[0].accuracy < 0.2 < plain[0].accuracy
    assert backwards[1].accuracy == plain[1].accuracy


def test_a_failure_is_reported_and_the_others_finish(root):
    results = run(
        root,
        descriptors=[{"steps": {"lags": 7}}, "steps"],
        reducers={"watcher": {"columns": {"grid": [9, 2]}}},
    )
    small = "coarse/coarse_0.png: it is 4 × 4, and must be at least 8 × 8"
    assert [r.error for r in results] == [small, small, "RuntimeError: too many columns", None]
    assert [r.accuracy is None for r in results] == [True, True, True, False]
    with pytest.raises(texloom.TexloomError, match="at least 8 × 8"):
        run(root, descriptors={"steps": {"lags": 7}})


@pytest.mark.slow
def test_processes_give_the_same_numbers(root, monkeypatch):
    spec = {"reducers": ["watcher", {"pca": {"n_components": 2}}], "classifiers": "decision_tree"}
    alone = run(root, **spec)
    assert len(toys.fits) == 18
    monkeypatch.setattr(processes, "START_SECONDS", 0)
    monkeypatch.setattr(processes, "_HAND_OVER_SECONDS", 0)
    assert predictions(run(root, n_jobs=2, **spec)) == predictions(alone)
    assert len(toys.fits) == 18 + 1


def test_a_table_stands_in_for_a_descriptor_or_for_the_images(root, tmp_path):
    (result,) = run(root)
    rows = [[root / n, *row] for n, row in zip(result.data.names, result.features(), strict=True)]
    with (table := tmp_path / "table.csv").open("w", newline="") as file:
        csv.writer(file).writerows([["path", *"abcd"], *rows[::-1]])
    assert predictions(run(root, descriptors={"table": table})) == predictions([result])
    (alone,) = experiment.run({"dataset": table}).results
    assert alone.predicted.tolist()[::-1] == result.predicted.tolist()


def test_the_command_writes_everything_and_names_what_it_skips(tmp_path, cli):
    markup = "&lt;" if os.name == "nt" else "<script>"  # Windows allows no < in a name.
    save_classes(tmp_path / "one", ["=1+1", markup, "plain"], each=4)
    save_classes(tmp_path / "two", each=4)
    (tmp_path / "two" / "fine" / "cut.png").write_bytes(b"\x89PNG")
    (spec := tmp_path / "spec.yaml").write_text(
        "datasets: [one, {path: two, protocol: {retrieval: {indexed: 2, top: 2, repeats: 2}}}]\n"
        "descriptors: [{steps: {lags: {grid: [1, 99]}}}]\n"
    )
    done = cli("run", spec, "-o", out := tmp_path / "out")
    assert done.returncode == 1
    assert "skipped two: fine/cut.png" in done.stderr
    assert "failed: one: steps + lda: " in done.stderr
    assert "100.00%  steps(lags=1) + lda" in done.stdout

    tree = json.loads((out / "results.json").read_text(encoding="utf-8"))
    first, failed, retrieval, _ = tree["results"]
    assert (first["descriptor"], first["reducer"], first["classifier"]) == ("steps", "none", "lda")
    assert (tree["format"], first["accuracy"], failed["accuracy"]) == (1, 1, None)
    assert retrieval["retrieval_rate"] == pytest.approx(np.mean(retrieval["fold_scores"]))
    assert list(tree["datasets"][1]["skipped"]) == ["fine/cut.png"]
    assert "fine/cut.png" in (out / "report.html").read_text(encoding="utf-8")

    def read(name):
        return list(csv.DictReader((out / name).read_text(encoding="utf-8").splitlines()))

    assert [row["descriptor.lags"] for row in read("results.csv")] == ["1", "99"] * 2
    rows = read("predictions.csv")
    assert [row["result"] for row in rows] == ["1"] * 12 + ["3"] * 12
    assert {row["predicted"] for row in rows[:12]} == {"'=1+1", markup, "plain"}


def test_an_output_that_would_lose_data_is_refused_before_any_work(root, tmp_path, cli):
    (labels := tmp_path / "results.csv").write_text("fine_0.png,a\n")
    (spec := tmp_path / "s.yaml").write_text(
        "dataset: {path: set, labels: results.csv}\ndescriptors: steps"
    )
    for output, message in [(tmp_path, "is also an input"), (labels / "x", "is a file")]:
        done = cli("run", spec, "-o", output)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert message in done.stderr
    assert not toys.measured


def test_a_grey_file_among_colour_ones_and_a_class_of_one(root):
    save(root / "lone" / "grey.png", texture(4, 4, bands=None))
    for protocol in ("leave_one_out", THREE_FOLDS):
        (result,) = run(root, protocol=protocol)
        assert result.predicted[result.truth == "lone"].tolist() not in (["lone"], [])


def test_classes_that_are_all_single_groups_are_refused(tmp_path):
    dataset = {"path": save_classes(tmp_path, ("a", "b"), each=2), "groups": "folder"}
    with pytest.raises(texloom.TexloomError, match="every class is a single image or group"):
        experiment.run({"dataset": dataset, "descriptors": "lbp"})
