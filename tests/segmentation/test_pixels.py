"""The classifier of pixels: training, applying and scoring it."""

import json
import zipfile

import numpy as np
import PIL.Image
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage
from sklearn import metrics

import texloom
from painted_scenes import brushed, grains, patches, textures
from scenes import write_geotiff
from texloom import TexloomError
from texloom.images.annotations import open_annotations
from texloom.images.raster_files import open_raster
from texloom.segmentation import Trainer, evaluate, feature_tiles
from texloom.segmentation.strokes import Marked


def quickly(images, strokes, **options):
    return texloom.train_segmenter(images, strokes, score=False, **options)


@pytest.fixture(scope="module")
def model():
    scenes = [grains(seed) for seed in (0, 1)]
    return texloom.train_segmenter([s[0] for s in scenes], [brushed(s[1]) for s in scenes])


def test_small_grains_are_counted_in_an_image_that_was_not_painted(model):
    image, truth = grains(5)
    found = texloom.segment(model, image)
    assert (found.labels == truth).mean() > 0.97
    assert ndimage.label(found.labels == 3)[1] == ndimage.label(truth == 3)[1]
    assert "whole images that were held out" in model.evaluation.summary()
    assert model.evaluation.balanced_accuracy > 0.9
    assert found.unfamiliar < 0.1


def test_textures_of_one_brightness_are_told_apart_by_their_direction():
    image, truth = textures(0)
    trained = quickly(image, brushed(truth))
    assert evaluate(trained, *textures(1)).mean_iou > 0.92


def test_a_crack_of_one_pixel_is_not_smoothed_away():
    random, truth = np.random.default_rng(0), np.ones((96, 96), np.uint8)
    truth[:, 10::25] = 2
    # The crack has the brightness of the ground, so smoothing along edges would not keep it.
    colors = np.array([[0, 0, 0], [120, 120, 120], [150, 100, 110]])
    image = (colors[truth] + random.normal(0, 4, (96, 96, 3))).astype(np.uint8)
    trained = quickly(image, truth * (np.arange(96)[:, None] % 30 == 10))
    assert evaluate(trained, image, truth).iou[1] > 0.9


@pytest.mark.parametrize("dtype", [np.uint8, np.uint16])
def test_brightness_is_a_cue_and_a_change_of_light_is_not(dtype):
    unit = 1 if dtype == np.uint8 else 37.3

    def lit(image, gain=1, offset=0):
        return (unit * (image * gain + offset)).astype(dtype)

    (image, truth), (other, its_truth) = patches(0), patches(1)
    trained = quickly([lit(image), lit(other, 0.6)], [brushed(truth), brushed(its_truth)])
    new, wanted = patches(2)
    for gain, offset in [(1, 0), (0.7, 0), (1.4, 0), (1, 45)]:
        assert (texloom.segment(trained, lit(new, gain, offset)).labels == wanted).mean() > 0.97
    # An image that is all of one class is not stretched into two, nor moved to the other.
    for level, label in [(100, 1), (140, 2)]:
        plain = lit(np.random.default_rng(0).normal(level, 5, (96, 96)))
        assert texloom.segment(trained, plain).fractions[label] > 0.99
    fixed = quickly(lit(image), brushed(truth), match_brightness=False)
    assert texloom.segment(fixed, lit(new, 0.7)).exposure == (1, 0)


def test_it_says_how_much_of_an_image_is_unfamiliar(model):
    image = grains(5)[0]
    image[:, 96:] = textures(0)[0][:, :96]
    assert 0.4 < texloom.segment(model, image).unfamiliar < 0.65


def test_tiles_threads_and_parts_change_no_pixel(model, monkeypatch):
    image = np.ma.MaskedArray(np.tile(grains(7)[0], (4, 4))[:701, :675], False)
    image[200:330, 240:290] = image[:9] = np.ma.masked
    whole = texloom.segment(model, image, probabilities=True, n_jobs=1)
    assert_array_equal(whole.labels.mask, image.mask)
    assert_allclose(whole.probabilities.sum(axis=2), np.where(image.mask, np.nan, 1), atol=1e-5)
    assert_array_equal(whole.probabilities.argmax(axis=2)[~image.mask], whole.codes[~image.mask])
    part = texloom.segment(model, image, part=(301, 263, 77, 50), probabilities=True)
    assert_array_equal(part.probabilities, whole.probabilities[263:313, 301:378])
    monkeypatch.setattr(feature_tiles, "TILE", 256)
    image.data[image.mask] = 255
    tiled = texloom.segment(model, image, probabilities=True, n_jobs=3)
    assert_array_equal(tiled.probabilities, whole.probabilities)


