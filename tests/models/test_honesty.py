"""What would flatter a score: copies, lost groups and mistaken labels. And very large sets."""

import io

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_array_equal

import texloom
from folders import labelled, save
from texloom import Model, TexloomError, synthetic
from texloom.datasets.near_duplicates import near_duplicates, sketches
from texloom.evaluation import folds

PICTURES = [synthetic.texture("bark", seed, 48) for seed in range(24)]


def found(pictures):
    return near_duplicates(
        np.vstack([sketches(np.ma.atleast_3d(p)[None]) for p in pictures]), [0] * len(pictures)
    )


def as_jpeg(pixels):
    PIL.Image.fromarray(pixels).save(file := io.BytesIO(), "JPEG", quality=90)
    return np.asarray(PIL.Image.open(file))


def test_jpeg_copies_are_held_out_with_their_originals(tmp_path):
    for number, picture in enumerate(PICTURES):
        for suffix in ("png", "jpg"):
            save(tmp_path / "abc"[number % 3] / f"{number}.{suffix}", picture, quality=98)
    evaluation = texloom.train(tmp_path, classifier="knn", folds=4).evaluation
    assert (evaluation.groups, evaluation.accuracy < 0.6) == (24, True)
    assert "look like copies were held out together: a/0.jpg = a/0.png" in evaluation.summary()


@pytest.mark.parametrize(
    "change",
    [
        as_jpeg,
        lambda p: np.asarray(PIL.Image.fromarray(p).resize((96, 96))),
        lambda p: np.asarray(PIL.Image.fromarray(p).convert("L")),
        lambda p: p * np.float32(0.003) + 7,
    ],
)
def test_an_altered_copy_is_found(change):
    assert found([*PICTURES, change(PICTURES[5])]) == [[5, 24]]


def test_shared_lighting_blank_images_and_fixed_scenes_are_not_copies():
    y, x = np.mgrid[-1:1:48j, -1:1:48j]
    vignette = 4000 * np.exp(-2 * (x**2 + y**2))
    assert found([picture[..., 1] + vignette for picture in PICTURES[:6]]) == []
    assert found([*PICTURES, *[np.full((20, 20), v) for v in (3, 4, np.nan, 1e308)]]) == []
    assert found([PICTURES[0] + picture / 4 for picture in PICTURES[1:]]) == []


def test_masked_values_do_not_show_in_a_sketch():
    hole = np.zeros((1, 48, 48, 3), bool)
    hole[:, :9, :20] = True
    a, b = (np.ma.MaskedArray(np.where(hole, v, PICTURES[0]), hole) for v in (0, 255))
    assert sketches(a).any()
    assert_array_equal(sketches(a), sketches(b))


@pytest.mark.parametrize("gap", [None, np.nan, ""])
def test_a_missing_group_or_label_is_refused(gap):
    whole, holed = ["a", "b"] * 12, ["a", "b", gap] * 8
    for labels, groups in ((whole, holed), (holed, None)):
        with pytest.raises(TexloomError, match="no value for image 2"):
            texloom.train(PICTURES, labels, groups=groups)


def test_specimens_in_folders_are_held_out_whole(tmp_path):
    for name in ("bark", "moss"):
        for seed in range(4):
            save(
                tmp_path / name / f"s{seed % 2}" / f"{seed}.png", synthetic.texture(name, seed, 32)
            )
    scores = texloom.train(tmp_path, folders="class/group", descriptor="lbp").evaluation
    assert (scores.classes.tolist(), scores.groups) == (["bark", "moss"], 2)


def test_an_image_set_keeps_its_names_and_its_skips(tmp_path):
    paths = texloom.find_images(labelled(tmp_path, seeds=range(3)))
    paths[4].write_bytes(b"")
    skipped = []
    images = texloom.ImageSet(paths, names=list("abcdefghi"), on_error=skipped.append)
    model = texloom.train(images, [path.parent.name for path in paths], descriptor="lbp", folds=2)
    assert [error.image for error in skipped] == ["e"]
    assert model.evaluation.confusion.sum(axis=1).tolist() == [3, 2, 3]
    predictions = model.predict(images)
    assert list(predictions[6:]) == list(predictions)[6:]
    assert len(predictions[predictions.codes < 0]) == 0


def test_folds_of_a_very_large_set_learn_from_a_sample_and_test_every_row(monkeypatch):
    monkeypatch.setattr(folds, "_LEAST_SAMPLE", 300)
    monkeypatch.setattr(folds, "_SAMPLE_VALUES", 0)
    monkeypatch.setattr("texloom.evaluation.pipeline._ROWS_AT_ONCE", 500)
    labels = np.repeat([0, 1, 2], [3000, 996, 4])
    rows = np.random.default_rng(0).normal(size=(4000, 10)) + 9 * labels[:, None]
    evaluation = Model.fit(texloom.descriptor("lbp"), rows, labels, folds=2).evaluation
    assert evaluation.confusion.diagonal().tolist() == [3000, 996, 4]
    assert "each fold learned from about 301 images" in evaluation.summary()


@pytest.mark.parametrize("classifier", [texloom.classifier("lda", ridge=0.01), "minkowski"])
def test_a_table_on_disk_gives_the_model_that_it_would_in_memory(monkeypatch, classifier):
    images = [synthetic.texture(name, seed, 24) for name in ("bark", "sand") for seed in range(30)]
    options = {"descriptor": "lbp", "classifier": classifier, "folds": 2, "augment": "noise"}
    monkeypatch.setattr(folds, "_LEAST_SAMPLE", 40)
    monkeypatch.setattr(folds, "_SAMPLE_VALUES", 0)
    held = texloom.train(images, np.repeat([0, 1], 30), **options)
    monkeypatch.setattr("texloom._utils.spilled.MOST_IN_MEMORY", 0)
    monkeypatch.setattr("texloom._utils.spilled._BLOCK_VALUES", 100)
    spilled = texloom.train(images, np.repeat([0, 1], 30), **options)
    assert spilled.evaluation.summary() == held.evaluation.summary()
    rows = held.descriptor.transform(images)
    odds = [np.log(model.pipeline.classify(rows)[1][:, 0]) for model in (held, spilled)]
    # Only the ridge differs, since it is in the units of the sample's scaling.
    assert odds[1] == pytest.approx(odds[0], rel=0.03, abs=0.03)
