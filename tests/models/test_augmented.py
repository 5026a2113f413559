import numpy as np
import PIL.Image
import pytest
from scipy import ndimage

import texloom
from texloom import synthetic
from texloom.datasets.augmentation import Copies
from texloom.evaluation.strength import choose_strength
from texloom.plugins import registry

LABELS = np.arange(24) % 2


def grain(kind, seed, bands=()):
    """Sharp, the classes differ most in their finest noise. They also differ in coarse contrast."""
    random = np.random.default_rng(seed)
    coarse = ndimage.gaussian_filter(random.normal(size=(48, 48)), 2)
    fine = random.normal(size=(48, 48, *bands)).T
    return (128 + coarse / coarse.std() * (12, 24)[kind] + fine * (14, 4)[kind]).T.clip(0, 255)


def grains(first=0, blur=0, bands=()):
    made = (grain(kind, first + seed, bands) for seed, kind in enumerate(LABELS))
    return [ndimage.gaussian_filter(one, blur, axes=(0, 1)).astype(np.uint8) for one in made]


def test_augmentation_is_the_default_and_makes_a_model_hold_under_blur():
    def accuracy(**options):
        model = texloom.train(grains(), LABELS, descriptor="ring_cn", folds=2, **options)
        return np.mean(model.predict(grains(100, blur=0.8)).labels == LABELS), model.evaluation

    (plain, before), (augmented, after) = accuracy(augment="none"), accuracy()
    assert plain < 0.7 < 0.9 < augmented
    assert not before.alterations
    assert set(after.alterations) >= {"focus", "scale", "turn"}


def test_shuffled_labels_score_at_chance():
    images = [grain(0, seed)[:24, :24].astype(np.uint8) for seed in range(120)]
    model = texloom.train(images, np.arange(120) % 4, descriptor="lbp", folds=3)
    assert model.evaluation.accuracy < 0.4
    assert np.mean(list(model.evaluation.alterations.values())) < 0.4


@pytest.mark.parametrize(("moved", "strength"), [(0, "gentle"), (2, "strong")])
def test_the_strength_is_gentle_where_an_alteration_hides_the_class(moved, strength):
    random, codes = np.random.default_rng(0), np.arange(400) % 2
    rows = random.normal(size=(400, 3)) + codes[:, None] * [6, 1, 0]
    altered = rows + np.eye(3)[moved] * random.normal(0, 3, (400, 1))
    copies = Copies(altered, np.arange(400), np.full(400, "colour"))
    assert choose_strength(rows, codes, np.arange(400), copies) == strength


class Half(texloom.Descriptor):
    """The brightness of an image's top, or of its bottom, as a plugin's candidate."""

    is_general_purpose = True
    ROWS = slice(0, 4)

    def measure(self, image):
        return [image.pixels[self.ROWS].mean()]

    def feature_names(self, layers):
        return ["mean"]


class OtherHalf(Half):
    ROWS = slice(4, 8)


class Failing(Half):
    def measure(self, image):
        raise texloom.TexloomError("its weights are missing")


@pytest.fixture
def candidates(monkeypatch):
    entries = registry.installed().entries["descriptor"]
    for name, kind in {"top": Half, "bottom": OtherHalf, "failing": Failing}.items():
        monkeypatch.setitem(entries, name, registry.Entry("descriptor", name, "test", kind))


@pytest.mark.usefixtures("candidates")
def test_auto_blends_in_a_plugin_that_knows_the_rest_and_saves_the_blend(tmp_path):
    def images(seed):
        random = np.random.default_rng(seed)
        levels = [np.repeat([90 + 60 * (code // 2), 90 + 60 * (code % 2)], 4) for code in codes]
        return [(one[:, None] + random.integers(0, 40, (8, 8))).astype(np.uint8) for one in levels]

    # A flip turns class 1 into class 2, so the built-in descriptors cannot tell those apart.
    codes = np.arange(40) % 4
    model = texloom.train(images(0), codes, descriptor="auto", augment="noise", folds=2)
    summary = model.evaluation.summary()
    assert "auto chose ring_jet + top," in summary
    assert "failing could not be tried: its weights are missing" in summary
    model.save(tmp_path / "model")
    assert (texloom.load_model(tmp_path / "model").predict(images(1)).labels == codes).all()


def test_auto_on_the_command_line_keeps_the_shared_parameters(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    synthetic.write_samples()
    options = ("-p", "bands=1", "--augment", "focus", "--folds", "2")
    done = cli("train", "photos", "-d", "auto", *options, "-o", "model")
    assert "ring_jet + ring_cn" in done.stdout
    assert "texloom-deep would add" in done.stdout
    assert list(texloom.load_model("model").descriptor.bands) == [1]


def test_an_experiment_augments_only_when_asked(tmp_path):
    for part, images in {"train": grains(), "test": grains(100, blur=0.8)}.items():
        for number, (image, label) in enumerate(zip(images, LABELS, strict=True)):
            (folder := tmp_path / part / str(label)).mkdir(parents=True, exist_ok=True)
            PIL.Image.fromarray(image).save(folder / f"{part}{number}.png")
    spec = {"dataset": str(tmp_path), "reducers": ["none", {"pca": {"n_components": 8}}]}
    plain, augmented = (texloom.run(spec | more).results for more in ({}, {"augment": "auto"}))
    assert plain[0].accuracy < 0.7 < 0.9 < augmented[0].accuracy
    assert not augmented[1].error
