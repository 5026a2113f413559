import io
import json
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import RandomForestClassifier

import texloom
from texloom import Model, TexloomError, persistence, synthetic
from texloom.plugins import builtin, registry
from texloom.tables import load_calibration

FIXTURES = Path(__file__).parent / "fixtures"
RECORDED = json.loads((FIXTURES / "recorded.json").read_text())

NAMES = ["coral", "moss", "sand"]
IMAGES = [synthetic.texture(name, seed, 32) for name in NAMES for seed in range(8)]
LABELS = np.repeat(NAMES, 8)
NEW = [synthetic.texture(name, 99, 32) for name in synthetic.CLASSES]


def probes():
    """12-bit pictures from whole-number arithmetic, so that no library's upgrade changes them."""
    down, across = np.indices((24, 24))
    return [np.uint16((a * down**2 + b * across + down * across) % 4001) for a, b in RECORDED["of"]]


def assert_predicts_alike(model, path):
    model.save(path)
    loaded = texloom.load_model(path)
    assert list(loaded.predict(NEW)) == list(model.predict(NEW))
    assert loaded.evaluation.summary() == model.evaluation.summary()
    assert loaded.window == model.window == (32, 32)


@pytest.mark.parametrize(
    "options",
    [{"descriptor": name} for name in builtin.texloom_descriptors()]
    + [{"reducer": name} for name in builtin.texloom_reducers()]
    + [{"classifier": name} for name in builtin.texloom_classifiers()]
    + [{"descriptor": "edge_region", "classifier": "knn"}],
    ids=lambda options: "-".join(options.values()),
)
def test_a_loaded_model_predicts_the_same(tmp_path, options):
    model = texloom.train(IMAGES, LABELS, folds=2, cache=False, **{"descriptor": "lbp", **options})
    assert_predicts_alike(model, tmp_path / "m")


def test_a_plugins_estimator_is_saved_and_its_absence_explained(tmp_path, monkeypatch):
    forest = RandomForestClassifier(5)
    model = texloom.train(IMAGES, LABELS, descriptor="lbp", classifier=forest, folds=2)
    with pytest.raises(TexloomError, match="not registered"):
        model.save(tmp_path / "m")
    entry = registry.Entry("classifier", "forest", "test", RandomForestClassifier)
    with monkeypatch.context() as patch:
        patch.setitem(registry.installed().entries["classifier"], "forest", entry)
        assert_predicts_alike(model, tmp_path / "m")
    with pytest.raises(TexloomError, match="needs the classifier 'forest'; install the plugin"):
        texloom.load_model(tmp_path / "m")


def test_a_model_pickles_for_worker_processes():
    model = texloom.load_model(FIXTURES / "model-1.texloom")
    assert list(pickle.loads(pickle.dumps(model)).predict(probes())) == list(
        model.predict(probes())
    )


def test_numbers_as_labels_and_a_given_window_survive(tmp_path):
    lbp = texloom.descriptor("lbp")
    Model.fit(lbp, lbp.transform(IMAGES), np.repeat([7, 3, 10], 8), window=9).save(tmp_path / "m")
    model = texloom.load_model(tmp_path / "m")
    assert (model.classes.tolist(), model.window) == ([3, 7, 10], (9, 9))
    assert model.predict_one(IMAGES[0]).label == 7


@pytest.mark.parametrize(
    ("name", "form"),
    [("model-1", np.asarray), ("default-1", lambda p: np.dstack([p, p.T, p[::-1]]))],
)
def test_a_model_of_format_1_predicts_as_recorded(name, form):
    found = texloom.load_model(FIXTURES / f"{name}.texloom").predict(map(form, probes()))
    assert_array_equal(found.labels, RECORDED[name]["labels"])
    assert_allclose(found.confidence, RECORDED[name]["confidence"], rtol=1e-6)
    assert_allclose(found.novelty, RECORDED[name]["novelty"], rtol=1e-6)


def test_a_calibration_of_format_1_describes_as_recorded():
    descriptor = load_calibration(FIXTURES / "calibration-1.texloom")
    assert_allclose(descriptor.describe(probes()[0]), RECORDED["features"], rtol=1e-9)


def test_damage_anywhere_is_refused_or_changes_nothing(tmp_path):
    whole = (FIXTURES / "model-1.texloom").read_bytes()
    rows = [RECORDED["features"]]
    expected = texloom.load_model(FIXTURES / "model-1.texloom").predict_rows(rows)[0]
    messages = []
    for place in range(0, len(whole), 151):
        flipped = whole[:place] + bytes([whole[place] ^ 0x41]) + whole[place + 1 :]
        for damaged in (whole[:place], flipped):
            (tmp_path / "m").write_bytes(damaged)
            try:
                assert texloom.load_model(tmp_path / "m").predict_rows(rows)[0] == expected
            except TexloomError as error:
                messages.append(str(error))
    assert len(messages) > len(whole) / 151 * 1.5
    assert all("damaged" in message or "the limit" in message for message in messages)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda tree: tree.update(version=3), "format 3, .* upgrade texloom"),
        (lambda tree: tree.update(format="texloom calibration"), "calibration, not a model"),
        (lambda tree: tree["descriptor"].update(name="os:system"), "needs the descriptor"),
        (lambda tree: tree["features"].reverse(), "no longer gives the features"),
        (lambda tree: tree.pop("geometry"), "damaged"),
        (lambda tree: tree.update(alarms=np.ones(5)), "damaged"),
    ],
)
def test_a_file_that_cannot_be_used_says_why(tmp_path, change, message):
    tree = persistence.from_bytes((FIXTURES / "model-1.texloom").read_bytes(), "the fixture")
    change(tree)
    (tmp_path / "m").write_bytes(persistence.to_bytes(tree))
    with pytest.raises(TexloomError, match=message):
        texloom.load_model(tmp_path / "m")


class Touch:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return Path.touch, (self.path,)


def test_a_pickle_in_the_file_is_not_run(tmp_path):
    array = io.BytesIO()
    np.save(array, np.array([Touch(tmp_path / "ran")]))
    with (
        zipfile.ZipFile(FIXTURES / "model-1.texloom") as source,
        zipfile.ZipFile(tmp_path / "m", "w") as archive,
    ):
        for name in source.namelist():
            archive.writestr(name, array.getvalue() if name == "0.npy" else source.read(name))
    with pytest.raises(TexloomError, match="damaged"):
        texloom.load_model(tmp_path / "m")
    assert not (tmp_path / "ran").exists()


def test_a_folder_is_not_a_model(tmp_path):
    with pytest.raises(TexloomError, match="is a folder, not a model"):
        texloom.load_model(tmp_path)
