"""With labels that say nothing about the pictures, only a leak can beat chance."""

import numpy as np
import pytest
from scipy.stats import binom

import toys
from pictures import texture
from texloom import experiment, read_image
from texloom.features import store
from toys import plugin, save, save_classes  # noqa: F401

pytestmark = pytest.mark.usefixtures("plugin")

SOURCES, CLASSES = 32, 4
NEAREST = {"knn": {"n_neighbors": 1}}
REDUCERS = ["pca", "isomap", "lle", "laplacian_eigenmaps"]
PROTOCOLS = {
    "leave_one_out": None,
    "k_fold": {"folds": 3},
    "holdout": {"test": 0.5, "repeats": 2},
    "split": {"train": "train.txt", "test": "test.txt"},
    "retrieval": {"indexed": 8, "top": 1, "repeats": 2},
}


def shuffled(folder, kind):
    """Every source is unlike the others, and comes as two near-identical tiles or two copies."""
    random = np.random.default_rng(0)
    names = []
    for i, label in enumerate(random.permutation(SOURCES) % CLASSES):
        picture = texture(12, 12, seed=i, grain=random.uniform(0.3, 2)) // 2
        pictures = [np.hstack([picture, picture + 1])] if kind == "tiles" else [picture, picture]
        for copy, pixels in enumerate(pictures):
            names.append(save(folder / f"c{label}" / f"{i}_{copy}.png", pixels).name)
    # Some copies fall on both sides.
    (folder / "train.txt").write_text("\n".join(names[:16] + names[16::2]))
    (folder / "test.txt").write_text("\n".join(names[17::2]))
    return {"path": folder, "tiles": 12 if kind == "tiles" else None}


@pytest.mark.parametrize("kind", ["tiles", "copies"])
@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_shuffled_labels_score_at_chance(tmp_path, protocol, kind):
    spec = {"dataset": shuffled(tmp_path, kind), "protocol": {protocol: PROTOCOLS[protocol]}}
    plain = {
        "descriptors": "centred",
        "reducers": ["none", *({name: {"n_components": 3}} for name in REDUCERS)],
    }
    tuned = {"descriptors": {"steps": {"power": {"tune": [1, 2]}}}}
    if protocol != "leave_one_out":
        tuned["reducers"] = {"pca": {"n_components": {"tune": [2, 4]}}}
    if protocol != "retrieval":
        plain["classifiers"] = [NEAREST, "lda"]
        tuned["classifiers"] = {"knn": {"n_neighbors": {"tune": [1, 3]}}}
    for parts in (plain, tuned):
        for result in experiment.run(spec | parts, n_jobs=1).results:
            assert result.error is None
            trials = len(set(result.data.groups[result.folds[0].test]))
            trials = SOURCES if protocol in ("leave_one_out", "k_fold") else trials
            assert result.score <= binom.ppf(0.999, trials, 1 / CLASSES) / trials < 0.8, (
                result.label
            )


def test_the_same_tiles_score_perfectly_as_unrelated_files(tmp_path):
    shuffled(tmp_path, "tiles")
    for file in list(tmp_path.glob("c*/*.png")):
        picture = read_image(file)
        save(file, picture[:, :12])
        save(file.with_stem(f"{file.stem}b"), picture[:, 12:])
    spec = {"dataset": tmp_path, "descriptors": "steps", "classifiers": NEAREST}
    assert experiment.run(spec).results[0].accuracy == 1


def test_nothing_that_is_fitted_sees_a_test_image(tmp_path):
    spec = {
        "dataset": save_classes(tmp_path),
        "descriptors": "centred",
        "reducers": {"watcher": {"columns": {"tune": [1, 2]}}},
        "protocol": {"k_fold": {"folds": 3}},
    }
    (result,) = experiment.run(spec, n_jobs=1).results
    pixels = np.array([result.data.load(i).tobytes() for i in range(18)], object)

    def marks(rows):
        """A difference of two features does not depend on the calibration."""
        return np.diff(rows[:, :2]).round(6).ravel()

    fits = [set(marks(rows)) for rows in toys.fits]
    assert len(fits) == 3 * (5 * 2 + 1)
    for k, fold in enumerate(result.folds):
        assert toys.calibrated[k] == set(np.delete(pixels, fold.test))
        *inner, last = fits[11 * k : 11 * (k + 1)]
        assert last == set(np.delete(marks(result.features()), fold.test))
        assert all(seen < last for seen in inner)


def test_a_value_range_comes_from_the_training_images(tmp_path):
    for i in range(8):
        deep = texture(bands=None, seed=i).astype(np.uint16) * (13 + i)
        save(tmp_path / "ab"[i % 2] / f"{i}.png", deep)
    spec = {"dataset": tmp_path, "descriptors": "steps", "protocol": {"k_fold": {"folds": 2}}}
    (result,) = experiment.run(spec).results
    images = [result.data.load(i) for i in range(8)]
    train = [image for i, image in enumerate(images) if i not in result.folds[0].test]
    assert np.array_equal(result.features(), toys.Steps().fit(train).transform(images))
    assert len(store.entries()) == 2