def test_the_quick_path_gives_the_model_of_the_command_line(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    scenes = [grains(seed) for seed in range(3)]
    for folder in ("images", "strokes"):
        (tmp_path / folder).mkdir()
    for place, (image, _) in enumerate(scenes):
        PIL.Image.fromarray(image).save(f"images/secret{place}.png")
    strokes = brushed(scenes[1][1])
    PIL.Image.fromarray(strokes).save("strokes/secret1.png")
    (tmp_path / "strokes/classes.csv").write_text("value,name,color\n1,'=a,#ff0000\n3,007,\n")
    done = cli("train", "images", "--strokes", "strokes", "-o", "model")
    assert done.returncode == 0, done.stderr
    assert "whole strokes that were held out" in done.stdout
    assert b"secret" not in zipfile.ZipFile("model").read("tree.json")

    trainer = Trainer(texloom.find_images("images"))
    trainer.fit({0: brushed(scenes[0][1])}, score=False)
    live, saved = trainer.fit({1: strokes}, score=False), texloom.load_model("model")
    assert (saved.legend.names, saved.legend.colors[0].tolist()) == (
        ["=a", "2", "007"],
        [255, 0, 0],
    )
    expected = texloom.segment(saved, "images/secret2.png")
    assert_array_equal(trainer.segment(live, 2).confidence, expected.confidence)
    assert_array_equal(trainer.segment(live, 2).labels, expected.labels)


def test_the_score_is_not_flattered_by_the_pixels_of_one_stroke():
    # Squares differ from each other, but their labels mean nothing.
    random = np.random.default_rng(0)
    image = np.kron(random.integers(0, 250, (6, 6, 3)), np.ones((48, 48, 1), int)).astype(np.uint8)
    labels = np.kron(random.integers(1, 3, (6, 6)), np.pad(np.ones((8, 8), int), 20))
    trained = texloom.train_segmenter(image, labels)
    assert trained.evaluation.balanced_accuracy < 0.7
    assert evaluate(trained, image, labels).accuracy > trained.evaluation.balanced_accuracy + 0.15


def test_a_mask_of_objects_teaches_its_background_too(tmp_path):
    image, truth = grains(0)
    with pytest.raises(TexloomError, match=r"only 255.*--background"):
        quickly(image, 255 * (truth == 2))
    trained = texloom.train_segmenter(image, 255 * (truth == 2), background=True)
    assert "whole blocks" in trained.evaluation.summary()
    image, truth = grains(1)
    scores = trained.evaluate(image, 255 * (truth == 2))
    assert (scores.classes, scores.confusion.sum()) == (["0", "255"], truth.size)
    assert scores.mean_iou > 0.95
    assert_array_equal(trained.evaluate(image, truth == 2).confusion, scores.confusion)

    # Nodata in the reference is no background, unless it is stored as 0.
    mask = np.uint8(truth == 2)
    mask[:50] = 9
    for nodata, pixels in [(9, truth[50:].size), (0, truth.size)]:
        file = write_geotiff(tmp_path / f"{nodata}.tif", mask, nodata=nodata)
        assert trained.evaluate(image, file).confusion.sum() == pixels


def test_a_truth_of_one_class_is_said_to_miss_false_finds(model):
    image, truth = grains(0)
    assert "false finds do not count" in model.evaluate(image, truth == 1).summary()
    assert "false finds" not in model.evaluate(image, truth).summary()


def test_the_sample_of_a_large_mask_stands_for_all_of_it():
    labels = np.ones((1100, 300), np.uint8)
    labels[500:] = 2
    labels[7, :40] = 3
    with open_raster(labels) as raster, open_annotations(labels, raster, exact=True) as marks:
        marked = Marked.read(marks, labels.shape, 0)
    assert_array_equal(labels[*marked.points.T], marked.labels)
    assert len(marked.labels) < 6000
    assert_allclose(np.bincount(marked.labels, marked.stands_for), np.bincount(labels.flat), 0.08)


def test_the_scores_are_those_of_scikit_learn(model, cli, tmp_path):
    image, truth = grains(8)
    truth[:20], truth[20:25] = 0, 9
    for folder, pixels in (("images", image), ("truth", truth)):
        (tmp_path / folder).mkdir()
        PIL.Image.fromarray(pixels).save(tmp_path / folder / "a.png")
    model.save(tmp_path / "model")
    arguments = "evaluate", tmp_path / "model", tmp_path / "images", "--truth", tmp_path / "truth"
    scores = json.loads(cli(*arguments, "--json").stdout)
    pair = truth[truth > 0], texloom.segment(model, image).labels[truth > 0]
    assert scores["confusion"] == metrics.confusion_matrix(*pair).tolist()
    assert scores["mean_iou"] == pytest.approx(metrics.jaccard_score(*pair, average="macro"))
    second = scores["per_class"][1]
    for key, peer in [("users", metrics.precision_score), ("producers", metrics.recall_score)]:
        assert second[f"{key}_accuracy"] == pytest.approx(peer(*pair, labels=[2], average="macro"))
    assert second["fraction_error"] == pytest.approx((pair[1] == 2).mean() - (pair[0] == 2).mean())
    assert scores["per_class"][3]["users_accuracy"] is None
    assert "Not among the model's classes: 9." in cli(*arguments).stdout
    assert "--truth" in cli(*arguments[:3]).stderr
    assert "use `texloom segment`" in cli("predict", tmp_path / "model", tmp_path / "images").stderr


def test_another_bank_serves_too():
    image, truth = grains(0)
    assert evaluate(quickly(image, brushed(truth), bank="gaussian"), *grains(1)).accuracy > 0.9


@pytest.mark.parametrize("shape", [(1, 2), (70, 1)])
def test_the_smallest_images(shape):
    labels = 1 + (np.arange(np.prod(shape)).reshape(shape) >= np.prod(shape) / 2)
    image = (90 * labels).astype(np.uint8)
    assert texloom.segment(texloom.train_segmenter(image, labels), image).labels.shape == shape


def test_mistakes_get_a_plain_message(model):
    image, truth = grains(0)
    hidden = np.ma.MaskedArray(image, truth > 1)
    for attempt, message in [
        (lambda: quickly([image, image], [truth]), "2 images and strokes for 1"),
        (lambda: quickly(image, 0 * truth), "no pixel of the raster has a label"),
        (lambda: quickly(image, truth[1:]), "size"),
        (lambda: quickly(hidden, truth), r"none of their pixels has data: 2, 3\.$"),
        (lambda: texloom.segment(model, image, window=16), "for models of whole images"),
        (lambda: texloom.segment(model, np.dstack([image] * 5)), "5 bands"),
        (lambda: evaluate(model, image, 10 + truth), "none of the model's"),
    ]:
        with pytest.raises(TexloomError, match=message):
            attempt()


def test_one_stroke_of_each_class_is_enough_on_a_clean_image():
    truth = np.repeat(np.uint8([[1, 2]] * 40), 20, axis=1)
    trained = quickly(80 * truth, truth * (np.arange(40) % 30 == 5))
    assert evaluate(trained, 80 * truth, truth).accuracy == 1


def test_strokes_that_are_changed_in_place_are_read_again():
    image, truth = patches(0)
    trainer, strokes = Trainer([image]), brushed(truth)
    trainer.fit({0: strokes}, score=False)
    strokes[strokes == 2] = 5
    assert trainer.fit({0: strokes}, score=False).classes.tolist() == [1, 5]


def test_texture_is_seen_in_each_band_and_not_only_in_their_mean():
    truth = patches(0)[1]
    noise = np.random.default_rng(0).normal(128, 20, truth.shape)
    image = np.dstack([np.where(truth == k, noise, 128) for k in (1, 2)]).astype(np.uint8)
    assert evaluate(quickly(image, brushed(truth)), image, truth).mean_iou > 0.9
