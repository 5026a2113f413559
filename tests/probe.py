"""A descriptor that shows tests exactly what it was given."""

import numpy as np

import texloom
from texloom.features import Extractor


class Probe(texloom.Descriptor):
    """Each layer's histogram, over the valid pixels."""

    supports_masks = True

    def feature_names(self, layers):
        return [f"{layer}_{level}" for layer in layers for level in range(256)]

    def measure(self, image):
        pixels = image.pixels if image.valid is None else image.pixels[image.valid]
        if not pixels.size:
            return np.nan
        layers = pixels.reshape(-1, pixels.shape[-1]).T
        return [np.bincount(layer, minlength=256) for layer in layers]


class GrayProbe(texloom.GrayDescriptor, Probe):
    pass


def prepared(image, training=None, kind=Probe, **parameters):
    """The levels that a descriptor sees."""
    fitted = kind(**parameters).fit(training or [image])
    return Extractor.of(fitted).prepare_image(image).pixels
