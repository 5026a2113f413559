import numpy as np
import pytest

import texloom
from probe import GrayProbe, Probe
from texloom.plugins import builtin
from texloom.testing import check_descriptor

BUILT_IN = list(builtin.texloom_descriptors())


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_passes(name):
    check_descriptor(texloom.descriptor(name))


@pytest.mark.parametrize("name", BUILT_IN)
def test_every_built_in_takes_the_common_parameters(name):
    levels = {} if name == "radiomics" else {"color_space": "lab", "value_range": [9, 240]}
    descriptor = texloom.descriptor(name, bands=[4, 0, 2], **levels)
    if isinstance(descriptor, texloom.GrayDescriptor):
        descriptor.set_params(channels="each")
    check_descriptor(descriptor)


class Random(Probe):
    def measure(self, image):
        return super().measure(image) + np.random.default_rng().random(256)


class ShortOfNames(Probe):
    def feature_names(self, layers):
        return super().feature_names(layers)[1:]


class RepeatsNames(Probe):
    def feature_names(self, layers):
        return ["x"] * 256 * len(layers)


class CentresItsBatch(Probe):
    def measure_all(self, stacks):
        rows = super().measure_all(stacks)
        return rows - rows.mean(axis=0)


class IgnoresMask(Probe):
    def measure(self, image):
        return super().measure(texloom.Image(image.pixels))


class LearnsAFunction(Probe):
    def calibrate(self, batches):
        self.rule_ = lambda: None


class DividesByContrast(Probe):
    def measure(self, image):
        return super().measure(image) / image.pixels.std()


class CastsItsInput(Probe):
    def fit_transform(self, images, y=None):
        return super().fit_transform([image.astype(np.uint8) for image in images])


class ReadsMemoryInOrder(Probe):
    def transform(self, images):
        rows = super().transform(images)
        return rows + [[image.ravel("K")[1]] for image in images]


class ChangesItsInput(Probe):
    def transform(self, images):
        rows = super().transform(images)
        images[0][0] = 0
        return rows


class GrowsWithTheImage(GrayProbe):
    def measure(self, image):
        return np.resize(super().measure(image), 256 + len(image.pixels) - 37)


@pytest.mark.parametrize(
    ("broken", "complaint"),
    [
        (Random, "determinism"),
        (ShortOfNames, "767 names for 768 features"),
        (RepeatsNames, "a name is repeated"),
        (CentresItsBatch, "depends on the other images"),
        (IgnoresMask, "masks"),
        (LearnsAFunction, "(?s)pickling.*saved state"),
        (DividesByContrast, "plain images"),
        (CastsItsInput, "types"),
        (ReadsMemoryInOrder, "strides"),
        (ChangesItsInput, "unchanged input"),
        (GrowsWithTheImage, "sizes"),
        (texloom.Descriptor, "must implement measure"),
    ],
)
def test_a_broken_descriptor_fails(broken, complaint):
    with pytest.raises(AssertionError, match=complaint):
        check_descriptor(broken())


def test_what_the_broken_ones_are_made_from_passes():
    check_descriptor(Probe())
    check_descriptor(GrayProbe())
