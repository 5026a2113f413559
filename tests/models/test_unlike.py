"""Images, batches and frames that are unlike the training ones."""

import csv

import numpy as np
import PIL.Image
import pytest
from PIL import ImageFilter

import texloom
from folders import save
from texloom import synthetic
from texloom.models import judging
from texloom.models.image_statistics import STATISTICS
from texloom.models.profile import Profile

NAMES = ["bark", "moss", "sand"]


def images(seeds, side=48):
    """Of steady colour, as from one camera."""
    grays = [synthetic.texture(name, seed, side).mean(axis=2) for name in NAMES for seed in seeds]
    return [
        np.uint8((120 + 30 * (g - g.mean()) / g.std()).clip(0, 255)[..., None] * [1, 0.85, 0.6])
        for g in grays
    ]


NEW = images(range(100, 110))


def blurred(pixels, radius):
    return np.asarray(PIL.Image.fromarray(pixels).filter(ImageFilter.GaussianBlur(radius)))


@pytest.fixture(scope="module")
def model():
    labels = np.repeat(NAMES, 20)
    return texloom.train(
        images(range(20)), labels, descriptor=["color_stats", "lbp"], folds=4, cache=False, n_jobs=1
    )


def test_images_like_the_training_ones_are_left_alone(model):
    found = model.predict(NEW)
    assert sum(map(bool, found.unlike)) <= 2
    assert np.median(found.confidence) > 0.9


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda p: p[:20, :20], "size (smaller)"),
        (lambda p: p // 16 * 16, "depth (fewer levels)"),
        (lambda p: p // 2, "brightness (darker)"),
        (lambda p: p[..., ::-1], "colour (another hue)"),
        (lambda p: p[..., 1], "colour (greyer)"),
        (lambda p: blurred(p, 2), "sharpness (blurred)"),
    ],
)
def test_an_unlike_image_is_flagged_with_its_reason(model, change, reason):
    one = model.predict_one(change(NEW[-1]))
    assert reason in one.unlike
    assert (one.novel, one.confidence < 0.9) == (True, True)


def test_a_batch_is_noticed_where_no_image_of_it_would_be(model):
    dimmed = [np.uint8(pixels * 0.86) for pixels in NEW]
    alone = [model.predict_one(pixels) for pixels in dimmed]
    batch = model.predict(dimmed)
    assert not any("brightness (darker)" in one.unlike for one in alone)
    assert "brightness (darker) in 30" in batch.notes[0]
    assert batch.confidence.max() < 0.9


def test_a_batch_is_not_novel_for_its_usual_spread_when_the_classes_are_far_apart():
    codes = np.arange(60) % 3
    statistics = np.random.default_rng(0).normal(size=(60, len(STATISTICS)))
    profile = Profile.fit(statistics, codes, held_out_novelty=np.full(60, 0.01))
    deviations = profile.deviations(statistics, codes)
    assert not profile.of_batch(deviations, novelty=profile.of_images(deviations)[0])
    assert profile.of_batch(deviations, novelty=np.full(60, 0.9))


def test_a_batch_of_one_class_is_not_unlike(model):
    assert sum(map(bool, model.predict(NEW[:10]).unlike)) <= 1


def test_masked_pixels_do_not_count_as_dark(model):
    hole = np.zeros((48, 48, 3), bool)
    hole[:, :20] = True
    unlike = model.predict_one(np.ma.MaskedArray(NEW[0], hole)).unlike
    assert not [reason for reason in unlike if reason != "novelty"]


def test_a_large_frame_is_judged_in_tiles_among_whole_images(model):
    frame = np.vstack([np.hstack([NEW[k], NEW[k + 1], NEW[k + 20]]) for k in (0, 2, 4)])
    first, mixed, last = model.predict([NEW[0], frame, NEW[10]])
    assert (first.label, mixed.label, last.label) == ("bark", "bark", "moss")
    assert mixed.shares == pytest.approx({"bark": 2 / 3, "sand": 1 / 3})
    assert (mixed.runner_up, mixed.unlike, first.shares) == ("sand", ["size (judged in tiles)"], {})
    assert 0.55 < mixed.confidence < 0.7


def test_batches_depend_on_neither_threads_nor_stacks(model, tmp_path, monkeypatch):
    monkeypatch.setattr(judging, "BATCH", 16)
    model.save(tmp_path / "m")
    given = NEW[:15] + [blurred(pixels, 0.6) for pixels in NEW[15:]]
    files = [save(tmp_path / f"{k:02}.png", pixels) for k, pixels in enumerate(given)]
    parts = list(model.predict_batches(given))
    assert [indices for indices, _ in parts] == [list(range(15)), list(range(15, 30))]
    again = texloom.load_model(tmp_path / "m", n_jobs=3).predict(files)
    assert again.unlike == parts[0][1].unlike + parts[1][1].unlike
    assert again.confidence == pytest.approx(model.predict(given).confidence)


def test_the_command_says_why_and_can_abstain(model, tmp_path, cli):
    model.save(tmp_path / "m")
    save(tmp_path / "new" / "a.png", NEW[0])
    save(tmp_path / "new" / "b.png", blurred(NEW[-1], 2))
    done = cli(
        "predict", tmp_path / "m", tmp_path / "new", "--min-confidence", 0.9, "--probabilities"
    )
    sharp, soft = csv.DictReader(done.stdout.splitlines())
    assert (sharp["label"], soft["label"], sharp["p_bark"]) == ("bark", "", sharp["confidence"])
    assert "sharpness (blurred)" in soft["unlike"]
    assert "1 of 2" in done.stderr
    assert (
        "from 0 to 1"
        in cli("predict", tmp_path / "m", tmp_path / "new", "--min-confidence", 90).stderr
    )


def test_predictions_as_a_data_frame(model):
    found = model.predict([NEW[0], blurred(NEW[-1], 2)], min_confidence=0.9)
    frame = found.to_pandas()
    assert (frame["label"][0], frame["label"].isna().tolist()) == ("bark", [False, True])
    assert frame.filter(like="p_").drop(columns="runner_up_probability").sum(
        axis=1
    ).tolist() == pytest.approx([1, 1])
    assert len(model.predict([]).to_pandas()) == 0
