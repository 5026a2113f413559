"""Small components that record what they are given, and folders of labelled pictures."""

import textwrap

import numpy as np
import PIL.Image
import pytest
from sklearn.base import TransformerMixin
from sklearn.neighbors import KNeighborsClassifier

import texloom
from pictures import texture
from texloom import experiment
from texloom.plugins import registry

measured = []
"""The pixels of each image that a toy descriptor measured."""
calibrated = []
"""For each calibration, the pixels of its images."""


class Steps(texloom.Descriptor):
    """The mean and spread of the differences at several lags."""

    lags: texloom.Several[int] = (1, 2)
    power: float = 1.0

    supports_masks = True

    @property
    def smallest(self):
        return max(self.lags) + 1

    def measure(self, image):
        measured.append(image.pixels.tobytes())
        gray = image.pixels.mean(axis=2)
        steps = [np.abs(gray[lag:] - gray[:-lag]) ** self.power for lag in self.lags]
        return [value for step in steps for value in (step.mean(), step.std())]

    def feature_names(self, layers):
        return [f"{name}{lag}" for lag in self.lags for name in ("mean", "spread")]

    def merged_with(self, other):
        if self.get_params() | {"lags": 0} != other.get_params() | {"lags": 0}:
            return None
        return type(self)(**self.get_params() | {"lags": sorted({*self.lags, *other.lags})})


class Centred(Steps):
    """`Steps`, less the training images' mean level."""

    def calibrate(self, batches):
        images = [image.pixels for batch in batches for stack in batch for image in stack]
        calibrated.append({image.tobytes() for image in images})
        self.level_ = float(np.mean([image.mean() for image in images]))

    def measure(self, image):
        return np.subtract(super().measure(image), self.level_)


class Backwards(Steps):
    """`Steps`, with a distance by which the most unlike are nearest."""

    def distance(self, first, second):
        return 1 / (1 + np.abs(first[:, None] - second).sum(axis=2))


def save(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    PIL.Image.fromarray(pixels).save(path)
    return path


def save_classes(folder, classes=("fine", "middling", "coarse"), each=6, side=24):
    """A subfolder for each class, whose grain grows from one class to the next."""
    for c, name in enumerate(classes):
        for i in range(each):
            picture = texture(side, side, seed=100 * c + i, grain=0.4 * 2**c)
            save(folder / name / f"{name}_{i}.png", picture)
    return folder


fits = []
"""For each fit of `Watcher`, its rows."""


class Watcher(TransformerMixin, texloom.Component):
    """A reducer that passes on its first columns."""

    columns: int = 4

    def fit(self, features, labels=None):
        fits.append(np.array(features))
        if self.columns > features.shape[1]:
            raise RuntimeError("too many columns")
        return self

    def transform(self, features):
        return features[:, : self.columns]


class Plugin:
    @texloom.hookimpl
    def texloom_descriptors(self):
        return {"steps": Steps, "centred": Centred, "backwards": Backwards}

    @texloom.hookimpl
    def texloom_reducers(self):
        return {"watcher": Watcher}

    @texloom.hookimpl
    def texloom_classifiers(self):
        return {"plain_knn": KNeighborsClassifier}


@pytest.fixture
def plugin():
    """Installs the toys, with empty records."""
    registry.installed().add("toys", Plugin())
    for record in (measured, calibrated, fits):
        record.clear()
    yield
    registry.installed.cache_clear()


def run_yaml(folder, text, **options):
    (folder / "spec.yaml").write_text(textwrap.dedent(text), encoding="utf-8")
    return experiment.run(folder / "spec.yaml", **options)
